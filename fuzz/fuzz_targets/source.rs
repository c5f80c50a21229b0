//! Any bytes are refused, or lower to IR that verifies and that every rule can check.

#![no_main]

use anabranch_check::{Rule, Settings, check};
use anabranch_source::{Options, decode, lower};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = decode(bytes) else { return };
    let Ok(module) = lower(&text, &Options::default()) else { return };
    module.walk().for_each(|function| anabranch_ir::verify(function).unwrap());

    let mut settings = Settings::default();
    Rule::ALL.iter().for_each(|&rule| settings.rules.insert(rule));
    check(&module, Some(&text), &settings);
});
