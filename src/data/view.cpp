#include "data/view.hpp"

#include <algorithm>
#include <numeric>

#include "stats/describe.hpp"

namespace deepassay {
namespace {

void add_noise(const InputNoise& noise, std::size_t row, std::span<float> sample) {
  Random random(noise.stream.child(row));
  if (noise.column_deviations.empty()) {
    const std::vector<double> values(sample.begin(), sample.end());
    const float deviation =
        noise.relative_deviation * static_cast<float>(stats::population_deviation(values));
    for (float& value : sample) value += deviation * random.normal();
    return;
  }
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sample[i] += noise.relative_deviation * noise.column_deviations[i] * random.normal();
  }
}

/// Rows come in random order, so the processor cannot guess the next one's start.
void prefetch(std::string_view bytes) {
  // One page is requested in 64-byte cache lines; the hardware prefetcher follows from there.
  for (std::size_t at = 0; at < std::min<std::size_t>(bytes.size(), 4096); at += 64)
    __builtin_prefetch(&bytes[at], 0, 2);
}

/// This is called for all rows of a batch at once, so that their page lookups overlap.
void prefetch_ends(std::string_view bytes) {
  if (bytes.empty()) return;
  __builtin_prefetch(&bytes.front());
  __builtin_prefetch(&bytes.back());
}

Stream augmenting(Stream step, std::size_t position) {
  return step.child("augment").child(position);
}

}  // namespace

std::vector<std::size_t> index_range(std::size_t first, std::size_t end) {
  std::vector<std::size_t> indices(end - first);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

DataView DataView::of(std::shared_ptr<const Dataset> data) {
  DataView view{.rows = index_range(0, data->rows()), .targets = data->targets()};
  view.data = std::move(data);
  return view;
}

DataView DataView::of(std::shared_ptr<const Dataset> data, std::size_t first, std::size_t end) {
  return of(std::move(data)).select(index_range(first, end));
}

std::span<const float> DataView::target(std::size_t position) const {
  const std::size_t width = data->target_width();
  return std::span(targets).subspan(position * width, width);
}

DataView DataView::select(std::span<const std::size_t> positions) const {
  DataView view{.data = data, .noise = noise, .augmentation = augmentation};
  for (const std::size_t position : positions) {
    view.rows.push_back(rows[position]);
    for (const float value : target(position)) view.targets.push_back(value);
  }
  return view;
}

void DataView::gather(std::size_t input, std::span<const std::size_t> positions,
                      std::span<float> batch, std::optional<Stream> draws) const {
  const Input& source = data->inputs()[input];
  const std::size_t size = source.sample_size();
  for (const std::size_t position : positions) prefetch_ends(source.stored_bytes(rows[position]));
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const std::size_t row = rows[positions[i]];
    if (i + 1 < positions.size()) prefetch(source.stored_bytes(rows[positions[i + 1]]));
    const std::span<float> sample = batch.subspan(i * size, size);
    if (input == 0 && augmentation && draws) {
      source.read(row, sample, augmentation.get(), augmenting(*draws, positions[i]));
    } else {
      source.read(row, sample);
    }
    for (const InputNoise& layer : noise) {
      if (input == 0 && layer.rows[row]) add_noise(layer, row, sample);
    }
  }
}

void DataView::read_target(std::size_t position, std::span<float> out,
                           std::optional<Stream> draws) const {
  std::ranges::copy(target(position), out.begin());
  if (augmentation && draws) augmentation->apply(augmenting(*draws, position), 0, {}, out);
}

}  // namespace deepassay
