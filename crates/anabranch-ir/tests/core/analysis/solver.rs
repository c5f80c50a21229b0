use std::collections::BTreeSet;

use anabranch_ir::analysis::{Analysis, Direction, GenKill, Paths, solve};
use anabranch_ir::{Block, EdgeKind, Function, Inst, Op, parse};
use proptest::prelude::*;

use super::{naive, random};

const FACTS: usize = 3;

fn generates(inst: Inst, fact: usize) -> bool {
    inst.index() % 7 == fact
}

fn kills(inst: Inst, fact: usize) -> bool {
    inst.index() % 5 == fact
}

fn problem(function: &Function, direction: Direction, paths: Paths) -> GenKill {
    let mut problem = GenKill::new(function, direction, paths);
    problem.assume([0]);
    for &inst in function.blocks().flat_map(|block| function.insts(block)) {
        problem.generate(inst, (0..FACTS).filter(|&fact| generates(inst, fact)));
        problem.kill(inst, (0..FACTS).filter(|&fact| kills(inst, fact)));
    }
    problem
}

/// What each path that starts before `inst` first says of `fact`. An endless one says nothing.
fn backward_verdicts(function: &Function, inst: Inst, fact: usize) -> BTreeSet<bool> {
    let next = |at: Result<Inst, bool>| match at {
        Err(_) => vec![],
        Ok(inst) if generates(inst, fact) => vec![Err(true)],
        Ok(inst) => match naive::steps(function, inst).as_slice() {
            [] => vec![Err(fact == 0 && !kills(inst, fact))],
            steps => (steps.iter())
                .map(
                    |step| if !step.failed && kills(inst, fact) { Err(false) } else { Ok(step.to) },
                )
                .collect(),
        },
    };
    naive::closure(Ok(inst), next).into_iter().filter_map(Result::err).collect()
}

fn holds(paths: Paths, verdicts: &BTreeSet<bool>) -> bool {
    if paths == Paths::May { verdicts.contains(&true) } else { !verdicts.contains(&false) }
}

proptest! {
    #![proptest_config(random::config())]

    #[test]
    fn gen_kill_agrees_with_paths(function in random::function()) {
        for paths in [Paths::May, Paths::Must] {
            let [forward, backward] = [Direction::Forward, Direction::Backward].map(|direction| {
                solve(&function, &problem(&function, direction, paths)).unwrap().table()
            });
            for fact in 0..FACTS.min(function.inst_count()) {
                let advance = |inst, failed: bool, held: Option<bool>| {
                    let after = |held| generates(inst, fact) || held && !kills(inst, fact);
                    Vec::from_iter(if failed { held } else { held.map(after) })
                };
                for (inst, verdicts) in naive::simulate(&function, fact == 0, advance) {
                    assert_eq!(forward.before(inst).unwrap().contains(fact), holds(paths, &verdicts));
                    let verdicts = backward_verdicts(&function, inst, fact);
                    assert_eq!(backward.before(inst).unwrap().contains(fact), holds(paths, &verdicts));
                }
            }
        }
    }

    #[test]
    fn a_cursor_moves_in_any_order(function in random::function(), moves: Vec<(usize, bool)>) {
        for direction in [Direction::Forward, Direction::Backward] {
            let problem = problem(&function, direction, Paths::May);
            let solution = solve(&function, &problem).unwrap();
            let (mut cursor, table) = (solution.cursor(), solution.table());
            for &(index, after) in &moves {
                let inst = Inst::from_index(index % function.inst_count());
                if after {
                    assert_eq!(cursor.after(inst), table.after(inst));
                } else {
                    assert_eq!(cursor.before(inst), table.before(inst));
                }
            }
        }
    }
}

const LOOP: &str = "anabranch-ir 1
function f {
block0:
  v0 = const True
  jump -> block1
block1:
  branch v0 -> true block2, false block3
block2:
  v1 = call v0
  jump -> block1
block3:
  return v0
}";

/// The most calls that can have run, which has no bound in a loop.
struct Calls<'a> {
    function: &'a Function,
    widens: bool,
    closed: Option<EdgeKind>,
}

impl Analysis for Calls<'_> {
    type State = u32;

    fn direction(&self) -> Direction {
        Direction::Forward
    }

    fn bottom(&self) -> u32 {
        0
    }

    fn join(&self, into: &mut u32, other: &u32) -> bool {
        std::mem::replace(into, *other.max(into)) < *other
    }

    fn widen(&self, into: &mut u32, other: &u32) -> bool {
        let grows = self.widens && other > into;
        self.join(into, if grows { &u32::MAX } else { other })
    }

    fn transfer(&self, inst: Inst, calls: &mut u32) {
        *calls = calls.saturating_add(matches!(self.function.op(inst), Op::Call(_)).into());
    }

    fn follows(&self, block: Block, edge: usize, _calls: &u32) -> bool {
        self.closed != Some(self.function.edges(block)[edge].kind)
    }
}

#[test]
fn an_endless_chain_is_an_error_unless_it_is_widened() {
    let function = &parse(LOOP).unwrap();
    let error = solve(function, &Calls { function, widens: false, closed: None }).err().unwrap();
    assert_eq!((error.block, error.visits), (Block::from_index(1), 1000));

    let table = solve(function, &Calls { function, widens: true, closed: None }).unwrap().table();
    assert_eq!(table.after(Block::from_index(3)), Some(&u32::MAX));
}

#[test]
fn nothing_lies_behind_an_edge_that_is_not_followed() {
    let function = &parse(LOOP).unwrap();
    let calls = Calls { function, widens: false, closed: Some(EdgeKind::True) };
    let table = solve(function, &calls).unwrap().table();
    assert_eq!(table.before(Block::from_index(2)), None);
    assert_eq!(table.before(Block::from_index(3)), Some(&0));
}
