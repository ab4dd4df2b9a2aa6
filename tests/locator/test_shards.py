import json
import zlib
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

import hearabouts as ha
from hearabouts.locator.auto.index import Index, Listing
from hearabouts.locator.auto.signals import name_keys
from hearabouts.locator.auto.site import AutoSite
from hearabouts.locator.shards import Part, Reply, Request, Router, Shard, Summary, Zone, split_floor
from hearabouts.simulation import Building, Office


class Mesh:
    """Shards that hear from each other only through bytes."""

    def __init__(self, shards):
        self.shards = {shard.part: shard for shard in shards}
        self.router = Router(Summary.from_bytes(shard.summary.to_bytes()) for shard in self.shards.values())

    @classmethod
    def of(cls, locator):
        return cls(map(Shard, locator.models.values()))

    def replies(self, inquiry):
        return [
            Reply.from_bytes(self.shards[part].answer(Request.from_bytes(request.to_bytes())).to_bytes())
            for part, request in inquiry.requests.items()
        ]

    def verdicts(self, scans, dead=None):
        inquiry = self.router.ask(scans)
        return self.router.merge(inquiry, [reply for reply in self.replies(inquiry) if reply.part != dead])

    def locate(self, scans, dead=None):
        return [verdict.fix for verdict in self.verdicts(scans, dead)]


def heard(*scans, **fields):
    return ha.Scans.from_records({"rssi": rssi, **fields} for rssi in scans)


def assert_same(fixes, others):
    for fix, other in zip(fixes, others, strict=True):
        assert fix.to_dict() == pytest.approx(other.to_dict(), abs=1e-3)


@pytest.fixture(scope="module")
def tower():
    building = Building(4, seed=2)
    return building.survey(repeats=1), building.visits(60, offset_db=-4)


@pytest.fixture(scope="module", params=["auto", "sgp-ri"])
def either(request, tower):
    locator = ha.Locator(request.param).fit(tower[0])
    return locator, Mesh.of(locator)


@pytest.fixture(scope="module")
def lone(survey):
    return ha.Locator().fit(survey)


@pytest.fixture(scope="module")
def mesh(lone):
    return Mesh.of(lone)


@pytest.fixture(scope="module")
def hall():
    building = Building(1, access_points=30, office=Office(72, 15, 12), seed=4)
    survey, visits = building.survey(repeats=1), building.visits(250)
    zones = split_floor(survey, 3)
    shards = [
        Shard(ha.Locator().fit(survey[zone.holds(survey.xy)]).models["main", "0"], zone) for zone in zones
    ]
    return survey, visits, Mesh(shards)


def test_a_mesh_answers_as_one_locator_does(either, tower):
    locator, mesh = either
    visits = tower[1]
    strange = dict.fromkeys("abcdefgh", -35) | {next(iter(visits[0].rssi)): -90}
    scans = ha.Scans.concat(
        [visits, heard({}, {"nobody": -50}, strange), heard(visits[1].rssi, partial=True)]
    )
    assert_same(mesh.locate(scans), locator.locate(scans, force=True))
    assert sum(map(len, mesh.router.ask(visits).requests.values())) <= 3 * len(visits)


def test_one_nodes_hotspot_is_ignored_by_all_and_rooms_compete_with_positions(survey, visits):
    name = survey.transmitters[0]
    lower, upper = (survey[rows] for rows in survey.floors().values())
    lower = replace(lower, info={name: {"ssid": "iPhone"}})
    upper = replace(upper, xy=np.where(upper.xy[:, :1] < 12, np.nan, upper.xy))
    models = [model for floor in (lower, upper) for model in ha.Locator().fit(floor).models.values()]
    mesh = Mesh(map(Shard, models))
    assert len(mesh.router.summaries[Part("main", "1")].areas) == 2
    assert all(name not in request.transmitters for request in mesh.router.ask(visits).requests.values())
    both = ha.Scans.concat([lower, upper])
    assert_same(Mesh.of(locator := ha.Locator().fit(both)).locate(visits), locator.locate(visits, force=True))


