//! The modules that a workspace's files can import, and their summaries. All is read on demand.

mod environment;
mod mentions;
mod search_path;
mod summaries;
mod unread_callers;

use std::borrow::Borrow;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use anabranch_check::{Code, Extent, Mention, ModuleId, Project, Summary};
use rustc_hash::FxHashMap;

use self::mentions::{Index, Mentions};
use self::search_path::{Finder, Location};
use self::summaries::Summaries;
pub(crate) use self::unread_callers::UnreadCallers;
use crate::disk::absolute;
use crate::files::{self, Kind};
use crate::inputs::Inputs;
use crate::source_file::Lowered;
use crate::workspace::Workspace;

/// A larger file is generated, and costs more to read than it can tell. It counts as unknown.
const MAX_IMPORTED_BYTES: usize = 2 << 20;

/// How many files' IR is kept for the next question about their calls.
const RECENT_CODE: usize = 8;

/// A map that threads fill as they go. Two may work out one value, and they then agree.
struct Cache<K, V>(RwLock<FxHashMap<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    fn get<Q: Hash + Eq + ToOwned<Owned = K> + ?Sized>(
        &self,
        key: &Q,
        make: impl FnOnce() -> V,
    ) -> V
    where
        K: Borrow<Q>,
    {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned();
        known.unwrap_or_else(|| {
            let value = make();
            self.0
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(key.to_owned())
                .or_insert(value)
                .clone()
        })
    }
}

struct Module {
    location: Location,
    mentions: OnceLock<Mentions>,
}

impl Module {
    fn new(location: Location) -> Arc<Self> {
        Arc::new(Self { location, mentions: OnceLock::new() })
    }

    fn file(&self) -> Option<&Path> {
        if let Location::File(file) = &self.location { Some(file) } else { None }
    }
}

#[derive(Default)]
pub(crate) struct Modules {
    finder: Finder,
    ids: Cache<Location, ModuleId>,
    modules: RwLock<Vec<Arc<Module>>>,
    imports: Cache<(Import, ModuleId, Box<str>), Option<ModuleId>>,
    /// By the folder of a package, or with none for the files being checked.
    indexes: Cache<Option<PathBuf>, Arc<OnceLock<RwLock<Index>>>>,
    summaries: Summaries,
    recent: Mutex<Vec<(ModuleId, Arc<Code>)>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Import {
    Own,
    Installed,
    Submodule,
}

impl Modules {
    pub(crate) fn of_file(&self, path: &Path) -> ModuleId {
        self.id(Location::File(absolute(path)))
    }

    /// Forgets which files there are, but for those that are in memory alone. What has been read
    /// from each still holds.
    pub(crate) fn reset_layout(&mut self, inputs: Inputs, unwritten: Vec<PathBuf>) {
        self.finder = Finder::new(inputs, unwritten);
        (self.imports, self.indexes) = Default::default();
    }

    fn id(&self, location: Location) -> ModuleId {
        self.ids.get(&location, || {
            let mut modules = self.modules.write().unwrap_or_else(PoisonError::into_inner);
            modules.push(Module::new(location.clone()));
            ModuleId(modules.len() as u32 - 1)
        })
    }

    fn get(&self, id: ModuleId) -> Arc<Module> {
        self.modules.read().unwrap_or_else(PoisonError::into_inner)[id.0 as usize].clone()
    }

    fn import(
        &self,
        how: Import,
        from: ModuleId,
        name: &str,
        find: impl FnOnce(&Module) -> Option<Location>,
    ) -> Option<ModuleId> {
        self.imports.get(&(how, from, name.into()), || find(&self.get(from)).map(|it| self.id(it)))
    }
}

impl Workspace {
    /// Forgets what was read from a file that has been edited.
    pub(crate) fn forget(&mut self, path: &Path) {
        let id = self.modules.of_file(path);
        self.modules.summaries.forget(id);
        let module = Module::new(self.modules.get(id).location.clone());
        self.modules.modules.get_mut().unwrap_or_else(PoisonError::into_inner)[id.0 as usize] =
            module.clone();
        self.modules
            .recent
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|it| it.0 != id);
        let indexes = self.modules.indexes.0.read().unwrap_or_else(PoisonError::into_inner);
        for index in indexes.values().filter_map(|it| it.get()) {
            index
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .update(id, self.mentions(&module));
        }
    }

    fn lower_import(&self, module: &Module) -> Option<Lowered> {
        let path =
            module.file().filter(|it| matches!(Kind::of(it), Some(Kind::Module | Kind::Stub)))?;
        let file =
            self.read(path).ok().filter(|it| it.text.as_str().len() <= MAX_IMPORTED_BYTES)?;
        self.lower_file(file).ok().filter(|it| it.errors.is_empty())
    }

