//! Puts a function's code in the place of a call.
//!
//! What a frame does by itself has to be spelled out: its variables start unbound and end with it,
//! its cells are new, and leaving it undoes each `push_handled`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::surgery::redirect;
use super::{EditError, Editor, refuse};
use crate::builder::{Builder, Position};
use crate::constant::Constant;
use crate::edit::FRAME_READERS;
use crate::function::{Edge, Function};
use crate::ids::{Block, Inst, Value, Variable};
use crate::info::{Execution, FunctionKind, Storage, VariableInfo, Visibility};
use crate::origin::Role;
use crate::passes::Pass;
use crate::syntax::{EdgeKind, Op};

/// These make an object whose `__module__` is that of their caller.
const MODULE_READERS: [&str; 14] = [
    "Enum",
    "Flag",
    "IntEnum",
    "IntFlag",
    "NamedTuple",
    "NewType",
    "ParamSpec",
    "StrEnum",
    "TypeAliasType",
    "TypeVar",
    "TypeVarTuple",
    "TypedDict",
    "make_dataclass",
    "namedtuple",
];

/// What an inlined function reaches besides its arguments, in terms of the function that takes it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Environment<'a> {
    /// A cell or free variable for each of its free variables, in their order.
    pub cells: &'a [Variable],
    /// Its globals, if they are others: a [captured](Editor::capture) object that has them as
    /// attributes, and their name for [`FunctionInfo::globals`](crate::FunctionInfo::globals).
    pub globals: Option<(Variable, &'a str)>,
}

impl Function {
    /// Why its code needs a frame of its own, if it does.
    pub fn why_not_inlinable(&self, has_other_globals: bool) -> Option<String> {
        let is_function = matches!(self.info.kind, FunctionKind::Function | FunctionKind::Lambda);
        if !is_function || self.info.execution != Execution::Plain || self.info.released {
            return Some("it is not a plain function".into());
        }
        let reason = |inst| match self.op(inst) {
            Op::LoadGlobal(name) | Op::GetAttr(name) | Op::ImportFrom(name) => {
                let (name, is_global) =
                    (self.name(name), matches!(self.op(inst), Op::LoadGlobal(_)));
                let is_builtin =
                    FRAME_READERS.contains(&name) || matches!(name, "globals" | "super");
                let looks = matches!(name, "_getframe" | "currentframe")
                    || has_other_globals && MODULE_READERS.contains(&name);
                (is_global && is_builtin || looks).then(|| format!("`{name}` looks at its frame"))
            }
            Op::Call(names)
                if self.names(names).iter().any(|&it| self.name(it) == "stacklevel") =>
            {
                Some("`stacklevel` counts its frame".into())
            }
            Op::Call(_) if has_other_globals && self.makes_type(inst) => {
                Some("`type` looks at its frame".into())
            }
            Op::Import(..) if has_other_globals => {
                let is_absolute =
                    self.constant_of(self.operands(inst)[0]) == Some(&Constant::Int(0));
                (!is_absolute).then(|| "a relative import depends on its module".into())
            }
            _ => None,
        };
        let is_tangled =
            || Handling::new(self).is_none().then(|| "its handlers do not nest".into());
        self.all_insts().find_map(reason).or_else(is_tangled)
    }

    fn makes_type(&self, call: Inst) -> bool {
        let operands = self.operands(call);
        let callee = self.defining_inst(operands[0]).map(|it| self.op(it));
        operands.len() > 3 && matches!(callee, Some(Op::LoadGlobal(it)) if self.name(it) == "type")
    }
}

