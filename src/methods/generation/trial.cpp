#include "methods/generation/trial.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "core/registry.hpp"
#include "methods/generation/searches.hpp"

namespace deepassay::generation {
namespace {

/// Fixed, so that results do not depend on the number of threads.
constexpr std::size_t batch_size = 10;
constexpr std::size_t most_barren_generations = 200;

/// A failure by a hair could pass in a batch of another size, and so does not count.
double margin_of(double lead, bool fails) {
  if (fails && std::abs(lead) > 1e-3) return Candidate::failing_margin;
  return lead > 0 ? 1 + lead : std::exp(lead);
}

}  // namespace

Trial::Trial(const Study& studied, const Instruments& instruments, Plan planned)
    : study(studied),
      plan(std::move(planned)),
      stream(study.stream()
                 .child(plan.search)
                 .child(plan.target.value_or(Cell{})[0])
                 .child(plan.target.value_or(Cell{})[1])),
      archive(study.settings().archive.value_or(study.survey.type->archive)),
      explored{study.survey.grid},
      instruments_(instruments) {}

void Trial::run() {
  watch_ = {};
  try {
    if (!study.seeds.empty()) get_named(searches(), plan.search, "search").run(*this);
    ending_ = is_over() ? ending() : "exhausted";
  } catch (const Interrupted&) {
    ending_ = "interrupted";
  }
  seconds = watch_.seconds();
  search_seconds += seconds - parallel_seconds_;
}

double Trial::share_spent() const {
  const auto& [most_seconds, most_evaluations] = plan.budget;
  return std::max(most_seconds ? watch_.seconds() / *most_seconds : 0,
                  most_evaluations
                      ? static_cast<double>(evaluations) / static_cast<double>(*most_evaluations)
                      : 0);
}

std::string_view Trial::ending() const {
  if (!ending_.empty()) return ending_;
  if (plan.until_full && archive.is_full_on_target()) return "full";
  if (is_late() || (plan.budget.evaluations && evaluations >= *plan.budget.evaluations))
    return "budget";
  return barren_generations_ >= most_barren_generations ? "exhausted" : "";
}

Bearing Trial::bearing(const Values& measures) const {
  return plan.target ? study.survey.grid.bearing(measures, *plan.target) : Bearing{2, 2};
}

Form Trial::mutate(const Form& parent, Random& random) const {
  const Specimen& seed = study.origin(*parent);
  for (int attempt = 1; attempt <= 100; ++attempt) {
    if (Form child = study.domain().mutate(*parent, seed, attempt, random)) return child;
  }
  return nullptr;
}

/// Returns the model's time.
double Trial::judge(std::span<Candidate> candidates, bool locate_all) const {
  std::vector<Candidate*> made;
  std::vector<const Specimen*> forms;
  std::vector<std::size_t> rows;
  std::vector<float> samples;
  for (Candidate& candidate : candidates) {
    if (candidate.form == nullptr) continue;
    const std::vector<float> sample = study.domain().sample(*candidate.form);
    samples.insert(samples.end(), sample.begin(), sample.end());
    candidate.digest =
        digest_of({reinterpret_cast<const char*>(sample.data()), sample.size() * sizeof(float)});
    rows.push_back(candidate.form->seed);
    forms.push_back(candidate.form.get());
    made.push_back(&candidate);
  }
  if (made.empty()) return 0;
  const Stopwatch watch;
  const engine::Answers answers = study.examiner.probe().answer(study.batch(rows, samples));
  double spent = watch.seconds();
  const std::vector<Judgement> judgements = study.examiner.judge(answers, rows);
  const std::vector<Values> measures = study.survey.measure(forms);
  for (std::size_t i = 0; i < made.size(); ++i) {
    Candidate& candidate = *made[i];
    candidate.measures = measures[i];
    candidate.bearing = bearing(candidate.measures);
    candidate.has_cell = study.survey.grid.cell_of(candidate.measures).has_value();
    candidate.margin = margin_of(study.examiner.lead(answers, i, rows[i]), judgements[i].fails);
    candidate.prediction = study.examiner.prediction(answers, i);
    candidate.is_vetoed =
        candidate.fails() && instruments_.veto && instruments_.veto->rejects(*candidate.form);
    if (candidate.is_vetoed) continue;
    if (!locate_all && !candidate.is_close_failure()) continue;
    const Stopwatch locating;
    candidate.point = std::make_shared<const Point>(instruments_.locate(*candidate.form));
    if (instruments_.locating_asks_model) spent += locating.seconds();
  }
  return spent;
}

void Trial::record(Candidate& candidate, const Order& order) {
  if (!order.is_seed) ++evaluations;
  if ((order.is_seed && candidate.fails()) || candidate.is_vetoed ||
      std::isnan(candidate.measures[0] + candidate.measures[1])) {
    candidate.form = nullptr;
    return;
  }
  nearest = std::min(nearest, candidate.bearing.cells);
  candidate.lineage = order.lineage;
  if (order.is_seed) return;
  explored.add(candidate.measures, candidate.fails());
  archive.offer(candidate);
}

std::size_t Trial::affordable(std::span<const Order> orders) const {
  if (!plan.budget.evaluations) return orders.size();
  std::size_t count = 0;
  for (std::size_t spent = evaluations; count < orders.size() && spent < *plan.budget.evaluations;
       ++count)
    spent += orders[count].is_seed ? 0 : 1;
  return count;
}

std::vector<Candidate> Trial::evaluate(std::span<const Order> orders, const Breed& breed,
                                       bool locate_all) {
  std::vector<Candidate> candidates(orders.size());
  const std::size_t count = affordable(orders);
  const Stream draws = stream.child(generation_++);
  std::vector<std::array<double, 2>> times((count + batch_size - 1) / batch_size);
  const Stopwatch parallel;
  for_each_index(times.size(), study.examiner.workers(), [&](std::size_t part) {
    if (is_late()) return;
    const Stopwatch watch;
    const std::size_t first = part * batch_size;
    std::vector<Form> children(std::min(batch_size, count - first));
    for (std::size_t i = 0; i < children.size(); ++i) {
      Random random(draws.child(first + i));
      if (!orders[first + i].is_seed) children[i] = breed(orders[first + i].parent, random);
    }
    if (instruments_.screen) instruments_.screen(children);
    for (std::size_t i = 0; i < children.size(); ++i)
      candidates[first + i].form =
          orders[first + i].is_seed ? orders[first + i].parent : children[i];
    const double model = judge(std::span(candidates).subspan(first, children.size()), locate_all);
    times[part] = {model, watch.seconds() - model};
  });
  parallel_seconds_ += parallel.seconds();
  for (const auto& [model, search] : times) {
    model_seconds += model;
    search_seconds += search;
  }
  const std::size_t before = evaluations;
  for (std::size_t i = 0; i < count; ++i) {
    if (candidates[i].form != nullptr) record(candidates[i], orders[i]);
  }
  barren_generations_ = evaluations > before ? 0 : barren_generations_ + 1;
  return candidates;
}

}  // namespace deepassay::generation
