"""The ``anabranch`` command, and ``python -m anabranch``."""

import signal
import sys

from anabranch._native import _run_command


def main() -> int:
    # Python's handler would only set a flag that native code never reads.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _run_command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
