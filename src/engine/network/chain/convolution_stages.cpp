#include <algorithm>

#include "engine/kernels/max_pool.hpp"
#include "engine/kernels/sparse_conv.hpp"
#include "engine/network/chain/stage.hpp"

namespace deepassay::engine {
namespace {

/// Computes a convolution as the product of the images' windows with the kernel. Small images are
/// grouped, so that a product has enough rows to repay loading the kernel into the cache.
struct Windows {
  std::size_t image_size;
  std::size_t pixels;
  std::size_t filters;
  std::size_t group;
  /// The offsets of the windows in a group of images, and of the rows in the group's output.
  Offsets starts;
  Offsets output_rows;
  /// The offsets of a window's cells from its start.
  Offsets cells;
  RightFactor kernel;

  Windows(const Window& window, std::size_t weights)
      : image_size(window.rows.input * window.columns.input * window.channels),
        pixels(window.rows.output * window.columns.output),
        filters(weights / (window.rows.size * window.columns.size * window.channels)),
        // A group has up to 240 rows, which is two row blocks of the matrix product.
        group(std::max<std::size_t>(1, 240 / pixels)),
        output_rows(evenly(group * pixels, filters)) {
    const Offsets in_one = window_starts(window);
    for (std::size_t image = 0; image < group; ++image) {
      for (const std::size_t start : in_one) starts.push_back((image * image_size) + start);
    }
    for (const std::size_t row : evenly(window.rows.size, window.columns.input * window.channels)) {
      for (std::int64_t cell = 0; cell < window.columns.size * window.channels; ++cell)
        cells.push_back(row + cell);
    }
  }

  std::size_t output_size() const { return pixels * filters; }
  std::span<const std::size_t> starts_of(std::size_t images) const {
    return std::span(starts).first(images * pixels);
  }

  void read(const StageParameters& parameters) {
    kernel.pack({parameters.kernel, cells.size(), filters}, parameters.bias);
  }

  void convolve(const float* images, std::size_t count, float* output) const {
    kernel.multiply({images, starts_of(count), cells}, {output, output_rows});
  }

  /// Calls `visit` with each group's first image and its number of images.
  template <class Visit>
  void for_each_group(Values images, const Visit& visit) const {
    const std::size_t count = images.size() / image_size;
    for (std::size_t first = 0; first < count; first += group)
      visit(first, std::min(group, count - first));
  }
};

void clear_gradients(const StageParameters& parameters, const Pass& pass) {
  if (pass.first_row > 0) return;
  std::ranges::fill(parameters.kernel_gradient, 0.0F);
  std::ranges::fill(parameters.bias_gradient, 0.0F);
}

class ConvolutionStage final : public Stage {
 public:
  ConvolutionStage(const Window& window, const StageParameters& parameters)
      : parameters_(parameters),
        windows_(window, parameters.kernel.size()),
        run_(window.columns.size * window.channels),
        kernel_rows_(evenly(windows_.cells.size(), windows_.filters)),
        along_filters_(evenly(windows_.filters, 1)),
        transposed_rows_(parameters.passes_gradient_on ? window.rows.size : 0) {}

  void read_parameters() override {
    windows_.read(parameters_);
    const std::size_t size = run_ * windows_.filters;
    for (std::size_t row = 0; row < transposed_rows_.size(); ++row) {
      const MatrixView weights{parameters_.kernel.subspan(row * size, size), run_,
                               windows_.filters};
      transposed_rows_[row].pack(weights.transposed());
    }
  }

  Values forward(Values input, const Pass& /*pass*/) override {
    input_ = input;
    const Values output =
        output_.sized(input.size() / windows_.image_size * windows_.output_size());
    windows_.for_each_group(input, [&](std::size_t first, std::size_t count) {
      windows_.convolve(&input[first * windows_.image_size], count,
                        &output[first * windows_.output_size()]);
    });
    return output;
  }

  Values backward(Values gradient, const Pass& pass) override {
    clear_gradients(parameters_, pass);
    const Values outgoing = outgoing_.sized(parameters_.passes_gradient_on ? input_.size() : 0);
    windows_.for_each_group(input_, [&](std::size_t first, std::size_t count) {
      const Values incoming =
          gradient.subspan(first * windows_.output_size(), count * windows_.output_size());
      const std::size_t start = first * windows_.image_size;
      add_parameter_gradients(&input_[start], incoming, count);
      if (!outgoing.empty())
        spread(incoming, count, outgoing.subspan(start, count * windows_.image_size));
    });
    return outgoing;
  }

