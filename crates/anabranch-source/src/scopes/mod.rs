//! The symbol table: which variable each name refers to.
//!
//! `collect` walks the tree once and records what each scope does with each name; `resolve` then
//! finds each name's owner. The walk leaves symbol and scope ids in the tree's spare `node_index`
//! fields, so the lowering looks nothing up by name.

mod collect;
mod resolve;
#[cfg(test)]
mod tests;
mod validate;

use std::borrow::Cow;
use std::hash::Hasher;
use std::ops::{Index, IndexMut};

use hashbrown::HashTable;
use ruff_python_ast::{self as ast, AtomicNodeIndex};
use ruff_text_size::{Ranged, TextSize};
use rustc_hash::{FxHashMap, FxHasher};

use crate::dialect::Dialect;
use crate::error::Fault;

pub(crate) const CLASS: &str = "__class__";
pub(crate) const CLASS_DICT: &str = "__classdict__";
pub(crate) const CONDITIONAL_ANNOTATIONS: &str = "__conditional_annotations__";
pub(crate) const TYPE_PARAMS: &str = ".type_params";

/// The cells that a class body offers to the scopes inside it.
pub(crate) const CLASS_CELLS: [&str; 3] = [CLASS, CLASS_DICT, CONDITIONAL_ANNOTATIONS];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScopeId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SymbolId(u32);

impl ScopeId {
    pub(crate) const MODULE: Self = Self(0);

    /// The scope that a definition, a comprehension or a list of type parameters opens. That of a
    /// function's annotations is on its parameters.
    pub(crate) fn of(node: &AtomicNodeIndex) -> Self {
        Self(node.load().as_u32().expect("every scope has been collected"))
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl SymbolId {
    /// The symbol of a name or an identifier that binds or reads a variable.
    pub(crate) fn of(node: &AtomicNodeIndex) -> Self {
        Self(node.load().as_u32().expect("every name has been collected"))
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScopeKind {
    Module,
    Class,
    Function,
    Lambda,
    GeneratorExpression,
    /// A list, set or dict comprehension: it has its own variables but runs in its host.
    Comprehension,
    /// The scope of `[T, U]` in a generic definition.
    TypeParameters,
    /// A lazily evaluated type: annotations, a bound, a default or the value of an alias.
    Annotation,
    /// Annotations that never run. Its names, and those of scopes inside it, capture nothing.
    Unevaluated,
}

impl ScopeKind {
    pub(crate) fn has_namespace(self) -> bool {
        matches!(self, Self::Module | Self::Class)
    }

    fn is_comprehension(self) -> bool {
        matches!(self, Self::Comprehension | Self::GeneratorExpression)
    }

    fn is_for_types(self) -> bool {
        matches!(self, Self::TypeParameters | Self::Annotation | Self::Unevaluated)
    }
}

#[derive(Debug)]
pub(crate) struct Scope<'a> {
    pub(crate) kind: ScopeKind,
    /// The module is its own parent.
    pub(crate) parent: ScopeId,
    /// The scope whose function holds this one's code: itself, except for a comprehension.
    pub(crate) host: ScopeId,
    /// The class whose namespace this annotation scope searches first.
    pub(crate) visible_class: Option<ScopeId>,
    pub(crate) mangler: Mangler<'a>,
    pub(crate) is_async: bool,
    pub(crate) is_generator: bool,
    /// It mentions a builtin that can read the frame's variables, such as `locals`.
    pub(crate) exposes_locals: bool,
    is_evaluated: bool,
    /// Variables of enclosing functions that it or a scope inside it uses, sorted by name.
    pub(crate) captures: Vec<SymbolId>,
    /// Its own variables that another function captures.
    pub(crate) cells: Vec<SymbolId>,
    /// The iteration variables of a comprehension.
    pub(crate) targets: Vec<SymbolId>,
    /// A module or class holds an annotated assignment.
    pub(crate) has_annotations: bool,
    /// The annotations that its `__annotate__` function evaluates, in source order.
    pub(crate) deferred: Vec<DeferredAnnotation<'a>>,
    pub(crate) annotate: Option<ScopeId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct DeferredAnnotation<'a> {
    pub(crate) statement: &'a ast::StmtAnnAssign,
    /// Its number in `__conditional_annotations__`, if the statement may not run.
    pub(crate) condition: Option<u32>,
}

/// Turns `__x` into `_Class__x`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mangler<'a> {
    class: Option<&'a str>,
    /// In the header of a generic class, only the class's type parameters are private.
    only: Option<&'a ast::TypeParams>,
}

impl Mangler<'_> {
    #[inline]
    pub(crate) fn mangle(self, name: &str) -> Cow<'_, str> {
        match self.class {
            Some(class) if name.starts_with("__") => self.mangle_private(class, name),
            _ => Cow::Borrowed(name),
        }
    }

    fn mangle_private<'n>(self, class: &str, name: &'n str) -> Cow<'n, str> {
        let class = class.trim_start_matches('_');
        let exempt = self.only.is_some_and(|only| only.iter().all(|it| it.name().id != name));
        if exempt || class.is_empty() || name.ends_with("__") || name.contains('.') {
            return Cow::Borrowed(name);
        }
        Cow::Owned(["_", class, name].concat())
    }
}

