//! SVG, with no script, no id and no outside resource, so that it can stand inside any page.

use std::fmt::{self, Display, Formatter, Write};

use crate::contents;
use crate::drawing::{
    Arrow, BASELINE, COLUMN, Drawing, Frame, LABEL_HEIGHT, PADDING, ROW, facts_height,
};
use crate::error::Error;
use crate::picture::Picture;
use crate::row::{Row, Tint};

const STYLE: &str = include_str!("../../assets/picture.css");
const MARGIN: f64 = 16.0;
const TITLE_HEIGHT: f64 = 30.0;
const GAP: f64 = 40.0;

/// Pictures one below the other. A single one needs no visible title.
pub(super) struct Svg(Vec<(Row, Drawing)>);

impl Svg {
    pub(super) fn new(pictures: &[Picture]) -> Result<Self, Error> {
        pictures.iter().try_for_each(Picture::check_size)?;
        let draw = |picture| Ok((contents::title(picture), Drawing::of(picture)?));
        pictures.iter().map(draw).collect::<Result<_, _>>().map(Self)
    }
}

impl Display for Svg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let has_titles = self.0.len() > 1;
        let heading = if has_titles { TITLE_HEIGHT } else { 0.0 };
        let width = |(title, drawing): &(Row, Drawing)| {
            drawing.size.0.max(if has_titles {
                (title.width() as f64 * COLUMN).ceil()
            } else {
                0.0
            })
        };
        let width = self.0.iter().map(width).fold(0.0, f64::max) + 2.0 * MARGIN;
        let heights = self.0.iter().map(|(_, drawing)| heading + drawing.size.1 + GAP);
        let height = (heights.sum::<f64>() - GAP).max(0.0) + 2.0 * MARGIN;

        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" class="anabranch" role="img" width="{width}" height="{height}" viewBox="0 0 {width} {height}">"#
        )?;
        match &self.0[..] {
            [(title, _)] if title.width() > 0 => {
                writeln!(f, "<title>{}</title>", escaped(&title.text()))?;
            }
            _ => writeln!(f, "<title>Control flow</title>")?,
        }
        writeln!(f, "<style>\n{STYLE}</style>")?;
        writeln!(f, r#"<rect class="canvas" width="{width}" height="{height}" rx="8"/>"#)?;
        let mut top = MARGIN;
        for (title, drawing) in &self.0 {
            if has_titles {
                write_row(f, title, MARGIN, top + BASELINE)?;
            }
            writeln!(f, r#"<g transform="translate({MARGIN} {})">"#, top + heading)?;
            drawing.arrows.iter().try_for_each(|arrow| write_arrow(f, arrow))?;
            drawing.frames.iter().try_for_each(|frame| write_frame(f, frame))?;
            drawing.arrows.iter().try_for_each(|arrow| write_label(f, arrow))?;
            writeln!(f, "</g>")?;
            top += heading + drawing.size.1 + GAP;
        }
        writeln!(f, "</svg>")
    }
}

fn write_arrow(f: &mut Formatter<'_>, Arrow { class, line, head, .. }: &Arrow) -> fmt::Result {
    writeln!(f, r#"<g class="{class}"><path class="line" d="{line}"/><path d="{head}"/></g>"#)
}

fn write_label(f: &mut Formatter<'_>, arrow: &Arrow) -> fmt::Result {
    let Some(label) = &arrow.label else { return Ok(()) };
    let (class, (x, y), width) = (&arrow.class, label.centre, label.width);
    let (left, top, baseline) = (x - width / 2.0, y - LABEL_HEIGHT / 2.0, y + 3.5);
    write!(f, r#"<g class="{class} label">"#)?;
    write!(f, r#"<rect x="{left}" y="{top}" width="{width}" height="{LABEL_HEIGHT}" rx="3"/>"#)?;
    writeln!(f, r#"<text x="{x}" y="{baseline}">{}</text></g>"#, escaped(&label.text.text()))
}

fn write_frame(f: &mut Formatter<'_>, frame: &Frame) -> fmt::Result {
    let Frame { class, corner: (x, y), size: (width, height), radius, contents } = frame;
    writeln!(f, r#"<g class="{class}" transform="translate({x} {y})">"#)?;
    writeln!(f, r#"<rect width="{width}" height="{height}" rx="{radius}"/>"#)?;
    let baselines = |top: f64| (0..).map(move |row| top + f64::from(row) * ROW + BASELINE);
    let band = facts_height(contents);
    for (row, y) in contents.facts.iter().zip(baselines(PADDING.1 - 1.0)) {
        write_row(f, row, PADDING.0, y)?;
    }
    if band > 0.0 {
        writeln!(f, r#"<path class="rule" d="M0 {band}H{width}"/>"#)?;
    }
    for (row, y) in contents.code.iter().zip(baselines(band + PADDING.1)) {
        if let Some(number) = row.number {
            let x = PADDING.0 + contents.margin as f64 * COLUMN;
            write!(f, r#"<text class="number" x="{x}" y="{y}">{number}</text>"#)?;
        }
        write_row(f, row, PADDING.0 + contents.indent() as f64 * COLUMN, y)?;
    }
    writeln!(f, "</g>")
}

fn write_row(f: &mut Formatter<'_>, row: &Row, x: f64, y: f64) -> fmt::Result {
    write!(f, r#"<text xml:space="preserve" x="{x}" y="{y}""#)?;
    // Other scripts come from fallback fonts, whose widths are not known.
    if !row.is_ascii() {
        write!(
            f,
            r#" textLength="{}" lengthAdjust="spacingAndGlyphs""#,
            row.width() as f64 * COLUMN
        )?;
    }
    f.write_char('>')?;
    for (tint, text) in row.pieces() {
        match tint {
            Tint::Plain => escaped(text).fmt(f)?,
            _ => write!(f, r#"<tspan class="{}">{}</tspan>"#, tint.class(), escaped(text))?,
        }
    }
    writeln!(f, "</text>")
}

fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|character| match character {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            _ => f.write_char(character),
        })
    })
}