@pytest.mark.parametrize("extra", [{}, {f"far{n}": -88 for n in range(6)}])
def test_stacked_floors_are_told_apart_in_any_order_of_peers(extra):
    floors = {"1": {"a": -55, "b": -66}, "2": {"a": -66, "b": -55} | extra}
    shards = [
        Shard(ha.Locator().fit(heard(rssi, floor=floor, room="hall")).models["", floor])
        for floor, rssi in floors.items()
    ]
    for peers in permutations(shards):
        mesh = Mesh(peers)
        inquiry = mesh.router.ask(heard({"a": -65, "b": -56}))
        for replies in permutations(mesh.replies(inquiry)):
            assert mesh.router.merge(inquiry, replies)[0].fix.floor == "2"


def test_a_dead_floors_scans_are_unknown_and_the_other_floors_go_on(either, tower):
    mesh, visits = either[1], tower[1]
    alive = mesh.locate(visits)
    for part in mesh.shards:
        pairs = list(zip(alive, mesh.locate(visits, dead=part), strict=True))
        own = [now for before, now in pairs if before.floor == part.floor]
        assert np.mean([fix.status == "ok" for fix in own]) <= 0.02
        assert own[0].unforced().reason == f"the node for building main, floor {part.floor} is not answering"
        assert np.mean([now.status == "ok" for before, now in pairs if before.floor != part.floor]) >= 0.95


def test_with_several_floors_dead_the_living_one_keeps_its_own_scans_and_no_others(either, tower):
    mesh, visits = either[1], tower[1]
    inquiry = mesh.router.ask(visits)
    replies = [reply for reply in mesh.replies(inquiry) if reply.part.floor == "1"]
    ok = np.array([verdict.fix.status == "ok" for verdict in mesh.router.merge(inquiry, replies)])
    assert np.mean(ok == (visits.floor == "1")) >= 0.98
    assert all("not answering" in verdict.fix.reason for verdict in mesh.router.merge(inquiry, []))


def test_without_its_summary_a_dead_floor_would_slide(mesh, visits):
    fixes = Mesh([mesh.shards[Part("main", "0")]]).locate(visits[visits.floor == "1"])
    assert any(fix.status == "ok" for fix in fixes)


def test_a_request_holds_only_readings_that_its_shard_knows(mesh, visits):
    scan = heard(visits[0].rssi | {"my-watch": -40}, device="my-phone", id="my-id", time=1234567890)
    for request in mesh.router.ask(scan).requests.values():
        text = zlib.decompress(request.to_bytes())
        assert set(json.loads(text)) == {"transmitters", "scans", "partial", "sums"}
        assert b"my-" not in text


def test_a_hint_adds_a_candidate_but_a_wrong_one_does_not_win(survey, visits, lone, mesh):
    upstairs = visits[visits.floor == "1"]
    scans = heard(*(scan.rssi | {"node": -30} for scan in upstairs))
    locator = ha.Locator(node_radios={"node": "main/0"}).fit(survey, tuning=lone.tuning)
    hinted = Mesh.of(locator)
    asked = [len(each.router.ask(scans).rows.get(Part("main", "0"), ())) for each in (mesh, hinted)]
    assert asked[0] < asked[1] == len(scans)
    assert {fix.floor for fix in hinted.locate(scans)} == {"1"}
    assert_same(hinted.locate(scans), locator.locate(scans, force=True))


