//! The IR view: blocks of instructions.

use anabranch_ir::{self as ir, Block, Function, Inst, Printer};

use super::chains::{chains, edges_between, visibility};
use crate::picture::{Edge, EdgeKind, Node};
use crate::row::{Row, Tint};
use crate::source::tints;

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
        node.entries.extend(node.insts.first());
        node.is_reachable = is_reachable[chain[0]];
        node
    });
    (nodes.collect(), edges_between(&chains, &next, edges))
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
    let mut at = 0;
    for (range, tint) in tints(rest).filter(|(_, tint)| matches!(tint, Tint::Text | Tint::Number)) {
        row.push(Tint::Plain, &rest[at..range.start]);
        at = range.end;
        row.push(tint, &rest[range]);
    }
    row.push(Tint::Plain, &rest[at..]);
    row.number = Some(function.span(inst).line).filter(|&line| line != 0);
    row
}
