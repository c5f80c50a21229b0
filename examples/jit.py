"""A JIT for functions of floats, through llvmlite. Block parameters become LLVM's phis."""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir

import anabranch

DOUBLE = ir.DoubleType()
ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}
ENDS = {"jump": "branch", "branch": "cbranch", "return": "ret"}
binding.initialize_native_target()
binding.initialize_native_asmprinter()


def jit(original: Callable[..., float]) -> Callable[..., float]:
    function = anabranch.lift(original).inline().transform("ssa,constants,cleanup")
    module, count = ir.Module(), len(function.parameters)
    native = ir.Function(module, ir.FunctionType(DOUBLE, [DOUBLE] * count), "main")
    blocks = {it: ir.IRBuilder(native.append_basic_block()) for it in function.blocks}
    values: dict[Any, Any] = {p: blocks[it].phi(DOUBLE) for it in blocks for p in it.parameters}
    for block, out in blocks.items():
        for it in block.instructions:
            operands = [values[each] for each in it.operands]
            targets = [blocks[each].block for each in block.successors]
            if it.op == "argument":
                values[it.result] = native.args[function.parameters.index(it.variable)]
            elif it.op in ("const", "unbound"):
                values[it.result] = DOUBLE(float(getattr(it, "constant", "nan")))
            elif it.operator in ARITHMETIC:
                values[it.result] = getattr(out, ARITHMETIC[it.operator])(*operands)
            elif it.operator in COMPARISONS:
                values[it.result] = out.fcmp_ordered(COMPARISONS[it.operator], *operands)
            elif it.op == "truth" and operands[0].type != DOUBLE:
                values[it.result] = operands[0]
            elif it.op in ENDS:
                getattr(out, ENDS[it.op])(*operands, *targets)
            elif it.op != "keep":
                raise NotImplementedError(f"line {it.span.line}: {it}")
        for edge in block.edges:
            for argument, parameter in zip(edge.arguments, edge.target.parameters, strict=True):
                values[parameter].add_incoming(values[argument], out.block)
    machine = binding.Target.from_default_triple().create_target_machine()
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
    engine.finalize_object()
    signature = ctypes.CFUNCTYPE(*[ctypes.c_double] * (count + 1))
    compiled = signature(engine.get_function_address("main"))
    compiled.engine = engine  # It owns the machine code.
    return compiled


if __name__ == "__main__":
    print(jit(lambda x, limit: x * x if x < limit else limit)(3.0, 10.0))
