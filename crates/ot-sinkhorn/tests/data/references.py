"""Writes references.json: values from POT and OTT-JAX."""

import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
import ot
from numpy.typing import NDArray
from ott.geometry import costs, pointcloud
from ott.tools import sinkhorn_divergence
from scipy.special import kl_div

jax.config.update("jax_enable_x64", True)
Array = NDArray[np.float64]
INF = float("inf")

rng = np.random.default_rng(0)
X, Y = rng.uniform(-0.5, 1, (5, 3)), rng.uniform(-0.5, 1, (7, 3))
A, B = rng.dirichlet(np.full(5, 4.0)), rng.dirichlet(np.full(7, 4.0))
GRID = np.linspace(0, 1, 24)[:, None]
BUMPS = np.exp(-(((GRID.T - [[0.2], [0.5], [0.85]]) / [[0.08], [0.15], [0.05]]) ** 2))
HISTOGRAMS = BUMPS / BUMPS.sum(axis=1, keepdims=True)


def solve(
    cost: Array, a: Array, b: Array, epsilon: float, rho: tuple[float, float]
) -> tuple[Array, float]:
    """POT's plan, and the objective at it."""
    if rho == (INF, INF):
        p = ot.sinkhorn(a, b, cost, epsilon, "sinkhorn_log", numItermax=10**6, stopThr=1e-14)
    else:
        p = ot.sinkhorn_unbalanced(
            a, b, cost, epsilon, rho, reg_type="kl", numItermax=10**6, stopThr=1e-14
        )
    objective = (p * cost).sum() + epsilon * kl_div(p, np.outer(a, b)).sum()
    for weight, sums, weights in zip(rho, (p.sum(1), p.sum(0)), (a, b), strict=True):
        objective += 0 if weight == INF else weight * kl_div(sums, weights).sum()
    return p, objective


def plan(metric: str, epsilon: float, rho: tuple[float, float]) -> dict[str, Any]:
    cost, b = ot.dist(X, Y, metric=metric), B if rho == (INF, INF) else 1.4 * B
    p, objective = solve(cost, A, b, epsilon, rho)
    return {
        "metric": metric,
        "epsilon": epsilon,
        "rho": [str(value) for value in rho],
        "b": b,
        "plan": p,
        "transport_cost": (p * cost).sum(),
        "objective": objective,
    }


def relaxed_divergence(epsilon: float, rho: float) -> dict[str, Any]:
    """From POT: OTT-JAX's relaxed plans are regularised by entropy, not by KL from a x b."""
    b = 1.4 * B

    def value(x: Array) -> float:
        pairs = [(x, A, Y, b), (x, A, x, A), (Y, b, Y, b)]
        terms = [solve(ot.dist(s, t), u, v, epsilon, (rho, rho))[1] for s, u, t, v in pairs]
        return terms[0] - (terms[1] + terms[2]) / 2 + epsilon * float(A.sum() - b.sum()) ** 2 / 2

    steps = 1e-5 * np.eye(X.size).reshape(-1, *X.shape)
    gradient = np.reshape([(value(X + step) - value(X - step)) / 2e-5 for step in steps], X.shape)
    case = {"metric": "sqeuclidean", "epsilon": epsilon, "rho": [str(rho)] * 2, "b": b}
    return case | {"value": value(X), "grad_x": gradient}


def divergence(epsilon: float) -> dict[str, Any]:
    options = {"threshold": 1e-13, "max_iterations": 10**5}

    def value(x: jax.Array) -> Any:
        return sinkhorn_divergence.sinkhorn_divergence(
            pointcloud.PointCloud,
            x,
            Y,
            a=A,
            b=B,
            cost_fn=costs.SqEuclidean(),
            epsilon=epsilon,
            solve_kwargs=options,
            symmetric_sinkhorn=False,
        )[0]

    result, gradient = jax.value_and_grad(value)(jax.numpy.asarray(X))
    case = {"metric": "sqeuclidean", "epsilon": epsilon, "rho": ["inf"] * 2, "b": B}
    return case | {"value": result, "grad_x": gradient}


def barycenter(epsilon: float, shares: list[float]) -> dict[str, Any]:
    cost, weights = ot.dist(GRID, GRID), np.array(shares)
    centre = ot.bregman.barycenter(
        HISTOGRAMS.T, cost, epsilon, weights, "sinkhorn_log", numItermax=10**5, stopThr=1e-14
    )
    return {"epsilon": epsilon, "shares": shares, "barycenter": centre}


def main() -> None:
    relaxed = [(0.8, 0.3), (INF, 0.5), (0.5, INF), (INF, 0.0), (30.0, 30.0)]
    references = {
        "inputs": {"x": X, "y": Y, "a": A, "grid": GRID, "histograms": HISTOGRAMS},
        "plans": [plan(name, 0.1, (INF, INF)) for name in ("euclidean", "sqeuclidean", "cosine")]
        + [plan("sqeuclidean", epsilon, rho) for rho in relaxed for epsilon in (0.2, 0.01)],
        "divergences": [divergence(0.2), relaxed_divergence(0.2, 0.7)],
        "barycenters": [barycenter(0.02, [0.2, 0.5, 0.3]), barycenter(0.002, [0.6, 0.0, 0.4])],
    }
    text = json.dumps(references, default=lambda array: array.tolist())
    Path(__file__).with_name("references.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
