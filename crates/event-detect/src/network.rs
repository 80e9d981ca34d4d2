//! Small feed-forward networks, and their training loop.

use candle_core::{Device, Tensor};
use train_kit::{Activation, AdamW, Checkpoint, Dense, Parameters, Product};

use crate::Result;
use crate::weights::freeze_layer;

/// Dense layers with a ReLU between each two.
#[derive(Clone, Debug)]
pub struct Network {
    pub layers: Vec<Dense>,
}

impl Network {
    /// `sizes` starts with the input's, and ends with the output's.
    fn build(
        name: &str,
        sizes: &[usize],
        mut create_layer: impl FnMut(&str, usize, usize, Activation) -> train_kit::Result<Dense>,
    ) -> Result<Self> {
        let layers = sizes.array_windows().enumerate().map(|(index, &[input, output])| {
            let is_last = index + 2 == sizes.len();
            let activation = if is_last { Activation::None } else { Activation::Relu };
            create_layer(&format!("{name}.{index}"), input, output, activation)
        });
        Ok(Self { layers: layers.collect::<train_kit::Result<_>>()? })
    }

    /// Adds randomly initialized layers to `parameters`.
    pub fn new(name: &str, sizes: &[usize], parameters: &mut Parameters) -> Result<Self> {
        Self::build(name, sizes, |name, input, output, activation| {
            parameters.dense(name, input, output, activation)
        })
    }

    pub fn from_checkpoint<I>(
        name: &str,
        sizes: &[usize],
        checkpoint: &Checkpoint<I>,
    ) -> Result<Self> {
        Self::build(name, sizes, |name, input, output, activation| {
            checkpoint.dense(name, input, output, activation)
        })
    }

    pub fn to_tensors(&self, name: &str) -> impl Iterator<Item = (String, Tensor)> {
        let layers = self.layers.iter().enumerate();
        layers.flat_map(move |(index, layer)| layer.tensors(&format!("{name}.{index}")))
    }

    /// Applies [`freeze_layer`] to every layer.
    pub fn freeze(&self) -> Result<Self> {
        Ok(Self { layers: self.layers.iter().map(freeze_layer).collect::<Result<_>>()? })
    }

    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Ok(self.layers.iter().try_fold(input.clone(), |values, layer| layer.forward(&values))?)
    }
}

/// Converts row-major `values` to `[rows, column_count]`.
pub fn to_matrix(values: Vec<f32>, column_count: usize) -> Result<Tensor> {
    let row_count = values.len() / column_count;
    Ok(Tensor::from_vec(values, (row_count, column_count), &Device::Cpu)?)
}

/// Returns the values of `tensor` in row-major order.
pub fn to_values(tensor: &Tensor) -> Result<Vec<f32>> {
    Ok(tensor.flatten_all()?.to_vec1()?)
}

/// Returns the dot products of the row-major `vectors` with the rows of `matrix`, by vector.
pub fn multiply_rows(vectors: Vec<f32>, matrix: &Tensor) -> Result<Vec<f32>> {
    if vectors.is_empty() || matrix.elem_count() == 0 {
        return Ok(Vec::new());
    }
    to_values(&to_matrix(vectors, matrix.dim(1)?)?.times(&matrix.t()?)?)
}

/// Returns `ln(sigmoid(logit))` without overflow.
pub fn log_sigmoid(logit: f32) -> f32 {
    logit.min(0.0) - (-logit.abs()).exp().ln_1p()
}

/// Returns a scalar with the gradient of the weighted binary cross-entropy of `logits`.
///
/// `get_target` maps a row-major index to the label and the weight. The gradient is computed in one
/// pass, in place of a graph of eight elementwise ops.
pub fn compute_surrogate_loss(
    logits: &Tensor,
    get_target: impl Fn(usize) -> (bool, f32),
) -> Result<Tensor> {
    let gradients = to_values(logits)?.into_iter().enumerate().map(|(index, logit)| {
        let (label, weight) = get_target(index);
        weight * (type_names::math::sigmoid(logit) - f32::from(label))
    });
    let gradients = Tensor::from_vec(gradients.collect(), logits.shape(), &Device::Cpu)?;
    Ok((logits * gradients)?.sum_all()?)
}

/// The settings of [`minimize_loss`].
#[derive(Clone, Copy)]
pub struct Schedule {
    pub step_count: usize,
    /// The peak of a linear warm-up and a linear decay to 0.
    pub learning_rate: f64,
    pub weight_decay: f64,
}

/// Trains `parameters` with AdamW. `compute_loss` gets the step's index.
pub fn minimize_loss(
    parameters: &Parameters,
    Schedule { step_count, learning_rate, weight_decay }: Schedule,
    mut compute_loss: impl FnMut(usize) -> Result<Tensor>,
) -> Result<()> {
    const WARM_UP_STEPS: u64 = 20;
    let mut optimizer = AdamW::new(parameters, weight_decay);
    for step in 0..step_count {
        let decay = 1.0 - step as f64 / step_count as f64;
        let rate = learning_rate * train_kit::warm_up(step as u64, WARM_UP_STEPS) * decay;
        optimizer.step(&compute_loss(step)?.backward()?, rate)?;
    }
    Ok(())
}
