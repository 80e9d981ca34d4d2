//! Named settings.

use fsl_heads::{HeadKind, Pooling, Projection, Transport};
use mbert_encoder::{LABSE, Layer, MBERT};
use serde::{Deserialize, Serialize};

use crate::{Config, Schedule};

/// An encoder, and the settings that go with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// OTED as its paper describes it.
    Paper,
    /// OTED on a layer two thirds of the way up, with normalised rows.
    Default,
    /// What scores highest on English development data: LaBSE's middle layer, a projection that
    /// starts as the identity, and the joint ridge head.
    Best,
}

impl Preset {
    /// The hub's name for its encoder.
    pub fn encoder(self) -> &'static str {
        if self == Self::Best { LABSE } else { MBERT }
    }

    /// Its settings.
    pub fn config(self) -> Config {
        self.applied_to(Config::paper())
    }

    /// `paper` with the settings in which this preset departs from the paper.
    pub(crate) fn applied_to(self, paper: Config) -> Config {
        match self {
            Self::Paper => paper,
            Self::Default => Config {
                layer: Layer::TwoThirds,
                transport: Transport { pooling: Pooling::Normalize, ..paper.transport },
                ..paper
            },
            Self::Best => Config {
                layer: Layer::Half,
                projection: Projection::Identity,
                width: None,
                schedule: Schedule { learning_rate: 1e-4, ..paper.schedule },
                ..Self::Default.applied_to(paper).with_head(HeadKind::JointRidge)
            },
        }
    }
}
