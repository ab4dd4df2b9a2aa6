"""Sound files of every kind, ways to damage them, and what reads each.

    python tests/formats/mutations.py SECONDS [KIND ...]

runs for longer than the tests do, and prints each way in which a reader failed with the seed that shows it.
"""

import gzip
import io
import json
import math
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import openpyxl
from PIL import Image

from hearabouts import HearaboutsError, Locator, Plan, Scan, Scans, read_scans
from hearabouts.formats.geojson import plans_geojson
from hearabouts.formats.plans import read_plans
from hearabouts.node.settings import SETTINGS_FILE, Settings
from hearabouts.node.storage.records import encode
from hearabouts.node.transfer.importing import Cargo
from hearabouts.radio.json_lists import parse_termux, parse_ubus
from hearabouts.radio.linux import parse_iw, parse_nmcli
from hearabouts.radio.sighting import usable
from hearabouts.radio.windows import parse_netsh

sys.path.append(str(Path(__file__).parents[1] / "plan"))
from venues import COMPANION, imdf, zipped

MAC = "02:00:00:00:00:0a"
WORDS = [
    *b'" , ; : - . [ ] { } \\ # &a *a !!x ? |'.split(),
    *b"0 -0 00 1e999 -1e308 1e-320 nan inf NaN null true 1_0 % 1/2/27".split(),
    *(
        b"",
        b" ",
        b"\t",
        b"\r",
        b"\n",
        b"\0",
        b"\xff",
        b"\\ud800",
        b"\\u0000",
        b"9" * 25,
        b"9" * 5000,
        b"[" * 2000,
    ),
    *(text.encode() for text in ("\ufeff", "\u2028", "\x85", "²", "٣", "ß", "İ", "€" * 200)),
]
VALUES = [None, True, 0, -1, 2.5, 1e-300, 1e308, 10**400, math.nan, "", " ", "a/b", "\ud800", "\0", "9" * 300]
VALUES += [[], {}, [[]], [None], [0, 0], [[0, 0]], {"": {}}, {"en": 1}]


def scrambled(content, chance):
    """With words changed, or bytes changed, repeated or cut off."""
    for _ in range(chance.choice((1, 1, 2, 4))):
        start = chance.randrange(len(content) + 1)
        end, way = start + chance.choice((0, 1, 4, 40)), chance.randrange(8)
        if way < 4 and (words := list(re.finditer(rb"[\w.+-]+", content))):
            start, end = chance.choice(words).span()
            new = chance.choice(WORDS) if way < 3 else chance.choice(words)[0]
        elif way == 7 and chance.random() < 0.3:
            end, new = len(content), b""
        else:
            new = chance.choice([chance.choice(WORDS), chance.randbytes(end - start), content[start:end] * 2])
        content = content[:start] + new + content[end:]
    return content


def reshaped(document, chance):
    """A copy in which one member is gone, or is another value."""
    document, places = json.loads(json.dumps([document])), []

    def visit(parent):
        for key in parent if isinstance(parent, dict) else range(len(parent)):
            places.append((parent, key))
            if isinstance(parent[key], dict | list):
                visit(parent[key])

    visit(document)
    named = [place for place in places if isinstance(place[0], dict)]
    (parent, key), (other, its) = (
        chance.choice(chance.choice([places, named or places])),
        chance.choice(places),
    )
    if chance.random() < 0.2 and parent is not document:
        del parent[key]
    else:
        parent[key] = json.loads(json.dumps(other[its])) if chance.random() < 0.2 else chance.choice(VALUES)
    return document[0]


