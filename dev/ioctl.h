/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CUCKOO_DEV_H
#define CUCKOO_DEV_H

int cuckoo_dev_init(void);
void cuckoo_dev_exit(void);

#endif
