"""Every reader either reads a damaged file or says what is wrong with it."""

import csv
import io
import json
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearabouts import HearaboutsError, Plan, read_plan, read_scans
from hearabouts.formats import splitting

sys.path.append(str(Path(__file__).parent))
from mutations import KINDS, attempt


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_read_or_refused_but_never_a_crash(kind, tmp_path):
    assert attempt(kind, None, tmp_path)
    assert sum(attempt(kind, seed, tmp_path) for seed in range(40)) < 40


CELLS = st.sampled_from(["", "100", "abcdefgh", "abcdefghi", "abcdefgé", "€" * 20]) | st.text(
    "ab é€\t", max_size=20
)


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1), st.sampled_from([0, 12]), st.booleans())
def test_the_fast_split_is_pythons(rows, fillers, hashes_clash):
    rows = [row + ["100"] * fillers for row in rows]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splitting, "_HASH_WEIGHTS", splitting._HASH_WEIGHTS * (not hashes_clash))
        block = splitting.split_plain("".join(",".join(row) + "\n" for row in rows), ",", 3 + fillers, 1)
    assert np.array(block.texts.tolist())[block.dense()].tolist() == [
        [c.strip() for c in row] for row in rows
    ]


@given(
    st.lists(
        st.lists(
            st.sampled_from(["a", '""', '"a b"']) | st.text('a", \n', max_size=4), min_size=2, max_size=2
        ),
        min_size=1,
        max_size=3,
    )
)
def test_the_fast_split_takes_quotes_as_the_csv_module_does_or_not_at_all(rows):
    text = "".join(",".join(row) + "\n" for row in rows)
    if block := splitting.split_plain(text, ",", 2, 1):
        theirs = csv.reader(io.StringIO(text), skipinitialspace=True)
        assert block.texts[block.dense()].tolist() == [[cell.strip() for cell in row] for row in theirs]


def test_plain_quoted_cells_take_the_fast_split():
    assert splitting.split_plain('"a b",""\n', ",", 2, 1).texts.tolist() == ["a b", ""]


def room(name):
    drawn = Plan.rectangle(3, 2).to_geojson()
    drawn["features"][0]["properties"] = {"kind": "room", "name": name}
    return json.dumps(drawn)


def test_a_plan_pasted_from_a_mac_names_its_rooms_as_scans_do():
    pasted = f"```json\n{room(unicodedata.normalize('NFD', 'Küche'))}\n```\n"
    assert list(read_plan(io.StringIO(pasted)).rooms) == [unicodedata.normalize("NFC", "Küche")]


def test_half_a_character_is_refused_and_a_whole_one_read():
    with pytest.raises(HearaboutsError, match="half of a Unicode character"):
        read_plan(io.StringIO(room("\ud83d")))
    with pytest.raises(HearaboutsError, match=r"line 1: .* half of a Unicode character"):
        read_scans(io.StringIO(json.dumps({"room": "\ud83d", "rssi": {}})))
    assert read_scans(io.StringIO(json.dumps({"room": "🛁", "rssi": {}})))[0].room == "🛁"
