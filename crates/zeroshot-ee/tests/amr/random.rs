//! Seeded random graphs, and seeded damage to graphs, frames and word vectors.

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use zeroshot_ee::amr::{self, Graph};
use zeroshot_ee::lexicon::Lexicon;
use zeroshot_ee::vectors::WordVectors;

use crate::lexicons::{FRAME, INDEX};
use crate::{assert_round_trip, graph, triples};

const WORDS: [&str; 8] = ["Zoë", "逮捕", "e\u{301}", "💥", "(", "~e.1", "::", "\"a"];

/// A random graph as it is written, and what a reader should find in it.
#[derive(Default)]
struct Drawn {
    /// With `{N}` after the concept of node N, for its alignment.
    body: String,
    triples: Vec<String>,
    /// Each node's address for JAMR and for ISI, and its tokens.
    nodes: Vec<(String, String, std::ops::Range<usize>)>,
}

impl Drawn {
    fn node(&mut self, rng: &mut impl Rng, jamr: String, isi: String, tokens: usize) {
        let (own, start) = (self.nodes.len(), rng.random_range(0..tokens));
        self.nodes.push((jamr.clone(), isi.clone(), start..tokens.min(start + own % 3 + 1)));
        self.body += &format!("(v{own} / c{own}{{{own}}}");
        self.triples.push(format!("v{own} instance c{own}"));
        let mut defined = 0;
        for place in 1..=rng.random_range(0..4usize.saturating_sub(jamr.len() / 3).max(1)) {
            let (inverse, refers) = (rng.random_bool(0.3), rng.random_bool(0.3));
            let child = if refers { rng.random_range(0..=own) } else { self.nodes.len() };
            let gap = [" ", "\n  ", "\t"].choose(rng).unwrap();
            self.body += &format!("{gap}:ARG{place}{} ", if inverse { "-of" } else { "" });
            let [source, target] = if inverse { [child, own] } else { [own, child] };
            self.triples.push(format!("v{source} ARG{place} v{target}"));
            if refers {
                self.body += &format!("v{child}");
            } else {
                self.node(rng, format!("{jamr}.{defined}"), format!("{isi}.{place}"), tokens);
                defined += 1;
            }
        }
        self.body.push(')');
    }

    /// Its alignments in each of the six notations.
    fn files(&self, comments: &str) -> [String; 6] {
        let (mut bodies, mut lists) =
            ([(); 3].map(|()| self.body.clone()), [const { String::new() }; 4]);
        for (node, (jamr, isi, tokens)) in self.nodes.iter().enumerate() {
            let (start, end) = (tokens.start, tokens.end);
            let each = Vec::from_iter(tokens.clone().map(|token| token.to_string()));
            let marks =
                [String::new(), format!("~e.{}", each.join(",")), format!("~{start},{end}")];
            for (body, mark) in bodies.iter_mut().zip(marks) {
                *body = body.replace(&format!("{{{node}}}"), &mark);
            }
            lists[0] += &format!(" {start}-{end}|{jamr}");
            lists[1].extend(each.iter().map(|token| format!(" {token}-{isi}")));
            lists[2] += &format!(" v{node}~{}", each.join(","));
            lists[3] += &format!("# ::node\t{jamr}\tc{node}\t{start}-{end}\n");
        }
        let ([bare, isi, ibm], [a, b, c, table]) = (bodies, lists);
        let [a, b, c] = [a, b, c].map(|list| format!("# ::alignments{list}\n{bare}"));
        [isi, ibm, a, b, c, table + &bare].map(|graph| format!("{comments}{graph}"))
    }
}

/// A graph, the bytes of each token in its sentence, and its files.
fn draw(rng: &mut impl Rng) -> (Drawn, Vec<std::ops::Range<usize>>, [String; 6]) {
    let words = Vec::from_iter((0..rng.random_range(1..12)).map(|_| *WORDS.choose(rng).unwrap()));
    let (mut drawn, mut text, mut spans) = (Drawn::default(), String::new(), Vec::new());
    for word in &words {
        spans.push(text.len()..text.len() + word.len());
        text.extend([word, *["", " ", "  ", "\u{A0}"].choose(rng).unwrap()]);
    }
    drawn.node(rng, "0".into(), "1".into(), words.len());
    drawn.triples.sort();
    let files = drawn.files(&format!("# ::snt {text}\n# ::tok {}\n", words.join(" ")));
    (drawn, spans, files)
}

