//! Code that never runs, and tells the compiler what the code that it once dropped had told it.

use anabranch_ir::{Constant, Span, Storage, Variable};

use crate::syntax::{ComprehensionKind, Expr, ExprKind, Id, Stmt, StmtKind};
use crate::write::{Mode, Writer};

/// A statement that never runs, and only tells the compiler something.
pub(crate) fn never(statement: Stmt) -> Stmt {
    StmtKind::If(
        vec![(Expr::literal(Constant::Bool(false), Span::NONE), vec![statement])],
        Vec::new(),
    )
    .at(Span::NONE)
}

/// A bare annotation makes a local of each variable that is read or shared, but never assigned.
pub(super) fn unassigned(writer: &Writer<'_>) -> Vec<Stmt> {
    let (function, names) = (writer.function, &writer.names);
    let is_unassigned = |&variable: &Variable| {
        let (info, index) = (function.variable(variable), variable.index());
        names.is_mentioned[index]
            && !names.is_bound[index]
            && info.parameter.is_none()
            && info.storage != Storage::Free
    };
    let is_own_scope = !writer.is_namespace() && writer.mode != Mode::Generic;
    let declaration = |variable: Variable| {
        let name = Expr::name(names.variables[variable.index()].clone(), Span::NONE);
        StmtKind::AnnAssign(name, Expr::literal(Constant::Ellipsis, Span::NONE), None)
            .at(Span::NONE)
    };
    function.variables().filter(is_unassigned).filter(|_| is_own_scope).map(declaration).collect()
}

/// A class looks for a name among the globals, and not in the function around, if it binds it.
pub(super) fn class_bindings(writer: &Writer<'_>, statements: &mut [Stmt]) -> Option<Stmt> {
    let mut names = writer.class_names_to_bind();
    if names.is_empty() {
        return None;
    }
    for statement in statements {
        statement.walk(&mut |it| {
            if let StmtKind::Import(import) = &it.kind {
                for (path, alias) in &import.names {
                    let bound = alias.as_deref().or(path.split('.').next());
                    names.retain(|it| Some(&**it) != bound);
                }
            }
            it.for_each_expr(&mut |expr, is_target| strike_bound(expr, is_target, &mut names));
        });
    }
    let targets: Vec<_> = names.into_iter().map(|it| Expr::name(it, Span::NONE)).collect();
    let nothing = Expr::literal(Constant::None, Span::NONE);
    (!targets.is_empty()).then(|| never(StmtKind::Assign(targets, nothing).at(Span::NONE)))
}

fn strike_bound(expr: &mut Expr, is_target: bool, names: &mut Vec<Id>) {
    match &*expr.kind {
        ExprKind::Name(name) if is_target => names.retain(|it| it != name),
        ExprKind::Tuple(_) | ExprKind::Starred(_) if is_target => {
            expr.for_each_part(&mut |part| strike_bound(part, true, names))
        }
        _ => {}
    }
}

/// Makes sure that a generator expression is asynchronous.
pub(super) fn keep_asynchronous(generator: &mut Expr) {
    let ExprKind::Comprehension(it) = &mut *generator.kind else { return };
    let loops = it
        .clauses
        .iter_mut()
        .any(|it| it.is_async || [&mut it.iterable].into_iter().chain(&mut it.tests).any(awaits));
    if loops || awaits(&mut it.element) {
        return;
    }
    let (span, literal) = (it.element.span, |it| Expr::literal(it, Span::NONE));
    let wait = ExprKind::Await(literal(Constant::None)).at(span);
    let dead = |it| ExprKind::IfExp([literal(Constant::Bool(false)), wait, it]).at(span);
    let value = match &mut *it.element.kind {
        ExprKind::Starred(value) => value,
        _ => &mut it.element,
    };
    *value = dead(value.clone());
    generator.depth += 2;
}

/// Whether the expression makes the scope that it stands in asynchronous.
fn awaits(expr: &mut Expr) -> bool {
    match &mut *expr.kind {
        ExprKind::Await(_) => true,
        ExprKind::Lambda(..) => false,
        ExprKind::Comprehension(it) if it.kind == ComprehensionKind::Generator => {
            awaits(&mut it.clauses[0].iterable)
        }
        ExprKind::Comprehension(it) if it.clauses.iter().any(|it| it.is_async) => true,
        _ => {
            let mut found = false;
            expr.for_each_part(&mut |part| found |= awaits(part));
            found
        }
    }
}
