//! Where each value dies, and which Python local holds it until then.
//!
//! Liveness is found one value at a time, by walking from its uses back to its definition, so no
//! set is kept per block. Locals are shared by a linear scan over reverse postorder.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;

use anabranch_graph::Graph;
use anabranch_ir::{Block, Definition, Function, Inst, Op, Value};

const MAX_EDGES: usize = 3;

/// A Python local that holds values.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Register {
    /// Its values stand for variables, which a traceback keeps alive. Temporaries it does not.
    pub(crate) for_variables: bool,
    number: u32,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}_", if self.for_variables { 'v' } else { 't' }, self.number)
    }
}

pub(crate) struct Allocation {
    use_counts: Vec<u32>,
    inst_deaths: Vec<Vec<Value>>,
    edge_deaths: Vec<[Vec<Value>; MAX_EDGES]>,
    registers: Vec<Register>,
}

#[derive(Clone, Copy)]
enum User {
    Inst(Inst),
    Edge(usize),
}

/// What is known of a block for the value at hand.
#[derive(Clone, Copy, Default)]
struct Visit {
    live_in: bool,
    last_use: Option<Inst>,
    passed: [bool; MAX_EDGES],
}

/// Whether a value is written out at each use, and so is never held.
pub(crate) fn is_immediate(function: &Function, value: Value) -> bool {
    let op = function.defining_inst(value).map(|inst| function.op(inst));
    matches!(op, Some(Op::Const(_) | Op::Unbound))
}

impl Allocation {
    /// `order` is the reachable blocks in reverse postorder.
    pub(crate) fn new(function: &Function, graph: &Graph, order: &[Block]) -> Self {
        let mut uses = vec![Vec::new(); function.value_count()];
        let mut starts = vec![None; function.block_count()];
        let mut positions = vec![0; function.inst_count()];
        let mut definitions = Vec::new();
        let mut position = 0;
        for &block in order {
            position += 1;
            starts[block.index()] = Some(position);
            definitions.extend(function.block_parameters(block).iter().map(|&v| (v, position)));
            for &inst in function.insts(block) {
                position += 1;
                positions[inst.index()] = position;
                definitions.extend(function.results(inst).map(|value| (value, position)));
                for value in function.operands(inst) {
                    uses[value.index()].push((block, User::Inst(inst)));
                }
            }
            for (index, edge) in function.edges(block).iter().enumerate() {
                for value in function.arguments(edge) {
                    uses[value.index()].push((block, User::Edge(index)));
                }
            }
        }

        let mut allocation = Self {
            use_counts: uses.iter().map(|uses| uses.len() as u32).collect(),
            inst_deaths: vec![Vec::new(); function.inst_count()],
            edge_deaths: vec![Default::default(); function.block_count()],
            registers: vec![Register::default(); function.value_count()],
        };
        let visits = vec![Visit::default(); function.block_count()];
        let mut walk = Walk { function, graph, starts, positions, visits, blocks: Vec::new() };
        let mut pools = [Pool::default(), Pool::default()];
        for (value, start) in definitions {
            if !is_immediate(function, value) {
                walk.mark(value, &uses[value.index()]);
                let end = walk.record_deaths(value, &mut allocation).max(start);
                let for_variables = function.value_variable(value).is_some();
                let number = pools[usize::from(for_variables)].take(start, end);
                allocation.registers[value.index()] = Register { for_variables, number };
            }
        }
        allocation.inst_deaths.iter_mut().for_each(|values| values.sort_unstable());
        allocation
    }

    pub(crate) fn use_count(&self, value: Value) -> u32 {
        self.use_counts[value.index()]
    }

    pub(crate) fn register(&self, value: Value) -> Register {
        self.registers[value.index()]
    }

    /// The operands that an instruction is the last to use, and the results that nothing uses,
    /// sorted.
    pub(crate) fn dying_at(&self, inst: Inst) -> &[Value] {
        &self.inst_deaths[inst.index()]
    }

    /// What is needed up to the end of a block but not beyond this edge, its arguments included.
    pub(crate) fn dying_on(&self, block: Block, edge: usize) -> &[Value] {
        &self.edge_deaths[block.index()][edge]
    }
}

struct Walk<'a> {
    function: &'a Function,
    graph: &'a Graph,
    /// The position of each reachable block.
    starts: Vec<Option<u32>>,
    positions: Vec<u32>,
    visits: Vec<Visit>,
    /// The block that defines the value at hand, then those that it is live into.
    blocks: Vec<Block>,
}

impl Walk<'_> {
    fn mark(&mut self, value: Value, uses: &[(Block, User)]) {
        for block in self.blocks.drain(..) {
            self.visits[block.index()] = Visit::default();
        }
        self.blocks.push(match self.function.definition(value) {
            Definition::Result(inst) => self.function.block_of(inst),
            Definition::Parameter(block) => block,
        });
        for &(block, user) in uses {
            match user {
                User::Inst(inst) => self.visits[block.index()].last_use = Some(inst),
                User::Edge(index) => self.visits[block.index()].passed[index] = true,
            }
            self.enter(block);
        }
        let mut next = 1;
        while let Some(&block) = self.blocks.get(next) {
            for &source in self.graph.predecessors(block.as_u32()) {
                self.enter(Block::from_u32(source));
            }
            next += 1;
        }
    }

    fn enter(&mut self, block: Block) {
        let visit = &mut self.visits[block.index()];
        if !visit.live_in && block != self.blocks[0] && self.starts[block.index()].is_some() {
            visit.live_in = true;
            self.blocks.push(block);
        }
    }

    /// Gives the last position at which the value is held.
    fn record_deaths(&self, value: Value, allocation: &mut Allocation) -> u32 {
        let function = self.function;
        let definition = function.defining_inst(value);
        let mut end = 0;
        for &block in &self.blocks {
            let visit = self.visits[block.index()];
            let last = function.insts(block).last().copied();
            let edges =
                function.edges(block).iter().take(if last == definition { 1 } else { MAX_EDGES });
            let needed = edges.map(|edge| self.visits[edge.target.index()].live_in);
            let held_until = if needed.clone().chain(visit.passed).any(|is_used| is_used) {
                for (index, _) in needed.enumerate().filter(|(_, is_needed)| !is_needed) {
                    allocation.edge_deaths[block.index()][index].push(value);
                }
                last
            } else {
                let inst = visit.last_use.or(definition);
                inst.inspect(|inst| allocation.inst_deaths[inst.index()].push(value))
            };
            end = end.max(held_until.map_or(0, |inst| self.positions[inst.index()]));
        }
        end
    }
}

/// Numbers for intervals that come in the order of their starts.
#[derive(Default)]
struct Pool {
    /// The end of each number's last interval, the earliest on top.
    ends: BinaryHeap<Reverse<(u32, u32)>>,
}

impl Pool {
    fn take(&mut self, start: u32, end: u32) -> u32 {
        let number = match self.ends.peek() {
            Some(&Reverse((earliest, number))) if earliest < start => {
                self.ends.pop();
                number
            }
            _ => self.ends.len() as u32,
        };
        self.ends.push(Reverse((end, number)));
        number
    }
}
