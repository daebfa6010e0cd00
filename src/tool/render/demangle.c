#include "tool/render/demangle.h"

#include "tool/common/programs.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_mangled(const char *name)
{
    if (!starts_with(name, "_Z") && !starts_with(name, "_R"))
        return false;
    while (isalnum((unsigned char)*name) || (*name && strchr("_.$", *name)))
        name++;
    return !*name;
}

/* Debian's LLVM has its release in each name. */
static char *find_demangler(void)
{
    enum { NEWEST = 30, OLDEST = 11 };
    char *found = find_program("llvm-cxxfilt");
    if (!found)
        found = find_program("c++filt");
    for (int release = NEWEST; !found && release >= OLDEST; release--) {
        char *const name = text("llvm-cxxfilt-%d", release);
        found = find_program(name);
        free(name);
    }
    return found;
}

void list_readable_names(const struct coverage *coverage, struct list *names)
{
    struct buffer question = {0}, answer = {0};
    struct list answers = {0};
    size_t asked = 0;
    for (size_t i = 0; i < coverage->file_count; i++)
        for (size_t j = 0; j < coverage->files[i].function_count; j++) {
            const char *const name = coverage->files[i].functions[j].name;
            list_add(names, "%s", name);
            if (!is_mangled(name))
                continue;
            buffer_add(&question, (struct prf_span){(uint8_t *)name, strlen(name)});
            *buffer_extend(&question, 1) = '\n';
            asked++;
        }
    char *const demangler = asked ? find_demangler() : NULL;
    if (demangler && filter_through((char *[]){demangler, NULL}, buffer_span(&question), &answer))
        list_add_split(&answers, (char *)answer.data, "\n");
    for (size_t i = 0, next = 0; answers.count == asked && next < asked; i++)
        if (is_mangled(names->items[i])) {
            free(names->items[i]);
            names->items[i] = text("%s", answers.items[next++]);
        }
    list_free(&answers);
    free(demangler);
    free(question.data);
    free(answer.data);
}
