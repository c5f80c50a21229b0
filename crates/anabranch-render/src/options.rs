//! The choices that a caller has.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anabranch_ir::analysis::NamedAnalysis;

use crate::error::Error;
use crate::source::Source;

/// What the picture of a function shows.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The file that the function came from.
    pub source: Option<&'a Source<'a>>,
    /// By default [`View::Source`] if there is source, and [`View::Ir`] if not.
    pub view: Option<View>,
    /// An analysis whose facts on entry are written at the top of each box.
    pub overlay: Option<NamedAnalysis>,
    /// Whether to draw exception edges, and the code that only they reach. By default, yes.
    pub exceptions: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { source: None, view: None, overlay: None, exceptions: true }
    }
}

/// What the boxes and edges of a picture are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum View {
    /// Runs of statements, as they are written.
    Source,
    /// Blocks of IR.
    Ir,
    /// Blocks of CPython's instructions, which only a code object has.
    Bytecode,
    /// The dominator tree of the default view's boxes.
    Dominators,
    /// The post-dominator tree of the default view's boxes.
    PostDominators,
}

impl View {
    /// Every view.
    pub const ALL: &'static [Self] =
        &[Self::Source, Self::Ir, Self::Bytecode, Self::Dominators, Self::PostDominators];

    /// Its name on the command line.
    pub const fn word(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Ir => "ir",
            Self::Bytecode => "bytecode",
            Self::Dominators => "dominators",
            Self::PostDominators => "post-dominators",
        }
    }
}

/// How a picture is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// An image, laid out here. It follows the viewer's light or dark scheme.
    Svg,
    /// Input for Graphviz.
    Dot,
    /// A Mermaid flowchart.
    Mermaid,
    /// Nodes and edges for other programs, in the shape of [`JSON_VERSION`](crate::JSON_VERSION).
    Json,
}

impl Format {
    /// Every format.
    pub const ALL: &'static [Self] = &[Self::Svg, Self::Dot, Self::Mermaid, Self::Json];

    /// Its name on the command line.
    pub const fn word(self) -> &'static str {
        match self {
            Self::Svg => "svg",
            Self::Dot => "dot",
            Self::Mermaid => "mermaid",
            Self::Json => "json",
        }
    }

    /// The format that a file's extension stands for: `.svg`, `.dot`, `.gv`, `.mmd`, `.mermaid` or
    /// `.json`, in either case.
    pub fn of_path(path: &Path) -> Result<Self, Error> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => Ok(Self::Svg),
            Some("dot" | "gv") => Ok(Self::Dot),
            Some("mmd" | "mermaid") => Ok(Self::Mermaid),
            Some("json") => Ok(Self::Json),
            _ => Err(Error::UnknownExtension { path: path.to_owned() }),
        }
    }
}

macro_rules! named {
    ($($choice:ident = $what:literal),+) => {$(
        impl FromStr for $choice {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self, Error> {
                let found = Self::ALL.iter().copied().find(|choice| choice.word() == word);
                found.ok_or_else(|| Error::UnknownName {
                    what: $what,
                    name: word.to_owned(),
                    known: Self::ALL.iter().map(|choice| choice.word()).collect(),
                })
            }
        }

        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.word())
            }
        }
    )+};
}

named!(View = "view", Format = "format");
