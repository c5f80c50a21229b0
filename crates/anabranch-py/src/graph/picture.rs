//! `Graph.show`.

use anabranch::render::{self, View};
use pyo3::prelude::*;

use super::Graph;
use crate::errors::UnknownNameError;
use crate::render::{HELPERS, Picture};

#[pymethods]
impl Graph {
    /// A picture of this graph, or with `view` of its `"dominators"` or `"post-dominators"`.
    ///
    /// `node_label` makes text of a node, and `edge_label` of an edge's data unless that is `None`.
    #[pyo3(signature = (view = None, *, node_label = None, edge_label = None))]
    fn show<'py>(
        &self,
        py: Python<'py>,
        view: Option<&str>,
        node_label: Option<Bound<'py, PyAny>>,
        edge_label: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Picture> {
        let finish: fn(render::Picture) -> render::Picture = match view.map(|v| (v, v.parse())) {
            None => std::convert::identity,
            Some((_, Ok(View::Dominators))) => render::Picture::dominators,
            Some((_, Ok(View::PostDominators))) => render::Picture::post_dominators,
            Some((name, _)) => {
                return Err(UnknownNameError::new_err(format!(
                    "a graph has no view `{name}`; the choices are dominators, post-dominators"
                )));
            }
        };
        let text = |label: &Option<Bound<'py, PyAny>>, object: &Py<PyAny>| -> PyResult<String> {
            let label = label.as_ref().map(|label| label.call1((object,))).transpose()?;
            Ok(label.as_ref().unwrap_or(object.bind(py)).str()?.to_string_lossy().into_owned())
        };
        let edge_label = match edge_label {
            None => Some(py.import(HELPERS)?.getattr("edge_label")?),
            given => given,
        };
        let nodes = self.nodes.objects().iter().map(|node| text(&node_label, node));
        let mut nodes = nodes.collect::<PyResult<Vec<String>>>()?;
        let edges =
            self.data.iter().map(|data| (!data.is_none(py)).then(|| text(&edge_label, data)));
        let mut edges = edges.map(Option::transpose).collect::<PyResult<Vec<_>>>()?;
        self.run(py, || {
            let node_label = |node: u32| std::mem::take(&mut nodes[node as usize]);
            let edge_label = |edge: u32| edges.get_mut(edge as usize)?.take();
            finish(render::Picture::of_graph(&self.shape, node_label, edge_label)).into()
        })
    }

    fn _repr_svg_(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.show(py, None, None, None)?._repr_svg_(py)
    }
}
