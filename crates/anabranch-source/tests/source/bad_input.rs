//! Files as people save them, and files that are not Python.

use anabranch_source::{Error, ErrorKind, Options, comments, decode, lower};

use crate::{lowered, try_lower};

fn ir(bytes: &[u8]) -> Result<String, Error> {
    Ok(lower(&decode(bytes)?, &Options::default())?.to_string())
}

const CLEAN: &str =
    "# note\ndef f(a):\n    '''é\n    b'''\n    if a:\n        x = 1 + \\\n 2\n    return x\n";

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    let clean = ir(CLEAN.as_bytes()).unwrap();
    let variants = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        CLEAN.trim_end().to_owned(),
    ];
    for variant in variants {
        assert_eq!(ir(variant.as_bytes()).unwrap(), clean, "{variant:?}");
        assert_eq!(lower(&variant, &Options::default()).unwrap().to_string(), clean, "{variant:?}");
    }
}

#[test]
fn a_form_feed_is_not_a_line_and_a_tab_is_one_column() {
    let module = lowered(12, "\x0c\n\x0cdef f():\n\treturn x\n");
    let function = &module.children()[0];
    let span = function.span(function.insts(anabranch_ir::Block::ENTRY)[0]);
    assert_eq!((function.info.first_line, span.line, span.column), (2, 3, 8));
}

#[test]
fn declared_encodings_are_followed() {
    let cases: [(&str, &[u8], &str); 7] = [
        ("# -*- coding: latin-1 -*-", b"\xe9\x80", "é\u{80}"),
        ("#!/bin/python\r\n# vim: set fileencoding=cp1252 :", b"\x80", "€"),
        ("# coding=ISO_8859_15", b"\xa4", "€"),
        ("# coding: iso-8859-9", b"\xfd", "ı"),
        ("# coding: koi8-r", b"\xd6", "ж"),
        ("# coding: shift_jis", b"\x82\xa0", "あ"),
        ("\u{feff}# coding: utf-8-unix", b"\xc3\xa9", "é"),
    ];
    for (declaration, bytes, text) in cases {
        let file = [declaration.as_bytes(), b"\n", bytes].concat();
        assert_eq!(decode(&file).unwrap().lines().last(), Some(text), "{declaration}");
    }
}

#[test]
fn undecodable_bytes_are_located() {
    let cases: [(&[u8], &str); 8] = [
        (
            b"x = 1\r\ny = '\xc3\xa9\xe9'",
            "2:7: byte 0xe9 is not valid UTF-8, and no other encoding is declared",
        ),
        (
            b"x = 1\n# coding: latin-1\n'\xe9'",
            "3:2: byte 0xe9 is not valid UTF-8, and no other encoding is declared",
        ),
        (b"# coding: ascii\n'\xc3\xa9'", "2:2: byte 0xc3 is not valid ascii"),
        (b"# coding: euc-jp\n'\xa4'", "2:2: byte 0xa4 is not valid euc-jp"),
        (b"# coding: uft-8\n", "1:11: the encoding `uft-8` is not supported"),
        (b"# coding: utf-16\n", "1:11: the encoding `utf-16` is not supported"),
        (
            b"\xef\xbb\xbf# coding: latin-1\n",
            "1:11: `latin-1` contradicts the UTF-8 byte order mark",
        ),
        (b"\xff\xfex\0", "1:1: the file is in UTF-16, which Python cannot read; save it as UTF-8"),
    ];
    for (bytes, message) in cases {
        let error = decode(bytes).unwrap_err();
        assert_eq!((error.kind, &*error.to_string()), (ErrorKind::Encoding, message));
    }
}

#[test]
fn identifiers_are_normalised() {
    let module = lowered(12, "def f(\u{fb01}, e\u{301}):\n    return fi, \u{e9}\n");
    let function = &module.children()[0];
    let names: Vec<_> = function.variables().map(|it| function.variable_name(it)).collect();
    assert_eq!(names, ["fi", "\u{e9}"]);
    assert!(!function.to_string().contains("load_global"));
}

