#include "methods/repair/repair.hpp"

#include <cmath>
#include <set>

#include "core/not_applicable.hpp"
#include "core/parallel.hpp"
#include "data/derived_sets.hpp"
#include "methods/common/new_inputs.hpp"
#include "methods/localization/analysis.hpp"
#include "stats/distributions.hpp"
#include "stats/kill.hpp"

namespace deepassay::repair {
namespace {

/// Whether one model passes each input of a set.
using Passes = std::vector<bool>;

Subject with_test_set(Subject subject, std::shared_ptr<const Dataset> data) {
  subject.sets[Subject::test_index].data = std::move(data);
  return subject;
}

double fraction_passed(const Passes& passes) {
  return static_cast<double>(std::ranges::count(passes, true)) / static_cast<double>(passes.size());
}

PairedChange mcnemar(const Passes& before, const Passes& after) {
  std::size_t fixed = 0;
  std::size_t broken = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] != after[i]) ++(after[i] ? fixed : broken);
  }
  const double p = stats::mcnemar_p(fixed, broken);
  const bool differs = p < stats::significance_level;
  return {fixed, broken, p, differs && fixed > broken, differs && fixed < broken};
}

class RepairRun {
 public:
  RepairRun(const Context& context, FineTuningSettings tuning)
      : context_(context),
        subject_(context.subject()),
        workers_(context.options().workers()),
        tuning_(std::move(tuning)),
        model_(context.studied_model()) {
    tuning_.threshold = evaluator(subject_, model_).threshold();
  }

  RepairedModel run(const FailureSet& given, bool only_blamed_layers) {
    split(still_failing(given));
    if (only_blamed_layers) tuning_.layers = blamed_layers();
    tuning_.repeats = repeats();
    const auto own = rows_of(*subject_.train(), trained_view(subject_, subject_.recipe).rows);
    const std::array subjects{tuning_on(with_failures(*own)), tuning_on(own)};
    Context::announce(fmt::format("fine-tuning for {} with {}, and without them",
                                  count_of(static_cast<std::size_t>(tuning_.epochs), "epoch"),
                                  count_of(trained_.seeds.size(), "failure")));
    Store& store = context_.store();
    std::array<Model::FineTuned, 2> tuned;
    for_each_index(subjects.size(), workers_, [&](std::size_t i) {
      tuned.at(i) = model_->fine_tune(subjects.at(i), store);
      if (!tuned.at(i).model)
        throw RunError("fine-tuning diverged ({}); lower --learning-rate", tuned.at(i).divergence);
    });
    RepairResult result = judge(tuned[0].model, tuned[1].model);
    result.failures.read = given.seeds.size();
    result.fine_tunings_trained = std::ranges::count(tuned, true, &Model::FineTuned::trained);
    return {tuned[0].model, result};
  }

 private:
  Evaluator evaluator(const Subject& subject, const std::shared_ptr<const Model>& model) const {
    return {subject, model, {.threshold = tuning_.threshold, .workers = workers_}};
  }

  Passes passes(const std::shared_ptr<const Model>& model,
                const std::shared_ptr<const Dataset>& data) const {
    const Subject subject = with_test_set(subject_, data);
    Passes found;
    for (const Judgement& judgement :
         evaluator(subject, model).judge_rows(index_range(0, data->rows())))
      found.push_back(!judgement.fails);
    return found;
  }

  FailureSet still_failing(const FailureSet& given) const {
    const Passes passed = passes(model_, given.data);
    const Names digests = digests_of_rows(*given.data);
    const Names training = digests_of_rows(*subject_.train());
    const std::set<std::string> trained(training.begin(), training.end());
    std::vector<std::size_t> rows = index_range(0, passed.size());
    std::erase_if(rows,
                  [&](std::size_t row) { return passed[row] || trained.contains(digests[row]); });
    return given.select(rows);
  }

