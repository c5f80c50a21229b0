//! Finds a nested function by its qualified name.

use std::fmt;

use crate::function::Function;

const MAX_SUGGESTIONS: usize = 5;

/// No function has the name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownFunction {
    /// The name that was asked for.
    pub name: String,
    /// The names most like it, the nearest first.
    pub nearest: Vec<String>,
}

impl fmt::Display for UnknownFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no function is named `{}`; the nearest: {}", self.name, self.nearest.join(", "))
    }
}

impl std::error::Error for UnknownFunction {}

impl Function {
    /// The function with this qualified name: this one, or one nested in it.
    ///
    /// `<locals>` may be left out, and so may this function's own name at the start. If several
    /// share the name, as the parts of a property do, `Cart.total@12` picks the one that starts
    /// on line 12. Without a line it is the last, to which Python leaves the name bound.
    pub fn find(&self, name: &str) -> Result<&Function, UnknownFunction> {
        self.find_all(name).map(|found| found[found.len() - 1])
    }

    /// Every function that [`Function::find`] chooses from, in the order of [`Function::walk`].
    /// There is at least one.
    pub fn find_all(&self, name: &str) -> Result<Vec<&Function>, UnknownFunction> {
        let with_line = name.rsplit_once('@').and_then(|(n, line)| Some((n, line.parse().ok()?)));
        let wanted = with_line.map_or(name, |(name, _)| name);
        let is_on_line = |function: &Function| {
            let lines = [function.info.first_line, function.info.span.line];
            with_line.is_none_or(|(_, line)| lines.contains(&line))
        };
        let tests: [&dyn Fn(&str) -> bool; 3] = [
            &|qualname| qualname == wanted,
            &|qualname| parts(qualname).eq(parts(wanted)),
            &|qualname| parts(qualname).eq(parts(&self.info.qualname).chain(parts(wanted))),
        ];
        let mut matches = tests.iter().map(|test| {
            self.walk().filter(|f| test(&f.info.qualname) && is_on_line(f)).collect::<Vec<_>>()
        });
        matches.find(|found| !found.is_empty()).ok_or_else(|| UnknownFunction {
            name: name.to_owned(),
            nearest: self.nearest_names(wanted, with_line.is_some()),
        })
    }

    fn nearest_names(&self, wanted: &str, with_lines: bool) -> Vec<String> {
        let mut scored: Vec<_> = (self.walk().map(|function| &function.info))
            .map(|info| {
                let likeness = |name: &str| strsim::jaro_winkler(wanted, name);
                let name = match with_lines {
                    true => format!("{}@{}", info.qualname, info.first_line),
                    false => info.qualname.clone(),
                };
                (likeness(&info.qualname).max(likeness(&info.name)), name)
            })
            .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        scored.dedup();
        scored.into_iter().take(MAX_SUGGESTIONS).map(|(_, name)| name).collect()
    }
}

fn parts(qualname: &str) -> impl Iterator<Item = &str> {
    qualname.split('.').filter(|&part| part != "<locals>")
}
