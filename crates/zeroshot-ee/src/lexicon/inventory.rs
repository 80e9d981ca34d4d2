//! Rolesets as gzipped JSON, which is how the parser's own are shipped.

use std::io::{BufWriter, Read};
use std::path::Path;

use event_corpus::files;
use file_kit::OutputFile;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::{Lexicon, Roleset};
use crate::{Error, MAX_FILE_BYTES, Result};

const VERSION: u32 = 1;
static SHIPPED: &[u8] = include_bytes!("../../model/rolesets.json.gz");

#[derive(Serialize, Deserialize)]
struct Inventory<R> {
    version: u32,
    rolesets: R,
}

impl Lexicon {
    /// The parser's own inventory: PropBank 3.4's rolesets, and no lexical units.
    pub fn shipped() -> Result<Self> {
        Self::from_inventory("the shipped rolesets", SHIPPED)
    }

    /// Reads what [`Self::save`] wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let file = std::fs::File::open(&path).map_err(Error::in_file(&path))?;
        Self::from_inventory(&path.as_ref().display().to_string(), file)
    }

    fn from_inventory(file: &str, input: impl Read) -> Result<Self> {
        let text = files::text(file, input, MAX_FILE_BYTES)?;
        let Inventory::<serde::de::IgnoredAny> { version, .. } =
            serde_json::from_str(&text).map_err(Error::in_file(file))?;
        if version != VERSION {
            let reason = format!("it is version {version}, and this release reads {VERSION}");
            return Err(Error::in_file(file)(reason));
        }
        let inventory: Inventory<Vec<Roleset>> =
            serde_json::from_str(&text).map_err(Error::in_file(file))?;
        Ok(Self::new(inventory.rolesets))
    }

    /// Writes its rolesets, whole or not at all. Lexical units are left out.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let write = || {
            let file = GzEncoder::new(OutputFile::create(&path)?, Compression::best());
            let (mut file, rolesets) = (BufWriter::new(file), &self.rolesets);
            serde_json::to_writer(&mut file, &Inventory { version: VERSION, rolesets })?;
            file.into_inner()?.finish()?.commit()
        };
        write().map_err(Error::in_file(&path))
    }
}
