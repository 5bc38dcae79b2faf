// These functions gather what `check` reports about a model and a project's data sets.
#pragma once

#include <array>

#include "engine/device.hpp"
#include "importers/model_file.hpp"
#include "project/sets/overlap.hpp"

namespace deepassay::app {

struct InspectedInput {
  std::string name;
  Shape shape;

  void declare(Fields& fields) {
    fields("name", name, "As the model calls it");
    fields("shape", shape, "Of one sample");
  }
};

struct InspectedLayer {
  std::string name;
  std::string type;
  std::optional<std::string> activation;
  Shape shape;
  std::size_t parameters = 0;
  std::optional<std::string> shares;
  bool frozen = false;
  bool pretrained = false;

  void declare(Fields& fields) {
    fields("name", name, "As flags and keys name it");
    fields("type", type, "Its type, or its ONNX operator");
    fields("activation", activation, "The function that ends it");
    fields("shape", shape, "Of its output for one sample");
    fields("parameters", parameters, "How many it has of its own");
    fields("shares", shares, "The layer whose parameters it uses");
    fields("frozen", frozen, "Whether training leaves its parameters as they are");
    fields("pretrained", pretrained, "Whether training starts from the model file's parameters");
  }
};

struct InspectedModel {
  std::optional<std::string> format;
  std::optional<Names> outputs;
  std::optional<std::string> output;
  std::vector<InspectedInput> inputs;
  std::vector<InspectedLayer> layers;
  std::size_t parameters = 0;

  void declare(Fields& fields) {
    fields("format", format, "Of the model file; this and the next two are null without one");
    fields("outputs", outputs, "The names of the file's outputs");
    fields("output", output, "The chosen one");
    fields("inputs", inputs, "In the model's order");
    fields("layers", layers, "Each follows its inputs");
    fields("parameters", parameters, "How many the model has");
  }
};

struct InspectedSet {
  struct WeightsScore {
    std::size_t rows = 0;
    double metric = 0;
    double loss = 0;

    void declare(Fields& fields) {
      fields("rows", rows, "How many were scored: all, or 2,000 of the training set");
      fields("metric", metric, "The project's metric");
      fields("loss", loss, "The project's loss");
    }
  };

  std::size_t rows = 0;
  std::array<double, 2> input_range{};
  std::optional<std::vector<std::size_t>> class_counts;
  std::optional<Overlap> overlap;
  std::optional<WeightsScore> model_file;

  void declare(Fields& fields) {
    fields("rows", rows, "How many it has");
    fields("input_range", input_range, "Of the first input, after preprocessing");
    fields("class_counts", class_counts, "Its rows of each class; null for a regression");
    fields("overlap", overlap, "Its rows that are also in the training set");
    fields("model_file", model_file, "The score of the model file's own weights");
  }
};

/// Lists the layers as users know them, without those that an importer added for its own needs.
InspectedModel inspect_model(const Graph& graph, const std::optional<ImportedModel>& file);

Keyed<InspectedSet> inspect_sets(const Subject& subject, const engine::Device& device);

}  // namespace deepassay::app
