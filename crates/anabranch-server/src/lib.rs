//! A language server that gives the findings of `anabranch check` for unsaved text.
//!
//! One thread reads messages, and another answers them in order. Whenever none is waiting, it
//! checks one more of the open documents, starting with the one that was edited last.

mod actions;
mod diagnostics;
mod documents;
mod navigation;
mod positions;
mod protocol;
mod rpc;
mod server;
mod variables;
mod view;
mod watching;

use std::collections::VecDeque;
use std::io::{self, BufRead, Write};
use std::ops::ControlFlow;
use std::sync::mpsc;

use anabranch_project::Change;

use crate::rpc::{Error, Message};
use crate::server::Server;

enum Event {
    Message(Message),
    Malformed(Error),
    Changed(Change),
    /// The system will not watch all that is read.
    Unwatched(notify::Error),
    EndOfInput,
}

/// Serves one client until it says `exit` or its input ends. Gives whether it had said `shutdown`.
pub fn serve(mut input: impl BufRead + Send + 'static, output: impl Write) -> io::Result<bool> {
    let (sender, events) = mpsc::channel();
    let mut server = Server::new(output, sender.clone());
    std::thread::Builder::new().spawn(move || {
        let messages = std::iter::from_fn(|| rpc::read(&mut input));
        messages
            .map(|it| it.map_or_else(Event::Malformed, Event::Message))
            .chain([Event::EndOfInput])
            .try_for_each(|it| sender.send(it))
    })?;
    let mut queue = VecDeque::new();
    loop {
        queue.extend(events.try_iter());
        let Some(event) = queue.pop_front() else {
            if !server.check_one_more()? {
                queue.extend(events.recv());
            }
            continue;
        };
        let is_cancelled = matches!(
            &event,
            Event::Message(request)
                if queue.iter().any(|it| matches!(it, Event::Message(it) if it.cancels(request)))
        );
        if let ControlFlow::Break(was_shut_down) = server.handle(event, is_cancelled)? {
            return Ok(was_shut_down);
        }
    }
}
