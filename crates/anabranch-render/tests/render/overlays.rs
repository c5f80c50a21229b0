//! Analyses written on the boxes.

use anabranch_ir::analysis::NamedAnalysis;

use crate::outline::{items, json, picture, text};

const SUM: &str = "
def f(items, scale):
    total = 0
    for item in items:
        total += item
        scale = 2
    return total * scale
";

fn facts_at(first_row: &str, analysis: NamedAnalysis, passes: &str) -> String {
    let graph = json(&picture(SUM, passes, |options| options.overlay = Some(analysis)));
    let node = items(&graph["nodes"]).find(|node| node["rows"][0]["text"] == first_row).unwrap();
    let mut facts: Vec<_> = items(&node["facts"]).map(text).collect();
    facts.sort_unstable();
    facts.join(" ")
}

#[test]
fn a_loop_header_joins_what_comes_from_above_and_from_its_body() {
    let header = |analysis| facts_at("for item in items:", analysis, "");
    assert_eq!(header(NamedAnalysis::Live), "items scale total");
    assert_eq!(header(NamedAnalysis::MaybeDefined), "item items scale total");
    assert_eq!(header(NamedAnalysis::MustDefined), "items scale total");
    assert_eq!(header(NamedAnalysis::Borrowed), "items");
    let reaching = header(NamedAnalysis::Reaching);
    assert!(reaching.contains("total@3 total@5") && reaching.contains("item@4"), "{reaching}");
}

#[test]
fn each_box_has_the_facts_on_entry() {
    assert_eq!(facts_at("def f(items, scale):", NamedAnalysis::Live, ""), "items scale");
    assert_eq!(facts_at("total += item", NamedAnalysis::Live, ""), "item total");
    assert_eq!(facts_at("return total * scale", NamedAnalysis::MaybeUndefined, ""), "item");
}

#[test]
fn values_go_by_the_names_of_their_variables() {
    let live = facts_at("return total * scale", NamedAnalysis::Live, "ssa");
    assert!(live.ends_with("scale total") && !live.contains('$'), "{live}");
}

#[test]
fn too_many_facts_are_cut_and_say_so() {
    let body: String = (0..600).map(|n| format!("    v{n} = 0\n")).collect();
    let source = format!("def f(a):\n{body}    if a:\n        return 1\n");
    let graph = json(&picture(&source, "", |o| o.overlay = Some(NamedAnalysis::MustDefined)));
    let summary =
        |node: &serde_json::Value| (items(&node["facts"]).count(), node["more_facts"] == true);
    assert_eq!(summary(&graph["nodes"][1]), (1, false));
    assert_eq!(summary(&graph["nodes"][2]), (500, true));
}
