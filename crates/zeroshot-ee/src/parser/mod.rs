//! From English text to aligned AMR: small trained heads on a frozen encoder, then rules.
//!
//! ```no_run
//! # #[cfg(feature = "hub")] {
//! use mbert_encoder::ModelFiles;
//! use zeroshot_ee::parser::{ENCODER, Parser};
//!
//! let parser = Parser::load(&ModelFiles::from_hub(ENCODER, |_| {})?)?;
//! let parse = parser.parse(&["Rebels took over the port."])?.remove(0);
//! println!("{}", parse.graph);
//! # }
//! # Ok::<(), zeroshot_ee::Error>(())
//! ```

mod analyse;
mod features;
mod model;
mod network;
mod ops;
mod parse;
mod rules;
mod sentence;
pub mod train;
mod tree;

use std::path::PathBuf;
use std::sync::Arc;

use candle_core::{Device, Tensor};
use event_corpus::normalization::NormalizedText;
use mbert_encoder::{Backend, Encoder, Layer, MAX_TEXT_BYTES, ModelFiles};
use rayon::prelude::*;

use self::model::Model;
pub use self::parse::{Argument, Parse, Predicate, Token};
pub use self::sentence::MAX_SENTENCE_TOKENS;
use self::sentence::{Analysis, Sentence};
use crate::error::excerpt;
use crate::lexicon::Lexicon;
use crate::{Error, Result};

/// The hub's name for the encoder that the shipped weights were trained on.
pub const ENCODER: &str = mbert_encoder::LABSE;

/// The sentences whose vectors are held at a time.
const ROUND_SENTENCES: usize = 512;
/// The sentences that one thread takes through the heads at a time.
const BATCH_SENTENCES: usize = 16;

/// How a [`Parser`] is loaded.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A folder that [`train::Trained::save`] wrote, in place of the shipped weights and rolesets.
    pub weights: Option<PathBuf>,
    /// A layer whose vectors each [`Parse`] keeps, from the parser's own pass. The parser reads up
    /// to layer 6, and the encoder is loaded further if this is higher.
    pub vectors: Option<usize>,
    /// The encoder's device and arithmetic. The heads are always on the CPU.
    pub backend: Backend,
}

/// The parser, with its encoder. It can be shared between threads.
pub struct Parser {
    encoder: Arc<Encoder>,
    model: Model,
    vectors: Option<usize>,
}

impl std::fmt::Debug for Parser {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Parser").field("encoder", &self.encoder).finish_non_exhaustive()
    }
}

impl Parser {
    /// The shipped parser. `files` must be those of [`ENCODER`]; any other model is an error.
    pub fn load(files: &ModelFiles) -> Result<Self> {
        Self::load_with(files, &Options::default())
    }

    /// Like [`Self::load`], with other weights, or keeping the encoder's vectors.
    pub fn load_with(files: &ModelFiles, options: &Options) -> Result<Self> {
        let model = Model::load(options.weights.as_deref(), files)?;
        let top = Layer::At(model.top_layer().max(options.vectors.unwrap_or(0)));
        let backend = options.backend.clone();
        let encoder = Encoder::load(files, mbert_encoder::Options::new(top, backend))?;
        Ok(Self { encoder: Arc::new(encoder), model, vectors: options.vectors })
    }

    /// Its encoder, for other work to share. It is loaded up to the higher of the parser's layer and
    /// [`Options::vectors`].
    pub fn encoder(&self) -> &Arc<Encoder> {
        &self.encoder
    }

    /// The rolesets that it chooses senses from.
    pub fn lexicon(&self) -> &Lexicon {
        &self.model.lexicon
    }

