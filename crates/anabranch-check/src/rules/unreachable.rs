//! The rule `unreachable`.

use anabranch_ir::{Block, Function, Inst, Op, Span};
use fixedbitset::FixedBitSet;

use super::Subject;
use crate::finding::{Finding, Note};
use crate::flow::Flow;
use crate::library::EXITS;
use crate::patterns::all_insts;
use crate::rule::Rule;

pub(crate) const UNREACHABLE: &str = "\
A statement can never run.

Every path to it returns, raises, exits or loops for ever, or a constant test switches it off. A run
of such statements gives one finding.

```python
def save(file, text):
    return file.write(text)
    file.flush()
```

Move the statement, or remove it:

```python
def save(file, text):
    written = file.write(text)
    file.flush()
    return written
```

The rule passes over a `yield` that only makes the function a generator, and a `raise` or `assert`
that marks a place as unreachable.
";

struct Statement {
    first: Inst,
    span: Span,
    runs: bool,
    /// The call that ends the program just before it.
    exit: Option<Inst>,
}

pub(crate) fn check(subject: Subject, flow: &Flow, findings: &mut Vec<Finding>) {
    let function = subject.function;
    let starts = |&inst: &Inst| function.origin(inst).starts_statement;
    let has_unreached = flow.routes.order.len() < function.block_count()
        && (function.blocks().filter(|&block| !flow.routes.reaches(block)))
            .any(|block| function.insts(block).iter().any(starts));
    let may_exit = ["exit", "_exit", "quit"].iter().any(|name| function.find_name(name).is_some());
    if !has_unreached && !may_exit {
        return;
    }

    let runs = reachable_insts(subject, may_exit);
    let mut statements = Vec::new();
    for block in function.blocks() {
        let mut previous_call = None;
        for &inst in function.insts(block) {
            if starts(&inst) {
                let (span, runs) = (function.span(inst), runs[inst.index()]);
                statements.push(Statement { first: inst, span, runs, exit: previous_call.take() });
            }
            if matches!(function.op(inst), Op::Call(_)) && runs[inst.index()] {
                previous_call = Some(inst);
            }
        }
    }
    // A statement in a `finally` body runs if any copy of it does.
    statements.sort_by_key(|statement| (statement.span, !statement.runs));
    statements.dedup_by_key(|statement| statement.span);

    let mut yields = all_insts(function).filter(|&inst| is_yield(function.op(inst)));
    let needed_yield = yields.clone().next().filter(|_| !yields.any(|inst| runs[inst.index()]));
    let needed_line = needed_yield.map(|inst| function.span(inst).line);
    for region in statements.chunk_by(|a, b| a.runs == b.runs).filter(|region| !region[0].runs) {
        let is_marker = |statement: &Statement| {
            Some(statement.span.line) == needed_line || is_marker(subject, statement)
        };
        if region.iter().all(is_marker) {
            continue;
        }
        let message = match region.len() {
            1 => "this statement can never run".to_owned(),
            count => format!("this statement and the next {} can never run", count - 1),
        };
        let span = whole_line(subject, region[0].span);
        let mut finding = Finding::new(Rule::Unreachable, function, span, "", message);
        let exit = region[0].exit.map(|call| Note::new(function.span(call), "this never returns"));
        finding.related.extend(exit);
        findings.push(finding);
    }
}

fn is_yield(op: Op) -> bool {
    matches!(op, Op::Yield | Op::YieldFrom)
}

/// A signal can reach any handler, even if nothing under it raises.
fn reachable_insts(Subject { module, scope, function }: Subject, may_exit: bool) -> FixedBitSet {
    let mut runs = FixedBitSet::with_capacity(function.inst_count());
    let mut seen = FixedBitSet::with_capacity(function.block_count());
    let mut pending = vec![Block::ENTRY];
    let is_exit = |inst| {
        may_exit
            && matches!(function.op(inst), Op::Call(_))
            && (module.external_path(scope, function.operands(inst)[0]))
                .is_some_and(|path| EXITS.contains(&path.as_str()))
    };
    'blocks: while let Some(block) = pending.pop() {
        if seen.put(block.index()) {
            continue;
        }
        pending.extend(function.handler(block));
        for &inst in function.insts(block) {
            runs.insert(inst.index());
            if is_exit(inst) {
                continue 'blocks;
            }
        }
        pending.extend(function.edges(block).iter().map(|edge| edge.target));
    }
    runs
}

/// Whether a statement is there only to say, to readers or tools, that control ends here.
fn is_marker(Subject { module, function, .. }: Subject, statement: &Statement) -> bool {
    let text = module.source.line(statement.span.line).unwrap_or_default().trim_start();
    let word = text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let follows_exit = statement.exit.is_some_and(|call| is_before(function, call, statement));
    matches!(word, "assert" | "assert_never" | "pass")
        || (word == "raise" && (text.contains("AssertionError") || text.contains("reach")))
        || (follows_exit && matches!(word, "return" | "raise"))
}

fn is_before(function: &Function, call: Inst, statement: &Statement) -> bool {
    function.block_of(call) == function.block_of(statement.first)
}

/// Widens the span of a statement's first instruction to the code on its line.
fn whole_line(subject: Subject, span: Span) -> Span {
    let Some(text) = subject.module.source.line(span.line) else { return span };
    let before = text.get(..span.column as usize).unwrap_or_default();
    let start = before.rfind(';').map_or(0, |semicolon| semicolon + 1);
    let column = text.len() - text[start..].trim_start().len();
    let end_column = text.trim_end().len().max(column) as u32;
    Span { line: span.line, column: column as u32, end_line: span.line, end_column }
}
