#include "methods/repair/repair.hpp"

#include <cmath>

#include "core/hash.hpp"
#include "core/not_applicable.hpp"
#include "core/parallel.hpp"
#include "data/derived_sets.hpp"
#include "methods/common/new_inputs.hpp"
#include "methods/localization/study.hpp"
#include "project/choices.hpp"
#include "project/sections/starting_point.hpp"
#include "stats/distributions.hpp"
#include "stats/kill.hpp"
#include "training/trainers/executor.hpp"

namespace deepassay::improve {
namespace {

/// Whether one model passes each input of a set.
using Passes = std::vector<bool>;

Subject with_test_set(Subject subject, Data data) {
  subject.sets[Subject::test_index].data = std::move(data);
  return subject;
}

double share_passed(const Passes& passes) {
  return static_cast<double>(std::ranges::count(passes, true)) / static_cast<double>(passes.size());
}

Json mcnemar(const Passes& before, const Passes& after) {
  std::size_t fixed = 0;
  std::size_t broken = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] != after[i]) ++(after[i] ? fixed : broken);
  }
  const double p = stats::mcnemar_p(fixed, broken);
  const bool differs = p < stats::significance_level;
  return {{"fixed", fixed},
          {"broken", broken},
          {"p", p},
          {"better", differs && fixed > broken},
          {"worse", differs && fixed < broken}};
}

class Repair {
 public:
  Repair(const Workplace& place, RepairSettings settings, const Weights& weights)
      : place_(place),
        subject_(place.project.subject),
        settings_(std::move(settings)),
        weights_(weights) {
    settings_.threshold = examiner(subject_, weights).threshold();
  }

  Repaired run(const Failures& given) {
    split(still_failing(given));
    if (settings_.only_blamed_layers) settings_.layers = blamed_layers();
    const Data own = rows_of(*subject_.train(), trained_view(subject_, subject_.recipe).rows);
    const std::array subjects{tuning_on(with_failures(*own)), tuning_on(own)};
    place_.announce(fmt::format("fine-tuning for {} with {}, and without them",
                                count_of(static_cast<std::size_t>(settings_.epochs), "epoch"),
                                count_of(trained_.seeds.size(), "failure")));
    std::array<Weights, 2> tuned;
    std::atomic<std::size_t> trained = 0;
    for_each_index(subjects.size(), place_.workers, [&](std::size_t i) {
      const Executor executor(subjects.at(i), place_.store, place_.device, KeepWeights::all);
      Job job = original_jobs(subjects.at(i), 1)[0];
      job.first_set = subjects.at(i).sets.size();
      const Executor::Completed completed = executor.complete(job);
      if (completed.instance.status != Instance::Status::trained)
        throw RunError("fine-tuning diverged ({}); lower --learning-rate",
                       completed.instance.reason);
      trained += completed.trained ? 1 : 0;
      tuned.at(i) = executor.weights(job);
    });
    Json result = describe(given, tuned[0], tuned[1]);
    result["fine_tunings_trained"] = trained.load();
    return {tuned[0], result};
  }

 private:
  Examiner examiner(const Subject& subject, const Weights& weights) const {
    return {subject,
            weights,
            {.threshold = settings_.threshold, .device = place_.device, .workers = place_.workers}};
  }

  Passes passes(const Weights& weights, const Data& data) const {
    const Subject subject = with_test_set(subject_, data);
    Passes found;
    for (const Judgement& judgement :
         examiner(subject, weights).judge_rows(index_range(0, data->rows())))
      found.push_back(!judgement.fails);
    return found;
  }

  Failures still_failing(const Failures& given) const {
    const Passes passed = passes(weights_, given.data);
    const Names digests = digests_of_rows(*given.data);
    const Names training = digests_of_rows(*subject_.train());
    const std::set<std::string> trained(training.begin(), training.end());
    std::vector<std::size_t> rows = index_range(0, passed.size());
    std::erase_if(rows,
                  [&](std::size_t row) { return passed[row] || trained.contains(digests[row]); });
    return given.select(rows);
  }

