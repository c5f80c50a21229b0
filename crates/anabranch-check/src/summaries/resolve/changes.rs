//! What a call changes and raises, with all that it calls in turn.

use std::sync::Arc;

use anabranch_ir::{Execution, Inst};

use super::lineage::as_class;
use super::{Query, Resolver};
use crate::flow::ScopeId;
use crate::flow::patterns::Resizing;
use crate::summaries::model::is_constructor;
use crate::summaries::object::{Frame, ModuleRef, Wrapping};
use crate::summaries::{Call, Def, Expr, Object, Trait, Word};

/// How many calls deep the changes are followed.
const MAX_CALL_DEPTH: usize = 5;

/// A container, as the caller can name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Operand(u16),
    Global(Word),
    /// An attribute of this operand, or of any object.
    Attribute(Option<u16>, Word),
    Other,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    /// It runs code that cannot be read.
    pub(crate) is_opaque: bool,
    pub(crate) attributes: Vec<Word>,
    /// The globals of the checked file that it assigns.
    pub(crate) globals: Vec<Word>,
    pub(crate) resized: Vec<(Target, Resizing)>,
    /// It uses up the iterators that it is given.
    pub(crate) consumes: bool,
    /// Its answer is meant to differ from one call to the next.
    pub(crate) varies: bool,
    /// Its answer may differ although nothing that the caller sees has changed.
    pub(crate) is_unsteady: bool,
    /// Its first answer is kept.
    pub(crate) is_cached: bool,
    /// The classes that one expects it to raise, unless it can raise any.
    pub(crate) raises: Option<Vec<Def>>,
}

impl Changes {
    pub(crate) fn opaque() -> Self {
        Self { is_opaque: true, is_unsteady: true, ..Self::default() }
    }

    pub(crate) fn is_harmless(&self) -> bool {
        !self.is_opaque
            && self.attributes.is_empty()
            && self.globals.is_empty()
            && self.resized.is_empty()
    }
}

impl Resolver<'_> {
    pub(crate) fn changes(&self, scope: ScopeId, call: Inst) -> Changes {
        let (call, caller) = (self.call_site(scope, call), Frame::of(self.def(scope)));
        let mut changes = Changes { raises: Some(Vec::new()), ..Changes::default() };
        let mut query = self.query();
        query.add_changes(&call, &caller, &mut Vec::new(), &mut changes);
        changes.is_cached = matches!(
            &query.callees(&call, &caller)[..],
            [Object::Function(it)] if it.wrapping == Wrapping::Cached
        );
        changes
    }
}

impl Query<'_, '_> {
    fn add_changes(
        &mut self,
        call: &Arc<Call>,
        caller: &Arc<Frame>,
        open: &mut Vec<Def>,
        changes: &mut Changes,
    ) {
        for callee in self.callees(call, caller) {
            let frame = self
                .frame_of(&callee, call, caller)
                .filter(|_| open.len() < MAX_CALL_DEPTH && self.fuel > 0);
            let is_plain_class = |this: &mut Self, class| {
                let is_plain = |it: &Object| {
                    as_class(it).is_some_and(|it| {
                        let head = this.resolver.head(it);
                        !head.names.contains_key("__new__") && !head.is(Trait::HasMetaclass)
                    })
                };
                this.resolver.query().lineage(class).iter().all(is_plain)
            };
            let is_understood = as_class(&callee).is_none_or(|class| is_plain_class(self, class));
            match frame {
                Some(frame) if open.contains(&frame.def) => {}
                Some(frame) if is_understood => self.add_frame(&frame, open, changes),
                None if is_understood
                    && as_class(&callee)
                        .is_some_and(|it| matches!(it.module, ModuleRef::Project(_))) => {}
                _ => self.add_unknown(call, caller, changes),
            }
        }
    }

    /// The name of an unknown method still suggests what it does.
    fn add_unknown(&mut self, call: &Call, caller: &Arc<Frame>, changes: &mut Changes) {
        (changes.is_opaque, changes.is_unsteady, changes.raises) = (true, true, None);
        if let Expr::Attribute(receiver, name) = &call.callee
            && let Some(how) = Resizing::of_method(name)
        {
            let target = self.target(receiver, caller);
            changes.resized.extend(target.map(|target| (target, how)));
        }
    }

    fn add_frame(&mut self, frame: &Arc<Frame>, open: &mut Vec<Def>, changes: &mut Changes) {
        let (head, behaviour) = (self.resolver.head(frame.def), self.resolver.behaviour(frame.def));
        let (effects, is_library) =
            (&behaviour.effects, matches!(frame.def.module, ModuleRef::Library(_)));
        // A key function, like a generator's body, runs at times that are not followed.
        let takes_code = is_library
            && frame.call.as_ref().is_some_and(|it| it.0.keywords.iter().any(|it| &**it == "key"));
        if effects.is_opaque || takes_code || head.execution != Execution::Plain {
            (changes.is_opaque, changes.is_unsteady, changes.raises) = (true, true, None);
        }
        changes.consumes |= head.is(Trait::Consumes) || !is_library;
        changes.varies |= head.is(Trait::Varies);
        changes.is_unsteady |= is_library && !head.is(Trait::Pure);
        for (object, name) in &effects.assigned_attributes {
            let is_new = *object == Expr::Parameter(0)
                && is_constructor(head.name())
                && self.argument(&head, 0, frame).is_none();
            changes.attributes.extend((!is_new).then(|| name.clone()));
        }
        match self.resolver.is_own(frame.def.module) {
            true => changes.globals.extend_from_slice(&effects.assigned_globals),
            // From here they are attributes of a module.
            false => changes.attributes.extend_from_slice(&effects.assigned_globals),
        }
        for (container, how) in &effects.resized {
            let target = self.target(container, frame);
            changes.resized.extend(target.map(|target| (target, *how)));
        }
        for raised in &effects.raised {
            let class = match self.only(raised, frame) {
                Object::Class(class) | Object::Instance { class, .. } => Some(class),
                _ => None,
            };
            changes.raises = changes
                .raises
                .take()
                .zip(class)
                .map(|(known, class)| [known, vec![class]].concat());
        }
        open.push(frame.def);
        for call in &effects.calls {
            if let Expr::Call(call) = call {
                self.add_changes(call, frame, open, changes);
            }
        }
        open.pop();
        if !changes.is_opaque && !is_library && self.may_be_replaced(frame) {
            (changes.is_opaque, changes.is_unsteady, changes.raises) = (true, true, None);
        }
    }

    /// `None` for a container that the callee made itself.
    fn target(&mut self, container: &Expr, frame: &Arc<Frame>) -> Option<Target> {
        match container {
            Expr::Display(..) | Expr::Constant(_) | Expr::Declared(_) => None,
            &Expr::Operand(number, _) => Some(Target::Operand(number)),
            Expr::Global(name) => Some(Target::Global(name.clone())),
            Expr::Attribute(object, name) => {
                let owner = if let Some(Target::Operand(number)) = self.target(object, frame) {
                    Some(number)
                } else {
                    None
                };
                Some(Target::Attribute(owner, name.clone()))
            }
            &Expr::Parameter(index) => {
                match self.argument(&self.resolver.head(frame.def), index.into(), frame) {
                    Some((argument, caller)) => {
                        self.step(Some(Target::Other), |this| this.target(&argument, &caller))
                    }
                    None => Some(Target::Other),
                }
            }
            Expr::Call(_)
                if matches!(self.only(container, frame), Object::Display(..))
                    && !container.any(&mut |it| matches!(it, Expr::Attribute(..))) =>
            {
                None
            }
            _ => Some(Target::Other),
        }
    }
}
