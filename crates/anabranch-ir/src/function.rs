//! A function's tables, and the ways to read them.

use std::sync::Arc;

use anabranch_graph::Graph;
use cranelift_entity::{ListPool, PrimaryMap};

use crate::constant::Constant;
use crate::ids::{Block, Child, ConstantId, Inst, Name, NameList, Value, Variable};
use crate::info::{FunctionInfo, Storage, VariableInfo};
use crate::lists::{List, Pool};
use crate::names::Names;
use crate::origin::{Origin, Span};
use crate::outline::Outline;
use crate::syntax::{EdgeKind, Op};

/// One piece of Python code: a function, a lambda, a class body or a module body.
///
/// Methods that take an id panic if it is not one of this function's.
#[derive(Clone)]
pub struct Function {
    /// Its name, kind and other facts.
    pub info: FunctionInfo,
    /// The statements that it was lowered from.
    pub outline: Outline,
    pub(crate) variables: PrimaryMap<Variable, VariableInfo>,
    pub(crate) blocks: PrimaryMap<Block, BlockData>,
    pub(crate) insts: PrimaryMap<Inst, InstData>,
    pub(crate) values: PrimaryMap<Value, ValueData>,
    pub(crate) constants: PrimaryMap<ConstantId, Constant>,
    pub(crate) children: Vec<Arc<Function>>,
    pub(crate) names: Names,
    pub(crate) value_lists: Pool<Value>,
    pub(crate) inst_lists: Pool<Inst>,
    pub(crate) name_lists: ListPool<Name>,
}

/// Two normal edges and an unwind edge.
pub(crate) const MAX_EDGES: usize = 3;

#[derive(Clone, Copy)]
pub(crate) struct BlockData {
    pub(crate) parameters: List,
    pub(crate) insts: List,
    pub(crate) handler: Option<Block>,
    pub(crate) edges: [Edge; MAX_EDGES],
    pub(crate) edge_count: u8,
}

impl Default for BlockData {
    fn default() -> Self {
        let unused =
            Edge { kind: EdgeKind::Next, target: Block::ENTRY, arguments: List::default() };
        Self {
            parameters: List::default(),
            insts: List::default(),
            handler: None,
            edges: [unused; MAX_EDGES],
            edge_count: 0,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct InstData {
    pub(crate) op: Op,
    pub(crate) operands: List,
    /// The results are consecutive values.
    pub(crate) first_result: u32,
    pub(crate) block: Block,
    pub(crate) origin: Origin,
}

impl InstData {
    /// Filling this in where it lies is a third faster than moving a finished one there, which
    /// makes wide loads wait for narrow stores.
    pub(crate) const BLANK: Self = Self {
        op: Op::Nop,
        operands: List::EMPTY,
        first_result: 0,
        block: Block::ENTRY,
        origin: Origin::NONE,
    };
}

#[derive(Clone, Copy)]
pub(crate) struct ValueData {
    pub(crate) definition: Definition,
    pub(crate) variable: Option<Variable>,
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    /// It is a result of this instruction.
    Result(Inst),
    /// It is a parameter of this block.
    Parameter(Block),
}

/// A way out of a block. [`Function::arguments`] gives what it passes to the target.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// Why control takes it.
    pub kind: EdgeKind,
    /// Where it leads.
    pub target: Block,
    pub(crate) arguments: List,
}

impl Function {
    /// Every block, the entry first. Some may be unreachable.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        (0..self.blocks.len()).map(Block::from_index)
    }

    /// The size of a side table for blocks.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The size of a side table for instructions. Removed ones count until [`Function::compact`].
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// The size of a side table for values. Removed ones count until [`Function::compact`].
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The size of a side table for variables.
    pub fn variable_count(&self) -> usize {
        self.variables.len()
    }

    /// The size of a side table for names.
    pub fn name_count(&self) -> usize {
        self.names.len()
    }

    /// A block's instructions, the one that ends it included.
    #[inline]
    pub fn insts(&self, block: Block) -> &[Inst] {
        self.inst_lists.get(self.blocks[block].insts)
    }

    /// Every instruction, block by block.
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + Clone {
        self.blocks.values().flat_map(|block| self.inst_lists.get(block.insts)).copied()
    }

    /// The instruction that ends a block: a terminator, or an operation that can raise under a
    /// handler. It is `None` while the block is being built.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        let last = *self.insts(block).last()?;
        (self.blocks[block].edge_count > 0 || self.op(last).properties().is_terminator())
            .then_some(last)
    }

    /// A block's parameters.
    #[inline]
    pub fn block_parameters(&self, block: Block) -> &[Value] {
        self.value_lists.get(self.blocks[block].parameters)
    }

    /// Where an exception raised in this block goes. With `None` it leaves the function.
    #[inline]
    pub fn handler(&self, block: Block) -> Option<Block> {
        self.blocks[block].handler
    }

    /// Every edge out of a block: those of [`Op::normal_edges`], then the unwind edge if any.
    #[inline]
    pub fn edges(&self, block: Block) -> &[Edge] {
        let data = &self.blocks[block];
        &data.edges[..usize::from(data.edge_count)]
    }

    /// The values that an edge passes to its target's parameters.
    #[inline]
    pub fn arguments(&self, edge: &Edge) -> &[Value] {
        self.value_lists.get(edge.arguments)
    }

    /// What an instruction does.
    #[inline]
    pub fn op(&self, inst: Inst) -> Op {
        self.insts[inst].op
    }

