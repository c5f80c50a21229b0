//! The emitted text and its tables. The Python tests run it.

use anabranch_emit::{Code, Error, emit};
use anabranch_ir::{Constant, PythonVersion, Span, parse};

fn emit_for(minor: u8, body: &str) -> Result<Code, Error> {
    let function = parse(&format!("function f {{\nfile \"shop.py\"\n{body}\n}}")).unwrap();
    emit(&function, PythonVersion::new(minor).unwrap())
}

#[test]
fn values_with_one_use_become_one_expression_with_their_own_spans() {
    let body = "parameter x\nblock0:\nv0 = load x @ 2:11-12\nv1 = get_attr price v0 @ 2:11-18\n\
                v2 = const 2\nv3 = binary mul v1, v2 @ 2:11-22\nreturn v3 @ 2:4-22";
    let code = emit_for(12, body).unwrap();
    let lines: Vec<_> = code.source.lines().collect();
    assert_eq!(lines.last().unwrap().trim(), "return (x.price * 2)");
    assert_eq!(code.lines.len(), lines.len());
    let text = |at: Span| &lines[at.line as usize - 1][at.column as usize..at.end_column as usize];
    let marked: Vec<_> =
        code.expressions.iter().map(|it| (text(it.emitted), it.original.end_column)).collect();
    assert_eq!(marked, [("x", 12), ("x.price", 18), ("x.price * 2", 22)]);
}

#[test]
fn operands_in_another_order_keep_their_effects_in_order() {
    let body = "block0:\nv0 = load_global first\nv1 = load_global second\n\
                v2 = binary sub v1, v0\nreturn v2";
    let source = emit_for(12, body).unwrap().source;
    assert!(source.find("t0_ = first").unwrap() < source.find("t1_ = second").unwrap(), "{source}");
}

#[test]
fn odd_names_and_strings_are_only_in_the_tables() {
    let body = "block0:\nv0 = load_global \"a;exit()\"\nv1 = const \"\\nexit()\"\n\
                v2 = tuple v0, v1\nreturn v2";
    let code = emit_for(12, body).unwrap();
    assert!(!code.source.contains("exit"), "{}", code.source);
    assert!(code.renames.contains(&("n0_".into(), "a;exit()".into())));
    assert_eq!(code.constants, [Constant::from("\nexit()")]);
}

#[test]
fn a_long_ladder_stays_shallow() {
    let count = 10_000;
    let mut body = String::from("block0:\nv0 = const True\njump -> block1\n");
    for block in 1..count {
        body +=
            &format!("block{block}:\nbranch v0 -> true block{count}, false block{}\n", block + 1);
    }
    body += &format!("block{count}:\nreturn v0");
    let source = emit_for(10, &body).unwrap().source;
    let deepest = source.lines().map(|line| line.len() - line.trim_start().len()).max().unwrap();
    assert!(deepest / 4 < 25, "{deepest}");
}

#[test]
fn what_the_host_lacks_is_refused_with_its_place() {
    let body = "block0:\nv0 = const \"T\"\nv1 = typing type_var v0 @ 9\nreturn v1";
    assert!(emit_for(12, body).is_ok());
    assert_eq!(
        emit_for(11, body).unwrap_err().to_string(),
        "shop.py:9: cannot emit `f` for Python 3.11: type-parameter syntax needs Python 3.12"
    );
    let message = emit_for(9, "block0:\nunreachable").unwrap_err().to_string();
    assert!(message.ends_with("emitted code needs Python 3.10"), "{message}");
}

#[test]
fn invalid_ir_is_refused() {
    assert!(matches!(emit_for(12, "block0:\nv0 = const 1"), Err(Error::Invalid(_))));
}
