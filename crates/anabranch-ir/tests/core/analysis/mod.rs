//! The data-flow analyses, against definitions that walk every path one step at a time.

mod naive;
mod named;
mod random;
mod solver;
