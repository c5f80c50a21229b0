//! What reaches what: live and dead nodes, exits, descendants and components.

use crate::depth_first::DepthFirst;
use crate::{Graph, NONE};

impl Graph {
    /// The nodes that the entry reaches, itself included, in ascending order.
    pub fn live_nodes(&self) -> Vec<u32> {
        let search = DepthFirst::new(self);
        self.nodes().filter(|&node| search.numbers()[node as usize] != NONE).collect()
    }

    /// The nodes that the entry does not reach, in ascending order.
    pub fn dead_nodes(&self) -> Vec<u32> {
        let search = DepthFirst::new(self);
        self.nodes().filter(|&node| search.numbers()[node as usize] == NONE).collect()
    }

    /// The live nodes after which control [can leave](Self::is_exit), in ascending order.
    pub fn exits(&self) -> Vec<u32> {
        let mut exits = self.live_nodes();
        exits.retain(|&node| self.is_exit(node));
        exits
    }

    /// The other nodes that `node` reaches, nearest first.
    pub fn descendants(&self, node: u32) -> Vec<u32> {
        self.descendants_along(node, |_| true)
    }

    /// The same, over only the edges whose ids `follow` accepts.
    pub fn descendants_along(&self, node: u32, mut follow: impl FnMut(u32) -> bool) -> Vec<u32> {
        let mut seen = vec![false; self.node_count()];
        let mut found = vec![node];
        let mut visited = 0;
        while let Some(&source) = found.get(visited) {
            visited += 1;
            for (&next, &edge) in self.successors(source).iter().zip(self.outgoing_edges(source)) {
                if next != node && !seen[next as usize] && follow(edge) {
                    seen[next as usize] = true;
                    found.push(next);
                }
            }
        }
        found.remove(0);
        found
    }

    /// The strongly connected components of all nodes, live or dead. Each lists its nodes in
    /// ascending order, and comes before the components that it reaches.
    pub fn strongly_connected_components(&self) -> Vec<Vec<u32>> {
        // Kosaraju's method. An added root lets one search cover the dead nodes too.
        let root = self.node_count() as u32;
        let edges = self.edges().iter().copied().chain(self.nodes().map(|node| (root, node)));
        let rooted = Graph::from_valid_edges(self.node_count() + 1, root, edges.collect());
        let mut placed = vec![false; self.node_count()];
        let mut components = Vec::new();
        for &first in &rooted.reverse_postorder()[1..] {
            if std::mem::replace(&mut placed[first as usize], true) {
                continue;
            }
            let mut component = vec![first];
            let mut visited = 0;
            while let Some(&member) = component.get(visited) {
                visited += 1;
                let sources = self.predecessors(member).iter();
                component.extend(
                    sources.filter(|&&it| !std::mem::replace(&mut placed[it as usize], true)),
                );
            }
            component.sort_unstable();
            components.push(component);
        }
        components
    }
}
