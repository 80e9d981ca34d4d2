"""Times a training step of OTED on frozen vectors, beside the same step in PyTorch.

A step draws 16 episodes, gathers their vectors, and does dropout, the projection, the
event-presence module, both transport problems, the four losses, the backward pass and AdamW.
PyTorch runs eagerly in f32, with the faster of two ways to differentiate Sinkhorn's iterations.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "target/release/examples"
BATCH, CLASSES, SHOTS, WIDTH, ROUNDS, STEPS = 16, 6, 5, 512, 5, 40


def encode(path: Path, words: int, folder: Path) -> tuple[Any, dict[str, list[int]]]:
    """The vectors of a corpus's triggers and of some other words, and the rows of each type."""
    lines, rows = [], defaultdict(list)
    count = 0
    for line in path.read_text("utf-8").splitlines():
        document = json.loads(line)
        events = document.get("events", [])
        others = [
            {"start": word.start(), "end": word.end()}
            for word in re.finditer(r"[\u4e00-\u9fff]|\w+", document["text"])
            if all(word.end() <= event["start"] or event["end"] <= word.start() for event in events)
        ]
        events += random.sample(others, min(words, len(others)))
        for event in events:
            rows[event.get("type", "")].append(count)
            count += 1
        lines.append(json.dumps({"text": document["text"], "events": events}))
    command = [str(EXAMPLES / "encode"), f"--out={folder}/vectors.npz", "-"]
    subprocess.check_output(command, input="\n".join(lines).encode())
    return torch.from_numpy(np.load(folder / "vectors.npz")["vectors"]), rows


def iterate(cost: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """The plan, to an L1 marginal error of 1e-4, and epsilon."""
    epsilon = 0.05 * cost.detach().mean((1, 2), keepdim=True)
    kernel = torch.exp((cost.detach().amin(2, keepdim=True) - cost) / epsilon)
    a, b = a[:, :, None], b[:, :, None]
    v = torch.ones_like(b)
    for iteration in range(10_000):
        u = a / (kernel @ v)
        sums = kernel.mT @ u
        if iteration % 4 == 3 and (sums * v - b).abs().sum(1).max() < 1e-4:
            break
        v = b / sums
    return u * kernel * v.mT, epsilon


class Implicit(torch.autograd.Function):
    """The same plan, with one linear solve for its gradient."""

    @staticmethod
    def forward(context: Any, cost: Any, a: Any, b: Any) -> Any:
        plan, epsilon = iterate(cost, a, b)
        context.save_for_backward(plan, epsilon)
        return plan

    @staticmethod
    def backward(context: Any, upstream: Any) -> tuple[Any, Any, Any]:
        plan, epsilon = context.saved_tensors
        weighted, rows = plan * upstream, plan.sum(2, keepdim=True)
        by_row, shares = weighted.sum(2, keepdim=True), plan / rows
        system = torch.diag_embed(plan.sum(1)) - plan.mT @ shares + 1 / plan.shape[2] ** 2
        g = torch.linalg.solve(system, weighted.sum(1)[:, :, None] - shares.mT @ by_row)
        f = by_row / rows - shares @ g
        return (plan * (f + g.mT) - weighted) / epsilon, f[:, :, 0], g[:, :, 0]


def pytorch(train: Any, rows: Any, unlabeled: Any, implicit: bool) -> tuple[float, float]:
    """The median seconds of a step, and the mean loss, on the schedule of our run."""
    projection = torch.nn.Linear(train.shape[1], WIDTH)
    presence = torch.nn.Sequential(
        torch.nn.Linear(WIDTH, WIDTH), torch.nn.ReLU(inplace=True), torch.nn.Linear(WIDTH, 1)
    )
    adamw = torch.optim.AdamW([*projection.parameters(), *presence.parameters()], fused=True)
    types = [own for name, own in rows.items() if name not in ("", "OTHER") and len(own) >= 10]
    half = CLASSES * SHOTS
    labels = torch.arange(half) // SHOTS
    uniform = torch.full((BATCH, 2 * half), 1 / (2 * half))

    def transport(cost: Any, a: Any, b: Any) -> Any:
        return Implicit.apply(cost, a, b) if implicit else iterate(cost, a, b)[0]

    def episode() -> list[int]:
        groups = [rows[""], *random.sample(types, CLASSES - 1)]
        drawn = [random.sample(group, 2 * SHOTS) for group in groups]
        return [row for start in (0, SHOTS) for own in drawn for row in own[start : start + SHOTS]]

    def project(vectors: Any, items: list[list[int]]) -> Any:
        picked = functional.embedding(torch.tensor(items), vectors)
        return torch.tanh(projection(functional.dropout(picked, 0.1, inplace=True)))

    times, losses = [], []
    for step in range(STEPS + 1):
        start = time.perf_counter()
        source = project(train, [episode() for _ in range(BATCH)])
        words = [random.sample(range(len(unlabeled)), 2 * half) for _ in range(BATCH)]
        support, queries = source.split(half, 1)
        logits = presence(source).view(BATCH, 2, half)
        weights = logits.sigmoid().softmax(2)
        cost, cross = torch.cdist(queries, support), torch.cdist(source, project(unlabeled, words))
        plan = transport(cost, weights[:, 1], weights[:, 0])
        mass = (plan.view(BATCH, half, CLASSES, SHOTS).sum(3) + 1e-12).log()
        is_event = (labels > 0).float().expand(BATCH, -1)
        ident = functional.binary_cross_entropy_with_logits(logits[:, 0], is_event, reduction="sum")
        loss = (
            functional.cross_entropy(mass.flatten(0, 1), labels.repeat(BATCH), reduction="sum")
            + 0.1 * ident
            + 0.01 * ((plan * cost).sum() + (transport(cross, uniform, uniform) * cross).sum())
        ) / BATCH
        adamw.zero_grad()
        loss.backward()
        adamw.param_groups[0]["lr"] = 3e-4 * (step + 1) / (5 * (STEPS + 1))
        adamw.step()
        losses.append(loss.item())
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]), statistics.mean(losses)


