//! Tests, and the expressions that are made of them: `and`, `or`, `a < b < c`, `a if b else c`.
//!
//! A value that is both tested and needed again is first written with `:=` to its made-up variable,
//! which is right as it stands. Where the parts then fit an operator, that is taken out again.

use anabranch_graph::regions::{Region, Test};
use anabranch_ir::regions::{Code, Step};
use anabranch_ir::{Constant, Definition, Inst, Op, Span, Value};

use super::retests::as_value;
use super::stack::{Form, Place, named};
use super::{Atom, Py, Statements, Steps, Writer};
use crate::syntax::{Comparison, Expr, ExprKind, StmtKind};

impl Writer<'_> {
    /// Whether a `truth` is only for the branch or the `not` that follows it.
    pub(super) fn is_only_tested(&self, truth: Inst) -> bool {
        let function = self.function;
        let Some(user) = self.uses.only_user(self.result(truth)) else { return false };
        let mut block = function.block_of(truth);
        // Where each instruction is guarded by itself, the branch is not.
        if self.uses.has_literal_guards && function.terminator(block) == Some(truth) {
            return false;
        }
        if function.op(user) != Op::Branch {
            return function.op(user) == Op::Not && user.index() == truth.index() + 1;
        }
        let mut between =
            function.insts(block).rsplit(|&it| it == truth).next().unwrap_or_default();
        // Under a handler, `truth` and a `poll` each end their block.
        for _ in 0..3 {
            match between.iter().find(|&&it| !self.is_silent(it)) {
                Some(&next) => return next == user,
                None => block = function.edges(block)[0].target,
            }
            between = function.insts(block);
        }
        false
    }

    /// The value whose truth a `bool` is, where that has not been written by itself.
    pub(super) fn tested(&self, condition: Value) -> Value {
        let truth =
            self.function.defining_inst(condition).filter(|&it| self.function.op(it) == Op::Truth);
        truth
            .filter(|&it| self.is_only_tested(it))
            .map_or(condition, |it| self.function.operands(it)[0])
    }

    pub(super) fn comparison(&mut self, inst: Inst, comparison: Comparison) -> ExprKind {
        let function = self.function;
        let operands = function.operands(inst);
        let is_comparison = |it| {
            matches!(function.op(it), Op::Compare(_) | Op::Is | Op::IsNot | Op::In | Op::NotIn)
        };
        let next =
            self.uses.users[operands[1].index()].filter(|&it| it != inst && is_comparison(it));
        let is_middle = next.is_some_and(|it| {
            function.operands(it)[0] == operands[1]
                && function.block_of(it) != function.block_of(inst)
        });
        let is_middle = is_middle && self.name_in_place(operands[1], operands[1]);
        let [left, right] = self.take_array(operands);
        if is_middle {
            self.places[operands[1].index()] = Place::Middle;
        }
        ExprKind::Compare(left, vec![(comparison, right)])
    }

    /// Writes a value that has two uses left as `holder := value`, which leaves it one.
    pub(super) fn name_in_place(&mut self, value: Value, holder: Value) -> bool {
        let target = self.temporary(holder);
        let index = self.index_of(value).filter(|&index| self.is_topmost(index));
        let Some(entry) = index.map(|index| &mut self.stack[index]).filter(|it| {
            it.uses == 2 && matches!(it.form, Form::Value | Form::Constant) && it.is_expression()
        }) else {
            return false;
        };
        let expr = entry.expr.take().expect("it has not been taken");
        let expr = named(expr, std::mem::take(&mut entry.targets));
        let span = expr.span;
        (entry.expr, entry.uses, entry.form) =
            (Some(ExprKind::Named(target, expr).at(span)), 1, Form::Value);
        true
    }

    /// Whether the step gives a parameter the value that the branch after it tests.
    pub(super) fn carries(&mut self, moves: &[(Value, Value)]) -> bool {
        let &[(parameter, value)] = moves else { return false };
        let is_tested = |inst| match self.function.op(inst) {
            Op::Truth => self.is_only_tested(inst),
            op => op == Op::Branch,
        };
        let is_carried = self.uses.users[value.index()].is_some_and(is_tested)
            && self.name_in_place(value, parameter);
        if is_carried {
            self.places[parameter.index()] = Place::Temporary;
        }
        is_carried
    }

    /// Converts a test. Its first condition takes its operand from the present stack.
    pub(super) fn test(&mut self, test: &Test<Code>) -> Test<Py> {
        match test {
            &Test::Condition(branch) => {
                let value = self.tested(self.function.operands(branch)[0]);
                Test::Condition(Atom::Expr(as_value(self.take_one(value))))
            }
            &Test::Flag(flag, value) => Test::Flag(flag, value),
            Test::Not(inner) => self.test(inner).negated(),
            Test::After(code, inner) => {
                self.run(code);
                self.test(inner)
            }
            Test::All(parts) => Test::All(self.operands(parts)),
            Test::Any(parts) => Test::Any(self.operands(parts)),
            Test::Choice(parts) => Test::Choice(Box::new(
                self.operands(&parts[..]).try_into().ok().expect("there are three"),
            )),
        }
    }

    fn operands(&mut self, parts: &[Test<Code>]) -> Vec<Test<Py>> {
        let convert =
            |(index, part)| if index == 0 { self.test(part) } else { self.own_test(part) };
        parts.iter().enumerate().map(convert).collect()
    }

    /// Converts a test that is evaluated apart from what is waiting.
    pub(super) fn own_test(&mut self, test: &Test<Code>) -> Test<Py> {
        let (code, test) = self.nested(|this| this.test(test));
        test.after(code)
    }

    /// Writes an `If`, as an expression if its arms only give one parameter its value.
    pub(super) fn choice(&mut self, test: &Test<Code>, arms: [Steps<'_>; 2]) {
        let mut test = self.test(test);
        let [mut then, mut orelse] = arms.map(|arm| self.arm(arm));
        let given = |arm: &Statements| match &arm[..] {
            [Region::Leaf(it)] => match &it.kind {
                StmtKind::Assign(targets, _) if targets.len() == 1 => targets[0].as_temporary(),
                _ => None,
            },
            _ => None,
        };
        let is_parameter = |&id: &u32| {
            (id as usize) < self.function.value_count()
                && matches!(self.function.definition(Value::from_u32(id)), Definition::Parameter(_))
        };
        if let Some(id) = given(&then).filter(is_parameter).filter(|_| is_expression(&test)) {
            let value_of = |arm: &mut Statements| match arm.pop() {
                Some(Region::Leaf(crate::syntax::Stmt {
                    kind: StmtKind::Assign(_, value),
                    ..
                })) => value,
                _ => unreachable!("it was checked"),
            };
            let retests = [self.function.info.python_version, self.unit.options.version]
                .iter()
                .all(|it| matches!(it.minor(), 12 | 13));
            let carrier = Carrier { id, retests };
            let expr = if given(&orelse) == Some(id) {
                let test = expression(std::mem::replace(&mut test, Test::All(Vec::new())));
                let span = test.span;
                Some(ExprKind::IfExp([test, value_of(&mut then), value_of(&mut orelse)]).at(span))
            } else if orelse.is_empty() && carrier.fits(&test, true) {
                Some(carrier.value(
                    std::mem::replace(&mut test, Test::All(Vec::new())),
                    value_of(&mut then),
                ))
            } else {
                None
            };
            if let Some(expr) = expr {
                return self.push(Value::from_u32(id), expr, Form::Value);
            }
        }
        if let Some(statement) = self.retesting_statement(&test, [&then, &orelse]) {
            return self.emit(statement);
        }
        self.flush();
        self.out.push(Region::choice(test, then, orelse));
    }

    /// The statements of an arm. One that has only a `pass` keeps it.
    pub(super) fn arm(&mut self, arm: Steps<'_>) -> Statements {
        self.deferred.conditions += 1;
        let mut statements = self.sequence(arm);
        self.deferred.conditions -= 1;
        if let (true, Some(&Region::Leaf(Step::Inst(nop)))) = (statements.is_empty(), arm.first())
            && self.function.op(nop) == Op::Nop
        {
            statements.push(Region::Leaf(StmtKind::Pass.at(self.function.span(nop))));
        }
        statements
    }
}

