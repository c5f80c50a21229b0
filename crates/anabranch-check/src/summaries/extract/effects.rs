//! What a function changes and raises, and what a whole file changes.

use anabranch_ir::{Function, Inst, Op, Role, Storage, Value};
use rustc_hash::FxHashSet;

use super::{Definer, Reader, definers};
use crate::flow::patterns::{
    Resizing, class_body, global_name, method_call, only_reads, producer, usual_exceptions,
};
use crate::flow::{ScopeId, Scopes};
use crate::summaries::model::{Effects, FileFacts, is_constructor};
use crate::summaries::{Expr, Word};

/// A function that does more things than this is taken to do anything.
const MAX_EFFECTS: usize = 24;

pub(super) fn effects(scopes: &Scopes, scope: ScopeId) -> Effects {
    fn add<T: PartialEq>(list: &mut Vec<T>, item: impl FnOnce() -> T) -> bool {
        let is_full = list.len() == MAX_EFFECTS;
        list.extend((!is_full).then(item).filter(|item| !list.contains(item)));
        is_full
    }
    let function = scopes.function(scope);
    let read = |value| Reader::brief(scopes, scope).value(value);
    let (mut effects, mut usual) = (Effects::default(), Vec::new());
    for inst in function.all_insts() {
        let (op, operands) = (function.op(inst), function.operands(inst));
        effects.is_opaque |= match op {
            Op::Call(_) if class_body(function, inst).is_some() => true,
            Op::Call(_) | Op::CallSpread => add(&mut effects.calls, || {
                Expr::Call(Reader::brief(scopes, scope).call(inst).into())
            }),
            Op::SetAttr(name) | Op::DeleteAttr(name) => {
                add(&mut effects.assigned_attributes, || {
                    (read(operands[0]), scopes.word(function.name(name)))
                })
            }
            Op::StoreGlobal(name) | Op::DeleteGlobal(name) => {
                add(&mut effects.assigned_globals, || scopes.word(function.name(name)))
            }
            Op::SetItem | Op::InPlace(_) if !is_on_a_number(function, inst) => {
                add(&mut effects.resized, || (read(operands[0]), Resizing::Changes))
            }
            Op::DeleteItem => add(&mut effects.resized, || (read(operands[0]), Resizing::Removes)),
            Op::Raise => operands.first().is_some_and(|&it| add(&mut effects.raised, || read(it))),
            Op::Store(variable) | Op::Delete(variable) => {
                function.variable(variable).storage == Storage::Free
            }
            _ => op.properties().suspends(),
        };
        usual_exceptions(op).iter().take(1).for_each(|&class| _ = add(&mut usual, || class));
    }
    effects.resized.retain(|(target, _)| !matches!(target, Expr::Display(..) | Expr::Constant(_)));
    effects.raised.extend(usual.into_iter().map(|class| Expr::Global(scopes.word(class))));
    if effects.calls.len() == MAX_EFFECTS {
        (effects.is_opaque, effects.calls) = (true, Vec::new());
    }
    effects
}

/// `count += 1` changes no container.
fn is_on_a_number(function: &Function, inst: Inst) -> bool {
    matches!(function.op(inst), Op::InPlace(_))
        && function.constant_of(function.operands(inst)[1]).is_some()
}

pub(super) fn file_facts(scopes: &Scopes) -> FileFacts {
    let [mut assigned, mut planted, mut shared, mut resized] =
        [(); 4].map(|()| FxHashSet::<&str>::default());
    let mut facts = FileFacts::default();
    for scope in scopes.ids() {
        let function = scopes.function(scope);
        let holder = |value: Value| match producer(function, value)?.0 {
            Op::GetAttr(name) | Op::LoadGlobal(name) | Op::LoadName(name) => {
                Some(function.name(name))
            }
            _ => None,
        };
        let is_new_object = |object| {
            let variable = producer(function, object).and_then(|(op, _)| op.variable());
            is_constructor(&function.info.name)
                && variable.is_some_and(|it| scopes.is_receiver(scope, it))
        };
        for inst in function.all_insts() {
            let (op, operands) = (function.op(inst), function.operands(inst));
            match op {
                Op::SetAttr(name) | Op::DeleteAttr(name) if !is_new_object(operands[0]) => {
                    assigned.insert(function.name(name));
                    planted.extend(
                        is_imported(scopes, scope, operands[0]).then(|| function.name(name)),
                    );
                }
                Op::SetAttr(name) if function.constant_of(operands[1]).is_none() => {
                    facts
                        .initialised
                        .entry(scopes.word(function.name(name)))
                        .or_default()
                        .extend(scopes.class_of(scope));
                }
                Op::SetItem | Op::DeleteItem | Op::InPlace(_) => {
                    resized.extend(holder(operands[0]))
                }
                Op::Call(_) => {
                    let call = method_call(function, inst)
                        .filter(|it| Resizing::of_method(it.1).is_some());
                    resized.extend(call.and_then(|(receiver, _)| holder(receiver)));
                }
                _ => {}
            }
            let given = operands.iter().skip(usize::from(matches!(op, Op::Call(_))));
            let mut globals = given.filter_map(|&it| global_name(function, it)).peekable();
            if globals.peek().is_some() && !only_reads(function, inst) {
                shared.extend(globals);
            }
        }
        let passed = function
            .blocks()
            .flat_map(|it| function.edges(it))
            .flat_map(|it| function.arguments(it));
        shared.extend(passed.filter_map(|&it| global_name(function, it)));
    }
    shared.retain(|name| !scopes.stores(ScopeId::TOP, name).is_empty());
    let owned = |names: FxHashSet<&str>| names.into_iter().map(Word::from).collect();
    let definers = definers(scopes);
    let named = definers.iter().filter_map(|it| it.name);
    FileFacts {
        assigned_globals: scopes
            .written_globals()
            .keys()
            .copied()
            .chain(named)
            .map(Word::from)
            .collect(),
        shared_globals: owned(shared),
        assigned_attributes: owned(assigned),
        planted: owned(planted),
        resized: owned(resized),
        defines_any_name: definers.iter().any(|it: &Definer| it.name.is_none()),
        ..facts
    }
}

/// Whether a value is an imported name, or an attribute of one.
fn is_imported(scopes: &Scopes, scope: ScopeId, mut value: Value) -> bool {
    let function = scopes.function(scope);
    while let Some((Op::GetAttr(_), &[object])) = producer(function, value) {
        value = object;
    }
    let (holder, stores) = match (producer(function, value), global_name(function, value)) {
        (Some((Op::Load(variable), _)), _) if function.variable(variable).parameter.is_none() => {
            (function, scopes.definitions(scope).of_variable(variable))
        }
        (_, Some(name)) => (scopes.function(ScopeId::TOP), scopes.stores(ScopeId::TOP, name)),
        _ => return false,
    };
    stores.first().is_some_and(|&it| holder.origin(it).role == Role::Import)
}
