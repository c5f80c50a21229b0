"""Seeded random modules with globals, class bodies and imports that fail, and their failures."""

import contextlib
import itertools
import random
import sys
import types

NAMES = ["A", "B", "C"]
CALLS = ["{}()", "{}()", "run({})"]
TESTS = ["ask(0)", "ask(1)", "FLAG", "not FLAG", "SWITCH", "A is None", "sys.version_info < (3,)"]


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines = ["import sys", "from world import ask", "FLAG = False", "SWITCH = ask(2)"]
        self.lines += ["def run(job=int): return job()"]
        self.functions: list[str] = []

    def block(self, depth: int, scope: str, header: str) -> None:
        self.lines.append("    " * depth + header + ":")
        for _ in range(self.random.randint(1, 2)):
            self.statement(depth + 1, scope)

    def statement(self, depth: int, scope: str) -> None:
        choice, roll = self.random.choice, self.random.random()
        name = choice(NAMES)
        if depth < 3 and roll < 0.2:
            self.block(depth, scope, f"if {choice(TESTS)}")
            if self.random.random() < 0.4:
                self.block(depth, scope, "else")
        elif depth < 2 and roll < 0.35 and scope == "module":
            self.lines += ["    " * depth + "try:", "    " * depth + f"    import absent as {name}"]
            self.lines += ["    " * depth + "    FLAG = True"] * (self.random.random() < 0.5)
            self.block(depth, scope, choice(["except ImportError"] * 3 + ["finally"]))
        elif depth < 2 and roll < 0.5 and scope != "function":
            is_class = scope == "module" and self.random.random() < 0.4
            defined = f"{'K' if is_class else 'f'}{choice([len(self.lines), 0])}"
            header = f"class {defined}" if is_class else f"def {defined}()"
            self.block(depth, "class" if is_class else "function", header)
            self.functions += [defined] * (not is_class and scope == "module")
        else:
            reads = [f"str({name})"] * 2 + [f"[{name} for _ in 'x']", f"list({name} for _ in 'x')"]
            reads += [f"(lambda: {name})()"]
            reads += [choice(CALLS).format(function) for function in self.functions[-2:]]
            writes = [f"{name} = 1"] * 4 + [f"{name} = None", "FLAG = True"]
            writes += [f"del {name}"] * (self.random.random() < 0.3)
            self.lines.append("    " * depth + choice(reads + writes * (scope != "function")))

    def write(self) -> str:
        self.lines += [f"{name} = 0" for name in NAMES if self.random.random() < 0.4]
        for _ in range(self.random.randint(5, 9)):
            self.statement(0, "module")
        return "\n".join(self.lines) + "\n"


def generate(seed: int) -> str:
    return Writer(seed).write()


def failures(source: str) -> set[int]:
    """The lines that raise `NameError` on import, or in a function that is called afterwards."""
    code, failed = compile(source, "<module>", "exec"), set()

    @contextlib.contextmanager
    def watching():
        try:
            with contextlib.suppress(ImportError, RecursionError):
                yield
        except NameError as error:
            trace = error.__traceback__
            while trace.tb_next:
                trace = trace.tb_next
            failed.add(trace.tb_lineno)

    for *answers, is_installed in itertools.product([False, True], repeat=4):
        sys.modules["world"] = types.SimpleNamespace(ask=answers.__getitem__)
        sys.modules["absent"] = types.ModuleType("absent") if is_installed else None
        with watching():
            exec(code, namespace := {"__name__": "case"})
            classes = [vars(it) for it in namespace.values() if isinstance(it, type)]
            for value in [it for scope in [namespace, *classes] for it in scope.values()]:
                with watching():
                    isinstance(value, types.FunctionType) and value()
    del sys.modules["world"], sys.modules["absent"]
    return failed
