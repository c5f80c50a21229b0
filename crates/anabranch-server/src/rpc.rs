//! JSON-RPC messages and their framing. Unlike `lsp-server`, it goes on after a malformed one.

use std::fmt::Display;
use std::io::{self, BufRead, Read, Write};

use serde::Deserialize;
use serde_json::{Value, json};

/// Room for the largest file that can be checked, with its escapes.
const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: u64 = 1 << 16;

/// A request, a notification, which has no id, or a response, which has no method.
#[derive(Deserialize)]
pub(crate) struct Message {
    pub(crate) id: Option<Value>,
    pub(crate) method: Option<String>,
    #[serde(default)]
    pub(crate) params: Value,
}

impl Message {
    pub(crate) fn cancels(&self, request: &Self) -> bool {
        self.method.as_deref() == Some("$/cancelRequest")
            && request.id.as_ref() == Some(&self.params["id"])
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Code {
    Parse = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    Internal = -32603,
    NotInitialized = -32002,
    Cancelled = -32800,
    Failed = -32803,
}

pub(crate) struct Error {
    pub(crate) code: Code,
    pub(crate) message: String,
}

impl Error {
    pub(crate) fn new(code: Code, message: impl Display) -> Self {
        Self { code, message: message.to_string() }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(Code::InvalidParams, error)
    }
}

/// The next message, unless the input has ended.
pub(crate) fn read(input: &mut impl BufRead) -> Option<Result<Message, Error>> {
    const LENGTH: &str = "content-length:";
    let mut length = None;
    loop {
        let mut line = Vec::new();
        input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line).ok().filter(|&it| it > 0)?;
        // After a message of the wrong length, its rest stands before the next header.
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match line.rsplit_once(LENGTH) {
            Some((_, number)) => length = number.trim().parse::<u64>().ok(),
            None if line.trim().is_empty() => break,
            None => {}
        }
    }
    let Some(length) = length.filter(|&it| it <= MAX_MESSAGE_BYTES) else {
        return Some(Err(Error::new(
            Code::Parse,
            format!("a message needs a Content-Length of at most {} MiB", MAX_MESSAGE_BYTES >> 20),
        )));
    };
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).ok().filter(|&it| it as u64 == length)?;
    let code = |error: &serde_json::Error| {
        if error.is_data() { Code::InvalidRequest } else { Code::Parse }
    };
    Some(serde_json::from_slice(&body).map_err(|error| Error::new(code(&error), error)))
}

pub(crate) struct Client<W> {
    output: W,
    requests: u64,
}

impl<W: Write> Client<W> {
    pub(crate) fn new(output: W) -> Self {
        Self { output, requests: 0 }
    }

    fn send(&mut self, mut message: Value) -> io::Result<()> {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        self.output
            .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
        self.output.flush()
    }

    pub(crate) fn respond(&mut self, id: Value, result: Result<Value, Error>) -> io::Result<()> {
        self.send(match result {
            Ok(result) => json!({"id": id, "result": result}),
            Err(Error { code, message }) => {
                json!({"id": id, "error": {"code": code as i32, "message": message}})
            }
        })
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) -> io::Result<()> {
        self.send(json!({"method": method, "params": params}))
    }

    /// Sends a request whose answer does not matter.
    pub(crate) fn request(&mut self, method: &str, params: Option<Value>) -> io::Result<()> {
        self.requests += 1;
        let mut request = json!({"id": self.requests, "method": method});
        params.into_iter().for_each(|params| request["params"] = params);
        self.send(request)
    }
}
