//! The sources of `None` that are too often harmless for more than a hint.

use anabranch_ir::{Constant, Inst, Op, ParameterKind, Value};

use crate::flow::AccessPath;
use crate::flow::nullness::{Event, Kind};
use crate::flow::patterns::{producer, spelled_name};
use crate::rules::file::Subject;
use crate::summaries::Object;

/// How the names of functions start that give `None` for what they do not find.
const LOOKUPS: [&str; 8] =
    ["get", "find", "lookup", "search", "match", "fullmatch", "fetch", "pop"];

/// A test after a use is often just careful. It takes a parameter, a lookup, or a `None` that the
/// project is seen to put there, for the test to be believed.
pub(super) fn doubt_of_a_later_test(
    subject: &Subject,
    earlier: &[Event],
    value: Value,
    path: Option<&AccessPath>,
) -> Option<&'static str> {
    let Subject { file, scope, function, flow } = *subject;
    let write = earlier.iter().rfind(|it| matches!(it.kind, Kind::Write(_)));
    let source = write
        .filter(|it| flow.accesses.of(function.op(it.inst)).is_some())
        .and_then(|it| function.operands(it.inst).last());
    let is_believed = match source.and_then(|&it| producer(function, it)) {
        Some((Op::Call(_), &[callee, ..])) => spelled_name(function, callee).is_some_and(|name| {
            let first = name.trim_start_matches('_').split('_').next().unwrap_or_default();
            LOOKUPS.contains(&first) || matches!(name, "getattr" | "getenv" | "next")
        }),
        Some((op, _)) => !matches!(op, Op::GetAttr(_) | Op::Unpack(_) | Op::Next),
        None => path.is_some_and(|path| {
            let parameter =
                flow.accesses.variable(path.root).and_then(|it| function.variable(it).parameter);
            path.attributes.is_empty()
                && !matches!(
                    parameter,
                    Some(ParameterKind::VarPositional | ParameterKind::VarKeyword)
                )
        }),
    };
    (!is_believed
        && !is_an_optional_attribute(subject, value)
        && !file.resolver.objects(scope, value).contains(&Object::NONE))
    .then_some("it is `None`, although only the later test says that it can be")
}

/// Whether a value is an attribute that the file sets to `None`, or annotates as optional.
fn is_an_optional_attribute(subject: &Subject, value: Value) -> bool {
    let Some((Op::GetAttr(name), _)) = producer(subject.function, value) else { return false };
    let (scopes, name) = (subject.file.scopes, subject.function.name(name));
    let mut mentions =
        scopes.ids().map(|it| scopes.function(it)).filter_map(|it| Some((it, it.find_name(name)?)));
    mentions.any(|(function, name)| {
        let sets_none = |inst| {
            [Op::SetAttr(name), Op::StoreName(name)].contains(&function.op(inst))
                && function.operands(inst).last().and_then(|&it| function.constant_of(it))
                    == Some(&Constant::None)
        };
        let annotations = function.outline.annotations.iter().filter(|it| it.target == Some(name));
        function.all_insts().any(sets_none)
            || annotations
                .filter_map(|it| scopes.text(it.span))
                .any(|it| it.contains("None") || it.contains("Optional"))
    })
}

/// Whether an object that some call has made decides what becomes of the `None`: by an operator
/// of its own, or by a setter.
pub(super) fn other_code_may_take_it(
    subject: &Subject,
    at: Inst,
    value: Value,
    path: Option<&AccessPath>,
) -> Option<&'static str> {
    let Subject { file, scope, function, flow } = *subject;
    let is_builtin = |it: &Object| match it {
        Object::Instance { class, .. } => file.resolver.is_of_the_library(*class),
        it => matches!(it, Object::Constant(_) | Object::Display(..)),
    };
    let is_made = |variable| {
        let stores = file.scopes.definitions(scope).of_variable(variable);
        let is_unknown_result = |&store: &Inst| {
            let stored = function.operands(store)[0];
            matches!(producer(function, stored), Some((Op::Call(_), _)))
                && !file.resolver.objects(scope, stored).iter().all(is_builtin)
        };
        !stores.is_empty() && stores.iter().all(is_unknown_result)
    };
    if let (Op::Binary(_), &[left, right]) = (function.op(at), function.operands(at))
        && right == value
        && let Some((Op::Load(variable), _)) = producer(function, left)
    {
        return is_made(variable).then_some("the left operand does not take `None`");
    }
    let (Op::GetAttr(name), &[owner]) = producer(function, value)? else { return None };
    let (holder, objects) =
        (flow.accesses.variable(path?.root), file.resolver.objects(scope, owner));
    let is_known = objects.iter().all(|it| matches!(it, Object::Instance { .. }));
    let has_setter = objects.iter().any(|it| file.resolver.intercepts(it, function.name(name)));
    (has_setter || (holder.is_some_and(is_made) && !is_known))
        .then_some("the attribute keeps the `None` that it is given")
}
