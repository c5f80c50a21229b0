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

/// The page around `data`, which is lines of JSON.
pub(super) fn page(data: &[String]) -> String {
    // Joined into one module, the scripts share their names and need no imports.
    let script: String = (MODULES.iter())
        .flat_map(|module| module.split_inclusive(";\n"))
        .map(|statement| statement.find("import {").map_or(statement, |at| &statement[..at]))
        .collect();
    // In JSON a `<` can only be inside a string, where the escape means the same. Without any,
    // nothing can close the element. The data goes in last, so that nothing in it is replaced.
    TEMPLATE.replace("/* style */", &STYLES.concat()).replace("/* script */", &script).replacen(
        "\"data goes here\"",
        &data.join("\n").replace('<', "\\u003c"),
        1,
    )
}
