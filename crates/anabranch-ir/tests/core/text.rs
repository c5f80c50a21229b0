//! The text form, written and read.

use anabranch_ir::{
    Builder, Constant, Function, FunctionInfo, MAX_CONSTANT_DEPTH, Op, Printer, Real, Text, parse,
    verify,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Saved with the first version of the format. It must always open.
const VERSION_1: &str = include_str!("version-1.ir");

fn error_of(text: &str) -> String {
    parse(text).expect_err("the text is faulty").to_string()
}

fn returning(constant: Constant, name: &str) -> Function {
    let mut info = FunctionInfo::default();
    (info.name, info.qualname) = (name.to_owned(), name.to_owned());
    let mut builder = Builder::new(Function::new(info));
    let variable = builder.function_mut().add_local(name);
    let value = builder.constant(constant);
    builder.emit(Op::Store(variable), &[value]);
    builder.emit(Op::Return, &[value]);
    builder.finish()
}

#[test]
fn the_saved_sample_reads_back_unchanged() {
    let module = parse(VERSION_1).unwrap();
    module.walk().try_for_each(verify).unwrap();
    assert_eq!(module.to_string(), VERSION_1);
    let lambda = &module.walk().last().unwrap().info;
    assert_eq!((&*lambda.name, &*lambda.filename), ("<lambda>", "shop \"one\".py"));
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    for ending in ["\r\n", "\r"] {
        let saved = format!("\u{feff}{}", VERSION_1.replace('\n', ending));
        assert_eq!(parse(&saved).unwrap().to_string(), VERSION_1);
    }
}

#[test]
fn labels_are_numbered_anew_and_may_be_used_early() {
    let text = "function f {\nblock7:\n jump -> block3 ; forward\nblock1:\n return v9\n\
                block3:\n v9 = const 1\n jump -> next block1\n}";
    let expected = "anabranch-ir 1\nfunction f {\nblock0:\n  jump -> block2\nblock1:\n  return v0\n\
                    block2:\n  v0 = const 1\n  jump -> block1\n}\n";
    assert_eq!(parse(text).unwrap().to_string(), expected);
}

#[test]
fn origins_and_nested_functions_can_be_left_out() {
    let module = parse(VERSION_1).unwrap();
    let text = Printer::new(&module).origins(false).nested(false).to_string();
    assert!(text.ends_with("  store_name total v0\n  v1 = const None\n  return v1\n}\n"), "{text}");
}

#[test]
fn errors_give_the_place_and_the_cause() {
    let in_block = |line: &str| error_of(&format!("function f {{\nlocal x\nblock0:\n{line}\n}}"));
    for (line, expected) in [
        ("v0 = fetch x", "column 6: expected an operation, found `fetch`"),
        ("v0 = load y", "column 11: expected a declared variable, found `y`"),
        ("return v4", "column 8: v4 is not defined"),
        ("jump -> block2", "column 9: block2 is not defined"),
        ("v0, v0 = unpack 2", "column 5: v0 is defined twice"),
        ("v0 = unpack 4000000000", "column 6: `unpack` gives 4000000000 result(s), not 1"),
        ("v0 = unary not", "column 12: expected one of neg, pos, invert, found `not`"),
        ("v0 = const \"é", "column 12: the string does not end on its line"),
        ("v0 = const \"\\q\"", "column 12: the string has a bad escape"),
        ("v0 = const slice(1)", "column 12: a slice has three parts"),
        ("nop nop", "column 5: expected the end of the line, found `nop`"),
        ("jump -> block0, block0, block0, block0", "column 33: a block has at most 3 edges"),
    ] {
        assert_eq!(in_block(line), format!("line 4, {expected}"));
    }
    assert!(error_of("").contains("expected `function`"));
    assert!(error_of("function f {\nblock0:").contains("line 1, column 1: this function has no"));
    assert!(error_of("function f {\n}\nfunction g {\n}").contains("line 3, column 1: expected no"));
    assert!(error_of("anabranch-ir 2\nfunction f {\n}").contains("version 2"));
}

#[test]
fn deep_nesting_needs_no_stack() {
    let on_small_stack = std::thread::Builder::new().stack_size(128 << 10).spawn(|| {
        let text = "lambda f {\n".repeat(20_000) + &"}\n".repeat(20_000);
        let printed = parse(&text).unwrap().to_string();
        assert_eq!(parse(&printed).unwrap().walk().count(), 20_000);

        let nested = |depth| {
            let constant = "(".repeat(depth) + "1" + &",)".repeat(depth);
            format!("function f {{\nblock0:\n  v0 = const {constant}\n}}\n")
        };
        let deepest = nested(MAX_CONSTANT_DEPTH);
        assert!(parse(&deepest).unwrap().to_string().ends_with(&deepest));
        assert!(error_of(&nested(100_000)).contains("constants nest more than 256 deep"));
    });
    on_small_stack.unwrap().join().unwrap();
}

fn constants() -> impl Strategy<Value = Constant> {
    let real = || any::<u64>().prop_map(|bits| Real(f64::from_bits(bits)));
    let point = prop_oneof![0..0x100_u32, 0xD7F0..0xE010_u32, 0..=0x10_FFFF_u32];
    let leaf = prop_oneof![
        any::<i64>().prop_map(Constant::Int),
        (any::<i64>(), 0..20_000_u32)
            .prop_map(|(digits, shift)| (num_bigint::BigInt::from(digits) << shift).into()),
        real().prop_map(Constant::Float),
        (real(), real()).prop_map(|(a, b)| Constant::Complex(a, b)),
        any::<Vec<u8>>().prop_map(|bytes| Constant::Bytes(bytes.into())),
        prop::collection::vec(point, 0..9)
            .prop_map(|points| Constant::Str(Text::from_code_points(points).unwrap())),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop::collection::vec(inner, 0..3).prop_map(|items| Constant::Tuple(items.into()))
    })
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_constant_and_any_name_read_back(constant in constants(), name in "(?s).{0,4}|v1|block0") {
        let read = parse(&returning(constant.clone(), &name).to_string()).unwrap();
        let value = anabranch_ir::Value::from_index(0);
        prop_assert_eq!(read.constant_of(value), Some(&constant));
        prop_assert_eq!(read.variable_name(read.variables().next().unwrap()), &name);
        prop_assert_eq!((&read.info.name, &read.info.qualname), (&name, &name));
    }
}
