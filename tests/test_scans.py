import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearabouts.errors import HearaboutsError
from hearabouts.scans import Readings, Scan, Scans, floor_label, label_text, transmitter_name

MAC = "02:00:00:0a:00:01"
RECORDS = [
    {"rssi": {"a": -61, "b": -70.1}, "building": "main", "floor": 2, "x": 1, "y": 2},
    {"rssi": {}, "building": "main", "floor": 1, "room": "hall"},
    {"rssi": {"c": -80, "a": -50}, "building": "main", "floor": 2},
]
readings = st.lists(st.dictionaries(st.sampled_from("abcde"), st.integers(-109, 0)), max_size=6)


@pytest.mark.parametrize("spelling", ["02-00-00-0A-00-01", "0200000A0001", "0200.000a.0001", " 2:0:0:a:0:1 "])
def test_a_mac_has_one_spelling(spelling):
    assert transmitter_name(spelling) == MAC


def test_labels():
    assert [label_text(value) for value in (2, 2.0, " 2", "007", None, np.nan)] == [
        "2",
        "2",
        "2",
        "007",
        "",
        "",
    ]
    assert [floor_label(key) for key in [("a", "2"), ("", "2")]] == ["building a, floor 2", "floor 2"]


def test_fillers_are_not_heard_and_zero_is():
    assert Scan({"a": 100, "b": -110, "c": -200, "d": None, "e": np.nan, "f": 0}).rssi == {"f": 0}


def test_of_two_spellings_the_stronger_reading_stays():
    assert Scan({MAC: -70, MAC.upper(): -60}).rssi == {MAC: -60}


@pytest.mark.parametrize(
    "time", ["2027-01-15T14:30:00Z", "2027-01-15 15:30+01:00", 1800023400, 1800023400000]
)
def test_times(time):
    assert Scan({}, time=time).time == 1800023400


def test_a_scan_survives_its_json_form():
    scan = Scan({"a": -61}, x=0, y=0, floor=0, time=5, partial=True, info={"A": {"mhz": 2437}})
    assert Scan.from_dict(scan.to_dict()) == scan
    assert Scan.from_dict({"A": -61}) == Scan({"a": -61})


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"rssi": {"a": 62}}, "percentages"),
        ({"rssi": {"a": True}}, "must be a number"),
        ({"rssi": None}, "rssi must map"),
        ({"x": 1}, "both x and y"),
        ({"x": np.inf, "y": 0}, "positions are metres"),
        ({"time": "noon"}, "ISO 8601"),
        ({"time": "0001-01-01T00:00:00+01:00"}, "ISO 8601"),
        ({"floor": [2]}, "must be text"),
        ({"partial": "yes"}, "true or false"),
        ({"info": {"a": 5}}, "info must map"),
    ],
)
def test_a_bad_record_is_refused_by_number(fields, words):
    with pytest.raises(HearaboutsError, match=f"scan 2: .*{words}"):
        Scans.from_records([{"rssi": {}}, {"rssi": {}} | fields])


def test_indexing():
    scans = Scans.from_records(RECORDS)
    first, second, third = map(Scan.from_dict, RECORDS)
    assert scans[-1] == third
    assert list(scans[1:]) == [second, third]
    assert list(scans[[2, 0, 0]]) == [third, first, first]
    assert list(scans[scans.labelled]) == [first, second]
    assert list(scans[scans.positioned]) == [first]
    assert list(scans[:0]) == []


def test_floors_are_sorted():
    floors = Scans.from_records(RECORDS).floors()
    assert [(key, rows.tolist()) for key, rows in floors.items()] == [
        (("main", "1"), [1]),
        (("main", "2"), [0, 2]),
    ]


def test_to_frame():
    frame = Scans.from_records(RECORDS).to_frame()
    assert list(frame) == ["building", "floor", "room", "x", "y", "a", "b", "c"]
    np.testing.assert_array_equal(frame["a"], [-61, np.nan, -50])


def test_build_spreads_one_value_and_rejects_a_misspelling():
    heard = Readings.from_dense(["a"], np.array([[-61.0], [100.0]]))
    assert list(Scans.build(heard, floor="2")) == [Scan({"a": -61}, floor="2"), Scan({}, floor="2")]
    with pytest.raises(TypeError, match="flor"):
        Scans.build(heard, flor="2")


@given(readings, readings)
def test_concat_matches_transmitters_by_name(first, second):
    scans = Scans.concat([Scans.from_records(first), Scans.from_records(second)])
    assert [scan.rssi for scan in scans] == first + second


@given(readings, st.lists(st.sampled_from("abcxy"), unique=True))
def test_restrict_equals_the_dense_selection(scans, names):
    expected = np.array([[scan.get(name, np.nan) for name in names] for scan in scans])
    dense = Readings.from_mappings(scans).restrict(names).to_dense()
    np.testing.assert_array_equal(dense, expected.reshape(len(scans), len(names)))


def test_an_amended_scan_is_checked_and_leaves_the_first_alone():
    scan = Scan({"ap": -61}, room="hall")
    assert scan.amended(room=" attic ", x=1, y=2) == Scan({"ap": -61}, room="attic", x=1.0, y=2.0)
    assert scan.room == "hall"
    with pytest.raises(HearaboutsError, match="both x and y"):
        scan.amended(x=1)


@pytest.mark.parametrize("time", ["9999-12-31", "9999-12-31T23:59:59.9999999Z", 253402214400000])
def test_the_last_date_stays_what_it_is(time):
    (scan,) = Scans.from_records([Scan({}, time=time).amended(id="again")])
    assert scan.to_dict()["time"].startswith("9999-12-31")


def test_a_far_time_fits_in_a_frame():
    frame = Scans.from_records([{"rssi": {}, "time": "2300-01-01T00:00:00.5Z"}, {}]).to_frame()
    assert frame["time"][0].isoformat() == "2300-01-01T00:00:00.500000+00:00"
    assert frame["time"].isna().tolist() == [False, True]


def test_each_scan_of_a_table_has_checked_labels_and_its_own_info():
    heard = Readings.from_mappings([{"a": -61}, {"b": -70}])
    scans = Scans.build(heard, room=[" hall ", ""], info={"a": {"mhz": 2437, "other": 1}})
    assert list(scans) == [Scan({"a": -61}, room="hall", info={"a": {"mhz": 2437}}), Scan({"b": -70})]
    with pytest.raises(HearaboutsError, match="positions are metres"):
        Scans.build(heard, xy=np.inf)[0]
    with pytest.raises(HearaboutsError, match="62, but dBm are negative"):
        list(Scans.build(Readings.from_mappings([{"a": -61}, {"a": 62}])))
