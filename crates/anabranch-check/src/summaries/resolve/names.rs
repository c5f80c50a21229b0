//! Globals, imports, and what a star import brings.

use anabranch_ir::Value;

use super::{Answer, Query, Resolver, one, unknown};
use crate::flow::ScopeId;
use crate::summaries::object::{Frame, ModuleRef};
use crate::summaries::{
    Def, Expr, Extent, Mention, ModuleId, Object, Objects, Trait, VersionPart, Word, library,
};

const BUILTINS: ModuleRef = ModuleRef::Library("builtins");

/// How many of the packages around a file are asked about its globals.
const MAX_PACKAGES: usize = 2;

fn body(module: ModuleRef) -> Def {
    Def { module, scope: ScopeId::TOP }
}

impl Resolver<'_> {
    /// Whether a star import of a module, which is a value of the file's body, binds a name.
    pub(crate) fn star_brings(&self, module: Value, name: &str) -> Answer {
        let mut query = self.query();
        let module =
            query.only(&self.expr(ScopeId::TOP, module), &Frame::of(self.def(ScopeId::TOP)));
        query.exports(&module, &name.into())
    }

    /// Whether a value is a module of the library that is always there, or its sure member.
    pub(crate) fn always_imports(
        &self,
        scope: ScopeId,
        module: Value,
        member: Option<&str>,
    ) -> bool {
        let [Object::Module(module @ ModuleRef::Library(name))] = self.objects(scope, module)[..]
        else {
            return false;
        };
        let has = |member| {
            library::exports(name).is_some_and(|mut all| all.any(|it| it == (member, true)))
        };
        self.head(body(module)).is(Trait::Everywhere) && member.is_none_or(has)
    }

    /// Whether a global may be planted from outside, as is done to break a circle of imports: by a
    /// package around the file, or by one of these modules, which are values of the file's body.
    pub(crate) fn is_planted(&self, name: &str, sources: impl Iterator<Item = Value>) -> bool {
        let packages = (1..).map_while(|level| self.project.package(self.module, level));
        let sources =
            sources.flat_map(|it| self.objects(ScopeId::TOP, it)).filter_map(|it| match it {
                Object::Module(ModuleRef::Project(id)) => Some(id),
                _ => None,
            });
        let mut others = packages.take(MAX_PACKAGES).chain(sources).filter(|&it| it != self.module);
        others.any(|it| self.has_fact(ModuleRef::Project(it), |facts| facts.planted.contains(name)))
    }

    /// Whether another file of the package has a name as a key, as a loader of plug-ins does with
    /// their globals. The package is read only for a special name, or one that every import needs.
    pub(crate) fn is_injected(&self, name: &str) -> bool {
        let files = || self.project.files_with(Mention::Key(name), Extent::Package(self.module));
        (name.starts_with("__") || self.scopes.function(ScopeId::TOP).find_name(name).is_some())
            && self.is_in_project()
            && files().into_iter().any(|it| it != self.module)
    }

    pub(crate) fn is_of_the_library(&self, def: Def) -> bool {
        matches!(def.module, ModuleRef::Library(_))
    }

    /// Whether the files around this one can be seen.
    pub(crate) fn is_in_project(&self) -> bool {
        self.module != ModuleId::NONE
    }

    /// Whether the package that the file starts has a module of this name.
    pub(crate) fn has_submodule(&self, name: &str) -> bool {
        self.project.submodule(self.module, name).is_some()
    }

    /// Whether a dotted name starts with a module that can be read, and then whether all of it is
    /// found.
    pub(crate) fn finds(&self, importer: ModuleId, path: &str) -> Option<bool> {
        let objects = self.query().absolute(importer, path)?;
        Some(
            objects.iter().any(|it| {
                !matches!(it, Object::Unknown | Object::Foreign { is_library: false, .. })
            }),
        )
    }
}

impl Query<'_, '_> {
    /// What a dotted name is, if its first part is a module.
    pub(super) fn absolute(&mut self, importer: ModuleId, path: &str) -> Option<Objects> {
        let mut parts = path.split('.');
        let root = self.import(ModuleRef::Project(importer), 0, parts.next()?);
        let is_module = matches!(root, Object::Module(_));
        is_module.then(|| {
            parts.fold(one(root), |objects, part| self.attribute_of_any(objects, &part.into()))
        })
    }

