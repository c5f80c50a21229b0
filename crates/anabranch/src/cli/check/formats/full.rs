//! The default format: the source, with the finding and its witness drawn on it.

use anabranch_check::Note;
use anabranch_ir::Span;
use anabranch_project::SourceFile;
use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Item, told};
use crate::cli::output::{is_unprintable, printable};

/// Marks further apart get a snippet each, since drawing one costs time for every line between.
const MAX_GAP: u32 = 300;

struct Mark<'a> {
    file: &'a SourceFile,
    span: Span,
    /// The finding itself has none.
    label: Option<String>,
}

pub(super) fn entry(item @ &Item { report, finding, .. }: &Item<'_>, is_coloured: bool) -> String {
    let level = match finding.level {
        anabranch_check::Level::Error => Level::ERROR,
        anabranch_check::Level::Warning => Level::WARNING,
        anabranch_check::Level::Hint => Level::INFO.with_name("hint"),
    };
    let mut group =
        Group::with_title(level.primary_title(printable(&finding.message)).id(finding.rule.name()));
    let mark = |note: &Note, number: Option<usize>| {
        let label = format!(
            "{}{}",
            number.map(|it| format!("{it}. ")).unwrap_or_default(),
            printable(&told(note))
        );
        Mark { file: report.file_of(note), span: note.span, label: Some(label) }
    };
    let steps = finding
        .witness
        .iter()
        .zip(1..)
        .map(|(step, number)| mark(step, (finding.witness.len() > 1).then_some(number)));
    let own = Mark { file: report.file(), span: finding.span, label: None };
    let all = steps.chain(finding.related.iter().map(|note| mark(note, None))).chain([own]);
    let (mut drawn, listed): (Vec<_>, Vec<_>) =
        all.partition(|mark| mark.file.first_line_of(mark.span).is_some());

    drawn.sort_by_key(|mark| (&mark.file.path, mark.span.line));
    let are_near = |a: &Mark, b: &Mark| {
        a.file.path == b.file.path
            && b.span.line - a.span.line <= MAX_GAP
            && a.file.cell_of(a.span.line) == b.file.cell_of(b.span.line)
    };
    let mut clusters: Vec<_> = drawn.chunk_by(are_near).collect();
    // The first snippet gives the finding's place.
    clusters.sort_by_key(|marks| marks.iter().all(|mark| mark.label.is_some()));
    group = group.elements(clusters.into_iter().filter_map(snippet));
    if listed.iter().any(|mark| mark.label.is_none()) {
        let origin = Origin::path(printable(&report.file().path.to_string_lossy()).into_owned());
        group = group.element(
            origin.line(item.place().line as usize).char_column(item.place().column as usize),
        );
    }
    let notes = listed
        .iter()
        .filter_map(|mark| Some(format!("line {}: {}", mark.span.line, mark.label.as_ref()?)));
    group = group.elements(notes.map(|note| Level::NOTE.message(note)));

    let renderer = if is_coloured { Renderer::styled() } else { Renderer::plain() };
    // The renderer replaces most control characters of the source, but not those from 0x80 on.
    renderer.render(&[group]).replace(|it: char| !it.is_ascii() && is_unprintable(it), "\u{fffd}")
        + "\n\n"
}

fn snippet<'a>(marks: &[Mark<'a>]) -> Option<Snippet<'a, Annotation<'a>>> {
    let (file, first) = (marks.first()?.file, marks.first()?.span);
    let (text, place) = (file.written(), file.place(first));
    let (start, end) =
        (text.line_range(first.line)?.start, text.line_range(marks.last()?.span.line)?.end);
    let annotations = marks.iter().filter_map(|mark| {
        let (bytes, kind) = (
            file.first_line_of(mark.span)?,
            if mark.label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary },
        );
        Some(kind.span(bytes.start - start..bytes.end - start).label(mark.label.clone()))
    });
    let path = format!(
        "{}{}",
        printable(&file.path.to_string_lossy()),
        place.cell.map(|it| format!(":cell {it}")).unwrap_or_default()
    );
    Some(
        Snippet::source(&text.as_str()[start..end])
            .path(path)
            .line_start(place.line as usize)
            .annotations(annotations),
    )
}
