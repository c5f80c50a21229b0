//! Adding to existing code at each kind of position.

use anabranch_ir::{
    Block, Builder, Constant, Function, Inst, Op, Position, PositionError, Printer, Value, parse,
    verify,
};

const PROTECTED: &str = "function f {
  parameter x
block0:
  v0 = const 0
  jump -> block1
block1 handler block3:
  store x v0
  v1 = load x -> block2, unwind block3(v0)
block2:
  return v1
block3(v2):
  v3 = catch
  return v2
}";

const BODY: Block = Block::from_index(1);
const HANDLER: Block = Block::from_index(3);
const STORE: Inst = Inst::from_index(2);
const LOAD: Inst = Inst::from_index(3);

fn at(position: Position) -> Builder {
    let mut builder = Builder::new(parse(PROTECTED).unwrap());
    builder.position(position).unwrap();
    builder
}

/// The verified blocks after the entry, on one line.
fn code(builder: Builder) -> String {
    let mut function: Function = builder.finish();
    verify(&function).unwrap();
    function.compact();
    let text = Printer::new(&function).origins(false).to_string();
    let lines = text.lines().skip_while(|line| !line.starts_with("block1"));
    lines.map(str::trim).collect::<Vec<_>>().join(" | ")
}

#[test]
fn each_position_puts_code_where_it_says() {
    for (position, expected) in [
        (Position::Start(BODY), ": | nop | store x v0 |"),
        (Position::Before(STORE), ": | nop | store x v0 |"),
        (Position::After(STORE), "store x v0 | nop | v1 = load x"),
        (Position::End(BODY), "store x v0 | nop | v1 = load x"),
        (Position::After(LOAD), "block2 handler block4: | nop | jump -> block3 | block3: | return"),
        (Position::Start(HANDLER), "v3 = catch | nop | return v2"),
    ] {
        let mut builder = at(position);
        builder.emit(Op::Nop, &[]);
        let code = code(builder);
        assert!(code.contains(expected), "{position:?}: {code}");
    }
}

#[test]
fn a_raising_operation_gets_the_unwind_edge_in_force() {
    let mut builder = at(Position::After(STORE));
    builder.emit(Op::Poll, &[]);
    let expected = "block1 handler block4: | store x v0 | poll -> block2, unwind block4(v0) | \
                    block2 handler block4: | v1 = load x -> block3, unwind block4(v0) |";
    assert!(code(builder).starts_with(expected));
}

#[test]
fn both_halves_of_a_split_keep_the_handler() {
    let mut builder = at(Position::Before(LOAD));
    builder.split_block();
    let expected = "block1 handler block4: | store x v0 | jump -> block2 | \
                    block2 handler block4: | v1 = load x -> block3, unwind block4(v0) |";
    assert!(code(builder).starts_with(expected));
}

#[test]
fn another_handler_holds_only_for_the_new_code() {
    let mut builder = at(Position::Before(LOAD));
    builder.set_handler(None);
    builder.emit(Op::Poll, &[]);
    let expected = "block1 handler block5: | store x v0 | jump -> block2 | block2: | poll | \
                    jump -> block3 | block3 handler block5: | v1 = load x -> block4, unwind";
    assert!(code(builder).starts_with(expected));
}

#[test]
fn uses_can_be_replaced() {
    let mut builder = at(Position::Start(Block::ENTRY));
    let seven = builder.constant(Constant::Int(7));
    builder.function_mut().replace_uses(Value::from_index(1), seven);
    assert!(code(builder).contains("block2: | return v0 |"));
}

#[test]
fn there_is_no_place_after_a_terminator() {
    let refusal = at(Position::End(BODY)).position(Position::After(Inst::from_index(1)));
    assert_eq!(refusal, Err(PositionError::AfterTerminator("jump")));
}
