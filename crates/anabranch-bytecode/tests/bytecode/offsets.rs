//! The offset-level graph. `tests/test_bytecode.py` compares it with `dis`.

use anabranch_bytecode::offsets::{self, CodeGraph, EdgeKind, StackChange};

use crate::assemble::*;
use crate::{MINORS, fixture, sample};

fn graph(minor: u8, qualname: &str) -> CodeGraph {
    let graphs = offsets::from_pyc(&fixture(minor)).unwrap();
    graphs.into_iter().find(|graph| graph.qualname == qualname).unwrap()
}

#[test]
fn there_is_a_graph_for_each_function() {
    for minor in MINORS {
        let graphs = offsets::from_pyc(&fixture(minor)).unwrap();
        let module = sample(minor);
        assert!(module.walk().map(|it| &it.info.qualname).eq(graphs.iter().map(|it| &it.qualname)));
    }
}

#[test]
fn a_loop_head_has_an_effect_for_each_way_out() {
    for minor in MINORS {
        let graph = graph(minor, "first_even");
        let head = graph.blocks.iter().find(|it| it.instructions[0].name == "FOR_ITER").unwrap();
        let exhausted = if minor >= 12 { 1 } else { -1 };
        assert_eq!(
            Vec::from_iter(head.edges.iter().map(|edge| (edge.kind, edge.stack))),
            [
                (EdgeKind::FallThrough, StackChange::Effect(1)),
                (EdgeKind::Jump, StackChange::Effect(exhausted))
            ]
        );
        let backbone = graph.blocks.iter().filter(|block| block.is_backbone);
        assert_eq!(Vec::from_iter(backbone.map(|block| block.offset)), [0]);
    }
}

#[test]
fn handlers_are_reached_by_exception_edges() {
    for minor in MINORS {
        let graph = graph(minor, "case_unbound");
        let mut edges = graph.blocks.iter().flat_map(|block| &block.edges);
        let edge = edges.find(|edge| edge.kind == EdgeKind::Exception).unwrap();
        let expected = match minor {
            ..=10 => ("DUP_TOP", StackChange::Effect(6)),
            11.. => ("PUSH_EXC_INFO", StackChange::Depth(1)),
        };
        let handler = &graph.blocks[edge.target];
        assert_eq!((handler.instructions[0].name, edge.stack), expected);
        assert!(handler.is_live && !handler.is_backbone);
    }
}

#[test]
fn dead_blocks_prefixes_and_long_constants() {
    let code =
        [(JUMP_FORWARD, 1), (LOAD_FAST, 0), (EXTENDED_ARG, 0), (LOAD_CONST, 0), (RETURN_VALUE, 0)];
    let constants = vec![sized(b'u', "é".repeat(100).as_bytes())];
    let bytes = Assembly { constants, ..Assembly::new(12, &code) }.bytes();
    let graph = offsets::from_marshalled(&bytes, "3.12".parse().unwrap()).unwrap().remove(0);
    let summary = graph.blocks.iter().map(|it| (it.offset, it.is_live, it.is_backbone));
    assert_eq!(Vec::from_iter(summary), [(0, true, true), (2, false, false), (4, true, true)]);
    let load = &graph.blocks[2].instructions[0];
    assert_eq!((load.offset, &load.argument), (6, &format!("\"{}…", "é".repeat(29))));
    assert_eq!(graph.graph().predecessors(2), [0, 1]);
}
