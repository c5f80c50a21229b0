//! What each instruction changes and reads, as channels that join the two.

use rustc_hash::FxHashSet;

use super::changes::{Call, changes_free_variable};
use super::objects::{Location, Locations, Objects, Root};
use crate::{Inst, Op};

/// A read sees a change if they share one of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Channel {
    Of(Location),
    AnyPartOf(Root),
}

impl Objects<'_> {
    /// What the closures among these values change when they run.
    fn changed_by_closures(&self, objects: impl Iterator<Item = Location>) -> Vec<Location> {
        let function = self.function;
        let mut changed = Vec::new();
        for (root, _) in objects {
            let Root::Made(inst) = root else { continue };
            let Op::MakeFunction(child) = function.op(inst) else { continue };
            let child = function.child(child);
            for (free, &cell) in child.free_variables().zip(function.operands(inst)) {
                if changes_free_variable(child, child.variable_name(free)) {
                    for (root, _) in self.of(cell) {
                        changed.extend(self.held_by((root, None)));
                        changed.extend(if let Root::Cell(it) = root {
                            Some((Root::Nonlocal(it), None))
                        } else {
                            None
                        });
                    }
                }
            }
        }
        changed
    }

    pub(super) fn changed_by(&self, inst: Inst) -> FxHashSet<Channel> {
        let function = self.function;
        let (mut changed, consumed) = (self.changed(inst), self.consumed(inst));
        // A generator runs as its items are taken.
        changed.extend(self.changed_by_closures(consumed.iter().flat_map(|&it| self.held_by(it))));
        changed.extend(consumed);
        match (function.op(inst), Call::of(function, inst)) {
            (Op::StoreGlobal(name) | Op::DeleteGlobal(name), _) => {
                changed.push((Root::Binding(name), None))
            }
            (Op::Store(variable) | Op::Delete(variable), _) if !function.is_private(variable) => {
                changed.push((Root::Cell(variable), None))
            }
            (_, Some(call)) => {
                changed.extend(self.changed_by_closures(
                    function.operands(inst).iter().flat_map(|&it| self.of(it)),
                ));
                // A function that is called only for its effect.
                if !self.has_use(inst) && call.name != "print" && call.receiver.is_none() {
                    changed.extend(
                        call.arguments
                            .iter()
                            .flat_map(|&it| self.of(it))
                            .filter(|it| self.mutable.contains(it)),
                    );
                }
            }
            _ => {}
        }
        changed.into_iter().flat_map(|it| [Channel::Of(it), Channel::AnyPartOf(it.0)]).collect()
    }

    pub(super) fn read_by(&self, inst: Inst) -> FxHashSet<Channel> {
        let (function, operands) = (self.function, self.function.operands(inst));
        let receivers = self.calls(inst).into_iter().filter_map(|it| it.receiver);
        let wholly_read = match function.op(inst) {
            Op::GetAttr(_)
            | Op::Is
            | Op::IsNot
            | Op::Keep
            | Op::Release
            | Op::Check(_)
            | Op::MakeFunction(_) => &[],
            Op::SetAttr(_) | Op::DeleteAttr(_) => &operands[1..],
            _ => operands,
        };
        let mut pending: Vec<_> =
            wholly_read.iter().copied().chain(receivers).flat_map(|it| self.of(it)).collect();
        pending.extend(self.seen_in_frame(inst));
        let mut read = Locations::new();
        while let Some(location) = pending.pop() {
            if read.insert(location) {
                pending.extend(self.held_by(location));
            }
        }
        match function.op(inst) {
            Op::GetAttr(name) => {
                read.extend(self.of(operands[0]).map(|(root, first)| (root, first.or(Some(name)))))
            }
            Op::LoadGlobal(name) => _ = read.insert((Root::Binding(name), None)),
            Op::Load(variable) | Op::LoadBound(variable) => {
                _ = read.insert((Root::Nonlocal(variable), None))
            }
            _ => {}
        }
        let channels = |(root, name): Location| match name {
            Some(_) => [Channel::Of((root, name)), Channel::Of((root, None))],
            None => [Channel::AnyPartOf(root); 2],
        };
        read.into_iter().flat_map(channels).collect()
    }
}
