//! What variables, globals and attributes are called in the text, and how they are declared.

use std::cell::RefCell;
use std::rc::Rc;

use anabranch_ir::analysis::{Facts, NamedAnalysis};
use anabranch_ir::{
    Constant, Function, FunctionKind, Inst, Name, Op, Span, Storage, Value, Variable, Visibility,
};
use rustc_hash::FxHashSet;

use super::uses::Uses;
use super::{Fallbacks, Mode, Writer};
use crate::finish::{is_concealed, reads_frame};
use crate::identifiers::{is_identifier, spelling};
use crate::syntax::{Expr, ExprKind, Id, StmtKind};

/// What the code around a function means for its names.
pub(crate) struct Outer {
    pub(crate) scope: Option<Rc<Scope>>,
    /// The class whose name private ones are mangled with.
    pub(crate) private: Option<Id>,
    /// What the code around calls each free variable. With `None` the function chooses.
    pub(crate) free_names: Option<Vec<Id>>,
    pub(crate) mode: Mode,
    /// It stands in a definition with type parameters, which the compiler passes on by itself.
    pub(crate) is_generic: bool,
    /// It, or a function around it, is written apart from its place. So the compiler cannot know
    /// its qualified name.
    pub(crate) is_apart: bool,
}

/// A scope around a function.
pub(crate) struct Scope {
    parent: Option<Rc<Scope>>,
    /// The variables that would hide a global.
    locals: FxHashSet<Id>,
    /// The names of a namespace that are not certain to be bound yet.
    pub(super) unbound: RefCell<FxHashSet<Id>>,
}

pub(crate) struct Names<'a> {
    function: &'a Function,
    pub(crate) private: Option<Id>,
    pub(super) outer: Option<Rc<Scope>>,
    pub(super) own: Option<Rc<Scope>>,
    /// For each variable.
    pub(crate) variables: Vec<Id>,
    /// For each variable, whether its name holds its cell, as no Python variable can.
    pub(crate) is_boxed: Vec<bool>,
    pub(crate) is_bound: Vec<bool>,
    pub(crate) is_mentioned: Vec<bool>,
    /// The variables of unfolded comprehensions that are to get their own names back in the code
    /// object, as an error must show them.
    pub(crate) stand_ins: Vec<(Id, String)>,
    /// For each name, how it is written, once that is known.
    spellings: Vec<Option<Option<Id>>>,
    /// For each name, whether a variable has it.
    is_variable: Vec<bool>,
    /// The globals that need a declaration.
    pub(crate) globals: Vec<Id>,
    is_declared: Vec<bool>,
    /// The globals that it assigns.
    pub(crate) assigns_globals: bool,
    definedness: Option<[Facts; 2]>,
}

impl Scope {
    pub(crate) fn of(locals: impl IntoIterator<Item = Id>, parent: Option<Rc<Scope>>) -> Rc<Self> {
        Rc::new(Self { parent, locals: locals.into_iter().collect(), unbound: RefCell::default() })
    }

    pub(super) fn chain(this: Option<&Rc<Self>>) -> impl Iterator<Item = &Self> {
        std::iter::successors(this.map(|it| &**it), |it| it.parent.as_deref())
    }
}

