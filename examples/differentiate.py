"""Forward-mode differentiation: each SSA value gets a second one, its derivative."""

import math
from collections.abc import Callable
from typing import Any

import anabranch

SLOPES = {math.sin: math.cos, math.exp: math.exp, math.sqrt: lambda x: 0.5 / math.sqrt(x)}
RULES: dict[str, Callable[..., float]] = {
    "add": lambda a, da, b, db: da + db,
    "sub": lambda a, da, b, db: da - db,
    "mul": lambda a, da, b, db: da * b + a * db,
    "truediv": lambda a, da, b, db: (da * b - a * db) / (b * b),
    "neg": lambda a, da: -da,
}


def derivative(original: Callable[..., float]) -> Callable[..., float]:
    """With respect to the first parameter. What has no rule here counts as constant."""
    function = anabranch.lift(original).inline().transform("cleanup,ssa")
    builder = anabranch.Builder(function)
    builder.position(start=function.blocks[0])
    zero = builder.constant(0.0)
    d: dict[Any, Any] = {function.instructions[0].result: builder.constant(1.0)}
    for block in function.blocks:
        d |= {value: builder.add_block_parameter(block) for value in block.parameters}
    for it in function.instructions:
        if it.operator in RULES:
            builder.position(before=it)
            pairs = [each for value in it.operands for each in (value, d.get(value, zero))]
            d[it.result] = builder.value("call", builder.constant(RULES[it.operator]), *pairs)
        elif it.op == "call" and (rule := SLOPES.get(function.resolve(it.operands[0], None))):
            builder.position(before=it)
            slope = builder.value("call", builder.constant(rule), it.operands[1])
            d[it.result] = builder.value("binary", "mul", slope, d.get(it.operands[1], zero))
        elif it.op == "check":
            d[it.result] = d.get(it.operands[0], zero)
        elif it.op == "return":
            builder.replace(it, "return", d.get(it.operands[0], zero))
    for edge in (edge for block in function.blocks for edge in block.edges):
        for argument, parameter in zip(edge.arguments, edge.target.parameters, strict=True):
            builder.set_argument(edge, d[parameter], d.get(argument, zero))
    return builder.finish().inline().to_function()


def wave(x: float, rounds: int) -> float:
    y = x
    for _ in range(rounds):
        y = y * math.sin(x) + 1 if y < 2 else y / math.sqrt(x)
    return y


if __name__ == "__main__":
    estimate = (wave(1.5 + 1e-6, 4) - wave(1.5 - 1e-6, 4)) / 2e-6
    print(f"{derivative(wave)(1.5, 4):.6f}, and by differences {estimate:.6f}")
