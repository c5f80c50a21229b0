//! Tests whose outcome follows from constants, or from the version of Python.

use std::cmp::Ordering;
use std::sync::Arc;

use anabranch_ir::{CompareOp, Constant, PythonVersion};

use super::{Query, one, unknown};
use crate::report::Versions;
use crate::summaries::object::Frame;
use crate::summaries::{Expr, Object, Objects, Relation, VersionPart, constants};

/// The versions on which `part OPERATOR constant` can be false, and those on which it can be true.
pub(crate) fn compare_version(
    part: VersionPart,
    operator: CompareOp,
    constant: &Constant,
) -> Option<[Versions; 2]> {
    let known = |version: PythonVersion| [3, i64::from(version.minor())];
    // `None` where the items after the minor version decide.
    let order = |version| match (part, constant) {
        (VersionPart::Item(index @ 0..=1), Constant::Int(other)) => {
            Ok(Some(known(version)[usize::from(index)].cmp(other)))
        }
        (VersionPart::Prefix(count), Constant::Tuple(others)) => {
            let pairs = known(version).into_iter().take(count.into()).zip(others.iter());
            let orders: Option<Vec<_>> =
                pairs.map(|(own, other)| constants::order(&Constant::Int(own), other)).collect();
            let first = orders.ok_or(())?.into_iter().find(|order| order.is_ne());
            let by_length = usize::from(count).cmp(&others.len());
            let at_least_zero = others.len() == 3 && count > 3 && others[2] == Constant::Int(0);
            Ok(first.or((count <= 2 || others.len() <= 2 || at_least_zero).then_some(by_length)))
        }
        _ => Err(()),
    };
    let orders: Vec<(_, Option<Ordering>)> =
        Versions::ALL.iter().map(|it| Ok((it, order(it)?))).collect::<Result<_, ()>>().ok()?;
    Some([false, true].map(|outcome| {
        let can_give = |order: Option<_>| {
            order.is_none_or(|order| constants::satisfies(operator, order) == outcome)
        };
        orders.iter().filter(|it| can_give(it.1)).map(|it| it.0).collect()
    }))
}

impl Query<'_, '_> {
    pub(super) fn test(&mut self, expr: &Expr, frame: &Arc<Frame>) -> Objects {
        let of_bool = |outcome| Object::Constant(Constant::Bool(outcome));
        let known = match expr {
            Expr::Prefix(whole, count) => {
                let is_version = self.only(whole, frame) == Object::Version(VersionPart::Prefix(5));
                return if is_version {
                    one(Object::Version(VersionPart::Prefix(*count)))
                } else {
                    unknown()
                };
            }
            Expr::Not(inner) => match self.only(inner, frame) {
                Object::VersionTest([fails, holds]) => Some(Object::VersionTest([holds, fails])),
                Object::Constant(constant) => Some(of_bool(!constant.is_true())),
                _ => None,
            },
            &Expr::Test(relation, ref pair) => {
                match (relation, [0, 1].map(|side| self.only(&pair[side], frame))) {
                    (
                        Relation::Compare(operator),
                        [Object::Version(part), Object::Constant(it)],
                    ) => compare_version(part, operator, &it).map(Object::VersionTest),
                    (
                        Relation::Compare(operator),
                        [Object::Constant(it), Object::Version(part)],
                    ) => compare_version(part, constants::mirrored(operator), &it)
                        .map(Object::VersionTest),
                    (Relation::Compare(operator), [Object::Constant(a), Object::Constant(b)]) => {
                        constants::compare(operator, &a, &b).map(of_bool)
                    }
                    (Relation::Is, [Object::Constant(a), Object::Constant(b)]) => {
                        constants::identical(&a, &b).map(of_bool)
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        known.map_or_else(unknown, one)
    }
}