/// Makes one condition of a test with a chain of comparisons, whose middles then need no variables.
pub(crate) fn join_chains(test: &mut Test<Py>) {
    fn has_chain(test: &Test<Py>) -> bool {
        matches!(test, Test::Condition(Atom::Expr(it)) if starts_chain(it))
            || test.parts().iter().any(has_chain)
    }
    if has_chain(test) && is_expression(test) {
        *test =
            Test::Condition(Atom::Expr(expression(std::mem::replace(test, Test::All(Vec::new())))));
    }
}

/// Whether a test needs no statements and no flags.
pub(crate) fn is_expression(test: &Test<Py>) -> bool {
    !matches!(test, Test::After(..) | Test::Flag(..)) && test.parts().iter().all(is_expression)
}

/// The expression that is true when a test holds. The test must [be one](is_expression).
pub(crate) fn expression(test: Test<Py>) -> Expr {
    with_truth(test, true)
}

/// What it costs to write a test's opposite, and the test: first with `not` before the whole where
/// that helps, and then without. To turn `in` into `not in` changes an instruction.
fn costs(test: &Test<Py>) -> [[u32; 2]; 2] {
    let direct = match test {
        Test::Condition(Atom::Expr(it)) if is_invertible(it) => {
            let is_none = |it: &(_, Expr)| it.1.as_constant() == Some(&Constant::None);
            let tests_none = matches!(&*it.kind, ExprKind::Compare(_, links) if is_none(&links[0]));
            return [[if tests_none { 0 } else { 64 }, 0]; 2];
        }
        Test::Not(inner) => return costs(inner).map(|[no, yes]| [yes, no]),
        Test::All(parts) | Test::Any(parts) => {
            parts.iter().map(|it| costs(it)[0]).fold([0, 0], |a, b| [a[0] + b[0], a[1] + b[1]])
        }
        _ => return [[2, 0]; 2],
    };
    [[direct[0].min(direct[1] + 3), direct[1].min(direct[0] + 3)], direct]
}

