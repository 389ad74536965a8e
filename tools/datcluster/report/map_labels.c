#include "tools/datcluster/report/html.h"
#include "tools/datcluster/report/map.h"

#include <ctype.h>
#include <string.h>

enum {
	LINE = 14,     /* of a label */
	CHARACTER = 7, /* its width, roughly */
	POINTER = 18,  /* from the map to the name of a host at fault */
	LONGEST_NAME = 18,
	MOST_RINGS = 50,
};

static size_t middle_of(const struct map *map, size_t host)
{
	return host / map->grid.hosts_per_bin * map->cell + map->cell / 2;
}

/* One bad path is too small a dot to notice. */
static void put_rings(const struct map *map)
{
	const struct finding *finding = map->digest->cluster->findings;

	for (size_t rings = 0; finding && rings < MOST_RINGS; finding = finding->next)
		for (size_t side = 0; finding->count == 2 && side < 2; side++, rings++)
			fprintf(map->page, "<circle class='ring' cx='%zu' cy='%zu' r='%zu'/>\n",
				middle_of(map, finding->hosts[side]),
				middle_of(map, finding->hosts[1 - side]), map->cell / 2 + 7);
}

/* A name without its domain, and without its middle if it is still too long. Returns its length. */
static size_t shorten(char label[LONGEST_NAME + 1], const char *name)
{
	const int half = LONGEST_NAME / 2 - 1;
	size_t length = isalpha((unsigned char)name[0]) ? strcspn(name, ".") : strlen(name);

	if (length <= LONGEST_NAME)
		snprintf(label, LONGEST_NAME + 1, "%.*s", (int)length, name);
	else
		snprintf(label, LONGEST_NAME + 1, "%.*s..%.*s", half, name, half,
			 name + length - half);
	return strlen(label);
}

static void put_name(const struct map *map, size_t host)
{
	char label[LONGEST_NAME + 1];

	shorten(label, host_name(map->digest->cluster, host));
	html_text(map->page, label);
}

static size_t name_width(const struct cluster *cluster)
{
	char label[LONGEST_NAME + 1];
	size_t longest = 0;

	for (size_t i = 0; i < cluster->host_count; i++) {
		size_t length = shorten(label, host_name(cluster, i));

		longest = length > longest ? length : longest;
	}
	return longest * CHARACTER;
}

static void put_axes(const struct map *map, bool is_upright)
{
	size_t step = 1;

	while (step * map->cell < (map->cell < LINE ? 2 * LINE : LINE))
		step *= 2;
	for (size_t bin = 0; bin < map->grid.size; bin += step) {
		size_t host = bin * map->grid.hosts_per_bin, middle = middle_of(map, host);

		fprintf(map->page, "<text x='-6' y='%zu' text-anchor='end'>", middle + 4);
		put_name(map, host);
		if (is_upright)
			fprintf(map->page, "</text><text x='%zu' y='-6' text-anchor='middle'>",
				middle);
		else
			fprintf(map->page, "</text><text x='6' y='%zu' transform='rotate(-90)'>",
				middle + 4);
		put_name(map, host);
		fputs("</text>\n", map->page);
	}
}

static bool is_at_fault(const struct digest *digest, size_t host)
{
	return digest->hosts[host].finding && digest->hosts[host].finding->count == 1;
}

static void mark_row(const struct map *map, size_t middle)
{
	fprintf(map->page, "<path class='pointer' d='M%zu %zuh6'/>", map->side, middle);
	if (map->cell >= CELL_WITH_BORDER)
		fprintf(map->page, "<rect class='%s' y='%zu' width='%zu' height='%zu'/>",
			shows_values(map) ? "ring" : "pointer", middle - map->cell / 2, map->side,
			map->cell);
}

/* Beside its row. Crowded names move down a little; beyond that, only a stub marks the row. */
static void put_culprits(const struct map *map)
{
	size_t free_from = 0, marked = SIZE_MAX;

	for (size_t host = 0; host < map->digest->cluster->host_count; host++) {
		size_t row = middle_of(map, host), y = row > free_from ? row : free_from;

		if (!is_at_fault(map->digest, host))
			continue;
		if (row != marked)
			mark_row(map, row);
		marked = row;
		if (y > row + (size_t)3 * LINE || y > map->side + LINE)
			continue;
		fprintf(map->page,
			"<path class='pointer' d='M%zu %zuL%zu %zu'/><text class='bad' x='%zu' y='%zu'>",
			map->side + 6, row, map->side + POINTER - 3, y, map->side + POINTER, y + 4);
		put_name(map, host);
		fprintf(map->page, " %s</text>\n",
			kind_name(map->digest->hosts[host].finding->kind));
		free_from = y + LINE;
	}
}

static size_t culprit_width(const struct digest *digest)
{
	char label[LONGEST_NAME + 1];
	size_t longest = 0;

	for (size_t host = 0; host < digest->cluster->host_count; host++) {
		if (!is_at_fault(digest, host))
			continue;

		size_t length = shorten(label, host_name(digest->cluster, host)) + 1 +
				strlen(kind_name(digest->hosts[host].finding->kind));

		longest = length > longest ? length : longest;
	}
	return POINTER + longest * (CHARACTER + 1);
}

struct margins map_margins(const struct map *map)
{
	size_t names = name_width(map->digest->cluster);

	return (struct margins){ names + LINE, LINE + (names < map->cell ? LINE / 2 : names),
				 culprit_width(map->digest), LINE + LINE / 2 };
}

void map_label(const struct map *map)
{
	if (!shows_values(map))
		put_rings(map);
	put_axes(map, name_width(map->digest->cluster) < map->cell);
	put_culprits(map);
}
