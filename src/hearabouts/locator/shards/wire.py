"""Messages as bytes: compressed JSON, with arrays in base64. Whatever is read is checked first."""

import zlib
from binascii import a2b_base64, b2a_base64
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError, model_validator

from hearabouts.arrays import Bools, Floats, Ints
from hearabouts.errors import HearaboutsError
from hearabouts.scans import Readings
from hearabouts.scans.readings import STRONGEST_DBM

__all__ = ["CompressedMessage", "Doubles", "Flags", "Octets", "Packed", "Singles", "Struct", "require"]

_SMALL_BYTES = 4096


def _array(dtype: str) -> PlainValidator:
    kind = np.dtype(dtype)

    def read(value: object) -> Any:
        if isinstance(value, str):
            array = np.frombuffer(a2b_base64(value, strict_mode=True), kind)
        else:
            require(isinstance(value, np.ndarray), "an array must be base64 text")
            array = np.asarray(value, dtype=kind).ravel()
        require(kind.kind != "f" or np.isfinite(array).all(), "a number is not finite")
        return array

    return PlainValidator(read)


def _text(dtype: str) -> PlainSerializer:
    kind = np.dtype(dtype)
    return PlainSerializer(lambda array: b2a_base64(array.astype(kind).tobytes(), newline=False).decode())


# Arrays are flat: a table is stored row by row.
Flags = Annotated[Bools, _array("?"), _text("?")]
Octets = Annotated[Ints, _array("u1"), _text("u1")]
Counts = Annotated[Ints, _array("<i4"), _text("<i4")]
Singles = Annotated[Floats, _array("<f4"), _text("<f4")]
Doubles = Annotated[Floats, _array("<f8"), _text("<f8")]


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


class Struct(BaseModel):
    """Unknown fields are skipped, so that a newer node may add some."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class CompressedMessage(Struct):
    """What travels by itself. A `Struct` is a part of one."""

    MAX_BYTES: ClassVar[int]
    """The most that is read, before and after unpacking."""

    def to_bytes(self) -> bytes:
        text = self.model_dump_json().encode()
        self._check_size(len(text))
        if len(text) > _SMALL_BYTES:
            return zlib.compress(text, 1)
        packer = zlib.compressobj(0, wbits=9, memLevel=1)  # stored as it is, with no large tables to set up
        return packer.compress(text) + packer.flush()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Raises `HearaboutsError` unless ``data`` is a whole and consistent message of this kind."""
        cls._check_size(len(data))
        unpacker = zlib.decompressobj()
        try:
            text = unpacker.decompress(data, cls.MAX_BYTES + 1)
            if unpacker.eof and len(text) <= cls.MAX_BYTES:
                return cls.model_validate_json(text)
            fault = f"it is cut short, or unpacks to over {cls.MAX_BYTES >> 20} MiB"
        except (zlib.error, HearaboutsError) as error:
            fault = str(error)
        except ValidationError as error:
            first = error.errors()[0]
            fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
        raise HearaboutsError(f"a node's {cls.__name__.lower()} cannot be read: {fault}")

    @classmethod
    def _check_size(cls, size: int) -> None:
        if size > cls.MAX_BYTES:
            raise HearaboutsError(f"a node's {cls.__name__.lower()} is over {cls.MAX_BYTES >> 20} MiB")


class Packed(Struct):
    """`Readings`, over transmitters that are named beside them."""

    counts: Counts
    columns: Counts
    dbm: Singles

    @classmethod
    def of(cls, readings: Readings) -> Self:
        return cls(counts=readings.counts, columns=readings.columns, dbm=readings.dbm)

    def over(self, transmitters: tuple[str, ...]) -> Readings:
        return Readings(transmitters, np.concatenate([[0], self.counts.cumsum()]), self.columns, self.dbm)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.counts), "there are no scans")
        require((self.dbm <= STRONGEST_DBM).all(), "a reading is too strong")
        return self
