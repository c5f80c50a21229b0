//! Calls, including the one that a `class` statement makes.

use anabranch_ir::{Name, NameList, Op, Value};
use ruff_python_ast::{self as ast, Expr, Keyword};
use ruff_text_size::{Ranged, TextRange};
use smallvec::SmallVec;

use super::Lowerer;
use super::displays::Collection;

/// The arguments that are written in a call, and one that the compiler adds after the positional.
#[derive(Clone, Copy, Default)]
pub(super) struct Arguments<'a> {
    pub(super) positional: &'a [Expr],
    pub(super) last_positional: Option<Value>,
    pub(super) keywords: &'a [Keyword],
}

impl<'a> From<&'a ast::Arguments> for Arguments<'a> {
    fn from(written: &'a ast::Arguments) -> Self {
        Self { positional: &written.args, last_positional: None, keywords: &written.keywords }
    }
}

impl Arguments<'_> {
    fn are_spread(self) -> bool {
        self.positional.iter().any(Expr::is_starred_expr)
            || self.keywords.iter().any(|keyword| keyword.arg.is_none())
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn call_expr(&mut self, call: &'a ast::ExprCall) -> Value {
        let base = self.operands.len();
        self.push_expr(&call.func);
        let mut arguments = Arguments::from(&call.arguments);
        if let [Expr::Generator(only)] = arguments.positional
            && !only.parenthesized
        {
            // It takes the call's parentheses for its own.
            let generator = self.generator_expression(only, call.arguments.range);
            (arguments.positional, arguments.last_positional) = (&[], Some(generator));
        }
        let range = match &*call.func {
            Expr::Attribute(method)
                if self.access_range(method) != method.range && !arguments.are_spread() =>
            {
                TextRange::new(method.attr.start(), call.end())
            }
            _ => call.range(),
        };
        self.call_pushed(base, arguments, range)
    }

    /// Calls the operand at `base`. Any that were pushed after it are the first arguments.
    pub(super) fn call_pushed(
        &mut self,
        base: usize,
        arguments: Arguments<'a>,
        range: TextRange,
    ) -> Value {
        if arguments.are_spread() {
            return self.spread_call(base, arguments, range);
        }
        arguments.positional.iter().for_each(|argument| self.push_expr(argument));
        self.operands.extend(arguments.last_positional);
        let mut names = NameList::default();
        if !arguments.keywords.is_empty() {
            arguments.keywords.iter().for_each(|keyword| self.push_expr(&keyword.value));
            names = self.name_list(arguments.keywords.iter().filter_map(|it| it.arg.as_ref()));
        }
        self.value_of_pushed(range, Op::Call(names), base)
    }

    /// The names of keywords, which are never mangled.
    pub(super) fn name_list(
        &mut self,
        names: impl Iterator<Item = &'a ast::Identifier>,
    ) -> NameList {
        let names: SmallVec<[Name; 8]> = names.map(|name| self.function().intern(name)).collect();
        self.function().add_names(&names)
    }

    fn spread_call(&mut self, base: usize, arguments: Arguments<'a>, range: TextRange) -> Value {
        let callee = self.operands[base];
        let positional = match (arguments.positional, arguments.last_positional) {
            ([Expr::Starred(only)], None) if self.operands.len() == base + 1 => {
                self.expr(&only.value)
            }
            (written, None) => self.display_after(base + 1, Collection::Tuple, written, range),
            (written, Some(last)) => {
                let list = self.display_after(base + 1, Collection::List, written, range);
                self.emit(range, Op::ListAppend, &[list, last]);
                self.value(range, Op::ListToTuple, &[list])
            }
        };
        self.operands.push(positional);
        let mut rest = arguments.keywords;
        if !rest.is_empty() {
            let keywords = self.leading_keywords(&mut rest, range);
            while let [first, others @ ..] = rest {
                let more = if first.arg.is_some() {
                    self.leading_keywords(&mut rest, range)
                } else {
                    rest = others;
                    self.expr(&first.value)
                };
                self.emit(range, Op::MergeKeywords, &[keywords, more, callee]);
            }
            self.operands.push(keywords);
        }
        self.value_of_pushed(range, Op::CallSpread, base)
    }

    /// Takes the named arguments off the front, and makes a dict of them.
    fn leading_keywords(&mut self, keywords: &mut &'a [Keyword], range: TextRange) -> Value {
        let base = self.operands.len();
        while let [Keyword { arg: Some(name), value, .. }, rest @ ..] = *keywords {
            let key = self.constant(name.range, name.as_str());
            self.operands.push(key);
            self.push_expr(value);
            *keywords = rest;
        }
        self.value_of_pushed(range, Op::Dict, base)
    }
}
