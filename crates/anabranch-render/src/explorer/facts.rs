//! Live variables and reaching definitions for each line.

use anabranch_ir::Function;
use anabranch_ir::analysis::{Fact, NamedAnalysis};

/// The most facts kept for one function. They grow with its lines times its variables.
const BUDGET: usize = 400_000;

pub(super) struct Line {
    pub(super) number: u32,
    pub(super) live_before: Vec<Fact>,
    pub(super) live_after: Vec<Fact>,
    pub(super) reaching: Vec<Fact>,
}

/// The reachable lines that have code, or `None` if the facts are too many.
pub(super) fn by_line(function: &Function) -> Option<Vec<Line>> {
    let (live, reaching) =
        (NamedAnalysis::Live.run(function), NamedAnalysis::Reaching.run(function));
    let mut left = BUDGET;
    (live.by_line(function).zip(reaching.by_line(function)))
        .filter(|(live, _)| live.reachable)
        .map(|(live, reaching)| {
            left =
                left.checked_sub(live.before.len() + live.after.len() + reaching.before.len())?;
            Some(Line {
                number: live.lines[0],
                live_before: live.before,
                live_after: live.after,
                reaching: reaching.before,
            })
        })
        .collect()
}
