//! Attributes of classes and of their instances.

use anabranch_ir::Constant;

use super::lineage::as_class;
use super::{Answer, Query, Resolver, one, unknown};
use crate::flow::ScopeId;
use crate::summaries::object::{Callable, Frame, ModuleRef, Wrapping};
use crate::summaries::{Call, Container, Def, Expr, Object, Objects, Trait, VersionPart, Word};

impl Resolver<'_> {
    pub(crate) fn is_subclass(&self, class: Def, base: Def) -> Answer {
        self.query().is_subclass(class, base)
    }

    /// Whether a function of the file is a method that the code of a base class may call.
    pub(crate) fn may_override(&self, scope: ScopeId) -> bool {
        let head = self.head(self.def(scope));
        let may_have_it = |base: &Object| match as_class(base) {
            Some(base @ Def { module: ModuleRef::Project(_), .. }) => {
                self.head(base).names.contains_key(head.name())
            }
            Some(base) => {
                !matches!(&*self.head(base).qualname, "object" | "Generic" | "ABC" | "TestCase")
            }
            None => true,
        };
        head.class.is_some_and(|class| {
            self.query().lineage(self.def(class)).iter().skip(1).any(may_have_it)
        })
    }

    /// Whether a class or one of its bases has a trait.
    pub(crate) fn class_is(&self, class: Def, it: Trait) -> bool {
        self.query().class_is(class, it)
    }

    /// Whether no code but constructors assigns an attribute of these objects, or resizes it.
    pub(crate) fn is_frozen(&self, objects: &[Object], name: &Word) -> bool {
        let is_changed = |module| {
            self.has_fact(module, |it| {
                it.assigned_attributes.contains(name) || it.resized.contains(name)
            })
        };
        let is_frozen = |object: &Object| match *object {
            Object::Module(module) => !self.has_fact(module, |it| {
                it.assigned_globals.contains(name) || it.resized.contains(name)
            }),
            Object::Class(class) | Object::Subclass(class) | Object::Instance { class, .. } => {
                let lineage = self.query().lineage(class);
                let classes = || lineage.iter().filter_map(as_class);
                let is_data = |it: Def| {
                    self.head(it)
                        .names
                        .get(name)
                        .map(|it| matches!(it, Expr::Constant(_) | Expr::Declared(_)))
                };
                let is_set = |it| {
                    self.attributes(it).is_some_and(|attributes| attributes.contains_key(name))
                };
                classes().find_map(is_data).unwrap_or_else(|| classes().any(is_set))
                    && !classes().any(|it| is_changed(it.module))
            }
            _ => false,
        };
        !objects.is_empty()
            && objects.iter().all(is_frozen)
            && !is_changed(ModuleRef::Project(self.module))
    }

    /// Whether each of these is a class that assigns a name in its own body.
    pub(crate) fn has_attribute(&self, objects: &[Object], name: &str) -> bool {
        let has_it = |class| {
            self.head(class).names.get(name).is_some_and(|it| !matches!(it, Expr::Declared(_)))
        };
        !objects.is_empty() && objects.iter().all(|it| as_class(it).is_some_and(has_it))
    }

    /// Whether an object's class has code that runs when one of its attributes is assigned.
    pub(crate) fn intercepts(&self, object: &Object, name: &str) -> bool {
        let &Object::Instance { class, .. } = object else { return false };
        self.query().lineage(class).iter().filter_map(as_class).any(|class| {
            let names = &self.head(class).names;
            names.contains_key("__setattr__")
                || names.contains_key("__getattribute__")
                || names.get(name).is_some_and(|it| it.any(&mut |it| matches!(it, Expr::Call(_))))
        })
    }

    /// Whether a class is an exception whose constructor takes any positional arguments.
    pub(crate) fn has_plain_exception_constructor(&self, class: Def) -> bool {
        let is_plain = |it: &Object| {
            as_class(it).is_some_and(|it| {
                let names = &self.head(it).names;
                let is_built_in = it.module == ModuleRef::Library("builtins");
                let is_own = matches!(it.module, ModuleRef::Project(_));
                (is_built_in || is_own)
                    && !names.contains_key("__init__")
                    && !names.contains_key("__new__")
            })
        };
        let lineage = self.query().lineage(class);
        lineage.split_last().is_some_and(|(root, others)| {
            as_class(root).is_some_and(|it| self.is_library(it, "builtins", "BaseException"))
                && others.iter().all(is_plain)
        })
    }

    /// The built-in container that an object is, or whose iteration it inherits.
    pub(crate) fn container(&self, object: &Object) -> Option<Container> {
        let class = match *object {
            Object::Display(kind, _) => return Some(kind),
            Object::Instance { class, .. } => class,
            _ => return None,
        };
        let lineage = self.query().lineage(class);
        let mut inherited = lineage
            .iter()
            .filter_map(as_class)
            .take_while(|&it| !self.head(it).names.contains_key("__iter__"));
        inherited.find_map(|class| {
            Container::ALL.into_iter().find(|it| self.is_library(class, "builtins", it.class()))
        })
    }

    /// Whether a class of the project gives an object a method.
    pub(crate) fn has_own_method(&self, object: &Object, name: &str) -> bool {
        let &Object::Instance { class, .. } = object else { return false };
        let has_it =
            |it: Def| !self.is_of_the_library(it) && self.head(it).names.contains_key(name);
        self.query().lineage(class).iter().filter_map(as_class).any(has_it)
    }

    /// Whether an object is true, unless it is of a subclass that says otherwise.
    pub(crate) fn is_plainly_true(&self, object: &Object) -> bool {
        let &Object::Instance { class, .. } = object else { return false };
        let is_silent = |class: Def| {
            let head = self.head(class);
            match class.module {
                ModuleRef::Library(_) => matches!(&*head.qualname, "object" | "Generic" | "ABC"),
                _ => !head.names.contains_key("__bool__") && !head.names.contains_key("__len__"),
            }
        };
        self.query().lineage(class).iter().all(|it| as_class(it).is_some_and(is_silent))
    }

    /// Whether an object is an instance of a class that is not the library's.
    pub(crate) fn is_of_the_project(&self, object: &Object) -> bool {
        matches!(object, Object::Instance { class: Def { module: ModuleRef::Project(_), .. }, .. })
    }

    /// Whether the file changes the size of a container that a global of this name holds.
    pub(crate) fn is_resized(&self, name: &str) -> bool {
        self.has_fact(ModuleRef::Project(self.module), |it| it.resized.contains(name))
    }
}

