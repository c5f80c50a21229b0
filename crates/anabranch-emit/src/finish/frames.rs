//! Makes `locals()` and its like see the user's variables only, under their own names.

use anabranch_ir::{Constant, Function, FunctionKind, Variable, Visibility};

use super::temporaries::walk_exprs;
use crate::syntax::{Expr, ExprKind, Id, Stmt};
use crate::write::Writer;

/// The builtins that read their caller's variables.
const FRAME_READERS: [&str; 5] = ["locals", "vars", "dir", "eval", "exec"];

/// Whether it may call a builtin that reads its variables.
pub(crate) fn reads_frame(function: &Function) -> bool {
    FRAME_READERS.iter().any(|it| function.find_name(it).is_some())
}

/// Whether an edit has added the variable, and the function's own code could come across it.
pub(crate) fn is_concealed(function: &Function, variable: Variable) -> bool {
    let info = function.variable(variable);
    info.visibility == Visibility::Hidden
        && info.parameter.is_none()
        && function.info.kind != FunctionKind::Class
        && !function.variable_name(variable).starts_with('.')
        && reads_frame(function)
}

/// The variables that a reader must not see as they are, each with its own name if it is to show.
pub(super) fn concealed(writer: &Writer<'_>) -> Vec<[Constant; 2]> {
    let function = writer.function;
    if writer.is_namespace() || !reads_frame(function) {
        return Vec::new();
    }
    let entry = |it: Variable| {
        let (info, own) = (function.variable(it), function.variable_name(it));
        let name = &*writer.names.variables[it.index()];
        let is_inner = info.visibility == Visibility::Comprehension;
        if is_inner && !writer.fallbacks.unfolds {
            None
        } else if info.pinned && !is_concealed(function, it) {
            (name != own && info.parameter.is_none()).then(|| [name.into(), own.into()])
        } else {
            (is_inner || is_concealed(function, it)).then(|| [name.into(), Constant::None])
        }
    };
    function.variables().filter_map(entry).collect()
}

/// Has the runtime stand in for each reader that is called.
pub(super) fn hide_from_readers<'n>(
    writer: &mut Writer<'_>,
    statements: &mut [Stmt],
    temporaries: impl Iterator<Item = &'n Id>,
    mut concealed: Vec<[Constant; 2]>,
) {
    let mut made_up: Vec<_> = temporaries.collect();
    made_up.sort_unstable();
    // A name must be gone before another variable can show under it.
    concealed.sort_by_key(|it| it[1] != Constant::None);
    let all =
        made_up.into_iter().map(|it| [Constant::from(&**it), Constant::None]).chain(concealed);
    let hidden = Constant::Tuple(all.map(|it| Constant::Tuple(it.into())).collect());
    let is_reader = |it: &Expr| it.as_name().is_some_and(|it| FRAME_READERS.contains(&&**it));
    // A reader that is not called on the spot may be waiting in any made-up variable.
    let mut waiting = 0;
    walk_exprs(statements, &mut |expr| {
        waiting += i32::from(is_reader(expr));
        waiting -= i32::from(matches!(&*expr.kind, ExprKind::Call(it, _) if is_reader(it)));
    });
    walk_exprs(statements, &mut |expr| {
        if let ExprKind::Call(callee, _) = &mut *expr.kind
            && (is_reader(callee) || waiting > 0 && callee.as_temporary().is_some())
        {
            let arguments = vec![callee.clone(), Expr::literal(hidden.clone(), expr.span)];
            *callee = writer.helper("reflect", expr.span).call(arguments);
        }
    });
}
