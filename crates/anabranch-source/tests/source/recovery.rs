//! Files with syntax errors, of which the rest is still lowered.

use anabranch_ir::{SourceText, verify};
use anabranch_source::{Options, Reading, read};

fn reading(text: &str) -> Reading {
    let reading = read(&SourceText::new(text), &Options::default(), true).unwrap();
    reading.module.walk().for_each(|function| verify(function).unwrap());
    reading
}

#[test]
fn only_the_broken_statement_is_skipped() {
    for (broken, last_line) in [
        ("    x = (1,\n", 3),
        ("    x = call(a,\n        b\n", 4),
        ("    x.\n", 3),
        ("    x = 'open\n", 3),
        ("    if x\n        y = '''\nz'''\n    else:\n        pass\n", 7),
        ("    if x:\n        pass\n    elif:\n        pass\n", 6),
        ("    for x in y:\n", 3),
        ("        x = 1\n", 3),
        ("    @twice\n    def g(a, a):\n        pass\n", 5),
        ("    try:\n        pass\n", 4),
        ("    break\n", 3),
        ("    print 'x'\n", 3),
    ] {
        let text = format!("def f():\n    first()\n{broken}    last()\n\ndef after(): pass\n");
        let Reading { module, errors, skipped, .. } = reading(&text);
        let lines: Vec<_> = skipped.iter().map(|span| (span.line, span.end_line)).collect();
        assert_eq!((errors.len(), lines), (1, vec![(3, last_line)]), "{text}{errors:?}");
        let f = module.find("f").unwrap();
        assert!(f.find_name("first").and(f.find_name("last")).is_some(), "{text}");
        assert!(module.find("after").is_ok(), "{text}");
    }
}

#[test]
fn each_error_is_reported() {
    let errors = reading("a = = 1\nb = 2\ndef f(:\n    pass\nreturn\n").errors;
    assert_eq!(errors.iter().map(|error| error.line).collect::<Vec<_>>(), [1, 3, 5]);
}

#[test]
fn a_file_cut_or_spoiled_anywhere_is_read() {
    let text = "class A:\n    @d\n    def f(s, é='''x\n'''):\n        match s:\n            \
                case [1]: return f'{s:{é}}'\n        try: pass\n        finally: g(\n1)\nz = 1\n";
    let mut broken = 0;
    for (at, _) in text.char_indices() {
        for junk in ["(", "\n", ":", "'", " ", "\0"] {
            broken += reading(&format!("{}{junk}{}", &text[..at], &text[at..])).errors.len().min(1);
        }
        reading(&text[..at]);
    }
    assert!(broken > text.len());
}
