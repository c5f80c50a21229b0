//! The bodies of modules and classes, and the names that the compiler sets in them.

use anabranch_ir::{Constant, Op, Role, Suite, TypeForm, Value};
use ruff_python_ast::{self as ast, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::Lowerer;
use super::calls::Arguments;
use super::frames::Header;
use super::variables::Place;
use crate::literals;
use crate::scopes::{CLASS, CLASS_DICT, TYPE_PARAMS};

impl<'a> Lowerer<'a> {
    pub(super) fn module_body(&mut self, body: &'a [Stmt]) {
        let whole = body.first().zip(body.last()).map(|(a, z)| a.range().cover(z.range()));
        let whole = whole.unwrap_or_default();
        let start = TextRange::empty(whole.start());
        if let Some(function) = self.annotate_function(whole, &[]) {
            self.set_special("__annotate__", start, function);
        }
        self.namespace_body(body, start);
        self.return_none(TextRange::empty(whole.end()));
    }

    pub(super) fn class_definition(&mut self, def: &'a ast::StmtClassDef) {
        let (name, decorators) = (&def.name, &def.decorator_list);
        let header = self.header(&def.node_index, &["class"], name, decorators, &def.body);
        self.decorated(header, name, |this| {
            let Some(parameters) = def.type_params.as_deref() else {
                return this.build_class(def, header, None);
            };
            this.generic(header, parameters, [None; 2], |this, tuple, _| {
                this.set_special(TYPE_PARAMS, parameters.range, tuple);
                this.build_class(def, header, Some(tuple))
            })
        });
    }

    fn build_class(
        &mut self,
        def: &'a ast::StmtClassDef,
        header: Header<'a>,
        type_parameters: Option<Value>,
    ) -> Value {
        let range = header.range;
        let builder = self.value(range, Op::ClassBuilder, &[]);
        let body = self.closure(header, |this| this.class_body(def, header));
        let name = self.constant(def.name.range, header.name);
        let mut arguments = def.arguments.as_deref().map(Arguments::from).unwrap_or_default();
        arguments.last_positional =
            type_parameters.map(|it| self.value(range, Op::Typing(TypeForm::Generic), &[it]));
        let base = self.operands.len();
        self.operands.extend([builder, body, name]);
        self.call_pushed(base, arguments, range)
    }

    fn class_body(&mut self, def: &'a ast::StmtClassDef, header: Header<'a>) {
        let start = TextRange::at(header.range.start(), TextSize::of("class"));
        self.copy_special("__name__", "__module__", start);
        let info = self.frame.info();
        let (qualname, first_line) = (Constant::from(&*info.qualname), info.first_line);
        self.set_constant("__qualname__", start, qualname);
        if self.dialect.describes_classes() {
            self.set_constant("__firstlineno__", start, Constant::Int(first_line.into()));
        }
        if def.type_params.is_some() {
            self.copy_special(TYPE_PARAMS, "__type_params__", start);
        }
        if let Some(cell) = self.table.class_cell(header.scope, CLASS_DICT) {
            let namespace = self.implicit(start).value(Op::Namespace, &[]);
            let place = Place::Variable(self.variable(cell));
            self.store(place, start, Role::Implicit, namespace);
        }
        self.static_attributes.push(Vec::new());
        self.namespace_body(&def.body, start);
        let attributes = self.static_attributes.pop().unwrap_or_default();
        self.finish_class(header, attributes);
    }

    fn finish_class(&mut self, header: Header<'a>, mut attributes: Vec<&str>) {
        let end = TextRange::empty(header.range.end());
        if let Some(function) = self.annotate_function(header.range, header.decorators) {
            self.set_special("__annotate_func__", end, function);
        }
        if self.dialect.describes_classes() {
            attributes.sort_unstable();
            attributes.dedup();
            let names = Constant::Tuple(attributes.into_iter().map(Constant::from).collect());
            self.set_constant("__static_attributes__", end, names);
        }
        let mut hand_over = |name, key| {
            let variable = self.variable(self.table.class_cell(header.scope, name)?);
            let cell = self.implicit(end).value(Op::Cell(variable), &[]);
            self.set_special(key, end, cell);
            Some(cell)
        };
        hand_over(CLASS_DICT, "__classdictcell__");
        match hand_over(CLASS, "__classcell__") {
            Some(cell) => _ = self.implicit(end).emit(Op::Return, &[cell]),
            None => self.return_none(end),
        }
    }

    fn namespace_body(&mut self, mut body: &'a [Stmt], start: TextRange) {
        let scope = &self.table[self.frame.scope];
        if scope.deferred.iter().any(|annotation| annotation.condition.is_some()) {
            let set = self.implicit(start).value(Op::Set, &[]);
            let place = self.conditions_place(self.frame.scope);
            self.store(place, start, Role::Implicit, set);
        }
        if scope.has_annotations && !self.dialect.defers_variable_annotations() {
            self.implicit(start).emit(Op::SetupAnnotations, &[]);
        }
        if let Some(docstring) = literals::docstring(self.text, body, self.dialect) {
            self.frame.statement = self.open_statement(&body[0], Suite::Body);
            self.frame.builder.start_statement();
            self.set_constant("__doc__", body[0].range(), Constant::Str(docstring));
            body = &body[1..];
        }
        self.statements(body);
    }

    fn set_special(&mut self, name: &str, range: TextRange, value: Value) {
        let place = self.special_place(name);
        self.store(place, range, Role::Implicit, value);
    }

    fn set_constant(&mut self, name: &str, range: TextRange, constant: Constant) {
        let value = self.implicit(range).constant(constant);
        self.set_special(name, range, value);
    }

    fn copy_special(&mut self, from: &str, to: &str, range: TextRange) {
        let place = self.special_place(from);
        let value = self.load(place, range, Role::Implicit);
        self.set_special(to, range, value);
    }
}
