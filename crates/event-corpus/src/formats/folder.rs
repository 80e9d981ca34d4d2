//! Which files of a folder or an archive to read.

use std::collections::{HashSet, VecDeque};
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::pairs::{Sources, drop_light_ere};
use super::{Format, Input, ReadOptions, Report, decode};
pub(super) use crate::files::name;
use crate::jsonl::MAX_LINE_BYTES;
use crate::{Error, Fault, Result, files};

/// The most that a tar archive may unpack to. It is held in memory.
pub const MAX_ARCHIVE_BYTES: u64 = 256 << 20;

/// A file on disk, or the bytes of one in an archive.
#[derive(Clone)]
pub(super) struct File {
    pub path: PathBuf,
    bytes: Option<Arc<[u8]>>,
}

pub(super) enum Job {
    Single(File),
    Archive(File),
    /// `entities` is the `.a1` file of BioNLP.
    Pair {
        format: Format,
        notes: File,
        entities: Option<File>,
        source: File,
    },
}

impl File {
    pub fn on_disk(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), bytes: None }
    }

    fn stored(&self) -> Result<Box<dyn Read + Send>> {
        Ok(match &self.bytes {
            Some(held) => Box::new(Cursor::new(held.clone())),
            None => {
                Box::new(std::fs::File::open(&self.path).map_err(Error::io(self.path.display()))?)
            }
        })
    }

    pub fn open(&self) -> Result<Input> {
        decode(&self.path, self.stored()?)
    }

    /// All of it, with its byte-order mark and line ends.
    pub fn text(&self) -> Result<String> {
        files::exact_text(&self.path.display().to_string(), self.stored()?, MAX_LINE_BYTES)
    }
}

const ENDINGS: [(Format, &[&str]); 11] = [
    (Format::Ace, &[".apf.xml"]),
    (Format::Ere, &[".rich_ere.xml", ".light_ere.xml", ".ere.xml", ".event_hoppers.xml"]),
    (Format::Brat, &[".ann"]),
    (Format::BioNlp, &[".a2"]),
    (Format::Csv, &[".csv"]),
    (Format::Tsv, &[".tsv"]),
    (Format::Jsonl, &[".jsonl", ".json", ".ndjson", ".jsonlines"]),
    (Format::Conll, &[".conll", ".bio", ".iob", ".iob2", ".bioes", ".bmes"]),
    (Format::Conllu, &[".conllu"]),
    (Format::Frames, &[".fn"]),
    (Format::Text, &[".txt"]),
];

/// Folders that hold the same documents again, the one to read first: ACE's stages of annotation,
/// and the two forms of ERE's forum posts.
const STAGES: [&str; 6] = ["timex2norm", "adj", "fp2", "fp1", "cmptxt", "mpdfxml"];

/// A file's name without any of `endings`, which are dropped in their order and in any letter case.
pub(super) fn without<'a>(path: &Path, endings: impl IntoIterator<Item = &'a str>) -> String {
    let mut name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    for ending in endings {
        if name.to_ascii_lowercase().ends_with(ending) {
            name.truncate(name.len() - ending.len());
        }
    }
    name
}

pub(super) fn stem(path: &Path) -> String {
    let name = without(path, [".gz"]);
    Path::new(&name).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The format that a file's extension shows. Any kind of JSON is [`Format::Jsonl`] here.
pub(super) fn by_name(path: &Path) -> Option<Format> {
    let name = name(path);
    let found = ENDINGS.iter().find(|(_, endings)| endings.iter().any(|end| name.ends_with(end)));
    found.map(|&(format, _)| format)
}

/// The files under `folder`, down to `depth`.
pub(super) fn list(folder: &Path, depth: usize) -> Result<Vec<File>> {
    Ok(files::list(folder, depth)?.into_iter().map(File::on_disk).collect())
}

/// The files of a tar archive, in memory. Nothing is written to disk.
pub(super) fn unpack(path: &Path, input: Input) -> Result<Vec<File>> {
    let (mut input, mut held) = (input.take(MAX_ARCHIVE_BYTES), Vec::new());
    let read = files::each_entry(path, &mut input, |inner, entry| {
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).map_err(Error::io(path.display()))?;
        held.push(File { path: inner, bytes: Some(bytes.into()) });
        Ok(())
    });
    if input.limit() == 0 {
        let problem = "the archive holds over 256 MiB; unpack it, and give its folder";
        return Err(Error::file(path.display())(Fault::Unreadable { problem }));
    }
    read.map(|()| held)
}

