#include "model/layers/types.hpp"
#include "model/layers/window.hpp"

namespace deepassay {

LayerType pool2d_type(std::string_view name, std::string_view meaning,
                      std::vector<std::string_view> aliases) {
  using enum Field::Kind;
  return {.name = name,
          .meaning = meaning,
          .fields = {{"pool_size", pair, Shape{2, 2}},
                     {"strides", pair, "=pool_size"},
                     {"padding", padding, "valid"}},
          .plan =
              [](const LayerContext& context) {
                const Window window = Window::of(context, "pool_size");
                return LayerPlan{window.output_shape(window.channels, context.layout)};
              },
          .aliases = std::move(aliases)};
}

LayerType global_pool2d_type(std::string_view name, std::string_view meaning,
                             std::vector<std::string_view> aliases) {
  return {.name = name,
          .meaning = meaning,
          .plan =
              [](const LayerContext& context) {
                require_image(context);
                return LayerPlan{{context.inputs[0][context.channel_axis()]}};
              },
          .aliases = std::move(aliases)};
}

}  // namespace deepassay
