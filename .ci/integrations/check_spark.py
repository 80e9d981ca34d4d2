"""Runs the Spark job of docs/pipelines.md in local mode, and compares it with one process."""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from common import DETECT, RECORDS, TINY_MODEL, parse_lines, run_command, save_detector

MANUAL = Path(__file__).parents[2] / "docs" / "pipelines.md"


def summarize_record(record: dict[str, Any]) -> dict[str, Any]:
    """Drops what depends on the partition: the rounding of scores, and an error's line number."""
    events = [(event["type"], event["start"], event["end"]) for event in record["events"]]
    return {**record, "events": events, "error": "error" in record}


def submit_job(directory: Path, detector: str, output: str) -> subprocess.CompletedProcess[str]:
    options = ["--master", "local[2]", "--conf", "spark.ui.enabled=false"]
    options += ["--conf", "spark.driver.host=127.0.0.1"]
    options += ["--conf", "spark.driver.bindAddress=127.0.0.1"]
    paths = [DETECT, TINY_MODEL, *(str(directory / name) for name in (detector, "in", output))]
    command = ["spark-submit", *options, "job.py", *paths]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def main() -> None:
    (job,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    lines = [json.dumps(record, ensure_ascii=False) for record in RECORDS] * 20
    lines[0], lines[31] = '{"text": "truncated', '{"id": "no text"}'
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "job.py").write_text(job)
        (directory / "in").write_text("\n".join(lines), encoding="utf-8")
        detect = [*save_detector(directory), "--format", "jsonl", "--skip-invalid", "in"]
        expected = parse_lines(run_command(directory, *detect))

        result = submit_job(directory, "saved", "out")
        assert result.returncode == 0, result.stderr
        parts = sorted((directory / "out").glob("part-*"))
        actual = parse_lines("".join(part.read_text(encoding="utf-8") for part in parts))
        assert len(parts) > 1 and len(actual) == len(lines)
        assert sum("error" in record for record in actual) == 2
        assert list(map(summarize_record, actual)) == list(map(summarize_record, expected))

        failure = submit_job(directory, "absent", "failed")
        assert failure.returncode != 0 and "absent" in failure.stderr, failure.stderr
    print(f"Spark: {len(actual)} records in {len(parts)} partitions match one process.")


if __name__ == "__main__":
    main()
