#include "engine/training/batch_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <fstream>
#include <mutex>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "engine/network/rewrite.hpp"

namespace deepassay::engine {
namespace {

/// An activation takes a float, and half as much again for gradients and padded copies.
constexpr std::size_t bytes_per_value = 6;

/// Returns the machine's memory, or the container's limit if that is less.
std::size_t usable_memory() {
  const auto physical = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::size_t limit = 0;
  std::ifstream("/sys/fs/cgroup/memory.max") >> limit;
  return limit > 0 ? std::min(limit, physical) : physical;
}

struct Reservations {
  std::size_t memory = usable_memory();
  std::size_t taken = 0;
  std::mutex mutex;
  std::condition_variable released;
};

Reservations& reservations() {
  static Reservations all;
  return all;
}

}  // namespace

std::size_t whole_batch_row_values(const Graph& graph) {
  if (std::ranges::none_of(graph.layers, &Layer::uses_batch_statistics)) return 0;
  const Graph running = pool_before_relu(needed_for_first_output(graph));
  std::size_t values = 0;
  for (const GraphInput& input : running.inputs) values += element_count(input.shape);
  for (const auto& [context, plan] : plan_graph(running)) {
    values += element_count(plan.output);
    for (const Shape& further : plan.further_outputs) values += element_count(further);
  }
  return values;
}

BatchMemory::BatchMemory(std::size_t rows, std::size_t values_per_row) {
  if (rows * values_per_row <= small_batch_values) return;
  Reservations& all = reservations();
  const std::size_t bytes = rows * values_per_row * bytes_per_value;
  if (bytes > all.memory) {
    throw InputError(
        "batch normalisation needs all {} rows of a batch at once, which takes about {} of the {} "
        "of memory; lower 'batch_size', or use a larger machine",
        rows, format_bytes(static_cast<double>(bytes)),
        format_bytes(static_cast<double>(all.memory)));
  }
  // Batches get half of the memory. The rest is for data, weights and other programs.
  const auto has_room = [&] { return all.taken == 0 || all.taken + bytes <= all.memory / 2; };
  std::unique_lock lock(all.mutex);
  // The wait ends every 100 ms, so that an interrupt is noticed promptly.
  while (!all.released.wait_for(lock, std::chrono::milliseconds(100), has_room))
    throw_if_interrupted();
  bytes_ = bytes;
  all.taken += bytes;
}

BatchMemory::~BatchMemory() {
  if (bytes_ == 0) return;
  Reservations& all = reservations();
  const std::scoped_lock lock(all.mutex);
  all.taken -= bytes_;
  all.released.notify_all();
}

}  // namespace deepassay::engine
