//! Where an exception would go from a place in existing code, and what its handler would be passed.
//!
//! In SSA form only unwind edges say what the variables hold. So the arguments come from a nearby
//! instruction that raises to the same handler, by way of the markers that `ssa` leaves at each
//! assignment which a handler can see.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use crate::function::{Definition, Edge, Function};
use crate::ids::{Block, Inst, Value, Variable};
use crate::info::Form;
use crate::origin::Role;
use crate::syntax::{EdgeKind, Op};

pub(crate) struct Protection {
    pub(crate) handler: Option<Block>,
    /// `None` if they cannot be known.
    pub(crate) arguments: Option<Vec<Value>>,
}

impl Protection {
    /// The protection just before the instruction at `index`.
    pub(crate) fn at(function: &Function, block: Block, index: usize) -> Self {
        let mut handler = function.handler(block);
        // Until an exception is the handled one, there is nothing for a clean-up to undo.
        let ahead = straight_line(function, block).flat_map(|it| function.insts(it)).skip(index);
        for &inst in ahead.take_while(|&&it| !function.op(it).properties().raises()) {
            if function.op(inst) == Op::PushHandled
                && let Some(cleanup) = handler.filter(|&it| undoes(function, it, inst))
            {
                handler = beyond(function, cleanup);
            }
        }
        let arguments = match handler {
            Some(handler) if function.info.form == Form::Ssa => {
                let search = Search { function, handler, ways_in: OnceCell::new() };
                search.ahead(block, index).or_else(|| search.behind(block, index))
            }
            Some(handler) if !function.block_parameters(handler).is_empty() => {
                unwind_edge(function, block, handler).map(|edge| function.arguments(edge).to_vec())
            }
            _ => Some(Vec::new()),
        };
        Self { handler, arguments }
    }
}

/// The blocks that control runs through before it branches.
fn straight_line(function: &Function, first: Block) -> impl Iterator<Item = Block> {
    let next = |&block: &Block| {
        function.edges(block).first().filter(|it| it.kind == EdgeKind::Next).map(|it| it.target)
    };
    std::iter::successors(Some(first), next).take(function.block_count())
}

fn undoes(function: &Function, handler: Block, push: Inst) -> bool {
    let mut insts = straight_line(function, handler).flat_map(|block| function.insts(block));
    insts.any(|&inst| {
        function.op(inst) == Op::PopHandled
            && function.defining_inst(function.operands(inst)[0]) == Some(push)
    })
}

/// The handler that a clean-up passes its exception on to.
fn beyond(function: &Function, cleanup: Block) -> Option<Block> {
    straight_line(function, cleanup).last().and_then(|last| function.handler(last))
}

fn unwind_edge(function: &Function, block: Block, handler: Block) -> Option<&Edge> {
    function.edges(block).last().filter(|it| it.kind == EdgeKind::Unwind && it.target == handler)
}

struct Search<'a> {
    function: &'a Function,
    handler: Block,
    /// Each edge as its target and its source, sorted.
    ways_in: OnceCell<Vec<(Block, Block)>>,
}

