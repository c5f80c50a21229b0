//! Annotations: evaluated at once, kept as strings (PEP 563), or deferred (PEP 649).

use anabranch_ir::{
    Builtin, CompareOp, Constant, FunctionPart, Name, Op, ParameterKind, Role, Value,
};
use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::{Ranged, TextRange};

use super::Lowerer;
use super::frames::Header;
use super::labels::Label;
use super::variables::Place;
use crate::scopes::{CONDITIONAL_ANNOTATIONS, DeferredAnnotation, ScopeId, SymbolId};
use crate::unparse::unparse;

const ANNOTATE: &str = "__annotate__";
/// `annotationlib.Format.VALUE_WITH_FAKE_GLOBALS`, the last format that compiled code supports.
const LAST_FORMAT: i64 = 2;

impl<'a> Lowerer<'a> {
    /// An annotation's text, as the label of a variable or a result.
    pub(super) fn label(&mut self, annotation: &Expr) -> Name {
        let text = &self.text[annotation.range()];
        self.function().intern(text)
    }

    fn annotation(&mut self, annotation: &'a Expr) -> Value {
        if self.dialect.string_annotations {
            return self.constant(annotation.range(), &*unparse(self.text, annotation));
        }
        self.type_value(annotation)
    }

    /// Evaluates an annotation or another type. `*Ts` stands for its only item.
    pub(super) fn type_value(&mut self, expr: &'a Expr) -> Value {
        let outer = std::mem::replace(&mut self.frame.load_role, Role::Annotation);
        let value = self.expr(expr.as_starred_expr().map_or(expr, |starred| &starred.value));
        self.frame.load_role = outer;
        if expr.is_starred_expr() {
            self.value(expr.range(), Op::Unpack(1), &[value])
        } else {
            value
        }
    }

    /// A function's annotations, or the function that computes them, if it has any.
    pub(super) fn signature_annotations(
        &mut self,
        def: &'a ast::StmtFunctionDef,
        header: Header<'a>,
    ) -> Option<(FunctionPart, Value)> {
        if def.returns.is_none() && def.parameters.iter().all(|it| it.annotation().is_none()) {
            return None;
        }
        let of_parameters = def.parameters.iter().filter_map(|it| it.annotation());
        for annotation in of_parameters.chain(def.returns.as_deref()) {
            self.record_annotation(annotation, None, !self.dialect.string_annotations);
        }
        let range = TextRange::new(header.range.start(), def.parameters.end());
        let range = def.returns.as_ref().map_or(range, |returns| range.cover(returns.range()));
        if !self.dialect.has_annotate_functions() {
            return Some((FunctionPart::Annotations, self.signature_dict(def, range)));
        }
        // CPython leaves the name alone for a generic function at the top of a module.
        let is_exempt = def.type_params.is_some() && self.outer.len() == 1;
        let owner = self.dialect.qualifies_annotate_functions() && !is_exempt;
        let owner = owner.then(|| self.qualname(header.name, header.binding));
        let scope = ScopeId::of(&def.parameters.node_index);
        let function = self.closure(Header::anonymous(scope, ANNOTATE, range), |this| {
            if let Some(owner) = owner {
                this.function().info.qualname = owner + "." + ANNOTATE;
            }
            this.check_format("format", range);
            let dict = this.signature_dict(def, range);
            this.implicit(range).emit(Op::Return, &[dict]);
        });
        Some((FunctionPart::Annotate, function))
    }

    fn signature_dict(&mut self, def: &'a ast::StmtFunctionDef, range: TextRange) -> Value {
        let ast::Parameters { posonlyargs, args, vararg, kwonlyargs, kwarg, .. } = &*def.parameters;
        let in_order = self.dialect.annotates_in_source_order();
        let (first, second) = if in_order { (posonlyargs, args) } else { (args, posonlyargs) };
        let parameters = (first.iter().chain(second).map(|it| &it.parameter))
            .chain(vararg.as_deref())
            .chain(kwonlyargs.iter().map(|it| &it.parameter))
            .chain(kwarg.as_deref());
        let annotated = parameters.filter_map(|it| Some((it.name.as_str(), it.annotation()?)));
        let base = self.operands.len();
        for (name, annotation) in annotated.chain(def.returns.as_deref().map(|it| ("return", it))) {
            let entry = [self.private_key(annotation.range(), name), self.annotation(annotation)];
            self.operands.extend(entry);
        }
        self.value_of_pushed(range, Op::Dict, base)
    }

