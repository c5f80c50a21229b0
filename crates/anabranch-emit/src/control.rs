//! Control flow without `goto`.
//!
//! A block with one way in is written where its edge is. Every other block starts an arm of a tree
//! of `if` statements on `pc_`. The arms are in reverse postorder, so a jump forward sets `pc_` and
//! falls through, and only a back edge goes round the loop. Either costs O(log n) tests.
//!
//! One `try` surrounds the tree. `site_` says which unwind edge is in force, and the `except`
//! clause has a landing pad for each, which passes the edge's arguments and sets `pc_`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use anabranch_graph::Graph;
use anabranch_ir::{Block, Edge, EdgeKind, Execution, Function, Inst, Op, Span, Value};
use rustc_hash::FxHashMap;

use crate::emitter::Emitter;
use crate::lifetimes::Register;
use crate::support::has_namespace;
use crate::text::{Expr, Lines, join, tuple};

/// How deeply branches nest in one arm. Python allows 100 levels of indentation.
const MAX_BRANCH_DEPTH: usize = 10;
const FAN_OUT: usize = 4;
const NO_HANDLER: usize = 0;

pub(crate) struct Control {
    /// The reachable blocks in reverse postorder. A block's place here is its label.
    pub(crate) order: Vec<Block>,
    labels: Vec<usize>,
    ways_in: Vec<u32>,
    is_loop_header: Vec<bool>,
    wanted: BTreeSet<usize>,
    /// The label of the arm being written.
    arm: usize,
    loops: bool,
    /// What `site_` is known to hold.
    site: Option<usize>,
    sites: FxHashMap<Site, usize>,
    pads: Vec<Pad>,
    /// Some `poll` puts the arguments of its unwind edge in `saved_`.
    pub(crate) saves_arguments: bool,
}

/// Unwind edges that can share a landing pad.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Site {
    target: Block,
    arguments: Vec<Value>,
    /// A signal arrives on the back edge that follows a `poll`, when the arguments may have left
    /// their registers. So the pad reads copies.
    is_saved: bool,
}

struct Pad {
    site: Site,
    dying: Vec<Value>,
}

impl Control {
    pub(crate) fn new(function: &Function, graph: &Graph) -> Self {
        let order: Vec<_> = graph.reverse_postorder().into_iter().map(Block::from_u32).collect();
        let mut labels = vec![0; function.block_count()];
        order.iter().enumerate().for_each(|(label, block)| labels[block.index()] = label);
        let mut ways_in = vec![0; function.block_count()];
        let mut is_loop_header = vec![false; function.block_count()];
        let mut saves_arguments = false;
        for &block in &order {
            let polls = function.terminator(block).is_some_and(|i| function.op(i) == Op::Poll);
            for edge in function.edges(block) {
                let (target, unwinds) = (edge.target.index(), edge.kind == EdgeKind::Unwind);
                // A handler always has a label.
                ways_in[target] += 1 + u32::from(unwinds);
                is_loop_header[target] |= labels[target] <= labels[block.index()];
                saves_arguments |= polls && unwinds && !function.arguments(edge).is_empty();
            }
        }
        Self {
            order,
            labels,
            ways_in,
            is_loop_header,
            wanted: BTreeSet::from([0]),
            arm: 0,
            loops: false,
            site: None,
            sites: FxHashMap::default(),
            pads: Vec::new(),
            saves_arguments,
        }
    }
}

