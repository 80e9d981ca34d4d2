//! The map from an encoder's vectors to those that are compared.

use std::path::Path;

use candle_core::{DType, Device, Tensor};
use event_corpus::types::TypeSpec;
use mbert_encoder::Encoder;
use nalgebra::DMatrix;
use train_kit::{Activation, Checkpoint, Dense, EncoderId, Format};

use crate::math::unit;
use crate::{Error, Name, Result, Wording, lessons};

/// The layer of LaBSE that the shipped space is for.
pub const LABSE_LAYER: usize = 10;

const FORMAT: Format = Format { name: "type-names-space", version: 1 };
/// The most dimensions that are kept.
const WIDTH: usize = 256;
/// The share of the mean variance within concepts that is added in every direction.
const SHRINKAGE: f64 = 0.4;

/// An affine map that shrinks the directions in which the words of one concept differ, and stretches
/// those in which concepts do.
#[derive(Clone, Debug)]
pub struct Space(Dense);

impl Space {
    /// The shipped space if it is for `id`, the identity of `encoder`. Otherwise one is fitted to the
    /// lessons' word lists, which takes as long as encoding 1,000 sentences.
    pub fn for_encoder(encoder: &Encoder, id: &EncoderId) -> Result<Self> {
        let shipped = include_bytes!("../model/labse.safetensors");
        let shipped = FORMAT.load_bytes::<()>("labse.safetensors".as_ref(), shipped)?;
        if shipped.encoder.matches(id) {
            return Self::read(&shipped, encoder.width());
        }
        let mut words = Vec::new();
        for (index, concept) in lessons::concepts()?.iter().enumerate() {
            let own = concept.words.iter().cloned().chain(concept.spoken_names());
            words.extend(own.map(|word| (word, index)));
        }
        let (request, concepts): (Vec<_>, Vec<_>) =
            words.iter().map(|(word, concept)| (lessons::whole(word), *concept)).unzip();
        Self::fit(&encoder.encode(&request)?.vectors, &concepts)
    }

    /// Fits a space to `vectors`, whose rows are words for the `concepts`, numbered from 0.
    pub fn fit(vectors: &Tensor, concepts: &[usize]) -> Result<Self> {
        let fail = |reason: &str| Error::Fit { reason: reason.to_owned() };
        let (rows, width) = vectors.dims2()?;
        let count = concepts.iter().max().map_or(0, |last| last + 1);
        if rows != concepts.len() || count > rows || count < 2 {
            return Err(fail("it needs two concepts or more, and one for each vector"));
        }
        let ids = Tensor::from_iter(concepts.iter().map(|&id| id as u32), &Device::Cpu)?;
        let mean = vectors.mean_keepdim(0)?;
        let centred = vectors.broadcast_sub(&mean)?;
        let sum = |values: &Tensor| {
            let zeros = Tensor::zeros((count, values.dim(1)?), DType::F32, &Device::Cpu)?;
            zeros.index_add(&ids, values, 0)
        };
        let sizes = sum(&Tensor::ones((rows, 1), DType::F32, &Device::Cpu)?)?;
        let centres = sum(&centred)?.broadcast_div(&sizes.maximum(1f32)?)?;
        let scatter = |rows: &Tensor| -> Result<DMatrix<f64>> {
            let values = rows.t()?.matmul(rows)?.to_dtype(DType::F64)?.flatten_all()?.to_vec1()?;
            Ok(DMatrix::from_vec(width, width, values) / rows.dim(0)? as f64)
        };
        let within = scatter(&(&centred - centres.index_select(&ids, 0)?)?)?;
        let identity = DMatrix::identity(width, width);
        let whitening = (&within + &identity * (SHRINKAGE * within.trace() / width as f64))
            .cholesky()
            .and_then(|factor| factor.l().solve_lower_triangular(&identity))
            .ok_or_else(|| fail("the vectors do not vary, or are not finite"))?;
        let between = (&whitening * scatter(&centres)? * whitening.transpose()).symmetric_eigen();

        let (spreads, mut axes) = (&between.eigenvalues, (0..width).collect::<Vec<_>>());
        axes.sort_by(|&a, &b| spreads[b].total_cmp(&spreads[a]));
        axes.truncate(WIDTH);
        let mut basis = between.eigenvectors.select_columns(&axes);
        for (mut column, &axis) in basis.column_iter_mut().zip(&axes) {
            column *= (spreads[axis].max(0.0) + spreads.mean()).sqrt();
        }
        // nalgebra stores columns first, so this is the transpose in candle's order.
        let weight = Tensor::from_slice(
            whitening.tr_mul(&basis).as_slice(),
            (axes.len(), width),
            &Device::Cpu,
        )?
        .to_dtype(DType::F32)?;
        let bias = mean.matmul(&weight.t()?)?.squeeze(0)?.neg()?;
        Ok(Self(Dense { weight, bias, activation: Activation::None }))
    }

    /// The space of the affine map `projection`.
    pub fn from_dense(projection: Dense) -> Self {
        Self(projection)
    }

    /// Its affine map.
    pub fn into_dense(self) -> Dense {
        self.0
    }

    /// The length of its vectors.
    pub fn width(&self) -> usize {
        self.0.bias.elem_count()
    }

    /// Maps the rows of an encoder's `vectors`. It is affine, so a mean of rows maps to their mean.
    pub fn project(&self, vectors: &Tensor) -> Result<Vec<Vec<f32>>> {
        Ok(if vectors.elem_count() == 0 {
            Vec::new()
        } else {
            self.0.forward(vectors)?.to_vec2()?
        })
    }

    /// Like [`Self::project`], at length 1, so that dot products are cosines.
    pub fn place(&self, vectors: &Tensor) -> Result<Vec<Vec<f32>>> {
        Ok(self.project(vectors)?.into_iter().map(unit).collect())
    }

    /// Places a type that is already encoded.
    pub fn name(&self, wording: &Wording) -> Result<Name> {
        Ok(Name::new(&wording.roles, self.place(&wording.vectors)?))
    }

    /// Places `types` by their names, descriptions and keywords.
    pub fn types(&self, encoder: &Encoder, types: &[TypeSpec]) -> Result<Vec<Name>> {
        Wording::encode(encoder, types)?.iter().map(|wording| self.name(wording)).collect()
    }

    /// Its tensors, for a checkpoint. Their names start with `space.`.
    pub fn tensors(&self) -> [(String, Tensor); 2] {
        self.0.tensors("space")
    }

    /// Takes the space out of a checkpoint, for an encoder's vectors of length `input`.
    pub fn read<I>(checkpoint: &Checkpoint<I>, input: usize) -> Result<Self> {
        Ok(Self(checkpoint.dense("space", input, WIDTH.min(input), Activation::None)?))
    }

    /// Writes it in the form in which LaBSE's is shipped.
    pub fn save(&self, path: impl AsRef<Path>, encoder: &EncoderId) -> Result<()> {
        Ok(FORMAT.save(path.as_ref(), encoder, &(), self.tensors())?)
    }
}
