//! Where each variable is kept, and the operations on it.

use anabranch_ir::{Function, Inst, Op, Storage, Value, Variable, Visibility};

use crate::emitter::Emitter;
use crate::names::Names;
use crate::support::has_namespace;
use crate::text::{Expr, tuple};

/// The builtins that read their caller's variables.
const REFLECTIVE: [&str; 5] = ["dir", "eval", "exec", "locals", "vars"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// A Python variable of the same name and storage, which debuggers and `super()` can see.
    Native,
    /// A concealed local that holds the value or `UNBOUND`. This is for a variable that is hidden,
    /// or whose name another has, or that would get into a namespace.
    Slot,
    /// A concealed local that holds the cell. This is for the same cases, and for a variable whose
    /// cell is replaced, which Python has no syntax for.
    Boxed,
}

pub(crate) struct Home {
    pub(crate) place: Place,
    /// The local that operations use.
    pub(crate) identifier: String,
    /// The Python variable, which a parameter or a free variable has whatever its place.
    pub(crate) native: Option<String>,
}

pub(crate) struct Variables {
    pub(crate) homes: Vec<Home>,
    /// The function names a builtin that reads its variables.
    reflects: bool,
}

impl Variables {
    pub(crate) fn new<'a>(function: &'a Function, names: &mut Names<'a>) -> Self {
        let mut changes_cell = vec![false; function.variable_count()];
        let mut reflects = false;
        for &inst in function.blocks().flat_map(|block| function.insts(block)) {
            let op = function.op(inst);
            if let Op::NewCell(variable) | Op::SetCell(variable) = op {
                changes_cell[variable.index()] = true;
            }
            reflects |= loaded_name(function, op).is_some_and(|name| REFLECTIVE.contains(&name));
        }

        let mut claimants: Vec<_> = function.variables().collect();
        claimants.sort_by_key(|&variable| {
            let info = function.variable(variable);
            (info.parameter.is_none(), info.storage != Storage::Free, info.visibility)
        });
        let mut natives = vec![None; function.variable_count()];
        for variable in claimants {
            let (index, name) = (variable.index(), function.variable_name(variable));
            let info = function.variable(variable);
            if info.parameter.is_some() {
                natives[index] = names.claim(name).or_else(|| {
                    Some(format!("p{index}_")).inspect(|identifier| names.conceal(identifier))
                });
            } else if reflects && function.is_captured(variable) {
                natives[index] = Some(names.placeholder(&format!("<{name}>")));
            } else if info.storage == Storage::Free {
                // CPython too lets the parameter of `__annotate__` share a free variable's name.
                natives[index] = names.claim(name).or_else(|| Some(names.placeholder(name)));
            } else if !has_namespace(function)
                && !changes_cell[index]
                && info.visibility != Visibility::Hidden
            {
                natives[index] = names.claim(name);
            }
        }

        let home = |(variable, native): (Variable, Option<String>)| match &native {
            Some(identifier) if !changes_cell[variable.index()] => {
                Home { place: Place::Native, identifier: identifier.clone(), native }
            }
            _ => {
                let is_local = function.variable(variable).storage == Storage::Local;
                let place = if is_local { Place::Slot } else { Place::Boxed };
                Home { place, identifier: format!("s{}_", variable.index()), native }
            }
        };
        Self { homes: function.variables().zip(natives).map(home).collect(), reflects }
    }
}

fn loaded_name(function: &Function, op: Op) -> Option<&str> {
    match op {
        Op::LoadGlobal(name)
        | Op::LoadName(name)
        | Op::LoadScopedGlobal(name)
        | Op::GetAttr(name)
        | Op::ImportFrom(name) => Some(function.name(name)),
        _ => None,
    }
}

/// The cell of a native variable.
pub(crate) fn cell_of(identifier: &str) -> String {
    format!("(lambda: {identifier}).__closure__[0]")
}

