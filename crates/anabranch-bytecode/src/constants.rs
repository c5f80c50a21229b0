//! Marshalled objects as constants of the IR.

use std::sync::Arc;

use anabranch_ir::{Constant, MAX_CONSTANT_DEPTH, Real, Text};
use num_bigint::{BigInt, BigUint, Sign};

use crate::code::Stream;
use crate::error::{Result, bail};
use crate::marshal::{Items, Object, ObjectId};

/// Converts each object once, so that constants share what the stream shares.
pub(crate) struct Constants<'a> {
    stream: &'a Stream<'a>,
    /// For each object, its index in `converted` plus one, or zero.
    places: Vec<u32>,
    converted: Vec<(Constant, Extent)>,
}

/// How large a constant is when everything that it shares is written out.
#[derive(Clone, Copy)]
struct Extent {
    size: usize,
    depth: usize,
}

const ATOM: Extent = Extent { size: 1, depth: 0 };

impl<'a> Constants<'a> {
    pub(crate) fn new(stream: &'a Stream<'a>) -> Self {
        Self { stream, places: vec![0; stream.objects.len()], converted: Vec::new() }
    }

    pub(crate) fn get(&mut self, id: ObjectId) -> Result<Constant> {
        Ok(self.measured(id)?.0)
    }

    fn measured(&mut self, id: ObjectId) -> Result<(Constant, Extent)> {
        if let Some(place) = self.places[id.index()].checked_sub(1) {
            return Ok(self.converted[place as usize].clone());
        }
        let mut extent = ATOM;
        let constant = match self.stream.objects.get(id) {
            Object::None => return Ok((Constant::None, ATOM)),
            Object::Ellipsis => return Ok((Constant::Ellipsis, ATOM)),
            Object::Bool(value) => return Ok((Constant::Bool(value), ATOM)),
            Object::Int(value) => return Ok((Constant::Int(value.into()), ATOM)),
            Object::Float(value) => return Ok((Constant::Float(Real(value)), ATOM)),
            Object::Complex(re, im) => return Ok((Constant::Complex(Real(re), Real(im)), ATOM)),
            Object::Long { negative, digits } => integer(negative, digits).into(),
            Object::Bytes(bytes) => Constant::Bytes(bytes.into()),
            Object::Str(bytes) => match Text::from_bytes(bytes) {
                Some(text) => Constant::Str(text),
                None => bail!("a string is not valid UTF-8"),
            },
            Object::Tuple(items) => Constant::Tuple(self.items(items, &mut extent)?.into()),
            Object::FrozenSet(items) => Constant::FrozenSet(self.items(items, &mut extent)?.into()),
            Object::Slice(items) => {
                let parts = self.items(items, &mut extent)?;
                Constant::Slice(Arc::new(parts.try_into().expect("a slice has three parts")))
            }
            Object::FrozenDict(items) => {
                let items = self.items(items, &mut extent)?;
                let pairs = items.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone()));
                Constant::FrozenDict(pairs.collect())
            }
            Object::Code(_) => bail!("a code object is used as a value, not to make a function"),
            Object::Other(kind) => bail!("a constant is a {kind}, which no compiler writes"),
        };
        self.converted.push((constant.clone(), extent));
        self.places[id.index()] = self.converted.len() as u32;
        Ok((constant, extent))
    }

    fn items(&mut self, items: Items, extent: &mut Extent) -> Result<Vec<Constant>> {
        let stream = self.stream;
        let ids = stream.objects.items(items);
        let mut constants = Vec::with_capacity(ids.len());
        for &id in ids {
            let (constant, inner) = crate::with_stack(|| self.measured(id))?;
            extent.size += inner.size;
            extent.depth = extent.depth.max(inner.depth + 1);
            if extent.depth >= MAX_CONSTANT_DEPTH {
                bail!("a constant is nested {MAX_CONSTANT_DEPTH} deep or more");
            }
            if extent.size > stream.budget.total() {
                bail!("a constant expands to far more than the size of the input allows");
            }
            constants.push(constant);
        }
        Ok(constants)
    }
}

/// Packs 15-bit digits, least significant first.
fn integer(negative: bool, digits: &[u8]) -> BigInt {
    let mut words = Vec::with_capacity(digits.len() / 4 + 1);
    let (mut pending, mut bits) = (0u64, 0);
    for &digit in digits.as_chunks::<2>().0 {
        pending |= u64::from(u16::from_le_bytes(digit)) << bits;
        bits += 15;
        if bits >= 32 {
            words.push(pending as u32);
            (pending, bits) = (pending >> 32, bits - 32);
        }
    }
    words.push(pending as u32);
    BigInt::from_biguint(if negative { Sign::Minus } else { Sign::Plus }, BigUint::new(words))
}
