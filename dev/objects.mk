# SPDX-License-Identifier: GPL-2.0
cuckoo-y += $(addprefix dev/,ioctl.o define.o entries.o image.o inspect.o attachments.o)
