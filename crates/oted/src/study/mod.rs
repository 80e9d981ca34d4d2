//! The paper's Tables 2 to 4, and ours beside them.

mod settings;
mod tables;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use file_kit::{Replace, check_output, write_file};
use fsl_heads::HeadKind;
use mbert_encoder::ModelFiles;

use self::settings::{LOOK_UP, settings};
use self::tables::Results;
use crate::data::{SamplerVersion, Splits};
use crate::evaluate::Answers;
use crate::progress::Reporter;
use crate::run::list_model_files;
use crate::{Challenge, Error, Evaluation, Preset, Progress, Result, Run};

/// Every method of the paper's Tables 2, 3 and 4, and our baselines and presets, on the same episodes.
#[derive(Clone, Debug)]
pub struct Study {
    /// The run of OTED in the paper's setting, from which all others derive. Each gets a subfolder of
    /// its `out`, or of `runs/tables`, and continues from there if it is interrupted. Its
    /// `custom_head` is scored in a table of its own, without and with OTED's losses.
    pub paper: Run,
    /// The encoder for [`Preset::Best`].
    pub best_model: ModelFiles,
}

impl Study {
    /// Makes all the runs. Returns the tables in Markdown, and writes them to `tables.md`.
    pub fn execute(&self, mut progress: impl FnMut(Progress) -> ControlFlow<()>) -> Result<String> {
        self.execute_dyn(&mut Reporter(&mut progress))
    }

    fn execute_dyn(&self, reporter: &mut Reporter) -> Result<String> {
        let root = self.paper.out.clone().unwrap_or_else(|| "runs/tables".into());
        let (mut run, tables_path) = (self.paper.clone(), root.join("tables.md"));
        run.validate()?;
        run.inputs
            .extend([&self.paper.model, &self.best_model].into_iter().flat_map(list_model_files));
        let replace = Replace::WithSignature(tables::SIGNATURE).or_overwrite(run.overwrite);
        check_output(&tables_path, replace, run.list_inputs())?;

        let (mut results, mut look_up) = (Results::new(), BTreeMap::new());
        let mut splits = Splits::new(&self.paper, &run.config, SamplerVersion::Current)?;
        // The runs report the challenges that are skipped.
        let silent = &mut Reporter(&mut |_| ControlFlow::Continue(()));
        splits.tests.add_challenges(&Challenge::ALL, Some(&splits.dev_split), silent)?;
        for test in splits.tests.iter() {
            look_up.insert(
                test.name.clone(),
                Evaluation::new(&test.list, &Answers::of_look_up(test)?),
            );
        }
        results.insert(LOOK_UP, vec![look_up]);

        let settings = settings(self.paper.config, self.paper.custom_head.is_some());
        let mut unconverged_count = 0;
        for (done, setting) in settings.iter().enumerate() {
            reporter.send(Progress::Setting { name: setting.name, done, total: settings.len() })?;
            let best = setting.preset == Preset::Best;
            run.model = if best { &self.best_model } else { &self.paper.model }.clone();
            let is_custom = setting.config.head == HeadKind::Custom;
            run.custom_head = self.paper.custom_head.clone().filter(|_| is_custom);
            run.challenges = Vec::from_iter(
                Challenge::ALL.into_iter().filter(|_| tables::is_challenged(setting.name)),
            );
            (run.config, run.out) = (setting.config, Some(root.join(setting.name)));
            // A model that is not trained is the same for every seed.
            let seeds = if setting.config.schedule.epochs == 0 { 1 } else { usize::MAX };
            run.seeds = self.paper.seeds.iter().copied().take(seeds).collect();
            let metrics = run.execute_dyn(reporter, false)?.metrics;
            unconverged_count += metrics.unconverged_count();
            results.insert(setting.name, metrics.runs.into_iter().map(|run| run.test).collect());
        }
        let corpora: Vec<&str> = run.data.tests.iter().map(|corpus| &*corpus.name).collect();
        let text = tables::markdown(&results, &corpora, unconverged_count);
        write_file(&tables_path, &text).map_err(Error::io(&tables_path))?;
        Ok(text)
    }
}
