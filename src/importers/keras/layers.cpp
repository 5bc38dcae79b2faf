// This file translates calls of Keras' layer classes, allowing for differences between versions.
#include <array>
#include <numeric>

#include "core/error.hpp"
#include "core/registry.hpp"
#include "importers/keras/classes.hpp"
#include "importers/keras/translation.hpp"

namespace deepassay::keras {
namespace {

bool is_among(const Names& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

[[noreturn]] void refuse_class(const Call& call) {
  if (call.class_name == "Lambda") {
    throw InputError(
        "a Lambda layer is Python code, which is never run; replace it with a built-in layer such "
        "as Rescaling, move it to 'preprocess', or export the model to ONNX");
  }
  if (call.class_name == "TextVectorization") {
    throw InputError(
        "save the model without it and its get_vocabulary() as a file, and use the step "
        "'tokenize'");
  }
  throw InputError(
      "this layer is not supported; replace it with ones that 'deepassay reference' lists, or "
      "export the model to ONNX");
}

[[noreturn]] void refuse_training_mode() {
  throw InputError(
      "it is called with training=True, so it also acts in inference, which is not supported; "
      "save the model without that, or test the script itself");
}

bool is_about_training(const std::string& key) {
  return key.ends_with("_initializer") || key.ends_with("_regularizer") ||
         key.ends_with("_constraint");
}

/// Returns nothing for a regulariser that we cannot reproduce.
std::optional<Penalty> activity_factors(const Json& config) {
  const Json regularizer = config.value("activity_regularizer", Json());
  return regularizer.is_null() ? Penalty() : read_penalty(regularizer);
}

bool differs_in_training(const Layer& layer) {
  const auto is_set = [&](const char* field) { return layer.fields.value(field, 0.0) > 0; };
  return layer.uses_batch_statistics() || layer.traits().augmentation ||
         std::ranges::any_of(std::array{"rate", "stddev", "dropout", "recurrent_dropout"}, is_set);
}

class LayerTranslation {
 public:
  LayerTranslation(const Call& call, Translation& translation)
      : call_(call),
        translation_(translation),
        class_name_(current_class_name(call.class_name)),
        config_(call.config),
        layer_{.name = call.name(),
               .inputs = tensors_in(call.arguments),
               .frozen = call.place.frozen || !call.config.value("trainable", true),
               .inference_only = call.place.inference_only} {}

  Names add() {
    if (call_.is_custom || layer_.inputs.empty()) refuse_class(call_);
    add_activity_penalty(config_, false);
    if (class_name_ == "TimeDistributed") unwrap_time_distributed();
    if (class_name_ == "Bidirectional") unwrap_bidirectional();
    if (class_name_ == "Identity" || class_name_ == "ActivityRegularization") return pass_on();
    if (is_among(unrepeated_augmentations(), class_name_)) return omit_augmentation();
    if (is_among(activation_classes(), class_name_)) {
      layer_.type = "activation";
      layer_.fields = activation_fields({{"class_name", class_name_}, {"config", config_}});
      if (class_name_ == "Softmax") refuse_mask("a Softmax layer");
      return append();
    }
    static const Names plain = plain_classes();
    if (!is_among(plain, class_name_)) refuse_class(call_);
    const LayerType& type = layer_type(class_name_);
    layer_.type = type.name;
    adjust_options(type);
    layer_.fields = read_options(type, config_, layer_.name, translation_);
    if (!backward_.is_null()) read_backward_options(type);
    return append();
  }

 private:
  Json activation_fields(const Json& activation) const {
    return read_options(layer_type("activation"), read_activation(activation, translation_),
                        layer_.name, translation_);
  }

  const Shape& input_shape() const { return translation_.builder.shape(layer_.inputs[0]); }

  void refuse_mask(std::string_view what) const {
    const auto masked = [&](const std::string& input) {
      return translation_.builder.mask(input).has_value();
    };
    if (std::ranges::any_of(layer_.inputs, masked) || !tensors_in(call_.keywords).empty())
      throw InputError("a mask of padded steps is not supported in {}; export the model to ONNX",
                       what);
  }

  void unwrap() {
    const Json inner = config_.at("layer");
    if (is_custom(inner)) refuse_class(call_);
    class_name_ = current_class_name(inner.at("class_name"));
    config_ = inner.at("config");
    layer_.frozen = layer_.frozen || !config_.value("trainable", true);
  }

  void unwrap_time_distributed() {
    unwrap();
    groups_ = {"layer/vars"};
    // Keras 3 calls the inner layer in a way that skips its penalty.
    if (!translation_.version.is_3) add_activity_penalty(config_, true);
    const Names per_step{"Dense", "Dropout", "GaussianNoise"};
    if (!is_among(per_step, class_name_) && !is_among(activation_classes(), class_name_))
      throw InputError("of {}, it is not supported; export the model to ONNX", quote(class_name_));
  }

  void unwrap_bidirectional() {
    const Json outer = config_;
    unwrap();
    const Json backward = outer.value("backward_layer", outer.at("layer"));
    if (is_custom(backward)) refuse_class(call_);
    backward_ = backward.at("config");
    for (const auto& [key, value] : backward.at("config").items()) {
      const bool may_differ = key == "name" || key == "seed" || key == "go_backwards" ||
                              key == "dtype" || is_about_training(key);
      if (current_class_name(backward.at("class_name")) != class_name_ ||
          (!may_differ && config_.value(key, Json()) != value))
        throw InputError("its two directions differ in {}, which is not supported", quote(key));
    }
    if (outer.at("merge_mode").is_null()) throw InputError("it needs a merge_mode; use 'concat'");
    config_["bidirectional"] = outer.at("merge_mode");
    groups_ = {"forward_layer/cell/vars", "backward_layer/cell/vars"};
    // The penalties of the two directions add up to one on their joined outputs.
    const bool are_alike = activity_factors(config_) == activity_factors(backward_);
    if (!are_alike) omit_activity_penalty();
    add_activity_penalty(config_, !translation_.version.is_3 || outer.at("merge_mode") != "concat");
  }

  void read_backward_options(const LayerType& type) {
    const Json forward = type.complete(layer_.fields);
    const Json backward = read_options(type, backward_, layer_.name, translation_);
    const Json all = type.complete(backward);
    for (const auto& [key, value] : all.items()) {
      if (is_about_training(key) && value != forward.at(key))
        layer_.fields["backward"][key] = value;
    }
  }

  void omit_activity_penalty() {
    translation_.omit({layer_.name + "/activity_regularizer",
                       fmt::format("the activity_regularizer of layer {}", quote(layer_.name))});
  }

  /// `is_inside` means that Keras penalises values inside the layer, not just its output.
  void add_activity_penalty(const Json& config, bool is_inside) {
    const std::optional<Penalty> factors = activity_factors(config);
    if (factors && !factors->any()) return;
    const KerasVersion& version = translation_.version;
    const bool has_more_values =
        is_inside || config.value("return_state", false) ||
        config.value(Json::json_pointer("/layer/config/return_state"), false) ||
        class_name_ == "MultiHeadAttention";
    if (!factors || has_more_values || (version.is_3 && version.minor < 0)) {
      omit_activity_penalty();
      return;
    }
    layer_.activity.factors.l1 += factors->l1;
    layer_.activity.factors.l2 += factors->l2;
    layer_.activity.is_summed =
        version.is_multi_backend || (version.is_3 && !version.is_at_least_3(14));
  }

  /// An identity layer is dropped, and its activity penalty moves to the preceding layer.
  Names pass_on() {
    if (class_name_ == "ActivityRegularization" && !layer_.activity.factors.any())
      add_activity_penalty(
          {{"activity_regularizer", {{"class_name", "L1L2"}, {"config", config_}}}}, false);
    if (!layer_.activity.factors.any()) return layer_.inputs;
    if (find_named(translation_.builder.graph().layers, layer_.inputs[0]) == nullptr) {
      layer_.type = "activation";
      layer_.fields = {{"function", "linear"}};
      return append();
    }
    ActivityPenalty& before = translation_.builder.layer(layer_.inputs[0]).activity;
    before = {{before.factors.l1 + layer_.activity.factors.l1,
               before.factors.l2 + layer_.activity.factors.l2},
              layer_.activity.is_summed};
    return layer_.inputs;
  }

  Names omit_augmentation() {
    if (call_.place.always_trains) refuse_training_mode();
    translation_.omit({layer_.name, fmt::format("the augmentation by layer {} ({})",
                                                quote(layer_.name), class_name_)});
    return pass_on();
  }

  void adjust_group_normalization() {
    refuse_mask("a GroupNormalization layer");
    if (config_.at("groups") != -1) return;
    // Each channel is then a group of its own.
    const Layer along{.fields = {{"axis", Json::array({config_.at("axis")})}}};
    config_["groups"] =
        input_shape()[LayerContext{along, {input_shape()}}.sample_axes("axis").at(0)];
  }

  void add_role(const std::string& role, const std::string& value) {
    layer_.inputs.push_back(value);
    layer_.roles.push_back(role);
  }

  Names keyword_tensors(const std::string& keyword) const {
    return tensors_in(call_.keywords.value(keyword, Json()));
  }

  /// Keras 2 lists the initial states after the input, and may repeat them as a keyword.
  void adjust_recurrent() {
    Names states = keyword_tensors("initial_state");
    if (states.empty()) states.assign(layer_.inputs.begin() + 1, layer_.inputs.end());
    layer_.inputs.resize(1);
    for (std::size_t i = 0; i < states.size(); ++i) add_role(fmt::format("state_{}", i), states[i]);
    if (!config_.contains("bidirectional")) groups_ = {"cell/vars"};
    if (class_name_ == "GRU" && !config_.contains("reset_after")) config_["reset_after"] = false;
  }

  void adjust_attention() {
    for (const char* keyword : {"value", "key"}) {
      for (const std::string& value : keyword_tensors(keyword)) layer_.inputs.push_back(value);
    }
    const Json axes = plain_value(config_.value("attention_axes", Json()));
    if (axes == Json::array({1}) || axes == 1) config_.erase("attention_axes");
    config_["use_causal_mask"] = call_.keywords.value("use_causal_mask", false);
    const bool is_unfused =
        config_.value("dropout", 0.0) > 0 || call_.keywords.value("return_attention_scores", false);
    config_["unattended"] = is_unfused ? "zero" : "mean";
    if (!translation_.version.is_3) config_["unattended"] = "keras_2";
    groups_ = {"query_dense/vars", "key_dense/vars", "value_dense/vars", "output_dense/vars"};
  }

  void adjust_normalization() {
    if (config_.at("axis").is_null()) config_["axis"] = Json::array();
    if (!config_.value("mean", Json()).is_null()) return;
    adapted_ = true;
    config_.update({{"mean", 0}, {"variance", 1}});
  }

  /// Keras flattens an image with its channels last, wherever they were.
  void put_channels_last() {
    Shape order(input_shape().size());
    if (order.size() < 2) return;
    std::iota(order.begin(), order.end(), 2);
    order.back() = 1;
    layer_.inputs = {translation_.builder.add(layer_.name + "/permute", "permute", layer_.inputs,
                                              {{"dims", order}})};
  }

  void refuse_skipped_crop() const {
    const std::size_t first = config_.contains("data_format") ? 1 : 0;
    if (input_shape().size() != 3 || (config_.at("height") == input_shape()[first] &&
                                      config_.at("width") == input_shape()[first + 1]))
      return;
    throw InputError(
        "Keras 3.8 and later crop only in training, so the later layers get two sizes of image, "
        "which is not supported; crop under 'augment' instead, or test the script itself");
  }

  void adjust_options(const LayerType& type) {
    const KerasVersion& version = translation_.version;
    if (config_.value("data_format", Json()) == "channels_last") config_.erase("data_format");
    if (class_name_ == "Flatten" && config_.contains("data_format")) put_channels_last();
    if (class_name_ == "Normalization") adjust_normalization();
    if (class_name_ == "GroupNormalization") adjust_group_normalization();
    if (class_name_ == "RandomContrast" && !version.is_3) config_["same_in_batch"] = true;
    if (class_name_ == "MultiHeadAttention") adjust_attention();
    if (is_among(type.roles, "state_0")) adjust_recurrent();
    if (version.is_multi_backend && config_.value("interpolation", Json()) == "bilinear")
      config_["interpolation"] = "bilinear_from_corner";
    if (version.is_3 && is_among({"Multiply", "Maximum", "Minimum"}, class_name_))
      refuse_mask("this merge, as versions of Keras 3 treat it differently");
    if (version.is_3 && class_name_ == "BatchNormalization" &&
        translation_.builder.mask(layer_.inputs[0]))
      translation_.omit(
          {layer_.name + "/mask",
           fmt::format("the mask that keeps padded steps out of layer {}", quote(layer_.name)),
           layer_.name});
    if (class_name_ == "RandomCrop" && version.is_at_least_3(8)) refuse_skipped_crop();
    for (const std::string& role : type.roles) {
      for (const std::string& mask : keyword_tensors(role)) add_role(role, mask);
    }
  }

  std::vector<ParameterSpec> adapted_statistics() const {
    const Layer& layer = translation_.builder.graph().layers.back();
    Shape shape;
    for (const std::size_t axis : LayerContext{layer, {input_shape()}}.sample_axes("axis"))
      shape.push_back(input_shape()[axis]);
    return {{.name = "mean", .shape = shape, .trainable = false},
            {.name = "variance", .shape = shape, .trainable = false},
            {.name = "count", .trainable = false}};
  }

  /// Keras 3's attention takes the masks off its inputs, so a residual sum after it has none.
  void forget_input_masks() {
    for (const std::string& input : layer_.inputs)
      translation_.builder.set_mask(input, std::nullopt);
  }

  Names append() {
    if (call_.place.always_trains && differs_in_training(layer_)) refuse_training_mode();
    NewLayer wanted{layer_};
    if (layer_type(layer_.type).has_activation)
      wanted.activation = activation_fields(config_.value("activation", Json()));
    const auto first = translation_.first_uses.find(call_.identity);
    if (first != translation_.first_uses.end())
      wanted.layer.shares = wanted.layer.owner = first->second;
    GraphBuilder::Added added = translation_.builder.add(wanted);
    if (translation_.version.is_3 && class_name_ == "MultiHeadAttention") forget_input_masks();
    if (adapted_) added.parameters = adapted_statistics();
    if (wanted.layer.shares.empty()) {
      translation_.first_uses[call_.identity] = added.name;
      if (!added.parameters.empty())
        translation_.wanted.push_back({call_.place, groups_, added.name, added.parameters});
    }
    return added.outputs;
  }

  const Call& call_;
  Translation& translation_;
  std::string class_name_;
  Json config_;
  /// The configuration of a Bidirectional layer's second direction, or null for other layers.
  Json backward_;
  Layer layer_;
  Names groups_{"vars"};
  /// This is set for a Normalization layer whose statistics are stored among the weights.
  bool adapted_ = false;
};

}  // namespace

Names add_layer(const Call& call, Translation& translation) {
  return LayerTranslation(call, translation).add();
}

}  // namespace deepassay::keras
