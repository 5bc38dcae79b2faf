#include "edit/variant.hpp"

#include <algorithm>
#include <numeric>

#include "core/hash.hpp"
#include "core/registry.hpp"

namespace deepassay {
namespace {

/// Store keys come from this text. A field that graphs or recipes gain must be left out of it at
/// its default value, or every stored instance is orphaned.
std::string digest_of_parts(const Subject& subject, const Json& graph, const Recipe& recipe,
                            const std::vector<DataEdit>& data_edits) {
  Json parts{{"data", subject.train()->digest()},
             {"task", {subject.task.outputs, subject.task.classes, subject.task.threshold}},
             {"graph", graph},
             {"recipe", recipe},
             {"edits", Json::array()}};
  if (!recipe.validation_data.empty()) {
    parts["recipe"]["validation_data"] =
        get_named(subject.sets, recipe.validation_data, "set").data->digest();
  }
  for (const DataEdit& edit : data_edits) parts["edits"].push_back(describe_edit(edit));
  return digest_of(to_text(parts));
}

bool is_relu(const Layer& layer) {
  return layer.type == "activation" && layer.fields.at("function") == "relu";
}

/// Whether only other ReLUs read this one.
bool is_redundant_relu(const Layer& layer, const Graph& graph) {
  const auto needs_it = [&](const Layer& reader) {
    return !is_relu(reader) && std::ranges::count(reader.inputs, layer.name) > 0;
  };
  return is_relu(layer) && std::ranges::count(graph.outputs, layer.name) == 0 &&
         std::ranges::none_of(graph.layers, needs_it);
}

/// The graph with initialisers as distributions instead of names.
Json resolved_graph(const Graph& graph) {
  Json layers = Json::array();
  for (const auto& [context, plan] : plan_graph(graph)) {
    Json fields = context.layer.fields;
    for (const ParameterSpec& spec : plan.parameters) {
      const auto& [kind, centre, spread] = spec.initializer;
      fields[spec.name + "_initializer"] =
          fmt::format("{} {:.12g} {:.12g}", static_cast<int>(kind), centre, spread);
    }
    if (is_redundant_relu(context.layer, graph)) fields["function"] = "linear";
    layers.push_back(fields);
  }
  return layers;
}

/// The recipe without what cannot affect the trained weights.
Recipe effective_recipe(Recipe recipe, const Graph& graph, std::size_t rows) {
  recipe.batch_size = std::min(recipe.batch_size, static_cast<std::int64_t>(rows));
  if (recipe.loss.name == "sparse_categorical_crossentropy" &&
      (recipe.loss.from_logits || graph.output_activation() == "softmax")) {
    recipe.loss.name = "categorical_crossentropy";
  }
  EarlyStopping& stopping = recipe.early_stopping;
  // 0 waits as long as 1, and a stop after the last epoch is none.
  stopping.patience = std::min(std::max<std::int64_t>(1, stopping.patience), recipe.epochs - 1);
  if ((stopping.needs_validation() && !recipe.has_validation()) ||
      (stopping.patience == recipe.epochs - 1 && !stopping.restore_best_weights)) {
    stopping = {};
  }
  if (!stopping.needs_validation()) recipe.validation_data.clear();
  return recipe;
}

}  // namespace

Variant Variant::of(const Subject& subject, const std::vector<Edit>& edits) {
  Variant variant{subject.graph};
  Json recipe = subject.recipe;
  for (const Edit& edit : edits) {
    if (const auto* of_layer = std::get_if<SetLayerField>(&edit)) {
      get_named(variant.graph.layers, of_layer->layer, "layer").fields.at(of_layer->field) =
          of_layer->value;
    } else if (const auto* of_recipe = std::get_if<SetRecipeField>(&edit)) {
      recipe.at(Json::json_pointer(of_recipe->field)) = of_recipe->value;
    } else if (!changes_nothing(std::get<DataEdit>(edit))) {
      variant.data_edits.push_back(std::get<DataEdit>(edit));
    }
  }
  variant.recipe = recipe.get<Recipe>();
  variant.digest = digest_of_parts(subject, variant.graph, variant.recipe, variant.data_edits);
  return variant;
}

engine::Training Variant::training(const Subject& subject, Stream stream) const {
  engine::Training training{.graph = graph,
                            .recipe = recipe,
                            .task = subject.task,
                            .data = trained_view(subject, recipe),
                            .stream = stream};
  if (recipe.validation_split > 0) {
    training.validation =
        DataView::of(subject.train(), training.data.size(), subject.train()->rows());
  } else if (!recipe.validation_data.empty()) {
    training.validation = DataView::of(get_named(subject.sets, recipe.validation_data, "set").data);
  }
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
    if (const auto* drop = std::get_if<DropRows>(&edit)) {
      rows -= std::reduce(drop->counts.begin(), drop->counts.end());
    }
  }
  return rows;
}

std::string Variant::behaviour(const Subject& subject) const {
  return digest_of_parts(subject, resolved_graph(graph),
                         effective_recipe(recipe, graph, trained_rows(subject)), data_edits);
}

DataView trained_view(const Subject& subject, const Recipe& recipe) {
  return DataView::of(subject.train(), 0, recipe.trained_rows(subject.train()->rows()));
}

}  // namespace deepassay
