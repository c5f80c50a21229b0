//! How a tree uses each value and each name.

use anabranch_graph::regions::{Region, Sequence, Test, Tree, with_stack};
use anabranch_ir::regions::{Catch, Code, Step};
use anabranch_ir::{CompareOp, Function, Inst, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Uses {
    /// The tree has a `Try` for each instruction that raises to a handler.
    pub(super) has_literal_guards: bool,
    /// For each value. A `keep` counts only if it makes the value live longer.
    pub(super) counts: Vec<u32>,
    /// For each value, the last instruction that uses it.
    pub(super) users: Vec<Option<Inst>>,
    /// The `keep`s that count, each with such a value.
    pub(super) kept: FxHashSet<(Inst, Value)>,
    /// The values that patterns may be matched against.
    pub(super) subjects: FxHashSet<Value>,
    /// For `a[i:j] += b`, which makes its slice twice: the second, and the first.
    pub(super) same_slices: FxHashMap<Value, Value>,
    /// For each name, whether a global has it.
    pub(super) is_global: Vec<bool>,
    /// For each name, whether an instruction looks for it in the namespace, or changes it there.
    pub(super) is_in_namespace: Vec<bool>,
    /// For each variable, whether an instruction changes it, and whether one changes its cell.
    pub(super) is_written: Vec<bool>,
    pub(super) changes_cell: Vec<bool>,
    /// For each exception that a handler gets, how often it has been used by that handler's end.
    pub(super) caught: FxHashMap<Value, u32>,
    /// It sets the handled exception by instructions.
    pub(super) handles: bool,
    /// The last instruction that did any work.
    latest: Option<Inst>,
}

impl Uses {
    pub(super) fn new(function: &Function, tree: &Tree<Code>) -> Self {
        let mut uses = Self {
            counts: vec![0; function.value_count()],
            users: vec![None; function.value_count()],
            kept: FxHashSet::default(),
            subjects: FxHashSet::default(),
            same_slices: FxHashMap::default(),
            is_global: vec![false; function.name_count()],
            is_in_namespace: vec![false; function.name_count()],
            is_written: vec![false; function.variable_count()],
            changes_cell: vec![false; function.variable_count()],
            caught: FxHashMap::default(),
            handles: false,
            has_literal_guards: false,
            latest: None,
        };
        uses.sequence(function, &tree.body);
        uses
    }

    pub(super) fn count(&self, value: Value) -> u32 {
        self.counts[value.index()]
    }

    /// The instruction that is a value's only use.
    pub(super) fn only_user(&self, value: Value) -> Option<Inst> {
        self.users[value.index()].filter(|_| self.count(value) == 1)
    }

    fn note(&mut self, value: Value, user: Option<Inst>) {
        self.counts[value.index()] += 1;
        self.users[value.index()] = user.or(self.users[value.index()]);
    }

    fn sequence(&mut self, function: &Function, sequence: &Sequence<Code>) {
        for region in sequence.iter() {
            match region {
                Region::Leaf(step) | Region::Stop(step) => {
                    match step {
                        &Step::Inst(inst) => self.inst(function, inst),
                        Step::Assign(moves) => moves.iter().for_each(|it| self.note(it.1, None)),
                        &Step::Return(value, inst) | &Step::SetResult(value, inst) => {
                            self.note(value, Some(inst))
                        }
                        Step::ReturnResult => {}
                    }
                    continue;
                }
                Region::For(it) => self.inst(function, it.iteration),
                Region::Try(it) => self.has_literal_guards |= it.catch == Some(Catch::Later),
                Region::With(it) => self.note(it.manager.object, None),
                _ => {}
            }
            region.test().into_iter().for_each(|test| self.test(function, test));
            for (index, part) in region.sequences().enumerate() {
                self.latest = None;
                with_stack(|| self.sequence(function, part));
                if let (Region::Try(it), 1) = (region, index)
                    && let Some(Catch::Handled(exception)) = it.catch
                {
                    self.caught.insert(exception, self.count(exception));
                }
            }
            self.latest = None;
        }
    }

    fn test(&mut self, function: &Function, test: &Test<Code>) {
        match test {
            &Test::Condition(branch) => self.inst(function, branch),
            Test::After(code, _) => self.sequence(function, code),
            _ => {}
        }
        test.parts().iter().for_each(|part| self.test(function, part));
    }

    fn inst(&mut self, function: &Function, inst: Inst) {
        let (op, mut operands) = (function.op(inst), function.operands(inst));
        match op {
            Op::Nop | Op::Const(_) | Op::Release | Op::Poll => return,
            Op::Keep => return self.keep(function, inst),
            // The callee is only named in errors.
            Op::MergeKeywords => operands = &operands[..2],
            Op::LoadGlobal(name)
            | Op::StoreGlobal(name)
            | Op::DeleteGlobal(name)
            | Op::LoadScopedGlobal(name) => {
                self.is_global[name.index()] = true;
            }
            Op::LoadName(name) | Op::StoreName(name) | Op::DeleteName(name) => {
                self.is_in_namespace[name.index()] = true;
            }
            Op::NewCell(variable) | Op::SetCell(variable) => {
                self.changes_cell[variable.index()] = true
            }
            Op::Store(it)
            | Op::Delete(it)
            | Op::Clear(it)
            | Op::Restore(it)
            | Op::Argument(it)
            | Op::ReleaseVariable(it) => {
                self.is_written[it.index()] = true;
            }
            Op::IsSequence | Op::IsMapping | Op::MatchClass(..) => {
                self.subjects.insert(operands[0]);
            }
            Op::Compare(CompareOp::Equal) | Op::Is if self.count(operands[0]) > 0 => {
                // What is stored and then compared is a walrus.
                let earlier =
                    self.users[operands[0].index()].filter(|&it| function.results(it).len() > 0);
                if earlier.is_some_and(|it| function.operands(it).first() == Some(&operands[0])) {
                    self.subjects.insert(operands[0]);
                }
            }
            Op::PushHandled | Op::Reraise => self.handles = true,
            Op::SetItem => self.find_same_slice(function, operands),
            _ => {}
        }
        for operand in operands {
            self.note(*self.same_slices.get(operand).unwrap_or(operand), Some(inst));
        }
        self.latest = Some(inst);
    }

    fn keep(&mut self, function: &Function, keep: Inst) {
        for &value in function.operands(keep) {
            let source = function.defining_inst(value);
            // A `for` statement holds its iterator.
            let lasts = source.is_some_and(|it| {
                let op = function.op(it);
                matches!(op, Op::Const(_) | Op::Unbound | Op::Iter | Op::Range | Op::AsyncIter)
                    || op.properties().gives_bool()
            });
            let is_fresh = self
                .latest
                .is_some_and(|it| source == Some(it) || function.operands(it).contains(&value));
            if !lasts && !is_fresh && self.kept.insert((keep, value)) {
                self.note(value, Some(keep));
                // What is freed after this one must outlast it.
                self.latest = None;
            }
        }
    }

    fn find_same_slice(&mut self, function: &Function, operands: &[Value]) {
        let made_by = |value, op: fn(Op) -> bool| {
            function.defining_inst(value).filter(|&it| op(function.op(it)))
        };
        let slice = |value| made_by(value, |op| op == Op::Slice).map(|it| function.operands(it));
        if let Some(second) = slice(operands[1])
            && let Some(update) = made_by(operands[2], |op| matches!(op, Op::InPlace(_)))
            && let Some(read) = made_by(function.operands(update)[0], |op| op == Op::GetItem)
            && let key = function.operands(read)[1]
            && key != operands[1]
            && self.count(operands[1]) == 0
            && slice(key) == Some(second)
        {
            self.same_slices.insert(operands[1], key);
            second.iter().for_each(|bound| self.counts[bound.index()] -= 1);
        }
    }
}
