//! The one table of operations: word, immediates, operand and result counts, and properties.

use smallvec::{SmallVec, smallvec};

use crate::ids::{Child, ConstantId, Name, NameList, Variable};
use crate::syntax::{
    AwaitSite, BinaryOp, CompareOp, Conversion, EdgeKind, FunctionPart, Laziness, Op, Special,
    TypeForm, UnaryOp,
};

/// What holds for every instruction of one operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Properties(u8);

const PURE: u8 = 0;
const RAISES: u8 = 1;
const EFFECTS: u8 = 2;
const SUSPENDS: u8 = 4;
const ENDS: u8 = 8;
const BOOL: u8 = 16;
const TAKES_UNBOUND: u8 = 32;
/// Can run the program's own code, which may do anything.
const RUNS: u8 = RAISES | EFFECTS | 64;
const MANY: usize = usize::MAX;

impl Properties {
    /// It can raise. Running out of memory or stack does not count.
    #[inline]
    pub const fn raises(self) -> bool {
        self.0 & RAISES != 0
    }

    /// It changes something other than its results.
    #[inline]
    pub const fn has_effects(self) -> bool {
        self.0 & EFFECTS != 0
    }

    /// It can call the program's own code, finalisers aside.
    #[inline]
    pub const fn runs_code(self) -> bool {
        self.0 & RUNS == RUNS
    }

    /// It can suspend a generator or a coroutine.
    #[inline]
    pub const fn suspends(self) -> bool {
        self.0 & SUSPENDS != 0
    }

    /// It always ends its block.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        self.0 & ENDS != 0
    }

    /// Its result is `True` or `False`.
    #[inline]
    pub const fn gives_bool(self) -> bool {
        self.0 & BOOL != 0
    }

    /// Its operands may be unbound.
    #[inline]
    pub(crate) const fn takes_unbound(self) -> bool {
        self.0 & TAKES_UNBOUND != 0
    }

    /// It can be removed if nothing uses its results.
    #[inline]
    pub const fn is_pure(self) -> bool {
        self.0 & (RAISES | EFFECTS | SUSPENDS | ENDS) == 0
    }
}

/// A part of an operation that is fixed when the instruction is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    /// A variable of the function.
    Variable(Variable),
    /// A name.
    Name(Name),
    /// A list of names.
    Names(NameList),
    /// A constant.
    Constant(ConstantId),
    /// A nested function.
    Child(Child),
    /// A count.
    Count(u32),
    /// The word of an operator or another small choice.
    Word(&'static str),
}

/// The type of an [`Immediate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImmediateKind {
    /// A variable of the function.
    Variable,
    /// A name.
    Name,
    /// A list of names.
    Names,
    /// A constant.
    Constant,
    /// A nested function.
    Child,
    /// A count.
    Count,
    /// One of these words.
    Word(&'static [&'static str]),
}

trait Field: Sized {
    const KIND: ImmediateKind;
    fn wrap(self) -> Immediate;
    fn unwrap(immediate: Immediate) -> Option<Self>;
}

macro_rules! fields {
    ($($variant:ident($type:ty)),+; $($choice:ty),+) => {
        $(impl Field for $type {
            const KIND: ImmediateKind = ImmediateKind::$variant;
            fn wrap(self) -> Immediate {
                Immediate::$variant(self)
            }
            fn unwrap(immediate: Immediate) -> Option<Self> {
                if let Immediate::$variant(field) = immediate { Some(field) } else { None }
            }
        })+
        $(impl Field for $choice {
            const KIND: ImmediateKind = ImmediateKind::Word(Self::WORDS);
            fn wrap(self) -> Immediate {
                Immediate::Word(self.word())
            }
            fn unwrap(immediate: Immediate) -> Option<Self> {
                if let Immediate::Word(word) = immediate { Self::from_word(word) } else { None }
            }
        })+
    };
}

fields! {
    Variable(Variable), Name(Name), Names(NameList), Constant(ConstantId), Child(Child), Count(u32);
    AwaitSite, BinaryOp, CompareOp, Conversion, FunctionPart, Laziness, Special, TypeForm, UnaryOp
}

/// A count in the table that is in brackets, and so depends on the immediates.
const VARIES: usize = usize::MAX - 1;

/// What the table says of an operation, whatever its immediates.
struct Row {
    properties: Properties,
    fewest_operands: usize,
    most_operands: usize,
    results: usize,
}

macro_rules! fixed {
    (($count:expr)) => {
        VARIES
    };
    ($count:expr) => {
        $count
    };
}

