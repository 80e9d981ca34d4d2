//! Solves a batch of optimal transport problems from a NumPy archive, and times the solve.

#[path = "common/device.rs"]
mod device;
#[path = "common/input.rs"]
mod input;
#[path = "common/npz.rs"]
mod npz;
#[path = "common/npz_reader.rs"]
mod npz_reader;
#[path = "common/timing.rs"]
mod timing;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use candle_core::{DType, Device, Tensor};
use clap::Parser;
use file_kit::{Replace, check_output};
use ot_sinkhorn::{Epsilon, Metric, Problem, Sinkhorn, pairwise};

const ARRAY_NAMES: [&str; 6] = ["cost", "a", "b", "row_mask", "column_mask", "weights"];

/// Solves entropic optimal transport, and prints a JSON line with the report and the time.
#[derive(Parser)]
struct Args {
    /// An .npz file with `cost` [B,n,m], and optionally `a` [B,n] with `b` [B,m], `row_mask` [B,n]
    /// with `column_mask` [B,m], and `weights` [B,n,m]. Without it, a small problem is solved and its plan shown.
    problem: Option<PathBuf>,
    /// The weight of the entropy, in the units of the cost.
    #[arg(long, default_value_t = 0.1, allow_negative_numbers = true)]
    epsilon: f64,
    /// The larger L1 marginal error, over the total mass, at which a problem stops.
    #[arg(long, default_value_t = 1e-4, allow_negative_numbers = true)]
    tolerance: f64,
    /// The most passes over the matrix for one problem.
    #[arg(long, default_value_t = 10_000)]
    max_iterations: usize,
    /// How many cold solves the median time is taken over.
    #[arg(long, default_value = "1")]
    repeat: NonZeroUsize,
    /// An .npz file for `plan` and, given `weights`, the gradients of sum(plan * weights):
    /// `grad_cost`, `grad_a` and `grad_b`.
    #[arg(long)]
    out: Option<PathBuf>,
    /// Lets `--out` replace a file that this example did not write. The input is never replaced.
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    device: device::DeviceArgs,
}

fn read_arrays(args: &Args, device: &Device) -> Result<BTreeMap<String, Tensor>> {
    let Some(path) = &args.problem else {
        let bakeries = Tensor::new(&[[0f32, 0.], [1., 0.], [0., 1.]], &Device::Cpu)?;
        let cafes = Tensor::new(&[[0.1f32, 0.1], [0.9, 0.2], [0.2, 0.8], [1., 1.]], &Device::Cpu)?;
        return Ok([("cost".into(), pairwise(&bakeries, &cafes, Metric::Euclidean)?)].into());
    };
    let integer_dtype = if device.is_metal() { DType::F32 } else { DType::F64 };
    let (arrays, path) = (npz_reader::read_archive(path, integer_dtype)?, path.display());
    if let Some(name) = arrays.keys().find(|name| !ARRAY_NAMES.contains(&name.as_str())) {
        bail!("{path} has the unknown array {name:?}; expected only {ARRAY_NAMES:?}");
    }
    ensure!(arrays.contains_key("cost"), "{path} has no array `cost`");
    for [rows, columns] in [["a", "b"], ["row_mask", "column_mask"]] {
        let is_paired = arrays.contains_key(rows) == arrays.contains_key(columns);
        ensure!(is_paired, "{path} needs both or neither of `{rows}` and `{columns}`");
    }
    Ok(arrays)
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(path) = &args.out {
        let replace = Replace::WithSignature(b"plan.npy").or_overwrite(args.overwrite);
        check_output(path, replace, &args.problem)?;
    }
    let device = args.device.device()?;
    let mut arrays = read_arrays(&args, &device)?;
    for array in arrays.values_mut() {
        *array = array.to_device(&device)?;
    }
    let solver = Sinkhorn::new(Epsilon::Absolute(args.epsilon))
        .tolerance(args.tolerance)
        .max_iterations(args.max_iterations);

    let solve = || {
        let mut problem = Problem::new(&arrays["cost"])?;
        if let Some((a, b)) = arrays.get("a").zip(arrays.get("b")) {
            problem = problem.weights(a, b)?;
        }
        if let Some((rows, columns)) = arrays.get("row_mask").zip(arrays.get("column_mask")) {
            problem = problem.masks(rows, columns)?;
        }
        let solution = solver.solve(&problem)?;
        let gradients = arrays.get("weights").map(|w| solution.plan_gradients(w)).transpose()?;
        device.synchronize()?;
        Ok((solution, gradients))
    };
    if !device.is_cpu() {
        // The first call compiles the kernels.
        solve()?;
    }
    let (seconds, (solution, gradients)) = timing::median(args.repeat, solve)?;

    if let Some(path) = &args.out {
        let mut outputs = vec![("plan", solution.plan()?)];
        if let Some(found) = gradients {
            outputs.extend([("grad_cost", found.cost), ("grad_a", found.a), ("grad_b", found.b)]);
        }
        npz::write(path, &outputs)?;
    } else if args.problem.is_none() {
        input::say(format!("The plan from three bakeries to four cafes:\n{}", solution.plan()?));
    }
    let reports = solution.reports();
    let summary = serde_json::json!({
        "converged": solution.converged(),
        "median_ms": 1e3 * seconds,
        "problems": reports.len(),
        "max_error": reports.iter().map(|report| report.error).fold(0.0, f64::max),
        "max_iterations": reports.iter().map(|report| report.iterations).max(),
        "total_iterations": reports.iter().map(|report| report.iterations).sum::<usize>(),
    });
    input::print(format!("{summary}\n"))
}
