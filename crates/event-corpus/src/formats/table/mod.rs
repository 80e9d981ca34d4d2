//! CSV and TSV as spreadsheets save them: a header, and a record in each row.

mod header;
mod rows;

use self::header::Header;
pub(super) use self::header::{MAX_TITLE_LINES, is_header_line};
use self::rows::Rows;
use super::unknown_labels::check_fields;
use super::{Format, Input, Purpose, ReadOptions, Report};
use crate::error::excerpt;
use crate::lines::Lines;
use crate::{Document, Fault, Result};

pub(super) struct Table {
    rows: Rows,
    header: Header,
}

impl Table {
    /// Reads up to the end of the header.
    pub fn new(lines: Lines<Input>, options: &ReadOptions, report: &mut Report) -> Result<Self> {
        let (header, rows) = Header::read(lines, options.text_key(), report)?;
        Ok(Self { rows, header })
    }

    pub fn format(&self) -> Format {
        if self.rows.delimiter() == b'\t' { Format::Tsv } else { Format::Csv }
    }

    /// Returns the next row that is neither blank nor a repeat of the header. If that is invalid,
    /// `placeholder` gets its id and its fields.
    pub fn read_row(
        &mut self,
        options: &ReadOptions,
        placeholder: &mut Document,
    ) -> Result<Option<Document>> {
        while let Some(cells) = self.rows.read_cells(Some(self.header.cells.len()))? {
            if cells.iter().any(|cell| !cell.trim().is_empty())
                && !self.header.is_repeated_by(&cells)
            {
                let mut document = Document::default();
                return match self.fill_document(&mut document, cells, options) {
                    Ok(()) => Ok(Some(document)),
                    Err(fault) => {
                        *placeholder = document;
                        Err(self.rows.locate(fault))
                    }
                };
            }
        }
        Ok(None)
    }

    fn fill_document(
        &self,
        document: &mut Document,
        mut cells: Vec<String>,
        options: &ReadOptions,
    ) -> std::result::Result<(), Fault> {
        let Header { names, text_index, id_index, lang_index, .. } = &self.header;
        let (cell_count, column_count) = (cells.len(), names.len());
        let get_cell = |index: &Option<usize>| {
            cells.get((*index)?).map(|cell| cell.trim().to_owned()).filter(|cell| !cell.is_empty())
        };
        (document.id, document.lang) = (get_cell(id_index), get_cell(lang_index));
        let has_extra_cell = cells.iter().skip(column_count).any(|cell| !cell.trim().is_empty());
        if has_extra_cell || cell_count <= *text_index {
            return Err(Fault::CellCount {
                cell_count,
                column_count,
                first_cell: excerpt(&cells[0]),
            });
        }
        // Spreadsheets may omit the empty cells at the end of a row.
        cells.resize(column_count, String::new());
        for (index, (name, mut cell)) in names.iter().zip(cells).enumerate() {
            if index > 0 && self.header.has_spaced_delimiters && cell.starts_with(' ') {
                cell.remove(0);
            }
            let is_unnamed = self.header.cells[index].trim().is_empty();
            if index == *text_index {
                document.text = cell;
            } else if ![*id_index, *lang_index].contains(&Some(index))
                && !(is_unnamed && cell.is_empty())
            {
                document.fields.push_string(name, &cell);
            }
        }
        match options.purpose {
            Purpose::Labels => check_fields(document),
            Purpose::Text => Ok(()),
        }
    }
}
