//! Training and testing each seed of a run.

use mbert_encoder::{Backend, ModelFiles};
use train_kit::EncoderId;

use crate::cache::CachedEncoder;
use crate::data::Splits;
use crate::evaluate::Answers;
use crate::folder::{Folder, MODEL, STATE, TUNED};
use crate::learner::{Learner, Source};
use crate::progress::Reporter;
use crate::report::Exhibits;
use crate::train::{Trainer, best_epoch};
use crate::{Config, Evaluation, Result, Run, SeedRun};

/// A run that has passed its checks and holds its folder.
pub struct Prepared<'a> {
    pub run: &'a Run,
    pub config: &'a Config,
    pub backend: &'a Backend,
    pub encoder: &'a EncoderId,
    pub splits: &'a Splits<'a>,
    pub folder: &'a Folder,
}

#[derive(Default)]
pub struct Trained {
    pub runs: Vec<SeedRun>,
    /// The first seed with the highest development score.
    pub best_seed: u64,
    /// What the report shows of that seed.
    pub exhibits: Exhibits,
    /// That seed's answers on each of [`Splits::list_scored_sets`].
    pub answers: Vec<Answers>,
}

impl Prepared<'_> {
    pub fn train_seeds(&self, reporter: &mut Reporter) -> Result<Trained> {
        let Self { run, config, backend, encoder, splits, folder } = *self;
        let (source, mut tests) = if config.tune_layers > 0 {
            (Source::Tuned(splits.for_training(), ()), Vec::new())
        } else {
            let mut cached = self.cached(&run.model, encoder)?;
            let [train, unlabeled, dev] = splits.for_training();
            let source = Source::Frozen([
                cached.encode(train, reporter)?,
                cached.encode(unlabeled, reporter)?,
                cached.encode(dev, reporter)?,
            ]);
            (source, splits.tests.encode_mentions(cached, reporter)?)
        };
        let trainer = Trainer {
            schedule: config.schedule,
            encoder,
            pool: &splits.train.candidates.pool,
            words: splits.unlabeled.as_ref().map(|(_, words)| words),
            dev: &splits.dev.list,
        };

        let (mut trained, sets) = (Trained::default(), splits.list_scored_sets());
        for &seed in &run.seeds {
            let own = folder.seed(seed)?;
            let mut learner = Learner::new(config, run, backend, source.clone(), seed)?;
            let (epochs, mut id) =
                (trainer.train(&mut learner, &own.join(STATE), reporter)?, encoder.clone());
            if let Some(tuner) = learner.tuner() {
                // The tests go through the saved layers, as a user's text will.
                tuner.save(own.join(TUNED), encoder)?;
                let tuned = run.model.clone().with_tuned(own.join(TUNED))?;
                id = tuned.id(config.layer)?;
                tests = splits.tests.encode_mentions(self.cached(&tuned, &id)?, reporter)?;
            }
            learner.model.save(own.join(MODEL), &id)?;

            let vectors = [&tests[..], &[learner.dev_vectors()?]].concat();
            let answers =
                Answers::classify_sets(&learner.model, &sets, &vectors, learner.precision)?;
            let mut scores: Vec<_> = Evaluation::score_sets(&sets, &answers).collect();
            let dev = scores.pop().unwrap_or_default().1;
            if trained.runs.iter().all(|earlier| earlier.dev.micro.f1 < dev.micro.f1) {
                trained.exhibits = Exhibits::new(&learner.model, &sets, &vectors, &answers)?;
                (trained.best_seed, trained.answers) = (seed, answers);
            }
            let best_epoch = best_epoch(&epochs).map_or(0, |epoch| epoch.number);
            trained.runs.push(SeedRun {
                seed,
                best_epoch,
                dev,
                test: scores.into_iter().collect(),
                epochs,
            });
        }
        Ok(trained)
    }

    fn cached<'b>(&'b self, files: &'b ModelFiles, id: &'b EncoderId) -> Result<CachedEncoder<'b>> {
        CachedEncoder::new(files, id, self.backend, self.run.cache.as_deref())
    }
}