  void split(const Failures& failures) {
    if (distinct(failures.seeds) < 2) {
      throw NotApplicable(
          "the model fails on {} of those files, from {}; learning from one seed and testing on "
          "another takes two. Run 'deepassay generate' for longer",
          count_of(failures.seeds.size(), "new input"), count_of(distinct(failures.seeds), "seed"));
    }
    const FailureSplit parts =
        split_by_seed(failures.seeds, settings_.held_out, Stream(subject_.seed).child("repair"));
    trained_ = failures.select(parts.trained);
    held_out_ = failures.select(parts.held_out);
    std::set<std::string> learned(trained_.seeds.begin(), trained_.seeds.end());
    std::ranges::copy(digests_of_rows(*trained_.data), std::inserter(learned, learned.end()));
    const Names digests = digests_of_rows(*subject_.test());
    std::vector<std::size_t> rows = index_range(0, digests.size());
    std::erase_if(rows, [&](std::size_t row) { return learned.contains(digests[row]); });
    if (rows.empty())
      throw NotApplicable("every test input would be learned from; raise --held-out");
    test_ = rows_of(*subject_.test(), rows);
  }

  static std::size_t distinct(const Names& seeds) {
    return std::set(seeds.begin(), seeds.end()).size();
  }

  /// By the failures that are learned from alone, so that the others stay unseen.
  std::set<std::string> blamed_layers() const {
    const Subject subject = with_test_set(
        subject_, joined(*rows_of(*subject_.train(),
                                  sampled_rows(subject_.train()->rows(), trained_.seeds.size(),
                                               Stream(subject_.seed))),
                         *trained_.data));
    localization::Settings wanted =
        localization::read_settings(place_.project.section("localization"), subject, {});
    wanted.set = Subject::test_index;
    wanted.focus = {};
    wanted.threshold = settings_.threshold;
    const localization::Study study(subject, weights_, wanted, place_.device, place_.workers);
    std::set<std::string> layers;
    for (const std::size_t neuron :
         study.rank({}, study.spectra.spectrum({}), wanted.formula(), wanted.top()).suspects)
      layers.insert(subject_.graph.layer(study.layer_of(neuron).name).owner);
    if (layers.empty())
      throw InputError("no neuron is to blame for these failures; name the layers");
    return layers;
  }

  /// A few failures among many rows would hardly be learned, so they are repeated.
  std::size_t repeats() const {
    const auto rows = static_cast<double>(subject_.recipe.trained_rows(subject_.train()->rows()));
    return static_cast<std::size_t>(
        std::max(1.0, std::round(rows * settings_.share / (1 - settings_.share) /
                                 static_cast<double>(trained_.seeds.size()))));
  }

  Data with_failures(const Dataset& own) const {
    const SampleSpace space = sample_spaces(subject_, Subject::train_index)[0];
    return joined(own, *repeated(*trained_.data, repeats(), settings_.varies ? &space : nullptr,
                                 Stream(subject_.seed).child("repeats")));
  }

  Subject tuning_on(Data data) const {
    Subject subject = subject_;
    subject.sets[Subject::train_index].data = std::move(data);
    subject.start_weights = weights_;
    subject.start_digest.clear();
    for (const auto& [name, array] : weights_) subject.start_digest += digest_of(array.bytes());
    for (Layer& layer : subject.graph.layers) {
      layer.pretrained = true;
      if (settings_.layers.empty()) continue;
      layer.frozen = !settings_.layers.contains(layer.owner);
      // PyTorch's would still update its statistics.
      if (layer.frozen && layer.type == "batch_norm") layer.inference_only = true;
    }
    // Failures have no other recordings to draw from.
    if (!place_.project.stored_sets[Subject::train_index].views.empty())
      subject.augmentation.reset();
    const Recipe& old = subject_.recipe;
    subject.recipe = {.optimizer = old.optimizer,
                      .loss = old.loss,
                      .epochs = settings_.epochs,
                      .batch_size = old.batch_size,
                      .clipping = old.clipping,
                      .weighting = old.weighting,
                      .label_smoothing = old.label_smoothing,
                      .drop_last = old.drop_last};
    subject.recipe.optimizer.learning_rate = settings_.learning_rate;
    // A file's own schedule and moving average are made for its whole training.
    subject.recipe.optimizer.rate_schedule = {};
    subject.recipe.optimizer.ema = {};
    // Otherwise the last steps' noise alone can lose test inputs.
    subject.recipe.schedule.points = {{0, 1}, {static_cast<double>(settings_.epochs), 0}};
    return subject;
  }

