//! Annotations: evaluated at once, kept as strings, or deferred to an `__annotate__` function.

use anabranch_graph::regions::Region;
use anabranch_ir::regions::Step;
use anabranch_ir::{Builtin, Constant, Function, FunctionPart, Inst, Op, Span, Value};

use super::definitions::Made;
use super::stack::Place;
use super::{Mode, Scope, Steps, Writer};
use crate::identifiers::{is_annotation, is_spelled_as_compiled, spelling};
use crate::syntax::{Comparison, Expr, ExprKind, Id, Parameter, Stmt, StmtKind};

pub(crate) struct Annotation {
    /// As the dict has it.
    key: String,
    /// The number with which the statement says that it has run, if it may not.
    mark: Option<i64>,
    expr: Expr,
}

/// The annotations of a module or a class.
#[derive(Default)]
pub(crate) struct Deferred {
    /// Those that its `__annotate__` function gives, and that have no statement yet.
    waiting: Vec<Option<Annotation>>,
    has_marks: bool,
    /// It has such a function, though perhaps only for dead code.
    is_deferred: bool,
    /// It starts with an empty `__annotations__`.
    pub(super) is_set_up: bool,
    is_annotated: bool,
    /// How many `if` statements and clauses are open.
    pub(super) conditions: u32,
}

/// What is left of the body of a function that gives types, after the check of its `format`.
pub(super) fn after_format_check<'t>(function: &Function, steps: Steps<'t>) -> Steps<'t> {
    let refuses = |it: &Region<_>| match it {
        &Region::Stop(Step::Inst(raise)) => {
            matches!(
                function.operands(raise),
                &[it]
                    if function.constant_of(it) == Some(&Constant::Builtin(Builtin::NotImplementedError))
            )
        }
        _ => false,
    };
    let is_idle = |it: &Region<_>| match it {
        &Region::Leaf(Step::Inst(it)) => matches!(
            function.op(it),
            Op::Load(_) | Op::LoadBound(_) | Op::Const(_) | Op::Compare(_) | Op::Truth
        ),
        _ => false,
    };
    match &steps[steps.iter().take_while(|it| is_idle(it)).count()..] {
        [Region::If(it), rest @ ..]
            if it.then.last().is_some_and(refuses) && it.orelse.is_empty() =>
        {
            rest
        }
        [Region::If(it), rest @ ..] if rest.last().is_some_and(refuses) && it.orelse.is_empty() => {
            &it.then
        }
        _ => steps,
    }
}

impl Annotation {
    fn new(key: &Expr, mark: Option<i64>, expr: Expr) -> Option<Self> {
        Some(Self { key: key.as_str()?.to_owned(), mark, expr })
    }
}

/// The annotations in a dict, if it is written out.
fn entries_of(dict: Expr, mark: Option<i64>) -> Option<Vec<Annotation>> {
    let ExprKind::Dict(entries) = *dict.kind else { return None };
    entries.into_iter().map(|(key, expr)| Annotation::new(&key?, mark, expr)).collect()
}

/// The annotations that the statements of an `__annotate__` function give.
fn read_annotations(statements: Vec<Stmt>) -> Option<Vec<Annotation>> {
    let (mut all, is_made_up) = (Vec::new(), |it: &Expr| it.as_temporary().is_some());
    for statement in statements {
        let (mark, kind) = match statement.kind {
            StmtKind::If(mut branches, orelse) if branches.len() == 1 && orelse.is_empty() => {
                let (test, mut body) = branches.remove(0);
                let ExprKind::Compare(number, links) = &*test.kind else { return None };
                let (Some(&Constant::Int(number)), [(Comparison::In, _)], 1) =
                    (number.as_constant(), &links[..], body.len())
                else {
                    return None;
                };
                (Some(number), body.remove(0).kind)
            }
            kind => (None, kind),
        };
        let (value, is_dropped) = match kind {
            StmtKind::Assign(targets, value) if targets.iter().all(is_made_up) => (value, false),
            StmtKind::Return(Some(value)) => (value, false),
            StmtKind::Expr(value) => (value, true),
            _ => return None,
        };
        match *value.kind {
            ExprKind::Dict(_) if !is_dropped => all.extend(entries_of(value, mark)?),
            ExprKind::Call(method, arguments)
                if matches!(
                    &*method.kind,
                    ExprKind::Attribute(it, _) if it.as_temporary().is_some()
                ) =>
            {
                let [key, expr] = arguments.positional.try_into().ok()?;
                all.push(Annotation::new(&key, mark, expr)?);
            }
            ExprKind::Temporary(_) => {}
            _ => return None,
        }
    }
    Some(all)
}

