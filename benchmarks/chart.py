"""The headline medians as an SVG bar chart: one panel for each figure, one bar for each subject."""

from html import escape

from benchmarks.report import FIGURES, format_number
from benchmarks.results import GO, KOPF, SUBJECTS, TRIMTAB, Results

_PANELS = (
    ("widgets", "cpu_s"),
    ("widgets", "peak_mib"),
    ("widgets", "wall_s"),
    ("widgets", "change_ms"),
    ("pods", "pod_kib"),
    ("pods", "pod_cpu_us"),
)
_COLOURS = {TRIMTAB: "#0969da", GO: "#6e7781", KOPF: "#afb8c1"}
_PANEL_WIDTH, _PANEL_HEIGHT, _LABEL_WIDTH, _BAR_WIDTH, _ROW_HEIGHT, _MARGIN = 400, 110, 125, 210, 22, 16


def render(results: Results) -> str:
    panels = [_panel(results, workload, figure) for workload, figure in _PANELS if results.sizes(workload)]
    width, height = 2 * _PANEL_WIDTH + _MARGIN, (len(panels) + 1) // 2 * _PANEL_HEIGHT + 2 * _MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        ' font-family="sans-serif" font-size="13" fill="#1f2328" role="img">',
        "<title>Trimtab beside controller-runtime and kopf</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
    ]
    for index, panel in enumerate(panels):
        x, y = _MARGIN + index % 2 * _PANEL_WIDTH, _MARGIN + index // 2 * _PANEL_HEIGHT
        lines += [f'<g transform="translate({x} {y})">', *panel, "</g>"]
    lines += [f'<text x="{_MARGIN}" y="{height - _MARGIN}" fill="#6e7781">Medians. Shorter is better.</text>', "</svg>"]
    return "\n".join(lines) + "\n"


def _panel(results: Results, workload: str, figure: str) -> list[str]:
    size = results.sizes(workload)[-1]
    medians = {subject: results.median(workload, subject, size, figure) for subject in SUBJECTS}
    bars = {subject: median for subject, median in medians.items() if median is not None}
    longest = max(bars.values(), default=0)
    lines = [f'<text y="12" font-weight="bold">{size:,} {workload.title()}: {escape(FIGURES[figure])}</text>']
    for row, (subject, median) in enumerate(bars.items(), 1):
        y, length = row * _ROW_HEIGHT, _BAR_WIDTH * median / longest if median > 0 else 0
        lines += [
            f'<text y="{y + 13}">{subject}</text>',
            f'<rect x="{_LABEL_WIDTH}" y="{y}" width="{length:.1f}" height="17" fill="{_COLOURS[subject]}"/>',
            f'<text x="{_LABEL_WIDTH + length + 6:.1f}" y="{y + 13}">{format_number(median)}</text>',
        ]
    return lines
