#include "app/run/steps.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "app/failure.hpp"
#include "app/publish.hpp"
#include "app/registry.hpp"
#include "core/interrupt.hpp"
#include "core/not_applicable.hpp"
#include "core/outputs.hpp"

namespace deepassay::app {
namespace {

using gating::StepRecord;
using gating::StepStatus;

/// Turns an error's message into a sentence. A file name at its start keeps its letter case.
std::string as_sentence(std::string message) {
  const bool starts_with_file = message.find_first_of("./") < message.find(' ');
  if (!message.empty() && !starts_with_file)
    message[0] = static_cast<char>(std::toupper(message[0]));
  return message.ends_with('?') ? message : message + ".";
}

/// A step gets only the flags that it declares, since one name can mean different things to two
/// commands, as --budget does to `run` and its steps.
Arguments step_arguments(const Method& method, const Step& step, const Arguments& all) {
  Arguments own{.command = {method.command.name}, .words = all.words};
  // `demo --all` has further flags of `mutate`, which `run` lacks.
  const bool is_campaign = method.command.name == gating::campaign_step;
  const Options& declared = is_campaign ? method.command.options : step.options;
  Names flags{"--pull-request"};
  for (const Option& option : common_options() + runner_options() + declared)
    flags.push_back(option.flag.substr(option.flag.rfind(',') + 1));
  for (const std::string& flag : flags) {
    if (all.given.contains(flag) && flag != "--budget") own.given[flag] = all.values(flag);
  }
  return own;
}

class StepRunner {
 public:
  StepRunner(const Context& context, double budget, gating::RunEvidence& run)
      : context_(context), budget_(budget), run_(run) {}

  /// The returned record has no name and no time yet.
  StepRecord attempt(const Method& method, const Step& step, double seconds_left) {
    Arguments arguments = step_arguments(method, step, context_.arguments());
    std::string obstacle = why_left_out(method.command.name, context_.arguments());
    if (obstacle.empty() && step.obstacle != nullptr)
      obstacle = step.obstacle(context_for(arguments));
    if (!obstacle.empty()) return {.status = StepStatus::skipped, .reason = obstacle};
    if (step.is_quick) seconds_left = INFINITY;
    if (seconds_left <= 0) return out_of_time();
    std::cerr << fmt::format("== {}\n", method.command.name);
    try {
      const Deadline deadline(seconds_left);
      if (step.prepare != nullptr) step.prepare(context_for(arguments), budget_, arguments);
      Context own = context_for(arguments);
      return record(method.command.run(own));
    } catch (const Interrupted&) {
      return out_of_time();
    } catch (const NotApplicable& error) {
      return {.status = StepStatus::skipped, .reason = as_sentence(error.what())};
    } catch (const std::exception& error) {
      return {.status = StepStatus::failed, .reason = as_sentence(message_for(error))};
    }
  }

  /// Does a step once more if later ones have outdated it. Its result stays if that fails. It gets
  /// time even when the budget is spent, since the campaign usually spends it.
  void refresh(const Method& method, const Step& step, StepRecord& record) {
    constexpr double least_seconds = 10;
    const Stopwatch watch;
    if (record.status != StepStatus::done || step.is_outdated == nullptr) return;
    try {
      if (step.is_outdated(context_for(step_arguments(method, step, context_.arguments()))))
        attempt(method, step, least_seconds + (2 * record.seconds));
    } catch (const Interrupted&) {
      throw;
    } catch (const std::exception& error) {
      print_warnings(
          {fmt::format("'{}' was not done again: {}", method.command.name, error.what())});
    }
    record.seconds += watch.seconds();
  }

 private:
  Context context_for(const Arguments& arguments) const {
    std::vector<std::shared_ptr<const Result>> earlier;
    for (const auto& [kind, result] : run_.results) earlier.push_back(result);
    return context_.for_step(arguments, std::move(earlier));
  }

  /// A step whose own gate fails is done all the same, since only the run's gates judge the run.
  StepRecord record(const Outcome& outcome) {
    if (outcome.result) {
      const Path& folder = context_.options().out_folder;
      save_result(*outcome.result, folder);
      for (const auto& [name, content] : outcome.result->files())
        write_output(folder / name, content);
      std::erase_if(run_.results,
                    [&](const auto& entry) { return entry.first == outcome.result->kind(); });
      run_.results.emplace_back(outcome.result->kind(), outcome.result);
    }
    if (!outcome.complaint.empty()) std::cerr << printable(outcome.complaint) << '\n';
    if (outcome.exit == Exit::interrupted) return out_of_time();
    if (outcome.exit == Exit::unfinished)
      return {.status = StepStatus::failed, .reason = "Some instances crashed or timed out."};
    return outcome.is_partial ? out_of_time() : StepRecord{.status = StepStatus::done};
  }

  /// The deadline and Ctrl-C interrupt a step in the same way, but only Ctrl-C ends the run.
  StepRecord out_of_time() const {
    if (is_stop_requested()) throw Interrupted();
    return {.status = StepStatus::out_of_time,
            .reason = fmt::format("The budget of {} was spent.", format_duration(budget_))};
  }

  const Context& context_;
  double budget_;
  gating::RunEvidence& run_;
};

}  // namespace

std::vector<const Method*> steps_by(int Step::* order) {
  std::vector<const Method*> found;
  for (const Method& method : methods()) {
    if (method.step) found.push_back(&method);
  }
  std::ranges::stable_sort(found, {}, [&](const Method* method) { return (*method->step).*order; });
  return found;
}

Names step_names() {
  Names names;
  for (const Method* method : steps_by(&Step::cost)) names.push_back(method->command.name);
  return names;
}

std::string why_left_out(std::string_view step, const Arguments& arguments) {
  const Names only = arguments.values("--only");
  if (std::ranges::count(arguments.values("--skip"), step) > 0 ||
      (!only.empty() && std::ranges::count(only, step) == 0))
    return "Left out on the command line.";
  if (arguments.has("--pull-request") && step != gating::campaign_step &&
      step != gating::acceptance_step)
    return "Left out by --pull-request.";
  return "";
}

void run_steps(const Context& context, const Stopwatch& watch, double budget,
               gating::RunEvidence& run) {
  StepRunner runner(context, budget, run);
  for (const Method* method : steps_by(&Step::cost)) {
    const double start = watch.seconds();
    StepRecord record = runner.attempt(*method, method->step.value_or(Step()), budget - start);
    record.name = method->command.name;
    record.seconds = watch.seconds() - start;
    run.steps.push_back(std::move(record));
  }
  const std::vector<const Method*> all = steps_by(&Step::cost);
  for (std::size_t i = 0; i < all.size(); ++i)
    runner.refresh(*all[i], all[i]->step.value_or(Step()), run.steps.at(i));
}

}  // namespace deepassay::app
