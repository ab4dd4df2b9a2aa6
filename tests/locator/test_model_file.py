import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hearabouts as ha
from hearabouts.locator import model_file

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def saved(survey, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "site.model"
    ha.Locator("sgp-ri").fit(survey[::4]).save(path)
    return path


def rewritten(path, header=(), arrays=()):
    with np.load(path, allow_pickle=False) as archive:
        members = dict(archive) | dict(arrays)
    members["header"] = np.frombuffer(
        json.dumps(json.loads(bytes(members["header"])) | dict(header)).encode(), "u1"
    )
    np.savez(path.with_name("changed.npz"), **members)
    return path.with_name("changed.npz")


@given(st.floats(0.001, 0.999))
def test_a_truncated_file_is_refused(saved, share):
    whole = saved.read_bytes()
    saved.with_name("cut").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(ha.HearaboutsError, match="cut short or damaged"):
        ha.Locator.load(saved.with_name("cut"))


@given(st.floats(0, 0.999))
def test_a_flipped_byte_is_refused_or_harmless(saved, visits, share):
    damaged = bytearray(saved.read_bytes())
    damaged[int(share * len(damaged))] ^= 0xFF
    saved.with_name("flipped").write_bytes(damaged)
    try:
        loaded = ha.Locator.load(saved.with_name("flipped"))
    except ha.HearaboutsError:
        return
    assert list(loaded.locate(visits)) == list(ha.Locator.load(saved).locate(visits))


@pytest.mark.parametrize("content", [b"", b"x,y,a\n1,2,-50\n", pickle.dumps({"a": 1})])
def test_a_foreign_file_is_refused(content, tmp_path):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ha.HearaboutsError, match="not a Hearabouts model"):
        ha.Locator.load(tmp_path / "other")


def test_a_foreign_archive_is_refused(tmp_path):
    np.savez(tmp_path / "other.npz", a=[1])
    with pytest.raises(ha.HearaboutsError, match="not a Hearabouts model"):
        ha.Locator.load(tmp_path / "other.npz")


def test_a_newer_format_is_refused(saved):
    with pytest.raises(ha.HearaboutsError, match=r"format 99, which is newer.*upgrade"):
        ha.Locator.load(rewritten(saved, {"version": 99}))


@pytest.mark.parametrize("columns", [np.array([{}], dtype=object), np.array([10**9])])
def test_pickles_and_wild_indices_are_refused(saved, columns):
    with pytest.raises(ha.HearaboutsError, match="damaged"):
        ha.Locator.load(rewritten(saved, arrays={"0/scans/columns": columns}))


@pytest.mark.parametrize(
    ("name", "value"), [("weights", [1]), ("length", np.nan), ("worst_misfit", "x"), ("scales", None)]
)
def test_an_edited_tuning_is_refused_on_loading(name, value, tmp_path):
    path = Path(shutil.copy(FIXTURES / "format-1-auto.model", tmp_path))
    with np.load(path) as archive:
        tuning = json.loads(str(archive["0/state/positions"])) | {name: value}
    with pytest.raises(ha.HearaboutsError, match="damaged"):
        ha.Locator.load(rewritten(path, arrays={"0/state/positions": np.array(json.dumps(tuning))}))


@pytest.mark.parametrize("name", ["radius", "rows", "weights"])
def test_edited_weights_are_refused_on_loading(saved, name):
    with np.load(saved) as archive:
        shorter = {f"0/state/{name}": archive[f"0/state/{name}"][:-1]}
    with pytest.raises(ha.HearaboutsError, match="damaged"):
        ha.Locator.load(rewritten(saved, arrays=shorter))


def test_state_from_another_revision_is_learned_again(saved, visits):
    stale = rewritten(saved, {"state_revision": 0}, {"0/state/weights": np.zeros(1)})
    assert list(ha.Locator.load(stale).locate(visits)) == list(ha.Locator.load(saved).locate(visits))


def test_the_unpacked_size_is_capped(saved, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ha.HearaboutsError, match="the limit is 1,000"):
        ha.Locator.load(saved)


def test_a_failed_save_leaves_the_old_file_and_no_draft(survey, tmp_path, monkeypatch):
    def full_disk(stream, **_):
        stream.write(b"PK half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "site.model"
    path.write_bytes(b"the old model")
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(ha.HearaboutsError, match="No space left"):
        ha.Locator("knn").fit(survey).save(path)
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(path, b"the old model")]


@pytest.mark.parametrize("method", ["auto", "sgp-ri"])
def test_files_of_format_1_open_whole(method):
    """The fixtures hold a simulated survey as the first release wrote it. They must never be made again."""
    locator = ha.Locator.load(FIXTURES / f"format-1-{method}.model")
    scans = locator.scans
    assert (locator.settings.method, len(scans), locator.plans["main", "0"].area_m2) == (method, 60, 108)
    scan = scans[7]
    assert (scan.id, scan.time, scan.device, scan.room) == ("s7", 1_800_000_420, "surveyor", "south 1")
    fixes = locator.locate(scans).to_frame()
    assert (fixes.floor == scans.floor).all()
    assert np.hypot(*(fixes[["x", "y"]].to_numpy() - scans.xy).T).mean() < 2