  void split(const FailureSet& failures) {
    if (distinct(failures.seeds) < 2) {
      throw NotApplicable(
          "the model fails on {} of those files, from {}; learning from one seed and testing on "
          "another takes two. Run 'deepassay generate' for longer",
          count_of(failures.seeds.size(), "new input"), count_of(distinct(failures.seeds), "seed"));
    }
    const FailureSplit parts =
        split_by_seed(failures.seeds, tuning_.held_out, Stream(subject_.seed).child("repair"));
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

  /// Layers are blamed from the training failures alone, so that the held-out ones stay unseen.
  Names blamed_layers() const {
    const Subject subject = with_test_set(
        subject_, joined(*rows_of(*subject_.train(),
                                  sampled_rows(subject_.train()->rows(), trained_.seeds.size(),
                                               Stream(subject_.seed))),
                         *trained_.data));
    localization::LocalizationSettings wanted =
        localization::read_settings(context_.section("localization"), subject, {});
    wanted.set = Subject::test_index;
    wanted.focus = {};
    wanted.threshold = tuning_.threshold;
    const localization::NeuronAnalysis analysis(
        subject, context_.studied_model(localization::counted_layers(subject.graph)), wanted,
        workers_);
    std::set<std::string> layers;
    for (const std::size_t neuron :
         analysis.rank({}, analysis.spectra.spectrum({}), wanted.formula(), wanted.top()).suspects)
      layers.insert(subject_.graph.layer(analysis.layer_of(neuron).name).owner);
    if (layers.empty())
      throw InputError("no neuron is to blame for these failures; name the layers");
    return {layers.begin(), layers.end()};
  }

  /// A few failures among many rows would hardly be learned, so they are repeated.
  std::size_t repeats() const {
    const auto rows = static_cast<double>(subject_.recipe.trained_rows(subject_.train()->rows()));
    return static_cast<std::size_t>(
        std::max(1.0, std::round(rows * tuning_.failure_fraction / (1 - tuning_.failure_fraction) /
                                 static_cast<double>(trained_.seeds.size()))));
  }

  std::shared_ptr<const Dataset> with_failures(const Dataset& own) const {
    const SampleSpace space = sample_spaces(subject_, Subject::train_index)[0];
    return joined(own, *repeated(*trained_.data, tuning_.repeats, tuning_.varies ? &space : nullptr,
                                 Stream(subject_.seed).child("repeats")));
  }

  Subject tuning_on(std::shared_ptr<const Dataset> data) const {
    Subject subject = subject_;
    subject.sets[Subject::train_index].data = std::move(data);
    for (Layer& layer : subject.graph.layers) {
      if (!tuning_.layers) break;
      layer.frozen = std::ranges::count(*tuning_.layers, layer.owner) == 0;
      // A frozen batch normalisation from PyTorch would still update its running statistics.
      if (layer.frozen && layer.type == "batch_norm") layer.inference_only = true;
    }
    // This augmentation draws from other recordings of a row, and a failure has none.
    if (!context_.project().stored_sets[Subject::train_index].views.empty() ||
        (subject.augmentation && subject.augmentation->swaps_views()))
      subject.augmentation.reset();
    const Recipe& old = subject_.recipe;
    subject.recipe = {.optimizer = old.optimizer,
                      .loss = old.loss,
                      .epochs = tuning_.epochs,
                      .batch_size = old.batch_size,
                      .clipping = old.clipping,
                      .weighting = old.weighting,
                      .label_smoothing = old.label_smoothing,
                      .drop_last = old.drop_last};
    subject.recipe.optimizer.learning_rate = tuning_.learning_rate;
    // A file's own schedule and moving average are made for its whole training.
    subject.recipe.optimizer.rate_schedule = {};
    subject.recipe.optimizer.ema = {};
    // The learning rate falls to 0, or the last steps' noise alone could lose test inputs.
    subject.recipe.schedule.points = {{0, 1}, {static_cast<double>(tuning_.epochs), 0}};
    return subject;
  }

  RepairResult judge(const std::shared_ptr<const Model>& repaired,
                     const std::shared_ptr<const Model>& control) const {
    RepairResult result;
    result.settings = tuning_;
    result.failures = {.trained = trained_.seeds.size(),
                       .trained_seeds = distinct(trained_.seeds),
                       .held_out = held_out_.seeds.size(),
                       .held_out_seeds = distinct(held_out_.seeds)};
    result.test_inputs = test_->rows();
    result.test_inputs_left_out = subject_.test()->rows() - test_->rows();
    std::vector<Passes> on_failures;
    std::vector<Passes> on_test;
    for (const auto& [scores, model] :
         {std::pair(&result.before, model_), std::pair(&result.repaired, repaired),
          std::pair(&result.control, control)}) {
      on_failures.push_back(passes(model, held_out_.data));
      on_test.push_back(passes(model, test_));
      const Outcomes outcomes = model->evaluate(DataView::of(test_));
      *scores = {fraction_passed(on_failures.back()), fraction_passed(on_test.back()),
                 subject_.metric.of(subject_.task, test_->targets(), outcomes),
                 mcnemar(on_test[0], on_test.back())};
    }
    result.against_control = {mcnemar(on_failures[2], on_failures[1]),
                              mcnemar(on_test[2], on_test[1])};
    result.regressed = result.repaired.test_change.worse;
    return result;
  }

  const Context& context_;
  const Subject& subject_;
  int workers_;
  FineTuningSettings tuning_;
  std::shared_ptr<const Model> model_;
  FailureSet trained_;
  FailureSet held_out_;
  /// This test set excludes the inputs that the repair trains on, and their seeds.
  std::shared_ptr<const Dataset> test_;
};

}  // namespace

RepairedModel repair_model(const Context& context, const RepairSettings& settings,
                           const FailureSet& given) {
  return RepairRun(context, settings.tuning).run(given, settings.only_blamed_layers);
}

}  // namespace deepassay::repair