/// One name in one scope.
#[derive(Debug)]
pub(crate) struct Symbol<'a> {
    /// Already mangled.
    pub(crate) name: Cow<'a, str>,
    pub(crate) scope: ScopeId,
    pub(crate) binding: Binding,
    /// Another function captures it, so it lives in a cell.
    pub(crate) is_cell: bool,
    uses: u8,
    first_seen: TextSize,
}

/// What a scope does with a name: the bits of `Symbol::uses`.
mod uses {
    pub(super) const READ: u8 = 1;
    pub(super) const BIND: u8 = 1 << 1;
    pub(super) const PARAMETER: u8 = 1 << 2;
    pub(super) const TYPE_PARAMETER: u8 = 1 << 3;
    pub(super) const ANNOTATE: u8 = 1 << 4;
    pub(super) const GLOBAL: u8 = 1 << 5;
    pub(super) const NONLOCAL: u8 = 1 << 6;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    /// The variable of this symbol, which is the symbol itself or one of an enclosing scope.
    Variable(SymbolId),
    /// The module's globals, without a declaration.
    Global,
    /// The module's globals, by a `global` statement.
    DeclaredGlobal,
    /// The namespace of the module or class body.
    Namespace,
}

#[derive(Debug, Default)]
pub(crate) struct Table<'a> {
    scopes: Vec<Scope<'a>>,
    symbols: Vec<Symbol<'a>>,
    by_name: HashTable<SymbolId>,
    /// The scopes of bounds, defaults and alias values, by where the expression starts.
    lazy_values: FxHashMap<TextSize, ScopeId>,
}

impl<'a> Table<'a> {
    pub(crate) fn build(
        text: &'a str,
        body: &'a [ast::Stmt],
        dialect: Dialect,
    ) -> Result<Self, Fault> {
        let mut table = collect::collect(text, body, dialect)?;
        table.resolve()?;
        Ok(table)
    }

    pub(crate) fn scope_count(&self) -> usize {
        self.scopes.len()
    }

    pub(crate) fn symbol_count(&self) -> usize {
        self.symbols.len()
    }

    /// The symbol of a mangled name in exactly this scope.
    pub(crate) fn find(&self, scope: ScopeId, name: &str) -> Option<SymbolId> {
        self.find_hashed(scope, name, hash(scope, name))
    }

    #[inline]
    fn find_hashed(&self, scope: ScopeId, name: &str, hash: u64) -> Option<SymbolId> {
        self.by_name.find(hash, |&id| self[id].scope == scope && self[id].name == name).copied()
    }

    /// Adds to what a scope does with a mangled name.
    #[inline]
    fn record(&mut self, scope: ScopeId, name: Cow<'a, str>, uses: u8, at: TextSize) -> SymbolId {
        let key = hash(scope, &name);
        let id = self.find_hashed(scope, &name, key).unwrap_or_else(|| {
            let id = self.push_symbol(Symbol::new(name, scope, at));
            let symbols = &self.symbols;
            let rehash = |id: &SymbolId| hash(symbols[id.index()].scope, &symbols[id.index()].name);
            *self.by_name.insert_unique(key, id, rehash).get()
        });
        self[id].uses |= uses;
        id
    }

    /// One of the [`CLASS_CELLS`], if a scope inside `class` uses it.
    pub(crate) fn class_cell(&self, class: ScopeId, name: &str) -> Option<SymbolId> {
        self[class].cells.iter().copied().find(|&cell| self[cell].name == name)
    }

    /// The scope in which a bound, a default or the value of an alias is evaluated.
    pub(crate) fn lazy_value(&self, value: &ast::Expr) -> ScopeId {
        self.lazy_values[&value.start()]
    }

    fn push_symbol(&mut self, symbol: Symbol<'a>) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() as u32 - 1)
    }
}

#[inline]
fn hash(scope: ScopeId, name: &str) -> u64 {
    let mut hasher = FxHasher::with_seed(scope.index());
    hasher.write(name.as_bytes());
    hasher.finish()
}

impl<'a> Symbol<'a> {
    fn new(name: Cow<'a, str>, scope: ScopeId, first_seen: TextSize) -> Self {
        Self { name, scope, binding: Binding::Global, is_cell: false, uses: 0, first_seen }
    }

    fn has(&self, uses: u8) -> bool {
        self.uses & uses != 0
    }
}

impl<'a> Index<ScopeId> for Table<'a> {
    type Output = Scope<'a>;

    fn index(&self, id: ScopeId) -> &Scope<'a> {
        &self.scopes[id.index()]
    }
}

impl IndexMut<ScopeId> for Table<'_> {
    fn index_mut(&mut self, id: ScopeId) -> &mut Self::Output {
        &mut self.scopes[id.index()]
    }
}

impl<'a> Index<SymbolId> for Table<'a> {
    type Output = Symbol<'a>;

    fn index(&self, id: SymbolId) -> &Symbol<'a> {
        &self.symbols[id.index()]
    }
}

impl IndexMut<SymbolId> for Table<'_> {
    fn index_mut(&mut self, id: SymbolId) -> &mut Self::Output {
        &mut self.symbols[id.index()]
    }
}
