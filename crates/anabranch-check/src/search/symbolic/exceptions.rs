//! Which exception is on its way, and which clauses catch it.

use anabranch_ir::{EdgeKind, Op, Value};

use super::Machine;
use super::term::{Kind, Term};
use crate::flow::ScopeId;
use crate::flow::patterns::{positional, producer};
use crate::summaries::{Answer, Def, Expr, Object};

impl Machine<'_, '_, '_> {
    fn exception_of(&mut self, class: Option<Def>) -> Term {
        let class = class.and_then(|class| self.terms.object_id(&Object::Class(class)));
        self.fresh(Kind::Exception(class))
    }

    pub(super) fn raise_builtin(&mut self, name: &str) {
        if self.task.slice.follows_exceptions() {
            let class = match self
                .context
                .resolver
                .evaluate(ScopeId::TOP, &Expr::Import(0, "builtins".into()).attribute(name))[..]
            {
                [Object::Class(class)] => Some(class),
                _ => None,
            };
            self.state.store.raised = Some(self.exception_of(class));
        }
    }

    /// The exact class of what a `raise` is given.
    fn raised_class(&self, value: Value) -> Option<Def> {
        let ([Object::Class(class)] | [Object::Instance { class, is_exact: true }]) =
            self.context.objects(value)[..]
        else {
            return None;
        };
        // Given an error number, `OSError` makes an instance of a subclass, as a group may.
        let has_arguments = self
            .function
            .defining_inst(value)
            .and_then(|it| positional(self.function, it))
            .is_none_or(|it| it.len() > 1);
        let name = self.context.resolver.library_name(class);
        let picks_a_subclass =
            name.is_some_and(|(_, name)| matches!(&*name, "OSError" | "BaseExceptionGroup"));
        let is_class = matches!(self.context.objects(value)[0], Object::Class(_));
        (is_class || !picks_a_subclass || !has_arguments).then_some(class)
    }

    /// Gives the operation's result.
    pub(super) fn handle_exception(
        &mut self,
        op: Op,
        operands: &[Term],
        exit: EdgeKind,
    ) -> Option<Term> {
        let (values, is_exception) = (self.function.operands(self.inst), |this: &Self, it| {
            matches!(this.terms.kind(it), Kind::Exception(_))
        });
        match (op, operands) {
            (Op::Catch, _) => {
                return Some(
                    self.state.store.raised.take().unwrap_or_else(|| self.exception_of(None)),
                );
            }
            (Op::Raise | Op::Reraise, _) if exit == EdgeKind::Unwind => {
                let class = values
                    .first()
                    .filter(|_| op == Op::Raise)
                    .and_then(|&it| self.raised_class(it));
                let given = operands
                    .first()
                    .copied()
                    .or(self.state.store.handled)
                    .filter(|&it| is_exception(self, it));
                self.state.store.raised =
                    if class.is_some() { Some(self.exception_of(class)) } else { given };
            }
            (Op::PushHandled, &[exception]) => {
                return Some(self.state.store.handled.replace(exception).unwrap_or(Term::NONE));
            }
            (Op::PopHandled, &[previous]) => {
                self.state.store.handled = Some(previous).filter(|&it| is_exception(self, it))
            }
            (Op::ExceptionMatches, &[exception, classes]) => {
                let known = self.catches(values[1], exception).map(Term::of_bool);
                return Some(known.unwrap_or_else(|| self.is_instance(exception, classes)));
            }
            (Op::SplitGroup, _) => self.state.store.handled = None,
            _ => {}
        }
        None
    }

    fn catches(&self, classes: Value, exception: Term) -> Option<bool> {
        let resolver = self.context.resolver;
        let listed = if let Some((Op::Tuple, items)) = producer(self.function, classes) {
            items
        } else {
            &[classes]
        };
        let answer = |&class: &Value| {
            let Kind::Exception(Some(raised)) = self.terms.kind(exception) else {
                // An interrupt is always possible, but only a clause for it suggests one.
                let name = crate::flow::patterns::global_name(self.function, class)
                    .filter(|it| resolver.scopes.stores(ScopeId::TOP, it).is_empty());
                let takes_all = name == Some("BaseException")
                    || (name == Some("Exception")
                        && self.is_likely()
                        && self.function.find_name("KeyboardInterrupt").is_none());
                return if takes_all { Answer::Yes } else { Answer::Unknown };
            };
            match (&self.terms.objects[usize::from(raised)], &self.context.objects(class)[..]) {
                (&Object::Class(raised), &[Object::Class(clause)]) => {
                    resolver.is_subclass(raised, clause)
                }
                _ => Answer::Unknown,
            }
        };
        let answer = listed.iter().map(answer).max().unwrap_or(Answer::No);
        (answer != Answer::Unknown).then_some(answer == Answer::Yes)
    }
}
