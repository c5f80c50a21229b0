//! What objects hold: their contents, their attributes and their items.

use anabranch_ir::Constant;
use smallvec::SmallVec;

use super::slots::is_in_capitals;
use super::term::{Head, Kind, Term, WordId};
use super::{MAX_WEIGHT, Machine, Outcome};
use crate::summaries::constants;

/// A list that is built item by item is known in full up to this length.
const MAX_APPENDED: usize = 64;

impl Machine<'_, '_, '_> {
    pub(super) fn word(&mut self, text: &str) -> WordId {
        let own = self.function.find_name(text).map(|name| name.index());
        let index = own.unwrap_or_else(|| {
            let index = self.words.iter().position(|it| &**it == text).unwrap_or(self.words.len());
            self.words.extend((index == self.words.len()).then(|| text.into()));
            self.function.name_count() + index
        });
        WordId(index as u32)
    }

    pub(super) fn text(&self, word: WordId) -> &str {
        match (word.0 as usize).checked_sub(self.function.name_count()) {
            Some(index) => &self.words[index],
            None => self.function.name(anabranch_ir::Name::from_index(word.0 as usize)),
        }
    }

    /// What a key of the heap holds now.
    pub(super) fn load(&mut self, key: Term, kind: Kind) -> Term {
        self.state.store.heap.get(key).unwrap_or_else(|| {
            let object = self.terms.arguments(key)[0];
            let is_first = self
                .record
                .as_mut()
                .is_some_and(|it| it.touched.insert(key) && !it.touched.contains(&object));
            let term = match is_first {
                true => self.terms.make(Head::State(0, kind), &[key]),
                false => self.unused(|serial| Head::State(serial, kind), &[key]),
            };
            self.state.store.heap.insert(key, term);
            term
        })
    }

    /// Drops the entries of the heap that a test picks, given each key's head and arguments.
    pub(super) fn forget(&mut self, is_lost: impl Fn(&Self, &Head, &[Term], Term) -> bool) {
        let mut heap = std::mem::take(&mut self.state.store.heap);
        self.exert(heap.entries().len());
        heap.retain(|key, &mut held| {
            !is_lost(self, self.terms.head(key), self.terms.arguments(key), held)
        });
        self.state.store.heap = heap;
    }

    pub(super) fn touch(&mut self, object: Term) {
        self.record.iter_mut().for_each(|record| _ = record.touched.insert(object));
    }

    fn has_contents(&self, object: Term) -> bool {
        let is_view = matches!(self.terms.head(object), Head::Sequence | Head::Members)
            || self.terms.object(object) != object;
        !is_view && !self.terms.kind(object).is_immutable()
    }

    /// An object's present contents.
    pub(super) fn view(&mut self, object: Term) -> Term {
        if !self.has_contents(object) {
            return object;
        }
        let key = self.terms.make(Head::Contents, &[object]);
        self.load(key, Kind::Unknown)
    }

    /// An object and the objects known to be in it.
    pub(super) fn with_contents(&mut self, object: Term) -> SmallVec<[Term; 4]> {
        let mut found = SmallVec::from_slice(&[object]);
        let mut index = 0;
        while let Some(&object) = found.get(index) {
            let key = self.has_contents(object).then(|| self.terms.make(Head::Contents, &[object]));
            let view = key.and_then(|key| self.state.store.heap.get(key)).unwrap_or(object);
            if matches!(self.terms.head(view), Head::Sequence | Head::Method(_))
                && self.terms.weight(view) > 0
            {
                let inner = self.terms.copied_arguments(view);
                inner
                    .into_iter()
                    .for_each(|it| found.extend(Some(it).filter(|it| !found.contains(it))));
            }
            index += 1;
        }
        found
    }

    /// Forgets the contents of an object.
    pub(super) fn change(&mut self, object: Term) {
        if self.has_contents(object) {
            let key = self.terms.make(Head::Contents, &[object]);
            self.state.store.heap.remove(key);
            self.touch(object);
        }
    }

    pub(super) fn set_contents(&mut self, object: Term, view: Term) {
        if self.has_contents(object) {
            let view =
                if self.terms.weight(view) > MAX_WEIGHT { self.fresh(Kind::Filled) } else { view };
            let key = self.terms.make(Head::Contents, &[object]);
            self.state.store.heap.insert(key, view);
            self.touch(object);
        }
    }

    /// Notes that an item was added to an object.
    pub(super) fn fill(&mut self, object: Term) {
        // Every filling of one object gives the same state, however often a loop does it.
        self.change(object);
        if self.terms.kind(object) == Kind::Container || self.is_likely() {
            let filled =
                self.unused(|serial| Head::Symbol { site: 0, serial, kind: Kind::Filled }, &[]);
            self.set_contents(object, filled);
        }
    }

    /// Notes that an object has lost no item.
    pub(super) fn grow(&mut self, object: Term) {
        let truth = self.truth(object);
        if self.entails(truth, true) { self.fill(object) } else { self.change(object) }
    }

    pub(super) fn append(&mut self, container: Term, item: Term) {
        let view = self.view(container);
        match self.items(view) {
            Some(mut items)
                if *self.terms.head(view) == Head::Sequence
                    && !self.is_in_loop()
                    && items.len() < MAX_APPENDED =>
            {
                items.push(item);
                let longer = self.terms.make(Head::Sequence, &items);
                self.set_contents(container, longer);
            }
            _ => self.fill(container),
        }
    }

    /// Gives whether the result is known in full.
    pub(super) fn extend(&mut self, container: Term, more: Term) -> bool {
        let (view, added) = (self.view(container), self.view(more));
        let head = self.terms.head(view).clone();
        let is_ordered = self.known_item(added, 0).is_some() || head == Head::Members;
        if let (Some(mut items), Some(added), true) =
            (self.items(view), self.items(added), is_ordered && !self.is_in_loop())
        {
            items.extend(added);
            let longer = self.terms.make(head, &items);
            self.set_contents(container, longer);
            return true;
        }
        if self.is_sure(more, 0, true) {
            self.fill(container)
        } else {
            self.grow(container)
        }
        false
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
            Head::Members => {
                (count <= 1 || self.are_distinct(self.terms.arguments(view))).then_some(count)
            }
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

    /// Whether no two of some terms can be equal.
    fn are_distinct(&self, items: &[Term]) -> bool {
        (0..items.len()).all(|index| {
            matches!(
                self.terms.as_constant(items[index]),
                Some(Constant::Int(_) | Constant::Str(_))
            ) && !items[..index].contains(&items[index])
        })
    }

    pub(super) fn length(&mut self, object: Term) -> Term {
        let view = self.view(object);
        match self.known_length(view) {
            Some(length) => self.terms.int(length as i64),
            None => self.terms.make(Head::Length, &[view]),
        }
    }

    /// Notes that an operation worked which `None` does not allow.
    pub(super) fn assume_present(&mut self, object: Term) -> Outcome {
        let is_none = self.identical(object, Term::NONE);
        self.assume(is_none, false)
    }

    fn attribute_key(&mut self, object: Term, name: WordId) -> Term {
        self.terms.make(Head::Attribute(name, is_in_capitals(self.text(name))), &[object])
    }

    pub(super) fn attribute(&mut self, object: Term, name: WordId, kind: Kind) -> Term {
        let key = self.attribute_key(object, name);
        self.load(key, kind)
    }

    /// Any other object may be this one, so the attribute is forgotten for them all.
    pub(super) fn set_attribute(
        &mut self,
        object: Option<Term>,
        name: WordId,
        value: Option<Term>,
    ) {
        self.forget(|this, head, arguments, _| match *head {
            Head::Attribute(other, _) => other == name,
            Head::Answer(is_kept) => {
                !is_kept
                    && (!this.is_likely()
                        || object.is_some_and(|it| {
                            arguments.iter().any(|&part| this.terms.contains(part, it))
                        }))
            }
            _ => false,
        });
        if let Some(object) = object {
            let key = self.attribute_key(object, name);
            self.touch(key);
            self.assign(key, value);
        }
    }

    fn assign(&mut self, key: Term, value: Option<Term>) {
        // A computed value may hold the old one, and would grow in each round of a loop.
        let is_simple = |&value: &Term| self.terms.weight(value) <= 1 || !self.is_in_loop();
        if let Some(value) = value.filter(is_simple) {
            self.state.store.heap.insert(key, value);
        }
    }

    fn item_key(&mut self, object: Term, key: Term) -> Term {
        let pair = [self.view(object), key];
        self.terms.make(Head::Item, &pair)
    }

    /// The item, and whether it is sure to exist.
    pub(super) fn item(&mut self, object: Term, key: Term) -> (Term, bool) {
        let view = self.view(object);
        let index = self.terms.as_int(key).and_then(|index| match usize::try_from(index) {
            Ok(index) => Some(index),
            Err(_) => {
                self.known_length(view)?.checked_sub(usize::try_from(index.unsigned_abs()).ok()?)
            }
        });
        if let Some(item) = index.and_then(|index| self.known_item(view, index)) {
            return (item, true);
        }
        let key = self.item_key(object, key);
        (self.state.store.heap.get(key).unwrap_or(key), false)
    }

    pub(super) fn set_item(&mut self, object: Term, key: Term, value: Term) {
        // Assigning to a slice can empty a list.
        if *self.terms.head(key) == Head::Slice
            || matches!(self.terms.as_constant(key), Some(Constant::Slice(_)))
        {
            return self.change(object);
        }
        self.fill(object);
        if self.terms.as_constant(key).is_some() {
            let key = self.item_key(object, key);
            self.assign(key, Some(value));
        }
    }
}
