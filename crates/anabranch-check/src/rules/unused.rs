//! The rules `unused-variable` and `unused-argument`.

use anabranch_ir::{
    Constant, Function, Inst, Op, ParameterKind, Role, Storage, Variable, Visibility,
};
use fixedbitset::FixedBitSet;

use super::Subject;
use crate::accesses::{Access, Action};
use crate::finding::Finding;
use crate::flow::Flow;
use crate::patterns::{all_insts, global_name};
use crate::rule::Rule;

pub(crate) const UNUSED_VARIABLE: &str = "\
A local variable is assigned, and nothing reads it.

Either the assignment is left over, or some later line uses the wrong name.

```python
def average(values):
    count = len(values)
    return sum(values) / 2
```

Use the variable, or remove it:

```python
def average(values):
    count = len(values)
    return sum(values) / count
```

The rule passes over names that start with `_`, the targets of loops, patterns and unpacking,
variables that a closure or `locals()` can read, and variables that hold an object until `del` or
`= None` drops it.
";

pub(crate) const UNUSED_ARGUMENT: &str = "\
A function never reads one of its parameters.

```python
def fetch(session, url, timeout):
    return session.get(url)
```

Use the parameter, remove it, or start its name with `_`:

```python
def fetch(session, url, timeout):
    return session.get(url, timeout=timeout)
```

The rule passes over signatures that something else dictates: stubs, special methods, methods of a
class with a base, and methods that the file overrides. It also passes over `self`, `cls`, `*args`,
`**kwargs`, lambdas, and the fixtures of a `test_` function.
";

pub(crate) fn check(subject: Subject, flow: &Flow, findings: &mut Vec<Finding>) {
    let function = subject.function;
    let rules = subject.module.settings.rules;
    let mut unused = function
        .variables()
        .filter(|&variable| !flow.accesses.is_used(variable.into()))
        .filter(|&variable| {
            let is_parameter = function.variable(variable).parameter.is_some();
            rules.contains(if is_parameter { Rule::UnusedArgument } else { Rule::UnusedVariable })
                && is_accountable(function, variable)
        })
        .peekable();
    if unused.peek().is_none() {
        return;
    }
    let excused = excused_variables(function, flow);
    let mut unreported = FixedBitSet::with_capacity(function.variable_count());
    let mut has_free_signature = None;
    for variable in unused.filter(|variable| !excused[variable.index()]) {
        let (info, name) = (function.variable(variable), function.variable_name(variable));
        match info.parameter {
            None => unreported.insert(variable.index()),
            Some(ParameterKind::VarPositional | ParameterKind::VarKeyword) => {}
            // A test asks pytest for a fixture by naming it.
            Some(_) if function.info.name.starts_with("test_") => {}
            Some(_) if subject.module.is_receiver(subject.scope, variable) => {}
            Some(_) if *has_free_signature.get_or_insert_with(|| chose_signature(subject)) => {
                let message = format!("parameter `{name}` is never used");
                findings.push(Finding::new(
                    Rule::UnusedArgument,
                    function,
                    info.span,
                    name,
                    message,
                ));
            }
            Some(_) => {}
        }
    }
    for access in flow.accesses.list.iter().filter(|access| access.action == Action::Write) {
        let is_deliberate = matches!(
            function.origin(access.inst).role,
            Role::Plain | Role::Walrus | Role::WithTarget | Role::ExceptTarget
        );
        if is_deliberate && unreported.contains(access.slot.index()) {
            unreported.remove(access.slot.index());
            let name = flow.accesses.name(function, access.slot);
            let message = format!("`{name}` is assigned but never used");
            findings.push(subject.finding(Rule::UnusedVariable, access.inst, name, message));
        }
    }
}

/// Whether every read of a variable is in plain sight, and its name does not excuse it.
pub(super) fn is_accountable(function: &Function, variable: Variable) -> bool {
    let info = function.variable(variable);
    info.storage == Storage::Local
        && info.visibility == Visibility::User
        && !info.pinned
        && !function.variable_name(variable).starts_with('_')
}

pub(super) fn stores_none(function: &Function, store: Inst) -> bool {
    function.operands(store).first().and_then(|&value| function.constant_of(value))
        == Some(&Constant::None)
}

/// The variables that switched-off code reads, and those that hold an object until `= None`.
pub(super) fn excused_variables(function: &Function, flow: &Flow) -> FixedBitSet {
    let mut excused = FixedBitSet::with_capacity(function.variable_count());
    for block in function.blocks().filter(|&block| !flow.routes.reaches(block)) {
        for &inst in function.insts(block) {
            if let Op::Load(variable) = function.op(inst)
                && !flow.accesses.is_used(variable.into())
            {
                excused.insert(variable.index());
            }
        }
    }
    let mut holding = FixedBitSet::with_capacity(function.variable_count());
    holding.extend(function.parameters().into_iter().map(Variable::index));
    let is_store = |access: &&Access| matches!(function.op(access.inst), Op::Store(_));
    for store in flow.accesses.list.iter().filter(is_store) {
        if !stores_none(function, store.inst) {
            holding.insert(store.slot.index());
        } else if !store.live_after
            && holding[store.slot.index()]
            && function.origin(store.inst).role == Role::Plain
        {
            excused.insert(store.slot.index());
        }
    }
    excused
}

/// Whether the author was free to leave a parameter out.
pub(super) fn chose_signature(Subject { module, scope, function }: Subject) -> bool {
    let name = &function.info.name;
    if is_stub(function) || (name.starts_with("__") && name.ends_with("__") && name != "__init__") {
        return false;
    }
    let Some(class) = module.class_of(scope) else { return true };
    let has_base = |class| {
        module.bases(class).is_none_or(|(outer, bases)| {
            bases.iter().any(|&base| global_name(module.function(outer), base) != Some("object"))
        })
    };
    let may_override = |&other: &_| module.class_of(other).is_some_and(has_base);
    name == "__init__" || !(has_base(class) || module.scopes_named(name).iter().any(may_override))
}

/// Whether a body does no more than give a constant or refuse to run.
fn is_stub(function: &Function) -> bool {
    let ops = all_insts(function).map(|inst| function.op(inst));
    let only_raises = function.block_count() == 1 && ops.clone().any(|op| op == Op::Raise);
    only_raises
        || ops.into_iter().all(|op| match op {
            Op::LoadGlobal(name) => function.name(name).starts_with("NotImplemented"),
            _ => matches!(op, Op::Nop | Op::Const(_) | Op::Return | Op::Jump | Op::Unreachable),
        })
}
