//! The default format: the source, with the finding and its witness drawn on it.

use anabranch_ir::Span;
use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Report, is_error};
use crate::cli::check::lines::Lines;
use crate::cli::output::printable;

/// Marks further apart get a snippet each, since drawing one costs time for every line between.
const MAX_GAP: u32 = 300;

struct Mark {
    kind: AnnotationKind,
    span: Span,
    label: Option<String>,
}

pub(super) fn entry(&Report { path, lines, finding }: &Report<'_>, is_coloured: bool) -> String {
    let path = path.to_string_lossy();
    let path = printable(&path);
    let level = if is_error(finding) { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(printable(&finding.message)).id(finding.rule.name());

    let steps = finding.witness.iter().zip(1..).map(|(step, number)| match finding.witness.len() {
        1 => (step.span, printable(&step.message).into_owned()),
        _ => (step.span, format!("{number}. {}", printable(&step.message))),
    });
    let related = finding.related.iter().map(|n| (n.span, printable(&n.message).into_owned()));
    let (drawn, listed): (Vec<_>, Vec<_>) =
        steps.chain(related).partition(|(span, _)| lines.range(span.line).is_some());

    let mut group = Group::with_title(title);
    if lines.range(finding.span.line).is_some() {
        let context =
            |(span, label)| Mark { kind: AnnotationKind::Context, span, label: Some(label) };
        let mut marks: Vec<_> = drawn.into_iter().map(context).collect();
        marks.push(Mark { kind: AnnotationKind::Primary, span: finding.span, label: None });
        marks.sort_by_key(|mark| mark.span.line);
        let mut clusters: Vec<_> =
            marks.chunk_by(|a, b| b.span.line - a.span.line <= MAX_GAP).collect();
        // The first snippet gives the finding's place.
        clusters.sort_by_key(|marks| marks.iter().all(|mark| mark.kind != AnnotationKind::Primary));
        group =
            group.elements(clusters.into_iter().filter_map(|marks| snippet(&path, lines, marks)));
    } else {
        let place = lines.place(finding.span);
        let origin = Origin::path(&*path).line(place.line as usize);
        group = group.element(origin.char_column(place.column as usize));
    }
    let notes = listed.iter().map(|(span, label)| format!("line {}: {label}", span.line));
    group = group.elements(notes.map(|note| Level::NOTE.message(note)));

    let renderer = if is_coloured { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[group]) + "\n\n"
}

fn snippet<'a>(
    path: &'a str,
    lines: &Lines<'a>,
    marks: &[Mark],
) -> Option<Snippet<'a, Annotation<'a>>> {
    let first_line = marks.first()?.span.line;
    let (start, end) = (lines.range(first_line)?.start, lines.range(marks.last()?.span.line)?.end);
    let annotations = marks.iter().filter_map(|mark| {
        let bytes = lines.first_line_of(mark.span)?;
        Some(mark.kind.span(bytes.start - start..bytes.end - start).label(mark.label.clone()))
    });
    let source = Snippet::source(&lines.text()[start..end]);
    Some(source.path(path).line_start(first_line as usize).annotations(annotations))
}
