"""Turn a public data set's unpacked download into its part of the data folder. See docs/data.md."""

import argparse
import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

NOT_HEARD = 100
TAMPERE_STOREY_M = 3.7
TETAM_SECONDS = slice(10, 50)  # of each fixed point's half hour
TETAM_CELL_M = 0.2
MALL = "site2/F4"
MALL_STALE_MS = 5000  # a scan also lists what earlier scans heard
FLAT_ROOMS = {  # model-labelled: each is the part of the outline in a box
    "hall": (0, 0, 3.96, 2.1),
    "south": (3.96, 0, 10, 2.1),
    "west": (0, 2.1, 2.64, 10),
    "main": (2.64, 2.1, 6.32, 10),
    "east": (6.32, 2.1, 10, 10),
}


def find(folder, pattern):
    matches = list(folder.rglob(pattern))
    if len(matches) != 1:
        raise SystemExit(f"expected one {pattern} under {folder}, but found {len(matches)}")
    return matches[0]


def bare(folder, pattern, **options):
    return pd.read_csv(find(folder, pattern), header=None, **options)


def table(dbm, x, y, *, building=0, floor=0, **labels):
    dbm = dbm.rename(columns=lambda name: f"AP{name + 1:03}" if isinstance(name, int) else name)
    places = pd.DataFrame({"building": building, "floor": floor, "x": x.round(3), "y": y.round(3), **labels})
    return places.join(dbm.mask(dbm == NOT_HEARD))


def phones(numbers):
    return "phone" + numbers.astype(int).astype(str)


def uji_file(folder, part):
    return find(folder, {"train": "trainingData.csv", "test": "validationData.csv"}[part])


def uji(folder, part):
    rows = pd.read_csv(uji_file(folder, part))
    return table(
        rows.filter(like="WAP"),
        rows.LONGITUDE,
        rows.LATITUDE,
        building=rows.BUILDINGID,
        floor=rows.FLOOR,
        device=phones(rows.PHONEID),
        time=pd.to_datetime(rows.TIMESTAMP, unit="s"),
    )


def tampere(folder, part):
    stem = {"train": "Training", "test": "Test"}[part]
    dbm, xyz, device, date = (
        bare(folder, f"{stem}_{kind}_21Aug17.csv") for kind in ("rss", "coordinates", "device", "date")
    )
    floor = (xyz[2] / TAMPERE_STOREY_M).round().astype(int)
    return table(dbm, xyz[0], xyz[1], floor=floor, device=device[0], time=pd.to_datetime(date[0]))


def tuji1(folder, part):
    stem = {"train": "training", "test": "testing"}[part]
    dbm, place = (bare(folder, f"{kind}_{stem}.csv") for kind in ("RSS", "Coordinates"))
    return table(dbm, place[0], place[1], device=phones(place[5]))


def library(folder, part):
    sets = []
    for month in range(1, 26):
        for name in {"train": ["trn01"], "test": ["tst02", "tst03"]}[part]:
            dbm, place = (bare(folder, f"{month:02}/{name}{kind}.csv") for kind in ("rss", "crd"))
            stamps = bare(folder, f"{month:02}/{name}tms.csv", dtype=str)[0].str
            minute = pd.to_datetime(stamps[:12], format="%Y%m%d%H%M")
            time = minute + pd.to_timedelta(stamps[12:14].astype(int), unit="s")  # a few say second 60
            floor = place[2].astype(int)
            sets.append(table(dbm, place[0], place[1], floor=floor, device="phone1", time=time, period=month))
    return pd.concat(sets)


def flat(folder, part):
    rows = pd.read_csv(find(folder, {"train": "calibration_df.csv", "test": "test_robot_df.csv"}[part]))
    dbm = rows.filter(like="rssi_").round(1).rename(columns=lambda name: name.replace("rssi_", "anchor"))
    track = {"track": "robot"} if part == "test" else {}
    return table(dbm, rows.x, rows.y, device="tag", time=(rows.ts / 1e9).round(3), **track)


def by_second(files):
    """From tetam's packets: each receiver's mean in each second, and the mean of any further columns."""
    packets = pd.concat(pd.read_csv(file, header=None, dtype={1: str, 2: str}) for file in files)
    packets = packets[packets[3] < 0].assign(time=lambda rows: rows[0].astype(int))
    dbm = packets.pivot_table(3, index="time", columns=1).round(1).add_prefix("rx")
    return dbm, packets.groupby("time").mean(numeric_only=True)


def tetam(folder, part):
    tables = []
    if part == "train":
        fixed = find(folder, "fpt/set_1")  # of files named RECEIVER_X_Y_Z.mbd
        for point in sorted({file.stem.split("_", 1)[1] for file in fixed.glob("*.mbd")}):
            dbm = by_second(fixed.glob(f"*_{point}.mbd"))[0].iloc[TETAM_SECONDS]
            x, y = (pd.Series(float(value), dbm.index) for value in point.split("_")[:2])
            tables.append(table(dbm, x, y, device="tag", time=dbm.index))
    else:
        for file in sorted(find(folder, "trk").glob("*_all_sensors.mbd")):
            (dbm, means), track = by_second([file]), file.stem.removesuffix("_all_sensors")
            tables.append(table(dbm, means[4], means[5], device="tag", time=dbm.index, track=track))
    return pd.concat(tables)


