"""Measures whether the length of non-events changes few-shot scores.

Non-events are single words, and in Chinese single characters, while most Chinese and Vietnamese
triggers have two. The same episodes are scored with non-events of other lengths, by three untrained
heads on the encoder's vectors.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import jieba  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np

ENCODE = Path(__file__).resolve().parents[2] / "target/release/examples/encode"
WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff_]+")
HELD_OUT_GROUPS = ("Life", "Movement", "Personnel", "Transaction")
MENTIONS_PER_TYPE, NON_EVENTS_PER_SENTENCE, EPISODE_COUNT, WAYS, SHOTS = 60, 4, 1000, 5, 5
LABELS = np.repeat(np.arange(WAYS + 1), SHOTS)

Span = tuple[int, int]
# A text, all its triggers, and those with one held-out type.
Sentence = tuple[str, list[Span], list[tuple[Span, str]]]


def sample_sentences(path: Path) -> list[Sentence]:
    """Returns random sentences, until each type has MENTIONS_PER_TYPE mentions or runs out."""
    records = map(json.loads, path.read_text("utf-8").splitlines())
    documents = list({record["text"]: record for record in records}.values())
    random.shuffle(documents)
    counts: Counter[str] = Counter()
    sentences = []
    for document in documents:
        types = defaultdict(set)
        for event in document.get("events", []):
            types[event["start"], event["end"]].add(event["type"])
        mentions = [
            (span, name)
            for span, (name, *others) in types.items()
            if not others and (":" not in name or name.startswith(HELD_OUT_GROUPS))
        ]
        if any(counts[name] < MENTIONS_PER_TYPE for _, name in mentions):
            sentences.append((document["text"], list(types), mentions))
            counts.update(name for _, name in mentions)
    return sentences


def build_record(sentence: Sentence, lengths: list[int], is_chinese: bool) -> dict[str, Any]:
    """Returns a corpus line with the mentions, and the non-events of each rule as `_<rule>`."""
    text, triggers, mentions = sentence
    events = list(mentions)

    def add_non_events(rule: str, spans: list[Span]) -> None:
        spans = [s for s in spans if all(s[1] <= start or end <= s[0] for start, end in triggers)]
        count = min(NON_EVENTS_PER_SENTENCE, len(spans))
        events.extend((span, f"_{rule}") for span in random.sample(spans, count))

    words = [match.span() for match in WORD.finditer(text)]
    add_non_events("one", words)
    phrases = []
    for index in range(len(words)):
        length = random.choice(lengths)
        phrase = words[index : index + length]
        has_punctuation = any(text[left[1] : right[0]].strip() for left, right in pairwise(phrase))
        if len(phrase) == length > 0 and not has_punctuation:
            phrases.append((phrase[0][0], phrase[-1][1]))
    add_non_events("matched", phrases)
    if is_chinese:
        segments = [(start, end) for word, start, end in jieba.tokenize(text) if word.isalnum()]
        add_non_events("jieba", segments)
        add_non_events("jieba2", [(start, end) for start, end in segments if end - start == 2])
    typed = [{"type": name, "start": start, "end": end} for (start, end), name in events]
    return {"text": text, "events": typed}


def classify_queries(support: Any, queries: Any) -> list[Any]:
    """Returns the labels by prototypes, by balanced transport, and by ridge regression."""
    membership = np.eye(WAYS + 1)[LABELS]
    prototypes = membership.T @ support / SHOTS
    nearest = 2 * queries @ prototypes.T - (prototypes**2).sum(1)

    squares = (queries**2).sum(1)[:, None] + (support**2).sum(1) - 2 * queries @ support.T
    distances = np.sqrt(np.maximum(squares, 0))
    kernel, scales = np.exp(-distances / (0.05 * distances.mean())), np.ones(len(LABELS))
    for _ in range(30):
        scales = 1 / (kernel.T @ (1 / (kernel @ scales)))

    centred = [vectors - support.mean(0) for vectors in (support, queries)]
    left, right = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in centred)
    coefficients = np.linalg.solve(1 + left @ left.T + 0.3 * np.eye(len(LABELS)), membership)
    scores = [nearest, (kernel * scales) @ membership, (1 + right @ left.T) @ coefficients]
    return [score.argmax(1) for score in scores]


def compute_f1(vectors: Any, classes: list[list[int]], non_events: list[int]) -> Any:
    """Returns each head's micro-F1. The event mentions do not depend on `non_events`."""
    event_rng, non_event_rng = np.random.default_rng(0), np.random.default_rng(1)
    counts = np.zeros((3, 2))
    for _ in range(EPISODE_COUNT):
        rows = [non_event_rng.choice(non_events, 2 * SHOTS, replace=False)]
        for index in event_rng.choice(len(classes), WAYS, replace=False):
            rows.append(event_rng.choice(classes[index], 2 * SHOTS, replace=False))
        support, queries = (vectors[side.ravel()] for side in np.hsplit(np.array(rows), 2))
        for head, labels in enumerate(classify_queries(support, queries)):
            correct_count = ((labels == LABELS) & (LABELS > 0)).sum()
            counts[head] += [2 * correct_count, WAYS * SHOTS + (labels > 0).sum()]
    return 100 * counts[:, 0] / counts[:, 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--encode", type=Path, default=ENCODE, help="the `encode` executable")
    parser.add_argument("--model", default="google-bert/bert-base-multilingual-cased")
    parser.add_argument("--layer", default="two-thirds")
    args = parser.parse_args()
    random.seed(0)
    print("| Corpus | Non-events | Prototypes | Transport | Ridge |\n|---|---|--:|--:|--:|")
    for path in args.corpora:
        sentences = sample_sentences(path)
        lengths = [
            len(WORD.findall(text[start:end]))
            for text, _, mentions in sentences
            for (start, end), _ in mentions
        ]
        records = [build_record(sentence, lengths, ".zh." in path.name) for sentence in sentences]
        with tempfile.TemporaryDirectory() as directory:
            output = f"{directory}/vectors.npz"
            flags = [f"--model={args.model}", f"--layer={args.layer}", f"--out={output}"]
            lines = "".join(json.dumps(record) + "\n" for record in records)
            subprocess.check_output([args.encode, *flags, "-"], input=lines.encode())
            vectors = np.load(output)["vectors"]
        rows = defaultdict(list)
        for row, event in enumerate(event for record in records for event in record["events"]):
            rows[event["type"]].append(row)
        rules = [name for name in rows if name.startswith("_")]
        classes = [
            rows[name] for name in rows if name not in rules and len(rows[name]) >= 2 * SHOTS
        ]
        for rule in rules:
            scores = " | ".join(f"{f1:.1f}" for f1 in compute_f1(vectors, classes, rows[rule]))
            print(f"| {path.stem} | {rule[1:]} | {scores} |")


if __name__ == "__main__":
    main()
