//! Files of word vectors.

use std::io::Write;
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;
use rand::RngExt;
use zeroshot_ee::vectors::WordVectors;

use crate::common::Result;

pub fn read(bytes: &[u8], keep: impl Fn(&str) -> bool) -> zeroshot_ee::Result<WordVectors> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    WordVectors::read(file.path(), keep)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut output = GzEncoder::new(Vec::new(), Compression::fast());
    output.write_all(bytes).unwrap();
    output.finish().unwrap()
}

fn binary(rows: &[(String, Vec<f32>)], end: &[u8]) -> Vec<u8> {
    let mut bytes = format!("{} {}\n", rows.len(), rows[0].1.len()).into_bytes();
    for (word, values) in rows {
        bytes.extend(word.bytes().chain(*b" "));
        bytes
            .extend(values.iter().flat_map(|value| value.to_le_bytes()).chain(end.iter().copied()));
    }
    bytes
}

#[test]
fn random_tables_survive_every_format() -> Result {
    for seed in 0..60 {
        let mut rng = train_kit::generator(seed, "vectors", 0);
        let (count, width) = (rng.random_range(4..9), rng.random_range(2..40));
        let rows: Vec<(String, Vec<f32>)> = (0..count)
            .map(|i| (format!("{i}é"), (0..width).map(|_| rng.random_range(-2.0..2.0)).collect()))
            .collect();
        let line = |(word, values): &(String, Vec<f32>)| {
            values.iter().fold(word.clone(), |line, value| format!("{line} {value}")) + "\n"
        };
        let glove: String = rows.iter().map(line).collect();
        let fasttext = format!("{count} {width}\n{}", glove.replace('\n', " \n"));
        let windows = format!("\u{FEFF}{}", fasttext.replace('\n', "\r\n\r\n"));
        let texts = [glove.replace(' ', "\t"), glove.replace(' ', "  "), glove, fasttext, windows];
        let files = texts.map(String::into_bytes).into_iter();
        for file in files.chain([binary(&rows, b"\n"), binary(&rows, b"")]) {
            for bytes in [gzip(&file), file] {
                let vectors = read(&bytes, |word| word != "1é")?;
                assert_eq!((vectors.len(), vectors.width()), (count - 1, width), "seed {seed}");
                for (word, values) in rows.iter().filter(|(word, _)| word != "1é") {
                    assert_eq!(vectors.get(word), Some(&values[..]));
                }
            }
        }
    }
    Ok(())
}

#[test]
fn words_may_hold_spaces_digits_and_capitals() -> Result {
    let vectors = read(b"1990 1 2\n. . . 3 4\nParis 5 6\nat 7 8\nat 9 9\nat home 0 1\n", |_| true)?;
    assert_eq!(vectors.get("1990"), Some(&[1.0, 2.0][..]));
    assert_eq!(vectors.get(". . ."), Some(&[3.0, 4.0][..]));
    assert_eq!(vectors.sum("AT paris, somehow"), [12.0, 14.0]);
    Ok(())
}

#[test]
fn bad_files_are_refused_with_the_line_and_the_cause() {
    let rows: Vec<_> = ["a", "b"].map(|word| (word.to_owned(), vec![0.3; 3])).into();
    let (whole, long) = (binary(&rows, b""), format!("a 1 2\nb{}", " 1".repeat(1 << 20)));
    let zipped = gzip(b"a 1 2\nb 3 4\n");
    for (bytes, expected) in [
        (&b""[..], "line 1: the file is empty"),
        (b"a 1 2\nb 1\n", "line 2: expected a word and 2 numbers"),
        (b"a 1 2\n\nb 1 x\n", "line 3: x is not a finite number"),
        (b"a 1 2\nb 1 NaN\n", "NaN is not a finite number"),
        (b"3 2\na 1 2\n", "promises 3 vectors, but the file has 1"),
        (b"1 99999999999\n", "1 to 16384 numbers"),
        (b"a,1,2\n", "with spaces between them"),
        (b"a 1 2\rb 3 4\r", "carriage returns"),
        (b"PK\x03\x04", "zip archive"),
        (b"\xBA\x16\x4F\x2F\x0C", "fastText model"),
        (b"\x02\0\0\0\x05\0\0\0\r\0\0\0", "fastText's `.vec`, but not its `.bin`"),
        (b"a 1 2\nb 1 \x1b[2J\n", "\\u{1b}[2J is not a finite number"),
        (&whole[..whole.len() - 1], "the vector of b is cut short"),
        (long.as_bytes(), "line 2: the line is over the limit"),
        (&zipped[..zipped.len() - 9], "line 1"),
    ] {
        let message = read(bytes, |_| true).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
#[ignore = "needs AMR_DATA"]
fn real_benchmark_files_of_word_vectors_are_read() -> Result {
    let folder = PathBuf::from(std::env::var("AMR_DATA")?);
    for (file, count, width, word, first) in [
        ("word-vector-fixtures/test_glove.txt", 76, 50, "the", 0.418),
        ("word-vector-fixtures/euclidean_vectors.bin", 2747, 10, "the", 0.421_453_27),
        ("word-vector-fixtures/high_precision.kv.bin", 2, 2, "kangaroo.n.01", -0.000_736_713_4),
        ("word-vector-fixtures/lee_fasttext.vec", 1762, 10, "to", -0.097853),
        ("glove-50d-subset/glove.6B.50d-relativized.txt.gz", 8453, 50, ",", 0.013441),
    ] {
        let vectors = WordVectors::read(folder.join(file), |_| true)?;
        assert_eq!((vectors.len(), vectors.width()), (count, width), "{file}");
        assert_eq!(vectors.get(word).map(|vector| vector[0]), Some(first), "{file}");
    }
    Ok(())
}
