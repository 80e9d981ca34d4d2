//! The English Web Treebank: syntax from Universal Dependencies, joined with PropBank's arguments.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

use event_corpus::files;

use crate::english::among;
use crate::error::excerpt;
use crate::lexicon::concept;
use crate::parser::features::AUXILIARIES;
use crate::parser::sentence::Sentence;
use crate::parser::tree::{ancestors, dominates};
use crate::parser::{Argument, Predicate, Token};
use crate::{Error, MAX_FILE_BYTES, Result};

/// A sentence with its right analysis. A token's span is its place, as there is no text to slice.
#[derive(Clone, Debug)]
pub struct Annotated {
    pub(super) sentence: Sentence,
    pub(super) tokens: Vec<Token>,
    pub(super) predicates: Vec<Predicate>,
}

/// The sentences that have both syntax and arguments, in the treebank's own split.
#[derive(Clone, Debug, Default)]
pub struct Treebank {
    /// For the weights.
    pub train: Vec<Annotated>,
    /// For settings.
    pub dev: Vec<Annotated>,
    /// For the final scores.
    pub test: Vec<Annotated>,
    /// How many sentences were left out, as the two sources cut them into different tokens.
    pub dropped: usize,
}

/// The lines of each sentence, with their numbers.
fn blocks(text: &str) -> Vec<Vec<(usize, &str)>> {
    let lines: Vec<_> =
        (1..).zip(text.lines()).filter(|(_, line)| !line.starts_with('#')).collect();
    let blocks = lines.split(|(_, line)| line.trim().is_empty());
    blocks.filter(|block| !block.is_empty()).map(<[_]>::to_vec).collect()
}

fn conllu(file: &str, block: &[(usize, &str)]) -> Result<Annotated> {
    let (mut sentence, mut tokens) = (Sentence::default(), Vec::new());
    // Ranges such as `3-4` and empty nodes such as `8.1` are not tokens.
    let is_token = |line: &str| !line.split('\t').next().unwrap_or(line).contains(['-', '.']);
    let lines: Vec<_> = block.iter().filter(|(_, line)| is_token(line)).collect();
    for (place, &&(number, line)) in lines.iter().enumerate() {
        let bad = |what| {
            Error::at_line(file, number, format!("expected {what}, found {:?}", excerpt(line)))
        };
        let [_, form, lemma, pos, tag, _, head, relation, _, _] =
            line.split('\t').collect::<Vec<_>>()[..]
        else {
            return Err(bad("the ten columns of CoNLL-U"));
        };
        let head = head.parse::<usize>().ok().filter(|&head| head <= lines.len());
        let span = (place..place + 1).into();
        sentence.push(form, span);
        tokens.push(Token {
            span,
            lemma: if tag.starts_with("NNP") { lemma.to_owned() } else { lemma.to_lowercase() },
            pos: pos.to_owned(),
            tag: tag.to_owned(),
            head: head.ok_or_else(|| bad("a head within the sentence"))?.checked_sub(1),
            relation: relation.to_owned(),
            predicate_probability: 0.0,
        });
    }
    Ok(Annotated { sentence, tokens, predicates: Vec::new() })
}

/// The token that dominates most of `phrase`, and of several the nearest to the root.
fn head(tokens: &[Token], phrase: Range<usize>) -> usize {
    let size = |top: usize| phrase.clone().filter(|&token| dominates(tokens, top, token)).count();
    let rank = |&top: &usize| (size(top), std::cmp::Reverse(ancestors(tokens, top).count()));
    phrase.clone().max_by_key(rank).unwrap_or(phrase.start)
}

