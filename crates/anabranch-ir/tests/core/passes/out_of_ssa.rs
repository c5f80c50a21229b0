use anabranch_ir::Form;

use super::{code, function, transformed};

/// The slots that the pass adds are `<copy>`, `<copy>#1` and so on.
#[track_caller]
fn assert_leaves_ssa(before: &str, after: &str) {
    let found = transformed(function("ssa", before), "out-of-ssa");
    let expected = function("", &format!("local <copy> | local <copy>#1 | {after}"));
    assert_eq!(found.info.form, Form::Slots);
    assert!(code(&found) == code(&expected), "{found}");
}

#[test]
fn the_swap_problem() {
    assert_leaves_ssa(
        "block0: | v0 = list | v1 = dict | jump -> block1(v0, v1)
         block1(v2, v3): | jump -> block1(v3, v2)",
        "block0: | v0 = list | v1 = dict | store <copy> v0 | store <copy>#1 v1 | jump -> block1
         block1: | v2 = load_bound <copy> | clear <copy> | v3 = load_bound <copy>#1 | clear <copy>#1
         store <copy> v3 | store <copy>#1 v2 | jump -> block1",
    );
}

#[test]
fn the_lost_copy_problem_on_a_critical_edge() {
    assert_leaves_ssa(
        "block0: | v0 = const 1 | jump -> block1(v0)
         block1(v1): | v2 = unary neg v1 | v3 = truth v2 | branch v3 -> true block1(v2), false block2
         block2: | return v1",
        "block0: | v0 = const 1 | store <copy> v0 | jump -> block1
         block1: | v1 = load_bound <copy> | clear <copy> | v2 = unary neg v1 | v3 = truth v2
         branch v3 -> true block3, false block2
         block3: | store <copy> v2 | jump -> block1
         block2: | return v1",
    );
}

#[test]
fn unwind_edges_copy_on_the_way_to_the_handler_and_unbound_stays_unbound() {
    assert_leaves_ssa(
        "block0 handler block3: | v0 = unbound | v1 = load_global g -> block1, unwind block3(v0)
         block1 handler block3: | v2 = call v1 -> block2(v2), unwind block3(v1)
         block2(v3): | return v3
         block3(v4): | v5 = catch | keep v4 | reraise v5",
        "block0 handler block3: | v0 = unbound | v1 = load_global g -> block1, unwind block3
         block1 handler block5: | v2 = call v1 -> block4, unwind block5
         block4 handler block3: | store <copy> v2 | jump -> block2
         block2: | v3 = load_bound <copy> | clear <copy> | return v3
         block5: | store <copy> v1 | jump -> block3
         block3: | v5 = catch | v4 = peek <copy> | clear <copy> | keep v4 | reraise v5",
    );
}
