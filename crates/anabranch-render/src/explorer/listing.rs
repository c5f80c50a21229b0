//! A function's IR as rows, and where the parameters of its blocks come from.

use anabranch_ir::{Block, Definition, Function, Inst, Printer, Value};
use serde::Serialize;

use crate::row::{Row, printable};
use crate::views::blocks::{heading, instruction};

pub(super) struct Listing<'a> {
    function: &'a Function,
    pub(super) rows: Vec<Row>,
    row_of_inst: Vec<usize>,
    row_of_block: Vec<usize>,
}

/// A block that has parameters.
#[derive(Serialize)]
pub(super) struct Merge {
    row: usize,
    /// The rows of the instructions that lead to it.
    edges: Vec<usize>,
    parameters: Vec<Parameter>,
}

#[derive(Serialize)]
struct Parameter {
    value: usize,
    variable: Option<String>,
    /// Each distinct argument, with the row that defines it.
    incoming: Vec<(usize, usize)>,
}

impl<'a> Listing<'a> {
    pub(super) fn of(function: &'a Function) -> Self {
        let printer = Printer::new(function);
        let (mut rows, mut row_of_block) = (Vec::new(), Vec::new());
        let mut row_of_inst = vec![0; function.inst_count()];
        for block in function.blocks() {
            row_of_block.push(rows.len());
            rows.push(heading(&printer, block));
            for &inst in function.insts(block) {
                row_of_inst[inst.index()] = rows.len();
                rows.push(instruction(function, &printer, inst));
            }
        }
        Self { function, rows, row_of_inst, row_of_block }
    }

    /// For each row, its box. A heading, and plumbing that has none, go with their block's first.
    pub(super) fn nodes(
        &self,
        node_of_inst: &[Option<usize>],
    ) -> impl Iterator<Item = Option<usize>> {
        self.function.blocks().flat_map(move |block| {
            let nodes = self.function.insts(block).iter().map(|inst| node_of_inst[inst.index()]);
            let first = nodes.clone().flatten().next();
            std::iter::once(first).chain(nodes.map(move |node| node.or(first)))
        })
    }

    /// The rows of whole blocks, given by their instructions.
    pub(super) fn rows_of(&self, insts: &[Inst]) -> Vec<usize> {
        let rows = insts.iter().flat_map(|&inst| {
            let row = self.row_of_inst[inst.index()];
            let heading = self.row_of_block[self.function.block_of(inst).index()];
            (heading + 1 == row).then_some(heading).into_iter().chain([row])
        });
        rows.collect()
    }

    pub(super) fn merges(&self) -> Vec<Merge> {
        let function = self.function;
        let mut ways_in = vec![Vec::new(); function.block_count()];
        for block in function.blocks() {
            let row = self.row_of_block[block.index()] + function.insts(block).len();
            for edge in function.edges(block) {
                ways_in[edge.target.index()].push((row, function.arguments(edge)));
            }
        }
        let merge = |block: Block| {
            let ways_in = &ways_in[block.index()];
            let parameters = function.block_parameters(block).iter().enumerate();
            let parameters = parameters.map(|(index, &value)| {
                self.parameter(
                    value,
                    ways_in.iter().map(|(_, arguments)| arguments[index]).collect(),
                )
            });
            let edges = ways_in.iter().map(|&(row, _)| row).collect();
            Merge { row: self.row_of_block[block.index()], edges, parameters: parameters.collect() }
        };
        function
            .blocks()
            .filter(|&it| !function.block_parameters(it).is_empty())
            .map(merge)
            .collect()
    }

    fn parameter(&self, value: Value, mut arguments: Vec<Value>) -> Parameter {
        arguments.sort_unstable();
        arguments.dedup();
        let row = |value| match self.function.definition(value) {
            Definition::Result(inst) => self.row_of_inst[inst.index()],
            Definition::Parameter(block) => self.row_of_block[block.index()],
        };
        let variable = self.function.value_variable(value);
        Parameter {
            value: value.index(),
            variable: variable.map(|it| printable(self.function.variable_name(it))),
            incoming: arguments.into_iter().map(|it| (it.index(), row(it))).collect(),
        }
    }
}
