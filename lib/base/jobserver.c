#include "base/jobserver.h"

#include "base/cleanup.h"
#include "base/str.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int take_fd = -1, give_fd = -1;
static struct buf tokens; /* each goes back as the byte that it came as */

static void give_all_back(void)
{
	jobserver_keep(0);
}

static bool is_pipe(uint64_t fd)
{
	struct stat st;

	return fd <= INT32_MAX && !fstat((int)fd, &st) && S_ISFIFO(st.st_mode);
}

static bool open_auth(const char *auth)
{
	const char *fifo = str_after(auth, "fifo:");
	struct args fds = str_split(auth, ",");
	uint64_t in, out;

	if (fifo) {
		take_fd = give_fd = open(fifo, O_RDWR | O_NONBLOCK | O_CLOEXEC);
		return take_fd >= 0 && is_pipe((uint64_t)take_fd);
	}
	if (fds.len != 2 || !str_to_number(fds.items[0], &in) || !is_pipe(in) ||
	    !str_to_number(fds.items[1], &out) || !is_pipe(out))
		return false;

	/* Opened anew, since O_NONBLOCK on the inherited descriptor would reach the whole build. */
	take_fd = open(str_format("/proc/self/fd/%d", (int)in), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	give_fd = (int)out;
	return take_fd >= 0;
}

enum jobserver_state jobserver_connect(void)
{
	static enum jobserver_state state;
	const char *flags = getenv("MAKEFLAGS"), *auth = NULL, *value;

	if (state != JOBSERVER_ABSENT || !flags)
		return state;

	struct args words = str_split(flags, " ");

	vec_each (word, &words) {
		if (str_equal(word, "--"))
			break;
		if ((value = str_after(word, "--jobserver-auth=")) ||
		    (value = str_after(word, "--jobserver-fds=")))
			auth = value;
		if (str_equal(word, "-j1"))
			state = JOBSERVER_CLOSED; /* make needs no server for that */
	}
	if (auth)
		state = open_auth(auth) ? JOBSERVER_OPEN : JOBSERVER_CLOSED;
	if (state == JOBSERVER_OPEN)
		cleanup_call(give_all_back);
	return state;
}

int jobserver_fd(void)
{
	return take_fd;
}

bool jobserver_take(void)
{
	sigset_t saved;
	char token;

	cleanup_hold(&saved);
	bool taken = read(take_fd, &token, 1) == 1;

	if (taken)
		buf_char(&tokens, token);
	cleanup_release(&saved);
	return taken;
}

void jobserver_keep(size_t keep)
{
	sigset_t saved;

	cleanup_hold(&saved);
	while (tokens.len > keep)
		(void)!write(give_fd, &tokens.data[--tokens.len], 1);
	cleanup_release(&saved);
}

size_t jobserver_held(void)
{
	return tokens.len;
}
