// What `check` tells of a model and of a project's sets.
#pragma once

#include <array>

#include "engine/device.hpp"
#include "importers/model_file.hpp"
#include "project/sets/overlap.hpp"

namespace deepassay::app {

struct InspectedInput {
  std::string name;
  Shape shape;

  void declare(Fields& fields);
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

  void declare(Fields& fields);
};

struct InspectedModel {
  std::optional<std::string> format;
  std::optional<Names> outputs;
  std::optional<std::string> output;
  std::vector<InspectedInput> inputs;
  std::vector<InspectedLayer> layers;
  std::size_t parameters = 0;

  void declare(Fields& fields);
};

struct InspectedSet {
  struct WeightsScore {
    std::size_t rows = 0;
    double metric = 0;
    double loss = 0;

    void declare(Fields& fields);
  };

  std::size_t rows = 0;
  std::array<double, 2> input_range{};
  std::optional<std::vector<std::size_t>> class_counts;
  std::optional<Overlap> overlap;
  std::optional<WeightsScore> model_file;

  void declare(Fields& fields);
};

/// Lists the layers as users know them, without those that an importer added for its own needs.
InspectedModel inspect_model(const Graph& graph, const std::optional<ImportedModel>& file);

Keyed<InspectedSet> inspect_sets(const Subject& subject, const engine::Device& device);

}  // namespace deepassay::app
