//! Fetching, from a server on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use event_corpus::fetch::{self, Files, Source};
use event_corpus::{Document, Event, files, jsonl};
use sha2::{Digest, Sha256};

use crate::common::{gzip, tar};

#[derive(Clone)]
enum Reply {
    Body(Vec<u8>),
    CutOff,
    Endless,
    /// An error of the server's, and the body from then on.
    Busy(Vec<u8>),
}

/// The reply for each path, and the paths that were asked for.
type State = (HashMap<String, Reply>, Vec<String>);

struct Server {
    base: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base = format!("http://{}/", listener.local_addr().unwrap());
        let server = Self { base, state: Arc::default() };
        let state = server.state.clone();
        std::thread::spawn(move || {
            listener.incoming().for_each(|stream| drop(answer(stream.unwrap(), &state)));
        });
        server
    }

    fn put(&self, source: &Source, path: &str, reply: Reply) {
        let path = format!("/{}/{}/{path}", source.repository, source.commit);
        self.state.lock().unwrap().0.insert(path, reply);
    }

    /// How many requests came since the last call.
    fn requests(&self) -> usize {
        self.state.lock().unwrap().1.drain(..).count()
    }
}

fn answer(mut stream: TcpStream, state: &Mutex<State>) -> std::io::Result<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head[0].split(' ').nth(1).unwrap().to_owned();
    let (replies, asked) = &mut *state.lock().unwrap();
    asked.push(path.clone());
    let (status, length, body) = match replies.get(&path).cloned() {
        Some(Reply::Body(body)) => (200, body.len(), body),
        Some(Reply::CutOff) => (200, 100, b"Zo".into()),
        Some(Reply::Endless) => (200, usize::MAX >> 1, Vec::new()),
        Some(Reply::Busy(body)) => {
            replies.insert(path.clone(), Reply::Body(body));
            (503, 0, Vec::new())
        }
        None => (404, 0, Vec::new()),
    };
    write!(stream, "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {length}\r\n\r\n")?;
    while let Some(Reply::Endless) = replies.get(&path) {
        stream.write_all(&[0; 1 << 16])?;
    }
    stream.write_all(&body)
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

const FILES: [(&str, &str); 2] =
    [("a.conll", "Zoë O\nquit B-Quit\n"), ("b.conll", "It O\nrained O\n")];

fn documents() -> Vec<Document> {
    let document = |text: &str, events| Document {
        lang: Some("en".into()),
        text: text.into(),
        events,
        ..Document::default()
    };
    vec![document("Zoë quit", vec![Event::new("Quit", 5..9)]), document("It rained", Vec::new())]
}

/// A source of [`FILES`], and a server that has them.
fn served() -> (Source, Server) {
    let sha256 = sha256(FILES.map(|(_, text)| text).concat().as_bytes());
    let source = Source {
        name: "toy.en",
        credit: "Us",
        licence: "CC0",
        repository: "someone/toy",
        commit: "0123",
        files: vec![Files { paths: FILES.map(|(path, _)| path.to_owned()).into(), sha256 }],
        folder: None,
        respell: |_| {},
        digest: fetch::digest(&documents()),
    };
    let server = Server::start();
    FILES.iter().for_each(|&(path, text)| server.put(&source, path, Reply::Body(text.into())));
    (source, server)
}

#[test]
fn a_corpus_is_fetched_once_and_a_changed_file_needs_overwrite() {
    let ((source, server), out) = (served(), tempfile::tempdir().unwrap());
    server.put(&source, "b.conll", Reply::Busy(FILES[1].1.into()));
    let path = out.path().join("jsonl/toy.en.jsonl");
    let fetch = || {
        let fetched = source.fetch_with(&server.base, &out, true).unwrap();
        assert_eq!((&fetched.path, fetched.documents), (&path, 2));
        assert_eq!(jsonl::read(&path).unwrap().documents, documents());
        (fetched.downloaded, server.requests())
    };
    assert_eq!([fetch(), fetch()], [(true, 3), (false, 0)]);
    let whole = std::fs::read_to_string(&path).unwrap();
    for changed in [&whole[..20], whole.lines().next().unwrap(), &whole.replace("Quit", "Stay")] {
        std::fs::write(&path, changed).unwrap();
        let message = source.fetch(&server.base, &out).unwrap_err().to_string();
        assert!(message.contains("toy.en.jsonl would replace an existing file"), "{message}");
        assert_eq!(std::fs::read_to_string(&path).unwrap(), changed);
        assert_eq!(fetch(), (true, 2));
    }
    std::fs::remove_file(&path).unwrap();
    assert_eq!(fetch(), (true, 2));
}

