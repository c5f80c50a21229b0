//! Code that defines globals by reflection.

use anabranch_ir::{Function, Inst, Op, Value};

use crate::flow::patterns::{
    global_name, method_call, only_reads, positional, producer, spelled_name, string_constant,
};
use crate::flow::{ScopeId, Scopes};

/// A function that mentions none of these has no definer.
const MARKS: [&str; 10] = [
    "gettext",
    "globals",
    "vars",
    "locals",
    "exec",
    "modules",
    "global_enum",
    "_convert_",
    "builtins",
    "__builtins__",
];

/// How many assignments and attributes a namespace is followed through.
const MAX_DEPTH: u32 = 4;

/// An instruction that may define a global which no assignment shows.
#[derive(Clone, Copy)]
pub(crate) struct Definer<'a> {
    pub(crate) scope: ScopeId,
    pub(crate) inst: Inst,
    /// The name, if it is a constant.
    pub(crate) name: Option<&'a str>,
    /// It only hands the namespace to a call, as this operand.
    pub(crate) operand: Option<u16>,
}

pub(crate) fn definers<'a>(scopes: &Scopes<'a>) -> Vec<Definer<'a>> {
    let mut found = Vec::new();
    let marks = MARKS.map(|mark| Some(mark).filter(|mark| scopes.may_have_text(mark)));
    for scope in scopes.ids() {
        let function = scopes.function(scope);
        if marks.iter().flatten().any(|mark| function.find_name(mark).is_some()) {
            let mut finder = Finder { scopes, scope, function, found: &mut found };
            function.all_insts().for_each(|inst| finder.look_at(inst));
        }
    }
    found
}

struct Finder<'f, 'a> {
    scopes: &'f Scopes<'a>,
    scope: ScopeId,
    function: &'a Function,
    found: &'f mut Vec<Definer<'a>>,
}

/// What a value is of the globals.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Handle {
    Dict,
    Module,
}

