"""Wrong rooms, given room labels alone: FIND3's ensemble, whereami's forest, lone fixes and tracked ones."""

import numpy as np
from _common import best_seconds, print_table
from _find3_peer import Find3
from _homes import LESSONS, RADIOS, cut_sites, flat, home
from _meters import shown
from _walks import rooms_only
from sklearn.ensemble import RandomForestClassifier

import hearabouts as ha
from hearabouts.threads import one_thread

SEEDS = range(6)  # the constants were chosen on other homes, with seeds from 100


def quality(scans, train):
    """whereami's features: 2 × (dBm + 100), and 0 for what was not heard."""
    return np.nan_to_num(2 * (scans.readings.restrict(train.transmitters).to_dense() + 100))


def forest(train):
    trees = RandomForestClassifier(100, class_weight="balanced", random_state=0)
    return trees.fit(quality(train, train), train.room)


def wrong(train, test, *, tracked=True):
    train = rooms_only(train)
    locator = ha.Locator().fit(train)
    runs = [locator.locate(test, force=True)]
    if tracked:
        runs.append(ha.Tracker(locator, force=True).follow(test))
    named = [Find3(train).predict(test), forest(train).predict(quality(test, train))]
    named += [[fix.room for fix in fixes] for fixes in runs]
    return [np.mean(np.array(rooms, dtype=object) != test.room) for rooms in named]


def cells(trials):
    find3, trees, *ours = np.mean(trials, axis=0)
    return [f"{find3:.1%}", f"{trees:.1%}", *(f"{share:.1%} ({share / trees:.2f})" for share in ours)]


def home_rows():
    yield ["flat", *cells([wrong(*flat())])]
    every = []
    for radios in RADIOS:
        for lessons in LESSONS:
            trials = [wrong(*home(radios, lessons, seed)) for seed in SEEDS]
            every += trials
            yield [f"Simulated, {radios}, {lessons}", *cells(trials)]
    yield ["Simulated, all", *cells(every)]


def cut_rows():
    groups = {}
    for name, train, test in cut_sites():
        groups.setdefault(name, []).append(wrong(train, test, tracked=False))
    return [[name, len(trials), *cells(trials)] for name, trials in groups.items()]


def speed_rows():
    sites = {"flat": flat(), "Simulated, 30 Wi-Fi networks": home("30 Wi-Fi networks", "walking, 100", 0)}
    for name, (train, test) in sites.items():
        yield [name, *speeds(rooms_only(train), test[:100])]


def speeds(train, scans):
    locator, find3 = ha.Locator().fit(train), Find3(train)
    rows, singles = [scans[row : row + 1] for row in range(len(scans))], list(scans)
    fits = (lambda: Find3(train)), (lambda: forest(train)), (lambda: ha.Locator().fit(train))
    fixes = (lambda: list(map(find3.predict, rows))), (lambda: list(map(locator.locate, singles)))
    return [
        *(shown(best_seconds(job, 3)) for job in fits),
        *(shown(best_seconds(job, 3) / len(rows)) for job in fixes),
    ]


def main():
    print_table(
        ["Processor time", "FIND3's fit", "The forest's", "Ours", "FIND3's fix", "Ours"], speed_rows()
    )
    print_table(["Wrong room", "FIND3", "Forest", "Alone", "Tracked"], home_rows())
    print_table(["Wrong room", "Trials", "FIND3", "Forest", "Alone"], cut_rows())


if __name__ == "__main__":
    with one_thread():
        main()
