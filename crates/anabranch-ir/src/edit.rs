//! The primitive edits of a function. They keep its tables consistent but not its code valid:
//! an [`Editor`](crate::Editor) does that, and [`verify`](crate::verify) checks it.

use std::sync::Arc;

use cranelift_entity::{EntityList, ListPool, PrimaryMap};
use smallvec::SmallVec;

use crate::constant::Constant;
use crate::function::{BlockData, Definition, Edge, Function, InstData, ValueData};
use crate::ids::{Block, Child, ConstantId, Inst, Name, NameList, Value, Variable};
use crate::info::{FunctionInfo, ParameterKind, Storage, VariableInfo, Visibility};
use crate::lists::{List, Pool};
use crate::names::Names;
use crate::origin::Origin;
use crate::outline::Outline;
use crate::properties::Immediate;
use crate::syntax::{EdgeKind, Op};

/// The builtins that read their caller's variables.
pub(crate) const FRAME_READERS: [&str; 5] = ["locals", "vars", "dir", "eval", "exec"];

impl Function {
    /// A function with an empty entry block.
    pub fn new(info: FunctionInfo) -> Self {
        Self::with_capacity(info, 0)
    }

    /// The same, with room for about this many instructions.
    pub fn with_capacity(info: FunctionInfo, insts: usize) -> Self {
        let mut blocks = PrimaryMap::with_capacity(1 + insts / 6);
        blocks.push(BlockData::default());
        Self {
            info,
            outline: Outline::default(),
            variables: PrimaryMap::with_capacity((insts / 8).min(64)),
            blocks,
            insts: PrimaryMap::with_capacity(insts),
            values: PrimaryMap::with_capacity(insts),
            constants: PrimaryMap::with_capacity(insts / 6),
            children: Vec::new(),
            names: Names::with_capacity((insts / 3).min(256)),
            value_lists: Pool::with_capacity(insts + insts / 4),
            inst_lists: Pool::with_capacity(insts),
            name_lists: ListPool::new(),
        }
    }

    /// The name with this text.
    #[inline]
    pub fn intern(&mut self, text: &str) -> Name {
        self.names.intern(text)
    }

    /// A list of these names.
    pub fn add_names(&mut self, names: &[Name]) -> NameList {
        NameList(EntityList::from_slice(names, &mut self.name_lists))
    }

    /// Adds an entry to the constant table.
    #[inline]
    pub fn add_constant(&mut self, constant: Constant) -> ConstantId {
        self.constants.push(constant)
    }

    /// Declares a variable.
    pub fn add_variable(&mut self, variable: VariableInfo) -> Variable {
        self.variables.push(variable)
    }

    /// Changes a variable's declaration.
    pub fn variable_mut(&mut self, variable: Variable) -> &mut VariableInfo {
        &mut self.variables[variable]
    }

    /// Adds a nested function.
    pub fn add_child(&mut self, child: impl Into<Arc<Function>>) -> Child {
        self.children.push(child.into());
        Child::from_index(self.children.len() - 1)
    }

    /// An operation of another function in terms of this one's tables, which it adds to.
    pub fn import(
        &mut self,
        other: &Function,
        op: Op,
        variable: impl Fn(Variable) -> Variable,
    ) -> Op {
        let imported = op.map_immediates(|immediate| match immediate {
            Immediate::Variable(it) => Immediate::Variable(variable(it)),
            Immediate::Name(it) => Immediate::Name(self.intern(other.name(it))),
            Immediate::Names(list) => {
                let names = other.names(list).iter().map(|&it| self.intern(other.name(it)));
                let names: SmallVec<[_; 4]> = names.collect();
                Immediate::Names(self.add_names(&names))
            }
            Immediate::Constant(it) => {
                Immediate::Constant(self.add_constant(other.constant(it).clone()))
            }
            Immediate::Child(it) => Immediate::Child(self.add_child(Arc::clone(other.child(it)))),
            Immediate::Count(_) | Immediate::Word(_) => immediate,
        });
        imported.expect("the immediates keep their kinds")
    }

    /// Changes the nested functions.
    pub(crate) fn children_mut(&mut self) -> &mut [Arc<Function>] {
        &mut self.children
    }

