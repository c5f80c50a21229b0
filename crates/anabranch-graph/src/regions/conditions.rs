//! Joins the branches of one test, and the arms of one expression, as a shift-reduce parser would.

use super::flow::Exit;
use super::tree::{Language, Region, Test};

/// How deeply `and`, `or` and choices may alternate in one test. It bounds every walk of one.
const DEEPEST_TEST: u32 = 40;

/// One or more neighbours in an area's list, which control enters at the first.
pub(super) struct Item<L: Language> {
    pub(super) label: u32,
    /// The index of its first member.
    pub(super) start: u32,
    pub(super) first_source: u32,
    pub(super) position: u64,
    pub(super) code: Vec<Region<L>>,
    pub(super) exit: Exit<L>,
    /// The area that it stands for, in place of code and an exit.
    pub(super) area: Option<u32>,
    pub(super) is_expression: bool,
    pub(super) starts_statement: bool,
    pub(super) ends_alternative: bool,
    pub(super) test_depth: u32,
}

/// Reduces the last items for as long as a rule applies.
pub(super) fn reduce<L: Language>(items: &mut Vec<Item<L>>, ways_in: &mut [u32]) {
    while join_line(items, ways_in) || join_two(items, ways_in) || join_three(items, ways_in) {}
}

/// Whether the item continues an expression, and only one edge leads to it.
fn is_operand<L: Language>(item: &Item<L>, ways_in: &[u32]) -> bool {
    item.is_expression && !item.starts_statement && ways_in[item.label as usize] == 1
}

fn lose_edge(ways_in: &mut [u32], target: u32) {
    // Back edges are not counted.
    if let Some(count) = ways_in.get_mut(target as usize) {
        *count -= 1;
    }
}

fn join_line<L: Language>(items: &mut Vec<Item<L>>, ways_in: &[u32]) -> bool {
    let [.., first, second] = &items[..] else { return false };
    let follows =
        matches!(first.exit, Exit::Jump { target, is_explicit: false } if target == second.label);
    if !follows || second.area.is_some() || ways_in[second.label as usize] != 1 {
        return false;
    }
    let mut second = items.pop().expect("there are two");
    let first = items.last_mut().expect("there are two");
    first.is_expression &= second.is_expression && !second.starts_statement;
    first.code.append(&mut second.code);
    first.ends_alternative = second.ends_alternative;
    (first.exit, first.test_depth) = (second.exit, second.test_depth);
    true
}

/// `a and b`, `a or b`, and an arm that the other edge of its branch passes over.
fn join_two<L: Language>(items: &mut Vec<Item<L>>, ways_in: &mut [u32]) -> bool {
    let [.., first, second] = &mut items[..] else { return false };
    let Exit::Branch { targets, is_loop_test, .. } = first.exit else { return false };
    let Some(place) = targets.iter().position(|&it| it == second.label) else { return false };
    let shared = targets[1 - place];
    // The code that ends an alternative is a test that always holds.
    if let Exit::Jump { target, is_explicit: false } = second.exit
        && second.ends_alternative
        && target != shared
        && is_operand(second, ways_in)
        && first.test_depth < DEEPEST_TEST
        && let Some(count) = ways_in.get_mut(shared as usize)
    {
        *count += 1;
        second.exit =
            Exit::Branch { test: Test::All(Vec::new()), targets: [target, shared], is_loop_test };
    }
    let fits = match second.exit {
        Exit::Branch { targets, is_loop_test: other, .. } => {
            targets.contains(&shared)
                && other == is_loop_test
                && first.test_depth.max(second.test_depth) < DEEPEST_TEST
        }
        Exit::Jump { target, is_explicit } => target == shared && !is_explicit,
        _ => false,
    };
    if !fits || !is_operand(second, ways_in) {
        return false;
    }
    lose_edge(ways_in, shared);
    let second = items.pop().expect("there are two");
    let first = items.last_mut().expect("there are two");
    let Exit::Branch { test, .. } = std::mem::replace(&mut first.exit, Exit::jump(shared)) else {
        unreachable!("it was checked to be a branch");
    };
    let Exit::Branch { test: next, targets: onward, .. } = second.exit else {
        let goes_on = if place == 0 { test } else { test.negated() };
        first.code.push(Region::choice(goes_on, second.code, Vec::new()));
        return true;
    };
    // The result holds when the second test does.
    let is_or = onward[0] == shared;
    let test = if is_or == (place == 1) { test } else { test.negated() };
    let (mut parts, grows) = operands(test, is_or);
    let next = next.after(second.code);
    parts.push(next);
    first.test_depth = (first.test_depth + u32::from(grows)).max(second.test_depth + 1);
    let test = if is_or { Test::Any(parts) } else { Test::All(parts) };
    first.exit = Exit::Branch { test, targets: onward, is_loop_test };
    true
}

/// The test as the first operands of an `or` or an `and`, and whether that nests it one deeper.
fn operands<L: Language>(test: Test<L>, is_or: bool) -> (Vec<Test<L>>, bool) {
    match (test, is_or) {
        (Test::Any(parts), true) | (Test::All(parts), false) => (parts, false),
        (other, _) => (vec![other], true),
    }
}

/// `b if a else c`, as a value or as a test.
fn join_three<L: Language>(items: &mut Vec<Item<L>>, ways_in: &mut [u32]) -> bool {
    let [.., first, second, third] = &items[..] else { return false };
    let Exit::Branch { targets, .. } = first.exit else { return false };
    let is_swapped = targets == [third.label, second.label];
    let fits = match (&second.exit, &third.exit) {
        (
            &Exit::Jump { target, is_explicit: false },
            &Exit::Jump { target: other, is_explicit: false },
        ) => target == other,
        (&Exit::Branch { targets: [a, b], .. }, &Exit::Branch { targets: other, .. }) => {
            let depth = first.test_depth.max(second.test_depth).max(third.test_depth);
            (other == [a, b] || other == [b, a]) && depth < DEEPEST_TEST
        }
        _ => false,
    };
    if !(fits && (is_swapped || targets == [second.label, third.label]))
        || !is_operand(second, ways_in)
        || !is_operand(third, ways_in)
    {
        return false;
    }
    third.exit.targets().iter().for_each(|&target| lose_edge(ways_in, target));
    let (third, second) = (items.pop().expect("there are three"), items.pop().expect("likewise"));
    let first = items.last_mut().expect("likewise");
    let Exit::Branch { test, .. } = std::mem::replace(&mut first.exit, Exit::None) else {
        unreachable!("it was checked to be a branch");
    };
    let test = if is_swapped { test.negated() } else { test };
    first.test_depth = 1 + first.test_depth.max(second.test_depth).max(third.test_depth);
    first.exit = match (second.exit, third.exit) {
        (
            Exit::Branch { test: then, targets, is_loop_test },
            Exit::Branch { test: other, targets: theirs, .. },
        ) => {
            let other = if theirs == targets { other } else { other.negated() };
            let parts = [test, then.after(second.code), other.after(third.code)];
            Exit::Branch { test: Test::Choice(Box::new(parts)), targets, is_loop_test }
        }
        (exit, _) => {
            first.code.push(Region::choice(test, second.code, third.code));
            exit
        }
    };
    true
}