#[test]
fn a_bad_download_is_named_and_leaves_no_file() {
    let out = tempfile::tempdir().unwrap();
    let refusal = |source: &Source, base: &str| {
        let message = source.fetch(base, &out).unwrap_err().to_string();
        assert_eq!(std::fs::read_dir(&out).unwrap().count(), 0);
        message
    };
    for (reply, expected, requests) in [
        (Reply::Body("It O\n".into()), "a.conll with the files beside it is not what was", 2),
        (Reply::CutOff, "b.conll: the connection closed before the end of the response", 4),
        (Reply::Endless, "b.conll: the response is over the limit of 67108864 bytes", 2),
    ] {
        let (source, server) = served();
        server.put(&source, "b.conll", reply);
        let message = refusal(&source, &server.base);
        assert!(message.contains(expected), "{message}");
        assert_eq!(server.requests(), requests, "{message}");
    }
    let (source, server) = served();
    let missing = refusal(&Source { commit: "4567", ..source.clone() }, &server.base);
    assert!(missing.contains("toy/4567/a.conll") && missing.contains("404"), "{missing}");
    assert_eq!(server.requests(), 1);
    let other = Source { respell: |document| document.events.clear(), ..source.clone() };
    assert!(refusal(&other, &server.base).contains("toy.en does not convert to the benchmark"));
    assert!(refusal(&source, "a/folder").contains("is no address"));
}

#[test]
fn one_folder_of_an_archive_is_read() {
    let ((source, server), out) = (served(), tempfile::tempdir().unwrap());
    let [(_, a), (_, b)] = FILES;
    let archive = gzip(tar(&[("x/dev/b.conll", b), ("x/test/a.conll", a), ("x/dev/a.conll", a)]));
    let files = vec![Files { paths: vec!["data.gz".into()], sha256: sha256(&archive) }];
    server.put(&source, "data.gz", Reply::Body(archive));
    let mut expected = documents();
    for (document, (file, _)) in expected.iter_mut().zip(FILES) {
        document.id = Some(format!("{file}#0"));
    }
    let source =
        Source { files, folder: Some("x/dev"), digest: fetch::digest(&expected), ..source };
    let fetched = source.fetch(&server.base, &out);
    assert_eq!(jsonl::read(fetched.unwrap().path).unwrap().documents, expected);
}

fn unpacked(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    files::decode(std::fs::File::open(path).unwrap()).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
#[ignore = "needs the open benchmark's data"]
fn real_benchmark_native_files_are_fetched_as_their_twins() {
    let data = PathBuf::from(std::env::var_os("EVENT_DATA").expect("EVENT_DATA names a folder"));
    let (native, server, out) =
        (data.join("native"), Server::start(), tempfile::tempdir().unwrap());
    let mut sources = fetch::open_benchmark();
    for source in &mut sources {
        match source.name.split(['-', '.']).next().unwrap() {
            // The copy has only the folder that is read, so its checksum is not the published one.
            "bkee" => {
                let archive = std::fs::read(native.join("bkee/dev.tar.gz")).unwrap();
                source.files[0].sha256 = sha256(&archive);
                server.put(source, "data.gz", Reply::Body(archive));
            }
            "frames" => {
                let archive = unpacked(&native.join("any-language-frames/es.tar.gz"));
                for entry in tar::Archive::new(&archive[..]).entries().unwrap() {
                    let (mut entry, mut body) = (entry.unwrap(), Vec::new());
                    entry.read_to_end(&mut body).unwrap();
                    server.put(source, entry.path().unwrap().to_str().unwrap(), Reply::Body(body));
                }
            }
            folder => {
                for path in source.files.iter().flat_map(|files| &files.paths) {
                    let name = format!("{folder}/{}.gz", path.rsplit('/').next().unwrap());
                    server.put(source, path, Reply::Body(unpacked(&native.join(name))));
                }
            }
        }
        let path = source.fetch(&server.base, &out).unwrap().path;
        let twin = data.join(path.strip_prefix(&out).unwrap());
        assert!(jsonl::read(path).unwrap() == jsonl::read(twin).unwrap(), "{}", source.name);
    }
    assert_eq!(sources.len(), std::fs::read_dir(data.join("jsonl")).unwrap().count());
}