impl Emitter<'_> {
    /// All of the function's blocks.
    pub(crate) fn body(&mut self) -> Lines {
        let catches = self.has(|op| op == Op::Catch);
        // A block can be written before the edge or the landing pad that assigns its parameters.
        for block in self.control.order.clone() {
            for &parameter in self.function.block_parameters(block) {
                self.define(parameter);
            }
        }
        let mut arms = BTreeMap::new();
        while let Some(label) = self.control.wanted.pop_first() {
            arms.entry(label).or_insert_with(|| self.arm(label, catches));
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
        lines.glue("pc_ = 0");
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

    fn arm(&mut self, label: usize, catches: bool) -> Lines {
        let block = self.control.order[label];
        self.control.arm = label;
        self.control.site = (label == 0 || !catches).then_some(NO_HANDLER);
        if self.control.saves_arguments && self.control.is_loop_header[block.index()] {
            self.lines.glue(format_args!("site_ = saved_ = {NO_HANDLER}"));
            self.control.site = Some(NO_HANDLER);
        }
        self.blocks_from(Some(block));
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
        let needs_line = raises && !span.is_known();
        self.span = if needs_line { Span::of_line(self.function.info.first_line) } else { span };
        match self.function.edges(block).last().filter(|edge| edge.kind == EdgeKind::Unwind) {
            Some(edge) if raises && op != Op::Reraise => self.protect(block, inst, edge),
            _ if self.function.handler(block).is_none() && op != Op::Catch => {
                self.set_site(NO_HANDLER);
            }
            _ => {}
        }
    }

    fn protect(&mut self, block: Block, inst: Inst, edge: &Edge) {
        let arguments = self.function.arguments(edge).to_vec();
        let is_saved = self.function.op(inst) == Op::Poll && !arguments.is_empty();
        if is_saved {
            let copies = tuple(self.stable(&arguments));
            self.statement(format_args!("saved_ = {copies}"));
        }
        let Control { sites, pads, wanted, labels, .. } = &mut self.control;
        let site = Site { target: edge.target, arguments, is_saved };
        let index = *sites.entry(site).or_insert_with_key(|site| {
            pads.push(Pad { site: site.clone(), dying: Vec::new() });
            pads.len() - 1
        });
        wanted.insert(labels[edge.target.index()]);
        let unwind = self.function.edges(block).len() - 1;
        pads[index].dying.extend(self.lifetimes.dying_on(block, unwind));
        pads[index].dying.extend(self.lifetimes.dying_at(inst));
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
                if op == Op::Next {
                    self.statement(format_args!("{item} = rt_.next({iterator}, rt_.DONE)"));
                } else {
                    self.statement(format_args!("async for {item} in rt_.Same({iterator}): break"));
                    self.statement(format_args!("else: {item} = rt_.DONE"));
                }
                self.fork(block, inst, format_args!("{item} is not rt_.DONE"));
            }
            Op::Return => self.leave(inst),
            Op::Raise => match &self.take(inst, operands)[..] {
                [] => self.statement("raise"),
                parts => self.statement(format_args!("raise {}", join(parts, " from "))),
            },
            Op::Reraise => {
                let exception = self.take(inst, operands).remove(0);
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
        let result = self.take(inst, self.function.operands(inst)).remove(0);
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
        let dying = self.lifetimes.dying_on(block, index).to_vec();
        let arguments = self.stable(self.function.arguments(edge));
        self.settle(&dying);
        self.pass(edge.target, arguments, self.holders(&dying));

        let target = edge.target.index();
        if self.control.ways_in[target] == 1 && self.lines.depth() < MAX_BRANCH_DEPTH {
            return Some(edge.target);
        }
        let label = self.control.labels[target];
        self.spill();
        self.control.wanted.insert(label);
        self.lines.glue(format_args!("pc_ = {label}"));
        if label <= self.control.arm {
            self.control.loops = true;
            // A signal handler runs here, and its traceback needs a line.
            let line = Span::of_line(self.function.info.first_line);
            self.lines.push("continue", if self.span.is_known() { self.span } else { line });
        }
        None
    }

    /// Assigns a block's parameters all at once, then empties the other registers.
    fn pass(&mut self, target: Block, arguments: Vec<Expr>, mut dying: BTreeSet<Register>) {
        let (mut registers, mut sources) = (Vec::new(), Vec::new());
        for (&parameter, argument) in self.function.block_parameters(target).iter().zip(arguments) {
            if self.lifetimes.use_count(parameter) > 0 {
                let register = self.lifetimes.register(parameter);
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
        for Pad { site, dying } in std::mem::take(&mut self.control.pads) {
            let arguments = if site.is_saved {
                (0..site.arguments.len()).map(|i| Expr::atom(format_args!("saved_[{i}]"))).collect()
            } else {
                self.stable(&site.arguments)
            };
            self.lines.glue("caught_ = error_");
            self.pass(site.target, arguments, self.holders(&dying));
            if site.is_saved {
                self.lines.glue("saved_ = None");
            }
            self.lines.glue(format_args!("pc_ = {}", self.control.labels[site.target.index()]));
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
