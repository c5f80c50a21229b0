//! Finds the end of a copy of a `finally` body, by walking it in step with the one that an
//! exception runs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::handlers::{Handlers, Undo};
use super::point::Point;
use crate::function::{Edge, Function};
use crate::ids::{Block, Inst, Value, Variable};
use crate::info::Visibility;
use crate::origin::Role;
use crate::properties::Immediate;
use crate::syntax::{EdgeKind, Op};

/// The handler whose body the others are copies of.
#[derive(Clone, Copy)]
pub(super) struct Original {
    pub(super) exception: Value,
    pub(super) previous: Value,
    pub(super) body: Point,
}

struct Comparison<'a> {
    function: &'a Function,
    handlers: &'a Handlers,
    original: Original,
    values: FxHashMap<Value, Value>,
    /// Each copy of a comprehension may have variables of its own.
    variables: FxHashMap<Variable, Variable>,
    seen: FxHashSet<(Point, Point)>,
    pending: Vec<(Point, Point)>,
    end: Option<Point>,
}

/// Gives `None` if the code at `copy` is no copy, and `Some(None)` if it is one that never ends.
pub(super) fn end_of_copy(
    function: &Function,
    handlers: &Handlers,
    original: Original,
    copy: Point,
) -> Option<Option<Point>> {
    let mut comparison = Comparison {
        function,
        handlers,
        original,
        values: FxHashMap::default(),
        variables: FxHashMap::default(),
        seen: FxHashSet::default(),
        pending: vec![(original.body, copy)],
        end: None,
    };
    while let Some((ours, theirs)) = comparison.pending.pop() {
        (comparison.seen.len() <= 2 * function.inst_count()).then_some(())?;
        comparison.step(ours, theirs)?;
    }
    Some(comparison.end)
}

/// What a block passes to its handler.
fn unwound(function: &Function, block: Block) -> &[Value] {
    let edge = function.edges(block).iter().find(|it| it.kind == EdgeKind::Unwind);
    edge.map_or(&[], |it| function.arguments(it))
}

impl Comparison<'_> {
    fn step(&mut self, ours: Point, copy: Point) -> Option<()> {
        let function = self.function;
        let (ours, theirs) = (ours.work(function), copy.work(function));
        let (a, b) = (ours.inst(function), theirs.inst(function));
        match (function.op(a), function.operands(a)) {
            (Op::PopHandled, &[it]) if it == self.original.previous => {
                let next = (ours.after(function)?, copy);
                self.pending.extend(self.seen.insert((ours, theirs)).then_some(next));
                return Some(());
            }
            (Op::Reraise, &[it]) if it == self.original.exception => return self.end_at(copy),
            _ if ours == theirs || !self.seen.insert((ours, theirs)) => return Some(()),
            _ => {}
        }
        (self.does_the_same(a, b) && self.are_same(function.operands(a), function.operands(b)))
            .then_some(())?;
        self.values.extend(function.results(a).zip(function.results(b)));
        if function.op(a).properties().raises() && function.op(b).properties().raises() {
            self.compare_handlers(ours.block, theirs.block)?;
        }
        if !function.op(a).properties().is_terminator() {
            self.pending.push((ours.after(function)?, theirs.after(function)?));
            return Some(());
        }
        let edges = function.edges(ours.block).iter().zip(function.edges(theirs.block));
        edges
            .take(function.op(a).normal_edges().len())
            .try_for_each(|(a, b)| self.compare_edges(a, b))
    }

    /// Every path through a copy must end at one place, or at places that do the same.
    fn end_at(&mut self, copy: Point) -> Option<()> {
        let function = self.function;
        let is_link = |inst| match function.op(inst) {
            Op::Jump => function.origin(inst).role != Role::Plain,
            op => op == Op::Nop,
        };
        let end = copy.skip(function, is_link);
        let first = *self.end.get_or_insert(end);
        if first != end {
            self.pending.push((first, end));
        }
        Some(())
    }

    fn compare_edges(&mut self, ours: &Edge, theirs: &Edge) -> Option<()> {
        let function = self.function;
        self.are_same(function.arguments(ours), function.arguments(theirs)).then_some(())?;
        let [a, b] =
            [ours, theirs].map(|edge| function.block_parameters(edge.target).iter().copied());
        self.values.extend(a.zip(b));
        self.pending.push((Point::start(ours.target), Point::start(theirs.target)));
        Some(())
    }

    fn compare_handlers(&mut self, ours: Block, theirs: Block) -> Option<()> {
        let function = self.function;
        let (mut handler, mut arguments) =
            (function.handler(ours), unwound(function, ours).to_vec());
        let own = [Undo::Pop(self.original.previous)];
        if let Some(first) = handler
            && let Some(cleanup) = self.handlers.passing(first).filter(|it| it.undos[..] == own)
        {
            let given = |value: &Value| {
                let place = function.block_parameters(first).iter().position(|it| it == value);
                *place.and_then(|it| arguments.get(it)).unwrap_or(value)
            };
            arguments = unwound(function, cleanup.last).iter().map(given).collect();
            handler = function.handler(cleanup.last);
        }
        self.are_same(&arguments, unwound(function, theirs)).then_some(())?;
        match (handler, function.handler(theirs)) {
            (None, None) => Some(()),
            (Some(a), Some(b)) if a == b || function.block_parameters(a).is_empty() => {
                self.pending.push((Point::start(a), Point::start(b)));
                Some(())
            }
            _ => None,
        }
    }

    fn are_same(&self, ours: &[Value], theirs: &[Value]) -> bool {
        let function = self.function;
        ours.len() == theirs.len()
            && ours.iter().zip(theirs).all(|(&a, &b)| {
                a == b
                    || self.values.get(&a) == Some(&b)
                    || function.constant_of(a).is_some_and(|it| Some(it) == function.constant_of(b))
            })
    }

    fn does_the_same(&mut self, a: Inst, b: Inst) -> bool {
        let function = self.function;
        let (ours, theirs) = match (function.op(a), function.op(b)) {
            (Op::Load(ours), Op::LoadBound(theirs)) => (Op::Load(ours), Op::Load(theirs)),
            other => other,
        };
        let is_own = |variable| function.variable(variable).visibility == Visibility::Comprehension;
        let pairs = ours.immediates().into_iter().zip(theirs.immediates());
        ours.word() == theirs.word()
            && pairs.into_iter().all(|pair| match pair {
                (Immediate::Names(a), Immediate::Names(b)) => {
                    function.names(a) == function.names(b)
                }
                (Immediate::Variable(a), Immediate::Variable(b)) if is_own(a) && is_own(b) => {
                    *self.variables.entry(a).or_insert(b) == b
                }
                (a, b) => a == b,
            })
    }
}
