//! Starts and finishes functions, and gives them their qualified names and closures.

use std::sync::Arc;

use anabranch_ir::{
    Builder, Execution, Front, Function, FunctionInfo, FunctionKind, Op, Role, StatementId,
    Storage, Value,
};
use ruff_python_ast::{Decorator, Identifier, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::exits::Enclosure;
use super::{File, Lowerer};
use crate::dialect::Dialect;
use crate::scopes::{Binding, CLASS, ScopeId, ScopeKind, SymbolId, Table};

/// Rough sizes of real code, so that most functions' tables are allocated once.
const BYTES_PER_INSTRUCTION: usize = 8;
const INSTRUCTIONS_PER_STATEMENT: usize = 6;
const FEWEST_INSTRUCTIONS: usize = 12;
const MOST_INSTRUCTIONS: usize = 4096;

/// A function under construction.
pub(super) struct Frame<'a> {
    pub(super) builder: Builder,
    /// The function's own scope.
    pub(super) host: ScopeId,
    /// The scope of the code being lowered: the host, or a comprehension in it.
    pub(super) scope: ScopeId,
    /// The statements around that code that have a say in how it is left, the outermost first.
    pub(super) enclosures: Vec<Enclosure<'a>>,
    /// The comprehensions around it, by the names that they have where they are functions.
    pub(super) comprehensions: Vec<&'static str>,
    /// The role of the names that are being read.
    pub(super) load_role: Role,
    pub(super) naming: Naming,
    /// The statement being lowered.
    pub(super) statement: Option<StatementId>,
}

/// What a function adds to the qualified names of those inside it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    Module,
    /// `name.<locals>.`
    Function,
    /// `name.`
    Plain,
    /// What the function around it adds. CPython skips one such level, but not two.
    Skipped,
}

/// What is known of a nested function before its code is lowered.
#[derive(Clone, Copy)]
pub(super) struct Header<'h> {
    pub(super) scope: ScopeId,
    pub(super) name: &'h str,
    /// The name that a `def` or a `class` binds.
    pub(super) binding: Option<&'h Identifier>,
    pub(super) range: TextRange,
    pub(super) decorators: &'h [Decorator],
    pub(super) body: &'h [Stmt],
}

impl<'h> Header<'h> {
    /// The header of a function that is made of an expression.
    pub(super) fn anonymous(scope: ScopeId, name: &'h str, range: TextRange) -> Self {
        Self { scope, name, binding: None, range, decorators: &[], body: &[] }
    }
}

impl Frame<'_> {
    fn new(info: FunctionInfo, host: ScopeId, expected_instructions: usize) -> Self {
        let room = (FEWEST_INSTRUCTIONS + expected_instructions).min(MOST_INSTRUCTIONS);
        let naming = match info.kind {
            FunctionKind::Module => Naming::Module,
            FunctionKind::Function | FunctionKind::Lambda => Naming::Function,
            FunctionKind::TypeParameters | FunctionKind::Annotation => Naming::Skipped,
            _ => Naming::Plain,
        };
        let mut function = Function::with_capacity(info, room);
        function
            .outline
            .statements
            .reserve(expected_instructions.min(room) / INSTRUCTIONS_PER_STATEMENT);
        Self {
            builder: Builder::new(function),
            host,
            scope: host,
            enclosures: Vec::new(),
            comprehensions: Vec::new(),
            load_role: Role::Plain,
            naming,
            statement: None,
        }
    }

    pub(super) fn module(file: File<'_>, filename: &Arc<str>, body: &[Stmt]) -> Self {
        let mut info = common_info(file.dialect, filename, FunctionKind::Module);
        (info.name, info.qualname) = ("<module>".to_owned(), "<module>".to_owned());
        info.first_line = 1;
        info.span = file.lines.span(TextRange::up_to(TextSize::of(file.text.trim_ascii_end())));
        Self::new(info, ScopeId::MODULE, body.len() * INSTRUCTIONS_PER_STATEMENT)
    }

    pub(super) fn finish(self, table: &Table<'_>) -> Function {
        let mut function = self.builder.finish();
        let scope = &table[self.host];
        if scope.exposes_locals || scope.captures.iter().any(|&it| table[it].name == CLASS) {
            function.pin_reflected_variables();
        }
        function
    }

    pub(super) fn info(&self) -> &FunctionInfo {
        &self.builder.function().info
    }
}

