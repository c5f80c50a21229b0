//! `import` and `from … import`.

use anabranch_ir::{Constant, FunctionKind, Inst, Laziness, Op, Value};

use super::{Mode, Steps, Writer};
use crate::identifiers::{is_identifier, spelling};
use crate::syntax::{Id, Import, StmtKind};

/// No package is nested deeper, and each level is a dot in the text.
const DEEPEST_LEVEL: i64 = 1000;

impl Writer<'_> {
    /// Writes the statement that starts with an `import`, if the code is all of one.
    pub(super) fn import(&mut self, inst: Inst, rest: &mut Steps<'_>) -> bool {
        let mut after = *rest;
        let Some(import) = self.read_import(inst, &mut after) else { return false };
        *rest = after;
        self.emit(StmtKind::Import(Box::new(import)).at(self.function.span(inst)));
        true
    }

    fn read_import(&mut self, inst: Inst, rest: &mut Steps<'_>) -> Option<Import> {
        let function = self.function;
        let Op::Import(name, laziness) = function.op(inst) else { return None };
        let [level, list] =
            [0, 1].map(|index| function.constant_of(function.operands(inst)[index]));
        let (&Constant::Int(level @ 0..DEEPEST_LEVEL), list, name) =
            (level?, list?, function.name(name))
        else {
            return None;
        };
        let module: Id = match name.contains('.') || name.is_empty() {
            true => (name.is_empty() && level > 0 || name.split('.').all(is_identifier))
                .then(|| name.into())?,
            false => spelling(name, self.names.private.as_deref())?,
        };
        let (mut value, is_lazy) = (self.result(inst), laziness == Laziness::Lazy);
        let Constant::Tuple(wanted) = list else {
            (level == 0 && *list == Constant::None).then_some(())?;
            let mut parts = module.split('.');
            let package = parts.next()?;
            let is_direct =
                self.peek(rest).is_some_and(|it| !matches!(function.op(it.0), Op::ImportFrom(_)));
            for part in parts.filter(|_| !is_direct) {
                let from = self.take_user(value, rest, |op| matches!(op, Op::ImportFrom(_)))?;
                value = self.imported(from, part)?;
            }
            let target = self.import_target(value, rest)?;
            let alias = Some(target).filter(|it| !is_direct || **it != *package);
            (alias.is_none() || !is_direct || !module.contains('.')).then_some(())?;
            return Some(Import { from: None, names: vec![(module, alias)], is_lazy });
        };
        let is_module = function.info.kind == FunctionKind::Module
            && self.mode == Mode::Plain
            && self.names.is_outermost();
        (is_module || (&*module, level) != ("__future__", 0)).then_some(())?;
        let from = Some((module, level as u32));
        if **wanted == ["*".into()] {
            self.take_user(value, rest, |op| op == Op::ImportStar).filter(|_| is_module)?;
            return Some(Import { from, names: vec![("*".into(), None)], is_lazy });
        }
        (self.uses.count(value) as usize == wanted.len() && !wanted.is_empty()).then_some(())?;
        let mut names = Vec::new();
        for name in wanted.iter() {
            let Constant::Str(name) = name else { return None };
            let (name, (next, more)) = (name.as_str()?, self.peek(rest)?);
            (function.operands(next) == [value]).then_some(())?;
            *rest = more;
            let item = self.imported(next, name)?;
            names.push((
                name.into(),
                Some(self.import_target(item, rest)?).filter(|it| **it != *name),
            ));
        }
        Some(Import { from, names, is_lazy })
    }

    /// The result of an `import_from`, if writing `name` would make that instruction.
    fn imported(&mut self, from: Inst, name: &str) -> Option<Value> {
        let Op::ImportFrom(wanted) = self.function.op(from) else { return None };
        let fits = *self.names.spell(wanted)? == *name || self.function.name(wanted) == name;
        fits.then(|| self.result(from))
    }

    fn import_target(&mut self, value: Value, rest: &mut Steps<'_>) -> Option<Id> {
        let store = self.take_user(value, rest, |_| true)?;
        self.stored_name(store)?.as_name().cloned()
    }
}
