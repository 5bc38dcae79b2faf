// The terminal ends with the scores and the page starts with them, so each has its own order.
#include "methods/common/seed_spread.hpp"
#include "methods/mutation/acceptance_section.hpp"
#include "methods/mutation/charts.hpp"
#include "methods/mutation/findings.hpp"
#include "report/numbers.hpp"

namespace deepassay::mutation {
namespace {

using report::Document;
using report::format_metric;
using report::format_score;
using report::Heading;
using report::Paragraph;
using report::Section;
using report::Style;
using report::Table;
using report::Text;

std::string kills_text(const MutationScores& scores) {
  return fmt::format("{} of {}", scores.killed, scores.judged);
}

Table score_table(const MutationResult& result, bool has_research_measures = true) {
  Table table(Names{"set", "inputs", "original's " + result.subject.metric_label, "killed",
                    "k-score", "d-score", "corrected", "DeepCrime's score"});
  if (!result.scores_training_set()) table.header.pop_back();
  if (result.settings.early_stop) table.header.resize(table.header.size() - 2);
  if (!has_research_measures) table.header.resize(5);
  for (const std::string& name : result.scored_sets()) {
    const SetResult& set = at_key(result.sets, name);
    table.add_plain(
        {name, std::to_string(set.inputs),
         fmt::format("{} ± {:.2g}", format_metric(set.original.mean), set.original.deviation),
         kills_text(set),
         result.partial && result.partial->k_score_interval
             ? interval_text(*result.partial->k_score_interval)
             : format_score(set.k_score),
         format_score(set.d_score), format_score(set.d_score_corrected),
         fmt::format("{} ({})", format_score(set.deepcrime_score),
                     count_of(set.deepcrime_operators, "operator"))});
    table.rows.back().resize(table.header.size());
  }
  return table;
}

Table partial_score_table(const MutationResult& result) {
  Table table(Names{"on the test set", "originals"});
  for (const auto& [label, score] : result.partial_scores)
    table.add_plain({label, format_metric(score)});
  return table;
}

/// The table has no rows unless the campaign has post-training operators.
Table damage_table(const MutationResult& result) {
  Table table(Names{"post-training operator", "killed", "right inputs broken", "classes hit"});
  const auto add = [&](const std::string& name, const std::string& kills,
                       const DamageScores& damage) {
    table.add_plain({name, kills, report::format_percent(damage.inputs, 1),
                     report::format_percent(damage.classes, 1)});
  };
  for (const OperatorResult& entry : result.operators) {
    const OperatorOnSet& test = at_key(entry.sets, "test");
    if (entry.post_training) add(entry.name, kills_text(test), test.damage);
  }
  if (!table.rows.empty()) add("all", "", result.test().damage);
  return table;
}

void summarize_posteriors(const MutationResult& result, Document& document) {
  // The terminal's table is cut to stay readable, and the report has all rows.
  constexpr std::size_t most_rows = 99;
  Table table(Names{"mutant", "kill probability", "95% interval", "ratio", "verdict"}, "<>>><");
  std::size_t count = 0;
  for (const MutantResult* mutant : result.control_and_mutants()) {
    const MutantOnSet* verdict = mutant->verdict();
    if (verdict == nullptr || !verdict->posterior) continue;
    const MutantPosterior& posterior = *verdict->posterior;
    if (++count > most_rows) continue;
    table.add_plain({mutant->id, format_score(posterior.mean), interval_text(posterior.interval),
                     report::format_ratio(posterior.ratio), likelihood_text(posterior.verdict)});
  }
  if (count > 0) document.add_summary(table);
  if (count <= most_rows) return;
  document.add_summary(
      Paragraph{fmt::format("  ... and {} more in the report.", count - most_rows)});
  document.add_summary(Paragraph{});
}

std::vector<Survivor> open_mutants(const MutationResult& result) {
  std::vector<Survivor> open;
  for (const MutantResult& mutant : result.mutants) {
    if (mutant.status == MutantStatus::open)
      open.push_back({mutant.id, "When " + mutant.description + ".", mutant.reason.value_or("")});
  }
  return open;
}

void add_terminal_summary(const MutationResult& result, Document& document) {
  const auto list = [&](std::string_view heading, const std::vector<Survivor>& group) {
    if (group.empty()) return;
    report::List items;
    items.most_in_terminal = 25;
    for (const Survivor& survivor : group) items.items.emplace_back(survivor.sentence);
    document.add_summary(Heading{fmt::format("{} ({})", heading, group.size())}).add_summary(items);
  };
  const Survivors survivors = find_survivors(result);
  list("Survivors that another measure of the test set notices", survivors.noticed);
  list("Survivors that the training set kills, so better tests might too", survivors.missed);
  list("Survivors that the training set misses too, which may be harmless", survivors.unnoticed);
  list("Survivors", survivors.others);
  list("Training hints", survivors.hints);
  list("Open", open_mutants(result));
  summarize_posteriors(result, document);
  if (const Table damage = damage_table(result); !damage.rows.empty()) document.add_summary(damage);
  // A longer table would push the scores off the screen, and the report has all rows.
  if (!result.partial_scores.empty() && result.partial_scores.size() <= 12)
    document.add_summary(partial_score_table(result));
  document.add_summary(score_table(result));
  for (const std::string& note : campaign_notes(result)) document.add_summary(Paragraph{note});
  if (!result.settings.quick && !result.profile)
    document.add_summary(Paragraph{acceptance_sentence(result)});
  document.add_summary(Paragraph{result.work_done()}).add_summary(report::Headline{});
}

/// Adds the blocks that only the page shows.
class CampaignPage {
 public:
  CampaignPage(const MutationResult& result, Document& page)
      : result_(result),
        settings_(result.settings),
        metric_(result.subject.metric_label),
        sets_(result.scored_sets()),
        page_(page) {}

