//! The public interface, on the fixtures and on code that is assembled by hand.

mod assemble;
mod bad_code;
mod bad_files;
mod handmade;
mod lifting;
mod offsets;

use anabranch_bytecode::lift_pyc;
use anabranch_ir::{Function, Inst};

const MINORS: std::ops::RangeInclusive<u8> = 8..=15;

/// `tests/fixtures/sample.py`, as Python 3.`minor` compiled it.
fn fixture(minor: u8) -> Vec<u8> {
    let folder = env!("CARGO_MANIFEST_DIR");
    std::fs::read(format!("{folder}/tests/fixtures/sample-3.{minor}.pyc")).unwrap()
}

fn sample(minor: u8) -> Function {
    lift_pyc(&fixture(minor)).unwrap()
}

fn insts(function: &Function) -> impl Iterator<Item = Inst> {
    function.blocks().flat_map(|block| function.insts(block)).copied()
}
