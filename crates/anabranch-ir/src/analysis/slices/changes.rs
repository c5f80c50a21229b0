//! Which instructions are taken to change an object. The IR does not know what a call does, so this
//! goes by its name and by whether its result is used.

use crate::{Constant, Function, Inst, Op, Value};

/// Methods of the built-in types that only read.
const READERS: &str = "capitalize casefold center copy count decode difference encode endswith \
    find format get hex index intersection isalnum isalpha isdigit isdisjoint islower isspace \
    issubset issuperset isupper items join keys ljust lower lstrip partition removeprefix \
    removesuffix replace rfind rindex rjust rpartition rsplit rstrip split splitlines startswith \
    strip title translate union upper values zfill";

/// Methods of the built-in types that both change their object and give a result.
const TAKERS: &str = "pop popitem popleft read readline readlines send setdefault write";

/// Functions of the standard library that change their first argument.
const CHANGERS: &str = "delattr heapify heappop heappush heappushpop heapreplace insort \
    insort_left insort_right next setattr shuffle";

/// Calls whose result holds, or is, a part of the receiver or of an argument.
const VIEWS: &str = "copy enumerate filter get getattr items iter list max min next pop reversed \
    setdefault sorted tuple values zip";

/// Methods of the built-in types that change their object.
const MUTATORS: &str = "__delitem__ __setitem__ add append appendleft clear discard extend \
    extendleft insert put remove reverse sort update writelines";

/// Methods among the readers whose result shares something with their object.
const SHARERS: &str = "copy difference get intersection items keys union values";

/// Builtins whose result shares nothing with an argument.
const MEASURES: &str = "abs all any ascii bin bool bytes callable chr complex divmod float format \
    hash hasattr hex id int isinstance issubclass len oct ord pow print range repr round str sum";

/// Builtins that take no item from an argument when they are called.
const ONLOOKERS: &str = "abs ascii bin bool callable chr complex divmod enumerate filter float \
    format getattr hash hasattr hex id int isinstance issubclass iter len map oct ord pow print \
    range repr reversed round str type zip";

/// Builtins that take all the items of an argument, or as many as they need.
const CONSUMERS: &str = "all any bytes deque dict extend frozenset join list max min set sorted \
    sum tuple update writelines";

/// Builtins that give a container, which can be iterated over again.
const CONTAINERS: &str = "bytes dict frozenset items keys list range set sorted split \
    splitlines str tuple values";

/// Builtins that give an iterator.
const ITERATORS: &str = "enumerate filter iter map open reversed zip";

pub(super) fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|it| it == name)
}

/// A call, as it is written.
pub(super) struct Call<'a> {
    pub(super) name: &'a str,
    pub(super) receiver: Option<Value>,
    pub(super) arguments: &'a [Value],
}

impl<'a> Call<'a> {
    pub(super) fn of(function: &'a Function, inst: Inst) -> Option<Self> {
        let is_call = matches!(function.op(inst), Op::Call(_) | Op::CallSpread);
        let (&callee, arguments) = function.operands(inst).split_first().filter(|_| is_call)?;
        let (name, receiver) = match function.defining_inst(callee).map(|it| (function.op(it), it))
        {
            Some((Op::GetAttr(name), lookup)) => {
                (function.name(name), Some(function.operands(lookup)[0]))
            }
            Some((Op::LoadGlobal(name) | Op::LoadName(name), _)) => (function.name(name), None),
            _ => ("", None),
        };
        Some(Self { name, receiver, arguments })
    }

    /// The call of a method that `lookup` has found earlier.
    pub(super) fn through(function: &'a Function, lookup: Inst) -> Option<Self> {
        let Op::GetAttr(name) = function.op(lookup) else { return None };
        let receiver = Some(function.operands(lookup)[0]);
        Some(Self { name: function.name(name), receiver, arguments: &[] })
    }

    pub(super) fn is_known_to_change(&self) -> bool {
        is_among(self.name, MUTATORS) || is_among(self.name, TAKERS)
    }

