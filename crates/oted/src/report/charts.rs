//! Line charts and heat maps, as HTML that needs no script.

use html_escape::encode_quoted_attribute as escape;

/// Shares from 0 to 1. Rows and columns have a label and a class; mass between classes is a fault.
pub struct HeatMap {
    pub rows: Vec<(String, usize)>,
    pub columns: Vec<(String, usize)>,
    pub shares: Vec<Vec<f64>>,
}

impl HeatMap {
    pub fn html(&self) -> String {
        let heading = |(label, _): &(String, usize)| format!("<th><span>{}</span>", escape(label));
        let row = |((label, class), shares): (&(String, usize), &Vec<f64>)| {
            let cell = |((_, other), &share): (&(String, usize), &f64)| {
                let fault = if class == other { "" } else { r#" class="wrong""# };
                // The root keeps small shares visible, and the factor keeps the text readable.
                let (shade, percent) = (0.75 * share.sqrt(), 100.0 * share);
                if percent >= 0.5 {
                    format!(r#"<td{fault} style="--share:{shade:.2}">{percent:.0}"#)
                } else {
                    "<td>".to_owned()
                }
            };
            let cells: String = self.columns.iter().zip(shares).map(cell).collect();
            format!("<tr><th>{}{cells}\n", escape(label))
        };
        format!(
            "<div class=\"wide\"><table class=\"heat\">\n<thead><tr><th>{}\n<tbody>{}</table></div>\n",
            self.columns.iter().map(heading).collect::<String>(),
            self.rows.iter().zip(&self.shares).map(row).collect::<String>(),
        )
    }
}

/// A value for each epoch, from the first.
pub struct Curve {
    pub values: Vec<f64>,
    /// The epoch to mark, counted from 1.
    pub marked: u64,
    pub best: bool,
}

/// The edges of a chart's plot: left, right, top and bottom.
const PLOT: [f64; 4] = [46.0, 310.0, 10.0, 150.0];

pub fn line_chart(title: &str, curves: &[Curve]) -> String {
    let values = || curves.iter().flat_map(|curve| curve.values.iter().copied());
    let (least, most) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    let range = (most - least).max(1e-3 * most.abs()).max(1e-6);
    let unit = 10f64.powf((range / 4.0).log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().find(|step| step * unit >= range / 4.0).unwrap_or(10.0) * unit;
    let (low, decimals) = ((least / step).floor() * step, (-step.log10()).ceil().max(0.0) as usize);
    let ticks = ((most - low) / step).ceil().clamp(1.0, 6.0);
    let epochs = curves.iter().map(|curve| curve.values.len()).max().unwrap_or(0);

    let [left, right, top, bottom] = PLOT;
    let x = |index: usize| left + (right - left) * index as f64 / (epochs.max(2) - 1) as f64;
    let y = |value: f64| bottom - (bottom - top) * (value - low) / (ticks * step);
    let mut svg = String::new();
    for value in (0..=ticks as u8).map(|tick| low + f64::from(tick) * step) {
        let (y, end) = (y(value), left - 6.0);
        svg += &format!(r#"<line x1="{left}" x2="{right}" y1="{y:.1}" y2="{y:.1}"/>"#);
        svg += &format!(
            r#"<text x="{end}" y="{y:.1}" dy="4" text-anchor="end">{value:.decimals$}</text>"#
        );
    }
    for index in (0..epochs).step_by(epochs.div_ceil(8).max(1)) {
        let (x, y, epoch) = (x(index), bottom + 16.0, index + 1);
        svg += &format!(r#"<text x="{x:.1}" y="{y}" text-anchor="middle">{epoch}</text>"#);
    }
    // The best seed is drawn last, and so on top.
    for curve in curves.iter().filter(|it| !it.best).chain(curves.iter().filter(|it| it.best)) {
        let points: Vec<_> =
            curve.values.iter().enumerate().map(|(k, &value)| (x(k), y(value))).collect();
        let line: String = points.iter().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        let mark = points.get(curve.marked.saturating_sub(1) as usize);
        let mark = mark.map(|(x, y)| format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5"/>"#));
        let (class, mark) = (if curve.best { "best" } else { "other" }, mark.unwrap_or_default());
        svg += &format!(r#"<g class="{class}"><polyline points="{line}"/>{mark}</g>"#);
    }
    let title = escape(title);
    format!(
        "<figure><figcaption>{title}</figcaption>\
         <svg viewBox=\"0 0 320 172\" role=\"img\" aria-label=\"{title}, by epoch\">{svg}</svg></figure>\n"
    )
}
