//! Objects whose contents can change: displays, attributes and items.

use anabranch_ir::{Constant, Name};
use smallvec::SmallVec;

use super::slots::{TYPE_CHECKING, is_in_capitals};
use super::state::Place;
use super::term::{Head, Kind, Term};
use super::{Machine, Outcome, constants};

impl Machine<'_> {
    /// An object's present contents.
    pub(super) fn view(&mut self, object: Term) -> Term {
        let is_view =
            matches!(self.terms.head(object), Head::Sequence | Head::Members | Head::View(_));
        let kind = self.terms.kind(object);
        if is_view || kind.is_immutable() || kind == Kind::Filled {
            return object;
        }
        let changed = self.state.places.get(&Place::Contents(object)).copied();
        changed.unwrap_or_else(|| self.terms.make(Head::View(0), &[object]))
    }

    /// Forgets the contents of an object, and of the objects known to be in it.
    pub(super) fn change(&mut self, object: Term) {
        let mut pending: SmallVec<[_; 4]> = [object].into_iter().collect();
        while let Some(object) = pending.pop() {
            let view = self.view(object);
            if *self.terms.head(view) == Head::Sequence && self.terms.weight(view) > 0 {
                pending.extend_from_slice(self.terms.arguments(view));
            }
            if view != object {
                let next = self.unused(Head::View, &[object]);
                self.set_contents(object, next);
            }
        }
    }

    pub(super) fn set_contents(&mut self, object: Term, view: Term) {
        let view = if self.terms.weight(view) > super::MAX_WEIGHT {
            self.fresh(Kind::Filled)
        } else {
            view
        };
        self.state.places.insert(Place::Contents(object), view);
    }

    /// Notes that an item was added to an object.
    pub(super) fn fill(&mut self, object: Term) {
        if self.terms.kind(object) == Kind::Container {
            // Every filling of one object gives the same state, however often a loop does it.
            self.state.places.remove(&Place::Contents(object));
            let filled =
                self.unused(|serial| Head::Symbol { site: 0, serial, kind: Kind::Filled }, &[]);
            self.set_contents(object, filled);
        } else {
            self.change(object);
        }
    }

    pub(super) fn container(&mut self, head: Head, items: &[Term]) -> Term {
        let (object, contents) = (self.fresh(Kind::Container), self.terms.make(head, items));
        self.set_contents(object, contents);
        object
    }

    pub(super) fn tuple(&mut self, items: &[Term]) -> Term {
        let constants = items.iter().map(|&item| self.terms.as_constant(item).cloned());
        match constants.collect() {
            Some(constants) => self.terms.constant(Constant::Tuple(constants)),
            None => self.terms.make(Head::Sequence, items),
        }
    }

    /// The items of a view, if they are all known.
    pub(super) fn items(&mut self, view: Term) -> Option<SmallVec<[Term; 8]>> {
        match self.terms.head(view).clone() {
            Head::Sequence | Head::Members => Some(self.terms.arguments(view).into()),
            Head::Const(Constant::Tuple(items) | Constant::FrozenSet(items)) => {
                Some(items.iter().map(|item| self.terms.constant(item.clone())).collect())
            }
            _ => None,
        }
    }

    pub(super) fn known_length(&self, view: Term) -> Option<usize> {
        let count = self.terms.arguments(view).len();
        match self.terms.head(view) {
            Head::Sequence => Some(count),
            // Keys may repeat.
            Head::Members => (count <= 1).then_some(count),
            Head::Const(constant) => constants::length(constant),
            _ => None,
        }
    }

    pub(super) fn known_item(&mut self, view: Term, index: usize) -> Option<Term> {
        match self.terms.head(view) {
            Head::Sequence => self.terms.arguments(view).get(index).copied(),
            Head::Const(constant) => {
                let item = constants::item(constant, index)?;
                Some(self.terms.constant(item))
            }
            _ => None,
        }
    }

    pub(super) fn length(&mut self, object: Term) -> Term {
        let view = self.view(object);
        match self.known_length(view) {
            Some(length) => self.terms.int(length as i64),
            None if self.terms.kind(view) == Kind::Filled
                || *self.terms.head(view) == Head::Members =>
            {
                self.fresh(Kind::Int(Some(1)))
            }
            None => self.terms.make(Head::Length, &[view]),
        }
    }

    /// Notes that an operation worked which `None` does not allow.
    pub(super) fn assume_present(&mut self, object: Term) -> Outcome {
        let is_none = self.identical(object, Term::NONE);
        self.assume(is_none, false)
    }

    fn attribute_key(&mut self, object: Term, name: Name) -> Term {
        let field = self.terms.make(Head::Field(name), &[]);
        let views = [self.view(object), self.view(field)];
        self.terms.make(Head::Attribute, &views)
    }

    fn assigned(&self, key: Term) -> Term {
        self.state.places.get(&Place::Assigned(key)).copied().unwrap_or(key)
    }

    pub(super) fn attribute(&mut self, object: Term, name: Name) -> Term {
        let (function, accesses) = (self.problem.body.function, &self.problem.flow.accesses);
        if let Head::Global(slot, _) = *self.terms.head(object)
            && is_in_capitals(function.name(name))
            && !self.problem.uses.assigns_attribute(name)
        {
            if function.name(name) == TYPE_CHECKING {
                return Term::FALSE;
            }
            let owner = accesses.name(function, slot).trim_start_matches('_');
            let of_class = owner.starts_with(char::is_uppercase);
            return self.terms.make(Head::NamedConstant(name, of_class), &[object]);
        }
        let key = self.attribute_key(object, name);
        self.assigned(key)
    }

    /// Any other object may be this one, so the attribute is forgotten for them all.
    pub(super) fn set_attribute(&mut self, object: Term, name: Name, value: Option<Term>) {
        let field = self.terms.make(Head::Field(name), &[]);
        self.change(field);
        let key = self.attribute_key(object, name);
        self.assign(key, value);
    }

    fn assign(&mut self, key: Term, value: Option<Term>) {
        // A computed value may hold the old one, and would grow in each round of a loop.
        let is_simple = |&value: &Term| self.terms.weight(value) <= 1 || !self.is_in_loop();
        if let Some(value) = value.filter(is_simple) {
            self.state.places.insert(Place::Assigned(key), value);
        }
    }

    fn item_key(&mut self, object: Term, key: Term) -> Term {
        let views = [self.view(object), self.view(key)];
        self.terms.make(Head::Item, &views)
    }

    /// The item, and whether it is sure to exist.
    pub(super) fn item(&mut self, object: Term, key: Term) -> (Term, bool) {
        let view = self.view(object);
        let index = self.terms.as_int(key).and_then(|index| usize::try_from(index).ok());
        if let Some(item) = index.and_then(|index| self.known_item(view, index)) {
            return (item, true);
        }
        let key = self.item_key(object, key);
        (self.assigned(key), false)
    }

    pub(super) fn set_item(&mut self, object: Term, key: Term, value: Term) {
        // Assigning to a slice can empty a list.
        if self.terms.as_constant(key).is_some_and(|key| !matches!(key, Constant::Slice(_))) {
            self.fill(object);
            let key = self.item_key(object, key);
            self.assign(key, Some(value));
        } else {
            self.change(object);
        }
    }
}