impl Editor {
    /// Replaces a call by the code of `callee`, which is passed one argument for each of its
    /// [parameters](Function::parameters). That code has the span of the call, and raises to the
    /// call's handler. The position is then after it.
    pub fn inline(
        &mut self,
        call: Inst,
        callee: &Function,
        arguments: &[Value],
        environment: Environment<'_>,
    ) -> Result<(), EditError> {
        let (name, parameters) = (&callee.info.qualname, callee.parameters());
        let (Op::Call(_) | Op::CallSpread, Some(result)) =
            (self.function().op(call), self.function().result(call))
        else {
            return refuse(format!("`{}` is not a call", self.function().op(call).word()));
        };
        if let Some(reason) = callee.why_not_inlinable(environment.globals.is_some()) {
            return refuse(format!("`{name}` cannot be inlined: {reason}"));
        }
        if arguments.len() != parameters.len()
            || environment.cells.len() != callee.free_variables().count()
        {
            return refuse(format!(
                "`{name}` needs one argument for each parameter, and one cell for each free variable"
            ));
        }
        let mut callee = callee.clone();
        callee.remove_unreachable_blocks();
        let handling = Handling::new(&callee).expect("it can be inlined");

        self.position(Position::Before(call))?;
        self.allow(Op::CallSpread)?;
        self.detach(call)?;
        let builder = &mut self.builder;
        let passed = builder.unwind_arguments_mut().map(|it| it.to_vec()).unwrap_or_default();
        let site = builder.handler().map(|handler| (handler, passed));
        let head = builder.current_block().expect("it has a position");
        let rest = builder.split_block();
        builder.function_mut().set_block_parameters(rest, &[result]);

        let variables = declare(builder.function_mut(), &callee, environment.cells);
        let blocks: Vec<_> = callee.blocks().map(|_| builder.create_block()).collect();
        redirect(builder.function_mut(), (head, 0), blocks[0]);
        let values = vec![None; callee.value_count()];
        let cleanups = FxHashMap::default();
        let mut copier = Copier {
            builder,
            callee: &callee,
            environment,
            handling,
            site,
            variables,
            blocks,
            values,
            cleanups,
            rest,
        };
        copier.run(&parameters, arguments);
        Ok(())
    }
}

/// The host's variable for each of the callee's.
fn declare(host: &mut Function, callee: &Function, cells: &[Variable]) -> Vec<Variable> {
    let mut cells = cells.iter();
    let is_read = FRAME_READERS.iter().any(|it| host.find_name(it).is_some());
    let declare = |info: &VariableInfo| {
        if info.storage == Storage::Free {
            return *cells.next().expect("they were counted");
        }
        // A comprehension's variable would be pinned, and so be seen.
        let is_hidden = is_read || info.visibility == Visibility::User;
        let visibility = if is_hidden { Visibility::Hidden } else { info.visibility };
        let name = host.intern(callee.name(info.name));
        let label = info.label.map(|it| host.intern(callee.name(it)));
        host.add_variable(VariableInfo {
            visibility,
            label,
            ..VariableInfo::new(name, info.storage)
        })
    };
    callee.variables.values().map(declare).collect()
}

/// By variable: some code may find it unbound. `ssa` leaves a check just there.
fn read_while_unbound(function: &Function) -> Vec<bool> {
    let mut settled = function.clone();
    let mut doubtful = vec![Pass::Ssa.run(&mut settled).is_err(); function.variable_count()];
    let checks =
        settled.all_insts().map(|it| settled.op(it)).filter(|it| !matches!(it, Op::Argument(_)));
    let peeks =
        function.all_insts().map(|it| function.op(it)).filter(|it| matches!(it, Op::Peek(_)));
    checks.chain(peeks).filter_map(Op::variable).for_each(|it| doubtful[it.index()] = true);
    doubtful
}

/// Which `push_handled` is the last one not yet undone.
struct Handling {
    on_entry: Vec<Option<Inst>>,
    /// For each push, the one before it.
    outer: FxHashMap<Inst, Option<Inst>>,
}

impl Handling {
    /// Gives nothing if paths disagree.
    fn new(function: &Function) -> Option<Self> {
        let mut handling =
            Self { on_entry: vec![None; function.block_count()], outer: FxHashMap::default() };
        let mut is_known = vec![false; function.block_count()];
        for block in function.reverse_postorder() {
            let mut active = handling.on_entry[block.index()];
            for &inst in function.insts(block) {
                if function.op(inst) == Op::PushHandled {
                    handling.outer.insert(inst, active);
                }
                active = handling.after(function, inst, active);
            }
            for target in function.edges(block).iter().map(|edge| edge.target.index()) {
                let known = std::mem::replace(&mut handling.on_entry[target], active);
                if std::mem::replace(&mut is_known[target], true) && known != active {
                    return None;
                }
            }
        }
        Some(handling)
    }

    fn after(&self, function: &Function, inst: Inst, active: Option<Inst>) -> Option<Inst> {
        match function.op(inst) {
            Op::PushHandled => Some(inst),
            Op::PopHandled => self.outer[&active?],
            _ => active,
        }
    }
}

