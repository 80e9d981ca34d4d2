//! The flags that name a training run's corpora.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use event_corpus::formats::{Format, Purpose};
use event_corpus::{Corpus, Ontology, jsonl};
use oted::{Config, Data, TypeSplit};

use crate::input::{self, InputArgs, ReadArgs};

#[derive(clap::Args)]
pub struct Corpora {
    /// Labelled text in the source language, in any format that `convert` recognises. Several files
    /// or folders are joined.
    #[arg(long, num_args = 1.., requires = "dev", help_heading = "Data")]
    train: Vec<PathBuf>,
    /// The same with other types; it chooses the checkpoint.
    #[arg(long, num_args = 1.., help_heading = "Data")]
    dev: Vec<PathBuf>,
    /// Labelled files in the target languages, each scored under its file's stem.
    #[arg(long, num_args = 1.., help_heading = "Data")]
    test: Vec<PathBuf>,
    /// Text in the target languages, for L_cross.
    #[arg(long, num_args = 1.., alias = "unlabelled", help_heading = "Data")]
    unlabeled: Vec<PathBuf>,
    /// The format of --unlabeled, if it is not to be recognised.
    #[arg(long, value_name = "FORMAT", requires = "unlabeled", help_heading = "Data")]
    unlabeled_format: Option<Format>,
    /// The JSON key or CSV column that holds the text of --unlabeled [default: text].
    #[arg(long, value_name = "NAME", requires = "unlabeled", help_heading = "Data")]
    text_field: Option<String>,
    /// Continues past an invalid record of --unlabeled.
    #[arg(long, requires = "unlabeled", help_heading = "Data")]
    skip_invalid: bool,
    /// One labelled corpus, which is split by type into training, development and test data.
    #[arg(long, num_args = 1.., conflicts_with_all = ["train", "dev", "split"], help_heading = "Data")]
    corpus: Vec<PathBuf>,
    /// The development types of --corpus [default: a random fifth].
    #[arg(long, num_args = 1.., value_delimiter = ',', requires = "corpus", help_heading = "Data")]
    dev_types: Vec<String>,
    /// The test types of --corpus [default: a random fifth].
    #[arg(long, num_args = 1.., value_delimiter = ',', requires = "corpus", help_heading = "Data")]
    test_types: Vec<String>,
    /// The seed for those random types.
    #[arg(long, default_value_t = 0, requires = "corpus", help_heading = "Data")]
    split_seed: u64,
    /// Splits the types of ACE or ERE between training and evaluation as the paper does.
    #[arg(long, value_parser = ["ace", "ere"], help_heading = "Data")]
    split: Option<String>,
    /// The format of the labelled files, if it is not to be recognised.
    #[arg(long, help_heading = "Data")]
    format: Option<Format>,
    /// Uses the open benchmark, from the folder that the `fetch` example wrote.
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = "data/open", help_heading = "Data")]
    #[arg(conflicts_with_all = ["train", "dev", "test", "unlabeled", "corpus", "split", "format"])]
    benchmark: Option<PathBuf>,
}

macro_rules! sample {
    ($name:literal) => {
        jsonl::read_from(
            $name,
            &include_bytes!(concat!("../../data/sample/", $name, ".jsonl"))[..],
        )?
    };
}

/// Several files as one corpus, or `None` for no files.
fn joined(paths: &[PathBuf], read: &ReadArgs, purpose: Purpose) -> Result<Option<Corpus>> {
    let corpora =
        paths.iter().map(|path| read.read_corpus(&[path], purpose)).collect::<Result<Vec<_>>>()?;
    Ok(corpora.into_iter().reduce(|mut all, next| {
        all.name = format!("{} + {}", all.name, next.name);
        all.documents.extend(next.documents);
        all
    }))
}

impl Corpora {
    /// Whether the bundled sample is what trains.
    pub fn is_sample(&self) -> bool {
        self.benchmark.is_none() && self.train.is_empty() && self.corpus.is_empty()
    }

    /// Returns every file and directory that the flags name.
    pub fn list_paths(&self) -> Vec<PathBuf> {
        let paths = [&self.train, &self.dev, &self.test, &self.unlabeled, &self.corpus];
        let benchmark = self.benchmark.as_ref().map(|directory| directory.join("jsonl"));
        let inputs = paths.into_iter().flatten().cloned().chain(benchmark).collect();
        InputArgs { inputs, ..InputArgs::default() }.list_paths().collect()
    }

    /// Reads the corpora. The bundled sample supplies the training data if no flag does.
    pub fn read_training_data(&self, config: &Config) -> Result<Data> {
        ensure!(self.dev.is_empty() || !self.train.is_empty(), "--dev requires --train");
        if self.is_sample() {
            input::say(
                "Training on the bundled, model-labelled sample. Its scores are a demonstration only.",
            );
        }
        self.read_data(config, self.is_sample())
    }

    /// Reads the corpora for a checkpoint. The bundled sample supplies them if no flag does.
    #[allow(dead_code, reason = "only oted_train evaluates checkpoints")]
    pub fn read_evaluation_data(&self, config: &Config) -> Result<Data> {
        let uses_sample = self.list_paths().is_empty();
        if uses_sample {
            input::say("There is no --test, so the bundled, model-labelled sample is evaluated.");
        }
        self.read_data(config, uses_sample)
    }

    fn read_data(&self, config: &Config, uses_sample: bool) -> Result<Data> {
        if let Some(folder) = &self.benchmark {
            return Data::open_benchmark(folder)
                .context("`cargo run --example fetch` downloads the open benchmark");
        }
        let labeled = &ReadArgs { format: self.format, ..ReadArgs::default() };
        let tests = self.test.iter().map(|path| labeled.read_corpus(&[path], Purpose::Labels));
        let mut tests = tests.collect::<Result<Vec<_>>>()?;
        let (format, text_field) = (self.unlabeled_format, self.text_field.clone());
        let text = &ReadArgs { format, text_field, skip_invalid: self.skip_invalid };
        let mut unlabeled = joined(&self.unlabeled, text, Purpose::Text)?;
        let data = if let Some(corpus) = joined(&self.corpus, labeled, Purpose::Labels)? {
            let (dev_types, test_types) = (self.dev_types.clone(), self.test_types.clone());
            let type_split = TypeSplit { dev_types, test_types, seed: self.split_seed };
            Data { unlabeled, ..Data::from_type_split(&corpus, tests, &type_split, config)? }
        } else if uses_sample {
            if tests.is_empty() {
                tests = vec![sample!("zh"), sample!("ar"), sample!("es")];
                unlabeled.get_or_insert(sample!("unlabeled"));
            }
            Data { train: sample!("train.en"), dev: sample!("dev.en"), tests, unlabeled }
        } else {
            let [train, dev] =
                [&self.train, &self.dev].map(|paths| joined(paths, labeled, Purpose::Labels));
            let (train, dev) = (train?.unwrap_or_default(), dev?.unwrap_or_default());
            Data { train, dev, tests, unlabeled }
        };
        Ok(match self.split.as_deref() {
            Some("ace") => data.split_by(Ontology::Ace),
            Some(_) => data.split_by(Ontology::Ere),
            None => data,
        })
    }
}
