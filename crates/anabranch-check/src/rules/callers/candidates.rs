//! The other files that may call a function. Lowering a file is costly, so their text decides.

use std::cell::OnceCell;

use anabranch_ir::FunctionKind;
use rustc_hash::FxHashSet;

use super::sites::call_name;
use crate::flow::{ScopeId, Scopes};
use crate::rules::file::File;
use crate::summaries::{Extent, Mention, ModuleId, Resolver};

/// Lets `work` look at another file of the project.
pub(super) fn with_file<T>(
    resolver: &Resolver,
    id: ModuleId,
    work: impl FnOnce(&File, &std::path::Path) -> T,
) -> Option<T> {
    let code = resolver.project.code(id)?;
    let resolver = Resolver::new(
        Scopes::new(&code.module, Some(&code.source)),
        resolver.settings,
        (resolver.project, id),
    );
    let contexts: Vec<_> = resolver.scopes.ids().map(|_| OnceCell::new()).collect();
    let file = File::new(&resolver, &contexts);
    Some(work(&file, &code.path))
}

pub(super) fn other_files(resolver: &Resolver, scope: ScopeId, extent: Extent) -> Vec<ModuleId> {
    let is_local = resolver
        .scopes
        .parent(scope)
        .is_some_and(|it| resolver.scopes.kind(it) == FunctionKind::Function);
    let name = call_name(resolver, resolver.def(scope));
    let mut files = if is_local {
        Vec::new()
    } else {
        resolver.project.files_with(Mention::Use(&name), extent)
    };
    files.retain(|&it| it != resolver.module);
    files
}

/// The files being checked that call something by a function's name, and import it or what holds
/// it.
pub(super) fn importers(resolver: &Resolver, scope: ScopeId) -> Vec<ModuleId> {
    let mut files = other_files(resolver, scope, Extent::Checked);
    let (module, qualname) =
        (resolver.project.name(resolver.module), &resolver.scopes.function(scope).info.qualname);
    let outermost = qualname.split('.').next().unwrap_or_default();
    let holders =
        module.rsplit('.').take(if outermost == qualname { 2 } else { 0 }).map(Mention::Import);
    let own =
        if outermost == qualname { Mention::Import(outermost) } else { Mention::Use(outermost) };
    let mentions = holders.chain([own]).take_while(|_| !files.is_empty());
    let importing: FxHashSet<_> =
        mentions.flat_map(|it| resolver.project.files_with(it, Extent::Checked)).collect();
    files.retain(|it| importing.contains(it));
    files
}

/// A parameter as a call sees it.
pub(super) struct Wanted<'w> {
    pub(super) name: &'w str,
    /// Among the positional arguments, unless it takes only a keyword.
    pub(super) position: Option<usize>,
    /// The call has to leave it `None`, and else has to give it a constant.
    pub(super) as_none: bool,
}

/// Whether some call of this name in a text may give a parameter what is wanted.
pub(super) fn may_give(text: &str, callee: &str, wanted: &[Wanted]) -> bool {
    let is_in_name = |it: char| it.is_alphanumeric() || it == '_';
    let is_constant = |value: &str| {
        let last = value.rsplit('.').next().unwrap_or(value);
        !value.starts_with(|it: char| it.is_alphabetic() || it == '_')
            || value.ends_with(['"', '\''])
            || (last.starts_with(char::is_uppercase) && last.chars().all(is_in_name))
    };
    let holds_a_constant = |name: &str| {
        name.chars().all(is_in_name)
            && text
                .split(&format!(" {name} = "))
                .chain(text.split(&format!("\n{name} = ")))
                .filter(|it| it.as_ptr() != text.as_ptr())
                .any(|it| is_constant(it.lines().next().unwrap_or_default()))
    };
    let mut calls = memchr::memmem::find_iter(text.as_bytes(), callee)
        .filter(|&at| !text[..at].ends_with(is_in_name))
        .map(|at| &text[at + callee.len()..]);
    calls.any(|rest| {
        let Some(arguments) = rest.strip_prefix('(').map(arguments) else {
            return rest.starts_with(" as ");
        };
        let keyword = |argument: &'_ str| {
            argument
                .split_once('=')
                .filter(|it| it.0.trim_end().chars().all(is_in_name) && !it.1.starts_with('='))
                .map(|it| it.0.len())
        };
        wanted.iter().any(|wanted| {
            let named = arguments.iter().find_map(|it| {
                keyword(it)
                    .filter(|&end| it[..end].trim_end() == wanted.name)
                    .map(|end| it[end + 1..].trim_start())
            });
            let value = named.or_else(|| {
                arguments.get(wanted.position?).copied().filter(|it| keyword(it).is_none())
            });
            !arguments.iter().any(|it| it.starts_with('*'))
                && if wanted.as_none {
                    value.is_none_or(|it| it == "None")
                } else {
                    value.is_some_and(|it| is_constant(it) || holds_a_constant(it))
                }
        })
    })
}

/// The arguments of a call, from the text after its opening parenthesis.
fn arguments(text: &str) -> Vec<&str> {
    const MAX_BYTES: usize = 4096;
    let (mut found, mut start, mut depth, mut closer) = (Vec::new(), 0, 0, None);
    let mut bytes = text.bytes().enumerate().take(MAX_BYTES);
    while let Some((at, byte)) = bytes.next() {
        match (closer, byte) {
            (Some(b'\n'), b'\n') if text[start..].trim_start().starts_with('#') => {
                (closer, start) = (None, at)
            }
            (Some(b'"' | b'\''), b'\\') => _ = bytes.next(),
            (Some(end), _) => closer = closer.filter(|_| byte != end),
            (_, b'"' | b'\'') => closer = Some(byte),
            (_, b'#') => closer = Some(b'\n'),
            (_, b',' | b')') if depth == 0 => {
                found.extend(Some(text[start..at].trim()).filter(|it| !it.is_empty()));
                start = at + 1;
                if byte == b')' {
                    break;
                }
            }
            (_, b'(' | b'[' | b'{') => depth += 1,
            (_, b')' | b']' | b'}') => depth -= 1,
            _ => {}
        }
    }
    found
}
