//! Slices, as reachability in a dependence graph, after Ferrante, Ottenstein and Warren, "The
//! Program Dependence Graph and Its Use in Optimization" (1987).
//!
//! An edge leads from a node to what it depends on: values, variables, branches, and through
//! [`objects`] the changes to what it reads.

mod changes;
mod channels;
mod iterators;
mod objects;

use std::collections::BTreeSet;

use anabranch_graph::{ControlDependence, Direction, Graph, PostDominatorTree};
use rustc_hash::FxHashMap;

use self::changes::Call;
use self::channels::Channel;
use self::objects::{Objects, raising_to};
use super::{Chains, DefKind, Point};
use crate::{Block, Definition, Function, Inst, Op, Outline, Role, StatementKind, Value};

/// What depends on what within one function.
#[derive(Clone, Debug)]
pub struct Dependences {
    graph: Graph,
    /// The nodes that have a place in the source, each with the first and last line of its
    /// statement.
    lines: Vec<(u32, (u32, u32))>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    /// The arguments.
    Start,
    Inst(Inst),
    Parameter(Value),
    /// That a block runs.
    Control(Block),
    /// That control takes an edge.
    Arm(Block, usize),
    /// That a `break`, `continue`, `return` or `raise` is there, whatever its value.
    Jump(Inst),
    /// The changes to some objects, before the instruction at an index of a block.
    State(Channel, Block, usize),
}

impl Dependences {
    /// Finds those of one function, but not of those nested in it.
    pub fn new(function: &Function) -> Self {
        let (graph, outline) = (function.graph(), function.outline_or_lines());
        let chains = Chains::new(function);
        let mut writer =
            Writer { function, graph: &graph, numbers: FxHashMap::default(), edges: Vec::new() };
        writer.number(Node::Start);
        writer.add_values(&chains);
        writer.add_control(&outline);
        writer.add_objects(&Objects::new(function, &chains));

        let lines_of = |inst: Inst| {
            let origin = Some(function.origin(inst))
                .filter(|it| it.role != Role::Implicit && it.span.is_known())?;
            let header = outline.statement_at(origin.span).map(|it| outline[it].header);
            let around = header.filter(|it| origin.span.line <= it.end_line);
            Some(around.map_or((origin.span.line, origin.span.line), |it| (it.line, it.end_line)))
        };
        let start = if function.info.span.is_known() {
            function.info.span.line
        } else {
            function.info.first_line
        };
        let lines = writer.numbers.iter().filter_map(|(&node, &number)| match node {
            Node::Start => (!function.parameters().is_empty()).then_some((number, (start, start))),
            Node::Inst(inst) if matches!(function.op(inst), Op::Argument(_)) => None,
            Node::Inst(inst) | Node::Jump(inst) => Some((number, lines_of(inst)?)),
            _ => None,
        });
        let lines = lines.collect();
        let graph =
            Graph::new(writer.numbers.len(), 0, writer.edges).expect("edges join numbered nodes");
        Self { graph, lines }
    }

    /// Backward, the lines that can affect the statement on `line`; forward, those that it can
    /// affect. The line of the `def` stands for the arguments. It is empty if `line` has no code.
    pub fn slice(&self, line: u32, direction: Direction) -> BTreeSet<u32> {
        let seeds = self.lines.iter().filter(|(_, (first, last))| (*first..=*last).contains(&line));
        let mut pending: Vec<u32> = seeds.map(|it| it.0).collect();
        let mut is_in = vec![false; self.graph.node_count()];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_in[node as usize], true) {
                pending.extend(match direction {
                    Direction::Backward => self.graph.successors(node),
                    Direction::Forward => self.graph.predecessors(node),
                });
            }
        }
        let ranges: BTreeSet<_> =
            self.lines.iter().filter(|it| is_in[it.0 as usize]).map(|it| it.1).collect();
        ranges.into_iter().flat_map(|(first, last)| first..=last).collect()
    }
}

struct Writer<'a> {
    function: &'a Function,
    graph: &'a Graph,
    numbers: FxHashMap<Node, u32>,
    edges: Vec<(u32, u32)>,
}

