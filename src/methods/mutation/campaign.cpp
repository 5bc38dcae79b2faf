#include "methods/mutation/campaign.hpp"

#include <algorithm>

#include "methods/mutation/judging.hpp"
#include "methods/mutation/originals.hpp"
#include "methods/mutation/per_input.hpp"

namespace deepassay::mutation {
namespace {

class CampaignRun {
 public:
  CampaignRun(Plan& plan, Runner& runner, Budget* budget)
      : plan_(plan),
        runner_(runner),
        budget_(budget),
        campaign_(start_campaign(plan, runner, budget)) {}

  ~CampaignRun() { runner_.cancel_expected(); }
  CampaignRun(const CampaignRun&) = delete;
  CampaignRun& operator=(const CampaignRun&) = delete;

  Campaign run() {
    std::vector<Mutant> first_round = plan_.mutants();
    first_round.insert(first_round.begin(), plan_.control());
    UpcomingMutants first_probes;
    for (const Search& search : plan_.searches())
      first_probes.likely.push_back(plan_.possible_probe(search, search.range.extreme));
    campaign_.mutants =
        judge_mutants(first_round, plan_, runner_, campaign_, "mutants", first_probes, budget_);
    campaign_.control = campaign_.mutants.front();
    campaign_.mutants.erase(campaign_.mutants.begin());
    if (budget_ == nullptr || !budget_->is_spent()) search_within_budget();
    return std::move(campaign_);
  }

 private:
  /// Searches that have not ended give no boundary, so all are dropped.
  void search_within_budget() {
    try {
      search();
    } catch (const Interrupted&) {
      if (budget_ == nullptr) throw;
      runner_.cancel_expected();
      budget_->end();
      campaign_.score_only_test_set();
      campaign_.searches.clear();
      std::erase_if(campaign_.mutants, [](const JudgedMutant& own) { return own.mutant.probe; });
    }
  }

  /// All searches advance together, so that each round has work for every core.
  void search() {
    for (const Search& search : plan_.searches()) {
      campaign_.searches.push_back(
          {search, std::vector(campaign_.sets.size(), BinarySearch(search.range))});
    }
    for (int round = 1; advance_searches(round); ++round) {
    }
    std::ranges::stable_sort(campaign_.mutants, {}, [&](const JudgedMutant& judged) {
      const Mutant& mutant = judged.mutant;
      const auto search = std::ranges::find(plan_.searches(), mutant.kind, &Search::kind);
      return std::pair(mutant.kind, mutant.probe
                                        ? std::abs(mutant.value.get<double>() - search->range.mild)
                                        : 0);
    });
  }

  /// A search over the epochs also keeps snapshots for its next two rounds, so that one training
  /// answers three rounds.
  std::vector<std::shared_ptr<const Variant>> later_stages(const Search& search,
                                                           const BinarySearch& state) const {
    std::vector<std::shared_ptr<const Variant>> stages;
    for (const double value : state.upcoming_values(2))
      stages.push_back(plan_.possible_probe(search, value).variant);
    return stages;
  }

  /// Returns the probes that the next round may need, whatever this round finds.
  UpcomingMutants next_probes() const {
    UpcomingMutants probes;
    for (const FinishedSearch& searched : campaign_.searches) {
      if (searched.search.kind->one_stream) continue;
      std::set<double> seen;
      for (const BinarySearch& state : searched.sets) {
        // The first probe is the strongest fault, so a kill is to be expected.
        std::vector<Mutant>& guesses = state.probes().empty() ? probes.likely : probes.possible;
        for (const double value : state.upcoming_values(1)) {
          if (seen.insert(value).second)
            guesses.push_back(plan_.possible_probe(searched.search, value));
        }
      }
    }
    return probes;
  }

  /// Returns the untested probes that the searches are waiting for.
  std::vector<Mutant> wanted_probes() {
    std::vector<Mutant> probes;
    for (const FinishedSearch& searched : campaign_.searches) {
      for (const BinarySearch& state : searched.sets) {
        const std::optional<double> value = state.next();
        if (!value) continue;
        Mutant probe = plan_.probe(searched.search, *value);
        const auto is_this = [&](const JudgedMutant& other) { return other.mutant.id == probe.id; };
        if (std::ranges::count(probes, probe.id, &Mutant::id) == 0 &&
            std::ranges::none_of(campaign_.mutants, is_this)) {
          if (searched.search.kind->one_stream && state.boundary())
            probe.stages = later_stages(searched.search, state);
          probes.push_back(std::move(probe));
        }
      }
    }
    return probes;
  }

  /// Returns false once all searches have ended.
  bool advance_searches(int round) {
    const std::vector<Mutant> probes = wanted_probes();
    std::ranges::move(judge_mutants(probes, plan_, runner_, campaign_,
                                    fmt::format("search round {}", round), next_probes()),
                      std::back_inserter(campaign_.mutants));
    bool advanced = false;
    for (FinishedSearch& searched : campaign_.searches) {
      for (std::size_t set = 0; set < searched.sets.size(); ++set) {
        const std::optional<double> value = searched.sets[set].next();
        if (!value) continue;
        const JudgedMutant& answer = campaign_.answer_to(*searched.search.kind, *value);
        searched.sets[set].record(!answer.sets.empty() && answer.sets[set].verdict.killed);
        if (answer.has_failed() || answer.status == MutantStatus::not_applicable ||
            answer.status == MutantStatus::inconclusive)
          searched.sets.clear();
        advanced = true;
      }
    }
    return advanced;
  }

  Plan& plan_;
  Runner& runner_;
  Budget* budget_;
  Campaign campaign_;
};

void require_some_verdict(const Campaign& campaign) {
  const auto is_open = [](const JudgedMutant& judged) {
    return judged.status == MutantStatus::inconclusive;
  };
  const auto first = std::ranges::find_if(campaign.mutants, is_open);
  if (first != campaign.mutants.end() && !campaign.instances_in_full &&
      std::ranges::all_of(campaign.mutants, &std::vector<SetVerdict>::empty, &JudgedMutant::sets))
    throw UnusableOriginal("no mutant has a verdict. {}: {}", first->mutant.id, first->reason);
}

}  // namespace

Campaign train_campaign(Plan& plan, Runner& runner) {
  return CampaignRun(plan, runner, nullptr).run();
}

Campaign run_campaign(Plan& plan, Runner& runner, Budget* budget) {
  const std::size_t in_full =
      budget != nullptr ? std::ranges::count_if(grid_jobs(plan), &Job::trains) : 0;
  Campaign campaign = CampaignRun(plan, runner, budget).run();
  if (budget != nullptr) {
    budget->lift();
    if (budget->is_spent()) campaign.instances_in_full = in_full;
  }
  require_some_verdict(campaign);
  if (plan.settings().pool) add_posteriors(plan, campaign);
  if (!plan.settings().early_stop) analyse_inputs(plan, runner, campaign);
  return campaign;
}

}  // namespace deepassay::mutation
