//! The candidates for each decision, and their discrete features. A change here needs new weights.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Token;
use super::tree::{ancestors, child, children};
use crate::amr::split_sense;
use crate::english::{among, stems};
use crate::lexicon::{Category, Lexicon, Roleset};

pub(super) const AUXILIARIES: &str = "be-03 do-01 have-01 get-24";
const LIGHT_VERBS: &str = "make take have do give get";
/// How far after a verb its particle may be.
const PARTICLE_REACH: usize = 7;
/// The most steps up from a predicate, and then down, to an argument.
const MAX_PATH: [usize; 2] = [6, 3];
pub(super) const DISTANCES: usize = 21;

/// The class of the signed distance between two tokens, below [`DISTANCES`].
pub(super) fn distance(from: usize, to: usize) -> usize {
    let class = [1, 2, 3, 4, 5, 7, 10, 14, 20, 30].partition_point(|&min| min <= from.abs_diff(to));
    if to < from { DISTANCES / 2 + class } else { class }
}

/// FNV-1a, which unlike the standard library's hash is the same in every release.
fn hash(seed: u32, bytes: impl IntoIterator<Item = u8>) -> u32 {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    seed.to_le_bytes().into_iter().chain(bytes).fold(0x811c_9dc5, step)
}

fn word(text: &str) -> u32 {
    hash(0, text.bytes())
}

fn mix(parts: impl IntoIterator<Item = u32>) -> u32 {
    hash(0, parts.into_iter().flat_map(u32::to_le_bytes))
}

/// One feature for each list of values.
fn features(templates: &[&[u32]]) -> Vec<u32> {
    (0..)
        .zip(templates)
        .map(|(id, parts)| hash(id, parts.iter().flat_map(|p| p.to_le_bytes())))
        .collect()
}

/// The features that have a row in a table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Vocabulary(Vec<u32>);

