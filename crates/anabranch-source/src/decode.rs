//! Bytes to text, by the file's own declaration (PEP 263).

use std::borrow::Cow;

use anabranch_ir::SourceText;
use encoding_rs::{DecoderResult, Encoding};

use crate::{Error, ErrorKind, limits};

/// Turns the bytes of a source file into the text that spans refer to.
///
/// The encoding is the one that the file declares, or else UTF-8. A byte order mark is dropped and
/// every line ends in `\n`, as Python sees it.
///
/// # Errors
///
/// The file is too large, its encoding is not supported, or its bytes are not valid in it.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    check_size(bytes.len())?;
    if let [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] = bytes {
        let message = "the file is in UTF-16, which Python cannot read; save it as UTF-8";
        return Err(error_after("", message.to_owned()));
    }
    let unmarked = bytes.strip_prefix(b"\xEF\xBB\xBF");
    let bytes = unmarked.unwrap_or(bytes);
    let Some((label, before)) = declaration(bytes) else {
        return utf8(bytes, "UTF-8, and no other encoding is declared").map(normalize);
    };
    let refuse = |message| error_after(&String::from_utf8_lossy(before), message);
    let text = match Codec::named(label) {
        Some(Codec::Utf8) => Cow::Borrowed(utf8(bytes, label)?),
        _ if unmarked.is_some() => {
            return Err(refuse(format!("`{label}` contradicts the UTF-8 byte order mark")));
        }
        Some(Codec::Ascii) => {
            let (valid, rest) = bytes.split_at(Encoding::ascii_valid_up_to(bytes));
            let text = utf8(valid, label)?;
            if !rest.is_empty() {
                return Err(invalid(text, rest, label));
            }
            Cow::Borrowed(text)
        }
        Some(Codec::Latin1) => encoding_rs::mem::decode_latin1(bytes),
        Some(Codec::Other(encoding)) => Cow::Owned(transcode(bytes, encoding, label)?),
        None => return Err(refuse(format!("the encoding `{label}` is not supported"))),
    };
    Ok(match text {
        Cow::Borrowed(text) => normalize(text),
        Cow::Owned(text) => Cow::Owned(normalize(&text).into_owned()),
    })
}

pub(crate) fn check_size(bytes: usize) -> Result<(), Error> {
    if bytes <= limits::FILE_BYTES {
        return Ok(());
    }
    let message = format!("the file is larger than {} MiB", limits::FILE_BYTES >> 20);
    Err(Error::after("", ErrorKind::Limit, message))
}

/// The text that spans refer to: without a byte order mark, and with `\n` for each `\r\n` and `\r`,
/// in string literals too. [`decode`] and [`lower`](crate::lower) do this themselves.
pub fn normalize(text: &str) -> Cow<'_, str> {
    SourceText::new(text).into_text()
}

enum Codec {
    Utf8,
    Ascii,
    Latin1,
    Other(&'static Encoding),
}

impl Codec {
    /// Maps Python's names of encodings to those of the Encoding Standard, where `latin1` and
    /// `ascii` mean windows-1252.
    fn named(label: &str) -> Option<Self> {
        let name = label.to_ascii_lowercase().replace('_', "-");
        // Python allows suffixes such as Emacs's `-unix` on these.
        let is = |base| name.strip_prefix(base).is_some_and(|s| s.is_empty() || s.starts_with('-'));
        if is("utf-8") {
            return Some(Self::Utf8);
        }
        if is("latin-1") || is("iso-8859-1") || is("iso-latin-1") {
            return Some(Self::Latin1);
        }
        let squeezed = name.replace('-', "");
        let standard = match squeezed.as_str() {
            "utf8" | "utf" | "u8" | "cp65001" => return Some(Self::Utf8),
            "ascii" | "usascii" | "us" | "646" => return Some(Self::Ascii),
            "latin1" | "latin" | "l1" | "iso88591" | "iso8859" | "8859" | "cp819" => {
                return Some(Self::Latin1);
            }
            "cp874" => "windows-874",
            "cp932" | "shiftjis" => "shift_jis",
            "cp936" | "euccn" => "gbk",
            "cp949" | "euckr" | "uhc" => "euc-kr",
            "cp950" => "big5",
            "eucjp" | "ujis" => "euc-jp",
            "iso2022jp" => "iso-2022-jp",
            "latin9" => "iso-8859-15",
            "macroman" => "macintosh",
            "maccyrillic" => "x-mac-cyrillic",
            other => other,
        };
        Encoding::for_label(standard.as_bytes())
            .or_else(|| Encoding::for_label(name.as_bytes()))
            // Rules out UTF-16, in which the declaration itself could not have been read.
            .filter(|&encoding| encoding.output_encoding() == encoding)
            .map(Self::Other)
    }
}

/// The encoding named in the first two lines, and the bytes before its name.
fn declaration(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let mut start = 0;
    for _ in 0..2 {
        let rest = bytes.get(start..)?;
        let line = &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
        if line.trim_ascii_start().first().is_some_and(|&first| first != b'#') {
            return None;
        }
        for found in memchr::memmem::find_iter(line, b"coding") {
            let [b':' | b'=', value @ ..] = &line[found + "coding".len()..] else { continue };
            let value = value.trim_ascii_start();
            let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
            let name = &value[..value.iter().take_while(in_name).count()];
            if !name.is_empty() {
                let before = &bytes[..start + line.len() - value.len()];
                return Some((str::from_utf8(name).ok()?, before));
            }
        }
        start += line.len() + if rest[line.len()..].starts_with(b"\r\n") { 2 } else { 1 };
    }
    None
}

fn utf8<'a>(bytes: &'a [u8], label: &str) -> Result<&'a str, Error> {
    str::from_utf8(bytes).map_err(|error| {
        let (valid, rest) = bytes.split_at(error.valid_up_to());
        invalid(&String::from_utf8_lossy(valid), rest, label)
    })
}

fn transcode(bytes: &[u8], encoding: &'static Encoding, label: &str) -> Result<String, Error> {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.unwrap_or_default());
    match decoder.decode_to_string_without_replacement(bytes, &mut text, true) {
        (DecoderResult::InputEmpty, _) => Ok(text),
        (DecoderResult::Malformed(bad, beyond), read) => {
            Err(invalid(&text, &bytes[read.saturating_sub(usize::from(bad + beyond))..], label))
        }
        (DecoderResult::OutputFull, read) => Err(invalid(&text, &bytes[read..], label)),
    }
}

fn invalid(before: &str, rest: &[u8], label: &str) -> Error {
    let byte = rest.first().copied().unwrap_or_default();
    error_after(before, format!("byte {byte:#04x} is not valid {label}"))
}

fn error_after(before: &str, message: String) -> Error {
    Error::after(&normalize(before), ErrorKind::Encoding, message)
}