impl<'a> Names<'a> {
    pub(super) fn new(
        function: &'a Function,
        outer: &Outer,
        uses: &Uses,
        fallbacks: Fallbacks,
        is_for_text: bool,
    ) -> Self {
        let count = function.variable_count();
        let mut names = Self {
            function,
            private: outer.private.clone(),
            outer: outer.scope.clone(),
            own: None,
            variables: vec![Id::default(); count],
            is_boxed: vec![false; count],
            is_bound: vec![false; count],
            is_mentioned: vec![false; count],
            stand_ins: Vec::new(),
            spellings: vec![None; function.name_count()],
            is_variable: vec![false; function.name_count()],
            globals: Vec::new(),
            is_declared: vec![false; function.name_count()],
            assigns_globals: false,
            definedness: None,
        };
        let is_namespace = matches!(function.info.kind, FunctionKind::Module | FunctionKind::Class);
        let mut taken = FxHashSet::default();
        for (variable, name) in function.free_variables().zip(outer.free_names.iter().flatten()) {
            names.variables[variable.index()] = name.clone();
            taken.insert(name.clone());
            function
                .find_name(name)
                .into_iter()
                .for_each(|it| names.is_variable[it.index()] = true);
        }
        // Parameters choose first, since callers may name them.
        for turn in 0..3 {
            let is_first = turn == 0;
            for variable in function.variables() {
                let info = function.variable(variable);
                let is_given = info.storage == Storage::Free && outer.free_names.is_some();
                let is_users = info.visibility == Visibility::User;
                if turn != if info.parameter.is_some() { 0 } else { 2 - u8::from(is_users) } {
                    continue;
                }
                let is_inner = info.visibility == Visibility::Comprehension && !fallbacks.unfolds;
                let is_boxed = uses.changes_cell[variable.index()] && !is_inner
                    || is_namespace
                        && info.storage == Storage::Cell
                        && !is_inner
                        && fallbacks.is_literal;
                names.is_boxed[variable.index()] = is_boxed;
                if is_given {
                    continue;
                }
                let is_taken = names.is_variable[info.name.index()]
                    || uses.is_global[info.name.index()] && !is_first;
                let pollutes = is_namespace && (is_boxed || info.storage == Storage::Local)
                    || info.storage != Storage::Free && is_concealed(function, variable);
                let own = names
                    .spell(info.name)
                    .filter(|it| is_inner || !(is_taken || pollutes || taken.contains(it)));
                names.is_variable[info.name.index()] |= own.is_some() && !is_inner && !is_namespace;
                names.variables[variable.index()] = own
                    .or_else(|| {
                        (!is_for_text && !is_namespace).then(|| names.stand_in(variable))?
                    })
                    .unwrap_or_else(|| names.unused(variable, is_namespace, &mut taken));
            }
        }
        names
    }

    /// A name for a comprehension's variable. It is no identifier, so in no function can it stand
    /// for anything but a variable with the same name of its own.
    fn stand_in(&mut self, variable: Variable) -> Option<Id> {
        let (function, info) = (self.function, self.function.variable(variable));
        let is_plain = |it: Variable| {
            let other = function.variable(it);
            other.name != info.name || other.storage == Storage::Local && !other.pinned
        };
        let fits = info.visibility == Visibility::Comprehension
            && !reads_frame(function)
            && function.variables().all(is_plain);
        let own = fits.then(|| function.variable_name(variable))?;
        let name = Id::from(format!("{own}.{}", variable.index()));
        self.stand_ins.push((name.clone(), own.to_owned()));
        Some(name)
    }

    /// A name like the variable's own, which nothing in the function has.
    fn unused(&self, variable: Variable, is_namespace: bool, taken: &mut FxHashSet<Id>) -> Id {
        let (info, own) = (self.function.variable(variable), self.function.variable_name(variable));
        // A parameter gets its own name back in the code object, so no other may have this one.
        if info.parameter.is_some() && info.visibility != Visibility::Hidden {
            return own
                .bytes()
                .fold("name_".to_owned(), |name, byte| format!("{name}{byte:02x}"))
                .into();
        }
        let stem = match own.trim_matches('_') {
            ".0" => "iterator",
            name if is_identifier(name) => name,
            _ => "value",
        };
        let candidates = (variable.index()..).map(|number| match is_namespace {
            true => format!("__{stem}_{number}__"),
            false => format!("{stem}_{number}"),
        });
        let mut free = candidates.map(Id::from).filter(|it| self.function.find_name(it).is_none());
        free.find(|it| taken.insert(it.clone())).expect("there is no end of them")
    }

    /// How a name is written here, if it can be.
    pub(super) fn spell(&mut self, name: Name) -> Option<Id> {
        let (function, private) = (self.function, self.private.as_deref());
        self.spellings[name.index()]
            .get_or_insert_with(|| spelling(function.name(name), private))
            .clone()
    }

    pub(super) fn is_outermost(&self) -> bool {
        self.outer.is_none()
    }

    /// The scope that nested functions stand in.
    pub(super) fn scope(&mut self, is_namespace: bool) -> Rc<Scope> {
        let scope = self.own.get_or_insert_with(|| {
            let is_own = |it: &Variable| {
                !is_namespace && self.function.variable(*it).visibility != Visibility::Comprehension
            };
            let locals = self
                .function
                .variables()
                .filter(is_own)
                .map(|it| self.variables[it.index()].clone());
            Scope::of(locals, self.outer.clone())
        });
        Rc::clone(scope)
    }

