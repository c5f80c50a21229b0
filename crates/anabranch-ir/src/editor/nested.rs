//! Replaces nested functions, and lets code refer to objects that no constant can spell.

use std::sync::Arc;

use super::{EditError, Editor, refuse};
use crate::constant::Constant;
use crate::function::Function;
use crate::ids::{Child, Inst, Value, Variable};
use crate::info::{ParameterKind, Storage, VariableInfo, Visibility};
use crate::syntax::{FunctionPart, Op};

impl Function {
    /// Whether a variable is one that [`Editor::capture`] has made.
    pub fn is_captured(&self, variable: Variable) -> bool {
        let info = self.variable(variable);
        info.storage == Storage::Free && info.visibility == Visibility::Hidden
    }
}

impl Editor {
    /// A hidden free variable, whose cell is supplied by whoever runs the outermost function. A
    /// name means one cell throughout the functions nested in that.
    ///
    /// `load_bound` says that the cell always holds the same object, and `load` that it may change.
    pub fn capture(&mut self, name: &str) -> Variable {
        let function = self.function_mut();
        let is_new = function.find_name(name).is_none();
        let name = function.intern(name);
        let is_it = |&it: &Variable| function.is_captured(it) && function.variable(it).name == name;
        let known = function.variables().take_while(|_| !is_new).find(is_it);
        let info = VariableInfo {
            visibility: Visibility::Hidden,
            ..VariableInfo::new(name, Storage::Free)
        };
        known.unwrap_or_else(|| function.add_variable(info))
    }

    /// Puts another function in the place of a nested one. Each of its free variables gets the cell
    /// that the old one had under that name, or else that of this function's variable.
    pub fn replace_child(&mut self, child: Child, new: Arc<Function>) -> Result<(), EditError> {
        let old = Arc::clone(self.function().child(child));
        let has_same_cells = cell_names(&old).eq(cell_names(&new));
        if !has_same_cells || positional_names(&old) != positional_names(&new) {
            let function = self.function();
            let sites: Vec<_> = function
                .all_insts()
                .filter(|&it| function.op(it) == Op::MakeFunction(child))
                .collect();
            sites.iter().try_for_each(|&site| check_defaults(function, site, &old, &new))?;
            let lacks = |&(name, is_captured): &(&str, bool)| {
                !is_captured
                    && !cell_names(&old).any(|it| it == (name, false))
                    && cell_named(function, name).is_none()
            };
            if let Some((name, _)) = cell_names(&new).find(lacks) {
                return refuse(format!(
                    "`{}` has no cell for the free variable `{name}`",
                    function.info.qualname
                ));
            }
            for site in sites {
                let given: Vec<_> =
                    cell_names(&old).zip(self.function().operands(site).to_vec()).collect();
                let cells =
                    cell_names(&new).map(|wanted| match given.iter().find(|it| it.0 == wanted) {
                        Some(&(_, cell)) => Ok(cell),
                        None => self.add_cell_before(site, wanted),
                    });
                let cells = cells.collect::<Result<Vec<_>, _>>()?;
                self.function_mut().replace_inst(site, Op::MakeFunction(child), &cells);
            }
        }
        self.function_mut().children_mut()[child.index()] = new;
        Ok(())
    }

    fn add_cell_before(
        &mut self,
        site: Inst,
        (name, is_captured): (&str, bool),
    ) -> Result<Value, EditError> {
        let own = cell_named(self.function(), name).filter(|_| !is_captured);
        let variable = own.unwrap_or_else(|| self.capture(name));
        let (block, index) = self.builder.locate(site)?;
        let origin = self.function().origin(site).implicit();
        let inst = self.function_mut().make_inst(Op::Cell(variable), &[], origin);
        self.builder.insert_aside(block, index, inst);
        Ok(self.function().result(inst).expect("`cell` has a result"))
    }
}

/// The name of each free variable, and whether it is captured.
fn cell_names(function: &Function) -> impl Iterator<Item = (&str, bool)> {
    function.free_variables().map(|it| (function.variable_name(it), function.is_captured(it)))
}

fn cell_named(function: &Function, name: &str) -> Option<Variable> {
    function.variables().find(|&it| {
        let info = function.variable(it);
        info.storage != Storage::Local
            && info.visibility == Visibility::User
            && function.name(info.name) == name
    })
}

fn positional_names(function: &Function) -> Vec<&str> {
    let is_positional =
        |&it: &Variable| function.variable(it).parameter <= Some(ParameterKind::Positional);
    function
        .parameters()
        .into_iter()
        .filter(is_positional)
        .map(|it| function.variable_name(it))
        .collect()
}

/// A definition gives its defaults to the last parameters, whichever those are.
fn check_defaults(
    function: &Function,
    site: Inst,
    old: &Function,
    new: &Function,
) -> Result<(), EditError> {
    let completes_it = |&it: &Inst| {
        function.op(it) == Op::SetFunction(FunctionPart::Defaults)
            && function.result(site) == Some(function.operands(it)[0])
    };
    let Some(setter) = function.all_insts().find(completes_it) else { return Ok(()) };
    let (defaults, names) = (function.operands(setter)[1], positional_names(old));
    let count = match (function.constant_of(defaults), function.defining_inst(defaults)) {
        (Some(Constant::Tuple(items)), _) => items.len(),
        (_, Some(inst)) if function.op(inst) == Op::Tuple => function.operands(inst).len(),
        _ => names.len(),
    };
    if positional_names(new).ends_with(&names[names.len().saturating_sub(count)..]) {
        return Ok(());
    }
    refuse(format!("the defaults of `{}` would go to other parameters", old.info.qualname))
}
