//! Mermaid's flowchart language.

use std::fmt::{self, Display, Formatter, Write};

use crate::contents::{self, Contents};
use crate::picture::{Edge, EdgeKind, Picture, Shape};

/// Without the wide wrapping limit, Mermaid would break rows of code at 200 px.
const PREAMBLE: &str = r#"%%{init: {"flowchart": {"wrappingWidth": 900}}}%%
flowchart TD
  classDef default font-family:monospace,text-align:left
  classDef unreachable stroke-dasharray:4 3,opacity:0.6
"#;

/// One flowchart, with a subgraph for each picture if there are several.
pub(super) struct Mermaid<'a>(pub(super) &'a [Picture]);

impl Display for Mermaid<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(PREAMBLE)?;
        for (index, picture) in self.0.iter().enumerate() {
            let is_subgraph = self.0.len() > 1;
            let (prefix, indent) =
                if is_subgraph { (format!("g{index}n"), "    ") } else { ("n".to_owned(), "  ") };
            if is_subgraph {
                let title = contents::title(picture).text();
                writeln!(f, "  subgraph g{index} [\"{}\"]\n    direction TB", escaped(&title))?;
            }
            for (id, node) in picture.nodes.iter().enumerate() {
                let contents = Contents::of(picture, node);
                let rows: Vec<_> = contents.lines().map(|row| escaped(&row).to_string()).collect();
                let label = Some(rows.join("<br>")).filter(|label| !label.is_empty());
                let label = label.as_deref().unwrap_or("#160;");
                let (open, close) =
                    if node.shape == Shape::Block { ("[", "]") } else { ("(", ")") };
                let class = if node.is_reachable { "" } else { ":::unreachable" };
                writeln!(f, "{indent}{prefix}{id}{open}\"{label}\"{close}{class}")?;
            }
            for edge in &picture.edges {
                write!(f, "{indent}{prefix}{} {}", edge.from, arrow(edge))?;
                if let Some(caption) = contents::caption(edge) {
                    write!(f, "|\"{}\"|", escaped(&caption.text()))?;
                }
                writeln!(f, " {prefix}{}", edge.to)?;
            }
            if is_subgraph {
                writeln!(f, "  end")?;
            }
        }
        for (index, style) in self.0.iter().flat_map(|p| &p.edges).map(style).enumerate() {
            style.map_or(Ok(()), |style| writeln!(f, "  linkStyle {index} {style}"))?;
        }
        Ok(())
    }
}

fn arrow(edge: &Edge) -> &'static str {
    match edge.kind {
        EdgeKind::Exception => "-.->",
        _ if edge.is_back => "==>",
        _ => "-->",
    }
}

fn style(edge: &Edge) -> Option<&'static str> {
    match edge.kind {
        EdgeKind::Exception => Some("stroke:darkorange"),
        _ if edge.is_back => Some("stroke:royalblue"),
        EdgeKind::True => Some("stroke:seagreen"),
        EdgeKind::False => Some("stroke:crimson,stroke-dasharray:7 4"),
        EdgeKind::Next | EdgeKind::Tree => None,
    }
}

/// Labels pass through Mermaid's own syntax, Markdown and HTML, so nearly all punctuation is
/// written as an entity. HTML would also collapse runs of spaces.
fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let mut previous = ' ';
        text.char_indices().try_for_each(|(at, character)| {
            match (std::mem::replace(&mut previous, character), character) {
                (' ', ' ') => f.write_str("#160;"),
                // Mermaid takes any line with `direction LR` in it for that statement.
                _ if character.is_whitespace() && text[..at].ends_with("direction") => {
                    write!(f, "#{};", u32::from(character))
                }
                (_, '(' | ',' | '=') => f.write_char(character),
                _ if character.is_ascii_punctuation() => write!(f, "#{};", u32::from(character)),
                _ => f.write_char(character),
            }
        })
    })
}
