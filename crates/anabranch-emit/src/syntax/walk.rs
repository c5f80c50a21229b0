//! The parts of each kind of node.

use anabranch_graph::regions::with_stack;

use super::{
    Arguments, DefinitionKind, Expr, ExprKind, Parameter, Part, Pattern, PatternKind, Stmt,
    StmtKind,
};

type Visit<'a> = dyn FnMut(&mut Expr) + 'a;

impl Expr {
    /// Shows `visit` the expressions directly in this one.
    pub(crate) fn for_each_part(&mut self, visit: &mut Visit<'_>) {
        use ExprKind::*;
        match &mut *self.kind {
            Name(_) | Temporary(_) | Constant(_) | Text(_) | Yield(None) => {}
            Attribute(it, _) | Unary(_, it) | Not(it) | Starred(it) => visit(it),
            Yield(Some(it)) | YieldFrom(it) | Await(it) => visit(it),
            Subscript(a, b) | Binary(a, _, b) | Named(b, a) => [a, b].into_iter().for_each(visit),
            Slice(parts) => parts.iter_mut().flatten().for_each(visit),
            Compare(first, rest) => {
                visit(first);
                rest.iter_mut().for_each(|it| visit(&mut it.1));
            }
            And(all) | Or(all) | Tuple(all) | List(all) | Set(all) => {
                all.iter_mut().for_each(visit)
            }
            IfExp(parts) => parts.iter_mut().for_each(visit),
            Call(callee, arguments) => {
                visit(callee);
                arguments.for_each(visit);
            }
            Dict(entries) => {
                entries
                    .iter_mut()
                    .flat_map(|(key, value)| key.iter_mut().chain([value]))
                    .for_each(visit);
            }
            Comprehension(it) => {
                for clause in &mut it.clauses {
                    let header = [&mut clause.iterable, &mut clause.target];
                    header.into_iter().chain(&mut clause.tests).for_each(&mut *visit);
                }
                it.key.iter_mut().chain([&mut it.element]).for_each(visit);
            }
            Lambda(parameters, body) => {
                in_signature(parameters, visit);
                visit(body);
            }
            FString(parts) | TString(parts) => in_string(parts, visit),
        }
    }

    /// Shows `visit` this expression and all in it, each before its parts.
    pub(crate) fn walk(&mut self, visit: &mut Visit<'_>) {
        visit(self);
        match self.depth {
            0 | 1 => {}
            2..32 => self.for_each_part(&mut |part| part.walk(visit)),
            _ => with_stack(|| self.for_each_part(&mut |part| part.walk(visit))),
        }
    }

    /// Whether `test` holds of it or of anything in it.
    pub(crate) fn any(&mut self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |part| found |= test(part));
        found
    }
}

impl Arguments {
    fn for_each(&mut self, visit: &mut Visit<'_>) {
        self.positional
            .iter_mut()
            .chain(self.keywords.iter_mut().map(|it| &mut it.1))
            .for_each(visit);
    }
}

fn in_signature(parameters: &mut [Parameter], visit: &mut Visit<'_>) {
    parameters
        .iter_mut()
        .flat_map(|it| it.default.iter_mut().chain(&mut it.annotation))
        .for_each(visit);
}

fn in_string(parts: &mut [Part], visit: &mut Visit<'_>) {
    for part in parts {
        if let Part::Field { value, spec, .. } = part {
            visit(value);
            spec.iter_mut().for_each(|spec| in_string(spec, visit));
        }
    }
}

/// Shows a visitor an expression, and whether that is a target.
pub(crate) type VisitPart<'a> = dyn FnMut(&mut Expr, bool) + 'a;

impl Pattern {
    pub(crate) fn for_each_expr(&mut self, visit: &mut VisitPart<'_>) {
        match &mut *self.kind {
            PatternKind::Value(value) => visit(value, false),
            PatternKind::Singleton(_) => {}
            PatternKind::Sequence(all) | PatternKind::Or(all) => {
                all.iter_mut().for_each(|it| it.for_each_expr(visit))
            }
            PatternKind::Star(capture) => capture.iter_mut().for_each(|it| visit(it, true)),
            PatternKind::Mapping(entries, rest) => {
                for (key, pattern) in entries {
                    visit(key, false);
                    pattern.for_each_expr(visit);
                }
                rest.iter_mut().for_each(|it| visit(it, true));
            }
            PatternKind::Class(class, parts) => {
                visit(class, false);
                parts.iter_mut().for_each(|it| it.1.for_each_expr(visit));
            }
            PatternKind::As(inner, capture) => {
                inner.iter_mut().for_each(|it| it.for_each_expr(visit));
                capture.iter_mut().for_each(|it| visit(it, true));
            }
        }
    }
}

