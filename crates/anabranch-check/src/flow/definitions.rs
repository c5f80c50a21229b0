//! Where a function's variables, names and block parameters get their values.

use anabranch_ir::{Child, Function, FunctionPart, Inst, Name, Op, Value, Variable};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::patterns::{class_body, producer};

#[derive(Default)]
pub(crate) struct Definitions {
    variables: Vec<SmallVec<[Inst; 2]>>,
    names: Vec<SmallVec<[Inst; 2]>>,
    arguments: FxHashMap<Value, SmallVec<[Value; 2]>>,
    children: Vec<Made>,
    /// Each copy of a `finally` body makes its functions again. These are all but the last.
    copies: FxHashMap<Child, Vec<Made>>,
    /// The displays that get more items after they are made.
    extended: FxHashSet<Value>,
    /// In the order of the signature.
    pub(crate) parameters: Vec<Variable>,
    pub(crate) deleted_names: Vec<Name>,
    pub(crate) star_imports: Vec<Inst>,
}

/// How a nested function comes to be.
#[derive(Clone, Copy, Default)]
pub(crate) struct Made {
    pub(crate) function: Option<Inst>,
    /// The call that builds a class from it.
    pub(crate) class: Option<Inst>,
    pub(crate) defaults: Option<Value>,
    pub(crate) keyword_defaults: Option<Value>,
}

impl Definitions {
    pub(super) fn new(function: &Function) -> Self {
        let lists = |count| (0..count).map(|_| SmallVec::new()).collect();
        let mut found = Self {
            variables: lists(function.variable_count()),
            names: lists(function.name_count()),
            children: vec![Made::default(); function.children().len()],
            parameters: function.parameters(),
            ..Self::default()
        };
        for block in function.blocks() {
            function.insts(block).iter().for_each(|&inst| found.add(function, inst));
            for edge in function.edges(block) {
                let parameters = function.block_parameters(edge.target);
                for (&parameter, &argument) in parameters.iter().zip(function.arguments(edge)) {
                    found.arguments.entry(parameter).or_default().push(argument);
                }
            }
        }
        found
    }

    #[inline]
    fn add(&mut self, function: &Function, inst: Inst) {
        match function.op(inst) {
            Op::Store(variable) => self.variables[variable.index()].push(inst),
            Op::StoreName(name) | Op::StoreGlobal(name) => self.names[name.index()].push(inst),
            Op::DeleteName(name) | Op::DeleteGlobal(name) => self.deleted_names.push(name),
            Op::ImportStar => self.star_imports.push(inst),
            Op::ListAppend | Op::ListExtend | Op::SetAdd | Op::SetUpdate => {
                self.extended.insert(function.operands(inst)[0]);
            }
            Op::SetItem | Op::DictUpdate => _ = self.extended.insert(function.operands(inst)[0]),
            Op::MakeFunction(child) => {
                let made = Made { function: Some(inst), ..Made::default() };
                let earlier = std::mem::replace(&mut self.children[child.index()], made);
                if earlier.function.is_some() {
                    self.copies.entry(child).or_default().push(earlier);
                }
            }
            Op::SetFunction(part) => {
                if let &[made, value] = function.operands(inst)
                    && let Some((Op::MakeFunction(child), _)) = producer(function, made)
                {
                    let made = &mut self.children[child.index()];
                    match part {
                        FunctionPart::Defaults => made.defaults = Some(value),
                        FunctionPart::KeywordDefaults => made.keyword_defaults = Some(value),
                        _ => {}
                    }
                }
            }
            Op::Call(_) => {
                if let Some(body) = class_body(function, inst) {
                    self.children[body.index()].class = Some(inst);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn of_variable(&self, variable: Variable) -> &[Inst] {
        &self.variables[variable.index()]
    }

    pub(crate) fn of_name(&self, name: Name) -> &[Inst] {
        &self.names[name.index()]
    }

    /// What the edges pass to a block's parameter.
    pub(crate) fn of_parameter(&self, parameter: Value) -> &[Value] {
        self.arguments.get(&parameter).map_or(&[], |arguments| arguments)
    }

    pub(super) fn of_child(&self, child: Child) -> Made {
        self.children[child.index()]
    }

    pub(super) fn copies_of_child(&self, child: Child) -> impl Iterator<Item = Made> {
        self.copies.get(&child).into_iter().flatten().copied().chain([self.of_child(child)])
    }

    /// Whether later instructions add to a display.
    pub(crate) fn is_extended(&self, display: Value) -> bool {
        self.extended.contains(&display)
    }
}
