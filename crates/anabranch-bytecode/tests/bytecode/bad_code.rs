//! Well-formed files whose bytecode is wrong.

use crate::assemble::*;

const X: (u8, u8) = (LOAD_FAST, 0);
const RETURN: (u8, u8) = (RETURN_VALUE, 0);

#[track_caller]
fn refused(minor: u8, instructions: &[(u8, u8)], expected: &str) {
    Assembly::new(minor, instructions).assert_refused(expected);
}

#[test]
fn an_error_names_the_function_and_the_offset() {
    let Err(error) = Assembly::new(12, &[X, (POP_TOP, 0), RETURN]).lift() else { panic!() };
    assert_eq!(error.to_string(), "invalid bytecode in `f` at offset 4: the stack underflows");
}

#[test]
fn instructions_must_be_whole_and_known() {
    refused(12, &[], "0 bytes long");
    refused(12, &[(255, 0)], "unknown opcode 255");
    refused(12, &[X, RETURN, (EXTENDED_ARG, 1)], "ends in the middle of an instruction");
    refused(12, &[X, (UNPACK_SEQUENCE, 1)], "ends in the middle of an instruction");
    refused(12, &[(EXTENDED_ARG, 1); 5], "the operand is too large");
}

#[test]
fn jumps_must_land_on_instructions() {
    refused(12, &[(JUMP_FORWARD, 9), X, RETURN], "outside the bytecode");
    refused(12, &[(JUMP_BACKWARD, 9), X, RETURN], "outside the bytecode");
    refused(12, &[(JUMP_FORWARD, 1), (EXTENDED_ARG, 0), X, RETURN], "middle of an instruction");
    refused(12, &[X, (JUMP_FORWARD, 1), (UNPACK_SEQUENCE, 1), (0, 0), RETURN], "middle of an");
    refused(8, &[(JUMP_ABSOLUTE, 3), X, RETURN], "middle of an instruction");
    refused(12, &[X], "past the end");
    refused(8, &[X], "past the end");
}

#[test]
fn paths_must_agree_on_the_stack() {
    refused(12, &[X, X, (POP_JUMP_IF_FALSE, 1), X, RETURN], "unequal stack depths, 1 and 2");
    refused(12, &[X, (JUMP_BACKWARD, 2)], "unequal stack depths, 0 and 1");
    let null_or_value = [X, X, (POP_JUMP_IF_FALSE, 2), (POP_TOP, 0), (PUSH_NULL, 0), RETURN];
    refused(12, &null_or_value, "different kinds of slot");
}

#[test]
fn operands_must_exist() {
    refused(12, &[(LOAD_FAST, 1), RETURN], "no variable number 1");
    refused(12, &[(LOAD_CONST, 1), RETURN], "no constant number 1");
    refused(12, &[X, (SWAP, 0), RETURN], "underflows");
    refused(12, &[X, (BUILD_TUPLE, 2), RETURN], "underflows");
    refused(12, &[(PUSH_NULL, 0), RETURN], "is a NULL");
    refused(12, &[(LOAD_DEREF, 0), RETURN], "`x`, which is a plain variable");
    refused(12, &[(LOAD_CONST, 0), (MAKE_FUNCTION, 0), RETURN], "other than a code object");
}

#[test]
fn suspension_must_be_a_compilers() {
    refused(12, &[X, (YIELD_VALUE, 0), RETURN], "`yield` is in code whose flags say `plain`");
    refused(12, &[X, X, (SEND, 0), (0, 0), RETURN], "no compiler puts SEND here");
}

#[test]
fn handlers_must_be_sound() {
    let with_table = |table: &[u8]| Assembly {
        exception_table: table.to_vec(),
        ..Assembly::new(12, &[X, (UNARY_NEGATIVE, 0), RETURN, RETURN])
    };
    assert!(with_table(&[0x80, 2, 3, 0]).lift().is_ok());
    with_table(&[0x80, 2, 3]).assert_refused("cut or corrupt");
    with_table(&[0x80, 2, 9, 0]).assert_refused("handler leads outside");
    with_table(&[0x80, 2, 3, 0, 0x81, 1, 3, 0]).assert_refused("overlap");
    with_table(&[0x80, 2, 3, 10]).assert_refused("underflows");

    refused(8, &[(POP_BLOCK, 0), X, RETURN], "POP_BLOCK does not match");
    refused(8, &[X, (END_FINALLY, 0), X, RETURN], "END_FINALLY does not match");
    refused(8, &[(SETUP_FINALLY, 2), (JUMP_ABSOLUTE, 0), RETURN], "nested more than 64 deep");
}

#[test]
fn a_few_bytes_cannot_ask_for_much_memory() {
    let huge = (EXTENDED_ARG, 255);
    refused(12, &[X, huge, huge, huge, (UNPACK_SEQUENCE, 255), (0, 0), RETURN], "expands to far");

    // Each `finally` body calls the next one twice, which would take 2^40 copies.
    let mut calls = vec![(CALL_FINALLY, 4), X, RETURN];
    for _ in 0..40 {
        calls.extend([(CALL_FINALLY, 4), (CALL_FINALLY, 2), (END_FINALLY, 0)]);
    }
    calls.push((END_FINALLY, 0));
    refused(8, &calls, "expands to far");
}
