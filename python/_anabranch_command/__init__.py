"""The ``anabranch`` command. It stands outside the package, whose import would slow its start."""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType


def _load_extension() -> ModuleType:
    package = find_spec("anabranch")
    spec = package and PathFinder.find_spec("anabranch._native", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("No module named 'anabranch._native'")
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    return native


def main() -> int:
    native = sys.modules.get("anabranch._native") or _load_extension()
    # Python's handler would only set a flag that native code never reads.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    status: int = native._run_command(sys.argv)
    return status
