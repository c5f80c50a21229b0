"""`call_graph` follows imports and methods through a project."""

import textwrap

import pytest

import anabranch

PROJECT = {
    "shop/__init__.py": "from .cart import Cart as Cart",
    "shop/tools.py": """
        import functools, unknown_framework

        def traced(function):
            def wrapper(*arguments):
                return function(*arguments)
            return wrapper

        @traced
        def wrapped(): pass

        @unknown_framework.route("/")
        @functools.cache
        def routed(): pass

        def even(n): return n == 0 or odd(n - 1)
        def odd(n): return even(n - 1)
    """,
    "shop/cart.py": """
        from . import tools
        from .tools import even as is_even

        class Base:
            def __init__(self): self.reset()
            def reset(self): pass

        class Cart(Base):
            def reset(self): super().reset()
            @staticmethod
            def make(): return Cart()
            def total(self, items, hook):
                hook(len(items))
                tools.wrapped(), tools.routed(), tools.routed()
                return sum(is_even(it) for it in items)
    """,
    "main.py": """
        import shop

        def run(cart: shop.Cart):
            def local(): pass
            local()
            cart.total([], print)

        run(shop.Cart.make())
    """,
}


@pytest.fixture
def project(tmp_path):
    for name, text in PROJECT.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))
    return tmp_path


def test_every_edge(project):
    graph = anabranch.call_graph(project)
    assert {(a, b) for a, b, _ in graph.edges if a != "<start>"} == {
        ("main.<module>", "main.run"),
        ("main.<module>", "shop.cart.Cart.make"),
        ("main.run", "main.run.<locals>.local"),
        ("main.run", "shop.cart.Cart.total"),
        ("shop.cart.Base.__init__", "shop.cart.Base.reset"),
        ("shop.cart.Cart.make", "shop.cart.Base.__init__"),
        ("shop.cart.Cart.reset", "shop.cart.Base.reset"),
        ("shop.cart.Cart.total", "shop.tools.even"),
        ("shop.cart.Cart.total", "shop.tools.routed"),
        ("shop.cart.Cart.total", "shop.tools.wrapped"),
        ("shop.tools.<module>", "shop.tools.traced"),
        ("shop.tools.even", "shop.tools.odd"),
        ("shop.tools.odd", "shop.tools.even"),
    }
    assert {"shop.tools.even", "shop.tools.odd"} in graph.strongly_connected_components()
    [(_, _, spans)] = graph.incoming_edges("shop.tools.routed")
    assert [it.line for it in spans] == [15, 15]


def test_an_entry_and_callees_outside_the_paths(project):
    graph = anabranch.call_graph([project / "main.py"], entry="main.run", external=True)
    assert graph.live_nodes() == {"main.run", "main.run.<locals>.local", "shop.cart.Cart.total"}
    outside = anabranch.call_graph(project, external=True).successors("shop.cart.Cart.total")
    assert {"builtins.len", "builtins.sum"} < set(outside)
    with pytest.raises(anabranch.UnknownNameError, match=r"`main\.rn`"):
        anabranch.call_graph(project, entry="main.rn")


def test_scripts_of_one_name_stay_apart(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "run.py").write_text("def f(): pass\nf()\n")
    graph = anabranch.call_graph(tmp_path)
    assert graph.successors(f"{tmp_path}/a/run.py.<module>") == [f"{tmp_path}/a/run.py.f"]


def test_what_cannot_be_read_is_an_error(tmp_path):
    for path in [tmp_path, tmp_path / "missing.py"]:
        with pytest.raises(anabranch.InputError):
            anabranch.call_graph(path)


def callees(tmp_path, text, caller, **options):
    (tmp_path / "other.py").write_text("def f(): pass\n")
    (tmp_path / "m.py").write_text(textwrap.dedent(text))
    graph = anabranch.call_graph(tmp_path, **options)
    return {it.removeprefix("m.") for it in graph.successors(f"m.{caller}")}


