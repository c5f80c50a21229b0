use super::{assert_becomes, assert_unchanged, code, function, transformed};

/// The constant that an operation on constants becomes, if it is folded.
fn folded(op: &str, operands: &[&str]) -> Option<String> {
    let mut body = String::from("block0:");
    for (index, operand) in operands.iter().enumerate() {
        body += &format!(" | v{index} = const {operand}");
    }
    let values: Vec<_> = (0..operands.len()).map(|index| format!("v{index}")).collect();
    body += &format!(" | v9 = {op} {} | return v9", values.join(", "));
    let text = code(&transformed(function("", &body), "constants"));
    let constant =
        text.strip_prefix("block0:\n  v0 = const ")?.strip_suffix("\n  return v0\n}\n")?;
    (!constant.contains('\n')).then(|| constant.to_owned())
}

#[test]
fn folds_as_python_computes() {
    for (op, operands, expected) in [
        ("binary floordiv", &["-7", "2"][..], "-4"),
        ("binary mod", &["7", "-2"], "-1"),
        ("binary truediv", &["7", "2"], "3.5"),
        ("binary add", &["9223372036854775807", "True"], "9223372036854775808"),
        ("binary rshift", &["-1", "1000"], "-1"),
        ("binary and", &["True", "False"], "False"),
        ("in_place mul", &["2", "\"ab\""], "\"abab\""),
        ("binary add", &["(1,)", "(None,)"], "(1, None)"),
        ("unary neg", &["0.0"], "-0.0"),
        ("compare eq", &["1", "1.0"], "True"),
        ("compare ne", &["None", "\"\""], "True"),
        ("is", &["1", "True"], "False"),
        ("not_in", &["2", "(1, 2.0)"], "False"),
        ("not", &["()"], "True"),
        ("get_item", &["(1, 2)", "-1"], "2"),
    ] {
        assert_eq!(folded(op, operands).as_deref(), Some(expected), "{op} {operands:?}");
    }
}

#[test]
fn leaves_what_raises_warns_is_uncertain_or_is_large() {
    for (op, operands) in [
        ("binary floordiv", &["1", "0"][..]),
        ("binary truediv", &["1.0", "-0.0"]),
        ("binary lshift", &["1", "-1"]),
        ("binary add", &["1", "\"a\""]),
        ("compare lt", &["None", "None"]),
        ("get_item", &["(1, 2)", "2"]),
        ("unary invert", &["True"]),
        ("compare eq", &["b\"a\"", "\"a\""]),
        ("is", &["1000", "1000"]),
        ("binary pow", &["2.0", "0.5"]),
        ("binary sub", &["inf", "inf"]),
        ("compare eq", &["9007199254740993", "9007199254740992.0"]),
        ("binary pow", &["2", "1000000000"]),
        ("binary lshift", &["1", "1000000000"]),
        ("binary mul", &["\"ab\"", "4000"]),
        ("binary mul", &["(1,)", "1000000000000"]),
    ] {
        assert_eq!(folded(op, operands), None, "{op} {operands:?}");
    }
}

#[test]
fn a_tuple_that_doubles_stops_being_folded() {
    let doubling: String = (0..500).map(|i| format!("v{} = tuple v{i}, v{i} | ", i + 1)).collect();
    let doubled = function("", &format!("block0: | v0 = const 1 | {doubling}return v500"));
    assert!(code(&transformed(doubled, "constants")).len() < 20_000);
}

#[test]
fn a_value_is_constant_if_only_dead_code_would_change_it() {
    assert_becomes(
        "constants,cleanup",
        "",
        "block0: | v0 = const 1 | jump -> block1(v0)
         block1(v1): | v2 = compare eq v1, v0 | v3 = truth v2 | branch v3 -> true block3(v1), false block2
         block2: | v4 = binary add v1, v0 | jump -> block3(v4)
         block3(v5): | v6 = load_global g | v7 = truth v6 | branch v7 -> true block1(v5), false block4
         block4: | return v5",
        "block0: | jump -> block1
         block1: | v5 = const 1 | v6 = load_global g | v7 = truth v6 | branch v7 -> true block1, false block4
         block4: | return v5",
    );
}

#[test]
fn a_counter_is_not_constant() {
    assert_unchanged(
        "constants",
        "",
        "block0: | v0 = const 1 | jump -> block1(v0)
         block1(v1): | v2 = truth v1 | branch v2 -> true block2, false block3
         block2: | v3 = binary sub v1, v0 | jump -> block1(v3)
         block3: | return v1",
    );
}

#[test]
fn a_folded_operation_and_a_check_that_cannot_fail_lose_their_unwind_edges() {
    assert_becomes(
        "constants,cleanup",
        "local y",
        "block0 handler block4: | v0 = const (True, 2) | v1 = unbound | v2 = list
         v3, v4 = unpack 2 v0 -> block1, unwind block4
         block1: | branch v3 -> true block2(v2), false block2(v1)
         block2(v5) handler block4: | v6 = check y v5 -> block3, unwind block4
         block3: | return v6
         block4: | v7 = catch | reraise v7",
        "block0: | v2 = list | return v2",
    );
}

#[test]
fn dead_operations_go_but_objects_live_as_long() {
    assert_becomes(
        "constants",
        "",
        "block0: | v0 = load_global g | v1 = call v0 | v2 = call v0 | v3 = is v1, v2
         v4 = const 1 | v5 = list v4 | v6 = list v0 | v7 = list | list_append v7, v0
         keep v4, v5, v6, v7 | return v4",
        "block0: | v0 = load_global g | v1 = call v0 | v2 = call v0 | keep v1, v2
         v4 = const 1 | v6 = list v0 | v7 = list | list_append v7, v0 | keep v6, v7 | return v4",
    );
}

#[test]
fn a_loop_that_loses_its_exit_holds_what_the_exit_held() {
    assert_becomes(
        "constants,cleanup",
        "",
        "block0: | v0 = load_global g | v1 = const True | jump -> block1
         block1: | poll | branch v1 -> true block1, false block2
         block2: | keep v0 | return v1",
        "block0: | v0 = load_global g | jump -> block1 | block1: | poll | keep v0 | jump -> block1",
    );
}

#[test]
fn hoisting_makes_each_constant_once_and_tells_equal_ones_of_different_types_apart() {
    assert_becomes(
        "hoist-constants",
        "parameter x",
        "block0: | v9 = argument x | v0 = const 1 | v8 = const 2 | jump -> block1(v0)
         block1(v1): | v2 = const 1 | v3 = const 1.0 | v4 = const True | v5 = const nan
         v6 = const nan | v7 = tuple v1, v2, v3, v4, v5, v6 | jump -> block1(v7)",
        "block0: | v9 = argument x | v0 = const 1 | v3 = const 1.0 | v4 = const True
         v5 = const nan | v6 = const nan | jump -> block1(v0)
         block1(v1): | v7 = tuple v1, v0, v3, v4, v5, v6 | jump -> block1(v7)",
    );
}
