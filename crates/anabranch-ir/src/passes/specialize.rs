//! Binds parameters, and folds what then is known.

use std::sync::Arc;

use super::unroll::Unroller;
use super::{Pass, PassError};
use crate::constant::Constant;
use crate::editor::surgery::make_infallible;
use crate::editor::{Binding, Editor, slot_of};
use crate::function::Function;
use crate::ids::{Inst, Value, Variable};
use crate::info::Form;
use crate::syntax::Op;

/// The most instructions that unrolling adds to one function.
const MAX_UNROLLED: usize = 50_000;

/// What [`Specialization::run`] does. Start from the default and set the fields that you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Specialization {
    /// The parameters to drop, with their values.
    pub arguments: Vec<(Variable, Binding)>,
    /// Unroll each `for` loop whose items are constants, up to 50,000 instructions in all.
    pub unroll: bool,
    /// Which of [`Specialization::BUILTINS`] are sure to mean the builtin.
    pub builtins: Vec<String>,
}

impl Specialization {
    /// The builtins that unrolling can see through.
    pub const BUILTINS: [&str; 5] = ["enumerate", "len", "range", "reversed", "zip"];

    /// The function with fewer parameters, in the form that it had.
    pub fn run(&self, function: Function) -> Result<Function, PassError> {
        let mut editor = Editor::new(function);
        for (parameter, binding) in &self.arguments {
            // A cell or a pinned slot stays a variable, so its reads are replaced here.
            let function = editor.function();
            let is_unique = matches!(binding, Binding::Constant(it) if !it.is_interchangeable());
            if !is_unique && !function.is_private(*parameter) && !is_written(function, *parameter) {
                let op = editor.operation_for(binding);
                substitute(editor.function_mut(), *parameter, op);
            }
            editor.drop_parameter(*parameter, Some(binding))?;
        }
        let mut function = editor.finish()?;
        let (form, was_released) = (function.info.form, function.info.released);
        if form == Form::Slots {
            Pass::Ssa.run(&mut function)?;
        }
        let mut unroller = Unroller { builtins: &self.builtins, room: MAX_UNROLLED };
        loop {
            [Pass::Constants, Pass::Cleanup].iter().try_for_each(|it| it.run(&mut function))?;
            let has_changed = self.fold_identities(&mut function)
                || self.unroll && !was_released && unroller.run(&mut function);
            if !has_changed {
                break;
            }
        }
        if form == Form::Slots {
            Pass::OutOfSsa.run(&mut function)?;
        }
        function.remove_unreachable_blocks();
        Ok(function)
    }

    /// Decides each `object is None` of a bound object, and tells whether there was any.
    fn fold_identities(&self, function: &mut Function) -> bool {
        let is_object = |value: Value| {
            let Some(Op::LoadBound(variable)) =
                function.defining_inst(value).map(|it| function.op(it))
            else {
                return false;
            };
            let name = function.variable_name(variable);
            function.is_captured(variable)
                && self
                    .arguments
                    .iter()
                    .any(|it| matches!(&it.1, Binding::Object(it) if it == name))
        };
        let is_singleton = |value| {
            matches!(
                function.constant_of(value),
                Some(Constant::None | Constant::Bool(_) | Constant::Ellipsis)
            )
        };
        let is_decided = |&inst: &Inst| match (function.op(inst), function.operands(inst)) {
            (Op::Is | Op::IsNot, &[a, b]) => {
                is_object(a) && is_singleton(b) || is_object(b) && is_singleton(a)
            }
            _ => false,
        };
        let decided: Vec<_> = function.all_insts().filter(is_decided).collect();
        for &inst in &decided {
            let answer = function.add_constant(Constant::Bool(function.op(inst) == Op::IsNot));
            function.replace_inst(inst, Op::Const(answer), &[]);
        }
        !decided.is_empty()
    }
}

/// Whether the function changes a variable, or any nested one a free variable of that name.
fn is_written(function: &Function, variable: Variable) -> bool {
    let writes = |function: &Function, is_it: &dyn Fn(Variable) -> bool| {
        let changes = |op| {
            !matches!(
                op,
                Op::Load(_) | Op::LoadBound(_) | Op::Peek(_) | Op::Cell(_) | Op::LoadScoped(_)
            )
        };
        function
            .all_insts()
            .map(|it| function.op(it))
            .any(|op| changes(op) && slot_of(op).is_some_and(is_it))
    };
    let name = function.variable_name(variable);
    let shares = |nested: &Function, it| {
        nested.free_variables().any(|free| free == it) && nested.variable_name(it) == name
    };
    writes(function, &|it| it == variable)
        || function.descendants().any(|nested| writes(nested, &|it| shares(nested, it)))
}

/// Turns the reads of a variable that never changes into `op`. A constant goes into nested
/// functions too.
fn substitute(function: &mut Function, variable: Variable, op: Op) {
    let constant = if let Op::Const(id) = op { Some(function.constant(id).clone()) } else { None };
    let mut pending = vec![(function, variable, op)];
    while let Some((function, variable, op)) = pending.pop() {
        let mut shared = vec![None; function.children().len()];
        for inst in Vec::from_iter(function.all_insts()) {
            match function.op(inst) {
                Op::Load(it) | Op::LoadBound(it) if it == variable => {
                    make_infallible(function, inst, op)
                }
                Op::MakeFunction(child) => {
                    let is_its_cell = |&it: &Value| {
                        function
                            .defining_inst(it)
                            .is_some_and(|it| function.op(it) == Op::Cell(variable))
                    };
                    let place = function.operands(inst).iter().position(is_its_cell);
                    shared[child.index()] =
                        place.and_then(|it| function.child(child).free_variables().nth(it));
                }
                _ => {}
            }
        }
        function.compact();
        for (child, free) in function.children_mut().iter_mut().zip(shared) {
            if let Some((free, constant)) = free.zip(constant.clone()) {
                let child = Arc::make_mut(child);
                let op = Op::Const(child.add_constant(constant));
                pending.push((child, free, op));
            }
        }
    }
}
