//! ACE and ERE, on files written here to their formats. No file of the LDC's was read.

use event_corpus::formats::{self, PaperSplit};
use event_corpus::{OTHER, Ontology, jsonl};

use crate::common::{ace, ere, folder, read_files, resaved, shown};

pub fn english() -> [String; 2] {
    ace(
        "<HEADLINE>\nMill sold\n</HEADLINE>\n<TEXT>\n<TURN>\n<SPEAKER> ANCHOR </SPEAKER>\n\
         B&amp;Q grew. Its chief stepped\ndown on Monday.\n\n<QUOTE PREVIOUSPOST=\"\nold\">\n\
         Then the old driver of Acme Inc. Europe died.\n</TURN>\n</TEXT>",
        &[
            ("Transaction:Transfer-Ownership", "sold", &[]),
            ("Business:Start-Org", "grew", &[("Org", "B&amp;Q")]),
            ("Personnel:End-Position", "stepped\ndown", &[("Time-Within", "Monday")]),
            ("Life:Die", "died", &[("Victim", "the old driver")]),
        ],
    )
}

#[test]
fn ace_offsets_skip_tags_and_count_entities_however_the_files_were_saved() {
    let expected = [
        "Mill sold | Transaction:Transfer-Ownership(sold)",
        "B&Q grew. | Business:Start-Org(grew, Org=B&Q)",
        "Its chief stepped down on Monday. | Personnel:End-Position(stepped down, Time-Within=Monday)",
        "Then the old driver of Acme Inc. Europe died. | Life:Die(died, Victim=old driver)",
    ];
    let [sgm, apf] = english().map(|text| resaved(&text));
    for (sgm, apf) in sgm.into_iter().zip(apf) {
        let folder = folder(&[("X.1.sgm", sgm), ("X.1.apf.xml", apf)]);
        for name in ["", "X.1.sgm", "X.1.apf.xml"] {
            let imported = formats::read(folder.path().join(name), None).unwrap();
            assert_eq!(shown(&imported), expected);
            assert_eq!(imported.corpus.documents[1].id.as_deref(), Some("X.1#1"));
            assert!(imported.report.warnings().is_empty());
        }
    }
}

#[test]
fn ace_offsets_are_those_counted_by_hand() {
    // Without tags: a line break, "A1", two line breaks, "R&amp;D " (5 to 12) and "ended" (13 to 17).
    let sgm = "<DOC>\n<DOCID>A1</DOCID>\n<TEXT>\nR&amp;D ended.\n</TEXT>\n</DOC>\n";
    let apf = |start| {
        format!(
            "<source_file><document>\n<event TYPE='Business' SUBTYPE='End-Org'><event_mention><anchor>\
             <charseq START='{start}' END='17'>ended</charseq></anchor></event_mention></event>\
             </document></source_file>"
        )
    };
    let read = |apf: &str| read_files(&[("A1.sgm", sgm), ("A1.apf.xml", apf)]);
    assert_eq!(shown(&read(&apf("13")).unwrap()), ["R&D ended. | Business:End-Org(ended)"]);
    let warning = &read(&apf("15")).unwrap().report.warnings()[0];
    assert!(warning.ends_with("line 2: the offsets of \"ended\" select \"ded\""), "{warning}");
    assert!(read(&apf("x")).unwrap_err().contains("A1.apf.xml, line 2: expected an <anchor>"));
    assert!(read("<source_file>").unwrap_err().contains("the XML cannot be read"));
    assert!(read("<html/>").unwrap_err().contains("its root is <html>"));
}

#[test]
fn chinese_lines_are_joined_and_arabic_triggers_may_start_inside_a_word() {
    let cases = [
        ("警方昨天逮\n捕了 两人。天气很好。", "逮\n捕", "zh", "警方昨天逮捕了两人。 | A:B(逮捕)"),
        (
            "\u{200F}وصلت الشرطة\nواعتُقِل رجلان.",
            "اعتُقِل",
            "ar",
            "\u{200F}وصلت الشرطة واعتُقِل رجلان. | A:B(اعتُقِل)",
        ),
    ];
    for (text, trigger, lang, expected) in cases {
        let [sgm, apf] = ace(&format!("<TEXT>\n{text}\n</TEXT>"), &[("A:B", trigger, &[])]);
        let imported = read_files(&[("X.sgm", sgm), ("X.apf.xml", apf)]).unwrap();
        assert_eq!(shown(&imported)[0], expected);
        assert_eq!(imported.corpus.documents[0].lang.as_deref(), Some(lang));
    }
}