def test_learned_and_withheld_transmitters_count_only_for_their_own_area():
    def listing(names, learned=(), withheld=()):
        return Listing(name_keys(names), np.ones(len(names)), ("hotspot",), learned, withheld)

    areas = [
        listing("abl", learned="l"),
        listing("a", withheld=["b", "x", "hotspot"]),
        listing("ab", learned="b"),
    ]
    dbm = {"a": -40, "b": -50, "l": -60, "x": -70, "hotspot": -30}
    readings, index = heard(dbm).readings, Index(areas, {})
    shortlist, p = index.shortlist(readings, index.lookup(readings)), {n: 1 + v / 105 for n, v in dbm.items()}
    for area, (counted, strange) in enumerate([("abl", "x"), ("a", "l"), ("ab", "lx")]):
        squares, cubes, others = (
            sum(p[n] ** k for n in names) for names, k in [(counted, 2), (counted, 3), (strange, 2)]
        )
        assert np.ravel(shortlist.sums([0], area)) == pytest.approx(
            [squares, cubes, others / (others + squares)]
        )


def test_a_mesh_counts_learned_and_withheld_transmitters_as_one_locator_does(survey, visits, lone):
    models = ha.Locator().fit(survey, tuning=lone.tuning).models
    lower, upper = (model.areas["positions"] for model in models.values())
    lower.learned = upper.learned = frozenset(survey.transmitters[:6])
    upper.withheld = frozenset(["moved"])
    scans = heard(*(scan.rssi | {"moved": -30} for scan in visits))
    fixes = AutoSite(models, lone.settings).locate(scans.readings, scans.partial)
    assert_same(Mesh(map(Shard, models.values())).locate(scans), fixes)


def test_a_tracker_gets_the_same_beliefs_from_the_owner(lone, mesh, visits):
    scan = visits[:1]
    verdict, request = mesh.verdicts(scan)[0], mesh.router.ask(scan).requests
    ((belief,),) = mesh.shards[verdict.part].beliefs(
        request[verdict.part], [verdict.floors[verdict.part.key]]
    )
    expected = {each.floor: each for each in next(lone.weigh(scan)).beliefs}
    assert belief.area is expected[belief.floor].area
    assert belief.probability == pytest.approx(expected[belief.floor].probability, abs=1e-5)
    assert verdict.floors == pytest.approx(
        {key: b.probability.sum() for key, b in expected.items()}, abs=1e-5
    )


def test_a_request_from_an_old_summary_is_still_answered(mesh, visits):
    inquiry = mesh.router.ask(visits[:1])
    ((part, request),) = inquiry.requests.items()
    resurveyed = ha.Locator().fit(heard({"new": -50}, building=part.building, floor=part.floor, x=0, y=0))
    reply = Shard(resurveyed.models[part.key]).answer(request)
    assert mesh.router.merge(inquiry, [reply])[0].fix.status == "unknown"


def test_a_reply_to_another_request_counts_as_none(mesh, visits):
    inquiry = mesh.router.ask(visits[:1])
    (verdict,) = mesh.router.merge(inquiry, mesh.replies(mesh.router.ask(visits[:5])))
    assert "not answering" in verdict.fix.reason


def test_a_site_with_no_summaries_or_no_scans(mesh, visits):
    assert Mesh([]).locate(visits[:1])[0].reason.startswith("not enough data")
    assert mesh.locate(visits[:0]) == []


def test_zones_locate_as_well_as_the_whole_floor(hall):
    survey, visits, mesh = hall
    fixes, whole = mesh.locate(visits), ha.Locator().fit(survey).locate(visits, force=True)
    split_m, whole_m = (np.hypot(*([(f.x, f.y) for f in each] - visits.xy).T) for each in (fixes, whole))
    assert split_m.mean() <= 1.05 * whole_m.mean()
    seam = (abs(visits.xy[:, :1] - [24, 48]) < 4).any(axis=1)
    assert split_m[seam].mean() <= 1.15 * whole_m[seam].mean()
    assert all(verdict.floors == {("main", "0"): 1} for verdict in mesh.verdicts(visits))


