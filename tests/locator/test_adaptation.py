from dataclasses import replace

import numpy as np
import pytest

import hearabouts as ha
from hearabouts.evaluation.drift import stripped
from hearabouts.locator.adaptation import Adaptation
from hearabouts.locator.auto.expectation import without
from hearabouts.simulation import Building

MOVED, REPLACED = 0, 1


def error_m(locator, scans):
    found = locator.locate(scans, force=True).to_frame()[["x", "y"]].to_numpy()
    return np.nan_to_num(np.hypot(*(found - scans.xy).T), nan=10).mean()  # 10 m for no guess at all


def fixes(locator, scans):
    return list(locator.locate(scans, force=True))


def named(scans, device):
    return replace(scans, device=np.full(len(scans), device, dtype=object))


def open_changes(locator):
    return {(change.transmitter, change.kind, change.state) for change in locator.changes if change.open}


@pytest.fixture(scope="module")
def before():
    return Building(floors=1, access_points=10, seed=2)


@pytest.fixture(scope="module")
def after(before):
    return before.rewired({MOVED: (before.access_point_xy[MOVED] + (15, 0)) % (30, 15)}, {REPLACED})


@pytest.fixture(scope="module")
def surveyed(before):
    return before.survey()


@pytest.fixture
def locator(surveyed):
    return ha.Locator().fit(surveyed)


@pytest.fixture
def adapted(locator, after):
    return locator.observe(stripped(after.visits(400, seed=1)))


def test_an_unchanged_building_changes_nothing(locator, before):
    visits = named(before.visits(50), "")
    expected = fixes(locator, visits)
    locator.observe(stripped(before.visits(1000, seed=1)))
    assert locator.adaptations
    assert not locator.changes
    assert fixes(locator, visits) == expected


def test_moved_and_replaced_transmitters_are_named_and_learned(adapted, surveyed, before, after):
    assert open_changes(adapted) == {
        (before.transmitters[MOVED], "moved", "learned"),
        (before.transmitters[REPLACED], "vanished", "ignored"),
        (after.transmitters[REPLACED], "appeared", "learned"),
    }
    changes = {change.kind: change for change in adapted.changes}
    assert changes["appeared"].replaces == before.transmitters[REPLACED]
    for place, building in ((changes["moved"].was, before), (changes["moved"].now, after)):
        assert np.hypot(*(building.access_point_xy[MOVED] - (place.x, place.y))) < 4
    visits = after.visits(300)
    assert error_m(adapted, visits) < 0.85 * error_m(ha.Locator().fit(surveyed), visits)


def test_a_transmitter_that_is_put_back_is_trusted_again(adapted, surveyed, before):
    adapted.observe(stripped(before.visits(1200, seed=2)))
    assert {change.transmitter for change in adapted.changes if change.open}.isdisjoint(before.transmitters)
    visits = before.visits(300)
    assert error_m(adapted, visits) < 1.05 * error_m(ha.Locator().fit(surveyed), visits)


def test_a_floor_can_be_taken_back_to_its_survey(adapted, surveyed, after):
    visits = named(after.visits(30), "")
    learned, (floor, adaptation) = fixes(adapted, visits), *adapted.adaptations.items()
    assert (
        fixes(adapted.set_adaptation(floor, None), visits)
        == fixes(ha.Locator().fit(surveyed), visits)
        != learned
    )
    assert (
        fixes(adapted.set_adaptation(floor, Adaptation.from_bytes(adaptation.to_bytes())), visits) == learned
    )


def test_the_model_file_keeps_what_was_learned_and_no_trail(adapted, after, tmp_path):
    adapted.save(tmp_path / "site.model")
    loaded, visits = ha.Locator.load(tmp_path / "site.model"), after.visits(30)
    assert (loaded.changes, loaded.calibrations) == (adapted.changes, adapted.calibrations)
    assert fixes(loaded, visits) == fixes(adapted, visits)
    assert set(loaded.scans.device) == {"surveyor"}
    size = len(next(iter(loaded.adaptations.values())).to_bytes())
    loaded.observe(stripped(after.visits(2000, seed=3)))
    assert len(next(iter(loaded.adaptations.values())).to_bytes()) < 1.3 * size


def test_a_damaged_adaptation_is_refused(adapted):
    data = next(iter(adapted.adaptations.values())).to_bytes()
    for damaged in (b"", data[:-40], data[:200] + bytes(50) + data[250:]):
        with pytest.raises(ha.HearaboutsError, match="unlabelled"):
            Adaptation.from_bytes(damaged)


def test_update_takes_unlabelled_scans_one_at_a_time(locator, before):
    for scan in stripped(before.visits(45, offset_db=8)):
        locator.update(scan)
    assert locator.calibrations["phone"].scans == 40


