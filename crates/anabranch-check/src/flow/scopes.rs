//! The functions of one file, and how they nest. Each table is made when it is first needed.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use anabranch_ir::{
    Child, Constant, Function, FunctionKind, Inst, Name, Op, ParameterKind, SourceText, Span,
    Storage, Value, Variable,
};
use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::definitions::{Definitions, Made};
use super::patterns::{producer, string_constant};
use super::users::Users;

/// The most characters that a note quotes.
const QUOTE_WIDTH: usize = 48;

/// A function of a file, a class's body, or the file's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ScopeId(pub(crate) u32);

impl ScopeId {
    pub(crate) const TOP: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

struct Scope<'a> {
    function: &'a Function,
    parent: Option<ScopeId>,
    first_child: u32,
    definitions: OnceCell<Box<Definitions>>,
    users: OnceCell<Users>,
    rebound_by_closures: OnceCell<FxHashSet<&'a str>>,
}

type ByName<'a> = FxHashMap<&'a str, SmallVec<[ScopeId; 2]>>;

pub(crate) struct Scopes<'a> {
    pub(crate) source: Option<&'a SourceText<'a>>,
    /// Breadth first, so that the children of a scope are next to each other.
    scopes: Vec<Scope<'a>>,
    by_name: OnceCell<ByName<'a>>,
    global_writers: OnceCell<ByName<'a>>,
    by_member: OnceCell<ByName<'a>>,
    with_several_bases: OnceCell<Vec<ScopeId>>,
    never_returning: OnceCell<FxHashSet<&'a str>>,
    procedures: OnceCell<FxHashSet<&'a str>>,
    words: RefCell<FxHashMap<&'a str, Arc<str>>>,
}

impl<'a> Scopes<'a> {
    pub(crate) fn new(top: &'a Function, source: Option<&'a SourceText<'a>>) -> Self {
        let scope = |function, parent| Scope {
            function,
            parent,
            first_child: 0,
            definitions: OnceCell::new(),
            users: OnceCell::new(),
            rebound_by_closures: OnceCell::new(),
        };
        let mut scopes = vec![scope(top, None)];
        let mut index = 0;
        while index < scopes.len() {
            scopes[index].first_child = scopes.len() as u32;
            let children = scopes[index].function.children();
            scopes.extend(children.iter().map(|child| scope(child, Some(ScopeId(index as u32)))));
            index += 1;
        }
        let (by_name, global_writers, never_returning, procedures, words) = Default::default();
        let (by_member, with_several_bases) = Default::default();
        Self {
            source,
            scopes,
            by_member,
            with_several_bases,
            by_name,
            global_writers,
            never_returning,
            procedures,
            words,
        }
    }

    pub(crate) fn ids(&self) -> impl ExactSizeIterator<Item = ScopeId> + use<> {
        (0..self.scopes.len() as u32).map(ScopeId)
    }

