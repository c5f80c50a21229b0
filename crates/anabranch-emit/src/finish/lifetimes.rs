//! Empties each made-up variable after its last use, where the IR lets go of the value.
//!
//! It runs while the regions still have their jumps. Flags would show paths that cannot be taken.

use std::collections::BTreeSet;

use anabranch_graph::regions::{If, Region, Sequence, Test, Try, with_stack};
use anabranch_ir::{Constant, Span};
use rustc_hash::FxHashMap;

use crate::syntax::{Expr, ExprKind, Stmt, StmtKind};
use crate::write::{Atom, Head, Py};

/// Whether a made-up variable is one to empty.
type Owning<'a> = &'a dyn Fn(u32) -> bool;
type Set = BTreeSet<u32>;

/// What is live where control may go from a statement, other than to the next.
#[derive(Clone, Default)]
struct Ways {
    after_break: Set,
    after_continue: Set,
    /// In a handler or a `finally` body.
    always: Set,
}

/// What the expressions of one statement do.
#[derive(Default)]
struct Effects {
    reads: Set,
    writes: Set,
    /// The targets of `:=`, which may not be reached.
    may_write: Set,
    /// Those of them that are read afterwards.
    rereads: Set,
}

struct Analysis<'a> {
    owning: Owning<'a>,
    /// It changes the statements, and does not only find what is live.
    writes: bool,
    at_labels: FxHashMap<u32, Set>,
    /// What a statement assigns. Its value may outlast a `:=` that is not reached.
    assigned: Set,
}

pub(super) fn end_lifetimes(body: &mut Sequence<Py>, owning: Owning<'_>) {
    let (at_labels, assigned) = Default::default();
    let mut analysis = Analysis { owning: &|_| true, writes: true, at_labels, assigned };
    if !analysis.mentioned(body).is_empty() {
        analysis.owning = owning;
        body.walk_mut(&mut |it| analysis.assigned.extend(Effects::of(it, owning).writes));
        analysis.body(body, Set::new(), &Ways::default());
    }
}

fn variables<'a>(ids: impl IntoIterator<Item = &'a u32>) -> Vec<Expr> {
    ids.into_iter().map(|&id| ExprKind::Temporary(id).at(Span::NONE)).collect()
}

/// They may be unbound, and Numba refuses `del`.
fn emptying(ids: Set) -> Option<Region<Py>> {
    let nothing = Expr::literal(Constant::None, Span::NONE);
    (!ids.is_empty())
        .then(|| Region::Leaf(StmtKind::Assign(variables(&ids), nothing).at(Span::NONE)))
}

impl Effects {
    /// Those of a region's own expressions, and not of the regions in it.
    fn of(region: &mut Region<Py>, owning: Owning<'_>) -> Self {
        let mut effects = Self::default();
        match region {
            Region::Leaf(it) | Region::Stop(it) => {
                it.for_each_expr(&mut |expr, is_target| effects.note(expr, is_target, owning));
            }
            Region::For(it) => effects.head(&mut it.iteration, owning),
            Region::With(it) => effects.head(&mut it.manager, owning),
            _ => region.test_mut().into_iter().for_each(|test| effects.test(test, owning)),
        }
        effects
    }

    fn head(&mut self, head: &mut Head, owning: Owning<'_>) {
        self.note(&mut head.value, false, owning);
        head.target.iter_mut().for_each(|target| self.note(target, true, owning));
    }

    fn test(&mut self, test: &mut Test<Py>, owning: Owning<'_>) {
        match test {
            Test::Condition(Atom::Expr(expr)) => self.note(expr, false, owning),
            Test::Condition(Atom::Case(subject, pattern, guard)) => {
                subject.iter_mut().for_each(|it| self.note(it, false, owning));
                pattern.for_each_expr(&mut |it, is_capture| match it.as_temporary() {
                    Some(id) if is_capture => self.may_write.extend(owning(id).then_some(id)),
                    _ => self.note(it, false, owning),
                });
                guard.iter_mut().for_each(|it| self.note(it, false, owning));
            }
            Test::Condition(Atom::Except(class, ..)) => {
                class.iter_mut().for_each(|it| self.note(it, false, owning));
            }
            _ => test.parts_mut().iter_mut().for_each(|part| self.test(part, owning)),
        }
    }

