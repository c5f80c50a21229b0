//! What each handler is for: an `except` clause, a `finally` body, a `with` statement, or only to
//! undo something and pass the exception on.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::point::{Point, Target, result_of, target_of};
use crate::function::Function;
use crate::ids::{Block, Inst, Value};
use crate::info::Visibility;
use crate::origin::{Role, Span};
use crate::syntax::{AwaitSite, EdgeKind, Op};

/// Statements that nest deeper are left as the IR has them. It bounds each walk of the handlers.
pub(super) const DEEPEST: usize = 100;

/// What leaving a statement does, whether by an exception or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Undo {
    /// With the result of `push_handled`.
    Pop(Value),
    Unbind(Target),
    /// With the bound `__exit__`.
    Exit(Value),
    /// An `except*` clause adds its exception to this list.
    Collect(Value),
}

#[derive(Clone)]
pub(super) enum Handler {
    /// It makes its exception the handled one, and runs the program's own code from `body`.
    Real {
        exception: Value,
        previous: Value,
        body: Point,
        kind: RealKind,
    },
    Passing(Passing),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RealKind {
    Except,
    /// It does nothing with its exception, but perhaps to raise it again.
    MayBeFinally,
    Group,
}

/// A handler whose work is implied by the statement that it belongs to.
#[derive(Clone)]
pub(super) struct Passing {
    pub(super) undos: SmallVec<[Undo; 2]>,
    /// The block whose handler is next.
    pub(super) last: Block,
    /// The result of its own `push_handled`, which what follows it undoes.
    pub(super) previous: Option<Value>,
    /// Where control goes on if it swallows or collects the exception.
    pub(super) onward: Option<Point>,
    pub(super) renews_cells: bool,
}

/// The way of an exception to the next handler of the program's own.
#[derive(Clone, Default)]
pub(super) struct Route {
    pub(super) undos: SmallVec<[Undo; 4]>,
    pub(super) real: Option<Block>,
    pub(super) renews_cells: bool,
}

#[derive(Default)]
pub(super) struct Handlers {
    by_block: FxHashMap<Block, Handler>,
    /// For each bound `__exit__`, the handler that calls it.
    by_exit: FxHashMap<Value, Block>,
}

impl Handlers {
    pub(super) fn new(function: &Function) -> Self {
        let catches = |&block: &Block| function.op(function.insts(block)[0]) == Op::Catch;
        let blocks: Vec<_> = function.blocks().filter(catches).collect();
        let mut handlers = Self::default();
        if blocks.is_empty() {
            return handlers;
        }
        let reader = Reader::new(function);
        for block in blocks {
            let Some(handler) = reader.classify(block) else { continue };
            if let Handler::Passing(Passing { undos, .. }) = &handler
                && let [Undo::Exit(exit)] = undos[..]
            {
                handlers.by_exit.insert(exit, block);
            }
            handlers.by_block.insert(block, handler);
        }
        handlers
    }

    pub(super) fn get(&self, block: Block) -> Option<&Handler> {
        self.by_block.get(&block)
    }

    pub(super) fn passing(&self, block: Block) -> Option<&Passing> {
        if let Handler::Passing(passing) = self.get(block)? { Some(passing) } else { None }
    }

    /// Where control goes on if this `__exit__` swallows an exception.
    pub(super) fn after_with(&self, exit: Value) -> Option<Point> {
        self.passing(*self.by_exit.get(&exit)?)?.onward
    }

    /// `None` if some handler on the way is of no known kind.
    pub(super) fn route(&self, function: &Function, mut handler: Option<Block>) -> Option<Route> {
        let mut route = Route::default();
        let mut own = SmallVec::<[Undo; 2]>::new();
        for _ in 0..DEEPEST {
            let Some(block) = handler else { return Some(route) };
            let Handler::Passing(passing) = self.get(block)? else {
                return Some(Route { real: handler, ..route });
            };
            own.extend(passing.previous.map(Undo::Pop));
            route.undos.extend(passing.undos.iter().copied().filter(|undo| !own.contains(undo)));
            route.renews_cells |= passing.renews_cells;
            handler = function.handler(passing.last);
        }
        None
    }
}

/// How the exceptions that `catch` gives are used.
#[derive(Clone, Copy, Default)]
struct Uses {
    is_reraised: bool,
    is_read: bool,
    is_merged: bool,
}

struct Reader<'a> {
    function: &'a Function,
    uses: FxHashMap<Value, Uses>,
    /// What is ever bound to an exception that was caught.
    targets: Vec<Target>,
    /// How many instructions are alike in their place, their operation and their role.
    counts: OnceCell<FxHashMap<(Span, &'static str, Role), u32>>,
}

impl<'a> Reader<'a> {
    fn new(function: &'a Function) -> Self {
        let mut reader = Self {
            function,
            uses: FxHashMap::default(),
            targets: Vec::new(),
            counts: OnceCell::new(),
        };
        let source = |value| function.defining_inst(value).map(|inst| function.op(inst));
        for block in function.blocks() {
            for &inst in function.insts(block) {
                let op = function.op(inst);
                for &operand in function.operands(inst) {
                    let from = source(operand);
                    if matches!(from, Some(Op::Catch | Op::SplitGroup)) {
                        reader.targets.extend(target_of(op));
                        reader.note_use(operand, op);
                    }
                }
            }
            for &argument in function.edges(block).iter().flat_map(|edge| function.arguments(edge))
            {
                if source(argument) == Some(Op::Catch) {
                    reader.note_use(argument, Op::Jump);
                }
            }
        }
        reader.targets.sort_unstable();
        reader
    }

