//! How well a participant suits a role, from the role's name alone.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use mbert_encoder::Encoder;
use type_names::math::{add, blend, dot, largest, unit};

use super::participants::Participant;
use crate::Result;
use crate::english::among;
use crate::lexicon::Lexicon;
use crate::vectors::plain;
use crate::vectors::{alone, centre, words};

/// The phrases whose vectors are remembered.
const MAX_REMEMBERED: usize = 1 << 14;

/// PropBank's labels and function tags, and the roles that they usually stand for.
const LABELS: [(&str, &str); 13] = [
    ("ARG0 PAG", "agent actor"),
    ("ARG1 PPT", "theme patient entity person"),
    ("ARGM-TMP TMP", "time duration"),
    ("ARGM-LOC LOC", "place location"),
    ("ARGM-MNR MNR", "manner means instrument"),
    ("ARGM-PRP PRP", "purpose"),
    ("ARGM-CAU CAU", "cause reason"),
    ("ARGM-DIR DIR", "source direction path"),
    ("ARGM-GOL GOL", "goal recipient beneficiary"),
    ("ARGM-COM COM", "partner"),
    ("ARGM-EXT EXT", "amount difference"),
    ("ARGM-PRD PRD", "result attribute"),
    ("ARGM-ADJ", "type domain"),
];

/// Prepositions and syntactic relations, likewise. The first two suggest ARG0 and ARG1.
const MARKERS: [(&str, &str); 12] = [
    ("nsubj by nmod:poss", "agent actor"),
    ("obj nsubj:pass of compound", "theme patient entity"),
    ("iobj", "recipient addressee"),
    ("ccomp that whether", "message content"),
    ("xcomp", "purpose goal action"),
    ("from out", "source origin"),
    ("to into onto toward towards", "goal recipient destination"),
    ("in at near inside within", "place location"),
    ("with through via", "instrument means partner"),
    ("for", "purpose beneficiary"),
    ("about on regarding", "topic"),
    ("against", "opponent target"),
];

/// Names for those who act, and for what is acted on.
const SIDES: [&str; 2] = ["agent actor speaker cause", "theme object item content event thing"];

/// The weights of the terms of an affinity, in the order of [`Affinities::terms`]. They were
/// chosen on GENEVA's development set.
const WEIGHTS: [f32; 8] = [1.0, 2.1, 1.8, 0.7, 2.6, 3.4, 0.35, -5.0];

/// One event, whose participants are to get roles.
#[derive(Clone, Debug)]
pub(crate) struct Case<'a> {
    pub(super) participants: Vec<Participant>,
    pub(super) roles: &'a [String],
    /// The encoder's vector for its trigger.
    pub(super) trigger: Vec<f32>,
}

type PhraseVectors = HashMap<String, Arc<[f32]>>;

/// What is needed to compare participants with roles.
#[derive(Debug)]
pub(super) struct Affinities {
    /// For each word in PropBank's descriptions of roles, how often it describes ARG0, ARG1 and any
    /// later argument.
    usage: HashMap<String, [f32; 3]>,
    centre: Vec<f32>,
    /// The direction from the second of the [`SIDES`] to the first.
    acting: Vec<f32>,
    vectors: Mutex<PhraseVectors>,
}

/// 0 for ARG0, 1 for ARG1, and 2 for any other label.
fn rank(label: &str) -> usize {
    ["ARG0", "ARG1"].iter().position(|&it| it == label).unwrap_or(2)
}

