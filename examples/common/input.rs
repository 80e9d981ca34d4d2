//! Corpora and models from the command line.

#![allow(dead_code, reason = "each example uses a part")]

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;

use anyhow::Result;
use event_corpus::formats::{Documents, Format, Purpose, ReadOptions, Report};
use event_corpus::{Corpus, Document, batches, escape_controls_in_lines};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mbert_encoder::ModelFiles;

/// The flags that say how records are read.
#[derive(clap::Args, Clone, Default)]
pub struct ReadArgs {
    #[arg(long, help = format!("The input's format, if it is not to be recognised: {}", list_format_names()))]
    pub format: Option<Format>,
    /// The JSON key or CSV column that holds the text [default: text].
    #[arg(long, value_name = "NAME")]
    pub text_field: Option<String>,
    /// Continues past an invalid record, which gives a line with `error`.
    #[arg(long)]
    pub skip_invalid: bool,
}

/// The positional inputs, and how they are read.
#[derive(clap::Args, Clone, Default)]
pub struct InputArgs {
    /// Files, directories or tar archives, gzipped or not, or `-` for standard input: plain text with
    /// a text on each line, CSV, JSON Lines or another corpus format. Without one, a sample.
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub read: ReadArgs,
}

pub fn list_format_names() -> String {
    Vec::from_iter(Format::all().map(Format::name)).join(", ")
}

impl ReadArgs {
    /// Opens `paths` as one input, where `-` is standard input.
    pub fn open(&self, paths: &[impl AsRef<Path>], purpose: Purpose) -> Result<Documents> {
        let Self { format, text_field, skip_invalid } = self.clone();
        Ok(ReadOptions { format, text_field, skip_invalid, purpose }.open_all(paths)?)
    }

    /// Reads all of `paths`, and prints any warnings.
    pub fn read_corpus(&self, paths: &[impl AsRef<Path>], purpose: Purpose) -> Result<Corpus> {
        let imported = self.open(paths, purpose)?.into_corpus()?;
        warn(&imported.report);
        Ok(imported.corpus)
    }
}

impl InputArgs {
    /// Returns the paths that no output may replace, with the file behind standard input.
    pub fn list_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.inputs.iter().map(|path| if path == "-" { "/dev/stdin".into() } else { path.clone() })
    }

    /// Reads all inputs, and prints any warnings. A skipped record is a document without text.
    pub fn read_corpus(&self, purpose: Purpose) -> Result<Corpus> {
        self.read.read_corpus(&self.inputs, purpose)
    }

    /// Returns the documents in batches of bounded size, and prints any warnings after the last. On a
    /// pipe, a batch does not wait for further lines.
    pub fn read_batches(&self, purpose: Purpose) -> Result<Batches> {
        self.read_batches_then(purpose, |_, report| warn(report))
    }

    /// Like [`Self::read_batches`], but calls `on_end` with the input's name and report after the last
    /// batch, unless there was an error.
    pub fn read_batches_then(
        &self,
        purpose: Purpose,
        on_end: impl FnOnce(&str, &Report) + 'static,
    ) -> Result<Batches> {
        let mut documents = self.read.open(&self.inputs, purpose)?;
        let (name, (sender, receiver)) = (documents.name().to_owned(), channel());
        let documents = std::iter::from_fn(move || match documents.next() {
            Some(result) => Some(result.map_err(anyhow::Error::from)),
            None => sender.send(documents.report().clone()).ok().and(None),
        });
        let batches: Batches =
            match self.inputs.iter().all(|path| path != "-" && (path.is_file() || path.is_dir())) {
                true => Box::new(batches::split(documents)),
                false => Box::new(batches::read_ahead(documents)),
            };
        let finish =
            std::iter::once_with(move || receiver.try_recv().map(|report| on_end(&name, &report)));
        Ok(Box::new(batches.chain(finish.filter_map(|_| None))))
    }
}

pub type Batches = Box<dyn Iterator<Item = Result<Vec<Document>>>>;

/// Returns a batch with a document for each line of `text`.
pub fn batch_lines(text: &str) -> Batches {
    let documents = text.lines().map(|line| Document { text: line.into(), ..Document::default() });
    Box::new(std::iter::once(Ok(documents.collect())))
}

/// Prints lines on standard error, with control characters escaped. Unlike `eprintln!`, it does not
/// panic if that is closed.
pub fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{}", escape_controls_in_lines(&line.to_string()));
}

/// Writes a program's one result to standard output, which may be closed.
pub fn print(text: String) -> Result<()> {
    quiet_on_closed_pipe(std::io::stdout().write_all(text.as_bytes()).map_err(Into::into))
}

/// Tells the user what a reader left out.
pub fn warn(report: &Report) {
    for warning in report.warnings() {
        say(format!("Warning: {warning}"));
    }
}

/// All of a labelled input whose format is recognised.
pub fn corpus(path: &Path) -> Result<Corpus> {
    ReadArgs::default().read_corpus(&[path], Purpose::Labels)
}

/// Makes it no error that the reader of standard output has gone, as `head` does.
pub fn quiet_on_closed_pipe(result: Result<()>) -> Result<()> {
    result.or_else(|error| match error.downcast_ref::<std::io::Error>() {
        Some(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    })
}

/// A progress bar on standard error that clears itself. `counts` is a template for its numbers.
pub fn bar(counts: &str) -> Result<ProgressBar> {
    let style =
        ProgressStyle::with_template(&format!("{{prefix}} [{{bar:30}}] {counts} {{eta}} {{msg}}"))?;
    Ok(ProgressBar::new(0)
        .with_style(style.progress_chars("=> "))
        .with_finish(ProgressFinish::AndClear))
}

/// Finds a model in a folder or on the hub, and shows its download.
pub fn model(name: &str) -> Result<ModelFiles> {
    let bar = bar("{bytes}/{total_bytes}")?;
    Ok(ModelFiles::locate(name, move |download| {
        bar.set_prefix(format!("downloading {}", download.file));
        bar.set_length(download.total);
        bar.set_position(download.done);
    })?)
}
