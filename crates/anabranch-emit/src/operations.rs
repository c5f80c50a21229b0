//! The Python for each operation that is not a terminator.
//!
//! Python's own syntax is used wherever it does exactly one operation, since its errors and its
//! frames are then right on every version. The rest calls the runtime, `rt_`.

use std::fmt::Display;

use anabranch_ir::{
    AwaitSite, BinaryOp, CompareOp, Conversion, Function, FunctionKind, FunctionPart, Inst,
    Laziness, Name, NameList, Op, Special, UnaryOp,
};

use crate::emitter::Emitter;
use crate::names::is_plain;
use crate::support::has_namespace;
use crate::text::{Expr, join, tuple};

/// What an instruction becomes.
enum Python {
    /// Its result.
    Value(Expr),
    /// A statement, which has assigned any results.
    Statement(String),
    Nothing,
}

macro_rules! atom {
    ($($format:tt)+) => { Python::Value(Expr::atom(format_args!($($format)+))) };
}
macro_rules! loose {
    ($($format:tt)+) => { Python::Value(Expr::loose(format_args!($($format)+))) };
}
macro_rules! display {
    ($($format:tt)+) => { Python::Value(Expr::literal(format_args!($($format)+))) };
}
macro_rules! statement {
    ($($format:tt)+) => { Python::Statement(format!($($format)+)) };
}

