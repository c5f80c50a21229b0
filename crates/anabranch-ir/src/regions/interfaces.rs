//! What passes into, round and out of each region.
//!
//! The tree is laid out as a graph again, for liveness. Each region's lists are then made of those
//! of the regions in it, so the work follows the size of the result.

use anabranch_graph::regions::with_stack;
use anabranch_graph::{Direction, GenKill, Graph, Paths};

use super::{Catch, Code, Flag, Region, Sequence, Step, Test, Tree, Try};
use crate::function::Function;
use crate::ids::{Inst, Value};

/// What regions read and write, besides variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    /// An instruction's result, or a block parameter, which [`Step::Assign`] writes.
    Value(Value),
    /// A flag of the tree.
    Flag(Flag),
    /// What the function is to return.
    Result,
}

/// The registers that cross the edge of a region.
///
/// A path that does not write a result or a carried register leaves it as it was. If it is not
/// among the inputs it has no value then, and nothing reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interface {
    /// Those whose earlier values it needs.
    pub inputs: Vec<Register>,
    /// For a loop, those that a round writes and that are needed at its head.
    pub carried: Vec<Register>,
    /// Those that it writes, and that are needed once it has been left.
    pub results: Vec<Register>,
}

/// The nodes that control can leave a sequence for.
#[derive(Clone, Copy, Default)]
struct Ways {
    again: Option<u32>,
    after: Option<u32>,
    handler: Option<u32>,
    finalbody: Option<u32>,
}

/// A region with sequences. Its nodes are those from `entry` on.
#[derive(Default)]
struct Compound {
    parent: usize,
    entry: u32,
    head: Option<u32>,
    exits: Vec<u32>,
    reads: Vec<Register>,
    writes: Vec<Register>,
}

struct Layout<'a> {
    function: &'a Function,
    edges: Vec<(u32, u32)>,
    node_count: u32,
    /// The node that control has come to.
    at: u32,
    live: GenKill,
    given: GenKill,
    /// The first stands for the function.
    compounds: Vec<Compound>,
    current: usize,
}

/// The interface of each `If`, loop, `Try` and `With`, in the order of [`Sequence::walk`]. The tree
/// must be a [structure](Function::structure) of the function.
pub fn interfaces(function: &Function, tree: &Tree<Code>) -> Vec<Interface> {
    let mut layout = Layout {
        function,
        edges: Vec::new(),
        node_count: 1,
        at: 0,
        live: GenKill::new(Direction::Backward, Paths::May),
        given: GenKill::new(Direction::Forward, Paths::May),
        compounds: vec![Compound::default()],
        current: 0,
    };
    layout.sequence(&tree.body, Ways::default());
    let Layout { edges, node_count, live, given, mut compounds, .. } = layout;
    let graph = Graph::new(node_count as usize, 0, edges).expect("edges join nodes");
    let [live, given] =
        [live, given].map(|it| it.solve(&graph).expect("its nodes are the graph's"));
    let is_live = |it: &Register, node: u32| live.before()[node as usize].contains(fact(*it));

    let mut interfaces = Vec::with_capacity(compounds.len());
    while let Some(it) = compounds.pop().filter(|_| !compounds.is_empty()) {
        let Compound { parent, entry, head, mut exits, reads, writes } = it;
        exits.retain(|&exit| exit < entry);
        let (exits, writes) = (sorted(exits), sorted(writes));
        let (mut carried, mut results) = (writes.clone(), writes);
        carried.retain(|it| head.is_some_and(|head| is_live(it, head)));
        results.retain(|it| exits.iter().any(|&exit| is_live(it, exit)));
        let mut inputs = sorted([&reads[..], &carried, &results].concat());
        inputs
            .retain(|it| is_live(it, entry) && given.before()[entry as usize].contains(fact(*it)));

        let around = &mut compounds[parent];
        around.exits.extend(exits);
        around.reads.extend(&inputs);
        around.writes.extend(&results);
        interfaces.push(Interface { inputs, carried, results });
    }
    interfaces.reverse();
    interfaces
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}

fn fact(register: Register) -> u32 {
    match register {
        Register::Result => 0,
        Register::Flag(flag) => 2 * flag.0 + 2,
        Register::Value(value) => 2 * value.as_u32() + 1,
    }
}

