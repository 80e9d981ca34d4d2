"""Generates BERT checkpoints with random weights, for hosts that cannot download a model."""

import json
import re
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

POSITION_COUNT = 512
SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def read_texts(sample_directory: Path) -> list[str]:
    paths = sorted(sample_directory.glob("*.jsonl"))
    lines = [line for path in paths for line in path.read_text("utf-8").splitlines()]
    return [json.loads(line)["text"] for line in lines]


def write_tokenizer(path: Path, texts: list[str]) -> int:
    """Writes a WordPiece tokenizer for the words and characters of `texts`. Returns its size."""
    text = " ".join([*texts, "0123456789"])
    characters = set(re.findall(r"\S", text))
    tokens = set(re.findall(r"\w+", text)) | characters | {f"##{char}" for char in characters}
    vocabulary = {token: index for index, token in enumerate(SPECIAL_TOKENS + sorted(tokens))}
    normalizer = {"clean_text": True, "handle_chinese_chars": True, "lowercase": False}
    model = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "vocab": vocabulary}
    tokenizer = {
        "added_tokens": [],
        "normalizer": {"type": "BertNormalizer", **normalizer},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {"type": "WordPiece", "max_input_chars_per_word": 100, **model},
    }
    path.write_text(json.dumps(tokenizer))
    return len(vocabulary)


def write_model(directory: Path, texts: list[str], hidden_size: int, layer_count: int) -> None:
    """Writes a model with BERT's proportions, and the vocabulary of `texts`."""
    directory.mkdir()
    vocabulary_size = write_tokenizer(directory / "tokenizer.json", texts)
    config = {
        "model_type": "bert",
        "vocab_size": vocabulary_size,
        "hidden_size": hidden_size,
        "intermediate_size": 4 * hidden_size,
        "num_hidden_layers": layer_count,
        "num_attention_heads": max(2, hidden_size // 64),
        "max_position_embeddings": POSITION_COUNT,
        "type_vocab_size": 2,
        "pad_token_id": 0,
        "layer_norm_eps": 1e-12,
        "hidden_act": "gelu",
        "hidden_dropout_prob": 0.1,
        "initializer_range": 0.02,
    }
    (directory / "config.json").write_text(json.dumps(config))

    row_counts = {"word": vocabulary_size, "position": POSITION_COUNT, "token_type": 2}
    shapes: dict[str, tuple[int, ...]] = {
        f"embeddings.{name}_embeddings.weight": (count, hidden_size)
        for name, count in row_counts.items()
    }
    square = ["self.query", "self.key", "self.value", "output.dense"]
    dense = {f"attention.{name}": (hidden_size, hidden_size) for name in square}
    dense["intermediate.dense"] = (4 * hidden_size, hidden_size)
    dense["output.dense"] = (hidden_size, 4 * hidden_size)
    norms = ["embeddings"]
    for layer in (f"encoder.layer.{index}" for index in range(layer_count)):
        norms += [f"{layer}.attention.output", f"{layer}.output"]
        for name, shape in dense.items():
            shapes |= {f"{layer}.{name}.weight": shape, f"{layer}.{name}.bias": shape[:1]}
    for norm in norms:
        shapes |= {f"{norm}.LayerNorm.{part}": (hidden_size,) for part in ("weight", "bias")}
    rng = np.random.default_rng(0)
    weights = {
        name: 0.02 * rng.standard_normal(shape, np.float32) + name.endswith("LayerNorm.weight")
        for name, shape in shapes.items()
    }
    save_file(weights, directory / "model.safetensors", metadata={"format": "pt"})