    fn note_use(&mut self, exception: Value, op: Op) {
        let uses = self.uses.entry(exception).or_default();
        uses.is_reraised |= op == Op::Reraise;
        uses.is_merged |= op == Op::MergeGroups;
        uses.is_read |= !matches!(op, Op::Reraise | Op::PushHandled | Op::Keep | Op::Release);
    }

    fn classify(&self, block: Block) -> Option<Handler> {
        let function = self.function;
        let (at, catch) = Point::start(block).expect(function, |op, _| op == Op::Catch)?;
        let exception = result_of(function, catch);
        let pushed =
            at.expect(function, |op, operands| op == Op::PushHandled && operands == [exception]);
        let Some((body, push)) = pushed else {
            return self.passing(at, exception, None).map(Handler::Passing);
        };
        let previous = result_of(function, push);
        // Up to 3.10, the name of `except … as` is unbound by a `finally` body.
        let unbinds = |it: &Passing| it.undos.iter().any(|undo| matches!(undo, Undo::Unbind(_)));
        let passing = self.passing(body, exception, Some(previous)).filter(unbinds);
        if let Some(passing) = passing.or_else(|| self.exit(body, exception, previous)) {
            return Some(Handler::Passing(passing));
        }
        let kind = match self.uses[&exception] {
            Uses { is_merged: true, .. } => RealKind::Group,
            Uses { is_reraised: true, is_read: false, .. } => RealKind::MayBeFinally,
            Uses { is_read: false, .. } if self.has_copy(body) => RealKind::MayBeFinally,
            _ => RealKind::Except,
        };
        Some(Handler::Real { exception, previous, body, kind })
    }

    /// Whether the first instruction of a handler's own stands elsewhere too.
    fn has_copy(&self, body: Point) -> bool {
        let function = self.function;
        let key =
            |inst| (function.span(inst), function.op(inst).word(), function.origin(inst).role);
        let counts = self.counts.get_or_init(|| {
            let mut counts = FxHashMap::default();
            for &inst in function.blocks().flat_map(|block| function.insts(block)) {
                *counts.entry(key(inst)).or_default() += 1;
            }
            counts
        });
        let first = body.skip(function, |it| {
            function.origin(it).role == Role::Implicit
                || matches!(function.op(it), Op::PopHandled | Op::Nop)
        });
        let key = key(first.inst(function));
        key.0.is_known() && key.2 != Role::Implicit && counts[&key] > 1
    }

    /// Code that only undoes things, and then raises the exception again or collects it.
    fn passing(&self, mut at: Point, exception: Value, previous: Option<Value>) -> Option<Passing> {
        let function = self.function;
        let mut passing = Passing {
            undos: SmallVec::new(),
            last: at.block,
            previous,
            onward: None,
            renews_cells: false,
        };
        let is_inner = |variable| {
            function.variable(variable).visibility != Visibility::User
                && self.targets.binary_search(&Target::Variable(variable)).is_err()
        };
        // A comprehension has any number of variables, but a cycle must end.
        for _ in 0..DEEPEST + function.variable_count() {
            at = at.work(function);
            let inst = at.inst(function);
            passing.last = at.block;
            match (function.op(inst), function.operands(inst)) {
                (Op::Reraise, &[it]) if it == exception => {
                    return self.passes_older_values(at.block, inst).then_some(passing);
                }
                (Op::ListAppend, &[list, it]) if it == exception => {
                    passing.undos.push(Undo::Collect(list));
                    return Some(Passing { onward: Some(at.after(function)?), ..passing });
                }
                (Op::PopHandled, &[it]) => passing.undos.push(Undo::Pop(it)),
                (Op::Clear(variable), _) if is_inner(variable) => {}
                (Op::NewCell(variable), _) if is_inner(variable) => passing.renews_cells = true,
                _ => {
                    let (target, next) = at.unbinding(function)?;
                    self.targets.binary_search(&target).ok()?;
                    passing.undos.push(Undo::Unbind(target));
                    at = next;
                    continue;
                }
            }
            at = at.after(function)?;
        }
        None
    }

    /// Whether what a `reraise` passes on is known before the exception is raised.
    fn passes_older_values(&self, block: Block, reraise: Inst) -> bool {
        let function = self.function;
        let unwinds = function.edges(block).iter().filter(|edge| edge.kind == EdgeKind::Unwind);
        unwinds.flat_map(|edge| function.arguments(edge)).all(|&argument| {
            function.defining_inst(argument).is_none_or(|inst| {
                function.block_of(inst) != block && function.operands(reraise) != [argument]
            })
        })
    }

    /// The handler of a `with` statement.
    fn exit(&self, at: Point, exception: Value, previous: Value) -> Option<Passing> {
        let function = self.function;
        let (mut at, mut inst) =
            at.expect(function, |op, it| op == Op::CallExit && it[1] == exception)?;
        let exit = function.operands(inst)[0];
        for wanted in [Op::Await(AwaitSite::Exit), Op::Truth] {
            let last = result_of(function, inst);
            (at, inst) =
                at.expect(function, |op, it| op == wanted && it == [last]).unwrap_or((at, inst));
        }
        let [swallowed, kept] = at.branch_on(function, result_of(function, inst))?;
        let (onward, _) =
            swallowed.expect(function, |op, it| op == Op::PopHandled && it == [previous])?;
        let passing = self.passing(kept, exception, Some(previous))?;
        let is_plain =
            passing.onward.is_none() && passing.undos.iter().all(|&it| it == Undo::Pop(previous));
        is_plain.then(|| Passing {
            undos: [Undo::Exit(exit)].into_iter().collect(),
            onward: Some(onward),
            ..passing
        })
    }
}
