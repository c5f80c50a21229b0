"""Function and its parts, as Python objects."""

import copy
import gc
import pickle
import sys
import weakref
from pathlib import Path

import pytest

import anabranch
from anabranch import Block, Edge, Instruction, Span, Value, Variable

SHOP = '''\
class Cart:
    def total(self, rate: float = 0.2, *, log=None) -> float:
        """Adds up."""
        total = 0
        try:
            for item in self.items:
                total += item.price
        except AttributeError:
            print("é", total, end=None)
        return (lambda: total * rate)()
'''
SAVED = Path(__file__).parent / "samples" / "function-1.pickle"


@pytest.fixture
def total():
    return anabranch.parse(SHOP, filename="shop.py").find("Cart.total")


def test_a_function_describes_itself(total):
    assert repr(total) == "<Function Cart.total at shop.py:2>"
    assert (total.name, total.kind, total.execution) == ("total", "function", "plain")
    assert (total.docstring, total.result_label, total.front) == ("Adds up.", "float", "source")
    assert [(each.name, each.storage, each.label) for each in total.parameters] == [
        ("self", "local", None),
        ("rate", "cell", "float"),
        ("log", "local", None),
    ]
    (child,) = total.children
    assert {each.name for each in child.free_variables} == {"rate", "total"}
    with pytest.raises(AttributeError):
        total.name = "other"


def test_walk_and_find():
    module = anabranch.parse(SHOP, python_version="3.12")
    qualnames = ["<module>", "Cart", "Cart.total", "Cart.total.<locals>.<lambda>"]
    assert [function.qualname for function in module.walk()] == qualnames
    assert module.find("Cart.total.<lambda>") == module.walk()[-1]
    with pytest.raises(anabranch.UnknownNameError, match=r"`Cart.totl`.*Cart.total"):
        module.find("Cart.totl")


def test_parts_lead_to_each_other(total):
    for index, block in enumerate(total.blocks):
        assert (block.index, block.terminator) == (index, block.instructions[-1])
        assert block.successors == tuple(edge.target for edge in block.edges)
        assert all(value.definition == block for value in block.parameters)
        for instruction in block.instructions:
            assert instruction.block == block
            assert all(value.definition == instruction for value in instruction.results)
            assert str(instruction) in str(block)
            assert str(instruction) in str(total)


def test_match(total):
    found = []
    for instruction in total.instructions:
        match instruction:
            case Instruction("call", [Value(Instruction(name="print")), _, _, Value(last)]):
                found.append((instruction.keywords, last.constant, instruction.span))
            case Instruction("in_place", [Value(Instruction(variable=Variable(name))), _]):
                found.append((instruction.operator, name))
            case Instruction(constant=None) if instruction.span.line == 9:
                found.append(instruction.op)
    assert set(found) == {("add", "total"), "const", (("end",), None, Span(9, 12, 9, 40))}
    for edge in (edge for block in total.blocks for edge in block.edges):
        match edge:
            case Edge("unwind", Block(handler=handler), target):
                found.append(handler == target)
    assert set(found[3:]) == {True}


@pytest.mark.parametrize(
    "literal",
    [
        "None",
        "...",
        "True",
        "-7",
        "2**200",
        "-0.0",
        "1e999",
        "2j",
        r"'\ud800é'",
        r"b'\0'",
        "(1, ())",
    ],
)
def test_constants_come_back_exactly(literal):
    value = eval(literal)
    code = (lambda: 0.5).__code__.replace(co_consts=(value, value))
    (constant,) = (
        each.constant for each in anabranch.lift(code).instructions if each.op == "const"
    )
    assert repr(constant) == repr(value)


def parts(function):
    block = next(block for block in function.blocks if len(block.edges) == 2)
    instruction = block.terminator
    return [
        *(function, block, block.edges[1], instruction, instruction.span),
        *(instruction.operands or instruction.results)[:1],
        *(function.variables[1], function.chains().definitions[-1], *function.loop_variables()),
    ]


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]
)
def test_copies_are_equal(total, duplicate):
    originals = parts(total)
    assert len(set(originals)) == len(originals)
    for original in originals:
        assert duplicate(original) == original
        assert hash(duplicate(original)) == hash(original)
    block = total.blocks[1]
    assert duplicate(total.analyze("reaching")).after(block) == total.analyze("reaching").after(
        block
    )
    assert duplicate(total.chains()).used_in(block) == total.chains().used_in(block)


