"""Times mbert-encoder beside ONNX Runtime and PyTorch, on the same model, depth and sentences.

Peers get length-sorted batches, at the best of several batch sizes. Every time includes tokenising
and the vector of every word piece. All run on the same number of threads.
"""

import argparse
import json
import multiprocessing
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnxruntime.transformers import optimizer
from transformers import AutoModel, AutoTokenizer

ROOT = Path(__file__).resolve().parents[2]
ROUNDS = 3


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


class Hidden(torch.nn.Module):
    def __init__(self, name: str, layers: int) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(
            name, num_hidden_layers=layers, add_pooling_layer=False
        )

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


def batches(tokenizer: Any, texts: list[str], size: int) -> list[dict[str, Any]]:
    ids = sorted(tokenizer(texts)["input_ids"], key=len)
    groups = [{"input_ids": ids[start : start + size]} for start in range(0, len(ids), size)]
    return [dict(tokenizer.pad(group, return_tensors="np")) for group in groups]


def sessions(model: Hidden, example: dict[str, Any], folder: Path, threads: int) -> list[Any]:
    """The exported graph, and the same after ONNX Runtime's optimiser for transformers."""
    plain, fused = str(folder / "plain.onnx"), str(folder / "fused.onnx")
    torch.onnx.export(
        model,
        tuple(torch.from_numpy(array) for array in example.values()),
        plain,
        input_names=list(example),
        dynamic_axes={name: {0: "batch", 1: "length"} for name in example},
        dynamo=False,
    )
    config = model.model.config
    optimizer.optimize_model(
        plain, "bert", config.num_attention_heads, config.hidden_size
    ).save_model_to_file(fused)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Idle workers would otherwise take the cores from whoever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return [onnxruntime.InferenceSession(path, options) for path in (plain, fused)]


def ours(example: str, arguments: argparse.Namespace, texts: list[str], *flags: str) -> Any:
    lines = [{"text": text, "events": [{"start": 0, "end": len(text)}]} for text in texts]
    command = [f"{ROOT}/target/release/examples/{example}", f"--model={arguments.model}"]
    output = subprocess.check_output(
        [*command, f"--layer={arguments.layer}", *flags, "-"],
        input="\n".join(map(json.dumps, lines)).encode(),
        env=os.environ | {"RAYON_NUM_THREADS": str(arguments.threads)},
    )
    return json.loads(output)


