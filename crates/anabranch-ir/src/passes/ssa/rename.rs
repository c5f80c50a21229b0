//! Walks the dominator tree with each variable's present value, and replaces its accesses.

use super::watched::Watched;
use crate::editor::aliases::Aliases;
use crate::editor::surgery::prologue_length;
use crate::function::Function;
use crate::ids::{Block, Inst, Value, Variable};
use crate::origin::{Origin, Role};
use crate::syntax::Op;

/// `preorder` has each block with its depth in the tree, `ends` is where scopes end, and
/// `parameters` are those that stand for variables. Gives the `unbound` instruction, if one is
/// made.
pub(super) fn run(
    function: &mut Function,
    preorder: impl IntoIterator<Item = (Block, usize)>,
    ends: &[Block],
    parameters: &[Value],
    watched: Watched,
    aliases: &mut Aliases,
) -> Option<Inst> {
    let mut renamer = Renamer {
        current: vec![None; function.variable_count()],
        first_parameter: parameters.first().map_or(usize::MAX, |first| first.index()),
        insts: Vec::with_capacity(function.inst_count() + 8),
        values: Vec::with_capacity(function.variable_count()),
        function,
        aliases,
        watched,
        undo: Vec::new(),
        unbound: None,
    };
    renamer.take_arguments();
    for (block, depth) in preorder {
        renamer.return_to(depth);
        renamer.rename(block, depth, ends.binary_search(&block).is_ok());
    }
    let unbound = renamer.unbound;
    if let Some(unbound) = unbound {
        function.insert_inst(Block::ENTRY, prologue_length(function, Block::ENTRY), unbound);
    }
    unbound
}

struct Renamer<'a> {
    function: &'a mut Function,
    aliases: &'a mut Aliases,
    watched: Watched,
    /// What each private variable holds; `None` if it is unbound.
    current: Vec<Option<Value>>,
    /// What variables held before the blocks at these depths changed them.
    undo: Vec<(usize, Variable, Option<Value>)>,
    first_parameter: usize,
    /// The new instructions of the present block.
    insts: Vec<Inst>,
    values: Vec<Value>,
    unbound: Option<Inst>,
}

