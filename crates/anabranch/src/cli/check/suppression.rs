//! Comments that silence findings: ours, and the `noqa` of Ruff and Flake8.

use std::collections::HashMap;
use std::path::Path;

use anabranch_check::{Finding, Rule, RuleSet, UnknownRule};

use super::config::{EVERY_RULE, rules_named};

/// The rules that take the place of each linter code. A code also stands for those it starts.
const NOQA_CODES: &[(&str, &[Rule])] = &[
    ("F821", &[Rule::Unbound, Rule::PossiblyUnbound, Rule::UndefinedName]),
    ("F823", &[Rule::Unbound]),
    ("F841", &[Rule::UnusedVariable, Rule::DeadStore]),
    ("ARG001", &[Rule::UnusedArgument]),
    ("ARG002", &[Rule::UnusedArgument]),
];

/// Stands for the whole file among line numbers.
const EVERY_LINE: u32 = 0;

/// Drops the findings that comments silence, and gives a warning for each misspelt rule.
pub(super) fn apply(source: &str, path: &Path, findings: &mut Vec<Finding>) -> Vec<String> {
    let mut warnings = Vec::new();
    let may_silence = |comment: &str| {
        let comment = comment.trim_start().as_bytes();
        ["noqa", "anabranch", "ruff", "flake8"].iter().any(|word| {
            comment
                .get(..word.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
        })
    };
    // Telling comments from strings means reading the tokens again, which few files need.
    if !memchr::memchr_iter(b'#', source.as_bytes()).any(|at| may_silence(&source[at + 1..])) {
        return warnings;
    }
    let mut silenced: HashMap<u32, Vec<RuleSet>> = HashMap::new();
    for comment in anabranch_source::comments(source) {
        for part in comment.text.split('#') {
            let Some((is_for_file, names)) = read_directive(part) else { continue };
            let line = if is_for_file { EVERY_LINE } else { comment.line };
            for rules in names {
                match rules {
                    Ok(rules) => silenced.entry(line).or_default().push(rules),
                    Err(error) => {
                        warnings.push(format!("{}:{}: {error}", path.display(), comment.line))
                    }
                }
            }
        }
    }
    findings.retain(|finding| {
        let lines = [EVERY_LINE, finding.span.line].into_iter();
        !lines.filter_map(|line| silenced.get(&line)).flatten().any(|r| r.contains(finding.rule))
    });
    warnings
}

/// Whether the directive is for the whole file, and the rules that it names.
fn read_directive(comment: &str) -> Option<(bool, Vec<Result<RuleSet, UnknownRule>>)> {
    if let Some(rest) = after(comment, "anabranch").and_then(|rest| after(rest, ":")) {
        let rest = after(rest, "ignore")?;
        let for_file = rest.strip_prefix("-file");
        let rest = for_file.unwrap_or(rest);
        let names = match after(rest, "[") {
            Some(list) => list.split_once(']')?.0,
            None if ends_word(rest) => EVERY_RULE,
            None => return None,
        };
        let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
        return Some((for_file.is_some(), names.map(rules_named).collect()));
    }
    let for_file = ["ruff", "flake8"].iter().find_map(|tool| after(after(comment, tool)?, ":"));
    let rest = after(for_file.unwrap_or(comment), "noqa")?;
    let rules = match after(rest, ":") {
        Some(codes) => Ok(rules_of_codes(codes)),
        None if ends_word(rest) => rules_named(EVERY_RULE),
        None => return None,
    };
    Some((for_file.is_some(), vec![rules]))
}

fn rules_of_codes(list: &str) -> RuleSet {
    let is_code = |word: &&str| word.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit());
    let codes = list.split([',', ' ', '\t']).filter(|word| !word.is_empty()).take_while(is_code);
    let rules = codes.flat_map(|code| NOQA_CODES.iter().filter(move |(c, _)| c.starts_with(code)));
    rules.flat_map(|(_, rules)| rules.iter().copied()).collect()
}

/// What follows `word` at the start of the text, spaces and case aside.
fn after<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.trim_start().split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then_some(rest)
}

fn ends_word(rest: &str) -> bool {
    rest.chars().next().is_none_or(char::is_whitespace)
}