  void write() {
    if (const auto spread = spread_sentence(result_.subject, result_.test().original.values);
        spread && !settings_.quick)
      page_.explain(*spread);
    report::Findings findings;
    result_.add_findings(findings, {});
    for (report::Finding& finding : findings) finding.kind.reset();
    page_.add_detail(report::first_findings(report::ranked(std::move(findings))).first);
    introduce();
    page_.add_detail(Heading{"Scores"});
    page_.explain("The k-score is the fraction of the mutants that a set kills.")
        .add_detail(score_table(result_, false));
    page_.add_detail(report::List(campaign_notes(result_)));
    if (!result_.partial_scores.empty()) page_.add_detail(partial_score_table(result_));
    add_survivors();
    add_acceptance_section(result_, page_);
    add_posteriors();
    add_damage();
    add_operator_charts();
    add_all_mutants();
    Section measures{.title = "Research measures", .fold = Section::Fold::folded};
    CampaignPage(result_, measures.body).add_research_measures();
    page_.add_detail(std::move(measures));
    page_.explain(
        {"The operators and the score are those of DeepCrime, by Nargiz Humbatova, Gunel "
         "Jahangirova and Paolo Tonella (ISSTA 2021). The d-criterion is from the "
         "dissertation “Diversity-Aware Mutation Testing”, and the posteriors from Florian "
         "Tambon, Foutse Khomh and Giuliano Antoniol.",
         Style::faint});
  }

 private:
  void add_research_measures() {
    page_.explain(
        "A d-score is the fraction of the mutants that a set tells apart from each other, by the "
        "inputs on which they differ from the original. The corrected one allows for the number of "
        "inputs. DeepCrime's score is the fraction of what the training set kills that a set kills "
        "too.");
    if (!result_.partial) page_.add_detail(score_chart(result_));
    page_.add_detail(score_table(result_));
    if (!settings_.early_stop) add_d_vectors();
    add_operator_scores();
  }

