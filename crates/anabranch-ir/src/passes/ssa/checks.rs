//! Finds the reads of local variables that can fail, and takes the checks off the others.
//!
//! The unwind edge of a read is followed only once the read is seen to be able to fail, so a
//! variable that is unbound only on such an edge counts as bound.

use crate::analysis::BitSet;
use crate::editor::aliases::Aliases;
use crate::editor::surgery::{empty_dead_blocks, jump_along};
use crate::function::Function;
use crate::ids::{Block, Inst, Value, Variable};
use crate::info::Storage;
use crate::origin::{Origin, Role};
use crate::passes::Refusal;
use crate::passes::cleanup::merge_straight_lines;
use crate::syntax::{EdgeKind, Op};

/// Leaves no `delete` of a private variable, and a `load` only where it can fail, followed by a
/// `store` of its result. Gives the live blocks in reverse postorder, and empties the others.
pub(super) fn settle(
    function: &mut Function,
    aliases: &mut Aliases,
) -> Result<Vec<Block>, Refusal> {
    let order = empty_dead_blocks(function);
    let doubtful = Search::new(function).run(&order)?;
    let insts = Vec::with_capacity(function.inst_count());
    let mut rewriter = Rewriter { function, aliases, doubtful, insts, cut: Vec::new() };
    order.iter().for_each(|&block| rewriter.rewrite(block));
    let mut cut = rewriter.cut;
    if cut.is_empty() {
        return Ok(order);
    }
    cut.sort_unstable();
    let mut order = empty_dead_blocks(function);
    merge_straight_lines(function, &order, aliases, |block| cut.binary_search(&block).is_ok());
    order.retain(|&block| !function.insts(block).is_empty());
    Ok(order)
}

fn is_local(function: &Function, variable: Variable) -> bool {
    function.variable(variable).storage == Storage::Local
}

#[inline]
fn concerns_a_binding(op: Op) -> bool {
    op.variable().is_some() || op == Op::Unbound
}

/// A forward analysis whose state is the local variables that may be unbound.
struct Search<'a> {
    function: &'a Function,
    /// For each block, its state on entry if it is reached, and whether it is due for a visit.
    entries: Vec<(Option<BitSet>, bool)>,
    /// For each instruction, whether what it reads may be unbound.
    doubtful: Vec<bool>,
    unbound_values: BitSet,
}

impl<'a> Search<'a> {
    fn new(function: &'a Function) -> Self {
        let not_passed = function.variables().filter(|&v| function.variable(v).parameter.is_none());
        let mut entries = vec![(None, false); function.block_count()];
        entries[0] = (Some(not_passed.map(Variable::index).collect()), true);
        let doubtful = vec![false; function.inst_count()];
        Self { function, entries, doubtful, unbound_values: BitSet::new() }
    }

    fn run(mut self, order: &[Block]) -> Result<Vec<bool>, Refusal> {
        while self.entries.iter().any(|&(_, is_due)| is_due) {
            let known_unbound = self.unbound_values.clone();
            for &block in order {
                if let (Some(entry), is_due @ true) = &mut self.entries[block.index()] {
                    *is_due = false;
                    let entry = entry.clone();
                    self.visit(block, entry)?;
                }
            }
            if self.unbound_values != known_unbound {
                self.entries.iter_mut().for_each(|(entry, is_due)| *is_due = entry.is_some());
            }
        }
        Ok(self.doubtful)
    }

    fn visit(&mut self, block: Block, mut state: BitSet) -> Result<(), Refusal> {
        let function = self.function;
        let Some((&last, body)) = function.insts(block).split_last() else { return Ok(()) };
        for &inst in body {
            if concerns_a_binding(function.op(inst)) {
                self.step(inst, &mut state)?;
            }
        }
        let before = state.clone();
        let can_raise = self.step(last, &mut state)?;
        for edge in function.edges(block) {
            let state = match edge.kind {
                EdgeKind::Unwind if can_raise => &before,
                EdgeKind::Unwind => continue,
                _ => &state,
            };
            let (target, is_due) = &mut self.entries[edge.target.index()];
            *is_due |= match target {
                Some(known) => known.unite(state),
                None => target.replace(state.clone()).is_none(),
            };
            let parameters = function.block_parameters(edge.target);
            for (&argument, &parameter) in function.arguments(edge).iter().zip(parameters) {
                if self.may_be_unbound(argument) {
                    self.unbound_values.insert(parameter.index());
                }
            }
        }
        Ok(())
    }

    /// Tells whether the instruction can raise, if its operation can.
    #[inline]
    fn step(&mut self, inst: Inst, state: &mut BitSet) -> Result<bool, Refusal> {
        let function = self.function;
        let op = function.op(inst);
        let (variable, unbound_after) = match op {
            Op::Load(variable) | Op::LoadBound(variable) | Op::Store(variable) => (variable, false),
            Op::Delete(variable)
            | Op::Clear(variable)
            | Op::ReleaseVariable(variable)
            | Op::Argument(variable) => (variable, true),
            Op::Restore(variable) => (variable, self.may_be_unbound(function.operands(inst)[0])),
            Op::Check(_) => {
                self.doubtful[inst.index()] = self.may_be_unbound(function.operands(inst)[0]);
                return Ok(self.doubtful[inst.index()]);
            }
            Op::Peek(variable)
                if is_local(function, variable) && !state.contains(variable.index()) =>
            {
                return Ok(false);
            }
            Op::Peek(_) | Op::Unbound => {
                self.doubtful[inst.index()] = true;
                self.unbound_values.extend(function.results(inst).map(Value::index));
                return Ok(false);
            }
            _ => return Ok(true),
        };
        if !is_local(function, variable) {
            return Ok(true);
        }
        let doubtful = state.contains(variable.index());
        if doubtful
            && matches!(op, Op::LoadBound(_) | Op::Argument(_))
            && function.is_private(variable)
        {
            let (word, name) = (op.word(), function.variable_name(variable));
            return Err(Refusal(format!("`{word} {name}` can find the variable unbound")));
        }
        self.doubtful[inst.index()] = doubtful;
        match (doubtful, unbound_after) {
            (false, true) => state.insert(variable.index()),
            (true, false) => state.remove(variable.index()),
            _ => false,
        };
        Ok(doubtful)
    }

