"""A self-contained HTML page of tables and plots: no script, and nothing fetched."""

import base64
import io
import os
from collections.abc import Iterable, Sequence
from html import escape

from hearabouts.errors import HearaboutsError
from hearabouts.extras import how_to_install
from hearabouts.files import replacing

try:
    from matplotlib.figure import Figure
except ModuleNotFoundError as error:
    raise HearaboutsError(f"a report needs matplotlib; {how_to_install('plots')}") from error

__all__ = ["COLOURS", "Figure", "heading", "image", "paragraph", "table", "write_page"]

# These can be told apart without colour vision.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555")

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; overflow-wrap: anywhere } h2 { font-size: 1.2rem; margin-top: 2.5rem }
p { color: #4a5565 } img { max-width: 100%; display: block }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .9rem; text-align: right; border-bottom: 1px solid #dde2e8 }
tr > :first-child { text-align: left; padding-left: 0 }
"""


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    cells = (["th" if number == 0 else "td", row] for number, row in enumerate(rows))
    lines = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag, row in cells)
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def image(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110, metadata={"Software": None})
    encoded = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{encoded}">'


def write_page(path: str | os.PathLike[str], title: str, parts: Iterable[str]) -> None:
    """``parts`` come from this module's functions, which escape all text."""
    body = "\n".join(parts)
    page = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)} · Hearabouts</title><style>{_STYLE}</style>
<h1>{escape(title)}</h1>
{body}
</html>
"""
    with replacing(path) as stream:
        stream.write(page.encode(errors="replace"))
