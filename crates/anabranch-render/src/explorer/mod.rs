//! The explorer: one HTML file with a whole module in it.
//!
//! All layout and analysis happens here. The page's script, in `assets/explorer/`, only shows it.

mod catalog;
mod contents;
mod facts;
mod findings;
mod function;
mod listing;
mod page;
mod regions;
mod report;
mod stages;
mod tables;

use std::path::Path;
use std::sync::LazyLock;

use anabranch_check::Finding;
use anabranch_ir::Function;
use anabranch_ir::passes::{Pass, Pipeline};

use self::contents::{Contents, File};
pub use self::report::FindingsPage;

fn default_passes() -> &'static Pipeline {
    static PASSES: LazyLock<Pipeline> = LazyLock::new(|| {
        [Pass::Cleanup, Pass::Ssa, Pass::Constants, Pass::OutOfSsa].into_iter().collect()
    });
    &PASSES
}

/// Makes a page that shows source, IR, graphs, facts and findings side by side.
///
/// ```
/// let text = "def f(x):\n    return x\n";
/// let module = anabranch_source::lower(text, &Default::default())?;
/// let html = anabranch_render::Explorer::new(&module).source(text).to_html();
/// assert!(html.starts_with("<!doctype html>"));
/// # Ok::<(), anabranch_source::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct Explorer<'a> {
    file: File<'a>,
    passes: &'a Pipeline,
}

impl<'a> Explorer<'a> {
    /// An explorer of this function and all that are nested in it. They must pass the verifier.
    pub fn new(root: &'a Function) -> Self {
        let file = File { path: Path::new(&*root.info.filename), root, text: None, findings: &[] };
        Self { file, passes: default_passes() }
    }

    /// The whole text of the file that the functions came from.
    pub const fn source(self, text: &'a str) -> Self {
        Self { file: File { text: Some(text), ..self.file }, ..self }
    }

    /// What the checker found in these very functions. Findings in others are left out.
    pub const fn findings(self, findings: &'a [Finding]) -> Self {
        Self { file: File { findings, ..self.file }, ..self }
    }

    /// The passes, each run on the result of the last, whose stages the page switches between. By
    /// default they are `cleanup,ssa,constants,out-of-ssa`.
    pub fn passes(self, pipeline: &'a Pipeline) -> Self {
        Self { passes: pipeline, ..self }
    }

    /// The page. A graph that is too large, or a pass that refuses, leaves a message in its place.
    pub fn to_html(&self) -> String {
        let (files, passes) = (&[self.file], self.passes);
        let (title, folder) = (&*self.file.root.info.filename, Path::new(""));
        page::page(&Contents { title, folder, files, passes, is_report: false }.write())
    }
}
