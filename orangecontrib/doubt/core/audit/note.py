"""Writes an audit as the *note*: HTML that needs no other file, with its plots in inline SVG.

`Audit.to_html` takes the whole page, and the widget takes parts for its window and its report. All
text goes through `escape`. A `width` is that of a measure's axis, in pixels.
"""

from collections.abc import Iterable
from html import escape
from math import isnan

from ..util.words import percent
from .charts import Chart, Line, Measure, charts_of
from .findings import Findings
from .rates import Rate
from .summary import HEADLINE, sentences

#: A section shows at most this many lines, so that the note keeps to about two pages.
MOST_LINES = 6
#: These are the width of an axis, by how many a chart has, and the margin at each end, in pixels.
AXIS_WIDTHS, MARGIN = {1: 170, 2: 150, 3: 100}, 10

# The rules apply only to the note, and inherit nothing, as Orange's report has styles of its own.
STYLE = """<style>
.doubt-note { font: 13px/1.35 'Helvetica Neue', Helvetica, Arial, sans-serif; max-width: 720px;
  color: #1a1a1a; background: #fff; margin: 0 auto; padding: 8px 12px; overflow-wrap: anywhere; }
.doubt-note h2 { font-size: 19px; margin: 4px 0 8px; padding: 0; border: 0; }
.doubt-note h3 { font-size: 14px; margin: 14px 0 2px; padding: 0 0 2px; break-after: avoid;
  border-bottom: 1px solid #bbb; }
.doubt-note ul { padding: 0 0 0 18px; }
.doubt-note li { margin: 3px 0; }
.doubt-note p { margin: 3px 0 0; padding: 0; font-size: 11px; color: #555; }
.doubt-note table { width: 100%; border-collapse: collapse; margin: 0; padding: 0; font: inherit;
  font-size: 12px; line-height: 1.25; }
.doubt-note tbody { break-inside: avoid; }
.doubt-note thead { break-after: avoid; }
.doubt-note th, .doubt-note td { text-align: left; padding: 1px 4px 1px 0; white-space: normal; }
.doubt-note tbody th { padding-top: 4px; }
.doubt-note .figure { white-space: nowrap; width: 1%; }
.doubt-note .words { width: 48%; }
.doubt-note small { font-size: 11px; color: #555; }
.doubt-note svg { display: block; overflow: visible; font-size: 10px; font-weight: normal; }
</style>"""


def _x(share: float, measure: Measure, width: int) -> str:
    """Return the x coordinate of a share on the measure's axis, as text for SVG."""
    return f"{MARGIN + share / measure.top * (width - 2 * MARGIN):.1f}"


def _axis(measure: Measure, width: int) -> str:
    """Return the SVG of the percentages that head a measure's column."""
    texts = "".join(
        f'<text x="{_x(tick, measure, width)}" y="10" text-anchor="middle" fill="#555">'
        f"{text}</text>"
        for tick, text in measure.ticks(with_middle=width > 100).items()
    )
    return f'<svg width="{width}" height="12">{texts}</svg>'


def _plot(rate: Rate, measure: Measure, width: int) -> str:
    """Return the SVG of one rate: a dot on the bar of its interval, and the overall share."""

    def across(start: float, end: float, stroke: str) -> str:
        """Return a horizontal SVG line between two shares, with the attributes in `stroke`."""
        x1, x2 = _x(start, measure, width), _x(end, measure, width)
        return f'<line x1="{x1}" x2="{x2}" y1="8" y2="8" {stroke}/>'

    marks = across(0, measure.top, 'stroke="#ddd"')
    if not isnan(measure.overall):
        x = _x(measure.overall, measure, width)
        marks += f'<line x1="{x}" x2="{x}" y1="0" y2="17" stroke="#555" stroke-dasharray="1 2"/>'
    if rate.is_known:
        low, high = rate.interval
        marks += across(low, high, 'stroke="#8ab8e6" stroke-width="5"')
        marks += f'<circle cx="{_x(rate.share, measure, width)}" cy="8" r="3.5" fill="#1a5a9c"/>'
        marks = f"<title>{percent(low)} to {percent(high)}</title>{marks}"
    return f'<svg width="{width}" height="16" role="img">{marks}</svg>'


def _line(line: Line, measures: list[Measure], width: int) -> str:
    """Return the table row of a line: its label, and a plot and figures for each measure."""
    # Beside several plots, there is room for the number of rows only once.
    is_tight = len(measures) > 1
    size = f" <small>({len(line.positions):,})</small>" if is_tight else ""
    cells = f"<td>{escape(line.label)}{size}</td>"
    for rate, measure in zip(line.rates, measures, strict=True):
        words = f"({rate.count:,})" if is_tight else escape(line.words(rate))
        cells += (
            f'<td class="figure">{_plot(rate, measure, width)}</td>'
            f'<td class="{"words" if line.remark else "figure"}">{rate} <small>{words}</small></td>'
        )
    return f"<tr>{cells}</tr>"


def _chart(chart: Chart) -> str:
    """Return the HTML of a chart: its title, a table of its sections, and its caption."""
    width, span = AXIS_WIDTHS[len(chart.measures)], 1 + 2 * len(chart.measures)
    heads = "".join(
        f'<th colspan="2">{escape(m.name)}{_axis(m, width)}</th>' for m in chart.measures
    )
    body = ""
    for section in chart.sections:
        body += f'<tbody><tr><th colspan="{span}">{escape(section.heading)}</th></tr>'
        body += "".join(_line(line, chart.measures, width) for line in section.lines)
        if section.remark:
            body += f'<tr><td colspan="{span}"><small>{escape(section.remark)}</small></td></tr>'
        body += "</tbody>"
    return (
        f"<h3>{escape(chart.title)}</h3>\n<table><thead><tr><th></th>{heads}</tr></thead>"
        f"{body}</table>\n<p>{escape(chart.caption)}</p>"
    )


def _bullets(items: Iterable[str]) -> str:
    """Return an HTML list of the items, which must be escaped already."""
    return '<ul style="margin: 0">' + "".join(f"<li>{item}</li>\n" for item in items) + "</ul>"


def summary_html(findings: Findings) -> str:
    """Return the summary's sentences as an HTML list, with the main one in bold."""
    items = [escape(sentence) for sentence in sentences(findings)]
    items[HEADLINE] = f"<b>{items[HEADLINE]}</b>"
    return _bullets(items)


def _title(findings: Findings) -> str:
    """Return the escaped title, such as "Doubt audit of Tree on iris"."""
    names = findings.facts.model_name, findings.facts.data_name
    return escape("Doubt audit of " + " on ".join(filter(None, names)))


def note_body(findings: Findings) -> str:
    """Return the note with its styles, as a fragment of HTML to put into a page."""
    parts = [f"<h2>{_title(findings)}</h2>", summary_html(findings)]
    parts += map(_chart, charts_of(findings, MOST_LINES))
    if examples := [f"Row {row + 1}, {sentence}" for row, sentence in findings.examples]:
        parts += ["<h3>The most fragile decisions</h3>", _bullets(map(escape, examples))]
    return "\n".join([STYLE, '<div class="doubt-note">', *parts, "</div>"])


def note_page(findings: Findings) -> str:
    """Return the note as a whole HTML document."""
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"/>'
        f"<title>{_title(findings)}</title></head>\n<body>{note_body(findings)}</body></html>\n"
    )
