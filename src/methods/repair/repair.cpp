#include "methods/repair/repair.hpp"

#include <cmath>
#include <set>

#include "core/not_applicable.hpp"
#include "core/parallel.hpp"
#include "data/derived_sets.hpp"
#include "methods/common/new_inputs.hpp"
#include "methods/localization/analysis.hpp"
#include "methods/repair/failure_search.hpp"
#include "methods/repair/judging.hpp"

namespace deepassay::repair {
namespace {

// These limits keep a round short on a large set.
constexpr std::size_t most_searched_rows = 10'000;
constexpr std::size_t seeds_in_round = 500;
constexpr std::size_t most_fresh_seeds = 320;
/// Each search gets at most this fraction of the budget, so that a slow model still has rounds.
constexpr double budget_of_a_search = 0.15;

class RepairRun {
 public:
  RepairRun(const Context& context, const RepairSettings& settings)
      : context_(context),
        subject_(context.subject()),
        workers_(context.options().workers()),
        tuning_(settings.tuning),
        has_own_share_(settings.has_own_share),
        model_(context.studied_model()),
        judge_{subject_,
               Evaluator(subject_, model_, {.threshold = tuning_.threshold, .workers = workers_})
                   .threshold(),
               workers_},
        own_rows_(trained_view(subject_, subject_.recipe).rows),
        stream_(Stream(subject_.seed).child("repair")) {
    tuning_.threshold = judge_.threshold;
  }

  RepairedModel run(const FailureSet& given, bool only_blamed_layers) {
    const Stopwatch watch;
    RepairResult result;
    const std::unique_ptr<const FailureSearch> search = open_search(result);
    if (!given.data && !search) {
      throw NotApplicable(
          "there are no failures to learn from; run 'deepassay {}' first, or name a file with "
          "--failures{}",
          result.why_no_search ? "localize" : "generate",
          result.why_no_search ? ". It cannot make its own: " + *result.why_no_search : "");
    }
    FailureSet failures = given.data ? still_failing(given) : given;
    // Files that were made for an earlier model may hold next to nothing that this one fails on.
    if (search && distinct(failures.seeds) < 2) failures = failures_of_test_set();
    split(failures);
    if (only_blamed_layers) tuning_.layers = blamed_layers();
    RepairJudge::Models models{model_, model_, model_};
    FailureSet learned = trained_;
    const std::size_t most_rounds = search ? std::max<std::size_t>(1, tuning_.rounds) : 1;
    // Another round starts only if one more of the same length leaves time for the fresh search.
    for (double ends = 0;
         result.rounds.size() < most_rounds && ends <= (1 - budget_of_a_search) * tuning_.budget;) {
      const double start = watch.seconds();
      const std::size_t round = result.rounds.size();
      const FailureSet found = search ? round_failures(*search, models[1], round) : FailureSet();
      if (!found.data && round > 0) break;
      learned.add(found);
      result.rounds.push_back(found.seeds.size());
      result.fine_tunings_trained += fine_tune(learned, round, models);
      ends = (2 * watch.seconds()) - start;
    }
    judge_.judge(models, held_out_, test_,
                 search ? fresh_search(models, result) : std::vector<Passes>(), result);
    result.settings = tuning_;
    result.failures = {.read = given.seeds.size(),
                       .trained = trained_.seeds.size(),
                       .trained_seeds = distinct(trained_.seeds),
                       .held_out = held_out_.seeds.size(),
                       .held_out_seeds = distinct(held_out_.seeds)};
    return {models[1], result};
  }

 private:
  bool has_made_failures(const FailureSet& learned) const {
    return learned.seeds.size() > trained_.seeds.size();
  }
  double search_seconds() const { return budget_of_a_search * tuning_.budget; }

  std::vector<std::size_t> some_of(const std::vector<std::size_t>& rows, std::size_t most) const {
    std::vector<std::size_t> chosen;
    for (const std::size_t place : sampled_rows(rows.size(), most, stream_.child("rows")))
      chosen.push_back(rows[place]);
    std::ranges::sort(chosen);
    return chosen;
  }

  /// Returns null if the repair has only the given failures, and the result then says why.
  std::unique_ptr<const FailureSearch> open_search(RepairResult& result) const {
    if (tuning_.rounds == 0) return nullptr;
    try {
      return std::make_unique<FailureSearch>(context_, Subject::train_index,
                                             some_of(own_rows_, most_searched_rows));
    } catch (const NotApplicable& error) {
      result.why_no_search = error.what();
      return nullptr;
    }
  }

  FailureSet failures_of_test_set() const {
    Context::announce("searching for failures to judge the repair by");
    const std::vector<std::size_t> rows = index_range(0, subject_.test()->rows());
    return FailureSearch(context_, Subject::test_index, some_of(rows, most_searched_rows))
        .failures_of(model_, seeds_in_round, search_seconds(), stream_.child("test"));
  }

  /// The given failures may come from training rows too, and a held-out one's seed stays unlearned.
  FailureSet round_failures(const FailureSearch& search, const std::shared_ptr<const Model>& model,
                            std::size_t round) const {
    const FailureSet found =
        search.failures_of(model, seeds_in_round, search_seconds(), stream_.child(round));
    const std::set<std::string> held_out(held_out_.seeds.begin(), held_out_.seeds.end());
    std::vector<std::size_t> rows = index_range(0, found.seeds.size());
    std::erase_if(rows, [&](std::size_t row) { return held_out.contains(found.seeds[row]); });
    return found.select(rows);
  }

