//! Benchmark results as a Markdown table and an SVG plot.

use event_corpus::escape_controls;

use super::{CorpusResults, LABELED_COUNTS};

fn compute_mean(results: &[CorpusResults], get_value: impl Fn(&CorpusResults) -> f64) -> f64 {
    results.iter().map(get_value).sum::<f64>() / results.len() as f64
}

/// Returns a table with a column for each corpus and one for their mean.
pub fn format_tables(results: &[CorpusResults]) -> String {
    let format_cells = |format_cell: &dyn Fn(&CorpusResults) -> String| {
        String::from_iter(results.iter().map(|result| format!(" {} |", format_cell(result))))
    };
    let format_row = |label: &str, get_value: &dyn Fn(&CorpusResults) -> f64| {
        let cells = format_cells(&|result| format!("{:.1}", get_value(result)));
        format!("| {label} |{cells} **{:.1}** |\n", compute_mean(results, get_value))
    };
    let header = format_cells(&|result| escape_controls(&result.name).replace('|', "\\|"));
    let mut table = format!("| |{header} Mean |\n|---|{}\n", "--:|".repeat(results.len() + 1));
    table += &format_row("Typing, Hit@1", &|result| result.typing);
    table += &format_row("Names alone", &|result| result.curve[0]);
    table += &format_row("Five examples", &|result| result.examples);
    for (point, count) in LABELED_COUNTS.into_iter().enumerate().skip(1) {
        table += &format_row(&format!("{count} labelled sentences"), &|result| result.curve[point]);
    }
    table += &format_row("Look-up of all their triggers", &|result| result.lookup_curve[4]);
    let precisions = format_cells(&|result| match result.at_target_precision {
        Some(scores) => format!("{:.1} / {:.1}", scores.precision, scores.recall),
        None => "out of reach".into(),
    });
    table + &format!("| P / R when asked for 90% precision |{precisions} |\n")
}

/// Returns the mean F1 of the detector and of look-up against the number of labeled sentences.
pub fn format_plot(results: &[CorpusResults]) -> String {
    let locate = |point: usize, f1: f64| (70 + 110 * point, 260.0 - 3.0 * f1);
    let draw_series = |label: &str, color: &str, get_curve: fn(&CorpusResults) -> [f64; 5]| {
        let means = (0..LABELED_COUNTS.len())
            .map(|point| compute_mean(results, |result| get_curve(result)[point]));
        let points = Vec::from_iter(means.enumerate().map(|(point, f1)| (locate(point, f1), f1)));
        let line = String::from_iter(points.iter().map(|((x, y), _)| format!("{x},{y:.1} ")));
        let values = points.iter().map(|((x, y), f1)| {
            format!(
                r#"<circle cx="{x}" cy="{y:.1}" r="3"/><text x="{x}" y="{:.1}">{f1:.1}</text>"#,
                y - 9.0
            )
        });
        let ((_, y), _) = points[points.len() - 1];
        format!(
            r#"<g fill="{color}"><polyline points="{line}" fill="none" stroke="{color}" stroke-width="2"/>{}<text x="555" y="{:.1}">{label}</text></g>"#,
            String::from_iter(values),
            y + 4.0
        )
    };
    let ticks = LABELED_COUNTS.iter().enumerate().map(|(point, count)| {
        format!(r#"<text x="{}" y="280">{count}</text>"#, locate(point, 0.0).0)
    });
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 310" font-family="sans-serif" font-size="13" text-anchor="middle">
<rect width="600" height="310" fill="#fff"/><path d="M45 20V260H530" fill="none" stroke="#888"/>
{}<text x="290" y="302">Labelled sentences, at most</text><text transform="translate(28 140) rotate(-90)">Mean F1</text>
{}
{}
</svg>
"##,
        String::from_iter(ticks),
        draw_series("Detector", "#16a", |result| result.curve),
        draw_series("Look-up", "#a50", |result| result.lookup_curve),
    )
}
