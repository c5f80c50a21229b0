//! Records the statements and annotations of each function.

use anabranch_ir::{Annotation, Statement, StatementId, StatementKind as Kind, Suite};
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::Lowerer;

impl Lowerer<'_> {
    /// Records a statement, and makes it the parent of those that follow. Gives its own parent.
    #[inline]
    pub(super) fn open_statement(&mut self, statement: &Stmt, suite: Suite) -> Option<StatementId> {
        let (kind, header_end) = classify(statement);
        self.open(kind, suite, statement.range(), header_end)
    }

    /// The same, for an `elif`, `except` or `case` clause.
    pub(super) fn open_clause(
        &mut self,
        kind: Kind,
        range: TextRange,
        header_end: TextSize,
    ) -> Option<StatementId> {
        self.open(kind, Suite::Clauses, range, header_end)
    }

    fn open(
        &mut self,
        kind: Kind,
        suite: Suite,
        range: TextRange,
        header_end: TextSize,
    ) -> Option<StatementId> {
        let (span, parent) = (self.lines.span(range), self.frame.statement);
        let header = match header_end == range.end() {
            true => span,
            false => self.lines.span(TextRange::new(range.start(), header_end)),
        };
        let statements = &mut self.frame.builder.function_mut().outline.statements;
        let new = Statement::new(kind, span, header, parent, suite);
        let index = if statements.last().is_none_or(|last| start(last) < start(&new)) {
            statements.push(new);
            statements.len() - 1
        } else {
            record_earlier(statements, new)
        };
        self.frame.statement = Some(StatementId::from_index(index));
        parent
    }

    pub(super) fn record_annotation(
        &mut self,
        annotation: &Expr,
        target: Option<&Expr>,
        is_evaluated: bool,
    ) {
        let target = target.and_then(|target| match target {
            Expr::Name(name) => Some(self.private_name(&name.id)),
            Expr::Attribute(attribute) => Some(self.private_name(&attribute.attr)),
            _ => None,
        });
        let span = self.lines.span(annotation.range());
        self.function().outline.annotations.push(Annotation::new(span, target, is_evaluated));
    }
}

const fn start(statement: &Statement) -> (u32, u32) {
    (statement.span.line, statement.span.column)
}

/// Records a statement that starts before the last, and gives its index. It is a copy, or part of
/// an `except` clause, which is lowered after the `else` that follows it.
#[cold]
fn record_earlier(statements: &mut Vec<Statement>, new: Statement) -> usize {
    let index = statements.partition_point(|other| start(other) < start(&new));
    if start(&statements[index]) == start(&new) {
        statements[index].copies = statements[index].copies.saturating_add(1);
        return index;
    }
    let parents = statements[index..].iter_mut().filter_map(|later| later.parent.as_mut());
    for parent in parents.filter(|parent| parent.index() >= index) {
        *parent = StatementId::from_index(parent.index() + 1);
    }
    statements.insert(index, new);
    index
}

/// A statement's kind, and the end of its header.
fn classify(statement: &Stmt) -> (Kind, TextSize) {
    let kind = match statement {
        Stmt::FunctionDef(it) => {
            return (Kind::Def, it.returns.as_ref().map_or(it.parameters.end(), |it| it.end()));
        }
        Stmt::ClassDef(ast::StmtClassDef { name, type_params, arguments, .. }) => {
            let generic = type_params.as_ref().map_or(name.end(), |it| it.end());
            return (Kind::Class, arguments.as_ref().map_or(generic, |it| it.end()));
        }
        Stmt::If(it) => return (Kind::If, it.test.end()),
        Stmt::While(it) => return (Kind::While, it.test.end()),
        Stmt::For(it) => return (Kind::For, it.iter.end()),
        Stmt::With(it) => return (Kind::With, it.items.last().map_or(it.end(), Ranged::end)),
        Stmt::Try(it) => return (Kind::Try, it.start() + TextSize::of("try")),
        Stmt::Match(it) => return (Kind::Match, it.subject.end()),
        Stmt::Expr(_) | Stmt::IpyEscapeCommand(_) => Kind::Expression,
        Stmt::Assign(_) => Kind::Assignment,
        Stmt::AugAssign(_) => Kind::AugmentedAssignment,
        Stmt::AnnAssign(_) => Kind::AnnotatedAssignment,
        Stmt::Delete(_) => Kind::Delete,
        Stmt::Pass(_) => Kind::Pass,
        Stmt::Global(_) | Stmt::Nonlocal(_) => Kind::Declaration,
        Stmt::Import(_) | Stmt::ImportFrom(_) => Kind::Import,
        Stmt::TypeAlias(_) => Kind::TypeAlias,
        Stmt::Return(_) => Kind::Return,
        Stmt::Break(_) => Kind::Break,
        Stmt::Continue(_) => Kind::Continue,
        Stmt::Raise(_) => Kind::Raise,
        Stmt::Assert(_) => Kind::Assert,
    };
    (kind, statement.end())
}
