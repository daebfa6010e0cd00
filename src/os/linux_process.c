/* Linux's features of processes. */
#include "os/posix.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/statfs.h>
#include <time.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* The number after a label in this thread's status, which can be longer than a stack allows. */
static uint32_t status_number(const char *label)
{
    struct prf_file file;
    if (prf_os_open("/proc/thread-self/status", PRF_OPEN_TO_READ, &file).error)
        return 0;
    char text[256];
    uint32_t number = 0;
    const char *rest = label;
    for (size_t size; rest && (size = prf_os_receive(&file, text, sizeof text));)
        for (size_t i = 0; rest && i < size; i++)
            if (*rest)
                rest = text[i] == *rest ? rest + 1 : label;
            else if (text[i] == '\n')
                rest = NULL;
            else
                number = number * 10 + (uint32_t)(text[i] - '0');
    prf_os_close(&file);
    return number;
}

/* A program gives up new privileges before it adds a filter. Only when a container has done both
 * already do the filters have to be counted. */
uint32_t prf_os_filters(void)
{
    if (PRF_CALL(prctl, PR_GET_SECCOMP) <= 0)
        return 1;
    return PRF_CALL(prctl, PR_GET_NO_NEW_PRIVS) <= 0 ? 2 : 3 + status_number("Seccomp_filters:\t");
}

/* A stamp's time is in nanoseconds since boot, in whole ticks. Its next three digits come from the
 * serial number, for releases that read no more. Its last four say which time it is: the start, or
 * with LATER some time since. Release 1.0 gave such a time with all its digits. */
enum { LATER = 1, DIGITS_UNIT = 10000, TICK = 1000 * DIGITS_UNIT };

/* In place of a start or a serial number, where zero says only that it is not to be had. */
#define ENDED UINT64_MAX

static uint64_t digits_of(uint64_t number)
{
    return number % (TICK / DIGITS_UNIT) * DIGITS_UNIT;
}

/* From Linux 6.9 on, no two processes of one boot have the same, and `unique` is set. */
PRF_OWN_FRAME static uint64_t serial_number(uint32_t process, bool *unique)
{
    enum { PID_FILE_SYSTEM = 0x50494446 };
    struct prf_file_info info = {0};
    struct statfs system = {0};
    const struct prf_file handle = {.descriptor =
                                        (int)PRF_UNLESS_CONFINED(PRF_CALL(pidfd_open, process, 0))};
    if (handle.descriptor >= 0) {
        prf_os_file_info(&handle, &info);
        PRF_WIDE_CALL(fstatfs, handle.descriptor, &system);
        prf_os_close(&handle);
    }
    *unique = system.f_type == PID_FILE_SYSTEM;
    return handle.descriptor == -ESRCH ? ENDED : info.id.inode;
}

/* Each boot repeats the same serial numbers. Zero if this one has no name. */
PRF_OWN_FRAME static uint64_t boot_number(void)
{
    PRF_WARM static uint64_t number;
    uint64_t words[4];
    struct prf_file file;
    if (number || prf_os_open("/proc/sys/kernel/random/boot_id", PRF_OPEN_TO_READ, &file).error)
        return number;
    const bool known = prf_os_receive(&file, words, sizeof words) == sizeof words;
    prf_os_close(&file);
    uint64_t hash = 0;
    for (size_t i = 0; known && i < PRF_LENGTH(words); i++)
        hash = (hash ^ hash >> 32 ^ words[i]) * UINT64_C(0x9E3779B97F4A7C15);
    return number = hash >> 16;
}

/* "id (name) state", 18 more fields, and the start in ticks. */
PRF_OWN_FRAME static uint64_t start_of(uint32_t process)
{
    enum { FIELDS_BETWEEN = 19 };
    char text[400] = "";
    struct prf_file file;
    /* /proc may be that of another container, where only "self" is ours. */
    const char *const path = process == prf_os_process_id()
                                 ? "/proc/self/stat"
                                 : prf_numbered(text, "/proc/", process, "/stat");
    if (prf_os_open(path, PRF_OPEN_TO_READ, &file).error)
        return 0;
    const size_t size = prf_os_receive(&file, text, sizeof text - 1);
    prf_os_close(&file);
    text[size] = '\0';
    const char *field = text + size;
    while (field > text && *field != ')')
        field--;
    if (field == text)
        return 0;
    if (field[2] == 'Z')
        return ENDED;
    for (int spaces = 0; *field && spaces <= FIELDS_BETWEEN; field++)
        spaces += *field == ' ';
    return prf_take_number(&field, 10) * TICK;
}

/* A process's first look at its own part of /proc costs as much as making a file. */
struct prf_stamp prf_os_stamp(void)
{
    bool unique;
    struct timespec now = {0};
    const uint32_t process = prf_os_process_id();
    const uint64_t serial = serial_number(process, &unique), boot = unique ? boot_number() : 0;
    if (boot && !PRF_WIDE_CALL(clock_gettime, CLOCK_BOOTTIME, &now)) {
        const uint64_t time = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
        return (struct prf_stamp){time / TICK * TICK + digits_of(boot + serial) + LATER,
                                  (uint32_t)(boot + serial)};
    }
    const uint64_t start = start_of(process);
    return (struct prf_stamp){start ? start + digits_of(serial) : 0, unique ? (uint32_t)serial : 0};
}

/* A filter or a full table of descriptors can hide the start or the serial number. That is no sign
 * of another process, and to take it for one would lose the run's counts. */
bool prf_os_lives(uint32_t process, struct prf_stamp stamp)
{
    bool unique;
    const uint64_t start = start_of(process), kind = stamp.time % DIGITS_UNIT;
    if (start > stamp.time || (start && !kind && stamp.time - start >= TICK))
        return false;
    if (kind > LATER)
        return process == prf_os_process_id();
    const uint64_t serial = serial_number(process, &unique), boot = kind ? boot_number() : 0;
    if (serial == ENDED)
        return false;
    if (!serial || (kind && !boot))
        return start || process == prf_os_process_id();
    return stamp.serial ? stamp.serial == (uint32_t)(boot + serial)
                        : stamp.time % TICK == digits_of(boot + serial) + kind;
}

/* One more than the parent's id, which is zero from inside a container. */
static int32_t parent_now(void)
{
    return prf_os_is_confined() ? 1 : (int32_t)PRF_CALL(getppid, 0) + 1;
}

int32_t prf_os_defer_death(void)
{
    int signal = 0;
    PRF_CALL(prctl, PR_GET_PDEATHSIG, &signal);
    const int32_t parent = signal == SIGKILL ? parent_now() : 0;
    return parent && !PRF_CALL(prctl, PR_SET_PDEATHSIG, 0) ? parent : 0;
}

bool prf_os_allow_death(int32_t parent, bool deliver)
{
    const bool allowed = !PRF_CALL(prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (deliver && parent_now() != parent)
        (void)PRF_UNLESS_CONFINED(PRF_CALL(kill, prf_os_process_id(), SIGKILL));
    return allowed;
}
