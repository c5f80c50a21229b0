//! Each pass, on IR that is written as text.

mod cleanup;
mod constants;
mod lifetimes;
mod loops;
mod out_of_ssa;
mod pipeline;
mod release;
mod ssa;

use anabranch_ir::passes::Pipeline;
use anabranch_ir::{Function, Printer, parse, verify};

/// A function of these declarations and blocks, in which ` | ` also ends a line.
#[track_caller]
fn function(flags: &str, body: &str) -> Function {
    let text = format!("function f {flags} {{\n{}\n}}", body.replace(" | ", "\n"));
    let function = parse(&text).unwrap_or_else(|error| panic!("{error}"));
    verify(&function).unwrap();
    function
}

/// Verifies after each pass.
#[track_caller]
fn transformed(mut function: Function, passes: &str) -> Function {
    for pass in passes.parse::<Pipeline>().unwrap().passes() {
        pass.run(&mut function).unwrap();
        verify(&function).unwrap();
    }
    function
}

/// The blocks, in reading order and without origins.
fn code(function: &Function) -> String {
    let mut function = function.clone();
    function.compact();
    let text = Printer::new(&function).origins(false).to_string();
    text[text.find("block0").unwrap()..].to_owned()
}

/// The numbers of blocks and values in `after` are free.
#[track_caller]
fn assert_becomes(passes: &str, declarations: &str, before: &str, after: &str) {
    let found = code(&transformed(function("", &format!("{declarations}\n{before}")), passes));
    let expected = code(&function("", &format!("{declarations}\n{after}")));
    assert!(found == expected, "`{passes}` gives\n{found}\ninstead of\n{expected}");
}

#[track_caller]
fn assert_unchanged(passes: &str, declarations: &str, blocks: &str) {
    assert_becomes(passes, declarations, blocks, blocks);
}
