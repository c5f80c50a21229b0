//! Who calls whom, as far as the summaries tell.

use anabranch_ir::{Function, FunctionKind, Op, SourceText, Span};
use rustc_hash::FxHashMap;

use crate::flow::{ScopeId, Scopes};
use crate::report::Settings;
use crate::summaries::{ModuleId, ModuleRef, Object, Project, Resolver};

/// The calls in one module. A function goes by its number, which counts a module's scopes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Calls {
    /// The name of each function, lambda and module body. Other scopes have none.
    pub functions: Vec<Option<String>>,
    /// Those whose callee is known. One call can have several.
    pub calls: Vec<Call>,
}

/// One callee of one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The number of the function that makes it.
    pub caller: usize,
    /// The callee's module and number, if that is a file of the project or of its environment.
    pub place: Option<(ModuleId, usize)>,
    /// The callee's qualified name in that module, or else its whole dotted name.
    pub callee: String,
    /// Where the call is.
    pub span: Span,
}

/// Whether code is a node of a call graph. Any other runs as a part of the code around it.
fn is_caller(function: &Function) -> bool {
    matches!(
        function.info.kind,
        FunctionKind::Function | FunctionKind::Lambda | FunctionKind::Module
    )
}

/// Lambdas that share a qualified name are told apart by their places.
fn names(scopes: &Scopes) -> Vec<Option<String>> {
    let mut lambdas = FxHashMap::<&str, usize>::default();
    for scope in scopes.ids().filter(|&it| scopes.kind(it) == FunctionKind::Lambda) {
        *lambdas.entry(&scopes.function(scope).info.qualname).or_default() += 1;
    }
    let name = |function: &Function| match (&function.info.qualname, function.info.span) {
        (name, span) if lambdas.get(&**name) > Some(&1) => {
            format!("{name}@{}:{}", span.line, span.column + 1)
        }
        (name, _) => name.clone(),
    };
    scopes.ids().map(|it| Some(scopes.function(it)).filter(|it| is_caller(it)).map(name)).collect()
}

/// The calls in one module of a project. A call of a class is one of its `__init__`, and a call of
/// a decorated function is one of that function.
pub fn calls_in(
    project: &dyn Project,
    id: ModuleId,
    module: &Function,
    source: Option<&SourceText<'_>>,
) -> Calls {
    let settings = Settings::default();
    let mut resolver = Resolver::new(Scopes::new(module, source), &settings, (project, id));
    resolver.wants_names = true;
    let (scopes, mut calls) = (&resolver.scopes, Vec::new());
    for scope in scopes.ids() {
        let function = scopes.function(scope);
        let caller = scopes
            .outwards(scope)
            .find(|&it| is_caller(scopes.function(it)))
            .unwrap_or(ScopeId::TOP);
        for inst in function
            .all_insts()
            .filter(|&it| matches!(function.op(it), Op::Call(_) | Op::CallSpread))
        {
            let call = resolver.call_site(scope, inst);
            for callee in resolver.callees(scope, &call) {
                let mut defs: Vec<_> =
                    resolver.bindings(scope, &call, &callee).into_iter().map(|it| it.0).collect();
                if let Object::Class(class) | Object::Subclass(class) = callee {
                    defs.retain(|it| matches!(it.module, ModuleRef::Project(_)));
                    defs.extend(defs.is_empty().then_some(class));
                }
                let described =
                    defs.into_iter().map(|def| match (def.module, resolver.head(def)) {
                        (ModuleRef::Project(id), head) => {
                            (Some((id, def.scope.index())), head.qualname.to_string())
                        }
                        (ModuleRef::Library(name), head) => {
                            (None, format!("{name}.{}", head.qualname))
                        }
                    });
                let foreign = match callee {
                    Object::Foreign { path, .. } if !path.contains('(') => Some(path.to_string()),
                    _ => None,
                };
                for (place, callee) in described.chain(foreign.map(|it| (None, it))) {
                    let (caller, span) = (caller.index(), function.span(inst));
                    calls.push(Call { caller, place, callee, span });
                }
            }
        }
    }
    Calls { functions: names(scopes), calls }
}
