/* Where a build keeps its manifest and cache. Neither is ever needed: both only help. */
#pragma once

/* Chooses the state folder for a run that writes `output`; NULL means the working directory. */
void state_locate(const char *output);

/* The folder, which may not exist yet, or NULL if there is to be none. */
const char *state_dir(void);

/* Makes a folder for state, hidden from git. Returns NULL, silently, if it cannot. */
const char *state_make(const char *dir);
