"""Slices, accesses, and the `ast` nodes of instructions."""

import ast
import math
import random
import textwrap

import pytest

import anabranch
import random_programs

# Each line that the last one depends on is marked.
BACKWARD = {
    "control": """
        def f(n):  #
            total = 0  #
            product = 1
            for i in range(n):  #
                if i % 2:  #
                    total += i  #
                product *= i
            print(product)
            return total  #
    """,
    "overwritten": """
        def f(a):  #
            x = a
            x = (1 +  #
                 a)  #
            return x  #
    """,
    "methods": """
        def f(a, b):  #
            kept = []  #
            other = []
            alias = kept  #
            alias.append(a)  #
            other.append(b)
            size = kept.count(1)
            print(kept)
            return kept  #
    """,
    "attributes": """
        def f(self, a):  #
            self.rows.append(a)  #
            self.name = a
            for row in self.rows:  #
                row.clear()  #
            return self.rows  #
    """,
    "containment": """
        def f(a):  #
            inner = {}  #
            outer = [inner]  #
            inner[1] = a  #
            return outer  #
    """,
    "rebinding": """
        def f(a):
            xs = []
            xs.append(a)
            xs = []  #
            return xs  #
    """,
    "modules": """
        def f(a, xs):  #
            root = math.sqrt(a)
            random.shuffle(xs)  #
            return math.sqrt(xs[0])  #
    """,
    "globals": """
        def f(a):  #
            global g, h
            g = a  #
            h = a
            return g  #
    """,
    "closures": """
        def f(a):  #
            seen = []  #
            add = lambda: seen.append(k)  #
            k = a  #
            add()  #
            return seen  #
    """,
    "a used iterator": """
        def f(p):  #
            it = iter(p)  #
            for x in it:  #
                print(x)
            return list(it)  #
    """,
    "an iterator that is given": """
        def f(p, q):  #
            a, b = zip(p, "ab")  #
            c = sum(q)
            return list(p)  #
    """,
    "a container is not used up": """
        def f(p):  #
            xs = [p]  #
            for x in xs:
                print(x)
            n = sum(xs)
            return xs  #
    """,
    "bound methods": """
        def f(p):  #
            a = []  #
            add, count = a.append, a.count  #
            add(p)  #
            count(p)
            list(map(a.remove, p))  #
            return a  #
    """,
    "a raised value": """
        def f(p):  #
            error = ValueError(p)  #
            try:
                raise error  #
            except ValueError as e:  #
                r = e.args  #
            return r  #
    """,
    "the frame": """
        def f(p):  #
            x = p  #
            x.append(1)  #
            return eval("x")  #
    """,
    "a generator's cell": """
        def f(p):  #
            n = 0  #
            g = (n for _ in p)  #
            n = 5  #
            return list(g)  #
    """,
    "a generator runs late": """
        def f(p):  #
            a = []  #
            g = (a.append(x) for x in p)  #
            list(g)  #
            return a  #
    """,
    "kept by a call": """
        def f(p):  #
            a = []  #
            b = dict(k=a)  #
            a.append(p)  #
            return b  #
    """,
    "not kept by a measure": """
        def f(a, b):  #
            n = len(a) + g(b)  #
            a.append(1)
            b += n
            return n  #
    """,
    "shared items": """
        def f(p):  #
            a = [[]]  #
            b = a + []  #
            b[0].append(p)  #
            return a  #
    """,
    "views": """
        def f(p):  #
            d = {}  #
            k = d.keys()  #
            d[p] = 2  #
            return list(k)  #
    """,
    "exits": """
        def f(a, b):  #
            if a:  #
                return b  #
            x = b
            return 1  #
    """,
}


@pytest.fixture(params=["source", "bytecode"])
def lift(request):
    return lambda text: anabranch.lift(random_programs.load(text), front=request.param)


@pytest.mark.parametrize("name", BACKWARD)
def test_backward_slices(lift, name):
    text = textwrap.dedent(BACKWARD[name]).strip() + "\n"
    marked = {n for n, line in enumerate(text.splitlines(), 1) if line.endswith("#")}
    assert lift(text).slice(max(marked)) == marked


def test_a_break_decides_how_much_of_an_iterator_is_left():
    text = "def f(p):\n for x in p:\n  break\n return list(p)\n"
    assert anabranch.parse(text).find("f").slice(4) == {1, 2, 3, 4}


def test_a_forward_slice_and_a_line_without_code(lift):
    function = lift(textwrap.dedent(BACKWARD["control"]).strip() + "\n")
    assert function.slice(3, "forward") == {3, 7, 8}
    assert function.slice(5, "forward") == {5, 6, 9}
    with pytest.raises(anabranch.ArgumentError, match="no code of its own on line 40"):
        function.slice(40)


