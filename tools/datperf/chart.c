/* --svg: latency and bandwidth against size, on logarithmic axes. */
#include "tools/datperf/client.h"
#include "tools/datperf/output.h"
#include "tools/lib/xml.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* In pixels. */
enum {
	WIDTH = 760,
	LEFT = 70,
	PLOT_WIDTH = 520,
	PLOT_HEIGHT = 240,
	INSET = 14, /* from a plot's side to its outermost size */
	HEADER = 44,
	ABOVE_PLOT = 34,
	PANEL_HEIGHT = 320,
	LINE = 20,
	LABEL_WIDTH = 40,
};

struct panel {
	bool of_rates;
	double top;      /* of its plot */
	int least, most; /* powers of ten */
};

static xmlTextWriterPtr writer;

static void put(const char *key, const char *text)
{
	xmlTextWriterWriteAttribute(writer, BAD_CAST key, BAD_CAST text);
}

static void put_number(const char *key, double value)
{
	xmlTextWriterWriteFormatAttribute(writer, BAD_CAST key, "%.1f", value);
}

static void begin(const char *element)
{
	xmlTextWriterStartElement(writer, BAD_CAST element);
}

static void end(void)
{
	xmlTextWriterEndElement(writer);
}

/* Ends the element too. */
PRINTF_LIKE(1) static void end_with_text(const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_clean_for_xml(text);
	xmlTextWriterWriteString(writer, BAD_CAST text);
	end();
}

static void begin_text(double x, double y, const char *anchor)
{
	begin("text");
	put_number("x", x);
	put_number("y", y);
	put("text-anchor", anchor);
}

static void begin_line(double x1, double y1, double x2, double y2, const char *colour)
{
	begin("line");
	put_number("x1", x1);
	put_number("y1", y1);
	put_number("x2", x2);
	put_number("y2", y2);
	put("stroke", colour);
}

static bool is_plotted(const struct figure *figure, bool of_rates)
{
	return figure->round_count && figure->size && figure->is_rate == of_rates &&
	       figure_score(figure) > 0;
}

/* False if the panel would be empty. */
static bool find_range(struct panel *panel)
{
	double least = INFINITY, most = 0;

	for (size_t i = 0; i < plan.figure_count; i++) {
		if (!is_plotted(&plan.figures[i], panel->of_rates))
			continue;
		least = fmin(least, figure_score(&plan.figures[i]));
		most = fmax(most, figure_score(&plan.figures[i]));
	}
	if (most == 0)
		return false;
	panel->least = (int)floor(log10(least));
	panel->most = (int)floor(log10(most)) + 1;
	return true;
}

static double x_of(uint32_t size)
{
	double first = settings.sizes[0],
	       span = log(settings.sizes[settings.size_count - 1] / first);

	return LEFT + INSET +
	       (PLOT_WIDTH - 2 * INSET) * (span > 0 ? log(size / first) / span : 0.5);
}

static double y_of(const struct panel *panel, double value)
{
	return panel->top +
	       PLOT_HEIGHT * (panel->most - log10(value)) / (panel->most - panel->least);
}

static void draw_level(const struct panel *panel, double value, bool has_label)
{
	double y = y_of(panel, value);

	begin_line(LEFT, y, LEFT + PLOT_WIDTH, y, has_label ? "#ccc" : "#eee");
	end();
	if (!has_label)
		return;
	begin_text(LEFT - 8, y + 4, "end");
	end_with_text("%.9g", value);
}

static void draw_axes(const struct panel *panel)
{
	bool is_narrow = panel->most - panel->least < 4;
	double bottom = panel->top + PLOT_HEIGHT, labelled = 0;

	for (int power = panel->least; power < panel->most; power++) {
		draw_level(panel, pow(10, power), true);
		draw_level(panel, 2 * pow(10, power), is_narrow);
		draw_level(panel, 5 * pow(10, power), is_narrow);
	}
	draw_level(panel, pow(10, panel->most), true);
	for (size_t i = 0; i < settings.size_count; i++) {
		double x = x_of(settings.sizes[i]);

		if (x - labelled < LABEL_WIDTH)
			continue;
		labelled = x;
		begin_line(x, panel->top, x, bottom, "#eee");
		end();
		begin_text(x, bottom + 16, "middle");
		end_with_text("%s", size_text(settings.sizes[i]));
	}
	begin_text(LEFT + PLOT_WIDTH / 2.0, bottom + 34, "middle");
	end_with_text("Message size, bytes");
}

