//! The formats, and their names.

use std::fmt;
use std::str::FromStr;

use crate::bare_name;

/// A corpus format. It parses from its [name](Self::name), in any letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Format {
    /// [Ours](crate::jsonl), as JSON Lines, indented objects or one array.
    Jsonl,
    /// ACE 2005: `X.apf.xml` with `X.sgm`.
    Ace,
    /// Rich ERE: `X.rich_ere.xml` with its source text.
    Ere,
    /// OneIE and TextEE, and so GENEVA.
    OneIe,
    /// DyGIE++.
    DyGie,
    /// MAVEN.
    Maven,
    /// MINION: `tokens` and `labels`.
    Minion,
    /// A token and its BIO tag on each line.
    Conll,
    /// brat standoff: `X.ann` with `X.txt`.
    Brat,
    /// WikiEvents.
    WikiEvents,
    /// FewFC.
    FewFc,
    /// The `.fn` files of Johannsen et al.'s any-language frames.
    Frames,
    /// The sentences of CoNLL-U, without events.
    Conllu,
    /// A document on each line, without events. A blank line is a document with an empty text.
    Text,
    /// Each file is one document, without events.
    Document,
    /// A table with a header, without events. Its delimiter is recognised.
    Csv,
    /// The same, as it is reported when the delimiter is a tab.
    Tsv,
    /// doccano's JSON Lines, with `label` or with `entities`.
    Doccano,
    /// Label Studio's JSON and JSON-MIN.
    LabelStudio,
    /// The BioNLP shared tasks' standoff: `X.a2` and `X.a1` with `X.txt`.
    BioNlp,
    /// MAVEN-ERE.
    MavenEre,
    /// OmniEvent's unified format.
    OmniEvent,
}

/// Each format's name, then other names for it, in the order of the enum.
const NAMES: [(Format, &[&str]); 22] = [
    (Format::Jsonl, &["jsonl", "json"]),
    (Format::Ace, &["ace", "ace05", "ace2005", "apf"]),
    (Format::Ere, &["ere", "richere"]),
    (Format::OneIe, &["oneie", "textee", "geneva"]),
    (Format::DyGie, &["dygie", "dygie++", "dygiepp"]),
    (Format::Maven, &["maven"]),
    (Format::Minion, &["minion"]),
    (Format::Conll, &["conll", "bio", "iob", "bmes"]),
    (Format::Brat, &["brat"]),
    (Format::WikiEvents, &["wikievents"]),
    (Format::FewFc, &["fewfc"]),
    (Format::Frames, &["frames", "fn"]),
    (Format::Conllu, &["conllu"]),
    (Format::Text, &["text", "txt", "plain"]),
    (Format::Document, &["document", "documents"]),
    (Format::Csv, &["csv"]),
    (Format::Tsv, &["tsv"]),
    (Format::Doccano, &["doccano"]),
    (Format::LabelStudio, &["label-studio", "json-min"]),
    (Format::BioNlp, &["bionlp"]),
    (Format::MavenEre, &["maven-ere"]),
    (Format::OmniEvent, &["omnievent"]),
];

impl Format {
    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.iter().map(|&(format, _)| format)
    }

    /// Such as `oneie`.
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1[0]
    }

    /// Whether its annotations are in one file and its text in another.
    pub(super) fn is_paired(self) -> bool {
        matches!(self, Self::Ace | Self::Ere | Self::Brat | Self::BioNlp)
    }

    pub(super) fn is_json(self) -> bool {
        let is_columns = matches!(self, Self::Conll | Self::Frames | Self::Conllu);
        !(self.is_paired()
            || self.is_table()
            || is_columns
            || matches!(self, Self::Text | Self::Document))
    }

    pub(super) fn is_table(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name that is no format's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is no format; the formats are {names}", names = names())]
pub struct UnknownFormat(pub String);

fn names() -> String {
    Format::all().map(Format::name).collect::<Vec<_>>().join(", ")
}

impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(name: &str) -> Result<Self, UnknownFormat> {
        let bare = bare_name(name);
        let found =
            NAMES.iter().find(|(_, names)| names.iter().any(|name| bare_name(name) == bare));
        found.map(|&(format, _)| format).ok_or_else(|| UnknownFormat(name.to_owned()))
    }
}
