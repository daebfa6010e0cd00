/* The shim for ld and its kin. Which linker it stands for depends on the compiler's release, its
 * target and its flags, so the compiler is asked. */
#include "tool/run/shims.h"

#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/run/arguments.h"
#include "tool/run/link_line.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NULL unless the answer is a real linker. */
static char *first_word_of(const char *line)
{
    struct list words = {0};
    parse_arguments(&words, line);
    const char *const name = words.count ? words.items[0] : "";
    char *const linker = !strchr(name, '/') ? find_program(name)
                         : is_program(name) && !is_same_file(name, THIS_PROGRAM) ? text("%s", name)
                                                                                 : NULL;
    list_free(&words);
    return linker;
}

/* With -###, clang prints its commands and runs none. Each is indented, and the link is last. */
static char *ask_clang(const char *clang)
{
    char *const path = text("/proc/%ld/cmdline", (long)getppid());
    struct buffer own = {0};
    struct list words = {0};
    const size_t size = read_file(path, &own) ? 0 : own.size;
    for (size_t at = 0; at < size; at += strlen((char *)own.data + at) + 1) {
        list_add(&words, "%s", own.data + at);
        if (!at)
            list_add(&words, "-###");
    }
    char *const answer = words.count ? ask_program(clang, words.items) : text("%s", "");
    /* Only the shim made it seem to be there. A build that is trying linkers must be told. */
    const char *const refusal = strstr(answer, "error: invalid linker name");
    if (refusal)
        fail("%.*s", (int)strcspn(refusal, "\n"), refusal);
    const char *last = "";
    for (const char *line = answer; (line = strstr(line, "\n \"")); line++)
        last = line;
    char *const linker = first_word_of(last);
    free(answer);
    list_free(&words);
    free(own.data);
    free(path);
    return linker;
}

static char *ask_gcc(const char *name)
{
    struct list words = {0};
    list_add(&words, "%s", variable("COLLECT_GCC"));
    list_add(&words, "-print-prog-name=%s", name);
    char *const answer = ask_program(words.items[0], words.items);
    answer[strcspn(answer, "\n")] = 0;
    char *const linker = strchr(answer, '/') && is_program(answer) ? text("%s", answer) : NULL;
    free(answer);
    list_free(&words);
    return linker;
}

/* The program that called us. */
static char *find_caller(void)
{
    char *const link = text("/proc/%ld/exe", (long)getppid());
    char *const caller = realpath(link, NULL);
    free(link);
    return caller ? caller : text("%s", "");
}

void act_as_linker(char **words)
{
    const char *const name = base_name(words[0]);
    char *const caller = find_caller();
    const bool by_clang = strstr(base_name(caller), "clang") != NULL;
    const bool by_gcc = !by_clang && *variable("COLLECT_GCC");
    hide_shims();
    char *linker = by_clang ? ask_clang(caller) : by_gcc ? ask_gcc(name) : NULL;
    free(caller);
    if (!linker && !(linker = find_program(name)))
        fail("there is no linker %s on PATH", name);

    struct list line = {0}, edited = {0}, command = {0};
    const bool was_packed = is_under_run() && expand_arguments(&line, words + 1);
    list_add(&command, "%s", linker);
    free(linker);
    if (!line.count || !edit_link_line(&line, by_gcc, &edited))
        list_add_all(&command, words + 1);
    else if (was_packed)
        list_add(&command, "%s", pack_arguments(&edited));
    else
        list_add_all(&command, edited.items);
    become(command.items);
}
