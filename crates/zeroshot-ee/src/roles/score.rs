//! Measuring roles against a corpus with arguments, with and without transport.

use std::fmt;

use event_corpus::types::TypeSpec;
use event_corpus::{Argument, Counts, Document, Scores};
use serde::Serialize;
use type_names::math::percent;

use super::{Case, LEAST_AFFINITY, Matching, RoleFinder, Trigger, assign, participants};
use crate::amr::Graph;
use crate::{Error, Input, Result};

/// How one [`Matching`] does, given each event's trigger and type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct RoleScores {
    /// Given the arguments' spans too: the percentage that get their own role.
    pub accuracy: f64,
    /// With the arguments that the parser finds. One is right if its head is inside a gold argument
    /// with its role, which no other has matched.
    pub found: Scores,
}

/// The result of [`RoleFinder::score`]. It displays as a Markdown table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct RoleReport {
    /// The gold arguments.
    pub arguments: usize,
    /// The accuracy of a random one of each type's roles.
    pub chance: f64,
    /// With [`Matching::Transport`].
    pub transport: RoleScores,
    /// With [`Matching::Independent`].
    pub independent: RoleScores,
}

impl RoleFinder {
    /// Scores both matchings on the typed events of `documents`. `graphs` are another parser's, one
    /// for each document; with none, the reader parses.
    pub fn score(
        &self,
        documents: &[Document],
        graphs: &[Option<Graph>],
        types: &[TypeSpec],
    ) -> Result<RoleReport> {
        let (mut gold, mut given, mut found) = (Vec::new(), Vec::new(), Vec::new());
        self.reader.map(&Input::of(documents, graphs)?, |index, reading| {
            for event in &documents[index].events {
                let Some(name) = event.class() else { continue };
                let kind = types.iter().find(|kind| kind.name == name);
                let roles = &kind.ok_or_else(|| Error::UnknownType { name: name.into() })?.roles;
                let case = self.case(reading, Trigger { span: event.span, roles });
                let phrase =
                    |it: &Argument| participants::given(reading, &case.participants, it.span);
                given.push(Case {
                    participants: event.arguments.iter().map(phrase).collect(),
                    ..case.clone()
                });
                found.push(case);
                gold.push(&event.arguments);
            }
            Ok(())
        })?;
        let arguments = gold.iter().map(|it| it.len()).sum();
        let encoder = self.reader.encoder();
        let affinities =
            (self.affinities.of(encoder, &given)?, self.affinities.of(encoder, &found)?);
        let scores = |matching| -> Result<_> {
            let (mut right, mut counts) =
                (0, Counts { gold: arguments as u64, ..Counts::default() });
            for (event, &gold) in gold.iter().enumerate() {
                let labelled = assign(matching, &given[event], &affinities.0[event], f32::MIN)?;
                right += labelled.iter().zip(gold).filter(|(ours, gold)| ours == gold).count();
                let mut open: Vec<&Argument> = gold.iter().collect();
                for ours in assign(matching, &found[event], &affinities.1[event], LEAST_AFFINITY)? {
                    let head = found[event].participants.iter().find(|it| it.span == ours.span);
                    let head = head.map_or(ours.span, |it| it.head);
                    let same = open.iter().position(|Argument { role, span }| {
                        *role == ours.role && span.start <= head.start && head.end <= span.end
                    });
                    counts.predicted += 1;
                    counts.correct += u64::from(same.map(|place| open.remove(place)).is_some());
                }
            }
            Ok(RoleScores { accuracy: percent(right, arguments), found: counts.scores() })
        };
        let guesses =
            given.iter().map(|it| it.participants.len() as f64 / it.roles.len().max(1) as f64);
        Ok(RoleReport {
            arguments,
            chance: 100.0 * guesses.sum::<f64>() / arguments.max(1) as f64,
            transport: scores(Matching::Transport)?,
            independent: scores(Matching::Independent)?,
        })
    }
}

impl fmt::Display for RoleReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Roles of {} arguments; chance is {:.1}%.\n", self.arguments, self.chance)?;
        writeln!(f, "| Matching | Accuracy, spans given | Precision | Recall | F1 |")?;
        writeln!(f, "|---|--:|--:|--:|--:|")?;
        for (name, scores) in [("Transport", self.transport), ("Independent", self.independent)] {
            let RoleScores { accuracy, found: Scores { precision, recall, f1 } } = scores;
            writeln!(f, "| {name} | {accuracy:.1} | {precision:.1} | {recall:.1} | {f1:.1} |")?;
        }
        Ok(())
    }
}
