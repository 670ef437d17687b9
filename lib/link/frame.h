/*
 * What a driver puts around the user's inputs. It is on the line itself when we are the linker, and
 * when libtool has spelt it out after -nostdlib. Our additions belong inside it: an object before
 * crti.o or after crtend.o is outside the tables that those delimit, and a library after -lc finds
 * nothing in it.
 */
#pragma once

#include "base/str.h"

struct frame {
	struct args first; /* the start files */
	struct args last;  /* the driver's libraries and the end files */
};

/* Takes the frame, which a bare line always has, off the driver's words, and gives the rest. */
struct args frame_take(const struct args *words, bool bare, struct frame *frame);

/* Whether the C++ runtime is among its libraries. */
bool frame_has_cxx_runtime(const struct frame *frame);
