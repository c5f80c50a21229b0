//! The rule `unreachable`.

use anabranch_ir::{
    Block, Function, Inst, Op, Span, Statement, StatementId, StatementKind, Storage,
};
use fixedbitset::FixedBitSet;

use super::file::Subject;
use crate::report::{Finding, Level, Note, Rule};
use crate::search::may_be_final;
use crate::summaries::Answer;

pub(super) fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Subject { file, scope, function, flow } = *subject;
    let starts = |&inst: &Inst| function.origin(inst).starts_statement;
    let is_call =
        |&it: &Inst| matches!(function.op(it), Op::Call(_) | Op::CallSpread | Op::Await(_));
    let calls = function.all_insts().filter(is_call);
    let mut exits: Vec<_> = calls.filter(|&it| may_be_final(file.resolver, function, it)).collect();
    let mut unreached = function
        .blocks()
        .take_while(|_| flow.cfg.order.len() < function.block_count())
        .filter(|&it| !flow.cfg.reaches(it));
    if exits.is_empty() && !unreached.any(|block| function.insts(block).iter().any(starts)) {
        return;
    }

    // Other files are read only for a call after which a statement depends on the answer.
    let least = reachable_insts(function, &exits);
    if function.all_insts().filter(starts).all(|it| least[it.index()]) {
        return;
    }
    exits.retain(|&inst| file.resolver.returns(scope, inst) == Answer::No);
    let runs = reachable_insts(function, &exits);
    let mut statements: Vec<_> = function
        .all_insts()
        .filter(starts)
        .filter_map(|it| Some((function.statement_of(it)?, runs[it.index()])))
        .collect();
    // A statement in a `finally` body runs if any copy of it does.
    statements.sort_by_key(|&(id, runs)| (id, !runs));
    statements.dedup_by_key(|it| it.0);
    let needed = needed_spans(function, &runs);
    for region in statements.chunk_by(|a, b| a.1 == b.1).filter(|region| !region[0].1) {
        let (cause, first) = (cause(subject, region[0].0), function.statement(region[0].0));
        let exit = cause
            .as_ref()
            .and_then(|(cause, _)| exits.iter().find(|&&it| holds(*cause, function.span(it))));
        let is_spare = |it: &&Statement| {
            !needed.iter().any(|&span| holds(it.span, span))
                && !is_marker(subject, it, exit.is_some() && it.span == first.span)
        };
        let spare: Vec<_> =
            region.iter().map(|it| function.statement(it.0)).filter(is_spare).collect();
        let message = match spare.len() {
            0 => continue,
            1 => "this statement can never run".to_owned(),
            count => format!("this statement and the next {} can never run", count - 1),
        };
        let mut finding = Finding::new(
            Rule::Unreachable,
            Level::Warning,
            function,
            first_line(subject, spare[0].header),
            "",
            message,
        );
        // A test is switched off by skipping it at its start.
        let is_skip = exit.and_then(|&it| file.scopes.text(function.span(it))).is_some_and(|it| {
            it.split('(').next().is_some_and(|it| it.contains("skip") || it.contains("xfail"))
        });
        // Whoever uses a call's result expects the callee to be replaced, as a compiler's stubs
        // are.
        let is_stub =
            exit.is_some_and(|&it| !file.scopes.users(scope).is_call_statement(function, it));
        finding.level = if is_skip || is_stub { Level::Hint } else { Level::Warning };
        finding.related.extend(cause.map(|(span, why)| Note::new(first_line(subject, span), why)));
        findings.push(finding);
    }
}

fn holds(outer: Span, inner: Span) -> bool {
    (outer.line, outer.column) <= (inner.line, inner.column)
        && (inner.end_line, inner.end_column) <= (outer.end_line, outer.end_column)
}

