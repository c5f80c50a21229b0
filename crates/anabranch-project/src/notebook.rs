//! Jupyter notebooks, whose code cells are read in order as one module.

use serde::Deserialize;

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<RawCell>,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
struct Metadata {
    language_info: Option<Language>,
    kernelspec: Option<Kernel>,
}

#[derive(Deserialize)]
struct Language {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Kernel {
    language: Option<String>,
}

#[derive(Deserialize)]
struct RawCell {
    cell_type: String,
    source: Source,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a cell's source is a string or a list of strings")]
enum Source {
    Whole(String),
    Lines(Vec<String>),
}

/// The text of each cell that is Python code. A notebook in another language has none.
pub(crate) fn cells(bytes: &[u8]) -> Result<Vec<Option<String>>, String> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    let notebook: Notebook = serde_json::from_slice(bytes)
        .map_err(|error| format!("this is not a notebook of format 4: {error}"))?;
    let Metadata { language_info, kernelspec } = notebook.metadata;
    let language = language_info.and_then(|it| it.name).or(kernelspec.and_then(|it| it.language));
    let is_python = language.is_none_or(|name| name.to_ascii_lowercase().contains("python"));
    let code = |cell: RawCell| {
        (is_python && cell.cell_type == "code").then(|| match cell.source {
            Source::Whole(text) => text,
            Source::Lines(lines) => lines.concat(),
        })
    };
    Ok(notebook.cells.into_iter().map(code).collect())
}
