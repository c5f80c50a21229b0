//! Makes a function's statements whole: without jumps, with names for what was made up, and with
//! the declarations that the compiler needs.

mod constants;
mod dead_code;
mod frames;
mod jumps;
mod lifetimes;
mod namespaces;
mod statements;
mod temporaries;

use anabranch_graph::regions::{Region, Tree};
use anabranch_ir::regions::Code;
use anabranch_ir::{
    Constant, Execution, Function, FunctionKind, ParameterKind, Span, Storage, Variable, Visibility,
};

pub(crate) use self::constants::{has_literal, number_in_pattern};
pub(crate) use self::dead_code::never;
pub(crate) use self::frames::{is_concealed, reads_frame};
pub(crate) use self::namespaces::report_exposure;
pub(crate) use self::temporaries::Temporaries;
use crate::Problem;
use crate::identifiers::{is_identifier, spelling};
use crate::syntax::{
    Arguments, Definition, DefinitionKind, Expr, ExprKind, Handler, Id, Parameter, Stmt, StmtKind,
    Try, TypeParameter,
};
use crate::write::{Mode, Py, Writer, is_async};

/// The name of a definition whose own is no identifier.
pub(crate) const STAND_IN: &str = "function";

/// A function that has been written, but not yet as any one kind of definition.
#[derive(Default)]
pub(crate) struct Body {
    pub(crate) parameters: Vec<Parameter>,
    /// The docstring and the declarations.
    opening: Vec<Stmt>,
    pub(crate) statements: Vec<Stmt>,
    pub(crate) globals: Vec<Id>,
    pub(crate) assigns_globals: bool,
    /// The free variables that it assigns.
    pub(crate) nonlocals: Vec<Id>,
    pub(crate) free_names: Vec<Id>,
    /// It needs no statements but its own, and the declarations above.
    pub(crate) is_bare: bool,
    /// All that a comprehension's function does.
    pub(crate) comprehension: Option<Expr>,
    pub(crate) type_parameters: Vec<TypeParameter>,
    /// The first statement that puts a made-up name in its namespace, if that is not reported yet.
    pub(crate) made_up_at: Option<Span>,
}

pub(crate) fn body(writer: &mut Writer<'_>, regions: Vec<Region<Py>>, tree: &Tree<Code>) -> Body {
    let (function, mode) = (writer.function, writer.mode);
    let mut statements = jumps::remove(writer, regions, tree);
    let mut body = Body { parameters: parameters(writer), ..Body::default() };
    if writer.is_namespace() {
        let dead = writer.place_annotations(&mut statements);
        body.opening = take_opening(writer, &mut statements);
        statements.splice(..0, dead);
    } else if let Some(text) = function.info.docstring.as_ref().filter(|_| mode == Mode::Plain) {
        body.opening
            .push(Expr::literal(Constant::Str(text.clone()), function.info.span).into_statement());
    }
    if writer.has_odd_values {
        constants::spell(writer, &mut statements);
    }
    let is_generator = !matches!(function.info.execution, Execution::Plain | Execution::Coroutine);
    let mut extra = Vec::from_iter(
        (is_generator && !writer.yields)
            .then(|| never(ExprKind::Yield(None).at(Span::NONE).into_statement())),
    );
    extra.extend(dead_code::unassigned(writer));
    extra.extend(dead_code::class_bindings(writer, &mut statements));
    let has_made_up = match mode {
        Mode::Annotation => writer.helper_span.is_some(),
        _ => {
            prepare(writer, &mut statements);
            temporaries::settle(writer, &mut statements)
        }
    };
    if writer.is_namespace() && writer.unit.options.reports_helpers {
        namespaces::check_exposure(writer, &mut statements, &mut body);
    }
    body.is_bare = !has_made_up && extra.is_empty();
    statements.splice(..0, extra);
    if let Some(span) = writer.helper_span {
        let reason = "it does what Python's syntax cannot say, so it calls `anabranch.runtime`";
        if writer.unit.options.reports_helpers {
            body.opening.push(StmtKind::Comment(format!("anabranch: {reason}")).at(span));
        }
        writer.unit.problems.borrow_mut().push(Problem::new(
            function,
            span,
            reason.to_owned(),
            true,
        ));
    }
    if mode == Mode::Comprehension && statements.len() == 1 {
        body.comprehension = match statements.remove(0).kind {
            StmtKind::Return(value) if !is_generator => value,
            StmtKind::Expr(mut value) if writer.is_generator_expression => {
                if is_async(function) {
                    dead_code::keep_asynchronous(&mut value);
                }
                Some(value)
            }
            _ => None,
        };
    }
    body.statements = statements;
    writer.unit.renames.borrow_mut().append(&mut writer.names.stand_ins);
    body.type_parameters = std::mem::take(&mut writer.type_parameters);
    declare(writer, &mut body);
    body
}

