//! Small files in each format, and ways to look at what is read from them.

use std::io::{Cursor, Write};
use std::path::Path;

use event_corpus::formats::{self, Format, Imported, ReadOptions};
use event_corpus::{Document, jsonl};
use tempfile::TempDir;

pub fn read(bytes: impl AsRef<[u8]>, format: Option<Format>) -> Result<Imported, String> {
    read_with(bytes, &ReadOptions { format, ..ReadOptions::default() })
}

pub fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Imported, String> {
    let documents = options.from_reader("in", Cursor::new(bytes.as_ref().to_vec()));
    documents.and_then(formats::Documents::into_corpus).map_err(|error| error.to_string())
}

pub fn folder(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

pub fn read_files(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<Imported, String> {
    formats::read(folder(files).path(), None).map_err(|error| error.to_string())
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn tar(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.as_ref().len() as u64);
        builder.append_data(&mut header, name, bytes.as_ref()).unwrap();
    }
    builder.into_inner().unwrap()
}

/// Each document as `text | Type(trigger, Role=argument)`. It must also survive our own format.
pub fn shown(imported: &Imported) -> Vec<String> {
    let show = |document: &Document| {
        assert_eq!(&jsonl::parse(&jsonl::format(document).unwrap()).unwrap(), document);
        let Document { text, events, .. } = document;
        events.iter().fold(text.clone(), |line, event| {
            let arguments = event.arguments.iter();
            let arguments: String = arguments
                .map(|one| format!(", {}={}", one.role, &text[one.span.range()]))
                .collect();
            let kind = event.kind.as_deref().unwrap_or("?");
            format!("{line} | {kind}({}{arguments})", &text[event.span.range()])
        })
    };
    imported.corpus.documents.iter().map(show).collect()
}

/// Returns the corpus line of each document.
pub fn format_lines(imported: &Imported) -> Vec<String> {
    imported.corpus.documents.iter().map(|document| jsonl::format(document).unwrap()).collect()
}

/// A file as other programs save it.
pub fn resaved(text: &str) -> [Vec<u8>; 6] {
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    [
        format!("\u{FEFF}{text}").into(),
        text.replace('\n', "\r").into(),
        text.trim_end().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        gzip(text),
        windows.into(),
    ]
}

const WITH_ROLE: &[&str] = &["It rained .", "Zoë stepped down . | Quit(stepped down, Person=Zoë)"];
const BARE: &[&str] = &["It rained .", "Zoë stepped down . | Quit(stepped down)"];

/// A file in each format that needs only one, and what it holds.
pub const SAMPLES: [(Format, &str, &[&str]); 22] = [
    (
        Format::Jsonl,
        r#"{"text": "It rained .", "tokens": ["It"]}
{"text": "Zoë stepped down .", "events": [{"type": "Quit", "start": 4, "end": 16, "arguments": [{"role": "Person", "start": 0, "end": 3}]}]}
"#,
        WITH_ROLE,
    ),
    (
        Format::OneIe,
        r#"{"doc_id": "d", "sent_id": "d-0", "sentence": "It rained.", "tokens": ["It", "rained", "."], "event_mentions": []}
{"doc_id": "d", "sent_id": "d-1", "tokens": ["Zoë", "stepped", "down", "."], "entity_mentions": [{"id": "e1", "start": 0, "end": 1, "text": "Zoë"}], "event_mentions": [{"event_type": "Quit", "trigger": {"start": 1, "end": 3, "text": "stepped down"}, "arguments": [{"entity_id": "e1", "role": "Person", "text": "Zoë"}]}]}
"#,
        WITH_ROLE,
    ),
    (
        Format::OneIe,
        r#"{"wnd_id": "d-0", "text": "It rained.", "lang": "en", "tokens": ["It", "rained", "."], "event_mentions": []}
{"wnd_id": "d-1", "text": "Zoë stepped down.", "lang": "en", "tokens": ["Zoë", "stepped", "down", "."], "event_mentions": [{"event_type": "Quit", "trigger": {"start": 1, "end": 3, "text": "stepped down"}, "arguments": [{"entity_id": "e1", "role": "Person", "text": "Zoë", "start": 0, "end": 1}]}]}
"#,
        WITH_ROLE,
    ),
    (
        Format::WikiEvents,
        r#"{"doc_id": "d", "text": "It rained.Zoë quit.", "sentences": [[[["It", 0, 2], ["rained", 3, 9], [".", 9, 10]], "It rained."], [[["Zoë", 11, 14], ["quit", 15, 19], [".", 19, 20]], "Zoë quit."]], "entity_mentions": [{"id": "e1", "start": 3, "end": 4, "text": "Zoë"}], "event_mentions": [{"event_type": "Quit", "trigger": {"start": 4, "end": 5, "text": "quit", "sent_idx": 1}, "arguments": [{"entity_id": "e1", "role": "Person"}]}]}
"#,
        &["It rained.", "Zoë quit. | Quit(quit, Person=Zoë)"],
    ),
    (
        Format::DyGie,
        r#"{"doc_key": "d", "sentences": [["It", "rained", "."], ["Zoë", "Li", "quit", "."]], "events": [[], [[[5, "Quit"], [3, 4, "Person"]]]]}
"#,
        &["It rained .", "Zoë Li quit . | Quit(quit, Person=Zoë Li)"],
    ),
    (
        Format::Maven,
        r#"{"id": "d", "content": [{"tokens": ["It", "rained", "."]}, {"tokens": ["Zoë", "stepped", "down", "."]}], "events": [{"type": "Quit", "mention": [{"trigger_word": "stepped down", "sent_id": 1, "offset": [1, 3]}]}], "negative_triggers": [{"trigger_word": "rained", "sent_id": 0, "offset": [1, 2]}]}
{"id": "t", "content": [{"tokens": ["Li", "left"]}], "candidates": [{"trigger_word": "left", "sent_id": 0, "offset": [1, 2]}]}
"#,
        &["It rained .", "Zoë stepped down . | Quit(stepped down)", "Li left | ?(left)"],
    ),
    (
        Format::Minion,
        r#"{"tokens": ["It", "rained", "."], "labels": ["O", "O", "O"]}
{"tokens": ["Zoë", "stepped", "down", "."], "labels": ["O", "B_Quit", "I_Quit", "O"]}
"#,
        BARE,
    ),
    (
        Format::FewFc,
        r#"{"id": "d", "content": "甲公司收购乙厂。", "events": [{"type": "投资", "mentions": [{"word": "甲公司", "span": [0, 3], "role": "sub"}, {"word": "收购", "span": [3, 5], "role": "trigger"}]}]}
"#,
        &["甲公司收购乙厂。 | 投资(收购, sub=甲公司)"],
    ),
    (
        Format::Conll,
        "-DOCSTART- -X- O\n\nIt PRP O\nrained VBD O\n. . O\n\n\n# a note\nZoë NNP O\nstepped VBD B-Quit\ndown RP I-Quit\n. . O\n",
        BARE,
    ),
    (
        Format::Conll,
        "他\tO\n辞\tB-Quit\n职\tE-Quit\n3\tO\n0\tO\n天\tO\n\n1\tLi\tO\n2\tquit\tS-Quit\n\n#\tO\nwon\tU-Win\n",
        &["他辞职30天 | Quit(辞职)", "Li quit | Quit(quit)", "# won | Win(won)"],
    ),
    (
        Format::Frames,
        "1\tLlovió\t_\t\t{}\n\n1\tZoë\t_\t\t{}\n2\tdimitió\t_\tQuitting\t{\"Employee\": \"1\"}\n",
        &["Llovió", "Zoë dimitió | Quitting(dimitió, Employee=Zoë)"],
    ),
    (
        Format::Conllu,
        "# sent_id = s1\n# text = ¡Llovió!\n1\tLlovió\t_\t_\t_\t_\t0\troot\t_\t_\n\n\
         1-2\tAl\t_\t_\t_\t_\t_\t_\t_\t_\n1\tA\t_\t_\t_\t_\t3\tcase\t_\t_\n2\tel\t_\t_\t_\t_\t3\tdet\t_\t_\n\
         3\tmar\t_\t_\t_\t_\t0\troot\t_\tSpaceAfter=No\n3.1\tva\t_\t_\t_\t_\t_\t_\t_\t_\n4\t.\t_\t_\t_\t_\t3\tpunct\t_\t_\n",
        &["¡Llovió!", "Al mar."],
    ),
    (
        Format::Text,
        "[Wire] He made a U-turn\n\n  Zoë quit.\n#tag\n",
        &["[Wire] He made a U-turn", "", "  Zoë quit.", "#tag"],
    ),
    (
        Format::Doccano,
        r#"{"id": 1, "text": "It rained .", "label": [], "Comments": []}
{"id": 2, "text": "Zoë stepped down .", "label": [[4, 16, "Quit"]], "Comments": []}
"#,
        BARE,
    ),
    (
        Format::Doccano,
        r#"{"id": 1, "text": "It rained .", "entities": [], "Comments": [], "relations": []}
{"id": 2, "text": "Zoë stepped down .", "entities": [{"id": 9, "label": "Quit", "start_offset": 4, "end_offset": 16}], "Comments": [], "relations": []}
"#,
        BARE,
    ),
    (
        Format::LabelStudio,
        r#"{"id": 1, "data": {"text": "It rained ."}, "annotations": [{"result": []}], "predictions": [7]}
{"id": 2, "data": {"text": "Zoë stepped down ."}, "annotations": [{"result": [{"type": "labels", "value": {"start": 4, "end": 16, "text": "stepped down", "labels": ["Quit"]}}]}]}
"#,
        BARE,
    ),
    (
        Format::LabelStudio,
        r#"{"id": 1, "text": "It rained .", "annotation_id": 5, "annotator": 1}
{"id": 2, "text": "Zoë stepped down .", "trigger": [{"start": 4, "end": 16, "text": "stepped down", "labels": ["Quit"]}], "annotation_id": 6, "annotator": 1}
"#,
        BARE,
    ),
    (
        Format::MavenEre,
        r#"{"id": "d", "tokens": [["It", "rained", "."], ["Zoë", "stepped", "down", "."]], "sentences": ["It rained.", "Zoë stepped down."], "events": [{"type": "Quit", "mention": [{"trigger_word": "stepped down", "sent_id": 1, "offset": [1, 3]}]}], "TIMEX": []}
{"id": "t", "tokens": [["Li", "left"]], "sentences": ["Li left"], "event_mentions": [{"trigger_word": "left", "sent_id": 0, "offset": [1, 2], "type": "Departing"}]}
"#,
        &["It rained .", "Zoë stepped down . | Quit(stepped down)", "Li left | ?(left)"],
    ),
    (
        Format::OmniEvent,
        r#"{"id": "a", "text": "It rained .", "events": [], "negative_triggers": [{"trigger_word": "rained", "position": [3, 9]}], "entities": []}
{"id": "b", "text": "Zoë stepped down .", "events": [{"type": "Quit", "triggers": [{"trigger_word": "stepped down", "position": [4, 16], "arguments": [{"role": "Person", "mentions": [{"mention": "Zoë", "position": [0, 3]}]}]}]}], "negative_triggers": []}
"#,
        WITH_ROLE,
    ),
    (
        Format::Csv,
        "id,text,note\n1,It rained.,\n2,\"Zoë, 41,\nsaid \"\"no\"\".\",x\n",
        &["It rained.", "Zoë, 41,\nsaid \"no\"."],
    ),
    (Format::Tsv, "id\ttext\n1\tIt rained, again.\n", &["It rained, again."]),
    (
        Format::Conll,
        "大 B-Quit\n裁 M-Quit\n员 E-Quit\n了 O\n\n他 O\n卖 S-Sale\n",
        &["大裁员了 | Quit(大裁员)", "他卖 | Sale(卖)"],
    ),
];

/// The code point at which `word` first starts in `text`, and its length.
pub fn place(text: &str, word: &str) -> (usize, usize) {
    (text[..text.find(word).unwrap()].chars().count(), word.chars().count())
}

/// A type, a trigger, and each argument's role and text.
type Mention<'a> = (&'a str, &'a str, &'a [(&'a str, &'a str)]);

