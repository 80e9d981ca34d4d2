//! The research corpora that count tokens (OneIE, WikiEvents, DyGIE++ and MINION), and FewFC.

use std::collections::HashMap;

use serde_json::Value;

use super::Result;
use super::values::{STRINGS, build_document, each, read_claim, stated, strings, tokens};
use crate::formats::report::{Checker, Claim};
use crate::formats::{Format, passage};
use crate::jsonl::line::{NAME, Object, WHOLE, name, scalar, whole, wrong};
use crate::jsonl::record::Record;
use crate::{ByteSpan, CharSpan, Document, Event, Offsets, Tokens};

pub fn read(record: &Record, format: Format, checker: &mut Checker) -> Result<Vec<Document>> {
    match format {
        Format::OneIe => Ok(vec![oneie(record, checker)?]),
        Format::WikiEvents => wikievents(record, checker),
        Format::DyGie => dygie(record, checker),
        Format::FewFc => Ok(vec![fewfc(record, checker)?]),
        _ => {
            let labels = record.as_object().require("labels", STRINGS, strings)?;
            let Document { text, events, .. } = tokens(record.as_object())?.tagged(&labels)?;
            Ok(vec![build_document(record, &["id"], text, events, checker)?])
        }
    }
}

/// The `event_mentions` of OneIE and its relatives. `place` finds a range of tokens in `text`.
fn mentions(
    record: Object,
    text: &str,
    place: impl Fn(usize, usize) -> Option<ByteSpan>,
    checker: &mut Checker,
) -> Result<Vec<Event>> {
    let claim = |object| {
        let offset = |key| Object::require(object, key, WHOLE, whole);
        Ok(Claim { span: place(offset("start")?, offset("end")?), stated: stated(object, "text")? })
    };
    let mut entities = HashMap::new();
    for entity in record.list("entity_mentions", Ok)? {
        entities.insert(entity.require("id", "a string", scalar)?, entity);
    }
    let mut events = Vec::new();
    record.require("event_mentions", "", Some)?;
    for mention in record.list("event_mentions", Ok)? {
        let kind = mention.require("event_type", NAME, name)?;
        let trigger = Object(mention.require("trigger", "an object", Value::as_object)?);
        let Some(span) = checker.trigger(text, claim(trigger)?) else { continue };
        let mut event = Event::new(kind, span);
        for argument in mention.list("arguments", Ok)? {
            let own = argument.get("start", "", Some)?.map(|_| argument);
            let id = argument.get("entity_id", "a string", scalar)?;
            let entity = own.or_else(|| entities.get(&id?).copied());
            let place = entity.map(claim).transpose()?.unwrap_or_default();
            let role = argument.require("role", NAME, name)?;
            event.arguments.extend(checker.argument(text, &role, place));
        }
        events.push(event);
    }
    Ok(events)
}

fn oneie(record: &Record, checker: &mut Checker) -> Result<Document> {
    let tokens = tokens(record.as_object())?;
    let events = mentions(
        record.as_object(),
        tokens.text(),
        |start, end| tokens.span(start..end).ok(),
        checker,
    )?;
    build_document(
        record,
        &["wnd_id", "sent_id", "doc_id"],
        tokens.text().to_owned(),
        events,
        checker,
    )
}

