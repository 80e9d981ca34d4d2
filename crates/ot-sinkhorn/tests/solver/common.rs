//! Helpers of all the tests.

use candle_core::{DType, Device, Tensor};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

pub(crate) use crate::devices::{device, has, on_every_device, on_gpu};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn values(tensor: &Tensor) -> Vec<f64> {
    let tensor = tensor.to_device(&Device::Cpu).unwrap();
    tensor.flatten_all().unwrap().to_dtype(DType::F64).unwrap().to_vec1().unwrap()
}

/// The numbers of nested JSON arrays; those that are not finite are written as strings.
pub fn numbers(json: &Value) -> Vec<f64> {
    match json {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::String(text) => vec![text.parse().unwrap()],
        number => vec![number.as_f64().unwrap()],
    }
}

/// `tensor` in another type on the test's device, which may lack the type that it had.
pub fn placed(tensor: &Tensor, dtype: DType) -> Tensor {
    let tensor = tensor.to_device(&Device::Cpu).unwrap().to_dtype(dtype).unwrap();
    tensor.to_device(&device()).unwrap()
}

pub fn single(tensor: Tensor) -> Tensor {
    placed(&tensor, DType::F32)
}

/// The result of `job` on the test's device in `f32`, then on the CPU's own code in `dtype`: a new
/// thread has no emulator.
pub fn both<R: Send>(
    inputs: &[Tensor],
    dtype: DType,
    job: impl Fn(&[Tensor]) -> R + Sync,
) -> [R; 2] {
    let inputs: Vec<Tensor> = inputs.iter().map(|input| placed(input, DType::F32)).collect();
    let on_cpu = || job(&inputs.iter().map(|input| placed(input, dtype)).collect::<Vec<_>>());
    [job(&inputs), std::thread::scope(|scope| scope.spawn(on_cpu).join().unwrap())]
}

pub fn tensor(json: &Value, dtype: DType) -> Tensor {
    let levels = std::iter::successors(json.as_array(), |items| items[0].as_array());
    let shape: Vec<usize> = levels.map(Vec::len).collect();
    placed(&Tensor::from_vec(numbers(json), shape, &Device::Cpu).unwrap(), dtype)
}

/// Values uniform in `low..high`, in the widest type of the test's device.
pub fn random(seed: u64, shape: &[usize], low: f64, high: f64) -> Tensor {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let values = (0..shape.iter().product()).map(|_| rng.random_range(low..high));
    let values = Tensor::from_vec(values.collect::<Vec<f64>>(), shape, &Device::Cpu).unwrap();
    placed(&values, if has(DType::F64) { DType::F64 } else { DType::F32 })
}

/// Positive weights that sum to 1 along the last axis.
pub fn histogram(seed: u64, shape: &[usize]) -> Tensor {
    let weights = random(seed, shape, 0.2, 1.0);
    weights.broadcast_div(&weights.sum_keepdim(shape.len() - 1).unwrap()).unwrap()
}

pub fn norm(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// Asserts that the Euclidean distance is at most `tolerance`.
#[track_caller]
pub fn assert_within(what: &str, found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let gap = norm(&found.iter().zip(expected).map(|(f, e)| f - e).collect::<Vec<_>>());
    let shown = found.len().min(8);
    assert!(
        gap <= tolerance,
        "{what}: off by {gap:e}, allowed {tolerance:e}\n{:?}\n{:?}",
        &found[..shown],
        &expected[..shown]
    );
}

/// Asserts that the distance is at most `share` of the expected values' norm.
#[track_caller]
pub fn assert_close(what: &str, found: &Tensor, expected: &Tensor, share: f64) {
    let expected = values(expected);
    assert_within(what, &values(found), &expected, share * norm(&expected).max(1e-3));
}

/// The larger L1 marginal error over the total mass, summed in `f64`.
pub fn marginal_error(plan: &[f64], a: &[f64], b: &[f64]) -> f64 {
    let rows = plan.chunks(b.len()).zip(a).map(|(row, a)| (row.iter().sum::<f64>() - a).abs());
    let column = |j: usize| plan[j..].iter().step_by(b.len()).sum::<f64>();
    let columns = b.iter().enumerate().map(|(j, b)| (column(j) - b).abs());
    rows.sum::<f64>().max(columns.sum()) / a.iter().sum::<f64>()
}
