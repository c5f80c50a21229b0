"""Seeded functions of integers, with every kind of early exit. Each ends, and is `f(a, b)`."""

import random

NAMES = "abcd"


def source(seed):
    writer = _Writer(random.Random(seed))
    lines = ["c = 1", "d = 2", *writer.block(3, in_loop=False), "return a + 2 * b + 3 * c + 5 * d"]
    return "def f(a, b):\n" + "".join(f"    {line}\n" for line in lines)


class _Writer:
    def __init__(self, generator):
        self.random, self.loops = generator, 0

    def value(self):
        first, second = self.random.choices(NAMES, k=2)
        return f"({first} {self.random.choice('+-*')} {second} + {self.random.randrange(9)}) % 23"

    def test(self):
        test = f"{self.value()} < {self.random.randrange(4, 19)}"
        if self.random.random() < 0.25:
            return f"{test} {self.random.choice(['and', 'or', 'and not'])} {self.test()}"
        return test

    def block(self, depth, in_loop, exits=False):
        count = self.random.randint(1, 3)
        lines = [line for _ in range(count) for line in self.statement(depth, in_loop)]
        if exits and self.random.random() < 0.6:
            choices = [f"return {self.value()}", *["break", "continue"] * 2 * in_loop]
            lines.append(self.random.choice(choices))
        return lines

    def suite(self, header, depth, in_loop, exits=False, first=()):
        return [header, *(f"    {it}" for it in (*first, *self.block(depth - 1, in_loop, exits)))]

    def statement(self, depth, in_loop):
        kind = self.random.choice(["set", "swap", *["if", "if", "for", "while"] * bool(depth)])
        first, second = self.random.sample(NAMES, 2)
        if kind in ("set", "swap"):
            pair = f"{first}, {second} = {second}, {self.value()}"
            return [pair if kind == "swap" else f"{first} = {self.value()}"]
        self.loops += 1
        counter = f"i{self.loops}"
        if kind == "if":
            lines = self.suite(f"if {self.test()}:", depth, in_loop, exits=True)
        elif kind == "for":
            bounds = self.random.choice([f"{first} % 4", f"1, {first} % 5", f"{first} % 6, 0, -2"])
            use = [f"{second} = ({second} + {counter}) % 23"]
            lines = self.suite(f"for {counter} in range({bounds}):", depth, True, first=use)
        else:
            header = f"while {counter} < 3 and ({self.test()}):"
            lines = [f"{counter} = 0", *self.suite(header, depth, True, first=[f"{counter} += 1"])]
        if self.random.random() < 0.3:
            lines += self.suite("else:", depth, in_loop, exits=True)
        return lines