macro_rules! operations {
    ($($word:literal $op:ident $(($($field:ident: $type:ty),+))?
        [$fewest:tt, $most:tt] -> $results:tt, $flags:expr;)+) => {
        #[allow(unused_variables, unused_parens, reason = "few rows read their immediates")]
        impl Op {
            /// A `match` for each column would compile to a jump, which is hard to predict. This
            /// one compiles to nothing while the rows are in the order of the variants.
            #[inline(always)]
            const fn row(self) -> &'static Row {
                enum Index { $($op,)+ }
                static ROWS: [Row; Op::WORDS.len()] = [$(Row {
                    properties: Properties($flags),
                    fewest_operands: fixed!($fewest),
                    most_operands: fixed!($most),
                    results: fixed!($results),
                },)+];
                &ROWS[match self { $(Op::$op { .. } => Index::$op,)+ } as usize]
            }

            /// The word of every operation.
            pub const WORDS: &'static [&'static str] = &[$($word),+];

            /// The operation's word in the text form.
            pub const fn word(self) -> &'static str {
                match self { $(Op::$op $(($($field),+))? => $word,)+ }
            }

            /// Whether the operation raises, suspends or has effects.
            #[inline]
            pub const fn properties(self) -> Properties {
                self.row().properties
            }

            /// How many operands the operation takes.
            #[inline]
            pub fn operand_counts(self) -> std::ops::RangeInclusive<usize> {
                let &Row { fewest_operands: fewest, most_operands: most, .. } = self.row();
                if fewest == VARIES { self.varying_operand_counts() } else { fewest..=most }
            }

            #[cold]
            fn varying_operand_counts(self) -> std::ops::RangeInclusive<usize> {
                match self { $(Op::$op $(($($field),+))? => $fewest..=$most,)+ }
            }

            /// How many results the operation gives.
            #[inline]
            pub const fn result_count(self) -> usize {
                match self.row().results {
                    VARIES => self.varying_result_count(),
                    count => count,
                }
            }

            #[cold]
            const fn varying_result_count(self) -> usize {
                match self { $(Op::$op $(($($field),+))? => $results,)+ }
            }

            /// The operation's immediates, in the order of the text form.
            #[inline]
            pub fn immediates(self) -> SmallVec<[Immediate; 2]> {
                match self { $(Op::$op $(($($field),+))? => smallvec![$($($field.wrap()),+)?],)+ }
            }

            /// Whether all [immediates](Op::immediates) pass a test, without collecting them.
            #[inline]
            pub(crate) fn all_immediates(self, test: impl Fn(Immediate) -> bool) -> bool {
                match self { $(Op::$op $(($($field),+))? => true $($(&& test($field.wrap()))+)?,)+ }
            }

            /// The same operation with other [immediates](Op::immediates), if they fit it.
            #[inline]
            pub(crate) fn map_immediates(self, mut map: impl FnMut(Immediate) -> Immediate) -> Option<Op> {
                Some(match self {
                    $(Op::$op $(($($field),+))? => {
                        Op::$op $(($(<$type>::unwrap(map($field.wrap()))?),+))?
                    })+
                })
            }

            /// The types of the immediates of the operation that has this word.
            pub fn immediate_kinds(word: &str) -> Option<&'static [ImmediateKind]> {
                match word {
                    $($word => Some(&[$($(<$type>::KIND),+)?]),)+
                    _ => None,
                }
            }

            /// The operation with this word and these immediates, if they fit it.
            pub fn from_parts(word: &str, immediates: &[Immediate]) -> Option<Op> {
                match (word, immediates) {
                    $(($word, [$($($field),+)?]) => {
                        Some(Op::$op $(($(<$type>::unwrap(*$field)?),+))?)
                    })+
                    _ => None,
                }
            }
        }
    };
}

