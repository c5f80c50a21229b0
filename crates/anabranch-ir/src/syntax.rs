//! The operations of the IR and what they mean. There is no logic here.
//!
//! `[a, b] -> r` gives an operation's operands and results. Which operations raise, suspend or
//! have effects is in the table behind [`Op::properties`]. `docs/ir.md` is generated from both.

use crate::ids::{Child, ConstantId, Name, NameList, Variable};
use crate::keyword::keywords;

/// What an instruction does. Operations are Python's semantics, not one version's opcodes.
///
/// A new version of Python may add operations. A back end can test itself against [`Op::WORDS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    // Constants.
    /// `[]` Does nothing. It holds the place of a statement such as `pass`.
    Nop,
    /// `[] -> constant` The same object each time that it runs.
    Const(ConstantId),

    // Variables. A cell or free variable is read and written through its cell.
    /// `[] -> value` Raises `UnboundLocalError` (`NameError` for a free variable) if the variable
    /// is unbound, and only then. After it, the variable is bound.
    Load(Variable),
    /// `[] -> value` A [`Load`](Op::Load) of a variable that is known to be bound.
    LoadBound(Variable),
    /// `[value]` Binds the variable, and frees what it held.
    Store(Variable),
    /// `[]` `del`: raises as [`Load`](Op::Load) does, or else unbinds the variable.
    Delete(Variable),
    /// `[]` Unbinds the variable, whether or not it is bound.
    Clear(Variable),
    /// `[] -> maybe unbound` Reads the variable without a check.
    Peek(Variable),
    /// `[maybe unbound]` Stores the value, or unbinds the variable if the value is unbound.
    Restore(Variable),
    /// `[] -> value` Moves a parameter's argument out of its slot. Only in the entry block.
    Argument(Variable),
    /// `[] -> maybe unbound` The value of a variable that has none.
    Unbound,
    /// `[maybe unbound] -> value` Raises `UnboundLocalError`, naming the variable, if the operand
    /// is unbound. The result is the same object, known to be bound.
    Check(Variable),
    /// `[] -> cell` The cell of a cell or free variable.
    Cell(Variable),
    /// `[]` Gives the variable a new, empty cell, as each run of an inlined comprehension does.
    /// The cells that a function starts with are made before its entry block.
    NewCell(Variable),
    /// `[cell]` Makes the variable use this cell.
    SetCell(Variable),

    // Names outside the function's variables.
    /// `[] -> value` Looks in the globals, then in the builtins.
    LoadGlobal(Name),
    /// `[value]` Binds the name in the globals.
    StoreGlobal(Name),
    /// `[]` Unbinds it, or raises `NameError`.
    DeleteGlobal(Name),
    /// `[] -> value` Looks in the namespace of a module or class body, the globals, the builtins.
    LoadName(Name),
    /// `[value]` Stores in the namespace.
    StoreName(Name),
    /// `[]` Deletes from the namespace.
    DeleteName(Name),
    /// `[] -> mapping` The namespace of a module or class body.
    Namespace,
    /// `[mapping] -> value` Looks for the variable's name in the mapping, then loads the variable.
    LoadScoped(Variable),
    /// `[mapping] -> value` Looks in the mapping, the globals, the builtins.
    LoadScopedGlobal(Name),
    /// `[]` Puts an empty `__annotations__` in the namespace unless it has one.
    SetupAnnotations,

    // Attributes and items.
    /// `[object] -> value` `object.name`.
    GetAttr(Name),
    /// `[object, value]` `object.name = value`.
    SetAttr(Name),
    /// `[object]` `del object.name`.
    DeleteAttr(Name),
    /// `[object, key] -> value` `object[key]`.
    GetItem,
    /// `[object, key, value]` `object[key] = value`.
    SetItem,
    /// `[object, key]` `del object[key]`.
    DeleteItem,
    /// `[manager] -> bound method` Looks on the type, and raises the error of a `with` statement.
    GetSpecial(Special),

    // Operators.
    /// `[operand] -> value` The operator, as in `-operand`.
    Unary(UnaryOp),
    /// `[left, right] -> value` The operator, as in `left + right`.
    Binary(BinaryOp),
    /// `[left, right] -> value` The operator of an augmented assignment.
    InPlace(BinaryOp),
    /// `[left, right] -> value` A rich comparison, whose result may be any object.
    Compare(CompareOp),
    /// `[left, right] -> bool` `left is right`.
    Is,
    /// `[left, right] -> bool` `left is not right`.
    IsNot,
    /// `[item, container] -> bool` `item in container`.
    In,
    /// `[item, container] -> bool` `item not in container`.
    NotIn,
    /// `[value] -> bool` `bool(value)`.
    Truth,
    /// `[value] -> bool` `not value`.
    Not,

    // Calls.
    /// `[callee, arguments…] -> value` The last arguments are passed under the listed keywords.
    Call(NameList),
    /// `[callee, iterable, mapping?] -> value` `callee(*iterable, **mapping)`.
    CallSpread,
    /// `[dict, mapping, callee]` Adds `**mapping` to a call's keywords and refuses a repeated key.
    /// The callee is only named in errors.
    MergeKeywords,

    // Displays.
    /// `[items…] -> tuple` A tuple of the items.
    Tuple,
    /// `[items…] -> list` A new list of the items.
    List,
    /// `[items…] -> set` A new set, which hashes the items in order.
    Set,
    /// `[key, value, key, value…] -> dict` A new dict, which hashes the keys in order.
    Dict,
    /// `[start, stop, step?] -> slice` `start:stop:step`.
    Slice,
    /// `[list, item]` Adds one item to a list that is being built.
    ListAppend,
    /// `[list, iterable]` `*iterable` in a display or a call.
    ListExtend,
    /// `[list] -> tuple` A tuple of the items of a list.
    ListToTuple,
    /// `[set, item]` Adds one item to a set that is being built.
    SetAdd,
    /// `[set, iterable]` `*iterable` in a set display.
    SetUpdate,
    /// `[dict, mapping]` `**mapping` in a display. One entry is added with
    /// [`SetItem`](Op::SetItem).
    DictUpdate,
    /// `[iterable] -> items…` Exactly this many items, the first one first.
    Unpack(u32),
    /// `[iterable] -> before…, list, after…` With the counts before and after the starred target.
    UnpackStar(u32, u32),
    /// `[value, spec?] -> str` One field of an f-string.
    Format(Conversion),
    /// `[strings…] -> str` Joins the parts of an f-string.
    Concat,
    /// `[value, expression text, spec?] -> Interpolation` One field of a t-string.
    Interpolation(Conversion),
    /// `[tuple of strings, tuple of interpolations] -> Template` A t-string, from its parts.
    Template,

    // Functions, classes and modules.
    /// `[cells…] -> function` One cell for each free variable of the child, in their order.
    MakeFunction(Child),
    /// `[function, value]` Completes a function that was just made.
    SetFunction(FunctionPart),
    /// `[] -> callable` `__build_class__`. A `class` statement calls it with the body's function,
    /// the name, the bases and the keywords.
    ClassBuilder,
    /// `[see TypeForm] -> value` An object that only type-parameter syntax can make.
    Typing(TypeForm),
    /// `[level, from list] -> module` What `__import__` returns.
    Import(Name, Laziness),
    /// `[module] -> value` The attribute, or else the submodule.
    ImportFrom(Name),
    /// `[module]` Copies the public names into the namespace.
    ImportStar,
    /// `[value]` `sys.displayhook(value)`, in code compiled for the interactive prompt.
    Display,

    // Iteration and suspension.
    /// `[iterable] -> iterator` `iter(iterable)`, with the builtin.
    Iter,
    /// `[start, stop, step] -> iterator` What `iter(range(…))` gives, with the builtin `range`.
    Range,
    /// `[iterable] -> asynchronous iterator` `aiter(iterable)`, as `async for` does it.
    AsyncIter,
    /// `[value] -> sent` Suspends; raises what `throw()` or `close()` delivers. A `StopIteration`
    /// that leaves a generator becomes a `RuntimeError` with no instruction to say so.
    Yield,
    /// `[iterable] -> result` All of `yield from`.
    YieldFrom,
    /// `[awaitable] -> result` All of `await`.
    Await(AwaitSite),

    // Exceptions.
    /// `[] -> exception` The exception that took the last unwind edge. It starts a handler, and
    /// does not yet make the exception the handled one.
    Catch,
    /// `[exception] -> previous` Makes this the handled exception, which `sys.exc_info()`, a bare
    /// `raise` and `__context__` see. The result is only good for [`PopHandled`](Op::PopHandled).
    PushHandled,
    /// `[previous]` Undoes a [`PushHandled`](Op::PushHandled). Leaving the function undoes all.
    PopHandled,
    /// `[exception, class or tuple] -> bool` The test of an `except` clause.
    ExceptionMatches,
    /// `[exception or None, class or tuple] -> rest, match` The test of an `except*` clause. Either
    /// result may be `None`. A match replaces the handled exception.
    SplitGroup,
    /// `[original, list] -> exception or None` What an `except*` statement raises at its end,
    /// given what its clauses raised and the unmatched rest. The list may hold `None`s.
    MergeGroups,
    /// `[exit method, exception] -> value` `exit(type(exception), exception, its traceback)`.
    CallExit,
    /// `[]` Where a signal or another thread can raise. It stands on protected back edges.
    Poll,

    // Patterns.
    /// `[subject] -> bool` Whether a sequence pattern applies.
    IsSequence,
    /// `[subject] -> bool` Whether a mapping pattern applies.
    IsMapping,
    /// `[subject] -> int` `len(subject)`, with the builtin.
    Length,
    /// `[subject, tuple of keys] -> tuple of values or None` Looks up the keys of a mapping pattern, and gives `None` if one is missing.
    MatchKeys,
    /// `[subject, tuple of keys] -> dict` A copy without those keys, for `**rest`.
    MatchRest,
    /// `[subject, class] -> tuple of attributes or None` With the count of positional patterns and
    /// the names of the keyword ones.
    MatchClass(u32, NameList),

    // Lifetimes. A value is held until its last use, and a variable until it is overwritten.
    /// `[maybe unbound…]` A lifetime marker: it does nothing but use its operands.
    Keep,
    /// `[maybe unbound]` Frees a value, which is not used again.
    Release,
    /// `[]` Frees what a variable holds, and leaves it unbound.
    ReleaseVariable(Variable),

    // Terminators.
    /// `[]` Takes its `next` edge.
    Jump,
    /// `[bool]` Takes its `true` or its `false` edge. It runs no code: the operand is a `bool`.
    Branch,
    /// `[iterator] -> item` Takes its `item` edge, the only one on which the result exists, or its
    /// `done` edge.
    Next,
    /// `[asynchronous iterator] -> item` [`Next`](Op::Next) for `async for`. It awaits the item,
    /// and `StopAsyncIteration` takes the `done` edge.
    AsyncNext,
    /// `[value]` Leaves the function with this result.
    Return,
    /// `[exception?, cause?]` The `raise` statement. Without operands it raises the handled
    /// exception again.
    Raise,
    /// `[exception]` Sends a caught exception on its way, with its context and traceback unchanged.
    Reraise,
    /// `[]` Control never gets here.
    Unreachable,
}