    fn may_be_unbound(&self, value: Value) -> bool {
        self.unbound_values.contains(value.index())
    }
}

struct Rewriter<'a> {
    function: &'a mut Function,
    aliases: &'a mut Aliases,
    doubtful: Vec<bool>,
    insts: Vec<Inst>,
    /// The blocks that now end in a jump which only the rewriting put there.
    cut: Vec<Block>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, block: Block) {
        let count = self.function.insts(block).len();
        let unwinds = self.function.edges(block).last().is_some_and(|e| e.kind == EdgeKind::Unwind);
        if self.bind_loads(block, unwinds) {
            return;
        }
        self.insts.clear();
        for index in 0..count {
            let inst = self.function.insts(block)[index];
            let (op, doubtful) = (self.function.op(inst), self.doubtful[inst.index()]);
            let ends_block = unwinds && index + 1 == count;
            if doubtful && matches!(op, Op::Load(_) | Op::Delete(_)) {
                self.keep_check(block, inst, ends_block);
            } else if doubtful || !self.drop_check(inst) {
                self.insts.push(inst);
            } else if ends_block {
                let origin = self.function.origin(inst);
                self.insts.push(jump_along(self.function, (block, 0), origin));
                self.cut.push(block);
            }
            // Only a load can read the variable here, and it has no form that takes a value.
            if let Op::LoadScoped(variable) = op {
                let pins = is_local(self.function, variable);
                self.function.variable_mut(variable).pinned |= pins;
            }
        }
        if self.insts != self.function.insts(block) {
            self.function.set_insts(block, &self.insts);
        }
    }

    /// Takes the checks off a block's loads where they lie, until it meets one that needs more.
    /// Tells whether it met nothing, as in most blocks.
    fn bind_loads(&mut self, block: Block, unwinds: bool) -> bool {
        let Function { blocks, insts, inst_lists, variables, .. } = &mut *self.function;
        let list = inst_lists.get(blocks[block].insts);
        list.iter().all(|inst| match insts[*inst].op {
            Op::Load(variable) if variables[variable].storage == Storage::Local => {
                let ends_block = unwinds && list.last() == Some(inst);
                let is_plain = !self.doubtful[inst.index()] && !ends_block;
                if is_plain {
                    insts[*inst].op = Op::LoadBound(variable);
                }
                is_plain
            }
            op => !matches!(op, Op::Peek(_) | Op::Delete(_) | Op::Check(_) | Op::LoadScoped(_)),
        })
    }

    /// Replaces a read that cannot fail, and tells whether the instruction was one.
    #[inline]
    fn drop_check(&mut self, inst: Inst) -> bool {
        let function = &mut *self.function;
        match function.op(inst) {
            Op::Load(variable) | Op::Peek(variable) if is_local(function, variable) => {
                function.replace_inst(inst, Op::LoadBound(variable), &[]);
            }
            Op::Delete(variable) if is_local(function, variable) => {
                function.replace_inst(inst, Op::Clear(variable), &[]);
                *function.origin_mut(inst) = deletion(function.origin(inst));
            }
            Op::Check(_) => {
                let operand = function.operands(inst)[0];
                function.results(inst).for_each(|result| self.aliases.replace(result, operand));
                return true;
            }
            _ => return false,
        }
        self.insts.push(inst);
        true
    }

    /// Makes what a `load` or a `delete` does to its variable an instruction of its own, on the
    /// normal edge alone.
    fn keep_check(&mut self, block: Block, inst: Inst, ends_block: bool) {
        let function = &mut *self.function;
        let origin = function.origin(inst);
        let (check, effect) = match (function.op(inst), function.result(inst)) {
            (Op::Load(variable), Some(result)) if function.is_private(variable) => {
                (inst, function.make_inst(Op::Store(variable), &[result], origin.implicit()))
            }
            (Op::Delete(variable), _) if function.is_private(variable) => {
                let after = Origin { starts_statement: false, ..deletion(origin) };
                let check = function.make_inst(Op::Load(variable), &[], origin);
                (check, function.make_inst(Op::Clear(variable), &[], after))
            }
            _ => return self.insts.push(inst),
        };
        self.insts.push(check);
        if ends_block {
            let middle = function.split_edge(block, 0);
            function.insert_inst(middle, 0, effect);
            self.cut.push(middle);
        } else {
            self.insts.push(effect);
        }
    }
}

/// The origin of what stands for a `delete`.
fn deletion(origin: Origin) -> Origin {
    if origin.role == Role::Implicit { origin } else { Origin { role: Role::Deletion, ..origin } }
}
