#pragma once

#include <string>

#include "core/files.hpp"

/// Compiles a function for AVX2 as well, and picks the version when the program starts.
#if defined(__x86_64__) && defined(__linux__) && !defined(__clang__)
#define DEEPASSAY_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else
#define DEEPASSAY_VECTORIZED
#endif

/// Compile a function, with all that it calls, for a processor with 256 or 512 vector bits.
#ifdef __x86_64__
#define DEEPASSAY_FOR_AVX2 __attribute__((target("avx2,fma"), flatten))
#define DEEPASSAY_FOR_AVX512 __attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl"), flatten))
#else
#define DEEPASSAY_FOR_AVX2
#define DEEPASSAY_FOR_AVX512
#endif

namespace deepassay {

/// Returns 128, 256 or 512. Code that is compiled with the two macros above needs 256 or 512.
int widest_vector_bits();

/// Returns the number of cores that this process may run on.
int usable_cores();

/// Returns the processor's model. Results are bit-for-bit repeatable only on the same model.
const std::string& cpu_type();

/// Returns an empty path if the system does not report it.
Path executable_path();

bool stderr_is_terminal();

/// Treats subnormal floats as zero on this thread within its scope, as they are many times slower.
class FlushSubnormals {
 public:
  FlushSubnormals();
  ~FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  [[maybe_unused]] unsigned previous_ = 0;
};

}  // namespace deepassay
