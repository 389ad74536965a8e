#include "tools/datcluster/report/heatmap.h"

#include "tools/datcluster/report/html.h"
#include "tools/datcluster/report/map.h"

#include <math.h>
#include <stdlib.h>

/* In pixels. */
enum {
	SIDE = 512,
	LARGEST_CELL = 48,
};

/* A cell is drawn in one of the shades, or as NO_FIGURE, and may be marked as FAILED on top. */
enum layer {
	SHADES = 5,
	NO_FIGURE = SHADES,
	FAILED,
	LAYERS
};

/*
 * How many times worse than the median each darker shade begins. A scale from the best to the
 * worst would make the noise of a healthy cluster look like a fault.
 */
static const double STEPS[SHADES - 1] = { 1.2, 1.5, 2, 4 };

/* The figure at which that shade gives way to the next. */
static double shade_limit(const struct map *map, size_t shade)
{
	double median = map->digest->medians[map->grid.figure];

	return map->grid.figure == FIGURE_LATENCY ? median * STEPS[shade] : median / STEPS[shade];
}

static size_t shade_of(const struct map *map, double value)
{
	size_t shade = 0;

	while (shade < SHADES - 1 &&
	       (map->grid.figure == FIGURE_LATENCY ? value > shade_limit(map, shade)
						   : value < shade_limit(map, shade)))
		shade++;
	return shade;
}

static bool is_in_layer(const struct map *map, const struct cell *cell, size_t layer)
{
	if (isnan(cell->value))
		return layer == NO_FIGURE && cell->failure != KIND_NONE;
	return layer == FAILED ? cell->failure != KIND_NONE : layer == shade_of(map, cell->value);
}

/* Each run of cells is one thick line, which keeps 65,536 cells small and quick. */
static void put_runs(const struct map *map, size_t row, size_t layer)
{
	const struct cell *cells = &map->grid.cells[row * map->grid.size];
	size_t pen = 0;

	for (size_t first = 0, end; first < map->grid.size; first = end + 1) {
		for (end = first; end < map->grid.size && is_in_layer(map, &cells[end], layer);)
			end++;
		if (end == first)
			continue;
		if (pen == 0)
			fprintf(map->page, "M%zu %zu", first * map->cell, row * map->cell);
		else
			fprintf(map->page, "m%zu 0", (first - pen) * map->cell);
		fprintf(map->page, "h%zu", (end - first) * map->cell);
		pen = end;
	}
}

static void put_cells(const struct map *map)
{
	/* A pattern would hide the values, so those cells get a marked corner instead. */
	size_t layers = shows_values(map) ? FAILED : LAYERS;

	fprintf(map->page, "<g class='cells' stroke-width='%zu' transform='translate(0 %g)'>\n",
		map->cell, (double)map->cell / 2);
	for (size_t layer = 0; layer < layers; layer++) {
		fprintf(map->page, "<path class='l%zu' d='", layer);
		for (size_t row = 0; row < map->grid.size; row++)
			put_runs(map, row, layer);
		fputs("'/>\n", map->page);
	}
	fputs("</g><path class='cells borders' d='", map->page);
	for (size_t at = map->cell; map->cell >= CELL_WITH_BORDER && at < map->side;
	     at += map->cell)
		fprintf(map->page, "M0 %zuh%zuM%zu 0v%zu", at, map->side, at, map->side);
	fputs("'/>\n", map->page);
}

static void put_value(const struct map *map, size_t row, size_t column)
{
	const struct cell *cell = &map->grid.cells[row * map->grid.size + column];
	size_t x = column * map->cell, y = row * map->cell;
	bool failed = cell->failure != KIND_NONE, measured = !isnan(cell->value);
	bool is_dark = measured ? shade_of(map, cell->value) >= SHADES - 2 : failed;

	if (row == column)
		return;
	if (failed && measured)
		fprintf(map->page, "<path class='corner' d='M%zu %zuh12l-12 12z'/>", x, y);
	fprintf(map->page, "<text x='%zu' y='%zu'%s>", x + map->cell / 2, y + map->cell / 2 + 4,
		is_dark ? " class='dark'" : "");
	if (measured)
		fputs(FIGURE_TEXT(cell->value), map->page);
	else
		fputs(failed ? "fail" : "&#8211;", map->page);
	fputs("</text>\n", map->page);
}

static void put_values(const struct map *map)
{
	fputs("<g class='values'>\n", map->page);
	for (size_t i = 0; i < map->grid.size * map->grid.size; i++)
		put_value(map, i / map->grid.size, i % map->grid.size);
	fputs("</g>\n", map->page);
}

