use std::fmt;
use std::sync::Arc;

use train_kit::Parameters;

use crate::{Head, ModelConfig, Result};

type Constructor = dyn Fn(&mut Parameters, &ModelConfig) -> Result<Box<dyn Head>> + Send + Sync;

/// The name and the constructor of a [`Head`] that is defined in another crate.
///
/// Checkpoints and runs identify the head by its name alone, so the name must include any
/// hyperparameter that changes its results.
#[derive(Clone)]
pub struct CustomHead {
    name: String,
    constructor: Arc<Constructor>,
}

impl CustomHead {
    /// `constructor` is called once for each model. The tensors that it adds to the [`Parameters`]
    /// are seeded, trained and saved with the model.
    pub fn new<H: Head + 'static>(
        name: impl Into<String>,
        constructor: impl Fn(&mut Parameters, &ModelConfig) -> Result<H> + Send + Sync + 'static,
    ) -> Self {
        let constructor: Arc<Constructor> =
            Arc::new(move |parameters, config| Ok(Box::new(constructor(parameters, config)?)));
        Self { name: name.into(), constructor }
    }

    /// The name that checkpoints record.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn build_head(
        &self,
        parameters: &mut Parameters,
        config: &ModelConfig,
    ) -> Result<Box<dyn Head>> {
        (self.constructor)(parameters, config)
    }
}

impl fmt::Debug for CustomHead {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("CustomHead").field("name", &self.name).finish_non_exhaustive()
    }
}