/// An SGM file around `body`, and an APF file for it.
pub fn ace(body: &str, events: &[Mention]) -> [String; 2] {
    let sgm = format!(
        "<DOC>\n<DOCID> X_1 </DOCID>\n<DOCTYPE SOURCE=\"newswire\"> NEWS </DOCTYPE>\n<BODY>\n{body}\n</BODY>\n</DOC>\n"
    );
    let bare: String =
        sgm.split('<').map(|part| part.split_once('>').map_or(part, |x| x.1)).collect();
    let chars = |word: &str| {
        let (start, length) = place(&bare, word);
        let (end, word) = (start + length - 1, word.replace('&', "&amp;"));
        format!("<charseq START=\"{start}\" END=\"{end}\">{word}</charseq>")
    };
    let mut apf = "<?xml version=\"1.0\"?>\n<!DOCTYPE source_file SYSTEM \"apf.v5.1.1.dtd\">\n\
                   <source_file URI=\"X.sgm\">\n<document DOCID=\"X_1\">\n"
        .to_owned();
    for (kind, trigger, arguments) in events {
        let (group, subtype) = kind.split_once(':').unwrap();
        let mut inner = format!("<anchor>{}</anchor>", chars(trigger));
        for (role, extent) in *arguments {
            // What follows "the" is the head of an entity mention.
            if let Some(head) = extent.strip_prefix("the ").map(chars) {
                apf += &format!(
                    "<entity><entity_mention ID=\"{role}\"><head>{head}</head></entity_mention></entity>\n"
                );
            }
            inner += &format!(
                "<event_mention_argument REFID=\"{role}\" ROLE=\"{role}\"><extent>{}</extent></event_mention_argument>",
                chars(extent)
            );
        }
        apf += &format!(
            "<event TYPE=\"{group}\" SUBTYPE=\"{subtype}\">\n<event_mention>{inner}</event_mention>\n</event>\n"
        );
    }
    [sgm, apf + "</document>\n</source_file>\n"]
}

