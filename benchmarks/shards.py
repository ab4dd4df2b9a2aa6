"""Floors and zones on separate nodes, beside one locator: error, nodes asked, dead nodes and cost.

Every message goes through its bytes, but there is no network.
"""

from functools import cache

import numpy as np
from _common import best_seconds, print_table, site

import hearabouts as ha
from hearabouts.arrays import chunks
from hearabouts.evaluation.metrics import score
from hearabouts.locator.shards import MAX_SCANS, Reply, Request, Router, Shard, Summary, split_floor
from hearabouts.scans import floor_path
from hearabouts.simulation import Building, Office


class Mesh:
    """Each shard's replies to some scans, from which any of them can be left out."""

    def __init__(self, shards, scans):
        self.shards = {shard.part: shard for shard in shards}
        self.router = Router(Summary.from_bytes(shard.summary.to_bytes()) for shard in shards)
        self.rounds = [self.ask(scans[part]) for part in chunks(len(scans), MAX_SCANS)]
        self.asked = sum(len(rows) for inquiry, _ in self.rounds for rows in inquiry.rows.values()) / len(
            scans
        )

    def ask(self, scans):
        inquiry = self.router.ask(scans)
        replies = [
            self.shards[part].answer(Request.from_bytes(request.to_bytes())).to_bytes()
            for part, request in inquiry.requests.items()
        ]
        return inquiry, [Reply.from_bytes(reply) for reply in replies]

    def fixes(self, dead=None):
        return [
            verdict.fix
            for inquiry, replies in self.rounds
            for verdict in self.router.merge(inquiry, [reply for reply in replies if reply.part != dead])
        ]


@cache
def scans_of(name):
    if name == "5 floors (simulated)":
        building = Building(5, seed=3)
        return building.survey(), building.visits(300, offset_db=-4)
    if name == "150 × 30 m (simulated)":
        building = Building(1, access_points=80, office=Office(150, 30, 25), seed=3)
        return building.survey(repeats=2), building.visits(600, offset_db=-4)
    if name.startswith("uji, "):
        floors = site("uji")[name == "uji, most tested floor"].floors()
        key = max(floors, key=lambda key: len(floors[key]))
        return tuple(scans[scans.floors()[key]] for scans in site("uji"))
    train, test = site(name)
    return (train[train.period == "1"], test[::12]) if name == "library" else (train, test)


@cache
def lone(name, method="auto"):
    return ha.Locator(method).fit(scans_of(name)[0])


@cache
def by_floor(name, method="auto"):
    """Every floor is fitted by a locator of its own."""
    train, test = scans_of(name)
    models = [ha.Locator(method).fit(train[rows]).models[key] for key, rows in train.floors().items()]
    return Mesh([Shard(model) for model in models], test)


def error_m(fixes, name):
    return score(fixes, *scans_of(name)[::-1]).figures()["error_3d_m"]


def lone_error_m(name, method="auto"):
    return error_m(lone(name, method).locate(scans_of(name)[1], force=True), name)


def floors_row(name, method):
    mesh = by_floor(name, method)
    sizes = [len(shard.summary.to_bytes()) / 1000 for shard in mesh.shards.values()]
    errors = (f"{each:.2f} m" for each in (lone_error_m(name, method), error_m(mesh.fixes(), name)))
    return [
        name,
        method,
        len(sizes),
        *errors,
        f"{mesh.asked:.2f}",
        f"{np.mean(sizes):.0f} / {max(sizes):.0f}",
    ]


def dead_row(name, method):
    """Each floor's node dies in turn, and each figure is that of the worst death."""
    mesh, test = by_floor(name, method), scans_of(name)[1]

    def outcome(fixes):
        ok = np.array([fix.status == "ok" for fix in fixes])
        named = np.array([(fix.building or "", fix.floor or "") for fix in fixes], dtype=object)
        return ok, ok & (named[:, 0] == test.building) & (named[:, 1] == test.floor)

    (ok, right), floors, rows = outcome(mesh.fixes()), test.floors(), []
    for part in mesh.shards:
        own = np.isin(np.arange(len(test)), floors[part.key])
        now_ok, now_right = outcome(mesh.fixes(dead=part))
        forgotten = Mesh([shard for shard in mesh.shards.values() if shard.part != part], test[own])
        wrong = (ok & ~right)[own].mean()
        others = [each for key, each in floors.items() if key != part.key]
        rows.append(
            [
                now_ok[own].mean() - wrong,
                outcome_ok(forgotten.fixes()) - wrong,
                1 - now_ok[~own].sum() / ok[~own].sum(),
                1 - now_right[~own].sum() / right[~own].sum(),
                max(1 - now_ok[each].sum() / ok[each].sum() for each in others),
                max(1 - now_right[each].sum() / max(right[each].sum(), 1) for each in others),
            ]
        )
    return [name, method, *(f"{100 * each:.1f}" for each in np.max(rows, axis=0))]


def outcome_ok(fixes):
    return np.mean([fix.status == "ok" for fix in fixes])