struct Copier<'a> {
    builder: &'a mut Builder,
    callee: &'a Function,
    environment: Environment<'a>,
    handling: Handling,
    /// The handler of the call, and what it is passed.
    site: Option<(Block, Vec<Value>)>,
    /// These three have the copies, by the callee's ids.
    variables: Vec<Variable>,
    blocks: Vec<Block>,
    values: Vec<Option<Value>>,
    /// For each push, the handler that undoes it on the way to that of the call.
    cleanups: FxHashMap<Inst, Block>,
    /// The code after the call, which is passed the result.
    rest: Block,
}

impl Copier<'_> {
    fn run(&mut self, parameters: &[Variable], arguments: &[Value]) {
        let callee = self.callee;
        for block in callee.blocks() {
            for &parameter in callee.block_parameters(block) {
                let copy =
                    self.builder.function_mut().add_block_parameter(self.blocks[block.index()]);
                self.values[parameter.index()] = Some(copy);
            }
        }
        self.builder.leave();
        self.builder.start_block(self.blocks[0]);
        // An exception that the host catches leaves the variables of an earlier call behind.
        let may_be_stale = self.site.is_some();
        let doubtful = read_while_unbound(callee);
        self.reset(|variable, info| match info.storage {
            Storage::Cell => Some(Op::NewCell as fn(_) -> _),
            _ => (may_be_stale && doubtful[variable.index()] && info.parameter.is_none())
                .then_some(Op::Clear),
        });
        for (parameter, &argument) in parameters.iter().zip(arguments) {
            self.builder.emit(Op::Store(self.variables[parameter.index()]), &[argument]);
        }
        callee.blocks().for_each(|block| self.copy_block(block));

        let pushes = callee.all_insts().filter(|&it| callee.op(it) == Op::PushHandled);
        // An inner push comes later, and its handler may be the first to need that of an outer one.
        Vec::from_iter(pushes).into_iter().rev().for_each(|push| self.write_cleanup(push));
        self.builder.position(Position::Start(self.rest)).expect("a block has a start");
        // `x = None` frees as `del x` does, and back ends such as Numba take it.
        self.reset(|variable, info| match info.storage {
            Storage::Cell => Some(Op::NewCell as fn(_) -> _),
            _ => Some(if doubtful[variable.index()] { Op::Clear } else { Op::Store }),
        });
    }

    /// Empties each of the callee's own variables for which `how` gives an operation, in the order
    /// in which its frame would.
    fn reset(&mut self, how: impl Fn(Variable, &VariableInfo) -> Option<fn(Variable) -> Op>) {
        // A comprehension starts and ends its variables by itself.
        let is_own = |it: &VariableInfo| {
            it.storage != Storage::Free && it.visibility != Visibility::Comprehension
        };
        let mut own = Vec::from_iter(self.callee.variables.iter().filter(|it| is_own(it.1)));
        match self.callee.info.python_version.minor() {
            // The caller holds the arguments until the frame is gone, and drops the last one first.
            ..=10 => {
                own.sort_by_key(|it| it.1.parameter.map(|_| std::cmp::Reverse(it.0)));
            }
            11..=13 => {}
            14.. => own.reverse(),
        }
        for (variable, info) in own {
            let Some(op) = how(variable, info).map(|op| op(self.variables[variable.index()]))
            else {
                continue;
            };
            let nothing = matches!(op, Op::Store(_)).then(|| self.builder.constant(Constant::None));
            self.builder.with_role(Role::Implicit).emit(op, nothing.as_slice());
        }
    }

    fn copy_block(&mut self, block: Block) {
        let callee = self.callee;
        let mut active = self.handling.on_entry[block.index()];
        for (index, &inst) in callee.insts(block).iter().enumerate() {
            active = self.handling.after(callee, inst, active);
            // As in lowered source, `catch` shares its block with the push that follows it.
            let next = callee.insts(block).get(index + 1).filter(|_| callee.op(inst) == Op::Catch);
            let ahead = next.filter(|&&it| callee.op(it) == Op::PushHandled).copied();
            match callee.handler(block) {
                Some(handler) => self.builder.set_handler(Some(self.blocks[handler.index()])),
                None => self.raise_outwards(ahead.or(active)),
            }
            if index == 0 && block != Block::ENTRY {
                self.builder.start_block(self.blocks[block.index()]);
            }
            let ends = index + 1 == callee.insts(block).len();
            self.copy_inst(inst, if ends { callee.edges(block) } else { &[] }, active);
        }
    }

    fn copy_inst(&mut self, inst: Inst, edges: &[Edge], active: Option<Inst>) {
        let callee = self.callee;
        let (unwinding, normal): (Vec<&Edge>, Vec<&Edge>) =
            edges.iter().partition(|it| it.kind == EdgeKind::Unwind);
        if let Some(edge) = unwinding.first() {
            let passed = self.copies(callee.arguments(edge));
            self.builder.set_unwind_arguments(&passed);
        }
        let mut operands = self.copies(callee.operands(inst));
        if callee.op(inst) == Op::Return {
            let pushes = std::iter::successors(active, |push| self.handling.outer[push]);
            Vec::from_iter(pushes).into_iter().for_each(|push| self.pop(push));
            self.builder.with_role(Role::Implicit).jump(self.rest, &operands);
            return;
        }
        let op = self.translate(callee.op(inst), &mut operands);
        let role = callee.origin(inst).role;
        self.builder.with_role(if role.marks_assignment() { Role::Implicit } else { role });
        let targets =
            Vec::from_iter(normal.iter().map(|it| (self.blocks[it.target.index()], &[][..])));
        let copy = match op.properties().is_terminator() {
            true => self.builder.terminate(op, &operands, &targets),
            false => self.builder.emit(op, &operands),
        };
        for (result, copy) in callee.results(inst).zip(self.builder.function().results(copy)) {
            self.values[result.index()] = Some(copy);
        }
        let last = match targets[..] {
            [(target, _)] if !op.properties().is_terminator() => {
                self.builder.with_role(Role::Implicit).jump(target, &[])
            }
            _ => copy,
        };
        // An edge may pass the instruction's own result.
        for (index, edge) in normal.into_iter().enumerate() {
            let passed = self.copies(callee.arguments(edge));
            let function = self.builder.function_mut();
            function.set_arguments(function.block_of(last), index, &passed);
        }
    }

    /// The operation in the host's terms. A global from elsewhere becomes an attribute.
    fn translate(&mut self, op: Op, operands: &mut Vec<Value>) -> Op {
        let variables = &self.variables;
        let op = self.builder.function_mut().import(self.callee, op, |it| variables[it.index()]);
        let op = if let Op::Argument(variable) = op { Op::LoadBound(variable) } else { op };
        let Some((globals, key)) = self.environment.globals else { return op };
        let access = match op {
            Op::LoadGlobal(name) => Op::GetAttr(name),
            Op::StoreGlobal(name) => Op::SetAttr(name),
            Op::DeleteGlobal(name) => Op::DeleteAttr(name),
            Op::MakeFunction(child) => {
                let child = &mut self.builder.function_mut().children_mut()[child.index()];
                Arc::make_mut(child).info.globals.get_or_insert_with(|| key.into());
                return op;
            }
            _ => return op,
        };
        operands.insert(0, self.builder.value(Op::LoadBound(globals), &[]));
        access
    }

    /// Sends exceptions where they would go if they left the callee while `active` is not undone.
    /// With no handler in the host they leave that too, which undoes every push.
    fn raise_outwards(&mut self, active: Option<Inst>) {
        match (&self.site, active) {
            (None, _) => self.builder.set_handler(None),
            (Some((handler, passed)), None) => {
                self.builder.set_handler(Some(*handler));
                self.builder.set_unwind_arguments(passed);
            }
            (Some(_), Some(push)) => {
                let cleanup =
                    *self.cleanups.entry(push).or_insert_with(|| self.builder.create_block());
                self.builder.set_handler(Some(cleanup));
                self.builder.set_unwind_arguments(&[]);
            }
        }
    }

    fn write_cleanup(&mut self, push: Inst) {
        let Some(&cleanup) = self.cleanups.get(&push) else { return };
        self.raise_outwards(self.handling.outer[&push]);
        self.builder.start_block(cleanup);
        let exception = self.builder.with_role(Role::Implicit).value(Op::Catch, &[]);
        self.pop(push);
        self.builder.with_role(Role::Implicit).emit(Op::Reraise, &[exception]);
    }

    fn pop(&mut self, push: Inst) {
        let previous = self.copies(&Vec::from_iter(self.callee.results(push)));
        self.builder.with_role(Role::Implicit).emit(Op::PopHandled, &previous);
    }

    fn copies(&self, values: &[Value]) -> Vec<Value> {
        let copy =
            |it: &Value| self.values[it.index()].expect("a definition is copied before its uses");
        values.iter().map(copy).collect()
    }
}
