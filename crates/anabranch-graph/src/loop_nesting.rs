//! Which loop holds which node: Havlak, "Nesting of Reducible and Irreducible Loops" (1997), made
//! near-linear as in Ramalingam, "Identifying Loops in Almost Linear Time" (1999).
//!
//! Loops are found innermost first, by searching backwards from the back edges, and each is then
//! collapsed into its header. An edge takes part only once the search has risen to the common
//! ancestor of its ends, so an edge into the side of a nest of loops is looked at once.

use crate::columns::Columns;
use crate::depth_first::DepthFirst;
use crate::{Graph, NONE};

/// What is known of the node that has some depth-first number.
#[derive(Clone, Copy)]
pub(crate) struct Nesting {
    /// The number of the nearest other header whose loop holds this node, or `NONE`.
    pub(crate) enclosing: u32,
    /// How many nodes the loop headed here holds; 0 if this is no header.
    pub(crate) size: u32,
    pub(crate) irreducible: bool,
}

/// By depth-first number. Empty if the live graph has no cycle.
pub(crate) fn find_nesting(graph: &Graph, search: &DepthFirst) -> Vec<Nesting> {
    let (numbers, nodes) = (search.numbers(), search.preorder());
    let is_back_edge = |source: u32, target: u32| {
        search.is_ancestor(numbers[target as usize], numbers[source as usize])
    };
    let is_live = |node: u32| numbers[node as usize] != NONE;
    if !graph
        .edges()
        .iter()
        .any(|&(source, target)| is_live(source) && is_back_edge(source, target))
    {
        return Vec::new();
    }

    // `waiting` and `incoming` head lists of edges, linked through `next`. An edge waits at the
    // common ancestor of its ends. `highest` is the highest such ancestor of an edge into the node
    // or, once it is a header, into its loop.
    let mut table = Columns::new(nodes.len(), NONE);
    let [waiting, incoming, highest, collapsed] = table.split();
    let mut next = vec![NONE; graph.edges().len()];
    let mut path: Vec<u32> = Vec::new();
    for (number, &node) in (0..).zip(nodes) {
        while path.last().is_some_and(|&top| top != search.parents()[number as usize]) {
            path.pop();
        }
        path.push(number);
        for (&target, &edge) in graph.successors(node).iter().zip(graph.outgoing_edges(node)) {
            if !is_back_edge(node, target) {
                let target = numbers[target as usize];
                let common = path[path.partition_point(|&above| above <= target) - 1];
                next[edge as usize] = std::mem::replace(&mut waiting[common as usize], edge);
                highest[target as usize] = highest[target as usize].min(common);
            }
        }
    }

    let mut nesting = vec![Nesting { enclosing: NONE, size: 0, irreducible: false }; nodes.len()];
    let mut pending = path;
    pending.clear();
    for header in (0..nodes.len()).rev() {
        let mut edge = waiting[header];
        while edge != NONE {
            let target = find(collapsed, numbers[graph.edges()[edge as usize].1 as usize]);
            let rest = std::mem::replace(&mut incoming[target], edge);
            edge = std::mem::replace(&mut next[edge as usize], rest);
        }

        let latches = graph.predecessors(nodes[header]).iter().copied();
        pending.extend(latches.filter(|&source| is_back_edge(source, nodes[header])));
        if pending.is_empty() {
            continue;
        }
        nesting[header].size = 1;
        while let Some(node) = pending.pop() {
            let member = find(collapsed, numbers[node as usize]);
            if member == header {
                continue;
            }
            collapsed[member] = header as u32;
            nesting[member].enclosing = header as u32;
            nesting[header].size += nesting[member].size.max(1);
            nesting[header].irreducible |= highest[member] < header as u32;
            highest[header] = highest[header].min(highest[member]);
            let mut edge = incoming[member];
            while edge != NONE {
                pending.push(graph.edges()[edge as usize].0);
                edge = next[edge as usize];
            }
        }
    }
    nesting
}

/// The header of the outermost loop found so far around `number`, or else `number` itself.
fn find(collapsed: &mut [u32], number: u32) -> usize {
    let mut root = number as usize;
    while collapsed[root] != NONE {
        root = collapsed[root] as usize;
    }
    let mut at = number as usize;
    while at != root {
        at = std::mem::replace(&mut collapsed[at], root as u32) as usize;
    }
    root
}