impl Vocabulary {
    /// The `limit` heaviest features of those that weigh at least `least`.
    pub fn heaviest(weights: HashMap<u32, usize>, least: usize, limit: usize) -> Self {
        let mut all: Vec<_> = weights.into_iter().filter(|(_, weight)| *weight >= least).collect();
        all.sort_unstable_by_key(|&(feature, weight)| (std::cmp::Reverse(weight), feature));
        let mut kept: Vec<u32> = all.into_iter().take(limit).map(|(feature, _)| feature).collect();
        kept.sort_unstable();
        Self(kept)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn rows(&self, features: &[u32]) -> Vec<usize> {
        features.iter().filter_map(|feature| self.0.binary_search(feature).ok()).collect()
    }
}

pub(super) fn of_token(token: &Token, lexicon: &Lexicon) -> Vec<u32> {
    let evoked = lexicon.lookup(&[&token.lemma]);
    let known = [Category::Verb, Category::Noun, Category::Adjective].map(|c| evoked.has(c).into());
    let (known, pos, relation) = (mix(known), word(&token.pos), word(&token.relation));
    features(&[
        &[known, pos],
        &[known, word(&token.tag)],
        &[pos, relation],
        &[word(&token.lemma), pos],
    ])
}

/// The function tags of a roleset's arguments, which it shares with rolesets that behave like it.
fn signature(roleset: Option<&Roleset>) -> u32 {
    let roles = roleset.into_iter().flat_map(|roleset| &roleset.roles).take(3);
    mix(roles.flat_map(|role| [word(&role.label), word(&role.function)]))
}

/// A sense that a token may have.
pub(super) struct Sense {
    pub id: String,
    pub particle: Option<usize>,
    pub features: Vec<u32>,
}

/// The senses that `token` may have: at least one.
pub(super) fn senses(tokens: &[Token], form: &str, token: usize, lexicon: &Lexicon) -> Vec<Sense> {
    let Token { lemma, pos, tag, .. } = &tokens[token];
    let lemma = lemma.to_lowercase();
    let mut found = Vec::new();
    let mut add = |words: &[&str], particle: Option<usize>, source: u32| {
        let rolesets = lexicon.lookup(words).rolesets.into_iter();
        let kept = rolesets.filter(|(roleset, _)| !among(&roleset.id, AUXILIARIES));
        found.extend(kept.map(|(roleset, category)| (roleset, category as u32, particle, source)));
    };
    add(&[&lemma], None, 0);
    if pos != "VERB" || lexicon.lookup(&[&lemma]).is_empty() {
        stems(form).iter().filter(|stem| **stem != lemma).for_each(|stem| add(&[stem], None, 1));
    }
    let near = (token + 1..tokens.len()).take(PARTICLE_REACH);
    for next in near.filter(|&next| among(&tokens[next].tag, "RP IN RB")) {
        add(&[&lemma, &tokens[next].lemma], Some(next), 2);
    }
    let most = found.iter().filter(|found| found.2.is_none()).map(|found| found.0.examples).max();
    let has = |relations| u32::from(child(tokens, token, relations).is_some());
    let (pos, frame) = (word(pos), mix([has("obj nsubj:pass"), has("ccomp xcomp")]));

    let mut senses: Vec<Sense> = Vec::new();
    for (roleset, category, particle, source) in found {
        let fit = features(&[&[category, pos, source]]);
        // A roleset is listed once for each part of speech that it has.
        if let Some(same) = senses.iter_mut().find(|sense| sense.id == roleset.id) {
            same.features.extend(fit.into_iter().filter(|_| same.particle == particle));
            continue;
        }
        let (stem, number) = split_sense(&roleset.id).unwrap_or_default();
        let tie = particle.map_or(has("compound:prt"), |next| {
            let attached = u32::from(tokens[next].head == Some(token));
            mix([word(&tokens[next].relation), attached, u32::from(next == token + 1)])
        });
        let commonest = u32::from(Some(roleset.examples) == most);
        let own = features(&[
            &[word(&roleset.id)],
            &[word(number)],
            &[u32::from(stem == lemma), pos, u32::from(roleset.in_amr)],
            &[(roleset.examples + 1).ilog2(), commonest],
            &[tie],
            &[signature(Some(roleset)), frame],
        ]);
        senses.push(Sense { id: roleset.id.clone(), particle, features: [own, fit].concat() });
    }
    let light = tag.starts_with("VB") && among(&lemma, LIGHT_VERBS);
    let id = format!("{lemma}-{}", if light { "LV" } else { "01" });
    if senses.is_empty() || light && senses.iter().all(|sense| sense.id != id) {
        senses.push(Sense { features: features(&[&[word(&id)]]), id, particle: None });
    }
    senses
}

/// The tokens that may be arguments of `predicate`, each with the features of the pair.
pub(super) fn arguments(
    tokens: &[Token],
    predicate: usize,
    sense: &str,
    lexicon: &Lexicon,
) -> Vec<(usize, Vec<u32>)> {
    let above: Vec<usize> = ancestors(tokens, predicate).take(MAX_PATH[0] + 1).collect();
    let own = &tokens[predicate];
    let has = |relations| u32::from(child(tokens, predicate, relations).is_some());
    let passive = has("aux:pass nsubj:pass") == 1 || own.tag == "VBN" && has("aux") == 0;
    let voice = mix([word(&own.pos), passive.into()]);
    let filled = mix([has("nsubj nsubj:pass csubj"), has("obj ccomp xcomp")]);
    let (signature, sense) = (signature(lexicon.roleset(sense)), word(sense));
    let relation = |&token: &usize| word(&tokens[token].relation);
    let pair = |token: usize| {
        let Token { pos, lemma, .. } = &tokens[token];
        if token == predicate || pos == "PUNCT" {
            return None;
        }
        let below: Vec<usize> = ancestors(tokens, token).take(MAX_PATH[1] + 1).collect();
        let meet = |(down, token)| Some((above.iter().position(|up| up == token)?, down));
        let (up, down) = below.iter().enumerate().find_map(meet)?;
        let steps =
            above[..up].iter().map(relation).chain([0]).chain(below[..down].iter().map(relation));
        let (path, shape) = (mix(steps), mix([up as u32, down as u32]));
        let marker = children(tokens, token).find(|&c| among(&tokens[c].relation, "case mark"));
        let marker = marker.map_or(0, |marker| word(&tokens[marker].lemma));
        let mut all = features(&[
            &[distance(predicate, token) as u32],
            &[shape, u32::from(token < predicate)],
            &[path],
            &[relation(&token), word(pos)],
            &[relation(&predicate), voice, filled],
            &[marker],
            &[signature],
            &[sense],
            &[word(lemma)],
        ]);
        if up + down <= 2 {
            let close: [&[u32]; 4] = [
                &[0, path, voice, filled],
                &[1, path, voice, signature],
                &[2, marker, signature],
                &[3, path, marker, sense],
            ];
            all.extend(close.map(|parts| mix(parts.iter().copied())));
        }
        Some((token, all))
    };
    (0..tokens.len()).filter_map(pair).collect()
}