    #[inline]
    pub(crate) fn function(&self, scope: ScopeId) -> &'a Function {
        self.scopes[scope.index()].function
    }

    pub(crate) fn kind(&self, scope: ScopeId) -> FunctionKind {
        self.function(scope).info.kind
    }

    pub(crate) fn parent(&self, scope: ScopeId) -> Option<ScopeId> {
        self.scopes[scope.index()].parent
    }

    /// A scope, and then those around it.
    pub(crate) fn outwards(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self.parent(scope))
    }

    /// The function or class of the file's own body that is a scope, or holds it.
    pub(crate) fn outermost(&self, scope: ScopeId) -> Option<ScopeId> {
        self.outwards(scope).find(|&it| self.parent(it) == Some(ScopeId::TOP))
    }

    pub(crate) fn child(&self, scope: ScopeId, child: Child) -> ScopeId {
        ScopeId(self.scopes[scope.index()].first_child + child.index() as u32)
    }

    pub(crate) fn children(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> + use<> {
        let first = self.scopes[scope.index()].first_child;
        (first..first + self.function(scope).children().len() as u32).map(ScopeId)
    }

    /// The scope around a function, and the instructions there that make it.
    pub(crate) fn made(&self, scope: ScopeId) -> Option<(ScopeId, Made)> {
        let (outer, child) = self.as_child(scope)?;
        Some((outer, self.definitions(outer).of_child(child)))
    }

    /// The instructions of the scope around it that make a function or build a class. There are
    /// several in a `finally` body.
    pub(crate) fn sites(&self, scope: ScopeId) -> SmallVec<[Inst; 2]> {
        let Some((outer, child)) = self.as_child(scope) else { return SmallVec::new() };
        let copies = self.definitions(outer).copies_of_child(child);
        copies.filter_map(|it| it.class.or(it.function)).collect()
    }

    fn as_child(&self, scope: ScopeId) -> Option<(ScopeId, Child)> {
        let outer = self.parent(scope)?;
        Some((
            outer,
            Child::from_index((scope.0 - self.scopes[outer.index()].first_child) as usize),
        ))
    }

    pub(crate) fn definitions(&self, scope: ScopeId) -> &Definitions {
        let Scope { definitions, function, .. } = &self.scopes[scope.index()];
        definitions.get_or_init(|| Definitions::new(function).into())
    }

    pub(crate) fn users(&self, scope: ScopeId) -> &Users {
        self.scopes[scope.index()].users.get_or_init(|| Users::new(self.function(scope)))
    }

    /// The assignments of a module or class body to a name.
    pub(crate) fn stores(&self, scope: ScopeId, name: &str) -> &[Inst] {
        let name = self.function(scope).find_name(name);
        name.map_or(&[], |name| self.definitions(scope).of_name(name))
    }

    /// The functions and classes of this name, anywhere in the file.
    pub(crate) fn named(&self, name: &str) -> &[ScopeId] {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = ByName::default();
            by_name.reserve(self.scopes.len());
            self.ids()
                .for_each(|it| by_name.entry(&self.function(it).info.name).or_default().push(it));
            by_name
        });
        by_name.get(name).map_or(&[], |scopes| scopes)
    }

    /// The names of the functions that have no `return`, or declare that they never reach one.
    pub(crate) fn never_returning(&self) -> &FxHashSet<&'a str> {
        self.never_returning.get_or_init(|| {
            let functions = self.scopes.iter().skip(1).map(|scope| scope.function);
            let never_returns = |function: &&Function| {
                let label = function.info.result_label.map_or("", |label| function.name(label));
                let mut last =
                    function.blocks().rev().filter_map(|block| function.insts(block).last());
                label.contains("NoReturn")
                    || label.contains("Never")
                    || !last.any(|&it| function.op(it) == Op::Return)
            };
            functions.filter(never_returns).map(|function| &*function.info.name).collect()
        })
    }

    /// The names of the functions that return, but never with a value.
    pub(crate) fn procedures(&self) -> &FxHashSet<&'a str> {
        self.procedures.get_or_init(|| {
            let is_procedure = |function: &&Function| {
                let last = function.blocks().filter_map(|block| function.insts(block).last());
                let mut returns = last.filter(|&&it| function.op(it) == Op::Return).peekable();
                returns.peek().is_some()
                    && returns.all(|&it| {
                        function.constant_of(function.operands(it)[0]) == Some(&Constant::None)
                    })
            };
            let functions = self
                .scopes
                .iter()
                .map(|scope| scope.function)
                .filter(|it| it.info.kind == FunctionKind::Function);
            functions.filter(is_procedure).map(|function| &*function.info.name).collect()
        })
    }

    /// The names that functions assign or delete through `global`, each with those functions.
    pub(crate) fn written_globals(&self) -> &ByName<'a> {
        self.global_writers.get_or_init(|| {
            let mut writers = ByName::default();
            // A generator expression in a module's body can assign a global with `:=`.
            if !self.may_have_text("global") && !self.may_have_text(":=") {
                return writers;
            }
            for scope in self.ids().skip(1) {
                let function = self.function(scope);
                for inst in function.all_insts() {
                    if let Op::StoreGlobal(name) | Op::DeleteGlobal(name) = function.op(inst) {
                        let scopes = writers.entry(function.name(name)).or_default();
                        scopes.extend(Some(scope).filter(|scope| scopes.last() != Some(scope)));
                    }
                }
            }
            writers
        })
    }

    /// Whether the source has this text. Without a source, it may.
    pub(crate) fn may_have_text(&self, text: &str) -> bool {
        self.source.is_none_or(|it| memmem::find(it.as_str().as_bytes(), text.as_bytes()).is_some())
    }

    pub(crate) fn global_writers(&self, name: &str) -> &[ScopeId] {
        self.written_globals().get(name).map_or(&[], |scopes| scopes)
    }

    /// The names that functions nested in this one assign or delete through `nonlocal`.
    pub(crate) fn rebound_by_closures(&self, scope: ScopeId) -> &FxHashSet<&'a str> {
        self.scopes[scope.index()].rebound_by_closures.get_or_init(|| {
            let mut names = FxHashSet::default();
            let nested = self.function(scope).descendants();
            for function in nested.filter(|function| function.free_variables().next().is_some()) {
                for inst in function.all_insts() {
                    if let Op::Store(variable) | Op::Delete(variable) | Op::Clear(variable) =
                        function.op(inst)
                        && function.variable(variable).storage == Storage::Free
                    {
                        names.insert(function.variable_name(variable));
                    }
                }
            }
            names
        })
    }

    /// The scope that declares a variable, which is another one if the variable is free.
    pub(crate) fn owner(&self, scope: ScopeId, variable: Variable) -> Option<(ScopeId, Variable)> {
        let function = self.function(scope);
        if function.variable(variable).storage != Storage::Free {
            return Some((scope, variable));
        }
        let name = function.variable_name(variable);
        self.outwards(scope).skip(1).find_map(|outer| {
            let function = self.function(outer);
            let name = function.find_name(name)?;
            let mut cells =
                function.variables().filter(|&v| function.variable(v).storage == Storage::Cell);
            Some((outer, cells.find(|&cell| function.variable(cell).name == name)?))
        })
    }

    /// Whether a closure can assign or delete a variable.
    pub(crate) fn is_rebound(&self, scope: ScopeId, variable: Variable) -> bool {
        let function = self.function(scope);
        let is_rebound =
            |(owner, _)| self.rebound_by_closures(owner).contains(function.variable_name(variable));
        function.variable(variable).storage != Storage::Local
            && self.owner(scope, variable).is_some_and(is_rebound)
    }

    /// The class in whose body a function is defined.
    pub(crate) fn class_of(&self, method: ScopeId) -> Option<ScopeId> {
        let mut outer = self.outwards(method).skip(1);
        let holder = outer.find(|&scope| self.kind(scope) != FunctionKind::TypeParameters)?;
        (self.kind(holder) == FunctionKind::Class).then_some(holder)
    }

    fn classes(&self) -> impl Iterator<Item = ScopeId> {
        self.ids().filter(|&it| self.kind(it) == FunctionKind::Class)
    }

    /// The classes whose body mentions a name.
    pub(crate) fn classes_with(&self, name: &str) -> &[ScopeId] {
        let by_member = self.by_member.get_or_init(|| {
            let mut by_member = ByName::default();
            for (class, body) in self.classes().map(|it| (it, self.function(it))) {
                let names = (0..body.name_count()).map(|it| body.name(Name::from_index(it)));
                names.for_each(|name| by_member.entry(name).or_default().push(class));
            }
            by_member
        });
        by_member.get(name).map_or(&[], |classes| classes)
    }

    pub(crate) fn classes_with_several_bases(&self) -> &[ScopeId] {
        let has_several = |&it: &ScopeId| self.bases(it).is_some_and(|it| it.1.len() > 1);
        self.with_several_bases.get_or_init(|| self.classes().filter(has_several).collect())
    }

    /// Whether a class of the file has a method of this name, without a decorator.
    pub(crate) fn has_plain_method(&self, name: &str) -> bool {
        let is_stored_at_once = |(class, made): (ScopeId, Made)| {
            let user =
                made.function.and_then(|it| self.users(class).after(self.function(class), it));
            user.is_some_and(|it| matches!(self.function(class).op(it), Op::StoreName(_)))
        };
        let mut methods = self.named(name).iter().filter(|&&it| self.class_of(it).is_some());
        methods.next().and_then(|&it| self.made(it)).is_some_and(is_stored_at_once)
    }

    /// The bases of a class, as values of the scope around it.
    pub(crate) fn bases(&self, class: ScopeId) -> Option<(ScopeId, &'a [Value])> {
        let (outer, made) = self.made(class)?;
        let (function, call) = (self.function(outer), made.class?);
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

    /// The parameters of a function whose default is `None`.
    pub(crate) fn none_defaults(&self, scope: ScopeId) -> impl Iterator<Item = Variable> {
        let (function, mut found) = (self.function(scope), SmallVec::<[_; 4]>::new());
        if let Some((outer, made)) =
            self.made(scope).filter(|it| it.1.defaults.or(it.1.keyword_defaults).is_some())
        {
            let (maker, parameters) = (self.function(outer), function.parameters());
            let is_none = |&it: &Value| maker.constant_of(it) == Some(&Constant::None);
            let defaults: SmallVec<[_; 8]> =
                match made.defaults.map(|it| (maker.constant_of(it), producer(maker, it))) {
                    Some((Some(Constant::Tuple(items)), _)) => {
                        items.iter().map(|it| *it == Constant::None).collect()
                    }
                    Some((_, Some((Op::Tuple, items)))) => items.iter().map(is_none).collect(),
                    _ => SmallVec::new(),
                };
            let positional = parameters
                .iter()
                .filter(|&&it| function.variable(it).parameter <= Some(ParameterKind::Positional));
            found.extend(
                positional.rev().zip(defaults.into_iter().rev()).filter(|it| it.1).map(|it| *it.0),
            );
            let keywords = made
                .keyword_defaults
                .and_then(|it| producer(maker, it))
                .filter(|it| it.0 == Op::Dict);
            let names = keywords
                .iter()
                .flat_map(|it| it.1.chunks_exact(2))
                .filter(|it| is_none(&it[1]))
                .filter_map(|it| string_constant(maker, it[0]));
            found.extend(names.filter_map(|name| {
                parameters.iter().copied().find(|&it| function.variable_name(it) == name)
            }));
        }
        found.into_iter()
    }

    /// A name that outlives the file's IR. A summary repeats most names, so they are shared.
    pub(crate) fn word(&self, name: &'a str) -> Arc<str> {
        self.words.borrow_mut().entry(name).or_insert_with(|| name.into()).clone()
    }

    pub(crate) fn is_under_type_checking(&self, scope: ScopeId, inst: Inst) -> bool {
        let function = self.function(scope);
        std::iter::successors(function.statement_of(inst), |&it| function.statement(it).parent)
            .filter_map(|it| self.text(function.statement(it).header))
            .any(|header| header.contains("TYPE_CHECKING"))
    }

    pub(crate) fn mentions_typing(&self) -> bool {
        let top = self.function(ScopeId::TOP);
        top.find_name("typing").or_else(|| top.find_name("typing_extensions")).is_some()
    }

    pub(crate) fn text(&self, span: Span) -> Option<&'a str> {
        self.source?.get(span)
    }

    /// The text of a span in backticks, on one line and cut short if it is long.
    pub(crate) fn quote(&self, span: Span) -> Option<String> {
        let mut lines = self.text(span)?.split('\n').map(str::trim);
        let mut text = lines.next().filter(|line| !line.is_empty())?.to_owned();
        for line in lines.filter(|line| !line.is_empty()).take(QUOTE_WIDTH) {
            if !text.ends_with(['(', '[', '{']) && !line.starts_with([')', ']', '}', '.']) {
                text.push(' ');
            }
            text.push_str(line);
        }
        Some(match text.char_indices().nth(QUOTE_WIDTH) {
            Some((end, _)) => format!("`{}…`", text[..end].trim_end()),
            None => format!("`{text}`"),
        })
    }
}
