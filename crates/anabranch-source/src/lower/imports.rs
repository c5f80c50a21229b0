//! `import` and `from … import`.

use anabranch_ir::{Constant, Laziness, Op, Role, Value};
use ruff_python_ast as ast;
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::Lowerer;
use super::exits::Enclosure;
use crate::scopes::{ScopeId, SymbolId};

impl Lowerer<'_> {
    pub(super) fn import(&mut self, statement: &ast::StmtImport) {
        let (range, laziness) = (statement.range, self.laziness(statement.is_lazy));
        for ast::Alias { name, asname, .. } in &statement.names {
            let mut module = self.import_module(range, name, laziness, (0, Constant::None));
            if let Some(asname) = asname {
                for part in name.split('.').skip(1) {
                    let part = self.private_name(part);
                    module = self.value(range, Op::ImportFrom(part), &[module]);
                }
                self.bind(asname, Role::Import, module);
            } else {
                let written = &self.text[name.range];
                let package = written.split('.').next().unwrap_or(written).trim_ascii_end();
                let place = self.place(SymbolId::of(&name.node_index));
                let range = TextRange::at(name.start(), TextSize::of(package));
                self.store(place, range, Role::Import, module);
            }
        }
    }

    pub(super) fn import_from(&mut self, statement: &ast::StmtImportFrom) {
        let ast::StmtImportFrom { module, names, level, range, .. } = statement;
        let is_star = names.iter().any(|alias| alias.name.id == "*");
        let laziness = if is_star { Laziness::Eager } else { self.laziness(statement.is_lazy) };
        let list = Constant::Tuple(names.iter().map(|it| it.name.as_str().into()).collect());
        let name = module.as_deref().unwrap_or_default();
        let module = self.import_module(*range, name, laziness, (*level, list));
        if is_star {
            return self.emit(*range, Op::ImportStar, &[module]);
        }
        for alias in names {
            let name = self.private_name(&alias.name);
            let value = self.value(*range, Op::ImportFrom(name), &[module]);
            self.bind(alias.asname.as_ref().unwrap_or(&alias.name), Role::Import, value);
        }
    }

    fn import_module(
        &mut self,
        range: TextRange,
        name: &str,
        laziness: Laziness,
        (level, list): (u32, Constant),
    ) -> Value {
        let operands = [self.count(range, level as usize), self.constant(range, list)];
        let name = self.private_name(name);
        self.value(range, Op::Import(name, laziness), &operands)
    }

    fn laziness(&self, is_lazy: bool) -> Laziness {
        let outside_try =
            |it: &Enclosure<'_>| matches!(it, Enclosure::Loop(_) | Enclosure::With(_));
        if is_lazy {
            Laziness::Lazy
        } else if self.dialect.has_lazy_imports()
            && self.frame.host == ScopeId::MODULE
            && self.frame.enclosures.iter().all(outside_try)
        {
            Laziness::Optional
        } else {
            Laziness::Eager
        }
    }
}
