//! The elements of an XML file, one after another.

use std::borrow::Cow;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::{Error, Result};

pub(super) struct Element<'a> {
    start: BytesStart<'a>,
    /// The text before its first child, as it is written.
    text: &'a str,
}

impl Element<'_> {
    pub fn name(&self) -> &str {
        self.start.local_name().into_inner()
    }

    /// The text before its first child, with its entities decoded.
    pub fn text(&self) -> Cow<'_, str> {
        unescape(self.text.trim()).unwrap_or(self.text.trim().into())
    }

    pub fn optional(&self, key: &str) -> Option<String> {
        let attribute = self.start.try_get_attribute(key).ok()??;
        Some(attribute.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
    }

    pub fn required(&self, key: &str) -> std::result::Result<String, String> {
        self.optional(key).ok_or_else(|| format!("<{}> has no readable `{key}`", self.name()))
    }
}

/// Calls `visit` with each element. Only the attributes that are asked for must be well-formed, and
/// end tags need not match, as two of PropBank's own files break both rules in their examples.
pub(super) fn each_element(
    file: &str,
    text: &str,
    mut visit: impl FnMut(&Element) -> std::result::Result<(), String>,
) -> Result<()> {
    let mut reader = Reader::from_str(text);
    let config = reader.config_mut();
    (config.check_end_names, config.allow_unmatched_ends) = (false, true);
    config.allow_dangling_amp = true;
    let mut open = 0i64;
    loop {
        let (event, at) = (reader.read_event(), reader.buffer_position() as usize);
        let (before, after) = text.split_at_checked(at).unwrap_or((text, ""));
        let failed = |reason| Error::at_line(file, before.split('\n').count(), reason);
        match event.map_err(|error| failed(error.to_string()))? {
            Event::Start(start) => {
                open += 1;
                let text = after.split('<').next().unwrap_or_default();
                visit(&Element { start, text }).map_err(failed)?;
            }
            Event::Empty(start) => visit(&Element { start, text: "" }).map_err(failed)?,
            Event::End(_) => open -= 1,
            Event::Eof if open > 0 => return Err(failed("the XML is cut short".to_owned())),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}