impl<'a> Writer<'a> {
    /// Reads a function that gives annotations or a type, if it is no more than that.
    pub(super) fn annotation_scope(
        &mut self,
        inst: Inst,
        child: &'a Function,
        names: Vec<Id>,
        rest: &mut Steps<'_>,
    ) -> bool {
        let (result, checkpoint) = (self.result(inst), self.unit.checkpoint());
        let mut body = self.child(child, names, Mode::Annotation);
        let is_plain = |expr: &mut Expr| !expr.any(|it| it.as_temporary().is_some());
        let statements = std::mem::take(&mut body.statements);
        let mut made = match self.is_lazy_type(result) {
            true => <[Stmt; 1]>::try_from(statements).ok().and_then(|[it]| match it.kind {
                StmtKind::Return(value) => Some(Made::Type(
                    value.unwrap_or_else(|| Expr::literal(Constant::None, it.span)),
                )),
                _ => None,
            }),
            false if child.children().is_empty() && statements.is_empty() => None,
            false => read_annotations(statements).map(Made::Annotations),
        };
        let fits = |made: &mut Made| match made {
            Made::Type(expr) => is_plain(expr),
            Made::Annotations(all) => all.iter_mut().all(|it| is_plain(&mut it.expr)),
            _ => false,
        };
        let Some(made) = made.take_if(fits).filter(|_| self.adopt(&body)) else {
            self.unit.undo(checkpoint);
            return false;
        };
        // The default of `format`.
        for (_, value) in
            self.parts_of(result, rest).into_iter().filter(|it| it.0 == FunctionPart::Defaults)
        {
            self.take_one(value);
        }
        self.set_made(result, made);
        true
    }

    /// The annotation that gives this value, which is a string under `from __future__ import
    /// annotations`.
    fn as_annotation(&self, value: Expr) -> Option<Expr> {
        if !self.function.info.future_annotations {
            return Some(value);
        }
        Some(ExprKind::Text(value.as_str().filter(|it| is_annotation(it))?.into()).at(value.span))
    }

    /// Whether annotations that the IR defers will be evaluated at once.
    pub(super) fn hastens_annotations(&self) -> bool {
        self.function.info.python_version.minor() >= 14
            && self.unit.options.version.minor() < 14
            && !self.function.info.future_annotations
    }

    /// At the start of a namespace, none of the names that it assigns is bound.
    pub(super) fn list_unbound_names(&mut self) {
        let (function, scope) = (self.function, self.names.scope(true));
        for &inst in function.blocks().flat_map(|block| function.insts(block)) {
            if let Op::StoreName(name) = function.op(inst) {
                scope.unbound.borrow_mut().extend(self.names.spell(name));
            }
        }
    }

    /// Notes that a name of the namespace is bound from here on.
    pub(super) fn note_bound(&mut self, name: &Expr) {
        if let (0, Some(scope), Some(name)) =
            (self.deferred.conditions, &self.names.own, name.as_name())
        {
            scope.unbound.borrow_mut().remove(name);
        }
    }

    /// A deferred annotation. Where it has to be evaluated at once, a forward reference is quoted.
    fn hastened(&self, mut expr: Expr) -> Expr {
        let scopes = || Scope::chain(self.names.own.as_ref().or(self.names.outer.as_ref()));
        let is_unbound = |it: &Expr| {
            it.as_name().is_some_and(|name| scopes().any(|it| it.unbound.borrow().contains(name)))
        };
        if !self.hastens_annotations() || !expr.any(is_unbound) {
            return expr;
        }
        Expr::literal(&*crate::text::expression(&expr, self.unit.options.version), expr.span)
    }

