/* A file that opts out of `run --coverage` gets this -fprofile-list. Its object records the name,
 * so that a report does not take it for one that lost its instrumentation. */
#ifndef PRF_TOOL_COMMON_OPT_OUT_H
#define PRF_TOOL_COMMON_OPT_OUT_H

#define OPT_OUT_LIST "nothing.list"

#endif
