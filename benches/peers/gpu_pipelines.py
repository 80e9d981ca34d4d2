"""Checks that `oted_train` and `detect` give the CPU's results on a GPU, with a generated model."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gpu_models import read_texts, write_model
from safetensors.numpy import load_file

TRAINING_FLAGS = "--no-cache --epochs=2 --steps-per-epoch=5 --episodes=20 --width=64"
TRAINING_VARIANTS = [
    "",
    "--preset=paper",
    "--preset=best",
    "--head=prototypical",
    "--head=relation",
    "--tune-layers=all --batch-size=2",
]
# Adam moves a weight by its learning rate even where the gradient is only rounding noise.
MAX_WEIGHT_ERROR, MAX_F1_DIFFERENCE, MAX_SCORE_DIFFERENCE = 0.02, 2.0, 0.02


def run_example(bundle: Path, directory: Path, command: str, device: str) -> str:
    """Runs `command` in the new `directory`, which also holds its caches."""
    directory.mkdir()
    program, *flags = command.split()
    flags += [f"--device={device}", "--precision=f32", "--model=../model"]
    environment = os.environ | {"XDG_CACHE_HOME": str(directory), "RAYON_NUM_THREADS": "2"}
    arguments = [str(bundle / "bin" / program), *flags]
    result = subprocess.run(
        arguments, cwd=directory, env=environment, capture_output=True, text=True
    )
    if result.returncode:
        raise RuntimeError(f"on {device}: {result.stderr[-1000:]}")
    return result.stdout


def compare_training(runs: list[Path], _outputs: list[str]) -> tuple[bool, str]:
    def flatten_weights(run: Path) -> Any:
        tensors = sorted(load_file(run / "out/model.safetensors").items())
        return np.concatenate([[1.0], *(tensor.ravel() for _, tensor in tensors)])

    expected, actual = map(flatten_weights, runs)
    weight_error = float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))
    cpu, gpu = (json.loads((run / "out/metrics.json").read_text())["test"] for run in runs)
    f1_difference = max(abs(gpu[name]["f1"] - cpu[name]["f1"]) for name in cpu)
    is_close = weight_error <= MAX_WEIGHT_ERROR and f1_difference <= MAX_F1_DIFFERENCE
    return is_close, f"weights differ by {weight_error:.1e}, F1 by {f1_difference:.2f}"


def compare_detections(_runs: list[Path], outputs: list[str]) -> tuple[bool, str]:
    def parse_scores(output: str) -> dict[tuple[Any, ...], float]:
        return {
            (index, event["start"], event["end"], event["type"]): event["score"]
            for index, line in enumerate(output.splitlines())
            for event in json.loads(line)["events"]
        }

    expected, actual = map(parse_scores, outputs)
    shared = expected.keys() & actual.keys()
    difference = max((abs(actual[key] - expected[key]) for key in shared), default=1.0)
    is_close = expected.keys() == actual.keys() and difference <= MAX_SCORE_DIFFERENCE
    counts = f"{len(expected)} and {len(actual)} events, {len(shared)} in common"
    return is_close, f"{counts}; scores differ by {difference:.1e}"


def check_command(bundle: Path, root: Path, device: str, index: int, command: str) -> bool:
    runs = [root / f"{index}-expected", root / f"{index}-actual"]
    compare = compare_detections if command.startswith("detect") else compare_training
    try:
        pairs = zip(runs, ["cpu", device], strict=True)
        outputs = [run_example(bundle, run, command, name) for run, name in pairs]
        is_close, details = compare(runs, outputs)
    except RuntimeError as error:
        is_close, details = False, str(error)
    label = command.replace(TRAINING_FLAGS, "...")
    print(f"{label}: {'passed' if is_close else 'FAILED'}; {details}", flush=True)
    return is_close


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="the directory with bin/ and sample/")
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    bundle = arguments.bundle.resolve()
    commands = [f"oted_train {TRAINING_FLAGS} --out=out {flags}" for flags in TRAINING_VARIANTS]
    commands.append("detect --threshold=0")
    with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor(os.cpu_count()) as pool:
        write_model(Path(root, "model"), read_texts(bundle / "sample"), 64, 3)
        check = partial(check_command, bundle, Path(root), arguments.device)
        results = list(pool.map(check, range(len(commands)), commands))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
