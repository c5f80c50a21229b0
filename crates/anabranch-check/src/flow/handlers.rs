//! What stands ready to catch an exception from a block.

use anabranch_ir::{Block, Function, Op, Value};
use smallvec::SmallVec;

use super::patterns::{manager_of, producer, spelled_name};

/// More than any handlers that people write have.
const MAX_BLOCKS: usize = 256;

/// The clauses and managers that an exception meets on its way out of a function.
#[derive(Default)]
pub(crate) struct Catchers {
    /// The classes that `except` clauses name, the innermost first.
    pub(crate) classes: SmallVec<[Value; 4]>,
    pub(crate) managers: SmallVec<[Value; 2]>,
    /// Statements run whatever the exception is: those of a bare `except` or a `finally`.
    pub(crate) takes_any: bool,
}

impl Catchers {
    pub(crate) fn of(function: &Function, block: Block) -> Self {
        let mut found = Self::default();
        let mut next = function.handler(block);
        for _ in 0..MAX_BLOCKS {
            let Some(block) = next else { break };
            let insts = function.insts(block);
            if insts.iter().any(|&inst| function.origin(inst).starts_statement) {
                found.takes_any = true;
                break;
            }
            for &inst in insts {
                match (function.op(inst), function.operands(inst)) {
                    (Op::ExceptionMatches | Op::SplitGroup, &[_, classes]) => {
                        match producer(function, classes) {
                            Some((Op::Tuple, items)) => found.classes.extend_from_slice(items),
                            _ => found.classes.push(classes),
                        }
                    }
                    (Op::CallExit, &[exit, _]) => found.managers.extend(manager_of(function, exit)),
                    _ => {}
                }
            }
            let is_test = insts.last().is_some_and(|&last| function.op(last) == Op::Branch);
            next = function.edges(block).get(usize::from(is_test)).map(|edge| edge.target);
        }
        found
    }

    /// The last words of the classes that the clauses name, and of the managers' arguments.
    pub(crate) fn names<'f>(&'f self, function: &'f Function) -> impl Iterator<Item = &'f str> {
        let arguments = self.managers.iter().flat_map(|&it| match producer(function, it) {
            Some((Op::Call(_), [_, arguments @ ..])) => arguments,
            _ => &[],
        });
        self.classes.iter().chain(arguments).filter_map(|&class| spelled_name(function, class))
    }
}
