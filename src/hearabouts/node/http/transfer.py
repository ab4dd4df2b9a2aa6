"""Whole sites, in and out. Files pass through the disk, never through memory."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Conflict, NoRoom
from hearabouts.node.http.guard import TheNode, needs
from hearabouts.node.http.shapes import BYTES, UPLOAD
from hearabouts.node.storage.records import parsed
from hearabouts.node.transfer.backups import back_up
from hearabouts.node.transfer.exporting import write_archive
from hearabouts.node.transfer.import_process import import_apart
from hearabouts.node.transfer.importing import Imported

__all__ = ["router"]

router = APIRouter(prefix="/api", tags=["transfer"], dependencies=needs())


async def _scratch(node: TheNode) -> AsyncIterator[Path]:
    """A folder that lasts until the reply has been sent."""
    try:
        with TemporaryDirectory(dir=node.scratch) as folder:
            yield Path(folder)
    except OSError as error:
        raise NoRoom(f"the node cannot write a temporary file: {error.strerror}") from error


Scratch = Annotated[Path, Depends(_scratch)]


def _download(media_type: str) -> dict[str, Any]:
    return {"response_class": FileResponse, "responses": {200: {"content": {media_type: {"schema": BYTES}}}}}


@router.post("/import", openapi_extra=UPLOAD)
async def import_file(
    request: Request,
    node: TheNode,
    scratch: Scratch,
    floor: Annotated[
        list[str], Query(default_factory=list, description="FLOOR, BUILDING/FLOOR or BUILDING/.")
    ],
    reading: Annotated[str, Query(description="The reader's options, as a JSON object.")] = "{}",
) -> Imported:
    """Add an export, scans or plans, or just some of their floors. All or nothing. Admin."""
    lock: asyncio.Lock = request.app.state.importing
    if lock.locked():
        raise Conflict("another import is under way")
    options = parsed(reading)
    if not isinstance(options, dict):
        raise HearaboutsError('reading must be a JSON object, such as {"unheard": 0}')
    async with lock:
        with (upload := scratch / "upload").open("wb") as file:
            async for piece in request.stream():
                file.write(piece)
        return await run_in_threadpool(import_apart, node.site, upload, floor, options)


@router.get("/export", **_download("application/zip"))
def export_site(node: TheNode, scratch: Scratch) -> FileResponse:
    """Every floor, plan and labelled scan. Admin."""
    with (path := scratch / "hearabouts-export.zip").open("wb") as file:
        write_archive(node.database, file)
    return FileResponse(path, filename=path.name, media_type="application/zip")


@router.get("/backup", **_download("application/vnd.sqlite3"))
def download_backup(node: TheNode, scratch: Scratch) -> FileResponse:
    """The whole database, for `hearabouts restore`. Admin."""
    back_up(node.database, path := scratch / "hearabouts-backup.db")
    return FileResponse(path, filename=path.name, media_type="application/vnd.sqlite3")
