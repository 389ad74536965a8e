#include "tools/measure/histogram.h"

#include "test/unit/unit.h"

static struct histogram histogram;

static void expect_near(double found, double expected)
{
	ck_assert_double_eq_tol(found, expected, 0.004 * expected);
}

static const double units[] = { 0.001, 0.37, 1, 1e6 };

GROUP("histogram", NULL, NULL);

LOOP_TEST(percentiles_are_by_nearest_rank, 0, UNIT_COUNT(units))
{
	for (int i = 100; i > 0; i--)
		histogram_add(&histogram, i * units[_i], 1);

	struct latency summary = histogram_summary(&histogram);

	ck_assert_uint_eq(summary.count, 100);
	expect_near(summary.min, units[_i]);
	expect_near(summary.mean, 50.5 * units[_i]);
	expect_near(summary.median, 50 * units[_i]);
	expect_near(summary.p99, 99 * units[_i]);
	expect_near(summary.max, 100 * units[_i]);
}

TEST(a_time_counts_as_often_as_it_is_given)
{
	histogram_add(&histogram, 2, 98);
	histogram_add(&histogram, 50, 2);
	expect_near(histogram_summary(&histogram).median, 2);
	expect_near(histogram_summary(&histogram).p99, 50);
	expect_near(histogram_summary(&histogram).mean, 2.96);
}

TEST(times_beyond_its_range_stay_in_order)
{
	histogram_add(&histogram, 0, 1);
	histogram_add(&histogram, 1e15, 1);

	struct latency summary = histogram_summary(&histogram);

	ck_assert(summary.min == 0 && summary.median < 0.002);
	ck_assert(summary.p99 > 3600e6 && summary.max == 1e15);
}
