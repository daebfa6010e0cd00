"""Correct programs stay correct under the sanitizers, and faulty ones keep their profiles."""

import pytest
from kit.commands import run, run_profiled
from kit.compilers import COVERAGE, PGO, each_runtime
from kit.gcov import build_gcov, gcov_calls
from kit.outputs import each_name, pad_counts, profiles
from kit.programs import WORK, build_main, cached_object, many_functions, megabytes_of_counters

each_sanitizer = pytest.mark.parametrize("sanitizer", ["memory", "address", "thread"])

# MSan checks what `write`, `fwrite` and `strlen` are given, and dead stack is poisoned.
HELPERS = """
void poison_stack(void) { volatile char spare[65536]; spare[0] = 0; }
int sink(void *file, const void *data, size_t size) { return fwrite(data, 1, size, file) != size; }
void save(const char *path, const void *data, size_t size) {
    if (write(creat(path, 0644), data, size) != size) abort();
}
"""
EVERY_WAY = """
    void (*volatile f)(void) = work;
    TIMES(5) f();
    all_pads();
    poison_stack();
    size_t size = __llvm_profile_get_size_for_buffer();
    char *buffer = malloc(size);
    if (__llvm_profile_write_buffer(buffer)) return 1;
    save("buffer.profraw", buffer, size);
    if (__llvm_profile_check_compatibility(buffer, size)) return 2;
    free(buffer);
    size_t exact;
    buffer = malloc(size);
    if (libprofile_write_buffer(buffer, size, &exact)) return 3;
    save("exact.profraw", buffer, exact);
    free(buffer);
    FILE *file = fopen("sink.profraw", "w");
    if (libprofile_stream(0, sink, file) || fclose(file)) return 4;
    poison_stack();
    const char *name = __llvm_profile_get_filename();
    printf("%s %s", name, __llvm_profile_get_path_prefix());
    free((void *)name);
    if (argc > 1) {
        __llvm_profile_set_file_object(file = fopen("object.profraw", "w+"), atoi(argv[1]));
        if (__llvm_profile_write_file()) return 5;
        __llvm_profile_set_file_object(NULL, 0);
        fclose(file);
    }
    if (__llvm_profile_write_file()) return 6;
    f();
    poison_stack();
"""


@each_sanitizer
@each_runtime
@each_name
def test_files_buffers_streams_and_names(clang, sanitizer, runtime, name):
    app = build_main(clang, EVERY_WAY, *PGO, f"-fsanitize={sanitizer}", runtime=runtime,
                     before=HELPERS + many_functions(300))
    for merge in [[], []] if "%c" in name else [[0], [1]]:
        result = run_profiled(name, app, *merge)
        assert (result.stdout, result.stderr) == (f"{profiles()[0]} out/", "")
        for way in "buffer", "exact", "sink", *["object"] * len(merge):
            profile = clang.read(f"{way}.profraw")
            assert (profile["work"], profile.values()) == (5, {"work": 5}), way
    runs, profile = 2 if "%m" in name else 1, clang.read()
    assert (profile["work"], profile.values()) == (6 * runs, {"work": 6 * runs})
    assert pad_counts(profile) == {runs}


@each_sanitizer
def test_gcov(clang, sanitizer):
    text = WORK + HELPERS + "int main(void) { work(); poison_stack(); }"
    app = build_gcov(clang, text, f"-fsanitize={sanitizer}")
    assert run(app).stderr + run(app).stderr == ""
    assert gcov_calls(clang)["work"] == 2


@each_name
def test_a_large_program_that_leaks_keeps_its_profile(clang, name):
    large = cached_object(clang, megabytes_of_counters() + many_functions(2100), *COVERAGE)
    app = build_main(clang, "all_wides(); TIMES(100) malloc(8);", *COVERAGE, "-fsanitize=address",
                     large, before="void all_wides(void);")
    assert "LeakSanitizer" in run_profiled(name, app, status=1,
                                           env={"ASAN_OPTIONS": "symbolize=0"}).stderr
    assert pad_counts(clang.read(), "wide") == {1}


@each_runtime
@each_name
def test_threads_that_write_at_once_are_no_race(clang, runtime, name):
    before = """void *writer(void *unused) {
        TIMES(20) {
            work();
            __llvm_profile_write_file();
            free((void *)__llvm_profile_get_filename());
        }
        return NULL;
    }"""
    body = """pthread_t threads[4];
        TIMES(4) pthread_create(&threads[i_], NULL, writer, NULL);
        TIMES(4) pthread_join(threads[i_], NULL);"""
    app = build_main(clang, body, *COVERAGE, "-fprofile-update=atomic", "-fsanitize=thread",
                     before=before, runtime=runtime)
    assert run_profiled(name, app).stderr == ""
    assert clang.read()["work"] == 80
