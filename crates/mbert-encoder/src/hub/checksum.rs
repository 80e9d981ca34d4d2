//! Verifies a model's file against its ETag.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use memmap2::Mmap;
use safetensors::SafeTensors;
use serde::de::IgnoredAny;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::files::WEIGHTS;

pub const SHA1_LENGTH: usize = 40;
const SHA256_LENGTH: usize = 64;

/// Whether `text` is `length` hexadecimal digits.
pub fn is_hash(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Checks that `path` holds the model's `file`, and otherwise returns the reason.
///
/// The hub's ETag is the SHA-256 of a file in LFS, and the Git object id of any other. A mirror may
/// send an opaque one, and then only the file's format can be checked.
pub fn verify_file(path: &Path, file: &str, etag: &str) -> io::Result<()> {
    let is_match = match etag {
        _ if is_hash(etag, SHA256_LENGTH) => matches_hash::<Sha256>(path, etag)?,
        _ if is_hash(etag, SHA1_LENGTH) => matches_hash::<Sha1>(path, etag)?,
        _ => return check_format(path, file),
    };
    if is_match { Ok(()) } else { Err(io::Error::other(format!("its checksum is not {etag}"))) }
}

/// Whether `expected` is the hash of the file's contents, or of its Git blob.
fn matches_hash<D: Digest>(path: &Path, expected: &str) -> io::Result<bool> {
    for prefix in [String::new(), format!("blob {}\0", path.metadata()?.len())] {
        let (mut input, mut hasher) = (File::open(path)?, D::new_with_prefix(prefix));
        let mut buffer = vec![0; 1 << 17];
        while let length @ 1.. = input.read(&mut buffer)? {
            hasher.update(&buffer[..length]);
        }
        let actual: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        if actual.eq_ignore_ascii_case(expected) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn check_format(path: &Path, file: &str) -> io::Result<()> {
    let input = File::open(path)?;
    if file == WEIGHTS {
        // SAFETY: the map is only read, and the cache's files are replaced, never written in place.
        let bytes = unsafe { Mmap::map(&input) }?;
        let metadata = SafeTensors::read_metadata(&bytes);
        metadata
            .map(drop)
            .map_err(|cause| io::Error::other(format!("it is not safetensors: {cause}")))
    } else {
        let json = serde_json::from_reader::<_, IgnoredAny>(BufReader::new(input));
        json.map(drop).map_err(|cause| io::Error::other(format!("it is not JSON: {cause}")))
    }
}
