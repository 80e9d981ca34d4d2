//! A web page of detections.

use std::io::Write;
use std::path::{Path, PathBuf};

use event_corpus::{Detection, Document};
use file_kit::OutputFile;
use html_escape::encode_quoted_attribute as escape;

use crate::{Detector, Error, Result};

const HEAD: &str = r#"<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Detected events</title>
<style>
:root { color-scheme: light dark }
body { font: 17px/2 system-ui, sans-serif; max-width: 52em; margin: 2em auto; padding: 0 1em }
p { margin: 0; padding: .6em 0; border-top: 1px solid #8884; white-space: pre-wrap; overflow-wrap: anywhere }
mark { color: inherit; background: hsl(var(--hue) 80% 55% / .3); border-radius: .3em; padding: .1em .3em }
mark bdi { font-size: .65em; font-weight: 600; margin-inline: .3em; white-space: nowrap }
section { margin-bottom: 2em; line-height: 1.4 }
svg { width: 22em; max-width: 100%; vertical-align: top }
table { display: inline-table; border-spacing: 1em .1em }
td + td, th + th { text-align: right }
</style>
<h1>Detected events</h1>
"#;

/// A page that is written one document at a time, and appears whole at [`Self::finish`] or not at
/// all. Pointing at a type shows its score, its nearest example and its arguments.
#[derive(Debug)]
pub struct Page {
    path: PathBuf,
    output: OutputFile,
}

impl Page {
    /// Starts a page at `path`.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut output = OutputFile::create(path).map_err(Error::io(path))?;
        output.write_all(HEAD.as_bytes()).map_err(Error::io(path))?;
        Ok(Self { path: path.into(), output })
    }

    /// Adds the cross-validated precision-recall curve and scores of `detector`, if it has learned
    /// from labels.
    pub fn add_validation(&mut self, detector: &Detector) -> Result<()> {
        let Some(validation) = detector.validation() else { return Ok(()) };
        let section = super::curve::format_validation(validation, detector.threshold());
        self.output.write_all(section.as_bytes()).map_err(Error::io(&self.path))
    }

    /// Adds a paragraph, in the direction of its own script. A blank text adds nothing.
    pub fn add(&mut self, document: &Document, detections: &[Detection]) -> Result<()> {
        let Document { text, lang, .. } = document;
        if text.trim().is_empty() {
            return Ok(());
        }
        let stretch = |(words, here): (&str, Vec<&Detection>)| match here.first() {
            None => escape(words).into_owned(),
            Some(first) => {
                let hue =
                    first.kind.bytes().fold(0, |hue, byte| (31 * hue + u32::from(byte)) % 359);
                let labels: String = here.iter().map(|it| label(text, it)).collect();
                format!(r#"<mark style="--hue:{hue}">{}{labels}</mark>"#, escape(words))
            }
        };
        let body: String = super::stretches(text, detections).into_iter().map(stretch).collect();
        let lang = escape(lang.as_deref().unwrap_or_default());
        writeln!(self.output, r#"<p dir="auto" lang="{lang}">{body}</p>"#)
            .map_err(Error::io(&self.path))
    }

    /// Puts the file in place.
    pub fn finish(self) -> Result<()> {
        self.output.commit().map_err(Error::io(&self.path))
    }
}

fn label(text: &str, found: &Detection) -> String {
    let nearest = found.nearest.iter().map(|nearest| format!("\nlike: {nearest}"));
    let arguments = (found.arguments.iter())
        .map(|it| format!("\n{}: {}", it.role, it.span.slice(text).unwrap_or_default()));
    let title = format!("score {:.2}{}", found.score, nearest.chain(arguments).collect::<String>());
    format!(r#"<bdi title="{}">{}</bdi>"#, escape(&title), escape(&found.kind))
}
