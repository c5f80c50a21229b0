//! The standard library verifies, and its functions are described as in CPython's code objects.

use anabranch_ir::Function;
use anabranch_source::decode;

use crate::{lowered, python};

#[test]
fn functions_agree_with_code_objects() {
    python::compare_library("code", |bytes, version, theirs| {
        let module = lowered(version.minor(), &decode(bytes).unwrap());
        let ours: Vec<_> = module.walk().map(describe).collect();
        let ours: Vec<_> = ours.iter().map(String::as_str).collect();
        // CPython drops functions in dead code, and makes one for each copy of a `finally` block.
        let missing = python::surplus(&theirs, &ours).into_iter().filter(|it| !ours.contains(it));
        missing.map(|line| format!("no function is `{line}`")).collect()
    });
}

/// The line that `oracle.py code` prints.
fn describe(function: &Function) -> String {
    let info = &function.info;
    let name = if info.python_version.minor() >= 11 { &info.qualname } else { &info.name };
    let free: Vec<_> = function.free_variables().map(|it| function.variable_name(it)).collect();
    let checksum =
        info.docstring.as_ref().map_or("-".into(), |it| adler32(it.as_bytes()).to_string());
    format!("{name} {} {} [{}] {checksum}", info.first_line, info.execution, free.join(" "))
}

fn adler32(bytes: &[u8]) -> u32 {
    const MODULUS: u32 = 65521;
    let step =
        |(a, b), &byte| ((a + u32::from(byte)) % MODULUS, (a + u32::from(byte) + b) % MODULUS);
    let (low, high) = bytes.iter().fold((1, 0), step);
    high << 16 | low
}
