//! Control flow without `goto`.
//!
//! A block with one way in is written where its edge is. Every other block starts an arm of a tree
//! of `if` statements on `pc_`. The arms are in topological order, so a jump forward sets `pc_` and
//! falls through, and only a back edge goes round the loop. Either costs O(log n) tests.
//!
//! One `try` surrounds the tree. `site_` says which unwind edge is in force, and the `except`
//! clause has a landing pad for each, which passes the edge's arguments and sets `pc_`.
//!
//! Python runs signal handlers where a loop goes round. So a protected loop goes round at its
//! `poll`, where the IR is ready for an exception, and reaches its header by a jump forward.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use anabranch_graph::Graph;
use anabranch_ir::{Block, Edge, EdgeKind, Execution, Function, Inst, Op, Span, Value};
use rustc_hash::FxHashMap;

use crate::emitter::Emitter;
use crate::registers::Register;
use crate::support::has_namespace;
use crate::text::{Expr, Lines, join};

/// How deeply branches nest in one arm. Python allows 100 levels of indentation.
const MAX_BRANCH_DEPTH: usize = 10;
const FAN_OUT: usize = 4;
const NO_HANDLER: usize = 0;

pub(crate) struct Control {
    /// The reachable blocks in reverse postorder, in which they are written.
    pub(crate) order: Vec<Block>,
    ranks: Vec<usize>,
    /// For each block, its value of `pc_`.
    labels: Vec<usize>,
    /// The blocks that end with a `poll`, sorted. The first labels are those of their edges.
    polls: Vec<Block>,
    ways_in: Vec<u32>,
    /// The arms to write, by the rank of their block.
    wanted: BTreeSet<(usize, Arm)>,
    /// The label of the arm being written.
    label: usize,
    loops: bool,
    /// What `site_` is known to hold.
    site: Option<usize>,
    sites: FxHashMap<Site, usize>,
    pads: Vec<Pad>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Arm {
    Start(Block),
    AfterPoll(Block),
}

/// Unwind edges that can share a landing pad: their target and their arguments.
type Site = (Block, Vec<Value>);

struct Pad {
    site: Site,
    dying: Vec<Value>,
}

impl Control {
    pub(crate) fn new(function: &Function, graph: &Graph) -> Self {
        let order: Vec<_> = graph.reverse_postorder().into_iter().map(Block::from_u32).collect();
        let mut ranks = vec![0; function.block_count()];
        let mut ways_in = vec![0; function.block_count()];
        let mut polls = Vec::new();
        // The graph with each poll's normal edge moved to a new root.
        let root = function.block_count() as u32;
        let mut cut = vec![(root, Block::ENTRY.as_u32())];
        for (rank, &block) in order.iter().enumerate() {
            ranks[block.index()] = rank;
            let is_poll = function.terminator(block).is_some_and(|i| function.op(i) == Op::Poll);
            polls.extend(is_poll.then_some(block));
            for edge in function.edges(block) {
                let unwinds = edge.kind == EdgeKind::Unwind;
                // A handler always starts an arm.
                ways_in[edge.target.index()] += 1 + u32::from(unwinds);
                let source = if is_poll && !unwinds { root } else { block.as_u32() };
                cut.push((source, edge.target.as_u32()));
            }
        }
        polls.sort_unstable();
        let cut = Graph::new(root as usize + 1, root, cut).expect("its nodes exist");
        let mut labels = vec![0; function.block_count()];
        for (label, node) in (polls.len()..).zip(cut.reverse_postorder().into_iter().skip(1)) {
            labels[node as usize] = label;
        }
        Self {
            order,
            ranks,
            labels,
            polls,
            ways_in,
            wanted: BTreeSet::new(),
            label: 0,
            loops: false,
            site: None,
            sites: FxHashMap::default(),
            pads: Vec::new(),
        }
    }

    /// Whether a reachable instruction has such an operation.
    pub(crate) fn reaches(&self, function: &Function, wanted: impl Fn(Op) -> bool) -> bool {
        let mut insts = self.order.iter().flat_map(|&block| function.insts(block));
        insts.any(|&inst| wanted(function.op(inst)))
    }

    fn label_of(&self, arm: Arm) -> usize {
        match arm {
            Arm::Start(block) => self.labels[block.index()],
            Arm::AfterPoll(block) => self.polls.partition_point(|&other| other < block),
        }
    }