/// A signal can reach any handler, even if nothing under it raises.
fn reachable_insts(function: &Function, exits: &[Inst]) -> FixedBitSet {
    let mut runs = FixedBitSet::with_capacity(function.inst_count());
    let mut seen = FixedBitSet::with_capacity(function.block_count());
    let mut stops = FixedBitSet::with_capacity(function.inst_count());
    stops.extend(exits.iter().map(|it| it.index()));
    let mut pending = vec![Block::ENTRY];
    while let Some(block) = pending.pop() {
        if !seen.put(block.index()) {
            pending.extend(function.handler(block));
            let is_left = function
                .insts(block)
                .iter()
                .all(|inst| !runs.put(inst.index()) && !stops[inst.index()]);
            pending
                .extend(function.edges(block).iter().filter(|_| is_left).map(|edge| edge.target));
        }
    }
    runs
}

/// What matters without running: a `yield` that makes a generator, a store that makes a cell.
fn needed_spans(function: &Function, runs: &FixedBitSet) -> Vec<Span> {
    let first_of = |is_one: &dyn Fn(Op) -> bool| {
        let mut insts = function.all_insts().filter(|&inst| is_one(function.op(inst)));
        insts
            .clone()
            .next()
            .filter(|_| !insts.any(|inst| runs[inst.index()]))
            .map(|inst| function.span(inst))
    };
    let cells = function.variables().filter(|&it| {
        function.variable(it).storage == Storage::Cell && function.variable(it).parameter.is_none()
    });
    cells
        .filter_map(|cell| first_of(&|op| op == Op::Store(cell)))
        .chain(first_of(&|op| matches!(op, Op::Yield | Op::YieldFrom)))
        .collect()
}

/// Whether a statement is there only to say, to readers or tools, that control ends here.
fn is_marker(subject: &Subject, statement: &Statement, follows_exit: bool) -> bool {
    let text = || subject.file.scopes.text(statement.header).unwrap_or_default();
    match statement.kind {
        StatementKind::Assert | StatementKind::Pass | StatementKind::Declaration => true,
        StatementKind::Raise => {
            follows_exit || text().contains("AssertionError") || text().contains("reach")
        }
        StatementKind::Return | StatementKind::Break | StatementKind::Continue => follows_exit,
        StatementKind::Expression => text().contains("assert_never("),
        _ => false,
    }
}

/// The statement that keeps control from another, and how.
fn cause(subject: &Subject, id: StatementId) -> Option<(Span, &'static str)> {
    let (function, statement) = (subject.function, subject.function.statement(id));
    let mut earlier = function.outline.statements[..id.index()]
        .iter()
        .rev()
        .take(id.index() - statement.parent.map_or(0, |it| it.index() + 1));
    let starts_a_clause = |line| {
        subject
            .file
            .scopes
            .source
            .and_then(|it| it.line(line))
            .is_some_and(|it| it.trim_start().starts_with("else"))
    };
    let before = earlier
        .find(|it| it.parent == statement.parent)
        .filter(|it| !(it.span.end_line + 1..=statement.span.line).any(starts_a_clause));
    let Some(before) = before.filter(|_| {
        !matches!(statement.kind, StatementKind::Elif | StatementKind::Case | StatementKind::Except)
    }) else {
        let parent = function.statement(statement.parent?);
        return Some((
            parent.header,
            match parent.kind {
                StatementKind::If | StatementKind::Elif | StatementKind::While => {
                    "this test always has the same outcome"
                }
                StatementKind::Try => "the body of this `try` never comes to its end",
                _ => "nothing here leads to it",
            },
        ));
    };
    Some((
        before.span,
        match before.kind {
            StatementKind::Return => "the function returns here",
            StatementKind::Raise => "an exception is raised here",
            StatementKind::Break => "the loop is left here",
            StatementKind::Continue => "the loop starts its next round here",
            StatementKind::Assert => "this assertion always fails",
            StatementKind::While | StatementKind::For => "no path gets past this loop",
            StatementKind::If | StatementKind::Try | StatementKind::Match | StatementKind::With => {
                "no path gets past this statement"
            }
            _ => "this never returns",
        },
    ))
}

/// A span, cut off at the end of its first line.
fn first_line(subject: &Subject, span: Span) -> Span {
    let line = subject
        .file
        .scopes
        .source
        .and_then(|it| it.line(span.line))
        .filter(|_| span.end_line > span.line);
    line.map_or(span, |text| Span {
        end_line: span.line,
        end_column: text.trim_end().len() as u32,
        ..span
    })
}
