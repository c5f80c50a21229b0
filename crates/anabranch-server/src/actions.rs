//! The code actions: to silence a finding, and to open a function's graph.

use std::path::Path;

use anabranch_check::{Rule, RuleSet};
use anabranch_ir::{Function, FunctionKind, Span};
use anabranch_project::{Entry, ignore_comment, write_whole};
use anabranch_render::Explorer;
use serde_json::{Value, json};
use url::Url;

use crate::diagnostics;
use crate::protocol::TextParams;
use crate::rpc::{Code, Error};
use crate::view::{View, touches};

pub(crate) const OPEN_GRAPH: &str = "anabranch.openGraph";
pub(crate) const QUICK_FIX: &str = "quickfix";

pub(crate) fn at(view: &View, text: usize, params: &TextParams) -> Value {
    let Some((start, end)) =
        view.point(text, params.range.start).zip(view.point(text, params.range.end))
    else {
        return json!([]);
    };
    let (uri, only) = (&params.text_document.uri, &params.context.only);
    let is_wanted = |it: &&Entry| {
        it.finding.span.line <= end.0
            && start.0 <= it.finding.span.end_line
            && !matches!(it.finding.rule, Rule::SyntaxError | Rule::UnusedIgnore)
    };
    let mut entries: Vec<_> = view
        .report
        .entries
        .iter()
        .filter(|_| only.as_ref().is_none_or(|it| it.iter().any(|kind| kind == QUICK_FIX)))
        .filter(is_wanted)
        .collect();
    entries.sort_by_key(|it| (it.finding.span.line, it.finding.rule));
    entries.dedup_by_key(|it| (it.finding.span.line, it.finding.rule));
    let graph = function_at(view, start).filter(|_| only.is_none()).map(|function| {
        let title = format!("Open the graph of `{}`", function.info.qualname);
        json!({
            "title": title,
            "command": {
                "title": title,
                "command": OPEN_GRAPH,
                "arguments": [{"textDocument": {"uri": uri}, "position": params.range.start}],
            },
        })
    });
    entries.into_iter().map(|entry| silence(view, entry)).chain(graph).collect()
}

fn silence(view: &View, entry: &Entry) -> Value {
    let comment = ignore_comment(
        view.report.file(),
        entry.finding.span.line,
        RuleSet::from_iter([entry.finding.rule]),
    );
    let (line, column) = (comment.line, comment.column as u32);
    let place = view.location(Span { line, column, end_line: line, end_column: column });
    json!({
        "title": format!("Silence `{}` on this line", entry.finding.rule),
        "kind": QUICK_FIX,
        "diagnostics": [diagnostics::of_entry(view, entry)],
        "edit": {"changes": {place.uri: [{"range": place.range, "newText": comment.text}]}},
    })
}

fn function_at<'v>(view: &View<'v>, point: (u32, u32)) -> Option<&'v Function> {
    let holds_it = |span: Span| touches(span, point) || span.line == point.0;
    let functions = view
        .report
        .lowered
        .module
        .walk()
        .filter(|it| it.info.kind == FunctionKind::Function && holds_it(it.info.span));
    functions.max_by_key(|it| (it.info.span.line, it.info.span.column))
}

/// Writes the explorer's page for the function at a point into a folder, and gives its address.
pub(crate) fn write_graph(
    view: &View,
    point: Option<(u32, u32)>,
    folder: &Path,
) -> Result<Url, Error> {
    let function = point
        .and_then(|it| function_at(view, it))
        .ok_or_else(|| Error::new(Code::Failed, "there is no function at this position"))?;
    let findings: Vec<_> = view.report.entries.iter().map(|it| it.finding.clone()).collect();
    let page = Explorer::new(function)
        .findings(&findings)
        .source(view.report.file().text.as_str())
        .to_html();
    let path =
        folder.join(format!("{}.html", function.info.name.chars().take(48).collect::<String>()));
    write_whole(&path, page.as_bytes())
        .map_err(|error| Error::new(Code::Failed, format!("{}: {error}", path.display())))?;
    Url::from_file_path(&path)
        .map_err(|()| Error::new(Code::Failed, "the folder for temporary files is not absolute"))
}