/* For the script: each cell is "VALUE,KIND,FROM,TO", without the parts that it does not need. */
static void put_data(const struct map *map)
{
	fprintf(map->page,
		"<rect class='area' width='%zu' height='%zu' data-unit='%s' data-bin='%zu' data-cells='",
		map->side, map->side, map->unit, map->grid.hosts_per_bin);
	for (size_t i = 0; i < map->grid.size * map->grid.size; i++) {
		const struct cell *cell = &map->grid.cells[i];
		bool failed = cell->failure != KIND_NONE, measured = !isnan(cell->value);

		if (i > 0)
			fputc(' ', map->page);
		if (measured)
			fputs(FIGURE_TEXT(cell->value), map->page);
		if (map->grid.hosts_per_bin > 1 && (failed || measured))
			fprintf(map->page, ",%s,%zu,%zu", text_or(kind_name(cell->failure), ""),
				(size_t)cell->from, (size_t)cell->to);
		else if (failed)
			fprintf(map->page, ",%s", kind_name(cell->failure));
	}
	fputs("'/>\n", map->page);
}

static void put_svg(const struct map *map, const char *title)
{
	struct margins margins = map_margins(map);
	size_t width = margins.left + map->side + margins.right;
	size_t height = margins.top + map->side + margins.bottom;

	fprintf(map->page,
		"<svg class='map' role='img' aria-label='%s' width='%zu' height='%zu' "
		"viewBox='-%zu -%zu %zu %zu'>\n",
		title, width, height, margins.left, margins.top, width, height);
	put_cells(map);
	if (shows_values(map))
		put_values(map);
	map_label(map);
	put_data(map);
	fputs("</svg>\n", map->page);
}

static void put_swatch(FILE *page, size_t layer, const char *mark)
{
	fputs("<li><svg width='14' height='14' stroke-width='14'>", page);
	if (layer < LAYERS)
		fprintf(page, "<path class='l%zu' d='M0 7h14'/>", layer);
	if (mark)
		fputs(mark, page);
	fputs("</svg>", page);
}

static void put_legend(const struct map *map)
{
	bool rises = map->grid.figure == FIGURE_LATENCY;
	FILE *page = map->page;

	fputs("<ul class='legend'>\n", page);
	for (size_t i = 0; i < SHADES && !isnan(shade_limit(map, 0)); i++) {
		put_swatch(page, i, NULL);
		if (i == 0)
			fputs(rises ? "up to" : "at least", page);
		else
			fputs(rises ? "over" : "under", page);
		fprintf(page, " %s</li>\n", FIGURE_TEXT(shade_limit(map, i ? i - 1 : 0)));
	}
	fputs("</ul><ul class='legend'>\n", page);
	if (shows_values(map))
		put_swatch(page, 0, "<path class='corner' d='M0 0h12l-12 12z'/>");
	else
		put_swatch(page, FAILED, NULL);
	fputs("failed</li>\n", page);
	put_swatch(page, NO_FIGURE, NULL);
	fputs("failed, with no figure</li>\n", page);
	put_swatch(page, LAYERS, "<path class='area' d='M1 1h12v12h-12z'/>");
	fputs("not tested</li></ul>\n", page);
}

static bool put_map(struct map *map, enum figure figure)
{
	const char *title = figure == FIGURE_LATENCY ? "Latency" : "Bandwidth";

	if (!grid_make(&map->grid, map->digest->cluster, figure))
		return false;
	map->unit = figure == FIGURE_LATENCY ? "&#181;s" : "MB/s";
	map->cell = (SIDE + map->grid.size / 2) / map->grid.size;
	if (map->cell > LARGEST_CELL)
		map->cell = LARGEST_CELL;
	map->side = map->cell * map->grid.size;
	fprintf(map->page, "<figure><figcaption>%s, %s</figcaption>\n", title, map->unit);
	put_svg(map, title);
	put_legend(map);
	fputs("</figure>\n", map->page);
	free(map->grid.cells);
	return true;
}

bool heatmaps_print(FILE *page, const struct digest *digest)
{
	struct map map = { .page = page, .digest = digest };

	fputs("<h2>Pairs</h2>\n<svg width='0' height='0' style='position:absolute'>"
	      "<pattern id='hatch' width='4' height='4' patternUnits='userSpaceOnUse'>"
	      "<path d='M-1 1l2-2M0 4l4-4M3 5l2-2' stroke='#b3121d' stroke-width='1.8'/>"
	      "</pattern></svg>\n<div class='maps' data-names='",
	      page);
	for (size_t i = 0; i < digest->cluster->host_count; i++) {
		fputs(i ? "&#10;" : "", page);
		html_text(page, host_name(digest->cluster, i));
	}
	fputs("'>\n", page);

	bool ok = put_map(&map, FIGURE_LATENCY) && put_map(&map, FIGURE_SENT);

	fputs("</div>\n<p class='hint'>Each row sends to each column. Darker is worse. ", page);
	if (map.grid.hosts_per_bin > 1)
		fprintf(page,
			"Each row and column is %zu hosts, and a cell shows their worst pair. ",
			map.grid.hosts_per_bin);
	fprintf(page,
		"A host at fault makes a line or a cross.</p>\n"
		"<div id='tip' hidden=''></div>\n<script>\n%s</script>\n",
		HEATMAP_SCRIPT);
	return ok;
}
