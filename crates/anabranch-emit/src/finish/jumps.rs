//! Leaves only the control flow that Python has, nested no deeper than it allows.

use anabranch_graph::regions::{Exits, Label, Region, Sequence, Test, Tree, with_stack};
use anabranch_ir::Constant;
use anabranch_ir::regions::{Code, Detail};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lifetimes::end_lifetimes;
use super::statements;
use crate::syntax::{Stmt, StmtKind};
use crate::write::{Atom, Mode, Py, Writer, join_chains};

/// The parser allows 100 levels of indentation, of which guards for flags may take 48.
const DEEPEST_KEPT: u32 = 90;
const DEEPEST_FLATTENED: u32 = 24;
/// So many `elif`s count as one level, since each is a level of the compiler's recursion.
const ELIFS_PER_LEVEL: u32 = 4;

pub(super) fn remove(
    writer: &mut Writer<'_>,
    regions: Vec<Region<Py>>,
    drafted: &Tree<Code>,
) -> Vec<Stmt> {
    let mut tree = Tree {
        body: Sequence(regions),
        flags: drafted.flags.clone(),
        label_count: drafted.label_count,
    };
    let mut end = None;
    if tree.body.iter().any(|it| it.sequences().next().is_some() || matches!(it, Region::Label(_)))
    {
        tree.spell_out_tests(&has_statements);
        end = (!writer.has_returns()).then(|| jump_to_end(&mut tree));
        let mut body = std::mem::take(&mut tree.body);
        let elif = if writer.unit.options.is_for_text { 0 } else { 1 };
        let deepest = if depth(&body, elif) > DEEPEST_KEPT * ELIFS_PER_LEVEL {
            DEEPEST_FLATTENED * ELIFS_PER_LEVEL
        } else {
            u32::MAX
        };
        simplify(&mut tree, &mut body, deepest);
        tree.body = body;
        if end.is_none() {
            return_at_once(&mut tree.body);
        }
        if leaves_finalbody(&tree.body) {
            writer.wanted.detail = writer.wanted.detail.max(Detail::Exact);
            return Vec::new();
        }
    }
    if writer.mode != Mode::Annotation {
        end_lifetimes(&mut tree.body, &|id| writer.is_owning(id));
    }
    tree.remove_jumps(Exits::Keep, end);
    // It makes a difference to the code only where several ways meet at it.
    let follows_choice =
        tree.body.iter().rev().nth(1).is_some_and(|it| it.sequences().next().is_some());
    let is_said = writer.says_last_return && follows_choice;
    tree.body.pop_if(|it| {
        !is_said && matches!(it, Region::Stop(Stmt { kind: StmtKind::Return(None), .. }))
    });
    pass_at_end(&mut tree.body, false);
    statements::convert(writer, tree)
}

fn has_statements(test: &Test<Py>) -> bool {
    matches!(test, Test::After(..)) || test.parts().iter().any(has_statements)
}

/// Turns each `return` of a module or a class into a jump to the end, and gives the label there.
fn jump_to_end(tree: &mut Tree<Py>) -> Label {
    let end = tree.add_label();
    tree.body.walk_mut(&mut |region| {
        if matches!(region, Region::Stop(Stmt { kind: StmtKind::Return(_), .. })) {
            *region = Region::Goto(end);
        }
    });
    tree.body.push(Region::Label(end));
    end
}

/// How deeply a sequence nests, where an `elif` counts as `elif` and any other level as more.
fn depth(sequence: &Sequence<Py>, elif: u32) -> u32 {
    let of_region = |region: &Region<Py>| {
        let step = |index: usize, part: &Sequence<Py>| match (region, &part[..]) {
            (Region::If(_), [Region::If(it)]) if index == 1 => {
                if is_clause(&it.test) {
                    0
                } else {
                    elif
                }
            }
            _ => ELIFS_PER_LEVEL,
        };
        region
            .sequences()
            .enumerate()
            .map(|(index, part)| step(index, part) + with_stack(|| depth(part, elif)))
            .max()
    };
    sequence.iter().filter_map(of_region).max().unwrap_or(0)
}

fn is_clause(test: &Test<Py>) -> bool {
    matches!(test, Test::Condition(Atom::Case(..) | Atom::Except(..)))
}