fn common_info(dialect: Dialect, filename: &Arc<str>, kind: FunctionKind) -> FunctionInfo {
    let mut info = FunctionInfo::default();
    info.filename = Arc::clone(filename);
    info.kind = kind;
    info.python_version = dialect.version;
    info.front = Front::Source;
    info.future_annotations = dialect.string_annotations;
    info
}

impl Lowerer<'_> {
    /// Makes a function object, whose code `build` emits. It must end every path.
    pub(super) fn closure(&mut self, header: Header<'_>, build: impl FnOnce(&mut Self)) -> Value {
        if self.children[header.scope.index()].is_none() {
            self.start_function(header);
            build(self);
            self.finish_function();
        }
        self.make_function(header)
    }

    fn start_function(&mut self, header: Header<'_>) {
        let scope = &self.table[header.scope];
        let mut info = common_info(self.dialect, &self.filename, kind_of(scope.kind));
        info.name = header.name.to_owned();
        info.qualname = self.qualname(header.name, header.binding);
        info.first_line = self.first_line(header);
        info.span = self.lines.span(header.range);
        info.execution = match (scope.is_async, scope.is_generator) {
            (false, false) => Execution::Plain,
            (false, true) => Execution::Generator,
            (true, false) => Execution::Coroutine,
            (true, true) => Execution::AsyncGenerator,
        };
        let expected = match (scope.kind, header.body) {
            (ScopeKind::Function, [first, .., last]) if first.is_expr_stmt() => {
                (last.end() - first.end()).to_usize() / BYTES_PER_INSTRUCTION
            }
            (ScopeKind::Function, _) => header.range.len().to_usize() / BYTES_PER_INSTRUCTION,
            (_, body) => body.len() * INSTRUCTIONS_PER_STATEMENT,
        };
        let outer = std::mem::replace(&mut self.frame, Frame::new(info, header.scope, expected));
        self.outer.push(outer);
        for &captured in &scope.captures {
            self.declare(captured, Storage::Free);
        }
    }

    fn finish_function(&mut self) {
        let outer = self.outer.pop().expect("a function has been started");
        let frame = std::mem::replace(&mut self.frame, outer);
        let (scope, function) = (frame.host, frame.finish(self.table));
        self.children[scope.index()] = Some(self.function().add_child(function));
    }

    fn make_function(&mut self, header: Header<'_>) -> Value {
        let child = self.children[header.scope.index()].expect("the function has been lowered");
        let range = header.range;
        let base = self.operands.len();
        for &captured in &self.table[header.scope].captures {
            let variable = self.variable(captured);
            let cell = self.value(range, Op::Cell(variable), &[]);
            self.operands.push(cell);
        }
        self.value_of_pushed(range, Op::MakeFunction(child), base)
    }

    fn first_line(&self, header: Header<'_>) -> u32 {
        let first = header.decorators.first();
        self.lines.line(first.map_or(header.range.start(), |it| it.expression.start()))
    }

    /// The `__qualname__` of a function that is defined here.
    pub(super) fn qualname(&self, name: &str, binding: Option<&Identifier>) -> String {
        let is_global = |it: &Identifier| {
            self.table[SymbolId::of(&it.node_index)].binding == Binding::DeclaredGlobal
        };
        if binding.is_some_and(is_global) {
            return name.to_owned();
        }
        let parent = self.outer.last().filter(|_| self.frame.naming == Naming::Skipped);
        let parent = parent.unwrap_or(&self.frame);
        let (prefix, separator) = match parent.naming {
            Naming::Module => ("", ""),
            Naming::Function => (&*parent.info().qualname, ".<locals>."),
            Naming::Plain | Naming::Skipped => (&*parent.info().qualname, "."),
        };
        if self.dialect.hides_comprehensions() || self.frame.comprehensions.is_empty() {
            return [prefix, separator, name].concat();
        }
        [prefix, separator, &self.frame.comprehensions.join("."), ".", name].concat()
    }
}

fn kind_of(scope: ScopeKind) -> FunctionKind {
    match scope {
        ScopeKind::Module => FunctionKind::Module,
        ScopeKind::Class => FunctionKind::Class,
        ScopeKind::Function => FunctionKind::Function,
        ScopeKind::Lambda => FunctionKind::Lambda,
        ScopeKind::GeneratorExpression | ScopeKind::Comprehension => FunctionKind::Comprehension,
        ScopeKind::TypeParameters => FunctionKind::TypeParameters,
        ScopeKind::Annotation | ScopeKind::Unevaluated => FunctionKind::Annotation,
    }
}
