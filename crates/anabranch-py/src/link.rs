//! Captures the objects that the IR only names, for code that is about to run: other modules'
//! globals, and the [originals](crate::originals) of constants.

use std::sync::Arc;

use anabranch::emit::globals_variable;
use anabranch::graph::regions::with_stack;
use anabranch::ir::{self, Constant, Editor, Op};
use pyo3::prelude::*;
use rustc_hash::FxHashSet;

use crate::call::guarded;
use crate::errors::InternalError;
use crate::function::Function;
use crate::live::Live;
use crate::originals::passed_on;

/// The function with those captured, or else itself.
pub(crate) fn linked<'py>(function: &Bound<'py, Function>) -> PyResult<Bound<'py, Function>> {
    let (py, own) = (function.py(), function.get());
    if own.live.originals.is_empty() && own.ir().descendants().all(|it| it.info.globals.is_none()) {
        return Ok(function.clone());
    }
    let mut linker = Linker { root: function, live: own.live.clone_ref(py) };
    let Some(ir) = guarded(|| linker.link(own.ir()))? else { return Ok(function.clone()) };
    let mut linked = own.derive(py, ir);
    linked.live = linker.live;
    Bound::new(py, linked)
}

struct Linker<'a, 'py> {
    root: &'a Bound<'py, Function>,
    live: Live,
}

fn failure(error: impl std::fmt::Display) -> PyErr {
    InternalError::new_err(error.to_string())
}

impl Linker<'_, '_> {
    /// Gives nothing if the function stays as it is.
    fn link(&mut self, function: &ir::Function) -> PyResult<Option<ir::Function>> {
        let (py, mut editor) = (self.root.py(), None);
        let start = || Editor::new(function.clone());
        let passed: FxHashSet<_> = passed_on(function).collect();
        for inst in function.blocks().flat_map(|it| function.insts(it)).copied() {
            let Op::Const(id) = function.op(inst) else { continue };
            let is_number = matches!(function.constant(id), Constant::Int(_) | Constant::Float(_));
            if is_number && !function.results(inst).any(|it| passed.contains(&it)) {
                continue;
            }
            if let Some(object) = self.live.originals.object(py, function.constant(id))? {
                let name = self.live.capture_throughout(&object, self.root.get().ir())?;
                let editor = editor.get_or_insert_with(start);
                let load = Op::LoadBound(editor.capture(&name));
                editor.replace(inst, load, &[]).map_err(failure)?;
            }
        }
        for (index, child) in function.children().iter().enumerate() {
            if let Some(key) = &child.info.globals {
                let helpers = py.import("anabranch._live")?;
                let globals = helpers.call_method1("foreign_globals", (self.root, &**key))?;
                let name = globals_variable(key);
                self.live.capture_as(&name, &globals)?;
                editor.get_or_insert_with(start).capture(&name);
            }
            if let Some(new) = with_stack(|| self.link(child))? {
                let (editor, child) =
                    (editor.get_or_insert_with(start), ir::Child::from_index(index));
                editor.replace_child(child, Arc::new(new)).map_err(failure)?;
            }
        }
        editor.map(|it| it.finish().map_err(failure)).transpose()
    }
}