 private:
  void add_parameter_gradients(const float* images, Values incoming, std::size_t count) {
    add_column_sums(incoming, parameters_.bias_gradient);
    if (parameters_.kernel_gradient.empty()) return;
    incoming_.pack({incoming, count * windows_.pixels, windows_.filters});
    incoming_.multiply({images, windows_.cells, windows_.starts_of(count)},
                       {parameters_.kernel_gradient.data(), kernel_rows_, true});
  }

  /// Each pixel's gradient goes back to its window, one row of the kernel at a time.
  void spread(Values incoming, std::size_t count, Values images) const {
    std::ranges::fill(images, 0.0F);
    const auto pixels = std::span(windows_.output_rows).first(count * windows_.pixels);
    for (std::size_t row = 0; row < transposed_rows_.size(); ++row) {
      transposed_rows_[row].multiply({incoming.data(), pixels, along_filters_},
                                     {&images[windows_.cells[row * run_]], windows_.starts, true});
    }
  }

  StageParameters parameters_;
  Windows windows_;
  std::size_t run_;
  Offsets kernel_rows_;
  Offsets along_filters_;
  std::vector<RightFactor> transposed_rows_;
  RightFactor incoming_;
  Values input_;
  Buffer<float> output_;
  Buffer<float> outgoing_;
};

/// The convolution's result is pooled while it is in the cache, and never kept.
class PooledConvolutionStage final : public Stage {
 public:
  PooledConvolutionStage(const Window& window, const Window& pool,
                         const StageParameters& parameters)
      : parameters_(parameters),
        windows_(window, parameters.kernel.size()),
        pool_(pool),
        gradients_(window, pool.channels) {}

  void read_parameters() override { windows_.read(parameters_); }

  Values forward(Values input, const Pass& pass) override {
    input_ = input;
    const std::size_t pooled = pool_.pooled_size();
    const Values output = output_.sized(input.size() / windows_.image_size * pooled);
    const std::span<std::int32_t> sources = sources_.sized(pass.training ? output.size() : 0);
    const Values convolved = convolved_.sized(windows_.group * windows_.output_size());
    windows_.for_each_group(input, [&](std::size_t first, std::size_t count) {
      windows_.convolve(&input[first * windows_.image_size], count, convolved.data());
      for (std::size_t i = 0, at = first * pooled; i < count; ++i, at += pooled) {
        pool_.forward(&convolved[i * windows_.output_size()], &output[at],
                      pass.training ? &sources[at] : nullptr);
      }
    });
    return output;
  }

  Values backward(Values gradient, const Pass& pass) override {
    const bool passes_on = parameters_.passes_gradient_on;
    const Values outgoing = outgoing_.sized(passes_on ? input_.size() : 0);
    const std::size_t pooled = pool_.pooled_size();
    gradients_.start(passes_on ? parameters_.kernel : std::span<const float>());
    for (std::size_t image = 0; image < gradient.size() / pooled; ++image) {
      const std::size_t start = image * windows_.image_size;
      gradients_.add_image(&input_[start], gradient.subspan(image * pooled, pooled),
                           sources_.values().subspan(image * pooled, pooled),
                           passes_on ? &outgoing[start] : nullptr);
    }
    clear_gradients(parameters_, pass);
    gradients_.add_sums(parameters_.kernel_gradient, parameters_.bias_gradient);
    return outgoing;
  }

 private:
  StageParameters parameters_;
  Windows windows_;
  MaxPool pool_;
  SparseConvGradients gradients_;
  Values input_;
  Buffer<float> convolved_;
  Buffer<std::int32_t> sources_;
  Buffer<float> output_;
  Buffer<float> outgoing_;
};

}  // namespace

StagePointer convolution_stage(const Window& window, const StageParameters& parameters) {
  return std::make_unique<ConvolutionStage>(window, parameters);
}

StagePointer pooled_convolution_stage(const Window& window, const Window& pool,
                                      const StageParameters& parameters) {
  const bool overlaps =
      pool.rows.size > pool.rows.stride || pool.columns.size > pool.columns.stride;
  // Pooling four or more cells leaves at most a quarter of the gradients non-zero.
  if (overlaps || pool.rows.stride * pool.columns.stride < 4 ||
      !SparseConvGradients::suits(window, pool.channels))
    return nullptr;
  return std::make_unique<PooledConvolutionStage>(window, pool, parameters);
}

}  // namespace deepassay::engine