fn parameters(writer: &Writer<'_>) -> Vec<Parameter> {
    let function = writer.function;
    let parameter = |variable: Variable| {
        let (name, info) =
            (writer.names.variables[variable.index()].clone(), function.variable(variable));
        let (own, kind) = (function.variable_name(variable), info.parameter.expect("it is one"));
        if *name != *own
            && spelling(own, writer.names.private.as_deref()).as_ref() != Some(&name)
            && info.visibility != Visibility::Hidden
        {
            writer.unit.renames.borrow_mut().push((name.clone(), own.to_owned()));
            if writer.unit.options.is_for_text
                && matches!(kind, ParameterKind::Positional | ParameterKind::KeywordOnly)
            {
                writer.unit.report(
                    function,
                    info.span,
                    &format!("the parameter {own:?} has no name that Python can spell"),
                );
            }
        }
        Parameter { name, kind, annotation: None, default: None }
    };
    function.parameters().into_iter().map(parameter).collect()
}

/// Takes out the docstring of a module or a class, and its imports from `__future__`.
fn take_opening(writer: &Writer<'_>, statements: &mut Vec<Stmt>) -> Vec<Stmt> {
    // From 3.13 the compiler would take a margin out.
    let is_clean = |text: &[u8]| {
        let mut lines = text
            .split(|&it| it == b'\n')
            .skip(1)
            .filter(|line| line.iter().any(|&it| it != b' '))
            .peekable();
        !text.starts_with(b" ")
            && !text.contains(&b'\t')
            && (lines.peek().is_none() || lines.any(|it| it[0] != b' '))
    };
    let is_docstring = |it: &Stmt| match &it.kind {
        StmtKind::Assign(targets, value)
            if targets.len() == 1 && targets[0].as_name().is_some_and(|it| &**it == "__doc__") =>
        {
            matches!(
                value.as_constant(),
                Some(Constant::Str(it))
                    if writer.unit.options.version.minor() < 13 || is_clean(it.as_bytes())
            )
        }
        _ => false,
    };
    let mut opening = Vec::new();
    if statements.first().is_some_and(is_docstring)
        && let StmtKind::Assign(_, text) = statements.remove(0).kind
    {
        opening.push(text.into_statement());
    }
    let is_future = |it: &mut Stmt| {
        matches!(
            &it.kind,
            StmtKind::Import(it)
                if it.from.as_ref().is_some_and(|it| (&*it.0, it.1) == ("__future__", 0))
        )
    };
    opening.extend(statements.extract_if(.., is_future));
    opening
}

