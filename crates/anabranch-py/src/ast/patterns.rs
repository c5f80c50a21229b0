//! The patterns of `match`.

use anabranch::emit::syntax::{Expr, Pattern, PatternKind};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::{Node, Nodes, node};
use crate::constant::to_python;

impl<'py> Nodes<'py> {
    /// The name in a place that takes only a name.
    pub(super) fn plain_name(&mut self, name: Option<&Expr>) -> Option<Bound<'py, PyString>> {
        name?.as_name().map(|it| self.name(it))
    }

    pub(super) fn pattern(&mut self, pattern: &Pattern) -> Node<'py> {
        let position = self.position(pattern.span);
        let node = match &*pattern.kind {
            PatternKind::Value(value) => node!(self, MatchValue, self.expr(value)?),
            PatternKind::Singleton(constant) => {
                node!(self, MatchSingleton, to_python(self.py, constant)?)
            }
            PatternKind::Sequence(items) => {
                node!(self, MatchSequence, self.list(items, Self::pattern)?)
            }
            PatternKind::Star(name) => node!(self, MatchStar, self.plain_name(name.as_ref())),
            PatternKind::Mapping(entries, rest) => {
                let keys = self.list(entries, |this, it| this.expr(&it.0))?;
                let patterns = self.list(entries, |this, it| this.pattern(&it.1))?;
                node!(self, MatchMapping, keys, patterns, self.plain_name(rest.as_ref()))
            }
            PatternKind::Class(class, parts) => {
                let (class, count) =
                    (self.expr(class)?, parts.partition_point(|it| it.0.is_none()));
                let positional = self.list(&parts[..count], |this, it| this.pattern(&it.1))?;
                let names = PyList::new(
                    self.py,
                    parts
                        .iter()
                        .filter_map(|it| it.0.as_ref())
                        .map(|it| self.name(it))
                        .collect::<Vec<_>>(),
                )?;
                node!(
                    self,
                    MatchClass,
                    class,
                    positional,
                    names,
                    self.list(&parts[count..], |this, it| this.pattern(&it.1))?
                )
            }
            PatternKind::As(inner, name) => {
                let inner = inner.as_ref().map(|it| self.pattern(it)).transpose()?;
                node!(self, MatchAs, inner, self.plain_name(name.as_ref()))
            }
            PatternKind::Or(all) => node!(self, MatchOr, self.list(all, Self::pattern)?),
        };
        self.place(node, position)
    }
}