def test_equality_is_of_content(total):
    assert parts(anabranch.parse_ir(str(total))) == parts(total)
    other = anabranch.parse(SHOP.replace("= 0\n", "= 1\n"), filename="shop.py").find("Cart.total")
    assert other != total
    assert other.blocks[0] != total.blocks[0]


def test_a_pickle_of_many_parts_holds_the_function_once(total):
    assert pickle.dumps(total.instructions).count(b"anabranch-ir") == 1


def test_a_saved_pickle_still_loads():
    function, instruction, span = pickle.loads(SAVED.read_bytes())
    assert function.qualname == "Cart.total"
    assert instruction in function.instructions
    assert (instruction.operator, instruction.span) == ("add", span)


def test_a_pickle_from_a_later_version_is_refused(total):
    later = pickle.dumps(total).replace(b"anabranch-ir 1", b"anabranch-ir 9")
    with pytest.raises(anabranch.InputError, match="9"):
        pickle.loads(later)


def test_a_lifted_function_is_collected_with_its_origin():
    def live():
        pass

    live.lifted = anabranch.lift(live)
    assert pickle.loads(pickle.dumps(live.lifted)) == live.lifted
    reference = weakref.ref(live)
    del live
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("version", ["3.10", (3, 10), (3, 10, 4, "final", 0)])
def test_python_version(version):
    assert anabranch.parse("", python_version=version).python_version == (3, 10)
    with pytest.raises(anabranch.InputError, match=r"3\.1[02]"):
        anabranch.parse("type X = int", python_version=version)


def test_bad_input(tmp_path):
    with pytest.raises(anabranch.InputError, match=r"^a\.py:2:9: ") as caught:
        anabranch.parse("x = 1\né = 1 + )\n", filename="a.py")
    restored = pickle.loads(pickle.dumps(caught.value))
    assert (restored.line, restored.column, str(restored)) == (2, 9, str(caught.value))
    with pytest.raises(anabranch.InputError, match=r"missing\.py") as caught:
        anabranch.load(tmp_path / "missing.py")
    assert isinstance(caught.value.__cause__, FileNotFoundError)
    with pytest.raises(anabranch.InputError, match="surrogates"):
        anabranch.parse("x = '\ud800'")
    with pytest.raises(anabranch.ArgumentError, match=r"`2\.7`"):
        anabranch.parse("", python_version="2.7")
    with pytest.raises(TypeError, match=r"'3\.12'"):
        anabranch.parse("", python_version=3.10)
    with pytest.raises(anabranch.VerifyError, match="branch"):
        anabranch.parse_ir(
            "anabranch-ir 1\nfunction f {\nblock0:\n  v0 = list\n  branch v0 -> block1\n"
            "block1:\n  return v0\n}\n"
        )


def test_files_and_text_read_alike(tmp_path):
    path = tmp_path / "shop.py"
    saved = "\ufeff" + SHOP.replace("\n", "\r\n")
    path.write_bytes(saved.encode())
    assert anabranch.load(path) == anabranch.parse(SHOP, filename=path)
    assert anabranch.parse(saved) == anabranch.parse(SHOP)
    assert anabranch.load(path, python_version=sys.version_info).verify() is None


LAST = "def last(rows, spare):\n    if rows[0]:\n        row = rows\n    return row, nowhere\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_check(ending):
    module = anabranch.parse(LAST.replace("\n", ending), filename="a.py")
    unbound, undefined = anabranch.check(module)
    assert (unbound.rule, unbound.name, unbound.function) == ("possibly-unbound", "row", "last")
    assert str(unbound).startswith("a.py:4: possibly-unbound: ")
    assert [(note.span.line, note.message) for note in unbound.witness] == [
        (2, "`rows[0]` is false")
    ]
    assert (undefined.rule, undefined.span) == ("undefined-name", Span(4, 16, 4, 23))
    assert pickle.loads(pickle.dumps(unbound)) == unbound


def test_check_options():
    module = anabranch.parse(LAST)

    def names(function=module, **options):
        return [finding.name for finding in anabranch.check(function, **options)]

    assert names(select=["unused-argument"]) == ["spare"]
    assert names(ignore=["possibly-unbound"]) == ["nowhere"]
    assert names(builtins=["nowhere"]) == names(module.find("last")) == ["row"]
    with pytest.raises(anabranch.UnknownNameError, match="unbund"):
        names(select=["unbund"])
    with pytest.raises(anabranch.ArgumentError, match="before any pass"):
        names(module.transform("ssa"))
