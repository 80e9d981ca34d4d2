//! Finding the text that belongs to an annotation file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Format;
use super::folder::{File, Job, by_name, list, name, without};
use crate::{Error, Fault, Result};

/// What an annotation file and its source have in common.
pub(super) fn document_id(path: &Path) -> String {
    let endings = ".gz .xml .sgm .ann .a1 .a2 .txt .apf .rich_ere .light_ere .ere .event_hoppers .cmp .mpdf .mp";
    without(path, endings.split(' '))
}

/// ERE annotates some long texts in parts, named as in `ID_0-1200`: the text's id, and the offsets.
pub(super) fn part(id: &str) -> Option<(&str, Range<usize>)> {
    let (whole, range) = id.rsplit_once('_')?;
    let (start, end) = range.split_once('-')?;
    Some((whole, start.parse().ok()?..end.parse().ok()?))
}

/// Returns whether `path` is in a directory called `light_ere`, at the depths that ERE's releases use.
fn is_in_light_directory(path: &Path) -> bool {
    path.ancestors().skip(1).take(3).any(|directory| name(directory) == "light_ere")
}

/// Drops the Light ERE files of the documents that have Rich ERE too.
pub(super) fn drop_light_ere(files: &mut Vec<File>) {
    let is_ere = |file: &File| by_name(&file.path) == Some(Format::Ere);
    let is_light = |file: &File| {
        let name = name(&file.path);
        [".light_ere.xml", ".ere.xml"].iter().any(|ending| name.ends_with(ending))
            || name.ends_with(".xml") && is_in_light_directory(&file.path)
    };
    let get_source_id = |file: &File| {
        let id = document_id(&file.path);
        part(&id).map_or(&*id, |(whole, _)| whole).to_owned()
    };
    let rich_files = files.iter().filter(|file| is_ere(file) && !is_light(file));
    let rich_ids: HashSet<String> = rich_files.map(get_source_id).collect();
    files.retain(|file| !(is_light(file) && rich_ids.contains(&get_source_id(file))));
}

/// Returns the directory that holds an ERE release's annotations and sources, if the absolute path
/// `directory` is among those annotations.
fn find_ere_package(directory: &Path) -> Option<&Path> {
    let is_annotations =
        |ancestor: &&Path| ["ere", "rich_ere", "light_ere"].contains(&&*name(ancestor));
    directory.ancestors().take(3).find(is_annotations)?.parent()
}

/// Returns the sources beside `directory`, if its `files` are only the annotations of an ERE release.
pub(super) fn list_outer_sources(directory: &Path, files: &[File]) -> Result<Vec<File>> {
    let absolute = std::path::absolute(directory).map_err(Error::io(directory.display()))?;
    let sources = Sources::new(files);
    let mut annotations = files.iter().filter(|file| by_name(&file.path) == Some(Format::Ere));
    match find_ere_package(&absolute) {
        Some(package) if annotations.any(|file| sources.find(Format::Ere, file).is_err()) => {
            let present = ["source", "translation"].map(|name| package.join(name));
            let listed =
                present.iter().filter(|path| path.is_dir()).map(|path| list(path, usize::MAX));
            Ok(listed.collect::<Result<Vec<_>>>()?.concat())
        }
        _ => Ok(Vec::new()),
    }
}

/// The files that may be the text of an annotation file, under their document's id, both alone and
/// after their folder.
pub(super) struct Sources<'a>(HashMap<PathBuf, Vec<&'a File>>);

impl<'a> Sources<'a> {
    pub fn new(files: &'a [File]) -> Self {
        let mut sources: HashMap<_, Vec<_>> = HashMap::new();
        for file in files {
            if !by_name(&file.path).is_some_and(Format::is_paired) {
                let id = document_id(&file.path);
                for key in [file.path.with_file_name(&id), id.into()] {
                    sources.entry(key).or_default().push(file);
                }
            }
        }
        Self(sources)
    }

    /// ACE and brat keep the text beside its annotations. ERE has it in another folder, and may have a
    /// translation of the same name: the nearest is taken.
    pub fn find(&self, format: Format, notes: &File) -> Result<&'a File> {
        let id = document_id(&notes.path);
        let ending = if format == Format::Ace { ".sgm" } else { ".txt" };
        let under = |key: &Path| self.0.get(key).into_iter().flatten().copied();
        let found = if format == Format::Ere {
            let folder = |file: &File| file.path.parent().map(name);
            let nearness = |file: &&File| {
                let shared = file.path.iter().zip(&notes.path).take_while(|(a, b)| a == b).count();
                (shared, folder(file) == folder(notes))
            };
            let is_source = |file: &&File| {
                !(is_in_light_directory(&file.path) && name(&file.path).ends_with(".xml"))
            };
            let nearest = |id: &str| under(id.as_ref()).filter(is_source).max_by_key(nearness);
            nearest(&id).or_else(|| nearest(part(&id)?.0))
        } else {
            under(&notes.path.with_file_name(&id)).find(|file| name(&file.path).ends_with(ending))
        };
        let fault = Fault::NoPartner { name: id + ending };
        found.ok_or_else(|| Error::file(notes.path.display())(fault))
    }

    /// Returns the `.a1` file beside BioNLP's `.a2` file `notes`.
    pub fn find_entities(&self, format: Format, notes: &File) -> Option<&'a File> {
        let siblings = self.0.get(&notes.path.with_file_name(document_id(&notes.path)))?;
        siblings
            .iter()
            .copied()
            .find(|file| format == Format::BioNlp && name(&file.path).ends_with(".a1"))
    }
}

/// The job for a file that is one of a pair, if it is.
pub(super) fn job(path: &Path, named: Option<Format>) -> Result<Option<Job>> {
    let format = match by_name(path) {
        Some(format) if format.is_paired() => format,
        Some(Format::Text) if let Some(named @ (Format::Brat | Format::BioNlp)) = named => named,
        None if name(path).ends_with(".a1") => Format::BioNlp,
        None if name(path).ends_with(".sgm") => Format::Ace,
        _ => return Ok(None),
    };
    if named.is_some_and(|named| named != format) {
        return Ok(None);
    }
    let whole = std::path::absolute(path).map_err(Error::io(path.display()))?;
    let directory = whole.parent().unwrap_or(path);
    let files = match find_ere_package(directory).filter(|_| format == Format::Ere) {
        Some(package) => list(package, 4)?,
        None => list(directory, 1)?,
    };
    let (id, given) = (document_id(path), File::on_disk(&whole));
    let is_notes =
        |file: &&File| by_name(&file.path) == Some(format) && document_id(&file.path) == id;
    let Some(notes) = [&given].into_iter().chain(&files).find(is_notes).cloned() else {
        let name = id
            + match format {
                Format::Ace => ".apf.xml",
                Format::BioNlp => ".a2",
                _ => ".ann",
            };
        return Err(Error::file(path.display())(Fault::NoPartner { name }));
    };
    let sources = Sources::new(&files);
    let (source, entities) =
        (sources.find(format, &notes)?.clone(), sources.find_entities(format, &notes).cloned());
    Ok(Some(Job::Pair { format, notes, entities, source }))
}
