//! `anabranch server`

use std::io::{BufReader, stdin, stdout};

use super::failure::{Failure, Status};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Some clients always pass this. There is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
}

/// The protocol asks for status 1 if the client has not said `shutdown`.
pub(super) fn run() -> Result<Status, Failure> {
    let was_shut_down = anabranch_server::serve(BufReader::new(stdin()), stdout().lock())?;
    Ok(if was_shut_down { Status::Clean } else { Status::Findings })
}
