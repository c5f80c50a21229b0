"""Ways to make code that a test runs go through the IR."""

import ctypes
import dataclasses
import importlib.machinery
import itertools
import linecache
import subprocess
import sys
import tempfile
import types
from pathlib import Path

import anabranch

HOST = sys.version_info[:2]
EXITS = ("keep", "flags")

count_a_block = itertools.count().__next__


def count_blocks(function):
    """A user's pass: a call at the start of every block."""
    builder = anabranch.Builder(function)
    for block in function.blocks:
        builder.position(start=block)
        builder.value("call", builder.constant(count_a_block))
    return builder.finish()


@dataclasses.dataclass
class Route:
    """A front end and a pipeline, in which `count` stands for `count_blocks`."""

    front: str = "bytecode"
    passes: str | None = None
    # Another interpreter, whose `.pyc` files are to be lifted.
    compiler: str | None = None
    # One of `judge.FORMS`.
    form: str = "function"

    @property
    def takes_modules(self):
        return bool(self.compiler) or self.form == "text"

    def rebuild(self, function):
        if self.form == "structured":
            return anabranch.structured(function)
        if self.form in EXITS:
            return self.finish(anabranch.lift(function, front=self.front), None)
        return anabranch.rebuild(function, front=self.front, passes=self.steps())

    def steps(self):
        return [count_blocks if it == "count" else it for it in (self.passes or "").split(",")]

    def finish(self, ir, namespace):
        ir = ir.transform(self.steps()) if self.passes else ir
        return (ir.structure(self.form) if self.form in EXITS else ir).to_function(namespace)

    def load(self, path):
        if self.compiler:
            with tempfile.TemporaryDirectory() as folder:
                compiled = Path(folder, "module.pyc")
                script = "import py_compile, sys; py_compile.compile(*sys.argv[1:], doraise=True)"
                subprocess.run([self.compiler, "-I", "-c", script, path, compiled], check=True)
                return anabranch.load(compiled)
        if self.front == "source":
            return anabranch.load(path, python_version=HOST)
        return anabranch.lift(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True))


class Importer:
    """Runs the modules that `wanted` picks from their IR, and so every function in them."""

    def __init__(self, route, wanted):
        self.route, self.wanted = route, wanted
        self.functions = 0

    def find_spec(self, name, path, target=None):
        spec = importlib.machinery.PathFinder.find_spec(name, path) if self.wanted(name) else None
        if spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            spec.loader.exec_module = self.execute
            return spec
        return None

    def execute(self, module):
        ir = self.route.load(module.__file__)
        self.functions += len(ir.walk())
        if self.route.form != "text":
            self.route.finish(ir, vars(module))()
            return
        name, text = f"{module.__file__}.decompiled", ir.to_source()
        linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
        exec(compile(text, name, "exec", dont_inherit=True), vars(module))


class Strings:
    """Stand-ins for `exec` and `eval`.

    The source front end reads only modules, so expressions and code objects go through the
    bytecode one.
    """

    def __init__(self, route):
        self.route = route
        self.calls = 0

    def install(self, module):
        vars(module).update(exec=self.exec, eval=self.eval)

    def exec(self, source, /, globals=None, locals=None):
        self.run(source, "exec", globals, locals)

    def eval(self, source, /, globals=None, locals=None):
        return self.run(
            source.lstrip(" \t") if type(source) is str else source, "eval", globals, locals
        )

    def run(self, source, mode, globals, locals):
        self.calls += 1
        if globals is None:
            caller = sys._getframe(2)
            globals, locals = caller.f_globals, caller.f_locals if locals is None else locals
        code = source
        if not isinstance(source, types.CodeType):
            # CPython gives the syntax errors and the warnings, which many tests are about.
            code = compile(source, "<string>", mode, dont_inherit=True)
        if code.co_freevars:
            raise TypeError(f"code object passed to {mode}() may not contain free variables")
        if self.route.front == "source" and mode == "exec" and isinstance(source, str):
            ir = anabranch.parse(source, python_version=HOST)
        else:
            ir = anabranch.lift(code)
        body = self.route.finish(ir, globals)
        return _run_body(body, globals if locals is None else locals)


def _run_body(body, namespace):
    """`eval`, which has no parameter for a closure."""
    run = ctypes.PyDLL(None).PyEval_EvalCodeEx
    run.restype = ctypes.py_object
    objects = map(ctypes.py_object, (body.__code__, body.__globals__, namespace))
    return run(*objects, None, 0, None, 0, None, 0, None, ctypes.py_object(body.__closure__))