def random_lines(generator, depth=0, in_loop=False):
    number, items = (lambda: generator.choice("abc")), (lambda: generator.choice("xyz"))
    for _ in range(generator.randint(2, 4) if depth else 9):
        simple = [f"{number()} = {number()} + {number()} % 7", f"{number()} = len({items()})"]
        simple += [f"{items()}.append({number()})", f"{items()} = {items()}", f"{items()} = [1]"]
        simple += [f"{items()}[0] = {number()}", f"{number()} = sum({items()})"]
        headers = [f"if {number()} % 2:", f"for {number()} in range({number()} % 3):"]
        line = generator.choice(simple + headers * 2 * (depth < 2))
        yield line
        if line.endswith(":"):
            inner = in_loop or line.startswith("for")
            body = list(random_lines(generator, depth + 1, inner))
            if in_loop and line.startswith("if") and generator.random() < 0.5:
                body.append(generator.choice(["break", "continue"]))
            yield from (f"    {it}" for it in body)


def test_a_backward_slice_computes_what_the_whole_function_does():
    dropped = 0
    for seed in range(300):
        generator = random.Random(seed)
        body = ["x = [a]", "y = [b]", "z = [c]", *random_lines(generator)]
        body.append(f"return {generator.choice('abcxyz')}")
        lines = ["def f(a, b, c):", *(f"    {it}" for it in body)]
        function = anabranch.parse("\n".join(lines)).find("f")
        kept = function.slice(len(lines)) | {1}
        assert all(len(lines) in function.slice(it, "forward") for it in kept - {1})
        cut = [
            it if n in kept else it.replace(it.strip(), "if 0:" if it.endswith(":") else "pass")
            for n, it in enumerate(lines, 1)
        ]
        whole, part = (random_programs.load("\n".join(it)) for it in (lines, cut))
        for arguments in [(1, 2, 3), (2, 5, 4), (8, 1, 1)]:
            assert part(*arguments) == whole(*arguments), "\n".join(lines + cut)
        dropped += len(lines) - len(kept)
    assert dropped > 2000


def test_accesses_include_nested_code_and_names_that_are_not_bound(lift):
    accesses = lift(
        "def f(self, n):\n"
        "    global G\n"
        "    G = self.cart.total = make().size\n"
        "    del self.old\n"
        "    return sum(math.sin(x) for x in range(n)) + LATER\n"
    ).accesses()
    assert sorted(accesses.globals_read) == ["LATER", "make", "math", "range", "sum"]
    assert [it.line for it in accesses.globals_written["G"]] == [3]
    assert sorted(accesses.attributes_read) == ["?.size", "math.sin", "self.cart"]
    assert sorted(accesses.attributes_written) == ["self.cart.total", "self.old"]


def test_accesses_of_a_file(tmp_path):
    (tmp_path / "a.py").write_text("import os\nclass A:\n  own = outer\n  twice = own + os.sep\n")
    accesses = anabranch.load(tmp_path / "a.py").accesses()
    assert sorted(accesses.globals_written) == ["A", "os"]
    assert sorted(accesses.globals_read) == ["os", "outer"]


def test_references_include_nested_code():
    assert anabranch.lift(lambda xs: (math.sin(x) for x in xs)).references() == {"math": math}


def test_an_instruction_has_its_node_and_its_statement():
    module = anabranch.parse("@wrap\ndef f(é):\n    if é:\n        y = g('é', é * 2)\n")
    found = {it.op: it for it in module.find("f").transform("cleanup").instructions}
    assert ast.unparse(found["binary"].node) == "é * 2"
    assert isinstance(found["store"].node, ast.Name)
    assert found["binary"].statement is found["store"].statement
    assert found["binary"].node is found["binary"].statement.value.args[1]
    assert isinstance(found["branch"].statement, ast.If)
    assert isinstance(module.instructions[0].statement, ast.FunctionDef)
    assert anabranch.lift(lambda: 1).instructions[0].node is None


def test_every_instruction_of_random_programs_lies_in_its_node():
    kinds = {"binary": ast.BinOp, "in_place": ast.AugAssign, "get_item": ast.Subscript}
    seen = set()
    for seed in range(40):
        for function in anabranch.parse(random_programs.source(seed)).walk()[1:]:
            for it in (it for it in function.instructions if it.span):
                assert it.statement.lineno <= it.span.line <= it.statement.end_lineno
                assert isinstance(it.node, kinds.get(it.op, ast.AST) | ast.pattern)
                seen.add(it.op)
    assert seen > set(kinds)
