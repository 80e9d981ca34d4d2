//! Files of graphs, each after its `# ::key value` comments.

use std::io::{Read, Write};
use std::ops::Range;
use std::path::Path;

use event_corpus::files;
use file_kit::OutputFile;

use super::{Graph, alignments, anchor, penman};
use crate::{Error, MAX_FILE_BYTES, Result};

/// The longest value of a comment, such as a sentence or its tokens.
pub const MAX_COMMENT_BYTES: usize = 8 << 20;

/// Keys whose value may hold `::`, and so runs to the end of the line.
const WHOLE_LINE: [&str; 7] = ["snt", "tok", "tokens", "lemmas", "node", "edge", "root"];

/// The comments and the text of one graph.
#[derive(Default)]
struct Block {
    metadata: Vec<(String, String)>,
    /// The line of the graph, or of the last comment while there is none.
    line: usize,
    body: Range<usize>,
}

fn pairs(comment: &str) -> Vec<(String, String)> {
    let (mut pairs, mut rest) = (Vec::new(), comment.split_once("::").map(|(_, rest)| rest));
    while let Some(entry) = rest {
        let (key, value) = entry.split_at(entry.find(char::is_whitespace).unwrap_or(entry.len()));
        let key = key.to_lowercase();
        let next = (!WHOLE_LINE.contains(&&*key)).then(|| value.split_once(" ::")).flatten();
        rest = next.map(|(_, rest)| rest);
        pairs.push((key, next.map_or(value, |(value, _)| value).trim().to_owned()));
    }
    pairs
}

/// Cuts at each comment after a graph, and at each `(` in the first column after a blank line or a
/// `)`. It never counts brackets, so a graph that lacks one takes no other with it.
fn blocks(text: &str) -> Vec<Block> {
    let (mut blocks, mut block) = (Vec::new(), Block::default());
    let (mut end, mut closed, mut has_sentence) = (0, false, false);
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let (start, trimmed) = (end, line.trim());
        end += line.len();
        if trimmed.starts_with('#') {
            let pairs = pairs(trimmed);
            let sentence = pairs.iter().any(|(key, _)| key == "snt");
            if !block.body.is_empty() || has_sentence && sentence {
                blocks.push(std::mem::take(&mut block));
                has_sentence = false;
            }
            has_sentence |= sentence;
            block.metadata.extend(pairs);
            block.line = number;
        } else if !trimmed.is_empty() {
            if !block.body.is_empty() && closed && line.starts_with('(') {
                blocks.push(std::mem::take(&mut block));
                has_sentence = false;
            }
            if block.body.is_empty() {
                (block.line, block.body.start) = (number, start);
            }
            block.body.end = end;
        }
        closed = trimmed.is_empty() || trimmed.ends_with(')');
    }
    blocks.extend((has_sentence || !block.body.is_empty()).then_some(block));
    blocks
}

fn add_text(graph: &mut Graph) {
    let listed = graph.metadata("tokens").and_then(|json| serde_json::from_str(json).ok());
    let spaced = |line: &str| line.split_whitespace().map(str::to_owned).collect();
    let forms: Option<Vec<String>> = graph.metadata("tok").map(spaced).or(listed);
    let sentence = graph.metadata("snt").unwrap_or_default().to_owned();
    let Some(forms) = forms else {
        return graph.tokenise(&sentence);
    };
    // A listed token may be or hold a space, and must still be one token when it is written.
    let solid = |form: &String| {
        if form.is_empty() { "_".into() } else { form.replace(char::is_whitespace, "_") }
    };
    graph.forms = forms.iter().map(solid).collect();
    (graph.spans, graph.text) = match anchor::locate(&graph.forms, &sentence) {
        Some(spans) => (spans, sentence),
        None => {
            let joined = graph.forms.join(" ");
            (anchor::locate(&graph.forms, &joined).unwrap_or_default(), joined)
        }
    };
}

/// The graphs in `text`, which errors call `file`. A bad graph is an error in its place, with its
/// line, and the others are kept. What could be mended is in [`Graph::repairs`].
pub fn parse(file: &str, text: &str) -> Vec<Result<Graph>> {
    let text = text.trim_start_matches('\u{FEFF}');
    let graph = |Block { metadata, line, body }| {
        let body = &text[body];
        if body.is_empty() {
            return Err(Error::at_line(file, line, "no graph follows this sentence"));
        }
        if let Some((key, _)) = metadata.iter().find(|(_, value)| value.len() > MAX_COMMENT_BYTES) {
            let reason = format!("this graph's `::{key:.20}` is over the limit of 8 MiB");
            return Err(Error::at_line(file, line, reason));
        }
        let mut graph = penman::parse(body).map_err(|(at, reason)| {
            Error::at_line(file, line + body[..at].matches('\n').count(), reason)
        })?;
        graph.metadata = metadata;
        alignments::apply_comments(&mut graph);
        add_text(&mut graph);
        alignments::tidy(&mut graph);
        graph.repairs.iter_mut().for_each(|note| *note = format!("{file}, line {line}: {note}"));
        Ok(graph)
    };
    blocks(text).into_iter().map(graph).collect()
}

/// Like [`parse`], for a file of up to 1 GiB, which may be gzipped. One with no graph is an error.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<Result<Graph>>> {
    let input = std::fs::File::open(&path).map_err(Error::in_file(&path))?;
    read_from(&path.as_ref().display().to_string(), input)
}

/// Like [`read`], for all of `input`.
pub fn read_from(file: &str, input: impl Read) -> Result<Vec<Result<Graph>>> {
    let graphs = parse(file, &files::text(file, input, MAX_FILE_BYTES)?);
    if graphs.is_empty() { Err(Error::in_file(file)("it holds no AMR graph")) } else { Ok(graphs) }
}

/// Writes a file, whole or not at all.
pub fn write(path: impl AsRef<Path>, graphs: &[Graph]) -> Result<()> {
    let write = || {
        let mut file = OutputFile::create(&path)?;
        graphs.iter().try_for_each(|graph| writeln!(file, "{graph}\n"))?;
        file.commit()
    };
    write().map_err(Error::in_file(&path))
}