    /// Gives a signature the annotations in `dict`, or else those of the function that `made` is.
    pub(super) fn annotate_signature(
        &mut self,
        child: &Function,
        made: Value,
        dict: Option<Expr>,
        parameters: &mut [Parameter],
        returns: &mut Option<Expr>,
    ) -> Option<()> {
        let is_eager = dict.is_some();
        let annotations = match dict {
            Some(dict) => entries_of(dict, None)?,
            None => match self.made_at(made)? {
                Made::Annotations(all) => all,
                _ => return None,
            },
        };
        let names: rustc_hash::FxHashMap<_, _> =
            child.parameters().into_iter().map(|it| child.variable_name(it)).zip(0..).collect();
        for Annotation { key, expr, .. } in annotations {
            let expr = if is_eager {
                self.as_annotation(expr)?
            } else {
                self.as_annotation(self.hastened(expr))?
            };
            let index: Option<usize> = names.get(&*key).copied();
            let is_starred = matches!(&*expr.kind, ExprKind::Starred(_))
                || matches!(&*expr.kind, ExprKind::Text(it) if it.starts_with('*'));
            (!is_starred || parameters[index?].kind == anabranch_ir::ParameterKind::VarPositional)
                .then_some(())?;
            *if key == "return" { &mut *returns } else { &mut parameters[index?].annotation } =
                Some(expr);
        }
        Some(())
    }

    /// Whether an instruction stores an annotation in `dict`, as an annotated assignment does.
    pub(super) fn is_annotating(&self, inst: Inst, dict: Value) -> bool {
        let function = self.function;
        let (Op::SetItem, &[object, key, value]) = (function.op(inst), function.operands(inst))
        else {
            return false;
        };
        let text = |value| {
            if let Some(Constant::Str(it)) = function.constant_of(value) {
                it.as_str()
            } else {
                None
            }
        };
        // Where the program itself stores a string, the dict has a position of its own.
        let span = function.span(inst);
        let is_compilers = span.has_columns()
            && function.defining_inst(dict).is_some_and(|it| function.span(it) == span);
        let comes_back = |text: &str| {
            is_annotation(text)
                && !text.starts_with('*')
                && (is_compilers || is_spelled_as_compiled(text))
        };
        self.deferred.is_set_up
            && object == dict
            && text(key).is_some_and(|it| spelling(it, self.names.private.as_deref()).is_some())
            && (!function.info.future_annotations || text(value).is_some_and(comes_back))
    }

    /// Writes a `set_item` as an annotated assignment, if it is one.
    pub(super) fn annotate(&mut self, inst: Inst) -> bool {
        let operands = self.function.operands(inst);
        if self.places[operands[0].index()] != Place::Implied {
            return false;
        }
        let [annotation, key] = self.take_array(&[operands[2], operands[1]]);
        let name = key
            .as_str()
            .and_then(|it| spelling(it, self.names.private.as_deref()))
            .expect("it was checked");
        let annotation = self.as_annotation(annotation).expect("it was checked");
        self.flush();
        self.deferred.is_annotated = true;
        let last = self.out.pop_if(|it| matches!(it, Region::Leaf(it) if assigns(it, &name)));
        let last = last.and_then(|it| if let Region::Leaf(it) = it { Some(it) } else { None });
        self.out.push(Region::Leaf(annotated(last, Expr::name(name, key.span), annotation)));
        true
    }

    /// Takes the annotations of this module or class from the function that gives them.
    pub(super) fn defer_annotations(&mut self, made: Value) -> bool {
        let Some(Made::Annotations(all)) = self.made_at(made) else { return false };
        self.deferred.is_deferred = true;
        self.deferred.waiting.extend(all.into_iter().map(Some));
        true
    }

