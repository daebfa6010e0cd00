"""Stock's buffer calls in real programs."""

import pytest
from kit.commands import run
from kit.compilers import COVERAGE, DEBIAN_CLANGS, PGO, Clang, each_mode, each_runtime
from kit.programs import source

COMMON = """
#include <assert.h>
void target_a(void) {}
void target_b(void) {}
void via(void (*target)(void)) { target(); }
static void save(const char *buffer, size_t size) { write(creat("copy", 0644), buffer, size); }

/* Memory that ends where an unreadable page starts. */
static char *before_a_cliff(size_t size) {
    enum { ROOM = 1 << 20 };
    char *start = mmap(0, 2 * ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start + ROOM, ROOM, PROT_NONE);
    return start + ROOM - size;
}
"""


def execute(clang, text, *flags, runtime="static"):
    program = clang.link("app", source("main.c", COMMON + text), *flags, runtime=runtime)
    return run(program, env={"LLVM_PROFILE_FILE": "out/p.profraw"})


@each_mode
@each_runtime
def test_round_trip_at_every_alignment(clang, mode, runtime):
    execute(clang, """
        int main(void) {
            TIMES(7) via(target_a);
            TIMES(3) via(target_b);
            TIMES(8) {
                uint64_t size = __llvm_profile_get_size_for_buffer();
                char *buffer = before_a_cliff(size + i_);
                assert(!__llvm_profile_write_buffer(buffer));
                if (i_ == 1) save(buffer, size);
                assert(!__llvm_profile_check_compatibility(buffer, size));
                assert(!__llvm_profile_merge_from_buffer(buffer, size));
            }
        }""", *mode, runtime=runtime)
    for profile, factor in ((clang.read("copy"), 2), (clang.read(), 256)):
        assert profile["via"] == 10 * factor
        assert profile.values() == (
            {"target_a": 7 * factor, "target_b": 3 * factor} if mode == PGO else {})


@each_mode
@pytest.mark.parametrize("version", DEBIAN_CLANGS)
def test_buffers_pass_to_and_from_stock(version, mode):
    clang = Clang(version)
    code = clang.compile("main.o", *mode, source("main.c", COMMON + """
        int main(int argc, char **argv) {
            static _Alignas(8) char buffer[65536];
            TIMES(5) via(target_a);
            if (argc == 1) {
                uint64_t size = __llvm_profile_get_size_for_buffer();
                assert(!__llvm_profile_write_buffer(buffer));
                save(buffer, size);
                _exit(0);
            }
            size_t size = read(open("copy", O_RDONLY), buffer, sizeof buffer);
            assert(!__llvm_profile_check_compatibility(buffer, size));
            assert(!__llvm_profile_merge_from_buffer(buffer, size));
        }"""))
    stock, ours = (clang.link(r, *mode, code, runtime=r) for r in ("stock", "static"))
    for writer, merger in ((stock, ours), (ours, stock)):
        run(writer)
        run(merger, "merge", env={"LLVM_PROFILE_FILE": "out/p.profraw"})
        assert clang.read()["via"] == 10


@each_runtime
def test_a_librarys_buffer_fits_only_the_library(clang, runtime):
    library = clang.link("lib.so", *COVERAGE, "-shared", "-fPIC", source("lib.c", """
        void lib_work(void) {}
        size_t lib_fill(char *buffer) {
            size_t size = __llvm_profile_get_size_for_buffer();
            return __llvm_profile_write_buffer(buffer) ? 0 : size;
        }
        int lib_merge(char *buffer, size_t size) {
            return __llvm_profile_check_compatibility(buffer, size) ||
                   __llvm_profile_merge_from_buffer(buffer, size);
        }"""), runtime=runtime)
    execute(clang, """
        void lib_work(void);
        size_t lib_fill(char *);
        int lib_merge(char *, size_t);
        int main(void) {
            static char buffer[65536];
            TIMES(3) lib_work(), target_a();
            size_t size = lib_fill(buffer);
            assert(__llvm_profile_check_compatibility(buffer, size));
            assert(__llvm_profile_merge_from_buffer(buffer, size));
            assert(!lib_merge(buffer, size));
            size = __llvm_profile_get_size_for_buffer();
            assert(!__llvm_profile_write_buffer(buffer) && lib_merge(buffer, size));
        }""", *COVERAGE, library, runtime=runtime)
    assert (clang.read()["lib_work"], clang.read()["target_a"]) == (6, 3)


