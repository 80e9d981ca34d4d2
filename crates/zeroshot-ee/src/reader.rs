//! One pass over a text: its graph, its syntax and a vector for each token.

use std::ops::Range;
use std::sync::Arc;

use event_corpus::normalization::NormalizedText;
use event_corpus::{ByteSpan, Document};
use mbert_encoder::{Backend, Encoder, Layer, MAX_TEXT_BYTES, ModelFiles, Options, Spans};
use train_kit::EncoderId;
use type_names::math::add;
use type_names::{LABSE_LAYER, Space};

use crate::amr::{Graph, NodeId};
use crate::error::excerpt;
use crate::lexicon::Lexicon;
use crate::parser::{self, Parse, Parser};
use crate::{Error, Result, english};

/// The texts whose vectors are held at a time.
const ROUND_TEXTS: usize = 256;

/// Checks that `document` can be parsed: its `lang` is English or is not stated, and its text has at
/// most [`MAX_TEXT_BYTES`]. One that is blank, or was skipped with an `error`, passes.
pub fn check_document(document: &Document) -> Result<()> {
    let Document { text, lang, error, .. } = document;
    if error.is_some() || text.trim().is_empty() {
        Ok(())
    } else if !document.may_be_english() {
        let lang = excerpt(lang.as_deref().unwrap_or_default());
        Err(Error::Language { start: excerpt(text), lang })
    } else if text.len() > MAX_TEXT_BYTES {
        Err(Error::TextTooLong { start: excerpt(text), bytes: text.len() })
    } else {
        Ok(())
    }
}

/// A text, and what is already known of it. A `&str` converts into one.
#[derive(Clone, Debug, Default)]
pub struct Input<'a> {
    /// A sentence or a longer text, in English.
    pub text: &'a str,
    /// Another parser's graph of it, to use in place of ours. It is aligned if it comes unaligned.
    pub graph: Option<&'a Graph>,
    /// Its triggers, to take in place of a search.
    pub triggers: Option<Vec<ByteSpan>>,
}

impl<'a> Input<'a> {
    /// The texts of `documents`, with a graph for each of them, for each that is not blank, or for none.
    /// A document in another language is an [error](check_document), and one with an `error` is blank.
    pub fn of(documents: &'a [Document], graphs: &'a [Option<Graph>]) -> Result<Vec<Self>> {
        documents.iter().try_for_each(check_document)?;
        let has_graph =
            |it: &Document| graphs.len() == documents.len() || !it.text.trim().is_empty();
        let texts = documents.iter().filter(|it| has_graph(it)).count();
        if !graphs.is_empty() && graphs.len() != texts {
            return Err(Error::GraphCount { graphs: graphs.len(), texts });
        }
        let mut rest = graphs.iter();
        let input = |document: &'a Document| {
            let graph = has_graph(document).then(|| rest.next()?.as_ref()).flatten();
            match document.error {
                Some(_) => Self::default(),
                None => Self { graph, ..document.text.as_str().into() },
            }
        };
        Ok(documents.iter().map(input).collect())
    }
}

impl<'a> From<&'a str> for Input<'a> {
    fn from(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }
}

/// The encoder, the parser and the lexicon. It can be shared between threads.
#[derive(Debug)]
pub struct Reader {
    encoder: Arc<Encoder>,
    id: EncoderId,
    pub(crate) space: Space,
    parser: Option<Parser>,
    lexicon: Lexicon,
}

impl Reader {
    /// Loads the shipped parser on its encoder, [`parser::ENCODER`].
    pub fn load(files: &ModelFiles) -> Result<Self> {
        Self::load_on(files, Backend::default())
    }

    /// Like [`Self::load`], with the encoder on another device or in another precision.
    pub fn load_on(files: &ModelFiles, backend: Backend) -> Result<Self> {
        Self::with_parser(files, &parser::Options { backend, ..Default::default() })
    }

    /// A reader on the parser that `options` describe, such as one that you trained. Triggers are typed
    /// by the vectors of the layer that they name, or else of layer 10.
    pub fn with_parser(files: &ModelFiles, options: &parser::Options) -> Result<Self> {
        let vectors = options.vectors.or(Some(LABSE_LAYER));
        let parser = Parser::load_with(files, &parser::Options { vectors, ..options.clone() })?;
        if let Some(layer) = vectors.filter(|&layer| layer < parser.encoder().layer()) {
            return Err(Error::setting(
                "the layer of the vectors",
                "no lower than the parser's",
                layer,
            ));
        }
        let (encoder, lexicon) = (parser.encoder().clone(), parser.lexicon().clone());
        Self::new(files, encoder, Some(parser), lexicon)
    }

