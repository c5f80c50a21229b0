//! The values of literals and of annotations that are kept as strings, against CPython.

use anabranch_ir::{Constant, Function, Op, Real};

use crate::{lowered, python};

/// The constant that the module's last `store_name` or `set_item` stores.
fn stored(module: &Function) -> &Constant {
    let insts = module.blocks().flat_map(|block| module.insts(block));
    let mut stores = insts.filter(|&&it| matches!(module.op(it), Op::StoreName(_) | Op::SetItem));
    module.constant_of(*module.operands(*stores.next_back().unwrap()).last().unwrap()).unwrap()
}

fn code_points(module: &Function) -> String {
    let Constant::Str(text) = stored(module) else { panic!("not a string") };
    format!("{:?}", text.code_points().collect::<Vec<_>>())
}

#[test]
fn strings_keep_lone_surrogates() {
    let literals = [
        r"'\ud800'",
        r"'a\uDFFFb\ufffd\U0000d801�\N{REPLACEMENT CHARACTER}\udc00'",
        r"'\ud83d' '\ude00'",
        r"'\\ud800\ufffd\ud801'",
        r"r'\ud800�' '\ud802'",
        r"f'{{\ud800}}' '\udc80' rf'{{\ud800�'",
        "'a\\\n\\udbff'",
    ];
    let script = "import sys\nfor s in sys.argv[1:]: print([ord(c) for c in eval(s)])";
    let expected = python::run(&[&["-c", script], &literals[..]].concat());
    let ours = literals.map(|literal| code_points(&lowered(12, &format!("x = {literal}"))));
    assert_eq!(ours.to_vec(), expected.lines().collect::<Vec<_>>());
}

#[test]
fn numbers_and_tuples_are_folded() {
    let value = |literal: &str| stored(&lowered(12, &format!("x = {literal}"))).clone();
    let big = |digits: &str| Constant::from(digits.parse::<num_bigint::BigInt>().unwrap());
    assert_eq!(value("-9223372036854775808"), Constant::Int(i64::MIN));
    assert_eq!(value("9_223_372_036_854_775_808"), big("9223372036854775808"));
    assert_eq!(value("-0x_1_0000_0000_0000_0000"), big("-18446744073709551616"));
    assert_eq!(value("-0.0"), Constant::Float(Real(-0.0)));
    assert_eq!(value("-2j"), Constant::Complex(Real(-0.0), Real(-2.0)));
    let inner = Constant::Tuple([Constant::None, Constant::Bytes([1, 2].into())].into());
    let outer = Constant::Tuple([Constant::Int(1), inner].into());
    assert_eq!(value(r"(1, (None, b'\1' b'\2'))"), outer);
}

#[test]
fn docstrings_lose_their_indentation_from_3_13() {
    let source = "def f():\n '''  a\n\n\tb\n      c\n   \n    '''";
    let docstring = |minor| lowered(minor, source).children()[0].info.docstring.clone().unwrap();
    assert_eq!(docstring(12).as_str(), Some("  a\n\n\tb\n      c\n   \n    "));
    assert_eq!(docstring(13).as_str(), Some("a\n\n  b\nc\n\n"));
}

#[test]
fn string_annotations_are_written_as_cpython_writes_them() {
    let annotations: Vec<_> = include_str!("annotations.txt").lines().collect();
    let script = "import sys\n\
        for s in sys.argv[1:]: \
        exec('from __future__ import annotations\\ndef f(x: %s): 0' % s); \
        print(f.__annotations__['x'])";
    let expected = python::run(&[&["-c", script], &annotations[..]].concat());
    assert_eq!(expected.lines().count(), annotations.len());
    for (annotation, expected) in annotations.iter().zip(expected.lines()) {
        let module = lowered(15, &format!("from __future__ import annotations\nx: {annotation}"));
        assert_eq!(stored(&module), &Constant::from(expected), "{annotation}");
    }
}
