"""Writes references.json: span vectors from Python's transformers, in f64."""

import json
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

MODELS = [
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/LaBSE",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
TEXTS = [
    ("Frank purchased his dream house yesterday.", "purchased"),
    ("The unrepentant minister stepped down on Friday, aides said.", "stepped down"),
    ("警方昨天逮捕了两名嫌疑人。", "逮捕"),
    ("قتل ثلاثة جنود في الهجوم", "قتل"),
    ("El escritor falleció en Lima a los 89 años.", "falleció"),
    ("Prices were stable. " * 70 + "Rebels attacked the port.", "attacked"),
]
LAYERS, STRIDE = (0, 8, 12), 13


def main() -> None:
    texts = [(text, text.index(word), text.index(word) + len(word)) for text, word in TEXTS]
    vectors = []
    for name in MODELS:
        tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModel.from_pretrained(name).double().eval()
        rows: dict[int, list[list[float]]] = {layer: [] for layer in LAYERS}
        for text, start, end in texts:
            inputs = tokenizer(text, return_offsets_mapping=True, return_tensors="pt")
            offsets = inputs.pop("offset_mapping")[0]
            inside = (offsets[:, 0] < end) & (offsets[:, 1] > start)
            with torch.no_grad():
                states = model(**inputs, output_hidden_states=True).hidden_states
            for layer in LAYERS:
                mean = states[layer][0, inside].mean(0)
                rows[layer].append([round(value, 6) for value in mean[::STRIDE].tolist()])
        vectors += [(name, layer, rows[layer]) for layer in LAYERS]
    references = {"texts": texts, "stride": STRIDE, "vectors": vectors}
    text = json.dumps(references, ensure_ascii=False, separators=(",", ":"))
    Path(__file__).with_name("references.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
