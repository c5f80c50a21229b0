//! The source view after passes.

use crate::outline::{assert_outline, picture};

const FOLDING: &str = "cleanup,ssa,constants,cleanup";

#[test]
fn a_copy_stays_and_says_that_it_has_no_code() {
    let gcd = "
def f(a, b):
    while b:
        t = b
        b = a % b
        a = t
    return a
";
    assert_outline(
        &picture(gcd, "ssa", |_| {}),
        "def f(a, b): [> while b:]
         while b: [false> return a] [true> t = b]
         t = b (no code: it names a value) | b = a % b | a = t (no code: it names a value) [^ while b:]
         return a",
    );
}

#[test]
fn a_threaded_jump_stays_on_its_edge() {
    let source = "
def f(items):
    while True:
        if skip():
            continue
        if done():
            break
    return items
";
    assert_outline(
        &picture(source, "cleanup", |_| {}),
        "def f(items): [> while True:]
         while True: | if skip(): [false> if done():] [true> continue]
         continue (no code: it is an edge) [^ while True:]
         if done(): [false^ while True:] [true> break]
         break (no code: it is an edge) | return items",
    );
}

#[test]
fn a_decided_test_keeps_the_side_that_runs_even_if_neither_has_code() {
    let source = "
def f(a, b):
    debug = 2 * 3 < 5
    if debug:
        x = a
    else:
        x = b
    return x * (4 - 1)
";
    assert_outline(
        &picture(source, FOLDING, |_| {}),
        "def f(a, b): [> debug = 2 * 3 < 5]
         debug = 2 * 3 < 5 (no code: folded away) | if debug: (always false) [false> x = b]
         (unreachable) x = a (removed: it never runs) [> return x * (4 - 1)]
         x = b (no code: it names a value) [> return x * (4 - 1)]
         return x * (4 - 1) (4 - 1 is folded to 3)",
    );
}

#[test]
fn a_loop_keeps_its_edge_when_a_pass_removes_its_body() {
    assert_outline(
        &picture("def f(a):\n    for _ in a:\n        pass\n    return 1\n", FOLDING, |_| {}),
        "def f(a): [> for _ in a:]
         for _ in a: [done> return 1] [item> pass]
         pass [^ for _ in a:]
         return 1",
    );
    assert_outline(
        &picture("def f(a):\n    while True:\n        b = a\n", FOLDING, |_| {}),
        "def f(a): [> while True:]
         while True: | b = a (no code: it names a value) [^ while True:]",
    );
}

#[test]
fn a_with_is_still_left_when_its_body_has_no_code() {
    assert_outline(
        &picture("def f(a):\n    with a:\n        b = a\n    return b\n", FOLDING, |_| {}),
        "def f(a): [> with a:]
         with a: [> b = a]
         b = a (no code: it names a value) [> leave with a]
         leave with a | return b",
    );
}
