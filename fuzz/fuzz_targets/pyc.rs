//! Any bytes are refused, or lift to IR that verifies.

#![no_main]

use anabranch_bytecode::{lift_pyc, offsets};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    drop(offsets::from_pyc(bytes));
    if let Ok(module) = lift_pyc(bytes) {
        module.walk().for_each(|function| anabranch_ir::verify(function).unwrap());
    }
});
