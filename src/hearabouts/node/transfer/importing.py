"""Importing exports, model files, plans and tables. The locator is loaded only for files that need it."""

import zipfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from hearabouts.errors import HearaboutsError
from hearabouts.formats import read_survey
from hearabouts.formats.bundles import zip_errors
from hearabouts.formats.plans import holds_plans, read_plans
from hearabouts.formats.report import listed
from hearabouts.node.memory import release_memory
from hearabouts.node.settings import Settings, first_fault
from hearabouts.node.storage.pictures import from_base64
from hearabouts.node.storage.records import admitted, digest, is_labelled
from hearabouts.node.storage.sameness import distinct
from hearabouts.node.storage.site import Row, Site
from hearabouts.node.transfer.exporting import MANIFEST, read_archive
from hearabouts.plan import Plan
from hearabouts.scans import FloorKey, Scan, floor_label, floor_names, floor_path

if TYPE_CHECKING:
    from hearabouts.node.transfer.adapted_export import Adapted
    from hearabouts.node.transfer.seeding import ModelFloor

__all__ = ["Cargo", "Imported"]

_SOURCES = ("label", "survey", "monitor", "import")


@dataclass
class Imported:
    stored: int = 0
    duplicates: int = 0
    renamed: int = 0
    """Scans given a new id, because a different scan had theirs."""
    unlabelled: int = 0
    """Scans left out, because they have no position or room."""
    plans: int = 0
    notes: list[str] = field(default_factory=list)


