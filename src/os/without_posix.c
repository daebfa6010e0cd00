#include "os/features.h"

bool prf_os_program_keeps_variables(void)
{
    return false;
}

/* A process cannot be copied. */

int prf_os_fork(void)
{
    errno = ENOSYS;
    return -1;
}

void prf_os_call_in_forked_child(void (*function)(void))
{
    (void)function;
}

/* A program cannot restrict its own calls of the system. */

void prf_os_enter_sandbox(void) {}

bool prf_os_is_sandboxed(void)
{
    return false;
}

/* A module's sections cannot be listed. */

size_t prf_os_read_comment(const void *image, size_t at, struct prf_span buffer)
{
    (void)image, (void)at, (void)buffer;
    return 0;
}

size_t prf_os_occupied(const void *image, struct prf_span memory)
{
    (void)image, (void)memory;
    return SIZE_MAX;
}

/* No signal interrupts the program, and none can ask for a write. */

void prf_os_block_signals(struct prf_signal_mask *mask)
{
    mask->error = errno;
}

void prf_os_restore_signals(const struct prf_signal_mask *mask)
{
    errno = mask->error;
}

void prf_os_note_program_mask(const struct prf_signal_mask *mask)
{
    (void)mask;
}

void prf_os_admit_signals(bool admit)
{
    (void)admit;
}

bool prf_os_is_told_to_end(void)
{
    return false;
}

int prf_os_signal_named(struct prf_span name)
{
    (void)name;
    return 0;
}

bool prf_os_signal_is_usable(int signal)
{
    (void)signal;
    return false;
}

prf_signal_handler *prf_os_handler(int signal, struct prf_disposition *whole)
{
    (void)signal, (void)whole;
    return NULL;
}

void prf_os_set_handler(int signal, prf_signal_handler *handler,
                        const struct prf_disposition *whole)
{
    (void)signal, (void)handler, (void)whole;
}
