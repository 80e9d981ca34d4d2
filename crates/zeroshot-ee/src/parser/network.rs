//! The trained heads: a small recurrent trunk, and a scorer for each decision.

use std::ops::Range;

use candle_core::{Result, Tensor};
use train_kit::{Activation, Dense};

use super::features::{DISTANCES, distance};
use super::model::Labels;
use super::ops::{Bags, Dots, Kernel, Pairs, Scan};

const TRUNK: usize = 320;
const BLOCKS: usize = 2;
const ARC: usize = 128;
const RELATION: usize = 128;
const PREDICATE: usize = 64;
const SENSE: usize = 64;
const ROLE: usize = 224;
const ROLE_HIDDEN: usize = 128;

/// Gives the tensor of a name and a shape. A new one is uniform within the bound that comes last.
pub(super) type Source<'a> = &'a mut dyn FnMut(&str, &[usize], f32) -> crate::Result<Tensor>;
/// Dropout in training, and the identity otherwise.
pub(super) type Noise<'a> = &'a mut dyn FnMut(Tensor) -> crate::Result<Tensor>;

struct Block {
    keep: Dense,
    value: Dense,
    mix: Dense,
}

/// Scores the labels of pairs of tokens, from both tokens and from features of the pair.
struct PairHead {
    sides: [Dense; 2],
    features: Tensor,
    layers: Vec<Dense>,
}

pub(super) struct Network {
    input: Dense,
    blocks: Vec<Block>,
    tags: Dense,
    arcs: [Dense; 2],
    arc_distances: Tensor,
    relations: PairHead,
    predicates: [Dense; 2],
    predicate_features: Tensor,
    senses: Dense,
    sense_features: Tensor,
    roles: PairHead,
}

struct Builder<'a>(Source<'a>);

impl Builder<'_> {
    fn dense(
        &mut self,
        name: &str,
        [inputs, outputs]: [usize; 2],
        activation: Activation,
    ) -> crate::Result<Dense> {
        let bound = (inputs as f32).sqrt().recip();
        let weight = self.0(&format!("{name}.weight"), &[outputs, inputs], bound)?;
        Ok(Dense { weight, bias: self.0(&format!("{name}.bias"), &[outputs], bound)?, activation })
    }

    fn linear(&mut self, name: &str, shape: [usize; 2]) -> crate::Result<Dense> {
        self.dense(name, shape, Activation::None)
    }

    fn table(&mut self, name: &str, rows: usize, width: usize) -> crate::Result<Tensor> {
        self.0(&format!("{name}.features"), &[rows.max(1), width], 0.02)
    }

    fn sides(&mut self, name: &str, width: usize) -> crate::Result<[Dense; 2]> {
        let mut side = |side| self.linear(&format!("{name}.{side}"), [TRUNK, width]);
        Ok([side("first")?, side("second")?])
    }

    fn pair_head(
        &mut self,
        name: &str,
        features: usize,
        widths: &[usize],
    ) -> crate::Result<PairHead> {
        let layers = (1..widths.len()).map(|layer| {
            let activation =
                if layer + 1 < widths.len() { Activation::Relu } else { Activation::None };
            self.dense(&format!("{name}.{layer}"), [widths[layer - 1], widths[layer]], activation)
        });
        Ok(PairHead {
            layers: layers.collect::<crate::Result<_>>()?,
            sides: self.sides(name, widths[0])?,
            features: self.table(name, features, widths[0])?,
        })
    }
}

impl PairHead {
    fn scores(
        &self,
        [first, second]: [&Tensor; 2],
        pairs: Pairs,
        features: Bags,
    ) -> Result<Tensor> {
        let pairs = pairs.apply(&self.sides[0].forward(first)?, &self.sides[1].forward(second)?)?;
        let hidden = features.apply(&pairs, &self.features)?.relu()?;
        self.layers.iter().try_fold(hidden, |hidden, layer| layer.forward(&hidden))
    }
}

fn select(rows: &Tensor, places: &[usize]) -> Result<Tensor> {
    rows.index_select(&Tensor::from_iter(places.iter().map(|&p| p as u32), rows.device())?, 0)
}

