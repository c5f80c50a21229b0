//! Makes the uses of a value that has gained definitions use the right one. They get block
//! parameters on demand, at the iterated dominance frontier of the definitions.

use anabranch_graph::{DominanceFrontiers, DominatorTree, Graph};
use rustc_hash::FxHashMap;

use super::surgery::{EdgeAt, edges_by_id, last_inst};
use crate::function::Function;
use crate::ids::{Block, Inst, Value};

/// Each use comes with its value and its block. `definitions_of` gives what stands for a value at
/// the end of some blocks, one of which is on every path to each use. Dead blocks must be empty.
pub(super) fn mend(
    function: &mut Function,
    mut uses: Vec<(Value, Block, Use)>,
    definitions_of: impl Fn(Value) -> Vec<(Block, Value)>,
) {
    uses.sort_by_key(|it| it.0);
    let graph = function.graph();
    let (tree, edges) = (DominatorTree::new(&graph), edges_by_id(function));
    let mut frontiers = DominanceFrontiers::new(&graph, &tree);
    for group in uses.chunk_by(|a, b| a.0 == b.0) {
        let value = group[0].0;
        let is_live = |it: &(Block, Value)| tree.is_reachable(it.0.as_u32());
        let definitions: FxHashMap<_, _> =
            definitions_of(value).into_iter().filter(is_live).collect();
        let merges = frontiers.iterated(definitions.keys().map(|it| it.as_u32()));
        let merges = merges.iter().map(|&it| (Block::from_u32(it), None)).collect();
        let pending = group.iter().map(|it| (it.1, it.2)).collect();
        Mender { graph: &graph, tree: &tree, edges: &edges, value, definitions, merges, pending }
            .run(function);
    }
}

#[derive(Clone, Copy)]
pub(super) enum Use {
    Operand(Inst, usize),
    /// The index of an edge, and that of the argument.
    Argument(usize, usize),
}

impl Use {
    pub(super) fn user(self, function: &Function, block: Block) -> Inst {
        if let Self::Operand(inst, _) = self { inst } else { last_inst(function, block) }
    }
}

/// Mends the uses of one value.
struct Mender<'a> {
    graph: &'a Graph,
    tree: &'a DominatorTree,
    edges: &'a [EdgeAt],
    value: Value,
    definitions: FxHashMap<Block, Value>,
    /// Where definitions meet, with the parameter once there is one.
    merges: FxHashMap<Block, Option<Value>>,
    pending: Vec<(Block, Use)>,
}

impl Mender<'_> {
    fn run(mut self, function: &mut Function) {
        while let Some((block, place)) = self.pending.pop() {
            let found = self.at_end(function, block);
            match place {
                Use::Operand(inst, at) => function.operands_mut(inst)[at] = found,
                Use::Argument(edge, at) => function.arguments_mut(block, edge)[at] = found,
            }
        }
    }

    /// No operand that needs mending is in a block with a definition, so the end stands for all.
    fn at_end(&mut self, function: &mut Function, block: Block) -> Value {
        let is_known =
            |it: &Block| self.definitions.contains_key(it) || self.merges.contains_key(it);
        let above = self.tree.dominators(block.as_u32()).map(Block::from_u32);
        // A chain of dominators can be far longer than the list of candidates.
        let near = above.take(self.definitions.len() + self.merges.len()).find(is_known);
        let nearest = near.or_else(|| {
            let candidates = self.definitions.keys().chain(self.merges.keys()).copied();
            let above = candidates.filter(|it| self.tree.dominates(it.as_u32(), block.as_u32()));
            above.max_by_key(|it| self.tree.depth(it.as_u32()))
        });
        let nearest = nearest.expect("a definition is on every path");
        if let Some(known) =
            self.definitions.get(&nearest).copied().or_else(|| self.merges[&nearest])
        {
            return known;
        }
        let parameter = function.add_block_parameter(nearest);
        function.set_value_variable(parameter, function.value_variable(self.value));
        self.merges.insert(nearest, Some(parameter));
        let at = function.block_parameters(nearest).len() - 1;
        for &id in self.graph.incoming_edges(nearest.as_u32()) {
            let (source, edge) = self.edges[id as usize];
            function.push_argument(source, edge, self.value);
            self.pending.push((source, Use::Argument(edge, at)));
        }
        parameter
    }
}
