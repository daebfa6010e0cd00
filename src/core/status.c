#include "core/binary.h"

const char *prf_status_text(enum libprofile_status status)
{
    static const char *const texts[] = {
        [LIBPROFILE_OK] = "success",
        [LIBPROFILE_UNKNOWN_VERSION] = "the raw version is not one of 5 to 11",
        [LIBPROFILE_MIXED_VERSIONS] = "the module mixes objects of different raw versions",
        [LIBPROFILE_CANNOT_CONVERT] = "that raw version cannot hold this kind of counter",
        [LIBPROFILE_NOT_A_PROFILE] = "the data is not a raw profile for this kind of processor",
        [LIBPROFILE_TRUNCATED] = "the profile is cut short",
        [LIBPROFILE_DAMAGED] = "the profile is damaged",
        [LIBPROFILE_OTHER_MODE] = "the profile has another kind of instrumentation",
        [LIBPROFILE_OTHER_MODULE] = "the profile is of another module",
        [LIBPROFILE_TEMPORAL] = "temporal profiles cannot be merged at run time",
        [LIBPROFILE_NO_ROOM] = "the buffer is too small",
        [LIBPROFILE_SINK_FAILED] = "the sink stopped the write",
    };
    return (size_t)status < PRF_LENGTH(texts) ? texts[status] : "unknown status";
}
