"""Which column holds what."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from hearabouts.errors import HearaboutsError
from hearabouts.formats.headers import Header
from hearabouts.formats.numerals import parse_number
from hearabouts.formats.options import ReadOptions, column_option
from hearabouts.formats.report import listed
from hearabouts.formats.table import Column, Table

__all__ = ["LONG_ONLY", "Layout"]

LONG_ONLY = ("transmitter", "rssi", "ssid", "mhz")
# Names of labels that people also give to a transmitter or a receiver.
_AMBIGUOUS = re.compile(
    "level|location|place|zone|area|label|phone|tag|w?ap|beacon|accesspoint|receiver|anchor|gateway|node"
    "|scanner"
)
_ADDRESSES = frozenset(["mac", "macaddress", "macaddr", "address", "beacon", "beaconid"])
_RECEIVERS = frozenset(["receiver", "receiverid", "anchor", "anchorid", "gateway", "node", "scanner"])


@dataclass(frozen=True)
class Layout:
    """The columns that have a role. In a wide table, the others may be transmitters."""

    table: Table
    options: ReadOptions
    headers: list[Header]
    roles: dict[str, int]
    stated: Mapping[int, str]  # the roles given by the ``columns`` option
    free: list[int]  # the columns whose values must show what they are

    @property
    def long(self) -> bool:
        return "transmitter" in self.roles

    def column(self, role: str) -> Column:
        return self.table.column(self.roles[role])

    def header(self, role: str) -> Header:
        return self.headers[self.roles[role]]

    @classmethod
    def of(cls, table: Table, options: ReadOptions) -> "Layout":
        headers = [Header.parse(text) for text in table.headers]
        stated = _stated(table, options.columns)
        claims: dict[str, list[int]] = {}
        free: list[int] = []
        for index, header in enumerate(headers):
            role = stated.get(index, header.role)
            if index not in stated and _AMBIGUOUS.fullmatch(header.key) and _holds_dbm(table.column(index)):
                role = None
            (free if role is None else claims.setdefault(role, [])).append(index)
        claims.pop("ignore", None)

        # Android calls the signal "level".
        if "transmitter" in claims and (levels := [index for index in free if headers[index].key == "level"]):
            claims.setdefault("rssi", levels)
        if not {"transmitter", "rssi"} <= claims.keys():
            free += _wide_signals(table, claims.get("rssi", []), stated)
            claims = {role: columns for role, columns in claims.items() if role not in LONG_ONLY}
        if "x" in claims or "y" in claims:
            claims = {role: each for role, each in claims.items() if role not in ("latitude", "longitude")}

        roles = {role: _winner(table, headers, role, columns, stated) for role, columns in claims.items()}
        renamed = [
            f"{table.title(index)} as {role}"
            for role, index in roles.items()
            if headers[index].key != role and index not in stated
        ]
        if renamed:
            table.notes.append(f"read {', '.join(renamed)}")
        return cls(table, options, headers, roles, stated, sorted(free))


def _stated(table: Table, columns: Mapping[str, str]) -> dict[int, str]:
    wanted = {name.casefold(): role for name, role in columns.items()}
    titles = [table.title(index).casefold() for index in range(len(table.headers))]
    # The same options serve several files, and not each need have every column.
    if absent := [name for name in columns if name.casefold() not in titles]:
        table.notes.append(f"named in the options, but not in the table: {listed(absent)}")
    return {index: wanted[title] for index, title in enumerate(titles) if title in wanted}


def _holds_dbm(column: Column) -> bool:
    numbers = [parse_number(text) for text in column.texts if text]
    return 2 * sum(number is not None and number.value < -20 for number in numbers) >= max(len(numbers), 1)


def _wide_signals(table: Table, columns: list[int], stated: Mapping[int, str]) -> list[int]:
    """The columns said to hold one transmitter each. A column "rssi" is more likely half of a long table."""
    for index in columns:
        if index not in stated and Header.parse(table.headers[index]).key != "quality":
            title = table.title(index)
            raise HearaboutsError(
                f"column {title} holds readings, but no column is known to say whose; name it with "
                f"{column_option('NAME', 'transmitter')}, or give {title} the role rssi if it is one "
                f"transmitter, or the role ignore. The columns are {listed(table.headers)}"
            )
    return [index for index in columns if index in stated]


def _winner(
    table: Table, headers: list[Header], role: str, columns: list[int], stated: Mapping[int, str]
) -> int:
    def order(index: int) -> int:
        return -1 if index in stated else headers[index].rank

    best, *others = sorted(columns, key=order)
    for other in others:
        # With fixed receivers the address is the tracked device's, and with a fixed scanner it is not.
        crossed = best not in stated and headers[best].key in _ADDRESSES and headers[other].key in _RECEIVERS
        if crossed or order(other) == order(best):
            raise HearaboutsError(
                f"columns {best + 1} ({table.title(best)}) and {other + 1} ({table.title(other)}) could both "
                f"be the {role}; remove one, or give it another role, as in "
                f"{column_option(table.title(best), 'device' if crossed else 'ignore')}"
            )
    return best
