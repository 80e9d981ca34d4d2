//! The iterator over the documents of files, directories, archives and streams.

use std::collections::VecDeque;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::folder::{self, File, Job};
use super::recognise::Head;
use super::stream::Stream;
use super::{Format, Imported, Input, ReadOptions, Report, brat, decode, ldc, pairs};
use crate::{Corpus, Document, Error, Result};

const STDIN_NAME: &str = "stdin";
/// The field that names the file of a record that has an id of its own.
const FILE_FIELD: &str = "source_file";

/// The documents of one or more inputs, in order. It ends at the first error.
///
/// It holds one record at a time: a line of text, a row, a JSON object, a sentence of a column format,
/// or a text with its annotation file. Only an archive is held whole.
pub struct Documents {
    name: String,
    options: ReadOptions,
    /// That of the last pair of files.
    pub(super) paired: Option<Format>,
    /// The inputs that are not yet opened.
    inputs: VecDeque<PathBuf>,
    /// The prefix that ids drop from a file's path. `None` if there is only one file.
    id_root: Option<PathBuf>,
    jobs: VecDeque<Job>,
    file: Option<OpenFile>,
    ready: std::vec::IntoIter<Document>,
    pub(super) report: Report,
}

/// The file that is being read.
struct OpenFile {
    stream: Stream,
    /// Its name in ids, if they need one.
    name: Option<String>,
    document_count: usize,
}

impl OpenFile {
    /// Makes `document` name this file: in its id, or else in a field if it has an id of its own.
    fn identify(&mut self, document: &mut Document) {
        let index = self.document_count;
        self.document_count += 1;
        match (&self.name, &self.stream, &document.id) {
            (None, ..) | (_, Stream::Frames(_), Some(_)) => {}
            (Some(name), Stream::Document(_), _) => document.id = Some(name.clone()),
            (Some(name), _, None) => document.id = Some(format!("{name}#{index}")),
            (Some(name), ..) if document.fields.get(FILE_FIELD).is_none() => {
                document.fields.push_string(FILE_FIELD, name);
            }
            _ => {}
        }
    }
}

impl Documents {
    fn new(name: String, options: ReadOptions) -> Self {
        let (inputs, jobs, ready, report) = Default::default();
        Self { name, options, paired: None, inputs, id_root: None, jobs, file: None, ready, report }
    }

    pub(super) fn open(options: ReadOptions, path: &Path) -> Result<Self> {
        let mut documents = Self::new(get_corpus_name(path)?, options);
        documents.open_path(path).map(|()| documents)
    }

    pub(super) fn open_all(options: ReadOptions, paths: VecDeque<PathBuf>) -> Result<Self> {
        let get_name = |path: &PathBuf| match path == "-" {
            true => Ok(STDIN_NAME.to_owned()),
            false => get_corpus_name(path),
        };
        let names = paths.iter().map(get_name).collect::<Result<Vec<_>>>()?;
        let id_root = (paths.len() > 1).then(PathBuf::new);
        let mut documents =
            Self { inputs: paths, id_root, ..Self::new(names.join(" + "), options) };
        // An unreadable input then fails before any slow work, and a pipe does not block that work.
        if let Some(path) =
            documents.inputs.pop_front_if(|path| path.is_file() && *path != *"-" || path.is_dir())
        {
            documents.open_path(&path)?;
        }
        Ok(documents)
    }

    pub(super) fn from_reader(
        options: ReadOptions,
        name: &str,
        input: impl Read + Send + 'static,
    ) -> Result<Self> {
        let mut documents = Self::new(name.to_owned(), options);
        documents.open_stream(name.as_ref(), decode(name.as_ref(), input)?).map(|()| documents)
    }

    #[cfg(feature = "fetch")]
    pub(super) fn from_files(name: &str, directory: &Path, files: Vec<File>) -> Result<Self> {
        let mut documents = Self::new(name.to_owned(), ReadOptions::default());
        documents.queue_files(directory, files).map(|()| documents)
    }

    fn open_path(&mut self, path: &Path) -> Result<()> {
        if path.is_dir() {
            let mut files = folder::list(path, usize::MAX)?;
            files.extend(pairs::list_outer_sources(path, &files)?);
            self.queue_files(path, files)
        } else if let Some(job) = pairs::job(path, self.options.format)? {
            self.jobs.push_back(job);
            Ok(())
        } else {
            self.open_stream(path, File::on_disk(path).open()?)
        }
    }