impl Network {
    pub fn new(labels: &Labels, source: Source) -> crate::Result<Self> {
        let mut new = Builder(source);
        let block = |index| {
            Ok(Block {
                keep: new.linear(&format!("block.{index}.keep"), [TRUNK, TRUNK])?,
                value: new.linear(&format!("block.{index}.value"), [TRUNK, TRUNK])?,
                mix: new.dense(
                    &format!("block.{index}.mix"),
                    [2 * TRUNK, TRUNK],
                    Activation::Relu,
                )?,
            })
        };
        let roles = [ROLE, ROLE_HIDDEN, labels.roles.len()];
        Ok(Self {
            blocks: (0..BLOCKS).map(block).collect::<crate::Result<_>>()?,
            input: new.linear("input", [labels.mean.len(), TRUNK])?,
            tags: new.linear("tags", [TRUNK, labels.tags.len()])?,
            arcs: new.sides("arcs", ARC)?,
            arc_distances: new.table("arcs", DISTANCES, ARC)?,
            relations: new.pair_head(
                "relations",
                DISTANCES,
                &[RELATION, labels.relations.len()],
            )?,
            predicates: [
                new.linear("predicates.0", [TRUNK, PREDICATE])?,
                new.linear("predicates.1", [PREDICATE, 2])?,
            ],
            predicate_features: new.table(
                "predicates",
                labels.predicate_features.len(),
                PREDICATE,
            )?,
            senses: new.linear("senses", [TRUNK, SENSE])?,
            sense_features: new.table("senses", labels.sense_features.len(), SENSE)?,
            roles: new.pair_head("roles", labels.role_features.len(), &roles)?,
        })
    }

    /// What the scorers read, `[tokens, TRUNK]`, from the standardised vectors of the encoder.
    pub fn trunk(
        &self,
        inputs: &Tensor,
        rows: &[Range<usize>],
        noise: Noise,
    ) -> crate::Result<Tensor> {
        let mut hidden = self.input.forward(inputs)?;
        for Block { keep, value, mix } in &self.blocks {
            let own = noise(hidden.clone())?;
            let context = Scan(rows.to_vec()).apply(&keep.forward(&own)?, &value.forward(&own)?)?;
            hidden = (hidden + mix.forward(&Tensor::cat(&[own, context], 1)?)?)?;
        }
        noise(hidden)
    }

    /// `[tokens, tags]`
    pub fn tags(&self, trunk: &Tensor) -> Result<Tensor> {
        self.tags.forward(trunk)
    }

    /// For each token, the score of each token of its sentence as its head. A root is its own head.
    pub fn arcs(&self, trunk: &Tensor, rows: &[Range<usize>]) -> Result<Tensor> {
        let square = |rows: &Range<usize>| {
            let heads = rows.clone();
            rows.clone().flat_map(move |token| heads.clone().map(move |head| [token, head]))
        };
        let pairs: Vec<[usize; 2]> = rows.iter().flat_map(square).collect();
        let distances = pairs.iter().map(|&[token, head]| [token, distance(token, head)]).collect();
        let [tokens, heads] = [self.arcs[0].forward(trunk)?, self.arcs[1].forward(trunk)?];
        Dots(pairs).apply(&tokens, &heads)? + Dots(distances).apply(&tokens, &self.arc_distances)?
    }

    /// `[tokens, relations]`, given the row of each token's head.
    pub fn relations(&self, trunk: &Tensor, heads: &[usize]) -> Result<Tensor> {
        let pairs: Vec<[usize; 2]> = (0..).zip(heads).map(|(token, &head)| [token, head]).collect();
        let distances = pairs.iter().map(|&[token, head]| vec![distance(token, head)]).collect();
        self.relations.scores([trunk, trunk], Pairs(pairs), Bags(distances))
    }

    /// `[tokens, 2]`: no predicate, and a predicate.
    pub fn predicates(&self, trunk: &Tensor, features: Bags) -> Result<Tensor> {
        let hidden =
            features.apply(&self.predicates[0].forward(trunk)?, &self.predicate_features)?;
        self.predicates[1].forward(&hidden.relu()?)
    }

    /// A score for each candidate sense, given the row of its token and its features.
    pub fn senses(&self, trunk: &Tensor, tokens: &[usize], features: Bags) -> Result<Tensor> {
        let zeros = Tensor::zeros((tokens.len(), SENSE), trunk.dtype(), trunk.device())?;
        let pairs = (0..).zip(tokens).map(|(sense, &token)| [token, sense]).collect();
        Dots(pairs)
            .apply(&self.senses.forward(trunk)?, &features.apply(&zeros, &self.sense_features)?)
    }

    /// `[pairs, roles]`. A pair is a place in `predicates`, which lists rows, and a token's row.
    pub fn roles(
        &self,
        trunk: &Tensor,
        predicates: &[usize],
        pairs: Pairs,
        features: Bags,
    ) -> Result<Tensor> {
        self.roles.scores([&select(trunk, predicates)?, trunk], pairs, features)
    }
}
