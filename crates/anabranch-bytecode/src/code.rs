//! Code objects, with the types of their fields checked.

use std::borrow::Cow;

use anabranch_ir::{Execution, FunctionKind, ParameterKind, PythonVersion, Storage};

use crate::Error;
use crate::budget::Budget;
use crate::decode::{Instruction, decode};
use crate::error::{Result, bail, missing};
use crate::locations::locate;
use crate::marshal::{Object, ObjectId, Objects, RawCode, RawVariables, read_code};
use crate::opcode::Table;
use crate::pyc;

const CO_OPTIMIZED: u32 = 0x1;
const CO_VARARGS: u32 = 0x4;
const CO_VARKEYWORDS: u32 = 0x8;
const CO_GENERATOR: u32 = 0x20;
const CO_COROUTINE: u32 = 0x80;
const CO_ITERABLE_COROUTINE: u32 = 0x100;
const CO_ASYNC_GENERATOR: u32 = 0x200;
const CO_FUTURE_ANNOTATIONS: u32 = 0x100_0000;
const CO_HAS_DOCSTRING: u32 = 0x400_0000;

const CO_FAST_CELL: u8 = 0x40;
const CO_FAST_FREE: u8 = 0x80;

/// One marshalled code object and everything in it.
pub(crate) struct Stream<'a> {
    pub objects: Objects<'a>,
    pub root: RawCode,
    pub table: &'static Table,
    pub budget: Budget,
}

impl<'a> Stream<'a> {
    pub(crate) fn from_pyc(bytes: &'a [u8]) -> Result<Self, Error> {
        Self::read(bytes, pyc::HEADER_LENGTH, pyc::read_header(bytes)?)
    }

    pub(crate) fn from_marshalled(bytes: &'a [u8], version: PythonVersion) -> Result<Self, Error> {
        let table = Table::for_minor(version.minor())
            .ok_or_else(|| Error::UnsupportedVersion { found: format!("Python {version}") })?;
        Self::read(bytes, 0, table)
    }

    fn read(bytes: &'a [u8], start: usize, table: &'static Table) -> Result<Self, Error> {
        let (objects, root) = read_code(bytes, start, table.minor)?;
        Ok(Self { objects, root, table, budget: Budget::for_input(bytes.len()) })
    }

    pub(crate) fn version(&self) -> PythonVersion {
        PythonVersion::new(self.table.minor).expect("every table is of a supported version")
    }

    pub(crate) fn tuple(&self, id: ObjectId, what: &str) -> Result<&[ObjectId]> {
        let Object::Tuple(items) = self.objects.get(id) else { bail!("{what} is not a tuple") };
        let items = self.objects.items(items);
        self.budget.spend(items.len())?;
        Ok(items)
    }

    fn bytes(&self, id: ObjectId, what: &str) -> Result<&'a [u8]> {
        let Object::Bytes(bytes) = self.objects.get(id) else { bail!("{what} is not bytes") };
        self.budget.spend(bytes.len() / 2)?;
        Ok(bytes)
    }

    fn string(&self, id: ObjectId, what: &str) -> Result<&'a [u8]> {
        let Object::Str(bytes) = self.objects.get(id) else { bail!("{what} is not a string") };
        self.budget.spend(bytes.len() / 16)?;
        Ok(bytes)
    }

    /// A name that the code looks up or binds, which must be exact.
    pub(crate) fn identifier(&self, id: ObjectId) -> Result<&'a str> {
        match str::from_utf8(self.string(id, "a name")?) {
            Ok(text) => Ok(text),
            Err(_) => bail!("a name is not valid UTF-8"),
        }
    }

    /// Text that is only shown. A file name may hold surrogates.
    pub(crate) fn label(&self, id: ObjectId, what: &str) -> Result<Cow<'a, str>> {
        let bytes = self.string(id, what)?;
        Ok(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed))
    }

    /// The name to blame a code object's faults on.
    pub(crate) fn name_of(&self, raw: &RawCode) -> Cow<'a, str> {
        match self.objects.get(raw.qualname.unwrap_or(raw.name)) {
            Object::Str(bytes) => String::from_utf8_lossy(bytes),
            _ => Cow::Borrowed("?"),
        }
    }
}

