//! The IR view: blocks of instructions.

use anabranch_ir::{self as ir, Block, Constant, Function, Inst, Op, Printer};
use rustc_hash::FxHashMap;

use super::chains::{chains, edges_between, visibility};
use crate::picture::{Edge, EdgeKind, Node, leaves};
use crate::row::{Row, Tint};

/// Under a handler each operation that can raise ends a block. A run of those is one node,
/// and so are the pads of one handler.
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
        let is_alone = |target: &Block| graph.predecessors(target.index() as u32).len() == 1;
        next[block.index()] = continuation(function, block).filter(is_alone).map(Block::index);
    }

    let pads = pads(function);
    let mut following = FxHashMap::default();
    for (pad, catch) in
        pads.iter().enumerate().rev().filter(|&(at, it)| it.is_some() && is_kept[at])
    {
        next[pad] = following.insert(catch, pad);
    }
    edges.retain(|edge| pads[edge.from].is_none() || pads[edge.to].is_none());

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
        let entered = if pads[chain[0]].is_some() { chain } else { &chain[..1] };
        let first = |&block: &usize| function.insts(Block::from_index(block)).first();
        node.entries.extend(entered.iter().filter_map(first));
        node.leaves = leaves(function, &node.insts);
        node.is_reachable = is_reachable[chain[0]];
        node
    });
    (nodes.collect(), edges_between(&chains, &next, edges))
}

/// Where a block goes on that ends only because an operation can raise, or could before a pass.
fn continuation(function: &Function, block: Block) -> Option<Block> {
    let handler = function.handler(block);
    match function.edges(block) {
        [normal, unwind] if unwind.kind == ir::EdgeKind::Unwind => Some(normal.target),
        [jump] if jump.kind == ir::EdgeKind::Next && handler.is_some() => {
            Some(jump.target).filter(|&target| function.handler(target) == handler)
        }
        _ => None,
    }
}

/// Passes put blocks between unwind edges and their `catch`, to merge, store or release values:
/// thousands for a long `try`. Gives each such pad the `catch` block that it leads to.
fn pads(function: &Function) -> Vec<Option<Block>> {
    let catches =
        |block| function.insts(block).first().is_none_or(|&it| function.op(it) == Op::Catch);
    let mut catch_of = vec![None; function.block_count()];
    let mut trail = Vec::new();
    let edges = function.blocks().flat_map(|block| function.edges(block));
    for mut block in edges.filter(|it| it.kind == ir::EdgeKind::Unwind).map(|it| it.target) {
        while let [jump] = function.edges(block)
            && !catches(block)
            && catch_of[block.index()].is_none()
        {
            catch_of[block.index()] = Some(block);
            trail.push(block);
            block = jump.target;
        }
        let catch = catch_of[block.index()].unwrap_or(block);
        trail.drain(..).for_each(|pad| catch_of[pad.index()] = Some(catch));
    }
    catch_of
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
