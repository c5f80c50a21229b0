//! The IR view: blocks of instructions.

use anabranch_graph::Graph;
use anabranch_ir::{self as ir, Block, Constant, Function, Inst, Op, Printer};
use rustc_hash::FxHashMap;

use super::chains::{chains, edges_between, visibility};
use crate::picture::{Edge, EdgeKind, Node, leaves};
use crate::row::{Row, Tint};

/// Under a handler each operation that can raise ends a block. A run of those is one node.
pub(crate) fn build(function: &Function, exceptions: bool) -> (Vec<Node>, Vec<Edge>) {
    let graph = function.graph();
    let shown = if exceptions { &graph } else { &function.graph_without_exceptions() };
    let (is_reachable, is_kept) = visibility(&graph, shown);

    let mut edges = Vec::new();
    let mut next = vec![None; function.block_count()];
    for block in function.blocks().filter(|block| is_kept[block.index()]) {
        for edge in function.edges(block).iter().filter(|edge| is_kept[edge.target.index()]) {
            let (from, to) = (block.index(), edge.target.index());
            edges.push(match edge.kind {
                ir::EdgeKind::Next => Edge::new(from, to, EdgeKind::Next),
                ir::EdgeKind::True | ir::EdgeKind::Item => {
                    Edge::new(from, to, EdgeKind::True).labelled(edge.kind.word())
                }
                ir::EdgeKind::False | ir::EdgeKind::Done => {
                    Edge::new(from, to, EdgeKind::False).labelled(edge.kind.word())
                }
                ir::EdgeKind::Unwind if exceptions => Edge::exception(from, to),
                ir::EdgeKind::Unwind => continue,
            });
        }
        if let [normal, unwind] = function.edges(block)
            && unwind.kind == ir::EdgeKind::Unwind
            && graph.predecessors(normal.target.index() as u32).len() == 1
        {
            next[block.index()] = Some(normal.target.index());
        }
    }

    let runs = chains(&next, |block| is_kept[block]);
    let is_pad = gather_pads(function, &graph, &runs, &mut next);

    let printer = Printer::new(function);
    let chains = chains(&next, |block| is_kept[block]);
    let nodes = chains.iter().map(|chain| {
        let mut node = Node::new(Vec::new());
        for block in chain.iter().map(|&index| Block::from_index(index)) {
            node.rows.push(heading(&printer, block));
            for &inst in function.insts(block) {
                node.rows.push(instruction(function, &printer, inst));
                node.insts.push(inst);
            }
        }
        let entered = if is_pad[chain[0]] { chain } else { &chain[..1] };
        let first = |&block: &usize| function.insts(Block::from_index(block)).first();
        node.entries.extend(entered.iter().filter_map(first));
        node.leaves = leaves(function, &node.insts);
        node.is_reachable = is_reachable[chain[0]];
        node
    });
    (nodes.collect(), edges_between(&chains, &next, edges))
}

/// A pass may put a block on each unwind edge, to store or release something on the way to the
/// handler. Chains those that lead from one run to one handler, and tells which blocks are such.
fn gather_pads(
    function: &Function,
    graph: &Graph,
    runs: &[Vec<usize>],
    next: &mut [Option<usize>],
) -> Vec<bool> {
    let mut is_pad = vec![false; next.len()];
    for run in runs {
        let mut latest = FxHashMap::default();
        let edges = run.iter().flat_map(|&block| function.edges(Block::from_index(block)));
        for pad in edges.filter(|edge| edge.kind == ir::EdgeKind::Unwind).map(|edge| edge.target) {
            if let [onward] = function.edges(pad)
                && onward.kind == ir::EdgeKind::Next
                && graph.predecessors(pad.index() as u32).len() == 1
                && function.op(function.insts(pad)[0]) != Op::Catch
            {
                is_pad[pad.index()] = true;
                if let Some(earlier) = latest.insert(onward.target, pad.index()) {
                    next[earlier] = Some(pad.index());
                }
            }
        }
    }
    is_pad
}

pub(crate) fn heading(printer: &Printer<'_>, block: Block) -> Row {
    Row::new(Tint::Muted, &format!("{}:", printer.block(block)))
}

/// An instruction, with its source line in the margin.
pub(crate) fn instruction(function: &Function, printer: &Printer<'_>, inst: Inst) -> Row {
    let text = printer.inst(inst).to_string();
    let word = function.op(inst).word();
    let results = match function.result(inst) {
        Some(_) => text.find(&format!("= {word}")).map_or(0, |at| at + 2),
        None => 0,
    };
    let (results, rest) = text.split_at(results);
    let rest = rest.strip_prefix(word).unwrap_or(rest);

    let mut row = Row::new(Tint::Plain, &format!("  {results}"));
    row.push(Tint::Keyword, word);
    let tint = match function.result(inst).and_then(|value| function.constant_of(value)) {
        Some(Constant::Str(_) | Constant::Bytes(_)) => Tint::Text,
        Some(_) => Tint::Number,
        None => Tint::Plain,
    };
    row.push(tint, rest);
    row.number = Some(function.span(inst).line).filter(|&line| line != 0);
    row
}
