//! Everything that depends on the version of Python.

use anabranch_ir::PythonVersion;
use ruff_python_ast::Stmt;

use crate::Options;

/// The semantics that a file is lowered with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub(crate) version: PythonVersion,
    /// The file has `from __future__ import annotations`.
    pub(crate) string_annotations: bool,
    /// See [`Options::eager_annotations`].
    eager_annotations: bool,
    /// The module's body may `await`.
    pub(crate) is_notebook: bool,
}

impl Dialect {
    pub(crate) fn of(module: &[Stmt], options: &Options<'_>) -> Self {
        let has_docstring = module.first().is_some_and(Stmt::is_expr_stmt);
        let string_annotations = module[usize::from(has_docstring)..]
            .iter()
            .map_while(Stmt::as_import_from_stmt)
            .take_while(|it| it.level == 0 && it.module.as_deref() == Some("__future__"))
            .any(|import| import.names.iter().any(|alias| alias.name.id == "annotations"));
        let &Options { python_version, eager_annotations, is_notebook, .. } = options;
        let version = python_version.unwrap_or_default();
        Self { version, string_annotations, eager_annotations, is_notebook }
    }

    pub(crate) fn ruff(version: PythonVersion) -> ruff_python_ast::PythonVersion {
        ruff_python_ast::PythonVersion { major: 3, minor: version.minor() }
    }

    /// A function's annotations come from an `__annotate__` function (PEP 649).
    pub(crate) fn has_annotate_functions(self) -> bool {
        self.version.minor() >= 14 && !self.eager_annotations
    }

    /// So do those of a module or a class.
    pub(crate) fn defers_variable_annotations(self) -> bool {
        self.has_annotate_functions() && !self.string_annotations
    }

    /// `f.__annotate__` has the qualified name `f.__annotate__`.
    pub(crate) fn qualifies_annotate_functions(self) -> bool {
        self.version.minor() >= 15
    }

    /// Annotations of positional-only parameters come before, not after, the ordinary ones.
    pub(crate) fn annotates_in_source_order(self) -> bool {
        self.version.minor() >= 15
    }

    /// Comprehensions do not show in qualified names (PEP 709).
    pub(crate) fn hides_comprehensions(self) -> bool {
        self.version.minor() >= 12
    }

    /// Classes get `__firstlineno__` and `__static_attributes__`.
    pub(crate) fn describes_classes(self) -> bool {
        self.version.minor() >= 13
    }

    /// The compiler removes the indentation of docstrings.
    pub(crate) fn dedents_docstrings(self) -> bool {
        self.version.minor() >= 13
    }

    /// `with` looks up `__exit__` before `__enter__`.
    pub(crate) fn looks_up_exit_first(self) -> bool {
        self.version.minor() >= 14
    }

    /// A failed `assert` raises the builtin even if `AssertionError` has been rebound.
    pub(crate) fn asserts_with_builtin(self) -> bool {
        self.version.minor() >= 9
    }

    /// A method call on a line of its own is reported at the line of the method's name.
    pub(crate) fn locates_attributes_at_name(self) -> bool {
        self.version.minor() >= 10
    }

    /// A decorator that raises is reported at its own line, not at that of the definition.
    pub(crate) fn locates_decorators(self) -> bool {
        self.version.minor() >= 11
    }

    /// In `a and b or c`, a false `a` is asked for its truth a second time.
    pub(crate) fn retests_operands(self) -> bool {
        matches!(self.version.minor(), 12 | 13)
    }

    /// In `f"{a!r:{b}}"`, `repr(a)` is called before `b` is evaluated.
    pub(crate) fn converts_before_spec(self) -> bool {
        self.version.minor() >= 13
    }

    /// The interpreter's settings can make a plain `import` lazy (PEP 810).
    pub(crate) fn has_lazy_imports(self) -> bool {
        self.version.minor() >= 15
    }

    /// A failed `assert` is reported at its test, not at the keyword.
    pub(crate) fn locates_assertions(self) -> bool {
        self.version.minor() >= 12
    }
}
