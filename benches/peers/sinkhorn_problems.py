"""The problems of the Sinkhorn comparison, our answers, and the checks on an answer."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Row:
    batch: int
    n: int
    m: int
    epsilon: float
    dtype: str = "float32"

    def __str__(self) -> str:
        precision = "" if self.dtype == "float32" else ", f64"
        return f"{self.batch} x {self.n} x {self.m}, {self.epsilon}{precision}"


SQUARE = [(16, 30), (16, 60), (1024, 30), (64, 256), (1, 2048)]
ODD = [(16, 7, 13), (4, 33, 500), (1, 5000, 40), (1, 3, 3)]
ROWS = {
    "paper": [Row(16, 30, 30, 0.1)],
    "main": [Row(batch, n, n, epsilon) for epsilon in (0.1, 0.01) for batch, n in SQUARE],
    "gpu": [Row(batch, n, n, 0.1) for batch, n in [(16, 30), (1024, 30), (64, 256), (1, 2048)]],
    "odd": [Row(*shape, epsilon) for epsilon in (0.1, 0.01) for shape in ODD]
    + [Row(16, 30, 30, 0.1, "float64"), Row(64, 256, 256, 0.1, "float64")],
}


def problem(row: Row) -> dict[str, Array]:
    """Euclidean costs between six clusters in 512 dimensions, scaled to a maximum of 1."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((row.batch, 6, 512))

    def cloud(n: int) -> Array:
        return centres[:, np.arange(n) % 6] + 0.5 * rng.standard_normal((row.batch, n, 512))

    def marginal(n: int) -> Array:
        weights = np.exp(1 / (1 + np.exp(-rng.standard_normal((row.batch, n)))))
        return np.asarray(weights / weights.sum(1, keepdims=True))

    x, y = cloud(row.n), cloud(row.m)
    cost = np.sqrt((x * x).sum(2)[:, :, None] + (y * y).sum(2)[:, None] - 2 * x @ y.swapaxes(1, 2))
    arrays = {
        "cost": cost / cost.max((1, 2), keepdims=True),
        "a": marginal(row.n),
        "b": marginal(row.m),
        "weights": rng.standard_normal(cost.shape),
    }
    return {name: array.astype(row.dtype) for name, array in arrays.items()}


def marginal_error(plan: Array, a: Array, b: Array) -> float:
    """The larger L1 marginal error of the worst problem; infinite if the plan is not finite."""
    pairs = ((2, a), (1, b))
    errors = [np.abs(plan.sum(axis, np.float64) - sums).sum(1).max() for axis, sums in pairs]
    return float(max(errors)) if np.isfinite(errors).all() else float("inf")


def gradient_error(found: Array, expected: Array) -> float:
    """Relative, except to a gradient that vanishes, as it does where the plan is a vertex."""
    error = np.linalg.norm(found - expected) / max(float(np.linalg.norm(expected)), 1e-3)
    return float(error) if np.isfinite(error) else float("inf")


def works(data: dict[str, Array], expected: Array, plan: Any, gradient: Any = None) -> bool:
    if marginal_error(np.asarray(plan), data["a"], data["b"]) > TOLERANCE:
        return False
    return gradient is None or gradient_error(np.asarray(gradient), expected) < 0.1


def run_example(
    program: str,
    row: Row,
    data: dict[str, Array],
    flags: Sequence[str],
    environment: dict[str, str] | None = None,
) -> tuple[float, Any]:
    """The median milliseconds of the `sinkhorn` example, and the arrays that it wrote."""
    with tempfile.TemporaryDirectory() as folder:
        arrays: dict[str, Any] = data
        np.savez(f"{folder}/in.npz", **arrays)
        command = [program, f"--epsilon={row.epsilon}", *flags, f"--out={folder}/out.npz"]
        output = subprocess.check_output(
            [*command, f"{folder}/in.npz"], env=os.environ | (environment or {})
        )
        report = json.loads(output)
        assert report["converged"], report
        return report["median_ms"], dict(np.load(f"{folder}/out.npz"))
