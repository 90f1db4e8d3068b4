/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/textpoke; textpoke_uapi.h has the protocol. */
#ifndef TEXTPOKE_DEVICE_H
#define TEXTPOKE_DEVICE_H

int device_create_node(void);
void device_remove_node(void);

#endif