    fn note(&mut self, expr: &mut Expr, is_target: bool, owning: Owning<'_>) {
        match &mut *expr.kind {
            ExprKind::Temporary(id) if !owning(*id) => {}
            ExprKind::Temporary(id) if is_target => drop(self.writes.insert(*id)),
            ExprKind::Temporary(id) if self.may_write.contains(id) => {
                self.rereads.insert(*id);
            }
            ExprKind::Temporary(id) => drop(self.reads.insert(*id)),
            ExprKind::Named(target, value) => {
                self.note(value, false, owning);
                self.may_write.extend(target.as_temporary().filter(|&it| owning(it)));
            }
            // A comprehension's targets are its own.
            ExprKind::Comprehension(it) => {
                let mut own = Self::default();
                it.clauses.iter_mut().for_each(|it| own.note(&mut it.target, true, owning));
                expr.for_each_part(&mut |part| self.note(part, false, owning));
                self.reads.retain(|it| !own.writes.contains(it));
            }
            ExprKind::Tuple(_) | ExprKind::Starred(_) => {
                expr.for_each_part(&mut |part| self.note(part, is_target, owning))
            }
            _ => expr.for_each_part(&mut |part| self.note(part, false, owning)),
        }
    }

    fn apply(&self, live: &mut Set, assigned: &Set) {
        let only_writes = self.may_write.iter().filter(|it| !assigned.contains(it));
        self.writes.iter().chain(only_writes).for_each(|it| _ = live.remove(it));
        live.extend(
            self.reads.iter().chain(self.rereads.iter().filter(|it| assigned.contains(it))),
        );
    }

    fn all(&self) -> Set {
        self.reads.iter().chain(&self.writes).chain(&self.may_write).copied().collect()
    }
}

/// The arms of a chain of `If`s, of which the last runs if no test holds, and what the tests do.
fn arms<'t>(mut it: &'t mut If<Py>, owning: Owning<'_>) -> (Vec<&'t mut Sequence<Py>>, Effects) {
    let (mut arms, mut effects) = (Vec::new(), Effects::default());
    loop {
        effects.test(&mut it.test, owning);
        arms.push(&mut it.then);
        if !matches!(it.orelse[..], [Region::If(_)]) {
            arms.push(&mut it.orelse);
            return (arms, effects);
        }
        let Region::If(next) = &mut it.orelse[0] else { unreachable!("it was checked") };
        it = next;
    }
}

