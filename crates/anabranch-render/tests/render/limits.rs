//! Graphs that are too large to lay out.

use anabranch_render::{Error, Explorer, Format, MAX_LAYOUT_SIZE};

use crate::outline::{items, json, picture};

/// Every arm has a long edge to the end, so the size grows with the square of their number.
fn ladder(arms: usize) -> String {
    let arms: String =
        (0..arms).map(|n| format!("    elif x == {n}:\n        y = {n}\n")).collect();
    format!("def big(x):\n    if x < 0:\n        y = 0\n{arms}    return y\n")
}

#[test]
fn only_svg_is_refused() {
    let picture = picture(&ladder(400), "", |_| {});
    let error = picture.render(Format::Svg).unwrap_err();
    assert!(matches!(error, Error::TooLarge { size } if size > MAX_LAYOUT_SIZE));
    assert!(error.to_string().contains("DOT or JSON"));
    assert_eq!(items(&json(&picture)["nodes"]).count(), 2 * 401 + 2);
    for format in [Format::Dot, Format::Mermaid] {
        assert!(picture.render(format).unwrap().contains("y = 399"));
    }
}

#[test]
fn the_explorer_says_so_in_place() {
    let text = ladder(400);
    let module = anabranch_source::lower(&text, &Default::default()).unwrap();
    let passes = Default::default();
    let html = Explorer::new(&module).source(&text).passes(&passes).to_html();
    assert!(html.contains("too large to lay out"));
}
