"""Writes penman_references.json with Python's penman. AMR_DATA names the folder of the corpora."""

import gzip
import json
import os
import zlib
from pathlib import Path

import penman
from penman.models.amr import model

HERE = Path(__file__).parent
CORPORA = [
    "little-prince/amr-bank-struct-v3.0.txt",
    "bio-amr/alignment-release-dev-bio.txt.gz",
]


def triples(text):
    return [
        sorted(f"{source} {role[1:]} {target or ''}" for source, role, target in graph.triples)
        for graph in penman.iterdecode(text, model=model)
    ]


def digest(name):
    data = (Path(os.environ["AMR_DATA"]) / name).read_bytes()
    graphs = triples((gzip.decompress(data) if name.endswith(".gz") else data).decode())
    joined = "\n\n".join("\n".join(graph) for graph in graphs)
    return [len(graphs), sum(map(len, graphs)), zlib.crc32(joined.encode())]


references = {
    "notation": triples((HERE / "notation.amr").read_text()),
    "graphs_triples_crc32": {name: digest(name) for name in CORPORA},
}
(HERE / "penman_references.json").write_text(json.dumps(references, indent=1) + "\n")