    /// Whether a variable of this very function would hide a global.
    pub(super) fn hides(&self, name: &str) -> bool {
        self.function.variables().any(|it| {
            *self.variables[it.index()] == *name
                && self.function.variable(it).visibility != Visibility::Comprehension
        })
    }
}

impl Writer<'_> {
    /// Whether a variable is a parameter that keeps its argument throughout.
    pub(super) fn is_steady(&self, variable: Variable) -> bool {
        let info = self.function.variable(variable);
        info.parameter.is_some()
            && info.storage == Storage::Local
            && !self.uses.is_written[variable.index()]
    }

    /// The variable that a value was named after in SSA form.
    pub(crate) fn variable_behind(&self, value: Value) -> Option<Variable> {
        self.function.value_variable(value)
    }

    /// Whether nothing in the text has the name of a variable so far.
    pub(crate) fn is_spare(&self, variable: Variable) -> bool {
        let info = self.function.variable(variable);
        !self.names.is_mentioned[variable.index()]
            && info.parameter.is_none()
            && info.visibility == Visibility::User
    }

    /// The variable's own name, or what holds its cell.
    fn variable(&mut self, variable: Variable, span: Span) -> Expr {
        let name = self.names.variables[variable.index()].clone();
        self.names.is_mentioned[variable.index()] = true;
        self.comprehensions.mention(&name, Some(variable));
        let info = self.function.variable(variable);
        // A class cannot name its own cells.
        if self.is_namespace()
            && info.storage == Storage::Cell
            && info.visibility != Visibility::Comprehension
            && !self.fallbacks.is_literal
        {
            return self.give_up();
        }
        Expr::name(name, span)
    }

    pub(super) fn load(&mut self, variable: Variable, span: Span) -> Expr {
        if !self.names.is_boxed[variable.index()] {
            return self.variable(variable, span);
        }
        let is_free = Constant::Bool(self.function.variable(variable).storage == Storage::Free);
        let name = Expr::literal(self.function.variable_name(variable), span);
        let arguments = vec![self.cell_of(variable), name, Expr::literal(is_free, span)];
        self.helper("read_cell", span).call(arguments)
    }

    /// As [`Self::load`], where a class would look in its namespace first.
    pub(super) fn load_directly(&mut self, variable: Variable, span: Span) -> Expr {
        let (info, name) = (self.function.variable(variable), self.load(variable, span));
        let may_be_hidden = self.is_namespace()
            && (info.storage, info.visibility) == (Storage::Free, Visibility::User)
            && !self.comprehensions.is_inside();
        match may_be_hidden && name.as_name().is_some() {
            true => ExprKind::Lambda(Vec::new(), name).at(span).call(Vec::new()),
            false => name,
        }
    }

    /// The target that assigns or deletes a variable.
    pub(super) fn target(&mut self, variable: Variable, span: Span) -> Expr {
        if self.names.is_boxed[variable.index()] {
            return self.cell_of(variable).attribute("cell_contents");
        }
        self.names.is_bound[variable.index()] = true;
        self.note_inner_target(variable);
        self.variable(variable, span)
    }

    /// A variable's cell, as an object.
    pub(super) fn cell_of(&mut self, variable: Variable) -> Expr {
        if self.names.is_boxed[variable.index()] {
            return self.temporaries.cell_holder(variable);
        }
        let name = self.variable(variable, Span::NONE);
        crate::finish::cell_of(name)
    }

    /// A global, if it can be named. `is_changed` says that it is to be assigned or deleted.
    pub(super) fn global(&mut self, name: Name, is_changed: bool, span: Span) -> Option<Expr> {
        let id = self.names.spell(name).filter(|_| !self.names.is_variable[name.index()])?;
        self.comprehensions.mention(&id, None);
        self.names.assigns_globals |= is_changed;
        // In a class, the compiler takes a comprehension's free names for globals by itself.
        let sees_class = matches!(self.mode, Mode::Annotation | Mode::Generic)
            && self
                .function
                .free_variables()
                .any(|it| self.function.variable_name(it) == "__classdict__");
        let is_explicit =
            is_changed || (self.is_namespace() || sees_class) && !self.comprehensions.is_inside();
        let is_hidden =
            || Scope::chain(self.names.outer.as_ref()).any(|it| it.locals.contains(&id));
        // What a class declares does not hold in its comprehensions.
        let is_class = self.function.info.kind == FunctionKind::Class;
        if is_class && self.comprehensions.is_inside() && is_hidden() {
            return None;
        }
        if !self.names.is_declared[name.index()] && (is_explicit || is_hidden()) {
            // A declaration would hold for all of the class. A lambda looks past its namespace.
            if self.is_class_name(name) {
                let lambda = ExprKind::Lambda(Vec::new(), Expr::name(id.clone(), span)).at(span);
                return (!is_changed && !is_hidden()).then(|| lambda.call(Vec::new()));
            }
            self.names.is_declared[name.index()] = true;
            self.names.globals.push(id.clone());
        }
        Some(Expr::name(id, span))
    }

    /// A name of the namespace, if it can be written as one.
    pub(super) fn local_name(&mut self, name: Name, span: Span) -> Option<Expr> {
        let id = self.names.spell(name).filter(|_| self.is_namespace())?;
        self.comprehensions.mention(&id, None);
        Some(Expr::name(id, span))
    }

    /// Whether this is a class that uses the name in its own namespace.
    fn is_class_name(&self, name: Name) -> bool {
        self.function.info.kind == FunctionKind::Class && self.uses.is_in_namespace[name.index()]
    }

    /// The names that this class uses in its own namespace, as they are written.
    pub(super) fn class_names(&self) -> impl Iterator<Item = Id> {
        let all = (0..self.function.name_count()).map(Name::from_index);
        all.filter(|&it| self.is_class_name(it))
            .filter_map(|it| spelling(self.function.name(it), self.names.private.as_deref()))
    }

    /// Those of them that would be variables of a function around, unless the class binds them.
    pub(crate) fn class_names_to_bind(&self) -> Vec<Id> {
        let is_outer = |name: &Id| {
            self.function.free_variables().any(|it| self.names.variables[it.index()] == *name)
                || Scope::chain(self.names.outer.as_ref()).any(|it| it.locals.contains(name))
        };
        self.class_names().filter(is_outer).collect()
    }

    /// Unbinds a variable, which may be unbound already.
    pub(super) fn clear(&mut self, inst: Inst, variable: Variable) {
        let (function, span) = (self.function, self.function.span(inst));
        if self.is_folded_away(variable) {
            return;
        }
        let analyses = [NamedAnalysis::MaybeDefined, NamedAnalysis::MaybeUndefined];
        let facts = self.names.definedness.get_or_insert_with(|| {
            let function = crate::variables::without_stand_ins(function);
            analyses.map(|it| it.run(&function))
        });
        // One copy of a `finally` body stands for all.
        let info = function.variable(variable);
        let is_known = info.storage == Storage::Local
            && self.open_finalbodies == 0
            && facts[0].is_reachable(inst);
        let [may_be_bound, may_be_unbound] =
            [0, 1].map(|it| !is_known || facts[it].before(inst).contains(variable));
        // `maybe-undefined` leaves out the variables of comprehensions.
        let may_be_unbound = may_be_unbound || info.visibility != Visibility::User;
        if !may_be_bound {
            return;
        }
        let target = self.target(variable, span);
        if may_be_unbound {
            self.emit(target.clone().assign(Expr::literal(Constant::None, span)));
        }
        self.emit(StmtKind::Delete(vec![target]).at(span));
    }

    /// The target that a `store` of any kind assigns, if it is a plain name.
    pub(super) fn stored_name(&mut self, store: Inst) -> Option<Expr> {
        let span = self.function.span(store);
        match self.function.op(store) {
            Op::Store(variable) if !self.names.is_boxed[variable.index()] => {
                Some(self.target(variable, span))
            }
            Op::StoreGlobal(name) => self.global(name, true, span),
            Op::StoreName(name) => self.local_name(name, span).inspect(|it| self.note_bound(it)),
            _ => None,
        }
    }
}
