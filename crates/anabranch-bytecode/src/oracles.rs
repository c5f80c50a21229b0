//! What CPython itself says about its bytecode, held against the lifter: `dis.stack_effect` (from
//! which the tables are generated), `co_stacksize`, and the compiler's proof that a load is safe.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anabranch_ir::analysis::NamedAnalysis;
use anabranch_ir::{Function, Op, verify};

use crate::code::{Code, Stream};
use crate::constants::Constants;
use crate::decode::Instruction;
use crate::function::lift_observed;
use crate::handlers::find_handlers;
use crate::offsets::{self, StackChange};
use crate::tables::Opcode::*;
use crate::tables::TABLES;
use crate::undo::LONGEST_COPY;

#[derive(Debug, Default)]
struct Tally {
    functions: usize,
    depths: usize,
    safe_loads: usize,
}

/// The depth before each instruction, by adding up `dis.stack_effect`.
fn depths_by_dis(code: &Code<'_>) -> HashMap<u32, i64> {
    let instructions = code.instructions().unwrap();
    let mut depths = HashMap::new();
    // These have no one effect: it depends on how the `finally` body was entered.
    let varies = |it: &Instruction| matches!(it.opcode, BEGIN_FINALLY | CALL_FINALLY | POP_FINALLY);
    if instructions.iter().any(varies) {
        return depths;
    }
    let blocks = offsets::build::blocks(code, &instructions, &mut Constants::new(code.stream));
    let blocks = blocks.unwrap();
    let mut pending = vec![(0, 0)];
    while let Some((index, mut depth)) = pending.pop() {
        let block: &offsets::Block = &blocks[index];
        if let Some(&known) = depths.get(&block.instructions[0].offset) {
            assert_eq!(known, depth, "{}: a join at {}", code.name, block.offset);
            continue;
        }
        let mut counted = 0;
        for instruction in &block.instructions {
            depths.insert(instruction.offset, depth);
            counted = instruction.stack_effect;
            // `dis` overlooks the value that starts a generator.
            depth += match instruction.name {
                "RETURN_GENERATOR" => 1,
                "GEN_START" => 0,
                _ => counted,
            };
        }
        pending.extend(block.edges.iter().map(|edge| match edge.stack {
            StackChange::Effect(effect) => (edge.target, depth - counted + effect),
            StackChange::Depth(depth) => (edge.target, depth.into()),
        }));
    }
    depths
}

/// The depths at the instructions that are gone because a copy stands for them. That copy may have
/// had another stack, in another copy of a `finally` body, or none, in a dead handler.
fn depths_of_joined(code: &Code<'_>, depths: &HashMap<u32, i64>) -> BTreeSet<(u32, u32, i64)> {
    let original = code.instructions().unwrap();
    let undone = find_handlers(code, original.clone(), true).unwrap().instructions;
    let left: BTreeSet<_> = undone.iter().map(|it| (it.offset, it.opcode as u32)).collect();
    let is_in_exit = |&index: &usize| {
        let mut rest = original[index..].iter().take(LONGEST_COPY);
        rest.any(|it| matches!(it.opcode, RETURN_VALUE | RAISE_VARARGS | RERAISE))
    };
    let joined = (0..original.len()).filter(is_in_exit).map(|index| &original[index]);
    joined
        .filter(|it| {
            matches!(code.minor(), 10 | 11) && !left.contains(&(it.offset, it.opcode as u32))
        })
        .filter_map(|it| Some((it.opcode as u32, it.operand, *depths.get(&it.offset)?)))
        .collect()
}

/// These take an operand from the instruction before as an immediate, or leave one out, or are the
/// middle of one instruction of CPython's.
fn has_its_own_stack_picture(code: &Code<'_>, instruction: &Instruction) -> bool {
    match instruction.opcode {
        BUILD_CONST_KEY_MAP | CALL_FUNCTION_KW | CALL_KW | MAKE_FUNCTION | MATCH_CLASS => true,
        END_ASYNC_FOR => true,
        // `dis` gives the arguments to `PRECALL`.
        CALL => code.minor() == 11,
        CALL_INTRINSIC_1 => {
            code.stream.table.intrinsics_1[instruction.operand as usize] == "INTRINSIC_TYPEALIAS"
        }
        _ => instruction.is_second_half(),
    }
}