def ours(precision: str, threads: int) -> tuple[float, float]:
    output = subprocess.check_output(
        [EXAMPLES / "oted_step", f"--precision={precision}", f"--steps={STEPS}"],
        env=os.environ | {"RAYON_NUM_THREADS": str(threads)},
        stderr=subprocess.DEVNULL,
    )
    found = json.loads(output)
    return found["median_seconds"], found["losses"]["total"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--examples"], cwd=ROOT, check=True)
    random.seed(0)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        train, rows = encode(ROOT / "data/sample/train.en.jsonl", 4, Path(folder))
        unlabeled, _ = encode(ROOT / "data/sample/unlabeled.jsonl", 8, Path(folder))

    print("| Threads | Step | ms | Speed against PyTorch | Mean loss |\n|--:|---|--:|--:|--:|")
    for threads in arguments.threads:
        torch.set_num_threads(threads)
        rounds = [
            {
                "PyTorch, unrolled": pytorch(train, rows, unlabeled, False),
                "PyTorch, implicit": pytorch(train, rows, unlabeled, True),
                "ours, f32": ours("f32", threads),
                "ours, auto": ours("auto", threads),
            }
            for _ in range(ROUNDS)
        ]
        found = {name: np.median([each[name] for each in rounds], 0) for name in rounds[0]}
        peer = min(seconds for name, (seconds, _) in found.items() if name.startswith("PyTorch"))
        for name, (seconds, loss) in found.items():
            print(
                f"| {threads} | {name} | {1e3 * seconds:.1f} | {peer / seconds:.2f} | {loss:.2f} |"
            )
        losses = [loss for _, loss in found.values()]
        assert max(losses) < 1.05 * min(losses), "these are not the same step"


if __name__ == "__main__":
    main()