    /// Asks for an arm to be written, and gives its label.
    fn want(&mut self, arm: Arm) -> usize {
        let (Arm::Start(block) | Arm::AfterPoll(block)) = arm;
        self.wanted.insert((self.ranks[block.index()], arm));
        self.label_of(arm)
    }
}

impl Emitter<'_> {
    /// All of the function's blocks.
    pub(crate) fn body(&mut self) -> Lines {
        let catches = self.control.reaches(self.function, |op| op == Op::Catch);
        // A block can be written before the edge or the landing pad that assigns its parameters.
        for block in self.control.order.clone() {
            for &parameter in self.function.block_parameters(block) {
                self.define(parameter);
            }
        }
        let entry = self.control.want(Arm::Start(Block::ENTRY));
        let mut arms = BTreeMap::new();
        while let Some((_, arm)) = self.control.wanted.pop_first() {
            arms.entry(self.control.label_of(arm)).or_insert_with(|| self.arm(arm, catches));
        }
        if !catches && arms.len() == 1 {
            return arms.into_values().next().unwrap_or_default();
        }
        let mut body = dispatch("pc_", arms.into_iter().collect(), "if");
        if self.control.loops {
            let tree = std::mem::take(&mut body);
            body.suite("while True:", tree);
        }
        let mut lines = Lines::default();
        lines.glue(format_args!("pc_ = {entry}"));
        if !catches {
            lines.append(body);
            return lines;
        }
        lines.open("while True:");
        lines.open("try:");
        lines.glue(format_args!("site_ = {NO_HANDLER}"));
        lines.append(body);
        lines.close();
        lines.suite("except rt_.BaseException as error_:", dispatch("site_", self.pads(), "elif"));
        lines
    }

    fn arm(&mut self, arm: Arm, catches: bool) -> Lines {
        self.control.label = self.control.label_of(arm);
        self.control.site = (!catches || arm == Arm::Start(Block::ENTRY)).then_some(NO_HANDLER);
        self.span = Span::NONE;
        let first = match arm {
            Arm::Start(block) => Some(block),
            Arm::AfterPoll(block) => self.follow(block, 0),
        };
        self.blocks_from(first);
        std::mem::take(&mut self.lines)
    }

    fn blocks_from(&mut self, mut next: Option<Block>) {
        while let Some(block) = next {
            let (&last, others) = self.function.insts(block).split_last().expect("it verified");
            for &inst in others {
                self.begin(block, inst);
                self.operation(inst);
                self.clear_after(inst);
            }
            self.begin(block, last);
            next = self.end(block, last);
        }
    }

    /// Sets the span and the site for an instruction.
    fn begin(&mut self, block: Block, inst: Inst) {
        let (op, span) = (self.function.op(inst), self.function.span(inst));
        let raises = op.properties().raises();
        self.span = if raises { self.line_for_traceback(span) } else { span };
        match self.function.edges(block).last().filter(|edge| edge.kind == EdgeKind::Unwind) {
            Some(edge) if raises && op != Op::Reraise => self.protect(block, inst, edge),
            _ if self.function.handler(block).is_none() && op != Op::Catch => {
                self.set_site(NO_HANDLER);
            }
            _ => {}
        }
    }

    fn protect(&mut self, block: Block, inst: Inst, edge: &Edge) {
        self.control.want(Arm::Start(edge.target));
        let Control { sites, pads, .. } = &mut self.control;
        let site = (edge.target, self.function.arguments(edge).to_vec());
        let index = *sites.entry(site).or_insert_with_key(|site| {
            pads.push(Pad { site: site.clone(), dying: Vec::new() });
            pads.len() - 1
        });
        let unwind = self.function.edges(block).len() - 1;
        pads[index].dying.extend(self.allocation.dying_on(block, unwind));
        pads[index].dying.extend(self.allocation.dying_at(inst));
        self.set_site(index + 1);
    }

    fn set_site(&mut self, site: usize) {
        if self.control.site.replace(site) != Some(site) {
            self.spill();
            self.lines.glue(format_args!("site_ = {site}"));
        }
    }

    /// Writes the instruction that ends a block, and gives the block to write next.
    fn end(&mut self, block: Block, inst: Inst) -> Option<Block> {
        let (op, operands) = (self.function.op(inst), self.function.operands(inst));
        match op {
            Op::Jump => return self.follow(block, 0),
            Op::Branch => {
                let condition = self.take(inst, operands).remove(0);
                self.fork(block, inst, condition.test.clone().unwrap_or(condition.to_string()));
            }
            Op::Next | Op::AsyncNext => {
                let iterator = self.take(inst, operands).remove(0);
                self.spill();
                let item = self.define(self.function.result(inst).expect("it gives an item"));
                // A traceback points at the iterable, and not at the whole head of the loop.
                let starts = |&it: &Inst| matches!(self.function.op(it), Op::Iter | Op::AsyncIter);
                if let Some(start) = self.function.defining_inst(operands[0]).filter(starts) {
                    self.span = self.function.span(start);
                }
                if op == Op::Next {
                    self.statement(format_args!("{item} = rt_.next({iterator}, rt_.DONE)"));
                } else {
                    self.statement(format_args!("async for {item} in rt_.Same({iterator}): break"));
                    self.statement(format_args!("else: {item} = rt_.DONE"));
                }
                self.fork(block, inst, format_args!("{item} is not rt_.DONE"));
            }
            Op::Poll => self.go_round(Arm::AfterPoll(block)),
            Op::Return => self.leave(inst),
            Op::Raise => match &self.surrender(inst)[..] {
                [] => self.statement("raise"),
                parts => self.statement(format_args!("raise {}", join(parts, " from "))),
            },
            Op::Reraise => {
                let exception = self.surrender(inst).remove(0);
                if self.function.handler(block).is_some() {
                    self.statement(format_args!("caught_ = {exception}"));
                    self.clear_after(inst);
                    return self.follow(block, 0);
                }
                // Only a bare `raise` leaves the context and the traceback alone.
                self.statement(format_args!("rt_.set_handled({exception})"));
                self.statement("raise");
            }
            Op::Unreachable => self.statement("raise rt_.unreachable()"),
            _ => {
                self.operation(inst);
                self.clear_after(inst);
                return self.follow(block, 0);
            }
        }
        None
    }

