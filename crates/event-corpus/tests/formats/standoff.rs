//! brat and BioNLP.

use event_corpus::formats::{self, Format};

use crate::common::{folder, read_files, resaved, shown};

pub const TEXT: &str = "💥 Rain fell.\n\n Zoë and Li shut the mill down.\nThey said so.\n";
pub const NOTES: &str = "E1\tClose:T1 Agent:T2 Agent2:T3 Arg1:T4\nT1\tClose 26 30;40 44\tshut down\n\
                     T2\tPER 15 18\tZoë\nT3\tPER 23 25\tLi\nT4\tFAC 35 39\tmill\n\
                     T5\tSay 51 56\tsaid \nE2\tSay:T5 Topic:E1\nA1\tNegated E2\n#1\tNote T1\tfine\n";
const EXPECTED: [&str; 3] = [
    "💥 Rain fell.",
    "Zoë and Li shut the mill down. | Close(shut the mill down, Agent=Zoë, Agent=Li, Arg1=mill)",
    "They said so. | Say(said)",
];

#[test]
fn each_line_is_a_document_however_the_files_were_saved() {
    for (text, notes) in resaved(TEXT).into_iter().zip(resaved(NOTES)) {
        let imported = read_files(&[("a.txt", text), ("a.ann", notes)]).unwrap();
        assert_eq!(shown(&imported), EXPECTED);
        assert_eq!((imported.report.mismatches, imported.report.lost_arguments), (0, 1));
        assert_eq!(imported.corpus.documents[2].id.as_deref(), Some("a#3"));
    }
}

#[test]
fn offsets_may_count_a_mark_carriage_returns_or_utf16() {
    let plain = "💥\nLi quit";
    for (text, start) in [(plain, 6), (plain, 7), (plain, 8), ("\u{FEFF}💥\r\nLi quit", 7)] {
        let notes = format!("T1\tQuit {start} {}\tquit\nE1\tQuit:T1", start + 4);
        let imported = read_files(&[("a.txt", text), ("a.ann", &notes)]).unwrap();
        assert_eq!(shown(&imported), ["💥", "Li quit | Quit(quit)"]);
    }
}

#[test]
fn either_file_of_a_pair_may_be_given() {
    let folder = folder(&[("a.txt", TEXT), ("a.ANN", NOTES), ("b.ann", NOTES)]);
    let read = |name: &str, format| formats::read(folder.path().join(name), format);
    assert_eq!(shown(&read("a.ANN", None).unwrap()), EXPECTED);
    assert_eq!(shown(&read("a.txt", Some(Format::Brat)).unwrap()), EXPECTED);
    assert_eq!(read("a.txt", None).unwrap().report.formats, [Format::Text]);
    assert!(
        read("b.ann", None)
            .unwrap_err()
            .to_string()
            .contains("b.ann: it needs a second file, such as b.txt")
    );
}

#[test]
fn bionlp_joins_entities_and_events() {
    let directory = folder(&[
        ("p.txt", "Salt raises the binding of QRS4."),
        ("p.a1", "T1\tProtein 27 31\tQRS4\n*\tEquiv T1 T1\n"),
        (
            "p.a2",
            "T2\tRaise 5 11\traises\nT3\tBind 16 23\tbinding\nE1\tRaise:T2 Theme:E2\nE2\tBind:T3 Theme:T1\nM1\tSpeculation E1\n",
        ),
    ]);
    let expected = "Salt raises the binding of QRS4. | Raise(raises, Theme=binding) | Bind(binding, Theme=QRS4)";
    for (name, format) in
        [("", None), ("p.a1", None), ("p.a2", None), ("p.txt", Some(Format::BioNlp))]
    {
        let imported = formats::read(directory.path().join(name), format).unwrap();
        assert_eq!(shown(&imported), [expected]);
        assert_eq!(
            (&imported.report.formats[..], imported.report.warnings()),
            (&[Format::BioNlp][..], vec![])
        );
    }
}

#[test]
fn faults_are_named() {
    let read = |notes: &str| read_files(&[("a.txt", TEXT), ("a.ann", notes)]);
    let report = read(&NOTES.replace("shut down", "shut up")).unwrap().report;
    assert!(report.warnings()[0].ends_with("a.ann, line 1: the offsets of \"up\" select \"down\""));
    assert_eq!(read("E1\tSay:T9").unwrap().report.mismatches, 1);
    assert!(read("T1\tPER 15 18\tZoë").unwrap().report.warnings()[0].contains("`E` line"));
    assert!(read("\nT1\tPER 15\tZoë").unwrap_err().contains("a.ann, line 2: expected an id"));
}
