//! The pieces of any function, with its handlers as they are: each block that raises to one is
//! guarded by itself, and its handler only jumps.

use anabranch_graph::regions::{Exit, Flow, Guard, GuardKind, Piece, Region, Scope, Test};

use super::{Catch, Code, Step};
use crate::function::{Edge, Function};
use crate::ids::Block;
use crate::syntax::{EdgeKind, Op};

/// Piece `n` starts block `n`.
pub(super) fn flow(function: &Function) -> Flow<Code> {
    let positions = function.graph().positions();
    let mut flow = Flow::new(positions.iter().map(|&position| Piece::at(position)).collect());
    for block in function.reverse_postorder() {
        add_block(function, block, &mut flow);
    }
    flow
}

fn add_block(function: &Function, block: Block, flow: &mut Flow<Code>) {
    let position = flow.pieces[block.index()].position;
    let (&last, rest) = function.insts(block).split_last().expect("verified blocks are not empty");
    let mut targets = Vec::new();
    let mut scope = Scope::OUTSIDE;
    let mut index = block.index();
    // The piece for an edge stands outside any guard, since it may hold a loop's way back.
    for edge in function.edges(block) {
        targets.push(flow.pieces.len() as u32);
        flow.pieces.push(edge_piece(function, edge, position));
        if edge.kind == EdgeKind::Unwind {
            let (guard, first) = (flow.guards.len() as u32, flow.pieces.len() as u32);
            let (kind, second) = (GuardKind::Except(Catch::Later), targets.pop());
            flow.guards.push(Guard {
                kind,
                parent: Scope::OUTSIDE,
                first,
                second,
                holds_loop: false,
            });
            flow.pieces[first as usize - 1].scope = Scope::handler_of(guard);
            scope = Scope::body_of(guard);
        }
    }
    let code = rest.iter().map(|&inst| Region::Leaf(Step::Inst(inst)));
    let is_loop = matches!(function.op(last), Op::Next | Op::AsyncNext);
    let mut code: Vec<_> = code.collect();
    if is_loop {
        flow.pieces[index].code = std::mem::take(&mut code);
    }
    if scope != Scope::OUTSIDE || is_loop && !rest.is_empty() {
        flow.pieces[index].exit = Exit::jump(flow.pieces.len() as u32);
        index = flow.pieces.len();
        flow.pieces.push(Piece { scope, ..Piece::at(position) });
    }
    let piece = &mut flow.pieces[index];
    piece.code.append(&mut code);
    piece.exit = match (function.op(last), &targets[..]) {
        (Op::Branch, &[yes, no]) => {
            Exit::Branch { test: Test::Condition(last), targets: [yes, no], is_loop_test: false }
        }
        (_, &[item, done]) => Exit::Next { iteration: last, targets: [item, done] },
        (Op::Jump, &[target]) => Exit::jump(target),
        (_, &[target]) => {
            piece.code.push(Region::Leaf(Step::Inst(last)));
            Exit::jump(target)
        }
        (op, _) => {
            let step = if op == Op::Return {
                Step::Return(function.operands(last)[0], last)
            } else {
                Step::Inst(last)
            };
            piece.code.push(Region::Stop(step));
            Exit::None
        }
    };
}

fn edge_piece(function: &Function, edge: &Edge, position: u64) -> Piece<Code> {
    let parameters = function.block_parameters(edge.target).iter().copied();
    let moves = parameters.zip(function.arguments(edge).iter().copied());
    let code =
        Vec::from_iter((moves.len() > 0).then(|| Region::Leaf(Step::Assign(moves.collect()))));
    Piece { code, exit: Exit::jump(edge.target.as_u32()), ..Piece::at(position) }
}
