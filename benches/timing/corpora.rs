//! The readers, the writers, types files, sentences and the scorer.

use anyhow::{Ok, Result, ensure};
use event_corpus::export::{Exporter, OutputFormat};
use event_corpus::formats::{self, Format};
use event_corpus::{Offsets, Scorer, jsonl, types};
use serde_json::{Value, json};

use crate::inputs::{self, Form, Place, Sentence, TOKENS, TRIGGER};
use crate::table::{Table, time};

/// One document in `format`: the extension and text of each of its files.
fn files(format: Format, group: &[Sentence]) -> Result<Vec<(&'static str, String)>> {
    let document = inputs::document(group);
    let (text, offsets) = (&document.text, Offsets::new(&document.text));
    let tokens = || group.iter().flat_map(|it| &it.tokens);
    // Each event's sentence, type and word, and its code points.
    let events = group.iter().zip(&document.events).enumerate().map(|(index, (it, event))| {
        let span = offsets.to_chars(event.span).unwrap();
        (index, &it.kind, &it.tokens[TRIGGER], span.start, span.end)
    });
    let tags = (0..TOKENS * group.len()).map(|at| if at % TOKENS == TRIGGER { "B-X" } else { "O" });
    let at = |index| index * TOKENS + TRIGGER;
    let mentions = Vec::from_iter(events.clone().map(|(i, kind, word, ..)| {
        json!({"event_type": kind, "trigger": {"start": at(i), "end": at(i) + 1, "text": word}})
    }));
    let record = |value: Value| vec![("json", format!("{value}\n"))];
    let columns = |extension, line: &dyn Fn(usize, &str, &str) -> String| {
        let lines = (1..).zip(tokens()).zip(tags.clone()).map(|((i, it), tag)| line(i, it, tag));
        vec![(extension, lines.collect::<String>() + "\n")]
    };
    Ok(match format {
        Format::Jsonl => vec![("json", jsonl::format(&document)? + "\n")],
        Format::OneIe => {
            record(json!({"tokens": Vec::from_iter(tokens()), "event_mentions": mentions}))
        }
        Format::WikiEvents => {
            let mut start = 0;
            let sentences = Vec::from_iter(group.iter().map(|it| {
                let placed = it.tokens.each_ref().map(|token| {
                    start += token.chars().count() + 1;
                    (token, start - token.chars().count() - 1, start - 1)
                });
                (placed, it.tokens.join(" "))
            }));
            record(json!({"sentences": sentences, "event_mentions": mentions}))
        }
        Format::DyGie => record(json!({
            "sentences": Vec::from_iter(group.iter().map(|it| &it.tokens)),
            "events": Vec::from_iter(events.map(|(i, kind, ..)| [[(at(i), kind)]])),
        })),
        Format::Maven | Format::MavenEre => {
            let events = Vec::from_iter(events.map(|(i, kind, ..)| {
                json!({"type": kind, "mention": [{"sent_id": i, "offset": [TRIGGER, TRIGGER + 1]}]})
            }));
            let content = Vec::from_iter(group.iter().map(|it| json!({"tokens": it.tokens})));
            let tokens = Vec::from_iter(group.iter().map(|sentence| &sentence.tokens));
            record(match format {
                Format::Maven => json!({"content": content, "events": events}),
                _ => json!({"tokens": tokens, "events": events}),
            })
        }
        Format::Minion => {
            record(json!({"tokens": Vec::from_iter(tokens()), "labels": Vec::from_iter(tags)}))
        }
        Format::FewFc => {
            let events = Vec::from_iter(events.map(|(_, kind, _, start, end)| {
                json!({"type": kind, "mentions": [{"role": "trigger", "span": [start, end]}]})
            }));
            record(json!({"content": text, "events": events}))
        }
        Format::Conll => columns("conll", &|_, token, tag| format!("{token}\t{tag}\n")),
        Format::Conllu => columns("conllu", &|i, it, _| format!("{i}\t{it}{}\n", "\t_".repeat(8))),
        Format::Frames => columns("fn", &|i, token, tag| {
            format!("{i}\t{token}\t_\t{}\t{{}}\n", tag.strip_prefix("B-").unwrap_or(""))
        }),
        Format::Brat | Format::BioNlp => {
            let notes = events.map(|(i, _, word, start, end)| {
                format!("T{i}\tX {start} {end}\t{word}\nE{i}\tX:T{i}\n")
            });
            let extension = if format == Format::Brat { "ann" } else { "a2" };
            vec![("txt", text.replace(". ", ".\n")), (extension, notes.collect())]
        }
        Format::Ace => {
            let notes = String::from_iter(events.map(|(_, _, word, start, end)| {
                let anchor = format!("<charseq START='{start}' END='{}'>{word}</charseq>", end - 1);
                let mention = format!("<event_mention><anchor>{anchor}</anchor></event_mention>");
                format!("<event TYPE='A' SUBTYPE='B'>{mention}</event>\n")
            }));
            let notes = format!("<source_file><document>{notes}</document></source_file>");
            vec![("sgm", format!("<DOC>{text}</DOC>")), ("apf.xml", notes)]
        }
        Format::Ere => {
            let notes = String::from_iter(events.map(|(_, _, word, start, end)| {
                let length = end - start;
                let at = format!("<trigger offset='{start}' length='{length}'>{word}</trigger>");
                format!("<hopper><event_mention type='a' subtype='b'>{at}</event_mention></hopper>")
            }));
            let notes = format!("<deft_ere><hoppers>{notes}</hoppers></deft_ere>");
            vec![("txt", text.clone()), ("rich_ere.xml", notes)]
        }
        Format::Doccano => {
            let labels =
                Vec::from_iter(events.map(|(_, label, _, start, end)| (start, end, label)));
            record(json!({"text": text, "label": labels}))
        }
        Format::LabelStudio => {
            let result = Vec::from_iter(events.map(|(_, label, word, start, end)| {
                json!({"value": {"start": start, "end": end, "text": word, "labels": [label]}})
            }));
            record(json!({"data": {"text": text}, "annotations": [{"result": result}]}))
        }
        Format::OmniEvent => {
            let events = Vec::from_iter(events.map(|(_, label, word, start, end)| {
                json!({"type": label, "triggers": [{"trigger_word": word, "position": [start, end]}]})
            }));
            record(json!({"text": text, "events": events}))
        }
        // A repeated header is skipped, so the documents can be concatenated.
        Format::Csv => vec![("csv", format!("source,text\nwire,\"{text}\"\n"))],
        Format::Tsv => vec![("tsv", format!("source\ttext\nwire\t{text}\n"))],
        _ => vec![("txt", format!("{text}\n"))],
    })
}

