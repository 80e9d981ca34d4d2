//! CoNLL: a token on each line, first or second after its number, with its tag last.

use std::collections::BTreeMap;

use super::Input;
use super::columns::{Sentence, fields, unexpected};
use crate::lines::Lines;
use crate::tokens::split_tag;
use crate::{Document, Error, Result, Tokens};

pub(super) struct Reader {
    lines: Lines<Input>,
    /// The number of space-separated columns before the tag in the last sentence of several lines.
    column_count: Option<usize>,
}

/// One line: the columns before its tag, and the tag.
struct Row<'a> {
    columns: Vec<&'a str>,
    tag: String,
    is_space_separated: bool,
}

/// Returns whether `word` is an upper-case tag that has a type.
fn starts_label(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
        && split_tag(word).is_some_and(|(letter, _)| letter != b'O')
}

/// Without tabs, the words after the last tag belong to its type, as in `B-Plant Closure`.
fn parse_row(line: &str) -> Option<Row<'_>> {
    let (mut columns, is_space_separated) = (fields(line), !line.trim_end().contains('\t'));
    let last_index = columns.len().checked_sub(1)?;
    let label_index = (1..columns.len()).rfind(|&index| starts_label(columns[index]));
    let tag_index = match label_index.filter(|_| is_space_separated) {
        Some(index) if !columns[last_index].eq_ignore_ascii_case("O") => index,
        _ => split_tag(columns[last_index]).map(|_| last_index)?,
    };
    let tag = columns.split_off(tag_index).join(" ");
    if columns.is_empty() {
        // A space is the token.
        return line.starts_with(' ').then(|| Row {
            columns: vec![" "],
            tag,
            is_space_separated: false,
        });
    }
    Some(Row { columns, tag, is_space_separated })
}

impl Reader {
    pub fn new(lines: Lines<Input>) -> Self {
        Self { lines, column_count: None }
    }

    /// Returns the usual number of columns before the tag: the most frequent, or the smaller of a tie.
    fn infer_column_count(&mut self, rows: &[Row]) -> Option<usize> {
        let mut frequencies = BTreeMap::<usize, usize>::new();
        for row in rows.iter().filter(|row| row.is_space_separated) {
            *frequencies.entry(row.columns.len()).or_default() += 1;
        }
        let (count, frequency) =
            frequencies.into_iter().rev().max_by_key(|&(_, frequency)| frequency)?;
        if frequency > 1 {
            self.column_count = Some(count);
        }
        Some(self.column_count.map_or(count, |previous| previous.min(count)))
    }

    pub fn read_sentence(&mut self) -> Result<Option<Document>> {
        let is_comment = |line: &str| {
            let is_token = || {
                line.split_whitespace().next() == Some("#")
                    && parse_row(line).is_some_and(|row| row.columns.len() == 1)
            };
            let ends_with_tag = || fields(line).last().is_some_and(|tag| split_tag(tag).is_some());
            line.starts_with("-DOCSTART-")
                || line.starts_with('#') && !ends_with_tag() && !is_token()
        };
        let lines = Sentence::read(&mut self.lines, is_comment)?.lines;
        let Some(&(first_line, _)) = lines.first() else { return Ok(None) };
        let file = self.lines.file.clone();
        let expected = "a token, then a tag such as O or B-Die";
        let rows = lines
            .iter()
            .map(|line| parse_row(&line.1).ok_or_else(|| unexpected(&file, line, expected)));
        let rows = rows.collect::<Result<Vec<_>>>()?;

        let column_count = self.infer_column_count(&rows);
        let first_number = usize::from(rows[0].columns[0] != "0");
        let is_numbered =
            (first_number..).zip(&rows).all(|(number, row)| row.columns[0].parse() == Ok(number));
        let mut tokens = Vec::new();
        for (Row { columns, is_space_separated, .. }, line) in rows.iter().zip(&lines) {
            let is_irregular = *is_space_separated && Some(columns.len()) != column_count;
            // The extra words are the token's only if it is the one column before the tag.
            if is_irregular
                && (column_count != Some(1) || columns[1..].iter().any(|word| starts_label(word)))
            {
                let expected = "as many columns as in the other lines; separate them with tabs if a token has a space";
                return Err(unexpected(&file, line, expected));
            }
            tokens.push(match columns.get(1) {
                _ if is_irregular => columns.join(" "),
                Some(second) if is_numbered => (*second).to_owned(),
                _ => columns[0].to_owned(),
            });
        }
        let tags = Vec::from_iter(rows.iter().map(|row| &row.tag));
        let locate = |fault| Error::Line { file, line: first_line, fault };
        Tokens::spaced(&tokens).tagged(&tags).map(Some).map_err(locate)
    }
}
