#include "core/process/process.hpp"

#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "core/process/guard.hpp"

namespace deepassay {

Ending run_process(const Process& process) {
  const Guard guard(process);
  return guard.await(process, guard.socket()).ending;
}

std::optional<Path> find_executable(const std::string& name, const Path& folder) {
  const bool is_path = name.find('/') != std::string::npos;
  std::istringstream places(is_path ? "." : environment_value("PATH"));
  for (std::string place; std::getline(places, place, ':');) {
    Path path = absolute((is_path ? folder : Path(place)) / name).lexically_normal();
    std::error_code ignored;
    if (is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::map<std::string, std::string> repeatable_environment() {
  std::map<std::string, std::string> environment{{"PYTHONHASHSEED", "0"},
                                                 {"PYTHONUNBUFFERED", "1"},
                                                 {"PYTHONDONTWRITEBYTECODE", "1"},
                                                 {"MPLBACKEND", "agg"}};
  for (const char* threads : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                              "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"})
    environment.emplace(threads, "1");
  return environment;
}

std::string environment_value(const char* name) {
  const char* value =
      std::getenv(name);  // NOLINT(concurrency-mt-unsafe): set before threads start.
  return value != nullptr ? value : "";
}

}  // namespace deepassay
