//! Saving and loading a [`Model`].

use std::path::Path;

use candle_core::{DType, Device};
use serde::{Deserialize, Serialize};
use train_kit::{Checkpoint, Dense, EncoderId, Format, Parameters};

use crate::model::build_projection;
use crate::{CustomHead, Error, Model, ModelConfig, Result};

const FORMAT: Format = Format { name: "fsl-heads", version: 1 };

/// The `info` of a checkpoint.
#[derive(Serialize, Deserialize)]
struct Info {
    #[serde(flatten)]
    config: ModelConfig,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    custom_head: Option<String>,
}

fn read_checkpoint(path: &Path, encoder: &EncoderId) -> Result<Checkpoint<Info>> {
    let checkpoint = FORMAT.load(path)?;
    checkpoint.require_encoder(encoder)?;
    Ok(checkpoint)
}

impl Model {
    /// Reads a checkpoint of a built-in head, which must have been trained on `encoder`.
    pub fn load(path: impl AsRef<Path>, encoder: &EncoderId, device: &Device) -> Result<Self> {
        Self::load_with_head(path, encoder, None, device)
    }

    /// Like [`Self::load`]. `custom_head` must have the name that the checkpoint records, and is
    /// `None` for a built-in head.
    pub fn load_with_head(
        path: impl AsRef<Path>,
        encoder: &EncoderId,
        custom_head: Option<&CustomHead>,
        device: &Device,
    ) -> Result<Self> {
        let checkpoint = read_checkpoint(path.as_ref(), encoder)?;
        let names = [checkpoint.info.custom_head.as_deref(), custom_head.map(CustomHead::name)];
        if names[0] != names[1] {
            let [stored, given] = names.map(|name| match name {
                Some(name) => format!("the custom head {name:?}"),
                None => "a built-in head".to_owned(),
            });
            return Err(Error::WrongHead { path: path.as_ref().into(), stored, given });
        }
        let model = Self::with_head(checkpoint.info.config, custom_head, 0, DType::F32, device)?;
        model.parameters().restore(&checkpoint)?;
        Ok(model)
    }

    /// Reads only the projection of a checkpoint, which needs no constructor for a custom head.
    pub fn load_projection(
        path: impl AsRef<Path>,
        encoder: &EncoderId,
        device: &Device,
    ) -> Result<Dense> {
        let checkpoint = read_checkpoint(path.as_ref(), encoder)?;
        checkpoint.info.config.validate()?;
        let mut parameters = Parameters::new(0, DType::F32, device);
        let projection = build_projection(&mut parameters, &checkpoint.info.config)?;
        parameters.restore(&checkpoint)?;
        Ok(projection.detach())
    }

    /// The encoder that a checkpoint was trained on.
    pub fn encoder_of(path: impl AsRef<Path>) -> Result<EncoderId> {
        Ok(FORMAT.load::<Info>(path.as_ref())?.encoder)
    }

    /// Writes a safetensors checkpoint with the settings and the name of `encoder`.
    pub fn save(&self, path: impl AsRef<Path>, encoder: &EncoderId) -> Result<()> {
        let info = Info { config: *self.config(), custom_head: self.custom_head_name.clone() };
        Ok(FORMAT.save(path.as_ref(), encoder, &info, self.parameters().snapshot()?)?)
    }
}
