//! The rule `dead-store`.

use anabranch_ir::{Function, Op, Role, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Subject;
use super::unused::{chose_signature, excused_variables, is_accountable, stores_none};
use crate::accesses::{Access, Action, Slot};
use crate::finding::{Finding, Note};
use crate::flow::Flow;
use crate::rule::Rule;

pub(crate) const DEAD_STORE: &str = "\
A stored value is overwritten or dropped before any read.

The variable is used elsewhere, so this is easy to overlook. An argument that the function
overwrites before it looks at it counts too.

```python
def clean(text):
    result = text.strip()
    result = text.lower()
    return result
```

Use the value, or do not store it:

```python
def clean(text):
    result = text.strip()
    result = result.lower()
    return result
```

The rule passes over `= None`, and over the variables and targets that `unused-variable` does.
";

pub(crate) fn check(subject: Subject, flow: &Flow, findings: &mut Vec<Finding>) {
    let Subject { module, function, .. } = subject;
    let accesses = &flow.accesses;
    let counts = |slot| {
        accesses.is_used(slot)
            && accesses.variable(slot).is_some_and(|variable| is_accountable(function, variable))
    };
    let dead: Vec<_> = (accesses.list.iter())
        .filter(|access| !access.live_after && access.action == Action::Write)
        .filter(|store| counts(store.slot) && is_meant_to_be_read(function, store))
        .collect();
    let overwritten: Vec<_> = (function.variables())
        .filter(|&variable| function.variable(variable).parameter.is_some())
        .filter(|&variable| !flow.is_live_on_entry(variable.into()) && counts(variable.into()))
        .collect();
    if (dead.is_empty() && overwritten.is_empty())
        || !module.settings.rules.contains(Rule::DeadStore)
    {
        return;
    }

    let excused = excused_variables(function, flow);
    let mut live_copies = FxHashSet::default();
    let mut stores = FxHashMap::<Slot, Vec<Span>>::default();
    for store in accesses.list.iter().filter(|access| access.action == Action::Write) {
        stores.entry(store.slot).or_default().push(function.span(store.inst));
        if store.live_after {
            live_copies.insert(function.span(store.inst));
        }
    }
    stores.values_mut().for_each(|spans| spans.sort_unstable());
    let next_store = |slot: Slot, after: Span| {
        let spans = stores.get(&slot)?;
        let &next = spans.get(spans.partition_point(|&span| span <= after))?;
        Some(Note::new(next, "assigned again here"))
    };

    for store in dead {
        let span = function.span(store.inst);
        if !excused[store.slot.index()] && !live_copies.contains(&span) {
            let name = accesses.name(function, store.slot);
            let message = format!("the value assigned to `{name}` is never read");
            let mut finding = subject.finding(Rule::DeadStore, store.inst, name, message);
            finding.related.extend(next_store(store.slot, span));
            findings.push(finding);
        }
    }
    for variable in overwritten {
        if !module.is_receiver(subject.scope, variable) && chose_signature(subject) {
            let (span, name) = (function.variable(variable).span, function.variable_name(variable));
            let message = format!("the argument `{name}` is overwritten before it is read");
            let mut finding = Finding::new(Rule::DeadStore, function, span, name, message);
            finding.related.extend(next_store(variable.into(), span));
            findings.push(finding);
        }
    }
}

fn is_meant_to_be_read(function: &Function, store: &Access) -> bool {
    match function.origin(store.inst).role {
        Role::Plain | Role::Walrus => !stores_none(function, store.inst),
        // `items += more` changes the list itself, which others may see. Constants change nothing.
        Role::Augmented => {
            let update = function.defining_inst(function.operands(store.inst)[0]);
            update.is_some_and(|update| {
                matches!(function.op(update), Op::InPlace(_))
                    && function.constant_of(function.operands(update)[1]).is_some_and(|step| {
                        matches!(
                            step,
                            anabranch_ir::Constant::Int(_) | anabranch_ir::Constant::Str(_)
                        )
                    })
            })
        }
        _ => false,
    }
}
