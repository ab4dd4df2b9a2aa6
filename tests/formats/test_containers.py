"""JSON, workbooks, streams and DataFrames, and the limits on them."""

import gzip
import io
import json
import subprocess
import sys
import tracemalloc
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearabouts.errors import HearaboutsError
from hearabouts.formats import read_scans, sources
from hearabouts.formats.limits import Limit
from hearabouts.scans import Scans

RECORDS = [
    {"id": "a", "floor": "2", "x": 3.5, "y": 8.0, "time": "2027-01-05T09:30:00Z", "rssi": {"ap1": -61}},
    {"room": "hall [east", "partial": True, "rssi": {}},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
TABLE = "room,ap1\nhall,-61\n"
HALL = [{"room": "hall", "rssi": {"ap1": -61}}]


def workbook(edit=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(sheet)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "// exported\n\n" + LINES.replace("\n", "\r\n\r\n"),
        LINES.replace('"rssi"', '"RSSI"').replace('"2"', '"2.0"').encode("utf-16"),
        json.dumps(RECORDS),
        json.dumps({"scans": RECORDS}, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        gzip.compress(LINES.encode()),
    ],
    ids=["lines", "comment", "case", "list", "wrapped", "indented", "gzip"],
)
def test_json(read, content):
    assert read(content) == RECORDS


def test_json_reports_unknown_fields_and_takes_percentages(survey):
    scans, report = survey('{"rssi": {"a": 100, "b": 0}, "note": "x"}\n{"a": 50}', signal="windows")
    assert [scan.rssi for scan in scans] == [{"a": -50}, {"a": -75}]
    assert report.ignored == ("note",)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (LINES + '{"rssi": {"a": "weak"}}', "line 3: the reading of a must be a number"),
        (LINES + '{"rssi": {"a": -6', "starts on line 3 is broken"),
        ('[{"rssi": {}}, 5]', "scan 2: a scan must be an object"),
        ('{"x": -30, "y": -40, "ap1": -61}', 'has x but no "rssi"'),
        ('{"rssi": {"a": 62}}', "--signal"),
        ("[" * 100_000, "32 levels of JSON nesting"),
    ],
    ids=range(6),
)
def test_json_faults(refusal, content, words):
    assert words in refusal(content)


def test_workbook(read):
    rows = [
        [None, "East wing"],
        [],
        [None, "ID", "Floor", "Time", "ap1"],
        [None, "007", 2.0, datetime(2027, 1, 5, 9, 30), -61],
        [None, 8, None, None, "-62 dBm"],
    ]
    content = workbook(lambda sheet: sheet.merge_cells("C4:C5"), about=[["Read me"]], blank=[], scans=rows)
    assert read(content) == [
        {"id": "007", "floor": "2", "time": "2027-01-05T09:30:00Z", "rssi": {"ap1": -61}},
        {"id": "8", "floor": "2", "rssi": {"ap1": -62}},
    ]


def test_several_sheets_of_scans_need_the_option(read, refusal):
    content = workbook(train=[["ap1"], [-70]], test=[["room", "ap1"], ["hall", -61]])
    assert "--sheet train" in refusal(content)
    assert "only train, test" in refusal(content, sheet="other")
    assert read(content, sheet="Test") == HALL


def test_workbook_faults(refusal):
    content = workbook(scans=[[], ["ap1"], [-61], ["#DIV/0!"]])
    assert "row 4, column ap1: '#DIV/0!'" in refusal(content)
    assert "damaged" in refusal(content[:-100])
    assert "damaged" in refusal(content[:200] + content[220:])
    assert "cells in a sheet" in refusal(
        workbook(lambda sheet: sheet.cell(100_000, 1_000, 1), scans=[["ap1"]])
    )


def test_paths_streams_and_standard_input(tmp_path, monkeypatch):
    (path := tmp_path / "survey.txt").write_text(TABLE)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TABLE.encode()))))
    stream = io.StringIO("\ufeff" + TABLE)
    for source in (path, str(path), "-", stream):
        assert [scan.to_dict() for scan in read_scans(source)] == HALL
    assert not stream.closed


def test_unreadable_sources(tmp_path, refusal):
    with pytest.raises(HearaboutsError, match=r"absent\.csv: cannot read it"):
        read_scans(tmp_path / "absent.csv")
    assert "cut off" in refusal(gzip.compress(TABLE.encode())[:-6])
    assert "not CSV" in refusal(bytes(range(255, 0, -1)))


