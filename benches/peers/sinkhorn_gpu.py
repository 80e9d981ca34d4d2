"""Times forward with backward on one GPU: ours, batched PyTorch, POT and OTT-JAX.

Each peer is shown in its fastest mode that works, as `sinkhorn.py` defines that. Inputs and outputs
stay on the GPU, and every call is timed until the GPU has finished. A CUDA graph replays as many
iterations as its problem needed, so unlike ours it never tests for convergence.
"""

import argparse
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import torch
from sinkhorn_modes import Call, Mode, modes
from sinkhorn_problems import ROWS, TOLERANCE, Array, Row, problem, run_example, works

EAGER, GRAPH = "PyTorch", "PyTorch, CUDA graph"
FAMILIES = [EAGER, GRAPH, "POT", "OTT-JAX"]
TIMING_SECONDS = 0.3
Example = Callable[[Row, dict[str, Array], list[str]], tuple[float, Any]]


def reason_to_skip(family: str, device: str) -> str | None:
    needed = {"POT": ["ot"], "OTT-JAX": ["jax", "ott"]}.get(family, [])
    if not all(map(find_spec, needed)):
        return "it is not installed"
    if family == GRAPH and device == "cpu":
        return "it needs a GPU"
    if family == "OTT-JAX":
        import jax

        if (jax.default_backend() == "cpu") != (device == "cpu"):
            return f"JAX runs on the {jax.default_backend()}"
    return None


def graphed(build: Callable[..., Call], row: Row, data: list[Any], stop: float) -> Call:
    """The script as a CUDA graph, each of its loops unrolled as often as it went round."""
    counts: list[int] = []

    def counting(going: Callable[[Any], Any], step: Callable[[Any], Any], state: Any) -> Any:
        counts.append(0)
        while going(state):
            state, counts[-1] = step(state), counts[-1] + 1
        return state

    def unrolled(_: Any, step: Callable[[Any], Any], state: Any) -> Any:
        for _ in range(counts.pop(0)):
            state = step(state)
        return state

    # Libraries must be warm before a capture, and on a stream other than the default one.
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        build(row, data, stop, loop=counting)()
    with torch.cuda.graph(graph, stream=stream):
        result = build(row, data, stop, loop=unrolled)()

    def replay() -> tuple[Any, ...]:
        graph.replay()
        return result

    return replay


def gpu_modes(row: Row) -> Iterator[Mode]:
    for mode in modes(row):
        if mode.family == "script" and mode.gradient and mode.name.startswith("torch"):
            yield replace(mode, family=EAGER)
            # A direct solve reads its status on the host, which a graph cannot.
            if mode.gradient == "cg":
                yield replace(mode, family=GRAPH, build=partial(graphed, mode.build))
        elif mode.family != "script" and mode.gradient and not mode.name.startswith("loop"):
            yield mode


def measure(mode: Mode, row: Row, data: dict[str, Array], expected: Array, device: str) -> float:
    """Median milliseconds at the loosest threshold that works; infinite if none does."""
    for stop in (TOLERANCE, TOLERANCE / 2, TOLERANCE / 5):
        arrays: list[Any] = list(data.values())
        if not mode.compiles:
            arrays = [torch.tensor(array, device=device) for array in arrays]
        call = mode.build(row, arrays, stop)
        found = [x if mode.compiles else x.cpu() for x in call()[:2]]
        if works(data, expected, *found):
            times: list[float] = []
            while len(times) < 3 or sum(times) < TIMING_SECONDS:
                start = time.perf_counter()
                call()
                if device != "cpu" and not mode.compiles:
                    torch.cuda.synchronize()
                times.append(time.perf_counter() - start)
            return 1e3 * statistics.median(times)
    return float("inf")


def compare(row: Row, families: list[str], example: Example, device: str) -> None:
    """Prints a line of the table."""
    data = problem(row)
    wide: dict[str, Array] = {name: array.astype(float) for name, array in data.items()}
    reference = example(row, wide, ["--device=cpu", "--tolerance=1e-10"])
    expected = reference[1]["grad_cost"]
    repeat = 3 if device == "cpu" else 500
    ours, found = example(row, data, [f"--device={device}", f"--repeat={repeat}"])
    assert works(data, expected, found["plan"], found["grad_cost"]), f"{row}: our answer is wrong"

    best = dict.fromkeys(families, float("inf"))
    for mode in (mode for mode in gpu_modes(row) if mode.family in families):
        try:
            milliseconds = measure(mode, row, data, expected, device)
            best[mode.family] = min(best[mode.family], milliseconds)
            outcome = f"{milliseconds:.3g} ms"
        except Exception as error:  # A peer's mode may fail in any way, and others may still work.
            outcome = f"failed: {str(error)[:200]!r}"
        print(f"{row}; {mode.family}, {mode.name}, {mode.gradient}: {outcome}", file=sys.stderr)

    def format_lead(*peers: str) -> str:
        return f"{min(best.get(peer, float('inf')) for peer in peers) / ours:.3g}x"

    cells = [f"{best[family]:.3g}" if family in best else "skipped" for family in FAMILIES]
    leads = [format_lead("POT", "OTT-JAX"), format_lead(GRAPH)]
    line = " | ".join([str(row), f"{ours:.3g}", *cells, *leads])
    print(f"| {line.replace('infx', 'none').replace('inf', 'none')} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the `sinkhorn` example, built with `--features cuda`")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--rows", choices=ROWS, default="gpu")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    # JAX would take most of the memory, and multiply matrices too coarsely for the tolerance.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if find_spec("jax"):
        import jax

        jax.config.update("jax_default_matmul_precision", "highest")

    reasons = {family: reason_to_skip(family, arguments.device) for family in FAMILIES}
    for family, reason in reasons.items():
        if reason:
            print(f"{family} is skipped: {reason}.")
    families = [family for family, reason in reasons.items() if not reason]
    name = torch.cuda.get_device_name() if arguments.device == "cuda" else "the CPU"
    print(f"Milliseconds on {name}, with PyTorch {torch.__version__}.\n")
    columns = ["Ours", *FAMILIES, "Lead on libraries", "Lead on graph"]
    print(f"| Problem, epsilon | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for row in ROWS[arguments.rows]:
        compare(row, families, partial(run_example, arguments.program), arguments.device)


if __name__ == "__main__":
    main()