def test_values_that_arrive_after_the_size_call_do_not_overrun(clang):
    execute(clang, """
        static void *ask(void *size) { *(uint64_t *)size = __llvm_profile_get_size_for_buffer(); }
        int main(void) {
            TIMES(7) via(target_a);
            uint64_t size = __llvm_profile_get_size_for_buffer(), later;
            TIMES(3) via(target_b);
            pthread_t thread;
            pthread_create(&thread, NULL, ask, &later);
            pthread_join(thread, NULL);
            char *buffer = before_a_cliff(size);
            assert(later == size && !__llvm_profile_write_buffer(buffer));
            save(buffer, size);
        }""", *PGO, "-pthread")
    profile = clang.read("copy")
    assert (profile["via"], profile.values()) == (10, {"target_a": 7, "target_b": 3})


def test_a_reset_after_the_size_call_still_fills_the_buffer(clang):
    execute(clang, """
        int main(void) {
            TIMES(7) via(target_a), via(target_b);
            uint64_t size = __llvm_profile_get_size_for_buffer();
            __llvm_profile_reset_counters();
            via(target_b);
            char *buffer = memset(before_a_cliff(size), 'x', size);
            assert(!__llvm_profile_write_buffer(buffer));
            save(buffer, size);
        }""", *PGO)
    profile = clang.read("copy")
    assert (profile["via"], profile.values()["target_b"]) == (1, 1)
    assert not profile.values().get("target_a")


@each_mode
def test_cut_and_damaged_buffers(clang, mode):
    result = execute(clang, """
        static char good[65536], *cliff;
        __attribute__((no_profile_instrument_function))
        static int is_refused(size_t size, size_t at, uint64_t word) {
            static char before[65536];
            char *counters = __llvm_profile_begin_counters();
            size_t length = __llvm_profile_end_counters() - counters;
            char *buffer = memcpy(cliff - size, good, size);
            if (at < size) memcpy(buffer + at, &word, sizeof word);
            memcpy(before, counters, length);
            int refused = __llvm_profile_merge_from_buffer(buffer, size);
            assert(!refused == !__llvm_profile_check_compatibility(buffer, size));
            assert(!refused || !memcmp(before, counters, length));
            return refused;
        }
        int main(void) {
            via(target_a);
            size_t size;
            assert(!libprofile_write_buffer(good, sizeof good, &size));
            cliff = before_a_cliff(0);
            const uint64_t words[] = {0, 0x7ffffff8, 1ull << 40, -8ull};
            for (size_t at = 0; at + 8 <= size; at += 4)
                TIMES(4) is_refused(size, at, words[i_]);
            TIMES(size + 1) if (!is_refused(i_, -1, 0)) printf("%ld\\n", size - i_);
        }""", *mode)
    # Cut just before its value data, a buffer is what stock writes.
    assert len(result.stdout.split()) == (2 if mode == PGO else 1)
    assert result.stdout.split()[-1] == "0"


NO_LIBC = r"""
#include <libprofile/instr_prof.h>
#include <libprofile/libprofile.h>
#define PLAIN __attribute__((no_profile_instrument_function))
int __llvm_profile_runtime;
PLAIN void *memcpy(void *to, const void *from, size_t size) {
    while (size--) ((char *)to)[size] = ((const char *)from)[size];
    return to;
}
PLAIN void *memset(void *to, int byte, size_t size) {
    while (size--) ((char *)to)[size] = byte;
    return to;
}
PLAIN int memcmp(const void *a, const void *b, size_t size) {
    for (const unsigned char *x = a, *y = b; size--; x++, y++)
        if (*x != *y) return *x - *y;
    return 0;
}
static void system_call(long number, long a, const void *b, long c) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
}
void target(void) {}
void via(void (*function)(void)) { function(); }
__attribute__((force_align_arg_pointer)) void _start(void) {
    static char buffer[65536];
    enum { WRITE = 1, EXIT = 60 };
    via(target);
    __llvm_profile_reset_counters();
    for (int i = 0; i < 5; i++) via(target);
    size_t size = __llvm_profile_get_size_for_buffer();
    int failed = __llvm_profile_write_buffer(buffer) ||
                 __llvm_profile_check_compatibility(buffer, size) ||
                 __llvm_profile_merge_from_buffer(buffer, size) ||
                 libprofile_write_buffer(buffer, sizeof buffer, &size);
    system_call(WRITE, 1, buffer, size);
    system_call(EXIT, failed, 0, 0);
}
"""


@each_mode
@pytest.mark.parametrize("version", [13, 16, 22])
def test_no_libc(version, mode):
    clang = Clang(version)
    program = clang.link("app", *mode, "-ffreestanding", "-nostdlib", "-static",
                         source("main.c", NO_LIBC, prelude=False))
    with open("copy", "wb") as copy:
        copy.write(run(program, text=False).stdout)
    profile = clang.read("copy")
    assert (profile["via"], profile.values()) == (10, {"target": 10} if mode == PGO else {})