    /// Writes a stand-in for the annotated statement that a `set_add` says has run, if it does.
    pub(super) fn mark_annotation(&mut self, inst: Inst) -> bool {
        let (operands, span) = (self.function.operands(inst), self.function.span(inst));
        if self.places[operands[0].index()] != Place::Implied {
            return false;
        }
        let number = self.take_one(operands[1]);
        // The marks of a module come in order, so that it is known what is bound at each.
        let wanted =
            if let Some(&Constant::Int(it)) = number.as_constant() { Some(it) } else { None };
        let index = wanted.and_then(|it| {
            self.deferred
                .waiting
                .binary_search_by_key(&Some(it), |it| it.as_ref().and_then(|it| it.mark))
                .ok()
        });
        if let Some(mut it) = index.and_then(|index| self.deferred.waiting[index].take()) {
            it.expr = self.hastened(it.expr);
            self.deferred.waiting[index.unwrap_or_default()] = Some(it);
        }
        self.deferred.has_marks = true;
        self.emit(StmtKind::AnnAssign(Expr::name("", span), number, None).at(span));
        true
    }

    /// Gives the deferred annotations their statements, and keeps an empty `__annotations__`.
    pub(crate) fn place_annotations(&mut self, statements: &mut Vec<Stmt>) -> Option<Stmt> {
        let (mut marked, mut plain) = (rustc_hash::FxHashMap::default(), Vec::new());
        for Annotation { key, mark, expr } in
            std::mem::take(&mut self.deferred.waiting).into_iter().flatten()
        {
            let Some(name) = spelling(&key, self.names.private.as_deref()) else {
                return Some(self.give_up().into_statement());
            };
            let annotation = (Expr::name(name, expr.span), self.hastened(expr));
            match mark {
                Some(mark) => drop(marked.insert(mark, annotation)),
                None => plain.push(annotation),
            }
        }
        let is_all_dead = self.deferred.is_deferred && plain.is_empty() && !self.deferred.has_marks;
        let mut plain = plain.into_iter().peekable();
        for statement in if plain.len() > 0 { std::mem::take(statements) } else { Vec::new() } {
            let mut statement = Some(statement);
            while let Some(it) = &statement
                && let Some((name, annotation)) =
                    plain.next_if(|next| next.1.span.line <= it.span.line)
            {
                let own =
                    statement.take_if(|it| name.as_name().is_some_and(|name| assigns(it, name)));
                statements.push(annotated(own, name, annotation));
            }
            statements.extend(statement);
        }
        statements.extend(plain.map(|(name, annotation)| annotated(None, name, annotation)));
        if self.deferred.has_marks && replace_marks(statements, &marked).is_none() {
            self.give_up();
        }
        let nothing = || Expr::literal(Constant::None, Span::NONE);
        let dead = annotated(None, Expr::name("_", Span::NONE), nothing());
        (is_all_dead || self.deferred.is_set_up && !self.deferred.is_annotated)
            .then(|| crate::finish::never(dead))
    }
}

fn assigns(statement: &Stmt, name: &Id) -> bool {
    matches!(
        &statement.kind,
        StmtKind::Assign(targets, _) if targets.len() == 1 && targets[0].as_name() == Some(name)
    )
}

/// `name: annotation`, with the value of an assignment to that name if there is one.
fn annotated(assignment: Option<Stmt>, name: Expr, annotation: Expr) -> Stmt {
    let span = name.span;
    match assignment {
        Some(Stmt { kind: StmtKind::Assign(mut targets, value), span }) => {
            StmtKind::AnnAssign(targets.remove(0), annotation, Some(value)).at(span)
        }
        _ => StmtKind::AnnAssign(name, annotation, None).at(span),
    }
}

fn replace_marks(
    statements: &mut Vec<Stmt>,
    marked: &rustc_hash::FxHashMap<i64, (Expr, Expr)>,
) -> Option<()> {
    for mut statement in std::mem::take(statements) {
        if let StmtKind::AnnAssign(name, number, _) = &statement.kind
            && name.as_name().is_some_and(|it| it.is_empty())
        {
            let Some(Constant::Int(number)) = number.as_constant() else { return None };
            let (name, annotation) = marked.get(number)?.clone();
            let own = statements.pop_if(|it| name.as_name().is_some_and(|name| assigns(it, name)));
            statement = annotated(own, name, annotation);
        }
        statement.bodies().into_iter().try_for_each(|body| replace_marks(body, marked))?;
        statements.push(statement);
    }
    Some(())
}
