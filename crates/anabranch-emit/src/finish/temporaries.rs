//! The variables that the text needs and the function does not have.

use anabranch_graph::regions::{Flag, Purpose};
use anabranch_ir::{Constant, Span, Storage, Value, Variable, Visibility};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{frames, namespaces};
use crate::identifiers::is_identifier;
use crate::syntax::{Expr, ExprKind, Handler, Id, Import, Stmt, StmtKind, Try};
use crate::write::{Mode, Writer};

/// What a function has one variable for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Own(&'static str),
    Flag(Flag),
    Cell(Variable),
}

/// The first numbers are those of the function's values.
pub(crate) struct Temporaries {
    first: u32,
    stems: Vec<&'static str>,
    known: FxHashMap<Key, u32>,
    /// Those that are not emptied after their last use.
    pinned: FxHashSet<u32>,
    /// Their names, where they must not be in the function's own frame.
    pub(super) nonlocal_names: Vec<Id>,
    /// Their names, where they are in a namespace.
    pub(super) in_namespace: Vec<Id>,
}

impl Temporaries {
    pub(crate) fn new(value_count: usize) -> Self {
        let (stems, known, pinned, nonlocal_names, in_namespace) = Default::default();
        Self { first: value_count as u32, stems, known, pinned, nonlocal_names, in_namespace }
    }

    fn add(&mut self, stem: &'static str) -> u32 {
        self.stems.push(stem);
        self.first + self.stems.len() as u32 - 1
    }

    /// A new one, which is emptied after its last use.
    pub(crate) fn fresh(&mut self, stem: &'static str) -> Expr {
        ExprKind::Temporary(self.add(stem)).at(Span::NONE)
    }

    /// A new one, which is not.
    pub(crate) fn lasting(&mut self, stem: &'static str) -> Expr {
        let id = self.add(stem);
        self.pin(id);
        ExprKind::Temporary(id).at(Span::NONE)
    }

    pub(crate) fn pin(&mut self, id: u32) {
        self.pinned.insert(id);
    }

    fn single(&mut self, key: Key, stem: &'static str) -> Expr {
        let id = self.known.get(&key).copied().unwrap_or_else(|| self.add(stem));
        self.known.insert(key, id);
        self.pin(id);
        ExprKind::Temporary(id).at(Span::NONE)
    }

    fn own(&mut self, stem: &'static str) -> Expr {
        self.single(Key::Own(stem), stem)
    }

    pub(crate) fn result(&mut self) -> Expr {
        self.own("result")
    }

    /// The exception that the next `catch` gives.
    pub(crate) fn caught(&mut self) -> Expr {
        self.own("_caught")
    }

    pub(crate) fn handled(&mut self) -> Expr {
        self.own("_handled")
    }

    pub(crate) fn namespace(&mut self) -> Expr {
        self.own("_namespace")
    }

    pub(crate) fn runtime(&mut self) -> Expr {
        self.own("_runtime")
    }

    pub(crate) fn cell_holder(&mut self, variable: Variable) -> Expr {
        self.single(Key::Cell(variable), "_cell")
    }

    pub(super) fn flag(&mut self, flag: Flag, purpose: Purpose) -> Expr {
        let stem = match purpose {
            Purpose::Condition => "holds",
            Purpose::Entry => "entry",
            Purpose::Skip => "skip",
            Purpose::Break => "done",
            Purpose::Return => "returned",
        };
        self.single(Key::Flag(flag), stem)
    }
}

impl Writer<'_> {
    /// Whether a made-up variable is to be emptied after its last use.
    pub(super) fn is_owning(&self, id: u32) -> bool {
        let is_bool = id < self.temporaries.first && self.function.is_bool(Value::from_u32(id));
        !is_bool && !self.temporaries.pinned.contains(&id)
    }
}

pub(super) fn walk_exprs(statements: &mut [Stmt], visit: &mut dyn FnMut(&mut Expr)) {
    statements
        .iter_mut()
        .for_each(|it| it.walk(&mut |it| it.for_each_expr(&mut |expr, _| expr.walk(visit))));
}

/// Those that the statements mention, in that order.
fn mentioned(statements: &mut [Stmt]) -> Vec<u32> {
    let (mut seen, mut ids) = (FxHashSet::default(), Vec::new());
    walk_exprs(statements, &mut |it| ids.extend(it.as_temporary().filter(|&it| seen.insert(it))));
    ids
}

