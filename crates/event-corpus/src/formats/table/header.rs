//! Finds a table's header and its delimiter.

use std::collections::HashSet;

use super::rows::{Rows, split_line};
use crate::error::excerpt;
use crate::formats::{Input, Report};
use crate::jsonl::record::matches_key;
use crate::lines::Lines;
use crate::tokens::split_tag;
use crate::{Error, Fault, Result};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The delimiter of a table with one column. No UTF-8 text has this byte.
const NO_DELIMITER: u8 = 0xFF;
/// The most lines that may precede the header.
pub const MAX_TITLE_LINES: usize = 50;

pub(super) struct Header {
    /// As written.
    pub cells: Vec<String>,
    /// Unique and not blank.
    pub names: Vec<String>,
    pub text_index: usize,
    pub id_index: Option<usize>,
    pub lang_index: Option<usize>,
    /// Whether a space follows every delimiter, and so belongs to it.
    pub has_spaced_delimiters: bool,
}

fn count_filled_cells(line: &str, delimiter: u8) -> usize {
    split_line(line, delimiter).iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// Returns the delimiter that gives `line` the most cells, among those that make one cell `text_key`.
fn find_delimiter(line: &str, text_key: &str) -> Option<u8> {
    let splits =
        DELIMITERS.into_iter().rev().map(|delimiter| (delimiter, split_line(line, delimiter)));
    let matching = splits.filter(|(_, cells)| cells.iter().any(|cell| matches_key(cell, text_key)));
    let (delimiter, cells) = matching.max_by_key(|(_, cells)| cells.len())?;
    Some(if cells.len() == 1 { NO_DELIMITER } else { delimiter })
}

/// Returns whether `line` is a header with a column `text`, and could not be prose.
pub fn is_header_line(line: &str) -> bool {
    let is_name = |cell: &String| !cell.starts_with(' ') && cell.split_whitespace().count() <= 4;
    line.len() <= 4096
        && line.to_ascii_lowercase().contains("text")
        // The token `text` with its tag is CoNLL.
        && !line.rsplit_once('\t').is_some_and(|(_, last)| last.starts_with(char::is_uppercase) && split_tag(last).is_some())
        && !line.starts_with(|character: char| character.is_ascii_digit())
        && find_delimiter(line, "text").is_some_and(|delimiter| {
            delimiter != NO_DELIMITER && split_line(line, delimiter).iter().all(is_name)
        })
}

/// Returns whether `previous_lines` can be a title above `line`. Those after the last blank row must
/// have fewer cells, or else `line` is a data row in which a cell equals the column's name.
fn follows_title(line: &str, delimiter: u8, previous_lines: &[String]) -> bool {
    let column_count = count_filled_cells(line, delimiter).max(2);
    let count_cells = |line: &String| match delimiter {
        NO_DELIMITER => {
            DELIMITERS.iter().map(|&other| count_filled_cells(line, other)).max().unwrap_or(0)
        }
        _ => count_filled_cells(line, delimiter),
    };
    let counts = previous_lines.iter().rev().map(count_cells);
    counts.take_while(|&count| count > 0).all(|count| count < column_count)
}

/// Returns the cells of the line that is most likely the header, for an error message.
fn guess_columns(lines: &[String]) -> Vec<String> {
    let splits = lines
        .iter()
        .take(3)
        .rev()
        .flat_map(|line| DELIMITERS.map(|delimiter| split_line(line, delimiter)));
    let cells = splits.max_by_key(Vec::len).unwrap_or_default();
    cells.iter().take(12).map(|cell| excerpt(cell.trim())).collect()
}

impl Header {
    /// Reads the first row that has the column `text_key`, and returns the rows after it.
    pub fn read(
        mut lines: Lines<Input>,
        text_key: &str,
        report: &mut Report,
    ) -> Result<(Self, Rows)> {
        let mut previous_lines = Vec::new();
        while previous_lines.len() <= MAX_TITLE_LINES
            && let Some(line) = lines.read()?
        {
            let delimiter = find_delimiter(&line, text_key);
            if let Some(delimiter) =
                delimiter.filter(|&delimiter| follows_title(&line, delimiter, &previous_lines))
            {
                let is_title = |line: &&String| count_filled_cells(line, delimiter) > 0;
                report.title_lines += previous_lines.iter().filter(is_title).count();
                let mut rows = Rows::new(lines, Some(&line), delimiter);
                let header = Self::new(rows.read_cells(None)?.unwrap_or_default(), text_key);
                return Ok((header.map_err(|fault| rows.locate(fault))?, rows));
            }
            // Excel's hint, such as `sep=;`, is no title.
            if !line.trim_start_matches('"').starts_with("sep=") {
                previous_lines.push(line);
            }
        }
        // An empty file is a table without rows.
        if previous_lines.len() <= MAX_TITLE_LINES
            && previous_lines.iter().all(|line| line.trim().is_empty())
        {
            let header =
                Self::new(vec![text_key.to_owned()], text_key).map_err(Error::file(&lines.file))?;
            return Ok((header, Rows::new(lines, None, NO_DELIMITER)));
        }
        let present = guess_columns(&previous_lines);
        Err(Error::file(&lines.file)(Fault::NoTextField {
            name: excerpt(text_key),
            present,
            noun: "columns",
        }))
    }

    fn new(cells: Vec<String>, text_key: &str) -> std::result::Result<Self, Fault> {
        let find_columns =
            |key| Vec::from_iter((0..cells.len()).filter(|&index| matches_key(&cells[index], key)));
        let [text_index] = find_columns(text_key)[..] else {
            return Err(Fault::Field {
                name: excerpt(text_key),
                problem: "must name exactly one column".to_owned(),
            });
        };
        let [id_index, lang_index] = ["id", "lang"].map(|key| find_columns(key).first().copied());
        let mut used_names = HashSet::new();
        let make_name = |(number, cell): (usize, &String)| {
            let mut name = if cell.trim().is_empty() {
                format!("column_{number}")
            } else {
                cell.trim().to_owned()
            };
            while !used_names.insert(name.clone()) {
                name = format!("{name}_{number}");
            }
            name
        };
        let names = (1..).zip(&cells).map(make_name).collect();
        let has_spaced_delimiters = cells.iter().skip(1).all(|cell| cell.starts_with(' '));
        Ok(Self { cells, names, text_index, id_index, lang_index, has_spaced_delimiters })
    }

    /// Returns whether `cells` repeat the header, as in concatenated files.
    pub fn is_repeated_by(&self, cells: &[String]) -> bool {
        self.cells.len() > 1 && self.cells == cells
    }
}
