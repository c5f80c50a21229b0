//! The language server takes any messages, and still answers the request after them.

#![no_main]

use std::io::Cursor;
use std::sync::LazyLock;

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    // These would end the session, or lead the server out of its folder.
    if ["exit", "file:", "..", "\\u"].iter().any(|it| text.contains(it)) {
        return;
    }
    let root = format!("file://{}", FOLDER.path().display());
    let start = r#"{"id":0,"method":"initialize","params":{"rootUri":"ROOT","capabilities":{}}}"#;
    let last = r#"{"id":"the last one","method":"shutdown"}"#;
    let messages = [start].into_iter().chain(text.lines()).chain([last]);
    let framed = messages
        .map(|it| it.replace("ROOT", &root))
        .map(|it| format!("Content-Length: {}\r\n\r\n{it}", it.len()));
    let mut output = Vec::new();
    anabranch_server::serve(Cursor::new(framed.collect::<String>()), &mut output).unwrap();
    let output = String::from_utf8(output).unwrap();
    assert!(output.contains("the last one") && !output.contains("internal error"));
});