  void introduce() {
    page_.explain(
        Text(settings_.quick
                 ? "This is the quick, less realistic kind of campaign: a mutant is the "
                   "trained model with one random edit."
                 : "A mutant is the model trained with one deliberate fault.") +
        " A set " + Text("kills", Style::good) +
        fmt::format(" it if its {} there is significantly {} the original's. A fault that ",
                    metric_, settings_.two_sided ? "different from" : "worse than") +
        Text("survives", Style::bad) +
        fmt::format(" could be in your {} unnoticed.", settings_.quick ? "model" : "training"));
    const SubjectSummary& subject = result_.subject;
    const TrainingSummary& training = subject.training;
    std::string model =
        subject.program
            ? "that " + *subject.program + " trains"
            : "of " + count_of(static_cast<std::size_t>(subject.parameters), "parameter");
    if (!settings_.quick && !subject.program) {
      model += fmt::format(
          ", trained for {} with {} at a learning rate of {}, batch size {} and {}",
          count_of(static_cast<std::size_t>(training.epochs.value_or(0)), "epoch"),
          training.optimizer.value_or(""), format_number(training.learning_rate.value_or(0)),
          training.batch_size.value_or(0), training.loss.value_or(""));
    }
    page_.explain(
        {fmt::format("A {} model {}. {}{} of each mutant, {} test, seed {}{}.",
                     enum_name(subject.task), model, settings_.early_stop ? "Up to " : "",
                     count_of(settings_.instances, "instance"), enum_name(settings_.test),
                     subject.seed,
                     settings_.compat ? ", with the conventions of " + *settings_.compat : ""),
         Style::faint});
  }

  void add_survivors() {
    page_.add_detail(Heading{"Survivors"});
    std::size_t count = 0;
    const auto list = [&](const std::string& heading, const std::vector<Survivor>& group) {
      if (group.empty()) return;
      count += group.size();
      report::List items;
      for (const auto& [id, sentence, evidence] : group)
        items.items.push_back(sentence + "\n" + Text(id, Style::code) +
                              Text(" · " + evidence, Style::faint));
      if (!heading.empty()) page_.add_detail(Heading{heading, 2});
      page_.add_detail(items);
    };
    const Survivors survivors = find_survivors(result_);
    list("Another measure of the test set notices these", survivors.noticed);
    list(survivors.noticed.empty() ? "" : "No measure has noticed these", survivors.others);
    list("The training set kills these, so better tests might too", survivors.missed);
    list("The training set misses these too, so they may be harmless", survivors.unnoticed);
    list("Training hints", survivors.hints);
    if (count == 0) page_.explain("No judged mutant survives the test set.");
    list("Still open", open_mutants(result_));
  }

  void add_posteriors() {
    const std::optional<report::Chart> chart = posterior_chart(result_);
    if (!chart) return;
    page_.add_detail(Heading{"How sure is each verdict?"});
    page_.explain(
        "The probability that the test set kills a mutant if everything is trained again. Each "
        "shape "
        "is its posterior, the line its 95% credible interval and the tick its mean. The verdicts "
        "follow deepassay's convention.");
    page_.add_detail(*chart);
  }

  void add_damage() {
    const Table table = damage_table(result_);
    if (table.rows.empty()) return;
    page_.add_detail(Heading{"Post-training mutants"});
    page_.explain(
        "On the test set: the fraction of the original's right answers that a mutant breaks (the "
        "score of DeepMutation++), and the fraction of classes in which it breaks one "
        "(DeepMutation's).");
    page_.add_detail(table);
  }

  /// Only the first set's section starts open.
  void add_for_set(const std::string& set, Document body) {
    page_.add_detail(Section{"On the set “" + set + "”", std::move(body),
                             set == sets_[0] ? Section::Fold::unfolded : Section::Fold::folded});
  }

  static void add_telling_inputs(const std::vector<TellingRow>& rows, Document& body) {
    Table table(Names{"row", "target", "mutants told from the original", "groups so far"});
    for (const TellingRow& row : rows) {
      Names target;
      if (const auto* name = std::get_if<std::string>(&row.target)) {
        target.push_back(*name);
      } else {
        for (const double value : std::get<1>(row.target)) target.push_back(format_metric(value));
      }
      table.add_plain({std::to_string(row.input), join_words(target, ", "),
                       std::to_string(row.mutants), std::to_string(row.distinct)});
    }
    body.add(Heading{"The inputs that tell most mutants apart", 2});
    body.say(
        "By the corrected vectors. Each separates the most pairs of models that those above it do "
        "not. Rows count from 0.");
    body.add(table);
  }

