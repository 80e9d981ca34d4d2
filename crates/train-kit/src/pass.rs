//! What the layers share during one pass over a batch.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use candle_core::backprop::GradStore;
use candle_core::{Result, Tensor, TensorId};

use crate::Precision;
use crate::fused::{Packed, Term, weight_gradient};

/// The most values that candle's elementwise ops handle on the calling thread. Above it they wait,
/// spinning, for threads of their own, and so stall if other threads are at work.
pub const SERIAL_VALUES: usize = (64 << 10) - 1;

/// The arithmetic of [`Dense`](crate::Dense) layers on the CPU, and their weights in the form that it
/// needs. Make a new one whenever the weights change. The default is `f32`.
///
/// A batch can be cut into [`part`](Self::part)s that are small enough to stay in cache, and that run
/// on any threads.
#[derive(Clone, Default)]
pub struct Pass {
    int16: bool,
    packed: Arc<Mutex<HashMap<TensorId, Arc<Packed>>>>,
    /// Present in a part.
    terms: Option<Arc<Mutex<Terms>>>,
}

/// Weights with terms of their gradients, in the order of the backward pass.
type Terms = Vec<(Tensor, Term)>;

impl std::fmt::Debug for Pass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pass").field("int16", &self.int16).finish_non_exhaustive()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pass {
    /// A pass whose products are in `precision`, in layers of at least 16 inputs and outputs.
    pub fn new(precision: Precision) -> Self {
        Self { int16: precision.resolve() == Precision::Int16, ..Self::default() }
    }

    /// The same for one part of a batch. Its backward pass leaves the weights' gradients to
    /// [`Self::join`].
    #[must_use]
    pub fn part(&self) -> Self {
        Self { terms: Some(Arc::default()), ..self.clone() }
    }

    /// The sum of the gradients of `parts`, each given with the result of its backward pass. It does
    /// not depend on the threads that they ran on.
    pub fn join(parts: impl IntoIterator<Item = (Self, GradStore)>) -> Result<GradStore> {
        let (mut sum, mut weights) = (GradStore::default(), HashMap::new());
        for (part, gradients) in parts {
            sum.extend(gradients)?;
            for (weight, term) in part.terms.iter().flat_map(|all| std::mem::take(&mut *lock(all)))
            {
                weights.entry(weight.id()).or_insert((weight, Vec::new())).1.push(term);
            }
        }
        for (weight, terms) in weights.into_values() {
            let mut gradients = GradStore::default();
            gradients.insert(&weight, weight_gradient(&weight, &terms)?);
            sum.extend(gradients)?;
        }
        Ok(sum)
    }

    /// The place for `weight` in 16-bit integers, if that is this pass's precision.
    pub(crate) fn packed(&self, weight: &Tensor) -> Option<Arc<Packed>> {
        self.int16.then(|| lock(&self.packed).entry(weight.id()).or_default().clone())
    }

    /// The gradient of `weight` from `term`, unless this is a part, which keeps the term for later.
    pub(crate) fn gradient(&self, weight: &Tensor, term: Term) -> Result<Option<Tensor>> {
        match &self.terms {
            Some(terms) if weight.is_variable() => {
                lock(terms).push((weight.clone(), term));
                Ok(None)
            }
            _ => weight_gradient(weight, &[term]).map(Some),
        }
    }
}