def zoned(train, count):
    return [
        Shard(ha.Locator().fit(floor[zone.holds(floor.xy)]).models[key], zone)
        for key, floor in ((key, train[rows]) for key, rows in train.floors().items())
        for zone in split_floor(floor, count)
    ]


def zones_row(name, count):
    train, test = scans_of(name)
    shards, floors = zoned(train, count), train.floors()
    shares = [len(shard.model.scans) / len(floors[shard.part.key]) for shard in shards]
    mesh, whole = Mesh(shards, test), lone_error_m(name)
    figures = score(mesh.fixes(), test, train).figures()
    split, inside = figures["error_3d_m"], f"{figures['inside_radius_rate']:.1%}"
    errors = f"{whole:.2f} m", f"{split:.2f} m", f"{split / whole - 1:+.1%}"
    return [name, len(test), count, *errors, inside, f"{np.mean(shares):.0%}", f"{mesh.asked:.2f}"]


def held_out_row(name, count, folds=5):
    """On the survey's own scans, with a fifth of its spots held out at a time."""
    scans = scans_of(name)[0]
    spot = np.unique(scans.xy, axis=0, return_inverse=True)[1].ravel()
    fold, misses = np.random.default_rng(0).permutation(spot.max() + 1)[spot] % folds, []
    for train, test in ((scans[fold != n], scans[fold == n]) for n in range(folds)):
        both = ha.Locator().fit(train).locate(test, force=True), Mesh(zoned(train, count), test).fixes()
        misses.append([np.hypot(*([(fix.x, fix.y) for fix in each] - test.xy).T) for each in both])
    whole, split = np.hstack(misses).mean(axis=1)
    return [name, len(scans), count, f"{whole:.2f} m", f"{split:.2f} m", f"{split / whole - 1:+.1%}"]


def hints_row(name, shift):
    """Each floor's node radio is its most distinctive transmitter, said to be ``shift`` floors further on."""
    train, test = scans_of(name)
    floors = train.floors()
    heard = np.array(
        [np.nan_to_num(train[rows].readings.to_dense() + 110).mean(axis=0) for rows in floors.values()]
    )
    names = [train.transmitters[column] for column in (2 * heard - heard.sum(axis=0)).argmax(axis=1)]
    paths = [floor_path(key) for key in floors]
    radios = dict(zip(names, np.roll(paths, -shift).tolist(), strict=True))
    locator = ha.Locator(node_radios=radios).fit(train, tuning=lone(name).tuning)
    mesh = Mesh([Shard(model) for model in locator.models.values()], test)
    errors = (f"{each:.3f} m" for each in (lone_error_m(name), error_m(mesh.fixes(), name)))
    return [name, "wrong floor" if shift else "right floor", *errors, f"{mesh.asked:.2f}"]


def cost_rows():
    mesh, locator, test = by_floor("uji"), lone("uji"), scans_of("uji")[1]
    scans, tables = (
        [test[row] for row in range(300)],
        [ha.Scans.from_records([test[row]]) for row in range(300)],
    )
    jobs = {
        "One locator, a scan": (lambda: [locator.locate(scan) for scan in scans], 300),
        "All nodes together, a scan": (lambda: [mesh.router.merge(*mesh.ask(each)) for each in tables], 300),
        "A summary": (lambda: [Shard(shard.model).summary for shard in mesh.shards.values()], 13),
        "A router": (lambda: Router(mesh.router.summaries.values()), 1),
    }
    return [[job, f"{1000 * best_seconds(run, 3) / count:.2f}"] for job, (run, count) in jobs.items()]


def main():
    runs = [(name, "auto") for name in ("uji", "tampere", "library", "5 floors (simulated)")]
    runs += [("uji", "sgp-ri"), ("tampere", "sgp-ri")]
    header = [
        "",
        "Method",
        "Nodes",
        "3D error, one locator",
        "Mesh",
        "Nodes asked",
        "Summary, kB: mean / most",
    ]
    print_table(header, [floors_row(*run) for run in runs])
    header = [
        "Worst death",
        "Method",
        "Its scans `ok` on a wrong floor, points more",
        "If its summary were dropped",
        "Other floors' `ok` fixes lost, %",
        "Of those on the right floor",
        "On the floor hit hardest",
        "There, of those on the right floor",
    ]
    print_table(header, [dead_row(*run) for run in runs])
    header = [
        "",
        "Test scans",
        "Zones",
        "Whole",
        "Split",
        "",
        "Inside the radius",
        "Scans a zone holds",
        "Asked",
    ]
    names = "mall", "tuji1", "uji, largest floor", "uji, most tested floor", "uji", "150 × 30 m (simulated)"
    print_table(header, [zones_row(name, count) for name in names for count in (2, 4)])
    header = ["", "Held-out survey scans", "Zones", "Whole", "Split", ""]
    print_table(header, [held_out_row("uji, largest floor", count) for count in (2, 4)])
    header = ["", "Node radios said to be on the", "Without hints", "With", "Nodes asked"]
    print_table(header, [hints_row(name, shift) for name in ("uji", "tampere") for shift in (0, 1)])
    print_table(["UJI", "Processor time, ms"], cost_rows())


if __name__ == "__main__":
    main()