  void add_d_vectors() {
    page_.add_detail(Heading{"Which inputs tell the mutants apart?"});
    page_.explain(
        "Each row is a model's d-vector, and each column an input. A mark means that the model and "
        "the original differ on that input. " +
        Text("Strong marks", Style::accent) +
        fmt::format(
            " hold after correcting for the number of inputs; faint ones pass only the "
            "published test{}. The d-score counts distinct rows, which need not be distinct "
            "faults. Names have the colour of their verdict.",
            settings_.quick ? "" : ", as the control's do by chance"));
    for (const std::string& set : sets_) {
      std::optional<report::Chart> chart = d_vector_chart(result_, set);
      if (!chart) continue;
      Document body;
      body.add(std::move(*chart));
      const auto& rows = at_key(result_.sets, set).telling_inputs;
      if (rows && !rows->empty()) add_telling_inputs(*rows, body);
      add_for_set(set, std::move(body));
    }
  }

  void add_operator_charts() {
    page_.add_detail(Heading{"Each operator against the " + metric_});
    page_.explain(fmt::format(
        "Each dot is one instance and the upright bar is their mean. The grey band is the "
        "originals' "
        "mean ± one standard deviation. A dashed line joins values from mild to strong. {} is "
        "better, and each chart has its own scale.{}",
        result_.subject.lower_is_better ? "Lower" : "Higher",
        settings_.early_stop ? " A star marks a predicted verdict." : ""));
    for (const std::string& set : sets_) {
      Document body;
      for (const OperatorResult& entry : result_.operators) {
        if (auto chart = operator_chart(result_, entry, set)) body.add(std::move(*chart));
      }
      add_for_set(set, std::move(body));
    }
  }

  void add_operator_cells(const OperatorResult& entry, const OperatorOnSet& scores,
                          std::vector<Text>& row) const {
    const std::string boundary =
        scores.boundary.is_null() ? "none" : "from " + value_text(scores.boundary);
    row.emplace_back(entry.search == SearchKind::binary ? boundary : kills_text(scores));
    if (settings_.early_stop) return;
    row.emplace_back(scores.d_score ? format_score(scores.d_score) + " / " +
                                          format_score(scores.d_score_corrected)
                                    : "-");
    const std::string deepcrime = format_score(scores.deepcrime_score);
    row.emplace_back(scores.instability > 0 ? "(" + deepcrime + ")" : deepcrime);
  }

  void add_operator_scores() {
    page_.add_detail(Heading{"Scores by operator"});
    if (!settings_.early_stop) {
      page_.explain(
          "The d-scores are the published one and the corrected one. DeepCrime's score is “-” "
          "where the "
          "training set kills nothing firmly. A score in brackets rests on kills of low "
          "statistical "
          "power, and is left out of the overall score.");
    }
    Table table(Names{"operator"});
    for (const std::string& set : sets_) {
      table.header.push_back(set + ": killed");
      if (!settings_.early_stop) table.header.insert(table.header.end(), {"d-scores", "DeepCrime"});
    }
    for (const OperatorResult& entry : result_.operators) {
      table.add({entry.name + Text(" " + entry.code, Style::faint)});
      for (const std::string& set : sets_)
        add_operator_cells(entry, at_key(entry.sets, set), table.rows.back());
    }
    page_.add_detail(table);
    if (result_.not_applicable.empty()) return;
    report::List list;
    for (const auto& [name, reason] : result_.not_applicable)
      list.items.push_back(Text(name, Style::code) + (": " + reason + "."));
    page_.add_detail(Heading{"Operators that do not apply", 2}).add_detail(list);
  }

  std::vector<Text> mutant_row(const MutantResult& mutant) const {
    const MutantOnSet* judged = mutant.verdict();
    static const MutantOnSet blank{.sample = {.mean = NAN}};
    const MutantOnSet& test = judged != nullptr ? *judged : blank;
    Names remarks;
    if (mutant.reason) remarks.push_back(*mutant.reason);
    if (test.predicted) remarks.push_back("predicted from " + count_of(test.instances, "instance"));
    if (mutant.trivial == true) remarks.emplace_back("trivial");
    if (mutant.redundant_to) remarks.push_back("redundant beside " + *mutant.redundant_to);
    const std::string remark = remarks.empty() ? "" : " (" + join_words(remarks, "; ") + ")";
    std::vector<Text> row{Text(mutant.id, Style::code) +
                          Text("\n" + mutant.description + remark, Style::faint)};
    for (const std::string& set : sets_)
      row.emplace_back(mutant.verdict_word(set) + (test.predicted ? "*" : ""),
                       verdict_style(mutant, set));
    row.insert(row.end(), {format_metric(test.sample.mean), report::format_p(test.p),
                           format_score(test.effect_size), format_score(test.power),
                           format_score(mutant.triviality)});
    return row;
  }

