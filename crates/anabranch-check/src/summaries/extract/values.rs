//! Reads a value of the IR as an [`Expr`].

use std::sync::Arc;

use anabranch_ir::{BinaryOp, Constant, FunctionKind, Inst, Op, TypeForm, Value, Variable};
use smallvec::SmallVec;

use crate::flow::patterns::{class_body, producer, slice_bounds};
use crate::flow::{ScopeId, Scopes};
use crate::summaries::{Call, Container, Expr, Relation, Word};

/// How many values one expression may look at.
const FUEL: u32 = 96;

/// A longer string, such as a docstring, is only known to be one.
const MAX_TEXT: usize = 256;

pub(crate) struct Reader<'r, 'a> {
    scopes: &'r Scopes<'a>,
    scope: ScopeId,
    fuel: u32,
    /// The assignments being read, one within another.
    open: SmallVec<[Inst; 4]>,
    /// A local variable is also what its annotations say.
    pub(crate) reads_annotations: bool,
}

impl<'r, 'a> Reader<'r, 'a> {
    pub(crate) fn new(scopes: &'r Scopes<'a>, scope: ScopeId) -> Self {
        Self { scopes, scope, fuel: FUEL, open: SmallVec::new(), reads_annotations: false }
    }

    /// A reader for expressions of which many are kept.
    pub(super) fn brief(scopes: &'r Scopes<'a>, scope: ScopeId) -> Self {
        Self { fuel: FUEL / 6, ..Self::new(scopes, scope) }
    }

    pub(crate) fn value(&mut self, value: Value) -> Expr {
        let function = self.scopes.function(self.scope);
        match function.constant_of(value) {
            Some(Constant::Str(text)) if text.as_bytes().len() > MAX_TEXT => {
                return declared("str");
            }
            Some(Constant::Builtin(builtin)) => return Expr::Global(builtin.word().into()),
            Some(constant) => return Expr::Constant(constant.clone()),
            None if self.fuel == 0 => return Expr::Unknown,
            None => self.fuel -= 1,
        }
        let Some(inst) = function.defining_inst(value) else {
            let arguments = self.scopes.definitions(self.scope).of_parameter(value).iter();
            return Expr::choice(arguments.filter(|&&it| it != value).map(|&it| self.value(it)));
        };
        let operands = function.operands(inst);
        match function.op(inst) {
            Op::Load(variable) | Op::LoadBound(variable) => match self.variable(variable) {
                held if self.reads_annotations => self.with_annotations(variable, held),
                held => held,
            },
            Op::LoadName(name) if function.info.kind == FunctionKind::Class => {
                let stores = self.scopes.definitions(self.scope).of_name(name);
                let is_earlier = |&store: &Inst| store < inst;
                match stores.iter().any(is_earlier) {
                    true => self.stored(stores.iter().copied().filter(is_earlier), None),
                    false => Expr::Global(self.scopes.word(function.name(name))),
                }
            }
            Op::LoadName(name) | Op::LoadGlobal(name) | Op::LoadScopedGlobal(name) => {
                Expr::Global(self.scopes.word(function.name(name)))
            }
            Op::Import(name, _) => {
                let level = match function.constant_of(operands[0]) {
                    Some(&Constant::Int(level)) => level as u32,
                    _ => return Expr::Unknown,
                };
                let is_whole = function.constant_of(operands[1]) != Some(&Constant::None);
                let path = function.name(name);
                Expr::Import(
                    level,
                    path.split('.').next().filter(|_| !is_whole).unwrap_or(path).into(),
                )
            }
            Op::ImportFrom(name) | Op::GetAttr(name) => {
                self.value(operands[0]).attribute(self.scopes.word(function.name(name)))
            }
            Op::GetSpecial(method) => self.value(operands[0]).attribute(method.word()),
            Op::GetItem => match slice_bounds(function, operands[1]) {
                Some([Some(0), Some(stop @ 1..=5)]) => {
                    Expr::Prefix(self.value(operands[0]).into(), stop as u8)
                }
                _ => Expr::Item(self.pair(operands)),
            },
            Op::Unpack(_) => {
                let index = function.results(inst).position(|it| it == value).unwrap_or_default();
                let index = Expr::Constant(Constant::Int(index as i64));
                Expr::Item([self.value(operands[0]), index].into())
            }
            Op::Next => match producer(function, operands[0]) {
                Some((Op::Iter, &[iterable])) => Expr::Each(self.value(iterable).into()),
                _ => Expr::Unknown,
            },
            Op::MakeFunction(child) => Expr::Function(self.scopes.child(self.scope, child)),
            Op::Typing(TypeForm::Alias) => self.value(operands[2]).call([]),
            Op::Call(_) | Op::CallSpread => match class_body(function, inst) {
                Some(body) => Expr::Class(self.scopes.child(self.scope, body)),
                None => Expr::Call(self.call(inst).into()),
            },
            Op::Await(_) => Expr::Await(self.value(operands[0]).into()),
            Op::Truth => self.value(operands[0]),
            Op::Not => Expr::Not(self.value(operands[0]).into()),
            Op::Compare(operator) => Expr::Test(Relation::Compare(operator), self.pair(operands)),
            Op::Is => Expr::Test(Relation::Is, self.pair(operands)),
            Op::In => Expr::Test(Relation::In, self.pair(operands)),
            Op::IsNot => Expr::Not(Expr::Test(Relation::Is, self.pair(operands)).into()),
            Op::NotIn => Expr::Not(Expr::Test(Relation::In, self.pair(operands)).into()),
            Op::Binary(BinaryOp::Add) | Op::InPlace(BinaryOp::Add) => {
                Expr::Sum(self.pair(operands))
            }
            Op::Binary(BinaryOp::Or) => Expr::Union(self.pair(operands)),
            Op::Concat | Op::Format(_) => declared("str"),
            Op::ListToTuple => match self.value(operands[0]) {
                Expr::Display(_, items) => Expr::Display(Container::Tuple, items),
                _ => Expr::Display(Container::Tuple, None),
            },
            Op::Tuple => self.display(Container::Tuple, operands.iter()),
            op @ (Op::List | Op::Set | Op::Dict) => {
                let (kind, step) = match op {
                    Op::List => (Container::List, 1),
                    Op::Set => (Container::Set, 1),
                    _ => (Container::Dict, 2),
                };
                match self.scopes.definitions(self.scope).is_extended(value) {
                    true => Expr::Display(kind, None),
                    false => self.display(kind, operands.iter().step_by(step)),
                }
            }
            _ => Expr::Unknown,
        }
    }

