//! All that the page holds of one function. It is read only when the function is opened.

use std::collections::{BTreeMap, BTreeSet};

use anabranch_check::Finding;
use anabranch_ir::Function;
use anabranch_ir::passes::Pipeline;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::facts;
use super::stages::{Pictures, Stage, Writer, node_of_inst};
use crate::picture::Picture;
use crate::row::printable;
use crate::source::Source;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    stages: Vec<Stage>,
    facts: Option<BTreeMap<u32, [usize; 3]>>,
    long_statements: Vec<(u32, u32)>,
    mentions: BTreeMap<String, BTreeSet<u32>>,
    /// By the index of the finding, and then by stage.
    paths: BTreeMap<usize, Vec<Paths>>,
}

/// The boxes that a witness passes, in each view that can show it.
#[derive(Default, Serialize)]
struct Paths {
    statements: Vec<usize>,
    blocks: Vec<usize>,
}

/// The JSON of a function, whose own findings come with their indices.
pub(super) fn write(
    original: &Function,
    source: Option<&Source<'_>>,
    passes: &Pipeline,
    findings: &[(usize, &Finding)],
) -> String {
    let pictures = Pictures::of(original, source);
    let mut paths = BTreeMap::new();
    let mut passed = Vec::new();
    for &(index, finding) in findings {
        let path = |picture| path(finding, original, picture);
        let statements = pictures.statements.as_ref().map(path).unwrap_or_default();
        let nodes =
            pictures.statements.iter().flat_map(|it| statements.iter().map(|&at| &it.nodes[at]));
        passed.push((index, nodes.flat_map(|node| node.statements.clone()).collect::<Vec<_>>()));
        paths.insert(index, vec![Paths { statements, blocks: path(&pictures.blocks) }]);
    }

    let mut writer = Writer::default();
    let mut stages = vec![writer.stage(original, pictures)];
    let mut function = original.clone();
    for pass in passes.steps() {
        let pictures = pass.run(&mut function).map(|()| Pictures::of(&function, source));
        let picture = pictures.as_ref().ok().and_then(|it| it.statements.as_ref());
        for (index, statements) in &passed {
            let statements = picture.map(|it| path_through(statements, it)).unwrap_or_default();
            paths.entry(*index).or_default().push(Paths { statements, ..Paths::default() });
        }
        stages.push(match pictures {
            Ok(pictures) => writer.stage(&function, pictures),
            Err(error) => Stage::Refused { error: printable(&error.to_string()) },
        });
    }

    let data = Data {
        stages,
        facts: facts::by_line(original, &mut writer.tables),
        long_statements: facts::long_statements(original, source),
        mentions: facts::mentions(original),
        paths,
    };
    writer.tables.finish(&data)
}

/// The boxes that the witness passes, up to the finding itself.
fn path(finding: &Finding, function: &Function, picture: &Picture) -> Vec<usize> {
    let blocks = finding.blocks.iter().filter(|block| block.index() < function.block_count());
    let mut insts: Vec<_> = blocks.flat_map(|&block| function.insts(block)).collect();
    if let Some(last) = insts.iter().rposition(|&&inst| function.span(inst) == finding.span) {
        insts.truncate(last + 1);
    }
    let node_of_inst = node_of_inst(function, picture);
    let start = (!insts.is_empty()).then_some(picture.entry);
    let passed = insts.iter().filter_map(|inst| node_of_inst[inst.index()]);
    let mut nodes: Vec<usize> = start.into_iter().chain(passed).collect();
    nodes.dedup();
    nodes
}

/// The boxes that hold these statements after a pass.
fn path_through(statements: &[usize], picture: &Picture) -> Vec<usize> {
    let nodes = picture.nodes.iter().enumerate();
    let node_of: FxHashMap<usize, usize> =
        nodes.flat_map(|(at, node)| node.statements.iter().map(move |&it| (it, at))).collect();
    let mut nodes: Vec<usize> =
        statements.iter().filter_map(|it| node_of.get(it).copied()).collect();
    nodes.dedup();
    nodes
}
