use std::fmt::Write;

use anabranch_ir::{Function, Op};

use super::{assert_becomes, function, transformed};

#[test]
fn markers_stand_where_a_variable_is_overwritten_deleted_or_goes_out_of_scope() {
    assert_becomes(
        "ssa",
        "parameter x | local a | local b",
        "block0: | v0 = load_global g | store a v0 | v1 = call v0 | store a v1
         v2 = const 1 | store b v2 | delete x | v3 = load b | return v3",
        "block0: | v9:x = argument x | v0:a = load_global g | v1:a = call v0 | keep v0
         v2:b = const 1 | keep v9 | keep v1 | return v2",
    );
}

const DIAMOND: &str =
    "block0: | v0 = load x | v1 = truth v0 | branch v1 -> true block1, false block2";
const DIAMOND_SSA: &str = "block0: | v0:x = argument x | v1 = truth v0";

#[test]
fn a_parameter_needs_a_use_or_an_object_to_hold() {
    let arms = |op: &str, rest: &str| {
        format!(
            "{DIAMOND} | block1: | v2 = {op} | store y v2 | jump -> block3
             block2: | v3 = {op} | store y v3 | jump -> block3 | block3: | {rest}"
        )
    };
    let merged = |op: &str, yes: &str, no: &str, rest: &str| {
        format!(
            "{DIAMOND_SSA} | branch v1 -> true block1, false block2
             block1: | v2:y = {op} | jump -> block3{yes}
             block2: | v3:y = {op} | jump -> block3{no} | block3{rest}"
        )
    };
    let check = |before: String, after: String| {
        assert_becomes("ssa", "parameter x | local y", &before, &after);
    };
    check(arms("const 1", "return v0"), merged("const 1", "", "", ": | return v0"));
    check(
        arms("const 1", "v4 = load y | return v4"),
        merged("const 1", "(v2)", "(v3)", "(v4:y): | keep v0 | return v4"),
    );
    check(
        arms("list", "return v0"),
        merged("list", "(v2)", "(v3)", "(v4:y): | keep v4 | return v0"),
    );
}

#[test]
fn parameters_that_merge_one_value_go() {
    assert_becomes(
        "ssa",
        "parameter x | local y",
        "block0: | v0 = load x | store y v0 | jump -> block1
         block1: | v1 = load y | v2 = truth v1 | branch v2 -> true block2, false block3
         block2: | v3 = load x | v4 = load y | store x v4 | store y v1 | jump -> block1
         block3: | return v1",
        "block0: | v0:x = argument x | jump -> block1
         block1: | v2 = truth v0 | branch v2 -> true block2, false block3
         block2: | keep v0 | jump -> block1
         block3: | keep v0 | return v0",
    );
}

#[test]
fn only_the_first_read_of_a_doubtful_variable_is_checked() {
    assert_becomes(
        "ssa",
        "parameter x | local y",
        &format!(
            "{DIAMOND} | block1: | v2 = list | store y v2 | jump -> block2
             block2: | v3 = load y | v4 = load y | v5 = tuple v3, v4 | return v5"
        ),
        "block0: | v0:x = argument x | v8 = unbound | v1 = truth v0
         branch v1 -> true block1, false block2(v8)
         block1: | v2:y = list | jump -> block2(v2)
         block2(v9:y): | v3:y = check y v9 | v5 = tuple v3, v3 | keep v3, v0 | return v5",
    );
}

#[test]
fn a_failed_check_leaves_the_variable_unbound_in_the_handler() {
    assert_becomes(
        "ssa",
        "local y",
        "block0 handler block1: | delete y -> block2, unwind block1
         block1: | v0 = catch | jump -> block2
         block2: | v1 = load y | return v1",
        "block0 handler block1: | v8 = unbound | v9 = check y v8 -> block3, unwind block1
         block3 handler block1: | jump -> block2
         block1: | v0 = catch | jump -> block2
         block2: | v1:y = check y v8 | return v1",
    );
}

#[test]
fn a_read_that_cannot_fail_loses_its_edge_and_what_only_that_edge_made_doubtful() {
    assert_becomes(
        "ssa",
        "parameter x | local y",
        "block0 handler block3: | v0 = load x -> block1, unwind block3
         block1 handler block3: | store y v0 | v1 = call v0 -> block2, unwind block3
         block2: | return v1
         block3: | v2 = catch | v3 = load y | return v3",
        "block0 handler block3: | v0:x = argument x | keep v0 | v1 = call v0 -> block2, unwind block3
         block2: | keep v0 | return v1
         block3: | v2 = catch | return v0",
    );
}

