//! The rule `undefined-name`, for types that are written as text: in quotes, or in annotations that
//! never run.

use std::ops::Range;

use anabranch_ir::{Function, FunctionKind, Inst, Op, Span, Value};
use anabranch_source::{TypeExpr, parse_type};

use super::file::Subject;
use super::globals::is_annotated;
use crate::flow::patterns::{spelled_name, string_constant};
use crate::flow::{ScopeId, Scopes};
use crate::report::{Finding, Level, Note, Rule};
use crate::summaries::library::builtin_versions;
use crate::summaries::{Expr, Object};

pub(super) fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(source) = subject.file.scopes.source else { return };
    for Text { span, is_evaluated, callee } in texts(subject.file.scopes, subject.function) {
        let Some((range, text)) = source.range(span).zip(source.get(span)) else { continue };
        if words(text).any(|word| !is_known(subject, word))
            && callee.is_none_or(|it| is_from_typing(subject, it))
            && let Some(written) = parse_type(text)
        {
            Reader { subject, findings, whole: range.clone() }.read(
                &written,
                Some(range.start),
                is_evaluated,
                true,
            );
        }
    }
}

/// A type with names that no instruction loads.
pub(super) struct Text {
    pub(super) span: Span,
    /// The names outside quotes are loaded.
    is_evaluated: bool,
    /// The function that it is given to, which is only spelled like one that takes a type.
    callee: Option<Value>,
}

/// SQLAlchemy, cffi and ctypes have a `cast` of their own.
fn is_from_typing(subject: &Subject, callee: Value) -> bool {
    let resolver = subject.file.resolver;
    resolver.objects(subject.scope, callee).iter().any(|it| match it {
        Object::Function(it) => resolver.library_name(it.def).is_some_and(|it| it.0 == "typing"),
        Object::Foreign { path, .. } => path.starts_with("typing"),
        _ => false,
    })
}

pub(super) fn texts<'t>(
    scopes: &'t Scopes,
    function: &'t Function,
) -> impl Iterator<Item = Text> + 't {
    let has_quotes = |span| scopes.text(span).is_some_and(|text| text.contains(['"', '\'']));
    let annotations = function.outline.annotations.iter().map(|it| Text {
        span: it.span,
        is_evaluated: it.is_evaluated,
        callee: None,
    });
    let may_have_aliases = matches!(
        function.info.kind,
        FunctionKind::Module | FunctionKind::Class | FunctionKind::Annotation
    );
    let has_others =
        scopes.mentions_typing() && (may_have_aliases || function.find_name("cast").is_some());
    let others = function
        .all_insts()
        .take_while(move |_| has_others)
        .filter_map(|inst| type_operand(function, inst));
    annotations.chain(others).filter(move |it| !it.is_evaluated || has_quotes(it.span))
}

/// The type in `cast(T, x)`, in `TypeVar("T", bound=T)`, or the whole of `Optional[T]`.
fn type_operand(function: &Function, inst: Inst) -> Option<Text> {
    let operands = function.operands(inst);
    let text = |value| {
        string_constant(function, value)
            .and(function.defining_inst(value))
            .map(|it| function.span(it))
    };
    let span = match (function.op(inst), spelled_name(function, *operands.first()?)?) {
        (Op::Call(_), "cast") if operands.len() == 3 => text(operands[1]),
        (Op::Call(_), "TypeVar" | "NewType" | "assert_type") => text(*operands.get(2)?),
        (
            Op::GetItem,
            "Optional" | "Union" | "List" | "Dict" | "Tuple" | "Set" | "Type" | "Callable"
            | "Sequence" | "Iterable" | "Mapping",
        )
        | (Op::GetItem, "list" | "dict" | "tuple" | "set" | "type") => Some(function.span(inst)),
        _ => None,
    }?;
    let callee = (function.op(inst) != Op::GetItem).then_some(operands[0]);
    Some(Text { span, is_evaluated: true, callee })
}

