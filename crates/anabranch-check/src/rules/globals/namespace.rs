//! Everything that can give a global name its value.

use std::cell::{OnceCell, RefCell};

use anabranch_ir::{Block, Function, FunctionKind, Inst, Op, Role};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::uses::first_uses;
use crate::flow::patterns::{global_name, only_reads, producer};
use crate::flow::{Cfg, ScopeId, Scopes};
use crate::report::{Note, Versions};
use crate::summaries::library::builtin_versions;
use crate::summaries::{Answer, Definer, Resolver, definers};

/// When an instruction of the module's body runs: its block's position, and then itself.
type Rank = (u32, Inst);

/// A star import, and whether it brings some name.
type Star = (Inst, Answer);

/// What the module's own statements do to a name.
#[derive(Clone, Copy, Default)]
pub(super) struct Binding {
    pub(super) is_stored: bool,
    pub(super) is_deleted: bool,
    /// The first assignment that every path to the module's end goes through.
    sure_from: Option<Rank>,
}

pub(crate) struct Namespace<'f, 'a> {
    resolver: &'f Resolver<'a>,
    scopes: &'f Scopes<'a>,
    top: &'a Function,
    cfg: Cfg,
    /// For each position, the earliest that an edge from there or later leads to.
    earliest_targets: Vec<u32>,
    /// By the names of the module's body.
    bindings: Vec<Binding>,
    stars: Vec<Inst>,
    definers: OnceCell<Vec<Definer<'a>>>,
    first_uses: OnceCell<Vec<Option<Inst>>>,
    starred: RefCell<FxHashMap<Box<str>, Option<Star>>>,
}

impl<'f, 'a> Namespace<'f, 'a> {
    pub(crate) fn new(resolver: &'f Resolver<'a>) -> Self {
        let (scopes, top) = (&resolver.scopes, resolver.scopes.function(ScopeId::TOP));
        let cfg = Cfg::from(top, Block::ENTRY);
        let (mut bindings, mut stars) = (vec![Binding::default(); top.name_count()], Vec::new());
        // No earlier block leads past a block that every path goes through.
        let mut farthest = 0;
        for (position, &block) in
            cfg.order.iter().enumerate().filter(|_| top.info.kind == FunctionKind::Module)
        {
            for &inst in top.insts(block) {
                match top.op(inst) {
                    Op::StoreName(name) | Op::StoreGlobal(name) => {
                        let binding = &mut bindings[name.index()];
                        binding.is_stored = true;
                        let is_sure = farthest <= position && top.handler(block).is_none();
                        binding.sure_from =
                            binding.sure_from.or(is_sure.then_some((position as u32, inst)));
                    }
                    Op::DeleteName(name) | Op::DeleteGlobal(name) => {
                        bindings[name.index()].is_deleted = true
                    }
                    Op::ImportStar => stars.push(inst),
                    Op::Return => farthest = usize::MAX,
                    _ => {}
                }
            }
            farthest = top
                .edges(block)
                .iter()
                .map(|edge| cfg.position(edge.target))
                .fold(farthest, usize::max);
        }
        let (mut earliest_targets, mut earliest) = (vec![0; cfg.order.len()], u32::MAX);
        for (position, &block) in cfg.order.iter().enumerate().rev() {
            let targets = top.edges(block).iter().map(|edge| cfg.position(edge.target) as u32);
            earliest = targets.fold(earliest, u32::min);
            earliest_targets[position] = earliest;
        }
        Self {
            resolver,
            scopes,
            top,
            cfg,
            earliest_targets,
            bindings,
            stars,
            definers: OnceCell::new(),
            first_uses: OnceCell::new(),
            starred: RefCell::default(),
        }
    }

