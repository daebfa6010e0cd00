/* What a build system compiles to try the compiler is no part of the project. */
#ifndef PRF_TOOL_RUN_TRIAL_H
#define PRF_TOOL_RUN_TRIAL_H

#include "tool/common/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Whether a source or an output is of a trial by configure, CMake, Meson, SCons or Waf. */
static inline bool is_trial(const char *path)
{
    static const char *const folders[] = {"/CMakeScratch/", "/CMakeTmp/", "/meson-private/",
                                          "/.sconf_temp/", "/.conf_check_"};
    const char *const name = base_name(path);
    bool found =
        equal(name, "conftest") || starts_with(name, "conftest.") || starts_with(name, "cmTC_");
    char *const here = getcwd(NULL, 0);
    char *const whole = text("%s/%s", here && *path != '/' ? here : "", path);
    for (size_t i = 0; i < PRF_LENGTH(folders); i++)
        found |= strstr(whole, folders[i]) != NULL;
    free(whole);
    free(here);
    return found;
}

#endif