keywords! {
    /// Why control takes an edge.
    pub enum EdgeKind {
        /// A jump, or the normal end of an operation that could have raised.
        Next = "next",
        /// The condition holds.
        True = "true",
        /// The condition does not hold.
        False = "false",
        /// The iterator gave an item.
        Item = "item",
        /// The iterator is exhausted.
        Done = "done",
        /// The operation raised.
        Unwind = "unwind",
    }
}

keywords! {
    /// An operator with one operand, other than `not`.
    pub enum UnaryOp {
        /// `-`
        Negate = "neg",
        /// `+`
        Plus = "pos",
        /// `~`
        Invert = "invert",
    }
}

keywords! {
    /// An arithmetic or bitwise operator. The words are those of Python's `operator` module.
    pub enum BinaryOp {
        /// `+`
        Add = "add",
        /// `-`
        Subtract = "sub",
        /// `*`
        Multiply = "mul",
        /// `@`
        MatrixMultiply = "matmul",
        /// `/`
        TrueDivide = "truediv",
        /// `//`
        FloorDivide = "floordiv",
        /// `%`
        Modulo = "mod",
        /// `**`
        Power = "pow",
        /// `<<`
        LeftShift = "lshift",
        /// `>>`
        RightShift = "rshift",
        /// `&`
        And = "and",
        /// `|`
        Or = "or",
        /// `^`
        Xor = "xor",
    }
}