@pytest.mark.parametrize(
    "options",
    [
        {"sheets": 1},
        {"signal": "bars"},
        {"origin": "95,7"},
        {"columns": {"a": "b"}},
        {"encoding": "hex"},
        {"unheard": "x"},
    ],
)
def test_bad_options_are_named(refusal, options):
    assert next(iter(options)).rstrip("s") in refusal(TABLE, **options)


@pytest.mark.parametrize(
    "limit", [Limit.BYTES, Limit.LINES, Limit.CELLS, Limit.COLUMNS], ids=lambda each: each.name
)
def test_limits(refusal, monkeypatch, limit):
    monkeypatch.setattr(limit, "most", 1)
    assert f"limit of 1 {limit.what}" in refusal(gzip.compress(f"{TABLE}lab,-70\n".encode()))


def test_an_endless_line_is_refused(refusal):
    assert "characters in a line" in refusal(gzip.compress(b"a" * 12_000_000))


@pytest.mark.parametrize("start", ["", "\ufeff", "\n "])
def test_json_on_one_line_may_be_longer_than_a_row(read, monkeypatch, start):
    monkeypatch.setattr(Limit.LINE_LENGTH, "most", 10)
    assert read(start + json.dumps(RECORDS)) == RECORDS


def test_memory_follows_the_readings():
    rows, columns = 10_000, 3_000
    header = ",".join(f"ap{column}" for column in range(columns))
    stream = io.BytesIO(f"{header}\n".encode() + (b"-61" + b"," * (columns - 1) + b"\n") * rows)
    read_scans(io.StringIO(TABLE))  # so that no import is counted
    tracemalloc.start()
    try:
        scans = read_scans(stream)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(scans.readings.dbm) == rows
    assert peak < rows * columns


def test_data_frame_types():
    frame = pd.DataFrame(
        {
            "time": pd.to_datetime(["2027-01-05 10:30+01:00", None]),
            "floor": [2.0, np.nan],
            "room": pd.Categorical(["NA", None]),
            "ap1": pd.array([-61, None], dtype="Int64"),
            "tags": [["a"], None],
        }
    )
    assert [scan.to_dict() for scan in Scans.from_frame(frame.set_index("time"))] == [
        {"time": "2027-01-05T09:30:00Z", "floor": "2", "room": "NA", "rssi": {"ap1": -61}},
        {"rssi": {}},
    ]


def test_importing_the_package_does_not_import_pandas():
    code = "import sys, hearabouts.formats; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


places = st.integers(-5_000, 5_000).map(lambda quarters: quarters / 4)
labels = {
    "id": st.sampled_from(["007", "1.0", "a b"]),
    "floor": st.sampled_from(["-1", "2", "G"]),
    "room": st.sampled_from(["NA", "Küche", 'the "lab", east']),
    "time": st.integers(10**12, 2 * 10**12),
    "partial": st.booleans(),
}
levels = st.dictionaries(
    st.sampled_from(["kitchen", "ap2", "02:00:00:00:00:01"]),
    st.integers(-990, -100).map(lambda n: n / 10),
    min_size=1,
)
records = st.fixed_dictionaries({"rssi": levels}, optional=labels)
surveys = st.lists(
    records | st.builds(lambda r, x, y: r | {"x": x, "y": y}, records, places, places), min_size=1
)


@given(surveys, st.sampled_from([",", ";", "\t"]), st.sampled_from([256, 1 << 20]))
def test_a_written_table_reads_back_equal(records, separator, piece):
    scans = Scans.from_records(records)
    frame = scans.to_frame()
    assert list(Scans.from_frame(frame)) == list(scans)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "PIECE", piece)
        assert list(read_scans(io.BytesIO(frame.to_csv(sep=separator).encode()))) == list(scans)


@given(
    st.lists(st.text(',;"\n-.061 aé{[', max_size=12), max_size=6),
    st.sampled_from(["x,y,a", "time,ap,rssi", ""]),
)
def test_any_text_is_read_or_refused_by_name(lines, header):
    try:
        outcome = read_scans(io.StringIO("\n".join([header, *lines])))
    except HearaboutsError as error:
        outcome = str(error)
    assert isinstance(outcome, Scans) or outcome.startswith("the input: ")
