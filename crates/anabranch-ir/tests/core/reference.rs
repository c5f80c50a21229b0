//! The tables of `docs/ir.md` are made from the definitions of the operations and the roles.
//! `ANABRANCH_UPDATE=1 cargo test -p anabranch-ir reference` writes them.

use std::fmt::Write;

use anabranch_ir::{Child, ConstantId, Immediate, ImmediateKind, Name, NameList, Op, Variable};

const SYNTAX: &str = include_str!("../../src/syntax.rs");
const ORIGIN: &str = include_str!("../../src/origin.rs");

/// A variant, with the text of its doc comment and the heading that stands before it, if any.
struct Variant<'a> {
    heading: Option<&'a str>,
    declaration: &'a str,
    text: String,
}

fn variants<'a>(source: &'a str, name: &str) -> Vec<Variant<'a>> {
    let start = source.find(&format!("pub enum {name} {{")).unwrap();
    let lines = source[start..].lines().skip(1).map(str::trim).take_while(|&line| line != "}");
    let (mut all, mut heading, mut text) = (Vec::new(), None, Vec::new());
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(doc) = line.strip_prefix("/// ") {
            text.push(doc);
        } else if let Some(comment) = line.strip_prefix("// ") {
            heading = Some(comment);
        } else {
            let text = std::mem::take(&mut text).join(" ");
            all.push(Variant { heading: heading.take(), declaration: line, text });
        }
    }
    all
}

fn example(word: &str) -> Op {
    let immediate = |kind: &ImmediateKind| match kind {
        ImmediateKind::Variable => Immediate::Variable(Variable::from_index(0)),
        ImmediateKind::Name => Immediate::Name(Name::from_index(0)),
        ImmediateKind::Names => Immediate::Names(NameList::default()),
        ImmediateKind::Constant => Immediate::Constant(ConstantId::from_index(0)),
        ImmediateKind::Child => Immediate::Child(Child::from_index(0)),
        ImmediateKind::Count => Immediate::Count(1),
        ImmediateKind::Word(words) => Immediate::Word(words[0]),
    };
    Op::from_parts(word, &Vec::from_iter(Op::immediate_kinds(word).unwrap().iter().map(immediate)))
        .unwrap()
}

/// The name of a variant, and the types of its fields.
fn parts(declaration: &str) -> (&str, Vec<&str>) {
    let mut words = declaration.split(['(', ')', ',', ' ']).filter(|it| !it.is_empty());
    (words.next().unwrap(), words.collect())
}

fn placeholder(field: &str) -> &'static str {
    match field {
        "Variable" => "VARIABLE",
        "Name" => "NAME",
        "NameList" => "[NAMES]",
        "ConstantId" => "CONSTANT",
        "Child" => "CHILD",
        "u32" => "COUNT",
        "UnaryOp" => "UNARY",
        "BinaryOp" => "BINARY",
        "CompareOp" => "COMPARISON",
        "Special" => "METHOD",
        "Conversion" => "CONVERSION",
        "FunctionPart" => "PART",
        "TypeForm" => "FORM",
        "Laziness" => "LAZINESS",
        "AwaitSite" => "SITE",
        other => panic!("`{other}` has no name in the reference"),
    }
}

fn effects(op: Op) -> String {
    let it = op.properties();
    let words = [
        (it.runs_code(), "runs code"),
        (it.raises() && !it.runs_code(), "raises"),
        (it.has_effects() && !it.runs_code(), "changes"),
        (it.suspends(), "suspends"),
        (it.is_pure(), "pure"),
    ];
    Vec::from_iter(words.iter().filter(|it| it.0).map(|it| it.1)).join(", ")
}

fn operations() -> String {
    let all = variants(SYNTAX, "Op");
    assert_eq!(all.len(), Op::WORDS.len());
    let (mut out, mut choices) = (String::new(), Vec::new());
    for (variant, word) in all.iter().zip(Op::WORDS) {
        let (name, fields) = parts(variant.declaration);
        assert_eq!(parts(&format!("{:?}", example(word))).0, name, "the two lists have one order");
        if let Some(heading) = variant.heading {
            let (title, remark) = heading.split_once('.').unwrap();
            let remark =
                if remark.is_empty() { String::new() } else { format!("{}\n\n", remark.trim()) };
            write!(out, "\n### {title}\n\n{remark}| Operation | Operands and results | Effects | Meaning |\n|---|---|---|---|\n").unwrap();
        }
        let (shape, meaning) = variant.text[1..].split_once('`').unwrap();
        assert!(!meaning.is_empty(), "`{word}` has no meaning");
        let link = |text: String, (other, word): (&Variant, &&str)| {
            let name = parts(other.declaration).0;
            text.replace(&format!("[`{name}`](Op::{name})"), &format!("`{word}`"))
        };
        let meaning = all.iter().zip(Op::WORDS).fold(meaning.trim().to_owned(), link);
        let immediates: String = fields.iter().map(|it| format!(" {}", placeholder(it))).collect();
        let shape = shape.replace("see TypeForm", "as the FORM says");
        writeln!(
            out,
            "| `{word}`{immediates} | `{shape}` | {} | {meaning} |",
            effects(example(word))
        )
        .unwrap();
        for field in fields.into_iter().filter(|it| SYNTAX.contains(&format!("pub enum {it} "))) {
            choices.extend(Some(field).filter(|it| !choices.contains(it)));
        }
    }
    out += "\n### Immediates that are words\n\n| Immediate | Word | Is |\n|---|---|---|\n";
    for choice in choices {
        for (index, row) in words(SYNTAX, choice).iter().enumerate() {
            writeln!(out, "| {} {row}", if index == 0 { placeholder(choice) } else { "" }).unwrap();
        }
    }
    out
}

fn words(source: &str, name: &str) -> Vec<String> {
    let row = |it: &Variant| {
        let word = it.declaration.split('"').nth(1).unwrap();
        format!("| `{word}` | {} |", it.text.replace('|', "\\|"))
    };
    variants(source, name).iter().map(row).collect()
}

fn roles() -> String {
    format!("\n| Role | The instruction is |\n|---|---|\n{}\n", words(ORIGIN, "Role").join("\n"))
}

#[test]
fn the_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/ir.md");
    let found = std::fs::read_to_string(path).unwrap();
    let mut expected = found.clone();
    for (name, text) in [("operations", operations()), ("roles", roles())] {
        let opening = format!("<!-- generated: {name} -->\n");
        let start = expected.find(&opening).unwrap() + opening.len();
        let end = start + expected[start..].find("<!-- end -->").unwrap();
        expected.replace_range(start..end, &format!("{text}\n"));
    }
    if std::env::var_os("ANABRANCH_UPDATE").is_some() {
        return std::fs::write(path, expected).unwrap();
    }
    assert!(found == expected, "docs/ir.md is out of date: run this test with ANABRANCH_UPDATE=1");
}
