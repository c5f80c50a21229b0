//! The server's state, and what each message does to it.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use anabranch_project::{Change, Kind, Workspace};
use serde_json::{Value, from_value, json};
use tempfile::TempDir;

use crate::documents::Document;
use crate::protocol::{Capabilities, NotebookParams, TextParams, changes_of, path_of, paths_of};
use crate::rpc::{Client, Code, Error, Message};
use crate::variables::Occurrence;
use crate::view::View;
use crate::{Event, actions, diagnostics, navigation, variables, watching};

const INTERNAL_ERROR: &str = "internal error, which is a bug in Anabranch";
const ONLY_OPTIONS_FAIL: &str = "only options can be at fault";
const ERROR_MESSAGE: u8 = 1;
const INFORMATION: u8 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Running,
    ShutDown,
}

pub(crate) struct Server<W> {
    client: Client<W>,
    capabilities: Capabilities,
    events: Sender<Event>,
    phase: Phase,
    workspace: Workspace,
    /// The one that was edited last comes last.
    documents: Vec<Document>,
    /// Holds the pages of graphs until the server ends.
    pages: Option<TempDir>,
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(Code::Failed, error)
    }
}

impl<W: Write> Server<W> {
    pub(crate) fn new(output: W, events: Sender<Event>) -> Self {
        let workspace = Workspace::new(Vec::new(), Default::default()).expect(ONLY_OPTIONS_FAIL);
        Self {
            client: Client::new(output),
            capabilities: Capabilities::default(),
            events,
            phase: Phase::Starting,
            workspace,
            documents: Vec::new(),
            pages: None,
        }
    }

