//! The function that was asked for, without the code that would be around it.

use std::borrow::Cow;

use anabranch_ir::regions::{self, Tree};
use anabranch_ir::{Constant, Function, FunctionKind, Op, ParameterKind, Span};

use crate::finish::{STAND_IN, has_literal};
use crate::identifiers::{is_identifier, private_name};
use crate::syntax::{Expr, Import, Parameter, Stmt, StmtKind};
use crate::unit::Unit;
use crate::write::{self, Mode, Outer};
use crate::{Code, Error, Options, Shape, groups, support, variables};

pub(crate) fn emit(
    function: &Function,
    tree: Option<&Tree<regions::Code>>,
    options: &Options,
) -> Result<Code, Error> {
    for it in function.walk() {
        anabranch_ir::verify(it)?;
        support::check(it, options.version)?;
    }
    let function = &*as_written(function, tree.is_some());
    let unit = Unit::new(function, options);
    let kind = function.info.kind;
    let has_cells = function.free_variables().next().is_some();
    let returns = kind == FunctionKind::Module && (has_cells || returns_value(function));
    let private = (kind == FunctionKind::Class).then(|| private_name(function)).flatten();
    let write = |mode| {
        write::function(
            &unit,
            function,
            &Outer {
                scope: None,
                private: private.clone(),
                free_names: None,
                mode,
                is_generic: false,
                is_apart: false,
            },
            tree,
        )
    };
    let checkpoint = unit.checkpoint();
    let first = if has_cells { Mode::Returning } else { Mode::Expression };
    let mut body = write(if returns { first } else { Mode::Plain });
    let mut shape = if kind == FunctionKind::Module && body.free_names.is_empty() {
        Shape::Module
    } else {
        Shape::Definition
    };
    if returns
        && body.is_bare
        && body.is_one_expression()
        && body.globals.is_empty()
        && shape == Shape::Module
    {
        shape = Shape::Expression;
    } else if returns && has_cells {
        shape = Shape::Returning;
    } else if returns {
        unit.undo(checkpoint);
        (body, shape) = (write(Mode::Returning), Shape::Returning);
    }
    set_defaults(&mut body.parameters, options);
    let free_names = body.free_names.clone();
    let statements = match shape {
        Shape::Module => body.into_statements(),
        Shape::Expression => vec![body.into_expression().into_statement()],
        Shape::Definition | Shape::Returning => {
            let (info, name) = (&function.info, function.info.name.trim_matches(['<', '>']));
            let name = Expr::name(
                if is_identifier(name) && (kind != FunctionKind::Class || name == info.name) {
                    name
                } else {
                    STAND_IN
                },
                info.span,
            );
            let definition =
                StmtKind::Definition(Box::new(body.into_any_definition(function, name, returns)))
                    .at(info.span);
            future_import(function).into_iter().chain([definition]).collect()
        }
    };
    let (problems, renames) = (unit.problems.take(), unit.renames.take());
    Ok(Code { statements, shape, free_names, renames, problems, version: options.version })
}

/// The function with the values of SSA form back in their variables, and each `except*` clause
/// once. With `spares_root`, only the nested functions change.
fn as_written(function: &Function, spares_root: bool) -> Cow<'_, Function> {
    let differs = |it: &Function| variables::has_named_values(it) || groups::has_copied_clauses(it);
    if !function.walk().skip(spares_root.into()).any(differs) {
        return Cow::Borrowed(function);
    }
    let (mut function, mut is_spared) = (function.clone(), spares_root);
    function.walk_mut(|it| {
        if !std::mem::take(&mut is_spared) {
            if groups::has_copied_clauses(it) {
                // An edit may have made other code depend on one of the copies.
                let mut joined = it.clone();
                groups::join_clauses(&mut joined);
                if anabranch_ir::verify(&joined).is_ok() {
                    *it = joined;
                }
            }
            if variables::has_named_values(it) {
                variables::restore(it);
            }
        }
    });
    Cow::Owned(function)
}

/// Whether a module's body is that of an expression, as `eval` takes it.
fn returns_value(function: &Function) -> bool {
    let returns = function
        .blocks()
        .filter_map(|it| function.terminator(it))
        .filter(|&it| function.op(it) == Op::Return);
    let passes_none = |value| match function.definition(value) {
        anabranch_ir::Definition::Result(_) => function.constant_of(value) == Some(&Constant::None),
        anabranch_ir::Definition::Parameter(_) => false,
    };
    returns.map(|it| function.operands(it)[0]).any(|it| !passes_none(it))
}

/// Gives parameters those of the defaults that literals can spell.
fn set_defaults(parameters: &mut [Parameter], options: &Options) {
    let mut is_last_run = true;
    for parameter in parameters.iter_mut().rev() {
        let default =
            options.defaults.iter().find(|it| *it.0 == *parameter.name && has_literal(&it.1));
        let is_positional = parameter.kind <= ParameterKind::Positional;
        is_last_run &= !is_positional || default.is_some();
        parameter.default = default
            .filter(|_| is_last_run || !is_positional)
            .map(|it| Expr::literal(it.1.clone(), Span::NONE));
    }
}

/// The import that a definition by itself needs, if annotations in it are to stay text.
fn future_import(function: &Function) -> Option<Stmt> {
    let import = Import {
        from: Some(("__future__".into(), 0)),
        names: vec![("annotations".into(), None)],
        is_lazy: false,
    };
    let is_needed = function.info.future_annotations
        && (!function.children().is_empty() || function.info.kind == FunctionKind::Class);
    is_needed.then(|| StmtKind::Import(Box::new(import)).at(Span::NONE))
}
