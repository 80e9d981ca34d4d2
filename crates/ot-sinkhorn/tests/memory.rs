//! Peak memory on large point clouds. It is a program of its own, so that no other test counts.
#![cfg(target_os = "linux")]

use candle_core::{Device, Result, Var};
use ot_sinkhorn::{Metric, Problem, Sinkhorn};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[test]
#[ignore = "slow"]
fn slow_clouds_of_twenty_thousand_points_need_under_300_megabytes() -> Result<()> {
    let cloud = |seed| {
        let values = ChaCha8Rng::seed_from_u64(seed).random_iter::<f32>().take(60_000);
        Var::from_vec(values.collect(), (20_000, 3), &Device::Cpu)
    };
    let (x, y) = (cloud(0)?, cloud(1)?);
    let solution =
        Sinkhorn::default().solve(&Problem::between(&x, &y, Metric::SquaredEuclidean)?)?;
    let gradients = solution.transport_cost()?.backward()?;
    assert!(solution.converged());

    // Moving both clouds together changes no cost.
    let (to_x, to_y) = (gradients.get(&x).unwrap(), gradients.get(&y).unwrap());
    let size = |tensor: candle_core::Tensor| tensor.abs()?.sum_all()?.to_scalar::<f32>();
    assert!(size((to_x + to_y)?.sum(0)?)? < 1e-3 * size(to_x.clone())?);

    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let kilobytes: u64 = peak.trim_end_matches("kB").trim().parse().unwrap();
    println!("peak {kilobytes} kB, {:?}", solution.reports());
    assert!(kilobytes < 300_000);
    Ok(())
}
