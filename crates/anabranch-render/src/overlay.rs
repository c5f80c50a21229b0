//! Writes an analysis on the boxes of a picture.

use std::collections::BTreeSet;

use anabranch_ir::Function;
use anabranch_ir::analysis::{Fact, NamedAnalysis, Paths};
use rustc_hash::FxHashSet;

use crate::options::View;
use crate::picture::Node;

/// Without a limit, generated code would have thousands of facts on each of thousands of boxes.
const MAX_FACTS: usize = 500;

/// What holds on entry to one box.
#[derive(Clone, Debug)]
pub(crate) struct Overlay {
    pub(crate) facts: Vec<String>,
    /// There are more than [`MAX_FACTS`].
    pub(crate) is_cut: bool,
}

/// A box can have several ways in, as a `for` has from above and from its body. Their facts are
/// joined as the analysis would join them.
pub(crate) fn annotate(
    function: &Function,
    analysis: NamedAnalysis,
    view: View,
    nodes: &mut [Node],
) {
    let results = analysis.run(function);
    let has_temporaries = view == View::Ir && analysis == NamedAnalysis::Live;
    let is_shown = |fact: &Fact| has_temporaries || fact.place().is_users(function);
    for node in nodes.iter_mut().filter(|node| node.is_reachable && !node.entries.is_empty()) {
        let entries = node.entries.iter().filter(|&&inst| results.is_reachable(inst));
        let mut ways: Vec<_> = entries.map(|&inst| results.before(inst)).collect();
        if results.paths() == Paths::Must {
            let common = ways.into_iter().reduce(|a, b| a.difference(&a.difference(&b)));
            ways = common.into_iter().collect();
        }
        let all: BTreeSet<Fact> =
            ways.iter().flat_map(|way| way.iter().filter(is_shown).take(MAX_FACTS + 1)).collect();
        let mut seen = FxHashSet::default();
        let labels = all.iter().take(MAX_FACTS).map(|fact| fact.label(function));
        node.facts = Some(Overlay {
            facts: labels.filter(|label| seen.insert(label.clone())).collect(),
            is_cut: all.len() > MAX_FACTS,
        });
    }
}
