"""Writes tiny-bert/: a random BERT, and the gradients of a loss on its spans from PyTorch."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import BertWordPieceTokenizer
from transformers import BertConfig, BertModel

FOLDER = Path(__file__).with_name("tiny-bert")
VOCABULARY = "[PAD] [UNK] [CLS] [SEP] [MASK] rebels attack ##ed the port prices were stable ."
# Texts with spans in bytes. The tests have the same ones.
REQUEST = [
    ("rebels attacked the port .", [(7, 15), (16, 24), (20, 24)]),
    ("prices were stable", [(12, 18)]),
    ("the port were attacked . " * 3, [(0, 3), (30, 60)]),
]


def main() -> None:
    torch.manual_seed(0)
    vocabulary = {token: index for index, token in enumerate(VOCABULARY.split())}
    tokenizer = BertWordPieceTokenizer(vocabulary)
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=12,
        intermediate_size=20,
        num_hidden_layers=3,
        num_attention_heads=3,
        max_position_embeddings=24,
    )
    model = BertModel(config, add_pooling_layer=False).eval()
    for parameter in model.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    FOLDER.mkdir(exist_ok=True)
    tokenizer.save(str(FOLDER / "tokenizer.json"))
    (FOLDER / "config.json").write_text(json.dumps(config.to_dict(), indent=2) + "\n")
    save_file(model.state_dict(), FOLDER / "model.safetensors")

    model.double()
    rows = []
    for text, spans in REQUEST:
        encoding = tokenizer.encode(text)
        hidden = model(torch.tensor([encoding.ids])).last_hidden_state[0]
        offsets = torch.tensor(encoding.offsets)
        rows += [hidden[(offsets[:, 0] < b) & (offsets[:, 1] > a)].mean(0) for a, b in spans]
    torch.stack(rows).sin().sum().backward()
    layers = model.encoder.named_parameters("encoder")
    save_file({name: p.grad.float() for name, p in layers}, FOLDER / "gradients.safetensors")


if __name__ == "__main__":
    main()
