/* Locks belong to a handle, and bar every other handle's reads and writes. So they lie far past any
 * data, where stock's lock on the whole file still meets them. One handle's locks on a byte pile
 * up, and an unlock takes the exclusive one first. */
#include "os/windows.h"

static struct overlapped place_of(uint64_t place)
{
    return (struct overlapped){.offset = (UINT64_C(1) << 62) + place};
}

/* While a file is open, a program cannot open it for itself, replace it, or everywhere remove it.
 * So a token is an event, whose name lasts while any process has it. */
#define TOKEN_PREFIX u"Global\\libprofile-"

struct token_name {
    uint16_t text[PRF_LENGTH(TOKEN_PREFIX) + 3 * 16];
};

static bool name_token(const struct prf_file *file, uint64_t place, struct token_name *name)
{
    struct prf_file_info info;
    if (prf_os_file_info(file, &info))
        return false;
    const uint64_t numbers[] = {info.id.device, info.id.inode, place};
    *name = (struct token_name){TOKEN_PREFIX};
    uint16_t *const digits = name->text + PRF_LENGTH(TOKEN_PREFIX) - 1;
    for (size_t i = 0; i < 16 * PRF_LENGTH(numbers); i++)
        digits[i] = u"0123456789abcdef"[numbers[i / 16] >> (60 - i % 16 * 4) & 15];
    return true;
}

bool prf_os_make_token(const struct prf_file *file, uint64_t place, struct prf_span *token)
{
    /* With no list of who may open it, other users' processes can be of the run too. */
    enum { REVISION = 1, DACL_PRESENT = 4 };
    const struct {
        uint16_t revision, control;
        void *owner, *group, *audits, *permissions;
    } for_all = {.revision = REVISION, .control = DACL_PRESENT};
    const struct {
        uint32_t size;
        const void *descriptor;
        int inherited;
    } security = {sizeof security, &for_all, false};
    struct token_name name;
    void *const event =
        name_token(file, place, &name) ? CreateEventW(&security, true, false, name.text) : NULL;
    if (event)
        *token = (struct prf_span){event, 0};
    return event != NULL;
}

static bool has_token(const struct prf_file *file, uint64_t place)
{
    enum { SYNCHRONIZE = 0x100000 };
    struct token_name name;
    void *const event =
        name_token(file, place, &name) ? OpenEventW(SYNCHRONIZE, false, name.text) : NULL;
    return event && CloseHandle(event);
}

static bool give_one_up(const struct prf_file *file, uint64_t place)
{
    struct overlapped at = place_of(place);
    return UnlockFileEx(prf_handle(file), 0, 1, 0, &at);
}

static enum prf_locking take(const struct prf_file *file, uint64_t place, enum prf_lock_mode mode,
                             bool block)
{
    enum { FAIL_IMMEDIATELY = 1, EXCLUSIVE = 2 };
    struct overlapped at = place_of(place);
    if (!LockFileEx(prf_handle(file),
                    (block ? 0 : FAIL_IMMEDIATELY) | (mode == PRF_EXCLUSIVE ? EXCLUSIVE : 0), 0, 1,
                    0, &at))
        return errno == ERROR_LOCK_VIOLATION ? PRF_BUSY : PRF_UNSUPPORTED;
    if (mode == PRF_SHARED || !has_token(file, place))
        return PRF_TAKEN;
    give_one_up(file, place);
    return PRF_BUSY;
}

enum prf_locking prf_os_lock(struct prf_file *file, uint64_t place, enum prf_lock_mode mode,
                             bool block)
{
    if (mode == PRF_UNLOCKED) {
        /* A file system that keeps no locks may agree for ever. */
        enum { TALLEST_PILE = 8 };
        for (int i = 0; i < TALLEST_PILE && give_one_up(file, place); i++) {
        }
        return PRF_TAKEN;
    }
    const enum prf_locking locking = take(file, place, mode, block);
    /* This leaves a shared lock and no exclusive one, whatever the handle had before. */
    if (locking == PRF_TAKEN && mode == PRF_SHARED && take(file, place, mode, false) == PRF_TAKEN)
        give_one_up(file, place);
    if (locking != PRF_UNSUPPORTED)
        file->locks = PRF_OPEN_FILE_LOCKS;
    return locking;
}

static bool is_refused(const struct prf_file *file, uint64_t place, enum prf_lock_mode mode)
{
    const enum prf_locking locking = take(file, place, mode, false);
    if (locking == PRF_TAKEN)
        give_one_up(file, place);
    return locking == PRF_BUSY;
}

/* The only way to ask is to try. The last try is for a holder that left between the first two. */
enum prf_lock_mode prf_os_lock_holder(const struct prf_file *file, uint64_t place)
{
    if (!is_refused(file, place, PRF_EXCLUSIVE))
        return PRF_UNLOCKED;
    if (is_refused(file, place, PRF_SHARED))
        return PRF_EXCLUSIVE;
    return is_refused(file, place, PRF_EXCLUSIVE) ? PRF_SHARED : PRF_UNLOCKED;
}

/* A handle has no number that a program could want. */
bool prf_os_move_aside(struct prf_file *file)
{
    return file->aside = !file->borrowed;
}