    /// Lets `change` edit this function and then each one nested in it, in the order of
    /// [`Function::walk`].
    pub fn walk_mut(&mut self, mut change: impl FnMut(&mut Function)) {
        let mut pending = vec![self];
        while let Some(function) = pending.pop() {
            change(function);
            pending.extend(function.children.iter_mut().rev().map(Arc::make_mut));
        }
    }

    /// Adds an empty block with no handler.
    #[inline]
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Records the handler in force in a block. Its edges stay as they are.
    pub fn set_handler(&mut self, block: Block, handler: Option<Block>) {
        self.blocks[block].handler = handler;
    }

    /// Gives a block one more parameter.
    pub fn add_block_parameter(&mut self, block: Block) -> Value {
        let definition = Definition::Parameter(block);
        let value = self.values.push(ValueData { definition, variable: None });
        self.value_lists.push(&mut self.blocks[block].parameters, value);
        value
    }

    /// Makes these values a block's parameters, wherever they were parameters before.
    pub fn set_block_parameters(&mut self, block: Block, parameters: &[Value]) {
        self.value_lists.replace(&mut self.blocks[block].parameters, parameters);
        for &parameter in parameters {
            self.values[parameter].definition = Definition::Parameter(block);
        }
    }

    /// Names a value after a variable.
    pub fn set_value_variable(&mut self, value: Value, variable: Option<Variable>) {
        self.values[value].variable = variable;
    }

    /// Makes an instruction and its results. It is in no block until it is placed.
    #[inline(always)]
    pub fn make_inst(&mut self, op: Op, operands: &[Value], origin: Origin) -> Inst {
        let inst = self.insts.push(InstData::BLANK);
        let data = &mut self.insts[inst];
        data.op = op;
        data.origin = origin;
        data.first_result = self.values.len() as u32;
        data.operands = self.value_lists.add(operands.iter().copied());
        for _ in 0..op.result_count() {
            self.values.push(ValueData { definition: Definition::Result(inst), variable: None });
        }
        inst
    }

    /// Places an instruction at an index of a block.
    #[inline(always)]
    pub fn insert_inst(&mut self, block: Block, index: usize, inst: Inst) {
        self.insts[inst].block = block;
        let list = &mut self.blocks[block].insts;
        self.inst_lists.push(list, inst);
        if index + 1 != list.len() {
            self.inst_lists.get_mut(*list)[index..].rotate_right(1);
        }
    }

    /// Replaces all of a block's instructions, which is the linear way to edit many.
    pub fn set_insts(&mut self, block: Block, insts: &[Inst]) {
        self.inst_lists.replace(&mut self.blocks[block].insts, insts);
        for &inst in insts {
            self.insts[inst].block = block;
        }
    }

    /// Changes what an instruction does. It keeps its place, its origin and its first results.
    ///
    /// # Panics
    /// If the new operation has more results than the old one.
    pub fn replace_inst(&mut self, inst: Inst, op: Op, operands: &[Value]) {
        let data = &mut self.insts[inst];
        assert!(op.result_count() <= data.op.result_count(), "`{}` needs more results", op.word());
        data.op = op;
        self.value_lists.replace(&mut data.operands, operands);
    }

    /// Changes an instruction's operands.
    #[inline]
    pub fn operands_mut(&mut self, inst: Inst) -> &mut [Value] {
        self.value_lists.get_mut(self.insts[inst].operands)
    }

    /// Changes an instruction's origin.
    pub(crate) fn origin_mut(&mut self, inst: Inst) -> &mut Origin {
        &mut self.insts[inst].origin
    }

    /// Gives a block one more edge.
    ///
    /// # Panics
    /// If it has three already.
    #[inline]
    pub fn add_edge(&mut self, block: Block, kind: EdgeKind, target: Block, arguments: &[Value]) {
        let arguments = self.value_lists.add(arguments.iter().copied());
        let data = &mut self.blocks[block];
        data.edges[usize::from(data.edge_count)] = Edge { kind, target, arguments };
        data.edge_count += 1;
    }

    /// Changes the kinds and targets of a block's edges.
    pub fn edges_mut(&mut self, block: Block) -> &mut [Edge] {
        let data = &mut self.blocks[block];
        &mut data.edges[..usize::from(data.edge_count)]
    }

    /// Keeps only the first `count` edges of a block.
    pub(crate) fn truncate_edges(&mut self, block: Block, count: usize) {
        let data = &mut self.blocks[block];
        data.edge_count = usize::from(data.edge_count).min(count) as u8;
    }

