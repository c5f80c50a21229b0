//! IPython's magics and shell escapes, as Python that binds the same names.

use ruff_python_ast::token::TokenKind;
use ruff_text_size::Ranged;

use crate::parse;

/// Stands for code that can define any name.
const DEFINES_NAMES: &str = "exec(_)";

/// Cell magics that run the rest of their cell as Python, in the notebook's namespace.
const PYTHON_CELLS: [&str; 5] = ["capture", "debug", "prun", "time", "ipytest"];

/// Cell magics whose cell can define names in a way that cannot be followed.
const DEFINING_CELLS: [&str; 7] =
    ["R", "cython", "cython_inline", "fortran", "julia", "octave", "sql"];

/// A notebook's cell as plain Python. It has the same lines, and its Python keeps its columns.
pub fn without_magics(cell: &str) -> String {
    let start = cell.len() - cell.trim_start().len();
    if let Some(magic) = cell[start..].strip_prefix("%%") {
        let (first, body) = magic.split_at(magic.find('\n').unwrap_or(magic.len()));
        let name = first.split_whitespace().next().unwrap_or_default();
        let above = line_breaks(&cell[..start]);
        return match PYTHON_CELLS.contains(&name) {
            true => above + &binding(first) + &without_magics(body),
            false if DEFINING_CELLS.contains(&name) => above + DEFINES_NAMES + &line_breaks(body),
            false => above + &binding(first) + &line_breaks(body),
        };
    }
    if is_automagic(cell.trim()) {
        return line_breaks(cell);
    }
    let (mut python, mut copied) = (String::new(), 0);
    let tokens =
        if cell.contains(['%', '!', '?', '/']) { parse::tokens(cell, true) } else { vec![] };
    let is_escape = |kind| matches!(kind, TokenKind::IpyEscapeCommand | TokenKind::Question);
    for escape in tokens.iter().filter(|token| is_escape(token.kind())) {
        let text = &cell[escape.range()];
        python += &cell[copied..escape.start().to_usize()];
        python += &line_magic(text);
        copied = escape.end().to_usize();
    }
    python + &cell[copied..]
}

fn line_magic(text: &str) -> String {
    let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
    match name {
        // The request for help in `name?`.
        "?" if rest.is_empty() => " ".to_owned(),
        // It runs its statement where it stands.
        "%time" if !rest.trim().is_empty() && !rest.trim_start().starts_with(['-', '%', '!']) => {
            format!("_;    {rest}")
        }
        "%run" | "%load" | "%pylab" | "%store" | "%aimport" | "%R" | "%sql" => {
            DEFINES_NAMES.to_owned() + &line_breaks(text)
        }
        _ => "_".to_owned() + &line_breaks(text),
    }
}

/// The assignments of the names in which a cell magic leaves its output.
fn binding(first_line: &str) -> String {
    let words: Vec<_> = first_line.split_whitespace().collect();
    let is_name = |word: &&str| word.chars().all(|it| it.is_alphanumeric() || it == '_');
    let names: Vec<_> = match words[..] {
        ["capture" | "bigquery", ref rest @ ..] => rest.iter().copied().filter(is_name).collect(),
        _ => {
            let options = words.windows(2).filter(|pair| ["--out", "--err"].contains(&pair[0]));
            options.map(|pair| pair[1]).filter(is_name).collect()
        }
    };
    let is_number = |name: &&str| name.starts_with(|it: char| it.is_ascii_digit());
    names.into_iter().filter(|name| !is_number(name)).map(|name| format!("{name} = _;")).collect()
}

/// IPython runs a cell of one line such as `pip install x` or `ls` as a magic.
fn is_automagic(cell: &str) -> bool {
    let (name, rest) = cell.split_once(' ').unwrap_or((cell, ""));
    let is_magic = matches!(name, "pip" | "conda" | "cd" | "ls" | "pwd" | "cat" | "mkdir" | "rm")
        || matches!(name, "cp" | "mv" | "env" | "history" | "matplotlib" | "load_ext" | "whos");
    let is_python = rest.trim_start().starts_with(['=', '(', '[', ':', ',', '+', '*']);
    is_magic && !is_python && !cell.contains('\n')
}

fn line_breaks(text: &str) -> String {
    text.matches('\n').collect()
}
