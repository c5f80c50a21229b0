//! Tests, and the expressions that evaluate only some of their operands.

use anabranch_ir::{CompareOp, Op, Role, Value};
use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr};
use ruff_text_size::{Ranged, TextRange};

use super::Lowerer;
use super::labels::Label;
use crate::literals;
use crate::stack;

impl<'a> Lowerer<'a> {
    /// Goes on if the test holds, and to `otherwise` if it does not.
    pub(super) fn test(&mut self, test: &'a Expr, role: Role, otherwise: &mut Label) {
        let mut holds = Label::default();
        self.decide(test, role, [&mut holds, otherwise]);
        self.enter(holds);
    }

    /// Goes to the first label if the test holds, and to the second if it does not.
    pub(super) fn decide(&mut self, test: &'a Expr, role: Role, labels: [&mut Label; 2]) {
        if stack::is_low() {
            return stack::grow(|| self.decide(test, role, labels));
        }
        let [if_true, if_false] = labels;
        let needs_value = if_true.carries_value || if_false.carries_value;
        match test {
            Expr::BoolOp(chain) if !(needs_value && self.dialect.retests_operands()) => {
                let settled = if chain.op.is_or() { &mut *if_true } else { &mut *if_false };
                let last = self.all_but_last(chain, role, settled);
                self.decide(last, role, [if_true, if_false]);
            }
            Expr::UnaryOp(not) if not.op.is_not() && !needs_value => {
                self.decide(&not.operand, role, [if_false, if_true]);
            }
            Expr::If(choice) if !needs_value => {
                let mut otherwise = Label::default();
                self.test(&choice.test, Role::Plain, &mut otherwise);
                self.decide(&choice.body, role, [if_true, if_false]);
                self.enter(otherwise);
                self.decide(&choice.orelse, role, [if_true, if_false]);
            }
            Expr::Compare(chain) if !needs_value => {
                let (last, range) = self.comparisons(chain, role, if_false);
                self.branch(range, role, last, [if_true, if_false]);
            }
            _ => match literals::truth(test) {
                Some(holds) => {
                    let label = if holds { if_true } else { if_false };
                    let value = label.carries_value.then(|| self.expr(test));
                    let block = self.block_of(label);
                    self.at(test.range()).with_role(role).jump(block, value.as_slice());
                }
                None => {
                    let value = self.expr(test);
                    self.branch(test.range(), role, value, [if_true, if_false]);
                }
            },
        }
    }

    /// Tests each operand but the last, which it returns. One that decides goes to `settled`.
    fn all_but_last(
        &mut self,
        chain: &'a ast::ExprBoolOp,
        role: Role,
        settled: &mut Label,
    ) -> &'a Expr {
        let (last, others) = chain.values.split_last().expect("there are two operands or more");
        for operand in others {
            let mut next = Label::default();
            let labels = match chain.op {
                BoolOp::And => [&mut next, &mut *settled],
                BoolOp::Or => [&mut *settled, &mut next],
            };
            self.decide(operand, role, labels);
            self.enter(next);
        }
        last
    }

    pub(super) fn boolean_chain(&mut self, chain: &'a ast::ExprBoolOp) -> Value {
        let mut end = Label::CARRYING;
        let last = self.all_but_last(chain, Role::Plain, &mut end);
        let last = self.expr(last);
        self.merge(end, last)
    }

    pub(super) fn choice(&mut self, choice: &'a ast::ExprIf) -> Value {
        let (mut otherwise, mut end) = (Label::default(), Label::CARRYING);
        self.test(&choice.test, Role::Plain, &mut otherwise);
        let chosen = self.expr(&choice.body);
        self.goto_with(&mut end, Some(chosen));
        self.enter(otherwise);
        let other = self.expr(&choice.orelse);
        self.merge(end, other)
    }

    pub(super) fn comparison(&mut self, chain: &'a ast::ExprCompare) -> Value {
        let mut end = Label::CARRYING;
        let (last, _) = self.comparisons(chain, Role::Plain, &mut end);
        self.merge(end, last)
    }

    /// Gives the last comparison of a chain, and its text. An earlier one may go to `failed`.
    fn comparisons(
        &mut self,
        chain: &'a ast::ExprCompare,
        role: Role,
        failed: &mut Label,
    ) -> (Value, TextRange) {
        let mut left = self.expr(&chain.left);
        let mut start = chain.start();
        let mut latest = None;
        for (index, (&operator, operand)) in chain.ops.iter().zip(&chain.comparators).enumerate() {
            if let Some((value, range)) = latest {
                self.require(range, role, value, failed);
            }
            let right = self.expr(operand);
            let end = if index + 1 == chain.ops.len() { chain.end() } else { operand.end() };
            let range = TextRange::new(start, end);
            latest = Some((self.value(range, operation(operator), &[left, right]), range));
            (left, start) = (right, operand.start());
        }
        latest.expect("there is at least one operator")
    }
}

fn operation(operator: CmpOp) -> Op {
    match operator {
        CmpOp::Eq => Op::Compare(CompareOp::Equal),
        CmpOp::NotEq => Op::Compare(CompareOp::NotEqual),
        CmpOp::Lt => Op::Compare(CompareOp::Less),
        CmpOp::LtE => Op::Compare(CompareOp::LessOrEqual),
        CmpOp::Gt => Op::Compare(CompareOp::Greater),
        CmpOp::GtE => Op::Compare(CompareOp::GreaterOrEqual),
        CmpOp::Is => Op::Is,
        CmpOp::IsNot => Op::IsNot,
        CmpOp::In => Op::In,
        CmpOp::NotIn => Op::NotIn,
    }
}
