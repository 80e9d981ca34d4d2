//! Saves and loads a detector.

use std::path::Path;
use std::sync::Arc;

use candle_core::{DType, Device, Tensor};
use event_corpus::ByteSpan;
use event_corpus::types::TypeSpec;
use mbert_encoder::{Backend, ModelFiles};
use serde::{Deserialize, Serialize};
use train_kit::{Activation, Checkpoint, Dense, EncoderId, Format};
use type_names::Name;

use crate::adaptation::{Adapter, AdapterInfo};
use crate::network::{to_matrix, to_values};
use crate::passage::Passage;
use crate::reader::Reader;
use crate::support::{EncodedType, LabeledPassage, Labels, Mention};
use crate::weights::{Layout, Weights};
use crate::{Detector, Error, Model, Options, Result};

const FORMAT: Format = Format { name: "event-detect-detector", version: 2 };
const FORMAT_V1: Format = Format { version: 1, ..FORMAT };
const PROJECTION: &str = "projection";

/// The keys that every version has.
#[derive(Serialize, Deserialize)]
struct Info<T> {
    threshold: f32,
    /// The output size of an OTED checkpoint's projection.
    projection: Option<usize>,
    /// Whether that projection has no `tanh`.
    #[serde(default)]
    linear: bool,
    types: Vec<T>,
    /// Each passage's text and number of units: every type's examples and counter-examples, then the
    /// labeled passages. The tensors `units` and `rows` have a row for each unit.
    #[serde(default)]
    passages: Vec<(String, usize)>,
    #[serde(default)]
    labels: Vec<Labels>,
    adapter: Option<AdapterInfo>,
}

#[derive(Serialize, Deserialize)]
struct StoredType {
    spec: TypeSpec,
    /// Its vectors are rows of the tensor `names`.
    name: Name,
    generation: usize,
    /// The triggers of its examples and of its counter-examples, each in its own passage.
    triggers: [Vec<ByteSpan>; 2],
}

/// Version 1's vectors belong to weights of another design, so its types are encoded again.
#[derive(Deserialize)]
struct StoredTypeV1 {
    spec: TypeSpec,
}

enum Stored {
    V1(Checkpoint<Info<StoredTypeV1>>),
    V2(Checkpoint<Info<StoredType>>),
}

impl Stored {
    fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        match FORMAT_V1.load_bytes(path, &bytes) {
            Err(train_kit::Error::WrongFormat { .. }) => {
                Ok(Self::V2(FORMAT.load_bytes(path, &bytes)?))
            }
            result => Ok(Self::V1(result?)),
        }
    }
}

fn read_projection<T>(
    checkpoint: &Checkpoint<Info<T>>,
    files: &ModelFiles,
) -> Result<Option<Dense>> {
    let activation = if checkpoint.info.linear { Activation::None } else { Activation::Tanh };
    let read_layer = |size| checkpoint.dense(PROJECTION, files.width(), size, activation);
    Ok(checkpoint.info.projection.map(read_layer).transpose()?)
}

/// Returns `None` if a unit is not an ascending span of its text.
fn read_passages<T>(
    checkpoint: &Checkpoint<Info<T>>,
    layout: Layout,
) -> Result<Option<Vec<Arc<Passage>>>> {
    let passages = &checkpoint.info.passages;
    let unit_count = passages.iter().fold(0usize, |sum, (_, count)| sum.saturating_add(*count));
    let offsets: Vec<u32> =
        checkpoint.tensor("units", &[unit_count, 2])?.flatten_all()?.to_vec1()?;
    let rows = checkpoint.tensor("rows", &[unit_count, layout.row_size()])?;
    let (mut result, mut first_unit) = (Vec::new(), 0);
    for &(ref text, count) in passages {
        let pairs = offsets.as_chunks().0[first_unit..][..count].iter();
        let units =
            Vec::from_iter(pairs.map(|&[start, end]| ByteSpan::from(start as usize..end as usize)));
        if units.iter().any(|unit| unit.slice(text).is_err())
            || !units.is_sorted_by(|left, right| left.end <= right.start)
        {
            return Ok(None);
        }
        let rows = to_values(&rows.narrow(0, first_unit, count)?.to_dtype(DType::F32)?)?;
        result.push(Arc::new(Passage::new(text.clone(), units, rows, layout)));
        first_unit += count;
    }
    Ok(Some(result))
}