keywords! {
    /// A rich comparison.
    pub enum CompareOp {
        /// `<`
        Less = "lt",
        /// `<=`
        LessOrEqual = "le",
        /// `==`
        Equal = "eq",
        /// `!=`
        NotEqual = "ne",
        /// `>`
        Greater = "gt",
        /// `>=`
        GreaterOrEqual = "ge",
    }
}

keywords! {
    /// A method of the context-manager protocols.
    #[non_exhaustive]
    pub enum Special {
        /// For `with`.
        Enter = "__enter__",
        /// For `with`.
        Exit = "__exit__",
        /// For `async with`.
        AsyncEnter = "__aenter__",
        /// For `async with`.
        AsyncExit = "__aexit__",
    }
}

keywords! {
    /// The conversion of a field in an f-string or a t-string.
    pub enum Conversion {
        /// None.
        Plain = "plain",
        /// `!s`
        Str = "str",
        /// `!r`
        Repr = "repr",
        /// `!a`
        Ascii = "ascii",
    }
}

keywords! {
    /// What a definition attaches to its function.
    #[non_exhaustive]
    pub enum FunctionPart {
        /// A tuple.
        Defaults = "__defaults__",
        /// A dict.
        KeywordDefaults = "__kwdefaults__",
        /// A dict, up to Python 3.13 or under `from __future__ import annotations`.
        Annotations = "__annotations__",
        /// The function that computes the annotations, from Python 3.14.
        Annotate = "__annotate__",
        /// A tuple.
        TypeParameters = "__type_params__",
    }
}

