//! What the checker knows of the builtins, the standard library and pytest.
//!
//! A path is a dotted name in which `()` stands for the result of a call.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

/// The builtins of every supported version, exceptions aside, and the names in every module.
const PREDEFINED: &str = "
    abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod
    compile complex copyright credits delattr dict dir divmod enumerate eval exec exit filter float
    format frozendict frozenset getattr globals hasattr hash help hex id input int isinstance
    issubclass iter len license list locals map max memoryview min next object oct open ord pow
    print property quit range repr reversed round sentinel set setattr slice sorted staticmethod
    str sum super tuple type vars zip Ellipsis NotImplemented __annotate__ __annotations__
    __build_class__ __builtins__ __cached__ __debug__ __doc__ __file__ __import__ __lazy_import__
    __loader__ __name__ __package__ __path__ __spec__";

/// Built-in exception classes, each with the classes derived directly from it.
const EXCEPTIONS: &[(&str, &str)] = &[
    ("", "BaseException"),
    ("BaseException", "BaseExceptionGroup Exception GeneratorExit KeyboardInterrupt SystemExit"),
    (
        "Exception",
        "ArithmeticError AssertionError AttributeError BufferError EOFError ExceptionGroup
         ImportError LookupError MemoryError NameError OSError ReferenceError RuntimeError
         StopAsyncIteration StopIteration SyntaxError SystemError TypeError ValueError Warning",
    ),
    ("ArithmeticError", "FloatingPointError OverflowError ZeroDivisionError"),
    ("ImportError", "ImportCycleError ModuleNotFoundError"),
    ("LookupError", "IndexError KeyError"),
    ("NameError", "UnboundLocalError"),
    (
        "OSError",
        "BlockingIOError ChildProcessError ConnectionError FileExistsError FileNotFoundError
         InterruptedError IsADirectoryError NotADirectoryError PermissionError ProcessLookupError
         TimeoutError",
    ),
    (
        "ConnectionError",
        "BrokenPipeError ConnectionAbortedError ConnectionRefusedError ConnectionResetError",
    ),
    ("RuntimeError", "NotImplementedError PythonFinalizationError RecursionError"),
    ("SyntaxError", "IndentationError"),
    ("IndentationError", "TabError"),
    ("ValueError", "UnicodeError"),
    ("UnicodeError", "UnicodeDecodeError UnicodeEncodeError UnicodeTranslateError"),
    (
        "Warning",
        "BytesWarning DeprecationWarning EncodingWarning FutureWarning ImportWarning
         PendingDeprecationWarning ResourceWarning RuntimeWarning SyntaxWarning UnicodeWarning
         UserWarning",
    ),
];

const OS_ERROR_ALIASES: [&str; 3] = ["EnvironmentError", "IOError", "WindowsError"];

/// The names that need no definition.
pub(crate) static BUILTINS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    let lists = EXCEPTIONS.iter().map(|&(_, derived)| derived).chain([PREDEFINED]);
    lists.flat_map(str::split_ascii_whitespace).chain(OS_ERROR_ALIASES).collect()
});

/// The name, if it is that of a built-in exception class.
pub(crate) fn exception(name: &str) -> Option<&'static str> {
    let is_class = name.starts_with(char::is_uppercase) && exception_base(name).is_some();
    BUILTINS.get(name).copied().filter(|_| is_class)
}

/// The base of a built-in exception class. That of `BaseException` is empty.
fn exception_base(class: &str) -> Option<&'static str> {
    let derives = |derived: &str| derived.split_ascii_whitespace().any(|name| name == class);
    EXCEPTIONS.iter().find(|(_, derived)| derives(derived)).map(|&(base, _)| base)
}

/// Whether `except handler` catches an instance of exactly `class`, if both are built in.
pub(crate) fn catches(handler: &str, class: &str) -> Option<bool> {
    exception_base(handler).and(exception_base(class))?;
    let mut lineage = std::iter::successors(Some(class), |class| exception_base(class));
    // Groups have a second base, and the `NameError` for a cell may be an `UnboundLocalError`.
    let is_exact =
        !class.ends_with("Group") && (handler, class) != ("UnboundLocalError", "NameError");
    is_exact.then(|| lineage.any(|ancestor| ancestor == handler))
}

/// Functions that end the program.
pub(crate) const EXITS: &[&str] =
    &["sys.exit", "builtins.exit", "builtins.quit", "os._exit", "os.abort"];

const OTHER_NO_RETURN: &[&str] = &[
    "os.execl",
    "os.execle",
    "os.execlp",
    "os.execlpe",
    "os.execv",
    "os.execve",
    "os.execvp",
    "os.execvpe",
    "_thread.exit",
    "typing.assert_never",
    "typing_extensions.assert_never",
    "argparse.ArgumentParser().error",
    "argparse.ArgumentParser().exit",
    "optparse.OptionParser().error",
    "optparse.OptionParser().exit",
    "pytest.exit",
    "pytest.fail",
    "pytest.skip",
    "pytest.xfail",
];

/// Whether a call of the function at this path never returns.
pub(crate) fn never_returns(path: &str) -> bool {
    // Test cases mostly derive from `unittest.TestCase` through a class in another file.
    let of_test_case = |class: &str| class.contains("Test");
    EXITS.contains(&path)
        || OTHER_NO_RETURN.contains(&path)
        || path.ends_with("().skipTest")
        || path.strip_suffix("().fail").is_some_and(of_test_case)
}

/// Whether a method or a module's function of this name can be one that never returns.
pub(crate) fn may_name_no_return(name: &str) -> bool {
    name.starts_with("exec")
        || matches!(name, "exit" | "_exit" | "quit" | "abort" | "assert_never" | "error")
        || matches!(name, "fail" | "skip" | "xfail" | "skipTest")
}

/// Whether the manager that a call of this path makes can swallow an exception.
pub(crate) fn swallows(path: &str) -> bool {
    let method = path.rsplit('.').next().unwrap_or(path);
    matches!(path, "contextlib.suppress" | "pytest.raises" | "pytest.RaisesGroup")
        || matches!(method, "assertRaises" | "assertRaisesRegex" | "subTest")
}

/// Whether this decorator leaves what a call of the function does as it is.
pub(crate) fn is_transparent_decorator(path: &str) -> bool {
    matches!(
        path.strip_suffix("()").unwrap_or(path),
        "builtins.staticmethod"
            | "builtins.classmethod"
            | "functools.wraps"
            | "functools.cache"
            | "functools.lru_cache"
            | "typing.final"
            | "typing.override"
            | "dataclasses.dataclass"
    )
}

/// Whether a user's entry names this path or its end.
pub(crate) fn is_listed(entries: &[String], path: &str) -> bool {
    entries.iter().any(|entry| {
        let rest = path.strip_suffix(entry.as_str());
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    })
}

/// The starts of the paths of functions that leave their arguments as they are.
pub(crate) const READING_MODULES: &[&str] =
    &["os.", "logging.", "math.", "re.", "time.", "warnings."];
