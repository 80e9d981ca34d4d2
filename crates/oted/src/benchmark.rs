//! The splits of the open benchmark.

use std::path::Path;

use event_corpus::{Corpus, Ontology, Partition, jsonl};
use fsl_episodes::Candidates;

use crate::{Config, Data, Error, Result};

/// GENEVA's types that stand in for the paper's held-out Life, Movement, Personnel and Transaction.
const HELD_OUT: &str = "Arriving Becoming_a_member Bodily_harm Bringing Change_of_leadership \
    Commerce_buy Commerce_pay Commerce_sell Cost Death Departing Earnings_and_losses Employment \
    Exchange Getting Giving Killing Motion Motion_directional Receiving Self_motion Sending \
    Sign_agreement Supply Traveling";

impl Data {
    /// The open benchmark, from the `folder` that `event-corpus` fetched it to. It trains on English,
    /// and its tests are named `zh`, `vi` and `es`.
    pub fn open_benchmark(folder: impl AsRef<Path>) -> Result<Self> {
        let read = |name: &str, files: &[&str]| -> Result<Corpus> {
            let mut documents = Vec::new();
            for file in files {
                let path = folder.as_ref().join("jsonl").join(format!("{file}.jsonl"));
                documents.extend(
                    jsonl::read(path).map_err(Error::corpus("the open benchmark"))?.documents,
                );
            }
            Ok(Corpus { name: name.into(), documents })
        };
        let held_out = |kind: &str| HELD_OUT.split(' ').any(|name| name == kind);
        let english = read("geneva", &["geneva-val.en", "geneva-test.en"])?;
        let train = english.clone().keep_types(|kind| !held_out(kind));
        let Config { shape, several_types, .. } = Config::paper();
        let trained = Candidates::new(&train, shape, several_types)?.pool;
        let unseen = |kind: &str| trained.classes().iter().all(|class| class.name != kind);
        Ok(Self {
            train,
            dev: english.keep_types(held_out),
            tests: vec![
                read("zh", &["fewfc.zh"])?,
                Ontology::Ace.select(read("vi", &["bkee.vi"])?, Partition::HeldOut),
                read("es", &["frames.es"])?.keep_types(unseen),
            ],
            unlabeled: Some(read("pud", &["pud.zh", "pud.es"])?),
        })
    }
}