    #[inline]
    pub(super) fn binding(&self, name: &str) -> Binding {
        self.top.find_name(name).map(|name| self.bindings[name.index()]).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn is_stored(&self, name: &str) -> bool {
        self.binding(name).is_stored
    }

    fn rank(&self, inst: Inst) -> Rank {
        (self.cfg.position(self.top.block_of(inst)) as u32, inst)
    }

    /// Whether one instruction of the module's body can have run before another.
    pub(super) fn may_precede(&self, a: Inst, b: Inst) -> bool {
        let (a, b) = (self.rank(a), self.rank(b));
        a < b || self.earliest_targets.get(a.0 as usize).is_some_and(|&it| it <= b.0)
    }

    /// The versions on which a name has a value that no statement of the module gave it.
    #[inline]
    pub(super) fn given_on(&self, name: &str) -> Versions {
        let is_listed = || self.resolver.settings.builtins.iter().any(|it| it == name);
        match builtin_versions(name).and(self.resolver.versions) {
            versions if versions != self.resolver.versions && is_listed() => self.resolver.versions,
            versions => versions,
        }
    }

    /// Whether a name has a value at an instruction of the module's body, or else at its end.
    #[inline]
    pub(super) fn is_sure(&self, name: &str, at: Option<Inst>) -> bool {
        let binding = self.binding(name);
        binding
            .sure_from
            .is_some_and(|from| !binding.is_deleted && at.is_none_or(|at| from < self.rank(at)))
            || self.given_on(name) == self.resolver.versions
    }

    /// Whether an import gives a name a value without naming it.
    pub(super) fn is_imported(&self, name: &str, at: Option<Inst>) -> bool {
        let is_in_time = |star| at.is_none_or(|at| self.may_precede(star, at));
        self.star(name).is_some_and(|(star, answer)| answer == Answer::Yes && is_in_time(star))
            || self.is_submodule(name)
    }

    /// The first star import that surely brings a name, or else the first that may.
    fn star(&self, name: &str) -> Option<(Inst, Answer)> {
        let answers = self
            .stars
            .iter()
            .map(|&star| (star, self.resolver.star_brings(self.top.operands(star)[0], name)));
        let ask = || answers.rev().filter(|it| it.1 != Answer::No).max_by_key(|it| it.1);
        self.stars
            .first()
            .and_then(|_| *self.starred.borrow_mut().entry(name.into()).or_insert_with(ask))
    }

    /// Importing a module of a package binds its name in the package.
    pub(crate) fn is_submodule(&self, name: &str) -> bool {
        let is_it = |inst| {
            matches!(
                self.top.op(inst),
                Op::Import(path, _) if self.top.name(path).split('.').any(|it| it == name)
            )
        };
        let is_relative = |inst| {
            self.top.constant_of(self.top.operands(inst)[0]).is_some_and(|level| level.is_true())
        };
        self.is_package()
            && (self.resolver.has_submodule(name)
                || self.top.all_insts().any(|it| is_it(it) && is_relative(it)))
    }

    pub(crate) fn is_package(&self) -> bool {
        std::path::Path::new(&*self.top.info.filename)
            .file_stem()
            .is_some_and(|it| it == "__init__")
    }

    /// Whether a scope's reads of a name can be taken to succeed, wherever it has not bound it.
    pub(crate) fn provides(&self, scope: ScopeId, name: &str, is_probing: bool) -> bool {
        let is_stored = || {
            if is_probing {
                self.is_sure(name, None)
            } else {
                self.binding(name).is_stored || !self.scopes.global_writers(name).is_empty()
            }
        };
        self.given_on(name) == self.resolver.versions
            || self.top.info.kind != FunctionKind::Module
            || (scope != ScopeId::TOP && is_stored())
            || self.is_imported(name, None)
    }

    /// Whether an access depends on what its own scope has bound, and on nothing else.
    pub(crate) fn is_own(&self, scope: ScopeId, name: &str, op: Op) -> bool {
        let is_given =
            || self.given_on(name) == self.resolver.versions || self.is_imported(name, None);
        match self.scopes.kind(scope) {
            FunctionKind::Module => matches!(op, Op::DeleteName(_)) || !is_given(),
            FunctionKind::Class => {
                matches!(op, Op::LoadName(_)) && !is_given() && !self.is_assigned(name)
            }
            _ => !is_given(),
        }
    }

    /// Whether a statement of the file assigns a global, whether or not it can run.
    pub(crate) fn is_assigned(&self, name: &str) -> bool {
        self.binding(name).is_stored
            || !self.writers(name).is_empty()
            || self.setters(name).next().is_some()
    }

    /// The functions that assign a global.
    pub(super) fn writers(&self, name: &str) -> Vec<ScopeId> {
        let assigns = |&scope: &ScopeId| !self.scopes.stores(scope, name).is_empty();
        self.scopes.global_writers(name).iter().copied().filter(assigns).collect()
    }

    /// Whether the module assigns a name under a test of `TYPE_CHECKING`.
    pub(crate) fn is_for_types(&self, name: &str) -> bool {
        let mut stores = self.scopes.stores(ScopeId::TOP, name).iter();
        self.top.find_name("TYPE_CHECKING").is_some()
            && (self.scopes.source.is_none()
                || stores.any(|&it| self.scopes.is_under_type_checking(ScopeId::TOP, it)))
    }

    /// Whether a type checker would find a global.
    pub(crate) fn is_declared(&self, name: &str) -> bool {
        self.is_sure(name, None)
            || !self.scopes.stores(ScopeId::TOP, name).is_empty()
            || is_annotated(self.top, name)
            || self.is_assigned(name)
            || self.is_imported(name, None)
    }

    fn definers(&self) -> &[Definer<'a>] {
        self.definers.get_or_init(|| {
            let mut found = definers(self.scopes);
            found.retain(|it| it.operand.is_none() || self.may_fill(it));
            found
        })
    }

    /// Whether a call may add to the namespace that it is handed.
    fn may_fill(&self, definer: &Definer) -> bool {
        let function = self.scopes.function(definer.scope);
        let changes = self.resolver.changes(definer.scope, definer.inst);
        !matches!(
            global_name(function, function.operands(definer.inst)[0]),
            Some("eval" | "__import__" | "print")
        ) && (changes.is_opaque || !changes.resized.is_empty() || !changes.attributes.is_empty())
    }

    /// The instructions that assign a global by reflection, with its name as a constant.
    pub(super) fn setters(&self, name: &str) -> impl Iterator<Item = &Definer<'a>> {
        self.definers().iter().filter(move |it| it.name == Some(name))
    }

