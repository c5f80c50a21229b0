//! Follows a read of a global outwards, to the start of the module.
//!
//! A path to the read says what it needs of other globals, such as that `HAS_ZLIB` is true. The
//! module's body is then searched for a path that meets those needs and leaves the name unbound.

use anabranch_ir::{FunctionKind, Inst, Name, Op, Role};

use super::definitions::{self, is_unconditional};
use super::namespace::runs_at_once;
use crate::flow::ScopeId;
use crate::rules::callers::{self, Answer, continue_outwards, over_globals};
use crate::rules::file::File;
use crate::search::{Condition, Goal, Literal, Refuted, Waypoint};
use crate::summaries::{Expr, Object};

/// How many callers deep the guards of a read are looked for, and how many calls of each function.
const MAX_DEPTH: usize = 3;
const MAX_CALLS: usize = 12;

/// The methods that run before the others of their class.
const SET_UPS: [&str; 7] =
    ["__init__", "__enter__", "connect", "_connect", "open", "setUp", "setup"];

/// The search for a failure of one name, or with no name for any way to run.
#[derive(Clone, Copy)]
pub(super) struct Trace<'t, 's, 'f, 'a> {
    pub(super) file: &'t File<'s, 'f, 'a>,
    name: Option<&'t str>,
    /// The definitions that have to be in force, for a read that runs during the import.
    pub(super) passed: &'t [Waypoint],
}

impl<'t, 's, 'f, 'a> Trace<'t, 's, 'f, 'a> {
    pub(super) fn of(file: &'t File<'s, 'f, 'a>, name: &'t str) -> Self {
        Self { file, name: Some(name), passed: &[] }
    }

    /// The goal of getting to an instruction while the global has no value.
    pub(super) fn goal(self, scope: ScopeId, at: Inst, literals: Vec<Literal>) -> Goal {
        let context = self.file.context(scope);
        let is_shadowed = context.function().info.kind == FunctionKind::Class
            && !matches!(context.function().op(at), Op::LoadName(_));
        let slot = self.name.and_then(|name| context.global_slot(name)).filter(|_| !is_shadowed);
        let goal = slot.map_or(Goal::new(at, Condition::Reached), |slot| Goal::without(at, slot));
        Goal { literals, ..goal }
    }

    /// A path from the start of the module. `is_deferred` tells that the goal makes a function,
    /// which is called when the module has ended.
    pub(super) fn outwards(self, scope: ScopeId, goal: Goal, is_deferred: bool) -> Answer {
        let (file, function) = (self.file, self.file.scopes.function(scope));
        if scope != ScopeId::TOP {
            // Most code that is for another platform is not even defined.
            let is_deferred = is_deferred || !runs_at_once(file.scopes, scope);
            self.enter(scope, Vec::new(), is_deferred)?;
            let is_in_play = |leaf: &Expr| {
                matches!(leaf, Expr::Known(known) if matches!(known[0], Object::VersionTest(_)))
                    || matches!(leaf, Expr::Global(name) if file.is_in_play(name))
            };
            // On the way out, a class body that has the name would answer for its own.
            let is_shadowed = |leaf: &Expr| {
                let around = file.scopes.outwards(scope).skip(1);
                let mut classes = around.filter(|&it| file.scopes.kind(it) == FunctionKind::Class);
                matches!(leaf, Expr::Global(name)
                    if classes.any(|it| !file.scopes.stores(it, name).is_empty()))
            };
            let enter = |needs: &[Literal]| {
                over_globals(
                    needs,
                    |it| {
                        it.any(&mut |part| is_in_play(part))
                            && !it.any(&mut |part| is_shadowed(part))
                    },
                    |it| self.enter(scope, it, is_deferred),
                )
            };
            return continue_outwards(|goal| self.find(scope, goal), goal, enter);
        }
        if !is_deferred || function.info.kind != FunctionKind::Module {
            return self.find(scope, &Goal { waypoints: self.passed.to_vec(), ..goal });
        }
        let ends =
            file.context(scope).flow.cfg.order.iter().filter_map(|&it| function.terminator(it));
        let waypoints = Vec::from_iter(self.definition(goal.at));
        let at_end = |end| Goal { at: end, waypoints: waypoints.clone(), ..goal.clone() };
        let mut ends = ends.filter(|&it| function.op(it) == Op::Return).peekable();
        // A script that never ends calls its functions as it runs.
        if ends.peek().is_none() && self.name.is_none() {
            self.find(scope, &goal)
        } else {
            callers::any(ends.map(|end| self.find(scope, &at_end(end))))
        }
    }

    /// What keeps a function or a class of the module's body from being there at its end.
    fn definition(self, made: Inst) -> Option<Waypoint> {
        let mut waypoint = definitions::waypoint(self.file, made, None)?;
        // A name that nothing defines is a mistake even in a function that is replaced.
        waypoint.undone_by.retain(|_| self.name.is_some());
        Some(waypoint)
    }

    fn find(self, scope: ScopeId, goal: &Goal) -> Answer {
        self.file.search(scope, |search| {
            if self.name.is_some() { search.find(goal) } else { search.find_any(goal) }
        })
    }

    /// A path to where a function is made, on which some conditions on globals hold.
    fn enter(self, scope: ScopeId, literals: Vec<Literal>, is_deferred: bool) -> Answer {
        let outer = self.file.scopes.parent(scope).ok_or(Refuted(Vec::new()))?;
        let sites = self.file.scopes.sites(scope).into_iter();
        callers::any(sites.map(|site| self.reach((outer, site), literals.clone(), is_deferred)))
    }

