//! Problems a second through the candle API, with all checks on, to an L1 marginal error of 1e-4.
//! They are solved on the GPU if one is compiled in.

use std::hint::black_box;
use std::sync::LazyLock;

use candle_core::{D, Device, Result, Tensor, Var};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ot_sinkhorn::{Epsilon, Metric, Problem, Sinkhorn, pairwise};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

static DEVICE: LazyLock<Device> = LazyLock::new(|| match Device::cuda_if_available(0).unwrap() {
    Device::Cpu => Device::metal_if_available(0).unwrap(),
    gpu => gpu,
});

/// `value`, once the device has computed it.
fn finished<T>(value: T) -> T {
    DEVICE.synchronize().unwrap();
    value
}

fn normal(rng: &mut ChaCha8Rng, shape: &[usize]) -> Result<Tensor> {
    let values = rng.sample_iter::<f32, _>(StandardNormal).take(shape.iter().product());
    Tensor::from_vec(values.collect(), shape, &DEVICE)
}

/// Two clouds around the same six centres in 512 dimensions, like an episode's two sets.
fn clouds(rng: &mut ChaCha8Rng, batch: usize, n: usize) -> Result<[Tensor; 2]> {
    let classes = Tensor::from_iter((0..n as u32).map(|i| i % 6), &DEVICE)?;
    let centres = normal(rng, &[batch, 6, 512])?.index_select(&classes, 1)?;
    let mut cloud = || &centres + (normal(rng, &[batch, n, 512])? * 0.5)?;
    Ok([cloud()?, cloud()?])
}

/// The cost, scaled to a maximum of 1, both weights, and a gradient to the plan.
fn inputs(batch: usize, n: usize) -> Result<[Tensor; 4]> {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let [x, y] = clouds(rng, batch, n)?;
    let cost = pairwise(&x, &y, Metric::Euclidean)?;
    let cost = cost.broadcast_div(&cost.max_keepdim(2)?.max_keepdim(1)?)?;
    let mut weights = || {
        candle_nn::ops::softmax(&candle_nn::ops::sigmoid(&normal(rng, &[batch, n])?)?, D::Minus1)
    };
    Ok([cost, weights()?, weights()?, normal(rng, &[batch, n, n])?])
}

fn solve(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("sinkhorn");
    for (batch, n) in [(16, 30), (16, 60), (1024, 30), (64, 256), (1, 2048)] {
        let [cost, a, b, upstream] = inputs(batch, n).unwrap();
        let tracked = Var::from_tensor(&cost).unwrap();
        group.throughput(Throughput::Elements(batch as u64));
        for epsilon in [0.1, 0.01] {
            let solver = Sinkhorn::new(Epsilon::Absolute(epsilon));
            let solve = |cost: &Tensor| {
                let solution = solver
                    .solve(&Problem::new(black_box(cost)).unwrap().weights(&a, &b).unwrap())
                    .unwrap();
                assert!(solution.converged());
                solution
            };
            let id = |name: &str| BenchmarkId::new(name, format!("{batch}x{n}x{n}/{epsilon}"));
            group.bench_function(id("forward"), |bench| bench.iter(|| solve(&cost)));
            group.bench_function(id("forward_backward"), |bench| {
                bench.iter(|| finished(solve(&cost).plan_gradients(&upstream).unwrap()))
            });
            group.bench_function(id("autograd"), |bench| {
                bench.iter(|| {
                    (solve(&tracked).plan()? * &upstream)?.sum_all()?.backward().map(finished)
                })
            });
        }
    }
}

fn distances(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("pairwise");
    for (batch, n) in [(16, 30), (16, 60), (1, 1024)] {
        let points = clouds(&mut ChaCha8Rng::seed_from_u64(0), batch, n).unwrap();
        let [x, y] = points.map(|cloud| Var::from_tensor(&cloud).unwrap());
        let id = |name: &str| BenchmarkId::new(name, format!("{batch}x{n}x{n}x512"));
        let cost = || pairwise(black_box(&x), &y, Metric::Euclidean).unwrap();
        group.throughput(Throughput::Elements(batch as u64));
        group.bench_function(id("forward"), |bench| bench.iter(cost));
        group.bench_function(id("autograd"), |bench| {
            bench.iter(|| cost().sum_all()?.backward().map(finished))
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(std::time::Duration::from_millis(300))
        .measurement_time(std::time::Duration::from_secs(1));
    targets = solve, distances
}
criterion_main!(benches);
