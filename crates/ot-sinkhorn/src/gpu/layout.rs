//! What the host and the kernels agree on: parameters, codes and the layouts of buffers. The kernels
//! get each of these as a definition in their text.

use candle_core::DType;

/// Defines constants, and their list `SIZES`.
macro_rules! sizes {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: usize = $value;)*
        pub const SIZES: &[(&str, usize)] = &[$((stringify!($name), $name)),*];
    };
}

sizes! {
    /// A report is a [`Status`] and three values.
    RECORD_SIZE = 4;
    /// The shared memory of reductions: twice a value for each warp.
    SCRATCH_SIZE = 64;
    /// The vectors that a problem needs while it is solved.
    ROW_VECTORS = 10;
    COLUMN_VECTORS = 15;
    /// The scalars that a tiled problem keeps between launches, before those vectors.
    PROGRESS_SIZE = 32;
    /// A solved state is a [`Header`], this many vectors of the rows, and as many of the columns.
    SAVED_VECTORS = 10;
    HEADER_SIZE = Header::ALL.len();
    /// The place of the potentials among those vectors.
    STATE_POTENTIAL = 7;
    /// The coordinates that the kernel of distances holds of each point at a time.
    DEPTH = 32;
}

/// Defines an enum whose variants the kernels know by the given names.
macro_rules! codes {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// In the order of their codes.
            #[allow(dead_code, reason = "the host only decodes some of the enums")]
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            pub(super) const NAMES: &[&str] = &[$(stringify!($text)),*];
        }
    };
}
pub(super) use codes;

codes! {
    /// The kind of a report, with the meaning of its values. A side is 0 for `a` and 1 for `b`.
    Status {
        Running = STATUS_RUNNING,
        /// The error, the passes and the epsilon.
        Done = STATUS_DONE,
        /// The same, of a plan whose mass is out of range.
        Overflowed = STATUS_OVERFLOWED,
        /// No values: the problem has no mass.
        Empty = STATUS_EMPTY,
        /// The side, the index and the value.
        InvalidWeight = STATUS_INVALID_WEIGHT,
        /// The side.
        ZeroMass = STATUS_ZERO_MASS,
        /// The side.
        HugeMass = STATUS_HUGE_MASS,
        /// Both totals.
        MassMismatch = STATUS_MASS_MISMATCH,
        /// The row, the column and the value.
        InvalidCost = STATUS_INVALID_COST,
        /// The side and the index.
        Infeasible = STATUS_INFEASIBLE,
        /// Nothing, the index and the value.
        InvalidStart = STATUS_INVALID_START,
        /// The point, the axis and the value.
        InvalidPoint = STATUS_INVALID_POINT,
    }
}

codes! {
    /// The scalars of a solved state.
    Header {
        TransportCost = HEADER_TRANSPORT_COST,
        Objective = HEADER_OBJECTIVE,
        Unit = HEADER_UNIT,
        Epsilon = HEADER_EPSILON,
        Mass = HEADER_MASS,
        RowTotal = HEADER_ROW_TOTAL,
        ColumnTotal = HEADER_COLUMN_TOTAL,
        Shifted = HEADER_SHIFTED,
        /// Always zero: the value whose gradient [`Task::LogScale`] computes.
        LogScale = HEADER_LOG_SCALE,
        MaskLimit = HEADER_MASK_LIMIT,
        /// These two are in the unit of the offsets.
        LogSlope = HEADER_LOG_SLOPE,
        ReducedObjective = HEADER_REDUCED_OBJECTIVE,
    }
}

codes! {
    /// A solve, or the value whose gradient is wanted.
    Task {
        Solve = TASK_SOLVE,
        Plan = TASK_PLAN,
        TransportCost = TASK_TRANSPORT_COST,
        Objective = TASK_OBJECTIVE,
        LogScale = TASK_LOG_SCALE,
    }
}

/// Defines [`Params`]. The kernels see the numbers in their working type, then the counts in 32 bits.
macro_rules! params {
    (
        numbers { $($(#[$number_doc:meta])* $number:ident,)* }
        counts { $($(#[$count_doc:meta])* $count:ident,)* }
    ) => {
        /// The parameters of a launch. Each kernel reads those that concern it.
        #[derive(Clone, Copy, Default)]
        pub struct Params {
            $($(#[$number_doc])* pub $number: f64,)*
            $($(#[$count_doc])* pub $count: usize,)*
        }

        impl Params {
            pub const NUMBERS: &[&str] = &[$(stringify!($number)),*];
            pub const COUNTS: &[&str] = &[$(stringify!($count)),*];

            pub fn pack(&self, dtype: DType) -> Packed {
                Packed::new(dtype, &[$(self.$number),*], &[$(self.$count),*])
            }
        }
    };
}

params! {
    numbers {
        /// The epsilon, or its share of the mean cost.
        given_epsilon,
        /// A relaxed marginal's rho over epsilon.
        row_strength,
        column_strength,
        /// The error to stop at, or the accuracy of a gradient's system.
        goal,
        mass_slack,
        /// NVRTC has no header that defines it.
        infinity,
    }
    counts {
        batch,
        n,
        m,
        dim,
        task,
        metric,
        budget,
        // Flags.
        relative,
        adaptive,
        own_epsilons,
        warm,
        exact_rows,
        exact_columns,
        resuming,
        // Logarithms of the lanes of a warp, a block, a row's team and a slice of columns.
        warp_bits,
        lane_bits,
        team_bits,
        width_bits,
        /// The blocks that share a problem's matrix.
        tiles,
        tile_rows,
        /// The pieces that a column's sum is left in.
        parts,
        /// The distance between two rows of the Gibbs kernel.
        stride,
        /// A tiled problem's share of the workspace.
        work_size,
    }
}

const PACKED_BYTES: usize =
    (8 * Params::NUMBERS.len() + 4 * Params::COUNTS.len()).next_multiple_of(8);

/// The parameters as the kernels' struct, followed by zeros.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Packed(pub [u8; PACKED_BYTES]);

impl Packed {
    fn new(dtype: DType, numbers: &[f64], counts: &[usize]) -> Self {
        let (mut bytes, mut end) = ([0; PACKED_BYTES], 0);
        let mut push = |value: &[u8]| {
            bytes[end..][..value.len()].copy_from_slice(value);
            end += value.len();
        };
        for &number in numbers {
            match dtype {
                DType::F64 => push(&number.to_ne_bytes()),
                _ => push(&(number as f32).to_ne_bytes()),
            }
        }
        counts.iter().for_each(|&count| push(&(count as u32).to_ne_bytes()));
        Self(bytes)
    }
}