impl Query<'_, '_> {
    /// The class of an object, and whether it is not of a subclass.
    fn class_of(&mut self, object: &Object) -> Option<(Def, bool)> {
        let name = match *object {
            Object::Instance { class, is_exact } => return Some((class, is_exact)),
            // Its attributes are those that an instance has.
            Object::Subclass(class) => return Some((class, false)),
            Object::Member(class, _) => return Some((class, true)),
            Object::Display(kind, _) => kind.class(),
            Object::Constant(Constant::Str(_)) => "str",
            Object::Constant(Constant::Bytes(_)) => "bytes",
            Object::Constant(Constant::Tuple(_)) => "tuple",
            _ => return None,
        };
        Some((self.builtin_class(name)?, true))
    }

    pub(super) fn builtin_class(&mut self, name: &str) -> Option<Def> {
        as_class(self.module_member(ModuleRef::Library("builtins"), &name.into()).first()?)
    }

    /// `None` has no attribute that matters, so it is left out.
    pub(super) fn attribute_of_any(&mut self, objects: Objects, name: &Word) -> Objects {
        let present = objects.iter().filter(|&it| *it != Object::NONE && *it != Object::Pending);
        let found = self.union(present, |this, object| this.attribute(object, name));
        if found.is_empty() && !objects.is_empty() { unknown() } else { found }
    }

    fn attribute(&mut self, object: &Object, name: &Word) -> Objects {
        match (object, &**name) {
            (&Object::Module(module), _) => self.module_member(module, name),
            (&Object::Foreign { ref path, is_library }, _) => {
                one(Object::Foreign { path: format!("{path}.{name}").into(), is_library })
            }
            (Object::Version(VersionPart::Prefix(5)), "major") => {
                one(Object::Version(VersionPart::Item(0)))
            }
            (Object::Version(VersionPart::Prefix(5)), "minor") => {
                one(Object::Version(VersionPart::Item(1)))
            }
            (Object::Instance { .. }, "__class__") => one(object.clone().class()),
            (&(Object::Class(class) | Object::Subclass(class) | Object::Member(class, _)), _)
                if let Some(member) = self.member(class, name) =>
            {
                one(member)
            }
            (&Object::Class(class), _) => self.inherited(class, object, name, 0),
            (&Object::Super(class), _) => {
                self.inherited(class, &Object::Instance { class, is_exact: true }, name, 1)
            }
            _ => match self.class_of(object) {
                Some((class, is_exact)) => {
                    self.inherited(class, &Object::Instance { class, is_exact }, name, 0)
                }
                None => unknown(),
            },
        }
    }

