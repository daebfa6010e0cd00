/* Tells the runtime which clang built this module. Coverage builds by clang 11, 12 and 18 need it
 * when their .comment section is stripped. Include it in one instrumented file, or in all. */
#ifndef LIBPROFILE_HINT_H
#define LIBPROFILE_HINT_H

/* Apple's clang has version numbers of its own. */
#if defined(__clang__) && !defined(__apple_build_version__) && !defined(__ASSEMBLER__)
#ifdef __cplusplus
extern "C" {
#endif
#ifdef _WIN32
extern const unsigned libprofile_llvm_major;
__attribute__((selectany, used)) const unsigned libprofile_llvm_major = __clang_major__;
#else
extern const unsigned libprofile_llvm_major __attribute__((visibility("hidden")));
__attribute__((weak, used)) const unsigned libprofile_llvm_major = __clang_major__;
#endif
#ifdef __cplusplus
}
#endif
#endif

#endif
