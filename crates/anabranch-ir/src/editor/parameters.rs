//! Adds and drops the parameters of blocks and of the function.

use super::surgery::{EdgeAt, edges_by_id, prologue_length, retain_parameters};
use super::{EditError, Editor, refuse, slot_of};
use crate::constant::Constant;
use crate::function::{Definition, Function};
use crate::ids::{Block, Inst, Value, Variable};
use crate::info::ParameterKind;
use crate::origin::Origin;
use crate::syntax::{EdgeKind, Op};

/// A value that is fixed when the code is made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binding {
    /// A constant.
    Constant(Constant),
    /// The object that is [captured](Editor::capture) under this name. It is none of `None`,
    /// `True`, `False` and `...`, which are constants.
    Object(String),
}

impl Editor {
    /// Gives a block one more parameter. Each edge that leads to it passes `argument`, or else the
    /// value `unbound` until [`Editor::set_argument`] gives it another.
    pub fn add_block_parameter(
        &mut self,
        block: Block,
        mut argument: Option<Value>,
    ) -> Result<Value, EditError> {
        if block == Block::ENTRY {
            return refuse("the entry block cannot have parameters");
        }
        let is_in_force = self.builder.handler() == Some(block);
        let ways_in = edges_into(self.function(), block);
        if argument.is_none() && (is_in_force || !ways_in.is_empty()) {
            let inst = self.add_at_entry(Op::Unbound, &[], Origin::default().implicit());
            argument = self.function().result(inst);
        }
        for (source, edge) in ways_in {
            argument.into_iter().for_each(|it| self.function_mut().push_argument(source, edge, it));
        }
        if let Some(passed) = self.builder.unwind_arguments_mut().filter(|_| is_in_force) {
            passed.extend(argument);
        }
        Ok(self.function_mut().add_block_parameter(block))
    }

    /// Changes what one of the edges of the instruction that ends a block passes to a parameter.
    pub fn set_argument(
        &mut self,
        (last, mut edge): (Inst, usize),
        parameter: Value,
        argument: Value,
    ) -> Result<(), EditError> {
        let (target, place) = self.place_of(parameter)?;
        let (function, mut source) = (self.function(), self.source_of(last, edge)?);
        // Edits may have put blocks on the edge.
        for _ in self.old_blocks..=function.block_count() {
            let next = function.edges(source)[edge].target;
            if next == target {
                self.function_mut().arguments_mut(source, edge)[place] = argument;
                return Ok(());
            }
            match function.edges(next).first() {
                Some(it) if it.kind == EdgeKind::Next && next.index() >= self.old_blocks => {
                    (source, edge) = (next, 0);
                }
                _ => break,
            }
        }
        refuse(format!("the edge does not lead to {target}, which has {parameter}"))
    }

    /// Removes a block's parameter, and what edges pass to it. If they all pass one value, that
    /// takes its place. Otherwise only lifetime markers may use it.
    pub fn drop_block_parameter(&mut self, parameter: Value) -> Result<(), EditError> {
        let (block, place) = self.place_of(parameter)?;
        let function = self.function();
        let argument =
            |(source, edge): EdgeAt| function.arguments(&function.edges(source)[edge])[place];
        let mut passed: Vec<_> = edges_into(function, block).into_iter().map(argument).collect();
        passed.retain(|&it| it != parameter);
        passed.dedup();
        match passed[..] {
            [only] => self.replace_uses(parameter, only),
            _ => self.forget(parameter)?,
        }
        retain_parameters(self.function_mut(), |it| it != parameter);
        let is_in_force = self.builder.handler() == Some(block);
        if let Some(passed) = self.builder.unwind_arguments_mut()
            && is_in_force
            && place < passed.len()
        {
            passed.remove(place);
        }
        Ok(())
    }

    /// Declares a parameter of the function, after the others of its kind. Read it with `load`.
    pub fn add_parameter(
        &mut self,
        name: &str,
        kind: ParameterKind,
    ) -> Result<Variable, EditError> {
        let function = self.function();
        let is_collector = matches!(kind, ParameterKind::VarPositional | ParameterKind::VarKeyword);
        let taken = function.find_name(name);
        for other in function.variables.values().filter(|it| it.parameter.is_some()) {
            if Some(other.name) == taken || is_collector && other.parameter == Some(kind) {
                return refuse(format!(
                    "there is a parameter `{}` already",
                    function.name(other.name)
                ));
            }
        }
        Ok(self.function_mut().add_parameter(name, kind))
    }

