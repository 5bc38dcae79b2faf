#include "project/program/gpu_share.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <ranges>

#include "core/interrupt.hpp"
#include "core/process/tool.hpp"
#include "project/program/variables.hpp"

namespace deepassay {
namespace {

constexpr double mebibyte = 1024 * 1024;
/// A mutant may have larger batches or layers than the original.
constexpr double gpu_margin = 1.5;
/// The frameworks do not count the CUDA context and the libraries' kernels, which take about this.
constexpr double cuda_context_bytes = 768 * mebibyte;

struct SharedGpu {
  /// This is its name in CUDA_VISIBLE_DEVICES.
  std::string visible;
  std::string uuid;
  std::string model;
  /// This is read once, before our jobs use any. It is 0 if unknown, so that jobs take turns.
  double free_bytes = 0;
};

Names comma_separated(std::string_view text) {
  Names parts;
  for (const auto part : std::views::split(text, ','))
    parts.emplace_back(trim(std::string_view(part.begin(), part.end())));
  return parts;
}

std::vector<SharedGpu> query_gpus() {
  std::vector<SharedGpu> gpus;
  if (find_executable("nvidia-smi", ".")) {
    const ToolResult listed = run_tool(
        {"nvidia-smi", "--query-gpu=uuid,name,memory.free", "--format=csv,noheader,nounits"}, "",
        60);
    for (const auto line : std::views::split(listed.output, '\n')) {
      const Names fields = comma_separated({line.begin(), line.end()});
      if (!listed.succeeded || fields.size() != 3) continue;
      std::int64_t free = 0;
      std::from_chars(fields[2].data(), fields[2].data() + fields[2].size(), free);
      gpus.push_back({fields[0], fields[0], fields[1], static_cast<double>(free) * mebibyte});
    }
  }
  if (gpus.empty() && exists(Path("/dev/nvidiactl"))) gpus.push_back({"0", "0"});
  return gpus;
}

/// Returns the GPUs that a value of CUDA_VISIBLE_DEVICES shows, by numbers or starts of UUIDs.
std::vector<SharedGpu> visible_gpus(const std::optional<std::string>& visible) {
  static const std::vector<SharedGpu> all = query_gpus();
  if (!visible || all.empty()) return all;
  std::vector<SharedGpu> gpus;
  for (const std::string& name : comma_separated(*visible)) {
    std::size_t index = 0;
    while (index < all.size() && name != std::to_string(index) &&
           !(name.starts_with("GPU-") && all[index].uuid.starts_with(name)))
      ++index;
    // CUDA ignores all from the first name that is not valid, such as -1.
    if (index == all.size() && !name.starts_with("MIG-")) break;
    gpus.push_back(index < all.size() ? all[index] : SharedGpu{.uuid = name});
    gpus.back().visible = name;
  }
  return gpus;
}

struct GpuNeed {
  double bytes = 0;
  /// A job takes any one of these, or all of them if the script chooses its GPUs itself.
  std::vector<SharedGpu> gpus;
  bool takes_all = false;
};

GpuNeed gpu_need(const Program& program) {
  const Json seen = program.description.value("gpu", Json());
  if (seen.is_null()) return {};
  constexpr const char* variable = "CUDA_VISIBLE_DEVICES";
  std::optional<std::string> visible;
  if (std::ranges::count(variable_names(), variable) > 0) visible = environment_value(variable);
  if (program.environment.contains(variable)) visible = program.environment.at(variable);
  if (!seen.at("visible").is_null()) visible = seen.at("visible").get<std::string>();
  const auto used = seen.at("devices").get<std::vector<std::size_t>>();
  GpuNeed need{.bytes = (gpu_margin * seen.at("bytes").get<double>()) + cuda_context_bytes,
               .takes_all = !seen.at("visible").is_null() || used != std::vector<std::size_t>{0}};
  const std::vector<SharedGpu> gpus = visible_gpus(visible);
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    // Another model of GPU gives other bits, and a result must not depend on where it was made.
    if (need.takes_all ? std::ranges::count(used, i) > 0 : gpus[i].model == gpus[0].model)
      need.gpus.push_back(gpus[i]);
  }
  return need;
}

/// What our running jobs hold of each GPU, by its UUID.
struct GpuLedger {
  struct Entry {
    int jobs = 0;
    double bytes = 0;
  };
  std::mutex mutex;
  std::condition_variable changed;
  std::map<std::string, Entry> entries;