    /// Looks an attribute up for a class or an instance, past the first `skipped` classes.
    fn inherited(&mut self, class: Def, receiver: &Object, name: &Word, skipped: usize) -> Objects {
        let (resolver, lineage) = (self.resolver, self.lineage(class));
        let (mut found, mut missing) = (Objects::new(), Object::Unknown);
        for entry in lineage.iter().skip(skipped) {
            match *entry {
                Object::Class(owner) => {
                    let head = resolver.head(owner);
                    if let Some(value) = head.names.get(name) {
                        let members = self.evaluate(value, &Frame::of(owner));
                        found =
                            self.union(members, |this, it| this.bind(it, owner, receiver, name));
                        let all_are = |it| {
                            found.iter().all(|member| {
                                matches!(member, Object::Function(f) if resolver.head(f.def).is(it))
                            })
                        };
                        if resolver.wants_names && all_are(Trait::Stub) {
                            found.clear();
                            continue;
                        }
                        // The table leaves most members of the library's classes out.
                        let is_hidden = matches!(&missing, Object::Foreign { path, .. } if !is_abstract(path))
                            && (&**name == "__init__"
                                || (!resolver.wants_names && all_are(Trait::Placeholder)));
                        if is_hidden && matches!(owner.module, ModuleRef::Project(_)) {
                            return one(missing);
                        }
                        let is_method = found.iter().all(|it| matches!(it, Object::Function(_)));
                        if matches!(value, Expr::Declared(_))
                            || (is_method && !resolver.wants_names)
                        {
                            return found;
                        }
                        break;
                    }
                    if &**name == "__init__" && head.decorators.iter().any(writes_constructor) {
                        return match resolver.wants_names {
                            true => self.inherited(class, receiver, &"__post_init__".into(), 0),
                            false => unknown(),
                        };
                    }
                    if let ModuleRef::Library(module) = owner.module
                        && !matches!(&*head.qualname, "object" | "Generic" | "Protocol" | "ABC")
                    {
                        let path = format!("{module}.{}.{name}", head.qualname).into();
                        missing = Object::Foreign { path, is_library: true };
                    }
                }
                Object::Foreign { is_library: true, .. } => {
                    missing = self.attribute(entry, name).swap_remove(0)
                }
                _ => {
                    missing = self.attribute(entry, name).swap_remove(0);
                    break;
                }
            }
        }
        if matches!(receiver, Object::Instance { .. }) {
            for owner in lineage.iter().filter_map(as_class) {
                let attributes = resolver.attributes(owner);
                for (method, value) in attributes.iter().flat_map(|it| it.get(name)).flatten() {
                    let objects = self.evaluate(value, &Frame::of(Def { scope: *method, ..owner }));
                    if matches!(value, Expr::Declared(_)) {
                        return objects;
                    }
                    found = self.union(
                        found.into_iter().chain(objects.into_iter().map(assignable)),
                        |_, it| one(it),
                    );
                }
            }
        }
        if found.iter().all(|it| *it == Object::Pending) { one(missing) } else { found }
    }

    /// What a member of a class is when it is fetched from `receiver`.
    fn bind(&mut self, member: Object, owner: Def, receiver: &Object, name: &Word) -> Objects {
        let is_instance = matches!(receiver, Object::Instance { .. });
        let Object::Function(function) = member else {
            let is_declared =
                matches!(self.resolver.head(owner).names.get(name), Some(Expr::Declared(_)));
            let is_changed = |module| {
                self.resolver.has_fact(module, |it| {
                    it.assigned_attributes.contains(name) || it.resized.contains(name)
                })
            };
            let is_data =
                matches!(member, Object::Constant(_) | Object::Display(..) | Object::Member(..))
                    && !is_declared;
            let may_change = is_data
                && (is_instance
                    || is_changed(owner.module)
                    || is_changed(self.resolver.def(ScopeId::TOP).module));
            return one(if may_change { assignable(member) } else { member });
        };
        let is_kept = is_instance || function.wrapping == Wrapping::Class;
        let bound =
            Callable { receiver: is_kept.then(|| receiver.clone()), ..Callable::clone(&function) };
        match function.wrapping {
            Wrapping::Property if is_instance => self
                .results(&bound.called(&Call::plain(Expr::Unknown, []).into(), &Frame::of(owner))),
            Wrapping::Property => unknown(),
            _ => one(Object::Function(bound.into())),
        }
    }
}

/// Whether a member is that of one of the library's abstract classes, which have no constructor.
fn is_abstract(path: &str) -> bool {
    ["collections.abc.", "typing.", "numbers.", "contextlib.Abstract"]
        .iter()
        .any(|it| path.starts_with(it))
}

/// Whether a decorator gives its class an `__init__`, as those of `dataclasses` and attrs do.
fn writes_constructor(decorator: &Expr) -> bool {
    match decorator {
        Expr::Call(call) => {
            !call.keywords.iter().any(|it| &**it == "init") && writes_constructor(&call.callee)
        }
        _ => matches!(
            decorator.last_name(),
            Some("dataclass" | "define" | "frozen" | "mutable" | "attrs" | "s")
        ),
    }
}

/// What is left of a value in an attribute, to which any code can assign another.
fn assignable(object: Object) -> Object {
    match object {
        Object::Constant(Constant::None) => Object::Pending,
        Object::Constant(_) | Object::Member(..) | Object::VersionTest(_) => Object::Unknown,
        Object::Display(kind, _) => Object::Display(kind, None),
        other => other,
    }
}
