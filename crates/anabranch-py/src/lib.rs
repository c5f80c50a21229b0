//! Anabranch's Python bindings.