/// A place in the frame that holds a variable or its cell.
#[derive(Clone, Copy)]
pub(crate) struct FrameSlot<'a> {
    pub name: &'a str,
    pub storage: Storage,
    pub parameter: Option<ParameterKind>,
}

pub(crate) struct Code<'a> {
    pub stream: &'a Stream<'a>,
    pub raw: RawCode,
    pub name: Cow<'a, str>,
    pub bytecode: &'a [u8],
    pub constants: &'a [ObjectId],
    pub names: &'a [ObjectId],
    pub exception_table: &'a [u8],
    pub slots: Vec<FrameSlot<'a>>,
    /// To 3.10, the slot that each cell operand stands for. Later, an operand is a slot.
    cell_slots: Option<Vec<u32>>,
}

impl<'a> Code<'a> {
    pub(crate) fn new(stream: &'a Stream<'a>, raw: RawCode) -> Result<Self> {
        stream.budget.spend(32)?;
        let exception_table = raw.exception_table.map(|id| stream.bytes(id, "co_exceptiontable"));
        let mut code = Self {
            stream,
            raw,
            name: stream.label(raw.name, "co_name")?,
            bytecode: stream.bytes(raw.bytecode, "co_code")?,
            constants: stream.tuple(raw.constants, "co_consts")?,
            names: stream.tuple(raw.names, "co_names")?,
            exception_table: exception_table.transpose()?.unwrap_or_default(),
            slots: Vec::new(),
            cell_slots: None,
        };
        match raw.variables {
            RawVariables::Unified { names, kinds } => code.read_unified_slots(names, kinds)?,
            RawVariables::Separate { locals, frees, cells } => {
                code.read_separate_slots(locals, cells, frees)?;
            }
        }
        Ok(code)
    }

    fn add_slot(&mut self, name: ObjectId, storage: Storage) -> Result<()> {
        self.slots.push(FrameSlot {
            name: self.stream.identifier(name)?,
            storage,
            parameter: None,
        });
        Ok(())
    }

    fn read_unified_slots(&mut self, names: ObjectId, kinds: ObjectId) -> Result<()> {
        let names = self.stream.tuple(names, "co_localsplusnames")?;
        let kinds = self.stream.bytes(kinds, "co_localspluskinds")?;
        if names.len() != kinds.len() {
            bail!("there are {} variables but {} kinds of variable", names.len(), kinds.len());
        }
        self.slots.reserve_exact(names.len());
        for (&name, kind) in names.iter().zip(kinds) {
            let storage = match (kind & CO_FAST_FREE, kind & CO_FAST_CELL) {
                (0, 0) => Storage::Local,
                (0, _) => Storage::Cell,
                _ => Storage::Free,
            };
            self.add_slot(name, storage)?;
        }
        self.mark_parameters().map(drop)
    }

    fn read_separate_slots(
        &mut self,
        locals: ObjectId,
        cells: ObjectId,
        frees: ObjectId,
    ) -> Result<()> {
        for &name in self.stream.tuple(locals, "co_varnames")? {
            self.add_slot(name, Storage::Local)?;
        }
        let parameter_count = self.mark_parameters()?;
        let mut cell_slots = Vec::new();
        for &name in self.stream.tuple(cells, "co_cellvars")? {
            // A captured parameter is listed twice.
            self.stream.budget.spend(parameter_count / 64)?;
            let text = self.stream.identifier(name)?;
            let parameter = self.slots[..parameter_count].iter().position(|slot| slot.name == text);
            cell_slots.push(parameter.unwrap_or(self.slots.len()) as u32);
            match parameter {
                Some(slot) => self.slots[slot].storage = Storage::Cell,
                None => self.add_slot(name, Storage::Cell)?,
            }
        }
        for &name in self.stream.tuple(frees, "co_freevars")? {
            cell_slots.push(self.slots.len() as u32);
            self.add_slot(name, Storage::Free)?;
        }
        self.cell_slots = Some(cell_slots);
        Ok(())
    }

