# SPDX-License-Identifier: GPL-2.0
# The part of the tool that touches no device, for the unit tests and the fuzzers.

PARSERS := $(filter-out %/seen.c,$(wildcard $(addprefix tools/cuckooctl/,text/*.c list/*.c \
	import/*.c io/lines.c io/document.c io/tree.c state/saved*.c state/state.c)))
PARSER_LIBS := -ljansson -lcsv -lyajl -lmaxminddb
PARSER_FLAGS := -g -O1 $(WARNINGS) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-I. -Iinclude/uapi -Itools/cuckooctl -fno-sanitize-recover=all -MMD -MP
