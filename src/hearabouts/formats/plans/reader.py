"""From a file of any of the kinds, or a size such as "30x15", to a `Plan`."""

import io
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, TypeAlias

from hearabouts.errors import HearaboutsError, naming
from hearabouts.formats.bundles import ZIP, folder_of, in_folder, in_zip, zip_errors
from hearabouts.formats.json_text import is_json
from hearabouts.formats.options import option
from hearabouts.formats.plans.documents import from_json, from_yaml
from hearabouts.formats.plans.espresense import read_companion
from hearabouts.formats.plans.imdf import is_imdf, read_imdf
from hearabouts.formats.reader import source_name
from hearabouts.formats.report import listed
from hearabouts.formats.sources import decoded, opened
from hearabouts.plan import Plan, limits
from hearabouts.plan.geojson import floors_of, parse
from hearabouts.scans import floor_names, floor_path, label_text

__all__ = ["choose_plan", "holds_plans", "read_plan", "read_plans"]

Source: TypeAlias = str | os.PathLike[str] | IO[bytes] | IO[str]

_SIDE = r"\s*(-?\d+(?:\.\d*|,\d\d?)?)\s*m?\s*"
_RECTANGLE = re.compile(f"{_SIDE}(?:[x×*]|by){_SIDE}", re.IGNORECASE)
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|BM.{4}\0{4}|RIFF|II\*\0|MM\0\*|P[1-6]\s", re.DOTALL)
_GEOJSON = re.compile(r'"type"\s*:\s*"Feature(Collection)?"', re.IGNORECASE)
_COMPANION = re.compile(r"(?:^\ufeff?|\r)floors *:\s*[-#\[]", re.MULTILINE)
_ROS = re.compile(r"""\b(image|resolution)["']?\s*:""", re.IGNORECASE)


def read_plan(
    source: Source,
    *,
    floor: str | None = None,
    scale: float | None = None,
    threshold: float | None = None,
    image: Source | None = None,
) -> Plan:
    """The plan in a path, in ``"-"`` (standard input) or in a file object, or a size such as ``"30x15"``.

    The file is GeoJSON, a picture, the YAML of a ROS map or of the ESPresense companion, or IMDF in a zip
    file or a folder, whatever its name.

    :param floor: ``FLOOR`` or ``BUILDING/FLOOR``, to choose from a file of several floors.
    :param scale: metres per pixel, which a picture needs.
    :param threshold: the brightness, from 1 to 255, below which a picture shows a wall.
    :param image: a ROS map's image, in place of the one that it names. A map that comes as a file object,
        such as an upload, needs it: such a map is never allowed to name a file to open.
    """
    plans = read_plans(source, scale=scale, threshold=threshold, image=image)
    if plan := choose_plan(plans, () if floor is None else [label_text(floor)]):
        return plan
    names = [floor_path((each.building, each.level)) for each in plans]
    choose = f"choose one, as in {option('floor', names[0])}"
    raise HearaboutsError(f"{source_name(source)}: it has the floors {listed(names)}; {choose}")


def read_plans(
    source: Source, *, scale: float | None = None, threshold: float | None = None, image: Source | None = None
) -> list[Plan]:
    """As `read_plan`, but every floor that the source has."""
    with naming(source_name(source)):
        plans = _read(source, scale, threshold, image)
        if not plans:
            raise HearaboutsError("it has no floors")
        for key, count in Counter((each.building, each.level) for each in plans).most_common(1):
            if count > 1:
                raise HearaboutsError(f"it has {count} floors named {floor_path(key)!r:.60}")
    return plans


def choose_plan(plans: Sequence[Plan], names: Sequence[str]) -> Plan | None:
    """The only plan, or else the only one that has the first of these names that any has."""
    if len(plans) == 1:
        return plans[0]
    for name in names:
        if len(found := [each for each in plans if name in floor_names((each.building, each.level))]) == 1:
            return replace(found[0], one_of_several=False)
    return None


def holds_plans(path: Path) -> bool:
    """Whether a file or folder is IMDF, GeoJSON or the companion's configuration, and so not scans."""
    with suppress(HearaboutsError), zip_errors():  # whichever reader comes next says what is wrong
        if folder := folder_of(path):
            return is_imdf(in_folder(folder))
        if path.is_file():  # a pipe can be read only once
            with opened(path) as content, path.open("rb") as stream:
                if content.head.startswith(ZIP):
                    return is_imdf(in_zip(stream))
                text = content.head[: limits.YAML_BYTES.most].replace(b"\0", b"").decode(errors="ignore")
            return bool(_GEOJSON.search(text) or _COMPANION.search(text))
    return False


def _read(source: Source, scale: float | None, threshold: float | None, image: Source | None) -> list[Plan]:
    size = _RECTANGLE.fullmatch(source) if isinstance(source, str) else None
    with _reading():
        folder = folder_of(source)
    content = b"" if size or folder else _bytes(source)
    if _PICTURE.match(content):
        # Here and below, so that GeoJSON does not wait for Pillow and scipy.ndimage to load.
        from hearabouts.formats.plans.pictures import read_picture

        return [read_picture(content, scale, threshold)]
    if scale is not None or threshold is not None:
        raise HearaboutsError("a scale and a threshold are only for pictures, and this is not one")
    if size:
        width_m, depth_m = (float(side.replace(",", ".")) for side in size.groups())
        return [Plan.rectangle(width_m, depth_m)]
    if folder:
        with _reading():
            return read_imdf(in_folder(folder))
    if content.startswith(ZIP):
        with zip_errors():
            return read_imdf(in_zip(io.BytesIO(content)))
    text = decoded(content)
    if is_json(text):
        floors = floors_of(from_json(text))
        return [Plan(*parse(each), one_of_several=len(floors) > 1) for each in floors]
    if _COMPANION.search(text):
        return read_companion(from_yaml(text))
    if _ROS.search(text):
        return [_from_ros(from_yaml(text), source, image)]
    raise HearaboutsError(
        "it is not GeoJSON, IMDF, the YAML of a ROS map or of the ESPresense companion, or a PNG, JPEG, GIF, "
        "BMP, TIFF, WebP or PGM picture; export a PDF, SVG or CAD drawing as PNG"
    )


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise HearaboutsError(f"cannot read it: {getattr(error, 'strerror', None) or error}") from None


def _bytes(source: Source) -> bytes:
    with _reading(), opened(source) as content:
        data = io.BufferedReader(content).read(limits.BYTES.most + 1)
    limits.BYTES.check(len(data))
    if not data:
        raise HearaboutsError("it is empty")
    return data


def _from_ros(document: object, source: Source, image: Source | None) -> Plan:
    from hearabouts.formats.plans.ros import RosMap

    description = RosMap.parse(document)
    if image is None:
        if not isinstance(source, str | os.PathLike) or source == "-":
            raise HearaboutsError(f"a ROS map that is not a file on disk needs {option('image', 'map.pgm')}")
        image = description.image_beside(Path(source).expanduser())
    with naming(f"image {source_name(image)}"):
        return description.plan(_bytes(image))
