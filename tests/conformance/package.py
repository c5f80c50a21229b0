"""Runs a package's own tests with every module of the package run from its IR.

python -m conformance.package PACKAGE FRONT PASSES FORM [SUBPACKAGE…]
"""

import os
import sys
import tempfile

import pytest

from .through_ir import Importer, Route


def main(package, front, passes, form, *parts):
    def wanted(name):
        # pytest compiles the tests themselves, to rewrite their assertions.
        path = name.split(".")
        return path[0] == package and not {"tests", "conftest"} & set(path)

    importer = Importer(Route(front, passes, form=form), wanted)
    sys.meta_path.insert(0, importer)
    sys.path[:] = map(os.path.abspath, sys.path)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        options = ["-q", "--no-header", "--disable-warnings", "-p", "no:cacheprovider"]
        status = pytest.main([*options, "--pyargs", *(parts or [package])])
    print(f"{importer.functions} functions of {package} were emitted from their IR")
    return status if importer.functions else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
