"""Validates the tasks with Label Studio's SDK, and reads back the exports of its converter."""

import json
import tempfile
from pathlib import Path
from typing import Any

from common import CONVERT, RECORDS, TYPES, parse_lines, run_command, save_detector
from label_studio_sdk.converter import Converter
from label_studio_sdk.label_interface import LabelInterface


def validate_tasks(config: str, tasks: list[dict[str, Any]]) -> None:
    interface = LabelInterface(config)
    interface.validate()
    assert sorted(interface.get_control("label").labels) == sorted(t["name"] for t in TYPES)
    assert len(tasks) == len(RECORDS)
    for task in tasks:
        (prediction,) = task["predictions"]
        assert interface.validate_task({"data": task["data"]})
        assert interface.validate_prediction(prediction, return_errors=True) == []
        assert prediction["result"]
        for value in (region["value"] for region in prediction["result"]):
            assert task["data"]["text"][value["start"] : value["end"]] == value["text"]
    # The validator must be able to fail.
    invalid = json.loads(json.dumps(tasks[0]["predictions"][0]))
    invalid["result"][0]["value"]["labels"] = ["Unknown"]
    assert not interface.validate_prediction(invalid)


def review_tasks(tasks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Accepts the first task's regions, deletes the second's, and leaves the third unreviewed."""
    accepted = {"id": 1, "completed_by": 1, "result": tasks[0]["predictions"][0]["result"]}
    annotations = [[accepted], [{"id": 2, "completed_by": 1, "result": []}], []]
    pairs = enumerate(zip(tasks, annotations, strict=True), start=1)
    return [{**task, "id": number, "annotations": own} for number, (task, own) in pairs]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "in.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
        detect = [*save_detector(directory), "in.jsonl"]
        flags = ["--output-format", "label-studio", "--label-config", "config.xml"]
        tasks = json.loads(run_command(directory, *detect, *flags))
        config = (directory / "config.xml").read_text()
        validate_tasks(config, tasks)

        detections = parse_lines(run_command(directory, *detect))[0]["events"]
        events = [{key: event[key] for key in ("type", "start", "end")} for event in detections]
        whole_text = {"start": 0, "end": len(RECORDS[2]["text"])}
        expected: list[dict[str, Any]] = [
            {**RECORDS[0], "events": events},
            {**RECORDS[1], "events": []},
            {**RECORDS[2], "events": [], "unannotated": [whole_text]},
        ]
        project = directory / "project.json"
        project.write_text(json.dumps(review_tasks(tasks)))
        for export in ("JSON", "JSON_MIN"):
            converter = Converter(config, project_dir=None, download_resources=False)
            converter.convert(str(project), str(directory / export), export, is_dir=False)
            actual = parse_lines(run_command(directory, CONVERT, f"{export}/result.json"))
            for record, fields in zip(actual, expected, strict=True):
                assert {key: record[key] for key in fields} == fields, (export, record)
                assert ("unannotated" in record) == ("unannotated" in fields)
    print("Label Studio: the tasks are valid, and both exports read back.")


if __name__ == "__main__":
    main()
