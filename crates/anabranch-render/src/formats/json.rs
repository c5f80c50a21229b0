//! JSON for other programs. `docs/pictures.md` gives its shape.

use serde::Serialize;

use crate::picture::Picture;

/// The `version` of the JSON format. New keys may appear without a change to it.
pub const JSON_VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    graphs: Vec<Graph<'a>>,
}

#[derive(Serialize)]
struct Graph<'a> {
    name: &'a str,
    line: Option<u32>,
    view: &'a str,
    overlay: Option<&'a str>,
    entry: usize,
    nodes: Vec<Node<'a>>,
    edges: Vec<Edge<'a>>,
}

#[derive(Serialize)]
struct Node<'a> {
    id: usize,
    reachable: bool,
    exit: bool,
    blocks: &'a [usize],
    rows: Vec<Row>,
    facts: Option<&'a [String]>,
    more_facts: bool,
}

#[derive(Serialize)]
struct Row {
    number: Option<u32>,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Serialize)]
struct Edge<'a> {
    from: usize,
    to: usize,
    kind: &'a str,
    label: Option<&'a str>,
    back: bool,
}

pub(super) fn json(pictures: &[Picture]) -> String {
    let document = Document { version: JSON_VERSION, graphs: pictures.iter().map(graph).collect() };
    serde_json::to_string(&document).expect("every key is a string") + "\n"
}

fn graph(picture: &Picture) -> Graph<'_> {
    let nodes = picture.nodes.iter().enumerate().map(|(id, node)| Node {
        id,
        reachable: node.is_reachable,
        exit: node.leaves,
        blocks: &node.blocks,
        rows: (node.rows.iter())
            .map(|row| Row { number: row.number, text: row.text(), note: row.note.clone() })
            .collect(),
        facts: node.facts.as_ref().map(|overlay| overlay.facts.as_slice()),
        more_facts: node.facts.as_ref().is_some_and(|overlay| overlay.is_cut),
    });
    let edges = picture.edges.iter().map(|edge| Edge {
        from: edge.from,
        to: edge.to,
        kind: edge.kind.word(),
        label: edge.label.as_deref(),
        back: edge.is_back,
    });
    Graph {
        name: &picture.name,
        line: picture.first_line,
        view: picture.view,
        overlay: picture.overlay,
        entry: picture.entry,
        nodes: nodes.collect(),
        edges: edges.collect(),
    }
}
