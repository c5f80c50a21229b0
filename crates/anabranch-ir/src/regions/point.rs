//! A place in the code, and ways to look ahead from it.

use crate::constant::Constant;
use crate::function::Function;
use crate::ids::{Block, Inst, Name, Value, Variable};
use crate::origin::Role;
use crate::syntax::Op;

/// How many instructions that do nothing a look ahead passes over. It ends a cycle of jumps.
const LONGEST_PAUSE: usize = 64;

/// The place just before an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Point {
    pub(super) block: Block,
    pub(super) index: u32,
}

/// What `except … as` binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Variable(Variable),
    Name(Name),
}

impl Point {
    pub(super) fn start(block: Block) -> Self {
        Self { block, index: 0 }
    }

    pub(super) fn inst(self, function: &Function) -> Inst {
        function.insts(self.block)[self.index as usize]
    }

    pub(super) fn is_last(self, function: &Function) -> bool {
        self.index as usize + 1 == function.insts(self.block).len()
    }

    /// The place after the instruction, if it has one way on and passes nothing along that.
    pub(super) fn after(self, function: &Function) -> Option<Self> {
        if !self.is_last(function) {
            return Some(Self { index: self.index + 1, ..self });
        }
        let is_straight = function.op(self.inst(function)).normal_edges().len() == 1;
        let edge = function.edges(self.block).first().filter(|_| is_straight)?;
        function.arguments(edge).is_empty().then(|| Self::start(edge.target))
    }

    /// The first place from here on whose instruction `passes` refuses.
    pub(super) fn skip(mut self, function: &Function, passes: impl Fn(Inst) -> bool) -> Self {
        for _ in 0..LONGEST_PAUSE {
            match self.after(function) {
                Some(next) if passes(self.inst(function)) => self = next,
                _ => break,
            }
        }
        self
    }

    /// The first place from here on where something happens.
    pub(super) fn work(self, function: &Function) -> Self {
        self.skip(function, |inst| is_idle(function.op(inst)))
    }

    /// The place after the next piece of work and its instruction, if `accepts` takes that.
    pub(super) fn expect(
        self,
        function: &Function,
        accepts: impl FnOnce(Op, &[Value]) -> bool,
    ) -> Option<(Self, Inst)> {
        let at = self.work(function);
        let inst = at.inst(function);
        accepts(function.op(inst), function.operands(inst)).then_some(())?;
        Some((at.after(function)?, inst))
    }

    /// If the next piece of work is to unbind a name as `except … as` does: that, and what follows.
    pub(super) fn unbinding(self, function: &Function) -> Option<(Target, Self)> {
        let at = self.work(function);
        let (inst, next) = (at.inst(function), at.after(function)?);
        let name = match function.op(inst) {
            Op::Clear(variable) => return Some((Target::Variable(variable), next)),
            Op::StoreName(name) | Op::StoreGlobal(name) => name,
            _ => return None,
        };
        let is_implicit = function.origin(inst).role == Role::Implicit;
        (is_implicit && is_none(function, function.operands(inst)[0])).then_some(())?;
        let deletes = |op, _: &[Value]| op == Op::DeleteName(name) || op == Op::DeleteGlobal(name);
        Some((Target::Name(name), next.expect(function, deletes)?.0))
    }

    /// If the next piece of work branches on `condition`: where it leads if that holds, and if not.
    pub(super) fn branch_on(self, function: &Function, condition: Value) -> Option<[Self; 2]> {
        let at = self.work(function);
        let inst = at.inst(function);
        let edges = function.edges(at.block);
        let fits = function.op(inst) == Op::Branch
            && function.operands(inst) == [condition]
            && edges.iter().all(|edge| function.arguments(edge).is_empty());
        fits.then(|| [0, 1].map(|index| Self::start(edges[index].target)))
    }
}

/// What a store binds.
pub(super) fn target_of(op: Op) -> Option<Target> {
    match op {
        Op::Store(variable) => Some(Target::Variable(variable)),
        Op::StoreName(name) | Op::StoreGlobal(name) => Some(Target::Name(name)),
        _ => None,
    }
}

/// Whether the operation does nothing that a statement's idiom would have to account for.
pub(super) fn is_idle(op: Op) -> bool {
    matches!(
        op,
        Op::Nop | Op::Const(_) | Op::Unbound | Op::Keep | Op::Release | Op::Poll | Op::Jump
    )
}

pub(super) fn is_none(function: &Function, value: Value) -> bool {
    function.constant_of(value) == Some(&Constant::None)
}

pub(super) fn result_of(function: &Function, inst: Inst) -> Value {
    function.result(inst).expect("the operation has a result")
}
