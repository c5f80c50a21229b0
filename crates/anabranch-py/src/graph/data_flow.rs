//! Data flow on a plain graph: gen/kill over the user's own sets, or any lattice.

use std::borrow::Cow;

use anabranch::graph::{self as engine, Direction, GenKill, Paths};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::types::PyMapping;

use super::facts::{NodeFacts, States};
use super::numbering::Numbering;
use super::{Graph, graph_error};
use crate::call::guarded;
use crate::errors::{ArgumentError, ConvergenceError};
use crate::lending::lend;

#[pymethods]
impl Graph {
    /// Solves a problem in which each node kills some facts and then generates some.
    ///
    /// `gen` and `kill` map nodes to collections of any hashable facts. `boundary` holds before the
    /// entry or, going backward, after each exit. `within` is an earlier result on this graph: the
    /// new one is cut down to the facts that it has at the same place.
    #[pyo3(signature = (
        r#gen, kill = None, *, direction = "forward", paths = "may", boundary = None, within = None,
    ))]
    fn solve_gen_kill(
        this: &Bound<'_, Self>,
        r#gen: &Bound<'_, PyMapping>,
        kill: Option<&Bound<'_, PyMapping>>,
        direction: &str,
        paths: &str,
        boundary: Option<&Bound<'_, PyAny>>,
        within: Option<&NodeFacts>,
    ) -> PyResult<NodeFacts> {
        let (py, graph) = (this.py(), this.get());
        let paths = choose("paths", paths, [("may", Paths::May), ("must", Paths::Must)])?;
        let mut problem = GenKill::new(parse_direction(direction)?, paths);
        let (mut facts, limit) = match within.map(|it| (it.graph.is(this), &it.states)) {
            None => (Numbering::new(py), None),
            Some((true, States::Sets { facts, solution })) => {
                (facts.clone_ref(py)?, Some(solution))
            }
            Some(_) => {
                let message = "`within` must be a result of this graph's `solve_gen_kill`";
                return Err(ArgumentError::new_err(message));
            }
        };
        if let Some(boundary) = boundary {
            problem.boundary(facts.add_all(boundary)?);
        }
        for item in r#gen.items()? {
            let (node, generated): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
            problem.generate(graph.nodes.require(&node)?, facts.add_all(&generated)?);
        }
        for item in kill.map(|kill| kill.items()).transpose()?.into_iter().flatten() {
            let (node, killed): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
            problem.kill(graph.nodes.require(&node)?, facts.add_all(&killed)?);
        }
        let solution = graph.run(py, || {
            let mut solution = problem.solve(&graph.shape)?;
            if let Some(limit) = limit {
                solution.intersect(limit);
            }
            Ok(solution)
        })?;
        let solution = solution.map_err(graph_error)?;
        Ok(NodeFacts { graph: this.clone().unbind(), states: States::Sets { facts, solution } })
    }

    /// Solves a problem over any lattice. States are compared with `==`. A `set`, `dict` or `list`
    /// arrives as a shallow copy; any other state must not be changed in place.
    ///
    /// The callbacks return a state: `transfer(node, state)`, `join(a, b)`, `transfer_edge(edge,
    /// state)` for an edge `(source, target, data)`, and `widen(old, new)` for `join` on back
    /// edges.
    #[pyo3(signature = (
        transfer, *, join, bottom, boundary, direction = "forward",
        transfer_edge = None, widen = None, visit_limit = 1000,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn solve<'py>(
        this: &Bound<'py, Self>,
        transfer: Bound<'py, PyAny>,
        join: Bound<'py, PyAny>,
        bottom: Bound<'py, PyAny>,
        boundary: Bound<'py, PyAny>,
        direction: &str,
        transfer_edge: Option<Bound<'py, PyAny>>,
        widen: Option<Bound<'py, PyAny>>,
        visit_limit: u64,
    ) -> PyResult<NodeFacts> {
        let lattice = Lattice {
            graph: this.get(),
            direction: parse_direction(direction)?,
            outputs: vec![bottom.clone(); this.get().shape.node_count()],
            transfer,
            join,
            bottom,
            boundary,
            transfer_edge,
            widen,
            visit_limit,
            error: None,
        };
        Ok(NodeFacts { graph: this.clone().unbind(), states: guarded(|| lattice.solve())? })
    }
}

fn parse_direction(word: &str) -> PyResult<Direction> {
    choose("direction", word, [("forward", Direction::Forward), ("backward", Direction::Backward)])
}