#[test]
fn a_random_graph_has_its_triples_and_spans_in_every_notation() {
    let (rng, mut nodes) = (&mut train_kit::generator(0, "graphs", 0), 0);
    for _ in 0..300 {
        let (drawn, spans, files) = draw(rng);
        nodes += drawn.nodes.len();
        for file in files {
            let read = graph(&file);
            assert_eq!((&triples(&read), read.repairs()), (&drawn.triples, &[][..]), "{file}");
            for (node, (.., tokens)) in drawn.nodes.iter().enumerate() {
                let expected = spans[tokens.start].start..spans[tokens.end - 1].end;
                assert_eq!(read.span(node), Some(expected.into()), "{file}");
            }
            assert_round_trip(&read);
        }
    }
    assert!(nodes > 900, "{nodes}");
}

fn damage(bytes: &[u8], rng: &mut impl Rng) -> Vec<u8> {
    let pieces = "0,9,-1,1e99,18446744073709551615,\",\\,(,),<,>,/,&,:,#,~,|,+,.,-,\t,\n,\r, ,é,💥,\u{FEFF},\0";
    let (pieces, mut bytes) = (Vec::from_iter(pieces.split(',')), bytes.to_vec());
    for _ in 0..rng.random_range(1..4) {
        let start = rng.random_range(0..=bytes.len());
        let end = bytes.len().min(start + [0, 0, 1, 1, 3, 20].choose(rng).unwrap());
        let new = match rng.random_range(0..5) {
            0 => Vec::new(),
            1 => bytes[start..end].repeat(2),
            _ => pieces.choose(rng).unwrap().as_bytes().to_vec(),
        };
        bytes.splice(start..end, new);
    }
    bytes
}

/// Gives `check` what `read` makes of damaged copies of `files`. Both outcomes must be common, and an
/// error must name its file.
fn fuzz<T>(
    files: &[impl AsRef<[u8]>],
    read: impl Fn(&std::path::Path) -> zeroshot_ee::Result<T>,
    check: impl Fn(T),
) {
    let (rng, folder) = (&mut train_kit::generator(0, "damage", 0), tempfile::tempdir().unwrap());
    let (path, mut refused) = (folder.path().join("damaged"), 0);
    for file in files.iter().cycle().take(4000) {
        std::fs::write(&path, damage(file.as_ref(), rng)).unwrap();
        if let Err(error) = read(&path).map(&check) {
            assert!(error.to_string().starts_with(path.to_str().unwrap()), "{error}");
            refused += 1;
        }
        std::fs::remove_file(&path).unwrap();
    }
    assert!((200..3800).contains(&refused), "{refused} refused");
}

#[test]
fn damaged_alignments_give_an_error_or_spans_that_slice_the_text() {
    let (rng, lexicon) = (&mut train_kit::generator(1, "graphs", 0), Lexicon::default());
    let files = Vec::from_iter((0..50).flat_map(|_| draw(rng).2));
    let read = |path: &std::path::Path| amr::read(path)?.into_iter().collect();
    fuzz(&files, read, |graphs: Vec<Graph>| {
        for mut read in graphs {
            read.align(&lexicon);
            let nodes = 0..read.nodes().len();
            for span in nodes.flat_map(|node| [read.span(node), read.extent(node, None)]).flatten()
            {
                span.slice(read.text()).unwrap();
            }
            assert_eq!(triples(&graph(&read.to_string())), triples(&read), "{read}");
        }
    });
}

#[test]
fn damaged_frames_give_an_error_or_a_lexicon_that_finds_its_own_entries() {
    fuzz(
        &[FRAME],
        |path| Lexicon::from_propbank(path),
        |lexicon| {
            for roleset in lexicon.rolesets() {
                assert_eq!(lexicon.roleset(&roleset.id), Some(roleset));
                for alias in &roleset.aliases {
                    assert!(lexicon.lookup(&[&alias.words]).has(alias.category), "{alias:?}");
                }
            }
        },
    );
    fuzz(
        &[INDEX],
        |path| Lexicon::default().with_framenet(path),
        |lexicon| {
            assert!(lexicon.lookup(&[""]).is_empty() && lexicon.rolesets().is_empty());
        },
    );
}

#[test]
fn damaged_vectors_give_an_error_or_finite_rows_of_one_width() {
    let text = "one 0.5 -1.25 3\ntwo 1e-3 2 4\nZoë 7 8 9\n";
    let values = [0.3f32, -0.7, 1e9].map(f32::to_le_bytes).concat();
    let binary = [&b"2 3\none "[..], &values, b"\ntwo ", &values].concat();
    let files = [text.into(), format!("3 3\n{text}").into(), binary];
    fuzz(
        &files,
        |path| WordVectors::read(path, |_| true),
        |vectors| {
            for row in ["one", "two", "Zoë"].into_iter().filter_map(|word| vectors.get(word)) {
                assert!(row.len() == vectors.width() && row.iter().all(|value| value.is_finite()));
            }
        },
    );
}
