//! The emitted text. The Python tests run it.

use anabranch_emit::{Code, Error, Options, emit};
use anabranch_ir::{Block, Builder, Child, Execution, FunctionKind, Position, Variable};
use anabranch_ir::{Constant, Immediate, ImmediateKind, Op, PythonVersion, parse};

fn emit_for(minor: u8, body: &str) -> Result<Code, Error> {
    let function = parse(&format!("function f {{\nfile \"shop.py\"\n{body}\n}}")).unwrap();
    emit(&function, &Options::new(PythonVersion::new(minor).unwrap()))
}

#[test]
fn values_with_one_use_become_one_expression() {
    let body = "parameter x\nblock0:\nv0 = load x @ 2:11-12\nv1 = get_attr price v0 @ 2:11-18\n\
                v2 = const 2\nv3 = binary mul v1, v2 @ 2:11-22\nreturn v3 @ 2:4-22";
    let code = emit_for(12, body).unwrap();
    assert_eq!(code.to_string(), "def f(x):\n    return x.price * 2\n");
}

#[test]
fn operands_in_another_order_keep_their_effects_in_order() {
    let body = "block0:\nv0 = load_global first\nv1 = load_global second\n\
                v2 = binary sub v1, v0\nreturn v2";
    let source = emit_for(12, body).unwrap().to_string();
    assert!(source.find("first").unwrap() < source.find("second").unwrap(), "{source}");
}

#[test]
fn odd_names_and_strings_stay_data() {
    let body = "block0:\nv0 = load_global \"a;exit()\"\nv1 = const \"\\nexit()\"\n\
                v2 = tuple v0, v1\nreturn v2";
    let source = emit_for(12, body).unwrap().to_string();
    assert!(
        source.ends_with("return _runtime.load_global(\"a;exit()\"), \"\\nexit()\"\n"),
        "{source}"
    );
}

#[test]
fn a_long_ladder_stays_shallow() {
    let count = 10_000;
    let mut body = String::from("block0:\nv0 = const True\njump -> block1\n");
    for block in 1..count {
        body +=
            &format!("block{block}:\nbranch v0 -> true block{count}, false block{}\n", block + 1);
    }
    body += &format!("block{count}:\nreturn v0");
    let source = emit_for(10, &body).unwrap().to_string();
    let deepest = source.lines().map(|line| line.len() - line.trim_start().len()).max().unwrap();
    assert!(deepest / 4 < 25, "{deepest}");
}

#[test]
fn what_the_host_lacks_is_refused_with_its_place() {
    let body = "block0:\nv0 = const \"T\"\nv1 = typing type_var v0 @ 9\nreturn v1";
    assert!(emit_for(12, body).is_ok());
    assert_eq!(
        emit_for(11, body).unwrap_err().to_string(),
        "shop.py:9: cannot emit `f` for Python 3.11: type-parameter syntax needs Python 3.12"
    );
}

#[test]
fn invalid_ir_is_refused() {
    assert!(matches!(emit_for(12, "block0:\nv0 = const 1"), Err(Error::Invalid(_))));
}

/// Puts one operation into a small function, and emits that.
fn emit_operation(word: &str, kind: FunctionKind, execution: Execution) -> Result<Code, Error> {
    let text = "function f {\ncell x\nblock0:\nv0 = load_global g\nreturn v0\n\
                function inner {\nblock0:\nunreachable\n}\n}";
    let mut function = parse(text).unwrap();
    (function.info.kind, function.info.execution) = (kind, execution);
    let immediate = |kind: &ImmediateKind| match *kind {
        ImmediateKind::Variable => Immediate::Variable(Variable::from_index(0)),
        ImmediateKind::Name => Immediate::Name(function.intern("name")),
        ImmediateKind::Names => Immediate::Names(function.add_names(&[])),
        ImmediateKind::Constant => Immediate::Constant(function.add_constant(Constant::None)),
        ImmediateKind::Child => Immediate::Child(Child::from_index(0)),
        ImmediateKind::Count => Immediate::Count(1),
        ImmediateKind::Word(words) => Immediate::Word(words[0]),
    };
    let immediates: Vec<_> = Op::immediate_kinds(word).unwrap().iter().map(immediate).collect();
    let op = Op::from_parts(word, &immediates).unwrap();
    let operand = function.result(function.insts(Block::ENTRY)[0]).unwrap();
    let mut builder = Builder::new(function);
    builder.position(Position::End(Block::ENTRY)).unwrap();
    builder.emit(op, &vec![operand; *op.operand_counts().start()]);
    emit(&builder.finish(), &Options::new(PythonVersion::default()))
}

/// `Op` is not exhaustive, so the compiler cannot tell that an operation is missing.
#[test]
fn every_operation_is_emitted() {
    let homes = [
        (FunctionKind::Module, Execution::default()),
        (FunctionKind::Function, Execution::Generator),
        (FunctionKind::Function, Execution::Coroutine),
    ];
    let is_emitted =
        |word| homes.iter().any(|&(kind, execution)| emit_operation(word, kind, execution).is_ok());
    let refused: Vec<_> = Op::WORDS.iter().copied().filter(|&word| !is_emitted(word)).collect();
    // These need a parameter, a handler or targets, and the Python tests run them.
    assert_eq!(refused, ["argument", "catch", "jump", "branch", "next", "async_next"]);
}

#[test]
fn an_asynchronous_comprehension_that_nothing_awaits_stays_a_function() {
    let body = "parameter xs\nblock0:\nv0 = make_function child0\nv1 = load xs\n\
                v2 = async_iter v1\nv3 = call v0, v2\nreturn v3\n\
                comprehension <listcomp> coroutine {\nparameter .0 hidden\nlocal x\n\
                block0:\nv0 = list\nv1 = load .0\njump -> block1\n\
                block1:\nv2 = async_next v1 -> item block2, done block3\n\
                block2:\nstore x v2\nv3 = load x\nlist_append v0, v3\njump -> block1\n\
                block3:\nreturn v0\n}";
    let source = emit_for(11, body).unwrap().to_string();
    assert!(source.contains("async def") && !source.contains("await"), "{source}");
}

#[test]
fn copies_that_give_their_handler_different_values_are_no_finally_body() {
    let body = "parameter g\nblock0:\nv0 = load g\nv1 = const 1\nv2 = const 2\njump -> block1\n\
                block1 handler block4:\nv3 = call v0 -> block2, unwind block4\n\
                block2 handler block7:\nv4 = call v0, v0 -> block3, unwind block7(v1)\n\
                block3:\nreturn v0\n\
                block4 handler block6:\nv5 = catch\nv6 = push_handled v5\n\
                v7 = call v0, v0 -> block5, unwind block6\n\
                block5 handler block6:\nreraise v5 -> unwind block6\n\
                block6 handler block7:\nv8 = catch\npop_handled v6\nreraise v8 -> unwind block7(v2)\n\
                block7(v9):\nv10 = catch\nv11 = push_handled v10\npop_handled v11\nreturn v9";
    let source = emit_for(12, body).unwrap().to_string();
    assert!(!source.contains("finally"), "{source}");
}
