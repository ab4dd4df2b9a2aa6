"""The wide layout: a scan in each row, and a column for each transmitter."""

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints, factorize
from hearabouts.errors import HearaboutsError
from hearabouts.formats.blocks import Block
from hearabouts.formats.labels import read_labels
from hearabouts.formats.layout import Layout
from hearabouts.formats.levels import Kind, classify, fillers, merged, percent_hint, why_not
from hearabouts.formats.limits import Limit
from hearabouts.formats.options import column_option
from hearabouts.formats.report import listed
from hearabouts.scans import Readings, Scans, transmitter_name
from hearabouts.scans.names import is_mac

__all__ = ["read_wide"]


def read_wide(layout: Layout) -> tuple[Scans, list[int]]:
    """The scans, and the columns that were read as transmitters."""
    table = layout.table
    free = np.zeros(len(table.headers), dtype=bool)
    free[layout.free] = True
    tally = np.zeros((len(free), len(Kind)), dtype=np.int64)
    levels = []
    for block in table.blocks:
        kinds, dbm = _classified(block, free, layout)
        tally += block.tally(kinds, len(Kind))
        levels.append(dbm)

    chosen = free & _transmitters(layout, tally)
    _check_layout(layout, chosen, tally)
    _check_cells(layout, chosen, tally)
    # A column with nothing in it does not show how the table spells "not heard".
    unheard = int(tally[chosen & tally[:, Kind.READING :].any(axis=1), Kind.UNHEARD].sum())
    levels = _without_fillers(layout, chosen, levels, unheard)
    scans = Scans.build(_readings(layout, chosen, levels), info=None, **read_labels(layout))
    return scans, np.flatnonzero(chosen).tolist()


def _classified(block: Block, free: Bools, layout: Layout) -> tuple[Ints, Floats]:
    """The kind and dBm of each of a block's texts. Those that only labels use are not parsed."""
    used = block.counts(free) > 0
    kinds = np.full(len(used), Kind.TEXT, dtype=np.int8)
    dbm = np.full(len(used), np.nan, dtype=np.float32)
    kinds[used], dbm[used] = classify(block.texts[used].tolist(), layout.options)
    return kinds, dbm


def _transmitters(layout: Layout, tally: Ints) -> Bools:
    """Which columns are transmitters, by their names or else by most of their cells."""
    named = np.array(
        [header.radio or i in layout.stated for i, header in enumerate(layout.headers)], dtype=bool
    )
    signs = tally[:, Kind.READING] + tally[:, Kind.MISTYPED]
    others = tally[:, Kind.LOUD] + tally[:, Kind.NUMBER]
    # The benefit of the doubt costs only an error that names the odd cell; a dropped column could go unseen.
    evident = named | ((signs > 0) & (signs >= others) & (3 * signs >= tally[:, Kind.TEXT]))
    silent = (others + tally[:, Kind.TEXT] == 0) & (signs == 0)
    if not tally[evident, Kind.ZERO].any():
        silent &= tally[:, Kind.ZERO] == 0
    titled = np.array(layout.table.headers, dtype=object) != ""
    # A nameless column of small whole numbers is a pandas index, even where readings are percentages.
    chosen: Bools = np.where(titled, evident | silent, evident & (layout.options.signal == "dbm"))
    return chosen


def _check_layout(layout: Layout, chosen: Bools, tally: Ints) -> None:
    table = layout.table
    heard = chosen & (tally[:, Kind.READING :].sum(axis=1) > 0)
    numeric = [index for index in layout.free if tally[index, Kind.NUMBER] and not tally[index, Kind.TEXT]]
    if not chosen.any() or (numeric and not heard.any() and not any(h.radio for h in layout.headers)):
        scale = f"; {percent_hint()}" if numeric and layout.options.signal == "dbm" else ""
        raise HearaboutsError(
            f"no column holds readings, which are negative numbers in dBm{scale}; with one reading a row, "
            f"name the columns transmitter and rssi, as in {column_option('NAME', 'rssi')}. "
            f"The columns are {listed(table.headers)}"
        )
    for index in np.flatnonzero(chosen).tolist():
        if not table.headers[index]:
            raise HearaboutsError(f"column {index + 1} holds readings, but has no name")
        if (
            layout.headers[index].unit == "%"
            and layout.options.signal == "dbm"
            and layout.headers[index].radio
        ):
            raise HearaboutsError(f"column {table.title(index)} is not in dBm; {percent_hint()}")
    if heard.sum() == 1 and not layout.headers[only := int(heard.argmax())].radio:
        for index in np.flatnonzero(~chosen).tolist():
            if (
                index not in layout.roles.values()
                and index not in layout.stated
                and _names_radios(layout, index)
            ):
                raise HearaboutsError(
                    f"it seems to have one reading a row; if so, give {table.title(only)} the role rssi and "
                    f"{column_option(table.title(index), 'transmitter')}, and if not, the role ignore"
                )


def _names_radios(layout: Layout, index: int) -> bool:
    if layout.headers[index].role in ("transmitter", "ssid"):
        return True
    return any(is_mac(transmitter_name(text)) for text in layout.table.column(index).texts[:10])


def _check_cells(layout: Layout, chosen: Bools, tally: Ints) -> None:
    for index in np.flatnonzero(chosen & tally[:, Kind.NUMBER :].any(axis=1))[:1].tolist():
        column = layout.table.column(index)
        kinds = classify(column.texts, layout.options)[0][column.codes]
        faulty = kinds >= Kind.NUMBER
        cause = why_not(kinds[faulty][0], layout.options)
        if not layout.headers[index].radio:
            cause += f"; if the column is no transmitter, give {column_option(column.header, 'ignore')}"
        raise column.fault_in(faulty, cause)


def _without_fillers(layout: Layout, chosen: Bools, levels: list[Floats], unheard: int) -> list[Floats]:
    """Each block's dBm by text, with NaN for a filler such as 0 or -100."""
    counts = [block.counts(chosen) for block in layout.table.blocks]
    found = fillers(
        np.concatenate(levels), np.concatenate(counts), unheard, layout.options, layout.table.notes
    )
    return [np.where(np.isin(dbm, found), np.nan, dbm) for dbm in levels]


def _readings(layout: Layout, chosen: Bools, levels: list[Floats]) -> Readings:
    numbers, names = factorize(layout.headers[index].name for index in np.flatnonzero(chosen).tolist())
    transmitter = np.zeros(len(chosen), dtype=np.int32)
    transmitter[chosen] = numbers
    repeated = [names[number] for number in np.flatnonzero(np.bincount(numbers) > 1).tolist()]
    if repeated:
        layout.table.notes.append(f"in several columns, of which the strongest counts: {listed(repeated)}")

    parts = []
    total = 0
    for block, dbm in zip(layout.table.blocks, levels, strict=True):
        rows, columns, codes = block.cells(~np.isnan(dbm), chosen)
        build = merged if repeated else Readings.from_entries
        parts.append(build(len(block.lines), names, rows, transmitter.take(columns), dbm.take(codes)))
        total += len(parts[-1].dbm)
        Limit.CELLS.check(total)
    # The parts share their transmitters, so Readings.concat's matching by name would be wasted on them.
    return Readings(
        tuple(names),
        np.cumsum(np.concatenate([[0], *(part.counts for part in parts)])),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.dbm for part in parts]),
    )