    /// Marks the leading slots that are parameters, and counts them.
    fn mark_parameters(&mut self) -> Result<usize> {
        let raw = self.raw;
        let Some(positional) = raw.arg_count.checked_sub(raw.positional_only_count) else {
            bail!("there are more positional-only parameters than positional ones");
        };
        let groups = [
            (ParameterKind::PositionalOnly, raw.positional_only_count),
            (ParameterKind::Positional, positional),
            (ParameterKind::KeywordOnly, raw.keyword_only_count),
            (ParameterKind::VarPositional, u32::from(self.has(CO_VARARGS))),
            (ParameterKind::VarKeyword, u32::from(self.has(CO_VARKEYWORDS))),
        ];
        let mut marked = 0;
        for (kind, count) in groups {
            for _ in 0..count {
                match self.slots.get_mut(marked) {
                    Some(slot) if slot.storage != Storage::Free => slot.parameter = Some(kind),
                    _ => bail!("there are more parameters than local variables"),
                }
                marked += 1;
            }
        }
        Ok(marked)
    }

    pub(crate) fn minor(&self) -> u8 {
        self.stream.table.minor
    }

    /// Whether it is not the body of a module or a class, where no statement can return.
    pub(crate) fn is_function(&self) -> bool {
        self.has(CO_OPTIMIZED)
    }

    fn has(&self, flag: u32) -> bool {
        self.raw.flags & flag != 0
    }

    /// The decoded instructions, with their spans.
    pub(crate) fn instructions(&self) -> Result<Vec<Instruction>> {
        let mut instructions = decode(self.bytecode, self.stream.table)?;
        let lines = self.stream.bytes(self.raw.line_table, "the line table")?;
        locate(&mut instructions, lines, self.raw.first_line, self.minor());
        Ok(instructions)
    }

    pub(crate) fn constant(&self, index: u32) -> Result<ObjectId> {
        self.constants.get(index as usize).copied().ok_or_else(|| missing("constant", index))
    }

    pub(crate) fn name(&self, index: u32) -> Result<&'a str> {
        let name = self.names.get(index as usize).ok_or_else(|| missing("name", index))?;
        self.stream.identifier(*name)
    }

    pub(crate) fn slot(&self, index: u32) -> Result<u32> {
        if index as usize >= self.slots.len() {
            return Err(missing("variable", index));
        }
        Ok(index)
    }

    /// The slot that the operand of `LOAD_DEREF` and its kin names.
    pub(crate) fn cell_slot(&self, operand: u32) -> Result<u32> {
        match &self.cell_slots {
            Some(slots) => {
                slots.get(operand as usize).copied().ok_or_else(|| missing("cell", operand))
            }
            None => self.slot(operand),
        }
    }

    pub(crate) fn kind(&self) -> FunctionKind {
        let format = self.slots.first().filter(|slot| {
            self.minor() >= 14 && slot.parameter == Some(ParameterKind::PositionalOnly)
        });
        match (&*self.name, format.map(|slot| slot.name)) {
            ("<module>", _) if !self.has(CO_OPTIMIZED) => FunctionKind::Module,
            _ if !self.has(CO_OPTIMIZED) => FunctionKind::Class,
            ("<lambda>", _) => FunctionKind::Lambda,
            ("<genexpr>" | "<listcomp>" | "<setcomp>" | "<dictcomp>", _) => {
                FunctionKind::Comprehension
            }
            (name, _) if name.starts_with("<generic parameters of ") => {
                FunctionKind::TypeParameters
            }
            ("__annotate__", Some("format")) | (_, Some(".format")) => FunctionKind::Annotation,
            _ => FunctionKind::Function,
        }
    }

    pub(crate) fn execution(&self) -> Execution {
        if self.has(CO_ASYNC_GENERATOR) {
            Execution::AsyncGenerator
        } else if self.has(CO_COROUTINE) {
            Execution::Coroutine
        } else if !self.has(CO_GENERATOR) {
            Execution::Plain
        } else if self.has(CO_ITERABLE_COROUTINE) {
            Execution::AwaitableGenerator
        } else {
            Execution::Generator
        }
    }

    pub(crate) fn has_future_annotations(&self) -> bool {
        self.has(CO_FUTURE_ANNOTATIONS)
    }

    /// The first constant, if it is a string.
    pub(crate) fn leading_string(&self) -> Option<ObjectId> {
        let first = *self.constants.first()?;
        matches!(self.stream.objects.get(first), Object::Str(_)).then_some(first)
    }

    pub(crate) fn docstring(&self) -> Option<ObjectId> {
        let declared = self.minor() < 14 || self.has(CO_HAS_DOCSTRING);
        self.leading_string().filter(|_| declared && self.kind() == FunctionKind::Function)
    }
}
