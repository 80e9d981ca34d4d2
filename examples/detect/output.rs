//! Standard output, and the web page.

use std::io::{self, IsTerminal, StdoutLock, Write};

use anyhow::Result;
use event_corpus::export::Exporter;
use event_corpus::{Detection, Document, escape_controls_in_lines};
use event_detect::Detector;
use event_detect::render::{Page, highlight};

use crate::args::Args;
use crate::input::quiet_on_closed_pipe;

/// Standard output. On a terminal it escapes the control characters that CSV and JSON leave as they are.
struct Stdout {
    lock: StdoutLock<'static>,
    is_terminal: bool,
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.lock.write(bytes);
        }
        let text = escape_controls_in_lines(&String::from_utf8_lossy(bytes));
        self.lock.write_all(text.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.lock.flush()
    }
}

pub struct Output {
    /// `None` with `--highlight`.
    exporter: Option<Exporter<Stdout>>,
    uses_colour: bool,
    page: Option<Page>,
}

impl Output {
    pub fn create(args: &Args) -> Result<Self> {
        let is_terminal = io::stdout().is_terminal();
        let mut exporter =
            Exporter::new(Stdout { lock: io::stdout().lock(), is_terminal }, args.output_format);
        if args.least_certain_first {
            exporter = exporter.least_certain_first()?;
        }
        Ok(Self {
            exporter: (!args.highlight).then_some(exporter),
            uses_colour: is_terminal
                && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            page: args.html.as_ref().map(Page::create).transpose()?,
        })
    }

    /// Starts the page with the cross-validation of `detector`, if it has learned from labels.
    pub fn write_validation(&mut self, detector: &Detector) -> Result<()> {
        Ok(self.page.iter_mut().try_for_each(|page| page.add_validation(detector))?)
    }

    pub fn write(&mut self, document: &Document, detections: &[Detection]) -> Result<()> {
        self.page.iter_mut().try_for_each(|page| page.add(document, detections))?;
        let result = match &mut self.exporter {
            Some(exporter) => exporter.write(document, detections),
            None => writeln!(
                io::stdout(),
                "{}",
                highlight(&document.text, detections, self.uses_colour)
            ),
        };
        // The page is completed even if the reader of standard output has exited.
        let result = result.map_err(Into::into);
        if self.page.is_some() { quiet_on_closed_pipe(result) } else { result }
    }

    pub fn finish(self) -> Result<()> {
        self.page.map(Page::finish).transpose()?;
        Ok(self.exporter.map_or(Ok(()), Exporter::finish)?)
    }
}
