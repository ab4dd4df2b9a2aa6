from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import softmax

import hearabouts as ha
from hearabouts.evaluation import evaluate
from hearabouts.gp import ExactGP, Matern
from hearabouts.locator.auto.likeness import Exemplars, Likeness
from hearabouts.locator.auto.nuisance import radio_shares
from hearabouts.locator.auto.signals import Heard, scramble
from hearabouts.locator.auto.weights import distance_loss, room_loss
from hearabouts.simulation import Building, Office

FLOOR = ("main", "0")


def table(locator, scans):
    return locator.locate(scans, force=True).to_frame()


def mean_error_m(locator, scans):
    return np.hypot(*(table(locator, scans)[["x", "y"]].to_numpy() - scans.xy).T).mean()


def rewritten(scans, rssi):
    return ha.Scans.from_records(replace(scan, rssi=rssi(n, scan)) for n, scan in enumerate(scans))


def rooms_only(scans):
    return replace(scans, xy=np.full_like(scans.xy, np.nan))


@pytest.fixture(scope="module")
def locator(survey):
    return ha.Locator().fit(survey)


def test_it_beats_the_other_methods(survey, visits):
    errors = {
        m: evaluate(survey, visits, m).errors.figures()["error_3d_m"] for m in ("auto", "sgp-ri", "knn")
    }
    assert errors["auto"] < 0.8 * min(errors["sgp-ri"], errors["knn"])


def test_updates_equal_a_fresh_fit_with_the_same_tuning(survey, visits):
    extra = rewritten(visits[::8], lambda n, scan: {**scan.rssi, f"new {n % 3}": -60})
    stepwise = ha.Locator().fit(survey)
    for scan in extra:
        stepwise.update(scan)
    fresh = ha.Locator().fit(ha.Scans.concat([survey, extra]), tuning=stepwise.tuning)
    assert_frame_equal(table(stepwise, visits), table(fresh, visits), atol=0.005)
    assert stepwise.floors[FLOOR]["transmitters"] == 24 + 3
    retuned = table(ha.Locator().fit(stepwise.scans), visits)
    assert np.median(np.hypot(*(retuned[axis] - table(stepwise, visits)[axis] for axis in "xy"))) < 0.3


def test_a_large_update_and_a_removal_equal_a_fresh_fit(locator, survey, visits):
    grown = ha.Locator().fit(survey[:50]).update(survey[50:])
    assert_frame_equal(table(grown, visits), table(locator, visits))
    grown.update(replace(visits[0], id="slip", x=29.0, y=14.0)).remove("slip")
    assert_frame_equal(table(grown, visits), table(locator, visits))


def test_one_scan_teaches_a_new_wing_with_new_transmitters_and_it_outlasts_retuning(survey):
    wing = {"n1": -50, "n2": -60, "n3": -70}
    locator = (
        ha.Locator().fit(survey).update({"building": "main", "floor": "0", "x": 60, "y": 5, "rssi": wing})
    )
    for model in (locator, ha.Locator().fit(locator.scans)):
        fix = model.locate(wing)
        assert (fix.status, fix.floor) == ("ok", "0")
        assert np.hypot(fix.x - 60, fix.y - 5) < 1.5


def test_a_floors_model_depends_on_its_own_scans_alone(locator, survey):
    alone = ha.Locator().fit(survey[survey.floor == "0"])
    assert str(alone.tuning[FLOOR]) == str(locator.tuning[FLOOR])


def test_the_posterior_sums_to_one_and_agrees_with_the_fix(locator, visits):
    beliefs, fix = locator.posterior(visits[3]), locator.locate(visits[3])
    assert sum(belief.probability.sum() for belief in beliefs) == pytest.approx(1, abs=1e-4)
    best = max(beliefs, key=lambda belief: belief.probability.sum())
    assert best.floor == (fix.building, fix.floor)
    assert np.average(best.xy, 0, best.probability) == pytest.approx((fix.x, fix.y), abs=0.01)
    assert best.probability[best.rooms == fix.room].sum() == pytest.approx(fix.probability, abs=1e-4)
    assert locator.posterior({"stranger": -50}) == []


def test_the_signal_map_peaks_near_the_transmitter(locator, building):
    maps = [locator.signal_map(FLOOR, name.upper()) for name in building.transmitters[:12]]
    peaks = np.array([each.xy[each.dbm.argmax()] for each in maps])
    assert np.median(np.hypot(*(peaks - building.access_point_xy[:12]).T)) < 2.5
    assert locator.signal_map(FLOOR, "stranger") is None


