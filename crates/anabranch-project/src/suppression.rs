//! Comments that silence findings: ours, and those of Ruff and Flake8.

use std::ops::RangeInclusive;

use anabranch_check::{Finding, Level, Rule, RuleSet, UnknownRule};
use anabranch_ir::Span;

use crate::config::{EVERY_RULE, rules_named};
use crate::source_file::{Lowered, SourceFile};

const UNBOUND: &[Rule] = &[Rule::Unbound, Rule::PossiblyUnbound, Rule::UndefinedName];

/// The rules that take the place of some linter codes.
const CODES: &[(&[&str], &[Rule])] = &[
    (&["F821"], UNBOUND),
    (&["F822"], &[Rule::UndefinedName]),
    (&["F823"], &[Rule::Unbound]),
    (&["F841"], &[Rule::UnusedVariable, Rule::DeadStore]),
    (&["ARG001", "ARG002", "ARG003", "ARG004"], &[Rule::UnusedArgument]),
    (&["B909", "PLE4703"], &[Rule::ChangedWhileIterating]),
];

const WHOLE_FILE: RangeInclusive<u32> = 0..=u32::MAX;

struct Directive {
    lines: RangeInclusive<u32>,
    rules: RuleSet,
    /// The comment and the rule that it names, if it is one of ours and has silenced nothing yet.
    unused: Option<(Span, String)>,
}

/// Telling comments from strings takes the tokens, which few files need.
pub(crate) fn may_have_directive(text: &str) -> bool {
    let is_marked = |at: usize| {
        let rest = text.as_bytes()[at + 1..].trim_ascii_start();
        let start = rest.first_chunk().map(|it| it.map(|byte| byte.to_ascii_lowercase()));
        matches!(start.as_ref(), Some(b"noqa" | b"anab" | b"ruff" | b"flak"))
    };
    memchr::memchr_iter(b'#', text.as_bytes()).any(is_marked)
}

/// Drops the findings that comments silence, and adds one for each comment of ours that silences
/// none of the rules that were run, nor any of the `possible` findings of a run on more files.
/// Gives a warning for each misspelt rule.
pub(crate) fn apply(
    lowered: &Lowered,
    run: RuleSet,
    findings: &mut Vec<Finding>,
    possible: impl FnOnce() -> Vec<Finding>,
) -> Vec<String> {
    let (file, mut directives, mut warnings) = (&lowered.file, Vec::new(), Vec::new());
    if !may_have_directive(file.text.as_str()) {
        return warnings;
    }
    for &comment in &file.layout().comments {
        for part in file.text.get(comment).unwrap_or_default().split('#') {
            if let Err(error) = read(file, comment, part, &mut directives) {
                warnings.push(format!(
                    "{}:{}: {error}",
                    file.path.display(),
                    file.place(comment).line
                ));
            }
        }
    }
    let (mut wide, mut narrow): (Vec<_>, Vec<_>) =
        directives.into_iter().partition(|it| it.lines.start() != it.lines.end());
    findings.retain(|finding| !silence(finding, &mut narrow, &mut wide));
    let is_judged = |it: &Directive| {
        it.rules
            .iter()
            .all(|rule| run.contains(rule) || (!rule.is_default() && it.rules.iter().count() > 1))
    };
    if run.contains(Rule::UnusedIgnore)
        && narrow.iter().chain(&wide).any(|it| it.unused.is_some() && is_judged(it))
    {
        possible().iter().for_each(|finding| _ = silence(finding, &mut narrow, &mut wide));
    }
    let silences_itself =
        |it: &&Directive| it.rules.contains(Rule::UnusedIgnore) && it.rules.iter().count() == 1;
    let all = || narrow.iter().chain(&wide);
    for (span, name) in
        all().filter(|it| is_judged(it) && !silences_itself(it)).filter_map(|it| it.unused.clone())
    {
        if run.contains(Rule::UnusedIgnore)
            && lowered.errors.is_empty()
            && !all().filter(silences_itself).any(|it| it.lines.contains(&span.line))
        {
            let message = if name.is_empty() {
                "this comment silences nothing".to_owned()
            } else {
                format!("there is no `{name}` finding for this comment to silence")
            };
            findings.push(Finding::new(
                Rule::UnusedIgnore,
                Level::Warning,
                &lowered.module,
                span,
                &name,
                message,
            ));
        }
    }
    warnings
}

/// Marks the directives that silence a finding as used, and gives whether there are any. The narrow
/// ones are for one line each, and in order.
fn silence(finding: &Finding, narrow: &mut [Directive], wide: &mut [Directive]) -> bool {
    let line = finding.span.line;
    let first = narrow.partition_point(|it| *it.lines.start() < line);
    let near = narrow[first..].iter_mut().take_while(|it| *it.lines.start() == line).chain(wide);
    let silencing = near.filter(|it| it.lines.contains(&line) && it.rules.contains(finding.rule));
    silencing.map(|directive| directive.unused = None).count() > 0
}

/// The line that can hold a comment for another: the last of those that a string or a `\` joins.
pub(crate) fn commentable_line(file: &SourceFile, line: u32) -> u32 {
    *run_with(&file.layout().joined_lines, line).end()
}

fn run_with(runs: &[RangeInclusive<u32>], line: u32) -> RangeInclusive<u32> {
    runs.get(runs.partition_point(|it| *it.end() < line))
        .filter(|it| it.contains(&line))
        .cloned()
        .unwrap_or(line..=line)
}

