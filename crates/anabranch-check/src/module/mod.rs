//! Facts about the file as a whole. Most are worked out only when a candidate needs them.

mod callees;
mod globals;
mod resolve;
mod signatures;

use std::cell::{Cell, OnceCell, RefCell};

use anabranch_ir::{Child, Function, FunctionPart, Inst, Name, Op, Storage, Value, Variable};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(crate) use self::resolve::Referent;
use crate::patterns::{all_insts, class_body, producer};
use crate::settings::Settings;
use crate::source_text::SourceText;

/// A function of the file, or its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScopeId(u32);

impl ScopeId {
    pub(crate) const TOP: Self = Self(0);
}

struct Scope<'a> {
    function: &'a Function,
    parent: Option<ScopeId>,
    first_child: u32,
    definitions: OnceCell<Box<Definitions>>,
    rebound_by_closures: OnceCell<FxHashSet<Box<str>>>,
    never_returns: Cell<Option<bool>>,
}

/// Where a function's variables, names and block parameters get their values.
#[derive(Default)]
pub(crate) struct Definitions {
    variables: Vec<SmallVec<[Inst; 2]>>,
    names: Vec<SmallVec<[Inst; 2]>>,
    arguments: FxHashMap<Value, SmallVec<[Value; 2]>>,
    /// The call that builds each class, by the child that is its body.
    classes: FxHashMap<Child, Inst>,
    /// The tuple and the dict of each child's defaults.
    defaults: FxHashMap<Child, SmallVec<[Value; 2]>>,
    /// The displays that get more items after they are made.
    extended: FxHashSet<Value>,
    has_star_import: bool,
}

impl Definitions {
    fn new(function: &Function) -> Self {
        let mut found = Self {
            variables: vec![SmallVec::new(); function.variable_count()],
            names: vec![SmallVec::new(); function.name_count()],
            ..Self::default()
        };
        for block in function.blocks() {
            for &inst in function.insts(block) {
                match function.op(inst) {
                    Op::Store(variable) => found.variables[variable.index()].push(inst),
                    Op::StoreName(name) | Op::StoreGlobal(name) => {
                        found.names[name.index()].push(inst);
                    }
                    Op::ImportStar => found.has_star_import = true,
                    Op::ListAppend
                    | Op::ListExtend
                    | Op::SetAdd
                    | Op::SetUpdate
                    | Op::SetItem
                    | Op::DictUpdate => {
                        found.extended.insert(function.operands(inst)[0]);
                    }
                    Op::SetFunction(FunctionPart::Defaults | FunctionPart::KeywordDefaults) => {
                        if let &[made, defaults] = function.operands(inst)
                            && let Some((Op::MakeFunction(child), _)) = producer(function, made)
                        {
                            found.defaults.entry(child).or_default().push(defaults);
                        }
                    }
                    Op::Call(_) => {
                        found.classes.extend(class_body(function, inst).map(|body| (body, inst)));
                    }
                    _ => {}
                }
            }
            for edge in function.edges(block) {
                let parameters = function.block_parameters(edge.target);
                for (&parameter, &argument) in parameters.iter().zip(function.arguments(edge)) {
                    found.arguments.entry(parameter).or_default().push(argument);
                }
            }
        }
        found
    }

    pub(crate) fn of_variable(&self, variable: Variable) -> &[Inst] {
        &self.variables[variable.index()]
    }

    pub(crate) fn of_name(&self, name: Name) -> &[Inst] {
        &self.names[name.index()]
    }
}

pub(crate) struct Module<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) source: SourceText<'a>,
    /// Breadth first, so that the children of a scope are next to each other.
    scopes: Vec<Scope<'a>>,
    by_name: OnceCell<FxHashMap<Box<str>, SmallVec<[ScopeId; 2]>>>,
    global_writers: OnceCell<FxHashMap<Box<str>, SmallVec<[ScopeId; 2]>>>,
    has_hidden_globals: OnceCell<bool>,
    constants: RefCell<FxHashMap<Name, Option<Value>>>,
    /// How many callees are being looked into, one within another.
    call_depth: Cell<u32>,
}

