"""A back end that runs Python with `break`, `continue` and `return` under `jax.jit`.

Each `If` becomes a `lax.cond`, and each loop a `lax.while_loop`. The regions say what to carry.
"""

import builtins
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

import anabranch
from anabranch import Assign, FlagIs, For, If, Instruction, Not, Region, Return, SetFlag, While

Registers = dict[Any, Any]


def to_jax(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, for `jax.jit` to trace."""
    ir = anabranch.lift(function).transform("numeric")
    tree = ir.structure(exits="flags", exceptions="refuse")
    names = [it.name for it in ir.parameters]

    def traced(*arguments: Any) -> Any:
        registers = vars(builtins) | function.__globals__ | dict(zip(names, arguments, strict=True))
        return run(tree.body, registers)[Return]

    return traced


def run(body: Sequence[Region], held: Registers) -> Registers:
    """Runs regions. A register that has no value yet holds `None`."""
    for region in body:
        match region:
            case Instruction(results=results):
                value = compute(region, [held.get(it) for it in region.operands], held)
                held.update(zip(results, value if region.op == "unpack" else [value], strict=True))
            case Assign(targets, values):
                held.update(zip(targets, [held.get(it) for it in values], strict=True))
            case SetFlag(flag, value):
                held[flag] = value
            case Return(value):
                held[Return] = held[value]
            case If(condition, then, orelse):
                choose(test(condition, held), [then, orelse], region.results, held)
            case While() | For():
                loop(region, held)
    return held


def compute(instruction: Instruction, operands: list[Any], held: Registers) -> Any:
    match instruction.op, operands:
        case "const", _:
            return instruction.constant
        case "argument" | "load_global", _:
            return held[instruction.name]
        case "unary" | "binary" | "in_place" | "compare", _:
            return getattr(operator, f"__{instruction.operator}__")(*operands)
        case "truth" | "not", [value]:
            return (jnp.asarray(value) != 0) ^ (instruction.op == "not")
        case "get_attr", [owner]:
            return getattr(owner, instruction.name)
        case "get_item", [owner, key]:
            return owner[key]
        case "call", [callee, *arguments]:
            count = len(arguments) - len(instruction.keywords)
            keywords = dict(zip(instruction.keywords, arguments[count:], strict=True))
            return callee(*arguments[:count], **keywords)
        case "tuple" | "range", _:
            return tuple(operands)
        case "check" | "unpack" | "unbound", _:
            return operands[0] if operands else None
    raise NotImplementedError(f"line {instruction.span.line}: `{instruction.op}`")


def test(condition: Any, held: Registers) -> Any:
    match condition:
        case FlagIs(flag, value):
            return held[flag] == value
        case Not(inner):
            return jnp.logical_not(test(inner, held))
    return True if condition is None else held[condition]


def choose(holds: Any, arms: list[Sequence[Region]], results: Any, held: Registers) -> None:
    # `jit` keeps each trace, so an arm is traced once however deep it is.
    traced = [jax.jit(lambda it=it: tuple(map(run(it, dict(held)).get, results))) for it in arms]
    like = unify(*map(jax.eval_shape, traced))
    values = lax.cond(holds, *(lambda it=it: fill(it(), like) for it in traced))
    held.update(zip(results, values, strict=True))


def loop(region: While | For, held: Registers) -> None:
    carried = list(dict.fromkeys(region.carried + region.results))
    start, stop, step = 0, 0, 0
    if isinstance(region, For):
        if region.range is None:
            raise NotImplementedError(f"line {region.next.span.line}: a loop that does not count")
        start, stop, step = (held[it] for it in region.range)

    @jax.jit
    def one_round(state: Any) -> Any:
        inner = held | dict(zip(carried, state[2:], strict=True))
        if isinstance(region, For):
            goes_on = jnp.where(step > 0, state[1] < stop, state[1] > stop)
            goes_on &= inner.get(region.until, 0) == 0
            inner[region.item] = jnp.where(goes_on, state[1], state[1] - step)
        else:
            goes_on = test(region.condition, run(region.header, inner))
        choose(goes_on, [region.body, ()], carried, inner)
        return jnp.asarray(goes_on), state[1] + step, *map(inner.get, carried)

    # What the loop carries must start with the type that it is going to get.
    state = (True, start, *map(held.get, carried))
    like, before = jax.eval_shape(lambda: state), None
    while like != before:
        like, before = unify(like, jax.eval_shape(one_round, fill(state, like))), like
    state = lax.while_loop(
        lambda it: it[0], lambda it: fill(one_round(it), like), fill(state, like)
    )
    held.update(zip(carried, state[2:], strict=True))


def unify(a: Any, b: Any) -> Any:
    """The type that has room for two, of which either may be missing."""
    if a is None or b is None:
        return b if a is None else a
    if isinstance(a, tuple):
        return tuple(map(unify, a, b))
    return jax.ShapeDtypeStruct(jnp.broadcast_shapes(a.shape, b.shape), jnp.result_type(a, b))


def fill(value: Any, like: Any) -> Any:
    """A value with this type. A missing one is never read, so it may as well be zero."""
    if isinstance(like, tuple):
        return tuple(map(fill, value or [None] * len(like), like))
    return None if like is None else jnp.full(like.shape, 0 if value is None else value, like.dtype)
