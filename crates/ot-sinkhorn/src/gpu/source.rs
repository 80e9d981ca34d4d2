//! The text that a GPU's compiler gets: a prelude, the host's definitions, and the kernels.

use candle_core::DType;

use super::geometry::Limits;
use super::layout::{Header, Params, SIZES, Status, Task, codes};
use crate::real::Float;
use crate::{Metric, policy};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Cuda,
    Metal,
}

codes! {
    /// What is compiled together, when it is first used: the solver on each path, and the costs of points.
    Program {
        Resident = PROGRAM_RESIDENT,
        Streamed = PROGRAM_STREAMED,
        Tiled = PROGRAM_TILED,
        Points = PROGRAM_POINTS,
    }
}

impl Program {
    /// The names of its kernels.
    pub fn entries(self) -> &'static [&'static str] {
        match self {
            Self::Resident | Self::Streamed => &["solve", "gradient"],
            Self::Tiled => &["solve", "gradient", "solve_tile", "gradient_tile"],
            Self::Points => &["inspect", "distances", "pull_back"],
        }
    }
}

/// The files of `kernels/`, each marked so that a compiler's messages name it.
macro_rules! files {
    ($($name:literal),*) => {
        concat!($("#line 1 \"", $name, ".h\"\n", include_str!(concat!("../../kernels/", $name, ".h"))),*)
    };
}

/// The whole text of a program in `f32` or `f64`.
pub fn source(dialect: Dialect, program: Program, dtype: DType) -> String {
    let prelude = match dialect {
        Dialect::Cuda => files!("cuda"),
        Dialect::Metal => files!("metal"),
    };
    let numbers = match dtype {
        DType::F64 => numbers::<f64>("double", ""),
        _ => numbers::<f32>("float", "f"),
    };
    let kernels = match program {
        Program::Points => files!("points"),
        _ => files!(
            "problem", "sweeps", "hessian", "checks", "scale", "duals", "iterate", "backward",
            "paths"
        ),
    };
    let counts = counts(program, Limits::of(dialect, dtype).lanes);
    [prelude, &numbers, &counts, files!("context", "numbers"), kernels].concat()
}

/// The greatest cost, in epsilons, that the kernels tell from a greater one.
pub(super) fn largest<T: Float>() -> f64 {
    T::TINY.wide().recip()
}

fn numbers<T: Float>(name: &str, suffix: &str) -> String {
    let of_type = [
        ("REAL_MAX", T::max_value().wide()),
        ("REAL_MIN", T::min_positive_value().wide()),
        ("REAL_EPSILON", T::epsilon().wide()),
        ("MAX_EXPONENT", -T::min_positive_value().wide().log2().round()),
        ("LOG2_OF_E", std::f64::consts::LOG2_E),
        ("LOG2_FLUSH", T::LOG2_FLUSH.wide()),
        ("MASS_FLOOR", T::MASS_FLOOR.wide()),
        ("TINY", T::TINY.wide()),
        ("LARGEST", largest::<T>()),
    ];
    let define = |(name, value): &(&str, f64)| format!("#define {name} ({value:e}{suffix})\n");
    let definitions: String = of_type.iter().chain(policy::NUMBERS).map(define).collect();
    format!("typedef {name} real;\n{definitions}")
}

fn counts(program: Program, lanes: usize) -> String {
    let own = [
        ("PROGRAM", program as usize),
        ("MAX_LANES", lanes),
        ("METRIC_EUCLIDEAN", Metric::Euclidean as usize),
        ("METRIC_SQUARED", Metric::SquaredEuclidean as usize),
        ("METRIC_COSINE", Metric::Cosine as usize),
    ];
    let codes = [Program::NAMES, Status::NAMES, Header::NAMES, Task::NAMES];
    let codes = codes.into_iter().flat_map(|names| names.iter().copied().zip(0..));
    let all = [&own, SIZES, policy::COUNTS].concat().into_iter().chain(codes);
    let definitions: String =
        all.map(|(name, value)| format!("#define {name} {value}\n")).collect();
    let numbers = Params::NUMBERS.iter().map(|name| format!(" X(real, {name})"));
    let counts = Params::COUNTS.iter().map(|name| format!(" X(uint, {name})"));
    format!("{definitions}#define PARAMS(X){}\n", numbers.chain(counts).collect::<String>())
}
