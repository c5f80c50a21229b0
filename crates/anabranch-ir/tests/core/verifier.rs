//! Each rule of the verifier, with IR that breaks it.

use anabranch_ir::{Block, parse, verify};

/// `body` has its lines separated by ` | `.
fn outcome(body: &str) -> Result<(), String> {
    let text =
        format!("function f {{\nparameter x\nlocal y\nblock0:\n{}\n}}", body.replace(" | ", "\n"));
    verify(&parse(&text).unwrap()).map_err(|error| error.message().to_owned())
}

#[track_caller]
fn assert_fails(body: &str, expected: &str) {
    let message = outcome(body).expect_err("the IR is broken");
    assert!(message.contains(expected), "{message}");
}

/// A protected `load x`, whose result is v0, and a handler.
fn protected(edges: &str, rest: &str) -> String {
    format!("jump -> block1 | block1 handler block9: | v0 = load x -> {edges} | {rest}")
}

const HANDLER: &str = "block9: | v9 = catch | reraise v9";

#[test]
fn blocks_end_once() {
    assert_fails("nop", "no terminator");
    assert_fails("unreachable | nop", "`unreachable` must end its block");
    assert_fails("v0 = load x -> block1 | block1: | return v0", "cannot end a block");
    assert_fails("unreachable | block1: | nop", "no terminator");
}

#[test]
fn edges_fit_their_operation_and_target() {
    let to_exit = |edges: &str| format!("v0 = const True | {edges} | block1: | unreachable");
    assert_fails(&to_exit("branch v0 -> true block1"), "needs the edges [true, false]");
    assert_fails(&to_exit("branch v0 -> false block1, true block1"), "needs the edges");
    assert_fails(&to_exit("return v0 -> block1"), "needs the edges []");
    assert_fails(&to_exit("jump -> block1(v0)"), "passes 1 value(s) to block1, which takes 0");
    assert_fails("jump -> block0", "leads to the entry block");
}

#[test]
fn operands_fit_their_operation() {
    let with = |line: &str| format!("v0 = load x | {line} | return v0");
    assert_fails(&with("v1 = binary add v0"), "takes 2 operand(s), not 1");
    assert_fails(&with("v1 = call"), "takes at least 1");
    assert_fails(&with("v1 = dict v0"), "a value for each key");
    assert_fails(&with("v1 = call [a] v0"), "more keywords than arguments");
    assert_fails(&with("v1 = make_function child0"), "that the function lacks");
    assert_fails(&with("v1 = cell y"), "needs a cell or free variable");
    assert_fails(&with("v1 = argument y"), "needs a parameter");
    assert_fails(&with("v1 = yield v0"), "only stand in a generator");
    assert_fails(&with("v1 = await expression v0"), "only stand in a coroutine");
    assert_fails("v0 = make_function child0 | return v0 | lambda g { | free z | }", "one cell for");
}

#[test]
fn definitions_dominate_uses() {
    assert_fails("store y v0 | v0 = load x | return v0", "does not dominate");
    assert_fails("v0 = tuple v0 | return v0", "does not dominate");
    let diamond = |join: &str| {
        format!(
            "v0 = const True | branch v0 -> true block1, false block2 | block1: | v1 = load x | \
             jump -> block3(v1) | block2: | jump -> block3(v0) | block3(v2): | return {join}"
        )
    };
    assert_fails(&diamond("v1"), "uses v1, whose definition does not dominate it");
    assert_eq!(outcome(&diamond("v2")), Ok(()));
    assert_fails("return v0 | block1: | v0 = load x | return v0", "does not dominate");
    assert_eq!(outcome("unreachable | block1: | store y v0 | v0 = load x | return v0"), Ok(()));
}

#[test]
fn a_result_exists_on_the_first_edge_only() {
    let normal = "block2, unwind block9";
    assert_eq!(outcome(&protected(normal, &format!("block2: | return v0 | {HANDLER}"))), Ok(()));
    for (edges, rest) in [
        (normal, "block2: | return v0 | block9: | v9 = catch | return v0"),
        (normal, "block2: | return v0 | block9: | v9 = catch | jump -> block2"),
        ("block2, unwind block9(v0)", "block2: | return v0 | block9(v8): | v9 = catch | return v8"),
    ] {
        assert_fails(&protected(edges, rest), "exists only on the first edge of block1");
    }
    let passed = "block2(v2): | return v2 | block9: | v9 = catch | jump -> block2(v9)";
    assert_eq!(outcome(&protected("block2(v0), unwind block9", passed)), Ok(()));
}

#[test]
fn exceptions_reach_their_handler() {
    let exit = format!("block2: | return v0 | {HANDLER}");
    assert_fails(&protected("block2", &exit), "needs the edges [next, unwind]");
    assert_fails(&protected("block2, unwind block2", &exit), "not its block's handler");
    assert_fails(
        &format!("jump -> block1 | block1 handler block9: | v0 = load x | return v0 | {HANDLER}"),
        "can raise under a handler",
    );

    let handled_by = |handler: &str| {
        protected("block2, unwind block9", &format!("block2: | return v0 | block9: | {handler}"))
    };
    let then_catch = "jump -> block8 | block8: | v8 = catch | reraise v8";
    assert_eq!(outcome(&handled_by(&format!("clear y | {then_catch}"))), Ok(()));
    assert_fails(&handled_by(&format!("delete y | {then_catch}")), "meets no `catch`");
    assert_fails(&handled_by("unreachable"), "meets no `catch`");
    assert_fails(&handled_by("jump -> block9"), "meets no `catch`");
    assert_fails(&handled_by("nop | v9 = catch | reraise v9"), "must start a handler's block");
    assert_fails(&format!("jump -> block9 | {HANDLER}"), "only an exception can lead to");
}

#[test]
fn a_value_that_may_be_unbound_is_checked_first() {
    let passed = |rest: &str| format!("v0 = peek y | jump -> block1(v0) | block1(v1): | {rest}");
    assert_fails(&passed("return v1"), "uses v1, which may be unbound");
    assert_eq!(outcome(&passed("keep v1 | v2 = check y v1 | return v2")), Ok(()));
}

#[test]
fn a_removed_definition_is_noticed_and_the_function_shown() {
    let mut function = parse("function f {\nblock0:\nv0 = const 1\nreturn v0\n}").unwrap();
    let last = function.insts(Block::ENTRY)[1];
    function.set_insts(Block::ENTRY, &[last]);
    let error = verify(&function).unwrap_err();
    assert_eq!(
        error.to_string(),
        "invalid IR in `f`, block0: `return v0` uses v0, which is not defined"
    );
    assert!(format!("{error:#}").ends_with("function f {\nblock0:\n  return v0\n}\n"));
    function.compact();
    assert!(verify(&function).unwrap_err().message().contains("not defined"));
}
