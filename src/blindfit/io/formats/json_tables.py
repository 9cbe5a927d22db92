"""JSON as a table: records, the layouts that pandas writes, and Label Studio's export."""

import json
import re
from typing import IO, Any

import polars as pl

from blindfit.errors import InputError
from blindfit.io.table import PANDAS_INDEX, FileTable, FrameTable, Request, numbered_names
from blindfit.tables.tags import NO_TAG

_HALF_A_CHARACTER = re.compile(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)")
_Record = dict[str, Any]


def read_json(text: IO[str], request: Request) -> FileTable:
    # A text that was cut to a length may end in half an emoji.
    content = _HALF_A_CHARACTER.sub(lambda m: "\ufffd" if m[1] else m[0], text.read().strip())
    is_list = content.startswith("[")
    # Python writes NaN, which polars' own readers refuse.
    rows = json.loads(
        content if is_list else "[" + re.sub(r"\}(?=\s*\n\s*\{)", "},", content) + "]"
    )
    if len(rows) == 1 and not is_list and not re.search(r"\.(jsonl|ndjson)\b", request.name):
        rows = _rows_in(rows[0], request)
    if not (has_header := all(isinstance(row, dict) for row in rows)):
        lists = (row if isinstance(row, list) else [row] for row in rows)
        rows = [dict(zip(numbered_names(len(row)), row, strict=True)) for row in lists]
    is_tasks = bool(rows) and all(_is_task(row) for row in rows)
    rows = list(map(_task_as_record, rows)) if is_tasks else rows
    _unwrap_lone_words(rows, None if request.options.tags is None else NO_TAG)
    frame = pl.json_normalize(rows, infer_schema_length=None, strict=False)
    table = FrameTable(request, frame.get_columns(), "Label Studio's JSON" if is_tasks else "JSON")
    table.has_header, table.id = has_header, "id" if is_tasks else None
    return table


def _rows_in(whole: _Record, request: Request) -> list[Any]:
    """The rows of a file that is one object."""
    data, parts = whole.get("data"), list(whole.values())
    if isinstance(data, list) and isinstance(names := whole.get("columns"), list):
        rows = [dict(zip(map(str, names), row, strict=True)) for row in data]
        return _indexed(dict(zip(whole.get("index", range(len(rows))), rows, strict=True)))
    if isinstance(data, list) and isinstance(schema := whole.get("schema"), dict):
        if schema.get("primaryKey") != ["index"]:
            return data
        return _indexed({row.pop("index"): row for row in data})
    if all(isinstance(part, dict) for part in parts):
        if _holds_rows(whole, request):
            return _indexed(whole)
        keys = dict.fromkeys(key for part in parts for key in part)
        return _indexed({key: {n: part.get(key) for n, part in whole.items()} for key in keys})
    lists = [part for part in parts if isinstance(part, list)]
    if len(lists) == 1 and lists[0] and all(isinstance(row, dict) for row in lists[0]):
        return [whole] if _is_task(whole) else lists[0]
    if len(lists) == len(parts) and len(set(map(len, lists))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*lists, strict=True)]
    if len(whole) > 1 and list(whole) == list(map(str, range(len(whole)))):
        return parts  # a series
    return [whole]


def _holds_rows(whole: dict[str, _Record], request: Request) -> bool:
    """Whether the outer keys name rows (orient="index"), rather than columns (the default)."""
    outer, inner = list(whole), list(next(iter(whole.values())))
    across = [[part.get(key) for part in whole.values()] for key in inner]
    along = [list(part.values()) for part in whole.values()]
    for of_outer, of_inner in (
        [not set(request.expected).isdisjoint(keys) for keys in (outer, inner)],
        [not all(key.isdecimal() for key in keys) for keys in (outer, inner)],
        [all(map(_is_of_one_type, columns)) for columns in (along, across)],
    ):
        if of_outer != of_inner:
            return of_inner
    if len(outer) > len(inner) and not outer[0].isdecimal():
        raise InputError(
            f"In {request.name}, {outer[0]!r} could name a row or a column. Save it with a record "
            'for each row, as to_json(orient="records") does.'
        )
    return False


def _is_of_one_type(cells: list[Any]) -> bool:
    return len({float if type(c) is int else type(c) for c in cells if c is not None}) <= 1


def _indexed(rows: dict[Any, _Record]) -> list[_Record]:
    if list(map(str, rows)) == list(map(str, range(len(rows)))):
        return list(rows.values())
    return [{PANDAS_INDEX: key} | row for key, row in rows.items()]


def _is_task(row: _Record) -> bool:
    return "id" in row and isinstance(row.get("data"), dict) and "annotations" in row


def _task_as_record(task: _Record) -> _Record:
    """Its data, and for each question the distinct answers that were given."""
    answers: dict[str, list[Any]] = {}
    for annotation in task["annotations"]:
        for result in () if annotation.get("was_cancelled") else annotation.get("result", ()):
            given = result.get("value", {}).get(result.get("type"))
            for answer in given if isinstance(given, list) else [given] * (given is not None):
                answer = "/".join(answer) if isinstance(answer, list) else answer  # a taxonomy
                known = answers.setdefault(result["from_name"], [])
                known += [str(answer)] * (str(answer) not in known)
    return {"id": task["id"], **task["data"], **answers}


def _unwrap_lone_words(rows: list[_Record], empty: str | None) -> None:
    """Labelling tools write a class as a list of one, and no class as an empty list."""
    lists = [(n, cell) for row in rows for n, cell in row.items() if isinstance(cell, list)]
    kept = {n for n, cell in lists if len(cell) > 1 or (cell and not isinstance(cell[0], str))}
    for name in {name for name, _ in lists} - kept:
        for row in rows:
            if isinstance(cell := row.get(name), list):
                row[name] = cell[0] if cell else empty
    # Among words, a column can hold a longer list only as text.
    for name in kept & {n for row in rows for n, cell in row.items() if isinstance(cell, str)}:
        for row in rows:
            if isinstance(cell := row.get(name), list):
                row[name] = json.dumps(cell, ensure_ascii=False)
