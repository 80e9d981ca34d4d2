//! A cross-validated precision-recall curve, as HTML.

use event_corpus::Scores;
use html_escape::encode_text as escape;

use crate::{OperatingPoint, Validation};

/// The SVG coordinates of `point`: recall to the right and precision up, both from 0 to 100.
fn locate_point(point: OperatingPoint) -> (f64, f64) {
    let Scores { precision, recall, .. } = point.counts.scores();
    (recall, 100.0 - precision)
}

/// Returns the curve with `threshold` marked, and a table of each type's scores at it.
pub fn format_validation(validation: &Validation, threshold: f32) -> String {
    let curve = validation.compute_curve().into_iter().filter(|point| point.counts.predicted > 0);
    let points =
        curve.map(locate_point).map(|(x, y)| format!("{x:.1},{y:.1} ")).collect::<String>();
    let ticks = (0..=100).step_by(20).map(|value| {
        let y = 100 - value;
        format!(
            r##"<path d="M{value} 0V100M0 {y}H100" stroke="#8884" stroke-width=".3"/><text x="{value}" y="106" text-anchor="middle">{value}</text><text x="-2" y="{y}" dy="1.3" text-anchor="end">{value}</text>"##
        )
    });
    let chosen = validation.evaluate_threshold(threshold);
    let rows =
        validation.count_by_type(threshold).into_iter().chain([("All types", chosen.counts)]).map(
            |(name, counts)| {
                let Scores { precision, recall, f1 } = counts.scores();
                format!(
                    "<tr><td>{}<td>{}<td>{precision:.1}<td>{recall:.1}<td>{f1:.1}\n",
                    escape(name),
                    counts.gold
                )
            },
        );
    let ((x, y), ticks, rows) =
        (locate_point(chosen), String::from_iter(ticks), String::from_iter(rows));
    format!(
        r##"<section><h2>Cross-validation on the labels</h2>
<svg viewBox="-16 -4 122 118" role="img" aria-label="Precision against recall" font-size="4" fill="currentColor">{ticks}
<text x="50" y="112" text-anchor="middle">Recall</text><text transform="translate(-11 50) rotate(-90)" text-anchor="middle">Precision</text>
<polyline points="{points}" fill="none" stroke="#38c" stroke-width=".8"/><circle cx="{x:.1}" cy="{y:.1}" r="1.6" fill="#d52"/></svg>
<table><caption>At the marked threshold, {threshold}</caption><tr><th>Type<th>Labelled<th>P<th>R<th>F1
{rows}</table></section>
"##
    )
}
