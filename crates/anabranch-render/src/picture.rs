//! What a picture shows, whatever its format.

use anabranch_bytecode::offsets::CodeGraph;
use anabranch_graph::{Graph, LoopForest};
use anabranch_ir::{Function, Inst, Op};

use crate::error::Error;
use crate::formats;
use crate::options::{Format, Options, View};
use crate::overlay::{self, Overlay};
use crate::row::{Row, Tint};
use crate::views::{blocks, bytecode, statements, trees};

/// A graph with the text of its boxes, ready to be written in any [`Format`].
#[derive(Clone, Debug)]
pub struct Picture {
    pub(crate) name: String,
    pub(crate) first_line: Option<u32>,
    /// The word of its view, or `graph` for a plain graph.
    pub(crate) view: &'static str,
    pub(crate) overlay: Option<&'static str>,
    pub(crate) entry: usize,
    pub(crate) nodes: Vec<Node>,
    pub(crate) edges: Vec<Edge>,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) shape: Shape,
    pub(crate) rows: Vec<Row>,
    pub(crate) is_reachable: bool,
    /// Control can leave the function here, by a `return` or a `raise`.
    pub(crate) leaves: bool,
    pub(crate) insts: Vec<Inst>,
    /// The instructions at which control comes in.
    pub(crate) entries: Vec<Inst>,
    /// The IR blocks that its instructions are in.
    pub(crate) blocks: Vec<usize>,
    /// In the source view, its statements, numbered alike before and after any pass.
    pub(crate) statements: Vec<usize>,
    /// What the overlay says on entry.
    pub(crate) facts: Option<Overlay>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Start,
    Block,
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Edge {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) kind: EdgeKind,
    /// It closes a loop.
    pub(crate) is_back: bool,
    pub(crate) label: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum EdgeKind {
    Next,
    True,
    False,
    Exception,
    /// From a node to one that it immediately dominates or post-dominates.
    Tree,
}

impl Picture {
    /// A picture of one function, without those nested in it. It must pass the verifier.
    pub fn of_function(function: &Function, options: &Options<'_>) -> Result<Self, Error> {
        let (view, (mut nodes, edges)) = match (options.view, options.source) {
            (Some(View::Source), None) => return Err(Error::NoSource),
            (Some(View::Bytecode), _) => return Err(Error::NoBytecode),
            (Some(View::Ir), _) | (_, None) => {
                (View::Ir, blocks::build(function, options.exceptions))
            }
            (_, Some(source)) => {
                (View::Source, statements::build(function, source, options.exceptions))
            }
        };
        for node in &mut nodes {
            node.blocks = node.insts.iter().map(|&inst| function.block_of(inst).index()).collect();
            node.blocks.sort_unstable();
            node.blocks.dedup();
        }
        if let Some(analysis) = options.overlay {
            overlay::annotate(function, analysis, view, &mut nodes);
        }
        let mut picture = Self::new(&function.info.qualname, view.word(), 0, nodes, edges);
        picture.overlay = options.overlay.map(|analysis| analysis.word());
        picture.first_line = Some(function.info.first_line).filter(|&line| line != 0);
        Ok(match options.view {
            Some(View::Dominators) => picture.dominators(),
            Some(View::PostDominators) => picture.post_dominators(),
            _ => picture,
        })
    }

    /// The bytecode view of a code object, with or without its exception edges.
    pub fn of_bytecode(code: &CodeGraph, exceptions: bool) -> Self {
        let (nodes, edges) = bytecode::build(code, exceptions);
        let picture = Self::new(&code.qualname, View::Bytecode.word(), 0, nodes, edges);
        Self { first_line: Some(code.first_line), ..picture }
    }

    /// A picture of any graph. The labels are asked for by node and by edge id; a node's may have
    /// several lines.
    pub fn of_graph(
        graph: &Graph,
        mut node_label: impl FnMut(u32) -> String,
        mut edge_label: impl FnMut(u32) -> Option<String>,
    ) -> Self {
        let mut nodes: Vec<Node> = (graph.nodes())
            .map(|node| node_label(node).lines().map(|line| Row::new(Tint::Plain, line)).collect())
            .map(Node::new)
            .collect();
        graph.dead_nodes().iter().for_each(|&node| nodes[node as usize].is_reachable = false);
        graph.exits().iter().for_each(|&node| nodes[node as usize].leaves = true);
        nodes[graph.entry() as usize].shape = Shape::Start;
        let edges = graph.edges().iter().zip(0..).map(|(&(from, to), id)| {
            let edge = Edge::new(from as usize, to as usize, EdgeKind::Next);
            edge.labelled(&edge_label(id).unwrap_or_default())
        });
        Self::new("", "graph", graph.entry() as usize, nodes, edges.collect())
    }

