//! The calls of a function in one file, and what they give its parameters.

use std::sync::Arc;

use anabranch_ir::{FunctionKind, Inst, Op, Value};

use super::{Answer, reworded};
use crate::flow::patterns::{producer, spelled_name};
use crate::flow::{ScopeId, Scopes};
use crate::report::Note;
use crate::search::Literal;
use crate::summaries::{Bound, Call, Container, Def, Expr, Moment, Object, Objects, Resolver};

/// A call of a known function.
pub(in crate::rules) struct CallSite {
    pub(in crate::rules) scope: ScopeId,
    pub(in crate::rules) inst: Inst,
    pub(in crate::rules) callee: Def,
    /// Where each of the callee's parameters gets its value.
    binding: Vec<Bound>,
}

impl CallSite {
    fn new(
        resolver: &Resolver,
        scope: ScopeId,
        inst: Inst,
        is_wanted: impl Fn(Def) -> bool,
    ) -> Option<Self> {
        let call = resolver.call_site(scope, inst);
        let callees = resolver.callees(scope, &call);
        Self::all(resolver, (scope, inst), call, callees).find(|it| is_wanted(it.callee))
    }

    /// `source` is the callee as the call has it, or as a caller has passed it on.
    pub(in crate::rules) fn to_own_functions(
        resolver: &Resolver,
        (scope, inst): (ScopeId, Inst),
        source: (ScopeId, Value),
        moment: Moment,
    ) -> Vec<Self> {
        let call = resolver.call_site(scope, inst);
        let callees = resolver.evaluate_at(moment, source.0, &resolver.expr(source.0, source.1));
        let all = Self::all(resolver, (scope, inst), call, callees);
        all.filter(|it| it.callee == resolver.def(it.callee.scope)).collect()
    }

    fn all(
        resolver: &Resolver,
        (scope, inst): (ScopeId, Inst),
        call: Arc<Call>,
        callees: Objects,
    ) -> impl Iterator<Item = Self> {
        let runs = callees.into_iter().flat_map(move |it| resolver.bindings(scope, &call, &it));
        runs.map(move |(callee, binding)| Self { scope, inst, callee, binding })
    }

    /// The argument that is written for a parameter.
    pub(in crate::rules) fn operand(&self, scopes: &Scopes, parameter: usize) -> Option<Value> {
        let &Bound::Argument(index) = self.binding.get(parameter)? else { return None };
        Some(scopes.function(self.scope).operands(self.inst)[index + 1])
    }

    /// Puts what a callee needs of its parameters in terms of the call's operands.
    pub(in crate::rules) fn translate(
        &self,
        resolver: &Resolver,
        needs: &[Literal],
        ask: impl FnOnce(Vec<Literal>) -> Answer,
    ) -> Answer {
        let operand = |index: usize| Expr::Operand(index as u16, Expr::Unknown.into());
        let is_in_class = resolver.scopes.kind(self.scope) == FunctionKind::Class;
        let leaf = |leaf: &Expr| match *leaf {
            Expr::Parameter(index) => Some(match self.binding.get(usize::from(index))? {
                Bound::Receiver => resolver
                    .head(self.callee)
                    .qualname
                    .ends_with("__")
                    .then_some(())
                    .map_or(Some(operand(0)), |()| None)?,
                Bound::Argument(index) => operand(index + 1),
                Bound::Rest(range) => Expr::Display(
                    Container::Tuple,
                    Some(range.clone().map(|it| operand(it + 1)).collect()),
                ),
                Bound::Default => {
                    Expr::Known(resolver.default(self.callee, index.into())?.into_vec().into())
                }
                Bound::Unknown => return None,
            }),
            // A class body would answer for its own name, which the callee does not see.
            Expr::Global(ref name)
                if is_in_class && !resolver.scopes.stores(self.scope, name).is_empty() =>
            {
                None
            }
            _ => (self.callee == resolver.def(self.callee.scope)).then(|| leaf.clone()),
        };
        reworded(needs, leaf, ask)
    }

    /// The one value that a parameter is sure to get.
    pub(super) fn argument(&self, resolver: &Resolver, parameter: usize) -> Option<Object> {
        let function = resolver.scopes.function(self.scope);
        let (objects, is_fresh) = match *self.binding.get(parameter)? {
            Bound::Argument(index) => {
                let value = function.operands(self.inst)[index + 1];
                (
                    resolver.objects(self.scope, value),
                    matches!(
                        producer(function, value),
                        Some((Op::List | Op::Set | Op::Dict | Op::Tuple, _))
                    ),
                )
            }
            Bound::Rest(ref range) if range.is_empty() => {
                return Some(Object::Display(Container::Tuple, Some([].into())));
            }
            Bound::Default => (resolver.default(self.callee, parameter)?, true),
            _ => return None,
        };
        let [only] = &objects[..] else { return None };
        (only.is_literal() || (is_fresh && only.items().is_some())).then(|| only.clone())
    }

