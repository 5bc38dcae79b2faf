#include "engine/kernels/sparse_conv.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "core/platform.hpp"
#include "engine/kernels/lanes.hpp"

namespace deepassay::engine {
namespace {

/// Vectors that are summed at once; their sums and offsets all stay in registers.
constexpr std::size_t group_size = 6;

/// A non-zero gradient, and where the values that it multiplies start.
struct Term {
  float factor;
  std::int32_t start;
};

/// A window's cells as vectors: each row of it is one run in the image. The last vector of a run
/// may reach past it, into lanes that the packed kernel holds as zeros.
struct Patch {
  std::int64_t run;
  std::int64_t padded_run;
  std::int64_t size;
  std::vector<std::int64_t> in_image;
  std::vector<std::int64_t> in_kernel;

  explicit Patch(const Window& window)
      : run(window.columns.size * window.channels),
        padded_run((run + lanes - 1) / lanes * lanes),
        size(window.rows.size * padded_run) {
    for (std::int64_t cell = 0; cell < size; cell += lanes) {
      in_image.push_back((cell / padded_run * window.columns.input * window.channels) +
                         (cell % padded_run));
      in_kernel.push_back(cell);
    }
  }

  /// Where an element of the kernel lies once each filter's patch is contiguous.
  std::size_t packed(std::int64_t index, std::int64_t filters) const {
    const std::int64_t cell = index / filters;
    return (index % filters * size) + (cell / run * padded_run) + (cell % run);
  }
};

/// target[to[v]] += the sum over terms of factor * source[start + from[v]], for each vector v.
template <std::size_t Vectors>
void add_products(std::span<const Term> terms, const float* source,
                  std::span<const std::int64_t> from, float* target, const std::int64_t* to) {
  if constexpr (Vectors > 1) {
    if (from.size() < Vectors) {
      add_products<Vectors - 1>(terms, source, from, target, to);
      return;
    }
  }
  std::array<Floats, Vectors> sums{};
  Floats values;
  for (const auto& [factor, start] : terms) {
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) {
      std::memcpy(&values, source + start + from[v], sizeof(values));
      sums[v] += values * factor;
    }
  }
#pragma GCC unroll 8
  for (std::size_t v = 0; v < Vectors; ++v) {
    std::memcpy(&values, target + to[v], sizeof(values));
    values += sums[v];
    std::memcpy(target + to[v], &values, sizeof(values));
  }
}

/// The non-zero entries of each line of a matrix.
class TermLists {
 public:
  explicit TermLists(std::size_t entries) : terms_(entries + 1) {}

  /// Entry k of line i is at values[i * line_step + k * entry_step], and starts at starts[k].
  void collect(const float* values, std::size_t lines, std::size_t line_step,
               std::size_t entry_step, std::span<const std::int32_t> starts) {
    ends_.assign(1, 0);
    Term* next = terms_.data();
    for (std::size_t line = 0; line < lines; ++line) {
      const float* value = values + (line * line_step);
      // Always written and only sometimes kept, as a branch here would often be mispredicted.
      for (const std::int32_t start : starts) {
        *next = {*value, start};
        next += *value != 0 ? 1 : 0;
        value += entry_step;
      }
      ends_.push_back(next - terms_.data());
    }
  }

  std::span<const Term> line(std::size_t index) const {
    return std::span(terms_).subspan(ends_[index], ends_[index + 1] - ends_[index]);
  }

 private:
  std::vector<Term> terms_;
  std::vector<std::size_t> ends_;
};

/// For each line, adds its terms' products with a patch of `source` to a patch of `target`.
void add_lines(const TermLists& lists, const float* source, std::span<const std::int64_t> from,
               float* target, std::span<const std::int64_t> to,
               std::span<const std::int32_t> target_starts) {
  for (std::size_t first = 0; first < from.size(); first += group_size) {
    for (std::size_t line = 0; line < target_starts.size(); ++line) {
      if (lists.line(line).empty()) continue;
      add_products<group_size>(lists.line(line), source, from.subspan(first),
                               target + target_starts[line], &to[first]);
    }
  }
}

/// Where the window of each output pixel starts in the image.
std::vector<std::int32_t> window_starts(const Window& window) {
  std::vector<std::int32_t> starts;
  for (std::int64_t row = 0; row < window.rows.output; ++row) {
    for (std::int64_t column = 0; column < window.columns.output; ++column) {
      const std::int64_t cell =
          (row * window.rows.stride * window.columns.input) + (column * window.columns.stride);
      starts.push_back(static_cast<std::int32_t>(cell * window.channels));
    }
  }
  return starts;
}

}  // namespace

DEEPASSAY_VECTORIZED
bool is_worth_sparse(const Window& window, std::int64_t filters,
                     std::span<const float> output_gradient) {
  // Each image passes over the whole kernel, which must stay in cache and be used often enough.
  if (Patch(window).size * filters > 100'000 || window.rows.output * window.columns.output < 32)
    return false;
  const auto zeros = std::count(output_gradient.begin(), output_gradient.end(), 0.0F);
  return 3 * zeros >= 2 * std::ssize(output_gradient);
}

DEEPASSAY_VECTORIZED
void sparse_conv_backward(const ConvBackward& task) {
  const Patch patch(task.window);
  const auto filters = static_cast<std::size_t>(task.filters);
  const std::vector<std::int32_t> pixel_starts = window_starts(task.window);
  const std::size_t pixels = pixel_starts.size();
  const std::size_t image_size =
      task.window.rows.input * task.window.columns.input * task.window.channels;
  std::vector<std::int32_t> filter_starts(filters);
  for (std::size_t i = 0; i < filters; ++i)
    filter_starts[i] = static_cast<std::int32_t>(i * patch.size);

  std::vector<float> kernel(filters * patch.size);
  for (std::int64_t i = 0; i < std::ssize(task.kernel); ++i)
    kernel[patch.packed(i, task.filters)] = task.kernel[i];
  std::vector<float> kernel_gradient(kernel.size());
  std::ranges::fill(task.bias_gradient, 0.0F);
  std::vector<float> image(image_size + lanes);  // With room for the vectors that overreach.
  TermLists lists(pixels * filters);

  for (std::size_t index = 0; index < task.images.size() / image_size; ++index) {
    const float* gradient = &task.output_gradient[index * pixels * filters];
    std::ranges::copy(task.images.subspan(index * image_size, image_size), image.begin());
    lists.collect(gradient, filters, 1, filters, pixel_starts);
    add_lines(lists, image.data(), patch.in_image, kernel_gradient.data(), patch.in_kernel,
              filter_starts);
    for (std::size_t filter = 0; filter < filters; ++filter) {
      float sum = 0;
      for (const Term& term : lists.line(filter)) sum += term.factor;
      task.bias_gradient[filter] += sum;
    }
    if (task.images_gradient.empty()) continue;
    std::ranges::fill(image, 0.0F);
    lists.collect(gradient, pixels, filters, 1, filter_starts);
    add_lines(lists, kernel.data(), patch.in_kernel, image.data(), patch.in_image, pixel_starts);
    std::copy_n(image.begin(), image_size, &task.images_gradient[index * image_size]);
  }
  for (std::int64_t i = 0; i < std::ssize(task.kernel); ++i) {
    task.kernel_gradient[i] = kernel_gradient[patch.packed(i, task.filters)];
  }
}

}  // namespace deepassay::engine