    fn queue_files(&mut self, directory: &Path, files: Vec<File>) -> Result<()> {
        self.id_root.get_or_insert_with(|| directory.into());
        let jobs = folder::plan(directory, files, &self.options, &mut self.report)?;
        jobs.into_iter().rev().for_each(|job| self.jobs.push_front(job));
        Ok(())
    }

    fn open_stream(&mut self, path: &Path, input: Input) -> Result<()> {
        let head = Head::read(path, input, &self.options)?;
        match head.is_archive() {
            true => self.queue_files(path, folder::unpack(path, head.rewind())?),
            false => self.open_file(path, head),
        }
    }

    fn open_file(&mut self, path: &Path, head: Head) -> Result<()> {
        let stream = Stream::new(path, head, &self.options, &mut self.report)?;
        let name = match (&self.id_root, &stream) {
            (Some(root), _) => Some(path.strip_prefix(root).unwrap_or(path).as_os_str()),
            (None, Stream::Document(_)) => path.file_name(),
            _ => None,
        };
        let name = name.map(|name| name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
        self.file = Some(OpenFile { stream, name, document_count: 0 });
        Ok(())
    }

    /// The folder's name, or the file's without `.gz` and its last extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What has been read so far.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Reads the rest.
    pub fn into_corpus(mut self) -> Result<Imported> {
        let documents = self.by_ref().collect::<Result<_>>()?;
        Ok(Imported { corpus: Corpus { name: self.name, documents }, report: self.report })
    }

    fn read_document(&mut self) -> Result<Option<Document>> {
        loop {
            if let Some(document) = self.ready.next() {
                self.report.count_document(&document);
                return Ok(Some(document));
            }
            if let Some(file) = &mut self.file {
                match file.stream.read(&self.options, &mut self.report)? {
                    Some(mut documents) => {
                        documents.iter_mut().for_each(|document| file.identify(document));
                        self.ready = documents.into_iter();
                    }
                    None => self.file = None,
                }
            } else if let Some(job) = self.jobs.pop_front() {
                self.run_job(job)?;
            } else {
                match self.inputs.pop_front() {
                    Some(path) if path == *"-" => {
                        let name = Path::new(STDIN_NAME);
                        self.open_stream(name, decode(name, std::io::stdin())?)?;
                    }
                    Some(path) => self.open_path(&path)?,
                    None => return Ok(None),
                }
            }
        }
    }

    fn run_job(&mut self, job: Job) -> Result<()> {
        match job {
            Job::Single(file) => {
                self.open_file(&file.path, Head::read(&file.path, file.open()?, &self.options)?)
            }
            Job::Archive(file) => self.open_stream(&file.path, file.open()?),
            Job::Pair { format, notes, entities, source } => {
                self.report.saw(format);
                self.paired = Some(format);
                let documents = match format {
                    Format::Ace => ldc::ace(&notes, &source, &mut self.report),
                    Format::Ere => ldc::ere(&notes, &source, &mut self.report),
                    _ => brat::read(&notes, entities.as_ref(), &source, &mut self.report),
                };
                let id = Some(pairs::document_id(&notes.path));
                let documents = documents.or_else(|error| {
                    self.options.skip_record(error, Document { id, ..Document::default() })
                });
                self.ready = documents?.into_iter();
                Ok(())
            }
        }
    }
}

/// Returns the name of the input `path`, which must exist.
fn get_corpus_name(path: &Path) -> Result<String> {
    let io_error = Error::io(path.display());
    if !path.metadata().map_err(&io_error)?.is_dir() {
        return Ok(folder::stem(path));
    }
    let absolute = path.canonicalize().map_err(&io_error)?;
    Ok(absolute.file_name().unwrap_or_default().to_string_lossy().into_owned())
}

impl Iterator for Documents {
    type Item = Result<Document>;

    fn next(&mut self) -> Option<Self::Item> {
        let result = self.read_document();
        result.inspect_err(|_| (self.inputs, self.jobs, self.file) = Default::default()).transpose()
    }
}

impl std::fmt::Debug for Documents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, report, .. } = self;
        f.debug_struct("Documents").field("name", name).field("report", report).finish()
    }
}