impl Renamer<'_> {
    fn take_arguments(&mut self) {
        let function = &mut *self.function;
        for variable in function.variables() {
            let info = function.variable(variable);
            if info.parameter.is_some() && function.is_private(variable) {
                let origin = Origin { span: info.span, ..Origin::default() };
                let inst = function.make_inst(Op::Argument(variable), &[], origin);
                for argument in function.results(inst) {
                    function.set_value_variable(argument, Some(variable));
                    self.current[variable.index()] = Some(argument);
                }
                self.insts.push(inst);
            }
        }
    }

    fn return_to(&mut self, depth: usize) {
        while let Some((_, variable, old)) = self.undo.pop_if(|change| change.0 >= depth) {
            self.current[variable.index()] = old;
        }
    }

    fn rename(&mut self, block: Block, depth: usize, ends_scope: bool) {
        for index in 0..self.function.block_parameters(block).len() {
            if let Some((parameter, variable)) = self.variable_parameter(block, index) {
                self.assign(variable, Some(parameter), depth);
            }
        }
        let count = self.function.insts(block).len();
        for index in 0..count {
            let inst = self.function.insts(block)[index];
            for operand in self.function.operands_mut(inst) {
                *operand = self.aliases.resolve(*operand);
            }
            if ends_scope && index + 1 == count {
                self.end_scope(inst);
            }
            match self.function.op(inst).variable() {
                Some(variable) if self.function.is_private(variable) => {
                    self.replace_access(inst, variable, depth);
                }
                _ => self.insts.push(inst),
            }
        }
        self.function.set_insts(block, &self.insts);
        self.insts.clear();

        for edge in 0..self.function.edges(block).len() {
            for argument in self.function.arguments_mut(block, edge) {
                *argument = self.aliases.resolve(*argument);
            }
            let target = self.function.edges(block)[edge].target;
            for index in 0..self.function.block_parameters(target).len() {
                if let Some((_, variable)) = self.variable_parameter(target, index) {
                    let argument = self.read(variable);
                    self.function.push_argument(block, edge, argument);
                }
            }
        }
    }

    /// A block's parameter, if it stands for a variable.
    fn variable_parameter(&self, block: Block, index: usize) -> Option<(Value, Variable)> {
        let parameter = self.function.block_parameters(block)[index];
        let variable = self.function.value_variable(parameter)?;
        (parameter.index() >= self.first_parameter).then_some((parameter, variable))
    }

    fn replace_access(&mut self, inst: Inst, variable: Variable, depth: usize) {
        let op = self.function.op(inst);
        match (op, self.function.result(inst)) {
            (Op::Load(_), _) => {
                let value = self.read(variable);
                self.function.replace_inst(inst, Op::Check(variable), &[value]);
                self.insts.push(inst);
            }
            (Op::LoadBound(_) | Op::Peek(_) | Op::Argument(_), Some(result)) => {
                let value = self.read(variable);
                self.aliases.replace(result, value);
                if matches!(op, Op::Argument(_)) {
                    self.assign(variable, None, depth);
                }
            }
            (Op::Store(_) | Op::Restore(_), _) => {
                let value = self.function.operands(inst)[0];
                let source = self.function.defining_inst(value).map(|it| self.function.op(it));
                let value = (source != Some(Op::Unbound)).then_some(value);
                self.overwrite(inst, variable, value, depth);
            }
            (Op::Clear(_) | Op::ReleaseVariable(_), _) => {
                self.overwrite(inst, variable, None, depth)
            }
            _ => self.insts.push(inst),
        }
    }

    /// Turns the instruction that changes a variable into a marker for its old value.
    fn overwrite(&mut self, inst: Inst, variable: Variable, new: Option<Value>, depth: usize) {
        let old = self.assign(variable, new, depth);
        let function = &mut *self.function;
        if let Some(new) = new.filter(|&new| function.value_variable(new).is_none()) {
            function.set_value_variable(new, Some(variable));
        }
        let source = new.and_then(|new| function.defining_inst(new));
        let checked = source.filter(|&it| function.op(it) == Op::Check(variable));
        let is_checked_copy =
            checked.is_some_and(|it| old.is_none_or(|old| function.operands(it) == [old]));
        if new == old || is_checked_copy {
            return;
        }
        if function.handler(function.block_of(inst)).is_some() && self.watched.contains(variable) {
            self.mark_assignment(inst, variable);
        }
        let function = &mut *self.function;
        let Some(old) = old.filter(|&old| may_own(function, old)) else { return };
        function.replace_inst(inst, Op::Keep, &[old]);
        let origin = function.origin_mut(inst);
        if origin.role != Role::Deletion {
            origin.role = Role::Implicit;
        }
        self.insts.push(inst);
    }

    fn mark_assignment(&mut self, inst: Inst, variable: Variable) {
        let new = self.read(variable);
        let is_named = self.function.value_variable(new) == Some(variable);
        let role = if is_named { Role::Assignment } else { Role::Copy };
        let origin = Origin { role, ..self.function.origin(inst).implicit() };
        self.insts.push(self.function.make_inst(Op::Keep, &[new], origin));
    }

    fn end_scope(&mut self, terminator: Inst) {
        let function = &mut *self.function;
        let taken_along = function.operands(terminator);
        self.values.clear();
        self.values.extend((self.current.iter().flatten()).filter(|&&value| {
            may_own(function, value) && !(taken_along.len() == 1 && taken_along[0] == value)
        }));
        self.values.dedup();
        // From 3.14 a frame frees its last variable first.
        if function.info.python_version.minor() >= 14 {
            self.values.reverse();
        }
        if !self.values.is_empty() {
            let origin = function.origin(terminator).implicit();
            self.insts.push(function.make_inst(Op::Keep, &self.values, origin));
        }
    }

    /// Gives what the variable held before.
    fn assign(&mut self, variable: Variable, value: Option<Value>, depth: usize) -> Option<Value> {
        let old = std::mem::replace(&mut self.current[variable.index()], value);
        // The walk never returns to before the entry.
        if depth > 0 {
            self.undo.push((depth, variable, old));
        }
        old
    }

    fn read(&mut self, variable: Variable) -> Value {
        self.current[variable.index()].unwrap_or_else(|| {
            let function = &mut *self.function;
            let origin = Origin::default().implicit();
            let inst =
                self.unbound.get_or_insert_with(|| function.make_inst(Op::Unbound, &[], origin));
            function.result(*inst).expect("`unbound` has a result")
        })
    }
}

/// Whether a parameter owns anything is not known until all its arguments are.
fn may_own(function: &Function, value: Value) -> bool {
    function.defining_inst(value).is_none_or(|inst| function.op(inst).gives_reference())
}
