//! The notations for alignments, and the aligner.

use std::io::Read;

use event_corpus::Counts;
use zeroshot_ee::amr::Graph;
use zeroshot_ee::lexicon::Lexicon;

use crate::{BIO, aligned, assert_round_trip, data, graph, graphs};

const TEXT: &str =
    "# ::snt Rebels didn't want to take over.\n# ::tok Rebels did n't want to take over .\n";
/// The reference to `r` comes before `-`, which JAMR and ISI then number differently.
const PLAIN: &str = "(w / want-01 :ARG1 (t / take-over-12 :ARG0 (r / rebel)) :ARG0 r :polarity -)";
const EXPECTED: [&str; 4] = ["-=n't", "rebel=Rebels", "take-over-12=take over", "want-01=want"];

#[test]
fn every_notation_gives_the_same_spans() {
    let rows = |ids: [&str; 4]| {
        let cells = ["want-01\t3-4", "take-over-12\t5-7", "rebel\t0-1", "-\t2-3"];
        String::from_iter(
            ids.iter().zip(cells).map(|(id, cells)| format!("# ::node\t{id}\t{cells}\n")),
        )
    };
    let files = [
        format!("# ::alignments 3-4|0 5-7|0.0 0-1|0.0.0 2-3|0.1 ::annotator Aligner\n{PLAIN}"),
        format!("# ::alignments 3-1 5-1.1 6-1.1 4-1.1.r 0-1.1.1 2-1.3\n{PLAIN}"),
        format!("# ::alignments w~3 t~5,6 r~0\n{}", PLAIN.replace(" -)", " -~2)")),
        rows(["0", "0.0", "0.0.0", "0.1"]) + PLAIN,
        rows(["w", "t", "r", "7"]) + PLAIN,
        rows(["3", "0", "1", "2"]) + PLAIN,
        "(w / want-01~e.3 :ARG1~e.4 (t / take-over-12~e.5,6 :ARG0 (r / rebel~e.0)) :polarity -~e.2)".into(),
        "(w / want-01~3 :ARG1 (t / take-over-12~5,7 :ARG0 (r / rebel~0)) :polarity -~2)".into(),
    ];
    for file in files {
        let graph = graph(&format!("{TEXT}{file}"));
        assert_eq!(
            (aligned(&graph), graph.repairs()),
            (EXPECTED.map(String::from).to_vec(), &[][..]),
            "{file}"
        );
        assert_round_trip(&graph);
    }
}

#[test]
fn the_aligner_needs_only_the_sentence() {
    let lexicon = Lexicon::shipped().unwrap();
    let cases: [(&str, &str, &[&str]); 3] = [
        ("Rebels didn't want to take over.", PLAIN, &EXPECTED),
        (
            "His death in New York shocked two women.",
            "(s / shock-01 :ARG0 (d / die-01 :ARG1 (h / he) :location (c / city :wiki \"New_York\"
               :name (n / name :op1 \"New\" :op2 \"York\"))) :ARG1 (w / woman :quant 2))",
            &[
                "\"New\"=New",
                "\"York\"=York",
                "2=two",
                "city=New York",
                "die-01=death",
                "he=His",
                "shock-01=shocked",
                "woman=women",
            ],
        ),
        (
            "Old ships met new Ships.",
            "(m / meet-03 :ARG1 (s / ship :mod (n / new)) :ARG0 (s2 / ship :mod (o / old)))",
            &["meet-03=met", "new=new", "old=Old", "ship=Ships", "ship=ships"],
        ),
    ];
    for (text, penman, expected) in cases {
        let mut graph = graph(&format!("# ::snt {text}\n{penman}"));
        assert!(!graph.is_aligned());
        graph.align(&lexicon);
        assert_eq!(aligned(&graph), expected);
    }
}

#[test]
fn a_word_that_comes_hundreds_of_times_is_aligned_each_time() {
    let parts = String::from_iter((1..=300).map(|n| format!(" :snt{n} (d{n} / die-01)")));
    let mut graph =
        graph(&format!("# ::snt {}\n(m / multi-sentence{parts})", "Died. ".repeat(300)));
    graph.align(&Lexicon::default());
    assert!((1..=300).all(|node| graph.nodes()[node].tokens == [2 * node - 2]));
}

#[test]
fn spans_move_to_the_users_text() {
    let read = graph(
        "# ::tokens [\"``\", \"B\", \"@-@\", \"52\", \"''\", \"fell\"]\n(f / fall-01~e.5 :ARG1 (p / plane~e.1,2,3))",
    );
    let moved = read.clone().with_text("  “b-52”   fell").unwrap();
    assert_eq!(aligned(&moved), ["fall-01=fell", "plane=b-52"]);
    assert_eq!(&moved.text()[moved.extent(0, None).unwrap().range()], "b-52”   fell");
    assert_eq!(moved.extent(0, Some(1)), moved.span(0));
    let [composed, apart] = ["Zoë left", "Zoe\u{308} left"];
    for (own, text) in [(composed, apart), (apart, composed)] {
        let moved = graph(&format!("# ::snt {own}\n(p / person~e.0)")).with_text(text).unwrap();
        assert_eq!(moved.span(0), Some((0..text.len() - 5).into()));
    }
    let other = read.with_text("Something else happened.").unwrap_err().to_string();
    assert!(other.contains("is not one of the text \"Something else happened.\""), "{other}");
}

/// The Bio corpus: whole, with only the alignments in its comments, and with none.
fn bio() -> [Vec<Graph>; 3] {
    let mut text = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(data(BIO)).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    let unmarked = text.split("~e.").enumerate().map(|(place, part)| {
        part.trim_start_matches(|c: char| place > 0 && (c.is_ascii_digit() || c == ','))
    });
    let unmarked: String = unmarked.collect();
    let hidden = |text: &str| text.replace("::alignments", "::hidden");
    [graphs(&hidden(&text)), graphs(&unmarked), graphs(&hidden(&unmarked))]
}

#[test]
#[ignore = "needs AMR_DATA"]
fn real_benchmark_bio_addresses_and_aligner_agree_with_its_marks() {
    let ([marked, addressed, bare], lexicon) = (bio(), Lexicon::shipped().unwrap());
    let mut counts = Counts::default();
    for ((marked, addressed), mut bare) in marked.iter().zip(&addressed).zip(bare) {
        assert_eq!((marked.nodes(), marked.edges()), (addressed.nodes(), addressed.edges()));
        bare.align(&lexicon);
        for (node, (gold, found)) in marked.nodes().iter().zip(bare.nodes()).enumerate() {
            // ISI leaves an entity's type unaligned, where we align it to the name.
            if marked.relations(node).all(|relation| relation.role != "name") {
                counts.gold += u64::from(!gold.tokens.is_empty());
                counts.predicted += u64::from(!found.tokens.is_empty());
                counts.correct += u64::from(found.tokens.iter().any(|t| gold.tokens.contains(t)));
            }
        }
    }
    println!("aligner on Bio: {:.1?}", counts.scores());
    assert!(counts.scores().f1 > 80.0);
}
