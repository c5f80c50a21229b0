//! The command, run as its users run it.

mod bad_input;
mod commands;
mod configuration;
mod formats;
mod project;
mod suppression;
mod walking;
