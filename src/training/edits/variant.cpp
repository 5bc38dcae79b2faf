#include "training/edits/variant.hpp"

#include <algorithm>
#include <numeric>

#include "core/hash.hpp"
#include "core/registry.hpp"
#include "engine/training/batch_memory.hpp"
#include "training/capabilities.hpp"
#include "training/edits/extension_edit.hpp"

namespace deepassay {
namespace {

/// Store keys come from this text. A field that graphs or recipes gain must be left out of it at
/// its default value, or every stored instance is orphaned.
std::string digest_of_parts(const Subject& subject, const Variant& variant, const Json& graph,
                            const Recipe& recipe) {
  Json parts{{"data", subject.train()->digest()},
             {"task", {subject.task.outputs, subject.task.classes, subject.task.threshold}},
             {"graph", graph},
             {"recipe", recipe},
             {"edits", Json::array()}};
  if (subject.task.is_multilabel) parts["multilabel"] = true;
  if (const Masks& masks = subject.task.masks; subject.task.is_segmentation()) {
    parts["masks"] = {masks.classes, masks.channels_first,
                      masks.ignored_label ? Json(*masks.ignored_label) : Json()};
  }
  if (!recipe.validation_data.empty()) {
    parts["recipe"]["validation_data"] =
        get_named(subject.sets, recipe.validation_data, "set").data->digest();
  }
  if (!variant.start.empty()) parts["start"] = subject.start_digest;
  // Stores may hold instances for which such a batch was normalised in parts.
  const auto batch_size = static_cast<std::size_t>(recipe.batch_size);
  if (batch_size * engine::whole_batch_row_values(variant.graph) > engine::small_batch_values)
    parts["batch_norm"] = "whole";
  if (const auto digest = trainer_digest(subject)) parts["program"] = *digest;
  if (subject.augmentation) parts["augment"] = subject.augmentation->digest();
  for (const CallExtension& edit : variant.extension_edits)
    parts["edits"].push_back(describe_edit(edit, subject));
  for (const DataEdit& edit : variant.data_edits) parts["edits"].push_back(describe_edit(edit));
  return digest_of(to_text(parts));
}

bool is_relu(const Layer& layer) {
  return layer.type == "activation" && layer.fields.at("function") == "relu";
}

/// A ReLU is redundant if only other ReLUs read its output.
bool is_redundant_relu(const Layer& layer, const Graph& graph) {
  const auto needs_it = [&](const Layer& reader) {
    return !is_relu(reader) && std::ranges::count(reader.inputs, layer.name) > 0;
  };
  return is_relu(layer) && std::ranges::count(graph.outputs, layer.name) == 0 &&
         std::ranges::none_of(graph.layers, needs_it);
}

/// Returns the graph with initialisers written as distributions instead of names.
Json resolved_graph(const Graph& graph, const Weights& start) {
  Json layers = Json::array();
  for (const auto& [context, plan] : plan_graph(graph)) {
    Json fields = context.layer.fields;
    for (const ParameterSpec& spec : plan.parameters) {
      const auto& [kind, centre, spread] = spec.initializer;
      fields[spec.name + " state"] = {
          spec.trainable,
          start.contains(context.layer.parameter_name(spec.name))
              ? "file"
              : fmt::format("{} {:.12g} {:.12g}", static_cast<int>(kind), centre, spread)};
    }
    for (const auto& [name, value] : context.layer.fields.items()) {
      if (name.ends_with("_initializer")) fields.erase(name);
    }
    if (is_redundant_relu(context.layer, graph)) fields["function"] = "linear";
    layers.push_back(fields);
  }
  return layers;
}

/// Returns the recipe without the settings that cannot affect the trained weights.
Recipe effective_recipe(Recipe recipe, const Graph& graph, std::size_t rows) {
  recipe.batch_size = std::min(recipe.batch_size, static_cast<std::int64_t>(rows));
  if (recipe.loss.name == "sparse_categorical_crossentropy" &&
      (recipe.loss.from_logits || graph.output_activation() == "softmax")) {
    recipe.loss.name = "categorical_crossentropy";
  }
  EarlyStopping& stopping = recipe.early_stopping;
  // A patience of 0 acts like 1, and stopping after the last epoch is the same as not stopping.
  stopping.patience = std::min(std::max<std::int64_t>(1, stopping.patience), recipe.epochs - 1);
  if ((stopping.needs_validation() && !recipe.has_validation()) ||
      (stopping.patience == recipe.epochs - 1 && !stopping.restore_best_weights)) {
    stopping = {};
  }
  if (!recipe.watches_validation()) recipe.validation_data.clear();
  return recipe;
}

/// Applies one edit to a variant.
struct EditApplier {
  Variant& variant;
  Json& recipe;

  void operator()(const DataEdit& edit) const {
    if (!changes_nothing(edit)) variant.data_edits.push_back(edit);
  }