    /// Takes a parameter out of the signature. It starts with the `binding`, and without one
    /// nothing may read it.
    pub fn drop_parameter(
        &mut self,
        parameter: Variable,
        binding: Option<&Binding>,
    ) -> Result<(), EditError> {
        self.allow_drop(parameter, binding.is_some())?;
        let function = self.function();
        let takes_it = |&it: &Inst| function.op(it) == Op::Argument(parameter);
        let argument = function.insts(Block::ENTRY).iter().copied().find(takes_it);
        let origin = Origin { span: function.variable(parameter).span, ..Origin::default() };
        let op = binding.map(|it| self.operation_for(it));
        if let Some(inst) = argument {
            if op.is_none() {
                self.function().results(inst).try_for_each(|it| self.forget(it))?;
            }
            // The `argument` instructions that stay must still come first.
            let function = self.function_mut();
            let mut insts = function.insts(Block::ENTRY).to_vec();
            insts[..prologue_length(function, Block::ENTRY)].sort_by_key(|&it| it == inst);
            function.set_insts(Block::ENTRY, &insts);
            function.replace_inst(inst, op.unwrap_or(Op::Nop), &[]);
        } else if let Some(op) = op {
            let value = self.add_at_entry(op, &[], origin.implicit());
            let operands = Vec::from_iter(self.function().results(value));
            let store =
                self.function_mut().make_inst(Op::Store(parameter), &operands, origin.implicit());
            let after = prologue_length(self.function(), Block::ENTRY) + 1;
            self.builder.insert_aside(Block::ENTRY, after, store);
        }
        self.function_mut().variable_mut(parameter).parameter = None;
        Ok(())
    }

    /// Emits what gives a constant or an object.
    pub fn value_of(&mut self, binding: &Binding) -> Value {
        let op = self.operation_for(binding);
        self.builder.value(op, &[])
    }

    pub(crate) fn operation_for(&mut self, binding: &Binding) -> Op {
        match binding {
            Binding::Constant(constant) => {
                Op::Const(self.function_mut().add_constant(constant.clone()))
            }
            Binding::Object(name) => Op::LoadBound(self.capture(name)),
        }
    }

    fn allow_drop(&self, parameter: Variable, is_bound: bool) -> Result<(), EditError> {
        let function = self.function();
        let name = function.variable_name(parameter);
        let reads_it = |op| slot_of(op) == Some(parameter) && op != Op::Store(parameter);
        let is_read = || function.all_insts().any(|it| reads_it(function.op(it)));
        let calls_super =
            |it| matches!(function.op(it), Op::LoadGlobal(it) if function.name(it) == "super");
        match function.variable(parameter).parameter {
            None => refuse(format!("`{name}` is not a parameter")),
            Some(ParameterKind::VarKeyword) if is_bound => {
                refuse(format!("`{name}` cannot be bound, as each call has a dict of its own"))
            }
            _ if function.parameters()[0] == parameter && function.all_insts().any(calls_super) => {
                refuse(format!("`super()` needs `{name}` as a parameter"))
            }
            _ if !is_bound && is_read() => refuse(format!("`{name}` is read, so it needs a value")),
            _ => Ok(()),
        }
    }

    /// Takes a value out of the lifetime markers, unless anything else uses it.
    fn forget(&mut self, value: Value) -> Result<(), EditError> {
        let function = self.function();
        let users: Vec<_> =
            function.all_insts().filter(|&it| function.operands(it).contains(&value)).collect();
        let is_passed_on = function.blocks().flat_map(|block| function.edges(block)).any(|edge| {
            let mut pairs =
                function.arguments(edge).iter().zip(function.block_parameters(edge.target));
            pairs.any(|(&argument, &parameter)| argument == value && parameter != value)
        });
        let mut words = users
            .iter()
            .map(|&it| function.op(it))
            .filter(|it| !matches!(it, Op::Keep | Op::Release));
        if let Some(user) = words
            .next()
            .map(|it| format!("`{}`", it.word()))
            .or(is_passed_on.then(|| "an edge".into()))
        {
            return refuse(format!("{user} still uses {value}"));
        }
        for marker in users {
            let mut held = self.function().operands(marker).to_vec();
            held.retain(|&it| it != value);
            let op = if held.is_empty() { Op::Nop } else { Op::Keep };
            self.function_mut().replace_inst(marker, op, &held);
        }
        Ok(())
    }

    /// The block that has a parameter, and its index there.
    fn place_of(&self, parameter: Value) -> Result<(Block, usize), EditError> {
        if let Definition::Parameter(block) = self.function().definition(parameter)
            && let Some(place) =
                self.function().block_parameters(block).iter().position(|&it| it == parameter)
        {
            return Ok((block, place));
        }
        refuse(format!("{parameter} is not a parameter of a block"))
    }

    /// Adds an instruction that cannot raise before all of the function's own code.
    fn add_at_entry(&mut self, op: Op, operands: &[Value], origin: Origin) -> Inst {
        let inst = self.function_mut().make_inst(op, operands, origin);
        let start = prologue_length(self.function(), Block::ENTRY);
        self.builder.insert_aside(Block::ENTRY, start, inst);
        inst
    }
}

fn edges_into(function: &Function, block: Block) -> Vec<EdgeAt> {
    let mut edges = edges_by_id(function);
    edges.retain(|&(source, index)| function.edges(source)[index].target == block);
    edges
}
