#pragma once

#include "core/error.hpp"
#include "model/layer.hpp"

// This header declares the families of layer types and the helpers that they share.
namespace deepassay {

std::vector<LayerType> dense_types();
std::vector<LayerType> convolution_types();
std::vector<LayerType> pooling_types();
std::vector<LayerType> normalization_types();
std::vector<LayerType> elementwise_types();
std::vector<LayerType> sequence_types();
std::vector<LayerType> merge_types();
std::vector<LayerType> shaping_types();
std::vector<LayerType> image_types();
std::vector<LayerType> operator_types();

using FieldList = std::vector<Field>;

FieldList operator+(FieldList fields, const FieldList& more);

/// Marks the fields as late; see Field::late.
FieldList late(FieldList fields);

Field initializer_field(std::string_view name, std::string_view fallback);
Field regularizer_field(std::string_view name);
Field constraint_field(std::string_view name);
/// Overrides the graph's layout for one layer.
FieldList layout_field();
/// Returns use_bias, and the initialisers, regularisers and constraints of a kernel and a bias.
FieldList kernel_fields();

/// Returns a parameter that has the fields NAME_initializer, NAME_regularizer and NAME_constraint,
/// or those of `like`.
ParameterSpec parameter(const Layer& layer, const std::string& name, const Shape& shape,
                        const std::string& like = "");

/// Appends the bias, if the layer uses one.
std::vector<ParameterSpec> with_bias(const Layer& layer, std::vector<ParameterSpec> parameters,
                                     std::int64_t length);

LayerPlan keep_shape(const LayerContext& context);

/// Throws InputError unless the first input has this many axes, which `form` describes.
void require_rank(const LayerContext& context, std::size_t rank, std::string_view form);

}  // namespace deepassay