fn check_safe_loads(function: &Function, path: &Path, tally: &mut Tally) {
    let mut facts = None;
    for &inst in function.blocks().flat_map(|block| function.insts(block)) {
        if let Op::LoadBound(variable) = function.op(inst) {
            let facts = facts.get_or_insert_with(|| NamedAnalysis::MaybeUndefined.run(function));
            let (name, span) = (function.variable_name(variable), function.span(inst));
            assert!(!facts.before(inst).contains(variable), "{path:?}: `{name}` at {span}");
            tally.safe_loads += 1;
        }
    }
}

fn check_file(path: &Path, tally: &mut Tally) {
    let bytes = fs::read(path).unwrap();
    let stream = Stream::from_pyc(&bytes).unwrap();
    let mut expected = (None, HashMap::new());
    let module = lift_observed(&stream, |code, instruction, depth| {
        let identity = Some((code.raw.bytecode, code.raw.exception_table));
        if expected.0 != identity {
            expected = (identity, depths_by_dis(code));
        }
        if has_its_own_stack_picture(code, instruction) {
            return;
        }
        let place = format_args!("{path:?}, {} at {}", code.name, instruction.offset);
        assert!(depth <= code.raw.stack_size as usize, "{place}: deeper than co_stacksize");
        if !expected.1.is_empty() {
            let (own, depth) = (expected.1.get(&instruction.offset), depth as i64);
            let as_copy = (instruction.opcode as u32, instruction.operand, depth);
            assert!(
                own == Some(&depth) || depths_of_joined(code, &expected.1).contains(&as_copy),
                "{place}: {depth} deep, and by `dis` {own:?}"
            );
            tally.depths += 1;
        }
    });
    for function in module.unwrap().walk() {
        verify(function).unwrap();
        check_safe_loads(function, path, tally);
        tally.functions += 1;
    }
}

fn check_folder(folder: PathBuf) -> Tally {
    let (mut tally, mut pending) = (Tally::default(), vec![folder]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "pyc") {
            check_file(&path, &mut tally);
        }
    }
    tally
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

#[test]
fn cpython_agrees_on_the_fixtures() {
    let tally = check_folder(fixtures());
    assert!(tally.functions > 400 && tally.depths > 10_000 && tally.safe_loads > 1000, "{tally:?}");
}

#[test]
#[ignore = "scripts/check-bytecode runs it on each standard library"]
fn cpython_agrees_on_a_folder() {
    let tally = check_folder(std::env::var_os("ANABRANCH_PYC").expect("a folder's path").into());
    assert!(tally.depths > 0);
    println!("{tally:?}");
}

#[test]
fn the_fixtures_hold_every_opcode() {
    for table in TABLES {
        let bytes = fs::read(fixtures().join(format!("sample-3.{}.pyc", table.minor))).unwrap();
        let mut unseen: BTreeSet<_> =
            table.opcodes.iter().flatten().map(|info| info.opcode.name()).collect();
        for block in offsets::from_pyc(&bytes).unwrap().iter().flat_map(|graph| &graph.blocks) {
            for instruction in &block.instructions {
                unseen.remove(instruction.name);
            }
        }
        // The first is folded into operands, and the second is only for the interactive prompt.
        unseen.retain(|name| !["EXTENDED_ARG", "PRINT_EXPR"].contains(name));
        // The older compilers remove it.
        unseen.retain(|&name| name != "NOP" || table.minor >= 10);
        // From 3.14 it takes `from __future__ import annotations`.
        unseen.retain(|&name| name != "SETUP_ANNOTATIONS" || table.minor < 14);
        assert!(unseen.is_empty(), "3.{} lacks {unseen:?}", table.minor);
    }
}
