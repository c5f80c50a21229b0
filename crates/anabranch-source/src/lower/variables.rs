//! Reads, writes and deletes names, wherever they are kept.

use anabranch_ir::{
    Constant, Name, Op, ParameterKind, Role, Storage, Value, Variable, VariableInfo, Visibility,
};
use ruff_python_ast::{self as ast, Identifier};
use ruff_text_size::TextRange;

use super::Lowerer;
use crate::scopes::{Binding, CLASS_DICT, ScopeId, ScopeKind, SymbolId};

/// Where a symbol is kept, in terms of the function that uses it.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Variable(Variable),
    Global(Name),
    Namespace(Name),
    /// A variable that a name in a class's namespace can hide from a read.
    ScopedVariable(Variable),
    /// Likewise for a global.
    ScopedGlobal(Name),
}

impl Lowerer<'_> {
    pub(super) fn load_name(&mut self, name: &ast::ExprName) -> Value {
        if name.id == "__debug__" {
            return self.constant(name.range, Constant::Bool(true));
        }
        let place = self.place(SymbolId::of(&name.node_index));
        self.load(place, name.range, self.frame.load_role)
    }

    #[inline]
    pub(super) fn load(&mut self, place: Place, range: TextRange, role: Role) -> Value {
        let op = match place {
            Place::Variable(variable) => Op::Load(variable),
            Place::Global(name) => Op::LoadGlobal(name),
            Place::Namespace(name) => Op::LoadName(name),
            Place::ScopedVariable(it) => return self.load_scoped(Op::LoadScoped(it), range, role),
            Place::ScopedGlobal(it) => {
                return self.load_scoped(Op::LoadScopedGlobal(it), range, role);
            }
        };
        self.frame.builder.with_role(role);
        self.value(range, op, &[])
    }

    fn load_scoped(&mut self, op: Op, range: TextRange, role: Role) -> Value {
        let class = self.table[self.frame.host].visible_class;
        let source = match class.and_then(|class| self.table.class_cell(class, CLASS_DICT)) {
            Some(cell) => Op::Load(self.variable(cell)),
            None => Op::Namespace,
        };
        let namespace = self.implicit(range).value(source, &[]);
        self.at(range).with_role(role).value(op, &[namespace])
    }

    pub(super) fn store(&mut self, place: Place, range: TextRange, role: Role, value: Value) {
        let op = match place {
            Place::Variable(variable) | Place::ScopedVariable(variable) => Op::Store(variable),
            Place::Global(name) | Place::ScopedGlobal(name) => Op::StoreGlobal(name),
            Place::Namespace(name) => Op::StoreName(name),
        };
        self.frame.builder.with_role(role);
        self.emit(range, op, &[value]);
    }

    /// Stores in the name that a definition, an import, a clause or a pattern binds.
    pub(super) fn bind(&mut self, name: &Identifier, role: Role, value: Value) {
        let place = self.place(SymbolId::of(&name.node_index));
        self.store(place, name.range, role, value);
    }

    pub(super) fn delete(&mut self, place: Place, range: TextRange, role: Role) {
        let op = match place {
            Place::Variable(variable) | Place::ScopedVariable(variable) => Op::Delete(variable),
            Place::Global(name) | Place::ScopedGlobal(name) => Op::DeleteGlobal(name),
            Place::Namespace(name) => Op::DeleteName(name),
        };
        self.at(range).with_role(role).emit(op, &[]);
    }

    /// The place of a name that the compiler uses in a module or class body, such as `__doc__`.
    pub(super) fn special_place(&mut self, name: &str) -> Place {
        match self.table.find(self.frame.scope, name) {
            Some(symbol) => self.place(symbol),
            None => Place::Namespace(self.function().intern(name)),
        }
    }

    #[inline]
    pub(super) fn place(&mut self, symbol: SymbolId) -> Place {
        match self.places[symbol.index()] {
            Some(place) => place,
            None => {
                let place = self.find_place(symbol);
                *self.places[symbol.index()].insert(place)
            }
        }
    }

    fn find_place(&mut self, id: SymbolId) -> Place {
        let table = self.table;
        let symbol = &table[id];
        let scope = &table[symbol.scope];
        let sees_class = scope.visible_class.is_some();
        if let Binding::Variable(owner) = symbol.binding {
            let variable = if owner == id {
                self.declare(id, if symbol.is_cell { Storage::Cell } else { Storage::Local })
            } else {
                self.variable(owner)
            };
            let is_scoped = match scope.kind {
                ScopeKind::Class => owner != id,
                _ => sees_class && table[owner].is_cell,
            };
            return if is_scoped {
                Place::ScopedVariable(variable)
            } else {
                Place::Variable(variable)
            };
        }
        let name = self.function().intern(&symbol.name);
        match symbol.binding {
            Binding::Namespace => Place::Namespace(name),
            Binding::Global if sees_class => Place::ScopedGlobal(name),
            Binding::Global if self.sees_module_namespace(&symbol.name) => Place::Namespace(name),
            _ => Place::Global(name),
        }
    }

    /// From Python 3.12, a comprehension in a module's body looks names up as that body does.
    fn sees_module_namespace(&self, name: &str) -> bool {
        let is_declared = |it: SymbolId| self.table[it].binding == Binding::DeclaredGlobal;
        self.frame.host == ScopeId::MODULE
            && self.dialect.hides_comprehensions()
            && !self.table.find(ScopeId::MODULE, name).is_some_and(is_declared)
    }

    /// This function's variable for a symbol that it owns or captures.
    pub(super) fn variable(&mut self, owner: SymbolId) -> Variable {
        let (table, host) = (self.table, self.frame.host);
        if table[table[owner].scope].host == host {
            let (Place::Variable(variable) | Place::ScopedVariable(variable)) = self.place(owner)
            else {
                unreachable!("the symbol owns a variable");
            };
            return variable;
        }
        // Free variables are declared first, in the order of the captures.
        let captures = &table[host].captures;
        let index = captures.binary_search_by_key(&&table[owner].name, |&it| &table[it].name);
        Variable::from_index(index.expect("the symbol is captured"))
    }

    pub(super) fn declare(&mut self, id: SymbolId, storage: Storage) -> Variable {
        let symbol = &self.table[id];
        let mut info = VariableInfo::new(self.function().intern(&symbol.name), storage);
        info.visibility = match self.table[symbol.scope].kind {
            _ if symbol.name.starts_with('.') => Visibility::Hidden,
            _ if storage == Storage::Free => Visibility::User,
            ScopeKind::Class => Visibility::Hidden,
            ScopeKind::Comprehension => Visibility::Comprehension,
            _ => Visibility::User,
        };
        self.function().add_variable(info)
    }

    /// Declares a parameter that the compiler adds, and reads it.
    pub(super) fn implicit_parameter(
        &mut self,
        name: &str,
        kind: ParameterKind,
        range: TextRange,
    ) -> Value {
        let variable = self.function().add_parameter(name, kind);
        if name.starts_with('.') {
            self.function().variable_mut(variable).visibility = Visibility::Hidden;
        }
        self.load(Place::Variable(variable), range, Role::Implicit)
    }
}
