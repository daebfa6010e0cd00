/* One line on stderr, in one write. Formats know only %s, %.*s, %u and %%. */
#ifndef PRF_GUEST_MESSAGE_H
#define PRF_GUEST_MESSAGE_H

enum prf_level {
    PRF_ERROR,
    PRF_WARNING,
    PRF_NOTE,
    PRF_VERBOSE /* asked for, and so never capped */
};

__attribute__((format(printf, 2, 3))) void prf_say(enum prf_level level, const char *format, ...);

/* The message for any write that fails. */
void prf_say_write_failed(const char *name, int error);

#endif
