//! The rules `unbound` and `possibly-unbound`.

mod slots;

use anabranch_ir::{Block, EdgeKind, Inst, Op, Role, Span};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use self::slots::{is_candidate, slot_traits, starts_unbound};
use super::Subject;
use super::undefined_name::Probes;
use crate::accesses::{Access, Action, Slot};
use crate::body::Body;
use crate::closures::{self, Inlined};
use crate::finding::Finding;
use crate::flow::Flow;
use crate::module::ScopeId;
use crate::routes::Exits;
use crate::rule::Rule;
use crate::search::{Path, Problem, Read, Search};
use crate::witness;

pub(crate) const UNBOUND: &str = "\
A variable is read where it has a value on no path.

The line raises `UnboundLocalError` or `NameError` whenever it runs. An assignment anywhere in a
function makes the name local to all of it. `del` unbinds a name, and so does the end of an
`except … as name` clause.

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
A variable is read where some path leaves it without a value.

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

pub(crate) fn check(subject: Subject, flow: &mut Flow, findings: &mut Vec<Finding>) {
    let Subject { module, scope, function } = subject;
    let body = Body { module, scope, function, origins: None };
    flow.solve_bindings(function, |accesses, slot| starts_unbound(body, accesses, slot));
    let has_candidate = flow.accesses.list.iter().any(|it| is_candidate(body, &flow.accesses, it));
    let cells = closures::cells_in_doubt(body, flow, has_candidate);
    if !cells.is_clear() {
        let Inlined { function, origins, follows_every_call } = closures::inline(body, &cells);
        let body = Body { function: &function, origins: Some(&origins), ..body };
        let mut flow = Flow::default();
        flow.scan(module, &function, |block| Exits::all(&function, block));
        flow.solve_bindings(&function, |accesses, slot| starts_unbound(body, accesses, slot));
        examine(body, &flow, follows_every_call, findings);
    } else if has_candidate {
        examine(body, flow, false, findings);
    }
}

/// Takes a second look, now with what is known of callees, managers and conditions.
fn examine(body: Body, rough: &Flow, follows_closures: bool, findings: &mut Vec<Finding>) {
    let Body { module, function, .. } = body;
    let mut cannot_raise = FixedBitSet::with_capacity(function.block_count());
    for access in rough.accesses.list.iter().filter(|access| access.ends_block) {
        if !is_candidate(body, &rough.accesses, access)
            && !rough.accesses.is_unprovided(access.slot)
        {
            cannot_raise.insert(function.block_of(access.inst).index());
        }
    }
    let mut flow = Flow::default();
    flow.scan(module, function, |block| {
        let mut exits = module.exits(function, block, |inst| body.origin(inst));
        if cannot_raise[block.index()] {
            exits.close(function, block, EdgeKind::Unwind);
        }
        exits
    });
    flow.solve_bindings(function, |accesses, slot| starts_unbound(body, accesses, slot));
    let accesses = &flow.accesses;
    let mut candidates: Vec<_> =
        accesses.list.iter().filter(|it| is_candidate(body, accesses, it)).collect();
    if candidates.is_empty() {
        return;
    }
    candidates.sort_by_key(|access| (function.span(access.inst), access.slot));

    let traits = slot_traits(body, accesses, &candidates, follows_closures);
    // A read is sure to fail only if every copy of it is, as in a `finally` body.
    let sometimes_bound: FxHashSet<(Span, Slot)> = (accesses.list.iter())
        .filter(|it| traits[it.slot.index()].is_doubtful && it.action != Action::Write)
        .filter(|it| it.may_be_bound || traits[it.slot.index()].is_volatile)
        .map(|access| (function.span(access.inst), access.slot))
        .collect();
    let problem = module.settings.path_search.then(|| Problem::new(body, &flow, traits));
    let mut search = problem.as_ref().map(Search::new);
    let mut probes = Probes::default();
    let earlier_findings = findings.len();
    let site = |access: &Access| (function.span(access.inst), access.slot);
    for copies in candidates.chunk_by(|a, b| site(a) == site(b)) {
        let (span, slot) = site(copies[0]);
        let name = accesses.name(function, slot);
        let is_sure = !sometimes_bound.contains(&(span, slot));
        let rule = if is_sure { Rule::Unbound } else { Rule::PossiblyUnbound };
        let is_global = accesses.variable(slot).is_none();
        if !module.settings.rules.contains(rule)
            || (is_global && probes.covers(function, copies[0].inst, name))
            || (is_global && !is_sure && is_trusted(body, copies[0]))
            || function.origin(copies[0].inst).role == Role::Implicit
        {
            continue;
        }
        let mut reads = copies.iter().map(|access| Read { inst: access.inst, slot });
        let found =
            search.as_mut().map(|search| reads.find_map(|read| Some((read, search.find(read)?))));
        // An earlier mistake may be all that keeps a sure one from happening.
        let is_masked = is_sure && findings.len() > earlier_findings;
        if matches!(found, Some(None)) && !is_masked {
            continue;
        }
        let holder = body.origin(copies[0].inst).map_or(body.scope, |(scope, _)| scope);
        let message = message(rule, name, accesses.is_unbound_anywhere(slot), copies[0].action);
        let mut finding = Finding::new(rule, module.function(holder), span, name, message);
        if let Some(problem) = &problem {
            finding.related = witness::related(problem, Read { inst: copies[0].inst, slot });
            if let Some((read, path)) = found.flatten() {
                finding.witness = witness::tell(problem, read, &path);
                finding.witness.retain(|note| !is_sure || note.span != span);
                finding.blocks = blocks_in(body, holder, &path);
            }
        }
        findings.push(finding);
    }
}

/// Whether doubt about a name of a module or class body is left to the author. Such code runs on
/// every import, so what goes wrong there depends on the platform and on what is installed.
fn is_trusted(body: Body, access: &Access) -> bool {
    let function = body.function;
    let (Op::LoadName(name) | Op::DeleteName(name)) = function.op(access.inst) else {
        return false;
    };
    let is_optional =
        |&store: &Inst| matches!(function.origin(store).role, Role::Import | Role::Definition);
    let stores = || body.module.definitions(body.scope).of_name(name).iter();
    // A `del` there tidies up after a loop over a table.
    body.origins.is_none() && (access.action == Action::Delete || stores().all(is_optional))
}

fn message(rule: Rule, name: &str, is_deleted: bool, action: Action) -> String {
    let verb = if action == Action::Delete { "deleted" } else { "read" };
    match rule {
        Rule::Unbound if is_deleted => format!("`{name}` is unbound when it is {verb}"),
        Rule::Unbound => format!("`{name}` is {verb} before it is assigned"),
        _ => format!("`{name}` may be unbound when it is {verb}"),
    }
}

/// The blocks of one function of the file that a path goes through, since it last entered it.
fn blocks_in(body: Body, holder: ScopeId, path: &Path) -> Vec<Block> {
    let mut blocks = Vec::new();
    for step in path.steps.iter().filter(|_| path.is_complete) {
        let origins = body.function.insts(step.block).iter().filter_map(|&inst| body.origin(inst));
        for (_, inst) in origins.filter(|&(scope, _)| scope == holder) {
            let original = body.module.function(holder);
            let block = original.block_of(inst);
            if original.insts(block)[0] == inst {
                if block == Block::ENTRY {
                    blocks.clear();
                }
                blocks.push(block);
            }
        }
    }
    blocks
}
