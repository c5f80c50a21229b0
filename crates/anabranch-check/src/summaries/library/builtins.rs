//! The names that need no definition.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::report::Versions;

/// What `site`, the import system or Windows adds to the builtins, and what modules have.
const ALWAYS: &str = "
    copyright credits exit help license quit WindowsError __annotate__ __annotations__
    __build_class__ __builtins__ __cached__ __debug__ __doc__ __file__ __import__ __loader__
    __name__ __package__ __path__ __spec__ __warningregistry__";

const ADDED: [(u8, &str); 4] = [
    (10, "aiter anext EncodingWarning"),
    (11, "BaseExceptionGroup ExceptionGroup"),
    (13, "PythonFinalizationError"),
    (15, "frozendict sentinel ImportCycleError __lazy_import__"),
];

static BUILTINS: LazyLock<FxHashMap<&str, Versions>> = LazyLock::new(|| {
    let exported =
        super::exports("builtins").into_iter().flatten().filter(|it| it.1).map(|it| it.0);
    let always = exported.chain(ALWAYS.split_ascii_whitespace()).map(|name| (name, Versions::ALL));
    let added = ADDED.iter().flat_map(|&(minor, names)| {
        names.split_ascii_whitespace().map(move |name| (name, Versions::since(minor)))
    });
    always.chain(added).collect()
});

/// The versions that have a builtin.
#[inline]
pub(crate) fn builtin_versions(name: &str) -> Versions {
    BUILTINS.get(name).copied().unwrap_or(Versions::NONE)
}

/// Whether Python 2 had a builtin of this name, which code for both may use behind a test.
pub(crate) fn is_from_python_2(name: &str) -> bool {
    matches!(name, "apply" | "basestring" | "buffer" | "cmp" | "coerce" | "execfile" | "file")
        || matches!(name, "intern" | "long" | "raw_input" | "reduce" | "reload" | "StandardError")
        || matches!(name, "unichr" | "unicode" | "xrange")
}
