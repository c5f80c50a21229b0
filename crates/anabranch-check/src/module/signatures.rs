//! What `def` and `class` statements declare.

use anabranch_ir::{Constant, FunctionKind, Op, ParameterKind, Value, Variable};

use super::{Module, ScopeId};
use crate::patterns::producer;

impl Module<'_> {
    /// The class in whose body a function is defined.
    pub(crate) fn class_of(&self, method: ScopeId) -> Option<ScopeId> {
        let mut outer = std::iter::successors(self.parent(method), |&scope| self.parent(scope));
        let kind = |&scope: &ScopeId| self.function(scope).info.kind;
        let holder = outer.find(|scope| kind(scope) != FunctionKind::TypeParameters)?;
        (kind(&holder) == FunctionKind::Class).then_some(holder)
    }

    /// The bases of a class, as values of the scope around it.
    pub(crate) fn bases(&self, class: ScopeId) -> Option<(ScopeId, &[Value])> {
        let (outer, child) = self.as_child(class)?;
        let call = *self.definitions(outer).classes.get(&child)?;
        let function = self.function(outer);
        let Op::Call(keywords) = function.op(call) else { return None };
        let operands = function.operands(call);
        Some((outer, operands.get(3..operands.len() - function.names(keywords).len())?))
    }

    /// Whether a variable is the `self` or `cls` of a method.
    pub(crate) fn is_receiver(&self, scope: ScopeId, variable: Variable) -> bool {
        let function = self.function(scope);
        function.variable(variable).parameter.is_some_and(|kind| kind <= ParameterKind::Positional)
            && matches!(function.variable_name(variable), "self" | "cls" | "mcs" | "metacls")
            && self.class_of(scope).is_some()
    }

    /// Whether a parameter's annotation or default shows it to be a `bool`, a number or a string.
    pub(crate) fn is_declared_scalar(&self, scope: ScopeId, parameter: Variable) -> bool {
        let function = self.function(scope);
        let is_scalar = |word: &str| {
            matches!(word, "" | "bool" | "int" | "float" | "str" | "bytes" | "None" | "Optional")
        };
        match function.variable(parameter).label {
            Some(label) => {
                function.name(label).split(|c: char| !c.is_alphanumeric()).all(is_scalar)
            }
            None => matches!(
                self.default_of(scope, parameter),
                Some(Constant::Bool(_) | Constant::Int(_) | Constant::Float(_) | Constant::Str(_))
            ),
        }
    }

    /// A parameter's default, if that is a constant.
    fn default_of(&self, scope: ScopeId, parameter: Variable) -> Option<&Constant> {
        let (function, (outer, child)) = (self.function(scope), self.as_child(scope)?);
        let (maker, defaults) =
            (self.function(outer), self.definitions(outer).defaults.get(&child)?);
        let is_positional = |&variable: &Variable| {
            function
                .variable(variable)
                .parameter
                .is_some_and(|kind| kind <= ParameterKind::Positional)
        };
        let mut positional = function.parameters().into_iter().filter(is_positional);
        let from_end = positional.by_ref().rev().position(|other| other == parameter);
        let name = Constant::from(function.variable_name(parameter));
        defaults.iter().find_map(|&defaults| {
            match (producer(maker, defaults)?, maker.constant_of(defaults)) {
                (_, Some(Constant::Tuple(items))) => items.iter().nth_back(from_end?),
                ((Op::Tuple, items), _) => maker.constant_of(*items.iter().nth_back(from_end?)?),
                ((Op::Dict, items), _) => {
                    let mut pairs = items.chunks_exact(2);
                    maker.constant_of(
                        pairs.find(|pair| maker.constant_of(pair[0]) == Some(&name))?[1],
                    )
                }
                _ => None,
            }
        })
    }
}