/// Drops the files of a stage whose folder has an earlier one of [`STAGES`] beside it.
fn drop_repeats(files: &mut Vec<File>) {
    let stage = |file: &File| {
        let folder = file.path.parent()?;
        let rank = STAGES.iter().position(|&stage| name(folder) == stage)?;
        Some((folder.parent()?.to_owned(), rank))
    };
    let present: HashSet<(PathBuf, usize)> = files.iter().filter_map(stage).collect();
    files.retain(|file| {
        stage(file)
            .is_none_or(|(genre, rank)| !(0..rank).any(|r| present.contains(&(genre.clone(), r))))
    });
}

/// The jobs for the files of `folder`, in the order of their paths.
///
/// Unless a format is named, pairs are read if there are any; else every file with the extension of a
/// corpus format; else the archives, unless `folder` is one; else the `.txt` files; else the
/// tables, which count as a corpus format if a text field is named.
pub(super) fn plan(
    folder: &Path,
    mut files: Vec<File>,
    options: &ReadOptions,
    report: &mut Report,
) -> Result<VecDeque<Job>> {
    let named = options.format;
    files.sort_by(|a, b| a.path.cmp(&b.path));
    let is_archive = |file: &File| file.bytes.is_none() && files::has_archive_name(&file.path);
    if named == Some(Format::Document) && !files.is_empty() {
        let to_job = |file| if is_archive(&file) { Job::Archive(file) } else { Job::Single(file) };
        return Ok(files.into_iter().map(to_job).collect());
    }
    let is_notice =
        |name: String| ["readme", "license", "licence"].contains(&&*name.to_lowercase());
    files.retain(|file| !is_notice(stem(&file.path)));
    drop_repeats(&mut files);
    drop_light_ere(&mut files);
    let rank = |file: &File| match (named, by_name(&file.path)) {
        (_, None) => is_archive(file).then_some(2),
        (Some(named), Some(own)) if own == named || own == Format::Jsonl && named.is_json() => {
            Some(0)
        }
        (Some(named), Some(own)) if named.is_table() && own.is_table() => Some(0),
        (Some(named), Some(Format::Text)) if !named.is_paired() => Some(3),
        (Some(_), _) => None,
        (None, Some(own)) if own.is_paired() => Some(0),
        (None, Some(own)) if own.is_table() && options.text_field.is_none() => Some(4),
        (None, Some(own)) => Some(if own == Format::Text { 3 } else { 1 }),
    };
    let Some(best) = files.iter().filter_map(rank).min() else {
        let problem =
            "it holds no file with the extension of a format that is read, or of the one named";
        return Err(Error::file(folder.display())(Fault::Unreadable { problem }));
    };
    let (sources, mut jobs, mut used) = (Sources::new(&files), VecDeque::new(), HashSet::new());
    for file in files.iter().filter(|file| rank(file) == Some(best)) {
        used.insert(&file.path);
        jobs.push_back(match by_name(&file.path).filter(|format| format.is_paired()) {
            Some(format) => {
                let source = sources.find(format, file)?;
                let entities = sources.find_entities(format, file);
                used.extend(entities.into_iter().chain([source]).map(|file| &file.path));
                Job::Pair {
                    format,
                    notes: file.clone(),
                    entities: entities.cloned(),
                    source: source.clone(),
                }
            }
            None if is_archive(file) => Job::Archive(file.clone()),
            None => Job::Single(file.clone()),
        });
    }
    // The LDC's packages come with documentation and other views of their data.
    if !jobs.iter().any(|job| matches!(job, Job::Pair { format: Format::Ace | Format::Ere, .. })) {
        let unused = files.iter().filter(|file| !used.contains(&file.path));
        report.passed_over.extend(unused.map(|file| file.path.display().to_string()));
    }
    Ok(jobs)
}