/// Moves statements out of the tests of loops, and makes jumps of the `if`s that nest too deeply.
fn simplify(tree: &mut Tree<Py>, sequence: &mut Sequence<Py>, room: u32) {
    let mut regions = sequence.take();
    regions.reverse();
    while let Some(mut region) = regions.pop() {
        region.test_mut().into_iter().for_each(join_chains);
        let has_parts = |it: &Sequence<Py>| it.iter().any(|it| it.sequences().next().is_some());
        match &mut region {
            Region::While(it) if matches!(it.test, Some(Test::After(..))) => {
                let Some(Test::After(mut code, test)) = it.test.take() else {
                    unreachable!("it was checked")
                };
                if !it.orelse.is_empty() {
                    let after = tree.add_label();
                    replace_breaks(&mut it.body, after);
                    regions.push(Region::Label(after));
                    regions.extend(it.orelse.take().into_iter().rev());
                }
                code.push(Region::choice(test.negated(), vec![Region::Break], Vec::new()));
                code.append(&mut it.body);
                it.body = code;
            }
            Region::If(it)
                if room == 0
                    && !is_clause(&it.test)
                    && (has_parts(&it.then) || has_parts(&it.orelse)) =>
            {
                let (other, end) = (tree.add_label(), tree.add_label());
                let test = std::mem::replace(&mut it.test, Test::All(Vec::new()));
                regions.push(Region::Label(end));
                regions.extend(it.orelse.take().into_iter().rev());
                regions.extend([Region::Label(other), Region::Goto(end)]);
                regions.extend(it.then.take().into_iter().rev());
                sequence.push(Region::choice(
                    test.negated(),
                    vec![Region::Goto(other)],
                    Vec::new(),
                ));
                continue;
            }
            _ => {}
        }
        let room = if region.test().is_some_and(is_clause) {
            room
        } else {
            room.saturating_sub(ELIFS_PER_LEVEL)
        };
        region.sequences_mut().for_each(|part| with_stack(|| simplify(tree, part, room)));
        sequence.push(region);
    }
}

fn replace_breaks(body: &mut Sequence<Py>, after: Label) {
    for region in body.iter_mut() {
        if matches!(region, Region::Break) {
            *region = Region::Goto(after);
        }
        let is_loop = region.is_loop();
        region
            .sequences_mut()
            .skip(is_loop.into())
            .for_each(|part| with_stack(|| replace_breaks(part, after)));
    }
}

/// A jump to a `return` of a constant needs no flag.
fn return_at_once(body: &mut Sequence<Py>) {
    let mut returns = FxHashMap::default();
    let mut note = |sequence: &Sequence<Py>| {
        for pair in sequence.windows(2) {
            if let [Region::Label(label), Region::Stop(it)] = pair
                && matches!(
                    &it.kind,
                    StmtKind::Return(value)
                        if value.as_ref().is_none_or(|it| it.as_constant().is_some())
                )
            {
                returns.insert(label.0, it.clone());
            }
        }
    };
    note(body);
    body.walk(&mut |region| region.sequences().for_each(&mut note));
    if !returns.is_empty() {
        body.walk_mut(&mut |region| {
            if let Region::Goto(label) = region
                && let Some(statement) = returns.get(&label.0)
            {
                *region = Region::Stop(statement.clone());
            }
        });
    }
}

fn leaves_finalbody(body: &Sequence<Py>) -> bool {
    let mut leaves = false;
    body.walk(&mut |region| {
        let Region::Try(it) = region else { return };
        let mut open = FxHashSet::default();
        it.finalbody.iter().for_each(|it| {
            it.walk(&mut |inner| match inner {
                Region::Goto(label) => drop(open.insert(label.0)),
                Region::Label(label) => drop(open.remove(&label.0)),
                _ => {}
            });
        });
        leaves |= !open.is_empty();
    });
    leaves
}

/// Bytecode does not tell `pass` from `return None` as the last thing that a handler or a case
/// does.
fn pass_at_end(sequence: &mut Sequence<Py>, is_handler: bool) {
    let is_alone = sequence.len() == 1;
    match sequence.last_mut() {
        Some(Region::Stop(Stmt { kind: StmtKind::Return(Some(value)), span }))
            if is_handler
                && is_alone
                && value.as_constant() == Some(&Constant::None)
                && value.span == *span =>
        {
            sequence.clear();
        }
        Some(Region::If(it)) => {
            let is_handler = is_clause(&it.test);
            [&mut it.then, &mut it.orelse]
                .into_iter()
                .for_each(|it| with_stack(|| pass_at_end(it, is_handler)));
        }
        Some(Region::Try(it)) if it.orelse.is_empty() => {
            it.handler.iter_mut().for_each(|it| pass_at_end(it, true))
        }
        _ => {}
    }
}
