//! Matrix products that are cheap to call.

use candle_core::backend::BackendStorage;
use candle_core::utils::{has_accelerate, has_mkl};
use candle_core::{CpuStorage, CustomOp2, DType, Layout, Result, Shape, Tensor};

/// `Tensor::matmul` for many small matrices. On Linux each call of candle's own reads `/proc/cpuinfo`
/// to count the cores, which takes longer than a small product, and the longer the more cores.
pub trait Product {
    /// `[..., m, k]` times `[..., k, n]`, differentiable in both.
    fn times(&self, right: &Tensor) -> Result<Tensor>;
}

impl Product for Tensor {
    fn times(&self, right: &Tensor) -> Result<Tensor> {
        let on_host = |it: &Tensor| it.device().is_cpu() && it.dtype() == DType::F32;
        if on_host(self) && on_host(right) && sizes(self.dims(), right.dims()).is_some() {
            self.apply_op2(right, Gemm)
        } else {
            self.matmul(right)
        }
    }
}

/// The batch, `m`, `k` and `n`, if they fit and are above 0, and candle has no BLAS to do better.
fn sizes(left: &[usize], right: &[usize]) -> Option<[usize; 4]> {
    let (sizes, fit) = match (left, right) {
        (&[m, k], &[inner, n]) => ([1, m, k, n], k == inner),
        (&[batch, m, k], &[other, inner, n]) => ([batch, m, k, n], [batch, k] == [other, inner]),
        _ => return None,
    };
    (fit && !sizes.contains(&0) && !has_mkl() && !has_accelerate()).then_some(sizes)
}

/// The product of the raw parts that a candle op is given.
pub(crate) fn multiply(
    left: (&CpuStorage, &Layout),
    right: (&CpuStorage, &Layout),
) -> Result<CpuStorage> {
    let Some([batch, m, k, n]) = sizes(left.1.dims(), right.1.dims()) else {
        let ((m, k), n) = (left.1.shape().dims2()?, right.1.dim(1)?);
        return left.0.matmul(right.0, (1, m, n, k), left.1, right.1);
    };
    let mut output = vec![0f32; batch * m * n];
    for (index, output) in output.chunks_exact_mut(m * n).enumerate() {
        let [a, b] = [left, right].map(|(storage, layout)| matrix(storage, layout, index));
        let ((a, [a_row, a_column]), (b, [b_row, b_column])) = (a?, b?);
        // SAFETY: `matrix` sliced each input up to its last entry, and `output` holds `m * n` values.
        unsafe {
            gemm::gemm(
                m,
                n,
                k,
                output.as_mut_ptr(),
                1,
                n as isize,
                false,
                a.as_ptr(),
                a_column,
                a_row,
                b.as_ptr(),
                b_column,
                b_row,
                0.0,
                1.0,
                false,
                false,
                false,
                gemm::Parallelism::Rayon(0),
            );
        }
    }
    Ok(CpuStorage::F32(output))
}

/// Matrix `index` of a batch, from its first entry to its last, and the steps between its rows and
/// between its columns.
fn matrix<'a>(
    storage: &'a CpuStorage,
    layout: &Layout,
    index: usize,
) -> Result<(&'a [f32], [isize; 2])> {
    let (dims, strides, axis) = (layout.dims(), layout.stride(), layout.dims().len() - 2);
    let last = (dims[axis] - 1) * strides[axis] + (dims[axis + 1] - 1) * strides[axis + 1];
    let values = &storage.as_slice()?[layout.start_offset() + index * strides[0]..][..=last];
    Ok((values, [strides[axis] as isize, strides[axis + 1] as isize]))
}

struct Gemm;

impl CustomOp2 for Gemm {
    fn name(&self) -> &'static str {
        "times"
    }

    fn cpu_fwd(
        &self,
        left: &CpuStorage,
        layout: &Layout,
        right: &CpuStorage,
        right_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let last = layout.dims().len() - 1;
        let shape = [&layout.dims()[..last], &right_layout.dims()[last..]].concat();
        Ok((multiply((left, layout), (right, right_layout))?, shape.into()))
    }

    fn bwd(
        &self,
        left: &Tensor,
        right: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let to_left = left.track_op().then(|| gradient.times(&right.detach().t()?));
        let to_right = right.track_op().then(|| left.detach().t()?.times(gradient));
        Ok((to_left.transpose()?, to_right.transpose()?))
    }
}
