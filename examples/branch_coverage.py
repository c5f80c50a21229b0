"""Branch coverage as a pass: a call on each edge of each test records that it was taken."""

from collections.abc import Callable
from typing import Any

import anabranch

Arm = tuple[str, int, str]
"""A function's name, the line of a test, and the kind of one of its edges."""


class Coverage:
    def __init__(self) -> None:
        self.arms: set[Arm] = set()
        self.taken: set[Arm] = set()

    def __call__(self, function: anabranch.Function) -> anabranch.Function:
        builder, record = anabranch.Builder(function), self.taken.add
        for block in function.blocks:
            for edge in block.edges:
                if edge.kind in ("true", "false", "item", "done"):
                    arm = function.name, block.terminator.span.line, edge.kind
                    self.arms.add(arm)
                    builder.position(edge=edge)
                    builder.value("call", builder.constant(record), builder.constant(arm))
        return builder.finish()

    def measure(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return anabranch.rebuild(function, front="source", passes=[self])


def classify(numbers: list[int]) -> list[str]:
    def sign(number: int) -> str:
        if number < 0:
            return "negative"
        return "positive" if number else "zero"

    return [sign(number) for number in numbers]


if __name__ == "__main__":
    coverage = Coverage()
    coverage.measure(classify)([3, 0])
    print(f"{len(coverage.taken)} of {len(coverage.arms)} arms taken")
    for name, line, kind in sorted(coverage.arms - coverage.taken):
        print(f"{name}, line {line}: never {kind}")
