"""The report's figures, by Matplotlib. Words stay text: no formulas, and the reader's fonts."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from flows.report.pairs import Pair

_INK = "#1f5f8b"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mtflows",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_SQUARE_INCHES = 0.2
# A letter that Matplotlib's font lacks, such as a Chinese one or an emoji, may be this wide.
_WIDEST_EMS = 1.3
_LONGEST_LABEL = 20


def curve(values: Sequence[float], label: str, chosen: int | None = None) -> str:
    """Values by iteration, as SVG."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure((4.4, 2.4))
        axes = figure.add_axes((0.15, 0.19, 0.82, 0.77), xlabel="Iteration", ylabel=label)
        axes.plot(range(1, len(values) + 1), values, "o-", color=_INK, markersize=4)
        if chosen is not None:
            axes.plot(chosen + 1, values[chosen], "o", color=_INK, markersize=10, fillstyle="none")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(5))
        return _inline(_drawn(figure, "svg"))


def grid(pair: Pair) -> str:
    return _inline(grid_file(pair, "svg"))


def grid_file(pair: Pair, file_format: str) -> bytes:
    """Source words down the side, target words along the top."""
    rows, columns = ([_label(word) for word in side] for side in (pair.source, pair.target))
    left, top = (0.2 + max(map(_inches, side)) for side in (rows, columns))
    width, height = _SQUARE_INCHES * len(columns), _SQUARE_INCHES * len(rows)
    across, down = left + width + 0.05, top + height + 0.05
    filled = [[(i, j) in pair.links for j in range(len(columns))] for i in range(len(rows))]
    with matplotlib.rc_context(_STYLE):
        figure = Figure((across, down))
        axes = figure.add_axes((left / across, 0.05 / down, width / across, height / down))
        colours = matplotlib.colors.ListedColormap(["#eef2f5", _INK])
        axes.pcolormesh(filled, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=1)
        axes.invert_yaxis()
        axes.set_axis_off()
        for row, word in enumerate(rows):
            axes.text(-0.3, row + 0.5, word, ha="right", va="center")
        for column, word in enumerate(columns):
            axes.text(column + 0.5, -0.3, word, rotation=90, rotation_mode="anchor", va="center")
        return _drawn(figure, file_format)


def _inches(word: str) -> float:
    """A label's width in Matplotlib's own font, which is wider than most that a reader has."""
    letters, size = get_font(findfont("DejaVu Sans")).get_charmap(), _STYLE["font.size"]
    known = "".join(letter for letter in word if ord(letter) in letters)
    font = FontProperties(family=["DejaVu Sans"], size=size)
    points = text_to_path.get_text_width_height_descent(known, font, ismath=False)[0]
    return (1.1 * points + _WIDEST_EMS * size * (len(word) - len(known))) / 72


def _label(word: str) -> str:
    """XML cannot hold control characters."""
    word = "".join(letter if letter >= " " else "\ufffd" for letter in word)
    return word if len(word) <= _LONGEST_LABEL else word[: _LONGEST_LABEL - 1] + "…"


def _drawn(figure: Figure, file_format: str) -> bytes:
    file = io.BytesIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"]) if file_format == "svg" else {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        figure.savefig(file, format=file_format, metadata=metadata, dpi=150)
    return file.getvalue()


def _inline(svg: bytes) -> str:
    return svg[svg.index(b"<svg") :].decode()
