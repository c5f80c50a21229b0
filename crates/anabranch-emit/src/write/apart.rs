//! Functions that no definition in their place can make. The runtime makes them from code that is
//! written apart.

use anabranch_ir::{Constant, Execution, Function, FunctionKind, Inst, Op, Span};

use super::stack::Form;
use super::{Mode, Outer, Writer};
use crate::globals_variable;
use crate::identifiers::mangled;
use crate::syntax::{Expr, ExprKind};

/// The functions and methods that use up a generator and do not pass it on.
const CONSUMERS: [&str; 14] = [
    "all",
    "any",
    "dict",
    "extend",
    "frozenset",
    "join",
    "list",
    "max",
    "min",
    "next",
    "set",
    "sorted",
    "sum",
    "tuple",
];

impl<'a> Writer<'a> {
    /// Whether a definition here would give a function other globals or another qualified name.
    pub(super) fn is_from_elsewhere(&self, inst: Inst, child: &Function) -> bool {
        let (own, info) = (&*self.function.info.qualname, &child.info);
        let place = info.qualname.strip_suffix(&*info.name).filter(|it| it.contains("<locals>"));
        // Before 3.12 a comprehension is a part of the name, though the IR may have it unfolded.
        let is_no_scope =
            |it: &str| matches!(it, "" | "<locals>" | "<listcomp>" | "<setcomp>" | "<dictcomp>");
        let is_here = |place: &str| {
            let rest = place.strip_prefix(own).and_then(|it| it.strip_prefix('.'));
            rest.is_some_and(|it| it.split('.').all(is_no_scope))
        };
        let is_misplaced = place.is_some_and(|it| !is_here(it));
        info.globals.is_some()
            || is_misplaced
                && !matches!(self.mode, Mode::Generic | Mode::Annotation)
                && self.shows_qualname(inst, child)
    }

    fn shows_qualname(&self, inst: Inst, child: &Function) -> bool {
        let is_comprehension = |it: &Function| it.info.kind == FunctionKind::Comprehension;
        let is_eager = |it: &Function| {
            is_comprehension(it)
                && matches!(it.info.execution, Execution::Plain | Execution::Coroutine)
        };
        let is_unseen = is_eager(child) || is_comprehension(child) && self.is_used_up(inst);
        child.info.kind != FunctionKind::Annotation
            && !(is_unseen && child.descendants().all(|it| is_eager(it)))
    }

    /// Whether the generator of a generator expression goes straight to one of the [`CONSUMERS`].
    fn is_used_up(&self, inst: Inst) -> bool {
        let function = self.function;
        let user = |it: Inst| self.uses.only_user(function.result(it)?);
        let call = user(inst).and_then(user).filter(|&it| matches!(function.op(it), Op::Call(_)));
        matches!(
            call.and_then(|it| self.source(function.operands(it)[0])),
            Some(Op::LoadGlobal(name) | Op::GetAttr(name))
                if CONSUMERS.contains(&function.name(name))
        )
    }

    /// Makes a function with any name, cells and globals. Its code is written in a function that is
    /// never called, whose parameters stand for the cells.
    pub(super) fn close(&mut self, inst: Inst, child: &'a Function) {
        let span = self.function.span(inst);
        let cells = self.take(self.function.operands(inst));
        let scope = Some(self.names.scope(self.is_namespace()));
        let outer = Outer {
            scope,
            private: self.private_of(child),
            free_names: None,
            mode: Mode::Plain,
            is_generic: false,
            is_apart: true,
        };
        let mut body = super::function(self.unit, child, &outer, None);
        body.free_names.iter_mut().for_each(|it| *it = mangled(it, outer.private.as_deref()));
        let names = body.free_names.iter().map(|it| Constant::from(&**it)).collect();
        // The inliner knows by this name that the code has other globals than it seems to.
        let stem = if child.info.globals.is_some() { "foreign_scope" } else { "scope" };
        let holder = self.temporaries.fresh(stem);
        self.emit(crate::finish::scope_around(child, body, holder.clone(), span));
        let text = |text: &str| Expr::literal(text, span);
        let mut arguments = vec![holder, text(&child.info.name), text(&child.info.qualname)];
        arguments
            .extend([Expr::literal(Constant::Tuple(names), span), ExprKind::Tuple(cells).at(span)]);
        arguments.extend(child.info.globals.as_deref().map(|key| self.globals_of(key, span)));
        let call = self.helper("close", span).call(arguments);
        self.push(self.result(inst), call, Form::Value);
    }

    /// The globals that have this key if they are captured, and else the key, for an import.
    fn globals_of(&mut self, key: &str, span: Span) -> Expr {
        let (function, name) = (self.function, globals_variable(key));
        match function.free_variables().find(|&it| function.variable_name(it) == name) {
            Some(variable) => self.load(variable, span),
            None => Expr::literal(key, span),
        }
    }
}
