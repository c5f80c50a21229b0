//! Leaves as few jumps as it can without a flag.
//!
//! What follows an `if` moves into one arm if the other never gets there. Then many a jump leads
//! only to what follows it in any case, and is dropped. Sequences are read from their ends.

use super::tree::{Label, Language, Purpose, Region, Sequence, Test, Tree};
use super::with_stack;

/// Code moves into arms only while it then nests no deeper than this.
const DEEPEST_MOVE: u32 = 24;
/// How deeply an arm is searched for a way to its end.
const DEEPEST_SEARCH: u32 = 6;

/// What is known of a label.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// The last of the labels at its place, which stands for them all.
    same_as: Label,
    /// How many jumps are left.
    pub(super) jumps: u32,
    /// How many loops are around it.
    pub(super) loops: u32,
    pub(super) purpose: Purpose,
}

/// Regions in reverse order, without labels, and how deeply code was moved into them.
struct Tail<L: Language> {
    reversed: Vec<Region<L>>,
    depth: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    Stops,
    Jumps,
    Completes,
}

/// Gives what is known of each label. `purposes` has those that are for more than to skip code.
pub(super) fn simplify<L: Language>(
    tree: &mut Tree<L>,
    purposes: &[(Label, Purpose)],
) -> Vec<Target> {
    let target =
        |label| Target { same_as: Label(label), jumps: 0, loops: 0, purpose: Purpose::Skip };
    let mut targets: Vec<_> = (0..tree.label_count).map(target).collect();
    purposes.iter().for_each(|&(label, purpose)| targets[label.0 as usize].purpose = purpose);
    rewrite(&mut tree.body, Tail::new(), None, 0, &mut targets);
    targets
}

impl<L: Language> Tail<L> {
    fn new() -> Self {
        Self { reversed: Vec::new(), depth: 0 }
    }
}

/// Rewrites a sequence, and appends `tail`, after which `follow` stands. Gives the depth of moves.
fn rewrite<L: Language>(
    sequence: &mut Sequence<L>,
    mut tail: Tail<L>,
    mut follow: Option<Label>,
    loops: u32,
    targets: &mut [Target],
) -> u32 {
    let (mut fixed, mut deepest) = (Vec::new(), 0);
    for mut region in sequence.take().into_iter().rev() {
        let next = follow.filter(|_| tail.reversed.is_empty());
        match &mut region {
            &mut Region::Label(label) => {
                if let Some(same) = next {
                    targets[label.0 as usize].same_as = same;
                } else {
                    targets[label.0 as usize].loops = loops;
                    fixed.append(&mut tail.reversed);
                    fixed.push(region);
                    (follow, deepest) = (Some(label), deepest.max(std::mem::take(&mut tail.depth)));
                }
                continue;
            }
            Region::Goto(label) => {
                let Target { same_as, purpose, .. } = targets[label.0 as usize];
                if next == Some(same_as) {
                    continue;
                }
                let target = &mut targets[same_as.0 as usize];
                (target.jumps, target.purpose) = (target.jumps + 1, target.purpose.max(purpose));
                *label = same_as;
            }
            _ => with_stack(|| rewrite_parts(&mut region, &mut tail, follow, loops, targets)),
        }
        tail.reversed.push(region);
    }
    fixed.append(&mut tail.reversed);
    fixed.reverse();
    sequence.0 = fixed;
    deepest.max(tail.depth)
}

/// Rewrites the sequences in a region, one of which may take `tail`.
fn rewrite_parts<L: Language>(
    region: &mut Region<L>,
    tail: &mut Tail<L>,
    follow: Option<Label>,
    loops: u32,
    targets: &mut [Target],
) {
    if let Some(test) = region.test_mut() {
        test.for_each_code(&mut |code| _ = rewrite(code, Tail::new(), None, loops, targets));
    }
    let can_move = !tail.reversed.is_empty() && tail.depth < DEEPEST_MOVE;
    let jumps = |part: &Sequence<L>| can_move && ending(part, DEEPEST_SEARCH) == Ending::Jumps;
    let taker = match &*region {
        Region::If(it) if matches!(&it.test, Test::Condition(it) if L::is_clause(it)) => None,
        Region::If(it) if jumps(&it.then) => Some(1),
        Region::If(it) if jumps(&it.orelse) => Some(0),
        Region::Try(it) if it.finalbody.is_none() && it.handler.as_ref().is_some_and(jumps) => {
            Some(2)
        }
        _ => None,
    };
    let mut moved = taker.map(|_| std::mem::replace(tail, Tail::new()));
    let next = follow.filter(|_| tail.reversed.is_empty());
    let is_loop = region.is_loop();
    // Nothing but the end of the statement may come after a part that `next` follows.
    let (has_orelse, finalbody) = match &*region {
        Region::Try(it) => {
            let index = 2 + usize::from(it.handler.is_some());
            (!it.orelse.is_empty() || taker.is_some(), it.finalbody.as_ref().map(|_| index))
        }
        _ => (false, None),
    };
    for (index, part) in region.sequences_mut().enumerate() {
        let is_body = index == 0;
        let own = moved.take_if(|_| taker == Some(index)).unwrap_or_else(Tail::new);
        let next =
            next.filter(|_| !(is_body && (is_loop || has_orelse)) && finalbody != Some(index));
        let depth = rewrite(part, own, next, loops + u32::from(is_body && is_loop), targets);
        tail.depth = tail.depth.max(depth + u32::from(taker == Some(index)));
    }
}

fn ending<L: Language>(sequence: &Sequence<L>, depth: u32) -> Ending {
    match sequence.last() {
        Some(Region::Goto(_)) => Ending::Jumps,
        Some(Region::Stop(_) | Region::Reraise | Region::Break | Region::Continue) => Ending::Stops,
        Some(Region::If(it)) if depth > 0 => match ending(&it.then, depth - 1) {
            Ending::Completes => Ending::Completes,
            then => then.max(ending(&it.orelse, depth - 1)),
        },
        _ => Ending::Completes,
    }
}