  void add_all_mutants() {
    page_.add_detail(Heading{"All mutants"});
    page_.explain(
        "The numbers are those of the test set. A kill needs p below 0.05 and an effect size "
        "(Cohen's "
        "d, positive when the mutant's values are lower) of at least 0.5. " +
        (settings_.early_stop
             ? "A star marks a predicted verdict, which has no such numbers."
             : fmt::format(
                   "Triviality is the fraction of {} inputs that the original gets right and "
                   "the mutant wrong. A mutant is redundant if the inputs that expose another "
                   "expose it more.",
                   settings_.quick ? "test" : "training")));
    Table table(sets_);
    table.header.insert(table.header.begin(), "mutant");
    table.header.insert(table.header.end(), {metric_, "p", "effect size", "power", "triviality"});
    for (const MutantResult* mutant : result_.control_and_mutants()) table.add(mutant_row(*mutant));
    Section section{"The table",
                    {},
                    table.rows.size() <= 100 ? Section::Fold::unfolded : Section::Fold::folded};
    section.body.add(std::move(table));
    page_.add_detail(std::move(section));
  }

  const MutationResult& result_;
  const CampaignSettings& settings_;
  const std::string& metric_;
  Names sets_;
  Document& page_;
};

}  // namespace

Document MutationResult::document() const {
  Document document{"mutation testing", campaign_headline(*this)};
  add_terminal_summary(*this, document);
  CampaignPage(*this, document).write();
  return document;
}

Document DryRunResult::document() const {
  Document document;
  const auto list = [&](std::string_view heading, const auto& entries, const auto& row_of) {
    if (entries.empty()) return;
    Table table(Names(), "<<");
    for (const auto& entry : entries) table.add_plain(row_of(entry));
    document.add(Heading{fmt::format("{} ({})", heading, entries.size())}).add(table);
  };
  list("Mutants", mutants, [](const PlannedMutant& mutant) {
    return Names{mutant.id, mutant.reason ? "not trained: " + *mutant.reason : mutant.description};
  });
  list("Binary searches", searches, [](const PlannedSearch& search) {
    return Names{search.operator_name,
                 fmt::format("from {} to {}, to within {}", value_text(search.mild),
                             value_text(search.extreme), value_text(search.precision))};
  });
  list("Operators that do not apply", not_applicable,
       [](const Availability::LeftOut& entry) { return Names{entry.name, entry.reason}; });
  document.say(settings.quick && estimate.instances_to_train == 0
                   ? "Nothing is trained."
                   : fmt::format("To train: {} ({} for each retrained mutant, the original and the "
                                 "control); {} are in the store.",
                                 count_of(estimate.instances_to_train, "instance"),
                                 settings.pool.value_or(settings.instances),
                                 estimate.instances_stored));
  document.say(fmt::format("Estimate, from timed steps: {} with {}, and {} of disk.",
                           format_duration(estimate.seconds), count_of(estimate.jobs, "job"),
                           format_bytes(static_cast<double>(estimate.disk_bytes))));
  if (settings.early_stop) document.say("That is the most; early stopping trains fewer.");
  if (!searches.empty())
    document.say("That counts one binary search for each operator; sets that disagree add probes.");
  if (subject.training.early_stopping) document.say("It assumes that no instance stops early.");
  return document;
}

Document ShardResult::document() const {
  return Document().say(
      fmt::format("Shard {} has stored {}. Join the shards' stores with 'deepassay store merge', "
                  "then give this command without --shard for the report.",
                  shard, count_of(mutants.size(), "mutant")));
}

}  // namespace deepassay::mutation