def damaged(content, chance):
    """Half of the time the outer format stays sound, so that the damage reaches what lies behind it."""
    if chance.random() < 0.6:
        if content.startswith(b"PK"):
            source, packed = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
            # A checksum guards a model's arrays, and only its header could be edited by hand.
            names = [name for name in source.namelist() if name == "header.npy" or not name.endswith(".npy")]
            victim = chance.choice(names)
            with zipfile.ZipFile(packed, "w") as archive:
                for name in source.namelist():
                    member = source.read(name)
                    archive.writestr(name, damaged(member, chance) if name == victim else member)
            return packed.getvalue()
        if (
            content.startswith(b"\x93NUMPY")
            and (header := np.load(io.BytesIO(content)).tobytes())[:2] == b'{"'
        ):
            np.save(packed := io.BytesIO(), np.frombuffer(damaged(header, chance), np.uint8))
            return packed.getvalue()
        if content[:1] in b"[{" and b"\n" not in content:
            return json.dumps(reshaped(json.loads(content), chance)).encode()
    return scrambled(content, chance)


def scans_of(path):
    for scan in read_scans(path):
        json.dumps(scan.to_dict(), ensure_ascii=False).encode()


def plans_of(path, **options):
    json.dumps(plans_geojson(read_plans(path, **options)), allow_nan=False, ensure_ascii=False).encode()


def model_of(path):
    json.dumps(Locator.load(path).locate({"a": -50, "b": -60}).to_dict(), allow_nan=False)


def settings_of(path):
    Settings.load(path.rename(path.with_name(SETTINGS_FILE)).parent)


def sightings_of(parse, path):
    rows = usable(parse(path.read_bytes().decode(errors="replace")), no_address="")
    encode(Scan({row.name: row.dbm for row in rows}, info={row.name: row.info for row in rows})).encode()


def imported(path):
    Cargo(Settings()).read(str(path), {})


def _saved(save):
    with tempfile.TemporaryDirectory() as folder:
        save(path := Path(folder, "file"))
        return path.read_bytes()


def _picture(form):
    image = Image.new("L", (40, 30))
    image.paste(255, (2, 2, 38, 28))
    return _saved(partial(image.save, format=form))


