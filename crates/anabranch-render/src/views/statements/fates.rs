//! Says what has become of a statement, by comparing its code with what was written.

use anabranch_ir::{Function, Inst, Op, Outline, Role, Span, StatementId, StatementKind as Kind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::restore::Written;
use super::steps::Step;
use crate::row::{Row, Tint};
use crate::source::Source;

/// The most that a note quotes of an expression or a constant.
const MAX_QUOTE: usize = 24;

/// A note for each step whose code is not what its text suggests.
pub(super) fn notes(
    function: &Function,
    steps: &[Step],
    written: Written<'_>,
    source: &Source<'_>,
) -> Vec<Option<String>> {
    let outline = &written.function.outline;
    let remains = Remains::of(function, written.function, source);
    let note = |step: &Step| {
        let statement = step.unit.statement().filter(|_| !step.is_resumed)?;
        let model = &written.steps[step.written?];
        let kind = outline[statement].kind;
        if !step.is_reachable {
            let can_run = model.insts.iter().any(|&inst| written.feasible.reaches(inst));
            return Some(if can_run { "removed" } else { "removed: it never runs" }.to_owned());
        } else if step.is_decided {
            return Some(decision(step, steps, outline).to_owned());
        } else if let Some(folded) = remains.folded.get(&statement) {
            return Some(folded.clone());
        } else if !step.insts.is_empty() || remains.has_code(statement, outline) {
            return None;
        }
        let ops = || model.insts.iter().map(|&inst| written.function.op(inst));
        let only_copies = ops().all(|op| op.variable().is_some() || is_idle(op));
        let note = match kind {
            Kind::Break | Kind::Continue => "no code: it is an edge",
            _ if kind == Kind::Return || ops().all(is_idle) => return None,
            Kind::Delete => "no code: it ends a value's life",
            Kind::Assignment | Kind::AnnotatedAssignment if only_copies => {
                "no code: it names a value"
            }
            _ => "no code: folded away",
        };
        Some(note.to_owned())
    };
    steps.iter().map(note).collect()
}

/// Whether it does none of the work that its statement asks for.
const fn is_idle(op: Op) -> bool {
    matches!(
        op,
        Op::Nop
            | Op::Jump
            | Op::Poll
            | Op::Keep
            | Op::Release
            | Op::ReleaseVariable(_)
            | Op::Clear(_)
            | Op::PopHandled
            | Op::Reraise
    )
}

fn decision(step: &Step, steps: &[Step], outline: &Outline) -> &'static str {
    let holds = step.onward().any(|exit| step.is_entered_by(exit, steps, outline));
    match (step.unit.kind(outline), holds) {
        (Some(Kind::Case), true) => "always matches",
        (Some(Kind::Case), false) => "never matches",
        (_, true) => "always true",
        (_, false) => "always false",
    }
}

/// What is left of the statements, wherever passes have moved it.
struct Remains {
    with_code: FxHashSet<StatementId>,
    /// Without columns, a line's code cannot be shared out among its statements.
    whole_lines: FxHashSet<u32>,
    /// For the first operation of each statement that is now a constant, a note that says so.
    folded: FxHashMap<StatementId, String>,
}

impl Remains {
    fn of(function: &Function, written: &Function, source: &Source<'_>) -> Self {
        let is_foldable = |&inst: &Inst| {
            matches!(
                written.op(inst),
                Op::Unary(_) | Op::Binary(_) | Op::InPlace(_) | Op::Compare(_) | Op::GetItem
            )
        };
        let mut operations: FxHashSet<Span> =
            insts(written).filter(is_foldable).map(|inst| written.span(inst)).collect();
        for inst in insts(written).filter(|&inst| matches!(written.op(inst), Op::Const(_))) {
            operations.remove(&written.span(inst));
        }
        let (mut with_code, mut whole_lines) = (FxHashSet::default(), FxHashSet::default());
        let mut values = FxHashMap::<_, Vec<_>>::default();
        for inst in insts(function).filter(|&inst| !is_idle(function.op(inst))) {
            let origin = function.origin(inst);
            let statement = written.statement_at(origin.span);
            let Some(statement) = statement.filter(|_| origin.role != Role::Implicit) else {
                continue;
            };
            with_code.insert(statement);
            whole_lines.extend((!origin.span.has_columns()).then_some(origin.span.line));
            if let Op::Const(constant) = function.op(inst)
                && operations.contains(&origin.span)
            {
                values.entry(statement).or_default().push((origin.span, constant));
            }
        }

        let folded = values.into_iter().filter_map(|(statement, values)| {
            let span = values.iter().map(|&(span, _)| span).min()?;
            let copies = values.iter().filter(|it| it.0 == span);
            let mut texts =
                copies.map(|&(_, constant)| quote(&function.constant(constant).to_string()));
            let (text, value) = (quote(source.get(span)), texts.next()?);
            let note = match texts.all(|other| other == value) {
                true => format!("{text} is folded to {value}"),
                false => format!("{text} is folded"),
            };
            (text != value).then_some((statement, note))
        });
        Self { with_code, whole_lines, folded: folded.collect() }
    }

    fn has_code(&self, statement: StatementId, outline: &Outline) -> bool {
        self.with_code.contains(&statement)
            || self.whole_lines.contains(&outline[statement].header.line)
    }
}

fn insts(function: &Function) -> impl Iterator<Item = Inst> {
    function.blocks().flat_map(|block| function.insts(block)).copied()
}

fn quote(text: &str) -> String {
    let words: Vec<&str> = text.lines().map(str::trim).take(MAX_QUOTE).collect();
    Row::new(Tint::Plain, &words.join(" ")).wrap(MAX_QUOTE, 1).iter().map(Row::text).collect()
}