/// The words of a text that may be names, as opposed to attributes.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let dotted = text.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '.');
    dotted
        .filter_map(|it| it.split('.').next())
        .filter(|it| it.starts_with(|it: char| !it.is_ascii_digit()))
}

fn is_known(subject: &Subject, name: &str) -> bool {
    let (file, scopes) = (subject.file, subject.file.scopes);
    let is_in = |scope: ScopeId| {
        let function = scopes.function(scope);
        function.find_name(name).is_some_and(|it| {
            function.variables().any(|variable| function.variable(variable).name == it)
        }) || (function.info.kind == FunctionKind::Class
            && (!scopes.stores(scope, name).is_empty() || is_annotated(function, name)))
    };
    matches!(name, "None" | "True" | "False")
        || file.namespace.is_stored(name)
        || !builtin_versions(name).is_empty()
        || scopes.outwards(subject.scope).any(is_in)
        || file.namespace.is_declared(name)
}

struct Reader<'r, 'm, 's, 'f, 'a> {
    subject: &'r Subject<'m, 's, 'f, 'a>,
    findings: &'r mut Vec<Finding>,
    whole: Range<usize>,
}

impl Reader<'_, '_, '_, '_, '_> {
    /// `start` is where the parsed text is in the source. `is_type` is false among the arguments of
    /// something that may give strings another meaning.
    fn read(&mut self, written: &TypeExpr, start: Option<usize>, is_loaded: bool, is_type: bool) {
        match written {
            TypeExpr::Name(name, offset) if !is_loaded => {
                self.look_up(name, start.map(|it| it + offset), is_type)
            }
            TypeExpr::Quoted(text, offset) => {
                let start = start.zip(*offset).map(|(start, offset)| start + offset);
                parse_type(text)
                    .into_iter()
                    .for_each(|inner| self.read(&inner, start, false, is_type));
            }
            TypeExpr::Several(items) => {
                items.iter().for_each(|it| self.read(it, start, is_loaded, is_type))
            }
            TypeExpr::Value(names) => {
                names.iter().for_each(|it| self.read(it, start, is_loaded, true))
            }
            TypeExpr::Subscript(head, arguments) => {
                self.read(head, start, is_loaded, is_type);
                let TypeExpr::Name(name, _) = &**head else { return };
                let objects =
                    self.subject.file.resolver.evaluate(ScopeId::TOP, &Expr::dotted(name));
                let is_form = |form: &str| {
                    name.ends_with(form)
                        || objects.iter().any(
                            |it| matches!(it, Object::Foreign { path, .. } if path.ends_with(form)),
                        )
                };
                let types = if is_form("Literal") {
                    0
                } else if is_form("Annotated") {
                    1
                } else {
                    arguments.len()
                };
                let is_generic = objects.iter().all(|it| {
                    matches!(it, Object::Class(_) | Object::Foreign { is_library: true, .. })
                });
                for (index, argument) in arguments.iter().enumerate() {
                    let is_quoted = matches!(argument, TypeExpr::Quoted(..) | TypeExpr::Several(_));
                    if index < types || !is_quoted {
                        self.read(
                            argument,
                            start,
                            is_loaded,
                            is_type && (is_generic || !is_quoted),
                        );
                    }
                }
            }
            _ => {}
        }
    }

    fn look_up(&mut self, dotted: &str, start: Option<usize>, is_type: bool) {
        let (subject, name) = (self.subject, dotted.split('.').next().unwrap_or_default());
        let Some(source) = subject.file.scopes.source.filter(|_| !is_known(subject, name)) else {
            return;
        };
        let span = source.span(start.map_or(self.whole.clone(), |start| start..start + name.len()));
        let mut finding = Finding::new(
            Rule::UndefinedName,
            Level::Warning,
            subject.function,
            span,
            name,
            format!("`{name}` is not defined"),
        );
        let other_meaning =
            (!is_type).then(|| Note::new(span, "this string stands for a type").unproven());
        subject
            .file
            .namespace
            .definer(name, None)
            .or(other_meaning)
            .into_iter()
            .for_each(|note| finding.doubt(note));
        self.findings.push(finding);
    }
}
