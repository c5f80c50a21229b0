//! Who calls whom, as far as the summaries tell.

use anabranch_ir::{Function, FunctionKind, Op, SourceText, Span};

use crate::flow::{ScopeId, Scopes};
use crate::report::Settings;
use crate::summaries::{ModuleId, ModuleRef, Object, Project, Resolver};

/// A call whose callee is known. One call can have several.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The qualified name of the function, lambda or module body that makes it.
    pub caller: String,
    /// The callee's module, if that is a file of the project or of its environment.
    pub module: Option<ModuleId>,
    /// The callee's qualified name in that module, or else its whole dotted name.
    pub callee: String,
    /// Where the call is.
    pub span: Span,
}

/// Whether code is a node of a call graph. Any other runs as a part of the code around it.
pub fn is_caller(function: &Function) -> bool {
    matches!(
        function.info.kind,
        FunctionKind::Function | FunctionKind::Lambda | FunctionKind::Module
    )
}

/// The calls in one module of a project. A call of a class is one of its `__init__`, and a call of
/// a decorated function is one of that function.
pub fn calls_in(
    project: &dyn Project,
    id: ModuleId,
    module: &Function,
    source: Option<&SourceText<'_>>,
) -> Vec<Call> {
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
                let runs = match resolver.bindings(scope, &call, &callee)[..] {
                    [(def, _)] => Some(def),
                    _ => None,
                };
                let def = match callee {
                    Object::Class(class) => {
                        runs.filter(|it| matches!(it.module, ModuleRef::Project(_))).or(Some(class))
                    }
                    _ => runs,
                };
                let (module, callee) = match (def.map(|it| (it.module, resolver.head(it))), callee)
                {
                    (Some((ModuleRef::Project(id), head)), _) => {
                        (Some(id), head.qualname.to_string())
                    }
                    (Some((ModuleRef::Library(name), head)), _) => {
                        (None, format!("{name}.{}", head.qualname))
                    }
                    (None, Object::Foreign { path, .. }) if !path.contains('(') => {
                        (None, path.to_string())
                    }
                    _ => continue,
                };
                let caller = scopes.function(caller).info.qualname.clone();
                calls.push(Call { caller, module, callee, span: function.span(inst) });
            }
        }
    }
    calls
}
