//! Cuts decoded instructions into blocks.

use anabranch_graph::{Graph, LoopForest, PostDominatorTree};

use super::arguments::describe;
use super::{Block, CodeGraph, Edge, EdgeKind, Instruction, StackChange};
use crate::Error;
use crate::code::{Code, Stream};
use crate::constants::Constants;
use crate::decode::{self, ProtectedRange, decode_exception_table};
use crate::error::{Fault, Result};
use crate::function::{nested_code, qualname};
use crate::opcode::Operand;
use crate::tables::Opcode;

pub(super) fn graphs(stream: &Stream<'_>) -> Result<Vec<CodeGraph>, Error> {
    let mut constants = Constants::new(stream);
    let mut graphs = Vec::new();
    let mut pending = vec![(stream.root, None)];
    while let Some((raw, definition)) = pending.pop() {
        let blame = |fault: Fault| fault.in_function(&stream.name_of(&raw));
        let code = Code::new(stream, raw).map_err(blame)?;
        let instructions = code.instructions().map_err(blame)?;
        let nested = nested_code(&code, &instructions).into_iter().rev();
        pending.extend(nested.map(|(_, child, definition)| (child, Some(definition))));
        graphs.push(CodeGraph {
            qualname: qualname(&code, definition).map_err(blame)?,
            first_line: raw.first_line,
            python_version: stream.version(),
            blocks: blocks(&code, &instructions, &mut constants).map_err(blame)?,
        });
    }
    Ok(graphs)
}

pub(crate) fn blocks(
    code: &Code<'_>,
    instructions: &[decode::Instruction],
    constants: &mut Constants<'_>,
) -> Result<Vec<Block>> {
    let ranges = decode_exception_table(code.exception_table, instructions, code.bytecode.len())?;
    let starts = block_starts(instructions, &ranges);
    let block_at = |index: u32| starts.partition_point(|&start| start < index);
    let info = |each: &decode::Instruction| code.stream.table.info(code.bytecode, each.offset);

    let mut blocks = Vec::with_capacity(starts.len());
    for bounds in starts.windows(2) {
        let (start, end) = (bounds[0], bounds[1]);
        let decoded = &instructions[start as usize..end as usize];
        let mut shown = Vec::with_capacity(decoded.len());
        for each in decoded {
            let argument = describe(code, each, instructions, constants);
            shown.push(Instruction {
                offset: each.offset,
                name: each.opcode.name(),
                operand: (info(each).operand != Operand::Absent).then_some(each.operand),
                argument: argument.map_err(|fault| fault.at(each.offset))?,
                stack_effect: info(each).effect.of(each.operand, false),
                span: each.span,
            });
        }

        let last = &decoded[decoded.len() - 1];
        let edge = |target, kind| {
            let effect = info(last).effect.of(last.operand, kind != EdgeKind::FallThrough);
            Edge { target: block_at(target), kind, stack: StackChange::Effect(effect) }
        };
        let mut edges = Vec::new();
        if last.falls_through() && (end as usize) < instructions.len() {
            edges.push(edge(end, EdgeKind::FallThrough));
        }
        edges.extend(last.target.map(|target| match last.opcode {
            Opcode::SETUP_FINALLY | Opcode::SETUP_WITH | Opcode::SETUP_ASYNC_WITH => {
                edge(target, EdgeKind::Exception)
            }
            _ => edge(target, EdgeKind::Jump),
        }));
        let covering = ranges.get(ranges.partition_point(|range| range.end <= start));
        edges.extend(covering.filter(|range| range.start <= start).map(|range| Edge {
            target: block_at(range.target),
            kind: EdgeKind::Exception,
            stack: StackChange::Depth(range.depth + 1 + u32::from(range.pushes_offset)),
        }));
        let offset = decoded[0].start;
        blocks.push(Block {
            offset,
            instructions: shown,
            edges,
            is_live: false,
            is_backbone: false,
        });
    }
    mark_live_and_backbone(&mut blocks);
    Ok(blocks)
}

/// The index of each block's first instruction, then the count of instructions.
fn block_starts(instructions: &[decode::Instruction], ranges: &[ProtectedRange]) -> Vec<u32> {
    let mut starts = vec![0, instructions.len() as u32];
    for (instruction, next) in instructions.iter().zip(1..) {
        if instruction.target.is_some() || !instruction.falls_through() {
            starts.push(next);
            starts.extend(instruction.target);
        }
    }
    starts.extend(ranges.iter().flat_map(|range| [range.start, range.end, range.target]));
    starts.sort_unstable();
    starts.dedup();
    starts
}

fn mark_live_and_backbone(blocks: &mut [Block]) {
    let whole = graph_of(blocks, |_| true);
    for node in whole.reverse_postorder() {
        blocks[node as usize].is_live = true;
    }
    let loops = LoopForest::new(&whole);
    let normal = graph_of(blocks, |edge| edge.kind != EdgeKind::Exception);
    for node in PostDominatorTree::new(&normal).backbone() {
        blocks[node as usize].is_backbone = loops.innermost_loop(node).is_none();
    }
}

pub(super) fn graph_of(blocks: &[Block], keep: impl Fn(&Edge) -> bool) -> Graph {
    let edges = blocks.iter().zip(0..).flat_map(|(block, source)| {
        block.edges.iter().filter(|edge| keep(edge)).map(move |edge| (source, edge.target as u32))
    });
    Graph::new(blocks.len(), 0, edges).expect("edges lead to blocks of their own code object")
}
