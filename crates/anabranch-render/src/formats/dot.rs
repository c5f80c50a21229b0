//! Graphviz's DOT language.

use std::fmt::{self, Display, Formatter, Write};

use crate::contents::{self, Contents};
use crate::picture::{Edge, EdgeKind, Node, Picture, Shape};

const PREAMBLE: &str = r##"digraph {
  graph [fontname="monospace", fontsize=12, labeljust=l, color="#c4cad3"]
  node [shape=box, fontname="monospace", fontsize=11, color="#8b95a3", margin="0.15,0.08"]
  edge [fontname="monospace", fontsize=10, color="#6b7583", arrowsize=0.8]
"##;

/// One graph, with a cluster for each picture if there are several.
pub(super) struct Dot<'a>(pub(super) &'a [Picture]);

impl Display for Dot<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(PREAMBLE)?;
        for (index, picture) in self.0.iter().enumerate() {
            let is_cluster = self.0.len() > 1;
            let (prefix, indent) =
                if is_cluster { (format!("g{index}n"), "    ") } else { ("n".to_owned(), "  ") };
            if is_cluster {
                writeln!(f, "  subgraph cluster_{index} {{")?;
                writeln!(f, "    label=\"{}\"", escaped(&contents::title(picture).text()))?;
            }
            for (id, node) in picture.nodes.iter().enumerate() {
                write!(f, "{indent}{prefix}{id} [label=")?;
                write_label(f, &Contents::of(picture, node))?;
                writeln!(f, "{}]", node_style(node))?;
            }
            for edge in &picture.edges {
                write!(f, "{indent}{prefix}{} -> {prefix}{}", edge.from, edge.to)?;
                write_attributes(f, edge)?;
            }
            if is_cluster {
                writeln!(f, "  }}")?;
            }
        }
        writeln!(f, "}}")
    }
}

/// One string for each row: Graphviz refuses a single one of more than 16 KiB.
fn write_label(f: &mut Formatter<'_>, contents: &Contents) -> fmt::Result {
    let mut lines = contents.lines();
    write!(f, "\"{}\\l\"", escaped(&lines.next().unwrap_or_default()))?;
    lines.try_for_each(|line| write!(f, " + \"{}\\l\"", escaped(&line)))
}

fn node_style(node: &Node) -> &'static str {
    match node.shape {
        _ if !node.is_reachable => r##", style=dashed, fontcolor="#6b7583""##,
        Shape::Start | Shape::End => r##", style="rounded,filled", fillcolor="#eef2f8""##,
        Shape::Block => "",
    }
}

fn write_attributes(f: &mut Formatter<'_>, edge: &Edge) -> fmt::Result {
    let Some(caption) = contents::caption(edge) else { return writeln!(f) };
    let (colour, style) = match edge.kind {
        EdgeKind::True => ("#1a7f4b", "solid"),
        EdgeKind::False => ("#c2374a", "dashed"),
        EdgeKind::Exception => ("#a8620a", "dotted"),
        EdgeKind::Next | EdgeKind::Tree => ("#6b7583", "solid"),
    };
    let is_loop = edge.is_back && edge.kind != EdgeKind::Exception;
    let (colour, pen) = if is_loop { ("#2563c9", ", penwidth=2.2") } else { (colour, "") };
    let label = caption.text();
    let label = escaped(&label);
    writeln!(
        f,
        r#" [label=" {label}", style={style}, color="{colour}", fontcolor="{colour}"{pen}]"#
    )
}

/// Graphviz reads backslash escapes and HTML entities in any label.
fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|character| match character {
            '"' | '\\' => write!(f, "\\{character}"),
            '&' => f.write_str("&amp;"),
            _ => f.write_char(character),
        })
    })
}