    /// A reader on any encoder, read at layer 10 or else its last. It has no parser, so every text must
    /// come with its graph.
    pub fn without_parser(files: &ModelFiles) -> Result<Self> {
        Self::without_parser_on(files, Backend::default())
    }

    /// Like [`Self::without_parser`], with the encoder on another device or in another precision.
    pub fn without_parser_on(files: &ModelFiles, backend: Backend) -> Result<Self> {
        let load = |layer| Encoder::load(files, Options::new(layer, backend.clone()));
        let encoder = match load(Layer::At(LABSE_LAYER)) {
            Err(mbert_encoder::Error::NoSuchLayer { .. }) => load(Layer::Last),
            loaded => loaded,
        };
        Self::new(files, encoder?.into(), None, Lexicon::shipped()?)
    }

    fn new(
        files: &ModelFiles,
        encoder: Arc<Encoder>,
        parser: Option<Parser>,
        lexicon: Lexicon,
    ) -> Result<Self> {
        let id = files.id(Layer::At(encoder.layer()))?;
        Ok(Self { space: Space::for_encoder(&encoder, &id)?, encoder, id, parser, lexicon })
    }

    /// What a saved [`Filter`](crate::Filter) records of its encoder.
    pub fn encoder_id(&self) -> &EncoderId {
        &self.id
    }

    /// Takes candidates and the descriptions of roles from `lexicon`, not from the shipped rolesets.
    #[must_use]
    pub fn with_lexicon(self, lexicon: Lexicon) -> Self {
        Self { lexicon, ..self }
    }

    /// Its encoder.
    pub fn encoder(&self) -> &Arc<Encoder> {
        &self.encoder
    }

    /// Its lexicon.
    pub fn lexicon(&self) -> &Lexicon {
        &self.lexicon
    }

    /// What `job` makes of each input, given its place and its reading.
    pub(crate) fn map<T>(
        &self,
        inputs: &[Input],
        mut job: impl FnMut(usize, &Reading) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        for round in inputs.chunks(ROUND_TEXTS) {
            for reading in self.read(round)? {
                results.push(job(results.len(), &reading)?);
            }
        }
        Ok(results)
    }

    fn read<'a>(&self, inputs: &[Input<'a>]) -> Result<Vec<Reading<'a>>> {
        let given = |input: &Input| {
            let mut graph = input.graph.map(|it| it.clone().with_text(input.text)).transpose()?;
            graph.iter_mut().filter(|it| !it.is_aligned()).for_each(|it| it.align(&self.lexicon));
            Ok(graph)
        };
        let graphs: Vec<Option<Graph>> = inputs.iter().map(given).collect::<Result<_>>()?;
        let normalized = inputs.iter().map(|input| NormalizedText::new(input.text));
        let Some(parser) = &self.parser else {
            let blank = |input: &Input| input.text.trim().is_empty().then(Graph::rootless);
            let graphs =
                graphs.into_iter().zip(inputs).map(|(it, input)| it.or_else(|| blank(input)));
            let graphs = graphs.collect::<Option<_>>().ok_or(Error::NoParser)?;
            return self.read_graphs(graphs, normalized.collect());
        };
        let texts: Vec<&str> = inputs.iter().map(|input| input.text).collect();
        let reading = |((mut parse, graph), text): ((Parse, Option<Graph>), _)| {
            let vectors = parse.vectors.take().map(|it| it.to_vec2()).transpose()?;
            let tokens = parse.tokens.iter().map(|token| token.span).collect();
            let (foreign, graph) = (graph.is_some(), graph.unwrap_or_else(|| parse.graph.clone()));
            let reading = Reading::new(
                graph,
                text,
                tokens,
                vectors.unwrap_or_default(),
                self.encoder.width(),
            );
            Ok(Reading { parse: Some(parse), foreign, ..reading })
        };
        parser.parse(&texts)?.into_iter().zip(graphs).zip(normalized).map(reading).collect()
    }

    fn read_graphs<'a>(
        &self,
        graphs: Vec<Graph>,
        texts: Vec<NormalizedText<'a>>,
    ) -> Result<Vec<Reading<'a>>> {
        let request: Vec<Spans> = (texts.iter().map(NormalizedText::as_str))
            .map(|text| {
                let mut spans = english::tokens(text);
                spans.retain(|span| text[span.range()].contains(char::is_alphanumeric));
                Spans { text, spans }
            })
            .collect();
        let mut rows = self.encoder.encode(&request)?.vectors.to_vec2()?.into_iter();
        let tokens: Vec<_> = request.into_iter().map(|text| text.spans).collect();
        let reading = |((graph, text), tokens): ((Graph, NormalizedText<'a>), Vec<ByteSpan>)| {
            let vectors = rows.by_ref().take(tokens.len()).collect();
            let tokens = tokens.into_iter().map(|span| text.to_original(span)).collect();
            Reading::new(graph, text, tokens, vectors, self.encoder.width())
        };
        Ok(graphs.into_iter().zip(texts).zip(tokens).map(reading).collect())
    }
}