impl Stmt {
    /// Shows `visit` the expressions of the statement itself, and not those of its bodies.
    pub(crate) fn for_each_expr(&mut self, visit: &mut VisitPart<'_>) {
        use StmtKind::*;
        match &mut self.kind {
            Pass | Break | Continue | Import(_) | Global(_) | Nonlocal(_) | Comment(_) => {}
            Expr(value) => visit(value, false),
            Assign(targets, value) => {
                visit(value, false);
                targets.iter_mut().for_each(|it| visit(it, true));
            }
            AugAssign(target, _, value) => {
                [target, value].into_iter().for_each(|it| visit(it, false))
            }
            AnnAssign(target, annotation, value) => {
                value.iter_mut().chain([annotation]).for_each(|it| visit(it, false));
                visit(target, true);
            }
            Delete(targets) => targets.iter_mut().for_each(|it| visit(it, true)),
            Return(value) => value.iter_mut().for_each(|it| visit(it, false)),
            Raise(first, second) => first.iter_mut().chain(second).for_each(|it| visit(it, false)),
            Assert(test, message) => {
                [test].into_iter().chain(message).for_each(|it| visit(it, false))
            }
            If(branches, _) => branches.iter_mut().for_each(|it| visit(&mut it.0, false)),
            While(it) => visit(&mut it.test, false),
            For(it) => {
                visit(&mut it.iterable, false);
                visit(&mut it.target, true);
            }
            Try(it) => {
                for handler in &mut it.handlers {
                    handler.class.iter_mut().for_each(|it| visit(it, false));
                    handler.name.iter_mut().for_each(|it| visit(it, true));
                }
            }
            With(it) => {
                for (manager, target) in &mut it.items {
                    visit(manager, false);
                    target.iter_mut().for_each(|it| visit(it, true));
                }
            }
            Match(subject, cases) => {
                visit(subject, false);
                for case in cases {
                    case.pattern.for_each_expr(visit);
                    case.guard.iter_mut().for_each(|it| visit(it, false));
                }
            }
            Definition(it) => {
                let mut read = |it: &mut super::Expr| visit(it, false);
                it.decorators.iter_mut().for_each(&mut read);
                match &mut it.kind {
                    DefinitionKind::Function { parameters, returns, .. } => {
                        in_signature(parameters, &mut read);
                        returns.iter_mut().for_each(read);
                    }
                    DefinitionKind::Class(arguments) => arguments.for_each(&mut read),
                    DefinitionKind::Alias(_) => {}
                }
                visit(&mut it.name, true);
            }
        }
    }

    /// The bodies that run in the statement's own scope.
    pub(crate) fn bodies(&mut self) -> Vec<&mut Vec<Stmt>> {
        match &mut self.kind {
            StmtKind::If(branches, orelse) => {
                branches.iter_mut().map(|it| &mut it.1).chain([orelse]).collect()
            }
            StmtKind::While(it) => vec![&mut it.body, &mut it.orelse],
            StmtKind::For(it) => vec![&mut it.body, &mut it.orelse],
            StmtKind::Try(it) => {
                let handlers = it.handlers.iter_mut().map(|it| &mut it.body);
                [&mut it.body]
                    .into_iter()
                    .chain(handlers)
                    .chain([&mut it.orelse, &mut it.finalbody])
                    .collect()
            }
            StmtKind::With(it) => vec![&mut it.body],
            StmtKind::Match(_, cases) => cases.iter_mut().map(|it| &mut it.body).collect(),
            _ => Vec::new(),
        }
    }

    /// Shows `visit` this statement and all that run in its scope, each before those in it.
    pub(crate) fn walk(&mut self, visit: &mut dyn FnMut(&mut Stmt)) {
        visit(self);
        self.bodies().into_iter().flatten().for_each(|inner| inner.walk(visit));
    }
}