def test_a_dead_zone_takes_only_its_own_part_of_the_floor(hall):
    _, visits, mesh = hall
    fixes, x = mesh.locate(visits, dead=Part("main", "0", "1")), visits.xy[:, 0]
    assert {fixes[row].reason for row in np.flatnonzero(x < 15)} == {
        "the node for building main, floor 0, zone 1 is not answering"
    }
    assert np.mean([fixes[row].status == "ok" for row in np.flatnonzero(x > 36)]) > 0.97


def test_being_split_gives_a_floor_no_advantage(mesh, visits):
    lower, upper = mesh.shards.values()
    copies = [Shard(lower.model, Zone(str(n))) for n in range(6)]
    assert_same(Mesh([*copies, upper]).locate(visits), mesh.locate(visits))


def test_labelled_scans_go_to_every_zone_that_holds_them(hall):
    places = [(-500, 3), (24, 3), (None, None)]
    held = {part.zone: shard.zone.holds(places).tolist() for part, shard in hall[2].shards.items()}
    assert held == {"1": [True, True, True], "2": [False, True, True], "3": [False, False, True]}


def test_what_cannot_work_is_refused(survey, visits, mesh):
    key, summary = ("main", "0"), mesh.shards[Part("main", "0")].summary
    paper = ha.Locator("knn").fit(survey).models
    refusals = {
        "only the method auto has zones": lambda: Shard(paper[key], Zone("west")),
        "one method, but these use auto and knn": lambda: Router(
            [summary, Shard(paper["main", "1"]).summary]
        ),
        "floor 0 has two summaries": lambda: Router([summary, Summary.from_bytes(summary.to_bytes())]),
        "at most 256 scans": lambda: mesh.router.ask(visits[np.zeros(257, dtype=int)]),
        "several floors": lambda: split_floor(survey, 2),
        "from 4 positions": lambda: split_floor(survey[:3], 2),
        "left must be less than right": lambda: Zone("west", left=5, right=1),
    }
    for message, attempt in refusals.items():
        with pytest.raises(ha.HearaboutsError, match=message):
            attempt()


def damaged(value):
    """Copies of some JSON, each with one field missing, emptied, cut short or of another type."""
    if isinstance(value, dict):
        for name in value:
            yield {key: each for key, each in value.items() if key != name}
            yield from (value | {name: each} for each in damaged(value[name]))
    elif isinstance(value, list) and value:
        yield from ([each, *value[1:]] for each in damaged(value[0]))
        yield from (value[1:], value * 2)
    elif isinstance(value, str):
        yield from (value[16:], "/" * len(value), "A" * len(value))
    yield from (None, "", [], -1, 1e300)


def test_a_damaged_message_is_refused_or_harmless(either, tower):
    mesh, scans = either[1], tower[1][:3]
    inquiry = mesh.router.ask(scans)
    part, request = next(iter(inquiry.requests.items()))
    shard = mesh.shards[part]
    uses = [
        (shard.summary, lambda summary: (router := Router([summary])).merge(router.ask(scans), [])),
        (request, shard.answer),
        (shard.answer(request), lambda reply: mesh.router.merge(inquiry, [reply])),
    ]
    for message, use in uses:
        refused = 0
        for value in damaged(json.loads(zlib.decompress(message.to_bytes()))):
            try:
                read = message.from_bytes(zlib.compress(json.dumps(value).encode(), 1))
            except ha.HearaboutsError:
                refused += 1
            else:
                use(read)
        assert refused > 30


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (b"junk", "cannot be read"),
        (zlib.compress(b"{}")[:-2], "cut short"),
        (zlib.compress(b"[" * 100_000), "recursion limit"),
        (zlib.compress(b" " * (3 << 20)), "over 2 MiB"),
        (bytes(3 << 20), "over 2 MiB"),
    ],
    ids=["junk", "short", "deep", "swollen", "large"],
)
def test_bytes_that_are_no_summary_are_refused(data, fault):
    with pytest.raises(ha.HearaboutsError, match=fault):
        Summary.from_bytes(data)
