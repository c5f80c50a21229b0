//! Gives a function one `return`, at its end.

use super::{Code, Label, Region, Sequence, Step, Tree};
use anabranch_graph::regions::with_stack;

/// Turns each `return` into a jump to the end, and gives the label there if it needs one.
pub(super) fn unify(tree: &mut Tree<Code>) -> Option<Label> {
    let is_return = |region: &Region<Code>| matches!(region, Region::Stop(Step::Return(..)));
    let mut count = 0;
    tree.body.walk(&mut |region| count += usize::from(is_return(region)));
    if count == usize::from(tree.body.last().is_some_and(is_return)) {
        return None;
    }
    let end = tree.add_label();
    redirect(&mut tree.body, end);
    tree.body.extend([Region::Label(end), Region::Stop(Step::ReturnResult)]);
    Some(end)
}

fn redirect(sequence: &mut Sequence<Code>, end: Label) {
    for mut region in sequence.take() {
        if let Region::Stop(Step::Return(value, inst)) = region {
            sequence.extend([Region::Leaf(Step::SetResult(value, inst)), Region::Goto(end)]);
        } else {
            region.sequences_mut().for_each(|part| with_stack(|| redirect(part, end)));
            sequence.push(region);
        }
    }
}
