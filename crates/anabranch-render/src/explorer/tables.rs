//! The data of one function. Rows, drawings and facts recur from stage to stage and from line to
//! line, so each is stored once, in a table. `assets/explorer/data.js` reads all this.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::row::Row;

#[derive(Default)]
pub(super) struct Tables {
    rows: Table,
    pub(super) drawings: Table,
    pub(super) facts: Table,
    /// Lists of numbers, for whatever purpose.
    lists: Table,
}

impl Tables {
    pub(super) fn list<T: Serialize>(&mut self, items: impl IntoIterator<Item = T>) -> usize {
        self.lists.add(&items.into_iter().collect::<Vec<T>>())
    }

    /// Two lists: the rows, and their numbers with 0 for none.
    pub(super) fn rows(&mut self, rows: &[Row]) -> [usize; 2] {
        let ids: Vec<usize> = rows.iter().map(|row| self.rows.add(&pieces(row))).collect();
        [self.list(ids), self.list(rows.iter().map(|row| row.number.unwrap_or(0)))]
    }

    /// The JSON of `main` and of the tables that it refers to.
    pub(super) fn finish(self, main: &impl Serialize) -> String {
        let [rows, drawings, facts, lists] =
            [self.rows, self.drawings, self.facts, self.lists].map(Table::into_json);
        let main = json(main);
        format!(
            r#"{{"main":{main},"rows":{rows},"drawings":{drawings},"facts":{facts},"lists":{lists}}}"#
        )
    }
}

/// A row without its number, as pieces that each start with the letter of their class.
pub(super) fn pieces(row: &Row) -> Vec<String> {
    let class = |class| if str::is_empty(class) { "-" } else { class };
    row.pieces().iter().map(|(tint, text)| [class(tint.class()), text].concat()).collect()
}

pub(super) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string or a number")
}

/// Distinct JSON values, numbered in the order of their first use.
#[derive(Default)]
pub(super) struct Table(FxHashMap<String, usize>);

impl Table {
    pub(super) fn add(&mut self, value: &impl Serialize) -> usize {
        let next = self.0.len();
        *self.0.entry(json(value)).or_insert(next)
    }

    fn into_json(self) -> String {
        let mut values = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(value, index)| values[index] = value);
        format!("[{}]", values.join(","))
    }
}