    fn reach(
        self,
        (outer, site): (ScopeId, Inst),
        literals: Vec<Literal>,
        is_deferred: bool,
    ) -> Answer {
        let file = self.file;
        // All the functions that a body makes without a test have the same answer.
        let is_lasting = match outer {
            ScopeId::TOP => self.definition(site).is_none(),
            _ => is_unconditional(file.scopes.function(outer), site),
        };
        let place = (!is_deferred || !is_lasting).then_some(site);
        let key = (outer, place, self.name.map(Into::into), literals, self.passed.to_vec());
        let known = file.entrances.borrow().get(&key).cloned();
        known.unwrap_or_else(|| {
            let name = self.name.filter(|_| outer == ScopeId::TOP || !is_deferred);
            let goal = Self { name, ..self }.goal(outer, site, key.3.clone());
            let answer = self.outwards(outer, goal, is_deferred);
            file.entrances.borrow_mut().entry(key).or_insert(answer).clone()
        })
    }

    /// Whether the file has calls of a function, and the name has a value at each of them. It sets
    /// `is_public` if that rests on the calls of a function that other files may call too.
    pub(super) fn is_guarded_by_callers(
        self,
        scope: ScopeId,
        goal: &Goal,
        open: &mut Vec<ScopeId>,
        is_public: &mut bool,
    ) -> bool {
        let file = self.file;
        let Some(calls) = callers::in_file(file.resolver, scope, file.resolver.def(scope))
            .filter(|it| (1..=MAX_CALLS).contains(&it.len()))
        else {
            return false;
        };
        open.push(scope);
        *is_public |= !callers::is_private(file.scopes, scope);
        let is_guarded = calls.iter().all(|call| {
            let from_caller = |needs: &[Literal]| {
                call.translate(file.resolver, needs, |literals| {
                    let goal = self.goal(call.scope, call.inst, literals);
                    let found = self.outwards(call.scope, goal.clone(), false)?;
                    // The other names of an import are nearly always there if this one is.
                    let is_past_a_fellow = self
                        .fellow_imports(call.scope)
                        .any(|it| !it.can_reach(call.scope, call.inst));
                    *is_public |= is_past_a_fellow;
                    let is_guarded = is_past_a_fellow
                        || open.contains(&call.scope)
                        || (open.len() < MAX_DEPTH
                            && self.is_guarded_by_callers(call.scope, &goal, open, is_public));
                    if is_guarded {
                        Err(Refuted((0..goal.literals.len()).collect()))
                    } else {
                        Ok(found)
                    }
                })
            };
            continue_outwards(|goal| file.find(scope, goal), goal.clone(), from_caller).is_err()
        });
        open.pop();
        is_guarded
    }

    /// Whether no instance of a method's class can be made ready while the name has no value.
    pub(super) fn is_guarded_by_constructor(self, method: ScopeId) -> bool {
        let scopes = self.file.scopes;
        let class = scopes.outwards(method).find_map(|it| scopes.class_of(it));
        let mut constructors = SET_UPS
            .iter()
            .flat_map(|name| scopes.named(name))
            .filter(|&&it| class.is_some() && scopes.class_of(it) == class && it != method);
        constructors.any(|&constructor| {
            let function = scopes.function(constructor);
            let ends = || function.all_insts().filter(|&it| function.op(it) == Op::Return);
            let mut traces = [self].into_iter().chain(self.fellow_imports(constructor));
            traces.any(|trace| !ends().any(|end| trace.can_reach(constructor, end)))
        })
    }

    pub(super) fn can_reach(self, scope: ScopeId, at: Inst) -> bool {
        self.outwards(scope, self.goal(scope, at, Vec::new()), false).is_ok()
    }

    /// The traces of a scope's other names, whose only source is the import which brings this one.
    fn fellow_imports(self, scope: ScopeId) -> impl Iterator<Item = Self> {
        let (scopes, top) = (self.file.scopes, self.file.scopes.function(ScopeId::TOP));
        let source = move |name| match *scopes.stores(ScopeId::TOP, name) {
            [store] if top.origin(store).role == Role::Import => top.statement_of(store),
            _ => None,
        };
        let own = self.name.and_then(source);
        let function = scopes.function(scope);
        let names = (0..function.name_count()).map(|it| function.name(Name::from_index(it)));
        let fellows = names
            .take_while(move |_| own.is_some())
            .filter(move |&it| Some(it) != self.name && source(it) == own);
        fellows.take(MAX_CALLS).map(move |it| Self { name: Some(it), ..self })
    }
}

/// Whether any path from the start of the module meets a goal.
pub(super) fn can_run(file: &File, scope: ScopeId, goal: Goal, expects_a_switch: bool) -> bool {
    // Any other proof may rest on an earlier mistake, which is mended first.
    let has_a_switch = |scope| {
        let function = file.scopes.function(scope);
        let mut names = (0..function.name_count()).map(|it| function.name(Name::from_index(it)));
        names.any(|it| {
            it.starts_with("version")
                || ["PY2", "PY3", "PYTHON", "PY_"]
                    .iter()
                    .any(|word| it.to_ascii_uppercase().contains(word))
                || matches!(it, "TYPE_CHECKING" | "NameError" | "builtins")
        })
    };
    (goal.literals.is_empty()
        && !expects_a_switch
        && !file.scopes.outwards(scope).any(has_a_switch))
        || Trace { file, name: None, passed: &[] }.outwards(scope, goal, false).is_ok()
}
