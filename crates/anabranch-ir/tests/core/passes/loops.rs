use super::{assert_becomes, assert_unchanged};

#[test]
fn latches_and_entries_are_merged_with_their_arguments() {
    assert_becomes(
        "single-latch",
        "parameter x",
        "block0: | v0 = load x | v1 = truth v0 | branch v1 -> true block1(v0), false block1(v1)
         block1(v2): | v3 = truth v2 | branch v3 -> true block1(v3), false block2
         block2: | jump -> block1(v2)",
        "block0: | v0 = load x | v1 = truth v0 | branch v1 -> true block3(v0), false block3(v1)
         block3(v4): | jump -> block1(v4)
         block1(v2): | v3 = truth v2 | branch v3 -> true block4(v3), false block2
         block2: | jump -> block4(v2)
         block4(v5): | jump -> block1(v5)",
    );
}

#[test]
fn an_inner_loop_gets_a_preheader_of_its_own() {
    let nest = |entry: &str| {
        format!(
            "block0: | v0 = const True | jump -> block1
             block1: | branch v0 -> true {entry}
             block2: | branch v0 -> true block2, false block1
             block3: | return v0"
        )
    };
    let after = nest("block4, false block3 | block4: | jump -> block2");
    assert_becomes("single-latch", "", &nest("block2, false block3"), &after);
    assert_unchanged("single-latch", "", &after);
}

#[test]
fn a_handler_can_be_a_header() {
    assert_becomes(
        "single-latch",
        "",
        "block0 handler block1: | raise -> unwind block1
         block1 handler block1: | v0 = catch | poll -> block2, unwind block1
         block2 handler block1: | reraise v0 -> unwind block1",
        "block0 handler block3: | raise -> unwind block3
         block3 handler block4: | jump -> block1
         block1 handler block4: | v0 = catch | poll -> block2, unwind block4
         block2 handler block4: | reraise v0 -> unwind block4
         block4 handler block1: | jump -> block1",
    );
}
