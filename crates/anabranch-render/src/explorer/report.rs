//! One page for the findings of a whole project.

use std::path::Path;

use anabranch_check::Finding;
use anabranch_ir::Function;
use anabranch_ir::passes::Pipeline;

use super::contents::{Contents, File};
use super::page;

/// Makes a page of the findings in many files. Of their code it carries only the functions that
/// findings touch.
///
/// ```
/// let text = "def fine(): pass\ndef faulty(): return totl\n";
/// let module = anabranch_source::lower(text, &Default::default())?;
/// let findings = anabranch_check::check(&module, Some(text), &Default::default());
/// let report = anabranch_render::FindingsPage::new("shop");
/// let html = report.file("shop/cart.py".as_ref(), &module, Some(text), &findings).to_html();
/// assert!(html.contains("faulty") && !html.contains("fine\""));
/// # Ok::<(), anabranch_source::Error>(())
/// ```
#[must_use]
pub struct FindingsPage<'a> {
    title: &'a str,
    folder: &'a Path,
    files: Vec<File<'a>>,
    passes: Option<&'a Pipeline>,
}

impl<'a> FindingsPage<'a> {
    /// A page with no files yet.
    pub fn new(title: &'a str) -> Self {
        Self { title, folder: Path::new(""), files: Vec::new(), passes: None }
    }

    /// Names each file that is in this folder by the rest of its path.
    pub fn folder(self, folder: &'a Path) -> Self {
        Self { folder, ..self }
    }

    /// Adds a module, with its text and what the checker found in that very IR. A file that only
    /// witnesses go through has no findings, and the path that their notes give.
    pub fn file(
        mut self,
        path: &'a Path,
        root: &'a Function,
        text: Option<&'a str>,
        findings: &'a [Finding],
    ) -> Self {
        self.files.push(File { path, root, text, findings });
        self
    }

    /// The passes whose stages the page switches between. By default there are none, as each adds
    /// as much to the page again.
    pub fn passes(self, passes: &'a Pipeline) -> Self {
        Self { passes: Some(passes), ..self }
    }

    /// The page.
    pub fn to_html(&self) -> String {
        let Self { title, folder, ref files, passes } = *self;
        let none = Pipeline::default();
        let passes = passes.unwrap_or(&none);
        page::page(&Contents { title, folder, files, passes, is_report: true }.write())
    }
}
