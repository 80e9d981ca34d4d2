//! The examples at their stated limits, and on a machine that fails them. Each runs under a cap on
//! memory and CPU time, and past either it is killed.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

use crate::common::{command, fail, succeed};
use crate::oted::QUICK;
use crate::zeroshot::GRAPHS;

const ZEROSHOT: &str = "zeroshot --model model --no-parser --amr g.amr";
const SEEN: &str = r#"{"text": "Rebels attacked the port", "events": [{"type": "conflict.attack", "start": 7, "end": 15}]}
    {"text": "They married"}"#;
const PARSER: &str = "amr_train --model model --layers 1,2 --epochs 1 --out parser --overwrite";

const CACHE: (&str, &str) = ("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));

/// Trains the tiny model's prior for `detect`, once for all tests and with no cap.
fn keep_prior() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        succeed(command(&workplace(), "detect --model model").env(CACHE.0, CACHE.1));
    });
}

fn workplace() -> TempDir {
    let folder = crate::common::workplace();
    write(&folder, "g.amr", GRAPHS);
    write(&folder, "seen.jsonl", SEEN);
    folder
}

fn write(folder: &TempDir, name: &str, text: impl AsRef<[u8]>) {
    std::fs::write(folder.path().join(name), text).unwrap();
}

/// The example with 600 MB of memory and 60 s of CPU time, after the shell has run `setup`.
fn limited(folder: &TempDir, setup: &str, line: &str) -> Command {
    let (example, mut shell) = (command(folder, line), Command::new("sh"));
    let script = format!("set -e; ulimit -d 600000; ulimit -t 60; {setup} exec \"$0\" \"$@\"");
    shell.args(["-c", &script]).arg(example.get_program()).args(example.get_args());
    shell.envs(example.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // Every thread's stack counts as memory.
    shell.env("RAYON_NUM_THREADS", "2").env(CACHE.0, CACHE.1);
    shell.current_dir(folder);
    shell
}

fn capped(folder: &TempDir, line: &str) -> Command {
    limited(folder, "", line)
}

/// A clean refusal: no panic and no signal.
fn refuse(command: &mut Command, expected: &str) {
    let Output { status, stderr, .. } = command.output().unwrap();
    let message = String::from_utf8_lossy(&stderr);
    assert!(status.code() == Some(1) && message.contains(expected), "{command:?}: {message:.500}");
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = |path: PathBuf| match std::fs::read(&path) {
        Ok(bytes) => BTreeMap::from([(path, bytes)]),
        Err(_) => contents(&path),
    };
    paths.flat_map(files).collect()
}

#[test]
fn a_line_of_50_mb_is_read_or_refused_with_the_limit() {
    let (folder, text) = (workplace(), "word ".repeat(10_000_000));
    succeed(&mut capped(&folder, PARSER));
    write(&folder, "big", &text);
    assert!(succeed(&mut capped(&folder, "convert big")).len() > text.len());
    let events = r#""events": [{"start": 0, "end": 4}]"#;
    for (before, after, line, expected) in [
        ("", "", "amr_parse --model model --weights parser big", "the limit is 4194304"),
        ("", "", &format!("{QUICK} --unlabeled big"), "the limit is 4194304"),
        ("a 1\n", "", &format!("{ZEROSHOT} --preset thesis --vectors big"), "over the limit"),
        ("{\"text\": \"", &format!("\", {events}}}"), "encode --model model big", "the limit is"),
        ("# ::snt ", "\n(w / word)", "amr_parse --amr big", "over the limit of 8 MiB"),
        ("[\"", "\"]", "detect --model model --types big", "over the limit of 64 KiB"),
        ("[\"", "\"]", &format!("{ZEROSHOT} --types big"), "over the limit of 64 KiB"),
    ] {
        write(&folder, "big", [before, &text, after].concat());
        refuse(&mut capped(&folder, line), expected);
    }
}

#[test]
fn deep_and_wide_input_is_refused() {
    let folder = workplace();
    let nested = |open: &str, close: &str| open.repeat(100_000) + &close.repeat(100_000);
    for (text, line, expected) in [
        (nested("(a / x :mod ", ")"), "amr_parse --amr in", "deeper than the limit of 1000"),
        (nested("(a / x :mod ", ")"), &ZEROSHOT.replace("g.amr", "in"), "deeper than the limit"),
        (format!("(a{})", " :mod x".repeat(7_000_000)), "amr_parse --amr in", "more edges than"),
        (nested("{\"a\": [", "]}"), "convert in", "recursion limit"),
        (nested("[", "]"), &format!("{ZEROSHOT} --types in"), "recursion limit"),
        (nested("<a>", "</a>"), &format!("{ZEROSHOT} --propbank in"), "no <roleset> is here"),
    ] {
        write(&folder, "in", text);
        refuse(&mut capped(&folder, line), expected);
    }
}

/// Commands that store something under `kept`, each with a file that it writes and a command that
/// reads that.
fn stores() -> [[String; 3]; 4] {
    let seen = "--seen seen.jsonl --seen-amr g.amr";
    [
        ["detect --model model --save kept/d", "kept/d", "detect --model model --load kept/d"],
        [
            &format!("{ZEROSHOT} {seen} --save-filter kept/f"),
            "kept/f",
            &format!("{ZEROSHOT} --filter kept/f"),
        ],
        [
            &PARSER.replace("parser", "kept"),
            "kept/parser.safetensors",
            "amr_parse --model model --weights kept",
        ],
        [
            &format!("{QUICK} --no-cache --out kept"),
            "kept/model.safetensors",
            "detect --model model --checkpoint kept",
        ],
    ]
    .map(|lines| lines.map(str::to_owned))
}

#[test]
fn a_full_disk_loses_nothing_and_a_cut_off_checkpoint_is_named() {
    keep_prior();
    for [store, file, load] in stores() {
        let folder = workplace();
        let kept = folder.path().join("kept");
        std::fs::create_dir(&kept).unwrap();
        succeed(&mut capped(&folder, &store));
        let before = contents(&kept);
        refuse(&mut limited(&folder, FULL_DISK, &store), "kept/");
        assert!(contents(&kept) == before, "{store}");

        let whole = &before[&folder.path().join(&file)];
        for length in [0, 20, whole.len() - 1] {
            write(&folder, &file, &whole[..length]);
            refuse(&mut capped(&folder, &load), &file);
        }
    }
}

/// No file can grow, and a write fails as it does on a full disk.
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 0;";

#[test]
fn a_full_disk_leaves_an_earlier_output_as_it_was() {
    let folder = workplace();
    keep_prior();
    write(&folder, "out", "earlier");
    let before = contents(folder.path());
    for line in
        ["encode --model model --out out", "sinkhorn --out out", "detect --model model --html out"]
    {
        refuse(limited(&folder, FULL_DISK, line).arg("--overwrite"), "File too large");
        assert!(contents(folder.path()) == before, "{line}");
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_output_is_one() {
    let folder = workplace();
    keep_prior();
    let roles = SEEN.replace("15}", r#"15, "arguments": [{"role": "A", "start": 0, "end": 6}]}"#);
    write(&folder, "roles.jsonl", roles);
    for line in [
        "convert",
        "sinkhorn",
        "encode --model model",
        &format!("{QUICK} --no-cache"),
        "detect --model model",
        PARSER,
        "amr_parse --model model --weights parser",
        "amr_parse --amr g.amr",
        &format!("{ZEROSHOT} --seen seen.jsonl --seen-amr g.amr"),
        "zeroshot_tables --model model --no-parser --amr g.amr --roles roles.jsonl",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status =
            capped(&folder, line).stderr(writer.try_clone().unwrap()).stdout(writer).status();
        assert!(status.unwrap().success(), "{line}");
        let full = File::options().write(true).open("/dev/full").unwrap();
        refuse(capped(&folder, line).stdout(full), "No space left on device");
    }
}

#[test]
fn two_runs_share_one_cache_even_when_it_is_damaged() {
    let folder = workplace();
    let run = |out: &str| capped(&folder, &format!("{QUICK} --overwrite --out {out}"));
    let model =
        |out: &str| std::fs::read(folder.path().join(out).join("model.safetensors")).unwrap();
    succeed(run("alone").arg("--no-cache"));
    for _ in ["empty", "damaged"] {
        let start = |out| run(out).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        for Output { status, stderr, .. } in
            ["a", "b"].map(start).map(|it| it.wait_with_output().unwrap())
        {
            assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
        }
        assert!(model("a") == model("alone") && model("b") == model("alone"));
        let cached = contents(&folder.path().join("cache"));
        assert!(!cached.is_empty());
        for (path, bytes) in cached {
            assert!(
                path.extension().is_some_and(|it| it == "safetensors"),
                "{path:?} is left over"
            );
            std::fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
        }
    }
}

#[test]
fn propbank_and_framenet_give_the_candidates() {
    let folder = workplace();
    write(&folder, "p.xml", "<roleset id='port.01'><alias pos='n'>port</alias></roleset>");
    write(&folder, "f.xml", "<luIndex><lu name='marry.v'/></luIndex>");
    let triggers = |flags: &str| {
        let printed = succeed(&mut capped(&folder, &format!("{ZEROSHOT} --threshold 0 {flags}")));
        let documents =
            event_corpus::jsonl::read_from("out", printed.as_bytes()).unwrap().documents;
        let words =
            documents.iter().flat_map(|d| d.events.iter().map(|it| &d.text[it.span.range()]));
        Vec::from_iter(words).join(" ")
    };
    assert_eq!(triggers("--propbank p.xml"), "port");
    assert_eq!(triggers("--propbank p.xml --framenet f.xml"), "port married");
    fail(&mut capped(&folder, &format!("{ZEROSHOT} --framenet p.xml")), "p.xml: no lexical unit");
}

#[test]
fn fetch_names_what_a_mirror_lacks_and_writes_nothing() {
    use std::io::{BufRead, BufReader, Write};

    let (folder, server) = (workplace(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let line = format!("fetch --out open --mirror http://{}", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.1 404 \r\nconnection: close\r\n\r\n");
        }
    });
    refuse(&mut capped(&folder, &line), "data/val.json: the server returned HTTP status 404");
    assert!(!folder.path().join("open").exists());
}
