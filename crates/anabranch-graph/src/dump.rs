//! Everything known about a graph, as text for people.

use std::fmt::{self, Display};

use crate::{
    ControlDependence, DominanceFrontiers, DominatorTree, Graph, LoopForest, PostDominatorTree,
};

impl Graph {
    /// Describes the graph, its order, dominance and loops, calling each node by its `name`.
    /// The text is for reading: its layout may change.
    pub fn dump<N: Display>(&self, name: impl Fn(u32) -> N) -> String {
        let dominators = DominatorTree::new(self);
        let frontiers = DominanceFrontiers::new(self, &dominators);
        let post_dominators = PostDominatorTree::new(self);
        let control = ControlDependence::new(&post_dominators);
        let forest = LoopForest::new(self);
        let names = |nodes: &[u32]| join(nodes.iter().map(|&node| name(node)));
        let arrows = |edges: &mut dyn Iterator<Item = u32>| {
            let ends = edges.map(|edge| self.edges()[edge as usize]);
            join(ends.map(|(source, target)| format!("{} -> {}", name(source), name(target))))
        };

        let text = fmt::from_fn(|f| {
            field(f, "entry", names(&[self.entry()]))?;
            field(f, "exits", names(&self.exits()))?;
            field(f, "dead nodes", names(&self.dead_nodes()))?;
            field(f, "topological order", names(forest.topological_order()))?;
            field(f, "backbone", join(post_dominators.backbone().map(&name)))?;
            for component in self.strongly_connected_components().iter().filter(|it| it.len() > 1) {
                field(f, "strongly connected", names(component))?;
            }
            for node in self.nodes() {
                writeln!(f, "node {}", name(node))?;
                field(f, "  successors", names(self.successors(node)))?;
                field(f, "  predecessors", names(self.predecessors(node)))?;
                let above = dominators.immediate_dominator(node);
                field(f, "  immediate dominator", names(above.as_slice()))?;
                let below = post_dominators.immediate_post_dominator(node);
                field(f, "  immediate post-dominator", names(below.as_slice()))?;
                field(f, "  dominance frontier", names(&frontiers.frontier(node)))?;
                field(f, "  control dependent on", names(&control.controllers(node)))?;
            }
            for found in forest.loops() {
                let kind = if found.is_irreducible() { "irreducible loop" } else { "loop" };
                writeln!(f, "{kind} at {}, depth {}", name(found.header()), found.depth())?;
                field(f, "  body", names(found.body()))?;
                field(f, "  entry edges", arrows(&mut found.entry_edges(self)))?;
                field(f, "  back edges", arrows(&mut found.back_edges(self)))?;
                field(f, "  exit edges", arrows(&mut found.exit_edges(self)))?;
            }
            Ok(())
        });
        text.to_string()
    }
}

fn join(items: impl Iterator<Item = impl Display>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn field(f: &mut fmt::Formatter<'_>, label: &str, value: String) -> fmt::Result {
    if value.is_empty() { Ok(()) } else { writeln!(f, "{label}: {value}") }
}