impl Emitter<'_> {
    pub(crate) fn operation(&mut self, inst: Inst) {
        let op = self.function.op(inst);
        if let Some(variable) =
            op.variable().filter(|_| !matches!(op, Op::Check(_) | Op::LoadScoped(_)))
        {
            return self.access(inst, variable);
        }
        let operands = self.operands(inst);
        match self.translate(inst, &operands) {
            Python::Value(mut expr) => {
                // The compiler folds an operator on constants into a literal.
                expr.literal |= !operands.is_empty() && operands.iter().all(|it| it.literal);
                self.give(inst, expr, &operands);
            }
            Python::Statement(text) => self.statement(text),
            Python::Nothing => {}
        }
    }

    /// The operands, taken as the operation's text evaluates them.
    fn operands(&mut self, inst: Inst) -> Vec<Expr> {
        let values = self.function.operands(inst);
        match self.function.op(inst) {
            // An assignment evaluates its value first.
            Op::SetAttr(_) | Op::SetItem | Op::SetFunction(_) => {
                let mut order = values.to_vec();
                order.rotate_right(1);
                let mut operands = self.take(inst, &order);
                operands.rotate_left(1);
                operands
            }
            Op::Format(conversion) if conversion != Conversion::Plain && values.len() > 1 => {
                self.stable(values)
            }
            Op::Check(_)
            | Op::CallExit
            | Op::Import(..)
            | Op::ImportFrom(_)
            | Op::Keep
            | Op::Release => self.stable(values),
            _ => self.take(inst, values),
        }
    }

    fn translate(&mut self, inst: Inst, operands: &[Expr]) -> Python {
        let function = self.function;
        let absent = Expr::default();
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).unwrap_or(&absent));
        let all = || join(operands, ", ");
        let op = function.op(inst);
        match op {
            Op::Nop | Op::Const(_) | Op::Unbound | Op::Poll | Op::Release => Python::Nothing,
            Op::Keep => self.keep(inst, operands),
            Op::Check(variable) => Python::Value(self.checked(a, variable)),

            Op::LoadGlobal(name) => atom!("{}", self.global(name)),
            Op::StoreGlobal(name) => statement!("{} = {}", self.global(name), a.text),
            Op::DeleteGlobal(name) => statement!("del {}", self.global(name)),
            Op::LoadName(name) => self.scoped_global("ns_", name),
            Op::StoreName(name) => statement!("ns_[{}] = {}", self.string(name), a.text),
            Op::DeleteName(name) => statement!("rt_.delete_name(ns_, {})", self.string(name)),
            Op::Namespace => atom!("ns_"),
            Op::LoadScoped(variable) => {
                let (name, otherwise) = (self.variable_name(variable), self.load(variable));
                atom!("(rt_.find({a}, {name}) or ({otherwise},))[0]")
            }
            Op::LoadScopedGlobal(name) => self.scoped_global(a, name),
            Op::SetupAnnotations => statement!("rt_.setup_annotations(ns_)"),

            Op::GetAttr(name) => atom!("{}.{}", a.opaque(), self.attribute(name)),
            Op::SetAttr(name) => statement!("{}.{} = {}", a.opaque(), self.attribute(name), b.text),
            Op::DeleteAttr(name) => statement!("del {}.{}", a.opaque(), self.attribute(name)),
            Op::GetItem => atom!("{}[{b}]", a.opaque()),
            Op::SetItem => statement!("{}[{b}] = {}", a.opaque(), c.text),
            Op::DeleteItem => statement!("del {}[{b}]", a.opaque()),
            Op::GetSpecial(method) => atom!("rt_.get_special({a}, '{method}')"),

            Op::Unary(UnaryOp::Negate) => loose!("-{a}"),
            Op::Unary(UnaryOp::Plus) => loose!("+{a}"),
            Op::Unary(UnaryOp::Invert) => loose!("~{a}"),
            Op::Binary(operator) => loose!("{a} {} {b}", binary_symbol(operator)),
            Op::InPlace(operator) => {
                let statement = || format!("{a} {}= {b}", binary_symbol(operator));
                let update = a.variable.map(|variable| (variable, statement(), self.span));
                let call = Expr::atom(format_args!("rt_.operator.i{operator}({a}, {b})"));
                Python::Value(Expr { update, ..call })
            }
            Op::Compare(operator) => loose!("{a} {} {b}", comparison_symbol(operator)),
            Op::Is => loose!("{} is {}", identity(a), identity(b)),
            Op::IsNot => loose!("{} is not {}", identity(a), identity(b)),
            Op::In => loose!("{a} in {b}"),
            Op::NotIn => loose!("{a} not in {b}"),
            Op::Truth => {
                let test = Some(a.to_string());
                Python::Value(Expr { test, ..Expr::loose(format_args!("True if {a} else False")) })
            }
            Op::Not => loose!("not {a}"),

            Op::Call(_) if is_enter(function, inst) => atom!("rt_.UNINTERRUPTED[{a}]"),
            Op::Call(keywords) => {
                let callee = self.callee(function.operands(inst)[0], a);
                atom!("{callee}({})", self.arguments(&operands[1..], keywords))
            }
            Op::CallSpread => {
                let callee = self.callee(function.operands(inst)[0], a);
                if operands.len() == 2 {
                    atom!("{callee}(*{b})")
                } else {
                    atom!("{callee}(*{b}, **{c})")
                }
            }
            Op::MergeKeywords => statement!("rt_.merge_keywords({a}, {b}, {c})"),

            Op::Tuple => display!("{}", tuple(operands)),
            Op::List => display!("[{}]", all()),
            Op::Set if operands.is_empty() => atom!("rt_.set()"),
            Op::Set => display!("{{{}}}", all()),
            Op::Dict => display!("{{{}}}", join(operands.chunks(2).map(|it| join(it, ": ")), ", ")),
            Op::Slice => atom!("rt_.slice({})", all()),
            Op::ListAppend => statement!("{}.append({b})", a.opaque()),
            Op::ListExtend => statement!("{}.extend([*{b}])", a.opaque()),
            Op::ListToTuple => display!("(*{a},)"),
            Op::SetAdd => statement!("rt_.set_add({a}, {b})"),
            Op::SetUpdate => statement!("rt_.set_update({a}, {b})"),
            Op::DictUpdate => statement!("{}.update({{**{b}}})", a.opaque()),
            Op::Unpack(_) => statement!("[{}] = {}", self.results(inst).join(", "), a.opaque()),
            Op::UnpackStar(before, _) => {
                let mut targets = self.results(inst);
                targets[before as usize].insert(0, '*');
                statement!("[{}] = {}", targets.join(", "), a.opaque())
            }
            Op::Format(conversion) => {
                let spec = join(operands[1..].iter().map(|spec| format!(", {spec}")), "");
                match conversion {
                    Conversion::Plain => atom!("rt_.format({a}{spec})"),
                    _ => atom!("rt_.format(rt_.{conversion}({a}){spec})"),
                }
            }
            Op::Concat => atom!("''.join({})", tuple(operands)),
            Op::Interpolation(conversion) => atom!("rt_.interpolation('{conversion}', {})", all()),
            Op::Template => atom!("rt_.template({a}, {b})"),

            Op::MakeFunction(child) => {
                atom!("k_.f{}.instantiate(rt_.globals(), {})", child.index(), tuple(operands))
            }
            Op::SetFunction(FunctionPart::Annotate) if self.evaluates_annotations() => {
                statement!("{}.__annotations__ = rt_.annotations_of({b})", a.opaque())
            }
            Op::SetFunction(FunctionPart::Annotate) => {
                statement!("rt_.set_annotate({b}, {a})")
            }
            Op::SetFunction(part) => statement!("{}.{part} = {}", a.opaque(), b.text),
            Op::ClassBuilder => atom!("rt_.class_builder()"),
            Op::Typing(form) => atom!("rt_.typing('{form}', {})", all()),
            Op::Import(name, laziness) => {
                let name = self.string(name);
                let namespace = if has_namespace(function) { "ns_" } else { "None" };
                let arguments = format!("{name}, rt_.globals(), {namespace}, {b}, {a}");
                if laziness == Laziness::Eager || !self.may_import_lazily() {
                    atom!("rt_.importer()({arguments})")
                } else {
                    atom!("rt_.lazy_importer('{laziness}', {name}, {a})({arguments})")
                }
            }
            Op::ImportFrom(name) if self.may_import_lazily() => {
                atom!("rt_.import_from({a}, {})", self.string(name))
            }
            Op::ImportFrom(name) => {
                // The first try is made from this frame, which a module's `__getattr__` may blame.
                let (name, it) = (self.string(name), self.results(inst).remove(0));
                self.statement(format_args!("{it} = rt_.getattr({a}, {name}, rt_.DONE)"));
                statement!("if {it} is rt_.DONE: {it} = rt_.import_from({a}, {name})")
            }
            Op::ImportStar => statement!("rt_.import_star({a}, ns_)"),
            Op::Display => statement!("rt_.sys.displayhook({a})"),

            Op::Iter => atom!("rt_.iter({a})"),
            Op::AsyncIter => atom!("rt_.async_iter({a})"),
            Op::Yield => loose!("yield {a}"),
            Op::YieldFrom => loose!("yield from {a}"),
            Op::Await(AwaitSite::Expression) => loose!("await {a}"),
            Op::Await(AwaitSite::Enter) => loose!("await rt_.awaitable({a}, '__aenter__')"),
            Op::Await(AwaitSite::Exit) => {
                self.exit(format!("await rt_.awaitable({a}, '__aexit__')"))
            }

            Op::Catch => statement!("{}, caught_ = caught_, None", self.results(inst)[0]),
            Op::PushHandled => {
                let previous = self.results(inst).remove(0);
                statement!("{previous}, handled_ = handled_, rt_.set_handled({a})")
            }
            Op::PopHandled => statement!("handled_ = rt_.set_handled({a})"),
            Op::ExceptionMatches => atom!("rt_.exception_matches({a}, {b})"),
            Op::SplitGroup => {
                let results = self.results(inst);
                self.statement(format_args!("{} = rt_.split_group({a}, {b})", results.join(", ")));
                statement!("if {0} is not None: handled_ = rt_.set_handled({0})", results[1])
            }
            Op::MergeGroups => atom!("rt_.merge_groups({a}, {b})"),
            Op::CallExit => {
                self.exit(format!("{}(rt_.type({b}), {b}, rt_.traceback_of({b}))", a.opaque()))
            }

            Op::IsSequence => atom!("rt_.is_sequence({a})"),
            Op::IsMapping => atom!("rt_.is_mapping({a})"),
            Op::Length => atom!("rt_.len({a})"),
            Op::MatchKeys => atom!("rt_.match_keys({a}, {b})"),
            Op::MatchRest => atom!("rt_.match_rest({a}, {b})"),
            Op::MatchClass(count, names) => {
                let names = tuple(function.names(names).iter().map(|&name| self.string(name)));
                atom!("rt_.match_class({a}, {b}, {count}, {names})")
            }

            // Accesses of variables, and terminators.
            _ => unreachable!("`{}` is written elsewhere", op.word()),
        }
    }

    /// On Python 3.10, `contextlib` counts on `with` to undo what it does to a traceback.
    fn exit(&self, call: String) -> Python {
        if self.host.minor() == 10 {
            atom!("rt_.restore_traceback({call})")
        } else {
            loose!("{call}")
        }
    }

    fn may_import_lazily(&self) -> bool {
        self.host.minor() >= 15 && self.function.info.kind == FunctionKind::Module
    }

    /// The IR defers annotations, which the host can only hold as a dict.
    pub(crate) fn evaluates_annotations(&self) -> bool {
        self.host.minor() < 14 && self.function.info.python_version.minor() >= 14
    }

    /// Just before the function ends, this leaves the values of variables to the frame, which a
    /// traceback may hold.
    fn keep(&self, inst: Inst, operands: &[Expr]) -> Python {
        let (function, block) = (self.function, self.function.block_of(inst));
        let leaves_next = function.edges(block).is_empty()
            && function.insts(block).iter().nth_back(1) == Some(&inst);
        let pairs = function.operands(inst).iter().zip(operands);
        let of_variables = pairs.filter(|(value, _)| function.value_variable(**value).is_some());
        // A tuple frees its last item first.
        let kept: Vec<_> = of_variables.map(|(_, operand)| operand).rev().collect();
        if leaves_next && !kept.is_empty() {
            statement!("kept_ = {}", tuple(kept))
        } else {
            Python::Nothing
        }
    }

    fn results(&mut self, inst: Inst) -> Vec<String> {
        self.function.results(inst).map(|value| self.define(value).to_string()).collect()
    }

    fn arguments(&mut self, arguments: &[Expr], keywords: NameList) -> String {
        let function = self.function;
        let keywords = function.names(keywords);
        let (positional, named) = arguments.split_at(arguments.len() - keywords.len());
        let mut parts: Vec<_> = positional.iter().map(ToString::to_string).collect();
        let mut seen = rustc_hash::FxHashSet::default();
        for (&keyword, value) in keywords.iter().zip(named) {
            let name = function.name(keyword);
            parts.push(if is_plain(name) && seen.insert(keyword) {
                format!("{name}={value}")
            } else {
                format!("**{{{}: {value}}}", self.string(keyword))
            });
        }
        parts.join(", ")
    }

    fn scoped_global(&mut self, mapping: impl Display, name: Name) -> Python {
        atom!("(rt_.find({mapping}, {}) or ({},))[0]", self.string(name), self.global(name))
    }

    fn global(&mut self, name: Name) -> String {
        self.names.global(self.function.name(name))
    }

    fn attribute(&mut self, name: Name) -> String {
        self.names.attribute(self.function.name(name))
    }

    fn string(&mut self, name: Name) -> Expr {
        self.names.string(self.function.name(name))
    }
}

