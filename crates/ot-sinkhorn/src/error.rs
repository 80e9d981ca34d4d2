//! What can be wrong with a problem.

/// The result of this crate's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// Invalid input. Running out of iterations is no error: see [`Report`](crate::Report).
///
/// `problem` is an index into the batch, and `side` is `"a"` (rows) or `"b"` (columns).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// An input has the wrong dimensions.
    #[error("`{input}` has shape {found:?}, expected {expected}")]
    ShapeMismatch { input: &'static str, found: Vec<usize>, expected: String },
    /// A setting is out of range.
    #[error("{name} must be {expected}, found {value}")]
    InvalidOption { name: &'static str, expected: &'static str, value: f64 },
    /// A cost is NaN or minus infinity.
    #[error("problem {problem}: cost[{row}, {column}] is {value}; costs must be finite or +inf")]
    InvalidCost { problem: usize, row: usize, column: usize, value: f64 },
    /// A coordinate or a starting potential is not finite.
    #[error("problem {problem}: value {index} of `{input}` is {value}; it must be finite")]
    NotFinite { problem: usize, input: &'static str, index: usize, value: f64 },
    /// A weight is negative or not finite.
    #[error("problem {problem}: {side}[{index}] is {value}; weights must be finite, not negative")]
    InvalidWeight { problem: usize, side: &'static str, index: usize, value: f64 },
    /// A mask has a value other than 0 and 1.
    #[error("problem {problem}: {input}[{index}] is {value}; expected 1, or 0 for padding")]
    InvalidMask { problem: usize, input: &'static str, index: usize, value: f64 },
    /// A problem has mass on one side only, or no problem of the batch has any.
    #[error("problem {problem}: all weights of `{side}` are zero")]
    ZeroMass { problem: usize, side: &'static str },
    /// Both marginals are exact, but their totals differ.
    #[error(
        "problem {problem}: `a` sums to {a} and `b` to {b}; normalise them or relax a marginal"
    )]
    MassMismatch { problem: usize, a: f64, b: f64 },
    /// A point must send or receive mass, but all its pairs are forbidden.
    #[error("problem {problem} is infeasible: {side}[{index}] has mass but only infinite costs")]
    Infeasible { problem: usize, side: &'static str, index: usize },
    /// The result would not fit in memory.
    #[error("cannot allocate a matrix of shape {shape:?}; the CPU solves point clouds without one")]
    TooLarge { shape: [usize; 3] },
    /// A tensor has a type, a device or a size that the solver does not take.
    #[error("`{input}` is {found}, expected {expected}")]
    Unsupported { input: &'static str, found: String, expected: &'static str },
    /// An operation on tensors failed.
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

impl From<Error> for candle_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Candle(inner) => inner,
            other => Self::wrap(other),
        }
    }
}
