//! Pictures, read back from their JSON. `tests/` at the root has those that need other programs.

mod limits;
mod outline;
mod overlays;
mod passes;
mod statements;
mod views;
