/* What `run` and its plugin for clang must agree on. */
#ifndef PRF_TOOL_RUN_PLUGIN_NAME_H
#define PRF_TOOL_RUN_PLUGIN_NAME_H

#define PRF_PLUGIN_NAME "libprofile_spare.so"

/* Clang applies the edits in the first variable to its arguments, whoever calls it. */
#define EDITS "CCC_OVERRIDE_OPTIONS"
#define USERS_EDITS "LIBPROFILE_RUN_EDITS"
#define MODE "LIBPROFILE_RUN_MODE"
#define COVERAGE_MODE "coverage"
#define PER_THREAD "LIBPROFILE_RUN_PER_THREAD"

/* LLVM's options. The first is -fprofile-update=atomic, in a spelling that every release obeys. The
 * second merges two branches' increments into one through a register, which has to stay locked. */
#define ATOMIC_OPTION "-instrprof-atomic-counter-update-all"
#define SINK_OPTION "-sink-common-insts"

/* Assembly has no use for our flags, and only clang 14 and later can be silenced about some flags
 * alone. The edits end with this one, and then those that load the plugin. */
#define QUIET_EDIT " ^-Qunused-arguments"

#endif
