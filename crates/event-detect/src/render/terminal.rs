//! Highlighting in a terminal.

use event_corpus::{Detection, escape_controls, escape_controls_in_lines};

/// `text` with each trigger as `[attacked|Attack 0.93]`, and with `colour` in ANSI colours too.
pub fn highlight(text: &str, detections: &[Detection], colour: bool) -> String {
    let [strong, faint, plain] =
        if colour { ["\x1b[1;33m", "\x1b[0;2m", "\x1b[0m"] } else { [""; 3] };
    let stretch = |(text, here): (&str, Vec<&Detection>)| {
        let label = |detection: &&Detection| {
            format!("|{} {:.2}", escape_controls(&detection.kind), detection.score)
        };
        let (text, labels) =
            (escape_controls_in_lines(text), here.iter().map(label).collect::<String>());
        if here.is_empty() {
            text
        } else {
            format!("{faint}[{plain}{strong}{text}{faint}{labels}]{plain}")
        }
    };
    super::stretches(text, detections).into_iter().map(stretch).collect()
}
