//! The files and notebooks that are open in the editor.

use std::path::PathBuf;

use anabranch_project::{Report, Workspace};
use serde_json::Value;

use crate::positions::Encoding;
use crate::protocol::{Cell, CellChanges, Item, TextParams};

const CODE_CELL: u8 = 2;

/// A text document: a whole file, or one cell.
pub(crate) struct Text {
    pub(crate) uri: String,
    pub(crate) version: Option<i64>,
    text: String,
    is_python: bool,
    /// It is not a cell of markup.
    is_code: bool,
    /// What the client was last told about it.
    pub(crate) told: Option<Vec<Value>>,
}

pub(crate) struct Document {
    pub(crate) uri: String,
    pub(crate) path: PathBuf,
    pub(crate) texts: Vec<Text>,
    pub(crate) is_notebook: bool,
    /// Its findings, or why it has none, unless something has changed since. An excluded file has
    /// no report.
    pub(crate) checked: Option<Result<Option<Report>, String>>,
    /// The client has been given the findings as they are now.
    pub(crate) is_told: bool,
}

impl Text {
    fn new(item: Item, is_python: bool) -> Self {
        Self {
            uri: item.uri,
            version: item.version,
            text: item.text,
            is_python,
            is_code: true,
            told: None,
        }
    }
}

fn texts_of(cells: Vec<Cell>, mut known: Vec<Text>, items: Vec<Item>) -> Vec<Text> {
    known.extend(items.into_iter().map(|item| {
        let is_python = item.language.as_deref().is_none_or(|it| it.contains("python"));
        Text::new(item, is_python)
    }));
    let text = |cell: Cell| {
        let text = known
            .iter()
            .rposition(|it| it.uri == cell.document)
            .map(|index| known.swap_remove(index));
        let text = text.unwrap_or(Text {
            uri: cell.document,
            version: None,
            text: String::new(),
            is_python: false,
            is_code: false,
            told: None,
        });
        Text { is_code: cell.kind == CODE_CELL, ..text }
    };
    cells.into_iter().map(text).collect()
}

impl Document {
    pub(crate) fn file(path: PathBuf, item: Item) -> Self {
        Self {
            uri: item.uri.clone(),
            path,
            texts: vec![Text::new(item, true)],
            is_notebook: false,
            checked: None,
            is_told: false,
        }
    }

    pub(crate) fn notebook(path: PathBuf, item: Item, cells: Vec<Item>) -> Self {
        Self {
            uri: item.uri,
            path,
            texts: texts_of(item.cells, Vec::new(), cells),
            is_notebook: true,
            checked: None,
            is_told: false,
        }
    }

    pub(crate) fn position_of(&self, uri: &str) -> Option<usize> {
        self.texts.iter().position(|it| it.uri == uri)
    }

    pub(crate) fn edit(&mut self, params: TextParams, encoding: Encoding) {
        if let Some(text) = self.texts.iter_mut().find(|it| it.uri == params.text_document.uri) {
            text.version = params.text_document.version;
            params
                .content_changes
                .into_iter()
                .for_each(|edit| encoding.apply(&mut text.text, edit));
        }
    }

    /// Gives the names of the cells that are gone.
    pub(crate) fn edit_cells(&mut self, changes: CellChanges, encoding: Encoding) -> Vec<String> {
        let mut gone = Vec::new();
        if let Some(structure) = changes.structure {
            let start = structure.array.start.min(self.texts.len());
            let removed: Vec<_> = self
                .texts
                .drain(
                    start..start.saturating_add(structure.array.delete_count).min(self.texts.len()),
                )
                .collect();
            gone.extend(removed.iter().map(|it| it.uri.clone()));
            // A cell that has only moved is not opened again.
            self.texts
                .splice(start..start, texts_of(structure.array.cells, removed, structure.did_open));
            gone.retain(|uri| self.position_of(uri).is_none());
        }
        for cell in changes.data {
            self.texts
                .iter_mut()
                .filter(|it| it.uri == cell.document)
                .for_each(|it| it.is_code = cell.kind == CODE_CELL);
        }
        changes.text_content.into_iter().for_each(|params| self.edit(params, encoding));
        gone
    }

    /// Lets it stand for its file.
    pub(crate) fn put_into(&self, workspace: &mut Workspace) {
        match &self.texts[..] {
            [only] if !self.is_notebook => workspace.set_text(&self.path, only.text.clone()),
            cells => workspace.set_cells(
                &self.path,
                cells
                    .iter()
                    .map(|it| (it.is_code && it.is_python).then(|| it.text.clone()))
                    .collect(),
            ),
        }
    }
}
