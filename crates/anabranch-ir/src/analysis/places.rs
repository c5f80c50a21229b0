//! What the named analyses track, and how each instruction reads and writes it.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::bit_set::BitSet;
use crate::{
    Block, Form, Function, FunctionKind, Inst, Name, Op, Storage, Value, Variable, Visibility,
};

/// Something that holds an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// A slot or a cell.
    Variable(Variable),
    /// A name that a module or class body binds in its namespace.
    Name(Name),
    /// A temporary or, in SSA form, one version of a variable.
    Value(Value),
}

impl From<Variable> for Place {
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl From<Value> for Place {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl Place {
    /// The variable that it is, or is named after.
    pub fn variable(self, function: &Function) -> Option<Variable> {
        match self {
            Self::Variable(variable) => Some(variable),
            Self::Name(_) => None,
            Self::Value(value) => function.value_variable(value),
        }
    }

    /// Its name in the program. A temporary has one that no variable can: `$v3`.
    pub fn name(self, function: &Function) -> Cow<'_, str> {
        match (self, self.variable(function)) {
            (Self::Name(name), _) => function.name(name).into(),
            (Self::Value(value), None) => format!("${value}").into(),
            (_, variable) => variable.map_or("", |it| function.variable_name(it)).into(),
        }
    }

    /// Whether the program's author named it, unlike a temporary or a hidden variable.
    pub fn is_users(self, function: &Function) -> bool {
        let is_shown = |variable| function.variable(variable).visibility != Visibility::Hidden;
        matches!(self, Self::Name(_)) || self.variable(function).is_some_and(is_shown)
    }
}

/// Numbers the places of one function: variables, then names, then values.
#[derive(Clone, Copy, Debug)]
pub(super) struct Numbering {
    first_name: usize,
    first_value: usize,
    pub(super) count: usize,
}

impl Numbering {
    pub(super) fn new(function: &Function) -> Self {
        let first_name = function.variable_count();
        let first_value = first_name + function.name_count();
        Self { first_name, first_value, count: first_value + function.value_count() }
    }

    pub(super) fn index(self, place: impl Into<Place>) -> usize {
        match place.into() {
            Place::Variable(variable) => variable.index(),
            Place::Name(name) => self.first_name + name.index(),
            Place::Value(value) => self.first_value + value.index(),
        }
    }

    pub(super) fn place(self, index: usize) -> Place {
        if index < self.first_name {
            Place::Variable(Variable::from_index(index))
        } else if index < self.first_value {
            Place::Name(Name::from_index(index - self.first_name))
        } else {
            Place::Value(Value::from_index(index - self.first_value))
        }
    }
}

/// What a write leaves in a place. The order is that of a place's reaching definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    Unbound,
    Either,
    Bound,
}

pub(super) type Writes = SmallVec<[(Place, Content); 2]>;

/// What code outside a function can do to its places while one of its instructions runs.
#[derive(Clone, Default)]
pub(super) struct Outside {
    pub(super) reads: BitSet,
    /// The places that it may assign or delete.
    pub(super) writes: BitSet,
    pub(super) deletes: BitSet,
}

/// The places of one function.
pub(super) struct Places<'a> {
    pub(super) function: &'a Function,
    pub(super) numbering: Numbering,
    /// The slots, cells and names, with what each holds on entry.
    pub(super) on_entry: Vec<(Place, Content)>,
    pub(super) names: BitSet,
    /// The cells and names that other functions can read, even after this one has ended.
    pub(super) shared: BitSet,
    /// Those that its own nested functions write.
    pub(super) written_by_nested: BitSet,
    /// For an instruction that runs other code.
    pub(super) during_call: Outside,
    pub(super) during_import_star: Outside,
    pub(super) maybe_unbound: Vec<bool>,
}

