//! A `.pyc` file is refused, or decompiles to text that parses.

#![no_main]

use anabranch_emit::{Options, emit};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = anabranch_bytecode::lift_pyc(bytes) else { return };
    let Ok(code) = emit(&module, &Options::new(module.info.python_version)) else { return };
    let text = code.to_string();
    let parsed = ruff_python_parser::parse_module(&text);
    assert!(parsed.is_ok(), "{text}");
});
