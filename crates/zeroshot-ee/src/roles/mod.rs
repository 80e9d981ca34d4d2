//! The arguments of a trigger, each with one of its type's roles.
//!
//! The parser finds the participants. Each is compared with the name of each role, and optimal
//! transport shares the roles out among them. Nothing is trained on the roles, so any names serve.
//!
//! ```no_run
//! use mbert_encoder::ModelFiles;
//! use zeroshot_ee::roles::{RoleFinder, Trigger};
//!
//! let finder = RoleFinder::load(&ModelFiles::from_folder("LaBSE")?)?;
//! let (text, roles) = ("Rebels attacked the port.", ["Attacker".into(), "Target".into()]);
//! let found = finder.arguments(text, &[Trigger { span: (7..15).into(), roles: &roles }])?;
//! for argument in &found[0] {
//!     println!("{}: {}", argument.role, &text[argument.span.range()]);
//! }
//! # Ok::<(), zeroshot_ee::Error>(())
//! ```

mod affinity;
mod ontology;
mod participants;
mod score;
mod transport;

use std::sync::Arc;

use event_corpus::{Argument, ByteSpan};
use mbert_encoder::{Backend, ModelFiles};

use self::affinity::Affinities;
pub(crate) use self::affinity::Case;
pub use self::ontology::{read_ontology, types_of};
pub use self::score::{RoleReport, RoleScores};
pub use self::transport::Matching;
use crate::reader::Reading;
use crate::{Error, Input, Reader, Result};

/// A modifier that suits no role this well gets none. A numbered argument always gets one.
const LEAST_AFFINITY: f32 = 1.5;

/// A trigger, and the roles that its type has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trigger<'a> {
    /// Its place in the text.
    pub span: ByteSpan,
    /// Such as `Attacker` and `Target`. With none, it gets no arguments.
    pub roles: &'a [String],
}

/// Finds arguments in English text. It can be shared between threads.
#[derive(Debug)]
pub struct RoleFinder {
    reader: Arc<Reader>,
    affinities: Affinities,
    matching: Matching,
}

impl RoleFinder {
    /// Loads the parser on its encoder, [`ENCODER`](crate::parser::ENCODER).
    pub fn load(files: &ModelFiles) -> Result<Self> {
        Self::load_on(files, Backend::default())
    }

    /// Like [`Self::load`], with the encoder on another device or in another precision.
    pub fn load_on(files: &ModelFiles, backend: Backend) -> Result<Self> {
        Self::new(Reader::load_on(files, backend)?, Matching::default())
    }

    /// A finder on a reader that other work may share.
    pub fn new(reader: impl Into<Arc<Reader>>, matching: Matching) -> Result<Self> {
        let reader: Arc<Reader> = reader.into();
        Ok(Self {
            affinities: Affinities::new(reader.encoder(), reader.lexicon())?,
            reader,
            matching,
        })
    }

    /// For each of `triggers`, its arguments in the order of the text. `text` is a `&str`, or an
    /// [`Input`] with its graph.
    pub fn arguments<'a>(
        &self,
        text: impl Into<Input<'a>>,
        triggers: &[Trigger],
    ) -> Result<Vec<Vec<Argument>>> {
        let input: Input = text.into();
        for Trigger { span, .. } in triggers {
            span.visible(input.text).map_err(|fault| Error::Span { text: 0, fault })?;
        }
        if triggers.iter().all(|trigger| trigger.roles.is_empty()) {
            return Ok(vec![Vec::new(); triggers.len()]);
        }
        let cases = self.reader.map(&[input], |_, reading| {
            Ok(triggers.iter().map(|&trigger| self.case(reading, trigger)).collect::<Vec<_>>())
        })?;
        self.label(&cases.concat())
    }

    pub(crate) fn case<'a>(
        &self,
        reading: &Reading,
        Trigger { span, roles }: Trigger<'a>,
    ) -> Case<'a> {
        let found = || participants::find(reading, self.reader.lexicon(), span);
        match roles {
            [] => Case { participants: Vec::new(), roles, trigger: Vec::new() },
            _ => Case { participants: found(), roles, trigger: reading.vector(span) },
        }
    }

    pub(crate) fn label(&self, cases: &[Case]) -> Result<Vec<Vec<Argument>>> {
        let affinities = self.affinities.of(self.reader.encoder(), cases)?;
        let label = |(case, affinities): (_, Vec<f32>)| {
            assign(self.matching, case, &affinities, LEAST_AFFINITY)
        };
        cases.iter().zip(affinities).map(label).collect()
    }
}

/// Gives a role to each participant that is a numbered argument, or has an affinity of `least` for any.
fn assign(
    matching: Matching,
    Case { participants, roles, .. }: &Case,
    affinities: &[f32],
    least: f32,
) -> Result<Vec<Argument>> {
    let rows = participants.iter().zip(affinities.chunks(roles.len().max(1)));
    let (kept, rows): (Vec<_>, Vec<&[f32]>) =
        rows.filter(|(it, row)| it.is_core() || row.iter().any(|&it| it >= least)).unzip();
    if kept.is_empty() {
        return Ok(Vec::new());
    }
    let chosen = kept.into_iter().zip(matching.assign(&rows.concat(), roles.len())?);
    Ok(chosen.map(|(it, role)| Argument { role: roles[role].clone(), span: it.span }).collect())
}
