//! The calls between the functions of a workspace's files.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anabranch_check::{Calls, ModuleId, Project, calls_in};
use anabranch_ir::Span;
use rustc_hash::FxHashMap;

use crate::batch::in_order;
use crate::error::Error;
use crate::files::Kind;
use crate::workspace::Workspace;

/// Who calls whom. A name is that of a module, a dot and a qualified name, as in `shop.Cart.total`
/// or `shop.<module>`. Files that would share a module's name have their paths in its place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallGraph {
    /// The functions, lambdas and module bodies of the files.
    pub functions: BTreeSet<String>,
    /// The places of the calls, by caller and callee. A callee may be outside the files.
    pub calls: BTreeMap<(String, String), BTreeSet<Span>>,
}

impl Workspace {
    /// Finds the calls of every file but stubs. It gives up, with what it has, once `is_wanted` is
    /// false, and fails if a file cannot be read.
    pub fn call_graph(&self, is_wanted: impl Fn() -> bool + Sync) -> Result<CallGraph, Error> {
        let files = self.files();
        let paths: Vec<_> =
            files.paths.iter().filter(|it| Kind::of(it) != Some(Kind::Stub)).collect();
        let work = |path: &&PathBuf| {
            let (lowered, id) = (self.lower(path)?, self.modules.of_file(path));
            Ok((id, calls_in(self, id, &lowered.module, Some(&lowered.file.text))))
        };
        let (mut modules, mut failure) = (FxHashMap::default(), files.failures.first().cloned());
        in_order(&paths, None, work, |result| {
            match result {
                Ok((id, calls)) => _ = modules.insert(id, calls),
                Err(error) => _ = failure.get_or_insert(error),
            }
            if failure.is_none() && is_wanted() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        failure.map_or_else(|| Ok(self.joined(&modules, &self.module_names(&paths))), Err)
    }

    fn joined(
        &self,
        modules: &FxHashMap<ModuleId, Calls>,
        names: &FxHashMap<ModuleId, String>,
    ) -> CallGraph {
        let node = |id, number: usize| {
            Some(format!("{}.{}", names[&id], modules[&id].functions.get(number)?.as_ref()?))
        };
        let mut graph = CallGraph::default();
        for (&id, module) in modules {
            graph.functions.extend((0..module.functions.len()).filter_map(|it| node(id, it)));
            for call in &module.calls {
                let callee = match call.place {
                    Some((id, number)) if modules.contains_key(&id) => node(id, number),
                    Some((id, _)) => Some(format!("{}.{}", self.name(id), call.callee)),
                    None => Some(call.callee.clone()),
                };
                if let Some(ends) = node(id, call.caller).zip(callee) {
                    graph.calls.entry(ends).or_default().insert(call.span);
                }
            }
        }
        graph
    }

    fn module_names(&self, paths: &[&PathBuf]) -> FxHashMap<ModuleId, String> {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for path in paths {
            let id = self.modules.of_file(path);
            by_name.entry(self.name(id)).or_default().push((id, path));
        }
        let named = by_name.iter().flat_map(|(name, files)| {
            let is_shared = files.len() > 1;
            files.iter().map(move |&(id, path)| {
                (id, if is_shared { path.display().to_string() } else { name.to_string() })
            })
        });
        named.collect()
    }
}
