//! Copies functions into one, block by block.

use anabranch_ir::{
    Block, Constant, EdgeKind, Function, FunctionKind, Inst, Op, Origin, Role, Span, Storage,
    Value, Variable, VariableInfo, Visibility,
};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::sites::{Closure, Held};
use crate::flow::Body;
use crate::flow::Cfg;
use crate::flow::{ScopeId, Scopes};

/// A block and the arguments that it is given.
pub(super) type Target = (Block, SmallVec<[Value; 2]>);

/// One copy of one function.
pub(super) struct Frame<'f> {
    pub(super) scope: ScopeId,
    pub(super) function: &'f Function,
    pub(super) variables: Vec<Variable>,
    /// The copies so far, by the ids of the originals.
    values: Vec<Option<Value>>,
    blocks: Vec<Option<Block>>,
    /// Where `return` goes. The outermost function has no such place.
    exit: Option<Block>,
    /// Where an exception goes that the function does not handle.
    handler: Option<Target>,
}

impl Frame<'_> {
    fn value(&self, original: Value) -> Value {
        self.values[original.index()].expect("a definition is copied before its uses")
    }

    fn set_results(&mut self, inst: Inst, copies: impl IntoIterator<Item = Value>) {
        for (result, copy) in self.function.results(inst).zip(copies) {
            self.values[result.index()] = Some(copy);
        }
    }
}

pub(super) struct Inliner<'i, 'a> {
    pub(super) scopes: &'i Scopes<'a>,
    pub(super) scope: ScopeId,
    pub(super) cells: &'i FixedBitSet,
    pub(super) copy: Function,
    origins: Vec<Option<(ScopeId, Inst)>>,
    /// The block being filled, and where its exceptions go.
    pub(super) block: Block,
    handler: Option<Target>,
    pub(super) closures: Vec<Closure>,
    pub(super) in_values: FxHashMap<Value, Held>,
    pub(super) in_variables: FxHashMap<Variable, Held>,
    /// For a variable with several assignments, a hidden one that tells which was the last.
    pub(super) tags: FxHashMap<Variable, Variable>,
    /// The closures being copied, from the outside in.
    pub(super) running: Vec<ScopeId>,
    /// The instruction of the outermost function that is being copied.
    pub(super) site: Inst,
    /// The cells that may yet be assigned before the closure being copied runs.
    pub(super) lenient: FixedBitSet,
    /// For each cell, the blocks of the outermost function whose end leads to an assignment.
    pub(super) before_assignment: FxHashMap<Variable, FixedBitSet>,
    pub(super) follows_every_call: bool,
}

impl<'i, 'a> Inliner<'i, 'a> {
    pub(super) fn new(scopes: &'i Scopes<'a>, scope: ScopeId, cells: &'i FixedBitSet) -> Self {
        let function = scopes.function(scope);
        let mut info = function.info.clone();
        info.result_label = None;
        Self {
            scopes,
            scope,
            cells,
            copy: Function::with_capacity(info, function.inst_count() * 2),
            origins: Vec::new(),
            block: Block::ENTRY,
            handler: None,
            closures: Vec::new(),
            in_values: FxHashMap::default(),
            in_variables: FxHashMap::default(),
            tags: FxHashMap::default(),
            running: Vec::new(),
            site: Inst::from_index(0),
            lenient: FixedBitSet::new(),
            before_assignment: FxHashMap::default(),
            follows_every_call: true,
        }
    }

