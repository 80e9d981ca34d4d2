//! brat and BioNLP standoff: a document for each line of the text.

use std::collections::{HashMap, HashSet};

use super::folder::{self, File};
use super::report::{Checker, Claim};
use super::source::{Markup, Quote, Source};
use super::{Report, passage};
use crate::error::excerpt;
use crate::lines::Lines;
use crate::{Document, Event, Fault, Result};

/// An `E` line: its number, the type and the trigger's id, and each role with an id.
struct Frame {
    line: usize,
    trigger: (String, String),
    roles: Vec<(String, String)>,
}

/// The fragments of `Die 4 8;12 15`, after its type, and their string.
fn bound(rest: &str) -> Option<Vec<Quote>> {
    let (place, stated) = rest.split_once('\t')?;
    let fragments: Vec<&str> = place.trim().split_once(' ')?.1.split(';').collect();
    let mut letters = stated.chars();
    let quote = |(index, fragment): (usize, &&str)| {
        let (start, end) = fragment.trim().split_once(' ')?;
        let range = start.parse().ok()?..end.trim().parse().ok()?;
        // The string is the fragments with a space between them.
        let is_last = index + 1 == fragments.len();
        let count =
            if is_last { usize::MAX } else { ExactSizeIterator::len(&range).saturating_add(1) };
        Some(Quote { range, stated: letters.by_ref().take(count).collect() })
    };
    fragments.iter().enumerate().map(quote).collect()
}

fn frame(line: usize, rest: &str) -> Option<Frame> {
    let mut pairs = rest.split_whitespace().map(|pair| {
        let (name, id) = pair.rsplit_once(':').filter(|(name, _)| !name.is_empty())?;
        Some((name.to_owned(), id.to_owned()))
    });
    Some(Frame { line, trigger: pairs.next()??, roles: pairs.collect::<Option<_>>()? })
}

/// From the first fragment to the last, or else the first that is not in its place.
fn claim<'a>(source: &Source, fragments: Option<&'a Vec<Quote>>) -> Claim<'a> {
    let claims = || fragments.into_iter().flatten().map(|quote| source.claim(quote));
    claims().find(|claim| claim.verify(&source.text).is_none()).unwrap_or_else(|| {
        let spans = claims().filter_map(|claim| claim.span);
        let span = spans.reduce(|a, b| (a.start.min(b.start)..a.end.max(b.end)).into());
        Claim { span, stated: None }
    })
}

/// The lines of one text's annotation files.
#[derive(Default)]
struct Annotations {
    bounds: HashMap<String, Vec<Quote>>,
    frames: Vec<Frame>,
    /// The id of each event's trigger.
    trigger_ids: HashMap<String, String>,
}

impl Annotations {
    fn read_file(&mut self, file: &File) -> Result<()> {
        let text = file.text()?;
        let mut lines = Lines::new(file.path.display().to_string(), text.as_bytes());
        while let Some(line) = lines.read()? {
            let (id, rest) = line.trim_start().split_once(['\t', ' ']).unwrap_or((line.trim(), ""));
            let wrong =
                |expected| lines.locate(Fault::Expected { expected, found: excerpt(&line) });
            match id.chars().next() {
                Some('T') => {
                    let expected = "an id, a tab, a type with offsets, a tab and the text";
                    self.bounds.insert(id.to_owned(), bound(rest).ok_or_else(|| wrong(expected))?);
                }
                Some('E') => {
                    let expected = "an id, a tab, and pairs such as Die:T1 Victim:T2";
                    let frame = frame(lines.number, rest).ok_or_else(|| wrong(expected))?;
                    self.trigger_ids.insert(id.to_owned(), frame.trigger.1.clone());
                    self.frames.push(frame);
                }
                None | Some('R' | 'A' | 'M' | 'N' | '*' | '#') => {}
                _ => return Err(wrong("a brat id, which starts with T, E, R, A, M, N, * or #")),
            }
        }
        Ok(())
    }
}

/// `entities` is BioNLP's `.a1` file, to whose ids the `.a2` file `notes` refers.
pub(super) fn read(
    notes: &File,
    entities: Option<&File>,
    source: &File,
    report: &mut Report,
) -> Result<Vec<Document>> {
    let mut annotations = Annotations::default();
    entities.into_iter().chain([notes]).try_for_each(|file| annotations.read_file(file))?;
    let (Annotations { bounds, frames, trigger_ids }, file) =
        (annotations, notes.path.display().to_string());
    let triggers = frames.iter().filter_map(|frame| bounds.get(&frame.trigger.1)?.first());
    let source = Source::fit(&source.text()?, Markup::None, &triggers.collect::<Vec<_>>());
    let (mut events, mut checker) = (Vec::new(), Checker::new(report, &file, 0));
    for Frame { line, trigger: (kind, id), roles } in &frames {
        checker.line = *line;
        let Some(span) = checker.trigger(&source.text, claim(&source, bounds.get(id))) else {
            continue;
        };
        let names: HashSet<&str> = roles.iter().map(|(role, _)| &**role).collect();
        let arguments = roles.iter().filter_map(|(role, id)| {
            // A repeated role is numbered: Victim, Victim2. An event stands for its trigger.
            let bare = role.trim_end_matches(|c: char| c.is_ascii_digit());
            let place = claim(&source, bounds.get(trigger_ids.get(id).unwrap_or(id)));
            checker.argument(&source.text, if names.contains(bare) { bare } else { role }, place)
        });
        events.push(Event { arguments: arguments.collect(), ..Event::new(kind, span) });
    }
    let (unannotated, text) = (checker.take_unannotated(&source.text), source.text);
    let lines: Vec<_> = passage::lines(&text).collect();
    let pieces = passage::join(&lines, events.iter().map(|event| event.span));
    let starts: Vec<usize> = text.match_indices('\n').map(|(end, _)| end + 1).collect();
    let mut documents = passage::cut(
        Document { text, events, unannotated, ..Document::default() },
        &pieces,
        report,
    );
    // Ids count blank lines too, so that they lead back to the text.
    for (document, piece) in documents.iter_mut().zip(pieces) {
        let line = starts.partition_point(|&start| start <= piece.start);
        document.id = Some(format!("{}#{line}", folder::stem(&notes.path)));
    }
    Ok(documents)
}
