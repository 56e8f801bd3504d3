"""Results as rows, printed as Markdown and drawn as a chart."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Comparison:
    """Seconds, so less is better."""

    path: str
    peer: str
    ours: float
    theirs: float
    target: float
    accuracy: str = ""
    accurate: bool = True

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def met(self) -> bool:
        return self.ratio >= self.target and self.accurate


@dataclass(frozen=True)
class Figure:
    """A measurement with no peer. `limit` is the most that it should be."""

    what: str
    value: float
    unit: str
    limit: float | None = None


Row = Comparison | Figure


def amount(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}".strip() if value >= 100 else f"{value:.3g} {unit}".strip()


def rates(ours: Mapping[str, float], theirs: Mapping[str, float]) -> str:
    return "; ".join(f"{group} {rate:.1%} vs {theirs[group]:.1%}" for group, rate in ours.items())


def _verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def markdown(rows: Sequence[Row]) -> str:
    compared = [
        f"| {row.path} | {row.peer} | {amount(row.ours, 's')} | {amount(row.theirs, 's')} | {row.ratio:.2f}x "
        f"| {row.accuracy} | {row.target:.3g}x, {_verdict(row.met)} |"
        for row in rows
        if isinstance(row, Comparison)
    ]
    figures = [
        f"| {row.what} | {amount(row.value, row.unit)} | "
        + ("|" if row.limit is None else f"{amount(row.limit, row.unit)}, {_verdict(row.value <= row.limit)} |")
        for row in rows
        if isinstance(row, Figure)
    ]
    tables = [
        (["Path", "Beside", "Earshot", "Peer", "Ratio", "Errors, Earshot vs peer", "Target"], compared),
        (["Measure", "Result", "Limit"], figures),
    ]
    return "\n\n".join(
        "\n".join([f"| {' | '.join(heads)} |", "|---" * len(heads) + "|", *lines]) for heads, lines in tables if lines
    )


def chart(rows: Iterable[Row]) -> str:
    """An SVG with a bar for each ratio and a tick at its target."""
    compared = [row for row in rows if isinstance(row, Comparison) and row.target > 1]
    left, width, step = 400, 380, 24
    scale = width / max(max(row.ratio, row.target) for row in compared)
    shapes = []
    for number, row in enumerate(compared):
        top, colour = 40 + number * step, "#3b7dd8" if row.met else "#d98e32"
        shapes.append(
            f'<text x="{left - 8}" y="{top + 13}" text-anchor="end">{escape(f"{row.path} / {row.peer}")}</text>'
            f'<rect x="{left}" y="{top}" width="{row.ratio * scale:.0f}" height="17" fill="{colour}"/>'
            f'<rect x="{left + row.target * scale:.0f}" y="{top - 2}" width="2" height="21"/>'
            f'<text x="{left + max(row.ratio, row.target) * scale + 8:.0f}" y="{top + 13}">{row.ratio:.1f}x</text>'
        )
    size = f'width="{left + width + 60}" height="{50 + len(compared) * step}"'
    title = "Times as fast as the peer. A tick marks the target; orange bars miss it in speed or accuracy."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">',
            f'<rect {size} fill="white"/><text x="12" y="22" font-size="14">{title}</text>',
            *shapes,
            "</svg>\n",
        ]
    )