/// Gives each a name. Tells whether there are any.
pub(super) fn settle(writer: &mut Writer<'_>, statements: &mut Vec<Stmt>) -> bool {
    let (function, span) = (writer.function, Span::NONE);
    let mut ids = mentioned(statements);
    let concealed = frames::concealed(writer);
    // Those of inlined code would stay in a namespace.
    let is_left = |&it: &Variable| {
        let info = function.variable(it);
        writer.is_namespace()
            && (info.storage, info.visibility) == (Storage::Local, Visibility::Hidden)
            && writer.names.is_bound[it.index()]
    };
    let left = function.variables().filter(is_left);
    let left: Vec<_> = left.map(|it| writer.names.variables[it.index()].clone()).collect();
    if ids.is_empty() && concealed.is_empty() && left.is_empty() {
        return writer.helper_span.is_some();
    }
    let first = writer.temporaries.first;
    let runtime = writer.temporaries.runtime();
    ids.extend(runtime.as_temporary().filter(|it| !ids.contains(it)));
    let names = choose_names(writer, &ids);
    if !writer.is_namespace() && frames::reads_frame(function) {
        frames::hide_from_readers(writer, statements, names.values(), concealed);
    }
    let name = |id: &u32| Expr::name(names[id].clone(), span);
    let nothing = Expr::literal(Constant::None, span);
    let needs_runtime = writer.helper_span.is_some() && !writer.is_namespace();
    ids.retain(|&it| needs_runtime || Some(it) != runtime.as_temporary());
    if needs_runtime {
        // A traceback keeps its frames' variables alive, but CPython has emptied their stacks by
        // then.
        let handled = writer.sets_handled.then(|| writer.temporaries.handled());
        let is_operand = |&&id: &&u32| {
            writer.is_owning(id)
                && (id >= first || function.value_variable(Value::from_u32(id)).is_none())
        };
        let targets: Vec<_> =
            ids.iter().rev().filter(is_operand).map(name).chain(handled).collect();
        if writer.sets_handled && !targets.is_empty() {
            let body = vec![
                StmtKind::Assign(targets, nothing).at(span),
                StmtKind::Raise(None, None).at(span),
            ];
            let handlers = vec![Handler { class: None, name: None, body, span }];
            *statements = vec![
                StmtKind::Try(Box::new(Try {
                    body: std::mem::take(statements),
                    handlers,
                    ..Try::default()
                }))
                .at(span),
            ];
        }
        let alias = runtime.as_temporary().map(|it| names[&it].clone());
        let import = Import {
            from: Some(("anabranch".into(), 0)),
            names: vec![("runtime".into(), alias)],
            is_lazy: false,
        };
        // `eval` may be given builtins that cannot import.
        if writer.mode != Mode::Returning || writer.unit.options.is_for_text {
            statements.insert(0, StmtKind::Import(Box::new(import)).at(span));
        }
    }
    walk_exprs(statements, &mut |expr| {
        if let Some(id) = expr.as_temporary() {
            *expr.kind = ExprKind::Name(names[&id].clone());
        }
    });
    if writer.is_namespace() {
        let is_kept = |id: &&u32| **id < first && writer.temporaries.pinned.contains(id);
        let named = |id: &u32| names[id].clone();
        let passing = ids.iter().filter(|it| !is_kept(it)).map(named).collect();
        let lasting = ids.iter().filter(is_kept).map(named).chain(left).collect();
        namespaces::delete(statements, passing, lasting);
        writer.temporaries.in_namespace = ids.iter().map(named).collect();
    }
    // A frame without variables of its own shows only the namespace.
    if writer.mode == Mode::Returning {
        ids.sort_by_key(|&it| Some(it) != runtime.as_temporary());
        writer.temporaries.nonlocal_names = ids.iter().map(|it| names[it].clone()).collect();
    }
    !ids.is_empty() || writer.helper_span.is_some()
}

fn choose_names(writer: &Writer<'_>, ids: &[u32]) -> FxHashMap<u32, Id> {
    let (function, temporaries) = (writer.function, &writer.temporaries);
    let mut taken: FxHashSet<Id> = writer.names.variables.iter().cloned().collect();
    let mut counts: FxHashMap<&str, u32> = FxHashMap::default();
    let choose = |&id: &u32| {
        let variable = Some(id)
            .filter(|&it| it < temporaries.first)
            .and_then(|it| writer.variable_behind(Value::from_u32(it)));
        let own = variable
            .map(|it| function.variable_name(it))
            .filter(|it| is_identifier(it) && !it.starts_with("__"));
        let stem = own.unwrap_or_else(|| {
            id.checked_sub(temporaries.first).map_or("_t", |it| temporaries.stems[it as usize])
        });
        // A value may have its variable's very name, if nothing else stands for that.
        if let Some(variable) = variable.filter(|&it| !writer.is_namespace() && writer.is_spare(it))
            && counts.insert(stem, 1).is_none()
        {
            return (id, writer.names.variables[variable.index()].clone());
        }
        let count = counts.entry(stem).or_insert(u32::from(stem == "_t"));
        loop {
            let number = if *count == 0 {
                String::new()
            } else if stem == "_t" {
                count.to_string()
            } else {
                format!("_{count}")
            };
            *count += 1;
            let name: Id = if writer.is_namespace() {
                format!("__{}{number}__", stem.trim_start_matches('_'))
            } else {
                format!("{stem}{number}")
            }
            .into();
            if !writer.unit.has_name(&name) && taken.insert(name.clone()) {
                return (id, name);
            }
        }
    };
    ids.iter().map(choose).collect()
}
