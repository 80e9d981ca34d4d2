//! A study's results as Markdown.

use std::collections::BTreeMap;

use super::settings::LOOK_UP;
use crate::statistics::{mean, paired};
use crate::table::{escape_cell, format_convergence_warning};
use crate::{Challenge, Evaluation, Summary};

/// For each setting and each of its seeds, the scores on each test set.
pub type Results = BTreeMap<&'static str, Vec<BTreeMap<String, Evaluation>>>;

/// A label, its setting, and the setting that it is compared with.
type Row = (&'static str, &'static str, &'static str);

/// The first bytes of the file.
pub const SIGNATURE: &[u8] = b"A cell is the mean F1";
const LEGEND: &str = "\
A cell is the mean F1 over the seeds, with its 95% interval. In brackets is the paired difference from
the row that the table names, with a 95% interval over both seeds and episodes; it is bold where that
excludes zero.\n";

const PAPER: [(&str, &[Row]); 3] = [
    (
        "Table 2: the heads, against OTED",
        &[
            ("Relation", "relation", "oted"),
            ("Matching", "matching", "oted"),
            ("Prototypical", "prototypical", "oted"),
            ("OTED", "oted", "oted"),
        ],
    ),
    (
        "Table 3: the baselines with OTED's losses, against the same without",
        &[
            ("Relation + OTED", "relation-oted", "relation"),
            ("Matching + OTED", "matching-oted", "matching"),
            ("Prototypical + OTED", "prototypical-oted", "prototypical"),
        ],
    ),
    (
        "Table 4: OTED with losses removed, against OTED",
        &[
            ("Without `L_dist`", "no-dist", "oted"),
            ("Without `L_cross`", "no-cross", "oted"),
            ("Without both", "no-dist-cross", "oted"),
            ("Without both and `L_ident`", "no-losses", "oted"),
        ],
    ),
];

const CUSTOM: &[Row] =
    &[("Custom head", "custom", "oted"), ("Custom head + OTED", "custom-oted", "oted")];

/// These are also scored on the harder episodes.
const OURS: &[Row] = &[
    ("Look-up", LOOK_UP, LOOK_UP),
    ("`paper`: untrained prototypes", "paper-prototypes", "paper-prototypes"),
    ("`paper`: ridge", "paper-ridge", "paper-prototypes"),
    ("`paper`: OTED", "oted", "paper-prototypes"),
    ("`default`: untrained prototypes", "default-prototypes", "default-prototypes"),
    ("`default`: OTED", "default", "default-prototypes"),
    ("`default`: OTED, relaxed", "default-relaxed", "default-prototypes"),
    ("`best`: untrained prototypes", "best-prototypes", "best-prototypes"),
    ("`best`: ridge", "best-ridge", "best-prototypes"),
    ("`best`: joint ridge", "best", "best-prototypes"),
];

pub fn is_challenged(setting: &str) -> bool {
    OURS.iter().any(|row| row.1 == setting)
}

pub fn markdown(results: &Results, corpora: &[&str], unconverged_count: usize) -> String {
    let sets = |suffix: &str| -> Vec<String> {
        let names = corpora.iter().map(|corpus| format!("{corpus}{suffix}"));
        names.filter(|name| results[LOOK_UP][0].contains_key(name)).collect()
    };
    let mut text = LEGEND.to_owned();
    for (title, rows) in PAPER {
        text += &table(title, rows, &sets(""), results);
    }
    if results.contains_key("custom") {
        text += &table("The custom head, against OTED", CUSTOM, &sets(""), results);
    }
    let ours = |episodes: &str, suffix: &str| {
        let title = format!("{episodes}, against prototypes on the same vectors");
        table(&title, OURS, &sets(suffix), results)
    };
    text += &ours("The presets", "");
    for challenge in Challenge::ALL {
        let episodes = match challenge {
            Challenge::Skewed => "Skewed queries",
            Challenge::NewWords => "No word shared between support and queries",
            Challenge::SourceSupport => "Support in the source language",
        };
        text += &ours(episodes, &format!("/{}", challenge.name()));
    }
    text + &format_convergence_warning(unconverged_count)
        .map_or_default(|line| format!("\n{line}\n"))
}

fn table(title: &str, rows: &[Row], sets: &[String], results: &Results) -> String {
    if sets.is_empty() {
        return format!("\n### {title}\n\nNo test corpus has such episodes.\n");
    }
    let heading =
        |set: &String| format!(" {} |", escape_cell(set.split('/').next().unwrap_or(set)));
    let (headings, rule) =
        (sets.iter().map(heading).collect::<String>(), "--:|".repeat(sets.len()));
    let mut text = format!("\n### {title}\n\n| Method |{headings} Mean |\n|---|{rule}--:|\n");
    let seeds = |setting: &str, set: &String| {
        Vec::from_iter(results[setting].iter().map(|seed| &seed[set]))
    };
    for &(label, setting, reference) in rows {
        let summary = |set| Summary::new(seeds(setting, set).into_iter());
        text += &format!("| {label} |");
        for set in sets {
            text += &format!(" {}", summary(set).f1_text(1));
            if setting != reference {
                let (gap, half) = paired(&seeds(setting, set), &seeds(reference, set));
                let bold = if gap.abs() > half { "**" } else { "" };
                text += &format!(" ({bold}{gap:+.1}{bold} ± {half:.1})");
            }
            text += " |";
        }
        text += &format!(" {:.1} |\n", mean(sets.iter().map(|set| summary(set).mean.f1)));
    }
    text
}
