//! Tuples, lists, sets and dicts.

use anabranch_ir::{Op, Value};
use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::TextRange;

use super::Lowerer;

/// A longer display is built piece by piece, so that few temporaries are ever alive at once.
const MOST_OPERANDS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Collection {
    Tuple,
    List,
    Set,
}

impl<'a> Lowerer<'a> {
    pub(super) fn display(
        &mut self,
        kind: Collection,
        items: &'a [Expr],
        range: TextRange,
    ) -> Value {
        self.display_after(self.operands.len(), kind, items, range)
    }

    /// A display that starts with the operands pushed since there were `base` of them.
    pub(super) fn display_after(
        &mut self,
        base: usize,
        kind: Collection,
        items: &'a [Expr],
        range: TextRange,
    ) -> Value {
        let leading = items.iter().take(MOST_OPERANDS).take_while(|it| !it.is_starred_expr());
        let (leading, rest) = items.split_at(leading.count());
        leading.iter().for_each(|item| self.push_expr(item));
        let op = match kind {
            Collection::Tuple if rest.is_empty() => {
                return self.value_of_pushed(range, Op::Tuple, base);
            }
            Collection::Tuple | Collection::List => Op::List,
            Collection::Set => Op::Set,
        };
        let collection = self.value_of_pushed(range, op, base);
        rest.iter().for_each(|item| self.add_item(kind, collection, item, range));
        match kind {
            Collection::Tuple => self.value(range, Op::ListToTuple, &[collection]),
            Collection::List | Collection::Set => collection,
        }
    }

    /// Adds `item` or `*items` to a list or a set.
    pub(super) fn add_item(
        &mut self,
        kind: Collection,
        collection: Value,
        item: &'a Expr,
        range: TextRange,
    ) {
        let (op, item) = match (kind, item) {
            (Collection::Set, Expr::Starred(starred)) => (Op::SetUpdate, &*starred.value),
            (Collection::Set, _) => (Op::SetAdd, item),
            (_, Expr::Starred(starred)) => (Op::ListExtend, &*starred.value),
            _ => (Op::ListAppend, item),
        };
        let value = self.expr(item);
        self.emit(range, op, &[collection, value]);
    }

    pub(super) fn dict_display(&mut self, dict: &'a ast::ExprDict) -> Value {
        let mut rest = &*dict.items;
        let result = self.leading_entries(&mut rest, dict.range);
        while let [first, others @ ..] = rest {
            let more = if first.key.is_some() {
                self.leading_entries(&mut rest, dict.range)
            } else {
                rest = others;
                self.expr(&first.value)
            };
            self.emit(dict.range, Op::DictUpdate, &[result, more]);
        }
        result
    }

    /// Takes some `key: value` entries off the front, and makes a dict of them.
    fn leading_entries(&mut self, items: &mut &'a [ast::DictItem], range: TextRange) -> Value {
        let base = self.operands.len();
        while let [ast::DictItem { key: Some(key), value }, rest @ ..] = *items
            && self.operands.len() - base < MOST_OPERANDS
        {
            self.push_expr(key);
            self.push_expr(value);
            *items = rest;
        }
        self.value_of_pushed(range, Op::Dict, base)
    }
}