    /// Whether a function can have been called when an instruction of the module's body runs.
    pub(super) fn may_have_run(&self, scope: ScopeId, at: Inst) -> bool {
        let outermost = self.scopes.outermost(scope);
        let Some((outermost, Some(made))) =
            outermost.and_then(|it| Some((it, self.scopes.made(it)?.1.function)))
        else {
            return true;
        };
        let (name, user) = (
            &self.scopes.function(outermost).info.name,
            self.scopes.users(ScopeId::TOP).after(self.top, made),
        );
        let is_plain_def = user.is_some_and(|it| {
            matches!(self.top.op(it), Op::StoreName(_))
                && self.top.origin(it).role == Role::Definition
        });
        let is_load =
            |inst| self.top.result(inst).and_then(|it| global_name(self.top, it)) == Some(name);
        let is_named_elsewhere = || {
            self.scopes
                .ids()
                .skip(1)
                .any(|it| it != outermost && self.scopes.function(it).find_name(name).is_some())
        };
        self.may_precede(made, at)
            && (!is_plain_def
                || is_named_elsewhere()
                || self.top.all_insts().any(|it| is_load(it) && self.may_precede(it, at)))
    }

    /// Whether the module's body makes use of a function before one of its instructions, or ever.
    pub(super) fn is_used_before(&self, scope: ScopeId, at: Option<Inst>) -> bool {
        let in_order = self.cfg.order.iter().flat_map(|&it| self.top.insts(it)).copied();
        let first = self.first_uses.get_or_init(|| first_uses(self.scopes, in_order));
        first[scope.index()].is_some_and(|it| at.is_none_or(|at| self.may_precede(it, at)))
    }

    /// What may have defined a name unseen, by an instruction of the module's body or else later.
    pub(crate) fn definer(&self, name: &str, at: Option<Inst>) -> Option<Note> {
        self.definer_since(None, name, at)
    }

    /// The same, of what can run after an instruction of the module's body.
    pub(crate) fn definer_since(
        &self,
        since: Option<Inst>,
        name: &str,
        at: Option<Inst>,
    ) -> Option<Note> {
        let is_in_time = |scope, inst| {
            at.is_none_or(|at| {
                if scope == ScopeId::TOP {
                    self.may_precede(inst, at) && since.is_none_or(|it| self.may_precede(it, inst))
                } else {
                    self.may_have_run(scope, at)
                }
            })
        };
        let may_bring = |&&star: &&Inst| {
            is_in_time(ScopeId::TOP, star)
                && self.resolver.star_brings(self.top.operands(star)[0], name) != Answer::No
        };
        let first = self.star(name).map(|it| it.0);
        let star = first.iter().flat_map(|it| [it].into_iter().chain(&self.stars)).find(may_bring);
        let star = star.map(|&star| {
            let module = producer(self.top, self.top.operands(star)[0]).map(|it| it.0);
            let module =
                if let Some(Op::Import(path, _)) = module { self.top.name(path) } else { "" };
            Note::new(
                self.top.span(star),
                format!("the star import of `{module}` does not bring it"),
            )
        });
        let mut definers = self.definers().iter().filter(|it| it.name.is_none_or(|it| it == name));
        let dynamic = || definers.find(|it| is_in_time(it.scope, it.inst));
        let note = |it: &Definer| {
            Note::new(self.scopes.function(it.scope).span(it.inst), "this does not define it")
        };
        star.or_else(|| Some(note({ dynamic }()?))).map(Note::unproven)
    }