/// Distributes `passages` among `types` and `labels`. Returns `None` if they do not fit.
fn attach_passages(
    types: Vec<StoredType>,
    labels: Vec<Labels>,
    passages: Vec<Arc<Passage>>,
) -> Option<(Vec<EncodedType>, Vec<LabeledPassage>)> {
    let is_valid = |passage: &Passage, span: ByteSpan| {
        span.slice(&passage.text).is_ok() && !span.touched(&passage.units).is_empty()
    };
    let mut passages = passages.into_iter();
    let attach_type = |StoredType { spec, name, generation, triggers }| {
        let mut attach_span = |span| {
            passages
                .next()
                .filter(|passage| is_valid(passage, span))
                .map(|passage| Mention::new(&passage, span))
        };
        let [examples, counter_examples] = triggers
            .map(|spans: Vec<_>| spans.into_iter().map(&mut attach_span).collect::<Option<_>>());
        Some(EncodedType {
            spec,
            name,
            examples: examples?,
            counter_examples: counter_examples?,
            generation,
        })
    };
    let types = types.into_iter().map(attach_type).collect::<Option<_>>()?;
    let attach_labels = |labels: Labels| {
        let passage = passages
            .next()
            .filter(|passage| labels.triggers.iter().all(|&(span, _)| is_valid(passage, span)))?;
        Some(LabeledPassage { passage, labels })
    };
    Some((types, labels.into_iter().map(attach_labels).collect::<Option<_>>()?))
}

impl Detector {
    /// Writes the types, the threshold, the pretrained weights and all that it has learned to one
    /// safetensors file, atomically. The encoder is named there, not included.
    ///
    /// The file holds the text of every example and labeled document.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (weights, projection) = (self.model.weights(), &self.model.reader().projection);
        let list_spans = |mentions: &Vec<Mention>| {
            mentions.iter().map(|mention| mention.candidate.span).collect()
        };
        let mut types = Vec::from_iter(self.types.iter().map(|encoded| StoredType {
            spec: encoded.spec.clone(),
            name: encoded.name.clone(),
            generation: encoded.generation,
            triggers: [&encoded.examples, &encoded.counter_examples].map(list_spans),
        }));
        let mentions = self
            .types
            .iter()
            .flat_map(|encoded| encoded.examples.iter().chain(&encoded.counter_examples));
        let passages = mentions
            .map(|mention| &mention.passage)
            .chain(self.labeled.iter().map(|labeled| &labeled.passage));
        let offsets = passages
            .clone()
            .flat_map(|passage| &passage.units)
            .flat_map(|unit| [unit.start as u32, unit.end as u32]);
        let units = Tensor::from_iter(offsets, &Device::Cpu)?;
        let rows = passages.clone().flat_map(|passage| &passage.rows).copied();
        let names =
            types.iter_mut().flat_map(|stored| stored.name.vectors_mut()).flat_map(std::mem::take);

