//! Makes Python objects of any tree of regions, without recursion.

use anabranch::graph::regions::{Flag, Language, Purpose, Region, Sequence, Test, Tree};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

pub(super) type Object<'py> = PyResult<Bound<'py, PyAny>>;

/// The objects for what one language's regions hold. One without loops over items, handlers or
/// managers needs only the first two.
pub(super) trait Parts<'py, L: Language> {
    fn leaf(&self, classes: &Bound<'py, PyAny>, leaf: &L::Leaf, stops: bool) -> Object<'py>;

    fn condition(&self, classes: &Bound<'py, PyAny>, condition: &L::Condition) -> Object<'py>;

    fn iteration(&self, _: &Bound<'py, PyAny>, _: &L::Iteration) -> Object<'py> {
        unreachable!("the language has none")
    }

    fn catch(&self, _: &Bound<'py, PyAny>, _: &L::Catch) -> Object<'py> {
        unreachable!("the language has none")
    }

    fn manager(&self, _: &Bound<'py, PyAny>, _: &L::Manager) -> Object<'py> {
        unreachable!("the language has none")
    }
}

pub(super) struct Maker<'a, 'py> {
    /// Has an attribute to call for each kind of region, as `anabranch._regions` does.
    classes: &'a Bound<'py, PyAny>,
    flags: Vec<Bound<'py, PyAny>>,
    /// What knows the regions' interfaces.
    owner: Option<&'a Bound<'py, PyAny>>,
    /// The objects of the regions that follow, the nearest last.
    made: Vec<Bound<'py, PyAny>>,
}

pub(super) fn flag<'py, L: Language>(
    classes: &Bound<'py, PyAny>,
    tree: &Tree<L>,
    flag: Flag,
) -> Object<'py> {
    let info = tree.flags[flag.0 as usize];
    let purpose = match info.purpose {
        Purpose::Condition => "condition",
        Purpose::Entry => "entry",
        Purpose::Skip => "skip",
        Purpose::Break => "break",
        Purpose::Return => "return",
    };
    classes.call_method1(intern!(classes.py(), "Flag"), (flag.0, purpose, info.is_boolean))
}

impl<'a, 'py> Maker<'a, 'py> {
    pub(super) fn new<L: Language>(
        classes: &'a Bound<'py, PyAny>,
        tree: &Tree<L>,
        owner: Option<&'a Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        let flags = (0..tree.flags.len() as u32).map(|it| flag(classes, tree, Flag(it)));
        Ok(Self { classes, flags: flags.collect::<PyResult<_>>()?, owner, made: Vec::new() })
    }

    pub(super) fn body<L: Language>(
        mut self,
        tree: &Tree<L>,
        parts: &impl Parts<'py, L>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (mut regions, mut compounds) = (Vec::new(), 0);
        tree.body.walk(&mut |region| {
            regions.push((region, compounds));
            compounds += usize::from(region.sequences().next().is_some());
        });
        for (region, number) in regions.into_iter().rev() {
            let object = self.region(region, number, parts)?;
            self.made.push(object);
        }
        self.sequence(&tree.body)
    }

    fn sequence<L: Language>(&mut self, sequence: &Sequence<L>) -> PyResult<Bound<'py, PyTuple>> {
        let start = self.made.len() - sequence.len();
        PyTuple::new(self.classes.py(), self.made.drain(start..).rev())
    }

    fn region<L: Language>(
        &mut self,
        region: &Region<L>,
        number: usize,
        parts: &impl Parts<'py, L>,
    ) -> Object<'py> {
        let (classes, py, owner) = (self.classes, self.classes.py(), self.owner);
        match region {
            Region::Leaf(leaf) => parts.leaf(classes, leaf, false),
            Region::Stop(leaf) => parts.leaf(classes, leaf, true),
            &Region::Set(flag, value) => {
                classes.call_method1(intern!(py, "SetFlag"), (&self.flags[flag.0 as usize], value))
            }
            Region::If(it) => {
                let test = self.test(&it.test, parts)?;
                let (then, orelse) = (self.sequence(&it.then)?, self.sequence(&it.orelse)?);
                classes.call_method1(intern!(py, "If"), (owner, number, test, then, orelse))
            }
            Region::While(it) => {
                let (header, test) = match &it.test {
                    Some(Test::After(code, test)) => (self.sequence(code)?, Some(&**test)),
                    test => (PyTuple::empty(py), test.as_ref()),
                };
                let test = test.map(|test| self.test(test, parts)).transpose()?;
                let (body, orelse) = (self.sequence(&it.body)?, self.sequence(&it.orelse)?);
                let fields = (owner, number, header, test, body, orelse);
                classes.call_method1(intern!(py, "While"), fields)
            }
            Region::For(it) => {
                let next = parts.iteration(classes, &it.iteration)?;
                let (body, orelse) = (self.sequence(&it.body)?, self.sequence(&it.orelse)?);
                let until = it.until.map(|flag| &self.flags[flag.0 as usize]);
                classes.call_method1(intern!(py, "For"), (owner, number, next, body, orelse, until))
            }
            Region::Try(it) => {
                let body = self.sequence(&it.body)?;
                let catch = it.catch.as_ref().map(|it| parts.catch(classes, it)).transpose()?;
                let handler = it.handler.as_ref().map(|it| self.sequence(it)).transpose()?;
                let orelse = self.sequence(&it.orelse)?;
                let finalbody = it.finalbody.as_ref().map(|it| self.sequence(it)).transpose()?;
                let fields = (owner, number, body, catch, handler, orelse, finalbody);
                classes.call_method1(intern!(py, "Try"), fields)
            }
            Region::With(it) => {
                let manager = parts.manager(classes, &it.manager)?;
                let fields = (owner, number, manager, self.sequence(&it.body)?);
                classes.call_method1(intern!(py, "With"), fields)
            }
            Region::Break => classes.call_method0(intern!(py, "Break")),
            Region::Continue => classes.call_method0(intern!(py, "Continue")),
            Region::Reraise => classes.call_method0(intern!(py, "Reraise")),
            Region::Goto(_) | Region::Label(_) => unreachable!("jumps have been removed"),
        }
    }

    fn test<L: Language>(&self, test: &Test<L>, parts: &impl Parts<'py, L>) -> Object<'py> {
        let (classes, py) = (self.classes, self.classes.py());
        match test {
            Test::Condition(condition) => parts.condition(classes, condition),
            &Test::Flag(flag, value) => {
                classes.call_method1(intern!(py, "FlagIs"), (&self.flags[flag.0 as usize], value))
            }
            Test::Not(inner) => {
                classes.call_method1(intern!(py, "Not"), (self.test(inner, parts)?,))
            }
            Test::All(all) => {
                let all = all.iter().map(|it| self.test(it, parts));
                classes.call_method1("And", (all.collect::<PyResult<Vec<_>>>()?,))
            }
            _ => unreachable!("tests have been spelled out"),
        }
    }
}
