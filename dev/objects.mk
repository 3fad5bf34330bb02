# SPDX-License-Identifier: GPL-2.0
cuckoo-y += $(addprefix dev/,ioctl.o change.o entries.o inspect.o)