impl Places<'_> {
    pub(super) fn index(&self, place: impl Into<Place>) -> usize {
        self.numbering.index(place)
    }

    /// The variable or name that an instruction reads. `del` reads whether it is bound.
    pub(super) fn read(&self, inst: Inst) -> Option<Place> {
        match self.function.op(inst) {
            Op::Load(variable)
            | Op::LoadBound(variable)
            | Op::LoadScoped(variable)
            | Op::Peek(variable)
            | Op::Delete(variable)
            | Op::Argument(variable)
            | Op::Cell(variable) => self.slot(variable),
            Op::LoadName(name) | Op::DeleteName(name) | Op::LoadScopedGlobal(name) => {
                self.name(name)
            }
            Op::LoadGlobal(name) | Op::DeleteGlobal(name) => self.global(name),
            _ => None,
        }
    }

    /// The variable that must be bound, given that the instruction did not raise.
    pub(super) fn proves_bound(&self, inst: Inst) -> Option<Place> {
        match self.function.op(inst) {
            Op::Load(variable) | Op::LoadBound(variable) => self.slot(variable),
            _ => None,
        }
    }

    /// The variable or name that an instruction overwrites.
    pub(super) fn written(&self, inst: Inst) -> Option<(Place, Content)> {
        let (place, content) = match self.function.op(inst) {
            Op::Store(variable) => (self.slot(variable), Content::Bound),
            Op::Restore(variable) => {
                (self.slot(variable), self.content(self.function.operands(inst)[0]))
            }
            Op::SetCell(variable) => (self.slot(variable), Content::Either),
            Op::Delete(variable)
            | Op::Clear(variable)
            | Op::Argument(variable)
            | Op::NewCell(variable)
            | Op::ReleaseVariable(variable) => (self.slot(variable), Content::Unbound),
            Op::StoreName(name) => (self.name(name), Content::Bound),
            Op::DeleteName(name) => (self.name(name), Content::Unbound),
            Op::StoreGlobal(name) => (self.global(name), Content::Bound),
            Op::DeleteGlobal(name) => (self.global(name), Content::Unbound),
            _ => return None,
        };
        Some((place?, content))
    }

    /// All that an instruction does to variables, names, and values named after variables.
    pub(super) fn writes(&self, inst: Inst) -> Writes {
        let mut writes = Writes::from_iter(self.written(inst));
        match self.function.op(inst) {
            Op::Release => {
                let released = self.versions(self.function.operands(inst).iter().copied());
                writes.extend(released.map(|(place, _)| (place, Content::Unbound)));
            }
            Op::Next | Op::AsyncNext => {}
            _ => writes.extend(self.versions(self.function.results(inst))),
        }
        writes
    }

    /// The named values that an edge defines: a loop's item, and the target's parameters.
    pub(super) fn edge_writes(&self, block: Block, edge: usize) -> Writes {
        let function = self.function;
        let is_loop = |&inst: &Inst| matches!(function.op(inst), Op::Next | Op::AsyncNext);
        let item = function.terminator(block).filter(|inst| edge == 0 && is_loop(inst));
        let parameters = function.block_parameters(function.edges(block)[edge].target);
        let item = item.and_then(|inst| function.result(inst));
        self.versions(item.into_iter().chain(parameters.iter().copied())).collect()
    }

    /// What other code may do before the instruction completes or raises.
    pub(super) fn outside(&self, inst: Inst) -> Option<&Outside> {
        match self.function.op(inst) {
            Op::ImportStar => Some(&self.during_import_star),
            // A class's namespace can be any mapping, but is taken to act as a dict.
            Op::LoadName(_) | Op::StoreName(_) | Op::DeleteName(_) | Op::SetupAnnotations => None,
            op => op.properties().runs_code().then_some(&self.during_call),
        }
    }

    /// Those of `values` that are named after a variable.
    pub(super) fn versions(
        &self,
        values: impl Iterator<Item = Value>,
    ) -> impl Iterator<Item = (Place, Content)> {
        let named = values.filter(|&value| self.function.value_variable(value).is_some());
        named.map(|value| (Place::Value(value), self.content(value)))
    }

    fn content(&self, value: Value) -> Content {
        match self.function.defining_inst(value).map(|inst| self.function.op(inst)) {
            Some(Op::Unbound) => Content::Unbound,
            _ if self.maybe_unbound[value.index()] => Content::Either,
            _ => Content::Bound,
        }
    }

    /// The variable as a place, unless SSA form has replaced it with values.
    pub(super) fn slot(&self, variable: Variable) -> Option<Place> {
        let info = self.function.variable(variable);
        let stays = info.pinned || info.storage != Storage::Local;
        (stays || self.function.info.form != Form::Ssa).then_some(Place::Variable(variable))
    }

    fn name(&self, name: Name) -> Option<Place> {
        Some(Place::Name(name)).filter(|&place| self.names.contains(self.index(place)))
    }

    /// A module's namespace is its globals.
    pub(super) fn global(&self, name: Name) -> Option<Place> {
        self.name(name).filter(|_| self.function.info.kind == FunctionKind::Module)
    }
}

/// Every instruction that is in a block.
pub(super) fn instructions(function: &Function) -> impl Iterator<Item = Inst> {
    function.blocks().flat_map(|block| function.insts(block)).copied()
}