operations! {
    "nop"                Nop                                     [0, 0] -> 0, PURE;
    "const"              Const(constant: ConstantId)             [0, 0] -> 1, PURE;

    "load"               Load(variable: Variable)                [0, 0] -> 1, RAISES;
    "load_bound"         LoadBound(variable: Variable)           [0, 0] -> 1, PURE;
    "store"              Store(variable: Variable)               [1, 1] -> 0, EFFECTS;
    "delete"             Delete(variable: Variable)              [0, 0] -> 0, RAISES | EFFECTS;
    "clear"              Clear(variable: Variable)               [0, 0] -> 0, EFFECTS;
    "peek"               Peek(variable: Variable)                [0, 0] -> 1, PURE;
    "restore"            Restore(variable: Variable)             [1, 1] -> 0, EFFECTS | TAKES_UNBOUND;
    "argument"           Argument(variable: Variable)            [0, 0] -> 1, EFFECTS;
    "unbound"            Unbound                                 [0, 0] -> 1, PURE;
    "check"              Check(variable: Variable)               [1, 1] -> 1, RAISES | TAKES_UNBOUND;
    "cell"               Cell(variable: Variable)                [0, 0] -> 1, PURE;
    "new_cell"           NewCell(variable: Variable)             [0, 0] -> 0, EFFECTS;
    "set_cell"           SetCell(variable: Variable)             [1, 1] -> 0, EFFECTS;

    "load_global"        LoadGlobal(name: Name)                  [0, 0] -> 1, RAISES;
    "store_global"       StoreGlobal(name: Name)                 [1, 1] -> 0, EFFECTS;
    "delete_global"      DeleteGlobal(name: Name)                [0, 0] -> 0, RAISES | EFFECTS;
    "load_name"          LoadName(name: Name)                    [0, 0] -> 1, RUNS;
    "store_name"         StoreName(name: Name)                   [1, 1] -> 0, RUNS;
    "delete_name"        DeleteName(name: Name)                  [0, 0] -> 0, RUNS;
    "namespace"          Namespace                               [0, 0] -> 1, PURE;
    "load_scoped"        LoadScoped(variable: Variable)          [1, 1] -> 1, RUNS;
    "load_scoped_global" LoadScopedGlobal(name: Name)            [1, 1] -> 1, RUNS;
    "setup_annotations"  SetupAnnotations                        [0, 0] -> 0, RUNS;

    "get_attr"           GetAttr(name: Name)                     [1, 1] -> 1, RUNS;
    "set_attr"           SetAttr(name: Name)                     [2, 2] -> 0, RUNS;
    "delete_attr"        DeleteAttr(name: Name)                  [1, 1] -> 0, RUNS;
    "get_item"           GetItem                                 [2, 2] -> 1, RUNS;
    "set_item"           SetItem                                 [3, 3] -> 0, RUNS;
    "delete_item"        DeleteItem                              [2, 2] -> 0, RUNS;
    "get_special"        GetSpecial(method: Special)             [1, 1] -> 1, RUNS;

    "unary"              Unary(operator: UnaryOp)                [1, 1] -> 1, RUNS;
    "binary"             Binary(operator: BinaryOp)              [2, 2] -> 1, RUNS;
    "in_place"           InPlace(operator: BinaryOp)             [2, 2] -> 1, RUNS;
    "compare"            Compare(operator: CompareOp)            [2, 2] -> 1, RUNS;
    "is"                 Is                                      [2, 2] -> 1, BOOL;
    "is_not"             IsNot                                   [2, 2] -> 1, BOOL;
    "in"                 In                                      [2, 2] -> 1, RUNS | BOOL;
    "not_in"             NotIn                                   [2, 2] -> 1, RUNS | BOOL;
    "truth"              Truth                                   [1, 1] -> 1, RUNS | BOOL;
    "not"                Not                                     [1, 1] -> 1, RUNS | BOOL;

    "call"               Call(keywords: NameList)                [1, MANY] -> 1, RUNS;
    "call_spread"        CallSpread                              [2, 3] -> 1, RUNS;
    "merge_keywords"     MergeKeywords                           [3, 3] -> 0, RUNS;

    "tuple"              Tuple                                   [0, MANY] -> 1, PURE;
    "list"               List                                    [0, MANY] -> 1, PURE;
    "set"                Set                                     [0, MANY] -> 1, RUNS;
    "dict"               Dict                                    [0, MANY] -> 1, RUNS;
    "slice"              Slice                                   [2, 3] -> 1, PURE;
    "list_append"        ListAppend                              [2, 2] -> 0, EFFECTS;
    "list_extend"        ListExtend                              [2, 2] -> 0, RUNS;
    "list_to_tuple"      ListToTuple                             [1, 1] -> 1, PURE;
    "set_add"            SetAdd                                  [2, 2] -> 0, RUNS;
    "set_update"         SetUpdate                               [2, 2] -> 0, RUNS;
    "dict_update"        DictUpdate                              [2, 2] -> 0, RUNS;
    "unpack"             Unpack(count: u32)                      [1, 1] -> (count as usize), RUNS;
    "unpack_star"        UnpackStar(before: u32, after: u32)     [1, 1] -> (before as usize + 1 + after as usize), RUNS;
    "format"             Format(conversion: Conversion)          [1, 2] -> 1, RUNS;
    "concat"             Concat                                  [0, MANY] -> 1, PURE;
    "interpolation"      Interpolation(conversion: Conversion)   [2, 3] -> 1, PURE;
    "template"           Template                                [2, 2] -> 1, PURE;

    "make_function"      MakeFunction(child: Child)              [0, MANY] -> 1, PURE;
    "set_function"       SetFunction(part: FunctionPart)         [2, 2] -> 0, EFFECTS;
    "class_builder"      ClassBuilder                            [0, 0] -> 1, RAISES;
    "typing"             Typing(form: TypeForm)                  [(form.operand_count()), (form.operand_count())] -> 1, RUNS;
    "import"             Import(name: Name, laziness: Laziness)  [2, 2] -> 1, RUNS;
    "import_from"        ImportFrom(name: Name)                  [1, 1] -> 1, RUNS;
    "import_star"        ImportStar                              [1, 1] -> 0, RUNS;
    "display"            Display                                 [1, 1] -> 0, RUNS;

    "iter"               Iter                                    [1, 1] -> 1, RUNS;
    "range"              Range                                   [3, 3] -> 1, RUNS;
    "async_iter"         AsyncIter                               [1, 1] -> 1, RUNS;
    "yield"              Yield                                   [1, 1] -> 1, RUNS | SUSPENDS;
    "yield_from"         YieldFrom                               [1, 1] -> 1, RUNS | SUSPENDS;
    "await"              Await(site: AwaitSite)                  [1, 1] -> 1, RUNS | SUSPENDS;

    "catch"              Catch                                   [0, 0] -> 1, EFFECTS;
    "push_handled"       PushHandled                             [1, 1] -> 1, EFFECTS;
    "pop_handled"        PopHandled                              [1, 1] -> 0, EFFECTS;
    "exception_matches"  ExceptionMatches                        [2, 2] -> 1, RAISES | BOOL;
    "split_group"        SplitGroup                              [2, 2] -> 2, RUNS;
    "merge_groups"       MergeGroups                             [2, 2] -> 1, RUNS;
    "call_exit"          CallExit                                [2, 2] -> 1, RUNS;
    "poll"               Poll                                    [0, 0] -> 0, RAISES;

    "is_sequence"        IsSequence                              [1, 1] -> 1, BOOL;
    "is_mapping"         IsMapping                               [1, 1] -> 1, BOOL;
    "length"             Length                                  [1, 1] -> 1, RUNS;
    "match_keys"         MatchKeys                               [2, 2] -> 1, RUNS;
    "match_rest"         MatchRest                               [2, 2] -> 1, RUNS;
    "match_class"        MatchClass(count: u32, names: NameList) [2, 2] -> 1, RUNS;

    "keep"               Keep                                    [1, MANY] -> 0, EFFECTS | TAKES_UNBOUND;
    "release"            Release                                 [1, 1] -> 0, EFFECTS | TAKES_UNBOUND;
    "release_variable"   ReleaseVariable(variable: Variable)     [0, 0] -> 0, EFFECTS;

    "jump"               Jump                                    [0, 0] -> 0, ENDS;
    "branch"             Branch                                  [1, 1] -> 0, ENDS;
    "next"               Next                                    [1, 1] -> 1, ENDS | RUNS;
    "async_next"         AsyncNext                               [1, 1] -> 1, ENDS | RUNS | SUSPENDS;
    "return"             Return                                  [1, 1] -> 0, ENDS;
    "raise"              Raise                                   [0, 2] -> 0, ENDS | RUNS;
    "reraise"            Reraise                                 [1, 1] -> 0, ENDS | RAISES;
    "unreachable"        Unreachable                             [0, 0] -> 0, ENDS;
}