  Json describe(const Failures& given, const Weights& repaired, const Weights& control) const {
    Json result{{"settings",
                 {{"epochs", settings_.epochs},
                  {"learning_rate", settings_.learning_rate},
                  {"held_out", settings_.held_out},
                  {"share", settings_.share},
                  {"repeats", repeats()},
                  {"vary", settings_.varies},
                  {"layers", settings_.layers.empty() ? Json() : Json(settings_.layers)},
                  {"threshold", json_number(settings_.threshold)}}},
                {"failures",
                 {{"files", settings_.files},
                  {"read", given.seeds.size()},
                  {"trained", trained_.seeds.size()},
                  {"trained_seeds", distinct(trained_.seeds)},
                  {"held_out", held_out_.seeds.size()},
                  {"held_out_seeds", distinct(held_out_.seeds)}}},
                {"test_inputs", test_->rows()},
                {"test_inputs_left_out", subject_.test()->rows() - test_->rows()}};
    std::vector<Passes> on_failures;
    std::vector<Passes> on_test;
    for (const auto& [name, weights] :
         {std::pair("before", &weights_), std::pair("repaired", &repaired),
          std::pair("control", &control)}) {
      on_failures.push_back(passes(*weights, held_out_.data));
      on_test.push_back(passes(*weights, test_));
      const Outcomes outcomes =
          engine::evaluate({subject_.graph, *weights, subject_.task, subject_.recipe.loss},
                           DataView::of(test_), place_.device);
      result[name] = {{"held_out_accuracy", share_passed(on_failures.back())},
                      {"test_accuracy", share_passed(on_test.back())},
                      {"test_metric",
                       json_number(subject_.metric.of(subject_.task, test_->targets(), outcomes))},
                      {"test_change", mcnemar(on_test[0], on_test.back())}};
    }
    result["against_control"] = {{"held_out", mcnemar(on_failures[2], on_failures[1])},
                                 {"test", mcnemar(on_test[2], on_test[1])}};
    const bool regressed = result.at("repaired").at("test_change").at("worse");
    result["regressed"] = regressed;
    return result;
  }

  const Workplace& place_;
  const Subject& subject_;
  RepairSettings settings_;
  const Weights& weights_;
  Failures trained_;
  Failures held_out_;
  /// Without the inputs that were learned from, or whose descendants were.
  Data test_;
};

std::vector<Path> failure_files(const Workplace& place, const Setting* given) {
  std::vector<Path> files;
  if (given != nullptr) {
    for (const std::string& name : given->texts()) files.push_back(place.project_folder / name);
    return files;
  }
  for (const char* folder : {"generation", "exploration", "localization"}) {
    if (const Path file = place.out / folder / "failures.npz"; exists(file)) files.push_back(file);
  }
  return files;
}

double read_share(const Setting* given, double usual) {
  if (given == nullptr) return usual;
  given->positive();
  return given->fraction();
}

}  // namespace

void check_repair_keys(const Setting& section) {
  section.allow_only(
      {"failures", "epochs", "learning_rate", "held_out", "share", "vary", "layers", "threshold"});
}

RepairSettings read_repair_settings(const Workplace& place) {
  const Subject& subject = place.project.subject;
  if (place.project.file_saw_test_rows)
    throw NotApplicable(
        "the test set is split off the data that the model file was trained on, so it cannot tell "
        "whether a repair does harm; name data that the file has not seen as 'data: test'");
  const Setting section = place.project.section("repair");
  const Setting* epochs = section.find("epochs");
  const Setting* rate = section.find("learning_rate");
  RepairSettings settings{
      .files = failure_files(place, section.find("failures")),
      .epochs = epochs != nullptr ? epochs->integer(1, 100'000) : (subject.recipe.epochs + 1) / 2,
      .learning_rate = rate != nullptr ? rate->positive() : subject.recipe.optimizer.learning_rate,
      .threshold = read_threshold(section.find("threshold"), subject)};
  settings.held_out = read_share(section.find("held_out"), settings.held_out);
  settings.share = read_share(section.find("share"), settings.share);
  // A regression's target may follow the pose.
  const Setting* vary = section.find("vary");
  settings.varies = vary != nullptr ? vary->flag() : subject.task.is_classification();
  const Setting* layers = section.find("layers");
  if (layers == nullptr || layers->is("all")) return settings;
  settings.only_blamed_layers = layers->is("blamed");
  if (settings.only_blamed_layers) return settings;
  settings.layers = choose_layers(*layers, subject.graph);
  if (std::ranges::none_of(parameters_of(subject.graph), [&](const GraphParameter& parameter) {
        return settings.layers.contains(parameter.layer->owner);
      }))
    layers->fail("none of these has weights");
  return settings;
}

Repaired repair(const Workplace& place, RepairSettings settings, const Failures& given,
                const Weights& weights) {
  return Repair(place, std::move(settings), weights).run(given);
}

}  // namespace deepassay::improve
