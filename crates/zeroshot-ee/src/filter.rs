//! The MaxEnt filter over the seen types, `OTHER` and `OTHER2` (section 2.0.5 of the thesis).

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use candle_core::{Device, Tensor};
use event_corpus::{ByteSpan, Document, OTHER};
use serde::{Deserialize, Serialize};
use train_kit::{EncoderId, Format};

use crate::candidates::Learned;
use crate::maxent::{Features, Layout, MaxEnt};
use crate::{Candidate, Error, Result};

/// The label of a candidate that is no trigger. That of a trigger of an unseen type is
/// [`OTHER`].
pub const OTHER2: &str = "OTHER2";

const FORMAT: Format = Format { name: "zeroshot-ee-filter", version: 1 };

/// What an [`Extractor`](crate::Extractor) learns from a labelled corpus. It can be used again with
/// other unseen types.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub(crate) model: MaxEnt,
    /// The vectors of the triggers that were labelled `OTHER`. The thesis's filter keeps none.
    pub(crate) others: Vec<Vec<f32>>,
    /// The corpus's triggers, which are candidates from then on. The thesis's filter keeps none.
    pub(crate) words: Learned,
}

#[derive(Serialize, Deserialize)]
struct Info {
    layout: Layout,
    others: usize,
    words: Learned,
}

impl Filter {
    /// Bytes in the header of every file that [`Self::save`] writes, for `file_kit::check_output`.
    pub const SIGNATURE: &[u8] = br#"{\"format\":\"zeroshot-ee-filter\""#;

    /// The classifier. Its labels are the seen types, and [`OTHER`] and [`OTHER2`] if it met them.
    pub fn model(&self) -> &MaxEnt {
        &self.model
    }

    /// The types that it has learned.
    pub fn seen(&self) -> impl Iterator<Item = &str> {
        self.model.labels().iter().map(String::as_str).filter(|&it| it != OTHER && it != OTHER2)
    }

    /// Writes a safetensors file, whole or not at all. `encoder` is the one that it was trained on.
    pub fn save(&self, path: impl AsRef<Path>, encoder: &EncoderId) -> Result<()> {
        let info = Info {
            layout: self.model.layout.clone(),
            others: self.others.len(),
            words: self.words.clone(),
        };
        let tensor = |name: &str, values: Vec<f32>, shape: [usize; 2]| {
            Tensor::from_vec(values, &shape, &Device::Cpu).map(|tensor| (name.to_owned(), tensor))
        };
        let mut tensors = vec![tensor("weights", self.model.weights.clone(), info.layout.shape())?];
        if info.others > 0 {
            tensors.push(tensor("others", self.others.concat(), [info.others, info.layout.width])?);
        }
        Ok(FORMAT.save(path.as_ref(), encoder, &info, tensors)?)
    }

    /// Reads what [`Self::save`] wrote. It is an error if that was for another encoder.
    pub fn load(path: impl AsRef<Path>, encoder: &EncoderId) -> Result<Self> {
        let file = FORMAT.load::<Info>(path.as_ref())?;
        file.require_encoder(encoder)?;
        let Info { layout, others, words } = &file.info;
        let weights: Vec<f32> =
            file.tensor("weights", &layout.shape())?.flatten_all()?.to_vec1()?;
        if weights.is_empty() || !weights.iter().all(|weight| weight.is_finite()) {
            return Err(Error::in_file(path)("its weights are missing or not finite"));
        }
        let others = match others {
            0 => Vec::new(),
            _ => file.tensor("others", &[*others, layout.width])?.to_vec2()?,
        };
        Ok(Self { model: MaxEnt::new(layout.clone(), weights), others, words: words.clone() })
    }
}

/// Returns the training samples of one document: each candidate with each of its labels. `get_seen`
/// gives the label of a type that is seen, and any other is [`OTHER`].
///
/// A trigger that is not a candidate labels the overlapping candidate that is highest in the graph.
/// A candidate with no label is an [`OTHER2`], unless it is part of a trigger or is not annotated.
pub(crate) fn label_candidates<'a>(
    document: &'a Document,
    candidates: impl IntoIterator<Item = &'a Candidate>,
    get_seen: impl Fn(&'a str) -> Option<&'a str>,
) -> Vec<(&'a Candidate, &'a str)> {
    let by_span: BTreeMap<ByteSpan, &Candidate> =
        candidates.into_iter().map(|candidate| (candidate.span, candidate)).collect();
    let max_length = by_span.keys().map(|span| span.range().len()).max().unwrap_or(0);
    let mut labels: BTreeMap<ByteSpan, BTreeSet<&str>> = BTreeMap::new();
    for event in document.events.iter().filter(|event| event.span.start < event.span.end) {
        let ByteSpan { start, end } = event.span;
        let [first, last] =
            [start.saturating_sub(max_length), end].map(|start| ByteSpan { start, end: 0 });
        let overlapping = by_span.range(first..last).filter(|(span, _)| span.overlaps(event.span));
        for (&span, _) in overlapping.clone() {
            if start <= span.start && span.end <= end {
                labels.entry(span).or_default();
            }
        }
        let best = overlapping
            .max_by_key(|&(&span, candidate)| (span == event.span, candidate.structure.len()));
        if let Some((&span, _)) = best {
            labels
                .entry(span)
                .or_default()
                .insert(event.class().and_then(&get_seen).unwrap_or(OTHER));
        }
    }
    let mut samples = Vec::new();
    for (span, candidate) in by_span {
        match labels.get(&span) {
            Some(labels) => samples.extend(labels.iter().map(|&label| (candidate, label))),
            None if document.is_annotated(span) => samples.push((candidate, OTHER2)),
            None => {}
        }
    }
    samples
}

/// The thesis's features: the word, its sense, its relations and their arguments.
pub(crate) fn sparse(candidate: &Candidate) -> Features {
    let Candidate { word, sense, arguments, .. } = candidate;
    let sense = sense.as_deref().unwrap_or("none");
    let own = [format!("word={word}"), format!("sense={sense}")];
    let around = arguments.iter().flat_map(|[relation, concept]| {
        [format!("relation={relation}"), format!("argument={relation}:{concept}")]
    });
    // Arguments are many and rarely repeat, so at full value they would be learned by heart.
    let around: BTreeSet<String> = around.collect();
    let named =
        own.map(|name| (name, 1.0)).into_iter().chain(around.into_iter().map(|it| (it, 0.3)));
    Features { named: named.collect(), vector: Vec::new() }
}
