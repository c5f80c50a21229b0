//! Takes a code object, and those nested in it, through the three stages.

use std::sync::Arc;

use anabranch_ir::{Constant, Front, Function, FunctionInfo, FunctionKind, Op, Span};

use crate::Error;
use crate::code::{Code, Stream};
use crate::constants::Constants;
use crate::decode::Instruction;
use crate::error::{Fault, Result};
use crate::handlers::{Protected, find_handlers};
use crate::lift::{Joining, lift};
use crate::marshal::{ObjectId, RawCode};
use crate::normalise::{Nested, normalise};
use crate::tables::Opcode;

pub(crate) fn lift_stream(stream: &Stream<'_>) -> Result<Function, Error> {
    lift_observed(stream, |_, _, _| ())
}

/// `observe` sees what [`lift`] shows it, for each code object.
pub(crate) fn lift_observed(
    stream: &Stream<'_>,
    observe: impl FnMut(&Code<'_>, &Instruction, usize),
) -> Result<Function, Error> {
    let mut driver = Driver { stream, constants: Constants::new(stream), filename: None, observe };
    Ok(driver.lift_code(stream.root, None)?.0)
}

/// What the enclosing code says about a code object.
#[derive(Clone, Copy, Default)]
pub(crate) struct Definition {
    span: Span,
    /// To 3.10, a function's qualified name is an operand of `MAKE_FUNCTION`.
    qualname: Option<ObjectId>,
}

/// The code objects among the constants, with their indices. Dead code may leave some unused.
pub(crate) fn nested_code(
    code: &Code<'_>,
    instructions: &[Instruction],
) -> Vec<(u32, RawCode, Definition)> {
    let constants = code.constants.iter().zip(0..);
    let mut nested: Vec<_> = constants
        .filter_map(|(&id, index)| {
            Some((index, *code.stream.objects.code(id)?, Definition::default()))
        })
        .collect();
    if nested.is_empty() {
        return nested;
    }
    let operands = if code.minor() < 11 { 2 } else { 1 };
    for window in instructions.windows(operands + 1) {
        let (loads, make) = (&window[..operands], &window[operands]);
        if make.opcode == Opcode::MAKE_FUNCTION
            && loads.iter().all(|load| load.opcode == Opcode::LOAD_CONST)
            && let Ok(found) = nested.binary_search_by_key(&loads[0].operand, |entry| entry.0)
        {
            let qualname = loads.get(1).and_then(|load| code.constant(load.operand).ok());
            nested[found].2 = Definition { span: make.span, qualname };
        }
    }
    nested
}

pub(crate) fn qualname(code: &Code<'_>, definition: Option<Definition>) -> Result<String> {
    let of_class = || code.leading_string().filter(|_| code.kind() == FunctionKind::Class);
    let id = code.raw.qualname.or_else(of_class).or_else(|| definition?.qualname);
    Ok(code.stream.label(id.unwrap_or(code.raw.name), "the qualified name")?.into_owned())
}

struct Driver<'a, F> {
    stream: &'a Stream<'a>,
    constants: Constants<'a>,
    /// The code objects of a file share their file name.
    filename: Option<(ObjectId, Arc<str>)>,
    observe: F,
}

impl<'a, F: FnMut(&Code<'_>, &Instruction, usize)> Driver<'a, F> {
    /// The function, and its [`Nested::on_argument`].
    fn lift_code(
        &mut self,
        raw: RawCode,
        definition: Option<Definition>,
    ) -> Result<(Function, Option<Op>), Error> {
        let stream = self.stream;
        let blame = |fault: Fault| fault.in_function(&stream.name_of(&raw));
        let code = Code::new(stream, raw).map_err(blame)?;
        let instructions = code.instructions().map_err(blame)?;

        let (mut nested, mut children) = (Vec::new(), Vec::new());
        for (index, child, definition) in nested_code(&code, &instructions) {
            let (child, on_argument) =
                crate::with_stack(|| self.lift_code(child, Some(definition)))?;
            let closure_size = child.free_variables().count() as u32;
            nested.push(Nested { constant: index, closure_size, on_argument });
            children.push(Arc::new(child));
        }

        let dead_ends =
            if code.minor() < 10 { crate::undo::dead_ends(&instructions) } else { Vec::new() };
        let mut attempt = |instructions, undoes| {
            let protected = find_handlers(&code, instructions, undoes)?;
            self.lift_body(&code, &protected, definition, &nested, &children)
        };
        // What only looks like a copy may be part of an idiom that a jump would break up.
        let lifted = attempt(instructions, true).or_else(|_| attempt(code.instructions()?, false));
        let (mut function, on_argument) = lifted.map_err(blame)?;
        function.outline.dead_ends = dead_ends;
        Ok((function, on_argument))
    }

    fn lift_body(
        &mut self,
        code: &Code<'a>,
        protected: &Protected,
        definition: Option<Definition>,
        nested: &[Nested],
        children: &[Arc<Function>],
    ) -> Result<(Function, Option<Op>)> {
        let mut joining = Joining::Hopeful;
        loop {
            let info = self.info(code, definition)?;
            let mut function = Function::with_capacity(info, protected.instructions.len());
            for child in children {
                function.add_child(Arc::clone(child));
            }
            let program = normalise(code, protected, nested, definition.is_some(), &mut function)?;
            let observe = |at: &Instruction, depth| (self.observe)(code, at, depth);
            match lift(code, &program, function, &mut self.constants, joining, observe)? {
                Some(function) => return Ok((function, program.left_to_caller)),
                None => joining = Joining::Cautious,
            }
        }
    }

    fn info(&mut self, code: &Code<'a>, definition: Option<Definition>) -> Result<FunctionInfo> {
        let raw = &code.raw;
        let filename = match self.filename.take() {
            Some((id, filename)) if id == raw.filename => filename,
            _ => self.stream.label(raw.filename, "co_filename")?.into(),
        };
        self.filename = Some((raw.filename, Arc::clone(&filename)));

        let mut info = FunctionInfo::default();
        info.name = code.name.to_string();
        info.qualname = qualname(code, definition)?;
        info.filename = filename;
        info.first_line = raw.first_line;
        info.span = definition
            .map(|definition| definition.span)
            .filter(|span| span.has_columns())
            .unwrap_or(Span::of_line(raw.first_line));
        info.kind = code.kind();
        info.execution = code.execution();
        info.python_version = self.stream.version();
        info.front = Front::Bytecode;
        info.future_annotations = code.has_future_annotations();
        if let Some(id) = code.docstring()
            && let Constant::Str(text) = self.constants.get(id)?
        {
            info.docstring = Some(text);
        }
        Ok(info)
    }
}
