//! F-strings and t-strings.

use anabranch_ir::{Constant, Conversion, Op, Value};
use ruff_python_ast as ast;
use ruff_text_size::TextRange;

use super::Lowerer;
use crate::literals::{self, Field, Piece};
use crate::stack;

impl<'a> Lowerer<'a> {
    pub(super) fn fstring(&mut self, string: &'a ast::ExprFString) -> Value {
        self.joined(&literals::pieces_of_fstring(self.text, string), string.range)
    }

    fn joined(&mut self, pieces: &[Piece<'a>], range: TextRange) -> Value {
        let piece = |this: &mut Self, piece: &Piece<'a>| match piece {
            Piece::Literal(bytes) => this.constant(range, Constant::Str(literals::text_of(bytes))),
            Piece::Field(field) => this.formatted(*field),
        };
        match pieces {
            [] => self.constant(range, ""),
            [only] => piece(self, only),
            _ => {
                let base = self.operands.len();
                for next in pieces {
                    let value = piece(self, next);
                    self.operands.push(value);
                }
                self.value_of_pushed(range, Op::Concat, base)
            }
        }
    }

    fn formatted(&mut self, field: Field<'a>) -> Value {
        let range = field.element.range;
        let mut value = self.expr(&field.element.expression);
        let mut conversion = field.conversion();
        let Some(spec) = field.spec(self.text) else {
            return self.value(range, Op::Format(conversion), &[value]);
        };
        if conversion != Conversion::Plain
            && self.dialect.converts_before_spec()
            && spec.iter().any(|piece| matches!(piece, Piece::Field(_)))
        {
            value = self.value(range, Op::Format(conversion), &[value]);
            conversion = Conversion::Plain;
        }
        let spec = stack::ensure(|| self.joined(&spec, range));
        self.value(range, Op::Format(conversion), &[value, spec])
    }

    pub(super) fn tstring(&mut self, string: &'a ast::ExprTString) -> Value {
        let base = self.operands.len();
        let mut strings = vec![Constant::from("")];
        for piece in literals::pieces_of_tstring(self.text, string) {
            match piece {
                Piece::Literal(bytes) => {
                    strings.pop();
                    strings.push(Constant::Str(literals::text_of(&bytes)));
                }
                Piece::Field(field) => {
                    let interpolation = self.interpolation(field);
                    self.operands.push(interpolation);
                    strings.push(Constant::from(""));
                }
            }
        }
        let interpolations = self.value_of_pushed(string.range, Op::Tuple, base);
        let strings = self.constant(string.range, Constant::Tuple(strings.into()));
        self.value(string.range, Op::Template, &[strings, interpolations])
    }

    fn interpolation(&mut self, field: Field<'a>) -> Value {
        let (range, op) = (field.element.range, Op::Interpolation(field.conversion()));
        let value = self.expr(&field.element.expression);
        let text = self.constant(range, &*field.expression_text(self.text));
        match field.spec(self.text).map(|spec| self.joined(&spec, range)) {
            Some(spec) => self.value(range, op, &[value, text, spec]),
            None => self.value(range, op, &[value, text]),
        }
    }
}
