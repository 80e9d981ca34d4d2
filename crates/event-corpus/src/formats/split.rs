//! The OTED paper's split of ACE 2005 and Rich ERE, and its Table 1.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::folder::{self, File};
use super::{Format, Report, pairs};
use crate::{Corpus, Document, Error, Fault, Ontology, Partition, Result, jsonl};

/// The mentions that a type needs to stay in a [`Portion`], as in the paper.
pub const MIN_MENTIONS: usize = 5;

const LANGUAGES: [(&str, &str); 4] =
    [("en", "English"), ("zh", "Chinese"), ("ar", "Arabic"), ("es", "Spanish")];

/// One row of the table, and its corpus.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Portion {
    /// Such as `ACE05-English (train)`.
    pub title: String,
    /// Named as in `ace.en.train`. Every type that is not in `types` is [`OTHER`](crate::OTHER).
    pub corpus: Corpus,
    /// The distinct mentions of each type that stays.
    pub types: BTreeMap<&'static str, usize>,
    /// The types of its side of the split that have under [`MIN_MENTIONS`].
    pub removed: Vec<&'static str>,
}

/// Training and development portions in English, and a test portion in each other language
/// (Guzman-Nateras et al., 2023, section 4.1.1).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PaperSplit {
    /// In the order of the paper's table.
    pub portions: Vec<Portion>,
    /// One for each folder.
    pub reports: Vec<Report>,
}

impl PaperSplit {
    /// Reads the LDC's `folders`. A document that is in two of them counts once.
    ///
    /// The paper does not list its documents, so a portion has all those of its language, unless the
    /// folder `lists` has a file such as `ace.en.train.txt` with a document's id on each line.
    pub fn read(folders: &[PathBuf], lists: Option<&Path>) -> Result<Self> {
        let lists = lists.map(document_lists).transpose()?.unwrap_or_default();
        let mut groups: BTreeMap<(Format, usize), Vec<Document>> = BTreeMap::new();
        let (mut reports, mut seen) = (Vec::new(), HashSet::new());
        for folder in folders {
            let mut documents = super::open(folder, None)?;
            while let Some(document) = documents.next().transpose()? {
                let Some(format @ (Format::Ace | Format::Ere)) = documents.paired else { break };
                let language =
                    LANGUAGES.iter().position(|own| document.lang.as_deref() == Some(own.0));
                let group = (format, language.unwrap_or(0));
                if seen.insert((group, document.id.clone())) {
                    groups.entry(group).or_default().push(document);
                }
            }
            let formats = &documents.report.formats;
            if formats.is_empty()
                || formats.iter().any(|own| !matches!(own, Format::Ace | Format::Ere))
            {
                let problem =
                    "the paper's split needs a folder of ACE (.apf.xml) or ERE (.rich_ere.xml)";
                return Err(Error::file(folder.display())(Fault::Unreadable { problem }));
            }
            reports.push(documents.report);
        }
        let mut portions = Vec::new();
        for ((format, language), documents) in groups {
            let roles: &[&str] = if language == 0 { &["train", "dev"] } else { &["test"] };
            for role in roles {
                let (code, language) = LANGUAGES[language];
                let title = format!("{}05-{language} ({role})", format.name().to_uppercase());
                let name = format!("{format}.{code}.{role}");
                let corpus = Corpus { documents: listed(&documents, &lists, &name)?, name };
                let ontology = if format == Format::Ace { Ontology::Ace } else { Ontology::Ere };
                let side = if *role == "train" { Partition::Train } else { Partition::HeldOut };
                portions.push(Portion::new(title, corpus, ontology, side));
            }
        }
        Ok(Self { portions, reports })
    }

    /// Writes each portion into `folder`, as in `ace.en.train.jsonl`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).map_err(Error::io(folder.display()))?;
        self.portions.iter().try_for_each(|Portion { corpus, .. }| {
            jsonl::write(folder.join(format!("{}.jsonl", corpus.name)), &corpus.documents)
        })
    }

    /// The paper's Table 1 in Markdown, with each portion's mentions and file.
    pub fn table(&self) -> String {
        let rows = self.portions.iter().map(|Portion { title, corpus, types, removed }| {
            let (count, mentions) = (types.len(), types.values().sum::<usize>());
            let (removed, name) = (removed.join(", "), &corpus.name);
            format!("| {title} | {count} | {removed} | {mentions} | {name}.jsonl |\n")
        });
        let head =
            "| Dataset | # Types | Removed Types | Mentions | File |\n|---|--:|---|--:|---|\n";
        rows.fold(head.to_owned(), |table, row| table + &row)
    }
}

/// The files of a folder of lists. One with a misspelt name must not go unread.
fn document_lists(folder: &Path) -> Result<Vec<File>> {
    let files = folder::list(folder, 1)?;
    for file in &files {
        let found = folder::name(&file.path);
        let parts: Vec<&str> = found.split('.').collect();
        match parts[..] {
            ["ace" | "ere", "en", "train" | "dev", "txt"] => {}
            ["ace" | "ere", "zh" | "ar" | "es", "test", "txt"] => {}
            _ => {
                let expected = "only lists with names such as ace.en.train.txt or ere.es.test.txt";
                return Err(Error::file(folder.display())(Fault::Expected { expected, found }));
            }
        }
    }
    Ok(files)
}

/// The sentences of the documents in the list `name`, or all if `lists` has no such list.
fn listed(documents: &[Document], lists: &[File], name: &str) -> Result<Vec<Document>> {
    let is_list = |file: &&File| folder::name(&file.path) == format!("{name}.txt");
    let Some(list) = lists.iter().find(is_list) else { return Ok(documents.to_vec()) };
    // Published lists have bare ids, or paths such as `bn/timex2norm/ID`.
    let text = list.text()?;
    let ids = text.trim_start_matches('\u{FEFF}').split_whitespace();
    let ids: BTreeSet<String> = ids.map(|line| pairs::document_id(line.as_ref())).collect();
    fn id(document: &Document) -> &str {
        document.id.as_deref().and_then(|id| id.rsplit_once('#')).unwrap_or_default().0
    }
    let present: HashSet<&str> = documents.iter().map(id).collect();
    if let Some(found) = ids.iter().find(|id| !present.contains(id.as_str())).cloned() {
        let expected = "the id of a document of this corpus and language";
        return Err(Error::file(list.path.display())(Fault::Expected { expected, found }));
    }
    Ok(documents.iter().filter(|document| ids.contains(id(document))).cloned().collect())
}

impl Portion {
    fn new(title: String, corpus: Corpus, ontology: Ontology, side: Partition) -> Self {
        let corpus = ontology.select(corpus, side);
        let own = ontology.types().filter(|kind| kind.partition == side);
        let mut types: BTreeMap<_, _> = own.map(|kind| (kind.name, 0)).collect();
        for Document { events, .. } in &corpus.documents {
            let distinct: BTreeSet<_> =
                events.iter().filter_map(|event| Some((event.class()?, event.span))).collect();
            for (kind, _) in distinct {
                types.get_mut(kind).into_iter().for_each(|count| *count += 1);
            }
        }
        let few = types.extract_if(.., |_, count| *count < MIN_MENTIONS);
        let removed = few.map(|(kind, _)| kind).collect();
        Self { title, corpus: corpus.keep_types(|kind| types.contains_key(kind)), types, removed }
    }
}
