//! Writes marshalled code objects that no compiler would.

use anabranch_bytecode::{Error, lift_marshalled};
use anabranch_ir::{Function, PythonVersion, verify};

// These have the same numbers in 3.8 and 3.12, as far as both have them.
pub(crate) const POP_TOP: u8 = 1;
pub(crate) const PUSH_NULL: u8 = 2;
pub(crate) const UNARY_NEGATIVE: u8 = 11;
pub(crate) const RETURN_VALUE: u8 = 83;
pub(crate) const POP_BLOCK: u8 = 87;
pub(crate) const END_FINALLY: u8 = 88;
pub(crate) const UNPACK_SEQUENCE: u8 = 92;
pub(crate) const SWAP: u8 = 99;
pub(crate) const LOAD_CONST: u8 = 100;
pub(crate) const BUILD_TUPLE: u8 = 102;
pub(crate) const JUMP_FORWARD: u8 = 110;
pub(crate) const JUMP_ABSOLUTE: u8 = 113;
pub(crate) const POP_JUMP_IF_FALSE: u8 = 114;
pub(crate) const SETUP_FINALLY: u8 = 122;
pub(crate) const SEND: u8 = 123;
pub(crate) const LOAD_FAST: u8 = 124;
pub(crate) const MAKE_FUNCTION: u8 = 132;
pub(crate) const LOAD_DEREF: u8 = 137;
pub(crate) const JUMP_BACKWARD: u8 = 140;
pub(crate) const EXTENDED_ARG: u8 = 144;
pub(crate) const YIELD_VALUE: u8 = 150;
pub(crate) const CALL_FINALLY: u8 = 162;

pub(crate) const FLAG_REF: u8 = 0x80;

pub(crate) fn counted(tag: u8, count: usize, contents: &[u8]) -> Vec<u8> {
    [&[tag][..], &(count as u32).to_le_bytes(), contents].concat()
}

pub(crate) fn sized(tag: u8, contents: &[u8]) -> Vec<u8> {
    counted(tag, contents.len(), contents)
}

pub(crate) fn tuple(items: &[Vec<u8>]) -> Vec<u8> {
    counted(b'(', items.len(), &items.concat())
}

pub(crate) fn reference(index: usize) -> Vec<u8> {
    counted(b'r', index, &[])
}

/// A function `f(x)`.
pub(crate) struct Assembly {
    pub minor: u8,
    pub bytecode: Vec<u8>,
    pub constants: Vec<Vec<u8>>,
    pub exception_table: Vec<u8>,
}

impl Assembly {
    pub(crate) fn new(minor: u8, instructions: &[(u8, u8)]) -> Self {
        let bytecode = instructions.iter().flat_map(|&(opcode, arg)| [opcode, arg]).collect();
        Self { minor, bytecode, constants: vec![b"N".to_vec()], exception_table: Vec::new() }
    }

    pub(crate) fn returning(constant: Vec<u8>) -> Self {
        Self { constants: vec![constant], ..Self::new(12, &[(LOAD_CONST, 0), (RETURN_VALUE, 0)]) }
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let (text, empty) = (|text: &str| sized(b'u', text.as_bytes()), || tuple(&[]));
        let body =
            [sized(b's', &self.bytecode), tuple(&self.constants), empty(), tuple(&[text("x")])];
        let fields: [Vec<u8>; 8] = match self.minor {
            ..=10 => [
                words(&[1, 0, 0, 1, 9, 3]),
                body.concat(),
                [empty(), empty()].concat(),
                text("f.py"),
                text("f"),
                words(&[1]),
                sized(b's', &[]),
                Vec::new(),
            ],
            11.. => [
                words(&[1, 0, 0, 9, 3]),
                body.concat(),
                sized(b's', &[0x20]),
                text("f.py"),
                [text("f"), text("f")].concat(),
                words(&[1]),
                sized(b's', &[]),
                sized(b's', &self.exception_table),
            ],
        };
        [&b"c"[..], &fields.concat()].concat()
    }

    pub(crate) fn lift(&self) -> Result<Function, Error> {
        let function = lift_marshalled(&self.bytes(), PythonVersion::new(self.minor).unwrap())?;
        function.walk().for_each(|each| verify(each).unwrap());
        Ok(function)
    }

    #[track_caller]
    pub(crate) fn assert_refused(&self, expected: &str) {
        let Err(error) = self.lift() else { panic!("it was lifted, in spite of: {expected}") };
        assert!(error.to_string().contains(expected), "{error}");
    }
}
