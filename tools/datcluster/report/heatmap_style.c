/* The heat maps' style sheet and script. */
#include "tools/datcluster/report/heatmap.h"

/* The shades differ in lightness, and a failure has a pattern, so none depends on colour vision. */
const char HEATMAP_STYLE[] =
	".maps{display:flex;flex-wrap:wrap;gap:8px 32px}\n"
	"figure{margin:0;flex:1 1 520px;max-width:max-content;break-inside:avoid}\n"
	"figcaption{font-weight:600;margin:8px 0 4px}\n"
	".map{display:block;max-width:100%;height:auto;font-size:11px;fill:#444}\n"
	".cells{shape-rendering:crispEdges;fill:none}\n"
	".l0{stroke:#d3e5f3}.l1{stroke:#a5c9e6}.l2{stroke:#6fa8d4}.l3{stroke:#3274b3}\n"
	".l4{stroke:#17457d}.l5{stroke:#2b0508}.l6{stroke:url(#hatch)}\n"
	".area{fill:transparent;stroke:#888;stroke-width:1}.borders{stroke:#fff}\n"
	".values{text-anchor:middle;fill:#111}.values .dark{fill:#fff}\n"
	".ring{fill:none;stroke:#b3121d;stroke-width:2}\n"
	".corner{fill:#b3121d;stroke:#fff;stroke-width:1}\n"
	".map .bad{fill:#a30f19;font-weight:700}.pointer{stroke:#a30f19;fill:none}\n"
	".legend{display:flex;flex-wrap:wrap;gap:2px 12px;font-size:12px;margin:6px 0;padding:0;"
	"list-style:none;contain:inline-size}\n"
	".legend svg{vertical-align:-3px;margin-right:4px}\n"
	"@media print{.maps{flex-wrap:nowrap;gap:8px}figure{min-width:0}.legend{font-size:9px}"
	".l6{stroke:#8a0d15;stroke-dasharray:2 2}}\n" /* thin lines lose a pattern in a PDF */
	"#tip{position:fixed;background:#222;color:#fff;padding:4px 8px;border-radius:4px;"
	"pointer-events:none;white-space:pre;font-size:13px}\n";

/* It reads the data from attributes, so that no name is ever part of a script. */
const char HEATMAP_SCRIPT[] =
	"const tip = document.getElementById('tip');\n"
	"const names = document.querySelector('.maps').dataset.names.split('\\n');\n"
	"for (const area of document.querySelectorAll('[data-cells]')) {\n"
	"  const cells = area.dataset.cells.split(' '), size = Math.sqrt(cells.length);\n"
	"  const bin = +area.dataset.bin;\n"
	"  const index = part => Math.max(0, Math.min(size - 1, Math.floor(part * size)));\n"
	"  const span = i => names[i * bin] +\n"
	"    (bin > 1 ? '\\u2026' + names[Math.min(names.length, (i + 1) * bin) - 1] : '');\n"
	"  area.onpointerleave = () => { tip.hidden = true; };\n"
	"  area.onpointermove = event => {\n"
	"    const box = area.getBoundingClientRect(), x = event.clientX, y = event.clientY;\n"
	"    const row = index((y - box.top) / box.height), column = index((x - box.left) / box.width);\n"
	"    const [value, kind, from, to] = cells[row * size + column].split(',');\n"
	"    tip.textContent = span(row) + ' \\u2192 ' + span(column) + '\\n' +\n"
	"      (from ? 'worst: ' + names[from] + ' \\u2192 ' + names[to] + '\\n' : '') +\n"
	"      (value ? value + ' ' + area.dataset.unit : kind ? 'no figure' : 'not tested') +\n"
	"      (kind ? ', failed: ' + kind : '');\n"
	"    tip.hidden = false;\n"
	"    tip.style.left = Math.max(0, Math.min(x + 14, innerWidth - tip.offsetWidth - 20)) + 'px';\n"
	"    tip.style.top = (y > 90 ? y - tip.offsetHeight - 10 : y + 20) + 'px';\n"
	"  };\n"
	"}\n";