    pub(super) fn import(&mut self, importer: ModuleRef, level: u32, path: &str) -> Object {
        let project = self.resolver.project;
        let mut parts = path.split('.').filter(|part| !part.is_empty());
        let root = match (importer, level) {
            (ModuleRef::Project(importer), 1..) => {
                project.package(importer, level).map(ModuleRef::Project)
            }
            (_, _) => parts.next().and_then(|first| {
                let importer = if let ModuleRef::Project(id) = importer { Some(id) } else { None };
                let own =
                    importer.and_then(|it| project.own_module(it, first)).map(ModuleRef::Project);
                let installed =
                    || project.installed_module(importer?, first).map(ModuleRef::Project);
                own.or_else(|| library::module(first).map(ModuleRef::Library)).or_else(installed)
            }),
        };
        let found = root
            .and_then(|root| parts.try_fold(root, |package, part| self.submodule(package, part)));
        let is_library = matches!(root, Some(ModuleRef::Library(_)));
        found.map_or_else(|| Object::Foreign { path: path.into(), is_library }, Object::Module)
    }

    fn submodule(&self, package: ModuleRef, name: &str) -> Option<ModuleRef> {
        match package {
            ModuleRef::Project(id) => {
                self.resolver.project.submodule(id, name).map(ModuleRef::Project)
            }
            ModuleRef::Library(parent) => {
                library::module(&format!("{parent}.{name}")).map(ModuleRef::Library)
            }
        }
    }

    /// A name as the code of a module sees it.
    pub(super) fn global(&mut self, module: ModuleRef, name: &Word) -> Objects {
        let found = match self.bound_name(module, name) {
            Ok(objects) => return objects,
            // Few star imports hide a builtin, but taking `exit` for Python's would cut paths off.
            Err(Answer::Unknown) if matches!(&**name, "exit" | "quit") => return unknown(),
            Err(_) if self.resolver.settings.builtins.iter().any(|it| **it == **name) => {
                return unknown();
            }
            Err(_) => self.bound_name(BUILTINS, name).ok(),
        };
        found.unwrap_or_else(|| match module {
            _ if !library::builtin_versions(name).is_empty() => self.module_member(BUILTINS, name),
            ModuleRef::Library(_) => one(self.import(module, 0, name)),
            ModuleRef::Project(_) => unknown(),
        })
    }

    /// The value of a name that a module binds, or else whether it may bind it all the same.
    fn bound_name(&mut self, module: ModuleRef, name: &Word) -> Result<Objects, Answer> {
        if let Some(moment) = self.moment.filter(|_| self.resolver.is_own(module))
            && !self.resolver.scopes.stores(ScopeId::TOP, name).is_empty()
        {
            return self.earlier_value(moment, name);
        }
        let key = (module, name.clone());
        if let Some(&(_, nesting)) = self.open.iter().find(|it| it.0 == key) {
            // A name that refers straight to itself, as `from . import x` does, is no circle.
            self.cuts += u32::from(nesting != self.nesting);
            return Err(Answer::No);
        }
        self.remember(&self.resolver.bound_names, key, |this| this.look_up(module, name))
    }

    fn look_up(&mut self, module: ModuleRef, name: &Word) -> Result<Objects, Answer> {
        let resolver = self.resolver;
        let is_own = resolver.is_own(module);
        // Most names of the checked file are builtins, for which its summary need not be made.
        if is_own && resolver.scopes.stores(ScopeId::TOP, name).is_empty() {
            if !resolver.scopes.global_writers(name).is_empty() {
                return Ok(unknown());
            }
            let is_declared = resolver
                .scopes
                .function(ScopeId::TOP)
                .outline
                .annotations
                .iter()
                .any(|it| it.target.is_some());
            if resolver.scopes.definitions(ScopeId::TOP).star_imports.is_empty() && !is_declared {
                return Err(Answer::No);
            }
        }
        let head = resolver.try_head(body(module)).ok_or(Answer::Unknown)?;
        self.open.push(((module, name.clone()), self.nesting));
        let frame = Frame::of(body(module));
        let mut result = head.names.get(name).map(|it| self.evaluate(it, &frame)).ok_or(Answer::No);
        if let (Ok(objects), Some(&first)) = (&mut result, head.later_stars.get(name)) {
            for star in &head.star_imports[first..] {
                let source = self.only(star, &frame);
                match self.exports(&source, name) {
                    Answer::No => {}
                    Answer::Yes if resolver.wants_names => {
                        objects.extend(self.attribute_of_any(one(source), name));
                    }
                    _ => {
                        objects.push(Object::Unknown);
                        break;
                    }
                }
            }
        }
        for star in head.star_imports.iter().rev() {
            let Err(doubt) = result else { break };
            let source = self.only(star, &frame);
            let is_library = matches!(module, ModuleRef::Library(_));
            result = match self.exports(&source, name) {
                answer if answer == Answer::Yes || is_library => {
                    Ok(self.attribute_of_any(one(source), name))
                }
                answer => Err(doubt.max(answer)),
            };
        }
        self.open.pop();
        result.map(|objects| self.as_later_seen(module, name, objects))
    }

