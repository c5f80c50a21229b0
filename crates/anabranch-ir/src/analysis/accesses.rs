//! The globals and attributes that code reads and writes.

use super::{Chains, DefKind};
use crate::{Function, FunctionKind, Inst, Op, Role, Span, Value, Visibility};

/// One read or write of a global or an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The global, or the attribute with the names that lead to it, as in `self.cart.total`. An
    /// object that has no name is `?`.
    pub name: String,
    /// It is of an attribute.
    pub is_attribute: bool,
    /// It assigns or deletes.
    pub is_write: bool,
    /// Where it is.
    pub span: Span,
}

/// Every access of a function and of those nested in it, in the order of the source. A builtin is a
/// global, and so is a name of a module's body.
pub fn accesses(function: &Function) -> Vec<Access> {
    let mut all = Vec::new();
    for function in function.walk() {
        let is_module = function.info.kind == FunctionKind::Module;
        let chains = (function.info.kind == FunctionKind::Class).then(|| Chains::new(function));
        // A class's body reads a global where it may not have bound the name itself.
        let may_be_global = |inst| {
            let defs = || chains.iter().flat_map(|it| it.reaching(inst));
            defs().next().is_none() || defs().any(|it| it.kind != DefKind::Assignment)
        };
        for inst in function.all_insts().filter(|&it| function.origin(it).role != Role::Implicit) {
            let (name, is_attribute, is_write) = match function.op(inst) {
                Op::LoadGlobal(name) | Op::LoadScopedGlobal(name) => (name, false, false),
                Op::LoadName(name) if may_be_global(inst) => (name, false, false),
                Op::StoreGlobal(name) | Op::DeleteGlobal(name) => (name, false, true),
                Op::StoreName(name) | Op::DeleteName(name) if is_module => (name, false, true),
                Op::GetAttr(name) => (name, true, false),
                Op::SetAttr(name) | Op::DeleteAttr(name) => (name, true, true),
                _ => continue,
            };
            let name =
                if is_attribute { path(function, inst) } else { function.name(name).to_owned() };
            all.push(Access { name, is_attribute, is_write, span: function.span(inst) });
        }
    }
    // A `finally` body has several copies.
    all.sort_by(|a, b| (a.span, &a.name, a.is_write).cmp(&(b.span, &b.name, b.is_write)));
    all.dedup();
    all
}

/// The most attributes in a name. A longer chain starts with `?`.
const MAX_PARTS: usize = 32;

fn path(function: &Function, access: Inst) -> String {
    let mut parts = Vec::new();
    let mut object = function.operands(access)[0];
    if let Op::GetAttr(name) | Op::SetAttr(name) | Op::DeleteAttr(name) = function.op(access) {
        parts.push(function.name(name));
    }
    while let Some(inst) = function.defining_inst(object).filter(|_| parts.len() < MAX_PARTS)
        && let (Op::GetAttr(name), None) = (function.op(inst), function.value_variable(object))
    {
        parts.push(function.name(name));
        object = function.operands(inst)[0];
    }
    parts.push(name_of(function, object).unwrap_or("?"));
    parts.reverse();
    parts.join(".")
}

fn name_of(function: &Function, value: Value) -> Option<&str> {
    let op = function.defining_inst(value).map(|it| function.op(it));
    match (function.value_variable(value).or(op.and_then(Op::variable)), op) {
        (Some(variable), _) => Some(function.variable_name(variable)).filter(|_| {
            function.variable(variable).visibility != Visibility::Hidden
                || function.is_captured(variable)
        }),
        (_, Some(Op::LoadGlobal(name) | Op::LoadName(name) | Op::LoadScopedGlobal(name))) => {
            Some(function.name(name))
        }
        _ => None,
    }
}
