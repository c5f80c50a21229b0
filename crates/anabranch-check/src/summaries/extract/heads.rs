//! What modules, classes and functions declare.

use anabranch_ir::{
    Constant, Function, FunctionKind, Inst, Name, Op, ParameterKind, Role, Storage, Value,
};

use super::Reader;
use crate::flow::patterns::{global_name, method_call, producer};
use crate::flow::{ScopeId, Scopes};
use crate::summaries::model::{Attributes, Head, Parameter};
use crate::summaries::{Expr, Trait, Word};

pub(super) fn head(scopes: &Scopes, scope: ScopeId) -> Head {
    let function = scopes.function(scope);
    let label = |label: Option<_>| label.map(|label| scopes.word(function.name(label)));
    let mut head = Head {
        qualname: function.info.qualname.as_str().into(),
        kind: function.info.kind,
        execution: function.info.execution,
        parent: scopes.parent(scope),
        class: scopes.class_of(scope),
        result_label: label(function.info.result_label),
        ..Head::default()
    };
    if matches!(head.kind, FunctionKind::Module | FunctionKind::Class) {
        namespace(scopes, scope, &mut head);
    } else {
        let parameters = function.parameters();
        for &variable in &parameters {
            let info = function.variable(variable);
            let (name, kind) = (scopes.word(function.name(info.name)), info.parameter);
            let kind = kind.expect("it is a parameter");
            head.parameters.push(Parameter { name, kind, default: None, label: label(info.label) });
        }
        for cell in
            function.variables().filter(|&it| function.variable(it).storage == Storage::Cell)
        {
            let value = Reader::new(scopes, scope).variable(cell);
            head.names.insert(function.variable_name(cell).into(), value);
        }
        let has_receiver = parameters.first().is_some_and(|&it| scopes.is_receiver(scope, it));
        head.traits.set(Trait::Method, has_receiver);
        head.traits.set(Trait::Placeholder, is_placeholder(function));
    }
    if let Some((outer, made)) = scopes.made(scope) {
        let (maker, read) = (scopes.function(outer), |it| Reader::new(scopes, outer).value(it));
        let mut defined = made.class.or(made.function);
        while let Some(call) = defined.and_then(|it| scopes.users(outer).after(maker, it))
            && let (Op::Call(_), &[decorator, _]) = (maker.op(call), maker.operands(call))
            && matches!(head.kind, FunctionKind::Function | FunctionKind::Class)
        {
            head.decorators.push(read(decorator));
            defined = Some(call);
        }
        let is_class_method = |it: &Expr| matches!(it, Expr::Global(it) if &**it == "classmethod");
        let is_implied =
            matches!(head.name(), "__new__" | "__init_subclass__" | "__class_getitem__");
        head.traits
            .set(Trait::ClassMethod, is_implied || head.decorators.iter().any(is_class_method));
        let is_stub = head.is(Trait::Placeholder)
            && maker.find_name("TYPE_CHECKING").is_some()
            && made.function.is_some_and(|it| scopes.is_under_type_checking(outer, it));
        head.traits.set(Trait::Stub, is_stub);
        head.local_classes = local_classes(scopes, scope);
        head.bases = scopes.bases(scope).iter().flat_map(|it| it.1).map(|&it| read(it)).collect();
        let has_keywords =
            made.class.is_some_and(|it| maker.op(it) != Op::Call(Default::default()));
        head.traits.set(Trait::HasMetaclass, has_keywords);
        set_defaults(&mut head.parameters, made.defaults.map(read));
        for pair in made.keyword_defaults.iter().flat_map(|&it| entries(maker, it).chunks_exact(2))
        {
            let is_it =
                |it: &&mut Parameter| maker.constant_of(pair[0]) == Some(&(*it.name).into());
            head.parameters
                .iter_mut()
                .filter(is_it)
                .for_each(|it| it.default = Some(read(pair[1])));
        }
    }
    head
}

fn local_classes(scopes: &Scopes, scope: ScopeId) -> Vec<(Word, ScopeId)> {
    let is_class = |&it: &ScopeId| scopes.kind(it) == FunctionKind::Class;
    let classes = scopes.children(scope).filter_map(|it| match scopes.kind(it) {
        FunctionKind::TypeParameters => scopes.children(it).find(is_class),
        _ => Some(it).filter(is_class),
    });
    classes.map(|it| (scopes.word(&scopes.function(it).info.name), it)).collect()
}

fn entries(function: &Function, dict: Value) -> &[Value] {
    if let Some((Op::Dict, entries)) = producer(function, dict) { entries } else { &[] }
}

fn set_defaults(parameters: &mut [Parameter], defaults: Option<Expr>) {
    let defaults: Vec<_> = match defaults {
        Some(Expr::Display(_, Some(items))) => items.to_vec(),
        Some(Expr::Constant(Constant::Tuple(items))) => {
            items.iter().cloned().map(Expr::Constant).collect()
        }
        _ => return,
    };
    let positional = parameters.iter_mut().filter(|it| it.kind <= ParameterKind::Positional);
    positional
        .rev()
        .zip(defaults.into_iter().rev())
        .for_each(|(it, value)| it.default = Some(value));
}