/// The predicates in a skeleton's rows: the roleset is in column 7, and then each predicate has a
/// column of brackets. `None` if the rows do not fit the tokens.
fn skeleton(block: &[(usize, &str)], tokens: &[Token]) -> Option<Vec<Predicate>> {
    let rows: Vec<Vec<&str>> = block.iter().map(|(_, l)| l.split_whitespace().collect()).collect();
    let evoking: Vec<usize> =
        (0..rows.len()).filter(|&row| rows[row].get(7) != Some(&"-")).collect();
    if rows.len() != tokens.len() || rows.iter().any(|row| row.len() < 8 + evoking.len()) {
        return None;
    }
    let predicate = |(column, token): (usize, usize)| {
        let (mut all, mut open) = (Vec::new(), None);
        for (place, row) in rows.iter().enumerate() {
            let role = row[column].strip_prefix('(').map(|role| role.trim_end_matches(['*', ')']));
            open = role.map(|role| (role, place)).or(open);
            if let Some((role, start)) = open.take_if(|_| row[column].ends_with(')'))
                && !among(role, "V C-V")
            {
                let (head, extent) = (head(tokens, start..place + 1), (start..place + 1).into());
                all.push(Argument { role: role.to_owned(), head, extent, probability: 1.0 });
            }
        }
        let (arguments, echoes) = all.into_iter().partition(|found| found.role.starts_with("ARG"));
        Predicate { token, particle: None, sense: concept(rows[token][7]), arguments, echoes }
    };
    let predicates = (8..).zip(evoking).map(predicate);
    Some(predicates.filter(|predicate| !among(&predicate.sense, AUXILIARIES)).collect())
}

/// A document's name, from the path of any of its files.
fn document(path: &str) -> String {
    let name = path.trim().rsplit(['/', '\\']).next().unwrap_or(path);
    name.trim_end_matches(".conllu").trim_end_matches(".gold_skel").to_owned()
}

impl Treebank {
    /// Reads clones or tar archives of two repositories. From `UD_English-EWT` it takes the CoNLL-U
    /// file of each document and the lists `files.train`, `files.dev` and `files.test`, and from
    /// `propbank-release` the documents' `.gold_skel` files.
    pub fn read(ud: impl AsRef<Path>, propbank: impl AsRef<Path>) -> Result<Self> {
        let (mut syntax, mut parts) = (HashMap::new(), HashMap::new());
        let wanted = |name: &str| name.ends_with(".xml.conllu") || name.starts_with("files.");
        files::each_text::<Error>(ud.as_ref(), MAX_FILE_BYTES, wanted, |file, text| {
            match document(file).strip_prefix("files.") {
                Some(part) => parts.extend(text.lines().map(|l| (document(l), part.to_owned()))),
                None => {
                    let sentences = blocks(text).into_iter().map(|block| conllu(file, &block));
                    syntax.insert(document(file), sentences.collect::<Result<Vec<_>>>()?);
                }
            }
            Ok(())
        })?;
        let (mut joined, mut treebank) = (BTreeMap::new(), Self::default());
        let wanted = |name: &str| name.ends_with(".xml.gold_skel");
        files::each_text::<Error>(propbank.as_ref(), MAX_FILE_BYTES, wanted, |file, text| {
            let sentences = syntax.remove(&document(file)).unwrap_or_default().into_iter();
            let kept: &mut Vec<Annotated> = joined.entry(document(file)).or_default();
            for (annotated, block) in sentences.zip(blocks(text)) {
                match skeleton(&block, &annotated.tokens) {
                    Some(predicates) => kept.push(Annotated { predicates, ..annotated }),
                    None => treebank.dropped += 1,
                }
            }
            Ok(())
        })?;
        for (name, sentences) in joined {
            match parts.get(&name).map(String::as_str) {
                Some("train") => treebank.train.extend(sentences),
                Some("dev") => treebank.dev.extend(sentences),
                Some("test") => treebank.test.extend(sentences),
                _ => {}
            }
        }
        if treebank.train.is_empty() {
            let other = propbank.as_ref().display();
            let reason = format!("no document that `files.train` lists here is also in {other}");
            return Err(Error::in_file(ud)(reason));
        }
        Ok(treebank)
    }
}
