//! What a summary holds. It has no positions, so an edit that only moves code leaves it equal.

use std::sync::{Arc, OnceLock};

use anabranch_ir::{Execution, FunctionKind, ParameterKind};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::expr::{Expr, Word};
use super::object::Wrapping;
use crate::flow::ScopeId;
use crate::flow::patterns::Resizing;

/// What one module defines, and what its functions do. It is made from that module's file alone.
///
/// The file being checked fills in the parts of its own summary as it needs them.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub(super) scopes: Vec<Parts>,
    pub(super) facts: OnceLock<Arc<FileFacts>>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Parts {
    pub(super) head: OnceLock<Arc<Head>>,
    pub(super) behaviour: OnceLock<Arc<Behaviour>>,
    pub(super) attributes: OnceLock<Arc<Attributes>>,
}

/// What a module, a class or a function declares.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Head {
    pub(crate) qualname: Word,
    pub(super) kind: FunctionKind,
    pub(super) execution: Execution,
    pub(super) parent: Option<ScopeId>,
    /// The class of a method.
    pub(super) class: Option<ScopeId>,
    /// The namespace of a module or a class, or the variables that a function's closures see.
    pub(super) names: FxHashMap<Word, Expr>,
    /// The classes that a class or a function defines, for the annotations that name them.
    pub(super) local_classes: Vec<(Word, ScopeId)>,
    /// The names that a class with bases gives another of its names' values, each with that other.
    pub(super) aliases: FxHashMap<Word, Word>,
    /// The values of the names that such a class both annotates and assigns.
    pub(super) annotated_values: FxHashMap<Word, Expr>,
    pub(super) star_imports: Vec<Expr>,
    /// For a function or a class that some of those come after, the first of them.
    pub(super) later_stars: FxHashMap<Word, usize>,
    /// These, the decorators and the defaults are expressions of the parent.
    pub(super) bases: Vec<Expr>,
    pub(super) decorators: Vec<Expr>,
    pub(crate) parameters: Vec<Parameter>,
    pub(super) result_label: Option<Word>,
    pub(super) traits: Traits,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Parameter {
    pub(crate) name: Word,
    pub(super) kind: ParameterKind,
    pub(super) default: Option<Expr>,
    pub(super) label: Option<Word>,
}

/// What the methods of a class assign to each attribute of `self`.
pub(super) type Attributes = FxHashMap<Word, Vec<(ScopeId, Expr)>>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Behaviour {
    /// The ways to return. Together they cover every one.
    pub(super) outcomes: Vec<Outcome>,
    /// For a generator, the ways to return after an exception is thrown into it.
    pub(super) recoveries: Vec<Outcome>,
    pub(super) effects: Effects,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Outcome {
    pub(super) conditions: Vec<(Expr, bool)>,
    /// Calls that have to return, the latest first.
    pub(super) calls: Vec<Expr>,
    /// Managers that have to swallow an exception.
    pub(super) swallowers: Vec<Expr>,
    pub(super) result: Expr,
}

impl Behaviour {
    /// Most lists have one item, and a project has summaries of many thousands of functions.
    pub(super) fn shrunk(mut self) -> Self {
        let Effects { calls, assigned_attributes, resized, raised, .. } = &mut self.effects;
        [calls, raised].into_iter().for_each(Vec::shrink_to_fit);
        assigned_attributes.shrink_to_fit();
        resized.shrink_to_fit();
        self.outcomes.shrink_to_fit();
        for outcome in &mut self.outcomes {
            outcome.conditions.shrink_to_fit();
            outcome.calls.shrink_to_fit();
        }
        self
    }
}

impl Outcome {
    pub(super) fn of(result: Expr) -> Self {
        Self { conditions: Vec::new(), calls: Vec::new(), swallowers: Vec::new(), result }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Effects {
    /// It does more than is listed.
    pub(super) is_opaque: bool,
    pub(super) calls: Vec<Expr>,
    pub(super) assigned_attributes: Vec<(Expr, Word)>,
    pub(super) assigned_globals: Vec<Word>,
    pub(super) resized: Vec<(Expr, Resizing)>,
    /// What it raises, and the classes of what its operations usually do.
    pub(super) raised: Vec<Expr>,
}

/// What any function of a file does to names that others see.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct FileFacts {
    /// The globals that functions assign.
    pub(super) assigned_globals: FxHashSet<Word>,
    /// The globals that are used in a way that could change a container.
    pub(super) shared_globals: FxHashSet<Word>,
    /// The attributes that are assigned anywhere but on `self` in a constructor.
    pub(super) assigned_attributes: FxHashSet<Word>,
    /// Those of them that are assigned on something imported.
    pub(super) planted: FxHashSet<Word>,
    /// The attributes that may hide a method, each with the classes whose constructors assign it.
    pub(super) initialised: FxHashMap<Word, SmallVec<[ScopeId; 2]>>,
    /// The globals and attributes that hold a container which is changed.
    pub(super) resized: FxHashSet<Word>,
    /// Code can define globals that no assignment shows.
    pub(super) defines_any_name: bool,
}

/// A fact about a function or a class that its behaviour does not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trait {
    /// Its body stands for one that a subclass or a compiled module supplies.
    Placeholder,
    /// Its first parameter is `self` or `cls`.
    Method,
    /// Its first parameter is a class, on whatever it is called.
    ClassMethod,
    /// It is a placeholder that only a type checker sees.
    Stub,
    HasMetaclass,
    /// It gives the same answer while its arguments stay the same.
    Pure,
    /// It is meant to give another answer each time.
    Varies,
    /// It uses up an iterator that it is given.
    Consumes,
    /// As a manager, it is there to catch what the last statement raises.
    Expects,
    /// As a manager, it swallows what the managers that are put on it do.
    Stack,
    /// Its instances have a length, and are true if they have an item.
    Sized,
    Immutable,
    /// Every supported version has this module, on every platform.
    Everywhere,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Traits {
    bits: u16,
    /// What it makes of a function that it decorates.
    pub(super) wrapping: Option<Wrapping>,
}

impl Traits {
    pub(super) fn set(&mut self, it: Trait, holds: bool) {
        self.bits |= u16::from(holds) << it as u16;
    }
}

impl Head {
    pub(crate) fn is(&self, it: Trait) -> bool {
        self.traits.bits & 1 << it as u16 != 0
    }

    pub(super) fn name(&self) -> &str {
        self.qualname.rsplit('.').next().unwrap_or_default()
    }
}

pub(super) fn is_constructor(name: &str) -> bool {
    matches!(name, "__init__" | "__new__" | "__post_init__")
}