    /// Allows for what the module's functions do to one of its names.
    pub(super) fn as_later_seen(
        &self,
        module: ModuleRef,
        name: &Word,
        mut objects: Objects,
    ) -> Objects {
        let resolver = self.resolver;
        let is_assigned = match resolver.is_own(module) {
            true => !resolver.scopes.global_writers(name).is_empty(),
            false => resolver.has_fact(module, |it| it.assigned_globals.contains(name)),
        };
        if is_assigned {
            objects.push(Object::Unknown);
        }
        let is_data =
            objects.iter().any(|it| matches!(it, Object::Constant(_) | Object::Display(..)));
        if is_data
            && resolver
                .has_fact(module, |it| it.defines_any_name || it.assigned_globals.contains(name))
        {
            return unknown();
        }
        for object in objects.iter_mut().filter(|it| matches!(it, Object::Display(..))) {
            let is_empty = object.items().is_some_and(|items| items.is_empty());
            // An empty container is there to be filled, if only from another file.
            if is_empty || resolver.has_fact(module, |it| it.shared_globals.contains(name)) {
                *object = object.clone().changed();
            }
        }
        objects
    }

    pub(super) fn module_member(&mut self, module: ModuleRef, name: &Word) -> Objects {
        let resolver = self.resolver;
        if module == ModuleRef::Library("sys") && &**name == "version_info" {
            return one(Object::Version(VersionPart::Prefix(5)));
        }
        if let Ok(objects) = self.bound_name(module, name) {
            let is_data =
                objects.iter().any(|it| matches!(it, Object::Constant(_) | Object::Display(..)));
            let is_changed = |it: &super::FileFacts| {
                it.assigned_attributes.contains(name) || it.resized.contains(name)
            };
            let own = ModuleRef::Project(resolver.module);
            return if is_data && resolver.has_fact(own, is_changed) { unknown() } else { objects };
        }
        if let Some(submodule) = self.submodule(module, name) {
            return one(Object::Module(submodule));
        }
        let is_library = matches!(module, ModuleRef::Library(_));
        let other = (is_library && !resolver.wants_names)
            .then(|| self.bound_name(module, &library::ANY_OTHER.into()).ok());
        other.flatten().unwrap_or_else(|| {
            one(Object::Foreign {
                path: format!("{}.{name}", resolver.module_name(module)).into(),
                is_library,
            })
        })
    }

    fn listed_exports(&mut self, module: ModuleRef) -> Option<Vec<Object>> {
        let head = self.resolver.try_head(body(module))?;
        let listed = head.names.get("__all__")?;
        let lists = self.evaluate(listed, &Frame::of(body(module)));
        let names = lists.iter().map(Object::items).collect::<Option<Vec<_>>>()?.concat();
        names.iter().all(|name| name.as_str().is_some()).then_some(names)
    }

    /// Whether a star import of a module brings a name.
    fn exports(&mut self, source: &Object, name: &Word) -> Answer {
        let module = match *source {
            Object::Module(ModuleRef::Library(module)) => {
                let found = library::exports(module).map(|mut all| all.any(|it| it.0 == &**name));
                return found
                    .map_or(Answer::Unknown, |found| if found { Answer::Yes } else { Answer::No });
            }
            Object::Module(module) => module,
            _ => return Answer::Unknown,
        };
        let Some(head) = self.resolver.try_head(body(module)) else { return Answer::Unknown };
        let has_list = head.names.contains_key("__all__");
        if let Some(listed) = self.listed_exports(module) {
            return if listed.iter().any(|it| it.as_str() == Some(name)) {
                Answer::Yes
            } else {
                Answer::No
            };
        }
        if !has_list && name.starts_with('_') {
            return Answer::No;
        }
        let key = (module, Word::from(format!("*{name}")));
        if self.open.iter().any(|it| it.0 == key) {
            self.cuts += 1;
            return Answer::No;
        }
        let is_assigned = self.resolver.has_fact(module, |it| it.assigned_globals.contains(name));
        if head.names.contains_key(name) || is_assigned || self.submodule(module, name).is_some() {
            return Answer::Yes;
        }
        let is_open = self.resolver.has_fact(module, |it| it.defines_any_name)
            || (has_list && head.names.contains_key("__getattr__"));
        self.open.push((key, self.nesting));
        let brings = |this: &mut Self, star: &Expr| {
            let source = this.only(star, &Frame::of(body(module)));
            this.step(Answer::Unknown, |this| this.exports(&source, name))
        };
        let through_stars = head.star_imports.iter().map(|star| brings(self, star)).max();
        self.open.pop();
        through_stars.unwrap_or(Answer::No).max(if is_open { Answer::Unknown } else { Answer::No })
    }
}
