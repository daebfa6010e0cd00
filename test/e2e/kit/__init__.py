"""What the end-to-end tests share. Fixtures are in conftest.py.

config        where the checkout, the build and the tools are
commands      running programs
cache         builds that all workers share
compilers     each clang, its flags, and the runtimes to link with
programs      sources and one-source programs
outputs       profile names, the files they give, and the counts in them
puppet        one program that does what its arguments say
troupe        a family of processes and modules that a test drives step by step
model         what each destination should hold after such steps
sample        one program to compare with stock
gcov          programs built with --coverage, and their counts
cmake         installs of libprofile, and projects that use them
tool          the libprofile command, and what it writes
recipes       the recipes in the docs
ports         checks that every port's tests make
wasm          installs for WebAssembly, and a C++ program for both
darwin        the SDK, the linkers and installs for macOS
macho         a loader that runs Mach-O code on Linux
wine          Windows programs, and a wine to run them
rawfile       raw profiles, taken apart
seals         sealed pools, and damage to them
syscalls      system calls that are refused or disturbed
mounts        file systems and swap space for one test
environments  the file systems and missing features that the file layer is tested with
tiers         which cases are in the quick tier
"""