@pytest.mark.parametrize("offset_db", [-8, 8])
def test_an_offset_is_found_and_taken_off(locator, before, offset_db):
    visits = before.visits(300, offset_db=offset_db)
    plain = error_m(locator, visits)
    locator.observe(stripped(before.visits(200, offset_db=offset_db, seed=1)))
    assert locator.calibrations["phone"].offset_db == pytest.approx(offset_db, abs=1.5)
    assert -92 < locator.calibrations["phone"].sensitivity_dbm < -75
    assert not locator.changes
    assert error_m(locator, visits) < plain
    assert locator.locate(visits[0]).x == pytest.approx(locator.locate(visits[:1])[0].x, abs=1e-3)
    assert error_m(locator.set_calibration("phone", None), visits) == pytest.approx(plain, rel=0.03)


def faults(before):
    rng, walk = np.random.default_rng(0), before.visits(1200, seed=4)
    readings = walk.readings
    yield "stuck", walk[np.zeros(1200, dtype=int)]
    yield "still", before.scan(np.tile((11.0, 3.0), (3000, 1)), 0, rng)
    yield "noise", replace(walk, readings=replace(readings, dbm=rng.permutation(readings.dbm)))
    yield "deaf", without(walk, before.transmitters[:3])
    yield "deafer", without(walk, before.transmitters[:6])
    yield "carrying", ha.Scans.from_records([scan.rssi | {"watch": -60 + rng.normal(0, 3)} for scan in walk])


def test_one_faulty_device_does_not_bend_the_map(surveyed, before):
    visits = before.visits(200)
    sound = error_m(ha.Locator().fit(surveyed), visits)
    for name, scans in faults(before):
        locator = ha.Locator().fit(surveyed).observe(stripped(named(scans, "faulty")))
        assert {change.state for change in locator.changes} <= {"suspected"}, name
        assert error_m(locator, visits) < 1.01 * sound, name


def office_days(building, seed, **device):
    """Long spells at three desks, with short walks between."""
    rng, tour, xy = np.random.default_rng(seed), building.office.tour(), []
    desks = rng.random((3, 2)) * (30, 15)
    for _ in range(30):
        xy += [rng.choice(desks)] * int(rng.exponential(120))
        xy += list(np.roll(tour, rng.integers(len(tour)), axis=0)[: rng.integers(5, 25)])
    return building.scan(np.array(xy), 0, rng, **device)


@pytest.mark.parametrize("seed", range(3))
def test_devices_that_mostly_sit_at_desks_do_no_harm_and_still_notice_a_change(seed):
    before = Building(floors=1, access_points=8, seed=seed)
    for building, most in ((before, 1.01), (before.rewired({}, {0, 1}), 0.9)):
        locator, visits = ha.Locator().fit(before.survey()), named(building.visits(300), "")
        frozen = error_m(locator, visits)
        for number, offset_db in enumerate((-5, 4)):
            locator.observe(office_days(building, number, device=f"phone{number}", offset_db=offset_db))
        assert error_m(locator, visits) < most * frozen


def test_sound_devices_outvote_one_that_misreads(locator, before):
    wrong = named(before.visits(1200, seed=1), "faulty")
    column = wrong.transmitters.index(before.transmitters[0])
    dbm = wrong.readings.dbm + 20 * (wrong.readings.columns == column)
    wrong = replace(wrong, readings=replace(wrong.readings, dbm=dbm.astype(np.float32)))
    sound = [named(before.visits(120, seed=seed), f"phone{seed}") for seed in (2, 3)]
    assert not open_changes(locator.observe(stripped(ha.Scans.concat([wrong, *sound]))))


def test_one_device_under_several_pseudonyms_does_not_confirm_itself(surveyed, before):
    def acted_on(names):
        walks = [named(before.visits(240, seed=seed), name) for seed, name in enumerate(names)]
        deaf = without(ha.Scans.concat(walks), before.transmitters[:6])
        changes = open_changes(ha.Locator().fit(surveyed).observe(stripped(deaf)))
        return {name for name, _, state in changes if state != "suspected"}

    assert acted_on(["phone"] * 3) == acted_on(["phone", "~east.1", "~west.1"]) == set()
    assert acted_on(["~east.1", "~east.2", "~east.3"]) == set(before.transmitters[:6])


@pytest.mark.parametrize(("access_points", "seed"), [(6, 7), (10, 20), (15, 16)])
def test_walking_beyond_the_surveyed_half_blames_no_transmitter(access_points, seed):
    scans = Building(1, access_points=access_points, seed=seed).visits(900)
    for surveyed in (scans.xy[:, 0] < 15, scans.xy[:, 0] > 15, scans.xy[:, 1] < 7.5):
        surveyed = surveyed & (np.arange(len(scans)) % 2 == 0)
        locator = ha.Locator().fit(scans[surveyed]).observe(scans[~surveyed])
        assert {change.state for change in locator.changes} <= {"suspected", "withdrawn"}