impl Layout<'_> {
    fn node(&mut self) -> u32 {
        self.node_count += 1;
        self.node_count - 1
    }

    /// Lets control go to a node from here.
    fn fork(&mut self, target: Option<u32>) {
        self.edges.extend(target.map(|target| (self.at, target)));
        self.compounds[self.current].exits.extend(target);
    }

    fn go_to(&mut self, target: u32) {
        self.fork(Some(target));
        self.at = target;
    }

    fn stop(&mut self, target: Option<u32>, ways: Ways) {
        self.fork(target);
        self.fork(ways.handler);
        self.at = self.node();
    }

    fn effect(&mut self, reads: Vec<Register>, writes: Vec<Register>) {
        let node = self.node();
        self.edges.push((std::mem::replace(&mut self.at, node), node));
        self.live.generate(node, reads.iter().copied().map(fact));
        self.live.kill(node, writes.iter().copied().map(fact));
        self.given.generate(node, writes.iter().copied().map(fact));
        let compound = &mut self.compounds[self.current];
        compound.reads.extend(reads);
        compound.writes.extend(writes);
    }

    fn operands(&self, inst: Inst) -> Vec<Register> {
        self.function.operands(inst).iter().copied().map(Register::Value).collect()
    }

    fn results(&self, inst: Inst) -> Vec<Register> {
        self.function.results(inst).map(Register::Value).collect()
    }

    fn step(&mut self, step: &Step, ways: Ways) {
        let (reads, writes) = match step {
            &Step::Inst(inst) => {
                self.fork(ways.handler.filter(|_| self.function.op(inst).properties().raises()));
                (self.operands(inst), self.results(inst))
            }
            Step::Assign(moves) => {
                moves.iter().map(|it| (Register::Value(it.1), Register::Value(it.0))).unzip()
            }
            &Step::Return(value, _) => (vec![Register::Value(value)], Vec::new()),
            &Step::SetResult(value, _) => (vec![Register::Value(value)], vec![Register::Result]),
            Step::ReturnResult => (vec![Register::Result], Vec::new()),
        };
        self.effect(reads, writes);
    }

    fn test(&mut self, test: &Test<Code>, ways: Ways) {
        match test {
            &Test::Condition(branch) => self.effect(self.operands(branch), Vec::new()),
            &Test::Flag(flag, _) => self.effect(vec![Register::Flag(flag)], Vec::new()),
            Test::After(code, _) => self.sequence(code, ways),
            _ => {}
        }
        test.parts().iter().for_each(|part| self.test(part, ways));
    }

    fn sequence(&mut self, sequence: &Sequence<Code>, ways: Ways) {
        for region in sequence.iter() {
            match region {
                Region::Leaf(step) => self.step(step, ways),
                Region::Stop(step) => {
                    self.step(step, ways);
                    self.stop(ways.finalbody, ways);
                }
                &Region::Set(flag, _) => self.effect(Vec::new(), vec![Register::Flag(flag)]),
                Region::Break => self.stop(ways.after, ways),
                Region::Continue => self.stop(ways.again, ways),
                Region::Reraise => self.stop(None, ways),
                Region::Goto(_) | Region::Label(_) => {}
                _ => {
                    let (after, entry, parent) = (self.node(), self.node(), self.current);
                    self.go_to(entry);
                    self.current = self.compounds.len();
                    self.compounds.push(Compound { parent, entry, ..Compound::default() });
                    with_stack(|| self.compound(region, after, ways));
                    self.go_to(after);
                    self.current = parent;
                }
            }
        }
    }

    fn compound(&mut self, region: &Region<Code>, after: u32, ways: Ways) {
        let head = region.is_loop().then(|| self.node());
        head.into_iter().for_each(|head| self.go_to(head));
        self.compounds[self.current].head = head;
        region.test().into_iter().for_each(|test| self.test(test, ways));
        let inner = Ways { again: head, after: Some(after), ..ways };
        match region {
            Region::If(it) => {
                let decided = self.at;
                self.sequence(&it.then, ways);
                self.fork(Some(after));
                self.at = decided;
                self.sequence(&it.orelse, ways);
            }
            Region::While(it) => {
                let decided = self.at;
                self.sequence(&it.body, inner);
                self.stop(head, ways);
                self.at = if it.test.is_some() { decided } else { self.at };
                self.sequence(&it.orelse, ways);
            }
            Region::For(it) => {
                self.effect(Vec::from_iter(it.until.map(Register::Flag)), Vec::new());
                self.fork(it.until.map(|_| after));
                self.effect(self.operands(it.iteration), Vec::new());
                self.fork(ways.handler);
                let decided = self.at;
                self.effect(Vec::new(), self.results(it.iteration));
                self.sequence(&it.body, inner);
                self.stop(head, ways);
                self.at = decided;
                self.sequence(&it.orelse, ways);
            }
            Region::With(it) => {
                let [object, entered] =
                    [it.manager.object, it.manager.entered].map(Register::Value);
                self.fork(ways.handler);
                self.effect(vec![object], vec![entered]);
                let exit = self.node();
                self.sequence(&it.body, Ways { handler: Some(exit), ..ways });
                self.go_to(exit);
                self.fork(ways.handler);
            }
            Region::Try(it) => self.guarded(it, ways),
            _ => unreachable!("it has no sequences"),
        }
    }

    fn guarded(&mut self, it: &Try<Code>, outer: Ways) {
        let (handler, end) = (self.node(), self.node());
        let ways = match it.finalbody {
            None => outer,
            Some(_) => Ways {
                again: Some(end),
                after: Some(end),
                handler: Some(end),
                finalbody: Some(end),
            },
        };
        self.fork(Some(handler));
        self.sequence(&it.body, Ways { handler: Some(handler), ..ways });
        let done = std::mem::replace(&mut self.at, handler);
        if let Some(Catch::Handled(exception) | Catch::Group(exception)) = it.catch {
            self.effect(Vec::new(), vec![Register::Value(exception)]);
        }
        it.handler.iter().for_each(|handler| self.sequence(handler, ways));
        self.stop(Some(end), ways);
        self.at = done;
        self.sequence(&it.orelse, ways);
        self.go_to(end);
        if let Some(finalbody) = &it.finalbody {
            self.sequence(finalbody, outer);
            for way in [outer.again, outer.after, outer.handler, outer.finalbody] {
                self.fork(way);
            }
        }
    }
}
