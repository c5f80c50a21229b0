//! The order in which code was written, as far as the IR tells.

use crate::function::Function;
use crate::ids::Inst;
use crate::info::Front;

/// After all other code.
pub(super) const LAST: u64 = u64::MAX - 1;
/// As early and as deep in the regions as the edges allow.
pub(super) const AT_ONCE: u64 = 0;

pub(super) enum Positions {
    Spans,
    /// Older compilers leave code in the order of the source, and say little of its place there.
    Offsets,
    /// For each block.
    Unknown(Vec<u64>),
}

impl Positions {
    pub(super) fn new(function: &Function) -> Self {
        let insts = function.blocks().take(4).flat_map(|block| function.insts(block));
        let mut origins = insts.map(|&inst| function.origin(inst));
        let moves_code = function.info.python_version.minor() >= 12;
        match function.info.front {
            Front::Bytecode if !moves_code && origins.any(|it| it.offset.is_some()) => {
                Self::Offsets
            }
            Front::Source | Front::Bytecode if origins.any(|it| it.span.is_known()) => Self::Spans,
            _ => Self::Unknown(function.graph().positions()),
        }
    }

    #[inline]
    pub(super) fn of(&self, function: &Function, inst: Inst) -> Option<u64> {
        let origin = function.origin(inst);
        let pair =
            |high: u32, low: u32| 1 + (u64::from(high.min(u32::MAX - 1)) << 32 | u64::from(low));
        match (self, origin.span) {
            (Self::Spans, span) if span.has_columns() => Some(pair(span.line, span.column)),
            (Self::Spans, span) => {
                span.is_known().then(|| pair(span.line, origin.offset.unwrap_or(0)))
            }
            (Self::Offsets, _) => Some(pair(origin.offset?, 0)),
            (Self::Unknown(positions), _) => Some(1 + positions[function.block_of(inst).index()]),
        }
    }
}