def mall_walk(file):
    lines = [line.split("\t") for line in file.read_text("utf-8").split("\n") if line[:1].isdigit()]
    marks = np.array(sorted([ms, *rest] for ms, kind, *rest in lines if kind == "TYPE_WAYPOINT"), dtype=float)
    scans = {}
    for ms, _, _, bssid, dbm, _, heard_ms in (line for line in lines if line[1] == "TYPE_WIFI"):
        if marks[0, 0] <= int(ms) <= marks[-1, 0] and int(ms) - int(heard_ms) <= MALL_STALE_MS:
            scans.setdefault(int(ms), {})[bssid] = int(dbm)
    dbm = pd.DataFrame(scans.values(), index=list(scans))
    x, y = (pd.Series(np.interp(dbm.index, marks[:, 0], axis), dbm.index) for axis in marks.T[1:])
    return table(dbm, x, y, device="phone1", time=dbm.index / 1000, track=file.stem[-6:])


def mall(folder, part):
    files = enumerate(sorted(find(folder, f"{MALL}/path_data_files").glob("*.txt")))
    return pd.concat(mall_walk(file) for number, file in files if (number % 3 == 0) == (part == "test"))


def flat_plan(folder):
    outline = shapely.Polygon(pd.read_csv(find(folder, "layout.csv"))[["x", "y"]])
    yield outline, {"kind": "walkable"}
    for name, box in FLAT_ROOMS.items():
        parts = shapely.get_parts(outline & shapely.box(*box))
        yield max(parts, key=shapely.area), {"kind": "room", "name": name}


def tetam_plan(folder):
    """The walks keep to the cells marked 0, although the set's notes say that 1 is walkable."""
    lines = find(folder, f"tetam_{TETAM_CELL_M}.occ").read_text().splitlines()[1:]
    corners = np.array([json.loads(line.removesuffix("::0")) for line in lines if line.endswith("::0")])
    cells = shapely.box(*np.hstack([corners, corners + TETAM_CELL_M]).round(2).T)
    yield max(shapely.get_parts(shapely.union_all(cells)), key=shapely.area).simplify(0), {"kind": "walkable"}


def mall_plan(folder):
    """The floor's outline spans the stated width and height, in degrees. The other shapes are shops."""
    size = json.loads(find(folder, f"{MALL}/floor_info.json").read_bytes())["map_info"]
    features = json.loads(find(folder, f"{MALL}/geojson_map.json").read_bytes())["features"]
    outline, *shops = (shapely.geometry.shape(feature["geometry"]) for feature in features)
    low, high = np.reshape(outline.bounds, (2, 2))
    scale = (size["width"], size["height"]) / (high - low)
    for kind, shapes in (("walkable", outline.geoms), ("obstacle", shops)):
        for shape in shapes:
            yield shapely.transform(shape, lambda xy: ((xy - low) * scale).round(2)), {"kind": kind}


def geojson(shapes):
    features = [
        {"type": "Feature", "properties": properties, "geometry": shapely.geometry.mapping(shape)}
        for shape, properties in shapes
    ]
    return json.dumps({"type": "FeatureCollection", "units": "m", "features": features}, separators=",:")


def other_files(site, folder):
    """The bytes of what a site holds besides its two tables, by name."""
    files = {"plan.geojson": geojson(PLANS[site](folder)).encode()} if site in PLANS else {}
    if site == "uji":
        for source in (uji_file(folder, part) for part in PARTS):
            files[f"original/{source.name}.gz"] = gzip.compress(source.read_bytes(), 6)
    if site == "mall":
        files["original/floor_image.png"] = find(folder, f"{MALL}/floor_image.png").read_bytes()
    return files


PARTS = ("train", "test")
SITES = {site.__name__: site for site in (uji, tampere, tuji1, library, flat, tetam, mall)}
PLANS = {"flat": flat_plan, "tetam": tetam_plan, "mall": mall_plan}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", choices=SITES)
    parser.add_argument("download", type=Path, help="the folder that its archive was unpacked in")
    parser.add_argument("data", type=Path, help="the data folder")
    site, download, data = vars(parser.parse_args()).values()
    if (target := data / site).exists():
        raise SystemExit(f"{target} exists already; move it away first")
    tables = {part: SITES[site](download, part).dropna(axis=1, how="all") for part in PARTS}
    files = other_files(site, download)
    target.mkdir(parents=True)
    for part, scans in tables.items():
        path = target / f"{part}.csv.gz"
        scans.to_csv(path, index=False, float_format="%.13g", date_format="%Y-%m-%dT%H:%M:%SZ")
        print(f"{path}: {len(scans):,} scans")
    for name, content in files.items():
        (target / name).parent.mkdir(exist_ok=True)
        (target / name).write_bytes(content)


if __name__ == "__main__":
    main()