    pub(crate) fn call(&mut self, inst: Inst) -> Call {
        let function = self.scopes.function(self.scope);
        let operands = function.operands(inst);
        let callee = self.value(operands[0]);
        let Op::Call(keywords) = function.op(inst) else {
            return Call { is_spread: true, ..Call::plain(callee, []) };
        };
        let arguments = operands[1..].iter().map(|&argument| self.value(argument)).collect();
        let keywords = function
            .names(keywords)
            .iter()
            .map(|&it| self.scopes.word(function.name(it)))
            .collect();
        Call { callee, arguments, keywords, is_spread: false }
    }

    fn pair(&mut self, operands: &[Value]) -> Arc<[Expr; 2]> {
        Arc::new([self.value(operands[0]), self.value(operands[1])])
    }

    fn display<'v>(&mut self, kind: Container, items: impl Iterator<Item = &'v Value>) -> Expr {
        Expr::Display(kind, Some(items.map(|&item| self.value(item)).collect()))
    }

    pub(super) fn variable(&mut self, variable: Variable) -> Expr {
        let (scopes, function) = (self.scopes, self.scopes.function(self.scope));
        match scopes.owner(self.scope, variable) {
            _ if scopes.is_rebound(self.scope, variable) => Expr::Unknown,
            Some((owner, _)) if owner != self.scope => {
                Expr::Outer(owner, function.variable_name(variable).into())
            }
            Some(_) => {
                let parameters = &scopes.definitions(self.scope).parameters;
                let index = function
                    .variable(variable)
                    .parameter
                    .and_then(|_| parameters.iter().position(|&it| it == variable));
                let parameter = index.map(|it| Expr::Parameter(it as u16));
                let stores = scopes.definitions(self.scope).of_variable(variable);
                match (parameter, stores) {
                    (Some(parameter), []) => parameter,
                    // Code between the assignment and the read may change a container.
                    (first, _) => without_contents(self.stored(stores.iter().copied(), first)),
                }
            }
            None => Expr::Unknown,
        }
    }

    fn with_annotations(&self, variable: Variable, held: Expr) -> Expr {
        let function = self.scopes.function(self.scope);
        let texts = function
            .outline
            .annotations
            .iter()
            .filter(|it| it.target == Some(function.variable(variable).name))
            .filter_map(|it| self.scopes.text(it.span));
        Expr::choice([held].into_iter().chain(texts.map(declared)))
    }

    /// The values of some assignments.
    pub(super) fn stored(
        &mut self,
        stores: impl Iterator<Item = Inst>,
        first: Option<Expr>,
    ) -> Expr {
        let function = self.scopes.function(self.scope);
        let mut alternatives = SmallVec::<[_; 4]>::new();
        first.into_iter().for_each(|it| alternatives.push(it));
        for store in stores {
            if self.fuel == 0 || self.open.contains(&store) {
                alternatives.push(Expr::Unknown);
                break;
            }
            self.fuel -= 1;
            self.open.push(store);
            alternatives.push(self.value(function.operands(store)[0]));
            self.open.pop();
        }
        if alternatives.len() == 1 {
            alternatives.swap_remove(0)
        } else {
            Expr::choice(alternatives)
        }
    }
}

fn declared(class: &str) -> Expr {
    Expr::Declared(Word::from(class))
}

fn without_contents(expr: Expr) -> Expr {
    let may_have_contents = |it: &Expr| matches!(it, Expr::Display(..) | Expr::Choice(_));
    match expr {
        Expr::Display(kind, _) if kind.is_mutable() => Expr::Display(kind, None),
        Expr::Choice(alternatives) if alternatives.iter().any(may_have_contents) => {
            Expr::choice(alternatives.iter().cloned().map(without_contents))
        }
        other => other,
    }
}
