//! A type's place in a space.

use serde::{Deserialize, Serialize};

use crate::math::{blend, dot};
use crate::wording::Role;

/// The weight of a name's upper levels beside its last.
const GROUP_WEIGHT: f32 = 0.3;

/// A name, a word of it, or a keyword.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// As it was encoded.
    pub text: String,
    /// Of length 1. It is not serialised.
    #[serde(skip)]
    pub vector: Vec<f32>,
}

/// A type as its name, description and keywords place it. Its vectors have length 1, and are not
/// serialised: [`Self::vectors_mut`] lets a caller store them as a tensor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name {
    /// The name's last level, the description and the keywords together.
    #[serde(skip)]
    pub own: Vec<f32>,
    /// The name's upper levels, or [`Self::own`] if it has none.
    #[serde(skip)]
    pub group: Vec<f32>,
    /// The name's last level, its words, and the keywords.
    pub terms: Vec<Term>,
}

impl Name {
    pub(crate) fn new(roles: &[Role], vectors: Vec<Vec<f32>>) -> Self {
        let rows = || roles.iter().zip(&vectors);
        let own = rows().filter(|(role, _)| matches!(role, Role::Label(_) | Role::Gloss));
        let own = blend(own.map(|(_, vector)| (1.0, &vector[..])));
        let group =
            rows().find(|(role, _)| **role == Role::Group).map_or(&own, |row| row.1).clone();
        let terms = rows().filter_map(|(role, vector)| match role {
            Role::Label(text) | Role::Part(text) => {
                Some(Term { text: text.clone(), vector: vector.clone() })
            }
            Role::Gloss | Role::Group => None,
        });
        Self { own, group, terms: terms.collect() }
    }

    /// One vector for the whole definition.
    pub fn centre(&self) -> Vec<f32> {
        blend([(1.0, &self.own[..]), (GROUP_WEIGHT, &self.group[..])])
    }

    /// How well a trigger that [`Space::place`](crate::Space::place) placed fits the type, from -1 to
    /// 1: mostly its cosine to the whole definition, and partly that to the nearest term.
    pub fn similarity(&self, trigger: &[f32]) -> f32 {
        let nearest = self.terms.iter().map(|term| dot(&term.vector, trigger)).fold(-1.0, f32::max);
        0.6 * dot(&self.own, trigger) + 0.15 * dot(&self.group, trigger) + 0.25 * nearest
    }

    /// Every vector, in a fixed order.
    pub fn vectors_mut(&mut self) -> impl Iterator<Item = &mut Vec<f32>> {
        let terms = self.terms.iter_mut().map(|term| &mut term.vector);
        [&mut self.own, &mut self.group].into_iter().chain(terms)
    }
}
