#include "methods/mutation/plan.hpp"

#include <algorithm>
#include <set>

namespace deepassay::mutation {
namespace {

std::vector<const Layer*> choose_layers(const OperatorRequest& request, const Graph& graph,
                                        bool modest) {
  if (request.kind->hits == nullptr) return {nullptr};
  std::vector<const Layer*> layers;
  for (const Layer& layer : graph.layers) {
    const bool named =
        request.layers.empty() || std::ranges::count(request.layers, layer.owner) > 0;
    if (named && layer.shares.empty() && request.kind->hits(layer)) layers.push_back(&layer);
  }
  if (request.kind->first_convolution_by_default && request.layers.empty() && !layers.empty()) {
    const auto first = std::ranges::find_if(
        layers, [](const Layer* layer) { return layer->traits().convolution; });
    return {first == layers.end() ? layers.front() : *first};
  }
  if (modest && request.layers.empty() && layers.size() > 3) {
    return {layers.front(), layers[layers.size() / 2], layers.back()};
  }
  return layers;
}

SearchRange choose_range(const OperatorRequest& request, const OperatorContext& context) {
  const SearchRange usual = request.kind->range(context);
  const SearchRange range{
      request.mild.value_or(usual.mild), request.extreme.value_or(usual.extreme),
      request.precision.value_or(usual.precision), request.decimals.value_or(usual.decimals)};
  if (usual.whole_numbers && range.decimals > 0) {
    throw InputError("{} takes whole numbers, so its search has no decimals", request.kind->name);
  }
  return range;
}

/// The edits of one typical value stand for all of the operator's, since they set the same things.
std::vector<Edit> typical_edits(const Operator& kind, const OperatorContext& context) {
  const std::vector<OperatorValue> values = kind.grid(context).modest;
  if (kind.hits != nullptr || values.empty()) return {};
  return kind.change({context, values[0]}).edits;
}

/// Returns why the operator does not apply, or nothing.
std::string obstacle_to(const Operator& kind, const OperatorContext& context, bool has_layers) {
  if (std::string unmet = unmet_need(context.subject, kind.needs); !unmet.empty()) return unmet;
  if (!has_layers) return fmt::format("it needs {}, and the model has none", kind.layer_kind);
  if (std::string obstacle = kind.obstacle(context); !obstacle.empty()) return obstacle;
  return unmet_need(context.subject, {.edits = typical_edits(kind, context)});
}

bool is_modest(const OperatorRequest& request, const Settings& settings) {
  return request.values.empty() && !request.full_grid.value_or(settings.full_grid);
}

}  // namespace

std::string Mutant::idle_reason() const {
  if (same_as) return "it equals " + *same_as;
  return kind == nullptr || kind->post_training ? "it changes nothing in the trained model"
                                                : "it changes nothing in this training";
}

Plan::Plan(const Subject& subject, Settings settings)
    : settings_(std::move(settings)),
      context_(OperatorContext::of(subject, settings_.conventions)),
      first_original_(settings_.quick ? studied_job(subject)
                                      : deepassay::original_jobs(subject, 1)[0]),
      original_behaviour_(first_original_.variant->behaviour(subject)) {
  settings_.check();
  first_original_.first_set = first_set();
  for (const bool giving_way : {false, true}) {
    for (const OperatorRequest& request : settings_.operators) {
      if (request.kind->gives_way == giving_way) add_operator(request);
    }
  }
  std::ranges::stable_sort(mutants_, {}, &Mutant::kind);
  std::ranges::stable_sort(inapplicable_, {}, [&](const Availability::LeftOut& entry) {
    return &find_operator(entry.name, *settings_.registry);
  });
}

void Plan::add_operator(const OperatorRequest& request) {
  const Operator& kind = *request.kind;
  const std::vector<const Layer*> layers =
      choose_layers(request, subject().graph, is_modest(request, settings_));
  if (const std::string obstacle = obstacle_to(kind, context_, !layers.empty());
      !obstacle.empty()) {
    inapplicable_.push_back({std::string(kind.name), obstacle});
    return;
  }
  const std::size_t before = mutants_.size() + searches_.size();
  if (kind.range != nullptr && request.values.empty() &&
      request.binary_search.value_or(settings_.binary_search)) {
    const SearchRange range = choose_range(request, context_);
    if (range.mild != range.extreme) searches_.push_back({&kind, range});
  } else {
    for (const Layer* layer : layers) add_grid(request, layer);
  }
  if (mutants_.size() + searches_.size() == before) {
    inapplicable_.push_back(
        {std::string(kind.name),
         kind.post_training ? "each of its values changes nothing here, or equals another mutant"
                            : "none of its values would change how this subject trains"});
  }
}

void Plan::add_grid(const OperatorRequest& request, const Layer* layer) {
  const ValueGrid grid = request.kind->grid(context_);
  // An operator without values keeps its one mutant even if it is a no-op, so that this is
  // reported.
  const bool skip_idle = is_modest(request, settings_) && request.kind->read_value != nullptr;
  const std::vector<OperatorValue>& usual = skip_idle ? grid.modest : grid.full;
  std::size_t added = 0;
  for (const OperatorValue& value : request.values.empty() ? usual : request.values) {
    if (skip_idle && added == grid.modest_count) break;
    Mutant mutant = make_mutant(*request.kind, value, layer);
    if ((skip_idle && mutant.is_idle()) || std::ranges::count(mutants_, mutant.id, &Mutant::id) > 0)
      continue;
    mutants_.push_back(std::move(mutant));
    ++added;
  }
}

Mutant Plan::make_mutant(const Operator& kind, const OperatorValue& value, const Layer* layer) {
  auto [mutant, behaviour] = draft_mutant(kind, value, layer);
  first_with_behaviour_.emplace(std::move(behaviour), mutant.id);
  return mutant;
}

std::pair<Mutant, std::string> Plan::draft_mutant(const Operator& kind, const OperatorValue& value,
                                                  const Layer* layer) const {
  MutantChange change = kind.change({context_, value, layer});
  Mutant mutant{.id = std::string(kind.name),
                .kind = &kind,
                .value = value,
                .description = std::move(change.description),
                .variant = kind.post_training
                               ? first_original_.variant
                               : std::make_shared<Variant>(Variant::of(subject(), change.edits))};
  if (change.after_training)
    mutant.after_training = std::make_shared<ModelEdit>(std::move(*change.after_training));
  if (!value.is_null()) mutant.id += ":" + value_text(value);
  if (layer != nullptr) {
    mutant.id += "@" + layer->owner;
    mutant.layer = layer->owner;
  }
  mutant.stream =
      Stream(subject().seed).child("mutant").child(kind.one_stream ? kind.name : mutant.id);

  const std::string behaviour = mutant.after_training
                                    ? to_text(describe_edit(*mutant.after_training))
                                    : mutant.variant->behaviour(subject());
  mutant.no_op = behaviour == original_behaviour_;
  const auto first = first_with_behaviour_.find(behaviour);
  if (!mutant.no_op && first != first_with_behaviour_.end() && first->second != mutant.id)
    mutant.same_as = first->second;
  return {mutant, behaviour};
}

void Plan::keep_only(const Shard& shard) {
  // The values of an operator with one stream are one run, and so one unit.
  std::map<std::string, std::size_t> units;
  const auto is_foreign = [&](std::string_view unit) {
    return !shard.owns(units.emplace(unit, units.size()).first->second);
  };
  std::erase_if(searches_, [&](const Search& search) { return is_foreign(search.kind->name); });
  has_control_ = !is_foreign("control");
  std::set<std::string> dropped;
  for (const Mutant& mutant : mutants_) {
    if (!trains(mutant) || is_foreign(mutant.kind->one_stream ? mutant.kind->name : mutant.id))
      dropped.insert(mutant.id);
  }
  std::erase_if(mutants_, [&](const Mutant& mutant) { return dropped.contains(mutant.id); });
  std::erase_if(first_with_behaviour_,
                [&](const auto& entry) { return dropped.contains(entry.second); });
}

void Plan::cut_short(std::size_t originals) {
  settings_.instances = originals;
  settings_.early_stop = true;
  settings_.pool.reset();
}

Names Plan::warnings() const {
  Names found;
  if (settings_.test == stats::Test::wilcoxon && settings_.instances < 5) {
    found.emplace_back("with fewer than 5 instances the Wilcoxon test kills next to nothing");
  }
  if (settings_.pool) {
    if (auto warning = stats::small_pool_warning(*settings_.pool, settings_.instances))
      found.push_back(std::move(*warning));
  }
  for (const OperatorRequest& request : settings_.operators) {
    if (request.kind->unit != "%" || request.values.empty()) continue;
    const auto largest = std::ranges::max(request.values).get<double>();
    if (largest <= 0 || largest >= 1) continue;
    found.push_back(fmt::format("the values of {0} are percentages, so {1} means {1}%",
                                request.kind->name, largest));
  }
  return found;
}

Mutant Plan::control() const {
  return {.id = "control",
          .description = "nothing is changed",
          .variant = first_original_.variant,
          .stream = Stream(subject().seed).child("control"),
          .no_op = settings_.quick || !has_control_};
}

Mutant Plan::probe(const Search& search, double value) {
  Mutant mutant = make_mutant(*search.kind, number_value(value), nullptr);
  mutant.probe = true;
  return mutant;
}

Mutant Plan::possible_probe(const Search& search, double value) const {
  return draft_mutant(*search.kind, number_value(value), nullptr).first;
}

stats::KillRule Plan::kill_rule(double least_difference) const {
  return {settings_.test, subject().metric.type().lower_is_better, settings_.conventions,
          least_difference};
}

bool Plan::trains(const Mutant& mutant) const {
  const bool retrains = mutant.kind == nullptr ? !settings_.quick : !mutant.kind->post_training;
  return !mutant.is_idle() || (retrains && settings_.conventions.score_idle_edits);
}

std::vector<Job> Plan::original_jobs(std::size_t count) const {
  return replicate_jobs(first_original_, settings_.quick ? 1 : count);
}

Job Plan::job(const Mutant& mutant, std::size_t instance) const {
  if (!mutant.after_training) {
    return {.variant = mutant.variant,
            .stream = mutant.stream,
            .replicate = instance,
            .stages = mutant.stages};
  }
  Job edited = first_original_;
  if (!settings_.quick) edited.replicate = instance;
  edited.after = AfterTraining{mutant.after_training, mutant.stream.child(instance)};
  return edited;
}

std::vector<Job> Plan::jobs(const Mutant& mutant, std::size_t count) const {
  std::vector<Job> all;
  for (std::size_t i = 0; i < count && trains(mutant); ++i) all.push_back(job(mutant, i));
  return all;
}

}  // namespace deepassay::mutation