def _workbook():
    book = openpyxl.Workbook()
    for row in (["floor", "x", "y", "a"], [1, 2.5, 3, -61], [None, 3, 3, -70]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    return _saved(book.save)


def _model(method):
    scans = [
        {"x": x, "y": y, "rssi": {"a": -40 - 5 * x, "b": -40 - 5 * y}} for x in range(4) for y in range(3)
    ]
    return _saved(Locator(method).fit(Scans.from_records(scans), plan=Plan.rectangle(4, 3)).save)


def _json(value):
    return json.dumps(value).encode()


SCAN = {
    "id": "1",
    "floor": 2,
    "x": 1.5,
    "y": 2,
    "room": "hall",
    "time": "2027-01-05T09:30:00Z",
    "partial": True,
}
SCAN |= {"rssi": {MAC: -61}, "info": {MAC: {"ssid": "lab", "mhz": 2437}}}
WIDE = f"floor,x,y,room,time,partial,{MAC},b (dBm)\n"
WIDE += "2,3.5,8,hall,2027-01-05T09:30:00Z,no,-61,\n2,5,8.5,,,,-64,-80\n"
LONG = f"scan;x_cm;y;date;time;bssid;ssid;frequency;rssi\n1;3,5;8;25.01.2027;09:30;{MAC};lab;2437;-61\n"
LONG += '1;;;;;b;"a;b";5180;-70\n2;4;8;26 Jan 2027;9:31 PM;b;;;-71 dBm\n'
IW = f"BSS {MAC}(on wlan0)\n\tlast seen: 5.4s [boottime]\n\tfreq: 2437.0\n\tsignal: -58.00 dBm\n"
IW += "\tlast seen: 140 ms ago\n\tSSID: caf\\xc3\\xa9\n"
ROS = "image: map.pgm\nresolution: 0.1\norigin: [-1.0, 2, 0.3]\nnegate: 0\nfree_thresh: 0.25\nmode: trinary\n"


def _plan():
    return read_plans(io.BytesIO(zipped(imdf())))[0].to_geojson()


def _export():
    floor = {"building": "", "floor": "2", "plan": Plan.rectangle(4, 3).to_geojson(), "picture": None}
    return zipped({"hearabouts.json": {"version": 1, "floors": [floor]}, "scans.jsonl": SCAN})


KINDS = {  # how to read it, and how to make a sound one
    "wide": (scans_of, WIDE.encode),
    "long": (scans_of, LONG.encode),
    "gzip": (scans_of, lambda: gzip.compress(WIDE.encode("utf-16"), mtime=0)),
    "json": (scans_of, lambda: _json([SCAN, {"a": -50}])),
    "xlsx": (scans_of, _workbook),
    "find3": (
        scans_of,
        lambda: _json({"d": "p", "l": "hall", "t": 1767225600123, "s": {"wifi": {MAC: -61}}}),
    ),
    "whereami": (scans_of, lambda: zipped({"hall.txt": {f"lab {MAC}": 62}, "den.txt": {f" {MAC}": 31}})),
    "geojson": (plans_of, lambda: _json(_plan())),
    "floors": (plans_of, lambda: _json(plans_geojson(read_plans(io.StringIO(COMPANION))))),
    "imdf": (plans_of, lambda: zipped(imdf())),
    "companion": (plans_of, COMPANION.encode),
    "ros": (lambda path: plans_of(path, image=io.BytesIO(_picture("PPM"))), ROS.encode),
    **{
        form.lower(): (partial(plans_of, scale=0.1), partial(_picture, form))
        for form in ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM")
    },
    "export": (imported, _export),
    **{f"{method}-model": (model_of, partial(_model, method)) for method in ("auto", "sgp-ri")},
    "settings": (settings_of, lambda: b'host = "localhost"\nport = 8765\nhistory_days = 1.5\nadapt = true\n'),
    "iw": (partial(sightings_of, parse_iw), IW.encode),
    "nmcli": (partial(sightings_of, parse_nmcli), lambda: rb"02\:00\:00\:00\:00\:0A:a\:b:2437 MHz:62"),
    "netsh": (partial(sightings_of, parse_netsh), f"SSID 1 : lab\n BSSID 1 : {MAC}\n  Signal : 62%\n".encode),
    "termux": (
        partial(sightings_of, parse_termux),
        lambda: _json([{"bssid": MAC, "rssi": -61, "ssid": "a"}]),
    ),
    "ubus": (
        partial(sightings_of, parse_ubus),
        lambda: _json({"results": [{"bssid": MAC, "signal": 2**32 - 58, "ssid": "a", "mhz": 2437}]}),
    ),
}


@cache
def sound(kind):
    return KINDS[kind][1]()


def attempt(kind, seed, folder):
    """Whether a damaged file was read. Any error but a `HearaboutsError` is raised, as is any warning."""
    path = Path(folder, "file")
    path.write_bytes(sound(kind) if seed is None else damaged(sound(kind), random.Random(seed)))
    try:
        with warnings.catch_warnings(action="error"):
            KINDS[kind][0](path)
    except HearaboutsError:
        return False
    return True


def main(seconds, *kinds):
    with tempfile.TemporaryDirectory() as folder:
        for kind in kinds or KINDS:
            seen, seed, end = set(), 0, time.process_time() + float(seconds)
            while time.process_time() < end:
                try:
                    attempt(kind, seed := seed + 1, folder)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:  # a panic in Rust is no Exception
                    frames = traceback.extract_tb(error.__traceback__)
                    last = next((each for each in frames[::-1] if "hearabouts" in each.filename), frames[-1])
                    if (
                        place := f"{Path(last.filename).name}:{last.lineno} {type(error).__name__}"
                    ) not in seen:
                        seen.add(place)
                        print(f"  {kind} {seed}: {place} {str(error)!a:.100}", flush=True)
            print(f"{kind}: {seed:,} files", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
