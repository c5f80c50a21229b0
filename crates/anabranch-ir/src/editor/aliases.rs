//! Replaces values without use lists: note what stands for what, then rewrite all uses at once.

use crate::function::Function;
use crate::ids::Value;

/// For each replaced value, its replacement. It allocates nothing until there is one.
#[derive(Default)]
pub(crate) struct Aliases(Vec<Value>);

impl Aliases {
    #[inline]
    pub(crate) fn replace(&mut self, old: Value, new: Value) {
        if self.0.len() <= old.index() {
            let room = (old.index() + 1).next_power_of_two().max(64);
            self.0.extend((self.0.len()..room).map(Value::from_index));
        }
        self.0[old.index()] = self.resolve(new);
    }

    /// The value that stands for this one in the end.
    #[inline]
    pub(crate) fn resolve(&mut self, mut value: Value) -> Value {
        let next = |table: &[Value], value: Value| *table.get(value.index()).unwrap_or(&value);
        loop {
            let parent = next(&self.0, value);
            if parent == value {
                return value;
            }
            // Halving the path keeps long chains cheap.
            let grandparent = next(&self.0, parent);
            self.0[value.index()] = grandparent;
            value = grandparent;
        }
    }

    pub(crate) fn apply(&mut self, function: &mut Function) {
        if !self.0.is_empty() {
            function.map_uses(|value| self.resolve(value));
        }
    }
}
