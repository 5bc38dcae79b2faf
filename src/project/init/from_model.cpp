#include <algorithm>

#include "data/sources/table_origin.hpp"
#include "formats/yaml.hpp"
#include "importers/training_settings.hpp"
#include "project/init/draft.hpp"
#include "project/sections/training_section.hpp"
#include "project/sets/inputs.hpp"
#include "project/sets/label_check.hpp"
#include "project/sets/targets.hpp"

namespace deepassay::starter {
namespace {

struct ModelPreview {
  std::vector<DeclaredInput> inputs;
  /// This is empty if the model cannot be built without the data's shapes.
  std::optional<ImportedModel> model;
};

ModelPreview preview_model(ModelRequest request) {
  ModelPreview preview;
  request.samples = [&](const DeclaredInput& input) {
    preview.inputs.resize(std::max(preview.inputs.size(), input.index + 1));
    preview.inputs[input.index] = input;
    Shape trial = input.shape.value_or(Shape{1});
    std::ranges::replace(trial, -1, 64);
    return trial;
  };
  try {
    const Graph& graph = preview.model.emplace(load_model(request)).graph;
    preview.inputs.resize(graph.inputs.size());
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
      if (preview.inputs[i].name.empty())
        preview.inputs[i] = {i, graph.inputs[i].name, graph.inputs[i].shape};
    }
  } catch (const InputError&) {
    if (preview.inputs.empty()) throw;
  }
  return preview;
}

std::string model_section(const StarterRequest& request, const Path& model, const Path& folder,
                          const ImportedModel& known) {
  std::string keys;
  if (request.weights) keys += fmt::format("  weights: {}\n", path_value(*request.weights, folder));
  if (known.outputs.size() > 1) {
    keys += fmt::format("  output: {}  # of {}\n",
                        yaml_string(request.output.value_or(known.outputs[known.output])),
                        printable(join_words(known.outputs)));
  } else if (request.output) {
    keys += fmt::format("  output: {}\n", yaml_string(*request.output));
  }
  if (!request.constants.empty()) keys += "  constants:\n";
  for (const auto& [input, value] : request.constants)
    keys += fmt::format("    {}: {}\n", yaml_string(input), value);
  const std::string file = path_value(model, folder);
  return keys.empty() ? fmt::format("model: {}\n", file)
                      : fmt::format("model:\n  file: {}\n{}", file, keys);
}

/// Writes the training settings that the model file lacks, and shows those it has as comments.
std::string training_section(const SavedTraining& saved, const std::string& loss, bool fine_tune,
                             Names& guesses) {
  std::string text =
      "  # A model file does not hold these two. Set them as in your own training.\n  epochs: 10\n "
      " batch_size: 32\n";
  Names missing{"epochs", "batch_size"};
  for (const auto& [key, reason] : saved.unusable)
    text += fmt::format("  # The file's {} cannot be used: {}\n", key, printable(reason));
  if (saved.optimizer) {
    text += fmt::format("  # From the file: optimizer: {}\n",
                        to_text(describe_optimizer(*saved.optimizer)));
  } else if (saved.unusable.contains("optimizer")) {
    text += "  # optimizer: adam  # Retraining is refused until this is set.\n";
  } else {
    text += "  optimizer: adam\n  learning_rate: 0.001\n";
    missing.emplace_back("optimizer");
  }
  if (saved.loss) {
    text += fmt::format("  # From the file: loss: {}\n", saved.loss->name);
  } else if (saved.unusable.contains("loss")) {
    text += fmt::format("  # loss: {}  # Retraining is refused until this is set.\n", loss);
  } else if (!loss.empty()) {
    text += fmt::format("  loss: {}\n", loss);
    missing.emplace_back("loss");
  }
  guesses = {fmt::format("{} under 'training' are defaults, which the model file cannot tell",
                         join_words(missing))};
  return text + fmt::format("  start: {}\n  # freeze: [LAYER, ...]\n",
                            fine_tune ? "file  # 'fresh' retrains from random weights"
                                      : "fresh  # 'file' fine-tunes its weights");
}

std::string usual_loss_for(const Subject& subject, const ProjectDraft& draft) {
  if (draft.task == task_section(Task())) return usual_loss(Task());
  const bool is_signed = subject.task.outputs == 1 && final_function(subject.graph) == "tanh";
  return is_signed ? "squared_hinge" : usual_loss(subject.task);
}

/// A text's ids must stay within the model's embedding.
void limit_words(const Graph& graph, ProjectDraft& draft) {
  for (auto& [input, steps] : draft.preprocess) {
    const Layer* embedding = embedding_of(graph, input);
    if (embedding == nullptr || steps.empty() || !steps[0].starts_with("{tokenize")) continue;
    const std::size_t own = steps[0].rfind(", words: 10000}}");
    steps[0].resize(own == std::string::npos ? steps[0].size() - 2 : own);
    steps[0] += fmt::format(", words: {}}}}}", embedding->get<std::int64_t>("input_dim"));
  }
}

}  // namespace

void draft_for_model(const StarterRequest& request, const Path& model, const Path& folder,
                     ProjectDraft& draft, Names& guesses) {
  const ModelPreview preview = preview_model({.path = model,
                                              .weights = request.weights,
                                              .output = request.output,
                                              .constants = request.constants});
  const ImportedModel known = preview.model.value_or(ImportedModel());
  draft.model = model_section(request, model, folder, known);
  draft_data(request, preview.inputs, folder, draft);
  limit_words(known.graph, draft);
  if (request.task) draft.task = task_section(*request.task);
  // Loading the draft once gives the task, which decides the default loss.
  draft.training = training_section(known.training, "", request.fine_tune, guesses);
  const Project project = make_unchecked_project(parse_yaml(draft.render(), "the new project"),
                                                 folder, Purpose::as_data_allow, request.host);
  draft.task = task_section(project.subject.task);
  Names preparation;
  guess_preparation(request, project, folder, draft, preparation);
  draft.training =
      training_section(project.imported.value_or(known).training,
                       usual_loss_for(project.subject, draft), request.fine_tune, guesses);
  if (request.test_only) guesses.clear();
  if (request.text && !request.vocabulary) {
    guesses.emplace_back(
        "words are numbered afresh, which suits retraining but not the file's weights; for those, "
        "give --vocabulary");
  }
  const RawSet& train = project.stored_sets[Subject::train_index];
  if (train.table && !train.table->category_columns.empty() && !request.id_order &&
      !request.data_keys.contains("order")) {
    guesses.emplace_back(
        "a category's values are taken in sorted order. If the model has another, as a pandas "
        "Categorical can give it, set 'order: {COLUMN: [VALUE, ...]}'");
  }
  guesses.insert(guesses.end(), preparation.begin(), preparation.end());
}

}  // namespace deepassay::starter