impl Search<'_> {
    /// The arguments of the next instruction that raises, if nothing is assigned on the way there.
    fn ahead(&self, start: Block, index: usize) -> Option<Vec<Value>> {
        let function = self.function;
        let mut path: Vec<(Block, &Edge)> = Vec::new();
        let mut passed = FxHashSet::default();
        let (mut block, mut from) = (start, index);
        let edge = loop {
            let insts = &function.insts(block)[from..];
            if function.handler(block).is_none()
                || insts.iter().any(|&inst| self.is_marker(inst) || !passed.insert(inst))
            {
                return None;
            }
            if let Some(edge) = unwind_edge(function, block, self.handler) {
                break edge;
            }
            let edge = function.edges(block).first()?;
            path.push((block, edge));
            (block, from) = (edge.target, 0);
        };
        let earlier = |&(mut value): &Value| {
            for (_, edge) in path.iter().rev() {
                let parameters = function.block_parameters(edge.target);
                if let Some(place) = parameters.iter().position(|&it| it == value) {
                    value = function.arguments(edge)[place];
                }
            }
            let is_later = matches!(
                function.definition(value),
                Definition::Result(it) if passed.contains(&it)
            );
            (!is_later).then_some(value)
        };
        function.arguments(edge).iter().map(earlier).collect()
    }

    /// The arguments of the last instructions that raised, with the assignments since.
    fn behind(&self, block: Block, index: usize) -> Option<Vec<Value>> {
        let function = self.function;
        let parameters = function.block_parameters(self.handler);
        if function.info.released {
            return None;
        }
        let has_parameter = |variable| {
            parameters.iter().any(|&parameter| function.value_variable(parameter) == variable)
        };
        // The handler takes any other variable to hold what it did wherever code raised before.
        self.each_way_back(block, index, |step| match step {
            Step::Marker(inst) => {
                let assigned = function.value_variable(function.operands(inst)[0]);
                let is_known = function.origin(inst).role == Role::Assignment;
                (is_known && has_parameter(assigned)).then_some(false)
            }
            Step::Start(_) => Some(false),
            Step::Raised(_) => Some(true),
        })?;
        let found = parameters.iter().enumerate().map(|(place, &parameter)| {
            self.argument_behind(block, index, place, function.value_variable(parameter))
        });
        found.collect()
    }

    fn argument_behind(
        &self,
        block: Block,
        index: usize,
        place: usize,
        variable: Option<Variable>,
    ) -> Option<Value> {
        let function = self.function;
        let is_its =
            |value: &&Value| variable.is_some() && function.value_variable(**value) == variable;
        let mut agreed = None;
        self.each_way_back(block, index, |step| {
            let found = match step {
                Step::Marker(inst) => function.operands(inst).iter().find(is_its),
                Step::Start(block) => function.block_parameters(block).iter().find(is_its),
                Step::Raised(edge) => function.arguments(edge).get(place),
            };
            match found {
                Some(&value) => (*agreed.get_or_insert(value) == value).then_some(true),
                None => Some(false),
            }
        })?;
        agreed
    }

    /// Walks back along every path until `visit` gives true. It fails if that gives `None`, or if
    /// a path comes from code without a handler, whose assignments have no markers.
    fn each_way_back(
        &self,
        block: Block,
        index: usize,
        mut visit: impl FnMut(Step<'_>) -> Option<bool>,
    ) -> Option<()> {
        let function = self.function;
        let mut seen = FxHashSet::default();
        let mut pending = vec![(block, index)];
        'paths: while let Some((block, end)) = pending.pop() {
            function.handler(block).filter(|_| block != Block::ENTRY)?;
            for &inst in function.insts(block)[..end].iter().rev() {
                if self.is_marker(inst) && visit(Step::Marker(inst))? {
                    continue 'paths;
                }
            }
            if visit(Step::Start(block))? {
                continue;
            }
            for source in self.sources(block).filter(|&source| seen.insert(source)) {
                match unwind_edge(function, source, self.handler) {
                    Some(edge) => drop(visit(Step::Raised(edge))?),
                    None => pending.push((source, function.insts(source).len())),
                }
            }
        }
        Some(())
    }

    fn sources(&self, target: Block) -> impl Iterator<Item = Block> {
        let function = self.function;
        let ways_in = self.ways_in.get_or_init(|| {
            let edges = |source| function.edges(source).iter().map(move |it| (it.target, source));
            let mut ways_in: Vec<_> = function.blocks().flat_map(edges).collect();
            ways_in.sort_unstable();
            ways_in
        });
        let first = ways_in.partition_point(|way| way.0 < target);
        ways_in[first..].iter().take_while(move |way| way.0 == target).map(|way| way.1)
    }

    /// `release` takes the markers out, so after it any instruction may follow an assignment.
    fn is_marker(&self, inst: Inst) -> bool {
        let function = self.function;
        function.origin(inst).role.marks_assignment()
            || function.info.released && !function.op(inst).properties().raises()
    }
}

/// What a walk back comes to.
enum Step<'a> {
    Marker(Inst),
    Start(Block),
    /// An instruction that raises to the handler, along this edge.
    Raised(&'a Edge),
}
