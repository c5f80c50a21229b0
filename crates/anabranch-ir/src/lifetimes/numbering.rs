//! Numbers holders for sets.
//!
//! The variables come first, by their own index. Then come the values that outlast their block. Few
//! do, so the sets at the ends of blocks are dense, and combine in few steps.

use smallvec::SmallVec;

use super::Holder;
use crate::analysis::BitSet;
use crate::function::{Definition, Function};
use crate::ids::{Block, Value, Variable};

#[derive(Clone, Debug)]
pub(crate) struct Numbering {
    variables: usize,
    /// The values that outlast their block, and for each value its place among them.
    lasting: Vec<Value>,
    places: Vec<u32>,
}

const LOCAL: u32 = u32::MAX;

impl Numbering {
    /// `order` has the reachable blocks.
    pub(crate) fn new(function: &Function, order: &[Block]) -> Self {
        let mut places = vec![LOCAL; function.value_count()];
        for &block in order {
            let operands = function.insts(block).iter().flat_map(|&it| function.operands(it));
            let arguments = function.edges(block).iter().flat_map(|it| function.arguments(it));
            for &value in operands.chain(arguments) {
                if home(function, value) != block {
                    places[value.index()] = 0;
                }
            }
        }
        let mut lasting = Vec::new();
        for (index, place) in places.iter_mut().enumerate().filter(|it| *it.1 != LOCAL) {
            *place = lasting.len() as u32;
            lasting.push(Value::from_index(index));
        }
        Self { variables: function.variable_count(), lasting, places }
    }

    /// No number is as high.
    pub(super) fn size(&self) -> usize {
        self.variables + self.lasting.len() + self.places.len()
    }

    #[inline]
    pub(super) fn number(&self, holder: Holder) -> usize {
        match holder {
            Holder::Variable(variable) => variable.index(),
            Holder::Value(value) => match self.places[value.index()] {
                LOCAL => self.variables + self.lasting.len() + value.index(),
                place => self.variables + place as usize,
            },
        }
    }

    /// Whether a holder can be live at the start of a block that does not define it.
    pub(super) fn outlasts_its_block(&self, holder: Holder) -> bool {
        holder.value().is_none_or(|it| self.places[it.index()] != LOCAL)
    }

    pub(crate) fn set(&self, holders: impl Iterator<Item = Holder>) -> BitSet {
        holders.map(|holder| self.number(holder)).collect()
    }

    /// The members of a set, in the order of [`Holder`].
    pub(crate) fn holders(&self, set: &BitSet) -> impl Iterator<Item = Holder> + use<> {
        let holder = |number: usize| match number.checked_sub(self.variables) {
            Some(place) => Holder::Value(match place.checked_sub(self.lasting.len()) {
                Some(index) => Value::from_index(index),
                None => self.lasting[place],
            }),
            None => Holder::Variable(Variable::from_index(number)),
        };
        let mut holders: SmallVec<[_; 8]> = set.iter().map(holder).collect();
        holders.sort();
        holders.into_iter()
    }
}

pub(super) fn home(function: &Function, value: Value) -> Block {
    match function.definition(value) {
        Definition::Parameter(block) => block,
        Definition::Result(inst) => function.block_of(inst),
    }
}
