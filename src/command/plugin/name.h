#ifndef PRF_COMMAND_PLUGIN_NAME_H
#define PRF_COMMAND_PLUGIN_NAME_H

#define PRF_PLUGIN_NAME "libprofile_spare.so"

#endif
