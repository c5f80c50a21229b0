//! The syntax tree to IR, in one pass, in the order in which CPython evaluates it.
//!
//! This file holds the state and the ways to emit an instruction. Each of the others adds the
//! methods for one group of constructs.

mod annotations;
mod assignments;
mod calls;
mod comprehensions;
mod conditions;
mod displays;
mod exception_groups;
mod exceptions;
mod exits;
mod expressions;
mod frames;
mod functions;
mod generics;
mod imports;
mod labels;
mod loops;
mod managers;
mod namespaces;
mod outline;
mod patterns;
mod statements;
mod strings;
mod variables;

use std::sync::Arc;

use anabranch_ir::{Builder, Child, Constant, Function, Name, NameList, Op, Role, Value};
use ruff_python_ast::Stmt;
use ruff_text_size::TextRange;

use self::frames::Frame;
use self::variables::Place;
use crate::dialect::Dialect;
use crate::error::Fault;
use crate::lines::Lines;
use crate::scopes::Table;

/// The file being lowered.
#[derive(Clone, Copy)]
pub(crate) struct File<'a> {
    pub(crate) name: &'a str,
    pub(crate) text: &'a str,
    pub(crate) lines: &'a Lines<'a>,
    pub(crate) dialect: Dialect,
}

pub(crate) fn module<'a>(
    file: File<'a>,
    body: &'a [Stmt],
    table: &'a Table<'a>,
) -> Result<Function, Fault> {
    let filename = Arc::from(file.name);
    let mut lowerer = Lowerer {
        text: file.text,
        lines: file.lines,
        dialect: file.dialect,
        table,
        frame: Frame::module(file, &filename, body),
        filename,
        outer: Vec::new(),
        places: vec![None; table.symbol_count()],
        children: vec![None; table.scope_count()],
        operands: Vec::new(),
        static_attributes: Vec::new(),
        copied: 0,
        fault: None,
    };
    lowerer.module_body(body);
    lowerer.fault.map_or_else(|| Ok(lowerer.frame.finish(table)), Err)
}

struct Lowerer<'a> {
    text: &'a str,
    lines: &'a Lines<'a>,
    dialect: Dialect,
    table: &'a Table<'a>,
    filename: Arc<str>,
    /// The function being built.
    frame: Frame<'a>,
    /// The functions around it, the module first.
    outer: Vec<Frame<'a>>,
    /// By symbol, once it has been used.
    places: Vec<Option<Place>>,
    /// By scope, so that the copies of a `finally` block share their nested functions.
    children: Vec<Option<Child>>,
    /// A stack on which long lists of operands are gathered.
    operands: Vec<Value>,
    /// For each class being lowered, the `x` of every `self.x = …` so far.
    static_attributes: Vec<Vec<&'a str>>,
    /// The instructions that count towards [`crate::limits::COPIED_INSTRUCTIONS`].
    copied: usize,
    /// The first error. Once there is one, statements are skipped and the IR is thrown away.
    fault: Option<Fault>,
}

impl Lowerer<'_> {
    /// The builder, ready for an instruction that carries out the text in `range`.
    #[inline]
    fn at(&mut self, range: TextRange) -> &mut Builder {
        self.frame.builder.set_span(self.lines.span(range));
        &mut self.frame.builder
    }

    /// The same, for an instruction that the compiler adds.
    fn implicit(&mut self, range: TextRange) -> &mut Builder {
        self.at(range).with_role(Role::Implicit)
    }

    fn emit(&mut self, range: TextRange, op: Op, operands: &[Value]) {
        self.at(range).emit(op, operands);
    }

    fn value(&mut self, range: TextRange, op: Op, operands: &[Value]) -> Value {
        self.at(range).value(op, operands)
    }

    fn constant(&mut self, range: TextRange, constant: impl Into<Constant>) -> Value {
        let constant = self.function().add_constant(constant.into());
        self.value(range, Op::Const(constant), &[])
    }

    fn count(&mut self, range: TextRange, count: usize) -> Value {
        self.constant(range, Constant::Int(count as i64))
    }

    /// Emits an operation that has several results.
    fn values(
        &mut self,
        range: TextRange,
        op: Op,
        operands: &[Value],
    ) -> impl Iterator<Item = Value> + use<> {
        let inst = self.at(range).emit(op, operands);
        self.function().results(inst)
    }

    /// Emits an operation on the operands that were pushed since there were `base` of them.
    fn value_of_pushed(&mut self, range: TextRange, op: Op, base: usize) -> Value {
        let mut operands = std::mem::take(&mut self.operands);
        let value = self.value(range, op, &operands[base..]);
        operands.truncate(base);
        self.operands = operands;
        value
    }

    /// Calls the first operand with the others as positional arguments.
    fn call(&mut self, range: TextRange, operands: &[Value]) -> Value {
        self.value(range, Op::Call(NameList::default()), operands)
    }

    #[inline]
    fn function(&mut self) -> &mut Function {
        self.frame.builder.function_mut()
    }

    /// The name of an attribute or a module, which is mangled if it is private.
    fn private_name(&mut self, name: &str) -> Name {
        let name = self.table[self.frame.scope].mangler.mangle(name);
        self.function().intern(&name)
    }

    /// A variable's name as a key, such as that of an annotation.
    fn private_key(&mut self, range: TextRange, name: &str) -> Value {
        let name = self.table[self.frame.scope].mangler.mangle(name);
        self.constant(range, &*name)
    }

    #[cold]
    fn fail(&mut self, fault: Fault) {
        self.fault.get_or_insert(fault);
    }
}
