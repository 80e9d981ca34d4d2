//! A training run's progress, on standard error.

use event_corpus::escape_controls;
use indicatif::ProgressBar;
use oted::Progress;

pub fn show(bar: &ProgressBar, progress: Progress) {
    let say = |line: String| bar.suspend(|| crate::input::say(line));
    let advance = |task: String, done: u64, total: u64, message: String| {
        if bar.prefix() != task {
            bar.reset();
            bar.set_prefix(task);
        }
        bar.set_length(total);
        bar.set_position(done);
        bar.set_message(message);
    };
    match progress {
        Progress::Split(summary) => say(summary.to_string()),
        Progress::NoUnlabeled => say("There is no --unlabeled text, so L_cross is off.".into()),
        Progress::Skipped { name, cause } => say(format!("Skipping {name}: {cause}")),
        Progress::Setting { name, done, total } => {
            say(format!("Run {} of {total}: {name}", done + 1))
        }
        Progress::EarlierSampler => {
            say("Continuing a run of an earlier release, with 8 words of each unlabelled document."
                .into())
        }
        Progress::Folder(folder) => say(format!("Writing to {}", folder.display())),
        Progress::Encoding { corpus, done, total } => advance(
            format!("encoding {}", escape_controls(corpus)),
            done as u64,
            total as u64,
            String::new(),
        ),
        Progress::Resumed { seed, epochs } => {
            say(format!("seed {seed}: continuing after epoch {epochs}"))
        }
        Progress::Step { seed, done, total, loss } => {
            advance(format!("seed {seed}"), done, total, format!("loss {loss:.2}"))
        }
        Progress::Epoch { seed, epoch } => {
            let warning = match epoch.unconverged {
                0 => String::new(),
                count => format!("; {count} transport problems did not converge"),
            };
            say(format!(
                "seed {seed}, epoch {:2}: loss {:6.2}, dev F1 {:.2}{warning}",
                epoch.number, epoch.losses["total"], epoch.dev_f1
            ));
        }
        _ => {}
    }
}
