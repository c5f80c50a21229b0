//! Made-up names in a module or a class, which has no place for them but its namespace.

use anabranch_ir::{Constant, Function, FunctionKind, Span, Storage, Visibility};
use rustc_hash::FxHashMap;

use super::Body;
use super::temporaries::walk_exprs;
use crate::syntax::{Arguments, Expr, ExprKind, Id, Stmt, StmtKind};
use crate::unit::Unit;
use crate::write::Writer;

/// For each of the names that the statements mention, the first and the last that do.
fn extents(statements: &mut [Stmt], names: &[Id]) -> FxHashMap<Id, [usize; 2]> {
    let mut extents: FxHashMap<_, _> = names.iter().map(|it| (it, None)).collect();
    for (index, statement) in statements.chunks_mut(1).enumerate() {
        walk_exprs(statement, &mut |expr| {
            if let Some(extent) = expr.as_name().and_then(|it| extents.get_mut(it)) {
                extent.get_or_insert([index; 2])[1] = index;
            }
        });
    }
    extents.into_iter().filter_map(|(name, it)| Some((name.clone(), it?))).collect()
}

/// Deletes each of the `passing` names after the last statement that mentions it, and the `lasting`
/// ones at the end.
pub(super) fn delete(statements: &mut Vec<Stmt>, passing: Vec<Id>, lasting: Vec<Id>) {
    let (extents, span) = (extents(statements, &passing), Span::NONE);
    let mut ends = vec![Vec::new(); statements.len()];
    for name in passing {
        extents.get(&name).into_iter().for_each(|it| ends[it[1]].push(name.clone()));
    }
    ends.last_mut().into_iter().for_each(|it| it.extend(lasting.iter().cloned()));
    for (statement, names) in std::mem::take(statements).into_iter().zip(ends) {
        // A name may be unbound, unless the statement has just emptied it.
        let is_emptied = |name: &&Id| {
            matches!(
                &statement.kind,
                StmtKind::Assign(targets, _) if targets.iter().any(|it| it.as_name() == Some(name))
            )
        };
        let target = |name: &Id| Expr::name(name.clone(), span);
        let unsure: Vec<_> = names.iter().filter(|it| !is_emptied(it)).map(target).collect();
        statements.push(statement);
        if !unsure.is_empty() {
            statements.push(StmtKind::Assign(unsure, Expr::literal(Constant::None, span)).at(span));
        }
        if !names.is_empty() {
            statements.push(StmtKind::Delete(names.iter().map(target).collect()).at(span));
        }
    }
}

/// Whether this call of a builtin reads the namespace that it stands in.
fn reads_namespace(callee: &str, arguments: &Arguments, is_module: bool) -> bool {
    let is_given =
        |it: &&Expr| !matches!(*it.kind, ExprKind::Starred(_) | ExprKind::Constant(Constant::None));
    let given = arguments.positional.iter().filter(is_given).count();
    match callee {
        "globals" => is_module,
        "locals" | "vars" | "dir" => given == 0,
        "eval" | "exec" => given <= 1,
        _ => false,
    }
}

/// The first builtin that the statements read the namespace with, and where.
fn first_reader(statements: &mut [Stmt], is_module: bool) -> Option<(Id, Span)> {
    let (mut found, mut waiting) = (None, FxHashMap::default());
    let mut visit = |statement: &mut Stmt| {
        // A callee may wait in a made-up name for its arguments.
        if let StmtKind::Assign(targets, value) = &statement.kind
            && let (Some(target), Some(name)) = (targets[0].as_name(), value.as_name())
        {
            waiting.insert(target.clone(), name.clone());
        }
        statement.for_each_expr(&mut |expr, _| {
            expr.walk(&mut |it| {
                let ExprKind::Call(callee, arguments) = &*it.kind else { return };
                let Some(name) = callee.as_name().filter(|_| found.is_none()) else { return };
                let name = waiting.get(name).unwrap_or(name);
                found =
                    reads_namespace(name, arguments, is_module).then(|| (name.clone(), it.span));
            })
        });
    };
    statements.iter_mut().for_each(|it| it.walk(&mut visit));
    found
}

/// Reports a call of `globals()` or its like that may come across a made-up name.
pub(super) fn check_exposure(writer: &Writer<'_>, statements: &mut [Stmt], body: &mut Body) {
    let function = writer.function;
    let variables = function.variables().filter(|&it| {
        let info = function.variable(it);
        let is_folded = info.visibility == Visibility::Comprehension && !writer.fallbacks.unfolds;
        info.storage == Storage::Local && !is_folded && writer.names.is_bound[it.index()]
    });
    let mut names = writer.temporaries.in_namespace.clone();
    names.extend(variables.map(|it| writer.names.variables[it.index()].clone()));
    if names.is_empty() {
        return;
    }
    let mut extents: Vec<_> = extents(statements, &names).into_values().collect();
    extents.sort_unstable();
    body.made_up_at = extents.first().map(|it| statements[it[0]].span);
    let mut next = 0;
    for [first, last] in extents {
        let unseen = first.max(next)..next.max(last + 1);
        next = unseen.end;
        let is_module = function.info.kind == FunctionKind::Module;
        if let Some((name, span)) = first_reader(&mut statements[unseen], is_module) {
            return report_exposure(writer.unit, function, body, span, &format!("`{name}()`"));
        }
    }
}

pub(crate) fn report_exposure(
    unit: &Unit<'_>,
    function: &Function,
    body: &mut Body,
    span: Span,
    viewer: &str,
) {
    let reason = format!("it needs made-up names in its namespace, which {viewer} can see");
    body.opening.push(StmtKind::Comment(format!("anabranch: {reason}")).at(span));
    body.made_up_at = None;
    unit.report(function, span, &reason);
}
