//! What a value can be, as far as the file's imports and definitions tell.

use anabranch_ir::{Constant, Execution, Inst, Op, Value, Variable};
use smallvec::{SmallVec, smallvec};

use super::{Module, ScopeId};
use crate::library;
use crate::patterns::{all_insts, class_body, global_name, producer};

/// How many values one question may look at. It also ends cycles.
const FUEL: u32 = 48;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Referent {
    Unknown,
    /// Something from another module, by its [path](crate::library).
    External(String),
    Function(ScopeId),
    /// A method of `self`, which a subclass may override.
    VirtualMethod(ScopeId),
    /// A generator function under `contextmanager` or `asynccontextmanager`.
    ManagerFunction(ScopeId),
    /// What calling a [`Referent::ManagerFunction`] gives.
    Manager(ScopeId),
    /// What calling a generator or coroutine function gives.
    Suspended(ScopeId),
    /// A class, by its body.
    Class(ScopeId),
    Instance(ScopeId),
    /// The first parameter of a method.
    Receiver(ScopeId),
}

/// Everything that a value can be, but `None`, which can be neither called nor entered.
pub(crate) type Referents = SmallVec<[Referent; 2]>;

impl Module<'_> {
    pub(crate) fn resolve(&self, scope: ScopeId, value: Value) -> Referents {
        Resolver { module: self, fuel: FUEL }.value(scope, value)
    }

    /// The path of a value that is surely one thing from another module.
    pub(crate) fn external_path(&self, scope: ScopeId, value: Value) -> Option<String> {
        let mut referents = self.resolve(scope, value);
        match referents.pop()? {
            Referent::External(path) if referents.is_empty() => Some(path),
            _ => None,
        }
    }

    /// A callee as it is written, if it is a dotted name.
    pub(crate) fn spelling(&self, scope: ScopeId, mut value: Value) -> Option<String> {
        let function = self.function(scope);
        let mut parts = Vec::new();
        while let (Op::GetAttr(name), operands) = producer(function, value)? {
            parts.push(function.name(name));
            value = operands[0];
        }
        let variable = producer(function, value)?.0.variable();
        let root = variable.map(|variable| function.variable_name(variable));
        parts.extend(root.or_else(|| global_name(function, value)));
        parts.reverse();
        Some(parts.join("."))
    }
}

struct Resolver<'m, 'a> {
    module: &'m Module<'a>,
    fuel: u32,
}

fn one(referent: Referent) -> Referents {
    smallvec![referent]
}