@dataclass
class Cargo:
    """What some files hold, checked and ready to store."""

    settings: Settings
    floors: dict[FloorKey, Plan | None] = field(default_factory=dict)
    pictures: dict[FloorKey, tuple[Sequence[float], bytes]] = field(default_factory=dict)
    plans: list[Plan] = field(default_factory=list)
    """Those from files of plans, which `add_plans` gives to floors."""
    rows: list[Row] = field(default_factory=list)
    fitted: list["ModelFloor"] = field(default_factory=list)
    adapted: list["Adapted"] = field(default_factory=list)
    report: Imported = field(default_factory=Imported)

    def read(self, source: str, reading: Mapping[str, Any], names: Collection[str] = ()) -> None:
        """``reading`` holds the options of `read_scans`. Given `keep`'s ``names``, a model is read faster."""
        path = Path(source).expanduser()
        members = _zip_members(path)
        if MANIFEST in members:
            self._add_archive(path)
        # By its name too, so that a damaged model is reported as one.
        elif "header.npy" in members or (not members and path.suffix == ".model" and path.is_file()):
            self._add_model(path, names)
        elif holds_plans(path):
            self.plans += (plans := read_plans(source))
            floors = [floor_path((plan.building, plan.level)) or "one floor" for plan in plans]
            self.report.notes.append(f"{source}: plans of {listed(floors)}")
        else:
            scans, report = read_survey(source, **reading)
            self.report.notes.append(str(report))
            release_memory()  # or the rows would come on top of what reading has freed
            self._add(scans, source)

    def keep(self, names: Collection[str]) -> None:
        """Only the floors with these names, each ``FLOOR``, ``BUILDING/FLOOR`` or ``BUILDING/``."""
        keys = {*self.floors, *((plan.building, plan.level) for plan in self.plans)}
        spelled = {key: _spellings(key) for key in keys}
        if unknown := set(names).difference(*spelled.values()):
            there = listed([floor_path(key) for key in sorted(keys)])
            raise HearaboutsError(f"there is no floor {min(unknown)!r:.60} to import; there are {there}")
        self.floors = {key: plan for key, plan in self.floors.items() if spelled[key].intersection(names)}
        self.plans = [plan for plan in self.plans if spelled[plan.building, plan.level].intersection(names)]
        self.rows = [row for row in self.rows if (row.building, row.floor) in self.floors]

    def add_plans(self, site: Site, more: Sequence[Plan] = ()) -> None:
        """Each is for a floor of the files or of the node, or else for a new floor of the name it gives."""
        if not (plans := [*self.plans, *more]):
            return
        from hearabouts.locator.plans import assign_plans

        known = {*self.floors, *site.floor_keys()}
        spellings = {name for key in known for name in ("", *floor_names(key))}
        for plan in plans:
            if (name := floor_path((plan.building, plan.level))) in spellings:
                continue
            if plan.one_of_several:
                known.add((plan.building, plan.level))
            elif known != {("", "")}:  # a site whose one floor has no name takes any plan
                known.add(name.rpartition("/")[::2])
        self.floors |= assign_plans(plans, sorted(known))

    def store(self, site: Site) -> Imported:
        """All of it, or none."""
        rows = list(distinct(site.database, self.rows))
        new_ids = {row.id for row, given in zip(rows, self.rows, strict=True) if row.id != given.id}
        renamed = sum(not site.has(name) for name in new_ids)
        plans = {key: plan for key, plan in self.floors.items() if plan}
        with site.database.writing() as writer:
            for key in self.floors:
                site.add_floor(key)
                if key in self.pictures:
                    site.set_picture(key, *self.pictures[key])
            for adapted in reversed(self.adapted):
                adapted.store(writer, self.floors)
            for key in plans:
                site.set_plan(key, None)  # the new scans must suit the new plan, and need not suit the old
            stored = site.add(rows)
            for key, plan in plans.items():
                site.set_plan(key, plan)
            if stored and self.fitted:  # before the commit, which wakes the learner
                self._leave_seeds(site.database.folder, rows)
        duplicates = len(rows) - stored
        return replace(self.report, stored=stored, duplicates=duplicates, renamed=renamed, plans=len(plans))

    def _leave_seeds(self, folder: Path, rows: Sequence[Row]) -> None:
        by_floor = defaultdict(list)
        for row in rows:
            by_floor[row.building, row.floor].append(row)
        for floor in self.fitted:
            floor.leave_seed(folder, by_floor[floor.key])

    def _add_archive(self, path: Path) -> None:
        from hearabouts.node.storage.layouts import LayoutChange
        from hearabouts.node.transfer.adapted_export import Adapted

        floors, records, manifest = read_archive(path)
        self.adapted.append(adapted := Adapted())
        adapted.read(manifest, self.report.notes.append)
        for key, given in floors.items():
            try:
                layout = LayoutChange(**given)
            except ValidationError as error:
                raise HearaboutsError(f"the export is damaged ({first_fault(error)})") from None
            self.floors[key] = self.floors.get(key) if layout.plan is None else Plan.from_geojson(layout.plan)
            if layout.picture and layout.picture_bounds:
                self.pictures[key] = layout.picture_bounds, from_base64(layout.picture)
        self._add(records, path)

    def _add_model(self, path: Path, names: Collection[str]) -> None:
        from hearabouts.node.transfer.adapted_export import Adapted
        from hearabouts.node.transfer.seeding import read_model

        def wanted(key: FloorKey) -> bool:
            return not names or not _spellings(key).isdisjoint(names)

        for key, floor in list(read_model(path, self.settings.method, wanted)):
            self.floors[key] = (floor and floor.plan) or self.floors.get(key)
            if floor:
                self.fitted.append(floor)
                self._add(floor.scans, f"{path}, {floor_label(key)}")
                if floor.state is None:
                    self.report.notes.append(
                        f"{floor_path(key)}: the node will tune it again, since the model's method, settings "
                        "or release are not the node's."
                    )
        self.adapted.append(adapted := Adapted())
        adapted.read_model(path)

    def _add(self, records: Iterable[Any], file: str | Path) -> None:
        alike: Counter[str] = Counter()
        for number, record in enumerate(records, 1):
            try:
                scan = admitted(record, self.settings)
            except HearaboutsError as error:
                raise HearaboutsError(f"{file}: scan {number}: {error}") from None
            if not is_labelled(scan):
                self.report.unlabelled += 1
                continue
            given = record.get("source") if isinstance(record, dict) else None
            source = str(given) if given in _SOURCES else "import"
            self.rows.append(Row.of(scan, source) if scan.id else _named_by_content(scan, source, alike))
            self.floors.setdefault((scan.building, scan.floor), None)


def _named_by_content(scan: Scan, source: str, alike: Counter[str]) -> Row:
    """So that importing a file again adds nothing. Encoding is most of the work, so it is done once."""
    row = Row.of(scan.amended(id="?"), source)
    before, _, after = row.body.partition('"id":"?",')
    alike[content := digest(before + after)] += 1
    name = f"{content}-{alike[content]}"
    body = f'{before}"id":"{name}",{after}'
    return row._replace(id=name, digest=digest(body), body=body)


def _zip_members(path: Path) -> list[str]:
    if path.is_file():  # a pipe can be read only once
        with suppress(HearaboutsError), zip_errors(), zipfile.ZipFile(path) as archive:
            return archive.namelist()
    return []


def _spellings(key: FloorKey) -> set[str]:
    return {*floor_names(key), f"{key[0]}/"}
