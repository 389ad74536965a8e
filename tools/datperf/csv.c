/* --csv: a row for each figure, as RFC 4180 has it. A number that does not apply is empty. */
#include "tools/datperf/client.h"
#include "tools/datperf/output.h"

#include <string.h>

/* The apostrophe keeps a spreadsheet from taking the text for a formula. */
static void print_text(FILE *stream, const char *text)
{
	char clean[512];

	snprintf(clean, sizeof(clean), "%s", text);
	text_clean(clean, false);
	fputs(strspn(clean + strspn(clean, " "), "=+-@") ? ",\"'" : ",\"", stream);
	for (const char *at = clean; *at; at++) {
		if (*at == '"')
			fputc('"', stream);
		fputc(*at, stream);
	}
	fputc('"', stream);
}

static void print_number(FILE *stream, double value)
{
	fputc(',', stream);
	if (value > 0)
		fprintf(stream, "%.9g", value);
}

static void print_row(FILE *stream, const struct figure *figure)
{
	const struct latency *times = &figure_median(figure)->latency;
	const struct flow *flow = &figure_median(figure)->flow;
	const double numbers[] = { times->min,          times->mean,
				   times->median,       times->p99,
				   times->max,          flow->seconds * MICROSECONDS,
				   flow->mb_per_second, flow->per_second,
				   figure->baseline };

	fputs(figure->name, stream);
	print_number(stream, figure->size);
	fprintf(stream, ",%ju", (uintmax_t)(figure->is_rate ? flow->count : times->count));
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		print_number(stream, numbers[i]);
	fprintf(stream, ",%s", verdict_of(figure));
	print_text(stream, client_adapter());
	print_text(stream, peer_name());
	fputs("\r\n", stream);
}

void csv_print(FILE *stream, const void *unused)
{
	(void)unused;
	fputs("name,bytes,count,min_us,mean_us,median_us,p99_us,max_us,total_us,mb_per_s,per_s,"
	      "baseline,verdict,adapter,peer\r\n",
	      stream);
	for (size_t i = 0; i < plan.figure_count; i++)
		if (plan.figures[i].round_count)
			print_row(stream, &plan.figures[i]);
}
