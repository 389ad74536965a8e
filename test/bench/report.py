"""Figures into tables and a chart."""
import math
import pathlib
import re
import statistics
import subprocess

from plan import CHARTS, LIBFABRIC, OURS, RAW, REFERENCE, TABLES, UCX

DOCS = pathlib.Path(__file__).resolve().parent.parent.parent / "docs"
COLOURS = {OURS: "#0072b2", RAW: "#777777", REFERENCE: "#d55e00", UCX: "#e69f00",
           LIBFABRIC: "#009e73"}


def samples(figures, trial, contender, figure):
    return [run[figure] for run in figures.get(trial, {}).get(contender, []) if figure in run]


def median(figures, trial, contender, figure):
    found = samples(figures, trial, contender, figure)
    return statistics.median(found) if found else None


def number(value):
    """Three digits, or all that stand before the point."""
    decimals = max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0
    return f"{value:,.{min(decimals, 3)}f}"


def cell(figures, row, contender):
    trial = row.borrowed.get(contender, row.trial)
    runs = figures.get(trial, {}).get(contender, [])
    found = samples(figures, trial, contender, row.figure)
    notes = [f"{len(runs) - len(found)} of {len(runs)} failed"] if len(found) < len(runs) else []
    if not found:
        return "".join(notes)
    middle = statistics.median(found)
    if len(found) > 1 and middle:
        notes.insert(0, f"±{(max(found) - min(found)) / 2 / middle:.0%}")
    return " ".join([number(middle), *(f"({note})" if "of" in note else note for note in notes)])


def yardstick(figures, row, target):
    """The name and the figure of what a target compares us with."""
    names = (UCX, LIBFABRIC) if target.other == "peers" else (target.other,)
    found = [(median(figures, target.trial or row.borrowed.get(name, row.trial), name, row.figure),
              target.called or name) for name in names]
    best = min if target.at_most else max
    return best(((value, name) for value, name in found if value), default=(None, target.other))


def verdict(figures, row, target):
    ours = median(figures, row.trial, OURS, row.figure)
    value, name = yardstick(figures, row, target) if target.other else (1, None)
    if ours is None or value is None:
        return f"{name or 'target'}: not measured"
    ratio = ours / value
    met = ratio <= target.at_most if target.at_most else ratio >= target.at_least
    if name is None:
        text = f"at most {target.at_most:g}"
    elif target.at_most and target.at_most < 1:
        text = f"{name} takes {number(1 / ratio)}× (≥ {1 / target.at_most:g})"
    else:
        bound = f"≤ {target.at_most:g}" if target.at_most else f"≥ {target.at_least:g}"
        text = f"{ratio:.2f}× {name} ({bound})"
    return text if met else f"**{text}: missed**"


def table(figures, contenders, rows):
    lines = [["Measure", *contenders, "Ratio (target)"], ["---", *["--:"] * len(contenders), "---"]]
    lines += [[row.label, *(cell(figures, row, contender) for contender in contenders),
               "; ".join(verdict(figures, row, target) for target in row.targets)]
              for row in rows if row.trial in figures]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables(figures):
    return "\n".join(f"{title}\n\n{table(figures, *layout)}" for title, layout in TABLES.items()
                     if any(row.trial in figures for row in layout[1]))


def panel(figures, title, unit, trial, figure, sizes):
    curves = {name: [(size, median(figures, trial.format(size), name, figure)) for size in sizes]
              for name in COLOURS}
    curves = {name: "".join(f"{size} {value}\n" for size, value in points if value)
              for name, points in curves.items() if any(value for _, value in points)}
    styles = ", ".join(f"'-' with linespoints linewidth 2 linecolor '{COLOURS[name]}' title '{name}'"
                       for name in curves)
    corner = "left top" if figure == "latency" else "right bottom"
    return (f"set title '{title}'\nset ylabel '{unit}'\nset key {corner}\nplot {styles}\n" +
            "e\n".join([*curves.values(), ""]))


def draw_chart(figures):
    script = ("set encoding utf8\nset terminal svg size 900,640 background 'white'\n"
              "set multiplot layout 2,2\nset logscale xy\nset grid\n"
              "set xlabel 'message size'\nset xrange [4:2097152]\n"
              "set xtics ('8 B' 8, '64 B' 64, '512 B' 512, '4 KiB' 4096, '64 KiB' 65536,"
              " '1 MiB' 1048576)\n" + "".join(panel(figures, *chart) for chart in CHARTS))
    chart = subprocess.check_output(["gnuplot"], input=script.encode())
    (DOCS / "performance.svg").write_bytes(chart)


def rewrite_docs(figures):
    page = DOCS / "performance.md"
    text = page.read_text()
    for title, layout in TABLES.items():
        mark = f"<!-- {title}: written by test/bench/run -->\n"
        text = re.sub(re.escape(mark) + r"(\|.*\n)*", lambda _: mark + table(figures, *layout), text)
    page.write_text(text)
    draw_chart(figures)


def is_whole(trial, figures):
    """The reference's crashes are results, not faults of the benchmark."""
    return all(all(runs) for name, runs in figures[trial.key].items() if name != REFERENCE)


def print_tap(trials, figures):
    tables(figures)
    for trial in trials:
        print("ok" if is_whole(trial, figures) else "not ok", "- the benchmark runs", trial.key)
    return 0 if all(is_whole(trial, figures) for trial in trials) else 1
