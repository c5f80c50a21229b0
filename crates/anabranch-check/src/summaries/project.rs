//! What the checker asks of the files around the one that it checks.

use std::path::PathBuf;
use std::sync::Arc;

use anabranch_ir::{Function, SourceText};

use super::model::Summary;

/// A module or a package. The [`Project`] chooses the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub u32);

impl ModuleId {
    /// It is no module of any project.
    pub(crate) const NONE: Self = Self(u32::MAX);
}

/// A way in which a file's text can hold a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mention<'a> {
    /// It calls or imports the name, or the name starts with `_`.
    Use(&'a str),
    /// An import statement has the name.
    Import(&'a str),
    /// A `def` has the name, and its body neither returns nor yields a value.
    Procedure(&'a str),
    /// An assignment has it as a quoted key. Unless it starts with `__`, the file also calls `exec`
    /// or `run_path`, and then a dict's key counts too.
    Key(&'a str),
}

/// Which files to look through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// Those being checked.
    Checked,
    /// Those of the module's top-level package, or of its folder if it is in no package.
    Package(ModuleId),
}

/// A file that has been lowered.
pub struct Code {
    /// Its path, as reports give it.
    pub path: PathBuf,
    /// Its text.
    pub source: SourceText<'static>,
    /// Its body.
    pub module: Function,
}

/// The files that a module can import, and those that can import it. A module that is missing,
/// broken or too large is `None`.
pub trait Project {
    /// What an `import` of a name without dots finds among the importer's own project.
    fn own_module(&self, importer: ModuleId, name: &str) -> Option<ModuleId>;

    /// What it finds among the installed packages.
    fn installed_module(&self, importer: ModuleId, name: &str) -> Option<ModuleId>;

    /// The package that a relative import with this many dots starts from.
    fn package(&self, importer: ModuleId, level: u32) -> Option<ModuleId>;

    /// A module of a package.
    fn submodule(&self, package: ModuleId, name: &str) -> Option<ModuleId>;

    /// A module's dotted name.
    fn name(&self, module: ModuleId) -> Arc<str>;

    /// A module's summary.
    fn summary(&self, module: ModuleId) -> Option<Arc<Summary>>;

    /// The files that may have a mention, in an order that depends on their paths alone.
    fn files_with(&self, mention: Mention<'_>, extent: Extent) -> Vec<ModuleId>;

    /// The files of a module's package in which a class that may derive from one of this name
    /// defines a method.
    fn overriders(&self, module: ModuleId, class: &str, method: &str) -> Vec<ModuleId>;

    /// A module's text.
    fn text(&self, module: ModuleId) -> Option<String>;

    /// Whether a module's file may have a mention.
    fn has_mention(&self, module: ModuleId, mention: Mention<'_>) -> bool;

    /// A module's code, to look at its calls.
    fn code(&self, module: ModuleId) -> Option<Arc<Code>>;
}

/// No files but the one that is checked.
pub(crate) struct Alone;

impl Project for Alone {
    fn own_module(&self, _: ModuleId, _: &str) -> Option<ModuleId> {
        None
    }

    fn installed_module(&self, _: ModuleId, _: &str) -> Option<ModuleId> {
        None
    }

    fn package(&self, _: ModuleId, _: u32) -> Option<ModuleId> {
        None
    }

    fn submodule(&self, _: ModuleId, _: &str) -> Option<ModuleId> {
        None
    }

    fn name(&self, _: ModuleId) -> Arc<str> {
        "".into()
    }

    fn summary(&self, _: ModuleId) -> Option<Arc<Summary>> {
        None
    }

    fn files_with(&self, _: Mention<'_>, _: Extent) -> Vec<ModuleId> {
        Vec::new()
    }

    fn overriders(&self, _: ModuleId, _: &str, _: &str) -> Vec<ModuleId> {
        Vec::new()
    }

    fn text(&self, _: ModuleId) -> Option<String> {
        None
    }

    fn has_mention(&self, _: ModuleId, _: Mention<'_>) -> bool {
        false
    }

    fn code(&self, _: ModuleId) -> Option<Arc<Code>> {
        None
    }
}