impl<'a> Finder<'_, 'a> {
    fn is_builtin(&self, value: Value, names: &[&str]) -> bool {
        let name = global_name(self.function, value);
        name.is_some_and(|it| {
            names.contains(&it) && self.scopes.stores(ScopeId::TOP, it).is_empty()
        })
    }

    fn handle(&self, value: Value, depth: u32) -> Option<Handle> {
        let (function, is_top) = (self.function, self.scope == ScopeId::TOP);
        let inner = |value| (depth < MAX_DEPTH).then(|| self.handle(value, depth + 1)).flatten();
        let stored =
            |stores: &[Inst]| stores.iter().take(4).find_map(|&it| inner(function.operands(it)[0]));
        let definitions = || self.scopes.definitions(self.scope);
        let Some(made) = producer(function, value) else {
            return definitions().of_parameter(value).iter().take(4).find_map(|&it| inner(it));
        };
        match made {
            (Op::Call(_), &[callee]) => {
                let names: &[_] =
                    if is_top { &["globals", "vars", "locals"] } else { &["globals"] };
                self.is_builtin(callee, names).then_some(Handle::Dict)
            }
            (Op::Call(_), &[callee, of]) if self.is_builtin(callee, &["vars"]) => {
                inner(of).map(|_| Handle::Dict)
            }
            (Op::GetAttr(name), &[of]) if function.name(name) == "__dict__" => {
                inner(of).map(|_| Handle::Dict)
            }
            (Op::GetItem, &[modules, key])
                if spelled_name(function, modules) == Some("modules") =>
            {
                (global_name(function, key) == Some("__name__")).then_some(Handle::Module)
            }
            (Op::Load(variable), _) => stored(definitions().of_variable(variable)),
            (Op::LoadName(name) | Op::LoadGlobal(name), _) => match function.name(name) {
                "builtins" => Some(Handle::Module),
                "__builtins__" => Some(Handle::Dict),
                _ => stored(definitions().of_name(name)),
            },
            _ => None,
        }
    }

    fn add(&mut self, inst: Inst, name: Option<&'a str>) {
        self.found.push(Definer { scope: self.scope, inst, name, operand: None });
    }

    fn look_at(&mut self, inst: Inst) {
        let function = self.function;
        let operands = function.operands(inst);
        let is = |value, handle| self.handle(value, 0) == Some(handle);
        match (function.op(inst), operands) {
            (Op::SetItem, &[dict, key, _]) if is(dict, Handle::Dict) => {
                self.add(inst, string_constant(function, key))
            }
            (Op::SetAttr(name), &[module, _]) if is(module, Handle::Module) => {
                self.add(inst, Some(function.name(name)))
            }
            (Op::Call(_) | Op::CallSpread, _) => self.look_at_call(inst),
            // A global or an attribute lets other functions at it.
            (Op::StoreName(name) | Op::StoreGlobal(name), &[value])
                if self.handle(value, 0).is_some() =>
            {
                let mut others = self.scopes.ids().filter(|&it| it != self.scope);
                let is_builtins = matches!(function.name(name), "builtins" | "__builtins__");
                if !is_builtins
                    && others
                        .any(|it| self.scopes.function(it).find_name(function.name(name)).is_some())
                {
                    self.add(inst, None);
                }
            }
            (Op::Store(variable), &[value])
                if function.variable(variable).storage != anabranch_ir::Storage::Local =>
            {
                self.handle(value, 0).into_iter().for_each(|_| self.add(inst, None));
            }
            // Spread arguments and defaults are displays too.
            (Op::Tuple | Op::List | Op::ListAppend | Op::Dict | Op::Return | Op::Yield, _)
                if operands.iter().any(|&it| is(it, Handle::Dict)) =>
            {
                self.add(inst, None)
            }
            (Op::SetAttr(name), _) if function.name(name) == "__builtins__" => {}
            (Op::SetAttr(_) | Op::InPlace(_), [.., value] | [value, ..])
                if is(*value, Handle::Dict) =>
            {
                self.add(inst, None)
            }
            _ => {}
        }
    }

    /// Whether a call is of a function of the file that only reads one of its arguments.
    fn only_looks_at(&self, call: Inst, index: usize) -> bool {
        let name = global_name(self.function, self.function.operands(call)[0]);
        let Some(&[scope]) = name.map(|it| self.scopes.named(it)) else { return false };
        let callee = self.scopes.function(scope);
        let is_read = |load| {
            self.scopes.users(scope).after(callee, load).is_some_and(|it| only_reads(callee, it))
        };
        positional(self.function, call).is_some()
            && callee.parameters().get(index).is_some_and(|&it| {
                callee.variable(it).storage == anabranch_ir::Storage::Local
                    && callee.variable(it).parameter
                        < Some(anabranch_ir::ParameterKind::VarPositional)
                    && callee
                        .all_insts()
                        .filter(|&load| callee.op(load) == Op::Load(it))
                        .all(is_read)
            })
    }

    fn look_at_call(&mut self, call: Inst) {
        let function = self.function;
        let (&callee, arguments) =
            function.operands(call).split_first().expect("a call has a callee");
        let first = arguments.first().and_then(|&it| self.handle(it, 0));
        let second = arguments.get(1).and_then(|&it| string_constant(function, it));
        if let Some((receiver, method)) = method_call(function, call)
            && self.handle(receiver, 0) == Some(Handle::Dict)
        {
            return match (method, function.op(call), positional(function, call)) {
                ("update", Op::Call(names), Some([])) => {
                    function
                        .names(names)
                        .iter()
                        .for_each(|&it| self.add(call, Some(function.name(it))));
                }
                ("setdefault" | "__setitem__", _, Some(&[key, ..])) => {
                    self.add(call, string_constant(function, key))
                }
                ("update" | "setdefault" | "__setitem__", ..) => self.add(call, None),
                _ => {}
            };
        }
        let runs_here = self.scope == ScopeId::TOP
            && arguments.len() == 1
            && self.is_builtin(callee, &["exec"]);
        // The last two are how `enum` exports members.
        if runs_here || matches!(spelled_name(function, callee), Some("global_enum" | "_convert_"))
        {
            self.add(call, None);
        } else if spelled_name(function, callee) == Some("install")
            && function.find_name("gettext").is_some()
        {
            self.add(call, Some("_"));
        } else if first == Some(Handle::Module) && self.is_builtin(callee, &["setattr"]) {
            self.add(call, second);
        } else if !only_reads(function, call) && function.op(call) != Op::CallSpread {
            let handed = arguments.iter().position(|&it| self.handle(it, 0).is_some());
            let handed = handed.filter(|&index| !self.only_looks_at(call, index));
            let operand = handed.map(|index| index as u16 + 1);
            self.found.extend(operand.map(|_| Definer {
                scope: self.scope,
                inst: call,
                name: None,
                operand,
            }));
        }
    }
}
