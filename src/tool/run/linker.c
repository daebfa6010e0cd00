/* The shim for ld and its kin. Which linker it stands for depends on the compiler's release, its
 * target and its flags, so the compiler is asked. */
#include "tool/run/shims.h"

#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/run/arguments.h"
#include "tool/run/defaults.h"
#include "tool/run/link_inputs.h"
#include "tool/run/link_line.h"
#include "tool/run/per_thread.h"
#include "tool/run/supervise.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NULL unless the job names a real linker. A wrapper for offloading is told of the one to run. */
static char *linker_of(const char *job)
{
    static const char wrapped[] = "--linker-path=";
    struct list words = {0};
    parse_arguments(&words, job);
    const char *name = words.count ? words.items[0] : "";
    for (size_t i = 1; i < words.count; i++)
        if (starts_with(words.items[i], wrapped))
            name = words.items[i] + strlen(wrapped);
    char *const linker = !strchr(name, '/') ? find_program(name)
                         : is_program(name) && !is_same_file(name, THIS_PROGRAM) ? text("%s", name)
                                                                                 : NULL;
    list_free(&words);
    return linker;
}

/* Other jobs may follow the link, such as wasm-opt and dsymutil. Ours is the one that has most of
 * our first arguments. Each job is an indented line. */
static const char *find_our_job(const struct list *answer, const struct list *line)
{
    enum { ENOUGH = 32 };
    const char *best = "";
    size_t most = 0;
    for (size_t n = 0; n < answer->count; n++) {
        const char *const job = answer->items[n];
        if (!starts_with(job, " \"") || strstr(job, "\" \"-cc1"))
            continue;
        struct list words = {0};
        size_t shared = 0;
        parse_arguments(&words, job);
        for (size_t i = 0; i < line->count && i < ENOUGH; i++)
            shared += list_has(&words, line->items[i]);
        list_free(&words);
        if (shared >= most) {
            most = shared;
            best = job;
        }
    }
    return best;
}

/* A build that is trying flags must hear what clang would have said without `run`. */
static void pass_on_complaints(const struct list *answer)
{
    bool refused = false;
    for (size_t i = 0; i < answer->count; i++) {
        const char *const said = answer->items[i];
        const bool is_absent = strstr(said, "invalid linker name") != NULL;
        const bool was_silenced =
            current_mode() != AS_IT_IS && strstr(said, "-Wunused-command-line-argument]");
        if (*said == ' ' || (!is_absent && !was_silenced))
            continue;
        fprintf(stderr, "%s\n", said);
        refused |= is_absent || strstr(said, "[-Werror");
    }
    if (refused)
        exit(EXIT_FAILURE);
}

/* A new string, which is empty if it is not known. */
static char *program_of(pid_t process)
{
    char *const link = text("/proc/%ld/exe", (long)process);
    char *const program = realpath(link, NULL);
    free(link);
    return program ? program : text("%s", "");
}

static pid_t parent_of(pid_t process)
{
    static const char mark[] = "\nPPid:";
    char *const path = text("/proc/%ld/status", (long)process);
    struct buffer status = {0};
    const char *const place = read_file(path, &status) ? NULL : strstr((char *)status.data, mark);
    const pid_t parent = place ? (pid_t)strtol(place + strlen(mark), NULL, 10) : 0;
    free(status.data);
    free(path);
    return parent;
}

/* The clang that wants this link, or zero. Its linker wrapper is no driver: given -###, that would
 * run the linker, which is us, again. */
static pid_t find_clang(pid_t caller)
{
    char *program = program_of(caller);
    if (strstr(base_name(program), "-wrapper") || strstr(base_name(program), "-linker")) {
        free(program);
        caller = parent_of(caller);
        program = program_of(caller);
    }
    const bool is_clang = strstr(base_name(program), "clang") != NULL;
    free(program);
    return is_clang ? caller : 0;
}

/* With -###, clang prints its release and its jobs, and runs none. */
static char *ask_clang(pid_t clang, const struct list *line, uint32_t *release)
{
    struct list given = arguments_of(clang), words = {0}, lines = {0};
    if (!given.count)
        return NULL;
    list_add(&words, "%s", given.items[0]);
    list_add(&words, "-###");
    list_add_all(&words, given.items + 1);
    char *const program = program_of(clang);
    char *const answer = ask_program(program, words.items);
    *release = take_clang_release(&(struct prf_span){(uint8_t *)answer, strlen(answer)});
    list_add_split(&lines, answer, "\n");
    pass_on_complaints(&lines);
    char *const linker = linker_of(find_our_job(&lines, line));
    list_free(&lines);
    list_free(&words);
    list_free(&given);
    free(answer);
    free(program);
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

void act_as_linker(char **words)
{
    const char *const name = base_name(words[0]);
    const pid_t clang = find_clang(getppid());
    const bool by_gcc = !clang && *variable("COLLECT_GCC");
    struct list line = {0}, command = {0};
    const bool was_packed = expand_arguments(&line, words + 1);
    uint32_t release = 0;
    hide_linker_shims();
    char *linker = clang ? ask_clang(clang, &line, &release) : by_gcc ? ask_gcc(name) : NULL;
    if (!linker && !(linker = find_program(name)))
        fail("there is no linker %s on PATH", name);
    list_add(&command, "%s", linker);
    free(linker);

    struct link_edit edit = {0};
    if (is_under_run() && line.count)
        edit = edit_link_line(&line, by_gcc, release);
    if (!edit.line.count)
        list_add_all(&command, words + 1);
    else
        add_arguments(&command, &edit.line, was_packed);
    if (!edit.binary)
        become(command.items);
    run_tool(command.items);
    fill_in_defaults(edit.binary, edit.llvm_major);
    fill_in_proof(edit.binary);
    list_free(&edit.line);
    list_free(&command);
    list_free(&line);
    exit(EXIT_SUCCESS);
}
