//! The IR itself: its text, its verifier and its builder.

mod builder;
mod find;
mod text;
mod verifier;
