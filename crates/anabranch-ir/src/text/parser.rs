//! Reads the text form, a line at a time.

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, ParseError, Parsed};
use super::{MAGIC, TEXT_VERSION, last_part};
use crate::function::{Function, MAX_EDGES};
use crate::ids::{Block, Child, Name, Value, Variable};
use crate::info::{
    Execution, Form, Front, FunctionInfo, FunctionKind, ParameterKind, Storage, VariableInfo,
    Visibility,
};
use crate::origin::{Origin, Role, Span};
use crate::properties::{Immediate, ImmediateKind};
use crate::syntax::{EdgeKind, Op};

/// Reads one function, with those nested in it. It does not [`verify`](crate::verify) them.
///
/// Blocks and values are numbered anew, in the order of their definitions.
pub fn parse(text: &str) -> Result<Function, ParseError> {
    let text = text.trim_start_matches('\u{feff}');
    let lines = text.lines().flat_map(|line| line.split('\r')).zip(1..);
    let mut lines =
        lines.map(|(line, number)| Cursor::new(number, line)).filter(|line| !line.is_at_end());
    let mut line = lines.next().unwrap_or(Cursor::new(1, ""));
    if line.eat(MAGIC) {
        read_version(&mut line)?;
        line = lines.next().unwrap_or(line);
    }
    let mut current = OpenFunction::new(line, &FunctionInfo::default())?;
    let mut outer = Vec::new();
    while let Some(mut line) = lines.next() {
        if line.eat("}") {
            line.end()?;
            let function = current.finish()?;
            let Some(parent) = outer.pop() else {
                return lines.next().map_or(Ok(function), |line| line.expected("nothing more"));
            };
            current = parent;
            current.function.add_child(function);
        } else if FunctionKind::from_word(line.peek_word()).is_some() {
            let child = OpenFunction::new(line, &current.function.info)?;
            outer.push(std::mem::replace(&mut current, child));
        } else {
            current.read_line(&mut line)?;
            line.end()?;
        }
    }
    current.header.fail("this function has no closing `}`")
}

fn read_version(line: &mut Cursor<'_>) -> Parsed<()> {
    let start = *line;
    match line.number()? {
        1..=TEXT_VERSION => line.end(),
        other => start.fail(format!(
            "this is version {other} of the IR's text, and this Anabranch reads up to {TEXT_VERSION}"
        )),
    }
}

/// The blocks or values of the text. One may be used before it is defined, so a use gets a
/// provisional index that is replaced once the function is read.
struct Labels<'a, T> {
    prefix: &'static str,
    indices: FxHashMap<u32, usize>,
    /// The first mention of each, and what it turned out to be.
    entries: Vec<(Cursor<'a>, Option<T>)>,
}

impl<'a, T: Copy> Labels<'a, T> {
    fn new(prefix: &'static str) -> Self {
        Self { prefix, indices: FxHashMap::default(), entries: Vec::new() }
    }

    fn mention(&mut self, line: &mut Cursor<'a>) -> Parsed<usize> {
        let start = *line;
        Ok(*self.indices.entry(line.id(self.prefix)?).or_insert_with(|| {
            self.entries.push((start, None));
            self.entries.len() - 1
        }))
    }

    fn define(&mut self, line: &mut Cursor<'a>, meaning: T) -> Parsed<()> {
        let start = *line;
        let index = self.mention(line)?;
        match self.entries[index].1.replace(meaning) {
            Some(_) => start.fail(format!("{} is defined twice", start.peek_word())),
            None => Ok(()),
        }
    }

    fn resolve(&self) -> Parsed<Vec<T>> {
        let undefined = |at: &Cursor<'_>| at.fail(format!("{} is not defined", at.peek_word()));
        self.entries.iter().map(|(at, meaning)| meaning.map_or_else(|| undefined(at), Ok)).collect()
    }
}

/// A function whose closing brace has not been read.
struct OpenFunction<'a> {
    header: Cursor<'a>,
    function: Function,
    variables: FxHashMap<(Name, u32), Variable>,
    blocks: Labels<'a, Block>,
    values: Labels<'a, Value>,
    block: Option<Block>,
}

impl<'a> OpenFunction<'a> {
    fn new(header: Cursor<'a>, outer: &FunctionInfo) -> Parsed<Self> {
        let mut line = header;
        let mut info = FunctionInfo {
            kind: line.require("`function` or another kind of code", FunctionKind::from_word)?,
            qualname: line.name()?.into_owned(),
            filename: outer.filename.clone(),
            python_version: outer.python_version,
            front: outer.front,
            ..FunctionInfo::default()
        };
        info.name = last_part(&info.qualname).to_owned();
        info.execution = line.word_as(Execution::from_word).unwrap_or_default();
        info.form = line.word_as(Form::from_word).unwrap_or_default();
        info.released = line.eat_word("released");
        info.future_annotations = line.eat_word("future_annotations");
        if line.eat("@") {
            info.span = read_span(&mut line)?;
            info.first_line = info.span.line;
        }
        line.expect("{")?;
        line.end()?;
        Ok(Self {
            header,
            function: Function::new(info),
            variables: FxHashMap::default(),
            blocks: Labels::new("block"),
            values: Labels::new("v"),
            block: None,
        })
    }

