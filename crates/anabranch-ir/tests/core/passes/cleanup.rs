use super::{assert_becomes, assert_unchanged};

#[test]
fn merges_straight_lines_and_drops_dead_blocks() {
    assert_becomes(
        "cleanup",
        "parameter x",
        "block0: | v0 = load x | nop | jump -> block1(v0)
         block1(v1): | v2 = unary neg v1 | jump -> block3
         block2: | jump -> block3
         block3: | return v2",
        "block0: | v0 = load x | v2 = unary neg v0 | return v2",
    );
}

#[test]
fn an_argument_that_nothing_reads_is_still_held_until_its_edge() {
    assert_becomes(
        "cleanup",
        "parameter x",
        "block0: | v0 = load x | v1 = load_global g | jump -> block1(v0) | block1(v2): | return v1",
        "block0: | v0 = load x | v1 = load_global g | keep v0 | return v1",
    );
}

#[test]
fn threads_jumps_with_their_arguments() {
    assert_becomes(
        "cleanup",
        "parameter x",
        "block0: | v0 = load x | v1 = truth v0 | branch v1 -> true block1(v0, v1), false block2
         block1(v2, v3): | jump -> block3(v3, v2)
         block2: | nop | jump -> block3(v0, v0)
         block3(v4, v5): | v6 = tuple v4, v5 | return v6",
        "block0: | v0 = load x | v1 = truth v0 | branch v1 -> true block3(v1, v0), false block3(v0, v0)
         block3(v4, v5): | v6 = tuple v4, v5 | return v6",
    );
}

#[test]
fn an_empty_endless_loop_keeps_one_block() {
    let endless = "block0: | jump -> block1 | block1: | jump -> block1";
    assert_unchanged("cleanup", "", endless);
    assert_becomes(
        "cleanup",
        "",
        "block0: | jump -> block1 | block1: | nop | jump -> block2 | block2: | jump -> block1",
        endless,
    );
    assert_becomes(
        "cleanup",
        "",
        "block0: | v0 = const True | branch v0 -> true block1, false block2
         block1: | jump -> block2 | block2: | jump -> block1",
        "block0: | v0 = const True | branch v0 -> true block1, false block1 | block1: | jump -> block1",
    );
}

#[test]
fn the_handler_follows_a_threaded_unwind_edge() {
    assert_becomes(
        "cleanup",
        "",
        "block0 handler block2: | v0 = load_global g -> block1, unwind block2
         block1: | return v0
         block2: | jump -> block3
         block3: | v1 = catch | reraise v1",
        "block0 handler block3: | v0 = load_global g -> block1, unwind block3
         block1: | return v0
         block3: | v1 = catch | reraise v1",
    );
}

#[test]
fn code_under_different_handlers_stays_apart() {
    assert_unchanged(
        "cleanup",
        "",
        "block0: | v0 = load_global g | jump -> block1
         block1 handler block3: | v1 = call v0 -> block2, unwind block3
         block2: | return v1
         block3: | v2 = catch | reraise v2",
    );
}

#[test]
fn a_result_that_a_loop_uses_keeps_the_block_behind_its_edge() {
    assert_unchanged(
        "cleanup",
        "",
        "block0 handler block3: | v0 = load_global g -> block1, unwind block3
         block1: | jump -> block2
         block2: | v1 = call v0 | jump -> block2
         block3: | v2 = catch | reraise v2",
    );
}
