//! A check of a types file, since the thesis finds that the names decide the result.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use event_corpus::escape_controls;
use event_corpus::types::{TypeSpec, check_names};
use serde::Serialize;
use type_names::Name;
use type_names::lessons::{self, Concept};
use type_names::math::{dot, largest};

use crate::english::{among, stems};
use crate::lexicon::{Category, Lexicon, Roleset};
use crate::vectors::plain;
use crate::vectors::words;
use crate::{Error, Reader, Result};

/// Two types this similar are easily confused.
const CONFUSABLE: f32 = 0.8;
/// A word this similar to a type may be suggested for it.
const SUITABLE: f32 = 0.55;
/// The words that are tried for a type, and the most that are suggested.
const TRIED: usize = 40;
const SUGGESTED: usize = 5;
/// Predicates that go with too many kinds of event to signal one.
const VAGUE: &str = "be have do make get take give go put set start begin end stop change process \
                     event thing type class category position org other of to in on up out";

type Stems = BTreeSet<String>;

/// Two types whose definitions mean nearly the same to the encoder.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Confusion {
    /// Their names.
    pub names: [String; 2],
    /// The cosine of their vectors.
    pub similarity: f32,
}

/// What the check says of one type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Advice {
    /// Its name.
    pub name: String,
    /// Whether it has examples, or a word of its name or keywords is a predicate and not a vague one.
    pub evokes_trigger: bool,
    /// Predicates that are nearer to it than to any other type, the nearest first.
    pub keywords: Vec<String>,
}

/// The check of a list of types. It displays as a line for each finding.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    /// The most similar first.
    pub confusions: Vec<Confusion>,
    /// One for each type, in order.
    pub advice: Vec<Advice>,
}

impl Check {
    /// Checks `types` with the reader's encoder and lexicon.
    pub fn new(reader: &Reader, types: &[TypeSpec]) -> Result<Self> {
        check_names(types).map_err(Error::Types)?;
        let (lexicon, encoder) = (reader.lexicon(), reader.encoder());
        let vectors: Vec<_> =
            reader.space.types(encoder, types)?.iter().map(Name::centre).collect();
        let pairs =
            (0..types.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let confusion = |[a, b]: [usize; 2]| {
            let similarity = dot(&vectors[a], &vectors[b]);
            let names = || [a, b].map(|kind| types[kind].name.clone());
            (similarity >= CONFUSABLE).then(|| Confusion { names: names(), similarity })
        };
        let mut confusions: Vec<Confusion> = pairs.filter_map(confusion).collect();
        confusions.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));

        let (own, glossed) = (Vec::from_iter(types.iter().map(own_stems)), glossed(lexicon));
        let mut tried: BTreeSet<&str> = BTreeSet::new();
        let concepts = lessons::concepts()?;
        for own in &own {
            tried.extend(related(lexicon, &glossed, own));
            tried.extend(taught(lexicon, &concepts, own));
        }
        let request: Vec<_> = tried.iter().map(|word| lessons::whole(word)).collect();
        let mut nearest = vec![Vec::new(); types.len()];
        for (&word, vector) in
            tried.iter().zip(reader.space.place(&encoder.encode(&request)?.vectors)?)
        {
            if let Some((kind, similarity)) = largest(vectors.iter().map(|it| dot(it, &vector)))
                && similarity >= SUITABLE
                && !stems(word).iter().any(|stem| own[kind].contains(stem))
            {
                nearest[kind].push((similarity, word));
            }
        }
        let advise = |((kind, own), mut nearest): ((&TypeSpec, &Stems), Vec<(f32, &str)>)| {
            nearest.sort_by(|a, b| b.0.total_cmp(&a.0));
            let specific = |stem: &String| !lexicon.lookup(&[stem]).is_empty();
            Advice {
                name: kind.name.clone(),
                evokes_trigger: !kind.examples.is_empty() || own.iter().any(specific),
                keywords: nearest.iter().take(SUGGESTED).map(|it| it.1.to_owned()).collect(),
            }
        };
        Ok(Self { confusions, advice: types.iter().zip(&own).zip(nearest).map(advise).collect() })
    }
}

/// Every lemma that a word of the type's name or keywords could have, unless it is vague.
fn own_stems(kind: &TypeSpec) -> Stems {
    let name = plain(&kind.name);
    let all = kind.keywords.iter().chain([&name]).flat_map(|phrase| words(phrase)).map(stems);
    all.filter(|stems| !stems.iter().any(|stem| among(stem, VAGUE))).flatten().collect()
}

/// The rolesets that have each word in their gloss.
fn glossed(lexicon: &Lexicon) -> HashMap<&str, Vec<&Roleset>> {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for roleset in lexicon.rolesets() {
        words(&roleset.name).for_each(|word| index.entry(word).or_default().push(roleset));
    }
    index
}

/// The predicates that `stems` are glossed with or are in the gloss of, the commonest first.
fn related<'a>(
    lexicon: &'a Lexicon,
    glossed: &HashMap<&str, Vec<&'a Roleset>>,
    stems: &Stems,
) -> Vec<&'a str> {
    let evoked = |word: &str| lexicon.lookup(&[word]).rolesets.into_iter().map(|it| it.0);
    let own = stems.iter().flat_map(|stem| evoked(stem));
    let mut found: Vec<&str> = own.flat_map(|roleset| words(&roleset.name)).collect();
    let mut others: Vec<&Roleset> =
        stems.iter().filter_map(|it| glossed.get(&**it)).flatten().copied().collect();
    others.sort_by_key(|roleset| std::cmp::Reverse(roleset.examples));
    found.extend(others.iter().filter_map(|roleset| Some(&*roleset.aliases.first()?.words)));
    let mut met = BTreeSet::new();
    found.retain(|&word| {
        !among(word, VAGUE) && lexicon.lookup(&[word]).has(Category::Verb) && met.insert(word)
    });
    found.truncate(TRIED);
    found
}

/// The English predicates that `type-names` lists for the concepts that are named with `own`.
fn taught<'a>(lexicon: &Lexicon, concepts: &'a [Concept], own: &Stems) -> Vec<&'a str> {
    let is_own = |name: String| stems(&name).iter().any(|stem| own.contains(stem));
    let named = concepts.iter().filter(|it| it.spoken_names().any(is_own));
    let listed = |word: &&String| stems(word).iter().any(|it| !lexicon.lookup(&[it]).is_empty());
    named.flat_map(|it| &it.words).filter(listed).map(String::as_str).take(TRIED).collect()
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Confusion { names, similarity } in &self.confusions {
            let [first, second] = names.each_ref().map(|name| escape_controls(name));
            writeln!(f, "{first} and {second} are easily confused (similarity {similarity:.2}).")?;
        }
        let weak = || self.advice.iter().filter(|advice| !advice.evokes_trigger);
        for Advice { name, .. } in weak() {
            writeln!(
                f,
                "{} evokes no trigger: rename it, or give it keywords.",
                escape_controls(name)
            )?;
        }
        for Advice { name, keywords, .. } in self.advice.iter().filter(|it| !it.keywords.is_empty())
        {
            let line = format!("Keywords to consider for {name}: {}.", keywords.join(", "));
            writeln!(f, "{}", escape_controls(&line))?;
        }
        let (types, pairs, weak) = (self.advice.len(), self.confusions.len(), weak().count());
        writeln!(
            f,
            "Types: {types}. Pairs easily confused: {pairs}. Names that evoke nothing: {weak}."
        )
    }
}
