//! The rules `unused-variable` and `unused-argument`.

use anabranch_ir::{
    Constant, Function, Inst, Op, ParameterKind, Role, Storage, Variable, Visibility,
};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::annotations;
use super::file::Subject;
use crate::flow::patterns::{global_name, spelled_name, string_constant};
use crate::flow::{Access, Action, Catchers};
use crate::report::{Finding, Level, Note, Rule};

pub(super) fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Subject { file, function, flow, .. } = *subject;
    let rules = file.resolver.settings.rules;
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
    let excused = excused_variables(subject);
    let mut unreported = FixedBitSet::with_capacity(function.variable_count());
    let mut has_free_signature = None;
    for variable in unused.filter(|variable| !excused[variable.index()]) {
        let (info, name) = (function.variable(variable), function.variable_name(variable));
        match info.parameter {
            None => unreported.insert(variable.index()),
            Some(ParameterKind::VarPositional | ParameterKind::VarKeyword) => {}
            // A test asks pytest for a fixture by naming it.
            Some(_) if function.info.name.starts_with("test_") => {}
            Some(_) if file.scopes.is_receiver(subject.scope, variable) => {}
            Some(_) if *has_free_signature.get_or_insert_with(|| chose_signature(subject)) => {
                let message = format!("parameter `{name}` is never used");
                findings.push(Finding::new(
                    Rule::UnusedArgument,
                    Level::Warning,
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
            let mut finding =
                subject.finding(Rule::UnusedVariable, Level::Warning, access.inst, name, message);
            expected_failure(subject, access.inst).into_iter().for_each(|note| finding.doubt(note));
            findings.push(finding);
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

/// A note if an assignment is under a manager such as `pytest.raises`, and so is meant to raise.
pub(super) fn expected_failure(subject: &Subject, store: Inst) -> Option<Note> {
    let function = subject.function;
    let &manager = Catchers::of(function, function.block_of(store)).managers.first()?;
    let span = function.span(function.defining_inst(manager)?);
    let is_expected = function.origin(store).role != Role::WithTarget
        && subject.file.resolver.swallows(subject.scope, manager).1;
    is_expected.then(|| Note::new(span, "the assignment is not there just to raise").unproven())
}

/// The words by which strings can read variables: those in types, and in queries such as `@limit`
/// or `$limit`, and in formulas such as `y ~ x`.
fn words_in_strings<'w>(subject: &'w Subject) -> impl Iterator<Item = &'w str> {
    let (scopes, function) = (subject.file.scopes, subject.function);
    let all = [function].into_iter().chain(function.descendants().map(|it| &**it));
    let types =
        all.flat_map(|it| annotations::texts(scopes, it)).filter_map(|it| scopes.text(it.span));
    let strings = || {
        function.all_insts().filter_map(|inst| string_constant(function, function.result(inst)?))
    };
    let formulas = strings().filter(|it| it.contains(" ~ "));
    let marked = strings()
        .flat_map(|text| {
            text.split(|it| it == '@' || (it == '$' && !text.starts_with('$'))).skip(1)
        })
        .filter_map(|it| annotations::words(it).next().filter(|word| it.starts_with(word)));
    let evaluates = |&call: &Inst| {
        matches!(function.op(call), Op::Call(_))
            && matches!(
                spelled_name(function, function.operands(call)[0]),
                Some("eval" | "evaluate")
            )
    };
    let evaluated = function
        .all_insts()
        .filter(evaluates)
        .filter_map(|call| string_constant(function, *function.operands(call).get(1)?));
    types.chain(evaluated).chain(formulas).flat_map(annotations::words).chain(marked)
}

/// The variables that strings or switched-off code read, and those that hold an object until `=
/// None`.
pub(super) fn excused_variables(subject: &Subject) -> FixedBitSet {
    let Subject { function, flow, .. } = *subject;
    let mut excused = FixedBitSet::with_capacity(function.variable_count());
    let named: FxHashSet<_> =
        words_in_strings(subject).filter_map(|word| function.find_name(word)).collect();
    excused.extend(
        function
            .variables()
            .filter(|&it| named.contains(&function.variable(it).name))
            .map(Variable::index),
    );
    for block in function.blocks().filter(|&block| !flow.cfg.reaches(block)) {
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
pub(super) fn chose_signature(subject: &Subject) -> bool {
    let (scopes, scope, function) = (subject.file.scopes, subject.scope, subject.function);
    let name = &function.info.name;
    if is_stub(function) || (name.starts_with("__") && name.ends_with("__") && name != "__init__") {
        return false;
    }
    let Some(class) = scopes.class_of(scope) else { return true };
    let has_base = |class| {
        scopes.bases(class).is_none_or(|(outer, bases)| {
            bases.iter().any(|&base| global_name(scopes.function(outer), base) != Some("object"))
        })
    };
    let may_override = |&other: &_| scopes.class_of(other).is_some_and(has_base);
    name == "__init__" || !(has_base(class) || scopes.named(name).iter().any(may_override))
}

/// Whether a body does no more than give a constant or refuse to run.
fn is_stub(function: &Function) -> bool {
    let ops = function.all_insts().map(|inst| function.op(inst));
    let only_raises = function.block_count() == 1 && ops.clone().any(|op| op == Op::Raise);
    only_raises
        || ops.into_iter().all(|op| match op {
            Op::LoadGlobal(name) => function.name(name).starts_with("NotImplemented"),
            _ => matches!(op, Op::Nop | Op::Const(_) | Op::Return | Op::Jump | Op::Unreachable),
        })
}
