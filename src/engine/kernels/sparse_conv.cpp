#include "engine/kernels/sparse_conv.hpp"

#include <algorithm>
#include <array>

#include "core/platform.hpp"

namespace deepassay::engine {
namespace {

using GradientTerm = SparseConvGradients::GradientTerm;
using Lines = SparseConvGradients::Lines;

/// Twelve sums leave four of AVX2's sixteen registers for the operands.
constexpr std::size_t most_vectors = 12;
/// Each row count is a separate unrolled instantiation, so this limit bounds the code size.
constexpr std::size_t most_rows = 6;

std::size_t whole_vectors(std::size_t floats) { return (floats + lanes - 1) / lanes * lanes; }

/// A patch is a block of a window's rows, in an image or in the packed kernel.
template <class T>
struct Patches {
  T* values;
  std::size_t row_step;

  Patches from(std::size_t row, std::size_t vector) const {
    return {values + (row * row_step) + (vector * lanes), row_step};
  }
};

struct Products {
  const Lines& lines;
  Patches<const float> source;
  Patches<float> target;
  /// The offset of each line's patch in the target.
  const Offsets& starts;
};

/// Adds each line's terms, times their patches of the source, to its patch of the target.
template <std::size_t Rows, std::size_t Across>
void add_lines(const Products& task) {
  for (std::size_t line = 0; line < task.starts.size(); ++line) {
    const std::span terms(&task.lines.terms[line * task.lines.room], task.lines.counts[line]);
    if (terms.empty()) continue;
    std::array<Floats, Rows * Across> sums;
#pragma GCC unroll 12
    for (Floats& sum : sums) sum = Floats{};
    Floats values;
    for (const auto& [factor, start] : terms) {
#pragma GCC unroll 12
      for (std::size_t v = 0; v < Rows * Across; ++v) {
        load(values, task.source.from(v / Across, v % Across).values + start);
        sums[v] += values * factor;
      }
    }
    const Patches<float> target{task.target.values + task.starts[line], task.target.row_step};
#pragma GCC unroll 12
    for (std::size_t v = 0; v < Rows * Across; ++v) {
      float* place = target.from(v / Across, v % Across).values;
      load(values, place);
      store(place, values + sums[v]);
    }
  }
}

template <std::size_t Rows, std::size_t Across>
void add_rows(const Products& task, std::size_t rows) {
  if constexpr (Rows > 1) {
    if (rows < Rows) {
      add_rows<Rows - 1, Across>(task, rows);
      return;
    }
  }
  add_lines<Rows, Across>(task);
}

template <std::size_t Across>
void add_columns(const Products& task, std::size_t rows, std::size_t across) {
  if constexpr (Across > 1) {
    if (across < Across) {
      add_columns<Across - 1>(task, rows, across);
      return;
    }
  }
  constexpr std::size_t at_once = std::min(most_rows, most_vectors / Across);
  for (std::size_t row = 0; row < rows; row += at_once) {
    add_rows<at_once, Across>(
        {task.lines, task.source.from(row, 0), task.target.from(row, 0), task.starts}, rows - row);
  }
}

DEEPASSAY_VECTORIZED
void add_products(const Products& task, std::size_t rows, std::size_t vectors) {
  for (std::size_t v = 0; v < vectors; v += most_vectors) {
    add_columns<most_vectors>(
        {task.lines, task.source.from(0, v), task.target.from(0, v), task.starts}, rows,
        vectors - v);
  }
}

void make_room(Lines& lines, std::size_t count, std::size_t room) {
  // An odd stride keeps the lists from all mapping to the same cache sets.
  lines.room = room | 1U;
  lines.terms.resize((count * lines.room) + 1);
  lines.counts.assign(count, 0);
}

}  // namespace

Offsets window_starts(const Window& window) {
  Offsets starts;
  for (std::int64_t row = 0; row < window.rows.output; ++row) {
    for (std::int64_t column = 0; column < window.columns.output; ++column) {
      const std::int64_t cell =
          (row * window.rows.stride * window.columns.input) + (column * window.columns.stride);
      starts.push_back(cell * window.channels);
    }
  }
  return starts;
}

bool SparseConvGradients::suits(const Window& window, std::int64_t filters) {
  const std::size_t patch = window.rows.size * whole_vectors(window.columns.size * window.channels);
  // 100,000 floats are 400 KB, the order of an L2 cache; 32 pixels per image repay reading them.
  return patch * filters <= 100'000 && window.rows.output * window.columns.output >= 32;
}

SparseConvGradients::SparseConvGradients(const Window& window, std::int64_t filters)
    : filters_(filters),
      kernel_rows_(window.rows.size),
      run_(window.columns.size * window.channels),
      padded_run_(whole_vectors(run_)),
      image_row_(window.columns.input * window.channels),
      image_size_(window.rows.input * image_row_),
      pixel_starts_(window_starts(window)),
      filter_starts_(evenly(filters_, kernel_rows_ * padded_run_)) {}

template <class Visit>
void SparseConvGradients::for_each_weight(const Visit& visit) const {
  std::size_t index = 0;
  for (std::size_t row = 0; row < kernel_rows_; ++row) {
    for (std::size_t cell = 0; cell < run_; ++cell) {
      for (const std::size_t start : filter_starts_)
        visit(index++, start + (row * padded_run_) + cell);
    }
  }
}

void SparseConvGradients::start(std::span<const float> kernel) {
  const std::size_t size = filters_ * kernel_rows_ * padded_run_;
  std::ranges::fill(kernel_sums_.sized(size), 0.0F);
  bias_sums_.assign(filters_, 0);
  if (kernel.empty()) return;
  const std::span<float> packed = kernel_.sized(size);
  for_each_weight([&](std::size_t index, std::size_t place) { packed[place] = kernel[index]; });
}

// At this stage each term's start holds its pixel number.
void SparseConvGradients::collect_by_filter(std::span<const float> values,
                                            std::span<const std::int32_t> pixels) {
  make_room(by_filter_, filters_, values.size() / filters_);
  for (std::size_t filter = 0; filter < filters_; ++filter) {
    GradientTerm* const first = &by_filter_.terms[filter * by_filter_.room];
    GradientTerm* next = first;
    // Each term is written but kept only if non-zero, as a branch would often be mispredicted.
    for (std::size_t at = filter; at < values.size(); at += filters_) {
      *next = {values[at], pixels[at]};
      next += values[at] != 0 ? 1 : 0;
    }
    by_filter_.counts[filter] = static_cast<std::uint32_t>(next - first);
  }
}

void SparseConvGradients::add_image(const float* image, std::span<const float> values,
                                    std::span<const std::int32_t> pixels, float* image_gradient) {
  collect_by_filter(values, pixels);
  const bool for_image = image_gradient != nullptr;
  if (for_image) make_room(by_pixel_, pixel_starts_.size(), filters_);
  for (std::size_t filter = 0; filter < filters_; ++filter) {
    const auto filter_start = static_cast<std::int32_t>(filter_starts_[filter]);
    float sum = 0;
    for (GradientTerm& term :
         std::span(&by_filter_.terms[filter * by_filter_.room], by_filter_.counts[filter])) {
      const auto pixel = static_cast<std::size_t>(term.start);
      if (for_image) {
        by_pixel_.terms[(pixel * by_pixel_.room) + by_pixel_.counts[pixel]++] = {term.factor,
                                                                                 filter_start};
      }
      term.start = static_cast<std::int32_t>(pixel_starts_[pixel]);
      sum += term.factor;
    }
    bias_sums_[filter] += sum;
  }
  add_products({by_filter_,
                {image, image_row_},
                {kernel_sums_.values().data(), padded_run_},
                filter_starts_},
               kernel_rows_, padded_run_ / lanes);
  if (!for_image) return;
  std::fill_n(image_gradient, image_size_, 0.0F);
  add_products({by_pixel_,
                {kernel_.values().data(), padded_run_},
                {image_gradient, image_row_},
                pixel_starts_},
               kernel_rows_, padded_run_ / lanes);
}

void SparseConvGradients::add_sums(std::span<float> kernel_gradient,
                                   std::span<float> bias_gradient) const {
  const std::span<const float> sums = kernel_sums_.values();
  if (!kernel_gradient.empty()) {
    for_each_weight(
        [&](std::size_t index, std::size_t place) { kernel_gradient[index] += sums[place]; });
  }
  for (std::size_t i = 0; i < bias_gradient.size(); ++i) bias_gradient[i] += bias_sums_[i];
}

}  // namespace deepassay::engine
