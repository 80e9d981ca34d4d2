//! Tokens as the English Web Treebank cuts them.

use event_corpus::ByteSpan;

use super::among;

/// A longer run of characters is cut into tokens of this length.
const MAX_TOKEN_CHARS: usize = 100;

const ABBREVIATIONS: &str = "mr mrs ms dr prof st jr sr gen col lt sgt capt gov sen rep rev vs etc \
    inc corp co ltd mt ft jan feb aug sept oct nov dec";
/// What keeps its hyphen. Elsewhere a hyphen is a token.
const PREFIXES: &str =
    "anti co counter de e ex inter mid mis multi neo non post pre pro re semi sub un";
const CLITICS: [&str; 7] = ["n't", "'s", "'re", "'ve", "'ll", "'d", "'m"];

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '\u{300}'..='\u{36F}' | '\u{AD}')
}

fn folded(chars: &[char]) -> String {
    chars.iter().map(|&c| if c == '’' { '\'' } else { c.to_ascii_lowercase() }).collect()
}

/// The length of the clitic that `chars` start with, if the word ends there.
fn clitic(chars: &[char]) -> Option<usize> {
    chars.iter().take(2).find(|c| matches!(c, '\'' | '’'))?;
    let start = folded(&chars[..chars.len().min(3)]);
    let len = CLITICS.iter().find(|clitic| start.starts_with(**clitic))?.len();
    chars.get(len).is_none_or(|&next| !is_letter(next)).then_some(len)
}

/// The length of the web or e-mail address that `chars` start with.
fn address(chars: &[char]) -> Option<usize> {
    let text = folded(chars);
    let mail = text.split_once('@').is_some_and(|(name, host)| {
        name.chars().all(|c| is_letter(c) || "._-+".contains(c)) && host.contains('.')
    });
    let web = ["http://", "https://", "www."].iter().any(|start| text.starts_with(start));
    chars.iter().rposition(|&c| is_letter(c) || c == '/').filter(|_| mail || web).map(|at| at + 1)
}

/// The length of the word that `chars` start with. `last` tells that no text follows them.
fn word(chars: &[char], last: bool) -> usize {
    let mut len = 1;
    while len < chars.len() && clitic(&chars[len..]).is_none() {
        let (before, after) = (chars[len - 1], chars.get(len + 1).copied().unwrap_or(' '));
        let joins = match chars[len] {
            ',' | ':' | '/' => before.is_ascii_digit() && after.is_ascii_digit(),
            '.' => is_letter(after) && !(before.is_lowercase() && after.is_uppercase()),
            '\'' | '’' | '&' | '_' => is_letter(after),
            '-' => is_letter(after) && among(&folded(&chars[..len]), PREFIXES),
            c => is_letter(c),
        };
        if !joins {
            break;
        }
        len += 1;
    }
    let text = String::from_iter(&chars[..len]);
    let stop = chars.get(len) == Some(&'.') && !(last && len + 1 == chars.len());
    if among(&text.to_lowercase(), "cannot gonna wanna gotta") {
        3
    } else {
        len + usize::from(stop && is_abbreviation(&text))
    }
}

/// Whether a stop after `word` belongs to it: `Mr`, `J`, `U.S`, `p.m`.
pub(crate) fn is_abbreviation(word: &str) -> bool {
    let initials =
        word.split('.').all(|part| matches!(part.as_bytes(), [b] if b.is_ascii_alphabetic()));
    initials && (word.len() > 1 || word != "I" && word.starts_with(char::is_uppercase))
        || among(&word.to_lowercase(), ABBREVIATIONS)
}

/// The tokens of `text`: words, numbers, addresses, clitics such as `n't`, and punctuation.
pub fn tokens(text: &str) -> Vec<ByteSpan> {
    let (mut spans, mut end) = (Vec::new(), 0);
    let is_space = |c: char| c.is_whitespace() || c.is_control() || c == '\u{FEFF}';
    while let Some(skip) = text[end..].find(|c| !is_space(c)) {
        let start = end + skip;
        let run = text[start..].chars().take_while(|&c| !is_space(c)).take(MAX_TOKEN_CHARS);
        let chars: Vec<char> = run.collect();
        let end_of = |len: usize| start + chars[..len].iter().map(|c| c.len_utf8()).sum::<usize>();
        let len = clitic(&chars).unwrap_or_else(|| match chars[0] {
            first if is_letter(first) => {
                let last = text[end_of(chars.len())..].trim_start().is_empty();
                address(&chars).unwrap_or_else(|| word(&chars, last))
            }
            '(' | ')' | '[' | ']' | '"' | ',' => 1,
            first => chars.iter().take_while(|&&c| c == first).count(),
        });
        end = end_of(len);
        spans.push((start..end).into());
    }
    spans
}
