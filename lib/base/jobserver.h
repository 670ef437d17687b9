/*
 * A client of the jobserver that Make and Ninja offer through MAKEFLAGS, by pipe or FIFO. A
 * process owns one job slot; each further job needs a token. Tokens go back on any exit.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum jobserver_state {
	JOBSERVER_ABSENT,
	JOBSERVER_CLOSED, /* the build allows this command no second job */
	JOBSERVER_OPEN,
};

enum jobserver_state jobserver_connect(void);

/* Becomes readable when a token may be free. */
int jobserver_fd(void);

/* Takes a token if one is free now. */
bool jobserver_take(void);

/* Returns all tokens but `keep`. */
void jobserver_keep(size_t keep);

size_t jobserver_held(void);
