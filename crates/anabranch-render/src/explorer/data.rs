//! The page's data. Rows, drawings and facts recur from stage to stage and from line to line, so
//! each is stored once, in a table. `assets/explorer/data.js` reads all this.

use anabranch_graph::{DominatorTree, LoopForest};
use anabranch_ir::Function;
use anabranch_ir::analysis::Fact;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::facts::Line;
use super::printable;
use super::stages::{Outcome, Panel};
use crate::drawing::{BASELINE, COLUMN, Drawing, LABEL_HEIGHT, PADDING, ROW};
use crate::picture::Picture;
use crate::row::Row;

#[derive(Default)]
pub(super) struct Tables {
    rows: Table,
    drawings: Table,
    facts: Table,
    /// Lists of numbers, for whatever purpose.
    lists: Table,
}

impl Tables {
    /// A row without its number, as pieces that each start with the letter of their class.
    pub(super) fn row(&mut self, row: &Row) -> usize {
        let pieces = row.pieces().iter().map(|(tint, text)| format!("{:-<1}{text}", tint.class()));
        self.rows.add(&pieces.collect())
    }

    pub(super) fn stage(&mut self, stage: &Outcome) -> Value {
        match stage {
            Ok(stage) => json!({
                "listing": self.numbered_rows(&stage.listing),
                "statements": stage.statements.as_ref().map(|panel| self.panel(panel)),
                "blocks": self.panel(&stage.blocks),
                "dominators": self.panel(&stage.dominators),
            }),
            Err(message) => json!({ "error": printable(message) }),
        }
    }

    /// For each line, the lists of what is live before it, live after it, and reaches it.
    pub(super) fn facts(&mut self, function: &Function, lines: &[Line]) -> Value {
        let mut ids = FxHashMap::default();
        let mut list = |facts: &[Fact]| {
            let mut id = |&fact: &Fact| {
                *ids.entry(fact).or_insert_with(|| self.facts.add(&describe(fact, function)))
            };
            let list = facts.iter().map(&mut id).collect();
            self.lists.add(&list)
        };
        let entry = |line: &Line| {
            let lists =
                [&line.live_before, &line.live_after, &line.reaching].map(|facts| list(facts));
            (line.number.to_string(), json!(lists))
        };
        Value::Object(lines.iter().map(entry).collect())
    }

    /// The JSON of `main` and of the tables that it refers to.
    pub(super) fn finish(self, main: Value) -> String {
        let metrics = json!({
            "column": COLUMN, "row": ROW, "baseline": BASELINE,
            "padding": PADDING, "labelHeight": LABEL_HEIGHT,
        });
        let [rows, drawings, facts, lists] =
            [self.rows, self.drawings, self.facts, self.lists].map(Table::into_json);
        format!(
            r#"{{"main":{main},"metrics":{metrics},"rows":{rows},"drawings":{drawings},"facts":{facts},"lists":{lists}}}"#
        )
    }

    /// Two lists: the rows, and their numbers with 0 for none.
    fn numbered_rows(&mut self, rows: &[Row]) -> [usize; 2] {
        let ids = rows.iter().map(|row| self.row(row)).collect();
        [ids, rows.iter().map(|row| row.number.unwrap_or(0)).collect()]
            .map(|list| self.lists.add(&list))
    }

    fn panel(&mut self, panel: &Panel) -> Value {
        match &panel.drawing {
            Ok(drawing) => {
                let drawing = self.drawing(&panel.picture, drawing);
                let nodes =
                    panel.node_of_row.iter().map(|node| node.map_or(-1, |node| node as i64));
                json!({ "drawing": drawing, "nodeOfRow": self.lists.add(&nodes.collect()) })
            }
            Err(error) => json!({ "error": error.to_string() }),
        }
    }

    fn drawing(&mut self, picture: &Picture, drawing: &Drawing) -> usize {
        let graph = picture.graph();
        let (dominators, loops) = (DominatorTree::new(&graph), LoopForest::new(&graph));
        let whole = |(x, y): (f64, f64)| [x as i64, y as i64];
        let frames = drawing.frames.iter().zip(0..).map(|(frame, node)| {
            json!([
                frame.class,
                whole(frame.corner),
                whole(frame.size),
                frame.radius as i64,
                frame.contents.margin,
                self.numbered_rows(&frame.contents.code),
                dominators.immediate_dominator(node),
                loops.innermost_loop(node).map(|around| around.index()),
            ])
        });
        let frames: Value = frames.collect();
        let arrows = drawing.arrows.iter().zip(&picture.edges).map(|(arrow, edge)| {
            let label = arrow.label.as_ref();
            let label =
                label.map(|label| (label.text.text(), whole(label.centre), label.width as i64));
            json!([arrow.class, edge.from, edge.to, arrow.line, arrow.head, label])
        });
        let loops =
            loops.loops().map(|it| json!([it.header(), it.parent().map(|outer| outer.index())]));
        let (arrows, loops): (Value, Value) = (arrows.collect(), loops.collect());
        self.drawings.add(&json!([whole(drawing.size), frames, arrows, loops]))
    }
}

/// A variable's name, and for a definition also its kind and line.
fn describe(fact: Fact, function: &Function) -> Value {
    let name = printable(&fact.place().name(function));
    match fact {
        Fact::Definition(def) => json!([name, def.kind.word(), def.span(function).line]),
        _ => json!([name]),
    }
}

/// Distinct JSON values, numbered in the order of their first use.
#[derive(Default)]
struct Table(FxHashMap<String, usize>);

impl Table {
    fn add(&mut self, value: &Value) -> usize {
        let next = self.0.len();
        *self.0.entry(value.to_string()).or_insert(next)
    }

    fn into_json(self) -> String {
        let mut values = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(value, index)| values[index] = value);
        format!("[{}]", values.join(","))
    }
}