impl Emitter<'_> {
    fn home(&self, variable: Variable) -> (Place, String) {
        let home = &self.variables.homes[variable.index()];
        (home.place, home.identifier.clone())
    }

    pub(crate) fn variable_name(&mut self, variable: Variable) -> Expr {
        self.names.string(self.function.variable_name(variable))
    }

    pub(crate) fn load(&mut self, variable: Variable) -> Expr {
        match self.home(variable) {
            (Place::Native, it) => Expr { variable: Some(variable), ..Expr::atom(it) },
            (Place::Slot, slot) => self.checked(&Expr::atom(slot), variable),
            (Place::Boxed, cell) => {
                let is_free = self.function.variable(variable).storage == Storage::Free;
                let fail = if is_free { "unbound_free" } else { "unbound_local" };
                let name = self.variable_name(variable);
                Expr::atom(format_args!("(rt_.contents({cell}) or rt_.{fail}({name}))[0]"))
            }
        }
    }

    pub(crate) fn checked(&mut self, value: &Expr, variable: Variable) -> Expr {
        let (tested, name) = (value.opaque(), self.variable_name(variable));
        Expr::loose(format_args!(
            "{value} if {tested} is not rt_.UNBOUND else rt_.unbound_local({name})"
        ))
    }

    fn unbind(&mut self, variable: Variable) {
        match self.home(variable) {
            (Place::Native, it) => self.statement(format_args!("{it} = None; del {it}")),
            (Place::Slot, slot) => self.statement(format_args!("{slot} = rt_.UNBOUND")),
            (Place::Boxed, cell) => self.statement(format_args!("del {cell}.cell_contents")),
        }
    }

    /// Writes an operation that does nothing but read or write a variable.
    pub(crate) fn access(&mut self, inst: Inst, variable: Variable) {
        let op = self.function.op(inst);
        let (place, it) = self.home(variable);
        // A native read needs no check of ours. Other places are read as they are.
        let unchecked = match place {
            Place::Boxed => format!("{it}.cell_contents"),
            Place::Native | Place::Slot => it.clone(),
        };
        let operand = self.take(inst, self.function.operands(inst)).pop().unwrap_or_default();
        let Expr { text: operand, update, .. } = operand;
        match (op, place) {
            (Op::Store(_), _)
                if let Some((_, text, span)) = update.filter(|it| it.0 == variable) =>
            {
                self.spill();
                self.lines.push(text, span);
            }
            (Op::Load(_), _) | (Op::LoadBound(_), Place::Native) => {
                let value = self.load(variable);
                self.give(inst, value, &[]);
            }
            (Op::LoadBound(_), _) | (Op::Peek(_), Place::Slot) => {
                self.give(inst, Expr::atom(unchecked), &[]);
            }
            (Op::Store(_), _) | (Op::Restore(_), Place::Slot) => {
                self.statement(format_args!("{unchecked} = {operand}"));
            }
            (Op::Delete(_), Place::Native) => self.statement(format_args!("del {it}")),
            (Op::Delete(_), _) => {
                let check = self.load(variable);
                self.statement(check);
                self.unbind(variable);
            }
            (Op::Peek(_), _) => {
                self.spill();
                let result = self.define(self.function.result(inst).expect("it gives a value"));
                self.statement(format_args!("try: {result} = {unchecked}"));
                self.statement(format_args!("except rt_.EMPTY: {result} = rt_.UNBOUND"));
            }
            (Op::Restore(_), _) => {
                self.statement(format_args!("{unchecked} = {operand}"));
                self.statement(format_args!("if {unchecked} is rt_.UNBOUND: del {unchecked}"));
            }
            (Op::Argument(_), _) => {
                self.give(inst, Expr::atom(unchecked), &[]);
                self.unbind(variable);
            }
            (Op::Cell(_), Place::Native) => self.give(inst, Expr::atom(cell_of(&it)), &[]),
            (Op::Cell(_), _) => self.give(inst, Expr::atom(it), &[]),
            (Op::NewCell(_), _) => self.statement(format_args!("{it} = rt_.Cell()")),
            (Op::SetCell(_), _) => self.statement(format_args!("{it} = {operand}")),
            _ => self.unbind(variable),
        }
    }

    /// The callee of a call. If it may be `locals` or the like, the runtime gets to stand in for
    /// it, and is told of the variables that the frame does not show under their own names.
    pub(crate) fn callee(&mut self, value: Value, callee: &Expr) -> String {
        let function = self.function;
        let name =
            function.defining_inst(value).and_then(|i| loaded_name(function, function.op(i)));
        if !self.variables.reflects || name.is_some_and(|name| !REFLECTIVE.contains(&name)) {
            return callee.opaque();
        }
        let mut concealed = Vec::new();
        for variable in function.variables() {
            let is_shown = match function.variable(variable).visibility {
                Visibility::User => !has_namespace(function),
                visibility => visibility == Visibility::Comprehension,
            };
            let contents = match self.home(variable) {
                (Place::Slot, slot) if is_shown => slot,
                (Place::Boxed, cell) if is_shown => format!("*rt_.contents({cell})"),
                _ => continue,
            };
            concealed.push(format!("({}, {contents})", self.variable_name(variable)));
        }
        format!("rt_.reflect({callee}, {})", tuple(concealed))
    }
}