    fn finish(mut self) -> Parsed<Function> {
        let (blocks, values) = (self.blocks.resolve()?, self.values.resolve()?);
        let function = &mut self.function;
        for block in function.blocks() {
            function.set_handler(block, function.handler(block).map(|label| blocks[label.index()]));
            for edge in function.edges_mut(block) {
                edge.target = blocks[edge.target.index()];
            }
        }
        function.map_uses(|label| values[label.index()]);
        Ok(self.function)
    }

    fn read_line(&mut self, line: &mut Cursor<'a>) -> Parsed<()> {
        match self.block {
            _ if line.peek_id("block").is_some() => self.read_block(line),
            Some(block) => self.read_inst(line, block),
            None => self.read_declaration(line),
        }
    }

    fn read_declaration(&mut self, line: &mut Cursor<'a>) -> Parsed<()> {
        let start = *line;
        let word = line.peek_word();
        line.advance(word.len());
        let info = &mut self.function.info;
        match word {
            "name" => info.name = line.name()?.into_owned(),
            "file" => info.filename = line.name()?.into(),
            "python" => info.python_version = line.require("a version", |w| w.parse().ok())?,
            "front" => info.front = line.require("a front end", Front::from_word)?,
            "first_line" => info.first_line = line.number()?,
            "globals" => info.globals = Some(line.name()?.into()),
            "doc" => info.docstring = Some(line.text()?),
            "result" => self.function.info.result_label = Some(self.read_name(line)?),
            _ => match (ParameterKind::from_word(word), Storage::from_word(word)) {
                (None, None) => return start.expected("a declaration or a block"),
                (parameter, storage) => self.read_variable_declaration(line, parameter, storage)?,
            },
        }
        Ok(())
    }

    fn read_variable_declaration(
        &mut self,
        line: &mut Cursor<'a>,
        parameter: Option<ParameterKind>,
        storage: Option<Storage>,
    ) -> Parsed<()> {
        let start = *line;
        let key = self.read_variable_key(line)?;
        let info = VariableInfo {
            name: key.0,
            parameter,
            label: line.eat(":").then(|| self.read_name(line)).transpose()?,
            storage: storage.or_else(|| line.word_as(Storage::from_word)).unwrap_or(Storage::Local),
            visibility: line.word_as(Visibility::from_word).unwrap_or(Visibility::User),
            pinned: line.eat_word("pinned"),
            span: if line.eat("@") { read_span(line)? } else { Span::NONE },
        };
        match self.variables.insert(key, self.function.add_variable(info)) {
            Some(_) => start.fail("this variable is declared twice"),
            None => Ok(()),
        }
    }

    fn read_block(&mut self, line: &mut Cursor<'a>) -> Parsed<()> {
        let block = if self.block.is_some() { self.function.add_block() } else { Block::ENTRY };
        self.block = Some(block);
        self.blocks.define(line, block)?;
        if line.eat("(") {
            line.list(")", |line| {
                let (parameter, variable) = self.read_definition(line, 0)?;
                self.function.add_block_parameter(block);
                self.function.set_value_variable(parameter, variable);
                Ok(())
            })?;
        }
        if line.eat_word("handler") {
            let label = Block::from_index(self.blocks.mention(line)?);
            self.function.set_handler(block, Some(label));
        }
        line.expect(":")
    }

    /// `v3` or `v3:total`, for the value that will be made after `earlier` others.
    fn read_definition(
        &mut self,
        line: &mut Cursor<'a>,
        earlier: usize,
    ) -> Parsed<(Value, Option<Variable>)> {
        let value = Value::from_index(self.function.value_count() + earlier);
        self.values.define(line, value)?;
        Ok((value, line.eat(":").then(|| self.read_variable(line)).transpose()?))
    }

