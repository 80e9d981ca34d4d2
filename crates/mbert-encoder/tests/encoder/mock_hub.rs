//! A hub on loopback. Like the real one, it redirects to a second server for the weights.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use mbert_encoder::{Hub, tiny};
use sha1::Sha1;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const COMMIT: &str = "0123456789012345678901234567890123456789";
pub const MODEL: &str = "owner/tiny";
pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";
pub const HTML: &[u8] = b"<!doctype html><title>Sign in to this network</title>";

/// How a GET request for a file fails.
#[derive(Clone, Copy, Debug)]
pub enum Failure {
    Status(u16),
    /// An HTML page with status 200, padded to the file's length if this is `true`.
    Html(bool),
    /// Half of the body, under the full Content-Length.
    Disconnect,
    /// Half of the body, under its own Content-Length.
    ShortBody,
    /// The file's length, with a zeroed tail.
    Zeroed,
    StallBeforeHeaders,
    StallInBody,
    RedirectLoop,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub authorization: Option<String>,
    pub is_storage: bool,
}

#[derive(Default)]
pub struct State {
    pub files: HashMap<&'static str, Vec<u8>>,
    pub commit: String,
    /// Replaces each file's hash as its ETag.
    pub opaque_etag: Option<fn(&str) -> String>,
    /// Consumed one for each GET request of the file.
    pub failures: HashMap<&'static str, Vec<Failure>>,
    pub requests: Vec<Request>,
    storage_url: String,
}

pub struct MockHub {
    pub hub: Hub,
    state: Arc<Mutex<State>>,
    _cache: TempDir,
}

impl MockHub {
    pub fn start() -> Self {
        let (model, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        tiny::write(model.path(), "the a of", 0).unwrap();
        let read_file = |file| (file, std::fs::read(model.path().join(file)).unwrap());
        let files = [CONFIG, TOKENIZER, WEIGHTS].map(read_file).into();
        let state =
            Arc::new(Mutex::new(State { files, commit: COMMIT.into(), ..State::default() }));
        let mut hub = Hub::new(cache.path());
        hub.endpoint = start_server(state.clone(), false) + "/";
        state.lock().unwrap().storage_url = start_server(state.clone(), true);
        Self { hub, state, _cache: cache }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Makes the next `count` GET requests of `file` fail.
    pub fn fail(&self, file: &'static str, failure: Failure, count: usize) {
        self.state().failures.insert(file, vec![failure; count]);
    }

    /// Returns a path under [`MODEL`]'s directory in the cache.
    pub fn get_path(&self, relative: &str) -> PathBuf {
        self.hub.cache_directory.join("models--owner--tiny").join(relative)
    }

    pub fn get_snapshot_path(&self, file: &str) -> PathBuf {
        self.get_path(&format!("snapshots/{COMMIT}/{file}"))
    }

    /// Returns the number of downloads of the weights since the last call, and clears the log.
    pub fn take_weight_download_count(&self) -> usize {
        let requests = std::mem::take(&mut self.state().requests);
        requests.iter().filter(|request| request.is_storage && request.method == "GET").count()
    }
}

impl State {
    pub fn get_etag(&self, file: &str) -> String {
        let bytes = &self.files[file];
        let hash = match (self.opaque_etag, file) {
            (Some(get_etag), _) => return get_etag(file),
            (None, WEIGHTS) => Sha256::digest(bytes).to_vec(),
            _ => Sha1::digest([format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat())
                .to_vec(),
        };
        hash.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

fn start_server(state: Arc<Mutex<State>>, is_storage: bool) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let state = state.clone();
            std::thread::spawn(move || handle_request(stream, &state, is_storage));
        }
    });
    url
}

fn read_request(stream: &TcpStream, is_storage: bool) -> Request {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let mut start_line = lines[0].split(' ').map(str::to_owned);
    let mut headers = lines.iter().filter_map(|line| line.split_once(": "));
    let authorization = headers.find(|(name, _)| name.eq_ignore_ascii_case("authorization"));
    Request {
        method: start_line.next().unwrap(),
        path: start_line.next().unwrap(),
        authorization: authorization.map(|(_, value)| value.to_owned()),
        is_storage,
    }
}

fn handle_request(mut stream: TcpStream, state: &Mutex<State>, is_storage: bool) -> Result<()> {
    let request = read_request(&stream, is_storage);
    let (path, is_head) = (request.path.clone(), request.method == "HEAD");
    let mut respond = |status: u16, headers: &str, length: usize, body: &[u8]| {
        let head = format!(
            "HTTP/1.1 {status} \r\nconnection: close\r\n{headers}content-length: {length}\r\n\r\n"
        );
        stream.write_all(&[head.as_bytes(), if is_head { &[] } else { body }].concat())
    };
    let mut state = state.lock().unwrap();
    state.requests.push(request);
    let file = path.rsplit('/').next().unwrap();
    let Some(mut body) = state.files.get(file).cloned() else { return respond(404, "", 0, &[]) };
    let (etag, length) = (state.get_etag(file), body.len());
    let commit = format!("x-repo-commit: {}\r\n", state.commit);
    // A name without an owner redirects to the full name.
    if path.starts_with("/tiny/") {
        return respond(307, &format!("location: /owner{path}\r\n"), 0, &[]);
    }
    if file == WEIGHTS && !is_storage {
        let location = format!("location: {}/{file}\r\n", state.storage_url);
        let linked = format!("x-linked-etag: \"{etag}\"\r\nx-linked-size: {length}\r\n");
        return respond(302, &[commit, location, linked].concat(), 5, b"Found");
    }
    let headers =
        if is_storage { String::new() } else { format!("{commit}etag: W/\"{etag}\"\r\n") };
    let failure = state.failures.get_mut(file).filter(|_| !is_head).and_then(Vec::pop);
    drop(state);
    match failure {
        None => respond(200, &headers, length, &body),
        Some(Failure::Status(status)) => respond(status, "", HTML.len(), HTML),
        Some(Failure::Html(is_padded)) => {
            let mut page = HTML.to_vec();
            page.resize(if is_padded { length } else { HTML.len() }, b' ');
            respond(200, "", page.len(), &page)
        }
        Some(Failure::Disconnect) => respond(200, "", length, &body[..length / 2]),
        Some(Failure::ShortBody) => respond(200, "", length / 2, &body[..length / 2]),
        Some(Failure::Zeroed) => {
            body[length / 2..].fill(0);
            respond(200, "", length, &body)
        }
        Some(Failure::RedirectLoop) => respond(302, &format!("location: {path}\r\n"), 0, &[]),
        Some(failure @ (Failure::StallBeforeHeaders | Failure::StallInBody)) => {
            if let Failure::StallInBody = failure {
                respond(200, "", length, &body[..length / 2])?;
            }
            // Blocks until the client disconnects.
            stream.read_to_end(&mut Vec::new()).map(drop)
        }
    }
}
