//! Puts the page together from its files.

const TEMPLATE: &str = include_str!("../../assets/explorer/page.html");
const STYLES: [&str; 6] = [
    include_str!("../../assets/explorer/page.css"),
    include_str!("../../assets/explorer/sidebar.css"),
    include_str!("../../assets/explorer/panes.css"),
    include_str!("../../assets/explorer/details.css"),
    include_str!("../../assets/explorer/graph.css"),
    include_str!("../../assets/explorer/narrow.css"),
];

/// Each after those that it imports.
const MODULES: [&str; 18] = [
    include_str!("../../assets/explorer/data.js"),
    include_str!("../../assets/explorer/dom.js"),
    include_str!("../../assets/explorer/state.js"),
    include_str!("../../assets/explorer/structure.js"),
    include_str!("../../assets/explorer/camera.js"),
    include_str!("../../assets/explorer/pins.js"),
    include_str!("../../assets/explorer/graph.js"),
    include_str!("../../assets/explorer/merges.js"),
    include_str!("../../assets/explorer/marks.js"),
    include_str!("../../assets/explorer/layout.js"),
    include_str!("../../assets/explorer/listings.js"),
    include_str!("../../assets/explorer/witness.js"),
    include_str!("../../assets/explorer/details.js"),
    include_str!("../../assets/explorer/search.js"),
    include_str!("../../assets/explorer/sidebar.js"),
    include_str!("../../assets/explorer/controls.js"),
    include_str!("../../assets/explorer/address.js"),
    include_str!("../../assets/explorer/main.js"),
];

/// Lines of JSON, and which of them the page needs before it can show anything.
pub(super) struct Data {
    pub(super) lines: Vec<String>,
    pub(super) first: Vec<usize>,
}

/// The script runs as soon as the first lines have been read. Each of the two parts of the data has
/// an empty line for those that are in the other.
pub(super) fn page(data: &Data) -> String {
    // Joined into one block, the scripts share their names and need no imports.
    let script: String = (MODULES.iter())
        .flat_map(|module| module.split_inclusive(";\n"))
        .map(|statement| statement.find("import {").map_or(statement, |at| &statement[..at]))
        .collect();
    let script = format!("\"use strict\";{{\n{}}}", script.replace("\nexport ", "\n"));
    let template =
        TEMPLATE.replace("/* style */", &STYLES.concat()).replace("/* script */", &script);
    // In JSON a `<` can only be inside a string, where the escape means the same. Without any,
    // nothing can close the element.
    let part = |is_first: bool| {
        let lines = data
            .lines
            .iter()
            .zip(0..)
            .map(|(line, at)| if data.first.contains(&at) == is_first { line } else { "" });
        Vec::from_iter(lines).join("\n").replace('<', "\\u003c")
    };
    let parts = [part(true), part(false), String::new()];
    template.split("\"data goes here\"").zip(&parts).flat_map(|(text, part)| [text, part]).collect()
}
