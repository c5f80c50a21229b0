//! What the rules share while they check one file.

use std::cell::{OnceCell, RefCell};

use anabranch_ir::{Function, Inst, Op, Span, StatementKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::globals::Namespace;
use super::probes;
use crate::flow::{Body, Flow, ScopeId, Scopes};
use crate::report::{Finding, Level, Rule};
use crate::search::{Condition, Context, Goal, Literal, Refuted, Search, Waypoint, Witness};
use crate::summaries::Resolver;

/// A place for each function's context. The searches borrow from it, so it outlives the [`File`].
pub(super) type Contexts<'f, 'a> = [OnceCell<Box<Context<'f, 'a>>>];

/// A scope, the place in it if that matters, a global that is unbound, conditions on others, and
/// the definitions to pass.
type Entrance = (ScopeId, Option<Inst>, Option<Box<str>>, Vec<Literal>, Vec<Waypoint>);

pub(super) struct File<'s, 'f, 'a> {
    pub(super) resolver: &'f Resolver<'a>,
    pub(super) scopes: &'f Scopes<'a>,
    pub(super) namespace: Namespace<'f, 'a>,
    pub(super) is_stub: bool,
    /// For a variable and a step that leaves it unbound or `None`, the first finding.
    pub(super) blamed: RefCell<FxHashMap<(String, Span), Span>>,
    contexts: &'s Contexts<'f, 'a>,
    searches: RefCell<Vec<Option<Box<Search<'s, 'f, 'a>>>>>,
    endings: RefCell<FxHashMap<Condition, bool>>,
    tried_names: RefCell<FxHashMap<ScopeId, FxHashSet<&'a str>>>,
    /// The paths to where functions are made.
    pub(super) entrances: RefCell<FxHashMap<Entrance, Result<Witness, Refuted>>>,
}

impl<'s, 'f, 'a> File<'s, 'f, 'a> {
    pub(super) fn new(resolver: &'f Resolver<'a>, contexts: &'s Contexts<'f, 'a>) -> Self {
        let (scopes, namespace) = (&resolver.scopes, Namespace::new(resolver));
        let is_stub = scopes.function(ScopeId::TOP).info.filename.ends_with(".pyi");
        Self {
            resolver,
            scopes,
            namespace,
            is_stub,
            blamed: RefCell::default(),
            contexts,
            searches: RefCell::default(),
            endings: RefCell::default(),
            tried_names: RefCell::default(),
            entrances: RefCell::default(),
        }
    }

    pub(super) fn context_of(&self, body: Body<'a>) -> Context<'f, 'a> {
        let (scope, probes) = (body.scope, body.function.find_name("NameError").is_some());
        Context::new(self.resolver, body, |name| self.namespace.provides(scope, name, probes))
    }

    pub(super) fn context(&self, scope: ScopeId) -> &'s Context<'f, 'a> {
        self.contexts[scope.index()]
            .get_or_init(|| self.context_of(Body::of(self.scopes, scope)).into())
    }

    pub(super) fn search<T>(
        &self,
        scope: ScopeId,
        ask: impl FnOnce(&mut Search<'s, 'f, 'a>) -> T,
    ) -> T {
        let (context, mut searches) = (self.context(scope), self.searches.borrow_mut());
        searches.resize_with(self.contexts.len(), || None);
        ask(searches[scope.index()].get_or_insert_with(|| Search::new(context).into()))
    }

    /// Frees a function's search. Few are asked about again once their own rules have run.
    pub(super) fn end_search(&self, scope: ScopeId) {
        self.searches.borrow_mut().get_mut(scope.index()).map(Option::take);
    }

    pub(super) fn find(&self, scope: ScopeId, goal: &Goal) -> Result<Witness, Refuted> {
        self.search(scope, |search| search.find(goal))
    }

    /// Whether the module's body can come to its end while a condition holds.
    pub(super) fn can_end(&self, condition: Condition) -> bool {
        let top = self.scopes.function(ScopeId::TOP);
        let ends = self
            .context(ScopeId::TOP)
            .flow
            .cfg
            .order
            .iter()
            .filter_map(|&block| top.terminator(block));
        let goal = |end| match condition {
            Condition::Unbound(slot) => Goal::without(end, slot),
            _ => Goal::new(end, condition),
        };
        let ask = || {
            ends.filter(|&it| top.op(it) == Op::Return)
                .any(|end| !self.refutes(ScopeId::TOP, &goal(end)))
        };
        *self.endings.borrow_mut().entry(condition).or_insert_with(ask)
    }

    /// Whether a path of the module's body can tell anything of a global: it reads it, or chooses
    /// its value.
    pub(super) fn is_in_play(&self, name: &str) -> bool {
        let module = self.context(ScopeId::TOP);
        module.global_slot(name).is_some_and(|slot| {
            module.flow.accesses.is_used(slot)
                || self.scopes.stores(ScopeId::TOP, name).iter().any(|&it| {
                    module.function().statement_of(it).is_none_or(|it| {
                        module.function().statement(it).parent.is_some()
                            || module.function().statement(it).kind == StatementKind::Assignment
                    })
                })
        })
    }

    /// Whether a scope reads a global under `except NameError`.
    pub(super) fn tries(&self, scope: ScopeId, name: &str) -> bool {
        let find = || probes::tried_names(self.scopes.function(scope));
        self.tried_names.borrow_mut().entry(scope).or_insert_with(find).contains(name)
    }

    pub(super) fn refutes(&self, scope: ScopeId, goal: &Goal) -> bool {
        self.search(scope, |search| search.refutes(goal))
    }
}

/// The function being checked.
pub(super) struct Subject<'m, 's, 'f, 'a> {
    pub(super) file: &'m File<'s, 'f, 'a>,
    pub(super) scope: ScopeId,
    pub(super) function: &'a Function,
    /// Over all the edges of the graph.
    pub(super) flow: &'m Flow,
}

impl Subject<'_, '_, '_, '_> {
    pub(super) fn finding(
        &self,
        rule: Rule,
        level: Level,
        inst: Inst,
        name: &str,
        message: String,
    ) -> Finding {
        Finding::new(rule, level, self.function, self.function.span(inst), name, message)
    }

    pub(super) fn wants(&self, rule: Rule) -> bool {
        self.file.resolver.settings.rules.contains(rule)
    }
}

impl Finding {
    pub(super) fn shown_by(self, witness: Witness) -> Self {
        Self { witness: witness.notes, blocks: witness.blocks, ..self }
    }
}
