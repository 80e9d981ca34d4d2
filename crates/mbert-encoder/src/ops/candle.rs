//! The ops in candle's own, for any device. Its fused layer norm and softmax have no backward pass,
//! so both are spelt out. They keep to what CUDA and Metal both have: `f32` and `u32`, contiguous
//! input to `index_select`, contiguous or transposed input to `matmul`, and no infinities.

use candle_core::backprop::GradStore;
use candle_core::{D, Device, Tensor};

use super::padding::{Group, Padding};
use super::{Affine, Backward, Before, CHUNK_ROWS, Linear, Ops, Pass};
use crate::{Error, Result};

pub struct Candle {
    device: Device,
    pass: Pass,
    padding: Padding,
    record: bool,
}

impl Candle {
    /// Without `record`, each activation is freed as soon as it is used.
    pub fn new(device: &Device, pass: Pass, record: bool) -> Result<Self> {
        let padding = Padding::new(&pass.lengths, device)?;
        Ok(Self { device: device.clone(), pass, padding, record })
    }

    /// The tensors of `affine`, cut from the graph unless it is needed.
    fn tensors(&self, affine: &Affine) -> [Tensor; 2] {
        [&affine.weight, &affine.bias]
            .map(|tensor| if self.record { tensor.clone() } else { tensor.detach() })
    }

    /// The dropout masks of a group, padded to `[sequences, heads, longest, longest]`.
    fn attention_masks(&self, group: &Group, site: usize) -> Result<Option<Tensor>> {
        let mut masks = Vec::new();
        for &sequence in &group.sequences {
            let Some(mask) = self.pass.attention_mask(site, sequence)? else { return Ok(None) };
            let len = self.pass.lengths[sequence];
            let mask = Tensor::from_vec(mask, (self.pass.heads, len, len), &Device::Cpu)?;
            let missing = group.longest - len;
            masks.push(mask.pad_with_zeros(1, 0, missing)?.pad_with_zeros(2, 0, missing)?);
        }
        Ok(Some(Tensor::stack(&masks, 0)?.to_device(&self.device)?))
    }

    /// Attention in one group, as a batched product: `[sequences * longest, width]`.
    fn attend_in(&self, group: &Group, qkv: &Tensor, site: usize) -> Result<Tensor> {
        let Pass { width, heads, .. } = self.pass;
        let shape = (group.sequences.len(), group.longest, 3 * heads, width / heads);
        let padded = qkv.index_select(&group.rows, 0)?.reshape(shape)?;
        let part =
            |which: usize| padded.narrow(2, which * heads, heads)?.transpose(1, 2)?.contiguous();
        let scores = (part(0)?.matmul(&part(1)?.t()?)? / ((width / heads) as f64).sqrt())?
            .broadcast_add(&group.penalties)?;
        let odds = scores.broadcast_sub(&scores.detach().max_keepdim(D::Minus1)?)?.exp()?;
        let mut weights = odds.broadcast_div(&odds.sum_keepdim(D::Minus1)?)?;
        if let Some(masks) = self.attention_masks(group, site)? {
            weights = (weights * masks)?;
        }
        Ok(weights.matmul(&part(2)?)?.transpose(1, 2)?.reshape(((), width))?)
    }
}

impl<'a> Ops<'a> for Candle {
    type Rows = Tensor;

    fn input(&mut self, values: &[f32]) -> Result<Tensor> {
        Ok(Tensor::from_slice(values, ((), self.pass.width), &self.device)?)
    }

    fn linear(&mut self, layer: &Linear, before: Before, input: Tensor) -> Result<Tensor> {
        let Linear::Tensors(affine) = layer else {
            return Err(Error::compute("the weights were packed for the CPU"));
        };
        let ([weight, bias], input) =
            (self.tensors(affine), if before == Before::Gelu { input.gelu_erf()? } else { input });
        Ok(input.matmul(&weight.t()?)?.broadcast_add(&bias)?)
    }

    fn attend(&mut self, qkv: Tensor, site: usize) -> Result<Tensor> {
        let groups = self.padding.groups.iter().map(|group| self.attend_in(group, &qkv, site));
        let padded = Tensor::cat(&groups.collect::<Result<Vec<_>>>()?, 0)?;
        Ok(padded.index_select(&self.padding.places, 0)?)
    }

    fn add_norm(
        &mut self,
        norm: &Affine,
        mut branch: Tensor,
        residual: Tensor,
        site: usize,
    ) -> Result<Tensor> {
        let (len, chunk) = (branch.elem_count(), CHUNK_ROWS * self.pass.width);
        let masks = (0..len.div_ceil(chunk))
            .map(|part| self.pass.hidden_mask(site, part, chunk.min(len - part * chunk)));
        if let Some(masks) = masks.collect::<Result<Option<Vec<_>>>>()? {
            branch = (&branch * Tensor::from_vec(masks.concat(), branch.shape(), &self.device)?)?;
        }
        let (sum, [weight, bias]) = ((branch + residual)?, self.tensors(norm));
        let centred = sum.broadcast_sub(&sum.mean_keepdim(1)?)?;
        let deviation =
            (centred.sqr()?.mean_keepdim(1)? + f64::from(self.pass.norm_epsilon))?.sqrt()?;
        Ok(centred.broadcast_div(&deviation)?.broadcast_mul(&weight)?.broadcast_add(&bias)?)
    }

    fn select(&mut self, input: Tensor, wanted: &[usize]) -> Result<Tensor> {
        let rows = Tensor::from_iter(wanted.iter().map(|&row| row as u32), &self.device)?;
        Ok(input.index_select(&rows, 0)?)
    }

    fn finish(self, output: Tensor) -> Result<(Vec<f32>, Backward<'a>)> {
        let values = output.flatten_all()?.to_vec1()?;
        let backward = move |upstream: &[f32], weights: &mut GradStore| {
            let found = (&output * Tensor::from_slice(upstream, output.shape(), &self.device)?)?
                .sum_all()?
                .backward()?;
            for id in weights.get_ids().copied().collect::<Vec<_>>() {
                if let Some((sum, gradient)) = weights.get_id(id).zip(found.get_id(id)) {
                    weights.insert_id(id, (sum + gradient)?.detach());
                }
            }
            Ok(())
        };
        Ok((values, Box::new(backward)))
    }
}
