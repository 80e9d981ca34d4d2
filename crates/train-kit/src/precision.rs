//! The choice between `f32` and 16-bit integers.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::int16::Isa;

/// The arithmetic of large matrix products on the CPU. Everything else is always `f32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Precision {
    /// [`Int16`](Self::Int16) on x86 with AVX2 or AVX-512 VNNI, and [`F32`](Self::F32) elsewhere.
    #[default]
    Auto,
    /// 32-bit floats.
    F32,
    /// 16-bit integers with a scale for each row. They are more accurate than `bf16`, and unlike it
    /// are fast on any x86 CPU with AVX2.
    Int16,
}

impl Precision {
    /// What this stands for on the present CPU; never [`Auto`](Self::Auto).
    #[must_use]
    pub fn resolve(self) -> Self {
        match self {
            Self::Auto if Isa::best().beats_f32() => Self::Int16,
            Self::Auto => Self::F32,
            fixed => fixed,
        }
    }

    /// `auto`, `f32` or `int16`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::F32 => "f32",
            Self::Int16 => "int16",
        }
    }
}

impl FromStr for Precision {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = [Self::Auto, Self::F32, Self::Int16]
            .into_iter()
            .find(|precision| precision.name().eq_ignore_ascii_case(text));
        found.ok_or_else(|| format!("{text:?} is not `auto`, `f32` or `int16`"))
    }
}