/// Returns the part of `text` that `span` of its original became.
pub(crate) fn get_normalized_slice<'a>(
    text: &'a NormalizedText,
    span: ByteSpan,
) -> Option<&'a str> {
    text.as_str().get(text.to_normalized(span).range())
}

/// All that is known of one text. Its spans index the text as given.
pub(crate) struct Reading<'a> {
    normalized: NormalizedText<'a>,
    pub graph: Graph,
    /// Whether the graph is another parser's.
    pub foreign: bool,
    pub parse: Option<Parse>,
    pub tokens: Vec<ByteSpan>,
    vectors: Vec<Vec<f32>>,
    width: usize,
    /// For each token, the instance that is aligned to it: one with a sense if there is a choice.
    nodes: Vec<Option<NodeId>>,
}

impl<'a> Reading<'a> {
    fn new(
        graph: Graph,
        normalized: NormalizedText<'a>,
        tokens: Vec<ByteSpan>,
        vectors: Vec<Vec<f32>>,
        width: usize,
    ) -> Self {
        let mut it = Self {
            normalized,
            graph,
            foreign: true,
            parse: None,
            tokens,
            vectors,
            width,
            nodes: Vec::new(),
        };
        let mut nodes = vec![None; it.tokens.len()];
        for (id, node) in it.graph.nodes().iter().enumerate() {
            let span = it.graph.span(id).filter(|_| node.variable.is_some());
            for slot in &mut nodes[span.map_or(0..0, |span| it.touched(span))] {
                let has_sense = |other: NodeId| it.graph.nodes()[other].roleset().is_some();
                if slot.is_none_or(|other| has_sense(id) && !has_sense(other)) {
                    *slot = Some(id);
                }
            }
        }
        it.nodes = nodes;
        it
    }

    /// The normalized text of `span`.
    pub fn text(&self, span: ByteSpan) -> &str {
        get_normalized_slice(&self.normalized, span).unwrap_or_default()
    }

    /// The tokens that `span` touches.
    pub fn touched(&self, span: ByteSpan) -> Range<usize> {
        span.touched(&self.tokens)
    }

    /// The token of `span` that the others depend on. With no syntax it is the first that has a node.
    pub fn head(&self, span: ByteSpan) -> Option<usize> {
        let tokens = self.touched(span);
        let found = tokens.clone().find(|&token| match &self.parse {
            Some(Parse { tokens: all, .. }) => {
                all[token].pos != "PUNCT" && all[token].head.is_none_or(|it| !tokens.contains(&it))
            }
            None => self.nodes[token].is_some(),
        });
        found.or(tokens.into_iter().next())
    }

    /// The node of `span`: its head's, or else that of any of its tokens.
    pub fn node(&self, span: ByteSpan) -> Option<NodeId> {
        self.head(span).into_iter().chain(self.touched(span)).find_map(|token| self.nodes[token])
    }

    /// The mean vector of the tokens that `span` touches, or zeros if there are none.
    pub fn vector(&self, span: ByteSpan) -> Vec<f32> {
        let (rows, mut mean) = (&self.vectors[self.touched(span)], vec![0.0; self.width]);
        rows.iter().for_each(|row| add(&mut mean, row, 1.0 / rows.len() as f32));
        mean
    }
}
