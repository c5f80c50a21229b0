//! The order in which a class and its bases are searched, which is Python's C3 linearisation.

use std::rc::Rc;

use super::{Answer, Query};
use crate::flow::ScopeId;
use crate::summaries::object::Frame;
use crate::summaries::{Def, Object, Trait};

pub(super) fn as_class(object: &Object) -> Option<Def> {
    if let Object::Class(class) = *object { Some(class) } else { None }
}

impl Query<'_, '_> {
    /// A class and its bases, in the order in which attributes are looked up.
    pub(super) fn lineage(&mut self, class: Def) -> Rc<[Object]> {
        self.remember(&self.resolver.lineages, class, |this| this.linearise(class).into())
    }

    fn linearise(&mut self, class: Def) -> Vec<Object> {
        let head = self.resolver.head(class);
        let inherited = |base| {
            let around = Frame::of(Def { scope: head.parent.unwrap_or(ScopeId::TOP), ..class });
            match self.only(base, &around) {
                Object::Class(base) if base != class => {
                    self.step([Object::Unknown].into(), |it| it.lineage(base))
                }
                base @ Object::Foreign { .. } => [base].into(),
                _ => [Object::Unknown].into(),
            }
        };
        let lineages: Vec<Rc<[Object]>> = head.bases.iter().map(inherited).collect();
        let mut all = vec![Object::Class(class)];
        merge(lineages.iter().map(|it| &**it).collect(), &mut all);
        // Every class derives from `object`, though few say so.
        let is_root = |it| self.resolver.is_library(it, "builtins", "object");
        all.sort_by_key(|it| as_class(it).is_some_and(is_root));
        all
    }

    pub(super) fn is_subclass(&mut self, class: Def, base: Def) -> Answer {
        let lineage = self.lineage(class);
        match lineage.contains(&Object::Class(base))
            || self.resolver.is_library(base, "builtins", "object")
        {
            true => Answer::Yes,
            false if lineage.iter().all(|it| as_class(it).is_some()) => Answer::No,
            false => Answer::Unknown,
        }
    }

    pub(super) fn class_is(&mut self, class: Def, it: Trait) -> bool {
        self.lineage(class)
            .iter()
            .filter_map(as_class)
            .any(|class| self.resolver.head(class).is(it))
    }
}

/// Takes, again and again, the first head that is in no tail. No two unknown classes are the same.
fn merge(mut lineages: Vec<&[Object]>, all: &mut Vec<Object>) {
    while !lineages.is_empty() {
        let is_free = |head: &Object| {
            *head == Object::Unknown
                || lineages.iter().all(|it| it[0] == *head || !it.contains(head))
        };
        // With none free, Python refuses the class.
        let chosen = lineages.iter().position(|it| is_free(&it[0])).unwrap_or(0);
        let next = &lineages[chosen][0];
        for (index, lineage) in lineages.iter_mut().enumerate() {
            if index == chosen || (lineage[0] == *next && *next != Object::Unknown) {
                *lineage = &lineage[1..];
            }
        }
        lineages.retain(|it| !it.is_empty());
        all.push(next.clone());
    }
}
