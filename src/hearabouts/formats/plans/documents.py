"""The text of a plan's file, as JSON or as YAML."""

import json
from typing import Any

from hearabouts.errors import HearaboutsError
from hearabouts.formats.json_text import after_remarks, depth_after
from hearabouts.plan import limits

__all__ = ["from_json", "from_yaml"]


def from_json(text: str) -> Any:
    depth_after(text, 0)
    try:
        document, end = json.JSONDecoder().raw_decode(text, after_remarks(text, 0))
        if after_remarks(text, end) < len(text):
            raise json.JSONDecodeError("Extra data", text, end)
    except ValueError as error:
        raise HearaboutsError(f"the JSON is broken: {error}") from None
    return document


def from_yaml(text: str) -> Any:
    """Nothing but text, lists and mappings. An error quotes no line, since one may hold a password."""
    import yaml

    limits.YAML_BYTES.check(len(text))
    try:
        depth = aliases = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            limits.YAML_DEPTH.check(depth)
            limits.YAML_ALIASES.check(aliases := aliases + isinstance(event, yaml.AliasEvent))
        return yaml.load(text, yaml.BaseLoader)
    except HearaboutsError:
        raise
    except yaml.MarkedYAMLError as error:
        place = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise HearaboutsError(f"the YAML is broken{place}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise HearaboutsError("the YAML is broken: it holds a character that YAML does not allow") from None
