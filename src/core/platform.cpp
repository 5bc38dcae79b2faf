#include "core/platform.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include "core/text.hpp"

namespace deepassay {

int widest_vector_bits() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) return 512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 256;
#endif
  return 128;
}

int usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

const std::string& cpu_type() {
  static const std::string type = [] {
    std::ifstream info("/proc/cpuinfo");
    Names facts;
    for (std::string line; std::getline(info, line) && !line.empty();) {
      if (line.starts_with("cpu family") || line.starts_with("model")) {
        facts.emplace_back(trim(std::string_view(line).substr(line.find(':') + 1)));
      }
    }
    if (facts.size() != 3) return std::string("unknown");
    return facts[2] + " (family " + facts[0] + ", model " + facts[1] + ")";
  }();
  return type;
}

Path executable_path() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

bool stderr_is_terminal() { return isatty(STDERR_FILENO) == 1; }

#ifdef __x86_64__
FlushSubnormals::FlushSubnormals() : previous_(_mm_getcsr()) {
  _mm_setcsr(previous_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}
FlushSubnormals::~FlushSubnormals() { _mm_setcsr(previous_); }
#else
FlushSubnormals::FlushSubnormals() = default;
FlushSubnormals::~FlushSubnormals() = default;
#endif

}  // namespace deepassay
