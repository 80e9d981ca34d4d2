//! The runs of a study.

use fsl_heads::HeadKind::{Custom, Matching, Prototypical, Relation, Ridge};
use fsl_heads::{LossWeights, Projection, Transport};

use crate::Preset::{self, Best, Default, Paper};
use crate::{Config, Schedule};

/// The one method that needs no run.
pub const LOOK_UP: &str = "look-up";

pub struct Setting {
    /// Also its folder's.
    pub name: &'static str,
    /// What it derives from.
    pub preset: Preset,
    pub config: Config,
}

/// With `has_custom_head`, two more settings have [`Custom`] as their head.
pub fn settings(paper: Config, has_custom_head: bool) -> Vec<Setting> {
    fn untrained(config: Config) -> Config {
        let schedule = Schedule { epochs: 0, ..config.schedule };
        Config {
            projection: Projection::Identity,
            width: None,
            schedule,
            ..config.with_head(Prototypical)
        }
    }
    fn relaxed(config: Config) -> Config {
        let relax = Some(config.transport.epsilon);
        Config { transport: Transport { relax, ..config.transport }, ..config }
    }
    fn losses(config: Config, change: fn(LossWeights) -> LossWeights) -> Config {
        Config { losses: change(config.losses), ..config }
    }
    type Change = fn(Config) -> Config;
    let all: [(_, _, Change); _] = [
        ("best", Best, |it| it),
        ("best-prototypes", Best, untrained),
        ("best-ridge", Best, |it| it.with_head(Ridge)),
        ("oted", Paper, |it| it),
        ("relation", Paper, |it| it.with_head(Relation)),
        ("matching", Paper, |it| it.with_head(Matching)),
        ("prototypical", Paper, |it| it.with_head(Prototypical)),
        ("relation-oted", Paper, |it| Config { head: Relation, ..it }),
        ("matching-oted", Paper, |it| Config { head: Matching, ..it }),
        ("prototypical-oted", Paper, |it| Config { head: Prototypical, ..it }),
        ("no-dist", Paper, |it| losses(it, |all| LossWeights { dist: 0.0, ..all })),
        ("no-cross", Paper, |it| losses(it, |all| LossWeights { cross: 0.0, ..all })),
        ("no-dist-cross", Paper, |it| {
            losses(it, |all| LossWeights { dist: 0.0, cross: 0.0, ..all })
        }),
        ("no-losses", Paper, |it| losses(it, |_| LossWeights::NONE)),
        ("paper-prototypes", Paper, untrained),
        ("paper-ridge", Paper, |it| it.with_head(Ridge)),
        ("default", Default, |it| it),
        ("default-prototypes", Default, untrained),
        ("default-relaxed", Default, relaxed),
    ];
    let setting = |(name, preset, change): (_, Preset, Change)| Setting {
        name,
        preset,
        config: change(preset.applied_to(paper)),
    };
    let custom: [(_, _, Change); _] = [
        ("custom", Paper, |config| config.with_head(Custom)),
        ("custom-oted", Paper, |config| Config { head: Custom, ..config }),
    ];
    all.into_iter().chain(custom.into_iter().filter(|_| has_custom_head)).map(setting).collect()
}