fn usual(table: &[(&str, &'static str)], key: &str) -> impl Iterator<Item = &'static str> + use<> {
    let entry = table.iter().find(|(keys, _)| among(key, keys));
    entry.map(|&(_, roles)| roles).into_iter().flat_map(|roles| roles.split(' '))
}

impl Affinities {
    pub fn new(encoder: &Encoder, lexicon: &Lexicon) -> Result<Self> {
        let mut usage: HashMap<String, [f32; 3]> = HashMap::new();
        for role in lexicon.rolesets().iter().flat_map(|roleset| &roleset.roles) {
            let share = 1.0 / words(&role.description).count() as f32;
            for word in words(&role.description) {
                usage.entry(word.to_lowercase()).or_default()[rank(&role.label)] += share;
            }
        }
        let (centre, mut acting) = (centre(encoder)?, vec![0.0; encoder.width()]);
        for (side, sign) in SIDES.into_iter().zip([1.0, -1.0]) {
            let names = Vec::from_iter(side.split(' '));
            for name in alone(encoder, &names, &centre)? {
                add(&mut acting, &unit(name), sign / names.len() as f32);
            }
        }
        Ok(Self { usage, centre, acting, vectors: Mutex::default() })
    }

    /// For each case, `[participants, roles]` in logits.
    pub fn of(&self, encoder: &Encoder, cases: &[Case]) -> Result<Vec<Vec<f32>>> {
        let mut phrases = BTreeSet::new();
        for Case { participants, roles, .. } in
            cases.iter().filter(|it| !it.participants.is_empty())
        {
            phrases.extend(roles.iter().map(|role| plain(role)));
            phrases.extend(participants.iter().flat_map(cues).flatten().map(str::to_owned));
        }
        let vectors = self.encode_phrases(encoder, &phrases)?;
        let case = |Case { participants, roles, trigger }: &Case| {
            let trigger = self.direction(trigger);
            let roles: Vec<String> = roles.iter().map(|role| plain(role)).collect();
            let terms =
                participants.iter().flat_map(|it| self.terms(&vectors, it, &trigger, &roles));
            terms.map(|terms| dot(&terms, &WEIGHTS)).collect()
        };
        Ok(cases.iter().map(case).collect())
    }

    /// Returns the unit vector of each phrase, from the cache if it is there.
    ///
    /// The lock is not held while encoding. A rayon thread that waits there runs other tasks, and
    /// one of them may call this function.
    fn encode_phrases(
        &self,
        encoder: &Encoder,
        phrases: &BTreeSet<String>,
    ) -> Result<PhraseVectors> {
        // The map is whole after any panic, as entries are only added or all dropped.
        let lock_cache = || self.vectors.lock().unwrap_or_else(PoisonError::into_inner);
        let mut vectors: PhraseVectors = {
            let cache = lock_cache();
            let get_entry = |phrase: &String| Some((phrase.clone(), cache.get(phrase)?.clone()));
            phrases.iter().filter_map(get_entry).collect()
        };
        let missing: Vec<&str> = phrases
            .iter()
            .map(String::as_str)
            .filter(|&phrase| !vectors.contains_key(phrase))
            .collect();
        let encoded = alone(encoder, &missing, &self.centre)?;
        let mut cache = lock_cache();
        if cache.len() > MAX_REMEMBERED {
            cache.clear();
        }
        for (phrase, vector) in missing.into_iter().zip(encoded) {
            let vector: Arc<[f32]> = unit(vector).into();
            cache.insert(phrase.to_owned(), vector.clone());
            vectors.insert(phrase.to_owned(), vector);
        }
        Ok(vectors)
    }

    fn direction(&self, vector: &[f32]) -> Vec<f32> {
        blend([(1.0, vector), (-1.0, &self.centre[..])])
    }

    /// For each role: its cosine to the nearest of each kind of [`cues`], to the head, and to the
    /// trigger; whether it is on the participant's side of the action; how typical its name is of that
    /// side in PropBank; and how much better it describes another of the roleset's arguments.
    fn terms(
        &self,
        vectors: &PhraseVectors,
        participant: &Participant,
        trigger: &[f32],
        roles: &[String],
    ) -> Vec<[f32; 8]> {
        let (cues, head) = (cues(participant), self.direction(&participant.vector));
        let side = side(participant);
        let acts: f32 = side.map_or(0.0, |side| [1.0, -1.0, 0.0][side]);
        let of_role = |role: &String| {
            let name = &vectors[role];
            let [description, function, marker, rival] = cues.each_ref().map(|cues| {
                largest(cues.iter().map(|&cue| dot(&vectors[cue], name))).map_or(0.0, |it| it.1)
            });
            let mut counts = [1.0; 3];
            words(role)
                .filter_map(|word| self.usage.get(word))
                .for_each(|it| add(&mut counts, it, 1.0));
            let typical = side.map_or(1.0, |side| 3.0 * counts[side] / counts.iter().sum::<f32>());
            let (to_trigger, acting) =
                (acts.abs() * dot(trigger, name), acts * dot(&self.acting, name));
            let (to_head, taken) = (dot(&head, name), (rival - description).max(0.0));
            [description, function, marker, to_head, to_trigger, acting, typical.ln(), taken]
        };
        roles.iter().map(of_role).collect()
    }
}

/// The [`rank`] of a participant's label, or of the label that its syntax suggests.
fn side(Participant { label, marker, .. }: &Participant) -> Option<usize> {
    let by_syntax = || MARKERS[..2].iter().position(|(markers, _)| among(marker, markers));
    if label.is_empty() { by_syntax() } else { Some(rank(label)) }
}

/// What a participant's role is likely to be called: by its roleset's description, by its function
/// tag or else its label, and by its preposition or relation. Last come its rivals' descriptions.
fn cues(Participant { role, label, marker, rivals, .. }: &Participant) -> [Vec<&str>; 4] {
    [
        role.iter().map(|role| role.description.as_str()).collect(),
        usual(&LABELS, role.as_ref().map_or(label, |role| &role.function)).collect(),
        usual(&MARKERS, marker).collect(),
        rivals.iter().map(String::as_str).collect(),
    ]
}