def test_the_held_out_error_is_near_the_true_one(locator, building):
    visits = building.visits(400)
    true_m = mean_error_m(locator, visits[visits.floor == "0"])
    assert 0.9 * true_m < locator.held_out(FLOOR).errors_m.mean() < 1.5 * true_m


def test_a_room_only_survey_gives_rooms_with_honest_probabilities(building):
    visits = building.visits(400)
    fixes = table(ha.Locator().fit(rooms_only(building.visits(300, seed=1))), visits)
    assert fixes[["x", "y", "radius_m"]].isna().all(axis=None)
    right = (fixes.room == visits.room) & (fixes.floor == visits.floor)
    assert right.mean() > 0.8
    assert fixes.probability.mean() == pytest.approx(right.mean(), abs=0.07)


def test_rooms_without_positions_join_a_floor_that_has_them(survey):
    shed = [{"building": "main", "floor": "0", "room": "shed", "rssi": {"s1": -50, "s2": -70}}]
    locator = ha.Locator().fit(ha.Scans.concat([survey, rooms_only(survey), ha.Scans.from_records(shed)]))
    fix = locator.locate({"s1": -52, "s2": -69})
    assert (fix.status, fix.room, fix.x) == ("ok", "shed", None)
    assert table(locator, survey).x.notna().all()


def test_the_surveyors_hotspot_is_ignored(locator, survey, visits):
    rng = np.random.default_rng(0)
    carried = ha.Locator().fit(rewritten(survey, lambda _, scan: {**scan.rssi, "pocket": rng.normal(-35, 3)}))
    assert carried.floors[FLOOR]["ignored"] == 1
    assert_frame_equal(table(carried, visits), table(locator, visits), atol=0.005)
    with_it = rewritten(visits, lambda _, scan: {**scan.rssi, "pocket": -30})
    assert_frame_equal(table(carried, with_it), table(locator, visits), atol=0.005)


def test_a_hotspot_is_known_by_its_name():
    scan = {"room": "den", "rssi": {"a": -50, "b": -40}, "info": {"b": {"ssid": "My iPhone"}}}
    locator = ha.Locator().fit(ha.Scans.from_records([scan]))
    assert locator.locate({"b": -40}).status == "unknown"
    assert locator.locate({"a": -50}).room == "den"


def test_rotating_addresses_change_nothing(locator, survey, visits):
    def crowded(scans, tag):
        return rewritten(scans, lambda n, scan: {**scan.rssi, **{f"{tag}{n}-{k}": -65 for k in range(30)}})

    busy = ha.Locator().fit(crowded(survey, "then"))
    assert_frame_equal(table(busy, crowded(visits, "now")), table(locator, visits), atol=0.005)


def test_what_a_partial_scan_lacks_is_no_evidence(locator, visits):
    faint = rewritten(visits, lambda _, scan: dict(sorted(scan.rssi.items(), key=lambda r: r[1])[2:5]))
    assert (table(locator, faint).status == "unknown").mean() > 0.1
    assert (table(locator, replace(faint, partial=~faint.partial)).status == "ok").all()


def test_a_return_to_a_surveyed_spot_often_lands_on_it():
    building = Building(floors=1, access_points=30)
    locator = ha.Locator().fit(building.survey(spacing_m=3, repeats=10))
    again = building.survey(spacing_m=3, repeats=2, seed=1)
    assert np.mean(np.hypot(*(table(locator, again)[["x", "y"]].to_numpy() - again.xy).T) < 0.01) > 0.25


def test_one_mistyped_position_does_little_harm(locator, survey, visits):
    slipped = ha.Locator().fit(ha.Scans.concat([survey, replace(survey[:1], xy=np.array([[8e5, 3e6]]))]))
    errors = np.hypot(*(table(slipped, visits)[["x", "y"]].to_numpy() - visits.xy).T)
    assert np.quantile(errors, 0.9) < 2.5 * mean_error_m(locator, visits)


@pytest.mark.parametrize(("count", "within_m"), [(3, 3), (3000, 1)])
def test_from_3_transmitters_to_3000(count, within_m):
    building = Building(floors=1, access_points=count, office=Office(12, 9, 2))
    assert mean_error_m(ha.Locator().fit(building.survey(spacing_m=1.5)), building.visits(40)) < within_m


SCANS = st.fixed_dictionaries(
    {"rssi": st.dictionaries(st.sampled_from("abcd"), st.integers(-109, 0)), "floor": st.sampled_from("12")}
)
PLACES = st.fixed_dictionaries({"x": st.floats(-50, 50), "y": st.sampled_from([0, 1e-9, 3])}) | st.just(
    {"room": "r"}
)


