//! What a host cannot run.

use anabranch_ir::{Constant, Function, FunctionKind, Laziness, Op, PythonVersion, Span, TypeForm};

use crate::Error;

/// Whether a function's names live in a mapping.
fn has_namespace(function: &Function) -> bool {
    matches!(function.info.kind, FunctionKind::Module | FunctionKind::Class)
}

/// Refuses a function that uses something the host lacks.
pub(crate) fn check(function: &Function, host: PythonVersion) -> Result<(), Error> {
    let refuse = |span: Span, reason: String| Error::Unsupported {
        filename: function.info.filename.to_string(),
        line: if span.is_known() { span.line } else { function.info.first_line },
        function: function.info.qualname.clone(),
        host,
        reason,
    };
    if has_namespace(function) && !function.parameters().is_empty() {
        return Err(refuse(Span::NONE, "a module or class body cannot have parameters".into()));
    }
    for &inst in function.blocks().flat_map(|block| function.insts(block)) {
        let (op, span) = (function.op(inst), function.span(inst));
        if uses_namespace(op) && !has_namespace(function) {
            return Err(refuse(span, format!("`{}` needs a module or class body", op.word())));
        }
        if let Some((what, minor)) = requirement(function, op).filter(|it| host.minor() < it.1) {
            return Err(refuse(span, format!("{what} needs Python 3.{minor}")));
        }
    }
    Ok(())
}

fn uses_namespace(op: Op) -> bool {
    matches!(
        op,
        Op::LoadName(_)
            | Op::StoreName(_)
            | Op::DeleteName(_)
            | Op::Namespace
            | Op::SetupAnnotations
            | Op::ImportStar
    )
}

/// The feature behind an operation, and the first version that has the objects for it.
fn requirement(function: &Function, op: Op) -> Option<(&'static str, u8)> {
    Some(match op {
        Op::SplitGroup | Op::MergeGroups => ("`except*`", 11),
        Op::Typing(TypeForm::WithDefault) => ("the default of a type parameter", 13),
        Op::Typing(_) => ("type-parameter syntax", 12),
        Op::Interpolation(_) | Op::Template => ("a t-string", 14),
        Op::Import(_, Laziness::Lazy) => ("`lazy import`", 15),
        Op::Const(id) if matches!(function.constant(id), Constant::FrozenDict(_)) => {
            ("a `frozendict`", 15)
        }
        _ => return None,
    })
}
