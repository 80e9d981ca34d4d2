"""The executables and the inputs that the checks share. `check` sets the environment."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

DETECT, CONVERT, TINY_MODEL = (os.environ[name] for name in ("DETECT", "CONVERT", "TINY_MODEL"))

TYPES: list[dict[str, Any]] = [
    {"name": "R&D <Buy>", "examples": ["They [bought] it."]},
    {"name": "Quit", "examples": ["Li [quit] today."]},
]
RECORDS: list[dict[str, Any]] = [
    {"id": "a", "text": "💥 They bought it.\nLi quit.", "rank": 12345678901234567890123},
    {"id": "b", "text": "Zoë quit today.", "label": "wire"},
    {"id": "c", "text": "They bought a mill.", "source": {"page": 2}},
]


def run_command(directory: Path, *arguments: str) -> str:
    """Runs a command in `directory`, and returns its standard output."""
    return subprocess.run(
        arguments, cwd=directory, check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def parse_lines(text: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in text.split("\n") if line]


def save_detector(directory: Path) -> list[str]:
    """Saves a detector with threshold 0, and returns the command that loads it."""
    (directory / "types.json").write_text(json.dumps(TYPES))
    command = [DETECT, "--model", TINY_MODEL]
    run_command(directory, *command, "--types", "types.json", "--threshold", "0", "--save", "saved")
    return [*command, "--load", "saved"]