  double room_on(const SharedGpu& gpu) { return gpu.free_bytes - entries[gpu.uuid].bytes; }
};

GpuLedger& gpu_ledger() {
  static GpuLedger ledger;
  return ledger;
}

}  // namespace

GpuShare::GpuShare(const Program& program, Kind kind) {
  GpuNeed need = gpu_need(program);
  if (need.gpus.empty()) return;
  GpuLedger& ledger = gpu_ledger();
  std::unique_lock lock(ledger.mutex);
  // More than any GPU has keeps all others off it.
  constexpr double whole_gpu = 1e15;
  const double bytes = kind == Kind::alone ? whole_gpu : std::ceil(need.bytes);
  const auto fits = [&](const SharedGpu& gpu) {
    // An idle GPU takes a job in any case, unless another program has filled it and there is a
    // better one.
    const double most = std::ranges::max(need.gpus, {}, &SharedGpu::free_bytes).free_bytes;
    const bool is_worth_trying = need.takes_all || gpu.free_bytes >= std::min(need.bytes, most);
    return kind == Kind::uncounted || ledger.room_on(gpu) >= bytes ||
           (ledger.entries[gpu.uuid].jobs == 0 && is_worth_trying);
  };
  while (!(need.takes_all ? std::ranges::all_of(need.gpus, fits)
                          : std::ranges::any_of(need.gpus, fits))) {
    // The time only paces the check for a stop request.
    ledger.changed.wait_for(lock, std::chrono::milliseconds(100));
    throw_if_interrupted();
  }
  if (!need.takes_all) {
    const SharedGpu best = std::ranges::max(need.gpus, {}, [&](const SharedGpu& gpu) {
      return std::pair(fits(gpu), ledger.room_on(gpu));
    });
    need.gpus = {best};
    visible_ = best.visible;
  }
  if (kind == Kind::uncounted) return;
  bytes_ = bytes;
  for (const SharedGpu& gpu : need.gpus) {
    held_.push_back(gpu.uuid);
    ++ledger.entries[gpu.uuid].jobs;
    ledger.entries[gpu.uuid].bytes += bytes_;
  }
}

GpuShare::~GpuShare() {
  GpuLedger& ledger = gpu_ledger();
  const std::scoped_lock lock(ledger.mutex);
  for (const std::string& uuid : held_) {
    --ledger.entries[uuid].jobs;
    ledger.entries[uuid].bytes -= bytes_;
  }
  ledger.changed.notify_all();
}

std::optional<int> gpu_capacity(const Program& program) {
  const GpuNeed need = gpu_need(program);
  if (need.gpus.empty()) return std::nullopt;
  int sum = 0;
  int least = std::numeric_limits<int>::max();
  for (const SharedGpu& gpu : need.gpus) {
    const auto jobs = static_cast<int>(gpu.free_bytes / need.bytes);
    sum += jobs;
    least = std::min(least, jobs);
  }
  return std::max(1, need.takes_all ? least : sum);
}

bool ran_out_of_gpu_memory(std::string_view output) {
  constexpr std::array signs{"CUDA out of memory",        "CUDA error: out of memory",
                             "CUDA_ERROR_OUT_OF_MEMORY",  "CUBLAS_STATUS_ALLOC_FAILED",
                             "CUDNN_STATUS_ALLOC_FAILED", "ResourceExhaustedError",
                             "RESOURCE_EXHAUSTED"};
  return std::ranges::any_of(
      signs, [&](const char* sign) { return output.find(sign) != std::string_view::npos; });
}

}  // namespace deepassay