    pub(super) fn run(mut self) -> Body<'static> {
        let function = self.scopes.function(self.scope);
        let variables = function.variables().map(|variable| {
            let mut info = *function.variable(variable);
            (info.name, info.label) = (self.copy.intern(function.name(info.name)), None);
            self.copy.add_variable(info)
        });
        let variables = variables.collect();
        self.copy_function(self.scope, variables, None);
        Body {
            scope: self.scope,
            function: std::borrow::Cow::Owned(self.copy),
            origins: Some(self.origins),
            follows_every_call: self.follows_every_call,
        }
    }

    pub(super) fn hidden_variable(&mut self) -> Variable {
        let mut info = VariableInfo::new(self.copy.intern(""), Storage::Local);
        info.visibility = Visibility::Hidden;
        self.copy.add_variable(info)
    }

    /// Adds an instruction that stands for none in the file.
    pub(super) fn add(&mut self, op: Op, operands: &[Value], span: Span) -> Inst {
        let mut origin = Origin::default();
        (origin.span, origin.role) = (span, Role::Implicit);
        self.append(op, operands, origin, None)
    }

    pub(super) fn add_value(&mut self, op: Op, operands: &[Value]) -> Value {
        let inst = self.add(op, operands, Span::NONE);
        self.copy.result(inst).expect("the operation has a result")
    }

    pub(super) fn add_constant(&mut self, constant: Constant) -> Value {
        let constant = self.copy.add_constant(constant);
        self.add_value(Op::Const(constant), &[])
    }

    pub(super) fn jump(&mut self, target: Block, arguments: &[Value]) {
        self.add(Op::Jump, &[], Span::NONE);
        self.copy.add_edge(self.block, EdgeKind::Next, target, arguments);
    }

    /// Goes on where the condition holds, and gives the block where it does not.
    pub(super) fn require(&mut self, condition: Value) -> Block {
        let [then, otherwise] = [(); 2].map(|()| self.copy.add_block());
        self.add(Op::Branch, &[condition], Span::NONE);
        self.copy.add_edge(self.block, EdgeKind::True, then, &[]);
        self.copy.add_edge(self.block, EdgeKind::False, otherwise, &[]);
        self.block = then;
        otherwise
    }

    fn append(
        &mut self,
        op: Op,
        operands: &[Value],
        origin: Origin,
        from: Option<(ScopeId, Inst)>,
    ) -> Inst {
        let inst = self.copy.make_inst(op, operands, origin);
        self.copy.insert_inst(self.block, self.copy.insts(self.block).len(), inst);
        self.origins.resize(inst.index(), None);
        self.origins.push(from);
        inst
    }

    /// Copies one instruction, with the edges that it needs if it raises under a handler.
    pub(super) fn emit(&mut self, frame: &Frame, inst: Inst, op: Op, operands: &[Value]) -> Inst {
        let copy =
            self.append(op, operands, frame.function.origin(inst), Some((frame.scope, inst)));
        if op.properties().raises() && !op.properties().is_terminator() && self.handler.is_some() {
            let next = self.copy.add_block();
            self.copy.add_edge(self.block, EdgeKind::Next, next, &[]);
            self.add_unwind_edge();
            self.block = next;
        }
        copy
    }

    fn add_unwind_edge(&mut self) {
        if let Some((handler, arguments)) = &self.handler {
            self.copy.set_handler(self.block, Some(*handler));
            self.copy.add_edge(self.block, EdgeKind::Unwind, *handler, arguments);
        }
    }

    /// Copies a function's code to the present block and new ones.
    pub(super) fn copy_function(
        &mut self,
        scope: ScopeId,
        variables: Vec<Variable>,
        exit: Option<Block>,
    ) {
        let function = self.scopes.function(scope);
        let handler = self.handler.clone();
        let (values, blocks) =
            (vec![None; function.value_count()], vec![None; function.block_count()]);
        let mut frame = Frame { scope, function, variables, values, blocks, exit, handler };
        frame.blocks[Block::ENTRY.index()] = Some(self.block);
        self.add_tags(&frame);
        for &block in &Cfg::from(function, Block::ENTRY).order {
            self.copy_block(&mut frame, block);
        }
        self.handler = frame.handler;
    }

    fn target(&mut self, frame: &mut Frame, edge: &anabranch_ir::Edge) -> Target {
        let block = *frame.blocks[edge.target.index()].get_or_insert_with(|| {
            let block = self.copy.add_block();
            for &parameter in frame.function.block_parameters(edge.target) {
                frame.values[parameter.index()] = Some(self.copy.add_block_parameter(block));
            }
            block
        });
        (block, frame.function.arguments(edge).iter().map(|&it| frame.value(it)).collect())
    }

    fn copy_block(&mut self, frame: &mut Frame, block: Block) {
        let function = frame.function;
        let (unwinding, normal): (SmallVec<[_; 2]>, SmallVec<[_; 2]>) =
            function.edges(block).iter().partition(|edge| edge.kind == EdgeKind::Unwind);
        self.block = frame.blocks[block.index()].expect("an earlier block leads to it");
        let insts = function.insts(block);
        for &inst in insts {
            if self.running.is_empty() {
                self.site = inst;
            }
            self.handler = match unwinding.first().filter(|_| insts.last() == Some(&inst)) {
                Some(edge) => Some(self.target(frame, edge)),
                None => frame.handler.clone(),
            };
            self.copy_inst(frame, inst);
        }
        let op = insts.last().map_or(Op::Unreachable, |&last| function.op(last));
        // A closure that is passed along an edge is no longer followed.
        for &argument in normal.iter().flat_map(|edge| function.arguments(edge)) {
            self.follows_every_call &= !self.in_values.contains_key(&frame.value(argument));
        }
        for edge in normal {
            let (target, arguments) = self.target(frame, edge);
            if op.properties().is_terminator() {
                self.copy.add_edge(self.block, edge.kind, target, &arguments);
            } else {
                self.jump(target, &arguments);
            }
        }
        if op.properties().is_terminator() && op.properties().raises() {
            self.add_unwind_edge();
        }
    }

    fn copy_inst(&mut self, frame: &mut Frame, inst: Inst) {
        let function = frame.function;
        let mut operands: SmallVec<[_; 4]> =
            function.operands(inst).iter().map(|&it| frame.value(it)).collect();
        let op = self.translate(frame, function.op(inst));
        if matches!(function.op(inst), Op::LoadScoped(_)) {
            operands.clear();
        }
        let result = self.run_closures(frame, inst, op, &operands);
        let copy = match (op, frame.exit, result) {
            (_, _, Some(result)) => return frame.set_results(inst, [result]),
            (Op::Return, Some(exit), _) => return self.jump(exit, &operands),
            _ => self.emit(frame, inst, op, &operands),
        };
        frame.set_results(inst, self.copy.results(copy));
        self.track_closures(frame, inst, copy);
    }

    /// The operation in terms of the copy's tables.
    fn translate(&mut self, frame: &Frame, op: Op) -> Op {
        let function = frame.function;
        // The namespace of an inlined class is not followed.
        let is_class = !self.running.is_empty() && function.info.kind == FunctionKind::Class;
        let is_assigned = |name| !self.scopes.definitions(frame.scope).of_name(name).is_empty();
        let op = match op {
            Op::StoreName(name) if is_class => {
                return Op::StoreName(self.class_name(function, name));
            }
            Op::DeleteName(_) if is_class => return Op::Nop,
            Op::LoadName(name) if is_class && is_assigned(name) => return Op::Namespace,
            Op::LoadName(name) if is_class => Op::LoadGlobal(name),
            Op::LoadScoped(variable) => Op::Load(variable),
            op => op,
        };
        match self.copy.import(function, op, |variable| frame.variables[variable.index()]) {
            Op::Load(variable) if self.lenient.contains(variable.index()) => Op::Peek(variable),
            Op::Delete(variable) if self.lenient.contains(variable.index()) => Op::Clear(variable),
            op => op,
        }
    }

    /// A name for a class's attribute that no global has.
    fn class_name(&mut self, class: &Function, name: anabranch_ir::Name) -> anabranch_ir::Name {
        self.copy.intern(&format!("{}.{}", class.info.name, class.name(name)))
    }
}
