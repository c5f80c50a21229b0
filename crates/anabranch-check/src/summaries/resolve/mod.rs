//! Answers questions about the checked file's values, by evaluating expressions over summaries.
//!
//! Each question starts with the same fuel, and its answer does not depend on what was asked
//! before. When the fuel runs out the rest is unknown.

mod calls;
mod changes;
mod domains;
mod earlier;
mod enumerations;
mod fold;
mod lineage;
mod managers;
mod members;
mod memo;
mod names;
mod overrides;
mod procedures;
mod returning;
mod types;
mod versions;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use anabranch_ir::{Constant, Front, Inst, Op, PythonVersion, Value};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

pub(crate) use self::changes::{Changes, Target};
pub(crate) use self::earlier::Moment;
use self::enumerations::Enumeration;
use self::memo::Memo;
pub(crate) use self::returning::Way;
pub(crate) use self::versions::compare_version;
use super::extract::Reader;
use super::model::{Attributes, Behaviour, FileFacts, Head, Summary};
use super::object::{Callable, Frame, ModuleRef, Wrapping};
use super::{Call, Def, Expr, ModuleId, Object, Objects, Project, Word, library};
use crate::flow::{ScopeId, Scopes};
use crate::report::{Settings, Versions};

/// How many expressions one question may evaluate. That also bounds its recursion.
const FUEL: u32 = 600;
const MAX_DEPTH: u32 = 96;

/// A value with more alternatives than this is unknown.
const MAX_OBJECTS: usize = 64;

/// The answer to a question that may have no sure one. They are ordered from no to yes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Answer {
    No,
    Unknown,
    Yes,
}

pub(crate) struct Resolver<'a> {
    pub(crate) scopes: Scopes<'a>,
    pub(crate) settings: &'a Settings,
    pub(crate) versions: Versions,
    pub(crate) project: &'a dyn Project,
    pub(crate) module: ModuleId,
    /// What a callee is called matters more than what it does. So a decorated definition stands
    /// for itself, and no member of the library for another.
    pub(crate) wants_names: bool,
    own: Summary,
    loaded: RefCell<FxHashMap<ModuleRef, Option<Arc<Summary>>>>,
    bound_names: Memo<(ModuleRef, Word), Result<Objects, Answer>>,
    declared: Memo<(ModuleRef, Word), Objects>,
    lineages: Memo<Def, Rc<[Object]>>,
    enumerations: Memo<Def, Rc<Enumeration>>,
}

/// One question.
struct Query<'q, 'a> {
    resolver: &'q Resolver<'a>,
    fuel: u32,
    depth: u32,
    deepest: u32,
    /// How often it has run out of fuel or depth, or has come round in a circle.
    cuts: u32,
    /// How many answers that may be remembered are being worked out, one within another.
    nesting: u32,
    /// The names being looked up, each with the nesting at its start.
    open: Vec<((ModuleRef, Word), u32)>,
    /// Without one, the checked module has been imported.
    moment: Option<Moment<'q>>,
}

fn one(object: Object) -> Objects {
    smallvec![object]
}

fn unknown() -> Objects {
    one(Object::Unknown)
}

