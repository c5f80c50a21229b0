//! The rule `undefined-name`.

use anabranch_ir::{Block, Function, FunctionKind, Inst, Op};
use fixedbitset::FixedBitSet;

use super::Subject;
use crate::accesses::{Action, Slot};
use crate::finding::{Finding, Note};
use crate::flow::Flow;
use crate::patterns::{all_insts, global_name, sought_name};
use crate::rule::Rule;

pub(crate) const UNDEFINED_NAME: &str = "\
A name is read that no scope defines, which raises `NameError`.

It is usually a typing mistake or a missing import. A method does not see the names of its class's
body, and a comprehension's variable ends with the comprehension.

```python
def area(radius):
    return math.pi * radius**2
```

Define or import the name:

```python
import math

def area(radius):
    return math.pi * radius**2
```

The rule is silent in a module that has a star import or writes to `globals()`, and under
`except NameError`. Names that a framework injects belong in the setting for extra builtins.
";

pub(crate) fn check(subject: Subject, flow: &Flow, findings: &mut Vec<Finding>) {
    let Subject { module, function, .. } = subject;
    let accesses = &flow.accesses;
    let is_class = function.info.kind == FunctionKind::Class;
    let is_defined = |slot: Slot| {
        let name = accesses.name(function, slot);
        accesses.has(slot, Action::Write)
            || (is_class && matches!(name, "__module__" | "__qualname__"))
            || !module.global_writers(name).is_empty()
            || module.has_hidden_globals()
    };
    let undefined: Vec<_> =
        accesses.unprovided.iter().copied().filter(|&slot| !is_defined(slot)).collect();
    if undefined.is_empty() {
        return;
    }
    let mut probes = Probes::default();
    for access in &accesses.list {
        if access.action.needs_value() && undefined.binary_search(&access.slot).is_ok() {
            let name = accesses.name(function, access.slot);
            if !probes.covers(function, access.inst, name) {
                let message = format!("`{name}` is not defined");
                let mut finding = subject.finding(Rule::UndefinedName, access.inst, name, message);
                finding.related.extend(class_attribute(subject, name));
                findings.push(finding);
            }
        }
    }
}

fn class_attribute(Subject { module, scope, .. }: Subject, name: &str) -> Option<Note> {
    let class = module.class_of(scope)?;
    let body = module.function(class);
    let &store = module.definitions(class).of_name(body.find_name(name)?).first()?;
    Some(Note::new(body.span(store), "assigned in the class body, which nested scopes do not see"))
}

/// Recognises code that expects a global to be missing.
#[derive(Default)]
pub(super) struct Probes<'f> {
    /// The names that the function looks for, as in `"name" in globals()`.
    sought: Option<Vec<&'f str>>,
}

impl<'f> Probes<'f> {
    pub(super) fn covers(&mut self, function: &'f Function, read: Inst, name: &str) -> bool {
        let sought = self.sought.get_or_insert_with(|| {
            let insts = all_insts(function);
            insts.filter_map(|inst| sought_name(function, inst)).collect()
        });
        sought.contains(&name) || is_under_except_name_error(function, function.block_of(read))
    }
}

/// Follows an exception from a block through the clauses that do not match it.
fn is_under_except_name_error(function: &Function, block: Block) -> bool {
    if function.find_name("NameError").is_none() {
        return false;
    }
    let mut seen = FixedBitSet::with_capacity(function.block_count());
    let mut next = function.handler(block);
    while let Some(block) = next.filter(|block| !seen.put(block.index())) {
        let loads_it = |&inst: &Inst| {
            let result = function.result(inst);
            result.and_then(|value| global_name(function, value)) == Some("NameError")
        };
        if function.insts(block).iter().any(loads_it) {
            return true;
        }
        next = match function.terminator(block).map(|inst| function.op(inst)) {
            Some(Op::Branch) => Some(function.edges(block)[1].target),
            _ => function.edges(block).first().map(|edge| edge.target),
        };
    }
    false
}
