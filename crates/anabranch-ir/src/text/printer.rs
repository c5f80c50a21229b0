//! Writes the text form.

use std::fmt::{self, Display, Formatter};

use super::literal::{commas, name, quoted, quoted_str};
use super::{MAGIC, TEXT_VERSION, last_part};
use crate::function::{Edge, Function};
use crate::ids::{Block, Inst, Name, Value, Variable};
use crate::info::{Execution, Form, FunctionInfo, Storage, Visibility};
use crate::origin::{Origin, Role, Span};
use crate::properties::Immediate;
use crate::syntax::EdgeKind;

/// Deeper functions are not indented further, which keeps the text linear in their number.
const MAX_INDENT: usize = 32;

/// The width that instructions are padded to, so that their origins line up.
const INST_WIDTH: usize = 56;

/// Prints a function, or parts of one. `Display` for a [`Function`] is this with its defaults.
pub struct Printer<'a> {
    function: &'a Function,
    /// For each variable, how many earlier ones have its name.
    namesakes: Vec<u32>,
    origins: bool,
    nested: bool,
}

impl<'a> Printer<'a> {
    /// A printer of everything, which [`parse`](crate::parse) reads back.
    pub fn new(function: &'a Function) -> Self {
        let mut counts = vec![0; function.name_count()];
        let namesakes = function.variables().map(|variable| {
            let count = &mut counts[function.variable(variable).name.index()];
            std::mem::replace(count, *count + 1)
        });
        Self { function, namesakes: namesakes.collect(), origins: true, nested: true }
    }

    /// Whether to print spans, offsets and roles.
    #[must_use]
    pub fn origins(self, origins: bool) -> Self {
        Self { origins, ..self }
    }

    /// Whether to print nested functions.
    #[must_use]
    pub fn nested(self, nested: bool) -> Self {
        Self { nested, ..self }
    }

    /// A variable's name, with `#1`, `#2`… if earlier variables have it too.
    pub fn variable(&self, variable: Variable) -> impl Display {
        fmt::from_fn(move |f| match self.namesakes.get(variable.index()) {
            Some(0) => name(self.function.variable_name(variable)).fmt(f),
            Some(n) => write!(f, "{}#{n}", name(self.function.variable_name(variable))),
            None => variable.fmt(f),
        })
    }

