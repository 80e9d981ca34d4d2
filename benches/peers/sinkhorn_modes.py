"""Every way in which the comparison runs POT, OTT-JAX and our best short script.

A mode takes the problem and a stopping threshold, and returns the call to time. That call gives
the plan and, for a backward mode, the gradients of sum(plan * weights) to cost, a and b.
PyTorch's modes run where their problem's tensors are, and JAX's on its default device.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from sinkhorn_problems import Array, Row

# The comparison on a GPU leaves out a peer that its host lacks.
with suppress(ImportError):
    import ot
with suppress(ImportError):
    import jax
    import jax.numpy as jnp
    from ott.geometry.geometry import Geometry
    from ott.problems.linear.linear_problem import LinearProblem
    from ott.solvers.linear.acceleration import Momentum
    from ott.solvers.linear.implicit_differentiation import ImplicitDiff
    from ott.solvers.linear.sinkhorn import Sinkhorn

Call = Callable[[], tuple[Any, ...]]
MAX_ITERATIONS = 20_000


@dataclass(frozen=True)
class Mode:
    family: str
    name: str
    gradient: str  # Empty for the forward pass alone.
    build: Callable[[Row, list[Array], float], Call]

    @property
    def compiles(self) -> bool:
        return self.family == "OTT-JAX" or "jax" in self.name


def pot(
    method: str, library: str, backward: bool, row: Row, data: list[Array], stop: float
) -> Call:
    arrays: list[Any] = [torch.as_tensor(x) for x in data] if library == "torch" else data
    cost, a, b, weights = arrays
    stop /= np.sqrt(min(row.n, row.m))  # POT measures the Euclidean norm.

    def plan() -> Any:
        if method == "loop":
            solve = partial(ot.sinkhorn, reg=row.epsilon, stopThr=stop, numItermax=MAX_ITERATIONS)
            plans = [solve(*one) for one in zip(a, b, cost, strict=True)]
            return torch.stack(plans) if library == "torch" else plans
        grad = "autodiff" if backward else "detach"
        # These are what `ot.solve_batch` calls, without its computation of the value.
        if method == "batch":
            kernel = (torch if library == "torch" else np).exp(-cost / row.epsilon)
            project = partial(ot.batch.bregman_projection_batch, kernel)
        else:
            project = partial(ot.batch.bregman_log_projection_batch, -cost / row.epsilon)
        return project(a, b, max_iter=MAX_ITERATIONS, tol=stop, grad=grad)["T"]

    def with_gradients() -> tuple[Any, ...]:
        found = plan()
        return (found.detach(), *torch.autograd.grad(found, inputs, weights))

    if not backward:
        return lambda: (plan(),)
    inputs = [x.requires_grad_() for x in (cost, a, b)]
    return with_gradients


def jitted(function: Callable[..., Any], data: list[Array]) -> Call:
    compiled, arrays = jax.jit(function), [jnp.asarray(x) for x in data]
    return lambda: jax.block_until_ready(compiled(*arrays))


def ott(log: bool, omega: float, gradient: str, row: Row, data: list[Array], stop: float) -> Call:
    ridge = ImplicitDiff(solver_kwargs={"ridge_identity": 1e-6, "rtol": 1e-3, "atol": 1e-6})
    solver = Sinkhorn(
        lse_mode=log,
        threshold=stop,
        # OTT-JAX carries an array with a slot for every check, so their number is kept low.
        inner_iterations=4 if row.epsilon >= 0.1 else 40,
        max_iterations=200 if row.epsilon >= 0.1 else MAX_ITERATIONS // 2,
        momentum=Momentum(value=omega),
        implicit_diff={"implicit": ImplicitDiff(), "ridge": ridge}.get(gradient),
    )

    def one(cost: Any, a: Any, b: Any) -> Any:
        return solver(LinearProblem(Geometry(cost, epsilon=row.epsilon), a, b)).matrix

    def plan(*arrays: Any) -> Any:
        """On a CPU, a loop lets each problem stop on its own, and stay in the cache."""
        small = row.epsilon >= 0.1 and row.batch * row.n * row.m < 100_000
        if small or jax.default_backend() != "cpu":
            return jax.vmap(one)(*arrays)
        return jax.lax.map(lambda problem: one(*problem), arrays)

    def run(cost: Any, a: Any, b: Any, weights: Any) -> tuple[Any, ...]:
        if not gradient:
            return (plan(cost, a, b),)
        found, pull = jax.vjp(plan, cost, a, b)
        return (found, *pull(weights))

    return jitted(run, data)


def python_loop(going: Callable[[Any], Any], step: Callable[[Any], Any], state: Any) -> Any:
    while going(state):
        state = step(state)
    return state


def script(
    library: str,
    omega: float,
    gradient: str,
    row: Row,
    data: list[Array],
    stop: float,
    loop: Callable[..., Any] = python_loop,
) -> Call:
    """Over-relaxed Sinkhorn on the shifted kernel, with an implicit backward pass."""
    xp: Any = {"numpy": np, "torch": torch}.get(library) or jnp
    if "jax" in library:
        loop = jax.lax.while_loop
    between_checks = 2 if row.epsilon >= 0.1 else 8

    def times(matrix: Any, x: Any) -> Any:
        return (matrix @ x[:, :, None])[:, :, 0]

    def transposed_times(matrix: Any, x: Any) -> Any:
        return (x[:, None, :] @ matrix)[:, 0]

    def relax(old: Any, new: Any) -> Any:
        # The bound keeps the first, large steps from diverging.
        return new if omega == 1 else new * (new / old).clip(0.5, 1.3) ** (omega - 1)

    def forward(cost: Any, a: Any, b: Any) -> Any:
        kernel = xp.exp((xp.amin(cost, 2)[:, :, None] - cost) * (1 / row.epsilon))

        def step(state: Any) -> Any:
            u, v, sums, count = state
            for _ in range(between_checks):
                u = relax(u, a / sums)
                v = relax(v, b / transposed_times(kernel, u))
                sums = times(kernel, v)
            return u, v, sums, count + between_checks

        def going(state: Any) -> Any:
            u, _, sums, count = state
            return (abs(u * sums - a).sum(1).max() > stop) & (count < MAX_ITERATIONS)

        u = a / kernel.sum(2)
        v = b / transposed_times(kernel, u)
        u, v, _, _ = loop(going, step, (u, v, times(kernel, v), 0))
        if omega != 1:
            v = b / transposed_times(kernel, u)
        kernel *= u[:, :, None]
        kernel *= v[:, None, :]
        return kernel

    def conjugate_gradients(plan: Any, a: Any, b: Any, rhs: Any) -> Any:
        def step(state: Any) -> Any:
            x, r, d, norm, count = state
            product = b * d * (1 + 1e-6) - transposed_times(plan, times(plan, d) / a)
            length = (norm / ((d * product).sum(1) + 1e-30))[:, None]
            x, r = x + length * d, r - length * product
            new = (r * r / b).sum(1)
            return x, r, r / b + (new / (norm + 1e-30))[:, None] * d, new, count + 1

        start = (rhs * rhs / b).sum(1)
        state = (0 * rhs, rhs, rhs / b, start, 0)
        return loop(lambda s: (s[3] > 1e-8 * start).any() & (s[4] < 500), step, state)[0]

    def run(cost: Any, a: Any, b: Any, weights: Any) -> tuple[Any, ...]:
        plan = forward(cost, a, b)
        if not gradient:
            return (plan,)
        product, a, b = plan * weights, plan.sum(2), plan.sum(1)
        means = product.sum(2) / a
        rhs = product.sum(1) - transposed_times(plan, means)
        if gradient == "cg":
            beta = conjugate_gradients(plan, a, b, rhs)
        else:
            place = {"device": b.device} if xp is torch else {}
            diagonal = xp.eye(row.m, dtype=b.dtype, **place) * b[:, None] * (1 + 1e-6)
            system = diagonal - plan.mT @ (plan / a[:, :, None])
            beta = xp.linalg.solve(system, rhs[:, :, None])[:, :, 0]
        alpha = means - times(plan, beta) / a
        to_cost = alpha[:, :, None] + beta[:, None, :]
        to_cost -= weights
        to_cost *= plan
        to_cost *= 1 / row.epsilon
        return plan, to_cost, alpha, beta

    def one_by_one(*arrays: Any) -> tuple[Any, ...]:
        """Each problem then stops on its own, and stays in the cache."""
        results = jax.lax.map(lambda one: run(*(x[None] for x in one)), arrays)
        return tuple(result[:, 0] for result in results)

    if "jax" in library:
        return jitted(run if library == "jax" else one_by_one, data)
    arrays = [torch.as_tensor(x) for x in data] if library == "torch" else data
    return lambda: run(*arrays)


def modes(row: Row) -> Iterator[Mode]:
    """The likely fastest come first, so that slower ones can be cut short."""
    for method in ("batch", "loop", "log batch"):
        for library, gradient in (("numpy", ""), ("torch", ""), ("torch", "unrolled")):
            build = partial(pot, method, library, bool(gradient))
            yield Mode("POT", f"{method}, {library}", gradient, build)
    omegas = (1.4, 1.0) if row.epsilon >= 0.1 else (1.9, 1.75)
    for log, omega in ((False, omegas[0]), (False, omegas[1]), (True, omegas[0])):
        for gradient in ("", "ridge", "implicit", "unrolled"):
            name = f"{'log' if log else 'kernel'}, momentum {omega}"
            yield Mode("OTT-JAX", name, gradient, partial(ott, log, omega, gradient))
    for omega in omegas:
        for library in ("jax map", "jax", "numpy", "torch")[row.batch == 1 :]:
            for gradient in ("", "cg", "direct") if row.m <= 64 else ("", "cg"):
                build = partial(script, library, omega, gradient)
                yield Mode("script", f"{library}, omega {omega}", gradient, build)