    fn leave(&mut self, inst: Inst) {
        let info = &self.function.info;
        if has_namespace(self.function) && self.evaluates_annotations() {
            self.statement("rt_.evaluate_annotations(ns_)");
        }
        let result = self.surrender(inst).remove(0);
        if self.sets_handled {
            self.lines.glue("handled_ = None");
        }
        if info.execution == Execution::AsyncGenerator {
            self.statement(format_args!("{result}; return"));
        } else {
            self.statement(format_args!("return {result}"));
        }
    }

    fn fork(&mut self, block: Block, inst: Inst, condition: impl Display) {
        let (site, span) = (self.control.site, self.span);
        self.statement(format_args!("if {condition}:"));
        for index in 0..2 {
            if index == 1 {
                self.lines.glue("else:");
            }
            (self.control.site, self.span) = (site, span);
            self.lines.indent();
            self.clear_after(inst);
            let next = self.follow(block, index);
            self.blocks_from(next);
            self.lines.close();
        }
    }

    /// Takes an edge. Gives its target if that is to be written in place.
    fn follow(&mut self, block: Block, index: usize) -> Option<Block> {
        let edge = &self.function.edges(block)[index];
        let dying = self.allocation.dying_on(block, index).to_vec();
        let arguments = self.stable(self.function.arguments(edge));
        self.settle(&dying);
        self.pass(edge.target, arguments, self.holders(&dying));

        if self.control.ways_in[edge.target.index()] == 1 && self.lines.depth() < MAX_BRANCH_DEPTH {
            return Some(edge.target);
        }
        let arm = Arm::Start(edge.target);
        if self.control.label_of(arm) <= self.control.label {
            self.set_site(NO_HANDLER);
            self.go_round(arm);
        } else {
            self.go(arm);
        }
        None
    }

    fn go(&mut self, arm: Arm) {
        self.spill();
        self.lines.glue(format_args!("pc_ = {}", self.control.want(arm)));
    }

    fn go_round(&mut self, arm: Arm) {
        self.go(arm);
        self.control.loops = true;
        self.lines.push("continue", self.line_for_traceback(self.span));
    }

    pub(crate) fn line_for_traceback(&self, span: Span) -> Span {
        if span.is_known() { span } else { Span::of_line(self.function.info.first_line) }
    }

    /// Assigns a block's parameters all at once, then empties the other registers.
    fn pass(&mut self, target: Block, arguments: Vec<Expr>, mut dying: BTreeSet<Register>) {
        let (mut registers, mut sources) = (Vec::new(), Vec::new());
        for (&parameter, argument) in self.function.block_parameters(target).iter().zip(arguments) {
            if self.allocation.use_count(parameter) > 0 {
                let register = self.allocation.register(parameter);
                dying.remove(&register);
                if register.to_string() != argument.text {
                    registers.push(register);
                    sources.push(argument);
                }
            }
        }
        if !registers.is_empty() {
            self.statement(format_args!("{} = {}", join(registers, ", "), join(sources, ", ")));
        }
        self.clear(dying);
    }

    fn pads(&mut self) -> Vec<(usize, Lines)> {
        self.span = Span::NONE;
        self.lines.glue("raise");
        let mut arms = vec![(NO_HANDLER, std::mem::take(&mut self.lines))];
        for Pad { site: (target, arguments), dying } in std::mem::take(&mut self.control.pads) {
            let arguments = self.stable(&arguments);
            self.lines.glue("caught_ = error_");
            self.pass(target, arguments, self.holders(&dying));
            self.go(Arm::Start(target));
            arms.push((arms.len(), std::mem::take(&mut self.lines)));
        }
        arms
    }
}

/// A balanced tree of tests. With `if` as `later`, an arm can fall through to a later one.
fn dispatch(variable: &str, arms: Vec<(usize, Lines)>, later: &str) -> Lines {
    let size = arms.len().div_ceil(FAN_OUT);
    let (mut lines, mut arms, mut keyword) = (Lines::default(), arms.into_iter(), "if");
    loop {
        let mut group: Vec<_> = arms.by_ref().take(size).collect();
        let Some(&(last, _)) = group.last() else { return lines };
        if group.len() == 1 {
            lines.suite(format_args!("{keyword} {variable} == {last}:"), group.remove(0).1);
        } else {
            let body = dispatch(variable, group, later);
            lines.suite(format_args!("{keyword} {variable} <= {last}:"), body);
        }
        keyword = later;
    }
}