    /// A value as its definition shows it: `v3`, or `v3:total` if it is named after a variable.
    pub fn value(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| match self.function.values.get(value).and_then(|v| v.variable) {
            Some(variable) => write!(f, "{value}:{}", self.variable(variable)),
            None => value.fmt(f),
        })
    }

    /// A block's first line, without the colon: `block3(v4, v5) handler block7`.
    pub fn block(&self, block: Block) -> impl Display {
        fmt::from_fn(move |f| {
            block.fmt(f)?;
            let parameters = self.function.block_parameters(block);
            if !parameters.is_empty() {
                write!(f, "({})", commas(parameters.iter().map(|&value| self.value(value))))?;
            }
            self.function.handler(block).map_or(Ok(()), |handler| write!(f, " handler {handler}"))
        })
    }

    /// An instruction, with its edges if it ends its block, and without its origin.
    pub fn inst(&self, inst: Inst) -> impl Display {
        fmt::from_fn(move |f| {
            let function = self.function;
            let op = function.op(inst);
            if op.result_count() > 0 {
                write!(f, "{} = ", commas(function.results(inst).map(|value| self.value(value))))?;
            }
            f.write_str(op.word())?;
            for immediate in op.immediates() {
                self.write_immediate(f, immediate)?;
            }
            if !function.operands(inst).is_empty() {
                write!(f, " {}", commas(function.operands(inst).iter()))?;
            }
            let block = function.block_of(inst);
            let edges = function.edges(block);
            if !edges.is_empty() && function.insts(block).last() == Some(&inst) {
                write!(f, " -> {}", commas(edges.iter().map(|edge| self.edge(edge))))?;
            }
            Ok(())
        })
    }

    fn edge(&self, edge: &Edge) -> impl Display {
        fmt::from_fn(move |f| {
            if edge.kind != EdgeKind::Next {
                write!(f, "{} ", edge.kind)?;
            }
            match self.function.arguments(edge) {
                [] => edge.target.fmt(f),
                arguments => write!(f, "{}({})", edge.target, commas(arguments.iter())),
            }
        })
    }

    /// An id of another function is printed raw, so that the verifier can show it.
    fn write_immediate(&self, f: &mut Formatter<'_>, immediate: Immediate) -> fmt::Result {
        let function = self.function;
        let text = |&id: &Name| {
            fmt::from_fn(move |f| match id.index() < function.name_count() {
                true => name(function.name(id)).fmt(f),
                false => id.fmt(f),
            })
        };
        match immediate {
            Immediate::Variable(variable) => write!(f, " {}", self.variable(variable)),
            Immediate::Name(id) => write!(f, " {}", text(&id)),
            Immediate::Names(list) => match function.names(list) {
                [] => Ok(()),
                names => write!(f, " [{}]", commas(names.iter().map(text))),
            },
            Immediate::Constant(id) => match function.constants.get(id) {
                Some(constant) => write!(f, " {constant}"),
                None => write!(f, " {id}"),
            },
            Immediate::Child(child) => write!(f, " {child}"),
            Immediate::Count(count) => write!(f, " {count}"),
            Immediate::Word(word) => write!(f, " {word}"),
        }
    }

    /// Everything but the nested functions and the closing brace.
    fn write_function(
        &self,
        f: &mut Formatter<'_>,
        outer: &FunctionInfo,
        indent: &str,
    ) -> fmt::Result {
        self.write_header(f, outer, indent)?;
        for variable in self.function.variables() {
            write!(f, "{indent}  ")?;
            self.write_declaration(f, variable)?;
        }
        for block in self.function.blocks() {
            writeln!(f, "{indent}{}:", self.block(block))?;
            for &inst in self.function.insts(block) {
                let origin = self.function.origin(inst);
                if self.origins && origin != Origin::default() {
                    write!(f, "{indent}  {:INST_WIDTH$} @", self.inst(inst).to_string())?;
                    write_origin(f, origin)?;
                } else {
                    writeln!(f, "{indent}  {}", self.inst(inst))?;
                }
            }
        }
        Ok(())
    }

    fn write_header(
        &self,
        f: &mut Formatter<'_>,
        outer: &FunctionInfo,
        indent: &str,
    ) -> fmt::Result {
        let info = &self.function.info;
        write!(f, "{indent}{} {}", info.kind, name(&info.qualname))?;
        write_flags(
            f,
            &[
                (info.execution != Execution::Plain, info.execution.word()),
                (info.form != Form::Slots, info.form.word()),
                (info.released, "released"),
                (info.future_annotations, "future_annotations"),
            ],
        )?;
        self.write_span(f, info.span)?;
        f.write_str(" {\n")?;

        let mut fact = |holds: bool, key: &str, value: &dyn Display| {
            if holds { writeln!(f, "{indent}  {key} {value}") } else { Ok(()) }
        };
        fact(info.name != last_part(&info.qualname), "name", &name(&info.name))?;
        fact(info.filename != outer.filename, "file", &quoted_str(&info.filename))?;
        // Code from a front end always gives its version: the default moves with Python's releases.
        let has_version = info.front != outer.front || info.python_version != outer.python_version;
        fact(has_version, "python", &info.python_version)?;
        fact(info.front != outer.front, "front", &info.front)?;
        fact(self.origins && info.first_line != info.span.line, "first_line", &info.first_line)?;
        if let Some(globals) = &info.globals {
            fact(true, "globals", &quoted_str(globals))?;
        }
        if let Some(docstring) = &info.docstring {
            fact(true, "doc", &quoted(docstring))?;
        }
        if let Some(label) = info.result_label {
            fact(true, "result", &quoted_str(self.function.name(label)))?;
        }
        Ok(())
    }

    fn write_declaration(&self, f: &mut Formatter<'_>, variable: Variable) -> fmt::Result {
        let info = self.function.variable(variable);
        let kind = info.parameter.map_or(info.storage.word(), |kind| kind.word());
        write!(f, "{kind} {}", self.variable(variable))?;
        if let Some(label) = info.label {
            write!(f, ": {}", quoted_str(self.function.name(label)))?;
        }
        write_flags(
            f,
            &[
                (info.parameter.is_some() && info.storage != Storage::Local, info.storage.word()),
                (info.visibility != Visibility::User, info.visibility.word()),
                (info.pinned, "pinned"),
            ],
        )?;
        self.write_span(f, info.span)?;
        writeln!(f)
    }

    fn write_span(&self, f: &mut Formatter<'_>, span: Span) -> fmt::Result {
        if self.origins && span.is_known() { write!(f, " @ {span}") } else { Ok(()) }
    }
}

fn write_flags(f: &mut Formatter<'_>, flags: &[(bool, &str)]) -> fmt::Result {
    flags.iter().filter(|(is_set, _)| *is_set).try_for_each(|(_, word)| write!(f, " {word}"))
}

fn write_origin(f: &mut Formatter<'_>, origin: Origin) -> fmt::Result {
    if origin.span.is_known() {
        write!(f, " {}", origin.span)?;
    }
    if let Some(offset) = origin.offset {
        write!(f, " offset {offset}")?;
    }
    let role = (origin.role != Role::Plain, origin.role.word());
    write_flags(f, &[(origin.starts_statement, "statement"), role])?;
    writeln!(f)
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let spaces = " ".repeat(MAX_INDENT);
        let indent = |depth: usize| &spaces[..MAX_INDENT.min(2 * depth)];
        writeln!(f, "{MAGIC} {TEXT_VERSION}")?;
        self.write_function(f, &FunctionInfo::default(), "")?;
        let children = if self.nested { self.function.children() } else { &[] };
        let mut open = vec![(self.function, children.iter().enumerate())];
        while let Some((outer, children)) = open.last_mut() {
            if let Some((index, child)) = children.next() {
                let outer = &outer.info;
                let indent = indent(open.len());
                writeln!(f, "\n{indent}; child{index}")?;
                Printer::new(child).origins(self.origins).write_function(f, outer, indent)?;
                open.push((child, child.children().iter().enumerate()));
            } else {
                open.pop();
                writeln!(f, "{}}}", indent(open.len()))?;
            }
        }
        Ok(())
    }
}

/// The text form, with nested functions and origins.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer::new(self).fmt(f)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// `3` for a line alone, `3:4-9` within a line, and `3:4-5:9` across lines.
impl Display for Span {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Span { line, column, end_line, end_column } = *self;
        match end_line {
            0 => write!(f, "{line}"),
            _ if end_line == line => write!(f, "{line}:{column}-{end_column}"),
            _ => write!(f, "{line}:{column}-{end_line}:{end_column}"),
        }
    }
}