impl<'a> Resolver<'a> {
    pub(crate) fn new(
        scopes: Scopes<'a>,
        settings: &'a Settings,
        (project, module): (&'a dyn Project, ModuleId),
    ) -> Self {
        let (own, info) = (Summary::unfilled(&scopes), &scopes.function(ScopeId::TOP).info);
        let is_exact =
            info.front == Front::Bytecode || info.python_version != PythonVersion::NEWEST;
        let versions = settings.versions.unwrap_or_else(|| {
            if is_exact {
                [info.python_version].into_iter().collect()
            } else {
                Versions::MAINTAINED
            }
        });
        Self {
            scopes,
            settings,
            versions,
            project,
            module,
            wants_names: false,
            own,
            loaded: RefCell::default(),
            bound_names: Memo::default(),
            declared: Memo::default(),
            lineages: Memo::default(),
            enumerations: Memo::default(),
        }
    }

    fn query(&self) -> Query<'_, 'a> {
        Query {
            resolver: self,
            fuel: FUEL,
            depth: 0,
            deepest: 0,
            cuts: 0,
            nesting: 0,
            open: Vec::new(),
            moment: None,
        }
    }

    pub(crate) fn def(&self, scope: ScopeId) -> Def {
        Def { module: ModuleRef::Project(self.module), scope }
    }

    fn is_own(&self, module: ModuleRef) -> bool {
        module == ModuleRef::Project(self.module)
    }

    fn summary(&self, module: ModuleRef) -> Option<Arc<Summary>> {
        let load = || match module {
            ModuleRef::Project(id) => self.project.summary(id),
            ModuleRef::Library(name) => Some(library::summary(name)),
        };
        self.loaded.borrow_mut().entry(module).or_insert_with(load).clone()
    }

    fn try_head(&self, def: Def) -> Option<Arc<Head>> {
        if self.is_own(def.module) {
            return Some(self.own.fill_head(&self.scopes, def.scope).clone());
        }
        self.summary(def.module)?.scopes.get(def.scope.index())?.head.get().cloned()
    }

    pub(crate) fn head(&self, def: Def) -> Arc<Head> {
        self.try_head(def).unwrap_or_default()
    }

    fn behaviour(&self, def: Def) -> Arc<Behaviour> {
        if self.is_own(def.module) {
            return self.own.fill_behaviour(&self.scopes, def.scope).clone();
        }
        let known = self
            .summary(def.module)
            .and_then(|it| it.scopes.get(def.scope.index())?.behaviour.get().cloned());
        known.unwrap_or_else(|| Behaviour::unknown().into())
    }

    fn attributes(&self, class: Def) -> Option<Arc<Attributes>> {
        if self.is_own(class.module) {
            return Some(self.own.fill_attributes(&self.scopes, class.scope).clone());
        }
        self.summary(class.module)?.scopes.get(class.scope.index())?.attributes.get().cloned()
    }

    /// Whether a file's facts pass a test. The library's table has none.
    fn has_fact(&self, module: ModuleRef, test: impl FnOnce(&FileFacts) -> bool) -> bool {
        if self.is_own(module) {
            return test(self.own.fill_facts(&self.scopes));
        }
        self.summary(module).is_some_and(|summary| summary.facts.get().is_some_and(|it| test(it)))
    }

    fn module_name(&self, module: ModuleRef) -> Word {
        match module {
            ModuleRef::Project(id) => self.project.name(id),
            ModuleRef::Library(name) => name.into(),
        }
    }

    /// The module and the qualified name of a function or a class of the library.
    pub(crate) fn library_name(&self, def: Def) -> Option<(&'static str, Word)> {
        let ModuleRef::Library(module) = def.module else { return None };
        Some((module, self.head(def).qualname.clone()))
    }

    /// A class or a member of an enumeration, as Python writes it.
    pub(crate) fn describe(&self, object: &Object) -> Option<String> {
        match object {
            Object::Constant(constant) => Some(constant.to_string()),
            &Object::Class(class) => Some(self.head(class).name().to_owned()),
            Object::Member(class, name) => Some(format!("{}.{name}", self.head(*class).name())),
            _ => None,
        }
    }

    fn is_library(&self, def: Def, module: &str, name: &str) -> bool {
        matches!(def.module, ModuleRef::Library(it) if it == module)
            && *self.head(def).qualname == *name
    }

    pub(crate) fn expr(&self, scope: ScopeId, value: Value) -> Expr {
        Reader::new(&self.scopes, scope).value(value)
    }

    /// What an expression of one of the file's scopes can be.
    pub(crate) fn evaluate(&self, scope: ScopeId, expr: &Expr) -> Objects {
        self.query().evaluate(expr, &Frame::of(self.def(scope)))
    }

    pub(crate) fn objects(&self, scope: ScopeId, value: Value) -> Objects {
        self.evaluate(scope, &self.expr(scope, value))
    }

    /// A call of the file, with its operands numbered so that answers can refer to them.
    pub(crate) fn call_site(&self, scope: ScopeId, inst: Inst) -> Arc<Call> {
        let function = self.scopes.function(scope);
        let mut reader = Reader::new(&self.scopes, scope);
        reader.reads_annotations = self.wants_names;
        let mut call = reader.call(inst);
        let callee = function.defining_inst(function.operands(inst)[0]).map(|it| function.op(it));
        if let (Expr::Attribute(receiver, _), Some(Op::GetAttr(_))) = (&mut call.callee, callee) {
            *receiver = Expr::Operand(0, receiver.clone()).into();
        }
        for (number, argument) in (1..).zip(&mut call.arguments) {
            *argument = Expr::Operand(number, std::mem::replace(argument, Expr::Unknown).into());
        }
        call.into()
    }
}

impl Query<'_, '_> {
    /// Runs one step of a recursion, or gives `otherwise` if the question has had its share.
    fn step<T>(&mut self, otherwise: T, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.fuel == 0 || self.depth == MAX_DEPTH {
            self.cuts += 1;
            return otherwise;
        }
        (self.fuel, self.depth) = (self.fuel - 1, self.depth + 1);
        self.deepest = self.deepest.max(self.depth);
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn union<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut evaluate: impl FnMut(&mut Self, T) -> Objects,
    ) -> Objects {
        let mut all = Objects::new();
        for item in items {
            let objects = evaluate(self, item);
            if all.is_empty() && objects.len() == 1 {
                all = objects;
                continue;
            }
            for object in objects {
                if !all.contains(&object) {
                    all.push(object);
                }
            }
            if all.len() > MAX_OBJECTS {
                return unknown();
            }
        }
        all
    }

    /// The one thing that an expression can be.
    fn only(&mut self, expr: &Expr, frame: &Arc<Frame>) -> Object {
        let mut objects = self.evaluate(expr, frame);
        objects.pop().filter(|_| objects.is_empty()).unwrap_or(Object::Unknown)
    }