/// The expression that is true when a test has this outcome.
fn with_truth(test: Test<Py>, outcome: bool) -> Expr {
    let is_direct = |test| {
        let [best, direct] = costs(test);
        best[usize::from(outcome)] == direct[usize::from(outcome)]
    };
    let expr = match test {
        Test::Not(inner) => return with_truth(*inner, !outcome),
        Test::Condition(Atom::Expr(expr)) => expr,
        Test::All(_) | Test::Any(_) => {
            let inner = outcome == is_direct(&test);
            let is_or = matches!(test, Test::Any(_)) == inner;
            let (Test::All(parts) | Test::Any(parts)) = test else { unreachable!("it is one") };
            let expr =
                joined(is_or, parts.into_iter().map(|it| with_truth(it, inner)).collect(), true);
            let span = expr.span;
            return if inner == outcome { expr } else { ExprKind::Not(expr).at(span) };
        }
        Test::Choice(parts) => {
            let parts = parts.map(expression);
            let span = parts[0].span;
            ExprKind::IfExp(parts).at(span)
        }
        _ => unreachable!("it is no expression"),
    };
    if outcome { expr } else { negated(expr) }
}

/// An expression with the opposite truth.
pub(crate) fn negated(mut expr: Expr) -> Expr {
    let span = expr.span;
    let is_one_word = is_invertible(&expr);
    match &mut *expr.kind {
        ExprKind::Compare(_, links) if is_one_word => {
            links[0].0 = match links[0].0 {
                Comparison::Is => Comparison::IsNot,
                Comparison::IsNot => Comparison::Is,
                Comparison::In => Comparison::NotIn,
                _ => Comparison::In,
            };
            expr
        }
        _ => match *expr.kind {
            ExprKind::Not(inner) => inner,
            ExprKind::Constant(Constant::Bool(it)) => Expr::literal(Constant::Bool(!it), span),
            _ => ExprKind::Not(expr).at(span),
        },
    }
}

fn is_invertible(expr: &Expr) -> bool {
    matches!(
        &*expr.kind,
        ExprKind::Compare(_, links)
            if matches!(&links[..], [(it, _)] if !matches!(it, Comparison::Rich(_)))
    )
}

/// If the second comparison goes on from the first one's last operand, adds it to that one.
fn chain(first: &mut Expr, second: Expr) -> Option<Expr> {
    let (ExprKind::Compare(_, links), ExprKind::Compare(left, _)) =
        (&mut *first.kind, &*second.kind)
    else {
        return Some(second);
    };
    let is_middle = |it: &mut (Comparison, Expr)| {
        matches!(
            &*it.1.kind,
            ExprKind::Named(target, _)
                if target.as_temporary().is_some() && target.as_temporary() == left.as_temporary()
        )
    };
    let Some((comparison, middle)) = links.pop_if(is_middle) else { return Some(second) };
    let (ExprKind::Named(_, middle), ExprKind::Compare(_, more)) = (*middle.kind, *second.kind)
    else {
        unreachable!("they were checked")
    };
    links.push((comparison, middle));
    links.extend(more);
    first.depth = first.depth.max(second.depth);
    None
}

/// Whether the expression, or its opposite, ends in the middle of a chain of comparisons.
fn starts_chain(expr: &Expr) -> bool {
    match &*expr.kind {
        ExprKind::Not(inner) => starts_chain(inner),
        ExprKind::Compare(_, links) => {
            matches!(
                &*links[links.len() - 1].1.kind,
                ExprKind::Named(it, _) if it.as_temporary().is_some()
            )
        }
        _ => false,
    }
}