    pub(crate) fn new(
        name: &str,
        view: &'static str,
        entry: usize,
        nodes: Vec<Node>,
        edges: Vec<Edge>,
    ) -> Self {
        let name = name.to_owned();
        let mut picture = Self { name, first_line: None, view, overlay: None, entry, nodes, edges };
        let loops = LoopForest::new(&picture.graph());
        for edge in &mut picture.edges {
            edge.is_back = loops.is_back_edge(edge.from as u32, edge.to as u32);
        }
        picture
    }

    /// The qualified name of its function. A plain graph's is empty.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The dominator tree of this picture's boxes.
    #[must_use]
    pub fn dominators(self) -> Self {
        Self { edges: trees::dominators(&self.graph()), view: View::Dominators.word(), ..self }
    }

    /// The post-dominator tree of this picture's boxes, under one more box for the exit.
    #[must_use]
    pub fn post_dominators(mut self) -> Self {
        let edges = trees::post_dominators(&self.graph(), &mut self.nodes);
        Self { edges, entry: self.nodes.len() - 1, view: View::PostDominators.word(), ..self }
    }

    /// The text of this picture in a format. Only SVG can fail.
    pub fn render(&self, format: Format) -> Result<String, Error> {
        formats::render(std::slice::from_ref(self), format)
    }

    pub(crate) fn graph(&self) -> Graph {
        let edges = self.edges.iter().map(|edge| (edge.from as u32, edge.to as u32));
        Graph::new(self.nodes.len(), self.entry as u32, edges).expect("edges join nodes")
    }

    /// `total, line 12`.
    pub(crate) fn title(&self) -> Row {
        let mut title = Row::new(Tint::Plain, &self.name);
        if let Some(line) = self.first_line {
            title.push(Tint::Muted, &format!(", line {line}"));
        }
        title
    }
}

/// Whether one of these instructions ends the function.
pub(crate) fn leaves(function: &Function, insts: &[Inst]) -> bool {
    insts.iter().any(|&inst| {
        matches!(function.op(inst), Op::Return | Op::Raise | Op::Reraise)
            && function.edges(function.block_of(inst)).is_empty()
    })
}

/// A graph whose entry is node 0.
pub(crate) fn graph_of(node_count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Graph {
    Graph::new(node_count, 0, edges.map(|(from, to)| (from as u32, to as u32)))
        .expect("edges join nodes")
}

impl Node {
    pub(crate) const fn new(rows: Vec<Row>) -> Self {
        Self {
            shape: Shape::Block,
            rows,
            is_reachable: true,
            leaves: false,
            insts: Vec::new(),
            entries: Vec::new(),
            blocks: Vec::new(),
            statements: Vec::new(),
            facts: None,
        }
    }
}

impl Edge {
    pub(crate) const fn new(from: usize, to: usize, kind: EdgeKind) -> Self {
        Self { from, to, kind, is_back: false, label: None }
    }

    pub(crate) fn exception(from: usize, to: usize) -> Self {
        Self::new(from, to, EdgeKind::Exception).labelled("raises")
    }

    pub(crate) fn labelled(self, label: &str) -> Self {
        Self { label: (!label.is_empty()).then(|| Row::new(Tint::Plain, label).text()), ..self }
    }

    /// The words beside it: `true`, `loop`, `false, loop`.
    pub(crate) fn caption(&self) -> Option<String> {
        match &self.label {
            Some(label) if self.is_back => Some(format!("{label}, loop")),
            label => label.clone().or_else(|| self.is_back.then(|| "loop".to_owned())),
        }
    }
}

impl EdgeKind {
    pub(crate) const fn word(self) -> &'static str {
        match self {
            Self::Next => "next",
            Self::True => "true",
            Self::False => "false",
            Self::Exception => "exception",
            Self::Tree => "tree",
        }
    }
}
