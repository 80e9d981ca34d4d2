//! ACE 2005 and Rich ERE: XML that points into a marked-up text. Each sentence is a document.

use std::collections::HashMap;

use roxmltree::{Node, ParsingOptions};

use super::folder::File;
use super::report::Checker;
use super::source::{Markup, Quote, Source, unescape};
use super::{Report, pairs, passage};
use crate::error::excerpt;
use crate::words::is_unspaced;
use crate::{ByteSpan, Document, Error, Event, Fault, Ontology, Result, sentences};

const MAX_XML_NODES: u32 = 2_000_000;

struct Mention<'a> {
    line: usize,
    kind: String,
    trigger: Quote,
    arguments: Vec<(&'a str, Option<Quote>)>,
}

/// An annotation file.
struct Xml<'a> {
    file: String,
    tree: roxmltree::Document<'a>,
    line_ends: Vec<usize>,
}

impl<'a> Xml<'a> {
    fn parse(notes: &File, text: &'a str, root: &'static str) -> Result<Self> {
        let file = notes.path.display().to_string();
        let refuse = |cause: String| Error::file(&file)(Fault::Xml { cause });
        // The DTD that APF names is never loaded, and entities of a file's own could expand without end.
        if text.contains("<!ENTITY") {
            return Err(refuse("it declares entities".to_owned()));
        }
        let options =
            ParsingOptions { allow_dtd: true, nodes_limit: MAX_XML_NODES, ..Default::default() };
        let body = text.trim_start_matches('\u{FEFF}').trim_start();
        let tree = roxmltree::Document::parse_with_options(body, options)
            .map_err(|cause| refuse(cause.to_string()))?;
        if !is(tree.root_element(), root) {
            let found = excerpt(tree.root_element().tag_name().name());
            return Err(refuse(format!("its root is <{found}>, not <{root}>")));
        }
        let skipped = text.len() - body.len();
        let line_ends =
            text.match_indices('\n').map(|(at, _)| at.saturating_sub(skipped)).collect();
        Ok(Self { file, tree, line_ends })
    }

    fn line(&self, node: Node) -> usize {
        self.line_ends.partition_point(|&end| end <= node.range().start) + 1
    }

    fn lacks(&self, node: Node, expected: &'static str) -> Error {
        let fault =
            Fault::Expected { expected, found: excerpt(&self.tree.input_text()[node.range()]) };
        Error::Line { file: self.file.clone(), line: self.line(node), fault }
    }

    /// The elements at the end of a path of names from the root.
    fn all(&self, path: &[&'static str]) -> Vec<Node<'_, 'a>> {
        path.iter().fold(vec![self.tree.root_element()], |nodes, name| {
            nodes.into_iter().flat_map(|node| children(node, name)).collect()
        })
    }
}

fn is(node: Node, name: &str) -> bool {
    node.tag_name().name().eq_ignore_ascii_case(name)
}

fn children<'a, 'b>(node: Node<'a, 'b>, name: &'static str) -> impl Iterator<Item = Node<'a, 'b>> {
    node.children().filter(move |&child| is(child, name))
}

fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    let found = node.attributes().find(|attribute| attribute.name().eq_ignore_ascii_case(name));
    found.map(|attribute| attribute.value().trim())
}

fn number(node: Node, name: &str) -> Option<usize> {
    attribute(node, name)?.parse().ok()
}

fn kind(node: Node) -> Option<String> {
    Some(format!("{}:{}", attribute(node, "type")?, attribute(node, "subtype")?))
}

/// The source's entities are escaped once more in some annotation files.
fn stated(node: Node) -> String {
    unescape(node.text().unwrap_or_default())
}

