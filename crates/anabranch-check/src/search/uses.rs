//! Tables of what uses each value, and of what can change it.

use anabranch_ir::{Block, Constant, Function, Inst, Name, Op, UnaryOp, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::accesses::{Action, Slot};
use crate::flow::Flow;
use crate::patterns::{global_name, producer};

/// Whether the symbolic machine looks at all the operands of an operation. Calls aside.
pub(super) fn is_interpreted(op: Op) -> bool {
    use Op::*;
    matches!(op, Branch | Truth | Not | Compare(_) | Is | IsNot | In | NotIn | Iter | Next)
        || matches!(
            op,
            IsSequence | IsMapping | MatchClass(..) | Length | Binary(_) | InPlace(_) | GetItem
        )
        || matches!(op, Unary(UnaryOp::Negate) | GetAttr(_) | SetAttr(_) | DeleteAttr(_))
        || matches!(
            op,
            Tuple | List | ListToTuple | Set | Dict | Slice | Unpack(_) | ExceptionMatches
        )
        || changes_container(op)
        || handles_exception(op)
}

pub(super) fn changes_container(op: Op) -> bool {
    use Op::*;
    matches!(op, SetItem | DeleteItem | ListAppend | ListExtend | SetAdd | SetUpdate)
        || matches!(op, DictUpdate | MergeKeywords | GetSpecial(_) | InPlace(_))
}

pub(super) fn handles_exception(op: Op) -> bool {
    use Op::*;
    matches!(op, Catch | Raise | Reraise | PushHandled | PopHandled | SplitGroup)
}

/// Whether an operation runs code that is given its operands.
fn hands_over(op: Op) -> bool {
    use Op::*;
    matches!(op, Call(_) | CallSpread | CallExit | Yield | YieldFrom | Await(_) | AsyncNext)
}

fn is_slice(function: &Function, key: Value) -> bool {
    matches!(producer(function, key), Some((Op::Slice, _)))
        || matches!(function.constant_of(key), Some(Constant::Slice(_)))
}

/// Values that may be one object, or one inside the other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct AliasClass(u32);

#[derive(Default)]
pub(super) struct Uses {
    counts: Vec<u8>,
    called: FixedBitSet,
    /// Each instruction's index in its block.
    pub(super) indices: Vec<u32>,
    /// For each block parameter, the blocks that pass to it and what they pass.
    pub(super) arguments: FxHashMap<Value, SmallVec<[(Block, Value); 2]>>,
    /// For each slot, the instructions that bind or unbind it.
    pub(super) writes: Vec<SmallVec<[Inst; 2]>>,
    pub(super) attribute_writes: FxHashMap<Name, SmallVec<[Inst; 2]>>,
    pub(super) exception_handling: Vec<Inst>,
    /// The instructions that run other code.
    pub(super) calls: Vec<Inst>,
    /// A union-find forest over the values, then the slots, then the names of attributes.
    aliases: Vec<u32>,
    /// Sorted. Each instruction that may change an object, and the operand that leads to it.
    changes: Vec<(AliasClass, Inst, Value)>,
    /// Sorted. The stores of objects that may have another name.
    aliasing_stores: Vec<(AliasClass, Inst)>,
}

impl Uses {
    pub(super) fn new(function: &Function, flow: &Flow, receiver: Option<Slot>) -> Self {
        let (values, slots) = (function.value_count(), flow.accesses.slot_count());
        let mut uses = Self {
            counts: vec![0; values],
            called: FixedBitSet::with_capacity(values),
            indices: vec![0; function.inst_count()],
            writes: vec![SmallVec::new(); slots],
            aliases: (0..(values + slots + function.name_count()) as u32).collect(),
            ..Self::default()
        };
        for access in &flow.accesses.list {
            if access.action == Action::Write || access.action.unbinds() {
                uses.writes[access.slot.index()].push(access.inst);
            }
            let stored = function.operands(access.inst).first().copied();
            if let Some(value) = function.result(access.inst).or(stored) {
                uses.unite(function, value, values + access.slot.index());
            }
        }
        let mut changed = Vec::new();
        let mut attributes = Vec::new();
        for &block in &flow.routes.order {
            for (index, &inst) in (0..).zip(flow.routes.insts(function, block)) {
                uses.indices[inst.index()] = index;
                uses.add(function, inst, &mut changed);
                uses.add_aliases(function, inst, receiver);
                if let Op::GetAttr(_) = function.op(inst) {
                    attributes.extend(function.result(inst).zip(function.operands(inst).first()));
                }
            }
            for edge in flow.routes.edges(function, block) {
                let parameters = function.block_parameters(edge.target);
                for (&parameter, &argument) in parameters.iter().zip(function.arguments(edge)) {
                    uses.count(argument);
                    uses.arguments.entry(parameter).or_default().push((block, argument));
                    uses.unite(function, argument, parameter.index());
                }
            }
        }
        for node in 0..uses.aliases.len() {
            uses.aliases[node] = uses.root(node);
        }

        // `add = items.append` and then `add(…)` changes `items`.
        let mut owners = FxHashMap::<AliasClass, SmallVec<[AliasClass; 2]>>::default();
        attributes.retain(|&(attribute, _)| !uses.is_called(attribute));
        for (attribute, &object) in attributes {
            let known = owners.entry(uses.class(attribute)).or_default();
            known.extend(Some(uses.class(object)).filter(|class| !known.contains(class)));
        }
        for (inst, operand) in changed {
            let is_callee = uses.is_called(operand) && function.operands(inst)[0] == operand;
            let classes = match producer(function, operand) {
                Some((Op::GetAttr(_), &[object])) if is_callee => {
                    [uses.class(object)].into_iter().collect()
                }
                _ if is_callee => owners.get(&uses.class(operand)).cloned().unwrap_or_default(),
                _ => [uses.class(operand)].into_iter().collect(),
            };
            uses.changes.extend(classes.into_iter().map(|class| (class, inst, operand)));
        }
        uses.changes.sort_unstable();
        for store in flow.accesses.list.iter().filter(|access| access.action == Action::Write) {
            let value = function.operands(store.inst)[0];
            let is_new = match producer(function, value) {
                Some((Op::Const(_), _)) => continue,
                Some((Op::Call(_), operands)) => {
                    global_name(function, operands[0]) != Some("super")
                }
                Some((Op::GetItem, operands)) => is_slice(function, operands[1]),
                Some((op, _)) => {
                    matches!(op, Op::Binary(_) | Op::Concat | Op::Format(_) | Op::CallSpread)
                }
                None => false,
            };
            if !is_new || uses.counts[value.index()] > 1 {
                uses.aliasing_stores.push((uses.class(value), store.inst));
            }
        }
        uses.aliasing_stores.sort_unstable();
        uses
    }

    fn count(&mut self, value: Value) {
        self.counts[value.index()] = self.counts[value.index()].saturating_add(1);
    }

    fn add(&mut self, function: &Function, inst: Inst, changed: &mut Vec<(Inst, Value)>) {
        let (op, operands) = (function.op(inst), function.operands(inst));
        if op != Op::Keep {
            operands.iter().for_each(|&operand| self.count(operand));
        }
        match op {
            Op::Call(_) | Op::CallSpread => self.called.insert(operands[0].index()),
            Op::SetAttr(name) | Op::DeleteAttr(name) => {
                self.attribute_writes.entry(name).or_default().push(inst);
            }
            _ if handles_exception(op) => self.exception_handling.push(inst),
            _ => {}
        }
        if hands_over(op) {
            self.calls.push(inst);
        }
        let count = match op {
            Op::InPlace(_) | Op::SetItem | Op::DeleteItem => 1,
            Op::Set | Op::Dict => operands.len(),
            _ if hands_over(op) || changes_container(op) => operands.len(),
            _ => 0,
        };
        let objects = operands[..count].iter().filter(|&&it| function.constant_of(it).is_none());
        changed.extend(objects.map(|&object| (inst, object)));
    }

    fn add_aliases(&mut self, function: &Function, inst: Inst, receiver: Option<Slot>) {
        let operands = function.operands(inst);
        let slots = function.value_count();
        let names = slots + self.writes.len();
        let sources = match (function.op(inst), function.result(inst)) {
            (Op::GetAttr(name), Some(value)) => {
                return self.unite(function, value, names + name.index());
            }
            (Op::SetAttr(name), _) => {
                return self.unite(function, operands[1], names + name.index());
            }
            (Op::SetItem | Op::ListAppend | Op::ListExtend | Op::SetAdd, _) => {
                return self.unite(function, operands[operands.len() - 1], operands[0].index());
            }
            (Op::Tuple | Op::List | Op::ListToTuple | Op::Unpack(_) | Op::Iter | Op::Next, _) => {
                operands
            }
            (Op::GetItem, _) if is_slice(function, operands[1]) => return,
            (Op::GetItem | Op::InPlace(_), _) => &operands[..1],
            (Op::Call(_), Some(result)) => match (global_name(function, operands[0]), receiver) {
                (Some("enumerate" | "zip"), _) => &operands[1..],
                (Some("super"), Some(receiver)) => {
                    return self.unite(function, result, slots + receiver.index());
                }
                _ => return,
            },
            _ => return,
        };
        let Some(first) = function.result(inst) else { return };
        for value in sources.iter().copied().chain(function.results(inst)) {
            self.unite(function, value, first.index());
        }
    }

    fn root(&mut self, node: usize) -> u32 {
        let mut node = node as u32;
        while self.aliases[node as usize] != node {
            let above = self.aliases[self.aliases[node as usize] as usize];
            self.aliases[node as usize] = above;
            node = above;
        }
        node
    }

    fn unite(&mut self, function: &Function, value: Value, node: usize) {
        if function.constant_of(value).is_none() {
            let (a, b) = (self.root(value.index()), self.root(node));
            self.aliases[a as usize] = b;
        }
    }

    pub(super) fn class(&self, value: Value) -> AliasClass {
        AliasClass(self.aliases[value.index()])
    }

    /// What may change the objects of a class.
    pub(super) fn changes(&self, class: AliasClass) -> impl Iterator<Item = (Inst, Value)> {
        let from = &self.changes[self.changes.partition_point(|change| change.0 < class)..];
        from.iter().take_while(move |change| change.0 == class).map(|change| (change.1, change.2))
    }

    pub(super) fn aliasing_stores(&self, class: AliasClass) -> impl Iterator<Item = Inst> {
        let stores = &self.aliasing_stores;
        let from = &stores[stores.partition_point(|store| store.0 < class)..];
        from.iter().take_while(move |store| store.0 == class).map(|store| store.1)
    }

    pub(super) fn is_called(&self, value: Value) -> bool {
        self.called[value.index()]
    }

    pub(super) fn assigns_attribute(&self, name: Name) -> bool {
        self.attribute_writes.contains_key(&name)
    }
}
