//! Downloads a corpus's files into memory, within a size limit.

use file_kit::download::{self, Client, DEFAULT_TIMEOUT, retry};

use super::Error;

/// The most bytes that the files under one checksum may have. They are held in memory.
pub const MAX_DOWNLOAD_BYTES: usize = 64 << 20;

/// The body at each of `addresses`, which are under `base`.
pub(super) fn all(base: &str, addresses: &[String]) -> Result<Vec<Vec<u8>>, Error> {
    let client = Client::new(base, None, DEFAULT_TIMEOUT)
        .map_err(|_| Error::Base { base: base.to_owned() })?;
    let mut remaining_bytes = MAX_DOWNLOAD_BYTES as u64;
    let download = |address: &String| {
        let request = || {
            let mut body = Vec::new();
            remaining_bytes -= client.download(address, remaining_bytes, &mut body, &|_| ())?;
            Ok(body)
        };
        retry(request).map_err(|cause| {
            let cause = match cause {
                // The limit is on all the files together, and not on what the earlier ones left.
                download::Error::TooLarge { .. } => {
                    download::Error::TooLarge { max_bytes: MAX_DOWNLOAD_BYTES as u64 }
                }
                cause => cause,
            };
            Error::Request { address: address.clone(), reason: cause.to_string() }
        })
    };
    addresses.iter().map(download).collect()
}
