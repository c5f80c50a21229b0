//! One walk over the tree that opens scopes and records the uses of names.

mod definitions;
mod walk;

use std::cell::OnceCell;

use ruff_python_ast::{self as ast, AtomicNodeIndex, ExprContext, Stmt};
use ruff_python_parser::semantic_errors::SemanticSyntaxChecker;
use ruff_text_size::{Ranged, TextSize};

use super::{CLASS, CLASS_DICT, Scope, ScopeId, ScopeKind, SymbolId, Table, uses};
use crate::dialect::Dialect;
use crate::error::Fault;
use crate::limits;

/// Rough densities of real code, to size the tables once.
const BYTES_PER_SYMBOL: usize = 64;
const BYTES_PER_SCOPE: usize = 512;

pub(super) fn collect<'a>(
    text: &'a str,
    body: &'a [Stmt],
    dialect: Dialect,
) -> Result<Table<'a>, Fault> {
    let mut table = Table::default();
    let expected = text.len().min(1 << 20);
    table.symbols.reserve(expected / BYTES_PER_SYMBOL);
    table.by_name = hashbrown::HashTable::with_capacity(expected / BYTES_PER_SYMBOL);
    table.scopes.reserve(expected / BYTES_PER_SCOPE);
    let mut collector = Collector {
        text,
        dialect,
        table,
        scope: ScopeId::MODULE,
        depth: 0,
        place: Place::default(),
        checker: SemanticSyntaxChecker::new(),
        fault: OnceCell::new(),
    };
    collector.open(ScopeKind::Module, TextSize::default(), |this| this.namespace_body(body));
    collector.fault.into_inner().map_or(Ok(collector.table), Err)
}

pub(super) struct Collector<'a> {
    pub(super) text: &'a str,
    pub(super) dialect: Dialect,
    pub(super) table: Table<'a>,
    pub(super) scope: ScopeId,
    depth: usize,
    pub(super) place: Place,
    pub(super) checker: SemanticSyntaxChecker,
    pub(super) fault: OnceCell<Fault>,
}

/// The statements around the one being visited, within its scope.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) in_loop: bool,
    pub(super) in_try: bool,
    in_compound: bool,
    has_method: bool,
}

impl<'a> Collector<'a> {
    pub(super) fn kind(&self) -> ScopeKind {
        self.table[self.scope].kind
    }

    /// Runs `visit` inside a new scope.
    fn open(&mut self, kind: ScopeKind, at: TextSize, visit: impl FnOnce(&mut Self)) -> ScopeId {
        let id = self.push_scope(kind);
        let outer = (self.scope, self.place);
        (self.scope, self.place) = (id, Place::default());
        if self.table[id].visible_class.is_some() {
            self.record(CLASS_DICT, uses::READ, at);
        }
        self.deeper(at, visit);
        (self.scope, self.place) = outer;
        id
    }

    /// Runs `visit` as one more level of [`limits::NESTED_SCOPES`].
    fn deeper(&mut self, at: TextSize, visit: impl FnOnce(&mut Self)) {
        if self.depth > limits::NESTED_SCOPES {
            let message = format!("more than {} scopes are nested", limits::NESTED_SCOPES);
            return self.fail(Fault::limit(at, message));
        }
        self.depth += 1;
        visit(self);
        self.depth -= 1;
    }

    fn push_scope(&mut self, kind: ScopeKind) -> ScopeId {
        let id = ScopeId(self.table.scopes.len() as u32);
        let outer = self.table.scopes.get(self.scope.index());
        let visible_class = outer.filter(|_| kind.is_for_types()).and_then(|outer| {
            if outer.kind == ScopeKind::Class { Some(self.scope) } else { outer.visible_class }
        });
        let scope = Scope {
            kind,
            parent: self.scope,
            host: outer.filter(|_| kind == ScopeKind::Comprehension).map_or(id, |it| it.host),
            visible_class,
            mangler: outer.map(|outer| outer.mangler).unwrap_or_default(),
            is_async: false,
            is_generator: kind == ScopeKind::GeneratorExpression,
            exposes_locals: false,
            is_evaluated: kind != ScopeKind::Unevaluated && outer.is_none_or(|it| it.is_evaluated),
            captures: Vec::new(),
            cells: Vec::new(),
            targets: Vec::new(),
            has_annotations: false,
            deferred: Vec::new(),
            annotate: None,
        };
        self.table.scopes.push(scope);
        id
    }

    #[inline]
    fn record(&mut self, name: &'a str, uses: u8, at: TextSize) -> SymbolId {
        let name = self.table[self.scope].mangler.mangle(name);
        self.table.record(self.scope, name, uses, at)
    }

    fn bind(&mut self, name: &'a ast::Identifier, uses: u8) {
        let id = self.record(&name.id, uses::BIND | uses, name.start());
        mark(&name.node_index, id.0);
    }

    fn name(&mut self, name: &'a ast::ExprName) {
        let reads = name.ctx == ExprContext::Load;
        let id = self.record(&name.id, 0, name.start());
        mark(&name.node_index, id.0);
        let usage = if reads { uses::READ } else { uses::BIND };
        if self.table[id].has(usage) {
            return;
        }
        self.table[id].uses |= usage;
        if let "super" | "locals" | "vars" | "dir" | "eval" | "exec" = name.id.as_str() {
            let host = self.table[self.scope].host;
            self.table[host].exposes_locals = true;
            if reads && name.id == "super" && !self.kind().has_namespace() {
                self.record(CLASS, uses::READ, name.start());
            }
        }
    }

    fn declare(&mut self, names: &'a [ast::Identifier], declaration: u8) {
        for name in names {
            let id = self.record(&name.id, 0, name.start());
            self.check_declaration(id, declaration, name.start());
            self.table[id].uses |= declaration;
            if declaration == uses::GLOBAL {
                let mangled = self.table[id].name.clone();
                self.table.record(ScopeId::MODULE, mangled, uses::GLOBAL, name.start());
            }
        }
    }

    fn import(&mut self, aliases: &'a [ast::Alias]) {
        for alias in aliases.iter().filter(|alias| alias.name.id != "*") {
            let name = alias.asname.as_ref().unwrap_or(&alias.name);
            let package = name.split('.').next().unwrap_or_default();
            let id = self.record(package, uses::BIND, name.start());
            mark(&name.node_index, id.0);
        }
    }
}

fn mark(node: &AtomicNodeIndex, id: u32) {
    node.set(id.into());
}
