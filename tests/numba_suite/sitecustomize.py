"""Installs the adapter in every Python process of a run, and proves that Numba uses it.

Numba's own algorithms are made to raise, and the graphs that the adapter builds are counted.
"""

import atexit
import itertools
import os
import traceback


def forbidden(*args, **kwargs):
    raise AssertionError("Numba's own analysis ran although the adapter is installed")


def set_up():
    from numba.core import analysis, controlflow, ir_utils, ssa

    import anabranch.numba
    from anabranch.numba import _cfg

    methods = vars(controlflow.CFGraph)
    stock = [
        *(methods[name] for name in methods if name.startswith("_find_")),
        analysis.compute_cfg_from_blocks,
        analysis.compute_live_map,
        analysis.compute_dead_maps,
        analysis.compute_live_variables,
        ssa.reconstruct_ssa,
        ir_utils.fixup_var_define_in_scope,
    ]
    anabranch.numba.install()
    for function in stock:
        function.__code__ = forbidden.__code__

    counter = itertools.count()

    def counted(*args, **kwargs):
        next(counter)
        return anabranch.Graph(*args, **kwargs)

    def report():
        with open(os.environ["ANABRANCH_GRAPH_COUNTS"], "a") as counts:
            print(next(counter), file=counts)

    _cfg.Graph = counted
    atexit.register(report)


try:
    set_up()
except Exception:
    # Python would print the error and carry on without the adapter.
    traceback.print_exc()
    os._exit(1)