    pub(crate) fn handle(
        &mut self,
        event: Event,
        is_cancelled: bool,
    ) -> io::Result<ControlFlow<bool>> {
        match event {
            Event::EndOfInput => return Ok(ControlFlow::Break(self.phase == Phase::ShutDown)),
            Event::Malformed(error) => self.client.respond(Value::Null, Err(error))?,
            Event::Changed(change) => self.reload(&change),
            Event::Unwatched(error) => {
                self.log_error(format!("some changes on disk will be missed: {error}"))?
            }
            Event::Message(Message { method: Some(method), .. }) if method == "exit" => {
                return self.handle(Event::EndOfInput, false);
            }
            Event::Message(Message { id, method: Some(method), params }) => {
                let work = || match self.phase {
                    _ if is_cancelled => {
                        Err(Error::new(Code::Cancelled, "the request was cancelled"))
                    }
                    Phase::Starting if method == "initialize" => Ok(self.initialize(&params)),
                    Phase::Starting => Err(Error::new(
                        Code::NotInitialized,
                        "the first request has to be `initialize`",
                    )),
                    Phase::ShutDown => {
                        Err(Error::new(Code::InvalidRequest, "the server has been shut down"))
                    }
                    Phase::Running if id.is_some() => self.answer(&method, params),
                    Phase::Running => self.take_notice(&method, params).map(|()| Value::Null),
                };
                let result = catch_unwind(AssertUnwindSafe(work))
                    .unwrap_or_else(|_| Err(Error::new(Code::Internal, INTERNAL_ERROR)));
                match (id, result) {
                    (Some(id), result) => self.client.respond(id, result)?,
                    (None, Err(error)) => self.log_error(format!("{method}: {}", error.message))?,
                    (None, Ok(_)) => {}
                }
            }
            Event::Message(_) => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn log_error(&mut self, message: String) -> io::Result<()> {
        self.client.notify("window/logMessage", json!({"type": ERROR_MESSAGE, "message": message}))
    }

    fn set_folders(&mut self, folders: Vec<PathBuf>) {
        let inputs = watching::inputs(
            if self.capabilities.watches { &folders } else { &[] },
            self.events.clone(),
        );
        self.workspace =
            Workspace::with_inputs(folders, Default::default(), inputs).expect(ONLY_OPTIONS_FAIL);
        self.documents.iter().for_each(|it| it.put_into(&mut self.workspace));
        self.invalidate();
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let mut folders: Vec<_> = paths_of(&params["workspaceFolders"]).collect();
        folders.extend(params["rootUri"].as_str().and_then(path_of).filter(|_| folders.is_empty()));
        (self.capabilities, self.phase) =
            (Capabilities::of(&params["capabilities"]), Phase::Running);
        self.set_folders(folders);
        json!({
            "serverInfo": {"name": "anabranch", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "positionEncoding": self.capabilities.encoding.name(),
                "textDocumentSync": {"openClose": true, "change": 2, "save": true},
                "notebookDocumentSync": {"notebookSelector": [{"cells": [{"language": "python"}]}]},
                "diagnosticProvider": {
                    "identifier": "anabranch",
                    "interFileDependencies": true,
                    "workspaceDiagnostics": false,
                },
                "hoverProvider": true,
                "definitionProvider": true,
                "documentHighlightProvider": true,
                "codeActionProvider": true,
                "executeCommandProvider": {"commands": [actions::OPEN_GRAPH]},
                "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
            },
        })
    }

    fn answer(&mut self, method: &str, mut params: Value) -> Result<Value, Error> {
        let follow: fn(&View, &Occurrence) -> Value = match method {
            "textDocument/hover" => navigation::hover,
            "textDocument/definition" => navigation::definition,
            "textDocument/documentHighlight" => navigation::highlight,
            "textDocument/codeAction" => {
                return self
                    .with_view(params, |view, text, params| Ok(actions::at(view, text, params)));
            }
            "textDocument/diagnostic" => {
                return Ok(json!({"kind": "full", "items": self.pull(&from_value(params)?)}));
            }
            "workspace/executeCommand" if params["command"] == actions::OPEN_GRAPH => {
                return self.open_graph(
                    params.pointer_mut("/arguments/0").map(Value::take).unwrap_or_default(),
                );
            }
            "shutdown" => {
                self.phase = Phase::ShutDown;
                return Ok(Value::Null);
            }
            _ => {
                return Err(Error::new(
                    Code::MethodNotFound,
                    format!("`{method}` is not supported"),
                ));
            }
        };
        self.with_view(params, |view, text, params| {
            let occurrence = view
                .point(text, params.position)
                .and_then(|point| variables::at(&view.report.lowered.module, point));
            Ok(occurrence.map(|it| follow(view, &it)).unwrap_or_default())
        })
    }

    fn take_notice(&mut self, method: &str, params: Value) -> Result<(), Error> {
        let encoding = self.capabilities.encoding;
        match method {
            "initialized" if self.capabilities.watches => {
                let registration = json!({
                    "id": "files",
                    "method": "workspace/didChangeWatchedFiles",
                    "registerOptions": {"watchers": [{"globPattern": "**/*"}]},
                });
                self.client.request(
                    "client/registerCapability",
                    Some(json!({"registrations": [registration]})),
                )?;
            }
            "textDocument/didOpen" => {
                let item = from_value::<TextParams>(params)?.text_document;
                // The JSON of a notebook is not its code.
                if Kind::of(item.uri.as_ref()) != Some(Kind::Notebook) {
                    self.put(Document::file(self.path_for(&item.uri, ""), item));
                }
            }
            "notebookDocument/didOpen" => {
                let NotebookParams { notebook_document: item, cell_text_documents: cells, .. } =
                    from_value(params)?;
                self.put(Document::notebook(self.path_for(&item.uri, ".ipynb"), item, cells));
            }
            "textDocument/didChange" => {
                let params: TextParams = from_value(params)?;
                let mut document = self.take(&params.text_document.uri)?;
                document.edit(params, encoding);
                self.put(document);
            }
            "notebookDocument/didChange" => {
                let params: NotebookParams = from_value(params)?;
                let mut document = self.take(&params.notebook_document.uri)?;
                let gone = params.change.map(|it| document.edit_cells(it.cells, encoding));
                self.put(document);
                gone.iter().flatten().try_for_each(|uri| self.publish(uri, None, &[]))?;
            }
            "textDocument/didClose" => {
                self.close(&from_value::<TextParams>(params)?.text_document.uri)?
            }
            "notebookDocument/didClose" => {
                self.close(&from_value::<NotebookParams>(params)?.notebook_document.uri)?
            }
            "textDocument/didSave" => path_of(&from_value::<TextParams>(params)?.text_document.uri)
                .into_iter()
                .for_each(|it| self.reload(&Change::Replaced(it))),
            "workspace/didChangeWatchedFiles" => {
                changes_of(&params["changes"]).for_each(|it| self.reload(&it))
            }
            "workspace/didChangeWorkspaceFolders" => {
                let (added, removed): (Vec<_>, Vec<_>) = (
                    paths_of(&params["event"]["added"]).collect(),
                    paths_of(&params["event"]["removed"]).collect(),
                );
                let kept = self.workspace.roots().iter().filter(|it| !removed.contains(it));
                self.set_folders(kept.cloned().chain(added).collect());
            }
            _ => {}
        }
        Ok(())
    }

    /// A document that has no file stands in the first folder, under a name that none has. Without
    /// the suffix of a module, it is neither imported nor taken for a caller.
    fn path_for(&self, uri: &str, suffix: &str) -> PathBuf {
        let name = || format!("{}{suffix}", uri.replace(|it: char| !it.is_alphanumeric(), "-"));
        path_of(uri).unwrap_or_else(|| {
            self.workspace.roots().first().map_or(Path::new("/"), |it| it).join(name())
        })
    }

    fn find(&self, uri: &str) -> Option<usize> {
        self.documents.iter().position(|it| it.uri == uri || it.position_of(uri).is_some())
    }

    fn take(&mut self, uri: &str) -> Result<Document, Error> {
        let index = self
            .find(uri)
            .ok_or_else(|| Error::new(Code::InvalidParams, format!("{uri} is not open")))?;
        Ok(self.documents.remove(index))
    }

    fn put(&mut self, document: Document) {
        document.put_into(&mut self.workspace);
        self.documents.retain(|it| it.uri != document.uri);
        self.documents.push(document);
        self.invalidate();
    }

    fn close(&mut self, uri: &str) -> io::Result<()> {
        let Ok(document) = self.take(uri) else { return Ok(()) };
        self.workspace.set_contents(&document.path, None);
        self.invalidate();
        document.texts.iter().try_for_each(|it| self.publish(&it.uri, None, &[]))
    }

    fn reload(&mut self, change: &Change) {
        if self.workspace.reload(change) {
            self.invalidate();
        }
    }

    /// A file's findings depend on what it imports and on what calls it, so any may have changed.
    fn invalidate(&mut self) {
        self.documents.iter_mut().for_each(|it| (it.checked, it.is_told) = (None, false));
    }

    fn view(&mut self, index: usize) -> Result<Option<View<'_>>, &str> {
        let (workspace, document) = (&self.workspace, &mut self.documents[index]);
        document.checked.get_or_insert_with(|| {
            let check = || {
                (!workspace.passes_over(&document.path))
                    .then(|| workspace.check(&document.path).map_err(|it| it.to_string()))
                    .transpose()
            };
            catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| {
                Err(format!(
                    "{INTERNAL_ERROR}, in `{}`",
                    anabranch_ir::blame::take().unwrap_or_default()
                ))
            })
        });
        let (document, encoding) = (&self.documents[index], self.capabilities.encoding);
        let report =
            document.checked.as_ref().map(|it| it.as_ref().map_err(String::as_str)).transpose()?;
        Ok(report.and_then(Option::as_ref).map(|report| View {
            workspace,
            document,
            report,
            encoding,
        }))
    }

