#include "tool/run/per_thread.h"

#include "threads/watched.h"
#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/run/defaults.h"
#include "tool/run/plugin/name.h"
#include "tool/run/shims.h"
#include "tool/threads/prove.h"

#include <stdlib.h>

bool wants_per_thread(void)
{
    return is_under_run() && *variable(PER_THREAD);
}

bool can_count_per_thread(void)
{
#ifdef PRF_HAS_PER_THREAD
    return true;
#else
    return false;
#endif
}

void add_per_thread(struct list *words, bool is_static, const char *to_driver,
                    const char *to_linker)
{
#define NAME(name, rule) #name,
    static const char *const watched[] = {PRF_WATCHED(NAME)};
    if (!wants_per_thread() || !can_count_per_thread())
        return;
    char *const object =
        installed_path(is_static ? "libprofile/threads_static.o" : "libprofile/threads.o");
    list_add(words, "%s%s", to_driver, object);
    char *const archive = installed_path("libprofile/threads.a");
    list_add(words, "%s%s", to_driver, archive);
    for (size_t i = 0; is_static && i < PRF_LENGTH(watched); i++) {
        list_add(words, "%s--wrap=%s", to_linker, watched[i]);
        list_add(words, "%s--undefined=%s", to_linker, watched[i]);
    }
    list_add(words, "%s--eh-frame-hdr", to_linker);
    free(archive);
    free(object);
}

void fill_in_proof(const char *binary)
{
    struct prf_span bytes;
    struct elf elf;
    if (!wants_per_thread() || !is_regular(binary) || map_file(binary, &bytes))
        return;
    const uint8_t *const place = elf_open(&elf, bytes) ? NULL : find_proof(&elf);
    if (place) {
        const struct prf_proof proof = make_proof(&elf);
        write_into_binary(binary, place - bytes.data, &proof, sizeof proof);
    }
    unmap_file(bytes);
}