/// Sets up what the calls of the runtime rely on.
fn prepare(writer: &mut Writer<'_>, statements: &mut Vec<Stmt>) {
    let (function, span) = (writer.function, Span::NONE);
    let mut first = Vec::new();
    if writer.mode == Mode::Returning {
        first.push(
            writer.temporaries.namespace().assign(writer.helper("locals", span).call(Vec::new())),
        );
    }
    for variable in
        function.variables().filter(|it| writer.names.is_boxed[it.index()]).collect::<Vec<_>>()
    {
        let (info, name) = (
            function.variable(variable),
            Expr::name(writer.names.variables[variable.index()].clone(), span),
        );
        let cell = match info.storage {
            Storage::Free => cell_of(name),
            _ => writer.helper("Cell", span).call(Vec::from_iter(info.parameter.map(|_| name))),
        };
        first.push(writer.temporaries.cell_holder(variable).assign(cell));
    }
    // Instructions set the handled exception directly. They run in an `except` clause, because only
    // its end puts back exactly what was there: Python code cannot tell whether the exception that
    // it sees belongs to the running generator or to its caller.
    if writer.sets_handled {
        let handled = writer.temporaries.handled();
        first.push(
            handled.clone().assign(match function.info.execution {
                Execution::Plain => writer
                    .helper("exc_info", span)
                    .call(Vec::new())
                    .item(Expr::literal(Constant::Int(1), span)),
                _ => Expr::literal(Constant::None, span),
            }),
        );
        statements
            .insert(0, writer.helper("set_handled", span).call(vec![handled]).into_statement());
        let handlers =
            vec![Handler { class: None, name: None, body: std::mem::take(statements), span }];
        let body = vec![StmtKind::Raise(Some(writer.helper("Entering", span)), None).at(span)];
        first.push(StmtKind::Try(Box::new(Try { body, handlers, ..Try::default() })).at(span));
    }
    statements.splice(..0, first);
}

fn declare(writer: &mut Writer<'_>, body: &mut Body) {
    let (function, is_namespace) = (writer.function, writer.is_namespace());
    let names = &mut writer.names;
    let name = |it: Variable| names.variables[it.index()].clone();
    body.free_names = function.free_variables().map(name).collect();
    body.nonlocals =
        function.free_variables().filter(|it| names.is_bound[it.index()]).map(name).collect();
    let is_unused = |it: &Variable| {
        let is_implied = function.variable(*it).visibility == Visibility::Hidden
            || function.variable_name(*it).starts_with("__class");
        !names.is_mentioned[it.index()]
            && !is_implied
            && !is_namespace
            && !names.is_boxed[it.index()]
    };
    let mut nonlocals = body.nonlocals.clone();
    nonlocals.extend(function.free_variables().filter(is_unused).map(name));
    nonlocals.extend(writer.temporaries.nonlocal_names.iter().cloned());
    body.free_names.append(&mut writer.temporaries.nonlocal_names);
    body.globals = std::mem::take(&mut names.globals);
    body.globals.sort_unstable();
    body.globals.dedup();
    body.assigns_globals = names.assigns_globals;
    let (mut globals, mut declared) = (body.globals.clone(), writer.unit.globals.borrow_mut());
    match function.info.kind {
        // The compiler declares these for a module, but not for what stands in for one.
        FunctionKind::Module if writer.mode != Mode::Returning => {
            globals.retain(|it| !declared.contains(it))
        }
        FunctionKind::Function | FunctionKind::Class => declared.extend(globals.iter().cloned()),
        _ => {}
    }
    let declarations = [StmtKind::Global(globals), StmtKind::Nonlocal(nonlocals)];
    let is_needed = |it: &StmtKind| {
        matches!(
            it,
            StmtKind::Global(names) | StmtKind::Nonlocal(names) if !names.is_empty()
        )
    };
    body.opening.extend(declarations.into_iter().filter(is_needed).map(|it| it.at(Span::NONE)));
}

/// The cell of the variable that has this name.
pub(crate) fn cell_of(name: Expr) -> Expr {
    let span = name.span;
    ExprKind::Lambda(Vec::new(), name)
        .at(span)
        .attribute("__closure__")
        .item(Expr::literal(Constant::Int(0), span))
}

