//! Files as they are stored: gzipped or not, in UTF-8 or UTF-16, in a folder or a tar archive.
//!
//! Every reader of text in this crate, and in those that build on it, opens its files here.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Take};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use walkdir::WalkDir;

use crate::{Error, Fault, Result};

/// How many times its size a gzip stream may unpack to, after its first 2 MiB.
pub const MAX_EXPANSION: u64 = 200;

enum Unpacked<R> {
    Plain(R),
    /// `Take` counts the packed bytes.
    Gzip {
        decoder: Box<MultiGzDecoder<Take<BufReader<R>>>>,
        unpacked: u64,
    },
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (decoder, unpacked) = match self {
            Self::Plain(input) => return input.read(buffer),
            Self::Gzip { decoder, unpacked } => (decoder, unpacked),
        };
        let count = decoder.read(buffer).map_err(|cause| {
            io::Error::new(cause.kind(), format!("the gzip data is cut off or damaged ({cause})"))
        })?;
        *unpacked += count as u64;
        let packed = u64::MAX - decoder.get_ref().limit();
        if *unpacked > (2 << 20) + MAX_EXPANSION * packed {
            return Err(io::Error::other(format!(
                "it unpacks to over {MAX_EXPANSION} times its size; if you trust it, unpack it first"
            )));
        }
        Ok(count)
    }
}

/// Unpacks gzip, and converts text that has a UTF-16 byte-order mark. A UTF-8 one stays, as some
/// formats count it.
pub fn decode<R: Read>(mut input: R) -> io::Result<impl BufRead + use<R>> {
    let mut magic = Vec::new();
    input.by_ref().take(2).read_to_end(&mut magic)?;
    let is_gzip = magic == [0x1F, 0x8B];
    let input = Cursor::new(magic).chain(input);
    let input = if is_gzip {
        let decoder = MultiGzDecoder::new(BufReader::new(input).take(u64::MAX));
        Unpacked::Gzip { decoder: decoder.into(), unpacked: 0 }
    } else {
        Unpacked::Plain(input)
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(input);
    Ok(BufReader::with_capacity(32 << 10, text))
}

/// Like [`text`], but with its byte-order mark and line ends.
pub(crate) fn exact_text(file: &str, input: impl Read, limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    decode(input)
        .and_then(|input| input.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes))
        .map_err(Error::io(file))?;
    if bytes.len() > limit {
        return Err(Error::file(file)(Fault::TooLarge { limit }));
    }
    String::from_utf8(bytes).map_err(|error| {
        let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + memchr::memchr_iter(b'\n', good).count();
        Error::Line { file: file.to_owned(), line, fault: Fault::Encoding }
    })
}

/// All of `input`, which errors call `file`, if it [decodes](decode) to at most `limit` bytes.
/// Byte-order marks are dropped, and CRLF and CR become line feeds.
pub fn text(file: &str, input: impl Read, limit: usize) -> Result<String> {
    let mut text = exact_text(file, input, limit)?;
    text.drain(..text.len() - text.trim_start_matches('\u{FEFF}').len());
    // Files that were joined with `cat` have a byte-order mark on later lines too.
    for other in ["\r\n", "\r", "\n\u{FEFF}"] {
        if text.contains(other) {
            text = text.replace(other, "\n");
        }
    }
    Ok(text)
}

/// The [`text`] of a file.
pub fn read(path: impl AsRef<Path>, limit: usize) -> Result<String> {
    let file = path.as_ref().display().to_string();
    text(&file, File::open(path).map_err(Error::io(&file))?, limit)
}

/// Calls `visit` with the name and [`text`] of the file `path`, or of each file in the folder or tar
/// archive `path` whose own name, in lower case and without `.gz`, is `wanted`. Hidden files are
/// passed over, and one file is held at a time.
pub fn each_text<E: From<Error>>(
    path: &Path,
    limit: usize,
    wanted: impl Fn(&str) -> bool,
    mut visit: impl FnMut(&str, &str) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let open = |path: &Path| File::open(path).map_err(Error::io(path.display()));
    let mut visit = |path: &Path, input: &mut dyn Read| {
        let file = path.display().to_string();
        visit(&file, &text(&file, input, limit)?)
    };
    if path.is_dir() {
        let mut files = list(path, usize::MAX)?.into_iter().filter(|file| wanted(&name(file)));
        files.try_for_each(|file| visit(&file, &mut open(&file)?))
    } else if has_archive_name(path) {
        let input = decode(open(path)?).map_err(Error::io(path.display()))?;
        each_entry(path, input, |file, entry| match wanted(&name(&file)) {
            true => visit(&file, entry),
            false => Ok(()),
        })
    } else {
        visit(path, &mut open(path)?)
    }
}

/// A file's name in lower case, and without `.gz`.
pub(crate) fn name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).to_owned()
}

pub(crate) fn has_archive_name(path: &Path) -> bool {
    [".tar", ".tgz"].iter().any(|end| name(path).ends_with(end))
}

/// macOS puts a binary `._name` beside each file, in archives and on foreign disks.
fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

/// The files under `folder`, down to `depth`, in the order of their paths.
pub(crate) fn list(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).max_depth(depth).follow_links(true).sort_by_file_name();
    let shown = |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name());
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(shown) {
        let entry = entry.map_err(|cause| Error::io(folder.display())(cause.into()))?;
        files.extend(entry.file_type().is_file().then(|| entry.into_path()));
    }
    Ok(files)
}

/// Calls `visit` with each file of the tar archive `path`, whose decoded bytes are `input`.
pub(crate) fn each_entry<E: From<Error>>(
    path: &Path,
    input: impl Read,
    mut visit: impl FnMut(PathBuf, &mut dyn Read) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let (mut archive, failed) = (tar::Archive::new(input), Error::io(path.display()));
    for entry in archive.entries().map_err(&failed)? {
        let mut entry = entry.map_err(&failed)?;
        let inner = entry.path().map_err(&failed)?.into_owned();
        let parts = || inner.iter().filter(|&part| part != "." && part != "/");
        if entry.header().entry_type().is_file() && !parts().any(is_hidden) {
            visit(path.join(PathBuf::from_iter(parts())), &mut entry)?;
        }
    }
    // The checksum of a gzip stream comes after the archive's end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(&failed)?;
    Ok(())
}
