#include <algorithm>

#include "engine/kernels/depthwise.hpp"
#include "engine/kernels/max_pool.hpp"
#include "engine/kernels/sparse_conv.hpp"
#include "engine/network/plan/padded_images.hpp"
#include "engine/network/plan/stages.hpp"

namespace deepassay::engine {
namespace {

/// A group has up to 240 rows, which is two row blocks of the matrix product.
std::size_t images_in_group(const Window& window) {
  return std::max<std::int64_t>(1, 240 / (window.rows.output * window.columns.output));
}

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
        group(images_in_group(window)),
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
  void for_each_group(std::size_t count, const Visit& visit) const {
    for (std::size_t first = 0; first < count; first += group)
      visit(first, std::min(group, count - first));
  }
};

class ConvolutionStage final : public Stage {
 public:
  ConvolutionStage(const Window& window, const StageParameters& parameters)
      : Stage({.kept_inputs = parameters.kernel_gradient.empty() ? 0U : 1U,
               .adds = true,
               .rows_at_once = images_in_group(window)}),
        parameters_(parameters),
        images_(window),
        windows_(images_.window(), parameters.kernel.size()),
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

  void forward(const StageData& data, const Pass& /*pass*/) override {
    windows_.for_each_group(data.rows, [&](std::size_t first, std::size_t count) {
      windows_.convolve(images_.pad(data.inputs[0], first, count), count,
                        &data.outputs[0][first * windows_.output_size()]);
    });
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    windows_.for_each_group(data.rows, [&](std::size_t first, std::size_t count) {
      const Values incoming = data.output_gradients[0].subspan(first * windows_.output_size(),
                                                               count * windows_.output_size());
      add_column_sums(incoming, parameters_.bias_gradient);
      if (!parameters_.kernel_gradient.empty())
        add_kernel_gradient(images_.pad(data.inputs[0], first, count), incoming, count);
      if (!parameters_.passes_gradient_on) return;
      spread(incoming, count,
             images_.start(data.input_gradients[0], first, count, true, data.holds_gradient[0]));
      images_.finish();
    });
  }

 private:
  void add_kernel_gradient(const float* images, Values incoming, std::size_t count) {
    incoming_.add_product({images, windows_.cells, windows_.starts_of(count)},
                          {incoming, count * windows_.pixels, windows_.filters},
                          parameters_.kernel_gradient.data(), kernel_rows_);
  }

  /// Each pixel's gradient goes back to its window, one row of the kernel at a time.
  void spread(Values incoming, std::size_t count, float* images) const {
    const auto pixels = std::span(windows_.output_rows).first(count * windows_.pixels);
    for (std::size_t row = 0; row < transposed_rows_.size(); ++row) {
      transposed_rows_[row].multiply({incoming.data(), pixels, along_filters_},
                                     {&images[windows_.cells[row * run_]], windows_.starts, true});
    }
  }

  StageParameters parameters_;
  PaddedImages images_;
  Windows windows_;
  std::size_t run_;
  Offsets kernel_rows_;
  Offsets along_filters_;
  std::vector<RightFactor> transposed_rows_;
  RightFactor incoming_;
};

/// The convolution's result is pooled while it is in the cache, and never kept.
class PooledConvolutionStage final : public Stage {
 public:
  PooledConvolutionStage(const Window& window, const Window& pool,
                         const StageParameters& parameters)
      : Stage({.kept_inputs = 1}),
        parameters_(parameters),
        images_(window),
        windows_(images_.window(), parameters.kernel.size()),
        pool_(pool),
        gradients_(images_.window(), pool.channels) {}

  void read_parameters() override { windows_.read(parameters_); }

  void forward(const StageData& data, const Pass& pass) override {
    const std::size_t pooled = pool_.pooled_size();
    const Values output = data.outputs[0];
    const std::span<std::int32_t> sources = sources_.sized(pass.training ? output.size() : 0);
    const Values convolved = convolved_.sized(windows_.group * windows_.output_size());
    windows_.for_each_group(data.rows, [&](std::size_t first, std::size_t count) {
      windows_.convolve(images_.pad(data.inputs[0], first, count), count, convolved.data());
      for (std::size_t i = 0, at = first * pooled; i < count; ++i, at += pooled) {
        pool_.forward(&convolved[i * windows_.output_size()], &output[at],
                      pass.training ? &sources[at] : nullptr);
      }
    });
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    const bool passes_on = parameters_.passes_gradient_on;
    const std::size_t pooled = pool_.pooled_size();
    gradients_.start(passes_on ? parameters_.kernel : std::span<const float>());
    for (std::size_t image = 0; image < data.rows; ++image) {
      gradients_.add_image(
          images_.pad(data.inputs[0], image, 1),
          data.output_gradients[0].subspan(image * pooled, pooled),
          sources_.values().subspan(image * pooled, pooled),
          passes_on ? images_.start(data.input_gradients[0], image, 1, false, false) : nullptr);
      if (passes_on) images_.finish();
    }
    gradients_.add_sums(parameters_.kernel_gradient, parameters_.bias_gradient);
  }

 private:
  StageParameters parameters_;
  PaddedImages images_;
  Windows windows_;
  MaxPool pool_;
  SparseConvGradients gradients_;
  Buffer<float> convolved_;
  Buffer<std::int32_t> sources_;
};

class DepthwiseStage final : public Stage {
 public:
  DepthwiseStage(const Window& window, const StageParameters& parameters)
      : Stage({.kept_inputs = parameters.kernel_gradient.empty() ? 0U : 1U,
               .adds = true,
               .rows_at_once = 1}),
        parameters_(parameters),
        depthwise_(window) {}

  void forward(const StageData& data, const Pass& /*pass*/) override {
    for (std::size_t image = 0; image < data.rows; ++image) {
      depthwise_.forward(data.row(data.inputs[0], image).data(), parameters_.kernel.data(),
                         parameters_.bias.data(), data.row(data.outputs[0], image).data());
    }
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    for (std::size_t image = 0; image < data.rows; ++image) {
      const Values incoming = data.row(data.output_gradients[0], image);
      add_column_sums(incoming, parameters_.bias_gradient);
      if (!parameters_.kernel_gradient.empty()) {
        depthwise_.add_kernel_gradient(data.row(data.inputs[0], image).data(), incoming.data(),
                                       parameters_.kernel_gradient.data());
      }
      if (!parameters_.passes_gradient_on) continue;
      depthwise_.image_gradient(parameters_.kernel.data(), incoming.data(),
                                data.row(data.input_gradients[0], image).data(),
                                data.holds_gradient[0]);
    }
  }

 private:
  StageParameters parameters_;
  Depthwise depthwise_;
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

StagePointer depthwise_stage(const Window& window, const StageParameters& parameters) {
  return std::make_unique<DepthwiseStage>(window, parameters);
}

}  // namespace deepassay::engine
