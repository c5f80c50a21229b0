"""Runs pipelines that hold users' passes, or a statement of what is pure."""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from anabranch._errors import VerifyError
from anabranch._native import Builder, Function, Instruction
from anabranch._purity import pure_instructions

Pass: TypeAlias = Callable[[Function], Function]
Passes: TypeAlias = str | Pass | Iterable[str | Pass]
Pure: TypeAlias = Callable[[Instruction], object] | Iterable[object]

_ASK_WHAT_IS_PURE = ("cse", "licm", "dce")


def transform(function: Function, passes: Passes, pure: Pure | None, speculate: bool) -> Function:
    """The body of `Function.transform`."""
    if isinstance(passes, str) and pure is None:
        return function._run_passes(passes)
    if pure is not None and not callable(pure):
        pure = _names(pure) if isinstance(pure, str) else list(pure)
    steps: list[Any] = []
    for step in [passes] if isinstance(passes, str) or callable(passes) else passes:
        if not isinstance(step, str) and not callable(step):
            raise TypeError(f"a pass is a name or a callable, not {step!r}")
        for each in _names(step) if isinstance(step, str) else [step]:
            if pure is not None and isinstance(each, str) and each in _ASK_WHAT_IS_PURE:
                each = functools.partial(_assuming, each, pure, speculate)
            steps.append(each)

    for is_named, run in itertools.groupby(steps, lambda step: isinstance(step, str)):
        if is_named:
            function = function._run_passes(",".join(run))
        else:
            function = functools.reduce(inside_out, run, function)
    return function


def inside_out(root: Function, step: Pass) -> Function:
    """Gives a pass each function in turn, with the results for those nested in it in place."""
    open_: list[tuple[Function, tuple[Function, ...], list[Function]]] = [(root, root.children, [])]
    while True:
        function, children, results = open_[-1]
        if len(results) < len(children):
            child = children[len(results)]
            open_.append((child, child.children, []))
            continue
        if changes := [it for it in zip(children, results, strict=True) if it[0] is not it[1]]:
            builder = Builder(function)
            for old, new in changes:
                builder.replace_function(old, new)
            function = builder.finish()
        open_.pop()
        if not open_:
            return _run(step, function)
        open_[-1][2].append(_run(step, function))


def _run(step: Pass, function: Function) -> Function:
    """Every `Function` is verified when it is made, so a faulty pass fails while it runs."""
    name = getattr(getattr(step, "func", step), "__qualname__", type(step).__qualname__)
    try:
        result: object = step(function)
    except VerifyError as error:
        raise VerifyError(f"the pass `{name}` has failed: {error}") from error
    if not isinstance(result, Function):
        raise TypeError(f"the pass `{name}` gave {result!r}, not a Function")
    if result._globals is None and function._globals is not None:
        return result._with_live(function._globals, function._function)
    return result


def _assuming(name: str, pure: Pure, speculate: bool, function: Function) -> Function:
    return function._run_assuming(name, pure_instructions(function, pure), speculate)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
