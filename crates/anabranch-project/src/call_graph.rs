//! The calls between the functions of a workspace's files.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anabranch_check::{ModuleId, Project, calls_in, is_caller};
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
        let names = self.module_names(&paths);
        let name = |id: ModuleId, qualname: &str| match names.get(&id) {
            Some(module) => format!("{module}.{qualname}"),
            None => format!("{}.{qualname}", self.name(id)),
        };
        let work = |path: &&PathBuf| {
            let (lowered, id) = (self.lower(path)?, self.modules.of_file(path));
            let functions = lowered.module.walk().filter(|it| is_caller(it));
            let functions: Vec<_> = functions.map(|it| name(id, &it.info.qualname)).collect();
            Ok((id, functions, calls_in(self, id, &lowered.module, Some(&lowered.file.text))))
        };
        let (mut graph, mut failure) = (CallGraph::default(), files.failures.first().cloned());
        in_order(&paths, None, work, |result| {
            match result {
                Ok((id, functions, calls)) => {
                    graph.functions.extend(functions);
                    for call in calls {
                        let callee = call.module.map(|module| name(module, &call.callee));
                        let ends = (name(id, &call.caller), callee.unwrap_or(call.callee));
                        graph.calls.entry(ends).or_default().insert(call.span);
                    }
                }
                Err(error) => _ = failure.get_or_insert(error),
            }
            if failure.is_none() && is_wanted() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        failure.map_or(Ok(graph), Err)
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
