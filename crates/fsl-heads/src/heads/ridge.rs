use candle_core::{D, Tensor};
use train_kit::Product;

use crate::{Episodes, Head, Result};

/// The weight of the squared coefficients.
const PENALTY: f64 = 0.3;
/// Turns fitted values, which lie near 0 and 1, into logits.
pub(super) const SCALE: f64 = 12.0;

/// Ridge regression from the support to its classes, solved in each episode (after Bertinetto et
/// al., 2019).
///
/// Vectors are centred on the support's mean and scaled to length 1, and the fit has an intercept.
/// Unlike a prototype, it discounts what the classes have in common.
#[derive(Clone, Copy, Debug)]
pub struct Ridge;

impl Head for Ridge {
    fn is_transductive(&self) -> bool {
        false
    }

    fn logits(&self, episodes: &Episodes) -> Result<Tensor> {
        logits(&kernel(episodes)?, &episodes.membership)
    }
}

/// `[episodes, items, items]`: one plus the cosines of the centred support, then queries.
pub(super) fn kernel(episodes: &Episodes) -> Result<Tensor> {
    let (support, all) = (&episodes.support, episodes.items()?);
    let ((count, shots, _), items) = (support.dims3()?, all.dim(1)?);
    // A product, since candle's backward pass of a broadcast is much slower.
    let shares = (Tensor::ones((count, items, shots), all.dtype(), all.device())? / shots as f64)?;
    let centred = (all - shares.times(support)?)?;
    let products = centred.times(&centred.t()?)?;
    let squares = products.broadcast_mul(&identity(&products)?)?.sum_keepdim(D::Minus1)?;
    let scales = (squares + 1e-12)?.sqrt()?.recip()?;
    Ok(((products * scales.times(&scales.t()?)?)? + 1.0)?)
}

/// The queries' logits, from the [`kernel`] and the support's classes.
pub(super) fn logits(kernel: &Tensor, membership: &Tensor) -> Result<Tensor> {
    let (shots, items) = (membership.dim(1)?, kernel.dim(1)?);
    let to_support = kernel.narrow(2, 0, shots)?;
    let coefficients = penalised_inverse(&to_support.narrow(1, 0, shots)?)?.times(membership)?;
    Ok((to_support.narrow(1, shots, items - shots)?.contiguous()?.times(&coefficients)? * SCALE)?)
}

/// The identity of the size of `matrices`.
pub(super) fn identity(matrices: &Tensor) -> Result<Tensor> {
    Ok(Tensor::eye(matrices.dim(D::Minus1)?, matrices.dtype(), matrices.device())?)
}

/// The inverse of `kernel + PENALTY · I` by Newton's iteration, which needs only products and so runs
/// on every device.
pub(super) fn penalised_inverse(kernel: &Tensor) -> Result<Tensor> {
    let eye = identity(kernel)?.broadcast_as(kernel.shape())?.contiguous()?;
    let (matrix, two) = ((kernel + (&eye * PENALTY)?)?, (&eye * 2.0)?);
    let improve =
        |inverse: &Tensor, matrix: &Tensor| inverse.times(&(&two - matrix.times(inverse)?)?);

    // The eigenvalues of `matrix · inverse` lie within `spread` of 1. Each step squares that, and a
    // rescaling centres them again.
    let greatest = 2.0 * kernel.dim(D::Minus1)? as f64 + PENALTY;
    let (mut spread, fixed) = ((greatest - PENALTY) / (greatest + PENALTY), matrix.detach());
    let mut inverse = (eye * (2.0 / (greatest + PENALTY)))?;
    let enough = if kernel.dtype().size_in_bytes() == 8 { 1e-12 } else { 1e-5 };
    while spread > enough {
        let centre = 1.0 - spread * spread / 2.0;
        inverse = (improve(&inverse, &fixed)? / centre)?;
        spread = (1.0 - centre) / centre;
    }
    // At the solution, the derivative of one step is that of the inverse.
    Ok(improve(&inverse, &matrix)?)
}
