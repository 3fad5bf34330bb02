# SPDX-License-Identifier: GPL-2.0
cuckoo-y += dev/ioctl.o
