//! Finds events in text, from five examples or a name.

mod args;
#[path = "../common/backend.rs"]
mod backend;
mod detector;
#[path = "../common/input.rs"]
mod input;
mod learning;
mod output;

use std::io::IsTerminal;

use anyhow::{Context, Result};
use clap::Parser;
use event_corpus::export::format_label_config;
use event_corpus::formats::Purpose;
use event_detect::{Detector, LABSE, Report, RoleFinder, Triggers};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use self::args::Args;
use self::output::Output;

const SAMPLE: &str = include_str!("../../data/sample/news.txt");

fn read_batches(args: &Args) -> Result<input::Batches> {
    if args.input.inputs.is_empty() {
        return Ok(input::batch_lines(if args.save.is_some() { "" } else { SAMPLE }));
    }
    args.input.read_batches(if args.given_triggers { Purpose::Labels } else { Purpose::Text })
}

fn role_finder(detector: &Detector) -> Result<RoleFinder> {
    let backend = detector.model().encoder().backend().clone();
    Ok(RoleFinder::load_on(&input::model(LABSE)?, backend)?)
}

fn run(args: Args) -> Result<()> {
    args.check_outputs()?;
    let (batches, mut output) = (read_batches(&args)?, Output::create(&args)?);
    let detector = args.detector.build()?;
    args.save.iter().try_for_each(|path| detector.save(path))?;
    if let Some(path) = &args.label_config {
        let config = format_label_config(detector.types().map(|spec| &spec.name))?;
        file_kit::write_file(path, config).with_context(|| path.display().to_string())?;
    }
    output.write_validation(&detector)?;
    let finder = args.arguments.then(|| role_finder(&detector)).transpose()?;

    // Results on a terminal are their own progress.
    let shows_results = std::io::stdout().is_terminal() && !args.least_certain_first;
    let bar = if shows_results { ProgressBar::hidden() } else { ProgressBar::no_length() }
        .with_style(ProgressStyle::with_template("{human_pos} texts in {elapsed}")?)
        .with_finish(ProgressFinish::AndClear);
    let triggers = if args.given_triggers { Triggers::Given } else { Triggers::Search };
    let mut report = Report::new(&detector);
    for result in
        bar.wrap_iter(detector.stream_batches(batches, triggers, args.input.read.skip_invalid))
    {
        let (document, mut detections) = result?;
        if let Some(finder) = finder.as_ref().filter(|_| document.may_be_english()) {
            detector.add_arguments(finder, &document.text, &mut detections)?;
        }
        report.add(&document, &detections);
        output.write(&document, &detections)?;
    }
    output.finish()?;
    input::say(report.to_string().trim_end());
    Ok(())
}

fn main() -> Result<()> {
    input::quiet_on_closed_pipe(run(Args::parse()))
}