    /// One parse for each text, which may be empty or hold any number of sentences, up to
    /// [`MAX_TEXT_BYTES`]. Many texts in one call are faster than a call for each.
    ///
    /// It reads the [`NormalizedText`], and its spans index the text as given.
    pub fn parse(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Parse>> {
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        if let Some(long) = texts.iter().find(|text| text.len() > MAX_TEXT_BYTES) {
            return Err(Error::TextTooLong { start: excerpt(long), bytes: long.len() });
        }
        let normalized: Vec<_> = texts.par_iter().map(|text| NormalizedText::new(text)).collect();
        let split = normalized.par_iter().map(|text| Sentence::split(text.as_str(), &self.encoder));
        let split: Vec<Vec<Sentence>> = split.collect::<Result<_>>()?;
        let all: Vec<&Sentence> = split.iter().flatten().collect();
        let mut analyses = Vec::new();
        for round in all.chunks(ROUND_SENTENCES) {
            analyses.extend(self.analyse(round)?);
        }
        let mut analyses = analyses.into_iter();
        let of_text = |sentences: &Vec<Sentence>| analyses.by_ref().take(sentences.len()).collect();
        let analyses: Vec<Vec<Analysis>> = split.iter().map(of_text).collect();
        let join = |(text, normalized, analyses): (&&str, &NormalizedText, _)| {
            Ok(self.join(normalized.as_str(), analyses)?.into_original(text, normalized))
        };
        (&texts, &normalized, analyses).into_par_iter().map(join).collect()
    }

    fn analyse(&self, sentences: &[&Sentence]) -> Result<Vec<Analysis>> {
        let (own, width) = (&self.model.labels.layers, self.encoder.width());
        let mut layers: Vec<usize> = own.iter().copied().chain(self.vectors).collect();
        layers.sort_unstable();
        layers.dedup();
        let vectors = sentence::encode(&self.encoder, sentences, &layers)?;
        let of_layer =
            |layer: &usize| vectors.narrow(1, layers.partition_point(|l| l < layer) * width, width);
        let inputs = own.iter().map(of_layer).collect::<candle_core::Result<Vec<_>>>()?;
        let inputs = Tensor::cat(&inputs, 1)?.contiguous()?;
        let kept = self.vectors.as_ref().map(of_layer).transpose()?;
        let rows = sentence::rows(sentences);
        let batches = sentences.par_chunks(BATCH_SENTENCES).zip(rows.par_chunks(BATCH_SENTENCES));
        let found = batches.map(|(batch, rows)| {
            let len = rows.iter().map(|rows| rows.len()).sum();
            self.model.analyse(batch, &inputs.narrow(0, rows[0].start, len)?)
        });
        let found = found.collect::<Result<Vec<_>>>()?.into_iter().flatten().zip(&rows);
        let with_vectors = |(analysis, rows): (Analysis, &std::ops::Range<usize>)| {
            let own = |kept: &Tensor| kept.narrow(0, rows.start, rows.len())?.contiguous();
            Ok(Analysis { vectors: kept.as_ref().map(own).transpose()?, ..analysis })
        };
        found.map(with_vectors).collect()
    }

    /// The parse of a text, from those of its sentences.
    fn join(&self, text: &str, analyses: Vec<Analysis>) -> Result<Parse> {
        let graph = rules::graph(text, &analyses, self.lexicon());
        let parts: Vec<Tensor> = analyses.iter().filter_map(|part| part.vectors.clone()).collect();
        let vectors = self.vectors.map(|_| match parts[..] {
            [] => Tensor::from_vec(Vec::<f32>::new(), (0, self.encoder.width()), &Device::Cpu),
            _ => Tensor::cat(&parts, 0),
        });
        let (mut tokens, mut sentences, mut predicates) = (Vec::new(), Vec::new(), Vec::new());
        for mut analysis in analyses {
            analysis.shift(tokens.len());
            sentences.push(tokens.len()..tokens.len() + analysis.tokens.len());
            tokens.extend(analysis.tokens);
            predicates.extend(analysis.predicates);
        }
        Ok(Parse { tokens, sentences, predicates, graph, vectors: vectors.transpose()? })
    }
}
