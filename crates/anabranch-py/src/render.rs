//! `Picture` and `Function.show`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anabranch::bytecode::offsets;
use anabranch::render::{self, Error, Format, Options, Source, View};
use pyo3::prelude::*;

use crate::call::{detached, interruptible};
use crate::errors::{ArgumentError, InputError, UnknownNameError};
use crate::function::Function;

/// The Python half, which finds source text and labels.
pub(crate) const HELPERS: &str = "anabranch._pictures";

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(bytecode_picture, module)?)?;
    module.add_class::<Picture>()
}

/// A graph with the text of its boxes. Jupyter displays it as SVG.
#[pyclass(frozen, module = "anabranch")]
pub(crate) struct Picture(Arc<render::Picture>);

impl From<render::Picture> for Picture {
    fn from(picture: render::Picture) -> Self {
        Self(Arc::new(picture))
    }
}

impl Picture {
    fn text(&self, py: Python<'_>, format: Format) -> PyResult<String> {
        let picture = Arc::clone(&self.0);
        // Layout can take seconds however few the boxes, so it is always open to Ctrl-C.
        interruptible(py, usize::MAX, move || picture.render(format))?.map_err(exception)
    }
}

#[pymethods]
impl Picture {
    /// The picture as `"svg"`, `"dot"`, `"mermaid"` or `"json"`.
    #[pyo3(signature = (format = "svg"))]
    fn render(&self, py: Python<'_>, format: &str) -> PyResult<String> {
        self.text(py, format.parse().map_err(exception)?)
    }

    /// Writes a file, in `format` or else in the one that its extension stands for.
    #[pyo3(signature = (path, format = None))]
    fn save(&self, py: Python<'_>, path: PathBuf, format: Option<&str>) -> PyResult<()> {
        let format =
            format.map_or_else(|| Format::of_path(&path), str::parse).map_err(exception)?;
        let text = self.text(py, format)?;
        path.into_pyobject(py)?.call_method1("write_bytes", (text.as_bytes(),)).map(drop)
    }

    /// A graph that is too large gets a warning, and Jupyter falls back on the `repr`.
    pub(crate) fn _repr_svg_(&self, py: Python<'_>) -> PyResult<Option<String>> {
        match self.0.check_size() {
            Ok(()) => self.text(py, Format::Svg).map(Some),
            Err(error) => {
                py.import("warnings")?.call_method1("warn", (error.to_string(),)).map(|_| None)
            }
        }
    }

    fn __repr__(&self) -> String {
        match self.0.name() {
            "" => "<Picture of a graph>".to_owned(),
            name => format!("<Picture of {name}>"),
        }
    }
}

#[pymethods]
impl Function {
    /// A picture of this function, with the options of `anabranch cfg`.
    ///
    /// `view` is `"source"`, `"ir"`, `"bytecode"`, `"dominators"` or `"post-dominators"`; by
    /// default the first if the source is at hand, and else the second. `overlay` names an
    /// analysis. `source` is the whole text of the function's file, if it cannot be found.
    #[pyo3(signature = (view = None, *, overlay = None, passes = None, exceptions = true, source = None))]
    fn show<'py>(
        this: &Bound<'py, Self>,
        view: Option<&str>,
        overlay: Option<&str>,
        passes: Option<Bound<'py, PyAny>>,
        exceptions: bool,
        source: Option<String>,
    ) -> PyResult<Bound<'py, Picture>> {
        let py = this.py();
        let view: Option<View> = view.map(str::parse).transpose().map_err(exception)?;
        let overlay = overlay.map(str::parse).transpose();
        let overlay = overlay.map_err(|error| UnknownNameError::new_err(format!("{error}")))?;
        if view == Some(View::Bytecode) {
            if passes.is_some() || overlay.is_some() {
                return Err(exception(Error::BytecodeHasNoIr));
            }
            let picture = py.import(HELPERS)?.call_method1("show_bytecode", (this, exceptions))?;
            return Ok(picture.cast_into()?);
        }

        let text: Option<Arc<str>> = match source.map(Arc::from).or(this.get().source.clone()) {
            None if view != Some(View::Ir) => {
                let found = py.import(HELPERS)?.call_method1("live_source", (this,))?;
                found.extract::<Option<String>>()?.map(Arc::from)
            }
            text => text,
        };
        let function = match passes {
            Some(passes) => this.call_method1("transform", (passes,))?.cast_into()?,
            None => this.clone(),
        };
        let ir = Arc::clone(function.get().ir());
        let picture = interruptible(py, ir.inst_count(), move || {
            let source = text.map(prepared);
            let mut options = Options::default();
            (options.source, options.view) = (source.as_deref(), view);
            (options.overlay, options.exceptions) = (overlay, exceptions);
            render::Picture::of_function(&ir, &options)
        })?;
        Bound::new(py, Picture::from(picture.map_err(exception)?))
    }

    fn _repr_svg_(this: &Bound<'_, Self>) -> PyResult<Option<String>> {
        Self::show(this, None, None, None, true, None)?.get()._repr_svg_(this.py())
    }
}

/// Functions are mostly drawn file by file, so the last file stays prepared.
fn prepared(text: Arc<str>) -> Arc<Source<'static>> {
    static LAST: Mutex<Option<(Arc<str>, Arc<Source<'static>>)>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    last.take_if(|(known, _)| *known != text);
    let prepare = || (Arc::clone(&text), Arc::new(Source::new(text.to_string())));
    Arc::clone(&last.get_or_insert_with(prepare).1)
}

/// The bytecode view of one of the code objects in a `.pyc` file.
#[pyfunction(name = "_bytecode_picture")]
fn bytecode_picture(
    py: Python<'_>,
    pyc: &[u8],
    index: usize,
    exceptions: bool,
) -> PyResult<Picture> {
    let codes = detached(py, || offsets::from_pyc(pyc))?;
    let codes = codes.map_err(|error| InputError::new_err(error.to_string()))?;
    let code = codes.get(index).ok_or_else(|| ArgumentError::new_err("no such code object"))?;
    Ok(render::Picture::of_bytecode(code, exceptions).into())
}

fn exception(error: Error) -> PyErr {
    match error {
        Error::UnknownName { .. } => UnknownNameError::new_err(error.to_string()),
        _ => ArgumentError::new_err(error.to_string()),
    }
}
