//! PropBank, FrameNet and the shipped rolesets.

use std::fs::{File, write};

use flate2::write::GzEncoder;
use zeroshot_ee::lexicon::{Category, Lexicon};

use crate::data;

/// Its example has both faults that two of PropBank's own files have.
pub const FRAME: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE frameset SYSTEM "frameset.dtd">
<frameset><predicate lemma="zap_out">
  <roleset id="zap_out.02" name="switch off &amp; leave">
    <aliases>
      <alias pos="v">zap_out</alias><alias pos="n">Zap-out</alias><alias pos="l">give_zap</alias>
      <argalias arg="0" pos="n">z&#97;pper</argalias>
    </aliases>
    <roles><role descr="one who zaps" f="pag" n="0"/><role descr="where" f="LOC" n="m"/></roles>
    <usagenotes><usage resource="AMR" version="2019" inuse="+"/></usagenotes>
    <example name="one" src=no quotes><arg type="ARG0">Ann</rel></example>
  </roleset>
</predicate></frameset>"#;
pub const INDEX: &str = r#"<luIndex xmlns="urn:units">
  <lu frameName="A" name="zap.v"/><lu frameName="B" name="fizz [drink].n"/>
  <lu frameName="C" name="tug (someone's) sleeve.idio"/></luIndex>"#;

#[test]
fn frames_are_read_from_a_file_a_folder_or_an_archive() {
    let folder = tempfile::tempdir().unwrap();
    let [frames, archive, saved] =
        ["frames", "all.tar.gz", "saved"].map(|name| folder.path().join(name));
    std::fs::create_dir(&frames).unwrap();
    write(frames.join("zap.XML"), format!("\u{FEFF}{}", FRAME.replace('\n', "\r\n"))).unwrap();
    write(frames.join("._zap.xml"), [0xff, 0]).unwrap();
    let mut tar =
        tar::Builder::new(GzEncoder::new(File::create(&archive).unwrap(), Default::default()));
    tar.append_dir_all("frames", &frames).unwrap();
    tar.into_inner().unwrap().finish().unwrap();

    for path in [&frames.join("zap.XML"), folder.path(), &archive] {
        let lexicon = Lexicon::from_propbank(path).unwrap();
        let roleset = lexicon.roleset("zap_out.02").unwrap();
        assert_eq!((&*roleset.id, &*roleset.name), ("zap-out-02", "switch off & leave"));
        assert_eq!((roleset.in_amr, roleset.examples), (true, 1));
        assert_eq!(roleset.role("ARG0").unwrap().function, "PAG");
        assert_eq!(roleset.role("ARGM-LOC").unwrap().description, "where");
        assert_eq!(lexicon.participant("zapper"), Some((roleset, "ARG0")));
        let both = [(roleset, Category::Verb), (roleset, Category::Noun)];
        assert_eq!(lexicon.lookup(&["ZAP", "out"]).rolesets, both);
        let found = lexicon.matches(&["give", "a", "zap", "-", "out"]);
        assert_eq!(Vec::from_iter(found.into_iter().map(|found| found.words)), [0..3, 2..5]);
        lexicon.save(&saved).unwrap();
        assert_eq!(Lexicon::load(&saved).unwrap().rolesets(), lexicon.rolesets());
    }
}

#[test]
fn lexical_units_are_found_and_never_saved() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("luIndex.xml"), INDEX).unwrap();
    let lexicon = Lexicon::default().with_framenet(folder.path()).unwrap();
    assert_eq!(lexicon.lookup(&["fizz"]).lexical_units, [Category::Noun]);
    assert!(lexicon.lookup(&["tug", "sleeve"]).has(Category::Phrase));
    assert!(lexicon.lookup(&["drink"]).is_empty());
    lexicon.save(folder.path().join("saved")).unwrap();
    assert!(Lexicon::load(folder.path().join("saved")).unwrap().lookup(&["zap"]).is_empty());
}

#[test]
fn wrong_files_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file.xml");
    type Reader = fn(&std::path::Path) -> zeroshot_ee::Result<Lexicon>;
    let propbank: Reader = |path| Lexicon::from_propbank(path);
    let cases: [(&str, Reader, &str); 5] = [
        (INDEX, propbank, "file.xml: no <roleset> is here"),
        ("<frameset>\n<roleset name='x'/>", propbank, "line 2: <roleset> has no readable `id`"),
        (&FRAME[..FRAME.find("<roles>").unwrap()], propbank, "line 9: the XML is cut short"),
        (FRAME, |path| Lexicon::default().with_framenet(path), "file.xml: no lexical unit is here"),
        (r#"{"version": 2, "rolesets": 0}"#, |path| Lexicon::load(path), "it is version 2"),
    ];
    for (text, read, expected) in cases {
        write(&path, text).unwrap();
        let message = read(&path).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn the_shipped_rolesets_have_nouns_and_phrases() {
    let lexicon = Lexicon::shipped().unwrap();
    for (words, id) in
        [("take over", "take-over-12"), ("death", "die-01"), ("make decision", "decide-01")]
    {
        let evoked = lexicon.lookup(&[words]);
        assert!(evoked.rolesets.iter().any(|(roleset, _)| roleset.id == id), "{words}");
        assert!(evoked.lexical_units.is_empty());
    }
}

#[test]
#[ignore = "needs AMR_DATA"]
fn real_benchmark_resources_are_read_whole() {
    let lexicon = Lexicon::from_propbank(data("propbank-frames/propbank-frames.tar.gz")).unwrap();
    assert!(lexicon.rolesets() == Lexicon::shipped().unwrap().rolesets());
    assert_eq!(lexicon.rolesets().len(), 11_207);
    assert!(lexicon.roleset("rend-01").is_some() && lexicon.roleset("check-01").is_some());
    for path in ["framenet-1.7", "framenet-1.7/framenet-1.7-frames.tar.gz"] {
        let lexicon = Lexicon::default().with_framenet(data(path)).unwrap();
        assert!(lexicon.lookup(&["apprehend"]).has(Category::Verb));
        assert!(lexicon.lookup(&["cordon", "off"]).has(Category::Verb));
    }
}
