#include "tools/datinfo/process/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/datinfo/output.h"
#include "util/inspection.h"

#define CONTROL_THREAD "dapl-control"
#define THREAD_FOLDER "/proc/%d/task/%ld"
#define OWN_NETWORK "/proc/self/ns/net"

enum {
	PATH_SIZE = 128,
	LARGEST_PROVIDER = 64 << 20,
	LISTENING = 0x10000, /* in the flags of /proc/net/unix */
};

struct path {
	char text[PATH_SIZE];
};

static struct path path_in(const struct process *process, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", process->folder, name);
	return path;
}

/* ---- The process and its threads ---- */

struct status {
	char name[64];
	char state;
	pid_t group, own_group;
	uid_t users[3];
};

static const char *value_of(const char *line, const char *key)
{
	return strncmp(line, key, strlen(key)) ? NULL : line + strlen(key);
}

static void take_status_line(const char *line, struct status *status)
{
	const char *value;

	if (value_of(line, "Name:\t")) {
		value = value_of(line, "Name:\t");
		snprintf(status->name, sizeof(status->name), "%.*s", (int)strcspn(value, "\n"),
			 value);
	} else if (value_of(line, "State:\t")) {
		status->state = *value_of(line, "State:\t");
	} else if (value_of(line, "Tgid:\t")) {
		status->group = (pid_t)strtol(value_of(line, "Tgid:\t"), NULL, 10);
	} else if (value_of(line, "NStgid:\t")) {
		status->own_group = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
	} else if (value_of(line, "Uid:\t")) {
		char *next = strchr(line, '\t');

		for (int i = 0; i < 3; i++)
			status->users[i] = (uid_t)strtoul(next, &next, 10);
	}
}

/* False if the thread has ended. */
static bool read_status(const char *folder, struct status *status)
{
	char path[PATH_SIZE], line[512];

	snprintf(path, sizeof(path), "%s/status", folder);
	FILE *file = fopen(path, "re");

	*status = (struct status){ 0 };
	if (!file)
		return false;
	while (fgets(line, sizeof(line), file))
		take_status_line(line, status);
	fclose(file);
	return status->state && !strchr("ZX", status->state);
}

static bool is_library_thread(const char *name)
{
	static const char *const names[] = { CONTROL_THREAD, "dapl-data", "dapl-dial", "dapl-route",
					     "dapl-close" };

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

static bool read_thread(const struct process *process, long thread, struct status *status)
{
	char folder[sizeof(process->folder)];

	snprintf(folder, sizeof(folder), THREAD_FOLDER, (int)process->pid, thread);
	return thread && read_status(folder, status);
}

/* The first thread may have ended while the others run on, and its folder is then empty. */
static void count_thread(struct process *process, long thread)
{
	struct status status;

	if (!read_thread(process, thread, &status))
		return;
	if (!*process->folder) {
		snprintf(process->folder, sizeof(process->folder), THREAD_FOLDER, (int)process->pid,
			 thread);
		memcpy(process->command, status.name, sizeof(status.name));
		memcpy(process->users, status.users, sizeof(status.users));
		process->own_pid = status.own_group ? status.own_group : process->pid;
		process->is_stopped = true;
	}
	process->is_stopped &= status.state == 'T' || status.state == 't';
	process->threads += !is_library_thread(status.name);
	if (!strcmp(status.name, CONTROL_THREAD) && !process->control_threads++)
		process->first_control_thread = thread;
}

bool process_read(pid_t pid, struct process *process)
{
	char path[PATH_SIZE / 2];
	struct status status;

	snprintf(path, sizeof(path), "/proc/%d", (int)pid);
	read_status(path, &status);
	*process = (struct process){ .pid = status.group };
	snprintf(path, sizeof(path), "/proc/%d/task", (int)process->pid);
	DIR *threads = opendir(path);

	if (!threads)
		return false;
	for (const struct dirent *entry; (entry = readdir(threads));)
		count_thread(process, strtol(entry->d_name, NULL, 10));
	closedir(threads);
	return *process->folder;
}

bool process_has_kept_adapter(const struct process *process)
{
	struct status status;

	return read_thread(process, process->first_control_thread, &status) &&
	       !strcmp(status.name, CONTROL_THREAD);
}

bool process_is_out_of_descriptors(const struct process *process)
{
	struct rlimit limit;
	rlim_t used = 0;

	if (prlimit(process->pid, RLIMIT_NOFILE, NULL, &limit))
		return false;
	DIR *folder = opendir(path_in(process, "fd").text);

	if (!folder)
		return false;
	for (const struct dirent *entry; (entry = readdir(folder));)
		used += *entry->d_name != '.' && strtoul(entry->d_name, NULL, 10) < limit.rlim_cur;
	closedir(folder);
	return used >= limit.rlim_cur;
}

/* ---- Its libraries ---- */

/* Our providers have the file names of OFA DAPL's, so they are known by their thread's name. */
static enum library identify_file(int fd)
{
	struct stat file;

	if (fstat(fd, &file) || !S_ISREG(file.st_mode) || file.st_size > LARGEST_PROVIDER)
		return LIBRARY_UNREADABLE;
	char *bytes = allocated(malloc(file.st_size + 1));
	ssize_t size = read(fd, bytes, file.st_size);
	bool is_ours = size > 0 && memmem(bytes, size, CONTROL_THREAD, sizeof(CONTROL_THREAD));

	free(bytes);
	if (size <= 0)
		return LIBRARY_UNREADABLE;
	return is_ours ? LIBRARY_OURS : LIBRARY_OTHER;
}

static enum library identify_provider(const struct process *process, const char *name)
{
	char path[PATH_SIZE + PATH_MAX];
	struct stat file;

	if (process->control_threads)
		return LIBRARY_OURS;
	snprintf(path, sizeof(path), "%s%.*s", path_in(process, "root").text,
		 (int)strcspn(name, "\n"), name);
	if (lstat(path, &file) || !S_ISREG(file.st_mode))
		return LIBRARY_UNREADABLE;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);

	if (fd < 0)
		return LIBRARY_UNREADABLE;
	enum library library = identify_file(fd);

	close(fd);
	return library;
}

