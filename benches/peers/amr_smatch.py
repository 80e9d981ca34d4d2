"""Scores `amr_parse` on The Little Prince with the reference Smatch scorer."""

import argparse
import io
import re
import subprocess
from pathlib import Path

import smatch

PARTS = {"dev": slice(0, 145), "test": slice(145, 288)}


def blocks(text: str) -> list[str]:
    return [block for block in text.split("\n\n") if "# ::snt" in block]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bank", type=Path, help="amr-bank-struct-v3.0.txt")
    parser.add_argument("--part", choices=PARTS, default="dev")
    parser.add_argument("--run", default="target/debug/examples/amr_parse")
    parser.add_argument("--weights", help="a folder that amr_train wrote")
    args = parser.parse_args()

    gold = blocks(args.bank.read_text(encoding="utf-8"))[PARTS[args.part]]
    lines = "".join(re.findall(r"# ::snt (.*\n)", block)[0] for block in gold)
    command = [args.run, "-", *(["--weights", args.weights] if args.weights else [])]
    run = subprocess.run(command, input=lines, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    found = blocks(re.sub(r"~e\.[\d,]+", "", run.stdout))
    assert len(found) == len(gold)
    files = [io.StringIO("\n\n".join(graphs)) for graphs in (found, gold)]
    precision, recall, f1 = (100 * score for score in next(smatch.score_amr_pairs(*files)))
    print(f"{len(gold)} graphs: precision {precision:.1f}, recall {recall:.1f}, Smatch {f1:.1f}")


if __name__ == "__main__":
    main()
