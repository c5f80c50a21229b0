//! `anabranch server`

use std::io::{BufReader, stdin, stdout};
use std::panic::resume_unwind;
use std::thread::Builder;

use super::failure::{Failure, Status};

/// On a small stack the source front end has to read a file twice, to measure its depth.
const STACK: usize = 128 << 20;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Some clients always pass this. There is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
}

/// The protocol asks for status 1 if the client has not said `shutdown`.
pub(super) fn run() -> Result<Status, Failure> {
    let serve = || anabranch_server::serve(BufReader::new(stdin()), stdout().lock());
    let server = Builder::new().stack_size(STACK).spawn(serve)?;
    let was_shut_down = server.join().unwrap_or_else(|panic| resume_unwind(panic))?;
    Ok(if was_shut_down { Status::Clean } else { Status::Findings })
}