/// An argument is the head of its entity mention, or else its whole extent.
pub(super) fn ace(notes: &File, source: &File, report: &mut Report) -> Result<Vec<Document>> {
    let text = notes.text()?;
    let xml = Xml::parse(notes, &text, "source_file")?;
    let quote = |node, part| {
        let chars = children(children(node, part).next()?, "charseq").next()?;
        let range = number(chars, "start")?..number(chars, "end")?.saturating_add(1);
        Some(Quote { range, stated: stated(chars) })
    };
    let head = |mention| Some((attribute(mention, "id")?, quote(mention, "head")?));
    let entities = xml.all(&["document", "entity", "entity_mention"]);
    let heads: HashMap<&str, Quote> = entities.into_iter().filter_map(head).collect();
    let mut mentions = Vec::new();
    for event in xml.all(&["document", "event"]) {
        let kind = kind(event).ok_or_else(|| xml.lacks(event, "a TYPE and a SUBTYPE"))?;
        for mention in children(event, "event_mention") {
            let arguments = children(mention, "event_mention_argument").map(|argument| {
                let head = attribute(argument, "refid").and_then(|id| heads.get(id).cloned());
                let role = attribute(argument, "role").unwrap_or_default();
                (role, head.or_else(|| quote(argument, "extent")))
            });
            let lacks = || xml.lacks(mention, "an <anchor> whose <charseq> has START and END");
            mentions.push(Mention {
                line: xml.line(mention),
                kind: kind.clone(),
                trigger: quote(mention, "anchor").ok_or_else(lacks)?,
                arguments: arguments.collect(),
            });
        }
    }
    documents(notes, source, Markup::Skipped, &mentions, report)
}

/// Types are respelt as [`Ontology::Ere`] has them. Light ERE has `events` in place of `hoppers`.
pub(super) fn ere(notes: &File, source: &File, report: &mut Report) -> Result<Vec<Document>> {
    let text = notes.text()?;
    let xml = Xml::parse(notes, &text, "deft_ere")?;
    let quote = |node| {
        let start = number(node, "offset")?;
        let words = children(node, "mention_text").next().unwrap_or(node);
        Some(Quote {
            range: start..start.saturating_add(number(node, "length")?),
            stated: stated(words),
        })
    };
    let head = |node| {
        let head = children(node, "nom_head").next().and_then(quote);
        Some((attribute(node, "id")?, head.or_else(|| quote(node))?))
    };
    let things =
        [xml.all(&["entities", "entity", "entity_mention"]), xml.all(&["fillers", "filler"])];
    let heads: HashMap<&str, Quote> = things.into_iter().flatten().filter_map(head).collect();
    let found = [["hoppers", "hopper", "event_mention"], ["events", "event", "event_mention"]];
    let mut mentions = Vec::new();
    for mention in found.iter().flat_map(|path| xml.all(path)) {
        let kind = kind(mention).ok_or_else(|| xml.lacks(mention, "a type and a subtype"))?;
        let arguments = children(mention, "em_arg").map(|argument| {
            let id =
                ["entity_mention_id", "filler_id"].iter().find_map(|key| attribute(argument, key));
            (
                attribute(argument, "role").unwrap_or_default(),
                id.and_then(|id| heads.get(id).cloned()),
            )
        });
        let lacks = || xml.lacks(mention, "a <trigger> with an offset and a length");
        mentions.push(Mention {
            line: xml.line(mention),
            kind: Ontology::Ere.find(&kind).map_or(kind, |known| known.name.to_owned()),
            trigger: children(mention, "trigger").next().and_then(quote).ok_or_else(lacks)?,
            arguments: arguments.collect(),
        });
    }
    documents(notes, source, Markup::Counted, &mentions, report)
}

