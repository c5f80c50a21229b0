//! Finds the uses that a `None` can reach in a function's graph, and the tests for `None` that
//! come after a use. It ignores all other conditions, so it only picks what to ask the search.

mod events;
mod operations;

use anabranch_ir::{EdgeKind, Function, Inst, Value};

pub(crate) use self::events::Nullness;
pub(crate) use self::operations::for_each_dereference;
use super::cfg::Cfg;

/// Something that can hold `None`, by its index: an access path, or a block's parameter.
pub(crate) type Place = u32;

/// Where a value that is assigned comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Literal,
    /// A call that gives nothing else.
    Returned(Inst),
    /// The default of a parameter.
    Default,
    Copy(Place),
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The value is used as an object.
    Use(Value),
    Write(Origin),
    /// A call may assign it.
    Disturb,
    /// It is not `None` on this edge, and with `is_for_none` it is on the other.
    Test {
        present: EdgeKind,
        is_for_none: bool,
    },
    /// An edge, given by its index, passes a value to a block's parameter.
    Pass(u8, Origin),
}

#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub(crate) inst: Inst,
    pub(crate) place: Place,
    pub(crate) kind: Kind,
    position: u32,
    /// A `None` can get here.
    pub(crate) may_be_none: bool,
    /// Some path gets here with no use since the last assignment.
    pub(crate) may_be_unused: bool,
}

/// The two facts of an [`Event`], for 64 places.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct State {
    none: u64,
    unused: u64,
}

fn word(place: Place) -> u32 {
    place / u64::BITS
}

fn bit(place: Place) -> u64 {
    1 << (place % u64::BITS)
}

impl State {
    fn assign(&mut self, place: Place, origin: Origin, before: Self) {
        let is_none = match origin {
            Origin::Copy(source) => word(source) != word(place) || before.none & bit(source) != 0,
            origin => origin != Origin::Other,
        };
        self.none = if is_none { self.none | bit(place) } else { self.none & !bit(place) };
        self.unused |= bit(place);
    }
}

/// Fills in the facts of the events of one word, which are in the order of the graph.
fn solve(function: &Function, cfg: &Cfg, events: &mut [Event]) {
    let mut states = vec![State::default(); cfg.order.len()];
    states[0].unused = u64::MAX;
    let mut again = true;
    while std::mem::take(&mut again) {
        let mut rest = &mut *events;
        for (position, &block) in cfg.order.iter().enumerate() {
            let count = rest.iter().take_while(|it| it.position as usize == position).count();
            let own = rest.split_off_mut(..count).unwrap_or_default();
            let (mut state, mut unwinding, last) =
                (states[position], None, function.terminator(block));
            for event in own.iter_mut() {
                unwinding = unwinding.or((Some(event.inst) == last).then_some(state));
                (event.may_be_none, event.may_be_unused) =
                    (state.none & bit(event.place) != 0, state.unused & bit(event.place) != 0);
                match event.kind {
                    // A use that succeeds proves an object, so one mistake gives one finding.
                    Kind::Use(_) => {
                        state = State {
                            none: state.none & !bit(event.place),
                            unused: state.unused & !bit(event.place),
                        }
                    }
                    Kind::Write(origin) => state.assign(event.place, origin, state),
                    Kind::Disturb => state.assign(event.place, Origin::Other, state),
                    Kind::Test { .. } | Kind::Pass(..) => {}
                }
            }
            for (number, edge) in cfg.numbered_edges(function, block) {
                let mut out = unwinding.filter(|_| edge.kind == EdgeKind::Unwind).unwrap_or(state);
                for event in own.iter().skip_while(|it| Some(it.inst) != last) {
                    match event.kind {
                        Kind::Test { present, .. } if present == edge.kind => {
                            out.none &= !bit(event.place)
                        }
                        Kind::Test { is_for_none: true, .. } => out.none |= bit(event.place),
                        Kind::Pass(taken, origin) if usize::from(taken) == number => {
                            out.assign(event.place, origin, out)
                        }
                        _ => {}
                    }
                }
                let target = cfg.position(edge.target);
                let new = State {
                    none: states[target].none | out.none,
                    unused: states[target].unused | out.unused,
                };
                again |= std::mem::replace(&mut states[target], new) != new && target <= position;
            }
        }
    }
}
