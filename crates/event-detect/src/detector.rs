//! The detector, and its set of types.

use event_corpus::types::{TypeSpec, check_names};
use event_corpus::{ByteSpan, Detection};

use crate::adaptation::Adapter;
use crate::support::{EncodedType, LabeledPassage, encode_types};
use crate::triggers::Index;
use crate::{Error, Model, Result};

/// The lowest score of a detection, unless [`Detector::set_threshold`] changes it.
pub const DEFAULT_THRESHOLD: f32 = 0.4;

/// Finds the triggers of a set of event types in text. It can be shared between threads.
///
/// A text's result depends neither on the other texts of a call nor on the order of the types, beyond
/// rounding. Spans are byte ranges into the text as it was given.
#[derive(Clone)]
pub struct Detector {
    pub(crate) model: Model,
    /// By name.
    pub(crate) types: Vec<EncodedType>,
    /// By generation.
    pub(crate) labeled: Vec<LabeledPassage>,
    pub(crate) adapter: Option<Adapter>,
    pub(crate) index: Index,
    pub(crate) threshold: f32,
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<_> = self.types().map(|spec| &spec.name).collect();
        f.debug_struct("Detector")
            .field("encoder", self.model.id())
            .field("types", &names)
            .finish_non_exhaustive()
    }
}

impl Detector {
    /// A detector on the default encoder, [`LABSE`](crate::LABSE), which is downloaded unless it is
    /// cached (1.9 GB).
    #[cfg(feature = "hub")]
    pub fn new(types: impl IntoIterator<Item = TypeSpec>) -> Result<Self> {
        let files = mbert_encoder::ModelFiles::from_hub(crate::LABSE, |_| {})?;
        Self::with_model(&Model::load(&files)?, types)
    }

    /// A detector on any encoder.
    pub fn with_model(model: &Model, types: impl IntoIterator<Item = TypeSpec>) -> Result<Self> {
        let mut detector = Self {
            model: model.clone(),
            types: Vec::new(),
            labeled: Vec::new(),
            adapter: None,
            index: Index::new(&[], &[], model.weights().units.layout)?,
            threshold: DEFAULT_THRESHOLD,
        };
        detector.add_types(types).map(|()| detector)
    }

    /// Updates all that is derived from the types and the labeled passages.
    pub(crate) fn rebuild_index(&mut self) -> Result<()> {
        self.types.sort_by(|left, right| left.spec.name.cmp(&right.spec.name));
        self.index = Index::new(
            &self.types,
            &Vec::from_iter(&self.labeled),
            self.model.weights().units.layout,
        )?;
        self.adapter.iter_mut().for_each(|adapter| adapter.align_types(&self.types));
        Ok(())
    }

    /// The generation of the labels that are learned next.
    pub(crate) fn next_generation(&self) -> usize {
        self.labeled.last().map_or(0, |labeled| labeled.labels.generation.saturating_add(1))
    }

    /// Adds types, and encodes only those. Documents that it has learned from are not taken to be
    /// annotated for them. After an error, such as a name that it has already, it is unchanged.
    pub fn add_types(&mut self, types: impl IntoIterator<Item = TypeSpec>) -> Result<()> {
        let types = Vec::from_iter(types);
        check_names(self.types().chain(&types))?;
        let mut detector = self.clone();
        detector.types.extend(encode_types(&self.model, types, self.next_generation())?);
        detector.rebuild_index().map(|()| *self = detector)
    }

    /// Removes a type and its labels, with no encoding, and returns its definition.
    pub fn remove_type(&mut self, name: &str) -> Result<TypeSpec> {
        let index = self.types().position(|spec| spec.name == name);
        let index = index.ok_or_else(|| Error::NoSuchType { name: name.to_owned() })?;
        let mut detector = self.clone();
        let removed = detector.types.remove(index);
        for labeled in &mut detector.labeled {
            labeled.labels.triggers.retain(|(_, label)| label != name);
        }
        detector.rebuild_index()?;
        *self = detector;
        Ok(removed.spec)
    }

    /// Its types, by name.
    pub fn types(&self) -> impl Iterator<Item = &TypeSpec> {
        self.types.iter().map(|encoded| &encoded.spec)
    }

    /// Its encoder and pretrained weights.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The lowest score of a detection, for the types without a [`TypeSpec::threshold`].
    pub fn threshold(&self) -> f32 {
        self.threshold
    }

    /// Sets the lowest score of a detection, from 0 to 1. A higher one finds fewer and surer events.
    pub fn set_threshold(&mut self, value: f32) -> Result<()> {
        if !(0.0..=1.0).contains(&value) {
            return Err(Error::Threshold { value });
        }
        self.threshold = value;
        Ok(())
    }

    /// The events in `text`, in its order. The text can be a sentence or a book.
    pub fn detect(&self, text: &str) -> Result<Vec<Detection>> {
        Ok(self.detect_all(&[text])?.concat())
    }

    /// The events in each of `texts`. For short texts this is faster than a call for each.
    pub fn detect_all(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<Detection>>> {
        self.search(texts.iter().map(|text| (text.as_ref(), None)))
    }

    /// Returns one detection for each of `triggers`, in their order: its best type, however low its
    /// score. A detector without types returns none.
    pub fn classify(&self, text: &str, triggers: &[ByteSpan]) -> Result<Vec<Detection>> {
        Ok(self.search([(text, Some(triggers.to_vec()))])?.concat())
    }
}