impl<'a> Module<'a> {
    pub(crate) fn new(top: &'a Function, source: Option<&'a str>, settings: &'a Settings) -> Self {
        let scope = |function, parent| Scope {
            function,
            parent,
            first_child: 0,
            definitions: OnceCell::new(),
            rebound_by_closures: OnceCell::new(),
            never_returns: Cell::new(None),
        };
        let mut scopes = vec![scope(top, None)];
        let mut index = 0;
        while index < scopes.len() {
            scopes[index].first_child = scopes.len() as u32;
            let children = scopes[index].function.children();
            scopes.extend(children.iter().map(|child| scope(child, Some(ScopeId(index as u32)))));
            index += 1;
        }
        Self {
            settings,
            source: SourceText::new(source),
            scopes,
            by_name: OnceCell::new(),
            global_writers: OnceCell::new(),
            has_hidden_globals: OnceCell::new(),
            constants: RefCell::default(),
            call_depth: Cell::new(0),
        }
    }

    fn scope(&self, scope: ScopeId) -> &Scope<'a> {
        &self.scopes[scope.0 as usize]
    }

    pub(crate) fn scopes(&self) -> impl Iterator<Item = ScopeId> + use<> {
        (0..self.scopes.len() as u32).map(ScopeId)
    }

    pub(crate) fn function(&self, scope: ScopeId) -> &'a Function {
        self.scope(scope).function
    }

    pub(crate) fn parent(&self, scope: ScopeId) -> Option<ScopeId> {
        self.scope(scope).parent
    }

    pub(crate) fn child(&self, scope: ScopeId, child: Child) -> ScopeId {
        ScopeId(self.scope(scope).first_child + child.index() as u32)
    }

    /// The scope around a function, and which of its children the function is.
    fn as_child(&self, scope: ScopeId) -> Option<(ScopeId, Child)> {
        let outer = self.parent(scope)?;
        Some((outer, Child::from_index((scope.0 - self.scope(outer).first_child) as usize)))
    }

    pub(crate) fn definitions(&self, scope: ScopeId) -> &Definitions {
        self.scope(scope).definitions.get_or_init(|| Definitions::new(self.function(scope)).into())
    }

    /// The functions and classes of this name, anywhere in the file.
    pub(crate) fn scopes_named(&self, name: &str) -> &[ScopeId] {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = FxHashMap::<Box<str>, SmallVec<_>>::default();
            for scope in self.scopes() {
                by_name
                    .entry(self.function(scope).info.name.as_str().into())
                    .or_default()
                    .push(scope);
            }
            by_name
        });
        by_name.get(name).map_or(&[], |scopes| scopes)
    }

    /// The names that functions nested in this one assign or delete through `nonlocal`.
    pub(crate) fn rebound_by_closures(&self, scope: ScopeId) -> &FxHashSet<Box<str>> {
        self.scope(scope).rebound_by_closures.get_or_init(|| {
            let mut names = FxHashSet::default();
            let nested = self.function(scope).descendants();
            for function in nested.filter(|function| function.free_variables().next().is_some()) {
                for inst in all_insts(function) {
                    if let Op::Store(variable) | Op::Delete(variable) | Op::Clear(variable) =
                        function.op(inst)
                        && function.variable(variable).storage == Storage::Free
                    {
                        names.insert(function.variable_name(variable).into());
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
        std::iter::successors(self.parent(scope), |&outer| self.parent(outer)).find_map(|outer| {
            let function = self.function(outer);
            let name = function.find_name(name)?;
            let mut cells =
                function.variables().filter(|&v| function.variable(v).storage == Storage::Cell);
            Some((outer, cells.find(|&cell| function.variable(cell).name == name)?))
        })
    }
}