  /// The test set may be stored in a form that cannot be edited, and the repair stands without it.
  std::vector<Passes> fresh_search(const RepairJudge::Models& models, RepairResult& result) const {
    Context::announce("searching afresh against the old model, the repaired one and the control");
    try {
      return FailureSearch(context_, Subject::test_index, some_of(test_rows_, most_fresh_seeds))
          .withstood(models, search_seconds(), stream_.child("fresh"));
    } catch (const NotApplicable& error) {
      result.why_no_search = error.what();
      return {};
    }
  }

  /// Trains the repair and the control further, and returns how many of the two the store lacked.
  std::size_t fine_tune(const FailureSet& learned, std::size_t round, RepairJudge::Models& models) {
    choose_repeats(learned);
    const SampleSpace space = sample_spaces(subject_, Subject::train_index)[0];
    const Stream repeats = Stream(subject_.seed).child("repeats");
    const auto failures =
        repeated(*learned.data, tuning_.repeats, tuning_.varies ? &space : nullptr,
                 round == 0 ? repeats : repeats.child(round));
    // The rounds' failures can double an epoch, so the control then repeats ordinary rows in their
    // place, and takes as many steps.
    std::vector<std::size_t> rows = own_rows_;
    Random random(stream_.child("control").child(round));
    for (std::size_t i = 0; has_made_failures(learned) && i < failures->rows(); ++i)
      rows.push_back(own_rows_[random.below(own_rows_.size())]);
    const std::array subjects{tuning_on(joined(*rows_of(*subject_.train(), own_rows_), *failures)),
                              tuning_on(rows_of(*subject_.train(), rows))};
    Context::announce(fmt::format("round {}: fine-tuning for {} with {}, and without them",
                                  round + 1,
                                  count_of(static_cast<std::size_t>(tuning_.epochs), "epoch"),
                                  count_of(learned.seeds.size(), "failure")));
    Store& store = context_.store();
    std::array<Model::FineTuned, 2> tuned;
    for_each_index(subjects.size(), workers_, [&](std::size_t i) {
      tuned.at(i) = models.at(i + 1)->fine_tune(subjects.at(i), store);
      if (!tuned.at(i).model)
        throw RunError("fine-tuning diverged ({}); lower --learning-rate", tuned.at(i).divergence);
      models.at(i + 1) = tuned.at(i).model;
    });
    return std::ranges::count(tuned, true, &Model::FineTuned::trained);
  }

  FailureSet still_failing(const FailureSet& given) const {
    const Passes passed = judge_.passes(model_, given.data);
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
          "the model fails on {}, from {}; learning from one seed and testing on another takes "
          "two. Run 'deepassay generate' for longer",
          count_of(failures.seeds.size(), "new input"), count_of(distinct(failures.seeds), "seed"));
    }
    const FailureSplit parts = split_by_seed(failures.seeds, tuning_.held_out, stream_);
    trained_ = failures.select(parts.trained);
    held_out_ = failures.select(parts.held_out);
    std::set<std::string> learned(trained_.seeds.begin(), trained_.seeds.end());
    std::ranges::copy(digests_of_rows(*trained_.data), std::inserter(learned, learned.end()));
    const Names digests = digests_of_rows(*subject_.test());
    test_rows_ = index_range(0, digests.size());
    std::erase_if(test_rows_, [&](std::size_t row) { return learned.contains(digests[row]); });
    if (test_rows_.empty())
      throw NotApplicable("every test input would be learned from; raise --held-out");
    test_ = rows_of(*subject_.test(), test_rows_);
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

  /// A few failures among many rows would hardly be learned, so they are repeated. The many that
  /// the rounds make are varied enough to fill more of an epoch.
  void choose_repeats(const FailureSet& learned) {
    constexpr double usual_repeats = 10;
    const auto rows = static_cast<double>(own_rows_.size());
    const auto failures = static_cast<double>(learned.seeds.size());
    if (!has_own_share_ && has_made_failures(learned)) {
      tuning_.failure_fraction =
          std::clamp(usual_repeats * failures / (rows + (usual_repeats * failures)),
                     FineTuningSettings().failure_fraction, 0.5);
    }
    const double odds = tuning_.failure_fraction / (1 - tuning_.failure_fraction);
    tuning_.repeats = static_cast<std::size_t>(std::max(1.0, std::round(rows * odds / failures)));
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

  const Context& context_;
  const Subject& subject_;
  int workers_;
  FineTuningSettings tuning_;
  bool has_own_share_;
  std::shared_ptr<const Model> model_;
  RepairJudge judge_;
  /// The project trains on these rows of its training set.
  std::vector<std::size_t> own_rows_;
  Stream stream_;
  FailureSet trained_;
  FailureSet held_out_;
  /// This test set excludes the inputs that the repair trains on, and their seeds.
  std::vector<std::size_t> test_rows_;
  std::shared_ptr<const Dataset> test_;
};

}  // namespace

RepairedModel repair_model(const Context& context, const RepairSettings& settings,
                           const FailureSet& given) {
  return RepairRun(context, settings).run(given, settings.only_blamed_layers);
}

}  // namespace deepassay::repair
