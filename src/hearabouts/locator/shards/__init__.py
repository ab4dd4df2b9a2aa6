"""Locating across nodes that each hold some floors or zones. This is the maths alone: it sends nothing.

    shards = {shard.part: shard for shard in map(Shard, locator.models.values())}   # on each owner
    router = Router(summaries)                   # on any node, from every shard's ``summary``
    inquiry = router.ask(scans)
    replies = [shards[part].answer(request) for part, request in inquiry.requests.items()]
    fixes = [verdict.fix.unforced() for verdict in router.merge(inquiry, replies)]

`Summary`, `Request` and `Reply` travel by ``to_bytes`` and ``from_bytes``.
"""

from hearabouts.locator.shards.messages import MAX_SCANS, Part, Reply, Request, Summary
from hearabouts.locator.shards.ranking import Verdict
from hearabouts.locator.shards.router import Inquiry, Router
from hearabouts.locator.shards.shard import Shard
from hearabouts.locator.shards.zones import Zone, split_floor

__all__ = [
    "MAX_SCANS",
    "Inquiry",
    "Part",
    "Reply",
    "Request",
    "Router",
    "Shard",
    "Summary",
    "Verdict",
    "Zone",
    "split_floor",
]