/// A Rich ERE file for `source`. The role `time` is a filler, and the others are entities.
pub fn ere(source: &str, events: &[Mention]) -> String {
    let at = |word: &str| {
        let (offset, length) = place(source, word);
        format!("offset=\"{offset}\" length=\"{length}\"")
    };
    let [mut entities, mut fillers, mut mentions] = [const { String::new() }; 3];
    for (kind, trigger, arguments) in events {
        let (group, subtype) = kind.split_once(':').unwrap();
        mentions += &format!("<event_mention type=\"{group}\" subtype=\"{subtype}\">");
        mentions += &format!("<trigger {}>{trigger}</trigger>", at(trigger));
        for (role, word) in *arguments {
            let key = if *role == "time" {
                fillers += &format!("<filler id=\"{role}\" {}>{word}</filler>", at(word));
                "filler_id"
            } else {
                let text = format!("<mention_text>{word}</mention_text>");
                entities +=
                    &format!("<entity_mention id=\"{role}\" {}>{text}</entity_mention>", at(word));
                "entity_mention_id"
            };
            mentions += &format!("<em_arg {key}=\"{role}\" role=\"{role}\">{word}</em_arg>");
        }
        mentions += "</event_mention>\n";
    }
    format!(
        "<deft_ere doc_id=\"X\">\n<entities><entity>{entities}</entity></entities>\n\
         <fillers>{fillers}</fillers>\n<hoppers><hopper>\n{mentions}</hopper></hoppers>\n</deft_ere>\n"
    )
}
