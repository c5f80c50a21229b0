//! `ssa`: turns variables into values, after Cytron et al., "Efficiently Computing Static Single
//! Assignment Form and the Control Dependence Graph" (1991).
//!
//! 1. [`checks`] finds the reads that can fail. The others lose their check and their unwind edge.
//! 2. [`scope`] finds where variables go out of scope.
//! 3. [`placement`] adds block parameters at iterated dominance frontiers.
//! 4. [`rename`] replaces each access by a value, and leaves a `keep` of the old value wherever a
//!    variable is overwritten, deleted or goes out of scope, so that objects live as in Python.
//!    It marks the assignments that a handler has [`watched`] too.
//! 5. [`prune`] removes the parameters that merge nothing or that nothing uses, markers included.
//!
//! It takes the slot form. Cells and pinned variables stay as they are.

mod checks;
mod placement;
mod prune;
mod rename;
mod scope;
mod watched;

use anabranch_graph::DominatorTree;

use self::watched::Watched;
use super::Refusal;
use crate::editor::aliases::Aliases;
use crate::function::Function;
use crate::ids::Block;
use crate::info::Form;

pub(super) fn run(function: &mut Function) -> Result<(), Refusal> {
    if function.variable_count() > 0 {
        let mut aliases = Aliases::default();
        let order = checks::settle(function, &mut aliases)?;
        if order.len() == 1 {
            rename::run(
                function,
                [(Block::ENTRY, 0)],
                &[Block::ENTRY],
                &[],
                Watched::default(),
                &mut aliases,
            );
        } else {
            promote(function, &order, aliases);
        }
    }
    function.info.form = Form::Ssa;
    Ok(())
}

fn promote(function: &mut Function, order: &[Block], mut aliases: Aliases) {
    let watched = Watched::new(function, order);
    let mut graph = function.graph();
    let ends = scope::find_ends(function, &mut graph, order);
    let mut tree = DominatorTree::new(&graph);
    let parameters = placement::add_parameters(function, &graph, &mut tree);
    let preorder = (tree.preorder().iter())
        .map(|&node| (Block::from_u32(node), tree.depth(node).unwrap_or(0) as usize));
    let unbound = rename::run(function, preorder, &ends, &parameters, watched, &mut aliases);
    if !parameters.is_empty() {
        prune::run(function, &parameters, unbound, aliases);
    }
}