/// Sentences keep their own spacing. Token offsets count over a text that the file does not hold, so
/// they are taken from each sentence's first token.
fn wikievents(record: &Record, checker: &mut Checker) -> Result<Vec<Document>> {
    let token = |token: &Value| Some([whole(token.get(1)?)?, whole(token.get(2)?)?]);
    let sentence = |both: &Value| Some((each(both.get(0)?, token)?, scalar(both.get(1)?)?));
    let expected = "a list of pairs: tokens with their offsets, and a text";
    let (mut text, mut pieces, mut spans) = (String::new(), Vec::new(), Vec::new());
    for (tokens, sentence) in
        record.as_object().require("sentences", expected, |list| each(list, sentence))?
    {
        let (offsets, shift) = (Offsets::new(&sentence), text.len());
        spans.extend(tokens.iter().map(|&[start, end]| {
            let [start, end] = [start, end].map(|offset| offset.checked_sub(tokens[0][0]));
            let span = offsets.bytes(CharSpan { start: start?, end: end? })?;
            Some(ByteSpan::from(shift + span.start..shift + span.end))
        }));
        pieces.push((shift..shift + sentence.len()).into());
        text.extend([&*sentence, " "]);
    }
    let place = |start, end| {
        let spans: &[Option<ByteSpan>] = spans.get(start..end)?;
        Some(((*spans.first()?)?.start..(*spans.last()?)?.end).into())
    };
    let events = mentions(record.as_object(), &text, place, checker)?;
    Ok(passage::cut(
        build_document(record, &["doc_id"], text, events, checker)?,
        &pieces,
        checker.report,
    ))
}

/// Tokens count over the document, and ends are inclusive.
fn dygie(record: &Record, checker: &mut Checker) -> Result<Vec<Document>> {
    let sentences =
        record.as_object().require("sentences", "lists of tokens", |list| each(list, strings))?;
    let (tokens, mut end) = (Tokens::spaced(&sentences.concat()), 0);
    let piece = |sentence: &Vec<String>| {
        end += sentence.len();
        tokens.span(end - sentence.len()..end).ok()
    };
    let pieces: Vec<ByteSpan> = sentences.iter().filter_map(piece).collect();
    let labelled = |item: &Value| {
        let at = if item.get(1)?.is_number() { 2 } else { 1 };
        let (first, last) = (whole(item.get(0)?)?, whole(item.get(at - 1)?)?);
        let span = tokens.span(first..last.saturating_add(1)).ok();
        Some((name(item.get(at)?)?, Claim { span, stated: None }))
    };
    let expected =
        "for each sentence, events of the form [[token, type], [first, last, role], ...]";
    let listed = record.as_object().get("events", expected, |list| each(list, Value::as_array))?;
    let mut events = Vec::new();
    for event in listed.into_iter().flatten().flatten() {
        let parts = each(event, labelled).unwrap_or_default();
        let ((kind, trigger), rest) =
            parts.split_first().ok_or_else(|| wrong("events", expected, event))?;
        let Some(span) = checker.trigger(tokens.text(), *trigger) else { continue };
        let arguments =
            rest.iter().filter_map(|(role, claim)| checker.argument(tokens.text(), role, *claim));
        events.push(Event { arguments: arguments.collect(), ..Event::new(kind, span) });
    }
    let whole = build_document(record, &["doc_key"], tokens.text().to_owned(), events, checker)?;
    Ok(passage::cut(whole, &pieces, checker.report))
}

/// The trigger is the mention whose role is `trigger`.
fn fewfc(record: &Record, checker: &mut Checker) -> Result<Document> {
    let text = record.as_object().require("content", "a string", Value::as_str)?;
    let (offsets, mut events) = (Offsets::new(text), Vec::new());
    for event in record.as_object().list("events", Ok)? {
        let kind = event.require("type", NAME, name)?;
        let mut mentions = event.list("mentions", |mention| {
            let claim = read_claim(mention, ["span", "word"], &offsets)?;
            Ok((mention.require("role", NAME, name)?, claim))
        })?;
        let trigger = mentions.iter().position(|(role, _)| role.eq_ignore_ascii_case("trigger"));
        let trigger = trigger.map(|index| mentions.remove(index).1).unwrap_or_default();
        let Some(span) = checker.trigger(text, trigger) else { continue };
        let arguments =
            mentions.iter().filter_map(|(role, claim)| checker.argument(text, role, *claim));
        events.push(Event { arguments: arguments.collect(), ..Event::new(kind, span) });
    }
    build_document(record, &["id"], text.to_owned(), events, checker)
}
