//! Assignment and deletion of every kind of target.

use anabranch_ir::{FunctionKind, Op, Role, Value};
use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::{Ranged, TextRange};

use super::Lowerer;
use super::expressions::binary;
use crate::error::Fault;
use crate::scopes::SymbolId;
use crate::stack;

impl<'a> Lowerer<'a> {
    pub(super) fn assignment(&mut self, statement: &'a ast::StmtAssign) {
        if let ([Expr::Tuple(targets)], Expr::Tuple(values)) =
            (&*statement.targets, &*statement.value)
            && !targets.is_empty()
            && targets.len() == values.len()
            && !targets.iter().chain(values).any(Expr::is_starred_expr)
        {
            // `a, b = b, a` needs no tuple, and analyses see which value goes where.
            let base = self.operands.len();
            values.iter().for_each(|value| self.push_expr(value));
            for (index, target) in (base..).zip(targets) {
                self.assign(target, Role::Unpacked, self.operands[index]);
            }
            return self.operands.truncate(base);
        }
        let value = self.expr(&statement.value);
        statement.targets.iter().for_each(|target| self.assign(target, Role::Plain, value));
    }

    pub(super) fn assign(&mut self, target: &'a Expr, role: Role, value: Value) {
        match target {
            Expr::Name(name) => {
                let place = self.place(SymbolId::of(&name.node_index));
                self.store(place, name.range, role, value);
            }
            Expr::Attribute(attribute) => {
                self.note_static_attribute(attribute);
                let object = self.expr(&attribute.value);
                let name = self.private_name(&attribute.attr);
                self.emit(self.access_range(attribute), Op::SetAttr(name), &[object, value]);
            }
            Expr::Subscript(item) => {
                let operands = [self.expr(&item.value), self.expr(&item.slice), value];
                self.emit(item.range, Op::SetItem, &operands);
            }
            Expr::Tuple(ast::ExprTuple { elts, range, .. })
            | Expr::List(ast::ExprList { elts, range, .. }) => {
                let role = if role == Role::LoopTarget { role } else { Role::Unpacked };
                stack::ensure(|| self.unpack(elts, *range, role, value));
            }
            _ => self.refuse_target(target),
        }
    }

    fn unpack(&mut self, targets: &'a [Expr], range: TextRange, role: Role, value: Value) {
        let star = targets.iter().position(Expr::is_starred_expr);
        let items = self.values(range, unpacking(targets.len(), star), &[value]);
        for (target, item) in targets.iter().zip(items) {
            self.assign(target.as_starred_expr().map_or(target, |it| &it.value), role, item);
        }
    }

    pub(super) fn augmented_assignment(&mut self, statement: &'a ast::StmtAugAssign) {
        let update = |this: &mut Self, old| {
            let operand = this.expr(&statement.value);
            this.value(statement.range, Op::InPlace(binary(statement.op)), &[old, operand])
        };
        match &*statement.target {
            Expr::Name(name) => {
                let old = self.load_name(name);
                let new = update(self, old);
                self.assign(&statement.target, Role::Augmented, new);
            }
            Expr::Attribute(attribute) => {
                let object = self.expr(&attribute.value);
                let (name, range) =
                    (self.private_name(&attribute.attr), self.access_range(attribute));
                let old = self.value(range, Op::GetAttr(name), &[object]);
                let new = update(self, old);
                self.at(range).with_role(Role::Augmented).emit(Op::SetAttr(name), &[object, new]);
            }
            Expr::Subscript(item) => {
                let (object, key) = (self.expr(&item.value), self.expr(&item.slice));
                let old = self.value(item.range, Op::GetItem, &[object, key]);
                let new = update(self, old);
                self.at(item.range)
                    .with_role(Role::Augmented)
                    .emit(Op::SetItem, &[object, key, new]);
            }
            other => self.refuse_target(other),
        }
    }

    pub(super) fn delete_target(&mut self, target: &'a Expr) {
        match target {
            Expr::Name(name) => {
                let place = self.place(SymbolId::of(&name.node_index));
                self.delete(place, name.range, Role::Plain);
            }
            Expr::Attribute(attribute) => {
                let object = self.expr(&attribute.value);
                let name = self.private_name(&attribute.attr);
                self.emit(self.access_range(attribute), Op::DeleteAttr(name), &[object]);
            }
            Expr::Subscript(item) => {
                let operands = [self.expr(&item.value), self.expr(&item.slice)];
                self.emit(item.range, Op::DeleteItem, &operands);
            }
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                stack::ensure(|| elts.iter().for_each(|part| self.delete_target(part)));
            }
            _ => self.refuse_target(target),
        }
    }

    #[cold]
    fn refuse_target(&mut self, target: &Expr) {
        self.fail(Fault::syntax(target.start(), "this cannot be assigned to or deleted"));
    }

    /// `self.x = …` counts for the nearest class around the current function.
    fn note_static_attribute(&mut self, attribute: &'a ast::ExprAttribute) {
        let own = usize::from(self.frame.info().kind == FunctionKind::Class);
        if attribute.value.as_name_expr().is_some_and(|name| name.id == "self")
            && let Some(names) = self.static_attributes.iter_mut().rev().nth(own)
        {
            names.push(&attribute.attr);
        }
    }
}

/// The operation that unpacks into `count` targets, of which one may be starred.
pub(super) fn unpacking(count: usize, star: Option<usize>) -> Op {
    match star {
        Some(before) => Op::UnpackStar(before as u32, (count - before - 1) as u32),
        None => Op::Unpack(count as u32),
    }
}
