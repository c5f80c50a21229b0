//! Draws control flow as SVG, DOT, Mermaid and JSON, and writes the one-file explorer.
//!
//! Nothing here needs Graphviz, a server or a network. Names and strings from the program stay
//! text in every format.
//!
//! ```
//! use anabranch_render::{Format, Options, Picture, Source};
//!
//! let text = "def sign(x):\n    if x < 0:\n        return -1\n    return 1\n";
//! let module = anabranch_source::lower(text, &Default::default())?;
//! let source = Source::new(text);
//! let mut options = Options::default();
//! options.source = Some(&source);
//! let picture = Picture::of_function(&module.children()[0], &options)?;
//! assert!(picture.render(Format::Dot)?.contains("return -1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod contents;
mod drawing;
mod error;
mod explorer;
mod formats;
mod layout;
mod options;
mod overlay;
mod picture;
mod row;
mod source;
mod views;

pub use drawing::MAX_LAYOUT_SIZE;
pub use error::Error;
pub use explorer::{Explorer, FindingsPage};
pub use formats::{JSON_VERSION, render};
pub use options::{Format, Options, View};
pub use picture::Picture;
pub use source::Source;
