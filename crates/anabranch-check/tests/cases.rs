//! Holds the checker to the marks in `cases/`, which `tests/test_checker_cases.py` proves by
//! running the programs.
//!
//! | Mark | The line has |
//! |---|---|
//! | `# unbound: NAME` | A read that CPython shows to fail, which is found at some level |
//! | `# doubt: NAME` | A read that only other callers could make fail, which is a hint |
//! | `# RULE: NAME` | A finding of another rule |
//! | `# step: TEXT` | A step of a witness that ends with this text. With `?` it is unproven |

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anabranch_check::{Finding, Level, Note, Rule, Settings, check};

/// A line, and the comment that a finding there calls for.
type Mark = (u32, String);

fn mark(finding: &Finding) -> Mark {
    let comment = match finding.rule {
        Rule::Unreachable => finding.rule.to_string(),
        Rule::PossiblyUnbound | Rule::UndefinedName => format!("unbound: {}", finding.name),
        rule => format!("{rule}: {}", finding.name),
    };
    (finding.span.line, comment)
}

fn comments(source: &str) -> impl Iterator<Item = Mark> {
    (1..).zip(source.lines()).flat_map(|(number, line)| {
        line.split("  # ").skip(1).map(move |comment| (number, comment.to_owned()))
    })
}

fn marks(source: &str) -> BTreeSet<Mark> {
    let is_mark = |word: &str| word == "doubt" || word.parse::<Rule>().is_ok();
    comments(source).filter(|(_, comment)| comment.split(':').next().is_some_and(is_mark)).collect()
}

/// The steps that are told and not marked, and those that are marked and not told.
fn faults_of_steps(source: &str, findings: &[Finding]) -> Vec<(&'static str, Mark)> {
    let told = |note: &Note| {
        (note.span.line, format!("{}{}", note.message, if note.is_unproven { "?" } else { "" }))
    };
    let told: Vec<_> = findings.iter().flat_map(|it| &it.witness).map(told).collect();
    let marked: Vec<_> = comments(source)
        .filter_map(|(line, it)| Some((line, it.strip_prefix("step: ")?.to_owned())))
        .collect();
    let fits = |step: &Mark, mark: &Mark| step.0 == mark.0 && step.1.ends_with(&mark.1);
    let extra = told
        .iter()
        .filter(|step| !marked.iter().any(|mark| fits(step, mark)))
        .map(|it| ("unmarked step", it.clone()));
    extra
        .chain(
            marked
                .iter()
                .filter(|mark| !told.iter().any(|step| fits(step, mark)))
                .map(|it| ("untold step", it.clone())),
        )
        .collect()
}

/// Checks each file of a folder, and gives how many there are.
fn assert_findings_are_the_marks(folder: &str, rules: &[Rule], has_steps: bool) -> usize {
    let mut settings = Settings::default();
    settings.rules = rules.iter().copied().collect();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(folder);
    let paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    let mut faults = Vec::new();
    for path in &paths {
        let source = fs::read_to_string(path).unwrap();
        let module = anabranch_source::lower(&source, &Default::default()).unwrap();
        let (findings, marked) = (check(&module, Some(&source), &settings), marks(&source));
        let as_marked = |it: &Finding| {
            Some((it.span.line, format!("doubt: {}", it.name)))
                .filter(|doubt| it.level == Level::Hint && marked.contains(doubt))
        };
        let found = findings.iter().map(|it| as_marked(it).unwrap_or_else(|| mark(it))).collect();
        let mut add = |fault, (line, comment): &Mark| {
            faults.push(format!("{}:{line}: {fault} {comment}", path.display()));
        };
        marked.difference(&found).for_each(|mark| add("missed", mark));
        found.difference(&marked).for_each(|mark| add("false alarm", mark));
        let doubts = findings.iter().filter(|finding| finding.rule == Rule::PossiblyUnbound);
        doubts.filter(|it| it.witness.is_empty()).for_each(|it| add("no witness for", &mark(it)));
        faults_of_steps(&source, &findings)
            .iter()
            .filter(|_| has_steps)
            .for_each(|it| add(it.0, &it.1));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
    paths.len()
}

const UNBOUND: &[Rule] = &[Rule::Unbound, Rule::PossiblyUnbound, Rule::UndefinedName];

#[test]
fn every_program_is_exactly_right() {
    assert_eq!(assert_findings_are_the_marks("programs", UNBOUND, true), 92);
}

#[test]
fn every_kind_of_reasoning_is_right_in_both_directions() {
    assert!(assert_findings_are_the_marks("kinds", UNBOUND, false) > 0);
}

#[test]
fn the_other_rules_report_and_pass_over_what_they_say() {
    assert_eq!(assert_findings_are_the_marks("rules", Rule::ALL, false), 5);
}

/// Variables are solved 64 at a time, each group on only the blocks between its accesses.
#[test]
fn other_variables_change_no_finding() {
    let body = "
    if g():
        early = g()
    for turn in g():
        g()
        if g():
            g(carried)  # unbound: carried
        carried = g()
        g()
    spare = g()  # dead-store: spare
    while g():
        spare = g()
        g(spare)
    return early  # unbound: early
";
    for count in 0..140 {
        let padding: String = (0..count).map(|index| format!("_{index} = g(); ")).collect();
        let source = format!("def f(g):\n    {padding}g(){body}");
        let module = anabranch_source::lower(&source, &Default::default()).unwrap();
        let findings = check(&module, Some(&source), &Settings::default());
        assert_eq!(findings.iter().map(mark).collect::<BTreeSet<_>>(), marks(&source), "{count}");
    }
}
