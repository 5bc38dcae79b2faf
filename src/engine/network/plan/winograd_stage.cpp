#include <array>

#include "engine/kernels/sparse_conv.hpp"
#include "engine/kernels/winograd.hpp"
#include "engine/network/plan/padded_images.hpp"
#include "engine/network/plan/stages.hpp"

namespace deepassay::engine {
namespace {

std::int64_t tiles_along(const WindowAxis& axis) {
  return (axis.output + winograd::tile_side - 1) / winograd::tile_side;
}

std::int64_t tiles_of(const Window& window) {
  return tiles_along(window.rows) * tiles_along(window.columns);
}

/// Returns the tiles of a convolution's input or output as windows, with enough padding for the
/// last ones.
Window tiling(Window window, std::int64_t channels, bool of_output) {
  window.channels = channels;
  for (WindowAxis* axis : {&window.rows, &window.columns}) {
    const std::int64_t tiles = tiles_along(*axis);
    if (of_output) *axis = {.input = axis->output, .output = axis->output};
    axis->pad_after += (tiles * winograd::tile_side) - axis->output;
    axis->stride = winograd::tile_side;
    axis->output = tiles;
  }
  return window;
}

/// The input or the output of a convolution, for a group of images.
struct TiledImages {
  PaddedImages images;
  std::size_t channels;
  Offsets starts;
  /// The offsets of a plane's rows and columns.
  Offsets rows;
  Offsets columns;
  Buffer<float> memory;
  winograd::Planes planes;

  TiledImages(const Window& tiles, std::size_t group, std::size_t tiles_at_once)
      : images(tiles),
        channels(tiles.channels),
        rows(evenly(tiles_at_once, channels)),
        columns(evenly(channels, 1)),
        // The slack also keeps the planes from sharing the same sets of the cache.
        planes{nullptr, (tiles_at_once * channels) + slack, channels} {
    planes.values = memory.sized(winograd::planes * planes.step).data();
    const Offsets in_one = window_starts(images.window());
    for (std::size_t image = 0; image < group; ++image) {
      for (const std::size_t start : in_one)
        starts.push_back((image * images.padded_size()) + start);
    }
  }

  winograd::Tiles tiles(std::size_t first, std::size_t count) const {
    return {std::span(starts).subspan(first, count), images.window().columns.input * channels};
  }

  LeftFactor matrix(std::size_t plane, std::size_t count) const {
    return {planes.plane(plane), std::span(rows).first(count), columns};
  }
};

/// A 3 x 3 convolution as 36 matrix products between transformed tiles and the transformed kernel.
class WinogradStage final : public Stage {
 public:
  WinogradStage(const Window& window, std::int64_t filters, const StageParameters& parameters)
      : Stage({.kept_inputs = parameters.kernel_gradient.empty() ? 0U : 1U,
               .adds = true,
               .rows_at_once = std::max<std::size_t>(1, tiles_at_once / tiles_of(window))}),
        parameters_(parameters),
        tiles_(tiles_of(window)),
        group_(traits().rows_at_once),
        input_(tiling(window, window.channels, false), group_, tiles_at_once),
        output_(tiling(window, filters, true), group_, tiles_at_once),
        kernel_rows_(evenly(window.channels, filters)) {}

  void read_parameters() override {
    const winograd::Planes kernel = kernel_planes();
    winograd::transform_kernel(parameters_.kernel.data(), kernel);
    for (std::size_t i = 0; i < winograd::planes; ++i) {
      const MatrixView plane{{kernel.plane(i), kernel.step}, input_.channels, output_.channels};
      kernels_[i].pack(plane);
      if (parameters_.passes_gradient_on) transposed_kernels_[i].pack(plane.transposed());
    }
    if (parameters_.kernel_gradient.empty()) kernel_memory_ = {};
    std::ranges::fill(kernel_memory_.values(), 0.0F);
  }

  void forward(const StageData& data, const Pass& /*pass*/) override {
    for (std::size_t image = 0; image < data.rows; image += group_) {
      const std::size_t images = std::min(group_, data.rows - image);
      const float* from = input_.images.pad(data.inputs[0], image, images);
      float* to = output_.images.start(data.outputs[0], image, images, false, false);
      for_each_block(images, [&](std::size_t first, std::size_t count) {
        winograd::transform_inputs(from, input_.tiles(first, count), input_.planes);
        for (std::size_t i = 0; i < winograd::planes; ++i)
          kernels_[i].multiply(input_.matrix(i, count), {output_.planes.plane(i), output_.rows});
        winograd::restore_outputs(output_.planes, parameters_.bias.data(),
                                  output_.tiles(first, count), to);
      });
      const Window& tiles = output_.images.window();
      const std::size_t size = output_.images.padded_size();
      for (std::size_t i = 0; i < images; ++i) {
        winograd::restore_blank_windows(from + (i * input_.images.padded_size()), input_.channels,
                                        tiles.rows.input, tiles.columns.input,
                                        parameters_.bias.data(), {to + (i * size), size});
      }
      output_.images.finish();
    }
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    for (std::size_t image = 0; image < data.rows; image += group_)
      backward_group(data, image, std::min(group_, data.rows - image));
  }

