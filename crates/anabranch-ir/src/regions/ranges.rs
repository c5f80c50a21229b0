//! Finds the loops that a back end can run by counting.

use rustc_hash::FxHashMap;

use super::{Code, Region, Step, Test, Tree};
use crate::function::Function;
use crate::ids::Inst;
use crate::syntax::Op;

/// The `next` of each `For` that takes the items of a `range` instruction from the first on, in
/// order. A loop whose first round has been peeled off is none, nor is one that is entered again.
pub fn counted_loops(function: &Function, tree: &Tree<Code>) -> Vec<Inst> {
    // For each range and each `next`, the innermost loop around it.
    let (mut ranges, mut nexts) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
    let (mut pending, mut loop_count) = (vec![(&tree.body, 0)], 0);
    while let Some((sequence, around)) = pending.pop() {
        for region in sequence.iter() {
            match region {
                &Region::Leaf(Step::Inst(inst)) if function.op(inst) == Op::Range => {
                    ranges.extend(function.result(inst).map(|it| (it, around)));
                }
                Region::For(it) => {
                    let iterator = function.operands(it.iteration)[0];
                    nexts.entry(iterator).or_default().push((it.iteration, around));
                }
                _ => {}
            }
            loop_count += usize::from(region.is_loop());
            let inner = if region.is_loop() { loop_count } else { around };
            pending.extend(region.sequences().map(|it| (it, inner)));
            let mut tests = Vec::from_iter(region.test());
            while let Some(test) = tests.pop() {
                if let Test::After(code, _) = test {
                    pending.push((code, inner));
                }
                tests.extend(test.parts());
            }
        }
    }
    let counted = nexts.iter().filter_map(|(iterator, loops)| match loops[..] {
        [(next, around)] if ranges.get(iterator) == Some(&around) => Some(next),
        _ => None,
    });
    let mut counted: Vec<_> = counted.collect();
    counted.sort_unstable();
    counted
}
