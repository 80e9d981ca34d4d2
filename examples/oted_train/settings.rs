//! The flags that each replace one setting of a preset.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use fsl_heads::{LossWeights, Pooling, Projection};
use mbert_encoder::Precision;
use oted::Config;

/// Parses one of `names` into the setting that has that name in metrics.json.
pub fn one_of<T: serde::de::DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names)
        .try_map(|name| serde_json::from_value(name.to_lowercase().into()))
}

/// Declares flags that each replace one field of the configuration.
macro_rules! settings {
    ($($(#[$meta:meta])* $flag:ident: $type:ty => $($field:ident).+,)*) => {
        #[derive(clap::Args)]
        pub struct Settings {
            /// Attaches OTED's three losses to a baseline, as in the paper's Table 3.
            #[arg(long)]
            oted_losses: bool,
            $($(#[$meta])* #[arg(long)] $flag: Option<$type>,)*
        }

        impl Settings {
            pub fn apply(&self, config: &mut Config) {
                if self.oted_losses {
                    config.losses = LossWeights::OTED;
                }
                if self.projection == Some(Projection::Identity) {
                    config.width = None;
                }
                $(if let Some(value) = self.$flag {
                    config.$($field).+ = value.into();
                })*
            }
        }
    };
}

settings! {
    /// The weight of L_ident; 0 removes it, and makes the marginals uniform.
    ident: f64 => losses.ident,
    /// The weight of L_dist; 0 removes it.
    dist: f64 => losses.dist,
    /// The weight of L_cross; 0 removes it.
    cross: f64 => losses.cross,
    /// Sinkhorn's epsilon, as a share of the mean distance.
    epsilon: f64 => transport.epsilon,
    /// Lets the queries depart from the support's class proportions; smaller is freer.
    relax: f64 => transport.relax,
    /// How the transport head turns the plan into probabilities.
    #[arg(value_parser = one_of::<Pooling>(&["normalize", "softmax"]))]
    pooling: Pooling => transport.pooling,
    /// Trains this many of the encoder's layers, from the one that is read downwards, or `all`.
    #[arg(value_parser = |text: &str| if text == "all" { Ok(1000) } else { text.parse::<usize>() })]
    tune_layers: usize => tune_layers,
    /// The learning rate of those layers.
    encoder_learning_rate: f64 => schedule.encoder_learning_rate,
    /// The arithmetic of the frozen layers and the head: `f32`, `int16`, or `auto` for the faster one on this CPU.
    precision: Precision => precision,
    /// Event types in an episode.
    ways: usize => shape.ways,
    /// Support items for each class.
    shots: usize => shape.shots,
    /// Queries for each class.
    queries: usize => shape.queries,
    /// Episodes for the development set and for each test set.
    episodes: usize => evaluation_episodes,
    /// The seed that draws those episodes.
    episode_seed: u64 => episode_seed,
    /// The layer before the head: random with `tanh`, or linear and starting as the `identity`.
    #[arg(value_parser = one_of::<Projection>(&["tanh", "identity"]))]
    projection: Projection => projection,
    /// The length of the projected vectors.
    width: usize => width,
    /// Epochs; 0 tests the untrained model.
    epochs: u64 => schedule.epochs,
    /// Batches in an epoch.
    steps_per_epoch: u64 => schedule.steps_per_epoch,
    /// The epochs over which the learning rate rises.
    warmup_epochs: u64 => schedule.warmup_epochs,
    /// Episodes in a batch.
    batch_size: usize => schedule.batch_size,
    /// AdamW's learning rate.
    learning_rate: f64 => schedule.learning_rate,
    /// AdamW's weight decay.
    weight_decay: f64 => schedule.weight_decay,
    /// Dropout before the projection.
    dropout: f64 => schedule.dropout,
}
