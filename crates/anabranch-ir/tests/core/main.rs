//! The IR itself: its text, its verifier and its builder.

mod analysis;
mod builder;
mod find;
mod passes;
mod reference;
mod text;
mod verifier;