impl Op {
    /// The kinds of the edges, unwinding aside, of a block that this operation ends.
    #[inline]
    pub const fn normal_edges(self) -> &'static [EdgeKind] {
        match self {
            Op::Branch => &[EdgeKind::True, EdgeKind::False],
            Op::Next | Op::AsyncNext => &[EdgeKind::Item, EdgeKind::Done],
            Op::Return | Op::Raise | Op::Reraise | Op::Unreachable => &[],
            _ => &[EdgeKind::Next],
        }
    }

    /// The variable that the operation names, if any.
    #[inline(always)]
    pub const fn variable(self) -> Option<Variable> {
        match self {
            Op::Load(variable)
            | Op::LoadBound(variable)
            | Op::Store(variable)
            | Op::Delete(variable)
            | Op::Clear(variable)
            | Op::Peek(variable)
            | Op::Restore(variable)
            | Op::Argument(variable)
            | Op::Check(variable)
            | Op::Cell(variable)
            | Op::NewCell(variable)
            | Op::SetCell(variable)
            | Op::LoadScoped(variable)
            | Op::ReleaseVariable(variable) => Some(variable),
            _ => None,
        }
    }
}

impl TypeForm {
    const fn operand_count(self) -> usize {
        match self {
            Self::TypeVar | Self::ParamSpec | Self::TypeVarTuple | Self::Generic => 1,
            Self::BoundTypeVar | Self::ConstrainedTypeVar | Self::WithDefault => 2,
            Self::Alias => 3,
        }
    }
}
