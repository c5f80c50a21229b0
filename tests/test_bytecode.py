"""Lifted bytecode against CPython: `dis` on the standard library, and the sample run from IR."""

import builtins
import dis
import py_compile
import runpy
import sys
import sysconfig
from pathlib import Path
from types import CodeType

import pytest

import anabranch

FIXTURES = Path(__file__).parent.parent / "crates/anabranch-bytecode/tests/fixtures"
LIBRARY = Path(sysconfig.get_path("stdlib"))
MODULES = ["argparse", "asyncio/base_events", "contextlib", "dataclasses", "tarfile", "typing"]
HOST = sys.version_info.minor


def code_objects(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)


def compiled(module):
    path = LIBRARY / f"{module}.py"
    return compile(path.read_bytes(), str(path), "exec", dont_inherit=True)


def instructions_by_dis(code):
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


@pytest.mark.parametrize("module", MODULES)
def test_the_offset_graph_shows_what_dis_does(module):
    root = compiled(module)
    for code, graph in zip(code_objects(root), anabranch.bytecode_graphs(root), strict=True):
        expected = {each.offset: each for each in instructions_by_dis(code)}
        blocks = graph.blocks.values()
        found = [each for block in blocks for each in block.instructions]
        assert [(each.offset, each.opname, each.arg, each.stack_effect) for each in found] == [
            (
                each.offset,
                each.opname,
                each.arg,
                dis.stack_effect(each.opcode, each.arg, jump=False),
            )
            for each in expected.values()
        ]
        for block in blocks:
            last = expected[block.instructions[-1].offset]
            jumps = [
                (edge.target, edge.stack_effect)
                for edge in block.edges
                if edge.kind != "fall_through" and edge.depth is None
            ]
            if last.opcode in dis.hasjrel + dis.hasjabs and last.opname != "END_ASYNC_FOR":
                assert jumps == [(last.argval, dis.stack_effect(last.opcode, last.arg, jump=True))]
            else:
                assert jumps == []
            entries = getattr(dis.Bytecode(code), "exception_entries", ())
            assert [(edge.target, edge.depth) for edge in block.edges if edge.depth] == [
                (entry.target, entry.depth + 1 + entry.lasti)
                for entry in entries
                if entry.start <= last.offset < entry.end
            ]


def spans_by_cpython(code):
    if HOST < 11:
        ranges = [(range(start, end), line) for start, end, line in code.co_lines()]
        return {at: anabranch.Span(line or 0) for offsets, line in ranges for at in offsets}
    return {
        index * 2: anabranch.Span(line, column, end_line, end_column)
        if line and column is not None
        else anabranch.Span(line or 0)
        for index, (line, end_line, column, end_column) in enumerate(code.co_positions())
    }


@pytest.mark.parametrize("module", MODULES)
def test_instructions_keep_their_offsets_and_positions(module):
    root = compiled(module)
    for code, function in zip(code_objects(root), anabranch.lift(root).walk(), strict=True):
        spans = spans_by_cpython(code)
        by_offset = {each.offset: each for each in instructions_by_dis(code)}
        for instruction in function.instructions:
            if instruction.offset is None:
                assert instruction.role == "implicit"
                continue
            assert instruction.span == spans[instruction.offset]
            if instruction.op in ("get_attr", "load_global", "store_name", "import"):
                assert instruction.name == by_offset[instruction.offset].argval


def test_live_dead_and_backbone_blocks():
    def total(items):
        result = 0
        for item in items:
            result += item
        return result

    [graph] = anabranch.bytecode_graphs(total)
    first, *loop, last = graph.blocks
    assert (graph.live, graph.dead) == ({first, *loop, last}, set())
    assert graph.backbone == {first, last}
    assert graph.graph.immediate_dominators()[last] == loop[0]


def cases_of(namespace):
    return {name: case for name, case in namespace.items() if name.startswith("case_")}


@pytest.fixture(scope="module")
def expected_results():
    """What the sample's cases return when this interpreter runs its own bytecode."""
    namespace = runpy.run_path(str(FIXTURES / f"sample-3.{HOST}.pyc"), run_name="sample")
    return {name: repr(case()) for name, case in cases_of(namespace).items()}


@pytest.mark.parametrize("passes", ["", "cleanup,ssa"])
@pytest.mark.parametrize("minor", range(8, 16))
def test_every_version_of_the_sample_runs_from_its_ir(minor, passes, expected_results):
    def load(minor):
        module = anabranch.load(FIXTURES / f"sample-3.{minor}.pyc")
        assert module.python_version == (3, minor)
        return module.transform(passes) if passes else module

    namespace = {"__name__": "sample", "__builtins__": builtins}
    load(min(minor, HOST)).to_function(namespace)()
    if minor > HOST:
        # The newer module holds code that cannot run here, so only its older functions are taken.
        for child in load(minor).children:
            if child.kind == "function" and (older := namespace.get(child.name)):
                namespace[child.name] = child.to_function(namespace)
                namespace[child.name].__defaults__ = older.__defaults__
    cases = cases_of(namespace)
    assert len(cases) >= 14
    for name, case in cases.items():
        assert repr(case()) == expected_results[name], name


def test_a_loop_that_ends_early_holds_its_generator_until_then():
    def numbers(log):
        try:
            yield 1
        finally:
            log.append("closed")

    def leave(log, how):
        try:
            for _ in numbers(log):
                log.append("body")
                if how == "raise":
                    log.append("raising")
                    raise KeyError
                log.append("leaving")
                break
        except KeyError:
            log.append("caught")
        log.append("after")
        return log

    rebuilt = anabranch.lift(leave).to_function()
    for how in ("raise", "break"):
        assert rebuilt([], how) == leave([], how)


def test_reading_a_file_never_runs_it(tmp_path):
    source, marker = tmp_path / "eager.py", tmp_path / "marker"
    source.write_text(f"open({str(marker)!r}, 'w').close()")
    pyc = py_compile.compile(str(source), str(tmp_path / "eager.pyc"), doraise=True)
    assert anabranch.load(pyc).front == "bytecode"
    assert len(anabranch.bytecode_graphs(pyc)) == 1
    assert not marker.exists()


def test_the_graph_of_a_bad_file_is_an_error(tmp_path):
    with pytest.raises(anabranch.InputError, match="No such file"):
        anabranch.bytecode_graphs(tmp_path / "missing.pyc")
    with pytest.raises(anabranch.InputError, match=r"not a \.pyc file"):
        anabranch.bytecode_graphs(__file__)
