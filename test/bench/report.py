"""Figures into tables and charts."""
import math
import pathlib
import re
import statistics
import subprocess
import sys

from plan import LIBFABRIC, NO_SHM, OURS, PERFTEST, RAW, REFERENCE, SWEEP, UCX
from tables import CHARTS, DIP, SWEEP_TARGET, SWEEP_TITLE, SWEEPS, TABLES, Row

DOCS = pathlib.Path(__file__).resolve().parent.parent.parent / "docs"
COLOURS = {OURS: "#0072b2", RAW: "#777777", REFERENCE: "#d55e00", UCX: "#e69f00",
           PERFTEST: "#cc79a7", LIBFABRIC: "#009e73", NO_SHM: "#56b4e9"}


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
    contender = row.ours if contender == OURS else contender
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
    names = target.other if isinstance(target.other, tuple) else (target.other,)
    found = [(median(figures, target.trial or row.borrowed.get(name, row.trial), name, row.figure),
              target.called or name) for name in names]
    best = min if target.at_most else max
    return best(((value, name) for value, name in found if value), default=(None, names[0]))


def verdict(figures, row, target):
    ours = median(figures, row.trial, row.ours, row.figure)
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


def markdown(lines):
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def table(figures, contenders, rows):
    lines = [["Measure", *contenders, "Ratio (target)"], ["---", *["--:"] * len(contenders), "---"]]
    lines += [[row.label, *(cell(figures, row, contender) for contender in contenders),
               "; ".join(verdict(figures, row, target) for target in row.targets)]
              for row in rows if row.trial in figures]
    return markdown(lines)


def size_label(size):
    unit, name = next(pair for pair in ((1 << 20, "MiB"), (1024, "KiB"), (1, "B")) if size >= pair[0])
    return f"{size // unit} {name}"


def sweep_cell(figures, trial):
    row = Row("", trial, "bandwidth")
    ours, (theirs, name) = median(figures, trial, OURS, row.figure), yardstick(figures, row, SWEEP_TARGET)
    if not ours or not theirs:
        return cell(figures, row, OURS)
    ratio = f"{ours / theirs:.2f}× {name}"
    met = ours / theirs >= SWEEP_TARGET.at_least
    return f"{cell(figures, row, OURS)}; {ratio if met else f'**{ratio}: missed**'}"


def dip_cell(figures, trial):
    """The size that does worst against the best of the smaller sizes."""
    curve = [median(figures, trial.format(size), OURS, "bandwidth") for size in SWEEP]
    if not all(curve):
        return "not measured"
    ratio, size = min((curve[i] / max(curve[:i]), SWEEP[i]) for i in range(1, len(SWEEP)))
    text = f"{ratio:.2f}× at {size_label(size)}"
    return text if ratio >= DIP else f"**{text}: a dip**"


def sweep_table(figures):
    return markdown([
        [f"MB/s; over the better peer (≥ {SWEEP_TARGET.at_least:g})", *SWEEPS],
        ["---", *["--:"] * len(SWEEPS)],
        *([size_label(size), *(sweep_cell(figures, trial.format(size)) for trial in SWEEPS.values())]
          for size in SWEEP),
        [f"Worst against a smaller size (≥ {DIP:g})",
         *(dip_cell(figures, trial) for trial in SWEEPS.values())]])


def each_table(figures):
    """Yields a title, the text, and for each trial that it needs, whether that ran."""
    for title, (contenders, rows) in TABLES.items():
        yield title, table(figures, contenders, rows), [row.trial in figures for row in rows]
    yield SWEEP_TITLE, sweep_table(figures), [trial.format(size) in figures
                                              for trial in SWEEPS.values() for size in SWEEP]


def tables(figures):
    return "\n".join(f"{title}\n\n{text}" for title, text, ran in each_table(figures) if any(ran))


def unlisted(figures, trials):
    """The main figure of each trial that only a chart shows, and the peers' in the table of sizes."""
    listed = {row.trial for _, rows in TABLES.values() for row in rows}
    for trial in trials:
        figure = "latency" if trial.measure.endswith("latency") else "bandwidth"
        if trial.key not in listed:
            cells = (f"{name} {cell(figures, Row('', trial.key, figure), name)}" for name in trial.contenders)
            yield f"{trial.key}, {figure}: {'; '.join(cells)}"


def panel(figures, title, unit, trial, figure, sizes):
    curves = {name: [(size, median(figures, trial.format(size), name, figure)) for size in sizes]
              for name in COLOURS}
    curves = {name: "".join(f"{size} {value}\n" for size, value in points if value)
              for name, points in curves.items() if any(value for _, value in points)}
    styles = ", ".join(f"'-' with linespoints linewidth 2 linecolor '{COLOURS[name]}' title '{name}'"
                       for name in curves)
    corner = "left top" if figure == "latency" else "right bottom"
    ticks = ", ".join(f"'{size_label(size)}' {size}" for size in sizes)
    return (f"set title '{title}'\nset ylabel '{unit}'\nset key {corner}\nset xtics ({ticks})\n"
            f"set xrange [{sizes[0] / 1.5}:{sizes[-1] * 1.5}]\nplot {styles}\n" +
            "e\n".join([*curves.values(), ""]))


def draw_chart(figures, path, panels):
    rows = len(panels) // 2
    script = (f"set encoding utf8\nset terminal svg size 1000,{320 * rows} noenhanced background 'white'\n"
              f"set multiplot layout {rows},2\nset logscale xy\nset grid\n"
              "set xlabel 'message size'\n" + "".join(panel(figures, *each) for each in panels))
    path.write_bytes(subprocess.check_output(["gnuplot"], input=script.encode()))


def rewrite_docs(figures):
    """Leaves a table or a chart as it is unless all of its trials ran."""
    page = DOCS / "performance.md"
    text = page.read_text()
    for title, lines, ran in each_table(figures):
        mark = f"<!-- {title}: written by test/bench/run -->\n"
        if all(ran) and mark in text:
            text = re.sub(re.escape(mark) + r"(\|.*\n)*", lambda _: mark + lines, text)
        elif any(ran):
            reason = f"the page lacks {mark.strip()}" if all(ran) else "only some of its trials ran"
            print(f"# not rewritten: {title}: {reason}", file=sys.stderr)
    page.write_text(text)
    for name, panels in CHARTS.items():
        if all(trial.format(size) in figures for _, _, trial, _, sizes in panels for size in sizes):
            draw_chart(figures, DOCS / name, panels)


def is_whole(trial, figures):
    """The reference's crashes are results, not faults of the benchmark."""
    return all(all(runs) for name, runs in figures[trial.key].items() if name != REFERENCE)


def print_tap(trials, figures):
    tables(figures)
    for trial in trials:
        print("ok" if is_whole(trial, figures) else "not ok", "- the benchmark runs", trial.key)
    return 0 if all(is_whole(trial, figures) for trial in trials) else 1
