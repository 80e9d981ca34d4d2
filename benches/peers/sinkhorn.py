"""Times ot-sinkhorn beside POT, OTT-JAX and a short script, each in its best working mode.

A mode works if every plan is within an L1 marginal error of 1e-4, and its gradient to the cost is
within 10% of a solve in f64 to 1e-10, and a call takes under 5 seconds. It is given the loosest
threshold at which it works. Each trial runs in a process of its own, pinned to as many cores as it
has threads. Linux only.
"""

import argparse
import gc
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch
from sinkhorn_modes import Mode, modes
from sinkhorn_plot import plot
from sinkhorn_problems import (
    ROWS,
    TOLERANCE,
    Array,
    Row,
    marginal_error,
    problem,
    run_example,
    works,
)
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parents[2]
CORES = sorted(os.sched_getaffinity(0))
FAMILIES = ["POT", "OTT-JAX", "script"]
# Seconds: how long a mode is timed for, and the most that its setup and one call may take.
TIMING, COMPILING, PATIENCE = 0.2, 5.0, 5.0


def ours(row: Row, data: dict[str, Array], threads: int, *flags: str) -> tuple[float, Any]:
    program = f"{ROOT}/target/release/examples/sinkhorn"
    return run_example(program, row, data, flags, {"RAYON_NUM_THREADS": str(threads)})


def trial(
    mode: Mode, row: Row, threads: int, data: dict[str, Array], expected: Array, out: Connection
) -> None:
    """Sends None after each first call, then the median milliseconds if the mode works."""
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    jax.config.update("jax_enable_x64", row.dtype == "float64")
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    threadpool_limits(threads)
    for stop in (TOLERANCE, TOLERANCE / 2, TOLERANCE / 5):
        call = mode.build(row, list(data.values()), stop)
        start = time.perf_counter()
        result = call()
        first = time.perf_counter() - start
        if marginal_error(np.asarray(result[0]), data["a"], data["b"]) > 10 * TOLERANCE:
            return
        out.send(None)
        if works(data, expected, *result[:2]):
            # A long call that compiles nothing needs no second one.
            times = [first] if first > 1 and not mode.compiles else []
            while sum(times) < TIMING or (len(times) < 3 and sum(times) < 0.5):
                start = time.perf_counter()
                result = call()
                times.append(time.perf_counter() - start)
            out.send(1e3 * statistics.median(times))
            return


def measure(mode: Mode, best_ms: float, *arguments: Any) -> float:
    """Milliseconds; infinite if the mode fails, or is far slower than `best_ms`."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=trial, args=(mode, *arguments, sender))
    gc.freeze()  # The child's collector then leaves the inherited pages alone.
    process.start()
    sender.close()
    limit = min(PATIENCE, 1.5e-3 * best_ms) + (COMPILING if mode.compiles else 0.7)
    try:
        while receiver.poll(limit):
            if (milliseconds := receiver.recv()) is not None:
                return float(milliseconds)
    except EOFError:
        pass
    finally:
        process.kill()
        process.join()
    return float("inf")


def compare(row: Row, families: list[str], thread_counts: list[int]) -> Iterator[dict[str, Any]]:
    data = problem(row)
    wide: dict[str, Array] = {name: array.astype(np.float64) for name, array in data.items()}
    expected = ours(row, wide, 1, "--tolerance=1e-10")[1]["grad_cost"]
    forward: dict[tuple[str, int], float] = {}
    for backward in (False, True):
        given = {name: array for name, array in data.items() if backward or name != "weights"}
        field = [mode for mode in modes(row) if bool(mode.gradient) == backward]
        field.sort(key=lambda mode: forward.get((mode.name, thread_counts[0]), 1e9))
        for threads in thread_counts:
            os.sched_setaffinity(0, CORES[-threads:])
            repeat = max(7, int(1e3 * TIMING / ours(row, given, threads, "--repeat=3")[0]))
            milliseconds, found = ours(row, given, threads, f"--repeat={repeat}")
            assert works(data, expected, found["plan"], found.get("grad_cost"))
            result: dict[str, Any] = {"row": str(row), "backward": backward, "threads": threads}
            result |= {"ours": milliseconds, "modes": {}}
            finalists = []
            for family in families:
                times: dict[Mode, float] = {}
                for mode in (mode for mode in field if mode.family == family):
                    best = min(times.values(), default=float("inf"))
                    # POT's log domain is several times slower, and only needed when all else fails.
                    if "log batch" in mode.name and np.isfinite(best):
                        continue
                    # No mode is faster with the backward pass than without it.
                    if not backward or forward.get((mode.name, threads), 0) < best:
                        times[mode] = measure(mode, best, row, threads, data, expected)
                        forward.setdefault((mode.name, threads), 0 if backward else times[mode])
                ranked = sorted((m for m in times if np.isfinite(times[m])), key=times.__getitem__)
                result[family] = times[ranked[0]] if ranked else None
                result["modes"][family] = [(m.name, m.gradient) for m in ranked[:1]]
                # More threads cannot save a mode that is this far behind.
                finalists += [m for m in ranked[:2] if times[m] < 1.5 * times[ranked[0]]]
            field = finalists
            yield result


def line(result: dict[str, Any]) -> str:
    def cell(value: float | None, unit: str = "") -> str:
        return "none" if value is None else f"{float(f'{value:.3g}'):g}{unit}"

    def lead(*families: str) -> str:
        times = [result[family] for family in families if result.get(family)]
        return cell(min(times) / result["ours"] if times else None, "x")

    cells = [result["row"], "both" if result["backward"] else "forward", str(result["threads"])]
    cells += [cell(result.get(name)) for name in ("ours", *FAMILIES)]
    return f"| {' | '.join([*cells, lead('POT', 'OTT-JAX'), lead('script')])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=["main", "odd"])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--peers", nargs="+", choices=FAMILIES, default=FAMILIES)
    parser.add_argument("--json", type=Path, help="also write the results, with the best modes")
    parser.add_argument("--plot", type=Path, help="also draw the main rows' times as SVG")
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--example", "sinkhorn"], cwd=ROOT, check=True)

    print("| Problem, epsilon | Pass | Threads | Ours, ms |", " | ".join(FAMILIES), end="")
    print(" | Lead on libraries | Lead on script |\n|---|---|" + "--:|" * 7)
    results = []
    for row in (row for name in arguments.rows for row in ROWS[name]):
        for result in compare(row, arguments.peers, arguments.threads):
            print(line(result), flush=True)
            results.append(result)
        if arguments.json:
            arguments.json.write_text("[\n" + ",\n".join(map(json.dumps, results)) + "\n]\n")
    if arguments.plot:
        arguments.plot.write_text(plot(results))


if __name__ == "__main__":
    main()
