//! A run's report: one HTML file that loads nothing else.

mod charts;
mod exhibits;

use html_escape::encode_quoted_attribute as escape;

use self::charts::{Curve, line_chart};
pub use self::exhibits::Exhibits;
use self::exhibits::MAX_SIDE;
use crate::table::format_convergence_warning;
use crate::{Epoch, Metrics, SeedRun};

pub fn page(metrics: &Metrics, exhibits: &Exhibits) -> String {
    let Metrics { config, encoder, best_seed, runs, .. } = metrics;
    let scores: String = (metrics.rows())
        .map(|(name, summary)| {
            let (name, mean, f1) = (escape(name), summary.mean, summary.f1_text(2));
            format!("<tr><td>{name}<td>{:.2}<td>{:.2}<td>{f1}\n", mean.precision, mean.recall)
        })
        .collect();
    let confusions: String = (exhibits.confusions.iter().enumerate())
        .map(|(index, (name, map))| {
            let (open, name) = (if index == 0 { " open" } else { "" }, escape(name));
            format!("<details{open}><summary>{name}</summary>{}</details>\n", map.html())
        })
        .collect();
    let plan = exhibits.plan.iter().map(|(name, map)| {
        format!(
            "<h2>A transport plan</h2>
<p>The first episode of {}, with seed {best_seed}: the percentage of each query (a row) that optimal
transport moves to each support word (a column), for up to {MAX_SIDE} of either. Red goes to another class.
The transport head classifies by this plan; for another head it only shows the projected vectors.
{}",
            escape(name),
            map.html()
        )
    });
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Few-shot event detection: a run</title>
<style>
{style}</style>
<h1>Few-shot event detection: a run</h1>
<p>The {head} head on layer {layer} of {model}. Episodes are {ways}+1-way and {shots}-shot. {seeds}
<h2>Scores</h2>
<table class="scores"><tr><th>Corpus<th>Precision<th>Recall<th>F1
{scores}</table>
{warning}{curves}<h2>Confusion</h2>
<p>With seed {best_seed}: the percentage of each type's queries (a row) that was given each type (a column),
for up to {MAX_SIDE} types. Red is wrong.
{confusions}{plan}<h2>Settings</h2>
<details><summary>All settings</summary><pre>{settings}</pre></details>
"#,
        style = include_str!("style.css"),
        head = match &metrics.custom_head {
            Some(name) => escape(name).into_owned(),
            None => serde_json::json!(config.head).as_str().unwrap_or_default().to_owned(),
        },
        warning = format_convergence_warning(metrics.unconverged_count())
            .map_or_default(|warning| format!("<p><strong>{warning}</strong>\n")),
        layer = encoder.layer,
        model = escape(&encoder.model),
        ways = config.shape.ways,
        shots = config.shape.shots,
        seeds = match runs.len() {
            1 => String::new(),
            seeds => format!("Scores are means of {seeds} seeds, with 95% intervals."),
        },
        curves = curves(metrics).unwrap_or_default(),
        plan = plan.collect::<String>(),
        settings = escape(&format!("{:#}", serde_json::json!(config))),
    )
}

/// The section on training, if there was any.
fn curves(Metrics { runs, best_seed, .. }: &Metrics) -> Option<String> {
    let chart = |title: &str, value: &dyn Fn(&Epoch) -> Option<f64>| {
        let curve = |run: &SeedRun| Curve {
            values: run.epochs.iter().filter_map(value).collect(),
            marked: run.best_epoch,
            best: run.seed == *best_seed,
        };
        line_chart(title, &runs.iter().map(curve).collect::<Vec<_>>())
    };
    let losses = &runs.first()?.epochs.first()?.losses;
    let mut charts = chart("Development F1", &|epoch| Some(epoch.dev_f1));
    // With one loss, the total only repeats it.
    for name in losses.keys().filter(|&name| name != "total" || losses.len() > 2) {
        let title = if name == "total" { "Total loss".into() } else { format!("L_{name}") };
        charts += &chart(&title, &|epoch| epoch.losses.get(name).copied());
    }
    Some(format!(
        "<h2>Training</h2>
<p>By epoch, a line for each seed. Seed {best_seed} is blue, and a dot marks the epoch whose model was kept.
<div class=\"charts\">\n{charts}</div>\n"
    ))
}
