"""What a user may set on a locator."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real

from hearabouts.errors import HearaboutsError
from hearabouts.gp import Kernel, parse_kernel
from hearabouts.scans import FloorKey, floor_names, floor_path, transmitter_name

__all__ = ["METHODS", "Settings"]

METHODS = ("auto", "sgp-ri", "gp", "knn", "forest")

_RANGES = {
    "sparsity": (Real, 1e-9, 1),
    "transmitter_share": (Real, 1e-9, 1),
    "noise": (Real, 1e-9, 1e6),
    "max_inducing": (Integral, 1, 15_000),
    "neighbours": (Integral, 1, 10_000),
    "seed": (Integral, 0, 2**32 - 1),
}


@dataclass(frozen=True)
class Settings:
    """A locator's method and its settings, checked, in a form that JSON holds. ``auto`` needs none."""

    method: str = "auto"
    seed: int = 0
    sparsity: float = 0.5
    """sgp-ri: the share of a floor's scans that induce (M / N)."""
    max_inducing: int = 4000
    """sgp-ri: the most inducing scans on a floor. Memory grows with its square."""
    transmitter_share: float = 0.5
    """sgp-ri: the share of a floor's transmitters that Algorithm 1 aims to keep (V / W)."""
    kernel: str | Kernel = "rq"
    """sgp-ri and gp: as `parse_kernel` reads it."""
    floor_kernels: Mapping[str, str | Kernel] = field(default_factory=dict)
    """sgp-ri and gp: other kernels for some floors, each named ``floor`` or ``building/floor``."""
    noise: float = 0.1
    """sgp-ri and gp: σ², as a share of the kernel's variance."""
    neighbours: int = 20
    """knn: k."""
    node_radios: Mapping[str, str] = field(default_factory=dict)
    """The floor of each node's own radio. The paper's floor choice starts there; auto takes it as a hint."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise HearaboutsError(f"there is no method {self.method!r}; choose from {', '.join(METHODS)}")
        for name, (kind, least, most) in _RANGES.items():
            value = getattr(self, name)
            if not isinstance(value, kind) or not least <= float(value) <= most:
                what = "a whole number" if kind is Integral else "a number"
                raise HearaboutsError(f"{name} must be {what} from {least:g} to {most:,}, not {value!r}")
            vars(self)[name] = int(value) if kind is Integral else float(value)  # type: ignore[call-overload]
        vars(self).update(
            kernel=str(parse_kernel(self.kernel)),
            floor_kernels={str(floor): str(parse_kernel(k)) for floor, k in self.floor_kernels.items()},
            node_radios={transmitter_name(radio): str(floor) for radio, floor in self.node_radios.items()},
        )

    def check_floors(self, keys: Collection[FloorKey]) -> None:
        """Refuse a setting for a floor that is not among ``keys``, which is surely a slip."""
        paths = [floor_path(key) for key in keys]
        unknown = set(self.floor_kernels).difference(*map(floor_names, keys))
        if unknown := unknown | set(self.node_radios.values()).difference(paths):
            raise HearaboutsError(
                f"the settings name a floor {min(unknown)!r}, but the scans' floors are {', '.join(paths)}"
            )

    def kernel_for(self, key: FloorKey) -> Kernel:
        kernels = self.floor_kernels
        return parse_kernel(kernels.get(floor_path(key), kernels.get(key[1], self.kernel)))