/// `or` or `and` of the operands. With `is_test`, only the truth of the result matters.
fn joined(is_or: bool, operands: Vec<Expr>, is_test: bool) -> Expr {
    let mut all: Vec<Expr> = Vec::with_capacity(operands.len());
    let count = operands.len();
    for (index, operand) in operands.into_iter().enumerate() {
        let flattens = is_test || index + 1 == count;
        let parts = match (*operand.kind, is_or) {
            (ExprKind::Or(parts), true) | (ExprKind::And(parts), false) if flattens => parts,
            (kind, _) => vec![Expr { kind: Box::new(kind), ..operand }],
        };
        for mut part in parts {
            // A chain that fails is an `or` of comparisons that fail.
            if let Some(mut last) = all.pop_if(|it| starts_chain(it) && (is_test || !is_or)) {
                if is_or {
                    (last, part) = (negated(last), negated(part));
                }
                let rest = chain(&mut last, part);
                all.extend(
                    [last].into_iter().chain(rest).map(|it| if is_or { negated(it) } else { it }),
                );
            } else {
                all.push(part);
            }
        }
    }
    let span = all.first().map_or(Span::NONE, |it| it.span);
    match all.len() {
        0 => Expr::literal(Constant::Bool(!is_or), span),
        1 => all.remove(0),
        _ => if is_or { ExprKind::Or(all) } else { ExprKind::And(all) }.at(span),
    }
}

/// Reads a test whose operands are assigned to one parameter as an `and` or an `or` of values.
#[derive(Clone, Copy)]
struct Carrier {
    id: u32,
    /// In `a and b or c`, the compiler would test a false `a` twice.
    retests: bool,
}

impl Carrier {
    /// Whether the test gives the parameter its value wherever its outcome is not `goes_on`.
    fn fits(self, test: &Test<Py>, goes_on: bool) -> bool {
        match (test, goes_on) {
            (Test::Not(inner), _) => self.fits(inner, !goes_on),
            (Test::All(parts), true) | (Test::Any(parts), false) => {
                parts.iter().all(|it| self.fits(it, goes_on))
            }
            _ => self.truth(test, !goes_on).is_some(),
        }
    }

    /// The truth of the value that the parameter gets wherever the test has this outcome.
    fn truth(self, test: &Test<Py>, outcome: bool) -> Option<bool> {
        match (test, outcome) {
            (Test::Condition(Atom::Expr(it)), _) => matches!(
                &*it.kind,
                ExprKind::Named(target, _) if target.as_temporary() == Some(self.id)
            )
            .then_some(outcome),
            (Test::Not(inner), _) => self.truth(inner, !outcome),
            (Test::All(parts), true) | (Test::Any(parts), false) => {
                self.truth(parts.last().filter(|_| !self.retests)?, outcome)
            }
            (Test::All(parts) | Test::Any(parts), _) => {
                let first = self.truth(parts.first()?, outcome)?;
                parts[1..].iter().all(|it| self.truth(it, outcome) == Some(first)).then_some(first)
            }
            _ => None,
        }
    }

    /// The value of the whole, where `last` is that of the way on which the test holds.
    fn value(self, test: Test<Py>, last: Expr) -> Expr {
        let mut operands = Vec::new();
        self.list(test, true, &mut operands);
        let mut value = last;
        while let Some(&(is_or, _)) = operands.last() {
            let start = operands.iter().rposition(|it| it.0 != is_or).map_or(0, |it| it + 1);
            value = joined(
                is_or,
                operands.drain(start..).map(|it| it.1).chain([value]).collect(),
                false,
            );
        }
        value
    }

    /// Lists the operands, each with whether it is the result when it is true.
    fn list(self, test: Test<Py>, goes_on: bool, operands: &mut Vec<(bool, Expr)>) {
        match (test, goes_on) {
            (Test::Not(inner), _) => self.list(*inner, !goes_on, operands),
            (Test::All(parts), true) | (Test::Any(parts), false) => {
                parts.into_iter().for_each(|it| self.list(it, goes_on, operands))
            }
            (test, _) => {
                let truth = self.truth(&test, !goes_on).expect("it fits");
                operands.push((truth, self.operand(test, !goes_on, truth)));
            }
        }
    }

    /// The expression that has this `truth`, and the parameter's value, where the test has
    /// `outcome`.
    fn operand(self, test: Test<Py>, outcome: bool, truth: bool) -> Expr {
        match (test, outcome) {
            (Test::Condition(Atom::Expr(Expr { kind, .. })), _) => match *kind {
                ExprKind::Named(_, value) => value,
                _ => unreachable!("it fits"),
            },
            (Test::Not(inner), _) => self.operand(*inner, !outcome, truth),
            (Test::All(mut parts), true) | (Test::Any(mut parts), false) => {
                let last = self.operand(parts.pop().expect("it fits"), outcome, truth);
                let tests = parts
                    .into_iter()
                    .map(|it| expression(if outcome == truth { it } else { it.negated() }));
                joined(!truth, tests.chain([last]).collect(), false)
            }
            (Test::All(parts) | Test::Any(parts), _) => joined(
                truth,
                parts.into_iter().map(|it| self.operand(it, outcome, truth)).collect(),
                false,
            ),
            _ => unreachable!("it fits"),
        }
    }
}