CLASSES = """
import dataclasses, threading, typing
from collections.abc import Mapping

T = typing.TypeVar("T")
def register(it: T) -> T: return it
def fast(): pass

class A:
    def __init__(self): pass
    def __call__(self): pass
    def m(self): pass
class B(A):
    def m(self): pass
class Mixin:
    def __init__(self): pass
    def m(self): pass
"""

CALLS = {
    "cls": ("class K(A):\n @classmethod\n def go(cls): cls().m()", {"A.__init__", "A.m"}),
    "type of self": ("class K(A):\n def go(self): type(self)()", {"A.__init__"}),
    "__class__": ("class K(B):\n def go(self): self.__class__().m()", {"A.__init__", "B.m"}),
    "class of a metaclass": (
        "class K(type):\n def __call__(cls): pass\n def go(cls): cls()",
        {"K.__call__"},
    ),
    "decorated class": ("@register\nclass K(B):\n def go(self): K().m()", {"A.__init__", "B.m"}),
    "annotated variable": ("class K:\n def go(self, d):\n  x: B = d[0]\n  x.m()", {"B.m"}),
    "annotated class": ("class K:\n def go(self, it: type[B]): it().m()", {"A.__init__", "B.m"}),
    "nested class in an annotation": (
        "class K:\n class A:\n  def m(self): pass\n def go(self, it: A): it.m()",
        {"K.A.m"},
    ),
    "super of a base": ("class K(B):\n def go(self): super(B, self).m()", {"A.m"}),
    "super of itself": ("class K(B):\n def go(self): super(K, self).m()", {"B.m"}),
    "library base first": (
        "class K(threading.Thread, Mixin):\n def go(self): K().m()",
        {"Mixin.m"},
    ),
    "abstract base first": ("class K(Mapping, Mixin):\n def go(self): K()", {"Mixin.__init__"}),
    "object as a base": (
        "class L(object): pass\nclass K(L, Mixin):\n def go(self): K()",
        {"Mixin.__init__"},
    ),
    "data class": (
        "@dataclasses.dataclass\nclass K(A):\n def __post_init__(self): pass\n def go(self): K()",
        {"K.__post_init__"},
    ),
    "shared base": (
        "class C(A, Mixin): pass\nclass D(A): pass\nclass K(C, D):\n def go(self): self.m()",
        {"A.m"},
    ),
    "stub": (
        "class K(A):\n if typing.TYPE_CHECKING:\n  def m(self): ...\n def go(self): self.m()",
        {"A.m"},
    ),
    "hidden method": (
        "class K(A):\n def __init__(self): self.m = fast\n def go(self): self.m()",
        {"A.m", "fast"},
    ),
    "property with a setter": (
        "class K:\n @property\n def p(self): return fast\n @p.setter\n def p(self, v): pass\n"
        " def go(self): self.p()",
        {"fast"},
    ),
    "later star import": (
        "def f(): pass\nfrom other import *\nclass K:\n def go(self): f()",
        {"f", "other.f"},
    ),
}


@pytest.mark.parametrize("case", CALLS)
def test_the_method_that_runs(tmp_path, case):
    text, expected = CALLS[case]
    assert callees(tmp_path, CLASSES + text, "K.go") == expected


def test_lambdas_of_one_scope_stay_apart(tmp_path):
    text = "def safe(): pass\ndef risky(): pass\na, b = lambda: safe(), lambda: risky()\na()"
    assert callees(tmp_path, text, "<module>") == {"<lambda>@3:8"}
    assert callees(tmp_path, text, "<lambda>@3:8") == {"safe"}


def test_nothing_in_the_paths_is_external(tmp_path):
    text = "class Plain: pass\ndef f(xs): return Plain(), sum(x for x in xs)"
    assert callees(tmp_path, text, "f", external=True) == {"builtins.sum"}
