//! Comprehensions, which are inlined, and generator expressions, which are functions.

use anabranch_ir::{Op, ParameterKind, Role, Value};
use ruff_python_ast::{self as ast, AtomicNodeIndex, Comprehension, Expr};
use ruff_text_size::{Ranged, TextRange};
use smallvec::SmallVec;

use super::Lowerer;
use super::displays::Collection;
use super::frames::Header;
use super::labels::Label;
use super::loops::Cycle;
use crate::scopes::ScopeId;

/// What the three kinds of comprehension have in common.
struct Inlined<'a> {
    node: &'a AtomicNodeIndex,
    clauses: &'a [Comprehension],
    range: TextRange,
}

impl<'a> Lowerer<'a> {
    pub(super) fn list_comprehension(&mut self, it: &'a ast::ExprListComp) -> Value {
        let parts = Inlined { node: &it.node_index, clauses: &it.generators, range: it.range };
        self.inline(&parts, "<listcomp>", Op::List, |this, list| {
            this.add_item(Collection::List, list, &it.elt, it.elt.range());
        })
    }

    pub(super) fn set_comprehension(&mut self, it: &'a ast::ExprSetComp) -> Value {
        let parts = Inlined { node: &it.node_index, clauses: &it.generators, range: it.range };
        self.inline(&parts, "<setcomp>", Op::Set, |this, set| {
            this.add_item(Collection::Set, set, &it.elt, it.elt.range());
        })
    }

    pub(super) fn dict_comprehension(&mut self, it: &'a ast::ExprDictComp) -> Value {
        let parts = Inlined { node: &it.node_index, clauses: &it.generators, range: it.range };
        self.inline(&parts, "<dictcomp>", Op::Dict, |this, dict| match it.key.as_deref() {
            Some(key) => {
                let operands = [dict, this.expr(key), this.expr(&it.value)];
                this.emit(key.range().cover(it.value.range()), Op::SetItem, &operands);
            }
            None => {
                let mapping = this.expr(&it.value);
                this.emit(it.value.range(), Op::DictUpdate, &[dict, mapping]);
            }
        })
    }

    fn inline(
        &mut self,
        &Inlined { node, clauses, range }: &Inlined<'a>,
        name: &'static str,
        empty: Op,
        add: impl FnOnce(&mut Self, Value),
    ) -> Value {
        let scope = ScopeId::of(node);
        let iterator = self.iterator(&clauses[0].iter, clauses[0].is_async);
        let result = self.value(range, empty, &[]);

        // Without a handler, an exception ends the function and its variables with it.
        let outer = self.frame.builder.handler();
        let cleanup = outer.map(|_| self.protect());
        let around = std::mem::replace(&mut self.frame.scope, scope);
        self.frame.comprehensions.push(name);
        let done = self.clauses(clauses, iterator, |this| add(this, result));
        self.frame.comprehensions.pop();
        self.frame.scope = around;

        if let Some(cleanup) = cleanup {
            let exception = self.catch(cleanup, outer, range);
            self.forget_targets(scope, range);
            self.reraise(range, exception);
        }
        self.enter(done);
        self.forget_targets(scope, range);
        result
    }

    /// Ends the lives of a comprehension's variables. Closures keep the cells that they took.
    fn forget_targets(&mut self, scope: ScopeId, range: TextRange) {
        for &target in &self.table[scope].targets {
            let variable = self.variable(target);
            let op = if self.table[target].is_cell { Op::NewCell } else { Op::Clear };
            self.implicit(range).emit(op(variable), &[]);
        }
    }

    pub(super) fn generator_expression(
        &mut self,
        it: &'a ast::ExprGenerator,
        range: TextRange,
    ) -> Value {
        let header = Header::anonymous(ScopeId::of(&it.node_index), "<genexpr>", range);
        let first = &it.generators[0];
        let function = self.closure(header, |this| {
            let iterator =
                this.implicit_parameter(".0", ParameterKind::Positional, first.iter.range());
            let done = this.clauses(&it.generators, iterator, |this| this.yield_element(&it.elt));
            this.enter(done);
            this.return_none(range);
        });
        let iterator = self.iterator(&first.iter, first.is_async);
        self.call(range, &[function, iterator])
    }

    fn yield_element(&mut self, element: &'a Expr) {
        let range = element.range();
        let Expr::Starred(starred) = element else {
            let value = self.expr(element);
            return self.emit(range, Op::Yield, &[value]);
        };
        let iterator = self.iterator(&starred.value, false);
        let (cycle, mut done) = (self.start_cycle(), Label::default());
        let item = self.next_item(range, iterator, false, &mut done);
        self.emit(range, Op::Yield, &[item]);
        self.close_cycle(cycle, range);
        self.enter(done);
    }

    /// The nest of loops. It gives the label that the outermost one goes to when it is done.
    fn clauses(
        &mut self,
        clauses: &'a [Comprehension],
        first: Value,
        innermost: impl FnOnce(&mut Self),
    ) -> Label {
        let mut done = Label::default();
        let mut cycles = SmallVec::<[Cycle; 2]>::new();
        for clause in clauses {
            let iterator = if cycles.is_empty() {
                first
            } else {
                self.iterator(&clause.iter, clause.is_async)
            };
            let mut cycle = self.start_cycle();
            let exhausted = cycles.last_mut().map_or(&mut done, |outer| &mut outer.again);
            let item = self.next_item(clause.iter.range(), iterator, clause.is_async, exhausted);
            self.assign(&clause.target, Role::LoopTarget, item);
            clause.ifs.iter().for_each(|test| self.test(test, Role::Plain, &mut cycle.again));
            cycles.push(cycle);
        }
        innermost(self);
        for (cycle, clause) in cycles.into_iter().zip(clauses).rev() {
            self.close_cycle(cycle, clause.iter.range());
        }
        done
    }
}
