"""The picture under a floor's plan. What is stored and served is always the node's own encoding."""

import base64
import io

from hearabouts.errors import HearaboutsError

__all__ = ["from_base64", "reencoded"]

_LONGEST_SIDE = 3000  # pixels; a phone draws this much smoothly


def reencoded(content: bytes) -> bytes:
    """WebP with no metadata. It is grey on white, so that the map's own colours stand out on it."""
    # Imported here, so that a node that is sent no picture does not hold the file readers in memory.
    from PIL import Image

    from hearabouts.formats.plans.raster import decode

    grey, opacity = decode(content, metres_per_pixel=0)
    image = Image.new("L", grey.shape[::-1], 255)
    image.paste(Image.fromarray(grey), mask=Image.fromarray(opacity))
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(encoded := io.BytesIO(), "WEBP", quality=92, method=2)
    return encoded.getvalue()


def from_base64(text: str) -> bytes:
    try:
        content = base64.b64decode(text, validate=True)
    except ValueError:
        raise HearaboutsError("the picture is not in base64") from None
    return reencoded(content)
