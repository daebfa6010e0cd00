"""A library gives its memory back at dlclose, and never takes it from code that still runs."""

from pathlib import Path

import pytest
from kit.commands import run_profiled
from kit.compilers import COVERAGE, PGO, Clang, each_runtime
from kit.outputs import LIVE, POOL
from kit.programs import build, cached_object, many_functions, many_sites

WEAK = "__attribute__((weak)) void shared(void) {}\n"
# With 20 targets at each site, the values outgrow the static memory.
PLUGIN = WEAK + many_functions(200) + many_sites(200) + """
void one_site(void (*f)(void)) { f(); }
void few(void) { shared(); TIMES(3) one_site(pads[i_]); }
void many(void) { few(); TIMES(20) all_sites(pads[i_]); }
size_t save(void *buffer, size_t size) {
    return libprofile_write_buffer(buffer, size, &size) ? 0 : size;
}
"""
ONLY_BUFFERS = '__attribute__((visibility("hidden"))) int __llvm_profile_runtime;'

KINDS = {  # the compiler of the second object, and the flags
    "weak": (22, COVERAGE),
    "weak-lto": (22, [*COVERAGE, "-flto"]),
    "mixed": (14, COVERAGE),
    "values": (22, PGO),
    "mixed-values": (14, PGO),
    "allocated-sites": (22, [*PGO, "-mllvm", "-vp-static-alloc=false"]),
}

# Prints by how many pages the address space grew in all loads but the first few.
RELOADER = """
static long pages(void) {
    char text[64] = "";
    const int file = open("/proc/self/statm", O_RDONLY);
    read(file, text, sizeof text - 1);
    close(file);
    return atol(text);
}
static void *idle(void *unused) { for (;;) pause(); }
int main(int argc, char **argv) {
    static char buffer[1 << 20];
    pthread_t thread;
    long before = 0;
    if (argc > 2) pthread_create(&thread, NULL, idle, NULL);
    TIMES(30) {
        if (i_ == 5) before = pages();
        void *plugin = dlopen("./plugin.so", RTLD_NOW);
        ((void (*)(void))dlsym(plugin, argv[1]))();
        if (!((size_t (*)(void *, size_t))dlsym(plugin, "save"))(buffer, sizeof buffer)) return 1;
        dlclose(plugin);
    }
    printf("%ld", pages() - before);
}
"""


def build_plugin(clang, kind, runtime, more=""):
    version, flags = KINDS[kind]
    other = cached_object(Clang(version), WEAK, *flags, "-fPIC", name="other.o")
    return build(clang, PLUGIN + more, *flags, "-fPIC", "-shared", other, "-fuse-ld=lld",
                 name="plugin.so", runtime=runtime)


def growth(clang, name, *arguments):
    result = run_profiled(name, build(clang, RELOADER, "-O1", runtime=[]), *arguments)
    assert result.stderr == ""
    return int(result.stdout)


@each_runtime
@pytest.mark.parametrize("kind", KINDS)
def test_reloading_takes_no_more_memory(clang, kind, runtime):
    build_plugin(clang, kind, runtime)
    for name in POOL, LIVE:
        assert growth(clang, name, "many") == 0
    assert clang.read()["shared"] == 60


@each_runtime
@pytest.mark.parametrize("kind", KINDS)
def test_nor_with_only_the_buffer_calls(clang, kind, runtime):
    build_plugin(clang, kind, runtime, ONLY_BUFFERS)
    assert growth(clang, POOL, "many") == 0
    assert not Path("out").exists()


@each_runtime
@pytest.mark.parametrize("kind", ["weak", "mixed", "values", "mixed-values"])
def test_nor_beside_another_thread_while_the_values_fit_the_static_memory(clang, kind, runtime):
    build_plugin(clang, kind, runtime)
    assert growth(clang, POOL, "few", "threads") == 0
    assert clang.read()["shared"] == 30


def run_with_a_late_destructor(clang, plugin, late, main):
    """`late` runs at exit, after all the plugin's destructors."""
    last = build(clang, """void (*at_last)(void);
        __attribute__((destructor)) static void last(void) { at_last(); }""",
                 "-shared", "-fPIC", name="last.so", runtime=[])
    host = build(clang, f"""
        extern void (*at_last)(void);
        void few(void), many(void);
        size_t save(void *, size_t);
        static char buffer[1 << 20];
        {late}
        int main(void) {{ at_last = late; {main} }}""", plugin, last, runtime=[])
    assert run_profiled(POOL, host).stderr == ""


@each_runtime
@pytest.mark.parametrize("more", ["", ONLY_BUFFERS], ids=["files", "buffers"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_later_destructor_can_still_count_and_save(clang, kind, more, runtime):
    run_with_a_late_destructor(clang, build_plugin(clang, kind, runtime, more), """
        static void late(void) {
            many();
            write(creat("late.profraw", 0644), buffer, save(buffer, sizeof buffer));
        }""", "many();")
    profile = clang.read("late.profraw")
    assert (profile["shared"], profile["pad0"], profile["pad19"]) == (2, 402, 400)
    # Its first target was seen while there was static memory.
    assert profile.values().get("pad0") == (402 if "-fprofile-generate" in KINDS[kind][1] else None)


@each_runtime
@pytest.mark.parametrize("more", ["", ONLY_BUFFERS], ids=["files", "buffers"])
@pytest.mark.parametrize("kind", ["weak", "values", "mixed-values"])
def test_threads_that_count_and_save_outlive_the_destructors(clang, kind, more, runtime):
    plugin = build_plugin(clang, kind, runtime, more + """
        /* Stops amid the records until the library's destructors are over. */
        static int hold(void *step, const void *data, size_t size) {
            static char copy[1 << 20];
            if (!*(_Atomic int *)step) for (*(_Atomic int *)step = 1; *(_Atomic int *)step != 2;) {}
            memcpy(copy, data, size);
            return 0;
        }
        void *stream(void *step) { return (void *)(long)libprofile_stream(0, hold, step); }""")
    for streams in 0, 1:
        run_with_a_late_destructor(clang, plugin, f"""
            void *stream(void *);
            static pthread_t counter, streamer;
            static _Atomic int rounds, step;
            static void *count(void *unused) {{ for (;; rounds++) many(); }}
            static void late(void) {{
                void *failed = NULL;
                step = 2;
                if ({streams}) pthread_join(streamer, &failed);
                for (const int until = rounds + 3; rounds < until;) {{}}
                if (failed) _exit(1);
            }}""", f"""
            pthread_create(&counter, NULL, count, NULL);
            if ({streams}) pthread_create(&streamer, NULL, stream, &step);
            while (!rounds || step != {streams}) {{}}""")