    /// Answers a request about a text document, or gives null if that has not been checked.
    fn with_view<T: Default>(
        &mut self,
        params: Value,
        answer: impl FnOnce(&View, usize, &TextParams) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let params: TextParams = from_value(params)?;
        let view =
            self.find(&params.text_document.uri).and_then(|index| self.view(index).ok().flatten());
        let text = view.as_ref().and_then(|it| it.document.position_of(&params.text_document.uri));
        view.zip(text).map_or_else(|| Ok(T::default()), |(view, text)| answer(&view, text, &params))
    }

    fn open_graph(&mut self, params: Value) -> Result<Value, Error> {
        let pages = self.pages.take().map_or_else(TempDir::new, Ok)?;
        let folder = self.pages.insert(pages).path().to_owned();
        let url = self.with_view(params, |view, text, params| {
            actions::write_graph(view, view.point(text, params.position), &folder).map(Some)
        })?;
        let url = url.ok_or_else(|| Error::new(Code::Failed, "the document is not open"))?;
        match self.capabilities.shows_documents {
            true => self.client.request(
                "window/showDocument",
                Some(json!({"uri": url.as_str(), "external": true})),
            )?,
            false => self.client.notify(
                "window/showMessage",
                json!({"type": INFORMATION, "message": format!("The graph is at {url}")}),
            )?,
        }
        Ok(url.as_str().into())
    }

