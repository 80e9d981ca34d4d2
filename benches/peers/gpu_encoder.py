"""Times the encoder on a GPU beside PyTorch, on random weights of BERT-base's shape.

Every time includes tokenising, all 12 layers, and each sentence's mean vector. PyTorch gets
length-sorted batches, at the best of several batch sizes.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gpu_models import read_texts, write_model
from tokenizers import Tokenizer
from transformers import BertModel

SENTENCE_COUNT, LAYER_COUNT, REPEAT_COUNT = 6000, 12, 3
BATCH_SIZES = (128, 256, 512, 1024)
MIN_COSINE = 0.999


def encode_with_pytorch(model: Any, tokenizer: Any, texts: list[str], batch_size: int) -> Any:
    """The mean of each sentence's vectors, without those of [CLS] and [SEP]."""
    token_ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
    order = np.argsort([len(ids) for ids in token_ids])
    means = []
    for start in range(0, len(order), batch_size):
        batch = [token_ids[index] for index in order[start : start + batch_size]]
        padded = np.zeros((len(batch), len(batch[-1])), np.int64)
        for row, ids in zip(padded, batch, strict=True):
            row[: len(ids)] = ids
        inputs = torch.from_numpy(padded).to(model.device, non_blocking=True)
        hidden = model(input_ids=inputs, attention_mask=inputs != 0).last_hidden_state
        # The special tokens have the ids 0 to 4, and 1 is [UNK].
        is_word = ((inputs > 4) | (inputs == 1))[:, :, None]
        means.append((hidden * is_word).sum(1, dtype=torch.float32) / is_word.sum(1))
    return torch.cat(means).cpu().numpy()[np.argsort(order)]


def time_pytorch(directory: Path, texts: list[str], dtype: Any) -> tuple[float, Any]:
    """The median seconds at the best batch size, and the vectors."""
    model = BertModel.from_pretrained(directory, dtype=dtype, add_pooling_layer=False)
    model, tokenizer = model.to("cuda"), Tokenizer.from_file(str(directory / "tokenizer.json"))
    medians = []
    for batch_size in BATCH_SIZES:
        seconds = []
        for _ in range(1 + REPEAT_COUNT):
            start = time.perf_counter()
            with torch.inference_mode():
                vectors = encode_with_pytorch(model, tokenizer, texts, batch_size)
            seconds.append(time.perf_counter() - start)
        medians.append(statistics.median(seconds[1:]))
    return min(medians), vectors


def time_ours(program: Path, directory: Path, texts: list[str]) -> tuple[Any, Any]:
    """The `encode` example's report, and its vectors."""
    lines = [
        json.dumps({"text": text, "events": [{"start": 0, "end": len(text)}]}) for text in texts
    ]
    output = directory.with_name("vectors.npz")
    flags = [f"--model={directory}", f"--layer={LAYER_COUNT}", f"--repeat={REPEAT_COUNT + 2}"]
    command = [str(program), *flags, "--device=cuda", f"--out={output}", "-"]
    report = json.loads(subprocess.check_output(command, input="\n".join(lines).encode()))
    return report, np.load(output)["vectors"]


def compute_min_cosine(actual: Any, expected: Any) -> float:
    norms = np.linalg.norm(actual, axis=1) * np.linalg.norm(expected, axis=1)
    return float(((actual * expected).sum(1) / norms).min())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="the directory with bin/ and sample/")
    bundle = parser.parse_args().bundle
    sample = read_texts(bundle / "sample")
    # The numbers make all sentences distinct.
    texts = [f"{index} {sample[index % len(sample)]}" for index in range(SENTENCE_COUNT)]
    with tempfile.TemporaryDirectory() as root:
        directory = Path(root, "model")
        write_model(directory, sample, 768, LAYER_COUNT)
        report, vectors = time_ours(bundle / "bin/encode", directory, texts)
        results = {
            f"Ours, {report['precision']}": (report["seconds"], vectors),
            "PyTorch, f32": time_pytorch(directory, texts, torch.float32),
            "PyTorch, f16": time_pytorch(directory, texts, torch.float16),
        }
    expected = results["PyTorch, f32"][1]
    print(
        f"{len(texts)} sentences, {report['tokens']} tokens, on {torch.cuda.get_device_name()}.\n"
    )
    print("| Encoder | Seconds | Lowest cosine to PyTorch's f32 |\n|---|--:|--:|")
    for name, (seconds, actual) in results.items():
        print(f"| {name} | {seconds:.3f} | {compute_min_cosine(actual, expected):.6f} |")
    sys.exit(not compute_min_cosine(vectors, expected) > MIN_COSINE)


if __name__ == "__main__":
    main()
