//! The `def` around a function's blocks: its signature, its declarations and its way out.

use anabranch_ir::{Execution, ParameterKind, Span, Storage};

use crate::Code;
use crate::emitter::Emitter;
use crate::support::has_namespace;
use crate::text::{Lines, join, render};
use crate::variables::{Place, cell_of};

/// The emitter's locals, other than registers and slots.
const STATE: [&str; 7] = ["caught_", "error_", "handled_", "kept_", "ns_", "pc_", "site_"];

impl Emitter<'_> {
    pub(crate) fn into_code(mut self, body: Lines) -> Code {
        let function = self.function;
        let homes = &self.variables.homes;
        let slots = homes.iter().filter(|home| home.place != Place::Native);
        let own: Vec<_> = (slots.map(|home| home.identifier.clone()))
            .chain(self.registers.iter().map(ToString::to_string))
            .chain(STATE.map(String::from))
            .collect();
        own.iter().for_each(|identifier| self.names.conceal(identifier));
        let free_variables: Vec<_> =
            function.free_variables().filter_map(|v| homes[v.index()].native.clone()).collect();

        // A namespace gets a frame's locals and cells, but not its free variables.
        let has_namespace = has_namespace(function);
        let outer = [&free_variables[..], if has_namespace { &own } else { &[] }].concat();
        let is_async =
            matches!(function.info.execution, Execution::Coroutine | Execution::AsyncGenerator);

        let mut lines = Lines::default();
        lines.open("def scope_():");
        if !outer.is_empty() {
            lines.glue(format_args!("{} = None", outer.join(" = ")));
        }
        let keyword = if is_async { "async def" } else { "def" };
        lines.open(format_args!("{keyword} body_({}):", self.signature()));
        if !outer.is_empty() {
            lines.glue(format_args!("nonlocal {}", outer.join(", ")));
        }
        self.declare(&mut lines);
        lines.append(self.dropping_temporaries(self.restoring_handled(body)));

        let (source, lines, expressions) = render(&lines, &self.marks);
        let (renames, constants) = (self.names.renames, self.names.constants);
        Code { source, lines, expressions, renames, constants, free_variables, has_namespace }
    }

    fn signature(&self) -> String {
        let mut parts = Vec::new();
        let mut previous = None;
        for variable in self.function.parameters() {
            let kind = self.function.variable(variable).parameter;
            if previous == Some(ParameterKind::PositionalOnly) && kind != previous {
                parts.push("/".to_owned());
            }
            let follows_star = previous >= Some(ParameterKind::VarPositional);
            let prefix = match kind {
                Some(ParameterKind::VarPositional) => "*",
                Some(ParameterKind::KeywordOnly) if !follows_star => "*, ",
                Some(ParameterKind::VarKeyword) => "**",
                _ => "",
            };
            let native = self.variables.homes[variable.index()].native.as_ref();
            parts.extend(native.map(|identifier| format!("{prefix}{identifier}")));
            previous = kind;
        }
        if previous == Some(ParameterKind::PositionalOnly) {
            parts.push("/".to_owned());
        }
        parts.join(", ")
    }

    /// Tells the compiler what each name is, and gives concealed variables their first values.
    fn declare(&self, lines: &mut Lines) {
        let function = self.function;
        if !self.names.globals.is_empty() {
            lines.glue(format_args!("global {}", join(self.names.globals.values(), ", ")));
        }
        let variables =
            || function.variables().map(|v| function.variable(v)).zip(&self.variables.homes);
        let natives = |wanted: &[Storage]| {
            let chosen = variables().filter(|(info, _)| wanted.contains(&info.storage));
            join(chosen.filter_map(|(_, home)| home.native.as_ref()), ", ")
        };
        // Dead code counts too. This fixes the order in which a frame frees its variables.
        let (own, cells) = (natives(&[Storage::Local, Storage::Cell]), natives(&[Storage::Cell]));
        if !cells.is_empty() {
            lines.glue(format_args!("if 0: [{own}] = lambda: [{cells}]"));
        } else if !own.is_empty() {
            lines.glue(format_args!("if 0: [{own}] = None"));
        }
        if !matches!(function.info.execution, Execution::Plain | Execution::Coroutine) {
            lines.glue("if 0: yield");
        }

        if has_namespace(function) {
            lines.glue("ns_ = rt_.locals()");
        }
        for home in &self.variables.homes {
            let first = match (home.place, &home.native) {
                (Place::Native, _) => continue,
                (Place::Slot, _) => "rt_.UNBOUND".to_owned(),
                (Place::Boxed, Some(native)) => cell_of(native),
                (Place::Boxed, None) => "rt_.Cell()".to_owned(),
            };
            lines.glue(format_args!("{} = {first}", home.identifier));
        }
    }

    /// The blocks set the handled exception directly, and keep it in `handled_`. They run in an
    /// `except` clause, because only its end puts back exactly what was there: Python code cannot
    /// tell whether the exception that it sees belongs to the running generator or to its caller.
    fn restoring_handled(&self, body: Lines) -> Lines {
        if !self.sets_handled {
            return body;
        }
        let mut lines = Lines::default();
        // What can suspend has a handled exception of its own, at first none.
        let is_plain = self.function.info.execution == Execution::Plain;
        lines.glue(if is_plain { "handled_ = rt_.exc_info()[1]" } else { "handled_ = None" });
        lines.glue("try: raise rt_.Entering");
        lines.open("except rt_.Entering:");
        lines.glue("rt_.set_handled(handled_)");
        lines.append(body);
        lines
    }

    /// A traceback keeps its frames' locals alive, but CPython has emptied their stacks by then.
    fn dropping_temporaries(&self, body: Lines) -> Lines {
        let temporaries = self.registers.iter().rev().filter(|register| !register.for_variables);
        let mut dropped: Vec<_> = temporaries.map(ToString::to_string).collect();
        dropped.extend(self.sets_handled.then(|| "handled_".to_owned()));
        if dropped.is_empty() {
            return body;
        }
        let mut lines = Lines::default();
        lines.suite("try:", body);
        let clause = format_args!("except: {} = None; raise", dropped.join(" = "));
        lines.push(clause, self.line_for_traceback(Span::NONE));
        lines
    }
}
