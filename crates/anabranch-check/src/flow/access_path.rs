//! A variable or a global with the attributes that follow it, such as `self.cache`.

use anabranch_ir::{Function, Name, Op, Value};
use smallvec::SmallVec;

use super::accesses::{Accesses, Slot};
use super::patterns::producer;

/// Longer chains are not followed.
const MAX_ATTRIBUTES: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct AccessPath {
    pub(crate) root: Slot,
    pub(crate) attributes: SmallVec<[Name; MAX_ATTRIBUTES]>,
}

impl From<Slot> for AccessPath {
    fn from(root: Slot) -> Self {
        Self { root, attributes: SmallVec::new() }
    }
}

impl AccessPath {
    /// The path from which a value is read.
    #[inline]
    pub(crate) fn of(function: &Function, accesses: &Accesses, mut value: Value) -> Option<Self> {
        let mut attributes = SmallVec::new();
        loop {
            match producer(function, value)? {
                (Op::GetAttr(name), &[object]) if attributes.len() < MAX_ATTRIBUTES => {
                    attributes.insert(0, name);
                    value = object;
                }
                (op, _) => return Some(Self { root: accesses.of(op)?.0, attributes }),
            }
        }
    }

    /// The path to which an instruction assigns, or which it deletes.
    #[inline]
    pub(crate) fn written_by(
        function: &Function,
        accesses: &Accesses,
        op: Op,
        operands: &[Value],
    ) -> Option<Self> {
        if let Op::SetAttr(name) | Op::DeleteAttr(name) = op {
            let mut path = Self::of(function, accesses, operands[0])?;
            path.attributes.push(name);
            return Some(path);
        }
        accesses.of(op).filter(|it| it.1.changes_binding()).map(|it| it.0.into())
    }

    /// Whether this is the other path, or leads on from it.
    pub(crate) fn starts_with(&self, other: &Self) -> bool {
        self.root == other.root && self.attributes.starts_with(&other.attributes)
    }

    pub(crate) fn text(&self, function: &Function, accesses: &Accesses) -> String {
        let attributes = self.attributes.iter().map(|&it| function.name(it));
        [accesses.name(function, self.root)]
            .into_iter()
            .chain(attributes)
            .collect::<Vec<_>>()
            .join(".")
    }
}