        let (mut tensors, layout) = (weights.to_tensors()?, weights.units.layout);
        tensors.push(("names".into(), to_matrix(names.collect(), layout.semantic_size)?));
        tensors.push(("units".into(), units.reshape((units.elem_count() / 2, 2))?));
        tensors.push((
            "rows".into(),
            to_matrix(rows.collect(), layout.row_size())?.to_dtype(DType::F16)?,
        ));
        tensors.extend(projection.iter().flat_map(|dense| dense.tensors(PROJECTION)));
        tensors.extend(
            self.adapter.as_ref().map(Adapter::to_tensors).transpose()?.into_iter().flatten(),
        );
        let info = Info {
            threshold: self.threshold,
            projection: projection.as_ref().map(|dense| dense.bias.elem_count()),
            linear: projection.as_ref().is_some_and(|dense| dense.activation == Activation::None),
            types,
            passages: passages.map(|passage| (passage.text.clone(), passage.units.len())).collect(),
            labels: self.labeled.iter().map(|labeled| labeled.labels.clone()).collect(),
            adapter: self.adapter.as_ref().map(|adapter| adapter.info.clone()),
        };
        Ok(FORMAT.save(path.as_ref(), self.model.id(), &info, tensors)?)
    }

    /// The encoder that a saved detector needs.
    pub fn encoder_of(path: impl AsRef<Path>) -> Result<EncoderId> {
        Ok(match Stored::read(path.as_ref())? {
            Stored::V1(checkpoint) => checkpoint.encoder,
            Stored::V2(checkpoint) => checkpoint.encoder,
        })
    }

    /// Reads a saved detector. `files` must be those of the encoder that it was made on. `backend` can
    /// be just a [`Precision`](crate::Precision).
    ///
    /// Nothing is encoded, except for a file of version 1, whose types are encoded again.
    pub fn load(
        path: impl AsRef<Path>,
        files: &ModelFiles,
        backend: impl Into<Backend>,
    ) -> Result<Self> {
        match Stored::read(path.as_ref())? {
            Stored::V1(checkpoint) => Self::migrate_v1(checkpoint, files, backend.into()),
            Stored::V2(checkpoint) => {
                Self::from_checkpoint(checkpoint, path.as_ref(), files, backend.into())
            }
        }
    }

    fn migrate_v1(
        checkpoint: Checkpoint<Info<StoredTypeV1>>,
        files: &ModelFiles,
        backend: Backend,
    ) -> Result<Self> {
        let (id, projection) = (files.id_for(&checkpoint)?, read_projection(&checkpoint, files)?);
        let options = Options { backend, ..Options::default() };
        let model = Model::load_parts(files, id, projection, &options, &|_, _| {})?;
        let mut detector =
            Self::with_model(&model, checkpoint.info.types.into_iter().map(|stored| stored.spec))?;
        detector.set_threshold(checkpoint.info.threshold).map(|()| detector)
    }

    fn from_checkpoint(
        mut checkpoint: Checkpoint<Info<StoredType>>,
        path: &Path,
        files: &ModelFiles,
        backend: Backend,
    ) -> Result<Self> {
        let id = files.id_for(&checkpoint)?;
        let reader = Reader::load(files, id.layer, backend, read_projection(&checkpoint, files)?)?;
        let weights = Weights::from_checkpoint(&checkpoint, reader.dimension())?;
        let layout = weights.units.layout;

        let mut types = std::mem::take(&mut checkpoint.info.types);
        let slots = Vec::from_iter(types.iter_mut().flat_map(|stored| stored.name.vectors_mut()));
        let names = to_values(checkpoint.tensor("names", &[slots.len(), layout.semantic_size])?)?;
        slots
            .into_iter()
            .zip(names.chunks(layout.semantic_size))
            .for_each(|(slot, vector)| *slot = vector.to_vec());
        let (labels, adapter) =
            (std::mem::take(&mut checkpoint.info.labels), checkpoint.info.adapter.take());
        let (types, labeled) = read_passages(&checkpoint, layout)?
            .filter(|_| adapter.as_ref().is_none_or(AdapterInfo::is_consistent))
            .and_then(|passages| attach_passages(types, labels, passages))
            .ok_or_else(|| train_kit::Error::Damaged {
                path: path.into(),
                reason: "a span or an index is out of range".into(),
            })?;

        let mut detector = Self::with_model(&Model::new(id, reader, weights), [])?;
        detector.adapter =
            adapter.map(|info| Adapter::from_checkpoint(info, layout, &checkpoint)).transpose()?;
        (detector.types, detector.labeled) = (types, labeled);
        detector.rebuild_index()?;
        detector.set_threshold(checkpoint.info.threshold).map(|()| detector)
    }
}
