"""A lifted function stays tied to the right globals, text and annotations."""

import fractions
import importlib
import pickle
import sys

import pytest

import anabranch

SCALE = 1000


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Imports a module with this text."""
    monkeypatch.syspath_prepend(tmp_path)

    def make(text):
        (tmp_path / "elsewhere.py").write_text(text)
        return importlib.import_module("elsewhere")

    yield make
    sys.modules.pop("elsewhere", None)


def calling(host, child):
    builder = anabranch.Builder(host)
    if not isinstance(host, str):
        builder.position(before=host.blocks[0].terminator)
    made = builder.value("make_function", anabranch.lift(child))
    builder.emit("return", builder.value("call", made, builder.constant(2)))
    return builder.finish()


def test_a_function_from_elsewhere_keeps_its_globals():
    other = {"SCALE": 3}
    exec("def scale(x): return (lambda: x * SCALE)()", other)
    for host in ("host", anabranch.lift(lambda: None)):
        function = calling(host, other["scale"]).transform("cleanup,ssa")
        assert function.to_function()() == 6
        assert function.children[0].to_function()(2) == 6
        assert function.walk()[2].references() == {"SCALE": 3}
        with pytest.raises(anabranch.ArgumentError, match="globals"):
            pickle.loads(pickle.dumps(function)).to_function()


def test_a_pickle_finds_globals_and_defaults_again(module):
    elsewhere = module("from math import pow\ndef cube(x, n=3): return pow(x, n)\n")
    data = pickle.dumps(anabranch.lift(elsewhere.cube))
    nesting = pickle.dumps(calling("host", elsewhere.cube))
    del sys.modules["elsewhere"]
    assert repr(pickle.loads(data).to_function()(2)) == "8.0"
    assert pickle.loads(nesting).children[0].to_function()(2, 2) == 4.0


def test_a_pickle_keeps_the_defaults_of_a_function_that_has_no_plain_name(module):
    elsewhere = module(
        "MISSING, TEXT = object(), 'no value'\n"
        "class K:\n"
        "    def __private(self, a=MISSING, *, b=TEXT): return a is MISSING, b is TEXT\n"
        "    @property\n"
        "    def getter(self, a=MISSING, *, b=TEXT): return a is MISSING, b is TEXT\n"
        "anonymous = lambda x, a=MISSING, *, b=TEXT: (a is MISSING, b is TEXT)\n"
        "def outer():\n"
        "    def inner(x, a=[1], *, b=2): return a == [1], b == 2\n"
        "    return inner\n"
    )
    owner = vars(elsewhere.K)
    for it in (owner["_K__private"], owner["getter"].fget, elsewhere.anonymous, elsewhere.outer()):
        twin = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(anabranch.lift(it)))))
        assert twin.to_function()(None) == (True, True)


def test_a_pickle_without_its_globals_is_refused_unless_it_needs_none():
    namespace = {"sum": max}
    exec("def total(items): return sum(items)\ndef same(x): return x", namespace)
    total, same = (pickle.dumps(anabranch.lift(namespace[it])) for it in ("total", "same"))
    again = pickle.loads(pickle.dumps(pickle.loads(total)))
    with pytest.raises(anabranch.ArgumentError, match="pass them to `to_function`"):
        again.to_function()
    assert again.to_function(namespace)([1, 2]) == 2
    assert pickle.loads(same).to_function()(5) == 5


def test_source_that_was_edited_since_the_import_is_refused(module):
    elsewhere = module("def f(x):\n    return x + 1\n")
    assert anabranch.rebuild(elsewhere.f, front="source")(1) == 2
    module("def f(x):\n    return x - 100\n")
    with pytest.raises(anabranch.InputError, match="the file has changed"):
        anabranch.lift(elsewhere.f, front="source")


def test_the_source_of_a_rewritten_function_is_not_the_originals():
    def half(a):
        return a / 2

    function = anabranch.lift(half)
    builder = anabranch.Builder(function)
    (two,) = [it for it in function.instructions if it.op == "const"]
    builder.position(after=two)
    builder.replace_uses(two.result, builder.constant(4))
    with pytest.raises(anabranch.InputError):
        anabranch.lift(builder.finish().to_function(), front="source")


def test_both_front_ends_label_from_annotations():
    def typed(n: int, x: fractions.Fraction, *rest: list[str], plain=0) -> float | None: ...

    for front in ("source", "bytecode"):
        function = anabranch.lift(typed, front=front)
        labels = [it.label for it in function.parameters]
        assert labels == ["int", "fractions.Fraction", "list[str]", None]
        assert function.result_label == "float | None"


@pytest.mark.parametrize(("encoding", "data"), [("shift_jis", b"\x81\x60"), ("cp437", b"\xb0")])
def test_a_file_is_decoded_by_the_hosts_codecs(tmp_path, encoding, data):
    path = tmp_path / "legacy.py"
    path.write_bytes(b"# coding: %b\r\nS = '%b'\r\n" % (encoding.encode(), data))
    namespace = {}
    anabranch.load(path).to_function(namespace)()
    assert namespace["S"] == data.decode(encoding)