enum library process_library(const struct process *process)
{
	FILE *maps = fopen(path_in(process, "maps").text, "re");
	enum library library = LIBRARY_NONE;
	char line[PATH_MAX];

	if (!maps)
		return LIBRARY_HIDDEN;
	while (library <= LIBRARY_REGISTRY && fgets(line, sizeof(line), maps)) {
		const char *name = strrchr(line, '/');

		if (!name)
			continue;
		if (value_of(name, "/libdapl"))
			library = identify_provider(process, strchr(line, '/'));
		else if (value_of(name, "/libdat2.so") || value_of(name, "/libdat.so"))
			library = LIBRARY_REGISTRY;
	}
	if (ferror(maps))
		library = LIBRARY_HIDDEN;
	fclose(maps);
	return library;
}

/* ---- Its sockets ---- */

/* 0 if this user may not know. */
static ino_t network_at(const char *path)
{
	struct stat file;

	return stat(path, &file) ? 0 : file.st_ino;
}

/* Those of one network namespace. A job's processes share one, and its list can be long. */
static struct {
	ino_t network;
	json_object *inodes; /* by name */
} known;

void process_forget_sockets(void)
{
	json_object_put(known.inodes);
	known.inodes = NULL;
	known.network = 0;
}

static void take_socket_line(char *line)
{
	enum {
		FLAGS = 3,
		INODE = 6,
		NAME,
		FIELDS
	};
	char *fields[FIELDS], *rest = NULL;

	for (int i = 0; i < FIELDS; i++) {
		fields[i] = strtok_r(i ? NULL : line, " \n", &rest);
		if (!fields[i])
			return;
	}
	if ((strtoul(fields[FLAGS], NULL, 16) & LISTENING) &&
	    value_of(fields[NAME], "@" INSPECTION_PREFIX))
		put_text(known.inodes, fields[NAME] + 1, fields[INODE]);
}

static void read_sockets(const struct process *process)
{
	ino_t network = network_at(path_in(process, "ns/net").text);
	char line[512];

	if (network && network == known.network)
		return;
	process_forget_sockets();
	known.inodes = allocated(json_object_new_object());
	FILE *file = fopen(path_in(process, "net/unix").text, "re");

	if (!file)
		return;
	known.network = network;
	while (fgets(line, sizeof(line), file))
		take_socket_line(line);
	fclose(file);
}

/* Anyone can make such a name. Where we may look, we leave alone those that are not its own. */
static bool may_own(const struct process *process, long fd, const char *inode)
{
	char name[32], link[64] = "", expected[64];

	snprintf(name, sizeof(name), "fd/%ld", fd);
	if (readlink(path_in(process, name).text, link, sizeof(link) - 1) < 0)
		return errno == EACCES || errno == EPERM;
	snprintf(expected, sizeof(expected), "socket:[%s]", inode);
	return !strcmp(link, expected);
}

void process_find_sockets(const struct process *process,
			  void (*take)(const char *name, void *context), void *context)
{
	char prefix[64];

	read_sockets(process);
	snprintf(prefix, sizeof(prefix), INSPECTION_PREFIX "%d/", (int)process->own_pid);
	json_object_object_foreach(known.inodes, name, inode)
	{
		const char *fd = value_of(name, prefix);

		if (fd && may_own(process, strtol(fd, NULL, 10), json_object_get_string(inode)))
			take(name, context);
	}
}

static int open_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* The socket stays in that namespace. We go back, so that no look-up of a user goes there. */
static int open_socket_in(const char *path)
{
	int own = open(OWN_NETWORK, O_RDONLY | O_CLOEXEC), other = open(path, O_RDONLY | O_CLOEXEC);
	bool has_entered = own >= 0 && other >= 0 && !setns(other, CLONE_NEWNET);
	int fd = has_entered ? open_socket() : -1;
	int error = errno;

	if (has_entered)
		setns(own, CLONE_NEWNET);
	if (own >= 0)
		close(own);
	if (other >= 0)
		close(other);
	errno = error;
	return fd;
}

int process_open_socket(const struct process *process)
{
	struct path path = path_in(process, "ns/net");
	ino_t network = network_at(path.text);

	return network && network != network_at(OWN_NETWORK) ? open_socket_in(path.text)
							     : open_socket();
}

/* These are as they were when it began to listen. It may have been root then. */
bool process_is_peer(const struct process *process, int socket)
{
	struct ucred peer;

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) ||
	    peer.pid != process->pid)
		return false;
	return peer.uid == 0 || peer.uid == process->users[0] || peer.uid == process->users[1] ||
	       peer.uid == process->users[2];
}