#[test]
fn a_variable_that_is_saved_and_restored_stays_bound() {
    assert_becomes(
        "ssa",
        "parameter x",
        "block0: | v0 = peek x | clear x | jump -> block1(v0)
         block1(v1): | restore x v1 | v2 = load x | return v2",
        "block0: | v0:x = argument x | keep v0 | jump -> block1(v0) | block1(v1:x): | return v1",
    );
}

#[test]
fn an_endless_loop_holds_its_variables() {
    assert_becomes(
        "ssa",
        "parameter x",
        "block0: | jump -> block1 | block1: | v0 = load_global g | v1 = call v0 | jump -> block1",
        "block0: | v9:x = argument x | jump -> block1
         block1: | v0 = load_global g | v1 = call v0 | keep v9 | jump -> block1",
    );
}

#[test]
fn cells_and_pinned_variables_stay() {
    assert_becomes(
        "ssa",
        "parameter a cell | parameter b pinned",
        "block0: | v0 = load a | v1 = load b | store a v1 | store b v0 | return v0",
        "block0: | v0 = load a | v1 = load_bound b | store a v1 | store b v0 | return v0",
    );
}

/// The operands and the arguments of edges.
fn size(function: &Function) -> usize {
    let of_block = |block| {
        let operands = function.insts(block).iter().map(|&inst| function.operands(inst).len());
        let arguments = function.edges(block).iter().map(|edge| function.arguments(edge).len());
        operands.chain(arguments).sum::<usize>()
    };
    function.blocks().map(of_block).sum()
}

/// `count` steps that each store a new variable and may leave in the given way.
fn staircase(count: usize, step: impl Fn(usize) -> String, end: &str) -> Function {
    let mut text: String = (0..count).map(|i| format!("local x{i}\n")).collect();
    text += "block0: | v0 = load_global g | v1 = truth v0 | jump -> block1\n";
    for i in 0..count {
        writeln!(text, "{}", step(i)).unwrap();
    }
    function("", &format!("{text}block{}: | return v0\n{end}", count + 1))
}

#[test]
fn many_variables_and_many_unwind_edges_stay_near_linear() {
    let count = 1000;
    let step = |i| {
        let (block, next, value) = (i + 1, i + 2, i + 2);
        format!(
            "block{block} handler block9999: | v{value} = list | store x{i} v{value}
             poll -> block{next}, unwind block9999"
        )
    };
    let ssa =
        transformed(staircase(count, step, "block9999: | v9999 = catch | reraise v9999"), "ssa");
    assert!(size(&ssa) < 30 * count, "{}", size(&ssa));
    assert!(size(&transformed(ssa, "cleanup")) < 40 * count);
}

#[test]
fn many_variables_and_many_exits_stay_near_linear() {
    let count = 1000;
    let step = |i: usize| {
        let (block, next, exit, value) = (i + 1, i + 2, i + 5000, i + 2);
        let leave = ["return v0", "raise v0", "unreachable"][i % 3];
        format!(
            "block{block}: | v{value} = list | store x{i} v{value}
             branch v1 -> true block{exit}, false block{next} | block{exit}: | {leave}"
        )
    };
    let ssa = transformed(staircase(count, step, ""), "ssa");
    assert!(size(&ssa) < 80 * count, "{}", size(&ssa));
    let insts = ssa.blocks().flat_map(|block| ssa.insts(block));
    let markers: Vec<_> = insts.filter(|&&inst| ssa.op(inst) == Op::Keep).collect();
    assert_eq!(markers.len(), 3);
    assert!(markers.iter().all(|&&marker| ssa.operands(marker).len() >= count - 2));
}

#[test]
fn variables_go_out_of_scope_in_the_order_of_their_version() {
    for (version, marker) in [("3.13", "keep v0, v1"), ("3.14", "keep v1, v0")] {
        let text = format!(
            "function f {{\npython {version}\nparameter a\nparameter b\nblock0:\nv0 = const 1\nreturn v0\n}}"
        );
        let mut function = anabranch_ir::parse(&text).unwrap();
        anabranch_ir::passes::Pass::Ssa.run(&mut function).unwrap();
        assert!(function.to_string().contains(marker), "{function}");
    }
}