impl Resolver<'_, '_> {
    fn union<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut resolve: impl FnMut(&mut Self, T) -> Referents,
    ) -> Referents {
        let mut all = Referents::new();
        for item in items {
            let is_spent = self.fuel == 0;
            for referent in resolve(self, item) {
                if !all.contains(&referent) {
                    all.push(referent);
                }
            }
            if is_spent {
                all.push(Referent::Unknown);
                break;
            }
        }
        all
    }

    fn stored(&mut self, scope: ScopeId, stores: &[Inst]) -> Referents {
        let function = self.module.function(scope);
        self.union(stores, |this, &store| this.value(scope, function.operands(store)[0]))
    }

    fn value(&mut self, scope: ScopeId, value: Value) -> Referents {
        let Some(fuel) = self.fuel.checked_sub(1) else { return one(Referent::Unknown) };
        self.fuel = fuel;
        let module = self.module;
        let function = module.function(scope);
        let Some(inst) = function.defining_inst(value) else {
            let arguments = module.definitions(scope).arguments.get(&value);
            let others = arguments.into_iter().flatten().filter(|&&argument| argument != value);
            return self.union(others, |this, &argument| this.value(scope, argument));
        };
        let operands = function.operands(inst);
        match function.op(inst) {
            Op::Const(constant) if *function.constant(constant) == Constant::None => smallvec![],
            Op::Load(variable) | Op::LoadBound(variable) => self.variable(scope, variable),
            Op::LoadName(name)
                if scope != ScopeId::TOP && !module.definitions(scope).of_name(name).is_empty() =>
            {
                self.stored(scope, module.definitions(scope).of_name(name))
            }
            Op::LoadName(name) | Op::LoadGlobal(name) => self.global(function.name(name)),
            Op::Import(name, _) => {
                let mut path = function.name(name);
                if function.constant_of(operands[1]) == Some(&Constant::None) {
                    path = path.split('.').next().unwrap_or(path);
                }
                let is_relative = function.constant_of(operands[0]) != Some(&Constant::Int(0));
                one(Referent::External(if is_relative { format!(".{path}") } else { path.into() }))
            }
            Op::ImportFrom(name) | Op::GetAttr(name) => {
                self.attribute(scope, operands[0], function.name(name))
            }
            Op::GetSpecial(method) => self.attribute(scope, operands[0], method.word()),
            Op::MakeFunction(child) => one(Referent::Function(module.child(scope, child))),
            Op::Call(_) | Op::CallSpread => match class_body(function, inst) {
                Some(body) => one(Referent::Class(module.child(scope, body))),
                None => {
                    let callees = self.value(scope, operands[0]);
                    self.union(callees, |this, callee| this.result(scope, callee, &operands[1..]))
                }
            },
            _ => one(Referent::Unknown),
        }
    }

    fn global(&mut self, name: &str) -> Referents {
        match self.module.top_level_stores(name) {
            [] if library::BUILTINS.contains(name) => {
                one(Referent::External(format!("builtins.{name}")))
            }
            [] => one(Referent::Unknown),
            stores => self.stored(ScopeId::TOP, stores),
        }
    }

    fn variable(&mut self, scope: ScopeId, variable: Variable) -> Referents {
        let module = self.module;
        let Some((scope, variable)) = module.owner(scope, variable) else {
            return one(Referent::Unknown);
        };
        let function = module.function(scope);
        let mut referents = self.stored(scope, module.definitions(scope).of_variable(variable));
        let info = function.variable(variable);
        if info.parameter.is_some() {
            let class = module.class_of(scope).filter(|_| module.is_receiver(scope, variable));
            let label = info.label.map_or("", |label| function.name(label));
            referents.push(match class {
                Some(class) => Referent::Receiver(class),
                None if label.ends_with("ArgumentParser") => {
                    Referent::External("argparse.ArgumentParser()".into())
                }
                None => Referent::Unknown,
            });
        }
        referents
    }

    fn attribute(&mut self, scope: ScopeId, object: Value, name: &str) -> Referents {
        let objects = self.value(scope, object);
        self.union(objects, |this, object| match object {
            Referent::External(path) => one(Referent::External(format!("{path}.{name}"))),
            Referent::Class(class) | Referent::Instance(class) => {
                this.member(class, name).unwrap_or_else(|| one(Referent::Unknown))
            }
            Referent::Receiver(class) => {
                // What a mixin lacks comes from the class that it is mixed into.
                let class_name = &this.module.function(class).info.name;
                let members = this.member(class, name);
                let inherited = || one(Referent::External(format!("{class_name}().{name}")));
                let overridable = |member| match member {
                    Referent::Function(method) => Referent::VirtualMethod(method),
                    other => other,
                };
                members.unwrap_or_else(inherited).into_iter().map(overridable).collect()
            }
            Referent::Manager(_) if name.ends_with("exit__") => one(object),
            _ => one(Referent::Unknown),
        })
    }

    fn member(&mut self, class: ScopeId, name: &str) -> Option<Referents> {
        let module = self.module;
        let own = module.function(class).find_name(name);
        let stores = own.map_or(&[][..], |name| module.definitions(class).of_name(name));
        if !stores.is_empty() {
            return Some(self.stored(class, stores));
        }
        let (outer, bases) = module.bases(class)?;
        bases.iter().find_map(|&base| match self.value(outer, base).as_slice() {
            &[Referent::Class(base)] => self.member(base, name),
            [Referent::External(path)] if path == "builtins.object" => None,
            [Referent::External(path)] => Some(one(Referent::External(format!("{path}().{name}")))),
            _ => Some(one(Referent::Unknown)),
        })
    }

    fn result(&mut self, scope: ScopeId, callee: Referent, arguments: &[Value]) -> Referents {
        match callee {
            Referent::External(path) => {
                let makes_manager = matches!(
                    path.as_str(),
                    "contextlib.contextmanager" | "contextlib.asynccontextmanager"
                );
                if let &[argument] = arguments
                    && (makes_manager || library::is_transparent_decorator(&path))
                    && !(path == "functools.wraps" || self.is_constant(scope, argument))
                {
                    let wrap = |decorated| match decorated {
                        Referent::Function(body) if makes_manager => {
                            Referent::ManagerFunction(body)
                        }
                        other => other,
                    };
                    return self.value(scope, argument).into_iter().map(wrap).collect();
                }
                one(Referent::External(path + "()"))
            }
            Referent::Class(class) => one(Referent::Instance(class)),
            Referent::ManagerFunction(body) => one(Referent::Manager(body)),
            Referent::Function(body) | Referent::VirtualMethod(body) => {
                let function = self.module.function(body);
                if function.info.execution != Execution::Plain {
                    return one(Referent::Suspended(body));
                }
                let returns = all_insts(function).filter(|&inst| function.op(inst) == Op::Return);
                self.union(returns, |this, inst| this.value(body, function.operands(inst)[0]))
            }
            _ => one(Referent::Unknown),
        }
    }

    fn is_constant(&self, scope: ScopeId, value: Value) -> bool {
        self.module.function(scope).constant_of(value).is_some()
    }
}