#[test]
fn syntax_errors_have_a_position_and_a_cause() {
    let cases = [
        ("x = 'é' +\n", (1, 10), "Expected an expression"),
        ("x = 1\0", (1, 6), "null bytes"),
        ("if x:\n\ty\n        z\n", (3, 1), "indent"),
        ("return", (1, 1), "outside of a function"),
        ("def f():\n  await x", (2, 3), "outside of an asynchronous function"),
        ("for x in y:\n  def f(): break", (2, 12), "outside loop"),
        ("def f():\n  nonlocal x", (2, 12), "no binding for nonlocal `x`"),
        ("def f(x):\n  global x", (2, 10), "is parameter and global"),
        ("def f():\n  x = 1\n  global x", (3, 10), "assigned to before global"),
        ("def f(a, a): pass", (1, 10), "uplicate parameter"),
        ("def f():\n  from a import *", (2, 3), "only allowed at module level"),
        ("class C:\n  [(y := x) for x in z]", (2, 5), "class body"),
        ("try: a\nexcept: b\nexcept E: c", (2, 1), "must be last"),
        ("def f():\n  try: a\n  except* E: return", (3, 14), "cannot leave an `except*`"),
        ("match x:\n  case _ | 1: pass", (2, 8), "unreachable"),
        ("match x:\n  case f'': pass", (2, 8), "only match literals"),
        ("match x:\n  case C(__debug__=1): pass", (2, 10), "`__debug__`"),
        ("def f[__classdict__](): pass", (1, 7), "type parameter"),
        (
            "from .__future__ import a\nfrom __future__ import annotations",
            (2, 1),
            "top of the file",
        ),
    ];
    for (text, position, cause) in cases {
        let error = try_lower(15, text).expect_err(text);
        assert_eq!(
            (error.kind, (error.line, error.column)),
            (ErrorKind::Syntax, position),
            "{text}"
        );
        assert!(error.message.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_version_refuses_newer_syntax() {
    let cases = [
        (10, "match x:\n  case 1: pass"),
        (11, "try: a\nexcept* E: b"),
        (12, "type A = int"),
        (13, "def f[T = int](): pass"),
        (14, "t'{x}'"),
        (15, "lazy import json"),
        (15, "match x:\n  case +1 | +1 - 2j | {+1: [+2, C(+3, k=+4j)]}: pass\n  case (+5): pass"),
        (15, "[*a for a in b]"),
    ];
    for (first, text) in cases {
        lowered(first, text);
        assert_eq!(try_lower(first - 1, text).expect_err(text).kind, ErrorKind::Syntax);
        lower(text, &Options::default()).unwrap();
    }
}

#[test]
fn comments_are_listed_with_their_lines() {
    let text = "\u{feff}# a\r\nx = '# no'  # b\ry = '''\n# no\n''' # c";
    let found: Vec<_> = comments(text).iter().map(|it| (it.line, it.text)).collect();
    assert_eq!(found, [(1, "# a"), (2, "# b"), (5, "# c")]);
}

/// Damage gives an error or valid IR, never a panic.
#[test]
fn damaged_programs_never_panic() {
    let program = include_str!("language.txt");
    let mut state = 1_u64;
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    let paragraphs: Vec<_> = program.split("\n\n").collect();
    paragraphs.iter().for_each(|paragraph| _ = lowered(15, paragraph));
    let is_boundary = |it: char| !it.is_alphanumeric() && it != '_';
    let words: Vec<_> =
        program.split(is_boundary).chain(["*", "**", "(", ",", "()", ":="]).collect();
    let mut accepted = 0;
    for _ in 0..4000 {
        let mut text = paragraphs[random(paragraphs.len())].to_owned();
        let starts: Vec<_> = text.match_indices(is_boundary).map(|(at, _)| at + 1).collect();
        let start = starts[random(starts.len())];
        let end = start + text[start..].find(is_boundary).unwrap_or(0);
        text.replace_range(start..end, words[random(words.len())]);
        accepted += usize::from(try_lower([12, 14, 15][random(3)], &text).is_ok());
    }
    assert!((400..3600).contains(&accepted), "{accepted} were accepted");
}
