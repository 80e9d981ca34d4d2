//! The event types of ACE 2005 and Rich ERE, and OTED's split of them.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::Corpus;

/// Which side of OTED's split a type is on (Guzman-Nateras et al., 2023, section 4.1.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partition {
    /// Business, Conflict, Contact and Justice.
    Train,
    /// Life, Movement, Personnel and Transaction, for development and testing. ERE's Manufacture is
    /// here too: the paper does not place it, but the count in its Table 1 needs it.
    HeldOut,
}

/// One type of an ontology.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventType {
    /// Such as `Justice:Arrest-Jail`.
    pub name: &'static str,
    /// Its side of the split.
    pub partition: Partition,
}

/// A set of event types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ontology {
    /// The 33 subtypes of ACE 2005.
    Ace,
    /// The 38 subtypes of Rich ERE.
    Ere,
}

const SHARED: [&str; 31] = [
    "Business:Declare-Bankruptcy",
    "Business:End-Org",
    "Business:Merge-Org",
    "Business:Start-Org",
    "Conflict:Attack",
    "Conflict:Demonstrate",
    "Contact:Meet",
    "Justice:Acquit",
    "Justice:Appeal",
    "Justice:Arrest-Jail",
    "Justice:Charge-Indict",
    "Justice:Convict",
    "Justice:Execute",
    "Justice:Extradite",
    "Justice:Fine",
    "Justice:Pardon",
    "Justice:Release-Parole",
    "Justice:Sentence",
    "Justice:Sue",
    "Justice:Trial-Hearing",
    "Life:Be-Born",
    "Life:Die",
    "Life:Divorce",
    "Life:Injure",
    "Life:Marry",
    "Personnel:Elect",
    "Personnel:End-Position",
    "Personnel:Nominate",
    "Personnel:Start-Position",
    "Transaction:Transfer-Money",
    "Transaction:Transfer-Ownership",
];
const ACE_ONLY: [&str; 2] = ["Contact:Phone-Write", "Movement:Transport"];
const ERE_ONLY: [&str; 7] = [
    "Contact:Broadcast",
    "Contact:Contact",
    "Contact:Correspondence",
    "Manufacture:Artifact",
    "Movement:Transport-Artifact",
    "Movement:Transport-Person",
    "Transaction:Transaction",
];

/// Returns the key by which type names are matched: `name` in lower case and without separators, on
/// which corpora disagree. `life.die` and `Life:Die` have the same key.
pub fn bare_name(name: &str) -> String {
    name.chars()
        .filter(|c| !c.is_whitespace() && !":._-/>：‐‑–".contains(*c))
        .flat_map(char::to_lowercase)
        .collect()
}

impl Ontology {
    /// All its types.
    pub fn types(self) -> impl Iterator<Item = EventType> {
        let own: &[&str] = if self == Self::Ace { &ACE_ONLY } else { &ERE_ONLY };
        SHARED.iter().chain(own).map(|&name| {
            let trains = ["Business", "Conflict", "Contact", "Justice"]
                .iter()
                .any(|group| name.starts_with(group));
            EventType {
                name,
                partition: if trains { Partition::Train } else { Partition::HeldOut },
            }
        })
    }

    /// The type that `label` spells, in any letter case and with any separators, with or without
    /// its group: `Justice:Arrest-Jail`, `justice.arrestjail` and `ARREST_JAIL` are one type.
    pub fn find(self, label: &str) -> Option<EventType> {
        static SPELLINGS: LazyLock<[HashMap<String, EventType>; 2]> =
            LazyLock::new(|| [Ontology::Ace, Ontology::Ere].map(Ontology::spellings));
        SPELLINGS[self as usize].get(&bare_name(label)).copied()
    }

    fn spellings(self) -> HashMap<String, EventType> {
        let both = |kind: EventType| {
            let subtype = kind.name.split_once(':').map_or(kind.name, |(_, subtype)| subtype);
            [kind.name, subtype].map(|name| (bare_name(name), kind))
        };
        self.types().flat_map(both).collect()
    }

    /// Respells the types of `corpus` as this ontology does, and turns those that are not in
    /// `partition` into [`OTHER`](crate::OTHER).
    pub fn select(self, mut corpus: Corpus, partition: Partition) -> Corpus {
        for event in corpus.documents.iter_mut().flat_map(|document| &mut document.events) {
            if let Some(kind) = event.class().and_then(|label| self.find(label)) {
                event.kind = Some(kind.name.to_owned());
            }
        }
        corpus.keep_types(|label| {
            self.types().any(|kind| kind.name == label && kind.partition == partition)
        })
    }
}
