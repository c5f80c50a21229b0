//! A function's regions, as the plain Python that they print.

use anabranch_emit::{Options, emit};
use anabranch_ir::Function;

use crate::row::Row;
use crate::source::Source;

/// The most text that a page holds for one stage.
const MAX_BYTES: usize = 1 << 20;

/// Each row has the line of source that it comes from. Nested definitions have no bodies: those are
/// other functions of the page, or in a report not on it.
pub(super) fn rows(function: &Function) -> Result<Vec<Row>, String> {
    let mut code =
        emit(function, &Options::new(function.info.python_version)).map_err(|it| it.to_string())?;
    let mut own = code.problems.iter().filter(|it| it.function == function.info.qualname);
    if let Some(problem) = own.find(|it| !it.is_right) {
        return Err(format!("Python cannot say this: {}", problem.reason));
    }
    code.omit_nested_bodies();
    let (text, origins) = code.text_with_lines();
    if text.len() > MAX_BYTES {
        return Err(
            "its Python is too long to show here; use to_source() of the library".to_owned()
        );
    }
    let source = Source::new(text);
    let row = |(origin, number)| source.line(number).unwrap_or_default().numbered(origin);
    Ok(origins.into_iter().zip(1..).map(row).collect())
}
