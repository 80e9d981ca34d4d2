//! The ops on the CPU's kernels, with a tape for their backward passes.
//!
//! candle's autograd would allocate every weight's gradient twice for each batch. This tape adds
//! into gradients that live as long as the training does.

use std::rc::Rc;

use candle_core::backprop::GradStore;

use super::{Affine, Backward, Before, Linear, Ops, Pass, Pool, add, attention, linear, norm};
use crate::{Error, Result};
use train_kit::buffers::Buffer;

#[derive(Clone)]
pub struct Rows<'a> {
    values: Rc<Buffer<'a>>,
    /// The step of the tape that made them.
    source: Option<usize>,
}

/// The gradients that have reached the outputs of the tape's steps, and those of the weights.
struct Gradients<'a, 'b> {
    outputs: Vec<Option<Buffer<'a>>>,
    weights: &'b GradStore,
}

impl<'a> Gradients<'a, '_> {
    fn send(&mut self, source: Option<usize>, gradient: Buffer<'a>) {
        match source.map(|step| &mut self.outputs[step]) {
            Some(Some(sum)) => add(sum, &gradient),
            Some(empty) => *empty = Some(gradient),
            None => {}
        }
    }

    fn of(&self, Affine { weight, bias }: &Affine) -> Result<Affine> {
        let get = |tensor| {
            self.weights
                .get(tensor)
                .cloned()
                .ok_or_else(|| Error::compute("a frozen layer is on the tape"))
        };
        Ok(Affine { weight: get(weight)?, bias: get(bias)? })
    }
}

/// Takes the gradient to an op's output.
type Step<'a> = Box<dyn FnOnce(Buffer<'a>, &Pass, &mut Gradients<'a, '_>) -> Result<()> + 'a>;

pub struct Native<'a> {
    pool: &'a Pool,
    pass: Pass,
    tape: Option<Vec<Step<'a>>>,
}

impl<'a> Native<'a> {
    /// Without `record`, each activation is freed as soon as it is used.
    pub fn new(pool: &'a Pool, pass: Pass, record: bool) -> Self {
        Self { pool, pass, tape: record.then(Vec::new) }
    }

    fn output(
        &mut self,
        values: Buffer<'a>,
        step: impl FnOnce(Buffer<'a>, &Pass, &mut Gradients<'a, '_>) -> Result<()> + 'a,
    ) -> Result<Rows<'a>> {
        let source = self.tape.as_mut().map(|tape| {
            tape.push(Box::new(step));
            tape.len() - 1
        });
        Ok(Rows { values: Rc::new(values), source })
    }
}

impl<'a> Ops<'a> for Native<'a> {
    type Rows = Rows<'a>;

    fn input(&mut self, values: &[f32]) -> Result<Rows<'a>> {
        Ok(Rows { values: Rc::new(self.pool.copy(values)), source: None })
    }

    fn linear(
        &mut self,
        layer: &Linear,
        before: Before,
        Rows { mut values, source }: Rows<'a>,
    ) -> Result<Rows<'a>> {
        let (pool, (outputs, inputs)) = (self.pool, layer.shape()?);
        let kept = match layer {
            Linear::Tensors(layer) if self.tape.is_some() => Some((layer.clone(), values.clone())),
            _ => None,
        };
        if before == Before::Gelu {
            linear::gelu(Rc::<Buffer>::make_mut(&mut values));
        }
        let mut output = pool.take(values.len() / inputs * outputs);
        layer.forward(&values, &mut output, pool)?;
        self.output(output, move |upstream, _, gradients| {
            let Some((layer, mut input)) = kept else { return Ok(()) };
            if source.is_some() {
                let mut gradient = pool.take(input.len());
                linear::input_gradient(&layer, &upstream, &mut gradient)?;
                if before == Before::Gelu {
                    linear::gelu_backward(Rc::<Buffer>::make_mut(&mut input), &mut gradient);
                }
                gradients.send(source, gradient);
            }
            linear::add_weight_gradients(&gradients.of(&layer)?, &input, &upstream)
        })
    }

    fn attend(&mut self, qkv: Rows<'a>, site: usize) -> Result<Rows<'a>> {
        let (pool, mut context) = (self.pool, self.pool.take(qkv.values.len() / 3));
        attention::forward(&qkv.values, &mut context, &self.pass, site)?;
        self.output(context, move |upstream, pass, gradients| {
            let mut gradient = pool.take(qkv.values.len());
            attention::backward(&qkv.values, &upstream, &mut gradient, pass, site)?;
            gradients.send(qkv.source, gradient);
            Ok(())
        })
    }

    fn add_norm(
        &mut self,
        norm: &Affine,
        branch: Rows<'a>,
        residual: Rows<'a>,
        site: usize,
    ) -> Result<Rows<'a>> {
        let (mut sum, mut output) =
            (Rc::unwrap_or_clone(branch.values), self.pool.take(residual.values.len()));
        norm::forward(norm, &mut sum, &residual.values, &mut output, &self.pass, site)?;
        let (norm, sources) = (norm.clone(), [branch.source, residual.source]);
        self.output(output, move |mut gradient, pass, gradients| {
            norm::backward(&norm, &gradients.of(&norm)?, &mut sum, &mut gradient, pass, site)?;
            gradients.send(sources[0], sum);
            gradients.send(sources[1], gradient);
            Ok(())
        })
    }

    fn select(&mut self, Rows { values, source }: Rows<'a>, wanted: &[usize]) -> Result<Rows<'a>> {
        let (pool, width, len, wanted) =
            (self.pool, self.pass.width, values.len(), wanted.to_vec());
        let mut output = pool.take(wanted.len() * width);
        output
            .chunks_exact_mut(width)
            .zip(&wanted)
            .for_each(|(out, row)| out.copy_from_slice(&values[row * width..][..width]));
        self.output(output, move |upstream, _, gradients| {
            let mut gradient = pool.take(len);
            gradient.fill(0.0);
            upstream
                .chunks_exact(width)
                .zip(wanted)
                .for_each(|(upstream, row)| add(&mut gradient[row * width..], upstream));
            gradients.send(source, gradient);
            Ok(())
        })
    }

    fn finish(self, Rows { values, source }: Rows<'a>) -> Result<(Vec<f32>, Backward<'a>)> {
        let backward = move |upstream: &[f32], weights: &mut GradStore| {
            let tape = self.tape.unwrap_or_default();
            let mut gradients = Gradients { outputs: vec![None; tape.len()], weights };
            gradients.send(source, self.pool.copy(upstream));
            for step in tape.into_iter().rev() {
                if let Some(upstream) = gradients.outputs.pop().flatten() {
                    step(upstream, &self.pass, &mut gradients)?;
                }
            }
            Ok(())
        };
        Ok((values.to_vec(), Box::new(backward)))
    }
}