@pytest.mark.parametrize("seed", [200, 202])
def test_living_beyond_the_surveyed_half_is_not_taken_for_an_offset(seed):
    scans = Building(1, access_points=6, seed=seed).visits(1000)
    for side in (scans.xy[:, 1] < 7.5, scans.xy[:, 1] > 7.5):
        locator = ha.Locator().fit(scans[side]).observe(stripped(scans[~side]))
        assert [abs(each.correction_db) < 1 for each in locator.calibrations.values()] == [True]


def test_a_transmitter_that_grows_louder_than_it_ever_was_is_still_noticed(locator, before):
    visits = before.visits(400)
    readings = visits.readings
    louder = readings.dbm + np.float32(18) * (readings.columns == 0)
    locator.observe(replace(visits, readings=replace(readings, dbm=louder)))
    assert locator.adaptations["main", "0"].stale == {readings.transmitters[0]}


def test_the_floor_below_is_not_learned_as_this_one():
    building = Building(floors=2, seed=1)
    survey, visits = building.survey(), building.visits(800)
    locator, below = ha.Locator().fit(survey[survey.floor == "1"]), visits[visits.floor == "0"]
    accepted = sum(fix.status == "ok" for fix in locator.locate(below))
    locator.observe(stripped(below))
    assert not locator.changes
    assert not locator.calibrations
    assert sum(fix.status == "ok" for fix in locator.locate(below)) == accepted


def test_rooms_without_positions_notice_changes_too(surveyed, before, after):
    locator = ha.Locator().fit(replace(surveyed, xy=np.full_like(surveyed.xy, np.nan)))
    locator.observe(stripped(after.visits(600, seed=1)))
    stale = {change.transmitter for change in locator.changes if change.kind != "appeared" and change.open}
    assert stale == {before.transmitters[MOVED], before.transmitters[REPLACED]}
    assert all(change.was.room and change.was.x is None for change in locator.changes if change.was)


def test_other_methods_refuse_unlabelled_scans(surveyed):
    locator = ha.Locator("knn").fit(surveyed)
    for learn, cause in ((locator.observe, "only the method auto"), (locator.update, "no scan has a place")):
        with pytest.raises(ha.HearaboutsError, match=cause):
            learn(stripped(surveyed))


def test_newer_labelled_scans_overrule_only_what_changed(locator, surveyed, before, after, tmp_path):
    later, visits = after.survey(spacing_m=3.5, repeats=1, seed=1), after.visits(300)
    mixed = ha.Locator().fit(ha.Scans.concat([surveyed, later]))
    locator.update(later)
    (renewal,) = next(iter(locator.models.values())).renewals["positions"]
    changed = {before.transmitters[MOVED], before.transmitters[REPLACED], after.transmitters[REPLACED]}
    assert renewal.transmitters == changed
    assert error_m(locator, visits) < 0.9 * error_m(mixed, visits)
    assert len(locator.scans) == len(surveyed) + len(later)
    locator.save(tmp_path / "site.model")
    assert fixes(ha.Locator.load(tmp_path / "site.model"), visits) == fixes(locator, visits)


def test_times_tell_newer_scans_from_older_in_any_order(surveyed, after):
    later = after.survey(spacing_m=3.5, repeats=1, seed=1)
    dated = [
        replace(scans, time=np.full(len(scans), day * 86400.0)) for scans, day in ((later, 9), (surveyed, 2))
    ]
    visits = after.visits(300)
    in_turn = error_m(ha.Locator().fit(surveyed).update(later), visits)
    assert error_m(ha.Locator().fit(ha.Scans.concat(dated)), visits) == pytest.approx(in_turn, rel=0.05)


def test_a_floor_that_grew_since_it_was_tuned_adapts_too(before, after):
    locator = ha.Locator().fit(before.survey(repeats=8))
    for scan in before.visits(3):
        locator.update(replace(scan, rssi=scan.rssi | {"00 first by name": -80}))
    locator.observe(stripped(after.visits(400, seed=1)))
    assert (before.transmitters[MOVED], "moved", "learned") in open_changes(locator)


def test_later_scans_that_heard_nothing_overrule_nothing(locator, before):
    visits = before.visits(100)
    expected = error_m(locator, visits)
    locator.update(without(before.survey(seed=1), before.transmitters))
    assert error_m(locator, visits) == pytest.approx(expected, rel=0.02)


def test_a_correction_at_one_spot_overrules_the_survey_there(locator, after):
    spot, rng = (
        np.tile(after.access_point_xy[MOVED].clip((3, 3), (27, 12)), (12, 1)),
        np.random.default_rng(0),
    )
    there = after.scan(spot, 0, rng)
    stale = error_m(locator, there)
    for scan in after.scan(spot, 0, rng, device="surveyor"):
        locator.update(scan)
    assert next(iter(locator.models.values())).renewals["positions"]
    assert error_m(locator, there) < 0.5 * stale
