"""One table, as people and spreadsheets save it."""

import gzip

import pytest

CLEAN = """\
id,floor,x,y,room,time,02:00:00:00:00:0a,kitchen
007,2,3.5,1204.25,Küche,2027-01-05T09:30:00Z,-61,-70.5
008,-1,-4,9,NA,2027-01-15T14:30:00Z,-62,
009,2,5,10,Küche,2027-01-15T14:31:00Z,,-72
"""
MAC = "02:00:00:00:00:0a"
FIELDS = ("id", "floor", "x", "y", "room", "time", "rssi")
EXPECTED = [
    dict(zip(FIELDS, values, strict=True))
    for values in [
        ("007", "2", 3.5, 1204.25, "Küche", "2027-01-05T09:30:00Z", {MAC: -61, "kitchen": -70.5}),
        ("008", "-1", -4, 9, "NA", "2027-01-15T14:30:00Z", {MAC: -62}),
        ("009", "2", 5, 10, "Küche", "2027-01-15T14:31:00Z", {"kitchen": -72}),
    ]
]
HEADER, BODY = CLEAN.split("\n", 1)
ROWS = [line.split(",") for line in CLEAN.splitlines()]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1204", "1.204"),
    "thousands spaces": EUROPEAN.replace("1204", "1\u00a0204"),
    "thousands commas": CLEAN.replace("1204.25", '"1,204.25"'),
    "exponents": CLEAN.replace("1204.25", "1.20425E+03").replace("-61", "-6.1e1"),
    "floors as decimals": EUROPEAN.replace("007;2;", "007;2,0;").replace("009;2;", "009;2.00;"),
    "typographic minus": CLEAN.replace(",-", ",\u2212"),
    "accounting minus": CLEAN.replace("-61", "(61)").replace("-62", "62-"),
    "full-width digits": CLEAN.replace("3.5", "３.５").replace("-61", "-６１"),
    "units in cells": CLEAN.replace("-61", "-61 dBm").replace("3.5", "350 cm"),
    "units in headers": CLEAN.replace("x,y", "X (m),y_m").replace("kitchen", "kitchen [dBm]"),
    "row of units": f"{HEADER}\n,,m,m,,UTC,dBm,dBm\n{BODY}",
    "row of units twice": f"{HEADER.replace('x,y', 'x_m,y_m')}\n,-,m,m,,,-,-\n{BODY}",
    "row of dashes": f"{HEADER}\n,-,-,-,,,-,-\n{BODY}",
    "words for nothing": CLEAN.replace("-62,", "-62,n/a").replace(",,", ",NaN,"),
    "upper-case header": f"{HEADER.upper()}\n{BODY}",
    "MAC with dashes": CLEAN.replace(MAC, "02-00-00-00-00-0A"),
    "room in two cases": CLEAN.replace("10,Küche", "10,KÜCHE"),
    "separate accent": CLEAN.replace("10,Küche", "10,Ku\u0308che"),
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": "\n".join(",".join(f'"{cell}"' for cell in row) for row in ROWS),
    "columns reversed": "\n".join(",".join(reversed(row)) for row in ROWS),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": f"{HEADER}\n{BODY.replace(chr(10), ',' + chr(10))}",
    "empty rows": CLEAN.replace("\n008", "\n\n  \n,,,,,,,\n008") + ",,,,,,,\n\n",
    "title": f"Survey of the east wing, by Ann\n\n{CLEAN}",
    "remarks": f"Building,main\nFloor,-1\n# exported 2027-01-20\n{CLEAN}",
    "group names": f"Place,Place,Place,Place,Place,When,Signal,Signal\n{CLEAN}",
    "separator line": f"sep=;\n{EUROPEAN}",
    "numpy header": f"# {CLEAN}",
    "totals": f"{CLEAN}Total,,4.5,1223.25,,,-123,-142.5\n",
    "code fence": f"```csv\n{CLEAN}```",
    "pandas index": "\n".join(f"{n - 1 if n else ''},{','.join(row)}" for n, row in enumerate(ROWS)),
    "note over two lines": CLEAN.replace("kitchen", "kitchen,notes").replace("-70.5", '-70.5,"a, b\nc"'),
    "inch mark in a note": CLEAN.replace("kitchen", "kitchen,notes").replace("-70.5", '-70.5,5" screen'),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_reads_like_the_clean_file(read, content):
    assert read(content) == EXPECTED