  void operator()(const CallExtension& edit) const { variant.extension_edits.push_back(edit); }

  void operator()(const SetRecipeField& edit) const {
    recipe.at(Json::json_pointer(edit.field)) = edit.value;
  }

  void operator()(const SetLayerField& edit) const {
    get_named(variant.graph.layers, edit.layer, "layer");
    for (Layer& layer : variant.graph.layers) {
      if (layer.name == edit.layer || layer.shares == edit.layer)
        layer.fields.at(edit.field) = edit.value;
    }
  }

  void operator()(const FreezeLayers& edit) const {
    for (Layer& layer : variant.graph.layers)
      layer.frozen = std::ranges::count(edit.layers, layer.owner) > 0;
  }

  void operator()(const ForgetPretraining& /*edit*/) const {
    for (Layer& layer : variant.graph.layers) layer.pretrained = false;
  }

  void operator()(const RescaleInput& edit) const {
    if (edit.scale == 1 && edit.offset == 0) return;
    std::vector<Layer>& layers = variant.graph.layers;
    const std::string input = variant.graph.inputs[0].name;
    const std::string name = input + "/misscaled";
    for (Layer& layer : layers) std::ranges::replace(layer.inputs, input, name);
    const Json fields{{"scale", Json::array({edit.scale})}, {"offset", Json::array({edit.offset})}};
    layers.insert(layers.begin(),
                  {name, "rescaling", {input}, layer_type("rescaling").complete(fields), name});
  }
};

}  // namespace

Variant Variant::of(const Subject& subject, const std::vector<Edit>& edits) {
  Variant variant{.graph = subject.graph, .edits = edits};
  Json recipe = subject.recipe;
  for (const Edit& edit : edits) {
    std::visit(EditApplier{variant, recipe}, edit);
    if (!std::holds_alternative<DataEdit>(edit) && !std::holds_alternative<CallExtension>(edit))
      variant.other_edits.push_back(describe_edit(edit));
  }
  variant.recipe = recipe.get<Recipe>();
  for (const GraphParameter& parameter : parameters_of(variant.graph)) {
    const auto found = subject.start_weights.find(parameter.name);
    if (found == subject.start_weights.end() || !parameter.starts_from_file()) continue;
    variant.start.insert(*found);
    if (parameter.layer->is_fixed() || parameter.spec.initializer.kind == Initializer::Kind::kept)
      variant.fixed.insert(*found);
  }
  variant.digest = digest_of_parts(subject, variant, variant.graph, variant.recipe);
  Recipe endless = variant.recipe;
  endless.epochs = 0;
  variant.run_digest = digest_of_parts(subject, variant, variant.graph, endless);
  return variant;
}

engine::Training Variant::training(const Subject& subject, Stream stream) const {
  engine::Training training{.graph = graph,
                            .recipe = recipe,
                            .task = subject.task,
                            .data = trained_view(subject, recipe),
                            .stream = stream,
                            .start = start};
  training.data.augmentation = subject.augmentation;
  if (recipe.validation_split > 0) {
    training.validation =
        DataView::of(subject.train(), training.data.size(), subject.train()->rows());
  } else if (!recipe.validation_data.empty()) {
    training.validation = DataView::of(get_named(subject.sets, recipe.validation_data, "set").data);
  }
  for (const CallExtension& edit : extension_edits)
    training.data = apply_edit(edit, subject, training.data, stream.child(edit.name));
  for (const DataEdit& edit : data_edits) {
    training.data = apply_edit(edit, std::move(training.data),
                               stream.child(to_text(describe_edit(edit).at("edit"))));
  }
  return training;
}

std::size_t Variant::trained_rows(const Subject& subject) const {
  std::size_t rows = recipe.trained_rows(subject.train()->rows());
  for (const DataEdit& edit : data_edits) {
    if (const auto* copy = std::get_if<CopyRows>(&edit)) rows += copy->count;
    if (const auto* replace = std::get_if<ReplaceLabel>(&edit);
        replace != nullptr && replace->copies)
      rows += replace->count;
    if (const auto* drop = std::get_if<DropRows>(&edit)) {
      rows -= std::reduce(drop->counts.begin(), drop->counts.end());
    }
  }
  return rows;
}

std::string Variant::behaviour(const Subject& subject) const {
  // A graph that only outlines the user's own model has no parameters to resolve.
  return digest_of_parts(
      subject, *this,
      capabilities_of(subject).gives_model ? resolved_graph(graph, start) : Json(graph),
      effective_recipe(recipe, graph, trained_rows(subject)));
}

DataView trained_view(const Subject& subject, const Recipe& recipe) {
  return DataView::of(subject.train(), 0, recipe.trained_rows(subject.train()->rows()));
}

}  // namespace deepassay
