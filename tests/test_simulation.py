import numpy as np
import shapely

from hearabouts.simulation import Building, Office


def test_walls_are_counted_as_shapely_counts_them():
    office, rng = Office(), np.random.default_rng(0)
    source, *points = rng.random((200, 2)) * (30, 15)
    rays = shapely.linestrings([[source, point] for point in points])
    expected = shapely.crosses(rays[:, None], shapely.linestrings(office.walls)).sum(axis=1)
    assert expected.max() >= 3
    assert np.array_equal(office.walls_between(source, np.array(points)), expected)


def test_a_seed_fixes_the_building_and_its_scans():
    assert list(Building(seed=1).visits(5)) == list(Building(seed=1).visits(5))
    assert list(Building(seed=1).visits(5)) != list(Building(seed=1).visits(5, seed=1))


def test_access_points_are_weaker_through_a_floor():
    building = Building()
    scans = building.visits(200)
    dbm = scans[scans.floor == "0"].readings.restrict(building.transmitters).to_dense(-100).mean(axis=0)
    assert dbm[building.access_point_floor == 0].mean() > dbm[building.access_point_floor == 1].mean() + 8


def test_each_replacement_gets_an_address_of_its_own():
    first = Building(1).rewired({}, {1})
    second = first.rewired({}, {2})
    assert len(set(second.transmitters)) == len(second.transmitters)
    assert first.rewired({}, {1}).transmitters[1] != first.transmitters[1]
