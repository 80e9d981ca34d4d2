//! Trains the [`Weights`] for an encoder.
//!
//! The scorer must learn from features as they are on unseen text and types. So the corpora are split
//! in two folds, and each fold's tasks use a projection and a tagger that saw only the other fold.
//! The final projection and tagger then see everything.

mod corpora;
mod dataset;
mod projections;
mod scorer;
mod tagger;
mod tasks;

use std::path::Path;

use train_kit::Dense;
use type_names::Space;

use self::corpora::{Corpora, Source};
use self::dataset::{CHUNK_SIZE, Dataset};
use self::projections::{ConceptVectors, fit_general};
use self::scorer::{sample_pairs, train_scorer};
use self::tagger::train_tagger;
use self::tasks::TaskSampler;
use crate::Result;
use crate::reader::Reader;
use crate::weights::{Layout, UnitModel, Weights, freeze_layer};

/// Incremented whenever training would give other weights, so that cached ones are not used.
pub const RECIPE_VERSION: u32 = 2;

fn fit_unit_model(
    dataset: &Dataset,
    general: &Dense,
    held_out_fold: Option<usize>,
) -> Result<UnitModel> {
    let fit_semantic = || {
        ConceptVectors::collect(dataset, held_out_fold, |_| true)?
            .fit_semantic(&dataset.layer_sizes)
    };
    let (semantic, tagger) = rayon::join(fit_semantic, || train_tagger(dataset, held_out_fold));
    Ok(UnitModel {
        layout: Layout::new(dataset.dimension()),
        semantic: semantic?,
        general: general.clone(),
        tagger: tagger?,
    })
}

/// Fits the space of `type-names`, on the top layer and that crate's own data.
fn fit_type_space(dataset: &Dataset) -> Result<Space> {
    let concepts = ConceptVectors::collect(dataset, None, |source| source == Source::Everyday)?;
    let size = dataset.layer_sizes.last().copied().unwrap_or(0);
    let columns = dataset.dimension() - size..dataset.dimension();
    let space = Space::fit(
        &concepts.vectors.narrow(1, columns.start, size)?.contiguous()?,
        &concepts.labels,
    )?;
    Ok(Space::from_dense(dataset.standardizer.fuse_into(&space.into_dense(), columns)?))
}

/// Trains on the bundled data, and on the public corpora in `corpora_directory` if it is given.
/// `progress` gets the finished steps and their total. The space is that of `type-names`.
pub fn train_weights(
    reader: &Reader,
    corpora_directory: Option<&Path>,
    progress: &dyn Fn(usize, usize),
) -> Result<(Weights, Space)> {
    let corpora = Corpora::read(corpora_directory)?;
    let (step_count, mut finished_count) = (corpora.sentences.len().div_ceil(CHUNK_SIZE) + 6, 0);
    progress(finished_count, step_count);
    let mut report_step = || {
        finished_count += 1;
        progress(finished_count, step_count);
    };
    let dataset = Dataset::encode(reader, &corpora, &mut report_step)?;
    let layout = Layout::new(dataset.dimension());
    let general = fit_general(&dataset, layout.general_size)?;

    let mut pairs = Vec::new();
    for fold in [0, 1] {
        let model = fit_unit_model(&dataset, &general, Some(fold))?;
        pairs.extend(sample_pairs(&TaskSampler::new(&dataset, &model, fold)?, layout, fold)?);
        report_step();
    }
    let scorer = train_scorer(pairs)?;
    report_step();

    let mut units = fit_unit_model(&dataset, &general, None)?;
    for layer in
        [&mut units.semantic, &mut units.general].into_iter().chain(units.tagger.layers.first_mut())
    {
        *layer = freeze_layer(&dataset.standardizer.fuse_into(layer, 0..dataset.dimension())?)?;
    }
    let space = fit_type_space(&dataset)?;
    report_step();
    Ok((Weights { units, scorer }, space))
}
