//! The bytecode view: blocks of CPython's instructions, with their offsets in the margin.

use anabranch_bytecode::offsets::{self, Block, CodeGraph, Instruction};

use super::chains::{chains, edges_between, visibility};
use crate::picture::{Edge, EdgeKind, Node, graph_of};
use crate::row::{Row, Tint};

pub(crate) fn build(code: &CodeGraph, exceptions: bool) -> (Vec<Node>, Vec<Edge>) {
    let count = code.blocks.len();
    let mut edges: Vec<Edge> = (code.blocks.iter().enumerate())
        .flat_map(|(from, block)| block.edges.iter().map(move |exit| edge(from, block, exit)))
        .filter(|edge| exceptions || edge.kind != EdgeKind::Exception)
        .collect();
    let shown = graph_of(count, edges.iter().map(|edge| (edge.from, edge.to)));
    let (is_reachable, is_kept) = visibility(&code.graph(), &shown);
    edges.retain(|edge| is_kept[edge.from] && is_kept[edge.to]);

    let unfolded = vec![None; count];
    let kept = chains(&unfolded, |block| is_kept[block]);
    let nodes = kept.iter().flatten().map(|&index| {
        let block = &code.blocks[index];
        let width = block.instructions.iter().map(|inst| inst.name.len()).max().unwrap_or(0);
        let rows = block.instructions.iter().map(|inst| row(inst, width));
        let leaves = block.edges.is_empty();
        Node { is_reachable: is_reachable[index], leaves, ..Node::new(rows.collect()) }
    });
    (nodes.collect(), edges_between(&kept, &unfolded, edges))
}

fn edge(from: usize, block: &Block, exit: &offsets::Edge) -> Edge {
    let is_normal = |edge: &&offsets::Edge| edge.kind != offsets::EdgeKind::Exception;
    if !is_normal(&exit) {
        return Edge::exception(from, exit.target);
    }
    if block.edges.iter().filter(is_normal).count() == 1 {
        return Edge::new(from, exit.target, EdgeKind::Next);
    }
    let name = block.instructions.last().map_or("", |last| last.name);
    let (holds, fails, jumps_if_it_holds) = match name {
        "FOR_ITER" => ("item", "done", false),
        _ if name.contains("IF_TRUE") => ("true", "false", true),
        _ if name.contains("IF_FALSE") => ("true", "false", false),
        _ if name.contains("IF_NONE") => ("None", "not None", true),
        _ if name.contains("IF_NOT_NONE") => ("not None", "None", true),
        _ => ("jump", "no jump", true),
    };
    match (exit.kind == offsets::EdgeKind::Jump) == jumps_if_it_holds {
        true => Edge::new(from, exit.target, EdgeKind::True).labelled(holds),
        false => Edge::new(from, exit.target, EdgeKind::False).labelled(fails),
    }
}

fn row(inst: &Instruction, name_width: usize) -> Row {
    let mut row = Row::new(Tint::Keyword, inst.name).numbered(inst.offset);
    let gap = " ".repeat(name_width - inst.name.len() + 1);
    match (inst.argument.as_str(), inst.operand) {
        ("", None) => {}
        ("", Some(operand)) => row.push(Tint::Number, &format!("{gap}{operand}")),
        (argument, _) => row.push(Tint::Plain, &format!("{gap}{argument}")),
    }
    row
}
