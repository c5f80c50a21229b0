//! Reads of a name that no statement assigns.

use anabranch_ir::{FunctionKind, Inst, Op};

use super::namespace::is_annotated;
use super::trace::{Trace, can_run};
use crate::flow::ScopeId;
use crate::report::{Finding, Level, Note, Rule, Versions};
use crate::rules::file::Subject;
use crate::rules::probes;
use crate::search::{Condition, Goal};
use crate::summaries::library::{builtin_versions, is_from_python_2};

/// `is_lazy` tells that the read is there for type checkers, which know no order.
pub(super) fn examine(subject: &Subject, read: Inst, name: &str, is_lazy: bool) -> Option<Finding> {
    let Subject { file, scope, function, .. } = *subject;
    let (namespace, span) = (&file.namespace, function.span(read));
    let classes = || {
        file.scopes
            .outwards(scope)
            .take(3)
            .filter(|&it| file.scopes.kind(it) == FunctionKind::Class)
    };
    let is_in_class = |class| {
        !file.scopes.stores(class, name).is_empty()
            || is_annotated(file.scopes.function(class), name)
    };
    let is_implicit = function.info.kind == FunctionKind::Class
        && matches!(name, "__module__" | "__qualname__" | "__firstlineno__");
    if is_implicit
        || (is_lazy
            && (namespace.is_declared(name)
                || !builtin_versions(name).is_empty()
                || classes().any(is_in_class)))
    {
        return None;
    }
    let failing = namespace
        .failing_versions(function, read, name, true)
        .filter(|_| !namespace.given_on(name).is_empty());
    let message = format!("`{name}` is not defined{}", namespace.on_versions(failing));
    let mut finding = subject.finding(
        Rule::UndefinedName,
        if is_lazy { Level::Warning } else { Level::Error },
        read,
        name,
        message,
    );
    finding.related.extend(class_attribute(subject, name));
    let is_of_another_version = builtin_versions(name) != Versions::NONE || is_from_python_2(name);
    let has_tests = subject.flow.cfg.order.len() > 1 || scope != ScopeId::TOP;
    let excuse =
        if is_lazy { namespace.definer(name, None) } else { namespace.excuse(scope, read, name) };
    let is_probed = || [scope, ScopeId::TOP].iter().any(|&it| file.tries(it, name));
    if !is_lazy && is_probed() && !Trace::of(file, name).can_reach(scope, read) {
        return None;
    }
    if !is_lazy && has_tests && (excuse.is_none() || is_of_another_version) {
        let goal = Goal::new(read, Condition::Reached).on_versions(failing);
        match can_run(file, scope, goal, is_of_another_version) {
            true => {}
            false if is_of_another_version => return None,
            false if is_for_type_checkers(subject, read) => finding.level = Level::Warning,
            false => {
                finding.doubt(Note::new(span, "no path that can be taken leads here").unproven())
            }
        }
    }
    let top = file.scopes.function(ScopeId::TOP);
    let declared = || {
        (scope != ScopeId::TOP && is_annotated(top, name))
            .then(|| Note::new(span, "no other module assigns this declared name").unproven())
    };
    let is_of_another_host = is_of_another_version || matches!(name, "get_ipython" | "__IPYTHON__");
    let tried = || {
        (probes::is_tried(function, read)
            || (is_of_another_host && probes::catches_all(function, read)))
        .then(|| Note::new(span, "its failure is caught, perhaps on purpose").unproven())
    };
    // Code for both Python 2 and 3 tells them apart in more ways than can be followed.
    let for_python_2 = || {
        let is_switched =
            ["PY2", "PY3", "version_info"].iter().any(|it| top.find_name(it).is_some());
        (is_from_python_2(name) && is_switched && is_defined_under_a_test(subject))
            .then(|| Note::new(span, "this is not there for Python 2 alone").unproven())
    };
    let injected = || {
        let note = Note::new(span, "the package's own code does not put it among the globals");
        (file.resolver.is_injected(name) || file.resolver.is_planted(name, std::iter::empty()))
            .then(|| note.unproven())
    };
    excuse
        .or_else(injected)
        .or_else(for_python_2)
        .or_else(declared)
        .or_else(tried)
        .into_iter()
        .for_each(|note| finding.doubt(note));
    Some(finding)
}

fn is_defined_under_a_test(subject: &Subject) -> bool {
    let (scopes, top) = (subject.file.scopes, subject.file.scopes.function(ScopeId::TOP));
    let made = scopes
        .outwards(subject.scope)
        .filter_map(|it| scopes.made(it))
        .last()
        .and_then(|it| it.1.function);
    made.and_then(|it| top.statement_of(it)).is_some_and(|it| top.statement(it).parent.is_some())
}

fn is_for_type_checkers(subject: &Subject, read: Inst) -> bool {
    let scopes = subject.file.scopes;
    let places = std::iter::successors(Some((subject.scope, read)), |&(scope, _)| {
        scopes.made(scope).and_then(|(outer, it)| Some((outer, it.function?)))
    });
    places.into_iter().any(|(scope, inst)| scopes.is_under_type_checking(scope, inst))
}

fn class_attribute(subject: &Subject, name: &str) -> Option<Note> {
    let scopes = subject.file.scopes;
    let class =
        scopes.outwards(subject.scope).find(|&it| scopes.kind(it) == FunctionKind::Class)?;
    let &store = scopes.stores(class, name).first()?;
    Some(Note::new(
        scopes.function(class).span(store),
        "assigned in the class body, which nested scopes do not see",
    ))
}

/// A misspelt name is worth a hint even in code that is switched off.
pub(super) fn check_dead_code(subject: &Subject, findings: &mut Vec<Finding>) {
    let Subject { file, scope, function, flow } = *subject;
    let dead = function
        .blocks()
        .take_while(|_| flow.cfg.order.len() < function.block_count())
        .filter(|&it| !flow.cfg.reaches(it));
    for &inst in dead.flat_map(|block| function.insts(block)) {
        if let Op::LoadGlobal(name) | Op::LoadName(name) = function.op(inst)
            && let name = function.name(name)
            && !file.namespace.is_declared(name)
            && file.scopes.stores(scope, name).is_empty()
            && !probes::is_under_name_error(function, inst)
        {
            let mut finding = subject.finding(
                Rule::UndefinedName,
                Level::Hint,
                inst,
                name,
                format!("`{name}` is not defined"),
            );
            finding
                .doubt(Note::new(finding.span, "no path that can be taken leads here").unproven());
            findings.push(finding);
        }
    }
}