fn identity(operand: &Expr) -> String {
    if operand.text == "None" { operand.to_string() } else { operand.opaque() }
}

fn binary_symbol(operator: BinaryOp) -> &'static str {
    match operator {
        BinaryOp::Add => "+",
        BinaryOp::Subtract => "-",
        BinaryOp::Multiply => "*",
        BinaryOp::MatrixMultiply => "@",
        BinaryOp::TrueDivide => "/",
        BinaryOp::FloorDivide => "//",
        BinaryOp::Modulo => "%",
        BinaryOp::Power => "**",
        BinaryOp::LeftShift => "<<",
        BinaryOp::RightShift => ">>",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
    }
}

fn comparison_symbol(operator: CompareOp) -> &'static str {
    match operator {
        CompareOp::Less => "<",
        CompareOp::LessOrEqual => "<=",
        CompareOp::Equal => "==",
        CompareOp::NotEqual => "!=",
        CompareOp::Greater => ">",
        CompareOp::GreaterOrEqual => ">=",
    }
}

/// Whether a call is that of `__enter__` by a `with` statement.
fn is_enter(function: &Function, call: Inst) -> bool {
    let &[callee] = function.operands(call) else { return false };
    function.defining_inst(callee).map(|it| function.op(it)) == Some(Op::GetSpecial(Special::Enter))
}
