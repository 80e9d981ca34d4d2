//! From mentions to requests for their vectors, and from episodes to the tensors of a batch.

use candle_core::Tensor;
use event_corpus::{Corpus, Document};
use fsl_episodes::{Episode, Example, Mention};
use fsl_heads::Batch;
use mbert_encoder::Spans;

use crate::Result;

/// Mentions, with the documents that they are in.
#[derive(Clone, Copy, Default)]
pub struct Items<'a> {
    pub corpus: &'a str,
    pub documents: &'a [Document],
    pub mentions: &'a [Mention],
}

impl<'a> Items<'a> {
    pub fn new(corpus: &'a Corpus, mentions: &'a [Mention]) -> Self {
        Self { corpus: &corpus.name, documents: &corpus.documents, mentions }
    }

    /// The runs of mentions that are in one document. Each is one text of a request.
    pub fn runs(self) -> impl Iterator<Item = &'a [Mention]> {
        self.mentions.chunk_by(|a, b| a.document == b.document)
    }

    /// What the encoder is asked for to get the mentions' vectors, in their order.
    pub fn request(self) -> Vec<Spans<'a>> {
        self.runs().map(|run| spans(self.documents, run)).collect()
    }
}

fn spans<'a>(documents: &'a [Document], run: &[Mention]) -> Spans<'a> {
    Spans {
        text: &documents[run[0].document].text,
        spans: run.iter().map(|mention| mention.span).collect(),
    }
}

/// A request for just the mentions of one batch, with each text in it once.
#[derive(Default)]
pub struct Selection<'a> {
    pub request: Vec<Spans<'a>>,
    rows: usize,
}

impl<'a> Selection<'a> {
    /// Adds the mentions that `indices` name, and changes each index to its row of the result.
    pub fn add(&mut self, items: &Items<'a>, mut indices: Vec<&mut usize>) {
        indices.sort_unstable();
        let mut mentions = Vec::new();
        for equal in indices.chunk_by_mut(|a, b| a == b) {
            mentions.push(items.mentions[*equal[0]]);
            equal.iter_mut().for_each(|index| **index = self.rows);
            self.rows += 1;
        }
        self.request.extend(
            Items { mentions: &mentions, ..*items }.runs().map(|run| spans(items.documents, run)),
        );
    }
}

/// The rows `items` of `vectors`, as `[episodes, items / episodes, width]`.
pub fn gather(
    vectors: &Tensor,
    episodes: usize,
    items: impl Iterator<Item = usize>,
) -> Result<Tensor> {
    let items = Tensor::from_iter(items.map(|item| item as u32), vectors.device())?;
    Ok(vectors.index_select(&items, 0)?.reshape((episodes, (), vectors.dim(1)?))?)
}

/// The batch of `episodes` over the rows of `vectors`, and its queries' labels.
pub fn batch(vectors: &Tensor, episodes: &[Episode]) -> Result<(Batch, Tensor)> {
    let side = |pick: fn(&Episode) -> &[Example]| -> Result<(Tensor, Tensor)> {
        let examples = || episodes.iter().flat_map(pick);
        let labels =
            Tensor::from_iter(examples().map(|example| example.label as u32), vectors.device())?;
        Ok((
            gather(vectors, episodes.len(), examples().map(|example| example.item))?,
            labels.reshape((episodes.len(), ()))?,
        ))
    };
    let ((support, labels), (queries, answers)) =
        (side(|episode| &episode.support)?, side(|episode| &episode.queries)?);
    Ok((
        Batch {
            support,
            labels,
            queries,
            classes: episodes.first().map_or(0, |episode| episode.classes.len() + 1),
        },
        answers,
    ))
}
