//! What lowering records of the statements, and what is read from annotations and magics.

use anabranch_ir::{Constant, SourceText, Statement, Suite};
use anabranch_source::{Options, TypeExpr, lower, parse_type, without_magics};

const SOURCE: &str = "\
def f(x):
    for item in x:
        try:
            if item: break
            elif x: y: int = (1,
                2); del y
        except KeyError as e:
            pass
        finally:
            match x:
                case [a] if a: x += 1
    return x
";

#[test]
fn each_statement_is_recorded_once_with_its_parent_and_its_copies() {
    let (module, source) = (lower(SOURCE, &Options::default()).unwrap(), SourceText::new(SOURCE));
    let f = module.find("f").unwrap();
    let rows = f.outline.statements.iter().map(|it| {
        let parent = it.parent.map_or("", |parent| f.statement(parent).kind.word());
        (source.get(it.header).unwrap(), parent, it.copies)
    });
    let expected = [
        ("for item in x", "", 1),
        ("try", "for", 1),
        ("if item", "try", 1),
        ("break", "if", 1),
        ("elif x", "if", 1),
        ("y: int = (1,\n                2)", "elif", 1),
        ("del y", "elif", 1),
        ("except KeyError", "try", 1),
        ("pass", "except", 1),
        ("match x", "try", 3),
        ("case [a] if a", "match", 3),
        ("x += 1", "case", 3),
        ("return x", "", 1),
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);

    let mut starts = vec![0; expected.len()];
    for &inst in f.blocks().flat_map(|block| f.insts(block)) {
        if f.origin(inst).starts_statement {
            starts[f.statement_of(inst).unwrap().index()] += 1;
        }
    }
    assert_eq!(starts, [1, 1, 1, 1, 1, 1, 1, 0, 1, 3, 0, 3, 1]);
    let annotation = f.outline.annotations[0];
    assert_eq!((source.get(annotation.span), annotation.is_evaluated), (Some("int"), false));
}

#[test]
fn the_parts_of_a_statement_stay_in_order_however_they_are_lowered() {
    let text = "try: a\nexcept E:\n if b: c\nelse:\n while d: e\n else: f\nfinally: g\n";
    let (module, source) = (lower(text, &Options::default()).unwrap(), SourceText::new(text));
    let header = |it: &Statement| source.get(it.header).unwrap();
    let rows = module.outline.statements.iter().map(|it| {
        (header(it), it.parent.map_or("", |id| header(module.statement(id))), it.suite, it.copies)
    });
    let expected = [
        ("try", "", Suite::Body, 1),
        ("a", "try", Suite::Body, 1),
        ("except E", "try", Suite::Clauses, 1),
        ("if b", "except E", Suite::Body, 1),
        ("c", "if b", Suite::Body, 1),
        ("while d", "try", Suite::Else, 1),
        ("e", "while d", Suite::Body, 1),
        ("f", "while d", Suite::Else, 1),
        ("g", "try", Suite::Finally, 2),
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
}

#[test]
fn a_type_keeps_the_places_of_its_names() {
    let name = |text: &str, at| TypeExpr::Name(text.to_owned(), at);
    let arguments = vec![
        TypeExpr::Several(vec![name("a.B", 4), TypeExpr::Constant(Constant::None)]),
        TypeExpr::Quoted("C".to_owned(), Some(17)),
        TypeExpr::Value(vec![name("f", 21), name("n", 25)]),
    ];
    let expected = TypeExpr::Subscript(Box::new(name("Map", 0)), arguments);
    assert_eq!(parse_type("Map[a.B | None, 'C', f(k=n)]"), Some(expected));
    for text in ["two words", "", "a), (b", &"[".repeat(2000)] {
        assert_eq!(parse_type(text), None, "{text}");
    }
}

#[test]
fn magics_become_python_on_the_same_lines() {
    for (cell, python) in [
        ("%matplotlib inline\nx = 1", "_\nx = 1"),
        ("if x:\n    !ls \\\n  -l\nfiles = !ls\nlen?", "if x:\n    _\n\nfiles = _\nlen "),
        ("y = (1\n% 2)\ns = '''\n%d'''", "y = (1\n% 2)\ns = '''\n%d'''"),
        ("%time y = f()", "_;    y = f()"),
        ("%run other.py", "exec(_)"),
        ("%%capture out\ny = 1", "out = _;\ny = 1"),
        ("\n%%bash\nls -l\n", "\n\n\n"),
        ("pip install x", ""),
        ("ls = 1", "ls = 1"),
    ] {
        assert_eq!(without_magics(cell), python);
    }
}
