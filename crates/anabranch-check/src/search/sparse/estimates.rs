//! How far each stop is from the goal, if no condition stands in the way.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Add;

use anabranch_ir::Inst;

use super::{Exit, Exits, SparseGraph};

/// The length of a path. One exception weighs more than any number of steps.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Distance {
    exceptions: u32,
    steps: i32,
}

impl Distance {
    pub(super) fn of(exit: &Exit) -> Self {
        Self { exceptions: exit.cost - 1, steps: 1 }
    }

    /// The rank of a path that has come this far. The steps ahead count twice, so that a path goes
    /// on past a detour, and does not wait for all those that are as short.
    pub(super) fn with_remaining(self, ahead: Self) -> Self {
        self + ahead + Self { exceptions: 0, ..ahead }
    }

    /// Lets a path that had no choice keep its rank. Otherwise each round of a loop over known
    /// items would send the search back to try all the other ways into that loop.
    pub(super) fn excuse_detour(&mut self, ahead: Self, rank: Self) {
        self.steps -= (self.with_remaining(ahead).steps - rank.steps).max(0);
    }
}

impl Add for Distance {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { exceptions: self.exceptions + other.exceptions, steps: self.steps + other.steps }
    }
}

/// By the count of waypoints that have been passed, and then by stop.
pub(super) struct Estimates(Vec<Vec<Option<Distance>>>);

impl Estimates {
    /// Paths go only through the stops that are `is_open`.
    pub(super) fn new(graph: &SparseGraph, exits: &[Exits], is_open: impl Fn(u32) -> bool) -> Self {
        let (function, shape, goal) = (graph.context.function(), graph.shape, graph.task.goal);
        let mut entrances: Vec<_> = (0..)
            .zip(exits)
            .filter(|it| is_open(it.0))
            .flat_map(|(from, exits)| exits.iter().map(move |it| (it.to, from, Distance::of(it))))
            .collect();
        entrances.sort_unstable_by_key(|it| it.0);
        let stop_of = |inst: Inst| {
            let runs = shape.cfg.runs(function, inst);
            runs.then(|| graph.stop_above(shape.node(function.block_of(inst))))
        };
        let mut legs: Vec<Vec<Option<Distance>>> = Vec::new();
        for end in goal.waypoints.iter().map(|it| it.inst).chain([goal.at]).rev() {
            let onward =
                |stop: u32| legs.last().map_or(Some(Distance::default()), |it| it[stop as usize]);
            let end = stop_of(end).and_then(|stop| Some(Reverse((onward(stop)?, stop))));
            let (mut leg, mut queue) = (vec![None; exits.len()], BinaryHeap::from_iter(end));
            while let Some(Reverse((distance, stop))) = queue.pop() {
                if leg[stop as usize].is_none() {
                    leg[stop as usize] = Some(distance);
                    let own = entrances[entrances.partition_point(|it| it.0 < stop)..].iter();
                    let own = own.take_while(|it| it.0 == stop);
                    queue.extend(own.map(|&(_, from, length)| Reverse((distance + length, from))));
                }
            }
            legs.push(leg);
        }
        legs.reverse();
        Self(legs)
    }

    /// It is `None` if no path leads from the stop through the other waypoints to the goal.
    pub(super) fn remaining(&self, passed: usize, stop: u32) -> Option<Distance> {
        self.0[passed][stop as usize]
    }
}