    /// The same, for an instruction of any scope.
    pub(crate) fn excuse(&self, scope: ScopeId, inst: Inst, name: &str) -> Option<Note> {
        self.definer(name, self.site(scope, inst)).or_else(|| self.filler_of_class(scope, inst))
    }

    /// What may have put names in a class's namespace unseen.
    fn filler_of_class(&self, scope: ScopeId, read: Inst) -> Option<Note> {
        let body =
            Some(self.scopes.function(scope)).filter(|it| it.info.kind == FunctionKind::Class)?;
        let is_reflection = |&inst: &Inst| {
            let (Op::Call(_), [callee, arguments @ ..]) = (body.op(inst), body.operands(inst))
            else {
                return false;
            };
            let is_changed = |user| !only_reads(body, user) && body.op(user) != Op::CallSpread;
            inst < read
                && match global_name(body, *callee) {
                    Some("exec") => arguments.len() == 1,
                    Some("locals" | "vars") => {
                        arguments.is_empty()
                            && self.scopes.users(scope).after(body, inst).is_none_or(is_changed)
                    }
                    _ => false,
                }
        };
        let prepared = || {
            let (outer, made) = self.scopes.made(scope)?;
            // The builder, the body and the name come before any base or metaclass.
            self.scopes.function(outer).operands(made.class?).get(3)?;
            Some(self.scopes.function(*self.scopes.named("__prepare__").first()?).info.span)
        };
        let span =
            body.all_insts().find(is_reflection).map(|it| body.span(it)).or_else(prepared)?;
        Some(Note::new(span, "this does not define it").unproven())
    }

    /// The instruction of the module's body during which one of a scope runs, if it runs at once.
    pub(super) fn site(&self, scope: ScopeId, inst: Inst) -> Option<Inst> {
        match self.scopes.made(scope) {
            None => Some(inst).filter(|_| self.top.info.kind == FunctionKind::Module),
            Some((outer, made)) => self.site(
                outer,
                made.class.or(made.function).filter(|_| runs_at_once(self.scopes, scope))?,
            ),
        }
    }

    /// The same, with one for each copy of a `finally` body that the scope is made in.
    pub(super) fn sites(&self, scope: ScopeId, inst: Inst) -> SmallVec<[Inst; 2]> {
        let Some(site) = self.site(scope, inst) else { return SmallVec::new() };
        self.scopes.outermost(scope).map_or_else(|| smallvec![site], |it| self.scopes.sites(it))
    }

    /// The versions on which a read can fail, if that is not all those of the file.
    pub(crate) fn failing_versions(
        &self,
        function: &Function,
        read: Inst,
        name: &str,
        is_global: bool,
    ) -> Option<Versions> {
        let all = self.resolver.versions;
        let is_annotation = function.origin(read).role == Role::Annotation
            && !all.with_eager_annotations().is_empty();
        let running = if is_annotation { all.with_eager_annotations() } else { all };
        Some(running.without(if is_global { self.given_on(name) } else { Versions::NONE }))
            .filter(|&it| it != all)
    }

    /// The end of a message, which names those versions.
    pub(crate) fn on_versions(&self, versions: Option<Versions>) -> String {
        versions.map(|it| format!(" on Python {it}")).unwrap_or_default()
    }
}

/// Whether a scope's code runs where it stands. A generator expression nearly always does.
pub(super) fn runs_at_once(scopes: &Scopes, scope: ScopeId) -> bool {
    matches!(
        scopes.kind(scope),
        FunctionKind::Class | FunctionKind::Comprehension | FunctionKind::TypeParameters
    )
}

/// Whether a module or a class declares a name with an annotation.
pub(crate) fn is_annotated(body: &Function, name: &str) -> bool {
    body.find_name(name)
        .is_some_and(|name| body.outline.annotations.iter().any(|it| it.target == Some(name)))
}