fn namespace(scopes: &Scopes, scope: ScopeId, head: &mut Head) {
    let (function, definitions) = (scopes.function(scope), scopes.definitions(scope));
    let may_be_enumeration = scopes.bases(scope).is_some_and(|it| !it.1.is_empty());
    for name in (0..function.name_count()).map(Name::from_index) {
        let is_written = |&store: &_| function.origin(store).role != Role::Implicit;
        let stores = definitions.of_name(name).iter().copied().filter(is_written);
        if let Some(last) = stores.clone().next_back() {
            let star = definitions.star_imports.partition_point(|&it| it < last);
            if star < definitions.star_imports.len()
                && function.origin(last).role == Role::Definition
            {
                head.later_stars.insert(scopes.word(function.name(name)), star);
            }
            let is_earlier = |&it: &_| definitions.of_name(it).first().is_some_and(|&it| it < last);
            if may_be_enumeration
                && let Some(original) = original_name(function, last).filter(is_earlier)
            {
                let [name, original] = [name, original].map(|it| scopes.word(function.name(it)));
                head.aliases.insert(name, original);
            }
            let value = Reader::new(scopes, scope).stored(stores, None);
            head.names.insert(scopes.word(function.name(name)), value);
        }
    }
    for annotation in &function.outline.annotations {
        let Some((name, text)) = annotation.target.zip(scopes.text(annotation.span)) else {
            continue;
        };
        // A module's constant says more than its type, and a class's is only a default.
        let is_constant =
            scope == ScopeId::TOP || text.contains("Final") || text.contains("TypeAlias");
        let value = head.names.entry(scopes.word(function.name(name))).or_insert(Expr::Unknown);
        if !is_constant || matches!(value, Expr::Unknown | Expr::Constant(Constant::Ellipsis)) {
            let assigned = std::mem::replace(value, Expr::Declared(text.into()));
            if may_be_enumeration && !definitions.of_name(name).is_empty() {
                head.annotated_values.insert(scopes.word(function.name(name)), assigned);
            }
        }
    }
    let stars = definitions.star_imports.iter().map(|&star| function.operands(star)[0]);
    head.star_imports = stars.map(|module| Reader::new(scopes, scope).value(module)).collect();
    // `__all__.append(…)` and the like, as in a decorator that exports.
    let extends = |function: &Function| {
        let mut calls = function.all_insts().filter_map(|it| method_call(function, it));
        function.find_name("__all__").is_some()
            && calls.any(|it| global_name(function, it.0) == Some("__all__"))
    };
    if let Some(exports) = head.names.get_mut("__all__").filter(|_| function.walk().any(extends)) {
        *exports = Expr::Unknown;
    }
}

/// The other name in `B = A`, or the first in `A = B = value`.
fn original_name(function: &Function, store: Inst) -> Option<Name> {
    let value = *function.operands(store).first()?;
    let before = Inst::from_index(store.index().checked_sub(1)?);
    match (producer(function, value), function.op(before)) {
        (Some((Op::LoadName(name), _)), _) => Some(name),
        (_, Op::StoreName(name)) if function.operands(before) == [value] => Some(name),
        _ => None,
    }
}

pub(super) fn attributes(scopes: &Scopes, class: ScopeId) -> Attributes {
    let mut attributes = Attributes::default();
    for method in scopes.children(class) {
        let function = scopes.function(method);
        let is_self = |object| {
            let variable = producer(function, object).and_then(|(op, _)| op.variable());
            variable.is_some_and(|variable| scopes.is_receiver(method, variable))
        };
        for inst in function.all_insts() {
            if let (Op::SetAttr(name), &[object, value]) =
                (function.op(inst), function.operands(inst))
                && is_self(object)
            {
                let statement = function.statement_of(inst);
                let mut annotations = function.outline.annotations.iter();
                let annotation = annotations.find(|it| {
                    it.target == Some(name) && function.statement_at(it.span) == statement
                });
                let value = match annotation.and_then(|it| scopes.text(it.span)) {
                    Some(text) => Expr::Declared(text.into()),
                    None => Reader::brief(scopes, method).value(value),
                };
                attributes
                    .entry(scopes.word(function.name(name)))
                    .or_default()
                    .push((method, value));
            }
        }
    }
    attributes
}

/// Whether a body does no more than give a constant or refuse to run.
fn is_placeholder(function: &Function) -> bool {
    let is_refusal = function.block_count() == 1
        && ["NotImplementedError", "AbstractMethodError"]
            .iter()
            .any(|it| function.find_name(it).is_some());
    is_refusal
        || function.all_insts().all(|inst| match function.op(inst) {
            Op::LoadGlobal(name) => function.name(name) == "NotImplemented",
            op => matches!(op, Op::Nop | Op::Const(_) | Op::Return | Op::Jump | Op::Unreachable),
        })
}
