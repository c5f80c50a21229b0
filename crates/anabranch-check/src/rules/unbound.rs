//! The rules `unbound` and `possibly-unbound`.

use anabranch_ir::{Storage, Visibility};

use super::Subject;
use crate::accesses::Action;
use crate::finding::Finding;
use crate::flow::Flow;
use crate::rule::Rule;

pub(crate) const UNBOUND: &str = "\
A variable is read or deleted where it has a value on no path, which raises `UnboundLocalError` or
`NameError` whenever the line runs.

An assignment anywhere in a function makes the name local to all of it. `del` unbinds a name, and
so does the end of an `except … as name` clause.

```python
count = 0

def visit():
    count += 1
```

Assign the variable first, or say which one you mean:

```python
count = 0

def visit():
    global count
    count += 1
```
";

pub(crate) const POSSIBLY_UNBOUND: &str = "\
A variable is read or deleted where some path leaves it without a value.

The finding shows such a path. Paths whose conditions contradict each other are left out, so a
variable that is assigned under `if verbose` may be read under a later `if verbose`.

```python
def seconds(amount, unit):
    if unit == 's':
        factor = 1
    elif unit == 'm':
        factor = 60
    return amount * factor
```

Give the variable a value on that path, or end the path:

```python
def seconds(amount, unit):
    if unit == 's':
        factor = 1
    elif unit == 'm':
        factor = 60
    else:
        raise ValueError(unit)
    return amount * factor
```

If a function that never returns ends the path, annotate it with `NoReturn`, or, when it is in
another file, add it to the setting for such functions.
";

pub(crate) fn check(subject: Subject, _: &mut Flow, findings: &mut Vec<Finding>) {
    let Subject { module, scope, function } = subject;
    let mut refined = Flow::default();
    refined.scan(function, |block| module.exits(function, block, |inst| Some((scope, inst))));
    refined.solve_bindings(function, |accesses, slot| match accesses.variable(slot) {
        Some(variable) => {
            let info = function.variable(variable);
            info.parameter.is_none()
                && info.storage != Storage::Free
                && info.visibility != Visibility::Hidden
        }
        None => {
            function.info.kind == anabranch_ir::FunctionKind::Module
                && accesses.has(slot, Action::Write)
                && !module.is_builtin(accesses.name(function, slot))
        }
    });
    for access in &refined.accesses.list {
        if access.action.needs_value() && access.may_be_unbound {
            let name = refined.accesses.name(function, access.slot);
            let (rule, message) = if access.may_be_bound {
                (Rule::PossiblyUnbound, format!("`{name}` may be unbound here"))
            } else {
                (Rule::Unbound, format!("`{name}` is unbound here"))
            };
            findings.push(subject.finding(rule, access.inst, name, message));
        }
    }
}
