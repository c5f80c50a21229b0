//! An outline for code whose source is not at hand, from the lines of its instructions.

use std::collections::BTreeMap;

use crate::{Function, Inst, Op, Outline, Role, Span, Statement, StatementKind as Kind, Suite};

/// Each line that has code is a statement, together with those that an expression joins to it.
pub(super) fn outline(function: &Function) -> Outline {
    let mut lines = BTreeMap::<u32, (u32, Kind)>::new();
    for &inst in function.blocks().flat_map(|block| function.insts(block)) {
        let (origin, op) = (function.origin(inst), function.op(inst));
        let span = origin.span;
        if span.is_known() && origin.role != Role::Implicit {
            let (last, kind) = lines.entry(span.line).or_insert((span.line, Kind::Expression));
            *kind = telling(*kind, kind_of(op));
            if spans_an_expression(op) && !calls_a_manager(function, inst) {
                *last = span.end_line.max(*last);
            }
        }
    }

    let mut outline = Outline::default();
    for (line, (end_line, kind)) in lines {
        match outline.statements.last_mut().filter(|above| line <= above.span.end_line) {
            Some(above) => {
                above.span.end_line = end_line.max(above.span.end_line);
                (above.header, above.kind) = (above.span, telling(above.kind, kind));
            }
            None => {
                let span = Span { line, column: 0, end_line, end_column: u32::MAX };
                outline.statements.push(Statement::new(kind, span, span, None, Suite::Body));
            }
        }
    }
    outline
}

/// Only the kinds that can be resumed matter, and each has an operation that gives it away.
const fn kind_of(op: Op) -> Kind {
    match op {
        Op::GetSpecial(_) => Kind::With,
        Op::Return => Kind::Return,
        _ => Kind::Expression,
    }
}

/// A line with both a `with` and a `return` is left as the `with` is.
const fn telling(known: Kind, new: Kind) -> Kind {
    match (known, new) {
        (Kind::With, _) | (_, Kind::Expression) => known,
        _ => new,
    }
}

/// In some versions, such a call has the span of the whole `with` statement.
fn calls_a_manager(function: &Function, inst: Inst) -> bool {
    let callee = function.operands(inst).first().and_then(|&it| function.defining_inst(it));
    callee.is_some_and(|it| matches!(function.op(it), Op::GetSpecial(_)))
}

/// In some versions, other operations have the span of a whole compound statement.
const fn spans_an_expression(op: Op) -> bool {
    matches!(
        op,
        Op::Call(_)
            | Op::CallSpread
            | Op::Binary(_)
            | Op::InPlace(_)
            | Op::GetItem
            | Op::Tuple
            | Op::List
            | Op::Set
            | Op::Dict
            | Op::Concat
    )
}
