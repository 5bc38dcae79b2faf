#include "app/dissertation/export.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "core/folder.hpp"
#include "core/outputs.hpp"
#include "formats/csv_output.hpp"
#include "formats/npy.hpp"
#include "methods/mutation/per_input.hpp"
#include "stats/describe.hpp"

namespace deepassay::dissertation {
namespace {

using mutation::ScoredSet;

std::vector<double> input_losses(const Subject& subject, const ScoredSet& set,
                                 const Instance& instance) {
  std::vector<double> losses(set.targets_in(subject).size() / subject.task.target_width(),
                             std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < losses.size() && instance.status == Instance::Status::trained; ++i)
    losses[i] = instance.outcomes[set.source].losses[set.rows.empty() ? i : set.rows[i]];
  return losses;
}

std::string instance_scores(const Subject& subject, const ScoredSet& set,
                            const std::vector<Instance>& instances) {
  std::string text;
  for (std::size_t i = 0; i < instances.size(); ++i) {
    text += fmt::format("{},{},{}\r\n", i + 1,
                        csv_number(stats::mean(input_losses(subject, set, instances[i]))),
                        csv_number(set.measure(subject, instances[i])));
  }
  return text;
}

std::string input_scores(const Subject& subject, const ScoredSet& set,
                         const std::vector<Instance>& instances) {
  std::vector<double> table;
  for (std::size_t i = 0; i < instances.size(); ++i) {
    const std::vector<double> losses = input_losses(subject, set, instances[i]);
    const std::vector<double> outcomes = mutation::input_outcomes(subject, set, instances[i]);
    for (std::size_t input = 0; input < losses.size(); ++input) {
      table.insert(table.end(), {static_cast<double>(i + 1), static_cast<double>(input),
                                 losses[input], outcomes[input]});
    }
  }
  const Shape shape{std::ssize(table) / 4, 4};
  return to_npy(Array(shape, std::move(table)));
}

/// A leaf is one kind of score file, which the folder of each operator holds.
struct Leaf {
  std::string criterion;
  std::string mode;
  const ScoredSet* set;
};

std::vector<Leaf> leaves_of(const mutation::Campaign& campaign, const Selection& selection) {
  std::vector<Leaf> leaves;
  for (const std::string& mode : selection.modes) {
    std::optional<std::size_t> set = campaign.weak_set;
    if (mode != "test_weak") set = mode == "test" ? Subject::test_index : Subject::train_index;
    for (const std::string& criterion : selection.criteria) {
      if (set) leaves.push_back({criterion, mode, &campaign.sets[*set]});
    }
  }
  return leaves;
}

std::vector<Path> files_starting(const Path& folder, std::string_view start) {
  std::vector<Path> files = is_directory(folder) ? list_folder(folder) : std::vector<Path>();
  std::erase_if(files, [&](const Path& file) {
    const bool is_scores = file.extension() == ".csv" || file.extension() == ".npy";
    return !is_scores || !file.filename().string().starts_with(start);
  });
  return files;
}

/// Every mutant's file must be replaceable, since one that stayed would be scored with the new
/// ones.
void require_room_in(const Path& folder) {
  for (const std::string_view start : {mutant_stem, original_stem})
    std::ranges::for_each(files_starting(folder, start), require_replaceable);
}

/// Numbers the layers as Keras does, with the inputs first.
std::size_t layer_number(const Graph& graph, const std::string& owner) {
  const auto end = std::ranges::find(graph.layers, owner, &Layer::name);
  return graph.inputs.size() + std::count_if(graph.layers.begin(), end, [](const Layer& layer) {
           return layer.name == layer.owner;
         });
}

}  // namespace

std::string file_stem(const mutation::Mutant& mutant, const Graph& graph) {
  const std::string_view code = mutant.kind->code;
  std::string stem(mutant_stem);
  if (code == "HLR") stem += "_False";
  if (!mutant.value.is_null()) {
    const std::string value = code == "HLR" || code == "RCD"
                                  ? csv_number(mutant.value.get<double>())
                                  : mutation::value_text(mutant.value);
    stem += "_" + value;
    if (code == "HBS" || code == "RCD") stem += "_" + value;
  }
  return mutant.layer ? fmt::format("{}_{}", stem, layer_number(graph, *mutant.layer)) : stem;
}

void require_room(const mutation::Plan& plan, const Selection& selection, const Path& results) {
  std::set<std::string_view> operators;
  for (const mutation::Mutant& mutant : plan.mutants()) operators.insert(mutant.kind->name);
  for (const std::string& criterion : selection.criteria) {
    require_replaceable(results / "analysis" / selection.subject / criterion /
                        ("mutation_scores_" + criterion + ".csv"));
    for (const std::string_view kind : operators) {
      for (const std::string& mode : selection.modes) {
        const Path folder = results / selection.subject / kind / criterion / mode;
        require_room_in(folder);
        require_replaceable(folder / "stats.csv");
      }
    }
  }
}

void export_scores(const mutation::Plan& plan, const mutation::Campaign& campaign, Runner& runner,
                   const Selection& selection, const Path& results) {
  const Subject& subject = plan.subject();
  const std::vector<Leaf> leaves = leaves_of(campaign, selection);
  const auto folder_of = [&](std::string_view kind, const Leaf& leaf) {
    return results / selection.subject / kind / leaf.criterion / leaf.mode;
  };
  // The originals come first, and go into the folder of every operator.
  std::vector<std::vector<Job>> groups{plan.original_jobs(plan.settings().instances)};
  std::vector<std::set<std::string_view>> operators(1);
  Names stems{std::string(original_stem)};
  for (const mutation::JudgedMutant& judged : campaign.mutants) {
    if (!judged.is_scored()) continue;
    groups.push_back(plan.jobs(judged.mutant, plan.settings().instances));
    operators[0].insert(judged.mutant.kind->name);
    operators.push_back({judged.mutant.kind->name});
    stems.push_back(file_stem(judged.mutant, subject.graph));
  }
  for (const std::string_view kind : operators[0]) {
    for (const Leaf& leaf : leaves)
      std::ranges::for_each(files_starting(folder_of(kind, leaf), mutant_stem), remove_output);
  }
  runner.revisit(subject, groups, [&](std::size_t index, const std::vector<Instance>& instances) {
    for (const Leaf& leaf : leaves) {
      const std::string content = (leaf.criterion == "k_score" ? instance_scores : input_scores)(
          subject, *leaf.set, instances);
      const std::string name = stems[index] + std::string(extension_for(leaf.criterion));
      for (const std::string_view kind : operators[index])
        write_output(folder_of(kind, leaf) / name, content);
    }
  });
}

}  // namespace deepassay::dissertation