@given(st.lists(st.tuples(SCANS, PLACES), min_size=1, max_size=14))
def test_any_small_survey_gives_finite_answers(pairs):
    scans = ha.Scans.from_records(scan | place for scan, place in pairs)
    for fix, scan in zip(
        ha.Locator().fit(scans[1:]).update(scans[:1]).locate(scans, force=True), scans, strict=True
    ):
        assert (fix.probability is not None) == bool(scan.rssi)
        assert fix.probability is None or 0 < fix.probability <= 1
        assert fix.x is None or (np.isfinite([fix.x, fix.y]).all() and fix.radius_m > 0)


def test_the_distance_is_scipys_bray_curtis_and_its_factor_extends(survey):
    readings = survey[:30].readings
    squares = (readings.to_dense(-105) / 105 + 1) ** 2
    scaled = squares / squares.sum(axis=1, keepdims=True) ** 0.4
    distances = cdist(scaled, scaled, "braycurtis")
    np.testing.assert_allclose(Exemplars(readings).distances(Heard.of(readings)), distances, atol=1e-5)
    L = Exemplars(readings).factor(0.5, Exemplars(survey[:20].readings).factor(0.5))
    np.testing.assert_allclose(L @ L.T, np.exp(-distances / 0.5) + 0.1 * np.eye(30), atol=1e-5)


@pytest.mark.parametrize(
    "loss", [distance_loss(np.eye(4, 2), np.ones((3, 2))), room_loss(np.array([0, 3, 1]))]
)
def test_a_losss_slope_equals_finite_differences(loss):
    def at(logs):
        return loss(softmax(logs.reshape(3, 4), axis=1))

    logs = np.random.default_rng(0).normal(size=12)
    np.testing.assert_allclose(at(logs)[1].ravel(), approx_fprime(logs, lambda each: at(each)[0]), atol=1e-6)


def test_scrambling_keeps_different_values_apart():
    assert len(np.unique(scramble(np.arange(-5000, 5000)))) == 10_000


def test_one_radios_networks_share_a_vote_but_bands_do_not():
    names = [f"02:00:00:00:00:{last}" for last in ("10", "11", "12", "20")]
    info = {name: {"mhz": mhz} for name, mhz in zip(names, (2412, 2412, 5180, 2412), strict=True)}
    assert radio_shares(names, info).tolist() == [0.5, 0.5, 1, 1]


def test_a_building_left_out_of_training_is_unknown(data):
    train, test = (ha.read_scans(data / "uji" / f"{part}.csv.gz") for part in ("train", "test"))
    unknown = ha.Locator().fit(train[train.building != "1"]).locate(test).to_frame().status == "unknown"
    assert unknown[test.building == "1"].mean() >= 0.95
    assert unknown[test.building != "1"].mean() <= 0.01


def test_leaving_out_exemplars_equals_fitting_without_them(locator, visits):
    area = locator.models[FLOOR].areas["positions"]
    digest, length = area.digest, area.tuning.length
    keep = np.arange(len(digest.exemplars)) % 8 != 0
    rest = Exemplars(digest.exemplars.take(keep.nonzero()[0]))
    places = digest.places.keys.searchsorted(digest.exemplar_places[keep])
    refitted = Likeness(area.ground, places, rest.factor(length), length)
    distances = rest.distances(Heard.of(visits[:20].readings.restrict(area.transmitters)))
    updated = area.likeness.among(keep, area.likeness.precision())
    assert updated.regression(distances) == pytest.approx(refitted.regression(distances), abs=1e-4)


def test_the_radio_map_is_the_exact_process_on_the_places_that_have_scans(locator):
    area = locator.models[FLOOR].areas["positions"]
    xy, rng = area.digest.places.xy, np.random.default_rng(0)
    means, scans = rng.random((len(xy), 3), dtype=np.float32), rng.integers(0, 3, len(xy)).astype(float)
    kept, middle = scans > 0, means[scans > 0].mean(axis=0)
    kernel = Matern(0.6 * area.tuning.scales.spread_m, nu=0.5)
    exact = ExactGP.fit(kernel, xy[kept], means[kept] - middle, noise=0.03 + 0.5 / scans[kept])
    smoothed = area.ground.smoother().smooth(means, scans).T
    assert smoothed == pytest.approx(exact.mean(area.ground.xy) + middle, abs=1e-3)