    pub(in crate::rules) fn has_unknown_arguments(&self, resolver: &Resolver) -> bool {
        let function = resolver.scopes.function(self.scope);
        let is_computed = |&it: &_| {
            matches!(
                producer(function, it),
                Some((Op::Call(_) | Op::Compare(_) | Op::In | Op::GetItem | Op::Not, _))
            )
        };
        function.operands(self.inst)[1..].iter().any(|it| {
            is_computed(it)
                && resolver
                    .objects(self.scope, *it)
                    .iter()
                    .all(|it| !matches!(it, Object::Instance { is_exact: true, .. }))
        })
    }

    pub(in crate::rules) fn note(&self, scopes: &Scopes) -> Note {
        let span = scopes.function(self.scope).span(self.inst);
        Note::new(
            span,
            format!("it is called by {}", scopes.quote(span).unwrap_or_else(|| "this".to_owned())),
        )
    }
}

pub(in crate::rules) fn is_private(scopes: &Scopes, scope: ScopeId) -> bool {
    let name = &scopes.function(scope).info.name;
    let is_local = scopes.parent(scope).is_some_and(|it| scopes.kind(it) == FunctionKind::Function);
    scopes.kind(scope) == FunctionKind::Function
        && (is_local || (name.starts_with('_') && !name.ends_with("__")))
}

/// The name by which calls know a function.
pub(super) fn call_name(resolver: &Resolver, def: Def) -> String {
    let head = resolver.head(def);
    let mut parts = head.qualname.rsplit('.');
    parts
        .next()
        .filter(|&it| it != "__init__")
        .or_else(|| parts.next())
        .unwrap_or_default()
        .to_owned()
}

/// The calls of a function in a file, and whether its name is used in no other way.
pub(super) fn calls(resolver: &Resolver, def: Def, own_name: &str) -> (Vec<CallSite>, bool) {
    let (scopes, mut found, mut is_all) = (&resolver.scopes, Vec::new(), true);
    let top = scopes.function(ScopeId::TOP);
    let is_import =
        |&inst: &Inst| matches!(top.op(inst), Op::ImportFrom(name) if top.name(name) == own_name);
    let stores = top
        .all_insts()
        .take_while(|_| top.find_name(own_name).is_some())
        .filter(is_import)
        .filter_map(|it| scopes.users(ScopeId::TOP).after(top, it));
    let aliases: Vec<_> = stores
        .filter_map(
            |it| if let Op::StoreName(name) = top.op(it) { Some(top.name(name)) } else { None },
        )
        .collect();
    // A name with two underscores is spelled after its class.
    let is_its_name = |name: &str| {
        name == own_name
            || aliases.contains(&name)
            || (own_name.starts_with("__") && name.ends_with(own_name))
    };
    for scope in scopes.ids() {
        let function = scopes.function(scope);
        if !own_name.starts_with("__")
            && !aliases.iter().chain([&own_name]).any(|it| function.find_name(it).is_some())
        {
            continue;
        }
        let values = function.all_insts().filter_map(|inst| function.result(inst));
        for value in values.filter(|&it| spelled_name(function, it).is_some_and(is_its_name)) {
            if matches!(producer(function, value), Some((Op::Cell(_), _))) {
                continue;
            }
            let site = scopes
                .users(scope)
                .call_of(function, value)
                .and_then(|call| CallSite::new(resolver, scope, call, |it| it == def));
            let is_another = || {
                resolver
                    .objects(scope, value)
                    .iter()
                    .all(|it| matches!(it, Object::Function(other) if other.def != def))
            };
            is_all &= site.is_some() || is_another();
            found.extend(site);
        }
    }
    (found, is_all)
}

/// The calls of a function in its own file, unless the file also uses it in other ways.
pub(in crate::rules) fn in_file(
    resolver: &Resolver,
    scope: ScopeId,
    def: Def,
) -> Option<Vec<CallSite>> {
    let (found, is_all) = (resolver.scopes.kind(scope) == FunctionKind::Function)
        .then(|| calls(resolver, def, &call_name(resolver, def)))?;
    is_all.then_some(found)
}
