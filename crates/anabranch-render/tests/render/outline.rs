//! Pictures of small programs, as text that is easy to compare.

use anabranch_ir::passes::Pipeline;
use anabranch_render::{Format, Options, Picture, Source};
use serde_json::Value;

/// The picture of the last top-level function of `text`, after `passes`.
pub(crate) fn picture(text: &str, passes: &str, choose: impl FnOnce(&mut Options<'_>)) -> Picture {
    let mut module = anabranch_source::lower(text, &Default::default()).unwrap();
    passes.parse::<Pipeline>().unwrap().run(&mut module).unwrap();
    let source = Source::new(text);
    let mut options = Options::default();
    options.source = Some(&source);
    choose(&mut options);
    Picture::of_function(module.children().last().map_or(&module, |it| it), &options).unwrap()
}

pub(crate) fn json(picture: &Picture) -> Value {
    let mut document: Value = serde_json::from_str(&picture.render(Format::Json).unwrap()).unwrap();
    document["graphs"][0].take()
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn with_note(row: &Value) -> String {
    let note = row["note"].as_str().map(|note| format!(" ({note})"));
    format!("{}{}", text(&row["text"]).trim(), note.unwrap_or_default())
}

/// A line for each box, sorted: its rows, then its edges, each to the first row of its target.
pub(crate) fn outline(picture: &Picture) -> Vec<String> {
    let graph = json(picture);
    let describe = |node: &Value| {
        let rows: Vec<_> = items(&node["rows"]).map(with_note).collect();
        let mut edges: Vec<_> = (items(&graph["edges"]).filter(|edge| edge["from"] == node["id"]))
            .map(|edge| {
                let target = &graph["nodes"][edge["to"].as_u64().unwrap() as usize];
                let arrow = if edge["back"] == true { "^" } else { ">" };
                let label = edge["label"].as_str().unwrap_or("");
                format!(" [{label}{arrow} {}]", text(&target["rows"][0]["text"]))
            })
            .collect();
        edges.sort();
        let mark = if node["reachable"] == true { "" } else { "(unreachable) " };
        format!("{mark}{}{}", rows.join(" | "), edges.concat())
    };
    let mut lines: Vec<_> = items(&graph["nodes"]).map(describe).collect();
    lines.sort();
    lines
}

#[track_caller]
pub(crate) fn assert_outline(picture: &Picture, expected: &str) {
    let mut expected: Vec<_> = expected.trim().lines().map(str::trim).collect();
    expected.sort_unstable();
    assert_eq!(outline(picture), expected);
}
