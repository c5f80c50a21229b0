//! Anabranch's intermediate representation of Python, with its analyses and passes.
