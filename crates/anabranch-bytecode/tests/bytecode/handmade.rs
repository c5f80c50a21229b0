//! Valid bytecode of a kind that only tools write, or of a size that only generators do.

use anabranch_ir::{Constant, Op};
use num_bigint::BigInt;

use crate::assemble::*;
use crate::insts;

const X: (u8, u8) = (LOAD_FAST, 0);

fn constant_from(marshalled: Vec<u8>) -> Constant {
    let function = Assembly::returning(marshalled).lift().unwrap();
    let value = function.result(insts(&function).next().unwrap()).unwrap();
    function.constant_of(value).unwrap().clone()
}

#[test]
fn integers_of_any_size_are_exact() {
    for digits in 1..20 {
        let bytes: Vec<_> = (0..digits).flat_map(|n: u16| (0x7f00 + n).to_le_bytes()).collect();
        let number: BigInt = (0..digits).map(|n| BigInt::from(0x7f00 + n) << (15 * n)).sum();
        assert_eq!(constant_from(counted(b'l', digits.into(), &bytes)), number.clone().into());
        assert_eq!(
            constant_from(counted(b'l', -i32::from(digits) as usize, &bytes)),
            (-number).into()
        );
    }
}

#[test]
fn slices_frozen_dicts_and_lone_surrogates_are_constants() {
    assert_eq!(constant_from(b":NTF".to_vec()).to_string(), "slice(None, True, False)");
    assert_eq!(constant_from(b"}TNF.0".to_vec()).to_string(), "frozendict(True: None, False: ...)");
    let Constant::Str(text) = constant_from(sized(b'u', b"a\xed\xa0\x80")) else { panic!() };
    assert_eq!(Vec::from_iter(text.code_points()), [0x61, 0xd800]);
}

#[test]
fn a_loop_may_carry_a_value_on_the_stack() {
    let negate_while_x =
        [X, X, (POP_JUMP_IF_FALSE, 2), (UNARY_NEGATIVE, 0), (JUMP_BACKWARD, 4), (RETURN_VALUE, 0)];
    let function = Assembly::new(12, &negate_while_x).lift().unwrap();
    let negation = insts(&function).find(|&it| matches!(function.op(it), Op::Unary(_))).unwrap();
    let back_edge = &function.edges(function.block_of(negation))[0];
    assert_eq!(function.arguments(back_edge), [function.result(negation).unwrap()]);
    assert_eq!(function.operands(negation), function.block_parameters(back_edge.target));
}

#[test]
fn a_deep_stack_across_many_joins_takes_linear_space() {
    // `(x if x else x, x if x else x, …)`, which has one parameter at each join.
    const COUNT: usize = 20_000;
    let mut code = [X, (POP_JUMP_IF_FALSE, 2), X, (JUMP_FORWARD, 1), X].repeat(COUNT);
    code.extend([
        (EXTENDED_ARG, (COUNT >> 8) as u8),
        (BUILD_TUPLE, COUNT as u8),
        (RETURN_VALUE, 0),
    ]);
    let function = Assembly::new(12, &code).lift().unwrap();
    let parameters = function.blocks().map(|block| function.block_parameters(block).len());
    assert_eq!(parameters.sum::<usize>(), COUNT);
}
