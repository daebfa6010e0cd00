#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>

/* Sends bytes down the serial line. This is a libprofile_sink. */
int board_send(void *context, const void *data, size_t size);

#endif
