use std::fmt::Write;

use anabranch_ir::Op;
use anabranch_ir::passes::Pass;

use super::{assert_becomes, code, function, transformed};

const STRAIGHT: &str =
    "block0: | v0 = load x | v1 = call v0 | store y v1 | v2 = load y | v3 = const 1
    v4 = binary add v2, v3 | return v4";

#[test]
fn frees_after_the_last_use_but_not_constants_or_the_result() {
    assert_becomes(
        "release",
        "parameter x | parameter unused | local y",
        STRAIGHT,
        "block0: | release_variable unused | v0 = load x | release_variable x | v1 = call v0 | release v0
         store y v1 | release v1 | v2 = load y | release_variable y | v3 = const 1
         v4 = binary add v2, v3 | release v2 | return v4",
    );
}

#[test]
fn the_order_with_ssa_does_not_matter() {
    for passes in ["ssa,release", "release,ssa", "release-late,ssa,release"] {
        assert_becomes(
            passes,
            "parameter x | parameter unused | local y",
            STRAIGHT,
            "block0: | v0:x = argument x | v9:unused = argument unused | release v9
             v1:y = call v0 | release v0 | v3 = const 1 | v4 = binary add v1, v3 | release v1 | return v4",
        );
    }
}

#[test]
fn late_waits_for_the_end_of_the_block_or_the_next_store() {
    assert_becomes(
        "release-late",
        "parameter x",
        "block0: | v0 = load x | v1 = call v0 | store x v1 | v2 = call v1 | return v2",
        "block0: | v0 = load x | v1 = call v0 | release_variable x | store x v1 | v2 = call v1
         release v0 | release_variable x | release v1 | return v2",
    );
}

#[test]
fn frees_on_the_edge_where_a_value_dies_unwind_edges_included() {
    assert_becomes(
        "release",
        "",
        "block0 handler block3: | v0 = load_global g -> block1, unwind block3
         block1 handler block3: | v1 = call v0 -> block2, unwind block3
         block2: | v2 = const None | return v2
         block3: | v3 = catch | reraise v3",
        "block0 handler block3: | v0 = load_global g -> block1, unwind block3
         block1 handler block4: | v1 = call v0 -> block2, unwind block4
         block2: | release v0 | release v1 | v2 = const None | return v2
         block4: | release v0 | jump -> block3
         block3: | v3 = catch | reraise v3",
    );
}

#[test]
fn a_variable_that_is_unbound_on_every_path_is_not_freed() {
    assert_becomes(
        "release",
        "local y",
        "block0: | v0 = const True | branch v0 -> true block1, false block2
         block1: | v1 = peek y | clear y | restore y v1 | v2 = load y | return v2
         block2: | return v0",
        "block0: | v0 = const True | branch v0 -> true block1, false block2
         block1: | v1 = peek y | restore y v1 | v2 = load y | return v2
         block2: | return v0",
    );
}

#[test]
fn the_users_del_is_the_release() {
    let before = "block0: | v0 = load_global g | delete x | return v0";
    assert_becomes("release", "parameter x", before, before);
    for passes in ["ssa,release", "release,ssa", "ssa,release,release-late"] {
        let after = "block0: | v9:x = argument x | v0 = load_global g | release v9 | return v0";
        assert_becomes(passes, "parameter x", before, after);
    }
}

#[test]
fn an_endless_loop_frees_what_each_round_makes() {
    assert_becomes(
        "ssa,release",
        "parameter x | local y",
        "block0: | jump -> block1 | block1: | v0 = load x | v1 = call v0 | store y v1 | jump -> block1",
        "block0: | v0:x = argument x | v9 = unbound | jump -> block1
         block1: | v1:y = call v0 | release v1 | jump -> block1",
    );
}

#[test]
fn a_pass_that_makes_two_values_one_leaves_one_release() {
    assert_becomes(
        "release,cleanup",
        "",
        "block0: | v0 = list | jump -> block1(v0)
         block1(v1): | display v1 | display v0 | unreachable",
        "block0: | v0 = list | display v0 | display v0 | release v0 | unreachable",
    );
}

/// Makes `count` lists that the last block uses, with a way out after each.
fn staircase(count: usize, way_out: impl Fn(usize) -> String) -> anabranch_ir::Function {
    let mut text = String::from("block0: | v0 = const True | jump -> block1\n");
    for i in 1..=count {
        let (next, way_out) = (i + 1, way_out(i));
        writeln!(text, "block{i}: | v{i} = list | branch v0 -> true block{next}, false {way_out}")
            .unwrap();
    }
    let all: Vec<_> = (1..=count).map(|i| format!("v{i}")).collect();
    let (last, all) = (count + 1, all.join(", "));
    let end = format!("block{last}: | v9999 = tuple {all} | return v9999 | block9999: | return v0");
    function("", &(text + &end))
}

#[test]
fn many_edges_to_one_block_or_to_exits_share_their_releases() {
    let count = 2000;
    let own_exit =
        |i: usize| format!("block{0} | block{0}: | {1} v{i}", 5000 + i, ["return", "raise"][i % 2]);
    for function in [staircase(count, |_| "block9999".into()), staircase(count, own_exit)] {
        let released = transformed(function, "release");
        let insts = released.blocks().flat_map(|block| released.insts(block));
        let releases = insts.filter(|&&inst| released.op(inst) == Op::Release).count();
        assert!((2 * count..25 * count).contains(&releases), "{releases}");
    }
}

#[test]
fn a_quadratic_result_is_refused() {
    let mut huge =
        staircase(2000, |i| format!("block{0} | block{0}: | jump -> block{0}", 5000 + i));
    huge.remove_unreachable_blocks();
    let before = code(&huge);
    let message = Pass::Release.run(&mut huge).unwrap_err().to_string();
    assert!(message.contains("its edges would need more than"), "{message}");
    assert_eq!(code(&huge), before);
}