@pytest.mark.parametrize("room", ["ｐｉｘｅｌ", "34 ℃, ㎡", "Кухня", "台所", "é"])
def test_utf8_is_never_taken_for_another_encoding(read, room):
    assert read(f'room,ap1\n"{room}",-61\n')[0]["room"] == room


def test_another_encoding_is_reported_and_can_be_named(survey, read):
    content = "room,ap1\nКухня,-61\n".encode("cp1251")
    assert "--encoding" in str(survey(content)[1])
    assert read(content, encoding="cp1251")[0]["room"] == "Кухня"


@pytest.mark.parametrize(
    "time",
    [
        "2027-01-15 14:30",
        "2027-01-15T20:00:00+05:30",
        "2027-01-15 16:30:00 GMT+2",
        "2027/01/15 14:30:00",
        "15/01/2027 14:30",
        "1/15/27 2:30 PM",
        "15.01.2027 14:30:00",
        "15 Jan 2027 14:30",
        '"Jan 15, 2027 2:30 PM"',
        "20270115143000",
        "20270115143000000",
        "1800023400",
        "1800023400000",
        "1800023400000000000",
    ],
)
def test_times(read, time):
    assert read(f"time,ap1\n{time},-61\n")[0]["time"] == "2027-01-15T14:30:00Z"


def test_date_and_time_of_day_in_two_columns(read):
    assert read("date,time,ap1\n15.01.2027,14:30:00,-61\n")[0]["time"] == "2027-01-15T14:30:00Z"


@pytest.mark.parametrize(
    ("time", "dates", "day"),
    [
        ("01/02/2027", "dmy", "2027-02-01"),
        ("01/02/2027", "mdy", "2027-01-02"),
        ("46392", "spreadsheet", "2027-01-05"),
    ],
)
def test_a_doubtful_date_needs_the_option(read, refusal, time, dates, day):
    content = f"time,ap1\n{time},-61\n"
    assert f"line 2, column time: '{time}'" in refusal(content)
    assert "--dates" in refusal(content)
    assert read(content, dates=dates)[0]["time"] == f"{day}T00:00:00Z"


def test_one_clear_date_settles_the_others(read):
    assert read("time,ap1\n01/02/2027,-61\n13/02/2027,-61\n")[0]["time"] == "2027-02-01T00:00:00Z"


@pytest.mark.parametrize(
    "time",
    [
        "02/13/2027",
        "now",
        "May",
        "31/02/2027",
        "2027-01-05 09:30 CET",
        "9999-12-31T23:30-01:00",
        "0001-01-01T00:00+01:00",
    ],
)
def test_a_bad_time_is_refused(refusal, time):
    assert f"line 3, column time: '{time}'" in refusal(f"time,ap1\n13/02/2027,-61\n{time},-61\n")


def test_a_doubtful_decimal_mark_needs_the_option(read, refusal):
    content = "x;y;ap1\n1,234;5;-61\n"
    assert "--decimal comma or point" in refusal(content)
    assert read(content, decimal="comma")[0]["x"] == 1.234
    assert read(content, decimal="point")[0]["x"] == 1234
    assert read("x;y;ap1\n1,234;5,5;-61,250\n") == [{"x": 1.234, "y": 5.5, "rssi": {"ap1": -61.25}}]
    assert "'1.234'" in refusal("x;y;ap1\n1.234;5,5;-61\n")
