//! Continues a path into the callers of a function, which can settle whether it is ever taken.

mod candidates;
mod promises;
mod sites;

pub(super) use self::promises::settle;
pub(super) use self::sites::{CallSite, in_file, is_private};
use crate::search::{Goal, Literal, Refuted, Witness};
use crate::summaries::Expr;

/// How many paths of a callee are put to a caller.
const MAX_ROUNDS: usize = 8;

pub(super) type Answer = Result<Witness, Refuted>;

/// The first witness, or else a proof that needs all that the others do.
pub(super) fn any(answers: impl Iterator<Item = Answer>) -> Answer {
    let mut core = Vec::new();
    for answer in answers {
        match answer {
            Ok(witness) => return Ok(witness),
            Err(Refuted(more)) => core.extend(more),
        }
    }
    core.sort_unstable();
    core.dedup();
    Err(Refuted(core))
}

/// Finds a path to a goal whose needs on entry `outer` can meet, and joins the two paths.
pub(super) fn continue_outwards(
    inner: impl Fn(&Goal) -> Answer,
    mut goal: Goal,
    mut outer: impl FnMut(&[Literal]) -> Answer,
) -> Answer {
    loop {
        let witness = inner(&goal)?;
        let core: Vec<_> = match outer(&witness.precondition) {
            Ok(before) => return Ok(before.followed_by(witness)),
            Err(Refuted(core)) => {
                core.into_iter().map(|index| witness.precondition[index].clone()).collect()
            }
        };
        if core.is_empty() {
            return Err(Refuted(Vec::new()));
        }
        if goal.entry.excluded.contains(&core) || goal.entry.excluded.len() == MAX_ROUNDS {
            return Ok(witness.given_up());
        }
        goal.entry.excluded.push(core);
    }
}

/// Asks about those needs that can be put in other words, and gives a proof in terms of all.
fn reworded(
    needs: &[Literal],
    leaf: impl Fn(&Expr) -> Option<Expr>,
    ask: impl FnOnce(Vec<Literal>) -> Answer,
) -> Answer {
    let kept = needs
        .iter()
        .enumerate()
        .filter_map(|(index, (expr, holds))| Some((index, (expr.substitute(&leaf)?, *holds))));
    let (indices, literals): (Vec<_>, Vec<_>) = kept.unzip();
    ask(literals)
        .map_err(|Refuted(core)| Refuted(core.into_iter().map(|index| indices[index]).collect()))
}

/// Asks about those needs that are about globals alone, and that `matters` picks.
pub(super) fn over_globals(
    needs: &[Literal],
    matters: impl Fn(&Expr) -> bool,
    ask: impl FnOnce(Vec<Literal>) -> Answer,
) -> Answer {
    let needs: Vec<_> = needs
        .iter()
        .map(|it| if matters(&it.0) { it.clone() } else { (Expr::Parameter(0), true) })
        .collect();
    reworded(&needs, |leaf| matches!(leaf, Expr::Global(_)).then(|| leaf.clone()), ask)
}