fn documents(
    notes: &File,
    source: &File,
    markup: Markup,
    mentions: &[Mention],
    report: &mut Report,
) -> Result<Vec<Document>> {
    let triggers: Vec<&Quote> = mentions.iter().map(|mention| &mention.trigger).collect();
    let (id, whole) = (pairs::document_id(&notes.path), pairs::document_id(&source.path));
    let mut source = Source::fit(&source.text()?, markup, &triggers);
    if let Some((_, units)) = pairs::part(&id).filter(|_| id != whole) {
        source.narrow(units);
    }
    let (file, text, mut events) = (&notes.path.display().to_string(), &source.text, Vec::new());
    let mut checker = Checker::new(report, file, 0);
    for Mention { line, kind, trigger, arguments } in mentions {
        checker.line = *line;
        let Some(span) = checker.trigger(text, source.claim(trigger)) else { continue };
        let arguments = arguments.iter().filter_map(|(role, quote)| {
            let claim = quote.as_ref().map(|quote| source.claim(quote));
            checker.argument(text, role, claim.unwrap_or_default())
        });
        events.push(Event { arguments: arguments.collect(), ..Event::new(kind, span) });
    }
    let pieces = pieces(&source, &events);
    let (id, lang) = (Some(id), Some(language(text).to_owned()));
    // An aside is kept only for its triggers, and is annotated no more consistently than a headline.
    let unannotated = [&checker.take_unannotated(text), &source.headlines, &source.asides];
    let unannotated =
        unannotated.into_iter().flatten().copied().filter(|span| span.start < span.end).collect();
    let text = text.replace('\n', " ");
    Ok(passage::cut(
        Document { id, lang, text, events, unannotated, ..Document::default() },
        &pieces,
        report,
    ))
}

/// The sentences, without the asides that have no trigger. Within a paragraph, there is no cut
/// between a trigger and its arguments.
fn pieces(Source { text, asides, .. }: &Source, events: &[Event]) -> Vec<ByteSpan> {
    let around = |spans: &[ByteSpan], at: usize| {
        spans
            .get(spans.partition_point(|span| span.end <= at))
            .copied()
            .filter(|span| span.start <= at)
    };
    let paragraphs: Vec<ByteSpan> = passage::lines(text).collect();
    let reach = |event: &Event| {
        let paragraph = around(&paragraphs, event.span.start);
        let near = |span: &ByteSpan| {
            around(&paragraphs, span.end - 1) == paragraph
                && around(&paragraphs, span.start) == paragraph
        };
        let spans = event.arguments.iter().map(|argument| argument.span).filter(near);
        spans.fold(event.span, |a, b| (a.start.min(b.start)..a.end.max(b.end)).into())
    };
    let reaches = passage::join(&[], events.iter().map(reach));
    let asides = passage::join(asides, std::iter::empty());
    let has_event = |piece: &ByteSpan| {
        let next = reaches.get(reaches.partition_point(|reach| reach.end <= piece.start));
        next.is_some_and(|reach| reach.start < piece.end)
    };
    let cut = paragraphs.iter().flat_map(|&ByteSpan { start, end }| {
        sentences(&text[start..end])
            .map(move |span| ByteSpan::from(start + span.start..start + span.end))
    });
    let kept = cut.filter(|piece| around(&asides, piece.start).is_none() || has_event(piece));
    passage::join(&kept.collect::<Vec<_>>(), reaches.iter().copied())
}

/// Which of the four languages of ACE and ERE a text is in. Their files do not say.
fn language(text: &str) -> &'static str {
    let letters = |test: fn(&char) -> bool| text.chars().filter(test).count();
    let words = |common: &[&str]| {
        let is_common = |word: &&str| common.iter().any(|other| other.eq_ignore_ascii_case(word));
        text.split(|c: char| !c.is_alphabetic()).filter(is_common).count()
    };
    // The header is in Latin letters in every language.
    let latin = letters(char::is_ascii_alphabetic);
    if 10 * letters(|&c| is_unspaced(c)) > latin {
        "zh"
    } else if 4 * letters(|c| ('\u{600}'..='\u{6FF}').contains(c)) > latin {
        "ar"
    } else if words(&["el", "la", "los", "de", "que", "y", "en", "un", "es", "se", "por"])
        > words(&["the", "of", "and", "to", "in", "is", "that", "was", "it", "for", "you"])
    {
        "es"
    } else {
        "en"
    }
}
