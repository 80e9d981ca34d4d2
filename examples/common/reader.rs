//! The flags that the zero-shot examples share.

#[path = "backend.rs"]
mod backend;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use zeroshot_ee::Reader;
use zeroshot_ee::amr::{self, Graph};
use zeroshot_ee::lexicon::Lexicon;
use zeroshot_ee::parser::ENCODER;
use zeroshot_ee::vectors::Source;

#[derive(clap::Args)]
pub struct ReaderArgs {
    /// Another parser's AMR file, with one graph for each text, to use in place of ours.
    #[arg(long)]
    pub amr: Option<PathBuf>,
    /// Reads with the graphs of `--amr` alone, and no syntax of ours. Then any encoder serves.
    #[arg(long, requires = "amr")]
    no_parser: bool,
    /// The encoder: a name on the Hugging Face Hub, or a folder.
    #[arg(long, default_value = ENCODER)]
    model: String,
    #[command(flatten)]
    backend: backend::BackendArgs,
    /// PropBank's frame files, as a folder or an archive, in place of the shipped rolesets.
    #[arg(long)]
    propbank: Option<PathBuf>,
    /// FrameNet's `luIndex.xml` or its frames, whose lexical units add candidates.
    #[arg(long)]
    framenet: Option<PathBuf>,
    /// A GloVe, word2vec or fastText file for the thesis's rankers, in place of the encoder's words.
    #[arg(long)]
    pub vectors: Option<PathBuf>,
}

impl ReaderArgs {
    pub fn load(&self) -> Result<Arc<Reader>> {
        let lexicon =
            self.propbank.as_ref().map_or_else(Lexicon::shipped, Lexicon::from_propbank)?;
        let lexicon = self.framenet.iter().try_fold(lexicon, Lexicon::with_framenet)?;
        let (backend, files) = (self.backend.open()?, &crate::input::model(&self.model)?);
        let reader = match self.no_parser {
            true => Reader::without_parser_on(files, backend),
            false => Reader::load_on(files, backend),
        };
        Ok(Arc::new(reader?.with_lexicon(lexicon)))
    }

    /// The files and directories that these flags name, which no output may replace.
    #[allow(dead_code, reason = "not every example writes a file")]
    pub fn input_paths(&self) -> impl Iterator<Item = &Path> {
        let paths = [&self.amr, &self.propbank, &self.framenet, &self.vectors];
        paths.into_iter().filter_map(Option::as_deref).chain([Path::new(&self.model)])
    }

    pub fn source(&self) -> Source {
        self.vectors.clone().map_or(Source::Encoder, Source::File)
    }
}

/// The graphs of a file, or none without one. A bad graph is reported, and its place left empty.
pub fn graphs(path: Option<&Path>) -> Result<Vec<Option<Graph>>> {
    let Some(path) = path else { return Ok(Vec::new()) };
    let warn = |error: &_| crate::input::say(format!("Warning: {error}; that graph is left out"));
    let graphs: Vec<_> = amr::read(path)?.into_iter().map(|it| it.inspect_err(warn).ok()).collect();
    ensure!(graphs.iter().any(Option::is_some), "{} holds no AMR graph", path.display());
    Ok(graphs)
}
