/* Many connections at once: making them, keeping them, and closing their adapter. */
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "test/bench/bench.h"

enum {
	DEPTH = 16
};

static double resident_bytes(void)
{
	char line[128], *resident;
	FILE *file = fopen("/proc/self/statm", "re");

	if (!file || !fgets(line, sizeof(line), file))
		give_up("cannot read /proc/self/statm");
	fclose(file);
	strtod(line, &resident);
	return strtod(resident, NULL) * getpagesize();
}

static double descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	double count = 0;

	if (!folder)
		give_up("cannot read /proc/self/fd");
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static double cpu_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static double each(double seconds)
{
	return seconds * MICROSECONDS / (double)settings.count;
}

/* The time runs from the first endpoint's creation until both ends have them all. */
static void storm(struct link **links)
{
	double began = clock_now();

	connect_links(links, settings.count);
	meet();
	figure("connect", each(clock_now() - began));
}

/* The server takes the news as it comes, as a real one would. */
static void close_at_client(struct link **links)
{
	if (settings.is_server) {
		for (uint64_t i = 0; i < settings.count; i++)
			await_news(NEWS_DISCONNECTED, 0);
	} else {
		double began = clock_now();

		stack_close(links, settings.count);
		figure("close", each(clock_now() - began));
	}
}

static struct link **begin_many(void)
{
	begin(settings.count + 1, DEPTH);
	return allocate(settings.count + 1, sizeof(struct link *));
}

static void connect_many(void)
{
	storm(begin_many());
}

/* Both ends fill their queues of receives, and report the greater cost. */
static void weigh(struct link **links, double bytes_before, double descriptors_before)
{
	struct memory memory = memory_make(settings.size);
	double mine[2], theirs[2];

	for (uint64_t i = 0; i < settings.count * DEPTH; i++)
		stack_post_receive(links[i / DEPTH], &memory);
	mine[0] = (resident_bytes() - bytes_before) / 1024 / (double)settings.count;
	mine[1] = (descriptors() - descriptors_before) / (double)settings.count;
	exchange(mine, theirs, sizeof(mine));
	figure("memory", mine[0] > theirs[0] ? mine[0] : theirs[0]);
	figure("descriptors", mine[1] > theirs[1] ? mine[1] : theirs[1]);
}

static void footprint(void)
{
	struct link **links = begin_many();
	double bytes_before = resident_bytes(), descriptors_before = descriptors();

	storm(links);
	weigh(links, bytes_before, descriptors_before);
	rest(settings.seconds);
	double began = clock_now(), used = cpu_seconds();

	rest(3 * settings.seconds);
	figure("idle", 100 * (cpu_seconds() - used) / (clock_now() - began));
	meet();
}

static void scale(void)
{
	struct link **links = begin_many();

	connect_links(&links[settings.count], 1);
	meet();
	storm(links);
	figure("latency", time_ping_pong(links[settings.count]));
	close_at_client(links);
}

/* For the tests, since it lasts until the server has heard of every ending. */
static void endings(void)
{
	struct link **links = begin_many();

	storm(links);
	close_at_client(links);
	meet();
}

/* A child stops this process, and speaks for it until the client has closed. */
static void stay_stopped(void)
{
	pid_t parent = getpid(), child = fork();

	if (child < 0)
		give_up("cannot fork");
	if (child == 0) {
		kill(parent, SIGSTOP);
		rest(0.1);
		meet();
		meet();
		kill(parent, SIGCONT);
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

static void close_on_stopped_peer(void)
{
	struct link **links = begin_many();

	storm(links);
	if (settings.is_server) {
		stay_stopped();
		return;
	}
	meet();
	close_at_client(links);
	meet();
}

const struct measure scale_measures[] = {
	{ "connect", connect_many, false },
	{ "footprint", footprint, false },
	{ "scale", scale, false },
	{ "endings", endings, false },
	{ "stopped", close_on_stopped_peer, false },
	{ 0 },
};
