//! Facts for source lines, from those for instructions.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::cursor::Side;
use super::named::{Fact, Facts};
use super::places::instructions;
use crate::{Function, Inst, Op, Role, Span, Variable, Visibility};

/// What holds around one line of source, for the variables that the line can name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineFacts {
    /// The line, from 1.
    pub line: u32,
    /// Whether the entry reaches any of its code.
    pub reachable: bool,
    /// Before its first instruction.
    pub before: Vec<Fact>,
    /// After its last.
    pub after: Vec<Fact>,
}

/// The ends of a line's code.
struct Ends {
    first: Inst,
    last: Inst,
    /// How many statements had started by `last`.
    statement: usize,
}

/// What all copies of an instruction share. A compiler may check a read in only some of them.
fn copy_key(function: &Function, inst: Inst) -> (Span, &'static str) {
    let op = match function.op(inst) {
        Op::LoadBound(variable) => Op::Load(variable),
        op => op,
    };
    (function.span(inst), op.word())
}

impl Facts {
    /// The facts for each line of `function` that has code, in order. Those of the copies of a
    /// `finally` body are joined. Temporaries and hidden variables are left out.
    pub fn by_line(&self, function: &Function) -> impl Iterator<Item = LineFacts> {
        let mut copies = FxHashMap::<(Span, &str), Vec<Inst>>::default();
        // A comprehension's variable can be named only on the lines that it spans.
        let mut scopes = vec![None::<(u32, u32)>; function.variable_count()];
        for inst in instructions(function).filter(|&inst| function.span(inst).is_known()) {
            let (span, op) = (function.span(inst), function.op(inst));
            if span.has_columns() {
                copies.entry(copy_key(function, inst)).or_default().push(inst);
            }
            if let Some(variable) = op.variable() {
                let (first, last) = scopes[variable.index()].get_or_insert((span.line, span.line));
                (*first, *last) = (span.line.min(*first), span.line.max(*last));
            }
        }
        let users = self.members_where(|fact| fact.place().is_users(function));
        self.line_ends(function).into_iter().map(move |(line, Ends { first, last, .. })| {
            let can_name = |fact: &Fact| {
                let in_scope = |variable: Variable| {
                    function.variable(variable).visibility != Visibility::Comprehension
                        || scopes[variable.index()].is_some_and(|(a, b)| (a..=b).contains(&line))
                };
                fact.place().variable(function).is_none_or(in_scope)
            };
            let joined = |inst: Inst, side: Side| {
                let copies = copies.get(&copy_key(function, inst));
                let copies = copies.map_or(std::slice::from_ref(&inst), Vec::as_slice);
                let states = copies.iter().filter_map(|&copy| self.members(copy.into(), side));
                let state = states.reduce(|mut state, other| {
                    state.join(&other, self.paths);
                    state
                });
                let mut state = state.unwrap_or_default();
                state.intersect(&users);
                self.at(state).iter().filter(can_name).collect()
            };
            LineFacts {
                line,
                reachable: self.is_reachable(first),
                before: joined(first, Side::Before),
                after: joined(last, Side::After),
            }
        })
    }

    /// Code that a line comes back to once other statements have run, such as the end of a `with`,
    /// does not count as its last.
    fn line_ends(&self, function: &Function) -> BTreeMap<u32, Ends> {
        let mut lines = BTreeMap::<u32, Ends>::new();
        let mut order: Vec<_> = function.blocks().collect();
        order.sort_by_key(|&block| !self.is_reachable(block));
        let (mut statement, mut statement_line) = (0, 0);
        for &inst in order.iter().flat_map(|&block| function.insts(block)) {
            let origin = function.origin(inst);
            let line = origin.span.line;
            if origin.starts_statement && std::mem::replace(&mut statement_line, line) != line {
                statement += 1;
            }
            let is_glue = origin.role == Role::Implicit || function.op(inst) == Op::Jump;
            if line == 0 || is_glue && !origin.starts_statement {
                continue;
            }
            let ends = lines.entry(line).or_insert(Ends { first: inst, last: inst, statement });
            if ends.statement == statement && self.is_reachable(inst) {
                ends.last = inst;
            }
        }
        lines
    }
}