    /// An instruction's operands. The arguments of edges are not among them.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        self.value_lists.get(self.insts[inst].operands)
    }

    /// An instruction's results. If it ends its block, they exist on the first edge only.
    #[inline]
    pub fn results(
        &self,
        inst: Inst,
    ) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone + use<> {
        let data = &self.insts[inst];
        let first = data.first_result as usize;
        (first..first + data.op.result_count()).map(Value::from_index)
    }

    /// An instruction's first result.
    #[inline]
    pub fn result(&self, inst: Inst) -> Option<Value> {
        self.results(inst).next()
    }

    /// The block that holds an instruction.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.insts[inst].block
    }

    /// Where an instruction came from.
    #[inline]
    pub fn origin(&self, inst: Inst) -> Origin {
        self.insts[inst].origin
    }

    /// The source text of an instruction.
    #[inline]
    pub fn span(&self, inst: Inst) -> Span {
        self.insts[inst].origin.span
    }

    /// Where a value comes from.
    #[inline]
    pub fn definition(&self, value: Value) -> Definition {
        self.values[value].definition
    }

    /// The instruction that gives a value, unless it is a block parameter.
    #[inline]
    pub fn defining_inst(&self, value: Value) -> Option<Inst> {
        match self.definition(value) {
            Definition::Result(inst) => Some(inst),
            Definition::Parameter(_) => None,
        }
    }

    /// The constant that a value is, if a `const` instruction gives it.
    #[inline]
    pub fn constant_of(&self, value: Value) -> Option<&Constant> {
        match self.op(self.defining_inst(value)?) {
            Op::Const(constant) => Some(self.constant(constant)),
            _ => None,
        }
    }

    /// Whether a value is known to be `True` or `False`.
    pub fn is_bool(&self, value: Value) -> bool {
        matches!(self.constant_of(value), Some(Constant::Bool(_)))
            || self.defining_inst(value).is_some_and(|it| self.op(it).properties().gives_bool())
    }

    /// The variable that a value is named after, in SSA form.
    #[inline]
    pub fn value_variable(&self, value: Value) -> Option<Variable> {
        self.values[value].variable
    }

    /// Every variable, in the order of declaration.
    pub fn variables(
        &self,
    ) -> impl DoubleEndedIterator<Item = Variable> + ExactSizeIterator + use<> {
        (0..self.variables.len()).map(Variable::from_index)
    }

    /// A variable's declaration.
    #[inline]
    pub fn variable(&self, variable: Variable) -> &VariableInfo {
        &self.variables[variable]
    }

    /// A variable's name.
    pub fn variable_name(&self, variable: Variable) -> &str {
        self.name(self.variables[variable].name)
    }

    /// The parameters, in the order of the signature.
    pub fn parameters(&self) -> Vec<Variable> {
        let mut parameters: Vec<_> =
            self.variables().filter(|&v| self.variable(v).parameter.is_some()).collect();
        parameters.sort_by_key(|&v| self.variable(v).parameter);
        parameters
    }

    /// The free variables, in the order of the closure.
    pub fn free_variables(&self) -> impl Iterator<Item = Variable> {
        self.variables().filter(|&v| self.variable(v).storage == Storage::Free)
    }

    /// The text of a name.
    #[inline]
    pub fn name(&self, name: Name) -> &str {
        self.names.get(name)
    }

    /// The name with this text, if the function has interned it.
    pub fn find_name(&self, text: &str) -> Option<Name> {
        self.names.find(text)
    }

    /// The names of a list.
    pub fn names(&self, list: NameList) -> &[Name] {
        list.0.as_slice(&self.name_lists)
    }

    /// An entry of the constant table.
    #[inline]
    pub fn constant(&self, constant: ConstantId) -> &Constant {
        &self.constants[constant]
    }

    /// A nested function.
    pub fn child(&self, child: Child) -> &Arc<Function> {
        &self.children[child.index()]
    }

    /// The functions nested directly in this one, indexed by [`Child`].
    pub fn children(&self) -> &[Arc<Function>] {
        &self.children
    }

    /// Every function nested in this one, at any depth, each before its own children.
    pub fn descendants(&self) -> impl Iterator<Item = &Arc<Function>> {
        let mut pending: Vec<_> = self.children.iter().rev().collect();
        std::iter::from_fn(move || {
            let function = pending.pop()?;
            pending.extend(function.children.iter().rev());
            Some(function)
        })
    }

    /// This function, then its [descendants](Function::descendants).
    pub fn walk(&self) -> impl Iterator<Item = &Function> {
        std::iter::once(self).chain(self.descendants().map(Arc::as_ref))
    }

    /// The control-flow graph. Node `n` is block `n`, and its successors are in the order of
    /// [`Function::edges`].
    pub fn graph(&self) -> Graph {
        self.graph_of(|_| true)
    }

    /// The control-flow graph without unwind edges.
    pub fn graph_without_exceptions(&self) -> Graph {
        self.graph_of(|edge| edge.kind != EdgeKind::Unwind)
    }

    fn graph_of(&self, keep: impl Fn(&Edge) -> bool) -> Graph {
        let mut edges = Vec::with_capacity(self.block_count() * 2);
        for block in self.blocks() {
            for edge in self.edges(block).iter().filter(|edge| keep(edge)) {
                edges.push((block.as_u32(), edge.target.as_u32()));
            }
        }
        Graph::new(self.block_count(), Block::ENTRY.as_u32(), edges)
            .expect("edges lead to blocks of their own function")
    }
}

/// Takes the tree apart with a loop: lambdas can nest deeper than the stack allows.
impl Drop for Function {
    fn drop(&mut self) {
        crate::blame::note_if_panicking(self);
        while let Some(mut child) = self.children.pop() {
            if let Some(child) = Arc::get_mut(&mut child) {
                self.children.append(&mut child.children);
            }
        }
    }
}
