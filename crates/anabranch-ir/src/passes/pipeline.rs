//! Passes in sequence: the built-in ones, and those that users write.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use super::numeric::range_loops;
use super::{Pass, PassError, Purity};
use crate::editor::Editor;
use crate::function::Function;
use crate::ids::{Child, Inst};
use crate::info::Form;
use crate::verify::verify;

/// A pass of your own. A [`Pipeline`] gives it each function in turn, the innermost first, and
/// verifies what it leaves.
///
/// ```
/// use anabranch_ir::passes::{Pass, PassError, Pipeline, Transform};
/// use anabranch_ir::{Editor, Function, Op};
///
/// /// Takes the attribute `debug` of anything to be `False`.
/// struct NoDebug;
///
/// impl Transform for NoDebug {
///     fn name(&self) -> &str {
///         "no-debug"
///     }
///
///     fn transform(&self, function: &mut Function) -> Result<(), PassError> {
///         let mut editor = Editor::new(function.clone());
///         for inst in function.all_insts() {
///             if matches!(function.op(inst), Op::GetAttr(name) if function.name(name) == "debug") {
///                 let no = editor.builder().function_mut().add_constant(anabranch_ir::Constant::Bool(false));
///                 editor.replace(inst, Op::Const(no), &[])?;
///             }
///         }
///         *function = editor.finish()?;
///         Ok(())
///     }
/// }
///
/// let mut function = anabranch_ir::parse(
///     "function f {
///        parameter x
///      block0:
///        v0 = load x
///        v1 = get_attr debug v0
///        v2 = not v1
///        return v2
///      }",
/// )?;
/// Pipeline::default().then(Pass::Ssa).then(NoDebug).then(Pass::Constants).run(&mut function)?;
/// assert!(function.to_string().contains("const True"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Transform: Send + Sync {
    /// What errors and the explorer call it.
    fn name(&self) -> &str;

    /// Changes one function, but not those nested in it.
    fn transform(&self, function: &mut Function) -> Result<(), PassError>;

    /// The built-in pass that it is, which needs no verifying.
    #[doc(hidden)]
    fn as_built_in(&self) -> Option<Pass> {
        None
    }
}

impl Transform for Pass {
    fn name(&self) -> &str {
        Pass::name(*self)
    }

    fn transform(&self, function: &mut Function) -> Result<(), PassError> {
        self.run(function)
    }

    fn as_built_in(&self) -> Option<Pass> {
        Some(*self)
    }
}

impl Pass {
    /// This pass under a statement of what is pure. Only `dce`, `cse` and `licm` ask it.
    pub fn assuming(
        self,
        purity: impl Fn(&Function, Inst) -> Purity + Send + Sync,
    ) -> impl Transform {
        Assuming(self, purity)
    }
}

struct Assuming<F>(Pass, F);

impl<F: Fn(&Function, Inst) -> Purity + Send + Sync> Transform for Assuming<F> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn transform(&self, function: &mut Function) -> Result<(), PassError> {
        self.0.run_assuming(function, &self.1)
    }

    fn as_built_in(&self) -> Option<Pass> {
        Some(self.0)
    }
}

/// Passes in the order that they run. Its text is their names, with commas between, and it is
/// compared by that.
#[derive(Clone, Default)]
pub struct Pipeline {
    steps: Vec<Arc<dyn Transform>>,
    built_in: Vec<Pass>,
}

impl Pipeline {
    /// The same with one more pass at the end.
    #[must_use]
    pub fn then(mut self, pass: impl Transform + 'static) -> Self {
        self.built_in.extend(pass.as_built_in());
        self.steps.push(Arc::new(pass));
        self
    }

    /// The built-in passes, in order.
    pub fn passes(&self) -> &[Pass] {
        &self.built_in
    }

    /// Every pass, in order.
    pub fn steps(&self) -> &[Arc<dyn Transform>] {
        &self.steps
    }

    /// Runs each pass on the function and on every function nested in it. `ssa` passes over a
    /// nested one that is in SSA form already.
    pub fn run(&self, function: &mut Function) -> Result<(), PassError> {
        let are_built_in = |a: &Arc<dyn Transform>, b: &Arc<dyn Transform>| {
            a.as_built_in().and(b.as_built_in()).is_some()
        };
        self.steps.chunk_by(are_built_in).try_for_each(|steps| match steps[0].as_built_in() {
            Some(_) => run_built_in(steps, function),
            None => run_inside_out(&*steps[0], function),
        })
    }
}

impl dyn Transform {
    /// Runs it on one function. The result is verified and [compact](Function::compact), and an
    /// error names the pass.
    pub fn run(&self, function: &mut Function) -> Result<(), PassError> {
        if self.as_built_in().is_some() {
            return self.transform(function);
        }
        let outcome = self.transform(function).and_then(|()| Ok(verify(function)?));
        outcome.map(|()| function.compact()).map_err(|cause| PassError::InPass {
            pass: self.name().to_owned(),
            cause: cause.into(),
        })
    }
}

/// Each function gets all the passes while it is in the cache.
fn run_built_in(steps: &[Arc<dyn Transform>], function: &mut Function) -> Result<(), PassError> {
    let (mut outcome, mut is_nested) = (Ok(()), false);
    let finds_ranges = |step: &Arc<dyn Transform>| step.as_built_in() == Some(Pass::RangeLoops);
    let has_own_range = steps.iter().any(finds_ranges) && range_loops::is_shadowed(function);
    function.walk_mut(|function| {
        for step in steps {
            let is_done = is_nested
                && step.as_built_in() == Some(Pass::Ssa)
                && function.info.form == Form::Ssa;
            if outcome.is_ok() && !is_done && !(has_own_range && finds_ranges(step)) {
                outcome = step.transform(function);
            }
        }
        is_nested = true;
    });
    outcome
}

fn run_inside_out(
    pass: &(dyn Transform + 'static),
    function: &mut Function,
) -> Result<(), PassError> {
    for child in (0..function.children().len()).map(Child::from_index) {
        let mut nested = Function::clone(function.child(child));
        stacker::maybe_grow(64 << 10, 1 << 20, || run_inside_out(pass, &mut nested))?;
        let replaced = Editor::with(function, |editor| editor.replace_child(child, nested.into()));
        replaced.map_err(|cause| PassError::InPass {
            pass: pass.name().to_owned(),
            cause: Box::new(cause.into()),
        })?;
    }
    pass.run(function)
}

impl FromIterator<Pass> for Pipeline {
    fn from_iter<I: IntoIterator<Item = Pass>>(passes: I) -> Self {
        passes.into_iter().fold(Self::default(), Self::then)
    }
}

impl FromStr for Pipeline {
    type Err = PassError;

    fn from_str(text: &str) -> Result<Self, PassError> {
        let mut passes = Vec::new();
        for name in text.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            match name {
                "numeric" => passes.extend(Pass::NUMERIC),
                _ => passes.push(name.parse()?),
            }
        }
        Ok(passes.into_iter().collect())
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Vec::from_iter(self.steps.iter().map(|it| it.name())).join(","))
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pipeline({self})")
    }
}

impl PartialEq for Pipeline {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Eq for Pipeline {}

impl Hash for Pipeline {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_string().hash(state);
    }
}