/// A function that is never called. It holds `child`, whose free variables are its parameters.
pub(crate) fn scope_around(child: &Function, body: Body, holder: Expr, span: Span) -> Stmt {
    let parameter = |name: &Id| Parameter {
        name: name.clone(),
        kind: ParameterKind::Positional,
        annotation: None,
        default: None,
    };
    let parameters = body.free_names.iter().map(parameter).collect();
    let own = Some(&*child.info.name).filter(|it| is_identifier(it)).unwrap_or(STAND_IN);
    let name = Expr::name(own, span);
    // Its own name must not hide a global or a cell from it.
    let mut statements = Vec::from_iter(
        (!body.free_names.iter().any(|it| **it == *own))
            .then(|| StmtKind::Global(vec![own.into()]).at(span)),
    );
    statements.push(
        StmtKind::Definition(Box::new(body.into_any_definition(child, name, false))).at(span),
    );
    let kind = DefinitionKind::Function { parameters, returns: None, is_async: false };
    let scope = Body { statements, ..Body::default() }.into_definition(child, holder, kind);
    StmtKind::Definition(Box::new(Definition { qualname: String::new(), ..scope })).at(span)
}

impl Body {
    pub(crate) fn into_statements(mut self) -> Vec<Stmt> {
        self.opening.append(&mut self.statements);
        self.opening
    }

    pub(crate) fn into_definition(
        self,
        function: &Function,
        name: Expr,
        kind: DefinitionKind,
    ) -> Definition {
        let (qualname, first_line) = (function.info.qualname.clone(), function.info.first_line);
        let (decorators, type_parameters) = Default::default();
        Definition {
            name,
            qualname,
            first_line,
            decorators,
            type_parameters,
            kind,
            body: self.into_statements(),
        }
    }

    /// A `def`, or for a namespace a `class` unless it `returns`, with nothing but its body.
    pub(crate) fn into_any_definition(
        mut self,
        function: &Function,
        name: Expr,
        returns: bool,
    ) -> Definition {
        let kind = match function.info.kind {
            FunctionKind::Module | FunctionKind::Class if !returns => {
                DefinitionKind::Class(Arguments::default())
            }
            _ => DefinitionKind::Function {
                parameters: std::mem::take(&mut self.parameters),
                returns: None,
                is_async: is_async(function),
            },
        };
        self.into_definition(function, name, kind)
    }

    /// Whether it only returns, perhaps after `if`s that do.
    pub(crate) fn is_one_expression(&self) -> bool {
        fn returns(statements: &[Stmt], depth: u32) -> bool {
            match statements {
                [] | [Stmt { kind: StmtKind::Return(_), .. }] => true,
                [Stmt { kind: StmtKind::If(branches, orelse), .. }, rest @ ..]
                    if depth < 40 && orelse.is_empty() =>
                {
                    let is_whole = |body: &[Stmt]| {
                        matches!(body.last(), Some(Stmt { kind: StmtKind::Return(_), .. }))
                            || rest.is_empty()
                    };
                    branches.iter().all(|it| is_whole(&it.1) && returns(&it.1, depth + 1))
                        && returns(rest, depth + 1)
                }
                _ => false,
            }
        }
        !self.opening.iter().any(|it| matches!(it.kind, StmtKind::Expr(_)))
            && returns(&self.statements, 0)
    }

    /// What it returns. It must [be one expression](Self::is_one_expression).
    pub(crate) fn into_expression(self) -> Expr {
        fn value(statements: Vec<Stmt>) -> Expr {
            let choose = |orelse, (test, body): (Expr, Vec<Stmt>)| {
                let span = test.span;
                ExprKind::IfExp([test, value(body), orelse]).at(span)
            };
            let nothing = Expr::literal(Constant::None, Span::NONE);
            statements.into_iter().rev().fold(nothing, |rest, it| match it.kind {
                StmtKind::If(branches, _) => branches.into_iter().rev().fold(rest, choose),
                StmtKind::Return(Some(value)) => value,
                _ => Expr::literal(Constant::None, it.span),
            })
        }
        value(self.statements)
    }
}
