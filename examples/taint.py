"""Finds where text from ``input()`` can reach ``eval``. Usage: ``python taint.py FILE``."""

import sys

import anabranch
from anabranch import Instruction, Value


class Taint(anabranch.Analysis[frozenset]):
    """The variables and values that may hold something computed from ``input()``."""

    def bottom(self):
        return frozenset()

    def join(self, left, right):
        return left | right

    def transfer(self, instruction, tainted):
        match instruction:
            case Instruction("store", [value], variable=variable):
                return tainted | {variable} if value in tainted else tainted - {variable}
            case Instruction("call", [Value(Instruction("load_global", name="input")), *_]):
                return tainted | {instruction.result}
            case Instruction("call", [Value(Instruction("load_global", name="int")), *_]):
                return tainted
            case Instruction(operands=operands, results=results, variable=variable):
                return (
                    tainted if tainted.isdisjoint([*operands, variable]) else tainted | {*results}
                )

    def transfer_edge(self, edge, tainted):
        passed = zip(edge.target.parameters, edge.arguments, strict=True)
        return tainted | {parameter for parameter, argument in passed if argument in tainted}


for function in anabranch.load(sys.argv[1]).walk():
    facts = function.solve(Taint())
    for instruction in function.instructions:
        match instruction:
            case Instruction("call", [Value(Instruction("load_global", name="eval")), text, *_]):
                if text in facts.before(instruction):
                    print(f"{function.filename}:{instruction.span.line}: input reaches eval")
