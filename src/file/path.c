/* Derives one path from another, and makes parent directories. */
#include "file/file.h"

bool prf_path_drop_directory(struct prf_path *path)
{
    const size_t prefix = path->shown_at;
    for (char *to = path->text; prefix && (*to = to[prefix]); to++) {
    }
    path->shown_at = 0;
    return prefix && !path->too_long;
}

size_t prf_base_name_at(const char *path)
{
    size_t at = prf_length(path);
    while (at > prf_os_drive_length(path) && !prf_os_is_separator(path[at - 1]))
        at--;
    return at;
}

void prf_path_derive(struct prf_path *derived, const struct prf_path *path, const char *tag,
                     uint64_t number, bool keep_extension)
{
    size_t stem = prf_length(path->text);
    for (size_t at = prf_base_name_at(path->text); keep_extension && path->text[at]; at++)
        stem = path->text[at] == '.' ? at : stem;
    struct prf_text text = prf_text_in(derived->text, sizeof derived->text);
    prf_text_add_part(&text, path->text, stem);
    prf_text_add(&text, tag);
    prf_text_add_number(&text, number);
    prf_text_add(&text, path->text + stem);
    derived->shown_at = path->shown_at;
    derived->too_long = path->too_long || text.overflowed;
}

struct prf_path *prf_path_numbered(struct prf_path *path, const char *tag, uint64_t number,
                                   struct prf_path *space)
{
    if (number)
        prf_path_derive(space, path, tag, number, true);
    return number ? space : path;
}

static struct prf_reply make_up_to(char *path, size_t end, unsigned mode)
{
    const char separator = path[end];
    path[end] = '\0';
    const struct prf_reply reply = prf_os_make_directory(path, mode);
    path[end] = separator;
    return reply.answer == PRF_PRESENT ? (struct prf_reply){0} : reply;
}

int prf_make_parents(char *path, unsigned mode)
{
    const size_t base = prf_base_name_at(path);
    struct prf_reply reply = base > prf_os_drive_length(path) + 1 ? make_up_to(path, base - 1, mode)
                                                                  : (struct prf_reply){0};
    if (reply.answer != PRF_ABSENT)
        return reply.error;
    /* Reports the first failure after the last success: later ones only follow from it. */
    int error = 0;
    for (size_t at = 1; at < base; at++) {
        if (prf_os_is_separator(path[at])) {
            reply = make_up_to(path, at, mode);
            error = reply.error && error ? error : reply.error;
        }
    }
    return error;
}

bool prf_is_working_directory(struct prf_file_id directory)
{
    struct prf_file_info here;
    return !prf_os_path_info(".", true, &here).error && here.names &&
           prf_same_file(here.id, directory);
}