    fn diagnostics(&mut self, index: usize) -> Vec<Vec<Value>> {
        let mut none = vec![Vec::new(); self.documents[index].texts.len()];
        match self.view(index) {
            Ok(view) => view.map_or(none, |it| diagnostics::of_view(&it)),
            Err(message) => {
                none.iter_mut().take(1).for_each(|it| it.push(diagnostics::of_failure(message)));
                none
            }
        }
    }

    fn pull(&mut self, params: &TextParams) -> Vec<Value> {
        let uri = &params.text_document.uri;
        let Some((index, text)) =
            self.find(uri).and_then(|it| Some((it, self.documents[it].position_of(uri)?)))
        else {
            return Vec::new();
        };
        let items = self.diagnostics(index).swap_remove(text);
        if self.capabilities.pulls && !self.documents[index].is_notebook {
            self.documents[index].texts[text].told = Some(items.clone());
        }
        items
    }

    fn publish(
        &mut self,
        uri: &str,
        version: Option<i64>,
        diagnostics: &[Value],
    ) -> io::Result<()> {
        let mut params = json!({"uri": uri, "diagnostics": diagnostics});
        version.into_iter().for_each(|it| params["version"] = it.into());
        self.client.notify("textDocument/publishDiagnostics", params)
    }

    /// Brings the client up to date on one document. Gives whether any was out of date.
    pub(crate) fn check_one_more(&mut self) -> io::Result<bool> {
        let Some(index) = self
            .documents
            .iter()
            .rposition(|it| !it.is_told)
            .filter(|_| self.phase == Phase::Running)
        else {
            return Ok(false);
        };
        // Clients pull for the cells of a notebook only as they show them, so those are pushed.
        let (is_pulled, is_edited) = (
            self.capabilities.pulls && !self.documents[index].is_notebook,
            index + 1 == self.documents.len(),
        );
        self.documents[index].is_told = true;
        for (position, items) in self.diagnostics(index).into_iter().enumerate() {
            let text = &mut self.documents[index].texts[position];
            let (uri, version, before) =
                (text.uri.clone(), text.version, text.told.replace(items.clone()));
            let has_changed = before.as_ref() != Some(&items);
            if is_pulled && has_changed && before.is_some() && self.capabilities.refreshes {
                self.client.request("workspace/diagnostic/refresh", None)?;
            } else if !is_pulled && (has_changed || is_edited) {
                self.publish(&uri, version, &items)?;
            }
        }
        Ok(true)
    }
}
