//! The instruction that uses each value. A front end's values nearly all have one.

use anabranch_ir::{Function, Inst, Op, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    None,
    Only(Inst),
    /// Several instructions use it, or an edge passes it on.
    Several,
}

pub(crate) struct Users(Vec<Use>);

impl Users {
    pub(crate) fn new(function: &Function) -> Self {
        let mut uses = vec![Use::None; function.value_count()];
        for block in function.blocks() {
            for &inst in function.insts(block) {
                if matches!(function.op(inst), Op::Keep | Op::SetFunction(_)) {
                    continue;
                }
                for operand in function.operands(inst) {
                    let known = &mut uses[operand.index()];
                    *known = if *known == Use::None { Use::Only(inst) } else { Use::Several };
                }
            }
            let passed = function.edges(block).iter().flat_map(|edge| function.arguments(edge));
            passed.for_each(|argument| uses[argument.index()] = Use::Several);
        }
        Self(uses)
    }

    /// The one instruction that uses a value.
    pub(crate) fn only(&self, value: Value) -> Option<Inst> {
        if let Use::Only(inst) = self.0[value.index()] { Some(inst) } else { None }
    }

    /// The one instruction that uses an instruction's result.
    pub(crate) fn after(&self, function: &Function, inst: Inst) -> Option<Inst> {
        self.only(function.result(inst)?)
    }

    /// Whether an instruction is a call or an `await` that is a statement of its own.
    pub(crate) fn is_call_statement(&self, function: &Function, inst: Inst) -> bool {
        matches!(function.op(inst), Op::Call(_) | Op::CallSpread | Op::Await(_))
            && function.result(inst).is_some_and(|result| self.0[result.index()] == Use::None)
    }

    /// The call of which a value is the callee.
    pub(crate) fn call_of(&self, function: &Function, value: Value) -> Option<Inst> {
        self.only(value).filter(|&user| {
            matches!(function.op(user), Op::Call(_) | Op::CallSpread)
                && function.operands(user)[0] == value
        })
    }
}