  void finish_gradients() override {
    if (parameters_.kernel_gradient.empty()) return;
    winograd::add_kernel_gradient(kernel_planes(), parameters_.kernel_gradient.data());
  }

 private:
  /// The planes of this many tiles stay in the L2 cache at up to 32 channels.
  static constexpr std::size_t tiles_at_once = 48;

  /// This memory holds the transformed kernel while it is packed, and later its gradient.
  winograd::Planes kernel_planes() {
    const std::size_t pairs = input_.channels * output_.channels;
    return {kernel_memory_.sized(winograd::planes * (pairs + slack)).data(), pairs + slack, pairs};
  }

  template <class Visit>
  void for_each_block(std::size_t images, const Visit& visit) const {
    const std::size_t tiles = images * tiles_;
    const std::size_t blocks = (tiles + tiles_at_once - 1) / tiles_at_once;
    for (std::size_t block = 0; block < blocks; ++block) {
      const std::size_t first = block * tiles / blocks;
      visit(first, ((block + 1) * tiles / blocks) - first);
    }
  }

  void backward_group(const StageData& data, std::size_t image, std::size_t images) {
    const std::size_t size = output_.images.size();
    add_column_sums(data.output_gradients[0].subspan(image * size, images * size),
                    parameters_.bias_gradient);
    const float* incoming = output_.images.pad(data.output_gradients[0], image, images);
    const float* inputs = parameters_.kernel_gradient.empty()
                              ? nullptr
                              : input_.images.pad(data.inputs[0], image, images);
    float* outgoing = parameters_.passes_gradient_on
                          ? input_.images.start(data.input_gradients[0], image, images, true,
                                                data.holds_gradient[0])
                          : nullptr;
    for_each_block(images, [&](std::size_t first, std::size_t count) {
      const winograd::Tiles tiles = input_.tiles(first, count);
      winograd::transform_output_gradients(incoming, output_.tiles(first, count), output_.planes);
      if (inputs != nullptr) winograd::transform_inputs(inputs, tiles, input_.planes);
      for (std::size_t i = 0; i < winograd::planes; ++i) {
        if (inputs != nullptr) add_plane_gradient(i, count);
        if (outgoing != nullptr) {
          transposed_kernels_[i].multiply(output_.matrix(i, count),
                                          {input_.planes.plane(i), input_.rows});
        }
      }
      if (outgoing != nullptr) winograd::add_input_gradients(input_.planes, tiles, outgoing);
    });
    if (outgoing != nullptr) input_.images.finish();
  }

  void add_plane_gradient(std::size_t plane, std::size_t tiles) {
    const LeftFactor inputs = input_.matrix(plane, tiles);
    incoming_.add_product(
        {inputs.values, inputs.columns, inputs.rows},
        {{output_.planes.plane(plane), output_.planes.step}, tiles, output_.channels},
        kernel_planes().plane(plane), kernel_rows_);
  }

  StageParameters parameters_;
  /// The number of tiles in an image, and of images that are padded together.
  std::size_t tiles_;
  std::size_t group_;
  TiledImages input_;
  TiledImages output_;
  Offsets kernel_rows_;
  Buffer<float> kernel_memory_;
  std::array<RightFactor, winograd::planes> kernels_;
  std::array<RightFactor, winograd::planes> transposed_kernels_;
  RightFactor incoming_;
};

}  // namespace

StagePointer winograd_stage(const Window& window, const StageParameters& parameters) {
  const auto is_plain = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1; };
  if (!is_plain(window.rows) || !is_plain(window.columns)) return nullptr;
  const std::int64_t filters = std::ssize(parameters.kernel) / (9 * window.channels);
  // With few channels the transforms cost more than they save. The transformed kernel is four times
  // as large as the plain one, so with many channels it would take too much memory.
  const auto suits = [](std::int64_t count) { return count >= 16 && count % lanes == 0; };
  if (!suits(window.channels) || !suits(filters) || window.channels * filters > 16'384)
    return nullptr;
  // At least half of the tiles' 16 outputs must lie inside the image.
  if (window.rows.output * window.columns.output < 8 * tiles_of(window)) return nullptr;
  return std::make_unique<WinogradStage>(window, filters, parameters);
}

}  // namespace deepassay::engine
