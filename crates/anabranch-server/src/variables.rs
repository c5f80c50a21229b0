//! The variable at a point of a file, with the assignments and the reads that are linked to it.

use anabranch_ir::analysis::{Chains, Def, DefKind, Place, Point};
use anabranch_ir::{Function, FunctionKind, Inst, Op, Role, Span, Storage};

use crate::view::touches;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

/// One place where a variable is named.
pub(crate) struct Occurrence<'m> {
    pub(crate) name: &'m str,
    pub(crate) span: Span,
    pub(crate) access: Access,
    /// For a read, the assignments that can reach it. For an assignment, the reads that it can
    /// reach.
    pub(crate) linked: Vec<Span>,
    /// Some of those are in other functions, where the order of execution is not known.
    pub(crate) is_shared: bool,
    /// The graph has a path on which it is unbound, and a handler for that failure.
    pub(crate) is_probed: bool,
}

fn named(function: &Function, inst: Inst) -> Option<(&str, Place, Access)> {
    let (place, access) = match function.op(inst) {
        Op::Load(it) | Op::LoadBound(it) | Op::LoadScoped(it) | Op::Delete(it) => {
            (Place::Variable(it), Access::Read)
        }
        Op::Store(it) => (Place::Variable(it), Access::Write),
        Op::LoadName(it) | Op::LoadGlobal(it) | Op::DeleteName(it) | Op::DeleteGlobal(it) => {
            (Place::Name(it), Access::Read)
        }
        Op::StoreName(it) | Op::StoreGlobal(it) => (Place::Name(it), Access::Write),
        _ => return None,
    };
    let name = match place {
        Place::Name(name) => function.name(name),
        _ => function.variable_name(place.variable(function)?),
    };
    (place.is_users(function) && function.origin(inst).role != Role::Implicit)
        .then_some((name, place, access))
}

fn insts(function: &Function) -> impl Iterator<Item = Inst> {
    function.blocks().flat_map(|block| function.insts(block)).copied()
}

/// Every function with those around it, the outermost first.
fn nests(module: &Function) -> Vec<Vec<&Function>> {
    let (mut nests, mut index) = (vec![vec![module]], 0);
    while let Some(nest) = nests.get(index).cloned() {
        nests.extend(
            nest[nest.len() - 1].children().iter().map(|child| [&nest[..], &[&**child]].concat()),
        );
        index += 1;
    }
    nests
}

/// The function that holds a variable which the last of a nest names.
fn owner<'m>(nest: &[&'m Function], place: Place, op: Option<Op>) -> &'m Function {
    let function = nest[nest.len() - 1];
    match place {
        Place::Variable(variable) if function.variable(variable).storage == Storage::Free => {
            let has_it = |it: &&Function| {
                it.variables().any(|cell| {
                    it.variable(cell).storage == Storage::Cell
                        && it.variable_name(cell) == function.variable_name(variable)
                })
            };
            nest.iter().copied().rfind(has_it).unwrap_or(function)
        }
        Place::Name(name) => {
            let is_own = function.info.kind == FunctionKind::Class
                && insts(function).any(|it| function.op(it) == Op::StoreName(name));
            if is_own && !matches!(op, Some(Op::LoadGlobal(_) | Op::StoreGlobal(_))) {
                function
            } else {
                nest[0]
            }
        }
        _ => function,
    }
}

fn parameters(function: &Function) -> impl Iterator<Item = (&str, Place, Span)> {
    function
        .parameters()
        .into_iter()
        .map(|it| (function.variable_name(it), Place::Variable(it), function.variable(it).span))
}

pub(crate) fn at(module: &Function, point: (u32, u32)) -> Option<Occurrence<'_>> {
    let nests = nests(module);
    let candidates = nests
        .iter()
        .filter(|it| it.len() == 1 || touches(it[it.len() - 1].info.span, point))
        .flat_map(|nest| {
            let function = nest[nest.len() - 1];
            let accesses = insts(function).filter_map(move |inst| {
                named(function, inst).map(|(name, place, access)| {
                    (function.span(inst), access, nest, name, place, Some(function.op(inst)))
                })
            });
            accesses.chain(
                parameters(function)
                    .map(move |(name, place, span)| (span, Access::Write, nest, name, place, None)),
            )
        });
    // The store of a `def` or an import may span more than its name.
    let is_here = |span: Span, name: &str| {
        touches(span, point)
            && span.line == span.end_line
            && (span.end_column - span.column) as usize <= name.len()
    };
    let (span, access, nest, name, place, op) =
        candidates.filter(|it| is_here(it.0, it.3)).min_by_key(|it| it.1)?;

    let (function, holder) = (nest[nest.len() - 1], owner(nest, place, op));
    let (mut linked, mut is_shared) = (Vec::new(), !std::ptr::eq(function, holder));
    let (is_own, mut is_probed) = (!is_shared, false);
    if is_own {
        let chains = Chains::new(function);
        let is_written = |def: &Def| {
            matches!(def.kind, DefKind::Parameter | DefKind::Assignment)
                && !matches!(
                    def.site,
                    Some(Point::Inst(it)) if function.origin(it).role == Role::Implicit
                )
        };
        // A `finally` body has several copies, which all count.
        let copies = insts(function).filter(|&it| {
            function.span(it) == span
                && named(function, it).is_some_and(|it| (it.1, it.2) == (place, access))
        });
        let reaching: Vec<_> = copies
            .filter(|_| access == Access::Read)
            .flat_map(|it| chains.reaching(it))
            .filter(|it| it.place == place)
            .collect();
        let own = chains
            .definitions_of(place)
            .iter()
            .filter(|it| access == Access::Write && is_written(it) && it.span(function) == span);
        let reads =
            own.flat_map(|&def| chains.uses(def)).filter(|&it| named(function, it).is_some());
        linked.extend(
            reaching
                .iter()
                .filter(|it| is_written(it))
                .map(|it| it.span(function))
                .chain(reads.map(|it| function.span(it))),
        );
        let has_handler =
            ["NameError", "UnboundLocalError"].iter().any(|it| function.find_name(it).is_some())
                && insts(function).any(|it| {
                    function.span(it) == span && function.handler(function.block_of(it)).is_some()
                });
        is_probed = has_handler
            && reaching.iter().any(|it| matches!(it.kind, DefKind::Unbound | DefKind::Deletion));
        is_shared =
            access == Access::Write || reaching.iter().any(|it| it.kind == DefKind::Outside);
    }
    let before = linked.len();
    for nest in
        nests.iter().filter(|it| is_shared && !(is_own && std::ptr::eq(it[it.len() - 1], function)))
    {
        let other = nest[nest.len() - 1];
        let is_linked = |&inst: &Inst| {
            named(other, inst).is_some_and(|it| {
                it.0 == name
                    && it.2 != access
                    && std::ptr::eq(owner(nest, it.1, Some(other.op(inst))), holder)
            })
        };
        linked.extend(insts(other).filter(is_linked).map(|it| other.span(it)));
        linked.extend(
            parameters(other)
                .filter(|it| access == Access::Read && std::ptr::eq(other, holder) && it.0 == name)
                .map(|it| it.2),
        );
    }
    is_shared = linked.len() > before;
    linked.retain(|it| it.is_known());
    linked.sort_unstable();
    linked.dedup();
    Some(Occurrence { name, span, access, linked, is_shared, is_probed })
}
