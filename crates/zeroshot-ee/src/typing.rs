//! The default typing: a trigger's vector in its context, against the vectors of the types' names.

use event_corpus::types::TypeSpec;
use event_corpus::{OTHER, Ranked};
use ot_sinkhorn::slices::Problem;
use ot_sinkhorn::{Epsilon, Marginal, Sinkhorn};
use type_names::Name;
use type_names::math::{add, dot, largest, sigmoid, unit};

use crate::filter::{Filter, OTHER2, sparse};
use crate::maxent::Features;
use crate::{Candidate, Reader, Result};

/// The similarity to a name at which a candidate's score is one half.
const EVEN: f32 = 0.68;
/// The rise in similarity that multiplies the odds by e.
const SLOPE: f32 = 0.1;
/// The length of a candidate's vector among the filter's features, and the scale of its similarities.
const VECTOR_SCALE: f32 = 3.0;
const SIMILARITY_SCALE: f32 = 10.0;
/// How much each unlabelled trigger counts beside a type's name, and the most that they all do.
const TRIGGER_WEIGHT: f32 = 0.3;
const MAX_PULL: f32 = 4.0;

/// The feature that says how near the nearest unseen name is.
pub(crate) const LIKE_UNSEEN: &str = "like an unseen name";

/// Types as vectors.
#[derive(Debug)]
pub(crate) struct Typing {
    names: Vec<Name>,
    kinds: Vec<String>,
    seen: Vec<bool>,
    /// Each type's name, moved towards the `OTHER` triggers that are its share; empty without any.
    prototypes: Vec<Vec<f32>>,
}

impl Typing {
    pub fn new(reader: &Reader, types: &[TypeSpec]) -> Result<Self> {
        let names = reader.space.types(reader.encoder(), types)?;
        let kinds = types.iter().map(|kind| kind.name.clone()).collect();
        Ok(Self { prototypes: Vec::new(), seen: vec![false; types.len()], names, kinds })
    }

    /// Which of the types are among `labels`.
    pub fn among(&self, labels: &[&str]) -> Vec<bool> {
        self.kinds.iter().map(|kind| labels.contains(&kind.as_str())).collect()
    }

    /// Shares the filter's `OTHER` triggers out among the unseen types by optimal transport. As each
    /// type is drawn to an equal share, one whose name is weak still gets the triggers that suit it.
    pub fn adapt(&mut self, filter: &Filter) -> Result<()> {
        self.seen = self.among(&filter.seen().collect::<Vec<_>>());
        self.prototypes.clear();
        let unseen: Vec<usize> = (0..self.seen.len()).filter(|&kind| !self.seen[kind]).collect();
        let (rows, columns) = (filter.others.len(), unseen.len());
        if rows * columns == 0 {
            return Ok(());
        }
        let pairs =
            || filter.others.iter().flat_map(|it| unseen.iter().map(move |&kind| (it, kind)));
        let cost: Vec<f32> =
            pairs().map(|(it, kind)| 1.0 - self.names[kind].similarity(it)).collect();
        let problem = Problem::new(&cost, [1, rows, columns])?;
        let solver = Sinkhorn::new(Epsilon::Absolute(0.05))
            .marginals(Marginal::Exact, Marginal::Relaxed(0.5));
        let pull = (TRIGGER_WEIGHT * rows as f32).min(MAX_PULL * columns as f32);
        let mut prototypes: Vec<Vec<f32>> = self.names.iter().map(Name::centre).collect();
        for ((trigger, kind), mass) in pairs().zip(&*solver.solve_slices(&problem)?.plan()?) {
            add(&mut prototypes[kind], trigger, pull * mass);
        }
        self.prototypes = prototypes.into_iter().map(unit).collect();
        Ok(())
    }

    /// The thesis's features, the syntax, the vector, and how near the nearest names are.
    pub fn features(&self, candidate: &Candidate, seen: &[bool]) -> Features {
        let (mut named, vector) = (sparse(candidate).named, &candidate.vector);
        named.push((format!("lemma={}", candidate.lemma), 1.0));
        if let Some([pos, relation]) = &candidate.syntax {
            named.extend([format!("pos={pos}"), format!("syntax={relation}")].map(|it| (it, 0.5)));
        }
        if candidate.word.contains(char::is_whitespace) {
            named.push(("phrase".to_owned(), 3.0));
        }
        for (wanted, name) in [(true, "like a seen name"), (false, LIKE_UNSEEN)] {
            let names = self.names.iter().zip(seen).filter(|(_, seen)| **seen == wanted);
            let nearest = largest(names.map(|(name, _)| name.similarity(vector)));
            named.extend(nearest.map(|(_, it)| (name.to_owned(), SIMILARITY_SCALE * (it - 0.4))));
        }
        Features { named, vector: vector.iter().map(|value| VECTOR_SCALE * value).collect() }
    }

    /// The features that the filter in use was trained on.
    pub fn current_features(&self, candidate: &Candidate) -> Features {
        self.features(candidate, &self.seen)
    }

    /// The best types for `candidate`, scored from 0 to 1. A `given` one is known to be a trigger.
    pub fn rank(
        &self,
        candidate: &Candidate,
        filter: Option<&Filter>,
        given: bool,
    ) -> Result<Vec<Ranked>> {
        let similarities: Vec<f32> = match &self.prototypes[..] {
            [] => self.names.iter().map(|name| name.similarity(&candidate.vector)).collect(),
            moved => moved.iter().map(|prototype| dot(prototype, &candidate.vector)).collect(),
        };
        let mut scores: Vec<f32> =
            similarities.iter().map(|it| sigmoid((it - EVEN) / SLOPE)).collect();
        if let Some(Filter { model, .. }) = filter {
            let shares = model.probabilities(&self.current_features(candidate))?;
            let share = |label: &str| {
                let place = model.labels().binary_search_by(|it| it.as_str().cmp(label));
                place.ok().map(|place| shares[place])
            };
            let none = share(OTHER2).unwrap_or(0.0);
            let whole = if given { (1.0 - none).max(1e-6) } else { 1.0 };
            for (kind, score) in self.kinds.iter().zip(&mut scores) {
                *score = match (share(kind), share(OTHER)) {
                    (Some(seen), _) => seen / whole,
                    (None, Some(other)) => (*score * other / whole).sqrt(),
                    // With no `OTHER` to learn from, the filter knows nothing of unseen types.
                    (None, None) => *score,
                }
                .min(1.0);
            }
        }
        Ok(Ranked::best(self.kinds.iter().map(String::as_str).zip(scores)))
    }
}
