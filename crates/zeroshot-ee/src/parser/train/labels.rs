//! The labels, lemmas and features that a treebank has enough of.

use std::collections::{BTreeMap, HashMap};

use candle_core::{DType, Tensor};

use super::Annotated;
use crate::lexicon::Lexicon;
use crate::parser::features::{self, Vocabulary};
use crate::parser::model::Labels;
use crate::{Result, english};

/// The most rows in the tables of predicate, sense and role features, which fixes the file's size.
const LIMITS: [usize; 3] = [2500, 5000, 6000];
/// A feature of an argument counts as much as this many of tokens that are none.
const ARGUMENT_WEIGHT: usize = 20;
/// About how many rows the mean and the scale are taken from.
const SAMPLE_ROWS: usize = 10_000;

fn counts<T: Ord>(all: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    all.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// Those that make up at least 1 in 20,000 of `all`.
fn common<T: Ord>(all: impl IntoIterator<Item = T>) -> Vec<T> {
    let counts = counts(all);
    let least = counts.values().sum::<usize>() / 20_000;
    counts.into_iter().filter(|(_, count)| *count >= least).map(|(item, _)| item).collect()
}

fn lemmas(train: &[Annotated], lexicon: &Lexicon) -> BTreeMap<String, String> {
    let words = train.iter().flat_map(|a| a.sentence.forms.iter().zip(&a.tokens));
    let words = words.filter(|(_, token)| !token.tag.starts_with("NNP") && token.lemma != "_");
    let seen = counts(words.map(|(form, token)| (form.to_lowercase(), &token.tag, &token.lemma)));
    let mut seen: Vec<_> = seen.into_iter().collect();
    seen.sort_by_key(|(_, count)| *count);
    let commonest: BTreeMap<_, _> =
        seen.into_iter().map(|((form, tag, lemma), _)| ((form, tag), lemma)).collect();
    let missed = commonest
        .into_iter()
        .filter(|((form, tag), lemma)| english::lemma(form, tag, lexicon) != **lemma);
    missed.map(|((form, tag), lemma)| (Labels::lemma_key(&form, tag), lemma.clone())).collect()
}

fn vocabularies(train: &[Annotated], lexicon: &Lexicon) -> [Vocabulary; 3] {
    let mut weights: [HashMap<u32, usize>; 3] = Default::default();
    let mut add = |table: usize, features: Vec<u32>, weight: usize| {
        features
            .into_iter()
            .for_each(|feature| *weights[table].entry(feature).or_default() += weight);
    };
    for Annotated { sentence, tokens, predicates } in train {
        for token in tokens.iter().filter(|token| !lexicon.lookup(&[&token.lemma]).is_empty()) {
            add(0, features::of_token(token, lexicon), 1);
        }
        // Only the lexicon's words have their lemma, the last feature, as one.
        for mut features in tokens.iter().map(|token| features::of_token(token, lexicon)) {
            features.pop();
            add(0, features, 1);
        }
        for predicate in predicates {
            let token = predicate.token;
            let senses = features::senses(tokens, &sentence.forms[token], token, lexicon);
            if senses.len() > 1 {
                senses.into_iter().for_each(|sense| add(1, sense.features, 1));
            }
            for (token, features) in features::arguments(tokens, token, &predicate.sense, lexicon) {
                let fills = predicate.arguments.iter().any(|argument| argument.head == token);
                add(2, features, if fills { ARGUMENT_WEIGHT } else { 1 });
            }
        }
    }
    std::array::from_fn(|table| {
        Vocabulary::heaviest(std::mem::take(&mut weights[table]), 2, LIMITS[table])
    })
}

/// `vectors` holds those of each sentence.
pub(super) fn collect(
    train: &[Annotated],
    vectors: &[Tensor],
    layers: &[usize],
    lexicon: &Lexicon,
) -> Result<Labels> {
    let tokens = || train.iter().flat_map(|annotated| &annotated.tokens);
    let sample: Vec<&Tensor> = vectors.iter().step_by(1 + tokens().count() / SAMPLE_ROWS).collect();
    let sample = Tensor::cat(&sample, 0)?.to_dtype(DType::F32)?;
    let mean = sample.mean(0)?;
    let variance = sample.broadcast_sub(&mean)?.sqr()?.mean(0)?;
    let predicates = train.iter().flat_map(|annotated| &annotated.predicates);
    let arguments = predicates.flat_map(|p| p.arguments.iter().chain(&p.echoes));
    let roles = common(arguments.map(|argument| argument.role.clone()));
    let [predicate_features, sense_features, role_features] = vocabularies(train, lexicon);
    Ok(Labels {
        layers: layers.to_vec(),
        mean: mean.to_vec1()?,
        scale: (variance + 1e-4)?.sqrt()?.recip()?.to_vec1()?,
        tags: common(tokens().map(|token| (token.pos.clone(), token.tag.clone()))),
        relations: common(tokens().map(|token| token.relation.clone())),
        roles: [String::new()].into_iter().chain(roles).collect(),
        lemmas: lemmas(train, lexicon),
        predicate_features,
        sense_features,
        role_features,
    })
}
