//! Dominators, post-dominators, frontiers and control dependence.

use std::sync::{Mutex, PoisonError};

use anabranch::graph::{ControlDependence, DominanceFrontiers, DominatorTree, PostDominatorTree};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySet};

use super::{Graph, run_sized};

impl Graph {
    fn tree(&self, py: Python<'_>) -> PyResult<&DominatorTree> {
        self.cached(py, &self.dominators, DominatorTree::new)
    }

    fn post_tree(&self, py: Python<'_>) -> PyResult<&PostDominatorTree> {
        self.cached(py, &self.post_dominators, PostDominatorTree::new)
    }

    fn frontiers(&self, py: Python<'_>) -> PyResult<&Mutex<DominanceFrontiers>> {
        let tree = self.tree(py)?;
        self.cached(py, &self.frontiers, |shape| Mutex::new(DominanceFrontiers::new(shape, tree)))
    }

    /// `{node: parent(node)}`, for the nodes that have one.
    fn parents<'py>(
        &self,
        py: Python<'py>,
        parent: impl Fn(u32) -> Option<u32>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let item = |node| Some((node, Ok(self.nodes.object(parent(node)?))));
        self.nodes.dict(py, self.shape.nodes().filter_map(item))
    }

    /// `{node: set(related(node))}`, for the live nodes.
    fn relation<'py>(
        &self,
        py: Python<'py>,
        related: impl Fn(u32) -> Vec<u32> + Sync,
    ) -> PyResult<Bound<'py, PyDict>> {
        let rows = self.run(py, || {
            Vec::from_iter(self.shape.live_nodes().into_iter().map(|node| (node, related(node))))
        })?;
        self.nodes.dict(py, rows.into_iter().map(|(node, row)| (node, self.nodes.set(py, row))))
    }
}

#[pymethods]
impl Graph {
    /// Whether `b` is live and every path from the entry to it passes through `a`.
    fn dominates(&self, a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(self.tree(a.py())?.dominates(self.nodes.require(a)?, self.nodes.require(b)?))
    }

    /// The dominators of `node`, from itself up to the entry. A dead node has none.
    fn dominators<'py>(&self, node: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        self.nodes.list(node.py(), self.tree(node.py())?.dominators(self.nodes.require(node)?))
    }

    /// The nearest other dominator of each live node but the entry.
    fn immediate_dominators<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let tree = self.tree(py)?;
        self.parents(py, |node| tree.immediate_dominator(node))
    }

    /// For each live node, the nodes that it immediately dominates.
    fn dominator_tree<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let tree = self.tree(py)?;
        self.relation(py, |node| tree.children(node).to_vec())
    }

    /// For each live node, the nodes where its dominance ends.
    fn dominance_frontiers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let frontiers = self.frontiers(py)?;
        self.relation(py, |node| {
            frontiers.lock().unwrap_or_else(PoisonError::into_inner).frontier(node)
        })
    }

    /// The frontier of `nodes`, the frontier of that, and so on: where a variable that is
    /// assigned in `nodes` needs a phi.
    fn iterated_dominance_frontier<'py>(
        &self,
        nodes: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PySet>> {
        let (py, nodes) = (nodes.py(), self.nodes.require_all(nodes)?);
        let frontiers = self.frontiers(py)?;
        let found = run_sized(py, nodes.len(), || {
            frontiers.lock().unwrap_or_else(PoisonError::into_inner).iterated(nodes).to_vec()
        })?;
        self.nodes.set(py, found)
    }

    /// Whether `b` is live and every way out of the graph from it passes through `a`.
    fn post_dominates(&self, a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(self.post_tree(a.py())?.post_dominates(self.nodes.require(a)?, self.nodes.require(b)?))
    }

    /// The post-dominators of `node`, from itself onwards. A dead node has none.
    fn post_dominators<'py>(&self, node: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let tree = self.post_tree(node.py())?;
        self.nodes.list(node.py(), tree.post_dominators(self.nodes.require(node)?))
    }

    /// The nearest other post-dominator of each node that has one.
    fn immediate_post_dominators<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let tree = self.post_tree(py)?;
        self.parents(py, |node| tree.immediate_post_dominator(node))
    }

    /// For each live node, the nodes that it immediately post-dominates.
    fn post_dominator_tree<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let tree = self.post_tree(py)?;
        self.relation(py, |node| tree.children(node).to_vec())
    }

    /// The nodes on every way from the entry out of the graph, in the order they first run.
    fn backbone<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        self.nodes.list(py, self.post_tree(py)?.backbone())
    }

    /// For each live node, the branches that decide whether it runs.
    fn control_dependence<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let tree = self.post_tree(py)?;
        let control = self.run(py, || ControlDependence::new(tree))?;
        self.relation(py, |node| control.controllers(node))
    }
}
