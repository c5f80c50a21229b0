//! Constants: the immutable objects that a compiler can make.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use num_bigint::BigInt;

use crate::keyword::keywords;

/// How deeply constants may nest. CPython's parser stops at 200 brackets.
pub const MAX_CONSTANT_DEPTH: usize = 256;

/// An immutable object. Cloning is cheap. Equality is of type and content, so `1`, `1.0` and
/// `True` differ, as do `0.0` and `-0.0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constant {
    /// `None`
    None,
    /// `...`
    Ellipsis,
    /// `True` or `False`.
    Bool(bool),
    /// An `int` that fits 64 bits.
    Int(i64),
    /// An `int` that does not. [`Constant::from`] picks between the two.
    BigInt(Arc<BigInt>),
    /// A `float`.
    Float(Real),
    /// A `complex`: the real part, then the imaginary one.
    Complex(Real, Real),
    /// A `str`.
    Str(Text),
    /// A `bytes`.
    Bytes(Arc<[u8]>),
    /// A `tuple`.
    Tuple(Arc<[Constant]>),
    /// A `frozenset`.
    FrozenSet(Arc<[Constant]>),
    /// A `frozendict`, as pairs of key and value.
    FrozenDict(Arc<[(Constant, Constant)]>),
    /// A `slice`: start, stop and step.
    Slice(Arc<[Constant; 3]>),
    /// A built-in object, whatever its name is bound to.
    Builtin(Builtin),
}

impl Constant {
    /// Whether one object can stand for every equal constant. A NaN cannot: containers compare it
    /// by identity.
    pub fn is_interchangeable(&self) -> bool {
        match self {
            Self::Float(Real(number)) => !number.is_nan(),
            Self::Complex(Real(real), Real(imaginary)) => !real.is_nan() && !imaginary.is_nan(),
            Self::Tuple(items) | Self::FrozenSet(items) => {
                items.iter().all(Self::is_interchangeable)
            }
            Self::Slice(parts) => parts.iter().all(Self::is_interchangeable),
            Self::FrozenDict(pairs) => {
                pairs.iter().all(|it| it.0.is_interchangeable() && it.1.is_interchangeable())
            }
            _ => true,
        }
    }

    /// What `bool` gives for it.
    pub fn is_true(&self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(value) => *value,
            Self::Int(number) => *number != 0,
            Self::BigInt(number) => number.bits() != 0,
            Self::Float(Real(number)) => *number != 0.0,
            Self::Complex(Real(real), Real(imaginary)) => *real != 0.0 || *imaginary != 0.0,
            Self::Str(text) => !text.as_bytes().is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::Tuple(items) | Self::FrozenSet(items) => !items.is_empty(),
            Self::FrozenDict(pairs) => !pairs.is_empty(),
            Self::Ellipsis | Self::Slice(_) | Self::Builtin(_) => true,
        }
    }
}

impl From<BigInt> for Constant {
    fn from(number: BigInt) -> Self {
        i64::try_from(&number).map_or_else(|_| Self::BigInt(Arc::new(number)), Self::Int)
    }
}

impl From<&str> for Constant {
    fn from(text: &str) -> Self {
        Self::Str(text.into())
    }
}

keywords! {
    /// A built-in object that compiled code refers to directly. The word is its name in Python.
    #[non_exhaustive]
    pub enum Builtin {
        /// Raised by `assert`.
        AssertionError = "AssertionError",
        /// Raised by `__annotate__` for a format that it does not know.
        NotImplementedError = "NotImplementedError",
        /// Ends an iterator.
        StopIteration = "StopIteration",
        /// Ends an asynchronous iterator.
        StopAsyncIteration = "StopAsyncIteration",
        /// Tested for before a call on a generator expression is inlined.
        Tuple = "tuple",
        /// Likewise.
        List = "list",
        /// Likewise.
        Set = "set",
        /// Likewise.
        All = "all",
        /// Likewise.
        Any = "any",
    }
}

/// A float that is compared and hashed by its bits.
#[derive(Clone, Copy, Debug)]
pub struct Real(pub f64);

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

/// A Python string. Unlike Rust's, it may hold surrogates.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(Arc<[u8]>);

impl Text {
    /// The string of these bytes, if they are UTF-8 apart from surrogates, which is what Python's
    /// `surrogatepass` error handler reads and writes.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut rest = bytes;
        while let Err(error) = str::from_utf8(rest) {
            let [0xED, 0xA0..=0xBF, 0x80..=0xBF, after @ ..] = &rest[error.valid_up_to()..] else {
                return None;
            };
            rest = after;
        }
        Some(Self(bytes.into()))
    }

    /// The string of these code points, if none is above U+10FFFF.
    pub fn from_code_points(points: impl IntoIterator<Item = u32>) -> Option<Self> {
        let mut bytes = Vec::new();
        for point in points {
            match char::from_u32(point) {
                Some(scalar) => bytes.extend(scalar.encode_utf8(&mut [0; 4]).bytes()),
                None if point > u32::from(char::MAX) => return None,
                None => {
                    let continuation = |bits: u32| 0x80 | (bits & 0x3F) as u8;
                    bytes.extend([0xED, continuation(point >> 6), continuation(point)]);
                }
            }
        }
        Some(Self(bytes.into()))
    }

    /// The bytes that [`Text::from_bytes`] reads.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The string, unless it holds a surrogate.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    /// The code points, which Python indexes and counts.
    pub fn code_points(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.chunk_by(|_, next| next & 0xC0 == 0x80).map(|sequence| {
            let lead = u32::from(sequence[0] & (0x7F >> sequence[0].leading_ones()));
            sequence[1..].iter().fold(lead, |point, byte| point << 6 | u32::from(byte & 0x3F))
        })
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.as_bytes().into())
    }
}

impl std::fmt::Debug for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        String::from_utf8_lossy(&self.0).fmt(f)
    }
}
