#include "importers/keras/classes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "importers/keras/keras.hpp"

namespace deepassay {
namespace keras {

Names plain_classes() {
  Names names{"Dense",
              "Embedding",
              "BatchNormalization",
              "LayerNormalization",
              "GroupNormalization",
              "Normalization",
              "Rescaling",
              "PReLU",
              "Dropout",
              "AlphaDropout",
              "GaussianDropout",
              "GaussianNoise",
              "LSTM",
              "GRU",
              "SimpleRNN",
              "MultiHeadAttention",
              "Masking",
              "Add",
              "Subtract",
              "Multiply",
              "Average",
              "Maximum",
              "Minimum",
              "Concatenate",
              "Dot",
              "Flatten",
              "Reshape",
              "Permute",
              "RepeatVector",
              "Resizing",
              "CenterCrop",
              "RandomCrop",
              "RandomFlip",
              "RandomTranslation",
              "RandomRotation",
              "RandomZoom",
              "RandomBrightness",
              "RandomContrast"};
  for (const int axes : {1, 2, 3}) {
    for (const char* stem : {"MaxPooling", "AveragePooling", "GlobalMaxPooling",
                             "GlobalAveragePooling", "AdaptiveMaxPooling", "AdaptiveAveragePooling",
                             "SpatialDropout", "ZeroPadding", "Cropping", "UpSampling"}) {
      names.push_back(fmt::format("{}{}D", stem, axes));
    }
    if (axes == 3) continue;
    for (const char* stem : {"Conv", "DepthwiseConv", "SeparableConv"})
      names.push_back(fmt::format("{}{}D", stem, axes));
    names.push_back(fmt::format("Conv{}DTranspose", axes));
  }
  return names;
}

Names activation_classes() {
  return {"Activation", "ReLU", "LeakyReLU", "ELU", "ThresholdedReLU", "Softmax"};
}

Names unrepeated_augmentations() {
  return {"AugMix",
          "CutMix",
          "MixUp",
          "RandAugment",
          "RandomColorDegeneration",
          "RandomColorJitter",
          "RandomElasticTransform",
          "RandomErasing",
          "RandomGaussianBlur",
          "RandomGrayscale",
          "RandomHeight",
          "RandomHue",
          "RandomInvert",
          "RandomPerspective",
          "RandomPosterization",
          "RandomSaturation",
          "RandomSharpness",
          "RandomShear",
          "RandomWidth"};
}

std::string current_class_name(const std::string& saved) {
  static const std::map<std::string, std::string> renamed = [] {
    std::map<std::string, std::string> names{{"BatchNormalizationV1", "BatchNormalization"},
                                             {"BatchNormalizationV2", "BatchNormalization"},
                                             {"SyncBatchNormalization", "BatchNormalization"},
                                             {"UnifiedLSTM", "LSTM"},
                                             {"UnifiedGRU", "GRU"},
                                             {"Deconv2D", "Conv2DTranspose"},
                                             {"Deconvolution2D", "Conv2DTranspose"}};
    const std::map<std::string, std::string> stems{{"Convolution", "Conv"},
                                                   {"SeparableConvolution", "SeparableConv"},
                                                   {"MaxPool", "MaxPooling"},
                                                   {"AvgPool", "AveragePooling"},
                                                   {"GlobalMaxPool", "GlobalMaxPooling"},
                                                   {"GlobalAvgPool", "GlobalAveragePooling"}};
    for (const std::string axes : {"1D", "2D", "3D"}) {
      for (const auto& [older, current] : stems) names[older + axes] = current + axes;
      names["Convolution" + axes + "Transpose"] = "Conv" + axes + "Transpose";
    }
    return names;
  }();
  return renamed.contains(saved) ? renamed.at(saved) : saved;
}

}  // namespace keras

Names keras_layer_classes() {
  Names names = keras::plain_classes();
  for (const std::string& name : keras::activation_classes()) names.push_back(name);
  for (const std::string& name : keras::unrepeated_augmentations()) names.push_back(name);
  names.insert(names.end(),
               {"ActivityRegularization", "Bidirectional", "TimeDistributed", "Identity"});
  std::ranges::sort(names);
  return names;
}

}  // namespace deepassay
