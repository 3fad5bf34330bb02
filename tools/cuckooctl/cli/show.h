/* SPDX-License-Identifier: GPL-2.0 */
/* The three forms of "show". Each returns an exit status. */
#ifndef CUCKOOCTL_SHOW_H
#define CUCKOOCTL_SHOW_H

#include "io/overview.h"

int show_text(const struct overview *overview, bool verbose);
int show_json(const struct overview *overview);
int show_prometheus(const struct overview *overview);

#endif
