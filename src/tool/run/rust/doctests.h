/* Rust's doctests. rustdoc builds each with the rustc of its own toolchain, past the shim for that,
 * and deletes it once it has run. So cargo is given a shim for rustdoc, which instruments them and
 * names a second shim as their linker. That one adds the runtime, and keeps the mapping. */
#ifndef PRF_TOOL_RUN_RUST_DOCTESTS_H
#define PRF_TOOL_RUN_RUST_DOCTESTS_H

/* The second shim's name goes on with the real linker's, by which rustc chooses its arguments. */
#define DOCTEST_LINKER "doctest-"

/* For `run`: sets the environment. `tests` is the real path of the folder of --per-test, or "". */
void engage_rustdoc(const char *scratch, const char *tests);

_Noreturn void act_as_rustdoc(char **words);
_Noreturn void act_as_doctest_linker(char **words);

#endif