    fn evaluate(&mut self, expr: &Expr, frame: &Arc<Frame>) -> Objects {
        match expr {
            Expr::Constant(constant) => one(Object::Constant(constant.clone())),
            _ => self.step(unknown(), |this| this.evaluate_compound(expr, frame)),
        }
    }

    fn evaluate_compound(&mut self, expr: &Expr, frame: &Arc<Frame>) -> Objects {
        let def = |scope| Def { scope, ..frame.def };
        match expr {
            Expr::Unknown | Expr::Constant(_) => unknown(),
            Expr::Known(objects) => objects.iter().cloned().collect(),
            Expr::Operand(_, inner) => self.evaluate(inner, frame),
            Expr::Choice(alternatives) => {
                self.union(alternatives.iter(), |this, it| this.evaluate(it, frame))
            }
            &Expr::Parameter(index) => self.parameter(index.into(), frame),
            Expr::Global(name) => self.global(frame.def.module, name),
            Expr::Outer(scope, name) => match self.resolver.head(def(*scope)).names.get(name) {
                Some(value) => self.evaluate(value, &enclosing(frame, *scope)),
                None => unknown(),
            },
            Expr::Import(level, name) => one(self.import(frame.def.module, *level, name)),
            Expr::Attribute(object, name) => {
                let objects = self.evaluate(object, frame);
                self.attribute_of_any(objects, name)
            }
            Expr::Call(call) => self.call(call, frame),
            Expr::Await(awaited) => {
                let objects = self.evaluate(awaited, frame);
                self.union(objects, |this, object| match object {
                    Object::Suspended(frame) => this.results(&frame),
                    _ => unknown(),
                })
            }
            &Expr::Function(scope) => {
                let outer = frame.call.is_some().then(|| frame.clone());
                let callable =
                    Callable { def: def(scope), wrapping: Wrapping::Plain, outer, receiver: None };
                one(Object::Function(callable.into()))
            }
            &Expr::Class(scope) => one(Object::Class(def(scope))),
            Expr::Display(kind, items) => {
                let mut item = |item| match self.only(item, frame).changed() {
                    Object::Function(_) | Object::Pending => Object::Unknown,
                    object => object,
                };
                one(Object::Display(
                    *kind,
                    items.as_ref().map(|it| it.iter().map(&mut item).collect()),
                ))
            }
            Expr::Item(pair) => {
                let (objects, key) = (self.evaluate(&pair[0], frame), &pair[1]);
                self.union(objects, |this, object| this.item(object, key, frame))
            }
            Expr::Each(iterable) => match self.only(iterable, frame) {
                Object::Instance { class, .. }
                    if self.resolver.is_library(class, "builtins", "range") =>
                {
                    self.declared("int", frame.def)
                }
                object => {
                    object.items().map_or_else(unknown, |items| self.union(items, |_, it| one(it)))
                }
            },
            Expr::Sum(pair) => {
                let [a, b] = [0, 1].map(|side| self.only(&pair[side], frame));
                let kind =
                    if let Object::Display(kind, _) = a { kind } else { super::Container::Tuple };
                let items = a.items().zip(b.items()).map(|(a, b)| [a, b].concat().into());
                one(if items.is_some() { Object::Display(kind, items) } else { Object::Unknown })
            }
            Expr::Union(pair) => self.union_type(&pair[..], frame),
            Expr::Declared(text) => self.declared(text, frame.def),
            Expr::Prefix(..) | Expr::Not(_) | Expr::Test(..) => self.test(expr, frame),
        }
    }

    fn item(&mut self, object: Object, key: &Expr, frame: &Arc<Frame>) -> Objects {
        match (&object, key) {
            (Object::Class(_) | Object::Foreign { is_library: true, .. }, _) => {
                self.subscript(object, key, frame)
            }
            (Object::Version(_), &Expr::Constant(Constant::Int(index @ 0..=2))) => {
                one(Object::Version(super::VersionPart::Item(index as u8)))
            }
            (Object::Display(kind, _), _) if !kind.is_ordered() => unknown(),
            (_, &Expr::Constant(Constant::Int(index @ 0..))) => one(object
                .items()
                .and_then(|it| it.get(index as usize).cloned())
                .unwrap_or(Object::Unknown)),
            _ => unknown(),
        }
    }

    /// Where a function's defaults and decorators, and a class's bases, are evaluated.
    fn frame_around(&self, frame: &Arc<Frame>) -> Arc<Frame> {
        enclosing(frame, self.resolver.head(frame.def).parent.unwrap_or(ScopeId::TOP))
    }
}

/// The frame of a scope around this one: that of the call which made the closure, if it is known.
fn enclosing(frame: &Arc<Frame>, scope: ScopeId) -> Arc<Frame> {
    let mut outer = std::iter::successors(frame.outer.as_ref(), |frame| frame.outer.as_ref());
    outer
        .find(|it| it.def.scope == scope)
        .cloned()
        .unwrap_or_else(|| Frame::of(Def { scope, ..frame.def }))
}