    /// Declares the parameter of a function that evaluates types, and refuses other formats.
    pub(super) fn check_format(&mut self, parameter: &str, range: TextRange) {
        let format = self.implicit_parameter(parameter, ParameterKind::PositionalOnly, range);
        let last = self.implicit(range).constant(Constant::Int(LAST_FORMAT));
        let unknown = self.implicit(range).value(Op::Compare(CompareOp::Greater), &[format, last]);
        let mut known = Label::default();
        self.require(range, Role::Implicit, unknown, &mut known);
        let error = self.implicit(range).constant(Constant::Builtin(Builtin::NotImplementedError));
        self.implicit(range).emit(Op::Raise, &[error]);
        self.enter(known);
    }

    pub(super) fn annotated_assignment(&mut self, statement: &'a ast::StmtAnnAssign) {
        let ast::StmtAnnAssign { target, annotation, value, simple, range, .. } = statement;
        match (value, &**target) {
            (Some(value), _) => {
                let value = self.expr(value);
                self.assign(target, Role::Plain, value);
            }
            (None, Expr::Attribute(attribute)) => _ = self.expr(&attribute.value),
            (None, Expr::Subscript(item)) => _ = [self.expr(&item.value), self.expr(&item.slice)],
            (None, _) => self.emit(*range, Op::Nop, &[]),
        }
        let name = target.as_name_expr().filter(|_| *simple);
        let has_namespace = self.table[self.frame.scope].kind.has_namespace();
        let is_evaluated = has_namespace && name.is_some() && !self.dialect.string_annotations;
        self.record_annotation(annotation, Some(target), is_evaluated);
        if !has_namespace {
            if let Some(name) = name {
                let variable = self.variable(SymbolId::of(&name.node_index));
                let label = self.label(annotation);
                self.function().variable_mut(variable).label.get_or_insert(label);
            }
        } else if self.dialect.defers_variable_annotations() {
            self.note_annotation_ran(statement);
        } else if let Some(name) = name {
            let value = self.annotation(annotation);
            let place = Place::Namespace(self.function().intern("__annotations__"));
            let dict = self.load(place, *range, Role::Implicit);
            let key = self.private_key(name.range, &name.id);
            self.implicit(*range).emit(Op::SetItem, &[dict, key, value]);
        } else if !self.dialect.string_annotations {
            self.annotation(annotation);
        }
    }

    /// Tells `__annotate__` that a statement which may not run has run.
    fn note_annotation_ran(&mut self, statement: &ast::StmtAnnAssign) {
        let deferred = &self.table[self.frame.scope].deferred;
        let found = deferred.binary_search_by_key(&statement.start(), |it| it.statement.start());
        if let Some(number) = found.ok().and_then(|index| deferred[index].condition) {
            let place = self.conditions_place(self.frame.scope);
            let set = self.load(place, statement.range, Role::Implicit);
            let number = self.implicit(statement.range).constant(Constant::Int(number.into()));
            self.implicit(statement.range).emit(Op::SetAdd, &[set, number]);
        }
    }

    /// Where a module or a class keeps the numbers of the annotated statements that have run.
    pub(super) fn conditions_place(&mut self, owner: ScopeId) -> Place {
        if let Some(cell) = self.table.class_cell(owner, CONDITIONAL_ANNOTATIONS) {
            return Place::Variable(self.variable(cell));
        }
        let name = self.function().intern(CONDITIONAL_ANNOTATIONS);
        if self.frame.host == owner { Place::Namespace(name) } else { Place::Global(name) }
    }

    /// The `__annotate__` function of the current module or class, if it defers annotations.
    pub(super) fn annotate_function(
        &mut self,
        range: TextRange,
        decorators: &[ast::Decorator],
    ) -> Option<Value> {
        let owner = self.frame.scope;
        let scope = &self.table[owner];
        let header = Header { decorators, ..Header::anonymous(scope.annotate?, ANNOTATE, range) };
        Some(self.closure(header, |this| {
            this.check_format("format", range);
            let dict = this.implicit(range).value(Op::Dict, &[]);
            scope.deferred.iter().for_each(|&it| this.deferred_annotation(owner, it, dict));
            this.implicit(range).emit(Op::Return, &[dict]);
        }))
    }

    fn deferred_annotation(&mut self, owner: ScopeId, it: DeferredAnnotation<'a>, dict: Value) {
        let ast::StmtAnnAssign { target, annotation, range, .. } = it.statement;
        let mut skipped = Label::default();
        if let Some(number) = it.condition {
            let number = self.implicit(*range).constant(Constant::Int(number.into()));
            let place = self.conditions_place(owner);
            let set = self.load(place, *range, Role::Implicit);
            let ran = self.implicit(*range).value(Op::In, &[number, set]);
            self.require(*range, Role::Implicit, ran, &mut skipped);
        }
        let value = self.annotation(annotation);
        let name = target.as_name_expr().expect("only annotations of names are deferred");
        let key = self.private_key(name.range, &name.id);
        self.implicit(*range).emit(Op::SetItem, &[dict, key, value]);
        self.enter(skipped);
    }
}
