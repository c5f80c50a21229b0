//! The command, run as its users run it.

mod bad_input;
mod baseline;
mod commands;
mod configuration;
mod formats;
mod imports;
mod notebooks;
mod overwriting;
mod partial_runs;
mod project;
mod suppression;
mod walking;
mod watching;