pub const FORUM: &str = "<post author=\"zed\" id=\"p1\">\n<quote orig_author=\"kim\">\nSomeone was shot.\n\
                     </quote>\nTom &amp; I read <a href=\"x\">this</a> and Ann was jailed today\nno way\n</post>\n";

pub fn forum_notes() -> String {
    let roles = [("person", "Ann"), ("time", "today")];
    ere(FORUM, &[("justice:arrestjail", "jailed", &roles), ("justice:sentence", "jailed", &[])])
}

#[test]
fn ere_offsets_count_tags_and_quoted_posts_are_left_out() {
    let folder = folder(&[
        ("eng/translation/d1.cmp.txt", FORUM),
        ("cmn/source/d1.cmp.txt", "别的"),
        ("eng/ere/d1.rich_ere.xml", &forum_notes()),
    ]);
    let expected = [
        "Tom & I read this and Ann was jailed today \
         | Justice:Arrest-Jail(jailed, person=Ann, time=today) | Justice:Sentence(jailed)",
        "no way",
    ];
    for name in ["", "eng/ere/d1.rich_ere.xml"] {
        assert_eq!(shown(&formats::read(folder.path().join(name), None).unwrap()), expected);
    }
}

#[test]
fn an_ere_text_that_is_annotated_in_parts_gives_only_those() {
    let text = "<post>Ann left.</post><post>Bo ran.</post><post>Cy won.</post>";
    let files = [
        ("source/d.mpdf.xml", text),
        ("ere/d_0-21.rich_ere.xml", &ere(text, &[("a:b", "left", &[])])),
        ("ere/d_42-61.rich_ere.xml", &ere(text, &[("a:b", "won", &[])])),
    ];
    assert_eq!(
        shown(&read_files(&files).unwrap()),
        ["Ann left. | a:b(left)", "Cy won. | a:b(won)"]
    );
}

#[test]
fn public_ere_release_is_found_from_any_path_and_rich_overrides_light() {
    let text = "<post>Ann left and won.</post>";
    let [light, rich] = ["left", "won"].map(|trigger| ere(text, &[("a:b", trigger, &[])]));
    let expected_rich = "Ann left and won. | a:b(won)";
    for light_name in ["d.ere.xml", "d.light_ere.xml", "d.xml"] {
        let directory = folder(&[
            ("data/source/discussion_forum/d.cmp.txt", text),
            ("data/rich_ere/discussion_forum/d.rich_ere.xml", &rich),
            (&format!("data/light_ere/discussion_forum/{light_name}"), &light),
        ]);
        for name in ["", "data/rich_ere", "data/rich_ere/discussion_forum/d.rich_ere.xml"] {
            let imported = formats::read(directory.path().join(name), None).unwrap();
            assert_eq!(shown(&imported), [expected_rich], "{light_name} {name}");
        }
    }
    let only_light = [("source/d.txt", text), ("light_ere/d.light_ere.xml", &light)];
    assert_eq!(shown(&read_files(&only_light).unwrap()), ["Ann left and won. | a:b(left)"]);
}

