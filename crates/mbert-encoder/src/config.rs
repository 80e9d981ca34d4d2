//! A checkpoint's `config.json`, and the choice of layer.

use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Result};

/// The layer whose output is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    /// The top one.
    Last,
    /// Two thirds of the way up: layer 8 of 12. It transfers between languages better than the top.
    TwoThirds,
    /// Halfway up: layer 6 of 12.
    Half,
    /// By number; 0 is the embeddings.
    At(usize),
}

impl FromStr for Layer {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match text {
            "last" => Ok(Self::Last),
            "half" => Ok(Self::Half),
            "two-thirds" => Ok(Self::TwoThirds),
            _ => text
                .parse()
                .map(Self::At)
                .map_err(|_| format!("{text:?} is not a number, `last`, `two-thirds` or `half`")),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Config {
    model_type: String,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub max_position_embeddings: usize,
    pub type_vocab_size: usize,
    layer_norm_eps: Option<f32>,
    pad_token_id: Option<usize>,
    hidden_dropout_prob: Option<f64>,
    attention_probs_dropout_prob: Option<f64>,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(Error::file(path))?;
        let json: Value = serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
            .map_err(Error::damaged(path))?;
        let require = |key: &'static str, holds: bool, supported| {
            if holds {
                Ok(())
            } else {
                Err(Error::Unsupported {
                    path: path.into(),
                    key,
                    found: json[key].to_string(),
                    supported,
                })
            }
        };
        let is = |key: &str, default: Value| json[key].is_null() || json[key] == default;
        require(
            "model_type",
            json["model_type"] == "bert" || json["model_type"] == "xlm-roberta",
            "\"bert\" or \"xlm-roberta\"",
        )?;
        require("hidden_act", is("hidden_act", "gelu".into()), "\"gelu\"")?;
        require(
            "position_embedding_type",
            is("position_embedding_type", "absolute".into()),
            "\"absolute\"",
        )?;
        require("is_decoder", is("is_decoder", false.into()), "false")?;

        let config = Self::deserialize(&json).map_err(Error::file(path))?;
        let (width, heads) = (config.hidden_size, config.num_attention_heads);
        require(
            "num_attention_heads",
            width > 0 && width.is_multiple_of(heads),
            "a divisor of `hidden_size`",
        )?;
        require("max_position_embeddings", config.max_pieces() >= 8, "8 or more")?;
        require("type_vocab_size", config.type_vocab_size > 0, "1 or more")?;
        for (key, size) in [("hidden_size", width), ("intermediate_size", config.intermediate_size)]
        {
            require(key, (1..=65_536).contains(&size), "from 1 to 65536")?;
        }
        require("num_hidden_layers", config.num_hidden_layers <= 1000, "up to 1000")?;
        Ok(config)
    }

    pub fn layer(&self, layer: Layer) -> Result<usize> {
        let last = self.num_hidden_layers;
        match layer {
            Layer::Last => Ok(last),
            Layer::Half => Ok(last.div_ceil(2)),
            Layer::TwoThirds => Ok((2 * last).div_ceil(3)),
            Layer::At(layer) if layer <= last => Ok(layer),
            Layer::At(layer) => Err(Error::NoSuchLayer { layer, last }),
        }
    }

    /// The position of a sequence's first piece. XLM-R counts on from its padding id.
    pub fn first_position(&self) -> usize {
        if self.model_type == "bert" { 0 } else { self.pad_token_id.unwrap_or(1).saturating_add(1) }
    }

    /// The longest sequence, with its control tokens.
    pub fn max_pieces(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position())
    }

    /// The rates of the hidden dropout and of the attention's.
    pub fn dropout(&self) -> [f64; 2] {
        [self.hidden_dropout_prob, self.attention_probs_dropout_prob]
            .map(|rate| rate.unwrap_or(0.1))
    }

    pub fn norm_epsilon(&self) -> f32 {
        self.layer_norm_eps.unwrap_or(1e-12)
    }
}