    /// Whether the result may hold on to the callee, the receiver or an argument.
    pub(super) fn may_keep(&self) -> bool {
        match self.receiver {
            Some(_) => !is_among(self.name, READERS) || is_among(self.name, SHARERS),
            // The sum of lists has their items.
            None => {
                !is_among(self.name, MEASURES) || self.name == "sum" && self.arguments.len() > 1
            }
        }
    }

    pub(super) fn consumes(&self) -> bool {
        is_among(self.name, CONSUMERS)
    }

    pub(super) fn may_consume(&self) -> bool {
        self.receiver.is_some() || !is_among(self.name, ONLOOKERS)
    }

    pub(super) fn gives_container(&self) -> bool {
        is_among(self.name, CONTAINERS)
    }

    pub(super) fn gives_iterator(&self) -> bool {
        self.receiver.is_none() && is_among(self.name, ITERATORS)
    }

    /// Whether it can read any variable of its caller.
    pub(super) fn reads_variables(&self) -> bool {
        self.receiver.is_none()
            && match self.name {
                "dir" | "locals" | "vars" => self.arguments.is_empty(),
                name => matches!(name, "eval" | "exec"),
            }
    }

    /// Whether it can read any global.
    pub(super) fn reads_globals(&self) -> bool {
        self.receiver.is_none() && matches!(self.name, "eval" | "exec" | "globals")
    }

    pub(super) fn reads_handled_exception(&self) -> bool {
        matches!(self.name, "exc_info" | "exception" | "format_exc")
    }

    /// `is_module` says that the receiver may well be a module, whose functions are no methods.
    pub(super) fn changes_receiver(&self, is_result_used: bool, is_module: bool) -> bool {
        !is_among(self.name, READERS)
            && (!is_result_used || !is_module || is_among(self.name, TAKERS))
    }

    pub(super) fn changed_argument(&self) -> Option<Value> {
        self.arguments.first().copied().filter(|_| is_among(self.name, CHANGERS))
    }

    pub(super) fn is_view(&self) -> bool {
        is_among(self.name, VIEWS)
    }
}

/// The operand that an operation other than a call changes.
pub(super) fn changed_operand(function: &Function, inst: Inst) -> Option<Value> {
    let changes = match function.op(inst) {
        Op::SetAttr(_) | Op::DeleteAttr(_) | Op::SetItem | Op::DeleteItem | Op::SetFunction(_) => {
            true
        }
        Op::ListAppend
        | Op::ListExtend
        | Op::SetAdd
        | Op::SetUpdate
        | Op::DictUpdate
        | Op::MergeKeywords => true,
        // `count += 1` makes a new number.
        Op::InPlace(_) => !matches!(
            function.constant_of(function.operands(inst)[1]),
            Some(Constant::Int(_) | Constant::Float(_))
        ),
        _ => false,
    };
    changes.then(|| function.operands(inst)[0])
}

/// Whether a function, or one nested in it, assigns a free variable or changes the object in it.
pub(super) fn changes_free_variable(function: &Function, name: &str) -> bool {
    function.walk().any(|function| {
        let is_it = |op: Op| {
            op.variable()
                .is_some_and(|it| !function.is_private(it) && function.variable_name(it) == name)
        };
        function.all_insts().any(|inst| {
            let call = Call::of(function, inst);
            let by_call = call.and_then(|it| {
                it.changed_argument().or(it.receiver.filter(|_| it.changes_receiver(true, false)))
            });
            let is_part = |&it: &Inst| matches!(function.op(it), Op::GetAttr(_) | Op::GetItem);
            let whole = |it: &Inst| {
                Some(*it)
                    .filter(is_part)
                    .and_then(|it| function.defining_inst(function.operands(it)[0]))
            };
            let source = changed_operand(function, inst)
                .or(by_call)
                .and_then(|it| function.defining_inst(it));
            let base = std::iter::successors(source, whole).last();
            let assigns = matches!(function.op(inst), Op::Store(_) | Op::Delete(_))
                && is_it(function.op(inst));
            assigns || base.is_some_and(|it| is_it(function.op(it)))
        })
    })
}
