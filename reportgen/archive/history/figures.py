"""Metrics, findings and shares of importance, each along the releases."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from reportgen.archive.history.tables import ReleaseScore
from reportgen.archive.history.view import MOST_LIVES, HistoryView
from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import SCALE_ROOM, Canvas
from reportgen.drawing.theme import COLOURS, FAINT, MUTED, RULE, SMALL_SIZE, Pen, pens
from reportgen.formatting import percent
from reportgen.topics.wording import with_interval

RED, AMBER = "#b3261e", "#d98e04"
DECISIONS = {
    "pass": ("passed", Pen(COLOURS[0], None, "o")),
    "blocked": ("blocked", Pen(RED, None, "X")),
    "unjudged": ("not judged", Pen(AMBER, None, "D")),
    None: ("no policy", Pen(MUTED, None, "s")),
}
OTHER_MODELS = Pen(FAINT, None, "v")
STATES = {
    "critical": Pen(RED, None, "X"),
    "warning": Pen(AMBER, None, "o"),
    "note": Pen(MUTED, None, "."),
    "accepted": Pen(MUTED, None, "s"),
    "not looked for": Pen(FAINT, None, "d"),
}
LONGEST_TICK = 1.0
TICKS_ROOM = 0.34


def _one_panel(view: HistoryView) -> Canvas:
    """A few releases fit the width of a phone."""
    return Canvas(abreast=2 if view.names[6:] else 1)


def _along_releases(view: HistoryView, canvas: Canvas, ax: Axes) -> None:
    """As many of their names as fit, counting back from the latest."""
    labels = typeset.fit_apart(view.names, LONGEST_TICK, SMALL_SIZE, lines=2)
    widest, pitch = max(typeset.width(each, SMALL_SIZE) for each in labels), canvas.size(ax)[0] / len(labels)
    margin = max(0.5, widest / 2 / pitch)
    shown = range(len(labels) - 1, -1, -math.ceil((widest + 0.1) / pitch * (1 + (2 * margin - 1) / len(labels))))[::-1]
    ax.set_xlim(-margin, len(labels) - 1 + margin)
    ax.set_xticks(shown, [labels[at] for at in shown])
    ax.tick_params("x", bottom=True, length=2, pad=1.5, color=FAINT)


def metrics(view: HistoryView, series: Sequence[str]) -> Canvas:
    canvas, place = Canvas(), {name: at for at, name in enumerate(view.names)}
    decided = {row.release: row.decision for row in view.releases}
    others = view.tables.rows(ReleaseScore, is_followed=False)
    key = dict(each for status, each in DECISIONS.items() if status in decided.values() and view.decisions)
    if key := key | ({"other models": OTHER_MODELS} if others else {}):
        canvas.legend(key, lines=False)
    abreast = 3 if len(place) <= 8 and len(series) != 4 else 2 if len(place) <= 25 or series[4:] else 1
    for start in range(0, len(series), abreast):
        titles = series[start : start + abreast]
        heads = [title[:1].upper() + title[1:] for title in titles]
        row = canvas.panels(
            heads, 1.1, gap=SCALE_ROOM - 0.1, below=TICKS_ROOM, columns=abreast, own_scales=range(abreast)
        )
        for ax, title in zip(row, titles, strict=True):
            rows, beside = view.scores[title], others.where(series=title)
            at = np.array([place[each.release] for each in rows])
            value, low, high = (np.array(rows.values(column)) for column in ("value", "low", "high"))
            marks.scale(canvas, ax, "y", marks.extent(value, low, high, beside.values("value"), pad=0.08))
            _along_releases(view, canvas, ax)
            marks.line(ax, [place[each.release] + 0.15 for each in beside], beside.values("value"), **OTHER_MODELS.dots)
            joined = np.full(len(place), np.nan)
            joined[at] = value
            marks.line(ax, range(len(place)), joined, color=FAINT, linewidth=0.8)
            for status, (_, pen) in DECISIONS.items():
                if (some := np.array([decided[each.release] == status for each in rows])).any():
                    marks.strokes(ax, np.c_[at, at][some], np.c_[low, high][some], color=pen.colour, linewidth=1.0)
                    marks.line(ax, at[some], value[some], markersize=5 if len(place) <= 25 else 4, **pen.dots)
            tips = (f"{each.release}: {with_interval(each.value, each.low, each.high)}" for each in rows)
            canvas.tip_columns(ax, at.tolist(), tips)
    return canvas


def findings(view: HistoryView) -> Canvas:
    canvas, lives = _one_panel(view), view.serious[:MOST_LIVES]
    cells = np.array([[row.state if row.state in STATES else row.severity for row in life.states] for life in lives])
    canvas.legend({state: pen for state, pen in STATES.items() if state in cells}, lines=False)
    (ax,) = canvas.rows([view.title(life) for life in lives], below=TICKS_ROOM)
    _along_releases(view, canvas, ax)
    marks.rules(ax, "y", range(len(lives)), color=RULE, linewidth=0.6, zorder=0)
    for state, pen in STATES.items():
        rows, releases = np.nonzero(cells == state)
        marks.line(ax, releases, rows, markersize=6 if len(view.names) <= 25 else 4.5, **pen.dots)
    canvas.tip_rows(ax, (life.story for life in lives))
    return canvas


def importance(view: HistoryView) -> Canvas:
    canvas, looks = _one_panel(view), pens([move.feature for move in view.drivers])
    canvas.legend({view.words.name(feature): pen for feature, pen in looks.items()})
    (ax,) = canvas.panels([""], 1.7, below=TICKS_ROOM)
    shares = {
        feature: [view.shares[name].get(feature, 0.0) if name in view.shares else np.nan for name in view.names]
        for feature in looks
    }
    marks.scale(canvas, ax, "y", marks.extent(0, *shares.values()), "share of importance", percent=True)
    _along_releases(view, canvas, ax)
    for feature, pen in looks.items():
        marks.line(ax, range(len(view.names)), shares[feature], marker=pen.marker, **pen.line)
    told = ([f"{view.words.name(each)} {percent(shares[each][at])}" for each in looks] for at in range(len(view.names)))
    canvas.tip_columns(ax, range(len(view.names)), map(", ".join, told))
    return canvas
