/* Refusing a profile for `run --pgo-use` before a build is spent on it. These fail, and say why. */
#ifndef PRF_TOOL_RUN_PGO_USE_H
#define PRF_TOOL_RUN_PGO_USE_H

/* Returns the file's real path, as a new string. The compilers that `command` or the environment
 * name are tried on it. */
char *check_profile_to_use(const char *path, char *const *command);

/* rustc only warns of a profile that it cannot read, and builds without it. */
void try_profile_on_rustc(const char *rustc, const char *path);

#endif