/// Where the list of an `anabranch: ignore[…]` in a comment ends, if it has one that names a rule.
pub(crate) fn own_list(comment: &str) -> Option<usize> {
    comment.match_indices('#').find_map(|(at, _)| {
        let list =
            after(after(after(after(&comment[at + 1..], "anabranch")?, ":")?, "ignore")?, "[")?;
        list.find(']')
            .filter(|&end| !list[..end].trim().is_empty())
            .map(|end| comment.len() - list.len() + end)
    })
}

fn read(
    file: &SourceFile,
    comment: Span,
    part: &str,
    directives: &mut Vec<Directive>,
) -> Result<(), UnknownRule> {
    let is_alone =
        file.text.line(comment.line).is_some_and(|line| line.trim_start().starts_with('#'));
    let here = || run_with(&file.layout().joined_lines, comment.line);
    let tool = |name| after(after(part, name)?, ":");
    if let Some(rest) = tool("anabranch").and_then(|it| after(it, "ignore")) {
        let (lines, rest) =
            rest.strip_prefix("-file").map_or_else(|| (here(), rest), |rest| (WHOLE_FILE, rest));
        let names = bracketed(rest).or(ends_word(rest).then_some(EVERY_RULE)).unwrap_or_default();
        let add = |name: &str| {
            let unused = Some((comment, name.replace(EVERY_RULE, "")));
            rules_named(name)
                .map(|rules| directives.push(Directive { lines: lines.clone(), rules, unused }))
        };
        return names
            .split(',')
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(add)
            .fold(Ok(()), Result::and);
    }
    let for_file = tool("ruff").or_else(|| tool("flake8"));
    let listed = |word| {
        bracketed(after(tool("ruff")?, word)?).map(|list| rules_of(list.split(',').map(str::trim)))
    };
    let found = if let Some(rules) = after(for_file.unwrap_or(part), "noqa").and_then(noqa_rules) {
        Some((if for_file.is_some() && is_alone { WHOLE_FILE } else { here() }, rules))
    } else if let Some(rules) = listed("ignore") {
        Some((if is_alone { next_code(file, comment.line) } else { here() }, rules))
    } else if let Some(rules) = listed("enable").filter(|_| is_alone) {
        let open = directives.iter_mut().rfind(|it| {
            it.rules == rules && *it.lines.start() > 0 && *it.lines.end() > comment.line
        });
        open.into_iter().for_each(|it| it.lines = *it.lines.start()..=comment.line);
        None
    } else {
        let disabled = listed("disable").map(|rules| (rest_of_block(file, comment), rules));
        disabled.or(listed("file-ignore").map(|rules| (WHOLE_FILE, rules))).filter(|_| is_alone)
    };
    directives.extend(found.map(|(lines, rules)| Directive { lines, rules, unused: None }));
    Ok(())
}

/// The statement or header after a comment, or the next line if the comment is inside one.
fn next_code(file: &SourceFile, line: u32) -> RangeInclusive<u32> {
    let logical = &file.layout().logical_lines;
    let is_code = |&it: &u32| {
        file.text
            .line(it)
            .is_none_or(|text| !text.trim().is_empty() && !text.trim_start().starts_with('#'))
    };
    match logical.get(logical.partition_point(|it| *it.end() < line)) {
        Some(statement) if *statement.start() > line => line..=*statement.end(),
        _ => line..=(line..).find(is_code).unwrap_or(line),
    }
}

/// From a comment to just before the next statement that is indented less.
fn rest_of_block(file: &SourceFile, comment: Span) -> RangeInclusive<u32> {
    let is_outside = |&line: &u32| {
        line > comment.line
            && file
                .text
                .line(line)
                .is_some_and(|it| it.len() - it.trim_start().len() < comment.column as usize)
    };
    let mut starts =
        file.layout().logical_lines.iter().map(|it| *it.start()).take_while(|_| comment.column > 0);
    comment.line..=starts.find(is_outside).map_or(u32::MAX, |line| line - 1)
}

/// The rules that the text after `noqa` names. As in Ruff, a malformed list silences nothing.
fn noqa_rules(rest: &str) -> Option<RuleSet> {
    let Some(mut list) = after(rest, ":") else {
        return rules_named(EVERY_RULE).ok().filter(|_| ends_word(rest));
    };
    let mut codes = Vec::new();
    loop {
        list = list.trim_start_matches([',', ' ', '\t']);
        let number = list.trim_start_matches(|it: char| it.is_ascii_uppercase());
        let rest = number.trim_start_matches(|it: char| it.is_ascii_digit());
        if number.len() == list.len() || rest.len() == number.len() {
            return Some(rules_of(codes.into_iter()));
        }
        codes.push(&list[..list.len() - rest.len()]);
        list = Some(rest).filter(|it| {
            ends_word(it) || it.starts_with(|it: char| it == ',' || it.is_ascii_uppercase())
        })?;
    }
}

fn rules_of<'c>(codes: impl Iterator<Item = &'c str>) -> RuleSet {
    let rules = codes.flat_map(|code| CODES.iter().filter(move |it| it.0.contains(&code)));
    rules.flat_map(|it| it.1.iter().copied()).collect()
}

fn bracketed(text: &str) -> Option<&str> {
    Some(after(text, "[")?.split_once(']')?.0)
}

/// What follows `word` at the start of the text, spaces and case aside.
fn after<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.trim_start_matches([' ', '\t']).split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then_some(rest)
}

fn ends_word(rest: &str) -> bool {
    rest.chars().next().is_none_or(char::is_whitespace)
}