def inference(arguments: argparse.Namespace, texts: list[str], folder: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    model = Hidden(arguments.model, arguments.layer).eval()
    graphs = sessions(model, batches(tokenizer, texts, 4)[0], folder, arguments.threads)

    def onnx(session: Any, size: int, texts: list[str]) -> list[Any]:
        return [session.run(None, batch)[0] for batch in batches(tokenizer, texts, size)]

    def pytorch(bf16: bool, size: int, texts: list[str]) -> None:
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            for batch in batches(tokenizer, texts, size):
                model(*map(torch.from_numpy, batch.values()))

    def best(modes: list[Callable[[list[str]], Any]], texts: list[str]) -> Callable[[], float]:
        """Chooses on the shortest and longest sentences left out, to save time."""
        middle = sorted(texts, key=len)[len(texts) // 4 :][:32]
        mode = min(modes, key=lambda mode: min(seconds(partial(mode, middle)) for _ in range(2)))
        repeat = 21 if len(texts) == 1 else 1
        return lambda: statistics.median(seconds(partial(mode, texts)) for _ in range(repeat))

    def encode(precision: str, texts: list[str]) -> float:
        flags = [f"--precision={precision}", f"--out={folder}/{precision}.npz"]
        return float(
            ours("encode", arguments, texts, *flags, f"--repeat={21 if len(texts) == 1 else 1}")[
                "seconds"
            ]
        )

    short = ["Frank purchased his dream house yesterday."]
    for title, given in ((f"{len(texts)} sentences", texts), ("one short sentence", short)):
        sizes = (8, 32) if len(given) > 1 else (1,)
        timers: dict[str, Callable[[], float]] = {
            "ONNX Runtime f32": best(
                [partial(onnx, g, size) for g in graphs for size in sizes], given
            ),
            "PyTorch f32": best([partial(pytorch, False, size) for size in sizes], given),
            "ours f32": partial(encode, "f32", given),
            "ours auto": partial(encode, "auto", given),
        }
        if torch.ops.mkldnn._is_mkldnn_bf16_supported():
            timers["PyTorch bf16"] = best([partial(pytorch, True, size) for size in sizes], given)
        rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
        times = {name: statistics.median(each[name] for each in rounds) for name in timers}
        pieces = sum(map(len, tokenizer(given)["input_ids"]))
        print(f"\n| {title}, {pieces} pieces | ms | Speed against ONNX Runtime |\n|---|--:|--:|")
        for name, value in times.items():
            print(f"| {name} | {1e3 * value:.1f} | {times['ONNX Runtime f32'] / value:.2f}x |")

    expected = onnx(graphs[0], 1, short)[0][0, 1:-1].mean(0)
    assert np.abs(np.load(folder / "f32.npz")["vectors"][0] - expected).max() < 1e-4
    start_up = [
        seconds(partial(ours, "encode", arguments, short, f"--out={folder}/o.npz"))
        for _ in range(5)
    ]
    print(f"\nFrom process start to exit, for one sentence: {statistics.median(start_up):.2f} s")


def pytorch_step(arguments: argparse.Namespace, texts: list[str], size: int) -> tuple[float, float]:
    """The seconds of one step over all of `texts`, and the peak megabytes of this process."""
    torch.set_num_threads(arguments.threads)
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    model = Hidden(arguments.model, arguments.layer).train()
    model.model.embeddings.requires_grad_(False)
    adamw = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 1e-5, fused=True)

    def step() -> None:
        for batch in batches(tokenizer, texts, size):
            ids, mask = map(torch.from_numpy, batch.values())
            means = (model(ids, mask) * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)
            means.square().sum().backward()
        adamw.step()
        adamw.zero_grad()

    median = statistics.median([seconds(step) for _ in range(ROUNDS + 1)][1:])
    return median, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def training(arguments: argparse.Namespace, texts: list[str]) -> None:
    print(f"\n| A step of all layers, {len(texts)} sentences | s | Peak MB |\n|---|--:|--:|")
    for size in (8, 32):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            median, peak = process.submit(pytorch_step, arguments, texts, size).result()
        print(f"| PyTorch f32, batches of {size} | {median:.2f} | {peak:.0f} |")
    found = ours("encoder_step", arguments, texts, f"--steps={ROUNDS + 1}")
    print(f"| ours f32 | {found['median_seconds']:.2f} | {found['peak_megabytes']:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "corpora", nargs="*", type=Path, default=sorted(ROOT.glob("data/sample/*.jsonl"))
    )
    parser.add_argument("--model", default="google-bert/bert-base-multilingual-cased")
    parser.add_argument("--layer", type=int, default=12)
    parser.add_argument("--sentences", type=int, default=160)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", choices=["inference", "training"])
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--examples"], cwd=ROOT, check=True)
    torch.set_num_threads(arguments.threads)

    lines = [line for path in arguments.corpora for line in path.read_text("utf-8").splitlines()]
    chosen = np.random.default_rng(0).permutation(len(lines))[: arguments.sentences]
    texts = [json.loads(lines[index])["text"] for index in chosen]
    # Training goes first: a child process inherits the peak memory of its parent.
    if arguments.only != "inference":
        training(arguments, texts[:32])
    if arguments.only != "training":
        with tempfile.TemporaryDirectory() as folder:
            inference(arguments, texts, Path(folder))


if __name__ == "__main__":
    main()