/* By operation, from a palette that the colour-blind can tell apart. */
static const char *colour_of(const struct figure *figure)
{
	return figure->name[0] == 's' ? "#0072b2" : figure->name[0] == 'w' ? "#d55e00" : "#009e73";
}

static void draw_stroke(const struct figure *figure, double x1, double y1, double x2, double y2)
{
	begin_line(x1, y1, x2, y2, colour_of(figure));
	put("stroke-width", "2");
	if (settings.both_ways && strstr(figure->name, "_to_client"))
		put("stroke-dasharray", "5 4");
	end();
}

static void draw_point(const struct panel *panel, const struct figure *figure)
{
	begin("circle");
	put_number("cx", x_of(figure->size));
	put_number("cy", y_of(panel, figure_score(figure)));
	put("r", "3");
	put("fill", colour_of(figure));
	begin("title");
	end_with_text("%s: %.5g %s", figure->title, figure_score(figure), figure_unit(figure));
	end();
}

/* The figure of the same name at the size before, or NULL. */
static const struct figure *predecessor(const struct figure *figure)
{
	for (const struct figure *other = figure; other > plan.figures;)
		if (strcmp((--other)->name, figure->name) == 0)
			return is_plotted(other, figure->is_rate) ? other : NULL;
	return NULL;
}

static void draw_panel(const struct panel *panel)
{
	double key_x = LEFT + PLOT_WIDTH + 16, key_y = panel->top + 8;

	begin_text(LEFT, panel->top - 12, "start");
	put("font-weight", "bold");
	end_with_text(panel->of_rates ? "Bandwidth, MB/s" : "Median latency, \xc2\xb5s");
	draw_axes(panel);
	for (const struct figure *figure = plan.figures; figure < plan.figures + plan.figure_count;
	     figure++) {
		if (!is_plotted(figure, panel->of_rates))
			continue;

		const struct figure *before = predecessor(figure);

		if (before) {
			draw_stroke(figure, x_of(before->size), y_of(panel, figure_score(before)),
				    x_of(figure->size), y_of(panel, figure_score(figure)));
		} else {
			draw_stroke(figure, key_x, key_y, key_x + 23, key_y);
			begin_text(key_x + 30, key_y + 4, "start");
			end_with_text("%s", figure->name);
			key_y += LINE;
		}
		draw_point(panel, figure);
	}
}

/* Figures that have no size are given in words. */
static void draw_others(double y)
{
	double x = LEFT;

	for (const struct figure *figure = plan.figures; figure < plan.figures + plan.figure_count;
	     figure++) {
		if (figure->size || !figure->round_count)
			continue;
		begin_text(x, y, "start");
		end_with_text("Median %s: %.0f \xc2\xb5s", figure->name, figure_score(figure));
		x += (WIDTH - LEFT) / (double)MAX_JOB_FIGURES;
	}
}

static void begin_picture(double height)
{
	const struct failure *failure = report_failure();

	begin("svg");
	put("xmlns", "http://www.w3.org/2000/svg");
	put_number("width", WIDTH);
	put_number("height", height);
	xmlTextWriterWriteFormatAttribute(writer, BAD_CAST "viewBox", "0 0 %d %.0f", WIDTH, height);
	put("font-family", "sans-serif");
	put("font-size", "12");
	begin("rect");
	put("width", "100%");
	put("height", "100%");
	put("fill", "white");
	end();
	begin_text(LEFT, 28, "start");
	put("font-size", "16");
	end_with_text("datperf: %s to %s%s", client_adapter(), peer_name(),
		      !failure           ? ""
		      : plan.is_complete ? " (failed)"
					 : " (unfinished)");
}

void chart_print(FILE *stream, const void *unused)
{
	struct panel panels[2];
	size_t count = 0;

	(void)unused;
	for (int of_rates = 0; of_rates < 2; of_rates++) {
		panels[count] =
			(struct panel){ .of_rates = of_rates,
					.top = HEADER + ABOVE_PLOT + (double)count * PANEL_HEIGHT };
		count += find_range(&panels[count]);
	}

	double bottom = HEADER + (double)count * PANEL_HEIGHT;

	writer = xml_begin(stream);
	begin_picture(bottom + 2 * LINE);
	for (size_t i = 0; i < count; i++)
		draw_panel(&panels[i]);
	draw_others(bottom + LINE);
	if (!xml_end(writer))
		fail("cannot draw the chart: out of memory");
}
