//! Writes pictures down.

mod dot;
mod json;
mod mermaid;
mod svg;

pub use json::JSON_VERSION;

use crate::error::Error;
use crate::options::Format;
use crate::picture::Picture;

/// One document that holds all these pictures, each under its name. Only SVG can fail.
pub fn render(pictures: &[Picture], format: Format) -> Result<String, Error> {
    Ok(match format {
        Format::Svg => svg::Svg::new(pictures)?.to_string(),
        Format::Dot => dot::Dot(pictures).to_string(),
        Format::Mermaid => mermaid::Mermaid(pictures).to_string(),
        Format::Json => json::json(pictures),
    })
}
