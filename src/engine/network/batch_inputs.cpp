#include "engine/network/batch_inputs.hpp"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <mutex>

namespace deepassay::engine {
namespace {

/// The rest of the GPU's memory is left for activations and weights.
constexpr std::size_t most_resident_bytes = std::size_t{4} << 30U;
/// A set is uploaded in pieces of 64 MB, so that the host never holds all of it as floats.
constexpr std::size_t values_per_upload = std::size_t{16} << 20U;

std::int64_t count_rows(std::span<const Rows> lists) {
  std::int64_t count = 0;
  for (const Rows& rows : lists) count += std::ssize(rows.positions);
  return count;
}

Tensor upload(const Input& input, const Device& device) {
  const std::size_t size = input.sample_size();
  const auto width = static_cast<std::int64_t>(size);
  Tensor all = to_device(host_tensor({0}), device)
                   .new_empty({static_cast<std::int64_t>(input.rows()), width});
  const std::size_t at_once = std::max<std::size_t>(1, values_per_upload / size);
  for (std::size_t first = 0; first < input.rows(); first += at_once) {
    const std::size_t count = std::min(at_once, input.rows() - first);
    const Tensor part = host_tensor({static_cast<std::int64_t>(count), width});
    for (std::size_t row = 0; row < count; ++row)
      input.read(first + row, floats_of(part).subspan(row * size, size));
    all.narrow(0, static_cast<std::int64_t>(first), part.size(0)).copy_(part);
  }
  return all;
}

class ResidentInputs {
 public:
  /// Returns the device's copy of an input, or an undefined tensor if there is no room for it.
  Tensor of(const std::shared_ptr<const Dataset>& data, std::size_t input, const Device& device) {
    const int gpu = device.cuda ? device.index : -1;
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [](const ResidentInput& entry) { return entry.data.expired(); });
    const Input& source = data->inputs()[input];
    std::size_t bytes = source.rows() * source.sample_size() * sizeof(float);
    for (const ResidentInput& entry : entries_) {
      if (entry.gpu != gpu) continue;
      if (entry.input == &source) return entry.values;
      bytes += entry.values.nbytes();
    }
    if (bytes > most_resident_bytes) return {};
    return entries_.emplace_back(ResidentInput{data, &source, gpu, upload(source, device)}).values;
  }

 private:
  struct ResidentInput {
    std::weak_ptr<const Dataset> data;
    const Input* input;
    int gpu;
    Tensor values;
  };

  std::mutex mutex_;
  std::vector<ResidentInput> entries_;
};

/// Returns an undefined tensor if the rows must come from the host.
Tensor pick_resident(std::span<const Rows> lists, std::size_t input, const Device& device) {
  // The cache is never destroyed, because CUDA may have shut down when the process exits.
  static auto* const resident = new ResidentInputs;
  const auto is_as_stored = [&](const Rows& rows) {
    return rows.data.data == lists[0].data.data &&
           (input > 0 || (rows.data.noise.empty() && !(rows.data.augmentation && rows.draws)));
  };
  if (!device.uses_gpu_path() || !std::ranges::all_of(lists, is_as_stored)) return {};
  const Tensor all = resident->of(lists[0].data.data, input, device);
  if (!all.defined()) return {};
  const Tensor numbers = at::empty({count_rows(lists)}, at::kLong);
  auto* number = numbers.data_ptr<std::int64_t>();
  for (const Rows& rows : lists) {
    for (const std::size_t position : rows.positions)
      *number++ = static_cast<std::int64_t>(rows.data.rows[position]);
  }
  return all.index_select(0, send_to_device(numbers, device));
}

}  // namespace

Tensor input_tensor(std::span<const Rows> lists, std::size_t input, Shape sample,
                    const Device& device) {
  const std::size_t size = element_count(sample);
  sample.insert(sample.begin(), count_rows(lists));
  if (const Tensor picked = pick_resident(lists, input, device); picked.defined())
    return picked.view(sample);
  const Tensor batch = host_tensor(sample);
  std::span<float> left = floats_of(batch);
  for (const auto& [data, positions, draws] : lists) {
    data.gather(input, positions, left, draws);
    left = left.subspan(positions.size() * size);
  }
  return send_to_device(batch, device);
}

Tensor target_tensor(std::span<const Rows> lists, const Task& task, const Device& device) {
  const std::size_t width = task.is_segmentation() ? task.masks.pixels() : task.outputs;
  const Tensor targets = host_tensor({count_rows(lists), static_cast<std::int64_t>(width)});
  std::span<float> left = floats_of(targets);
  for (const auto& [data, positions, draws] : lists) {
    for (const std::size_t position : positions) {
      const std::span<float> row = left.first(width);
      const std::span<const float> target = data.target(position);
      if (target.size() == row.size()) {
        data.read_target(position, row, draws);
      } else {
        std::ranges::fill(row, 0.0F);
        row[static_cast<std::size_t>(target[0])] = 1;
      }
      left = left.subspan(width);
    }
  }
  return send_to_device(targets, device);
}

}  // namespace deepassay::engine