/// A folder with one file, or with a pair of files for each document.
fn folder(format: Format, groups: &[&[Sentence]]) -> Result<tempfile::TempDir> {
    let (folder, mut contents) = (tempfile::tempdir()?, std::collections::BTreeMap::new());
    for (index, group) in groups.iter().enumerate() {
        let files = files(format, group)?;
        let stem = if files.len() > 1 || format == Format::Document { index } else { 0 };
        for (extension, text) in files {
            contents
                .entry(format!("{stem}.{extension}"))
                .or_insert_with(String::new)
                .push_str(&text);
        }
    }
    contents.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text))?;
    Ok(folder)
}

pub fn rows(table: &mut Table, place: &Place) -> Result<()> {
    for format in Format::all() {
        let has_sentences = [Format::Ace, Format::Ere].contains(&format);
        let whole = [Form::OneDocument, Form::OneSentence].into_iter();
        for form in [Form::Lines].into_iter().chain(whole.take(1 + usize::from(has_sentences))) {
            table.row(&form.name(&format!("Read `{format}`")), 2000, "sentences", &|n| {
                let all = Vec::from_iter(form.groups(n).into_iter().flatten());
                let groups = Vec::from_iter(all.chunks(if form == Form::Lines { 10 } else { n }));
                let folder = folder(format, &groups)?;
                let unlabelled =
                    [Format::Conllu, Format::Text, Format::Document, Format::Csv, Format::Tsv];
                let events = if unlabelled.contains(&format) { 0 } else { n };
                let named = (format == Format::Document).then_some(format);
                time(|| {
                    let report = formats::read(folder.path(), named)?.report;
                    ensure!(report.formats == [format] && report.events == events, "{report}");
                    Ok(())
                })
            })?;
        }
    }
    for form in [Form::Lines, Form::OneDocument] {
        table.row(&form.name("Write `jsonl`"), 2000, "sentences", &|n| {
            let documents = form.documents(n);
            time(|| jsonl::write(place.path("out.jsonl"), &documents))
        })?;
        for (format, is_sorted) in OutputFormat::ALL
            .map(|format| (format, false))
            .into_iter()
            .chain([(OutputFormat::Jsonl, true)])
        {
            let job = format!(
                "Export `{format}`{}",
                if is_sorted { ", least certain first" } else { "" }
            );
            table.row(&form.name(&job), 2000, "sentences", &|sentence_count| {
                let documents = form.documents(sentence_count);
                let detections =
                    Vec::from_iter(documents.iter().map(inputs::convert_to_detections));
                time(|| {
                    let exporter = Exporter::new(std::io::sink(), format);
                    let mut exporter =
                        if is_sorted { exporter.least_certain_first()? } else { exporter };
                    documents.iter().zip(&detections).try_for_each(|(document, detections)| {
                        exporter.write(document, detections)
                    })?;
                    exporter.finish()
                })
            })?;
        }
        table.row(&form.name("Score"), 2000, "events", &|n| {
            let documents = form.documents(n);
            time(|| {
                let mut scorer = Scorer::default();
                documents.iter().for_each(|it| scorer.add(&it.events, &it.events));
                Ok(scorer.macro_average())
            })
        })?;
    }
    for form in [Form::OneDocument, Form::OneSentence] {
        table.row(&form.name("Split sentences"), 2000, "sentences", &|n| {
            let text = form.texts(n).concat();
            time(|| Ok(event_corpus::sentences(&text).count()))
        })?;
    }
    for (job, by_types) in [("Read types", true), ("Read types, one type", false)] {
        table.row(job, 500, "examples", &|n| {
            let specs = if by_types { inputs::types(n, 1) } else { inputs::types(1, n) };
            let path = place.write("types.json", serde_json::to_string_pretty(&specs)?)?;
            time(|| types::read(&path))
        })?;
    }
    Ok(())
}
