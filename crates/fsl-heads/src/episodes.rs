//! A batch of episodes, as callers give it and as heads see it.

use std::cell::{Cell, OnceCell};

use candle_core::{DType, Tensor};
use ot_sinkhorn::{Metric, Problem, Sinkhorn, Solution, pairwise};

use train_kit::{Pass, Product};

use crate::presence::{self, Presence};
use crate::{Error, Result, Transport};

/// Episodes of one shape. Support and queries may be in any order.
#[derive(Clone, Debug)]
pub struct Batch {
    /// `[episodes, support, width]`
    pub support: Tensor,
    /// `[episodes, support]` in `u32`. Class 0 is "no event".
    pub labels: Tensor,
    /// `[episodes, queries, width]`
    pub queries: Tensor,
    /// The number of classes, class 0 included. Each needs support in every episode.
    pub classes: usize,
}

impl Batch {
    pub(crate) fn check(&self) -> Result<()> {
        let &Self { ref support, ref queries, classes, .. } = self;
        let &[episodes @ (1..), items, width] = support.dims() else {
            return Err(wrong_shape("support", support, "[episodes, support, width]".into()));
        };
        if !matches!(queries.dims(), &[e, (1..), w] if e == episodes && w == width) {
            return Err(wrong_shape("queries", queries, format!("[{episodes}, queries, {width}]")));
        }
        if !(1..=items).contains(&classes) {
            return Err(wrong_shape(
                "support",
                support,
                format!("an item for each of {classes} classes"),
            ));
        }
        Ok(())
    }
}

pub(crate) fn wrong_shape(input: &'static str, tensor: &Tensor, expected: String) -> Error {
    Error::Shape { input, found: tensor.dims().to_vec(), expected }
}

/// `labels` `[episodes, items]` as rows of zeros with a one, for the `vectors` that they label.
pub(crate) fn one_hot(
    input: &'static str,
    labels: &Tensor,
    vectors: &Tensor,
    classes: usize,
) -> Result<Tensor> {
    let (episodes, items, _) = vectors.dims3()?;
    if labels.dims() != [episodes, items] {
        return Err(wrong_shape(input, labels, format!("{:?}", [episodes, items])));
    }
    let mut rows = vec![0f32; episodes * items * classes];
    for (index, label) in labels.flatten_all()?.to_vec1::<u32>()?.into_iter().enumerate() {
        let slot = rows[index * classes..][..classes].get_mut(label as usize);
        *slot.ok_or(Error::Label { episode: index / items, label, classes })? = 1.0;
    }
    Ok(Tensor::from_vec(rows, (episodes, items, classes), vectors.device())?
        .to_dtype(vectors.dtype())?)
}

/// Projected episodes, and what heads and losses share about them, each computed once.
#[derive(Debug)]
pub struct Episodes<'a> {
    /// `[episodes, support, width]`
    pub support: Tensor,
    /// `[episodes, queries, width]`
    pub queries: Tensor,
    /// `[episodes, support, classes]`: 1 where a support item is in a class.
    pub membership: Tensor,
    presence: Option<&'a Presence>,
    solver: Sinkhorn,
    /// The argument for a head's calls of `Dense::forward_in`.
    pub pass: &'a Pass,
    /// How many transport problems have run out of iterations.
    pub(crate) unconverged: Cell<usize>,
    items: OnceCell<Tensor>,
    presence_logits: OnceCell<Option<[Tensor; 2]>>,
    alignment: OnceCell<Alignment>,
}

#[derive(Debug)]
struct Alignment {
    distances: Tensor,
    solution: Solution,
}

impl<'a> Episodes<'a> {
    pub(crate) fn new(
        batch: Batch,
        presence: Option<&'a Presence>,
        transport: &Transport,
        pass: &'a Pass,
    ) -> Result<Self> {
        batch.check()?;
        let Batch { support, labels, queries, classes } = batch;
        let membership = one_hot("labels", &labels, &support, classes)?;
        let counts = membership.sum(1)?.flatten_all()?.to_dtype(DType::F32)?.to_vec1::<f32>()?;
        if let Some(index) = counts.iter().position(|&count| count == 0.0) {
            return Err(Error::EmptyClass { episode: index / classes, class: index % classes });
        }
        let solver = transport.aligner(queries.dim(1)? >= classes);
        Ok(Self {
            support,
            queries,
            membership,
            presence,
            solver,
            pass,
            unconverged: Cell::new(0),
            items: OnceCell::new(),
            presence_logits: OnceCell::new(),
            alignment: OnceCell::new(),
        })
    }

    /// `[episodes, support + queries, width]`
    pub fn items(&self) -> Result<Tensor> {
        let join = || Ok(Tensor::cat(&[&self.support, &self.queries], 1)?.contiguous()?);
        cached(&self.items, join).cloned()
    }

    /// `[episodes, classes, width]`: the mean of each class's support.
    pub fn prototypes(&self) -> Result<Tensor> {
        let shares = self.membership.broadcast_div(&self.membership.sum_keepdim(1)?)?;
        Ok(shares.t()?.times(&self.support)?)
    }

    /// The event-presence module's logits, if the model has that module: `[episodes, support]`, and
    /// `[episodes, queries]`.
    pub(crate) fn presence_logits(&self) -> Result<Option<&[Tensor; 2]>> {
        let both = |presence: &Presence| {
            let (all, shots) = (presence.logits(&self.items()?, self.pass)?, self.support.dim(1)?);
            Ok([
                all.narrow(1, 0, shots)?.contiguous()?,
                all.narrow(1, shots, self.queries.dim(1)?)?.contiguous()?,
            ])
        };
        Ok(cached(&self.presence_logits, || self.presence.map(both).transpose())?.as_ref())
    }

    fn alignment(&self) -> Result<&Alignment> {
        cached(&self.alignment, || {
            let distances = pairwise(&self.queries, &self.support, Metric::Euclidean)?;
            let mut problem = Problem::new(&distances)?;
            if let Some([support, queries]) = self.presence_logits()? {
                problem = problem
                    .weights(&presence::marginal(queries)?, &presence::marginal(support)?)?;
            }
            Ok(Alignment { solution: self.solve(&self.solver, &problem)?, distances })
        })
    }

    /// `[episodes, queries, support]`: the optimal transport plan under the Euclidean distance.
    pub fn plan(&self) -> Result<Tensor> {
        Ok(self.alignment()?.solution.plan()?)
    }

    /// `[episodes, queries, support]`: the distances that [`Self::plan`] is optimal for.
    pub fn distances(&self) -> Result<Tensor> {
        Ok(self.alignment()?.distances.clone())
    }

    /// Returns a head's `logits` if their shape is `[episodes, queries, classes]`.
    pub(crate) fn check_logits(&self, logits: Tensor) -> Result<Tensor> {
        let expected = [self.queries.dim(0)?, self.queries.dim(1)?, self.membership.dim(2)?];
        if logits.dims() != expected {
            return Err(wrong_shape("logits", &logits, format!("{expected:?}")));
        }
        Ok(logits)
    }

    /// Solves `problem`, and adds the solves that do not converge to the batch's count.
    pub fn solve(&self, solver: &Sinkhorn, problem: &Problem) -> Result<Solution> {
        let solution = solver.solve(problem)?;
        let failed = solution.reports().iter().filter(|report| !report.converged).count();
        self.unconverged.update(|count| count + failed);
        Ok(solution)
    }
}

fn cached<T>(cell: &OnceCell<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => compute().map(|value| cell.get_or_init(|| value)),
    }
}