    fn read_inst(&mut self, line: &mut Cursor<'a>, block: Block) -> Parsed<()> {
        if !self.function.edges(block).is_empty() {
            return line.expected("a new block after an instruction with edges");
        }
        let mut results = Vec::new();
        if line.peek_id("v").is_some() {
            line.list("=", |line| {
                results.push(self.read_definition(line, results.len())?);
                Ok(())
            })?;
        }
        let start = *line;
        let op = self.read_op(line)?;
        if op.result_count() != results.len() {
            let (word, gives, named) = (op.word(), op.result_count(), results.len());
            return start.fail(format!("`{word}` gives {gives} result(s), not {named}"));
        }
        let mut operands = Vec::new();
        while if operands.is_empty() { line.peek_id("v").is_some() } else { line.eat(",") } {
            operands.push(self.read_use(line)?);
        }
        let mut has_edge = line.eat("->");
        while has_edge {
            self.read_edge(line, block)?;
            has_edge = line.eat(",");
        }
        let origin = if line.eat("@") { read_origin(line)? } else { Origin::default() };
        let inst = self.function.make_inst(op, &operands, origin);
        self.function.insert_inst(block, self.function.insts(block).len(), inst);
        for (result, variable) in results {
            self.function.set_value_variable(result, variable);
        }
        Ok(())
    }

    fn read_op(&mut self, line: &mut Cursor<'a>) -> Parsed<Op> {
        let (start, word) = (*line, line.peek_word());
        let kinds = line.require("an operation", Op::immediate_kinds)?;
        let immediates: Parsed<Vec<_>> =
            kinds.iter().map(|&kind| self.read_immediate(line, kind)).collect();
        Op::from_parts(word, &immediates?).map_or_else(|| start.expected("an operation"), Ok)
    }

    fn read_immediate(&mut self, line: &mut Cursor<'a>, kind: ImmediateKind) -> Parsed<Immediate> {
        Ok(match kind {
            ImmediateKind::Variable => Immediate::Variable(self.read_variable(line)?),
            ImmediateKind::Name => Immediate::Name(self.read_name(line)?),
            ImmediateKind::Names => {
                let names = line.eat("[").then(|| line.list("]", |line| self.read_name(line)));
                Immediate::Names(self.function.add_names(&names.transpose()?.unwrap_or_default()))
            }
            ImmediateKind::Constant => {
                Immediate::Constant(self.function.add_constant(line.constant()?))
            }
            ImmediateKind::Child => Immediate::Child(Child::from_index(line.id("child")? as usize)),
            ImmediateKind::Count => Immediate::Count(line.number()?),
            ImmediateKind::Word(words) => {
                match line.word_as(|word| words.iter().find(|&&known| known == word)) {
                    Some(word) => Immediate::Word(word),
                    None => return line.expected(&format!("one of {}", words.join(", "))),
                }
            }
        })
    }

    fn read_edge(&mut self, line: &mut Cursor<'a>, block: Block) -> Parsed<()> {
        if self.function.edges(block).len() == MAX_EDGES {
            return line.fail(format!("a block has at most {MAX_EDGES} edges"));
        }
        let kind = line.word_as(EdgeKind::from_word).unwrap_or(EdgeKind::Next);
        let target = Block::from_index(self.blocks.mention(line)?);
        let arguments = line.eat("(").then(|| line.list(")", |line| self.read_use(line)));
        self.function.add_edge(block, kind, target, &arguments.transpose()?.unwrap_or_default());
        Ok(())
    }

    fn read_use(&mut self, line: &mut Cursor<'a>) -> Parsed<Value> {
        self.values.mention(line).map(Value::from_index)
    }

    fn read_name(&mut self, line: &mut Cursor<'a>) -> Parsed<Name> {
        Ok(self.function.intern(&line.name()?))
    }

    fn read_variable_key(&mut self, line: &mut Cursor<'a>) -> Parsed<(Name, u32)> {
        Ok((self.read_name(line)?, if line.eat("#") { line.number()? } else { 0 }))
    }

    fn read_variable(&mut self, line: &mut Cursor<'a>) -> Parsed<Variable> {
        let start = *line;
        let key = self.read_variable_key(line)?;
        self.variables.get(&key).copied().map_or_else(|| start.expected("a declared variable"), Ok)
    }
}

fn read_origin(line: &mut Cursor<'_>) -> Parsed<Origin> {
    let has_span = line.rest().starts_with(|c: char| c.is_ascii_digit());
    Ok(Origin {
        span: if has_span { read_span(line)? } else { Span::NONE },
        offset: line.eat_word("offset").then(|| line.number()).transpose()?,
        starts_statement: line.eat_word("statement"),
        role: line.word_as(Role::from_word).unwrap_or_default(),
    })
}

fn read_span(line: &mut Cursor<'_>) -> Parsed<Span> {
    let first = line.require("a line number", |word| word.parse().ok().filter(|&n| n > 0))?;
    let mut span = Span::of_line(first);
    if line.eat(":") {
        span.column = line.number()?;
        line.expect("-")?;
        (span.end_line, span.end_column) = (first, line.number()?);
        if line.eat(":") {
            (span.end_line, span.end_column) = (span.end_column, line.number()?);
        }
    }
    Ok(span)
}
