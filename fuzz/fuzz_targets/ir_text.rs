//! Any text is refused, or can be verified and printed. Valid IR prints as text that reads back.

#![no_main]

use anabranch_ir::{parse, verify};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(function) = parse(text) else { return };
    let printed = function.to_string();
    if function.walk().all(|each| verify(each).is_ok()) {
        let again = parse(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
        assert_eq!(again.to_string(), printed);
    }
});
