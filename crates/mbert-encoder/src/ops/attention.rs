//! Self-attention on the CPU, forward and backward. The backward pass computes the attention weights
//! again, so that nothing quadratic in a sequence's length is kept.

use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::Softmax;

use super::linear::{matrix, product};
use super::{Pass, scale};
use crate::Result;

/// One head of one sequence.
struct Head<'a> {
    /// Its first column within a query, a key or a value.
    column: usize,
    query: Matrix<'a, f32>,
    key: Matrix<'a, f32>,
    value: Matrix<'a, f32>,
    /// `[len, len]`, before dropout.
    weights: &'a mut [f32],
    mask: Option<&'a [f32]>,
    len: usize,
    size: usize,
}

impl Head<'_> {
    /// Writes `alpha · a · b` into this head's columns of `out`, moved right by `offset`.
    fn write(
        &self,
        out: &mut [f32],
        offset: usize,
        a: Matrix<f32>,
        b: Matrix<f32>,
        alpha: f32,
    ) -> Result<()> {
        let mut values = vec![0.0; self.len * self.size];
        product(&mut values, a, b, [alpha, 0.0])?;
        for (row, values) in
            out.chunks_exact_mut(out.len() / self.len).zip(values.chunks_exact(self.size))
        {
            row[offset + self.column..][..self.size].copy_from_slice(values);
        }
        Ok(())
    }

    fn square<'s>(&self, values: &'s [f32]) -> Result<Matrix<'s, f32>> {
        matrix(values, [self.len; 2], self.len)
    }
}

/// Calls `job` for each head of each sequence, with the sequence's first row and its rows of `out`.
fn for_heads(
    qkv: &[f32],
    out: &mut [f32],
    pass: &Pass,
    site: usize,
    job: impl Fn(Head, usize, &mut [f32]) -> Result<()> + Sync,
) -> Result<()> {
    let (width, size) = (pass.width, pass.width / pass.heads);
    let (out_width, mut rest, mut row) = (out.len() / (qkv.len() / (3 * width)), out, 0);
    let mut sequences = Vec::new();
    for &len in &pass.lengths {
        sequences.extend(rest.split_off_mut(..len * out_width).map(|out| (row, len, out)));
        row += len;
    }
    sequences.into_par_iter().enumerate().try_for_each(|(sequence, (row, len, out))| {
        let (masks, mut weights) = (pass.attention_mask(site, sequence)?, vec![0.0; len * len]);
        (0..pass.heads).try_for_each(|head| {
            let part = |which: usize| {
                matrix(&qkv[(3 * row + which) * width + head * size..], [len, size], 3 * width)
            };
            let (query, key, value) = (part(0)?, part(1)?, part(2)?);
            product(&mut weights, query, key.transposed(), [(size as f32).sqrt().recip(), 0.0])?;
            for row in weights.chunks_exact_mut(len) {
                Softmax::new_mut(row).dispatch();
            }
            let mask = masks.as_ref().map(|masks| &masks[head * len * len..][..len * len]);
            job(
                Head {
                    column: head * size,
                    query,
                    key,
                    value,
                    weights: &mut weights,
                    mask,
                    len,
                    size,
                },
                row,
                out,
            )
        })
    })
}

pub fn forward(qkv: &[f32], context: &mut [f32], pass: &Pass, site: usize) -> Result<()> {
    for_heads(qkv, context, pass, site, |head, _, context| {
        scale(head.weights, head.mask);
        head.write(context, 0, head.square(head.weights)?, head.value, 1.0)
    })
}

/// Writes the gradient to `qkv`, given that to the context.
pub fn backward(
    qkv: &[f32],
    upstream: &[f32],
    out: &mut [f32],
    pass: &Pass,
    site: usize,
) -> Result<()> {
    for_heads(qkv, out, pass, site, |head, row, out| {
        let upstream =
            matrix(&upstream[row * pass.width + head.column..], [head.len, head.size], pass.width)?;
        let mut scores = vec![0.0; head.len * head.len];
        product(&mut scores, upstream, head.value.transposed(), [1.0, 0.0])?;
        scale(&mut scores, head.mask);
        for (scores, weights) in
            scores.chunks_exact_mut(head.len).zip(head.weights.chunks_exact(head.len))
        {
            let mean: f32 = scores.iter().zip(weights).map(|(score, weight)| score * weight).sum();
            scores
                .iter_mut()
                .zip(weights)
                .for_each(|(score, weight)| *score = weight * (*score - mean));
        }
        scale(head.weights, head.mask);
        let (scores, alpha) = (head.square(&scores)?, (head.size as f32).sqrt().recip());
        head.write(out, 0, scores, head.key, alpha)?;
        head.write(out, pass.width, scores.transposed(), head.query, alpha)?;
        head.write(out, 2 * pass.width, head.square(head.weights)?.transposed(), upstream, 1.0)
    })
}
