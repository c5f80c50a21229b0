//! The parts of the protocol's messages that the server reads.

use std::path::PathBuf;

use anabranch_project::Change;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::positions::Encoding;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) struct Position {
    pub(crate) line: u32,
    pub(crate) character: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Range {
    pub(crate) start: Position,
    pub(crate) end: Position,
}

#[derive(Serialize)]
pub(crate) struct Location {
    pub(crate) uri: String,
    pub(crate) range: Range,
}

/// A document's name, with whatever else the message has of it.
#[derive(Deserialize)]
pub(crate) struct Item {
    pub(crate) uri: String,
    pub(crate) version: Option<i64>,
    #[serde(default)]
    pub(crate) text: String,
    #[serde(rename = "languageId")]
    pub(crate) language: Option<String>,
    #[serde(default)]
    pub(crate) cells: Vec<Cell>,
}

#[derive(Deserialize)]
pub(crate) struct Cell {
    pub(crate) kind: u8,
    pub(crate) document: String,
}

#[derive(Deserialize)]
pub(crate) struct Edit {
    pub(crate) range: Option<Range>,
    pub(crate) text: String,
}

/// The parameters of every message about one text document.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TextParams {
    #[serde(alias = "document")]
    pub(crate) text_document: Item,
    #[serde(default, alias = "changes")]
    pub(crate) content_changes: Vec<Edit>,
    #[serde(default)]
    pub(crate) position: Position,
    #[serde(default)]
    pub(crate) range: Range,
    #[serde(default)]
    pub(crate) context: ActionContext,
}

#[derive(Default, Deserialize)]
pub(crate) struct ActionContext {
    pub(crate) only: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NotebookParams {
    pub(crate) notebook_document: Item,
    #[serde(default)]
    pub(crate) cell_text_documents: Vec<Item>,
    pub(crate) change: Option<NotebookChange>,
}

#[derive(Deserialize)]
pub(crate) struct NotebookChange {
    #[serde(default)]
    pub(crate) cells: CellChanges,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CellChanges {
    pub(crate) structure: Option<Structure>,
    pub(crate) data: Vec<Cell>,
    pub(crate) text_content: Vec<TextParams>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Structure {
    pub(crate) array: Splice,
    #[serde(default)]
    pub(crate) did_open: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Splice {
    pub(crate) start: usize,
    pub(crate) delete_count: usize,
    #[serde(default)]
    pub(crate) cells: Vec<Cell>,
}

/// What the client says that it can do.
#[derive(Default)]
pub(crate) struct Capabilities {
    pub(crate) encoding: Encoding,
    pub(crate) pulls: bool,
    pub(crate) refreshes: bool,
    pub(crate) watches: bool,
    pub(crate) shows_documents: bool,
}

impl Capabilities {
    pub(crate) fn of(client: &Value) -> Self {
        let has = |pointer| client.pointer(pointer).is_some_and(|it| *it == true);
        let mut encodings = client["general"]["positionEncodings"].as_array().into_iter().flatten();
        Self {
            encoding: if encodings.any(|it| it == "utf-8") {
                Encoding::Utf8
            } else {
                Encoding::Utf16
            },
            pulls: client["textDocument"]["diagnostic"].is_object(),
            refreshes: has("/workspace/diagnostics/refreshSupport"),
            watches: has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            shows_documents: has("/window/showDocument/support"),
        }
    }
}

pub(crate) fn path_of(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|it| it.scheme() == "file")?.to_file_path().ok()
}

/// The changes that a client's watcher reports. It may merge those of a file, so one that it calls
/// changed may be new.
pub(crate) fn changes_of(list: &Value) -> impl Iterator<Item = Change> {
    const CHANGED: u8 = 2;
    list.as_array().into_iter().flatten().filter_map(|it| {
        let path = path_of(it["uri"].as_str()?)?;
        (it["type"] != CHANGED || !path.is_dir()).then_some(Change::Replaced(path))
    })
}

/// The paths of a list of workspace folders.
pub(crate) fn paths_of(list: &Value) -> impl Iterator<Item = PathBuf> {
    list.as_array().into_iter().flatten().filter_map(|it| path_of(it["uri"].as_str()?))
}
