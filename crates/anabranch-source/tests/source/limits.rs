//! Large and deep input, on a thread with a small stack.

use anabranch_ir::Function;
use anabranch_source::{ErrorKind, decode, limits};

use crate::{lowered, python, try_lower};

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(128 << 10).spawn(test).unwrap().join().unwrap();
}

fn nest(before: &str, open: &str, depth: usize, close: &str, after: &str) -> String {
    [before, &open.repeat(depth), "x", &close.repeat(depth), after].concat()
}

/// Statements nested `depth` levels deep, in each way that needs no indentation.
fn deep_statements(depth: usize) -> Vec<String> {
    let expressions = [
        ("x + ", ""),
        ("x ** ", ""),
        ("-", ""),
        ("", ".a"),
        ("", "()"),
        ("[", "]"),
        ("(", ",)"),
        ("x if x else ", ""),
    ];
    let mut all = expressions.map(|(open, close)| nest("y = ", open, depth, close, "")).to_vec();
    all.extend([
        nest("if ", "not ", depth, "", ": pass"),
        nest("if ", "(x or ", depth, ")", ": pass"),
        nest("", "[", depth, "]", " = y"),
        nest("del ", "[", depth, "]", ""),
        nest("y = ", "lambda a=", depth, ": a", ""),
        nest("", "match (", depth, ")", ""),
        nest("y = f'", "{x:", depth, "}", "'"),
        nest("match y:\n case ", "[", depth, "]", ": pass"),
        nest("match y:\n case ", "C(", depth, ")", ": pass"),
        nest("from __future__ import annotations\ny: ", "a[", depth, "]", ""),
    ]);
    all
}

fn size(module: &Function) -> usize {
    module.walk().map(|function| function.inst_count() + function.block_count()).sum()
}

#[test]
fn deep_statements_do_not_overflow_the_stack() {
    on_small_stack(|| {
        for text in deep_statements(5_000) {
            lowered(15, &text);
            // The tree of a file with an error is dropped too.
            assert_eq!(try_lower(15, &(text + "\n)")).unwrap_err().kind, ErrorKind::Syntax);
        }
        let blocks: String = (0..1500).map(|depth| format!("{:depth$}if x:\n", "")).collect();
        lowered(15, &format!("{blocks}{:1500}pass", ""));
    });
}

#[test]
fn nesting_is_limited() {
    on_small_stack(|| {
        lowered(15, &nest("y = ", "x + ", limits::NESTING, "", ""));
        for text in deep_statements(limits::NESTING + 1) {
            assert_eq!(try_lower(15, &text).unwrap_err().kind, ErrorKind::Limit, "{}", &text[..50]);
        }
    });
}

#[test]
fn length_alone_is_not_nesting() {
    lowered(15, &nest("y = [", "-x, ", limits::NESTING + 1, "", "]"));
}

#[test]
fn nested_scopes_are_limited() {
    on_small_stack(|| {
        let lambdas = |depth| try_lower(15, &nest("", "lambda: ", depth, "", ""));
        assert_eq!(
            lambdas(limits::NESTED_SCOPES).unwrap().walk().count(),
            limits::NESTED_SCOPES + 1
        );
        assert_eq!(lambdas(limits::NESTED_SCOPES + 1).unwrap_err().kind, ErrorKind::Limit);
    });
}

#[test]
fn nested_strings_are_limited() {
    let strings = |depth| try_lower(15, &nest("y = ", "f'{", depth, "=}'", ""));
    strings(limits::NESTED_STRINGS).unwrap();
    assert_eq!(strings(limits::NESTED_STRINGS + 1).unwrap_err().kind, ErrorKind::Limit);
}

#[test]
fn copies_of_finally_blocks_are_limited() {
    let nested = |depth: usize| {
        let level = |level| format!("{0:level$}try: x\n{0:level$}finally:\n", "");
        (0..depth).map(level).collect::<String>() + &format!("{:depth$}x", "")
    };
    lowered(15, &nested(10));
    let error = try_lower(15, &nested(60)).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Limit);
    assert!(error.message.contains("`finally`"), "{error}");
}

#[test]
fn files_and_integers_are_limited() {
    let error = decode(&vec![0; limits::FILE_BYTES + 1]).unwrap_err();
    assert_eq!(error.to_string(), "1:1: the file is larger than 16 MiB");
    let error = try_lower(15, &"a\n".repeat(limits::TOKENS / 2 + 1)).unwrap_err();
    assert_eq!(error.to_string(), "1:1: the file has more than 1000000 tokens");
    let digits = "1".repeat(limits::DECIMAL_DIGITS + 1);
    assert_eq!(try_lower(15, &digits).unwrap_err().kind, ErrorKind::Limit);
    lowered(15, &format!("x = 0x{digits}"));
}

#[test]
fn generated_shapes_give_ir_of_linear_size() {
    let script = "import sys; sys.path.append(sys.argv[1]); import shapes\n\
        for name in shapes.SHAPES: print(shapes.generate(name, int(sys.argv[2])), end='\\0')";
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/helpers");
    let sizes = |n| -> Vec<_> {
        let shapes = python::run(&["-B", "-c", script, folder, n]);
        shapes.split_terminator('\0').map(|text| size(&lowered(12, text))).collect()
    };
    let (small, large) = (sizes("1000"), sizes("10000"));
    assert_eq!(large.len(), 14);
    for (small, large) in small.into_iter().zip(large) {
        assert!(large <= 11 * small, "{small} grew to {large}");
    }
}
