"""Makes each variable that crosses the edge of an `if` or a loop one that Triton can carry."""

import ast
from typing import Any

from anabranch._structured.syntax import Jump, assign, changed, load, statements
from anabranch._structured.triton.kernel import Kernel, stored
from anabranch._structured.triton.starts import find_start

_Block = list[ast.stmt]


def _read(*nodes: ast.AST) -> set[str]:
    parts = [it for node in nodes for it in ast.walk(node)]
    updated = stored(*(it.target for it in parts if isinstance(it, ast.AugAssign)))
    return updated | {
        it.id for it in parts if isinstance(it, ast.Name) and type(it.ctx) is ast.Load
    }


def _effect(kernel: Kernel, body: _Block) -> tuple[set[str], set[str]]:
    """The variables that statements may read first, and those that they are sure to assign."""
    reads: set[str] = set()
    kills: set[str] = set()
    for it in body:
        if isinstance(it, ast.If):
            (first, one), (second, other) = _effect(kernel, it.body), _effect(kernel, it.orelse)
            # What a `constexpr` test assigns, it is taken to read only under a like test.
            own = (
                _read(it.test) | first | second,
                one & other if kernel.is_dynamic(it) else one | other,
            )
        elif isinstance(it, ast.For | ast.While):
            head = it.iter if isinstance(it, ast.For) else it.test
            own = _read(head) | _at_head(kernel, it, set()), set()
        else:
            own = _read(it), stored(it) if not hasattr(it, "body") else set()
        reads |= own[0] - kills
        kills |= own[1]
    return reads, kills


def _at_head(kernel: Kernel, loop: ast.For | ast.While, after: set[str]) -> set[str]:
    live = _effect(kernel, loop.body)[0]
    live = live - stored(loop.target) if isinstance(loop, ast.For) else live | _read(loop.test)
    return live | _effect(kernel, loop.orelse)[0] | after


def _live_after(kernel: Kernel, body: _Block, after: set[str]) -> list[set[str]]:
    """For each statement, what is live after it. A jump may lead to all that is live `after`."""
    found = [after]
    for statement in reversed(body):
        reads, kills = _effect(kernel, [statement])
        jumps = any(isinstance(it, Jump) for it in statements([statement]))
        found.append(reads | (found[-1] - kills) | (after if jumps else set()))
    return found[-2::-1]


def keep_loop_variables(kernel: Kernel, body: _Block, after: set[str]) -> _Block:
    """Makes an ordinary variable of each `for` variable that is read after its loop."""
    result = []
    for it, live in zip(body, _live_after(kernel, body, after), strict=True):
        if isinstance(it, ast.If | ast.For | ast.While):
            inner = live if isinstance(it, ast.If) else _at_head(kernel, it, live)
            has_jump = any(isinstance(each, Jump) for each in statements([it]))
            around = after if has_jump else set()
            own = keep_loop_variables(kernel, it.body, inner | around)
            it = changed(it, body=own, orelse=keep_loop_variables(kernel, it.orelse, live | around))
            if isinstance(it, ast.For) and isinstance(it.target, ast.Name):
                name = it.target.id
                if name in inner | around and (has_jump or not kernel.is_unrolled(it)):
                    counter = ast.Name(kernel.names.fresh(name), ast.Store())
                    it = changed(it, target=counter, body=[assign(name, load(counter.id)), *own])
        result.append(it)
    return result


def give_starts(kernel: Kernel, body: _Block) -> _Block:
    """For a body without jumps."""
    return _Scope(kernel, set(kernel.parameters), {}).block(body, set())


