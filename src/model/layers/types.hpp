#pragma once

#include "model/layer.hpp"

namespace deepassay {

LayerType dense_type();
LayerType conv2d_type();
LayerType pool2d_type(std::string_view name, std::string_view meaning,
                      std::vector<std::string_view> aliases);
LayerType global_pool2d_type(std::string_view name, std::string_view meaning,
                             std::vector<std::string_view> aliases);
LayerType dropout_type();
LayerType batch_norm_type();
LayerType flatten_type();
LayerType activation_type();
LayerType add_type();
LayerType concatenate_type();

}  // namespace deepassay
