//! The publishers' files against the same corpora in our format, in the folder `EVENT_DATA`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use event_corpus::formats::{self, Format};
use event_corpus::{Document, Ontology, jsonl};

/// `respell` gives the twin's name for a type. Returns the arguments that were kept and left out.
fn compare(files: &[&str], format: Format, twin: &str, respell: fn(&str) -> String) -> [usize; 2] {
    let data = PathBuf::from(std::env::var_os("EVENT_DATA").expect("EVENT_DATA names a folder"));
    let (mut ours, mut lost) = (Vec::new(), 0);
    for file in files {
        let imported = formats::read(data.join("native").join(file), None).unwrap();
        assert_eq!((&imported.report.formats[..], imported.report.mismatches), (&[format][..], 0));
        ours.extend(imported.corpus.documents);
        lost += imported.report.lost_arguments;
    }
    let theirs = jsonl::read(data.join(format!("jsonl/{twin}.jsonl"))).unwrap().documents;
    assert_eq!(ours.len(), theirs.len(), "{twin}");
    let triggers = |document: &Document, respell: fn(&str) -> String| -> BTreeSet<_> {
        document.events.iter().map(|event| (event.span, respell(event.class().unwrap()))).collect()
    };
    for (ours, theirs) in ours.iter().zip(&theirs) {
        let text =
            if format == Format::Brat { ours.text.replace('_', " ") } else { ours.text.clone() };
        assert_eq!((&ours.id, &text), (&theirs.id, &theirs.text));
        assert_eq!(triggers(ours, respell), triggers(theirs, str::to_owned), "{:?}", ours.id);
    }
    [
        ours.iter().flat_map(|document| &document.events).map(|event| event.arguments.len()).sum(),
        lost,
    ]
}

#[test]
#[ignore = "needs the open benchmark's data"]
fn real_benchmark_native_files_give_the_triggers_of_their_twins() {
    let same = str::to_owned;
    let [val, test] = ["val", "test"].map(|part| {
        compare(
            &[&format!("geneva/{part}.json.gz")],
            Format::OneIe,
            &format!("geneva-{part}.en"),
            same,
        )
    });
    assert_eq!([val[0] + test[0], val[1] + test[1]], [5_492, 0]);

    let two_levels = |kind: &str| kind.rsplit_once('.').unwrap().0.to_owned();
    let files = ["wikievents/dev.jsonl.gz", "wikievents/test.jsonl.gz"];
    assert_eq!(compare(&files, Format::WikiEvents, "wikievents.en", two_levels), [989, 5]);

    let files = ["fewfc/train_base.json.gz", "fewfc/train_trans.json.gz"];
    assert_eq!(compare(&files, Format::FewFc, "fewfc.zh", same), [18_171, 0]);

    let as_ace =
        |kind: &str| Ontology::Ace.find(&kind.replace("Arquit", "Acquit")).unwrap().name.into();
    assert_eq!(compare(&["bkee/dev.tar.gz"], Format::Brat, "bkee.vi", as_ace), [3_267, 23]);

    let files = ["any-language-frames/es.tar.gz"];
    assert_eq!(compare(&files, Format::Frames, "frames.es", same), [4_651, 4]);

    for lang in ["ar", "en", "es", "zh"] {
        let file = format!("pud/{lang}_pud-ud-test.conllu.gz");
        compare(&[&file], Format::Conllu, &format!("pud.{lang}"), same);
    }
}