    /// Gives `to` the edges of `from` in place of its own, and leaves `from` none.
    pub(crate) fn move_edges(&mut self, from: Block, to: Block) {
        let BlockData { edges, edge_count, .. } = self.blocks[from];
        self.blocks[from].edge_count = 0;
        self.blocks[to].edges = edges;
        self.blocks[to].edge_count = edge_count;
    }

    /// Changes the arguments of a block's edge.
    pub fn arguments_mut(&mut self, block: Block, edge: usize) -> &mut [Value] {
        self.value_lists.get_mut(self.blocks[block].edges[edge].arguments)
    }

    /// Replaces the arguments of a block's edge.
    pub fn set_arguments(&mut self, block: Block, edge: usize, arguments: &[Value]) {
        self.value_lists.replace(&mut self.blocks[block].edges[edge].arguments, arguments);
    }

    /// Passes one more value along a block's edge.
    pub(crate) fn push_argument(&mut self, block: Block, edge: usize, argument: Value) {
        self.value_lists.push(&mut self.blocks[block].edges[edge].arguments, argument);
    }

    /// Rewrites every operand and edge argument, in one pass over the function.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut rewrite = |list: List| {
            for value in self.value_lists.get_mut(list) {
                *value = map(*value);
            }
        };
        for block in self.blocks.values() {
            for &inst in self.inst_lists.get(block.insts) {
                rewrite(self.insts[inst].operands);
            }
            for edge in &block.edges[..usize::from(block.edge_count)] {
                rewrite(edge.arguments);
            }
        }
    }

    /// Makes every use of `old` a use of `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        self.map_uses(|value| if value == old { new } else { value });
    }

    /// Puts a block that only jumps on an edge, and returns it. The new block passes the edge's
    /// arguments on. On an unwind edge it becomes the source's handler, and may hold only
    /// instructions that cannot raise.
    pub fn split_edge(&mut self, block: Block, edge: usize) -> Block {
        let middle = self.add_block();
        let origin = self.terminator(block).map(|inst| self.origin(inst)).unwrap_or_default();
        let jump = self.make_inst(Op::Jump, &[], origin.implicit());
        self.insert_inst(middle, 0, jump);

        let old = self.edges(block)[edge];
        self.edges_mut(block)[edge] = Edge { target: middle, arguments: List::default(), ..old };
        self.blocks[middle].edges[0] = Edge { kind: EdgeKind::Next, ..old };
        self.blocks[middle].edge_count = 1;
        if old.kind == EdgeKind::Unwind {
            self.set_handler(block, Some(middle));
        } else {
            self.set_handler(middle, self.handler(block));
        }
        middle
    }

    /// Pins the variables that a call can read through the frame: all of the user's if the code
    /// mentions `locals`, `vars`, `dir`, `eval` or `exec`, and the first parameter for `super()`.
    /// A front end calls this once the code is complete.
    pub fn pin_reflected_variables(&mut self) {
        let mentions = |text: &str| {
            self.find_name(text).is_some_and(|name| {
                self.insts.values().any(|inst| {
                    matches!(inst.op, Op::LoadGlobal(n) | Op::LoadName(n) | Op::LoadScopedGlobal(n)
                        if n == name)
                })
            })
        };
        if self.variables.is_empty() {
            return;
        }
        let reads_all = FRAME_READERS.into_iter().any(mentions);
        let reads_first = mentions("super")
            || self.free_variables().any(|variable| self.variable_name(variable) == "__class__");
        if reads_all {
            for variable in self.variables.values_mut() {
                variable.pinned |= variable.visibility != Visibility::Hidden;
            }
        }
        if reads_first
            && let Some(first) = self.variables.values_mut().find(|variable| {
                variable.parameter.is_some_and(|kind| kind <= ParameterKind::Positional)
            })
        {
            first.pinned = true;
        }
    }

    /// Declares a local variable of the user's.
    pub fn add_local(&mut self, name: &str) -> Variable {
        let name = self.intern(name);
        self.add_variable(VariableInfo::new(name, Storage::Local))
    }

    /// Declares a parameter that is kept in a slot.
    pub fn add_parameter(&mut self, name: &str, kind: ParameterKind) -> Variable {
        let variable = self.add_local(name);
        self.variables[variable].parameter = Some(kind);
        variable
    }
}