class _Scope:
    """The variables that Triton knows at a place."""

    def __init__(self, kernel: Kernel, defined: set[str], nones: dict[str, int]) -> None:
        self.kernel, self.defined = kernel, defined
        # Those that hold `None`, each with the line that says so.
        self.nones = nones

    def inner(self) -> "_Scope":
        return _Scope(self.kernel, set(self.defined), dict(self.nones))

    def block(self, body: _Block, after: set[str]) -> _Block:
        result = []
        for index, live in enumerate(_live_after(self.kernel, body, after)):
            it = body[index]
            if isinstance(it, ast.If | ast.For | ast.While):
                live = live if isinstance(it, ast.If) else _at_head(self.kernel, it, live)
                result += self.starts(body[index:], live)
                it = self.choice(it, live) if isinstance(it, ast.If) else self.loop(it, live)
            else:
                self.note(it)
            result.append(it)
        return result

    def note(self, statement: ast.stmt) -> None:
        names, value = stored(statement), getattr(statement, "value", None)
        self.defined |= names
        self.nones = {name: line for name, line in self.nones.items() if name not in names}
        if isinstance(value, ast.Constant) and value.value is None:
            self.nones.update(dict.fromkeys(names, getattr(statement, "lineno", 0)))

    def starts(self, code: _Block, live: set[str]) -> _Block:
        """Assignments for what the first statement carries, and that has no value yet."""
        first = code[0]
        if self.kernel.is_dynamic(first):
            names = stored(first)
        else:
            inner = statements([first] if self.kernel.is_unrolled(first) else [])
            names = stored(*filter(self.kernel.is_dynamic, inner))
        if isinstance(first, ast.If):
            names -= stored(*first.body) & stored(*first.orelse)
        result = []
        for name in sorted(names & live - self.defined):
            start = find_start(self.kernel, name, code, self.defined)
            if start is None:
                line = next(
                    it for it in reversed([*statements([first])]) if name in stored(it)
                ).lineno
                what = "the returned value" if name in self.kernel.names.made else f"`{name}`"
                reason = f"{what} needs a start of its own type before the loop or `if` around it"
                raise self.kernel.refuse(line, reason)
            result.append(assign(name, start))
        self.defined |= stored(*result)
        return result

    def choice(self, it: ast.If, live: set[str]) -> ast.stmt:
        then, orelse = self.inner(), self.inner()
        arms = [it.body, it.orelse]
        if self.kernel.is_dynamic(it) and it not in self.kernel.own:
            arms[0] = self.apart(arms[0], self.defined - live)
            arms[1] = self.apart(arms[1], (self.defined | stored(*arms[0])) - live)
        new = changed(it, body=then.block(arms[0], live), orelse=orelse.block(arms[1], live))
        if self.kernel.is_dynamic(it):
            self.check_nones(stored(new) & live, then, orelse)
            self.defined = then.defined & orelse.defined
        else:
            self.defined = then.defined | orelse.defined
        self.nones = {name: line for name, line in then.nones.items() if name in orelse.nones}
        return new

    def loop(self, it: ast.For | ast.While, live: set[str]) -> ast.stmt:
        inner = self if self.kernel.is_unrolled(it) else self.inner()
        inner.defined |= stored(it.target) if isinstance(it, ast.For) else set()
        new = changed(it, body=inner.block(it.body, live))
        self.check_nones(stored(new) & live, self, inner)
        return new

    def check_nones(self, names: set[str], first: "_Scope", second: "_Scope") -> None:
        for name in sorted(names & (first.nones.keys() ^ second.nones.keys())):
            what = "the returned value" if name in self.kernel.names.made else f"`{name}`"
            reason = f"{what} is `None` on only some paths, so give it a value of its own type"
            raise self.kernel.refuse((first.nones | second.nones)[name], reason)

    def apart(self, arm: _Block, dead: set[str]) -> _Block:
        """Code that has moved under an `if` may not change a type, so it gets new variables."""
        dead = dead - self.kernel.names.made
        result, new = [], dict[str, str]()
        for original in arm:
            it = _renamed(original, new)
            names = stored(it) & dead
            if not self.kernel.is_dynamic(it) and not _counts(it) and names:
                fresh = {name: self.kernel.names.fresh(name) for name in sorted(names)}
                new |= fresh
                if isinstance(it, ast.AugAssign) and isinstance(it.target, ast.Name):
                    value = ast.BinOp(load(it.target.id), it.op, it.value)
                    it = assign(fresh[it.target.id], value, it.lineno)
                elif isinstance(it, ast.Assign):
                    it = changed(it, targets=_renamed(it.targets, fresh))
                else:
                    result += [assign(fresh[n], load(n)) for n in fresh if n in self.defined]
                    it = _renamed(it, fresh)
            result.append(it)
        return result


def _counts(statement: ast.stmt) -> bool:
    """Whether it is such as `n += 1`, which keeps a type."""
    match statement:
        case ast.AugAssign(op=ast.Add() | ast.Sub() | ast.Mult(), value=ast.Constant(int())):
            return True
    return False


def _renamed(node: Any, names: dict[str, str]) -> Any:
    match node:
        case list():
            return [_renamed(it, names) for it in node]
        case ast.Name(id=name):
            return changed(node, id=names.get(name, name))
        case ast.AST() if names:
            return changed(
                node, **{name: _renamed(it, names) for name, it in ast.iter_fields(node)}
            )
    return node