fn choose<T>(argument: &str, word: &str, choices: [(&str, T); 2]) -> PyResult<T> {
    let (first, second) = (choices[0].0, choices[1].0);
    choices.into_iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or_else(|| {
        ArgumentError::new_err(format!("`{argument}` is '{first}' or '{second}', not '{word}'"))
    })
}

/// The user's callbacks, as an analysis.
struct Lattice<'a, 'py> {
    graph: &'a Graph,
    direction: Direction,
    transfer: Bound<'py, PyAny>,
    join: Bound<'py, PyAny>,
    bottom: Bound<'py, PyAny>,
    boundary: Bound<'py, PyAny>,
    transfer_edge: Option<Bound<'py, PyAny>>,
    widen: Option<Bound<'py, PyAny>>,
    visit_limit: u64,
    /// What each node's latest visit gave.
    outputs: Vec<Bound<'py, PyAny>>,
    /// After the first failure no callback runs and no state changes, so the solver soon stops.
    error: Option<PyErr>,
}

impl<'py> Lattice<'_, 'py> {
    fn solve(mut self) -> PyResult<States> {
        let solution = engine::solve(&self.graph.shape, &mut self);
        if let Some(error) = self.error {
            return Err(error);
        }
        let inputs = match solution {
            Ok(solution) => solution.into_inputs(),
            Err(engine::NotConverged { node, visits, .. }) => {
                return Err(ConvergenceError::new_err(format!(
                    "the analysis does not converge: node {} still changes after {visits} visits; \
                     make its effects monotone, give `widen`, or raise `visit_limit`",
                    self.graph.nodes.object(node).bind(self.bottom.py()).repr()?
                )));
            }
        };
        let [inputs, outputs] =
            [inputs, self.outputs].map(|states| states.into_iter().map(Bound::unbind).collect());
        Ok(match self.direction {
            Direction::Forward => States::Objects { before: inputs, after: outputs },
            Direction::Backward => States::Objects { before: outputs, after: inputs },
        })
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&Self) -> PyResult<T>) -> Option<T> {
        if self.error.is_some() {
            return None;
        }
        work(self).map_err(|error| self.error = Some(error)).ok()
    }

    fn merge(
        &mut self,
        into: &mut Bound<'py, PyAny>,
        other: &Bound<'py, PyAny>,
        widens: bool,
    ) -> bool {
        let changed = self.attempt(|this| {
            let merge = this.widen.as_ref().filter(|_| widens).unwrap_or(&this.join);
            let joined = call(merge, (lend(into)?, lend(other)?))?;
            Ok((!joined.is(&*into) && !joined.eq(&*into)?).then_some(joined))
        });
        changed.flatten().map(|joined| *into = joined).is_some()
    }
}

/// A callback written in C would not notice Ctrl-C by itself.
fn call<'py>(
    callback: &Bound<'py, PyAny>,
    arguments: impl PyCallArgs<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    callback.py().check_signals()?;
    callback.call1(arguments)
}

impl<'py> engine::Analysis for Lattice<'_, 'py> {
    type State = Bound<'py, PyAny>;

    fn direction(&self) -> Direction {
        self.direction
    }

    fn bottom(&mut self) -> Self::State {
        self.bottom.clone()
    }

    fn boundary(&mut self, _node: u32, state: &mut Self::State) {
        *state = self.boundary.clone();
    }

    fn join(&mut self, into: &mut Self::State, other: &Self::State) -> bool {
        self.merge(into, other, false)
    }

    fn widen(&mut self, _node: u32, into: &mut Self::State, other: &Self::State) -> bool {
        self.merge(into, other, true)
    }

    fn transfer(&mut self, node: u32, state: &mut Self::State) {
        let output = self
            .attempt(|this| call(&this.transfer, (this.graph.nodes.object(node), lend(state)?)));
        if let Some(output) = output {
            self.outputs[node as usize] = output.clone();
            *state = output;
        }
    }

    fn transfer_edge<'s>(
        &mut self,
        edge: u32,
        state: &'s Self::State,
    ) -> Option<Cow<'s, Self::State>> {
        self.attempt(|this| match &this.transfer_edge {
            Some(effect) => call(effect, (this.graph.triple(edge), lend(state)?)).map(Cow::Owned),
            None => Ok(Cow::Borrowed(state)),
        })
    }

    fn visit_limit(&self) -> u64 {
        self.visit_limit
    }
}
