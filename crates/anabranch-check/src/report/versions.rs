//! Sets of Python versions.

use std::fmt;

use anabranch_ir::PythonVersion;

/// The versions of Python on which some code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Versions(u32);

impl Versions {
    /// No version.
    pub const NONE: Self = Self(0);
    /// Every supported version.
    pub const ALL: Self = Self::since(PythonVersion::OLDEST.minor());
    /// The versions that still get security fixes.
    pub const MAINTAINED: Self = Self::since(11);

    /// The supported versions from 3.`minor` on.
    pub(crate) const fn since(minor: u8) -> Self {
        Self((2 << PythonVersion::NEWEST.minor()) - (1 << minor))
    }

    /// The versions, the oldest first.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = PythonVersion> {
        (0..u32::BITS as u8)
            .filter(move |minor| self.0 & 1 << minor != 0)
            .filter_map(PythonVersion::new)
    }

    /// Whether there is no version.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Those of these versions on which annotations run where they stand.
    pub const fn with_eager_annotations(self) -> Self {
        self.without(Self::since(14))
    }

    pub(crate) const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(crate) const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromIterator<PythonVersion> for Versions {
    fn from_iter<I: IntoIterator<Item = PythonVersion>>(versions: I) -> Self {
        Self(versions.into_iter().fold(0, |bits, version| bits | 1 << version.minor()))
    }
}

/// `3.11`, or `3.11 to 3.13`.
impl fmt::Display for Versions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut versions = self.iter();
        versions.next().map_or(Ok(()), |oldest| oldest.fmt(f))?;
        versions.next_back().map_or(Ok(()), |newest| write!(f, " to {newest}"))
    }
}