impl Analysis<'_> {
    /// Gives what is live at the start of regions after which `live` is.
    fn body(&mut self, regions: &mut Sequence<Py>, mut live: Set, ways: &Ways) -> Set {
        let mut reversed = Vec::with_capacity(regions.len());
        while let Some(mut region) = regions.pop() {
            let is_dead = |live: &Set, id: &u32| !live.contains(id) && !ways.always.contains(id);
            if region.sequences().next().is_some() {
                let after = live.clone();
                let mut held = with_stack(|| self.compound(&mut region, &mut live, ways));
                held.retain(|it| is_dead(&after, it));
                reversed.extend(emptying(held).filter(|_| self.writes));
                reversed.push(region);
                continue;
            }
            let effects = Effects::of(&mut region, self.owning);
            match &region {
                Region::Break => live.clone_from(&ways.after_break),
                Region::Continue => live.clone_from(&ways.after_continue),
                Region::Goto(label) => live.clone_from(&self.at_labels[&label.0]),
                Region::Label(label) => drop(self.at_labels.insert(label.0, live.clone())),
                Region::Stop(_) | Region::Reraise => live.clear(),
                Region::Leaf(Stmt { kind: StmtKind::Assign(targets, value), .. })
                    if self.writes
                        && targets.len() == 1
                        && effects.reads.is_empty()
                        && effects.may_write.is_empty()
                        && targets[0]
                            .as_temporary()
                            .is_some_and(|it| (self.owning)(it) && is_dead(&live, &it)) =>
                {
                    let is_idle = value.as_constant().is_some() || value.as_temporary().is_some();
                    reversed
                        .extend((!is_idle).then(|| Region::Leaf(value.clone().into_statement())));
                    continue;
                }
                _ if self.writes => {
                    let mut dead = effects.all();
                    dead.retain(|it| is_dead(&live, it));
                    reversed.extend(emptying(dead));
                }
                _ => {}
            }
            effects.apply(&mut live, &self.assigned);
            // A variable by itself only says how long its value must last.
            let is_marker = matches!(
                &region,
                Region::Leaf(Stmt { kind: StmtKind::Expr(it), .. })
                    if it.as_temporary().is_some()
            );
            reversed.extend((!self.writes || !is_marker).then_some(region));
        }
        regions.extend(reversed.into_iter().rev());
        live
    }

    /// Empties, at the start of a body, what is `held` there and not `live`.
    fn enter(&self, body: &mut Sequence<Py>, held: &Set, live: &Set, ways: &Ways) {
        if self.writes && !body.is_empty() {
            body.splice(..0, emptying(&(held - live) - &ways.always));
        }
    }

    /// Changes `live` from what is live after a region to what is before it. Gives what may still
    /// be held after it.
    fn compound(&mut self, region: &mut Region<Py>, live: &mut Set, ways: &Ways) -> Set {
        let (after, effects) = (live.clone(), Effects::of(region, self.owning));
        match region {
            Region::While(it) => {
                self.cycle([&mut it.body, &mut it.orelse], &effects, true, live, ways)
            }
            Region::For(it) => {
                self.cycle([&mut it.body, &mut it.orelse], &effects, false, live, ways)
            }
            Region::With(it) => {
                let inner = Ways { always: &ways.always | &after, ..ways.clone() };
                let mut held = &self.mentioned(&mut it.body) | &effects.all();
                *live = self.body(&mut it.body, after, &inner);
                self.enter(&mut it.body, &effects.all(), live, &inner);
                live.extend(&inner.always);
                effects.apply(live, &self.assigned);
                held.extend(&*live);
                held
            }
            Region::Try(it) => self.guarded(it, live, ways),
            Region::If(it) => {
                let (mut bodies, effects) = arms(it, self.owning);
                let starts: Vec<_> =
                    bodies.iter_mut().map(|it| self.body(it, after.clone(), ways)).collect();
                *live = starts.iter().flatten().copied().collect();
                effects.apply(live, &self.assigned);
                let held = &*live | &effects.all();
                let may_pass = bodies.iter().any(|it| it.is_empty());
                bodies
                    .into_iter()
                    .zip(&starts)
                    .for_each(|(it, start)| self.enter(it, &held, start, ways));
                if may_pass { held } else { Set::new() }
            }
            _ => unreachable!("it has no sequences"),
        }
    }

    fn guarded(&mut self, it: &mut Try<Py>, live: &mut Set, ways: &Ways) -> Set {
        let (after, mut inner) = (live.clone(), ways.clone());
        if let Some(finalbody) = &mut it.finalbody {
            let last = self.dry(|this| this.body(finalbody, Set::new(), ways));
            if self.writes {
                let mut leaving = &(&after | &last) | &(&ways.after_break | &ways.after_continue);
                let parts = [&it.body, &it.orelse].into_iter().chain(&it.handler);
                parts.for_each(|part| {
                    part.walk(&mut |region| {
                        if let Region::Goto(label) = region {
                            leaving.extend(self.at_labels.get(&label.0).into_iter().flatten());
                        }
                    });
                });
                self.body(finalbody, leaving, ways);
            }
            inner.always.extend(last);
        }
        let mut held = if self.writes { self.mentioned(&mut it.body) } else { Set::new() };
        let is_chain = |it: &&mut Sequence<Py>| {
            matches!(
                &it[..],
                [Region::If(it)] if matches!(it.test, Test::Condition(Atom::Except(..)))
            )
        };
        let (mut handlers, tests) = match it.handler.as_mut() {
            Some(handler) if is_chain(&handler) => match &mut handler[0] {
                Region::If(first) => arms(first, self.owning),
                _ => unreachable!("it was checked"),
            },
            handler => (Vec::from_iter(handler), Effects::default()),
        };
        let starts: Vec<_> =
            handlers.iter_mut().map(|it| self.body(it, after.clone(), &inner)).collect();
        let end = self.body(&mut it.orelse, after, &inner);
        let outer = inner.clone();
        inner.always.extend(starts.iter().flatten().chain(&tests.reads));
        *live = &self.body(&mut it.body, end.clone(), &inner) | &inner.always;
        held.extend(&*live);
        handlers
            .into_iter()
            .zip(&starts)
            .for_each(|(it, start)| self.enter(it, &held, start, &outer));
        self.enter(&mut it.orelse, &inner.always, &end, &outer);
        inner.always
    }

    /// With `retests`, the loop's own expressions are evaluated in each round.
    fn cycle(
        &mut self,
        [body, orelse]: [&mut Sequence<Py>; 2],
        effects: &Effects,
        retests: bool,
        live: &mut Set,
        ways: &Ways,
    ) -> Set {
        let (after_break, always) = (live.clone(), ways.always.clone());
        let mut inner = Ways { after_break, after_continue: Set::new(), always };
        let end = self.body(orelse, live.clone(), ways);
        let mut head = self.dry(|this| this.body(body, Set::new(), &inner));
        head.retain(|it| !effects.writes.contains(it));
        head.extend(&end);
        if retests {
            effects.apply(&mut head, &self.assigned);
        }
        let held = &head | &effects.all();
        if self.writes {
            inner.after_continue.clone_from(&head);
            let start = self.body(body, head.clone(), &inner);
            self.enter(body, &held, &start, ways);
            self.enter(orelse, &held, &end, ways);
        }
        *live = &head | &effects.reads;
        held
    }

    fn dry<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let writes = std::mem::replace(&mut self.writes, false);
        let result = work(self);
        self.writes = writes;
        result
    }

    fn mentioned(&self, body: &mut Sequence<Py>) -> Set {
        let mut all = Set::new();
        body.walk_mut(&mut |it| all.extend(Effects::of(it, self.owning).all()));
        all
    }
}