keywords! {
    /// An object that type-parameter syntax makes. An evaluator is a function that is called when
    /// the value is first needed.
    #[non_exhaustive]
    pub enum TypeForm {
        /// `[name]`
        TypeVar = "type_var",
        /// `[name, evaluator]`
        BoundTypeVar = "bound_type_var",
        /// `[name, evaluator]`
        ConstrainedTypeVar = "constrained_type_var",
        /// `[name]`
        ParamSpec = "param_spec",
        /// `[name]`
        TypeVarTuple = "type_var_tuple",
        /// `[type parameter, evaluator]` Sets the default, and gives the type parameter back.
        WithDefault = "with_default",
        /// `[tuple of type parameters]` `Generic[…]`, the implicit base of a generic class.
        Generic = "generic",
        /// `[name, tuple of type parameters or None, evaluator]` A `type` statement.
        Alias = "alias",
    }
}

keywords! {
    /// When an import runs.
    pub enum Laziness {
        /// At once: every import up to Python 3.14, and those that may never be lazy.
        Eager = "eager",
        /// On first use: `lazy import`.
        Lazy = "lazy",
        /// As `__lazy_modules__` and the interpreter's setting decide.
        Optional = "optional",
    }
}

keywords! {
    /// What is awaited. It changes only the error for an object that cannot be.
    pub enum AwaitSite {
        /// The operand of an `await` expression.
        Expression = "expression",
        /// The result of `__aenter__`.
        Enter = "enter",
        /// The result of `__aexit__`.
        Exit = "exit",
    }
}