/// A sentence and a mention for each of the numbered triggers of each type.
fn mentions<'a>(sentence: &str, counts: &[(&'a str, usize)]) -> (String, Vec<(&'a str, String)>) {
    let kinds = counts.iter().flat_map(|&(kind, count)| std::iter::repeat_n(kind, count));
    let events: Vec<_> =
        kinds.enumerate().map(|(index, kind)| (kind, format!("w{index}x"))).collect();
    let text: String =
        events.iter().map(|(_, word)| format!("<P>\n{sentence}\n{word}.\n</P>\n")).collect();
    (format!("<TEXT>\n{text}</TEXT>"), events)
}

#[test]
fn the_ldc_folders_give_the_papers_split_and_table() {
    let all_but = |ontology: Ontology, few: &[&str]| {
        let count = |name: &str| if few.contains(&name) { 4 } else { 5 };
        ontology.types().map(|kind| (kind.name, count(kind.name))).collect::<Vec<_>>()
    };
    let mut files = Vec::new();
    let rows: [(&str, &str, Ontology, &[&str]); 6] = [
        (
            "ace/data/English/nw/timex2norm/E",
            "It is the",
            Ontology::Ace,
            &["Justice:Extradite", "Justice:Pardon"],
        ),
        ("ace/data/English/nw/adj/OLD", "It is the", Ontology::Ace, &[]),
        ("ace/data/Chinese/nw/adj/C", "这是一件事", Ontology::Ace, &["Life:Divorce"]),
        (
            "ace/data/Arabic/nw/adj/A",
            "هذا هو الحدث",
            Ontology::Ace,
            &["Life:Be-Born", "Life:Divorce", "Personnel:Nominate"],
        ),
        ("ere/en/KIND/nw/E", "It is the", Ontology::Ere, &["Business:Declare-Bankruptcy"]),
        ("ere/es/KIND/nw/S", "Es el de la", Ontology::Ere, &["Personnel:Nominate"]),
    ];
    for (path, sentence, ontology, few) in rows {
        let (text, events) = mentions(sentence, &all_but(ontology, few));
        let events: Vec<_> = events.iter().map(|(kind, word)| (*kind, &**word, &[][..])).collect();
        if ontology == Ontology::Ace {
            files.extend(
                [".sgm", ".apf.xml"]
                    .map(|end| path.to_owned() + end)
                    .into_iter()
                    .zip(ace(&text, &events)),
            );
        } else {
            files.push((path.replace("KIND", "ere") + ".rich_ere.xml", ere(&text, &events)));
            files.push((path.replace("KIND", "source") + ".xml", text));
        }
    }
    files.push(("lists/ace.en.dev.txt".into(), String::new()));
    files.push(("lists/ace.en.train.txt".into(), "nw/timex2norm/E\r\n".into()));
    files.push(("wrong/ace.zh.test.txt".into(), "E".into()));
    let folder = folder(&files);
    let at = |name: &str| folder.path().join(name);
    let split = PaperSplit::read(&[at("ere"), at("ace"), at("ace")], None).unwrap();
    assert_eq!(
        split.table(),
        "| Dataset | # Types | Removed Types | Mentions | File |\n|---|--:|---|--:|---|\n\
         | ACE05-English (train) | 19 | Justice:Extradite, Justice:Pardon | 95 | ace.en.train.jsonl |\n\
         | ACE05-English (dev) | 12 |  | 60 | ace.en.dev.jsonl |\n\
         | ACE05-Chinese (test) | 11 | Life:Divorce | 55 | ace.zh.test.jsonl |\n\
         | ACE05-Arabic (test) | 9 | Life:Be-Born, Life:Divorce, Personnel:Nominate | 45 | ace.ar.test.jsonl |\n\
         | ERE05-English (train) | 22 | Business:Declare-Bankruptcy | 110 | ere.en.train.jsonl |\n\
         | ERE05-English (dev) | 15 |  | 75 | ere.en.dev.jsonl |\n\
         | ERE05-Spanish (test) | 14 | Personnel:Nominate | 70 | ere.es.test.jsonl |\n"
    );
    split.write(&at("out")).unwrap();
    let test = jsonl::read(at("out/ace.ar.test.jsonl")).unwrap();
    let events = test.documents.iter().flat_map(|document| &document.events);
    assert_eq!(events.filter(|event| event.kind.as_deref() == Some(OTHER)).count(), 21 * 5 + 3 * 4);

    let listed = PaperSplit::read(&[at("ace")], Some(&at("lists"))).unwrap();
    assert_eq!(
        listed.portions.iter().map(|one| one.types.len()).collect::<Vec<_>>(),
        [19, 0, 11, 9]
    );
    let fault = |folder: &str, lists: Option<&std::path::Path>| {
        PaperSplit::read(&[at(folder)], lists).unwrap_err().to_string()
    };
    assert!(fault("ace", Some(&at("wrong"))).contains("ace.zh.test.txt: expected the id"));
    assert!(fault("ace", Some(&at("out"))).contains("expected only lists with names such as"));
    assert!(fault("out", None).contains("needs a folder of ACE"));
}
