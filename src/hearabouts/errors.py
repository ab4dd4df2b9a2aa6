"""The one exception that means "the input is at fault", not the program."""

from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["HearaboutsError", "naming"]


class HearaboutsError(ValueError):
    """Bad input or settings. The message names the cause and the place, and is fit to show a user."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put the place before the message of any `HearaboutsError`."""
    try:
        yield
    except HearaboutsError as error:
        raise HearaboutsError(f"{place}: {error}") from None
