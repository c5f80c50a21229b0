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
