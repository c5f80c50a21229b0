//! Puts the page together from its files.

const TEMPLATE: &str = include_str!("../../assets/explorer/page.html");
const STYLES: [&str; 5] = [
    include_str!("../../assets/explorer/page.css"),
    include_str!("../../assets/explorer/sidebar.css"),
    include_str!("../../assets/explorer/panes.css"),
    include_str!("../../assets/explorer/details.css"),
    include_str!("../../assets/explorer/graph.css"),
];

/// Each after those that it imports.
const MODULES: [&str; 11] = [
    include_str!("../../assets/explorer/data.js"),
    include_str!("../../assets/explorer/dom.js"),
    include_str!("../../assets/explorer/state.js"),
    include_str!("../../assets/explorer/camera.js"),
    include_str!("../../assets/explorer/graph.js"),
    include_str!("../../assets/explorer/listings.js"),
    include_str!("../../assets/explorer/details.js"),
    include_str!("../../assets/explorer/sidebar.js"),
    include_str!("../../assets/explorer/controls.js"),
    include_str!("../../assets/explorer/splitters.js"),
    include_str!("../../assets/explorer/main.js"),
];

/// The page around `data`, which is JSON.
pub(super) fn page(data: &str) -> String {
    // Joined into one module, the scripts share their names and need no imports.
    let script: String = (MODULES.iter())
        .flat_map(|module| module.split_inclusive(";\n"))
        .map(|statement| statement.find("import {").map_or(statement, |at| &statement[..at]))
        .collect();
    // In JSON a `<` can only be inside a string, where the escape means the same. Without any,
    // nothing can close the element. The data goes in last, so that nothing in it is replaced.
    TEMPLATE.replace("/* style */", &STYLES.concat()).replace("/* script */", &script).replacen(
        "\"data goes here\"",
        &data.replace('<', "\\u003c"),
        1,
    )
}
