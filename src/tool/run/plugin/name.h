#ifndef PRF_TOOL_RUN_PLUGIN_NAME_H
#define PRF_TOOL_RUN_PLUGIN_NAME_H

#define PRF_PLUGIN_NAME "libprofile_spare.so"

#endif
