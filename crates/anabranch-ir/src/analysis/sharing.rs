//! Finds a function's places, and which of them other code can read or write.

use rustc_hash::FxHashMap;

use super::bit_set::BitSet;
use super::places::{Content, Numbering, Outside, Place, Places, instructions};
use crate::{Function, FunctionKind, Op, Storage};

/// The builtins through which a module or class body can read all of its names.
const NAMESPACE_READERS: [&str; 6] = ["globals", "locals", "vars", "dir", "eval", "exec"];

impl<'a> Places<'a> {
    pub(super) fn new(function: &'a Function) -> Self {
        let mut places = Self {
            function,
            numbering: Numbering::new(function),
            on_entry: Vec::new(),
            names: BitSet::new(),
            shared: BitSet::new(),
            written_by_nested: BitSet::new(),
            during_call: Outside::default(),
            during_import_star: Outside::default(),
            maybe_unbound: function.maybe_unbound_values(),
        };
        places.find_variables();
        if matches!(function.info.kind, FunctionKind::Module | FunctionKind::Class) {
            places.find_names();
        }
        places.find_nested_accesses();
        places.during_call.reads.unite(&places.shared);
        places.on_entry.extend(
            places.names.iter().map(|index| (places.numbering.place(index), Content::Unbound)),
        );
        places.during_import_star = places.during_call.clone();
        places.during_import_star.writes.unite(&places.names);
        places
    }

    fn find_variables(&mut self) {
        for variable in self.function.variables() {
            let Some(place) = self.slot(variable) else { continue };
            let (info, index) = (self.function.variable(variable), self.index(place));
            self.during_call.reads.set(index, info.pinned);
            self.shared.set(index, info.storage != Storage::Local);
            let content = if info.storage == Storage::Free {
                // The enclosing function and its other closures are out of sight.
                self.during_call.writes.insert(index);
                self.during_call.deletes.insert(index);
                Content::Either
            } else if info.parameter.is_some() {
                Content::Bound
            } else {
                Content::Unbound
            };
            self.on_entry.push((place, content));
        }
    }

    fn find_names(&mut self) {
        let function = self.function;
        let is_module = function.info.kind == FunctionKind::Module;
        let mut reads_all = false;
        for op in operations(function) {
            let name = match op {
                Op::StoreName(name) | Op::DeleteName(name) => name,
                Op::StoreGlobal(name) | Op::DeleteGlobal(name) if is_module => name,
                Op::LoadName(name) | Op::LoadGlobal(name) => {
                    reads_all |= NAMESPACE_READERS.contains(&function.name(name));
                    continue;
                }
                _ => {
                    reads_all |= op == Op::Namespace;
                    continue;
                }
            };
            self.names.insert(self.index(Place::Name(name)));
        }
        if reads_all {
            self.during_call.reads.unite(&self.names);
        }
    }

    /// Notes what nested functions do to this one's cells and, for a module, to its names.
    fn find_nested_accesses(&mut self) {
        let function = self.function;
        let mut cells = FxHashMap::<&str, BitSet>::default();
        for variable in function.variables() {
            if function.variable(variable).storage == Storage::Cell {
                cells.entry(function.variable_name(variable)).or_default().insert(variable.index());
            }
        }
        if cells.is_empty() && function.info.kind != FunctionKind::Module {
            return;
        }
        for nested in function.descendants() {
            for op in operations(nested) {
                let targets = match op {
                    Op::Store(variable)
                    | Op::Delete(variable)
                    | Op::Clear(variable)
                    | Op::Restore(variable)
                        if nested.variable(variable).storage == Storage::Free =>
                    {
                        cells.get(nested.variable_name(variable)).cloned().unwrap_or_default()
                    }
                    Op::StoreGlobal(name) | Op::DeleteGlobal(name) => self.adopt(nested.name(name)),
                    Op::LoadGlobal(name) | Op::LoadName(name) | Op::LoadScopedGlobal(name) => {
                        let read = match nested.name(name) {
                            "globals" | "eval" | "exec" => self.names.clone(),
                            text => self.globals_named(text),
                        };
                        if function.info.kind == FunctionKind::Module {
                            self.shared.unite(&read);
                        }
                        continue;
                    }
                    _ => continue,
                };
                self.shared.unite(&targets);
                self.written_by_nested.unite(&targets);
                self.during_call.writes.unite(&targets);
                if !matches!(op, Op::Store(_) | Op::StoreGlobal(_)) {
                    self.during_call.deletes.unite(&targets);
                }
            }
        }
    }

    /// Tracks a global that a nested function writes, if this is a module that mentions it.
    fn adopt(&mut self, text: &str) -> BitSet {
        if self.function.info.kind == FunctionKind::Module
            && let Some(name) = self.function.find_name(text)
        {
            self.names.insert(self.index(Place::Name(name)));
        }
        self.globals_named(text)
    }

    fn globals_named(&self, text: &str) -> BitSet {
        let place = self.function.find_name(text).and_then(|name| self.global(name));
        place.map(|place| self.index(place)).into_iter().collect()
    }
}

fn operations(function: &Function) -> impl Iterator<Item = Op> {
    instructions(function).map(|inst| function.op(inst))
}