impl Writer<'_> {
    fn number(&mut self, node: Node) -> u32 {
        let next = self.numbers.len() as u32;
        *self.numbers.entry(node).or_insert(next)
    }

    fn depend(&mut self, node: Node, on: Node) {
        let edge = (self.number(node), self.number(on));
        self.edges.push(edge);
    }

    fn source(&self, value: Value) -> Node {
        match self.function.definition(value) {
            Definition::Result(inst) => Node::Inst(inst),
            Definition::Parameter(_) => Node::Parameter(value),
        }
    }

    fn add_values(&mut self, chains: &Chains) {
        let function = self.function;
        for inst in
            function.all_insts().filter(|&it| !matches!(function.op(it), Op::Keep | Op::Release))
        {
            let node = Node::Inst(inst);
            self.depend(node, Node::Control(function.block_of(inst)));
            function.operands(inst).iter().for_each(|&it| self.depend(node, self.source(it)));
            for def in
                chains.reaching(inst).filter(|it| !matches!(it.place, super::Place::Value(_)))
            {
                match (def.site, def.kind) {
                    (Some(Point::Inst(site)), _) => self.depend(node, Node::Inst(site)),
                    (_, DefKind::Parameter) => self.depend(node, Node::Start),
                    _ => {}
                }
            }
            let (op, call) = (function.op(inst), Call::of(function, inst));
            if matches!(op, Op::Argument(_)) || call.as_ref().is_some_and(Call::reads_variables) {
                self.depend(node, Node::Start);
            }
            if op == Op::Catch {
                raising_to(function, inst).for_each(|it| self.depend(node, Node::Inst(it)));
            }
            if op == Op::Raise && function.operands(inst).is_empty()
                || call.is_some_and(|it| it.reads_handled_exception())
            {
                self.add_handled(inst);
            }
        }
        for block in function.blocks() {
            for (index, edge) in function.edges(block).iter().enumerate() {
                let taken = if function.edges(block).len() > 1 {
                    Node::Arm(block, index)
                } else {
                    Node::Control(block)
                };
                for (&argument, &parameter) in
                    function.arguments(edge).iter().zip(function.block_parameters(edge.target))
                {
                    self.depend(Node::Parameter(parameter), self.source(argument));
                    self.depend(Node::Parameter(parameter), taken);
                }
            }
        }
    }

    /// The exception that is being handled is one that was caught on the way here.
    fn add_handled(&mut self, inst: Inst) {
        let function = self.function;
        let mut is_seen = vec![false; function.block_count()];
        let mut pending = vec![function.block_of(inst).as_u32()];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut is_seen[block as usize], true) {
                pending.extend(self.graph.predecessors(block));
                let first = function.insts(Block::from_u32(block)).first();
                if let Some(&catch) = first.filter(|&&it| function.op(it) == Op::Catch) {
                    self.depend(Node::Inst(inst), Node::Inst(catch));
                }
            }
        }
    }

    /// An arm also depends on the jumps in the other arm, without which that would run on into it.
    fn add_control(&mut self, outline: &Outline) {
        let function = self.function;
        let tree = PostDominatorTree::new(self.graph);
        let dependence = ControlDependence::new(&tree);
        let last_statement = outline.statements.len().checked_sub(1);
        let is_jump = |&inst: &Inst| {
            use StatementKind::{Break, Continue, Return};
            let statement = outline.statement_at(function.span(inst));
            let is_written =
                statement.is_some_and(|it| matches!(outline[it].kind, Break | Continue | Return));
            let is_last = statement.map(|it| it.index()) == last_statement;
            match function.op(inst) {
                Op::Return | Op::Raise => !is_last,
                Op::Jump => is_written,
                _ => false,
            }
        };
        for block in function.blocks() {
            let Some(last) = function.terminator(block) else { continue };
            for index in
                (0..function.edges(block).len()).filter(|_| function.edges(block).len() > 1)
            {
                self.depend(Node::Arm(block, index), Node::Inst(last));
            }
            let jump = Some(last).filter(is_jump).map(Node::Jump);
            jump.into_iter().for_each(|it| self.depend(it, Node::Control(block)));
            for controller in
                dependence.controllers(block.as_u32()).into_iter().map(Block::from_u32)
            {
                for (index, edge) in function.edges(controller).iter().enumerate() {
                    let arm = Node::Arm(controller, index);
                    if function.edges(controller).len() == 1 {
                        self.depend(Node::Control(block), Node::Control(controller));
                    } else if tree.post_dominates(block.as_u32(), edge.target.as_u32()) {
                        self.depend(Node::Control(block), arm);
                    } else if let Some(jump) = jump {
                        self.depend(arm, jump);
                    }
                }
            }
        }
    }

    /// Leads each read back through the graph to the changes that can come before it.
    fn add_objects(&mut self, objects: &Objects<'_>) {
        let function = self.function;
        let mut changes: FxHashMap<(Channel, Block), Vec<usize>> = FxHashMap::default();
        let places = || {
            function.blocks().flat_map(|block| {
                function.insts(block).iter().enumerate().map(move |it| (block, it.0, *it.1))
            })
        };
        for (block, index, inst) in places() {
            for channel in objects.changed_by(inst) {
                changes.entry((channel, block)).or_default().push(index);
            }
        }
        let is_changed: rustc_hash::FxHashSet<Channel> = changes.keys().map(|it| it.0).collect();
        // A state is named after the index that follows the last change before it.
        let state = |channel, block, index: usize| {
            let here = changes.get(&(channel, block)).map_or(&[][..], Vec::as_slice);
            let earlier = here[..here.partition_point(|&it| it < index)].last();
            Node::State(channel, block, earlier.map_or(0, |it| it + 1))
        };
        let mut pending = Vec::new();
        for (block, index, inst) in places() {
            let read = objects.read_by(inst).into_iter().filter(|it| is_changed.contains(it));
            pending.extend(read.map(|channel| (Node::Inst(inst), state(channel, block, index))));
        }
        while let Some((node, on)) = pending.pop() {
            let is_new = !self.numbers.contains_key(&on);
            self.depend(node, on);
            match on {
                Node::State(channel, block, 0) if is_new => {
                    let sources = self
                        .graph
                        .predecessors(block.as_u32())
                        .iter()
                        .map(|&it| Block::from_u32(it));
                    pending.extend(sources.map(|source| (on, state(channel, source, usize::MAX))));
                }
                Node::State(channel, block, next) if is_new => {
                    let change = function.insts(block)[next - 1];
                    self.depend(on, Node::Inst(change));
                    // How far a loop gets depends on the jumps out of it.
                    if function.op(change) == Op::Next {
                        self.depend(on, Node::Arm(block, 1));
                    }
                    pending.push((on, state(channel, block, next - 1)));
                }
                _ => {}
            }
        }
    }
}
