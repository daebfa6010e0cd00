/* LIBPROFILE_OPTIONS, and the warnings about it. Run it with -close_fd_mask=2 to hide those. */
#include "fuzz.h"

#include "os/features.h"
#include "process/process.h"

size_t make_seed(struct prf_span space, uint64_t *seed)
{
    static const char *const words[] = {"help:",
                                        "verbose=1,",
                                        "raw_version=v6 ",
                                        "live=off;",
                                        "scope=process",
                                        "sparse",
                                        "--keep = 'yes'",
                                        "atomic=",
                                        "dump_signal=",
                                        "SIGUSR1",
                                        "dump-signal=rtmax-2:",
                                        "rtmin+3",
                                        ":",
                                        "10",
                                        "raw_version=4294967302:"};
    return make_text_seed(space, seed, 0, words, PRF_LENGTH(words));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const text = new_string(data, size);
    struct prf_options options = {0};
    const size_t refused = prf_options_parse(&options, text, false);
    REQUIRE((options.help | options.verbose | options.live | options.whole_process |
             options.sparse | options.keep | options.atomic) <= 1);
    REQUIRE(!options.raw_version ||
            (options.raw_version >= OLDEST && options.raw_version <= NEWEST));
    REQUIRE(!options.dump_signal || prf_os_signal_is_usable((int)options.dump_signal));

    struct prf_options again = options;
    REQUIRE(prf_options_parse(&again, text, true) == refused);
    REQUIRE(memcmp(&again, &options, sizeof options) == 0);
    free(text);
    return 0;
}