    fn mentions<'m>(&self, module: &'m Module) -> &'m Mentions {
        let text = || {
            module
                .file()
                .filter(|it| Kind::of(it) == Some(Kind::Module))
                .and_then(|it| self.bytes(it).ok())
        };
        module.mentions.get_or_init(|| text().map(|it| Mentions::of(&it)).unwrap_or_default())
    }

    fn with_index<T>(&self, extent: Extent, ask: impl FnOnce(&Index) -> T) -> T {
        let module =
            if let Extent::Package(id) = extent { Some(self.modules.get(id)) } else { None };
        let file = module.as_deref().and_then(Module::file);
        let package = file.and_then(|it| self.modules.finder.top_package(it));
        let folder = package.or(file.and_then(Path::parent));
        let index = self.modules.indexes.get(&folder.map(Path::to_owned), Arc::default);
        let index = index.get_or_init(|| self.index(folder, package.is_some()).into());
        ask(&index.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn index(&self, folder: Option<&Path>, is_package: bool) -> Index {
        let listed = folder.map(|it| files::modules_in(it, is_package, &self.inputs));
        let mut paths: Vec<_> = listed
            .as_ref()
            .unwrap_or_else(|| &self.files().paths)
            .iter()
            .map(|it| absolute(it))
            .collect();
        let belongs = |path: &&PathBuf| match folder {
            Some(folder) if is_package => path.starts_with(folder),
            Some(folder) => path.parent() == Some(folder),
            None => self.root_of(path).is_some() && !self.passes_over(path),
        };
        paths.extend(self.modules.finder.unwritten.iter().filter(belongs).cloned());
        paths.sort_unstable();
        paths.dedup();
        let ids: Vec<_> = paths.iter().map(|it| self.modules.of_file(it)).collect();
        let modules: FxHashMap<_, _> = ids.iter().map(|&id| (id, self.modules.get(id))).collect();
        Index::new(ids, |id| self.mentions(&modules[&id]))
    }
}

impl Project for Workspace {
    fn own_module(&self, importer: ModuleId, name: &str) -> Option<ModuleId> {
        self.modules
            .import(Import::Own, importer, name, |it| self.modules.finder.own(it.file()?, name))
    }

    fn installed_module(&self, importer: ModuleId, name: &str) -> Option<ModuleId> {
        self.modules.import(Import::Installed, importer, name, |it| {
            self.modules.finder.installed(it.file()?, name, self.environment(it.file()?))
        })
    }

    fn package(&self, importer: ModuleId, level: u32) -> Option<ModuleId> {
        self.modules
            .finder
            .package(self.modules.get(importer).file()?, level)
            .map(|it| self.modules.id(it))
    }

    fn submodule(&self, package: ModuleId, name: &str) -> Option<ModuleId> {
        self.modules.import(Import::Submodule, package, name, |it| {
            self.modules.finder.submodule(&it.location, name)
        })
    }

    fn name(&self, module: ModuleId) -> Arc<str> {
        let module = self.modules.get(module);
        let path = match &module.location {
            Location::File(file) => file,
            Location::Namespace(folders) => &folders[0],
        };
        let base = self.modules.finder.top_package(path).unwrap_or(path).parent();
        let within =
            base.and_then(|base| path.strip_prefix(base).ok()).unwrap_or(path).with_extension("");
        let parts: Vec<_> =
            within.iter().map(|it| it.to_string_lossy()).filter(|it| it != "__init__").collect();
        parts.join(".").replace("-stubs", "").into()
    }

    fn summary(&self, id: ModuleId) -> Option<Arc<Summary>> {
        self.modules.summaries.get(id, || {
            let Lowered { file, module, .. } = self.lower_import(&self.modules.get(id))?;
            Some((Summary::new(&module, &file.text), file.text.as_str().len()))
        })
    }

    fn files_with(&self, mention: Mention<'_>, extent: Extent) -> Vec<ModuleId> {
        self.with_index(extent, |index| index.files_with(mention))
    }

    fn overriders(&self, id: ModuleId, class: &str, method: &str) -> Vec<ModuleId> {
        self.with_index(Extent::Package(id), |index| index.overriders(class, method))
    }

    fn text(&self, id: ModuleId) -> Option<String> {
        Some(
            anabranch_source::decode(&self.bytes(self.modules.get(id).file()?).ok()?)
                .ok()?
                .into_owned(),
        )
    }

    fn has_mention(&self, id: ModuleId, mention: Mention<'_>) -> bool {
        self.mentions(&self.modules.get(id)).has(mention)
    }

    fn code(&self, id: ModuleId) -> Option<Arc<Code>> {
        let recent = || self.modules.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let known = recent().iter().find(|it| it.0 == id).map(|it| it.1.clone());
        known.or_else(|| {
            let Lowered { file, module, .. } = self.lower_import(&self.modules.get(id))?;
            let code =
                Arc::new(Code { path: self.as_named(&file.path), source: file.text, module });
            let mut recent = recent();
            recent.truncate(RECENT_CODE - 1);
            recent.insert(0, (id, code.clone()));
            Some(code)
        })
    }
}
