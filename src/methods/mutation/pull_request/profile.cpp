#include "methods/mutation/pull_request/profile.hpp"

#include "data/derived_sets.hpp"
#include "formats/yaml.hpp"
#include "methods/mutation/pull_request/backbone.hpp"
#include "project/overrides.hpp"

namespace deepassay::mutation {
namespace {

// The default sample keeps each training short enough for a pull request.
constexpr std::int64_t usual_rows = 2000;
// A smaller sample could hardly train or score a model, so it is taken for a mistake.
constexpr std::int64_t least_rows = 10;

/// These operators touch no input and no layer, so they mean the same on a backbone's features.
constexpr std::string_view usual_campaign =
    "{instances: 10, operators: [change_label, delete_training_data, unbalance_train_data, "
    "change_learning_rate, change_epochs]}";

void sample_set(Subject& subject, std::size_t set, std::int64_t most, Names& notes) {
  NamedSet& named = subject.sets[set];
  const std::size_t rows = named.data->rows();
  if (std::cmp_less_equal(rows, most)) return;
  // Rows are chosen by their digests, so that neither another seed nor a few new rows change the
  // sample much, and the baseline stays comparable.
  const Names digests = digests_of_rows(*named.data);
  std::vector<std::size_t> kept = index_range(0, rows);
  std::ranges::stable_sort(kept, {},
                           [&](std::size_t row) -> const std::string& { return digests[row]; });
  kept.resize(static_cast<std::size_t>(most));
  std::ranges::sort(kept);
  named.data = rows_of(*named.data, kept);
  notes.push_back(
      fmt::format("The set {} is a sample of {} of its {} rows.", quote(named.name), most, rows));
}

Names cheapen(Project& project, const Context& context) {
  Subject& subject = project.subject;
  if (!capabilities_of(subject).gives_model)
    return {"A program reads its own data, so they are not sampled."};
  const Setting section = project.section("pull_request");
  const Setting* rows = section.find("rows");
  Names notes;
  sample_set(subject, Subject::train_index,
             rows != nullptr ? rows->integer(least_rows) : usual_rows, notes);
  if (const Setting* test_rows = section.find("test_rows"))
    sample_set(subject, Subject::test_index, test_rows->integer(least_rows), notes);
  if (std::optional<std::string> note =
          replace_backbone(subject, context.store(), context.device(), context.options().workers()))
    notes.push_back(std::move(*note));
  return notes;
}

}  // namespace

Options profile_keys() {
  return {key_option("rows", "The size of a fixed sample of the training set [2000]"),
          key_option("test_rows", "The same for the test set [all of it]"),
          key_option("mutation",
                     "Replaces the project's section [10 instances of `change_label`, "
                     "`delete_training_data`, `unbalance_train_data`, `change_learning_rate` and "
                     "`change_epochs`]"),
          key_option("gates",
                     "Add to the project's gates. Where both set a bound, both hold, and a "
                     "`baseline` here takes the place of the project's")};
}

void check_profile(const Setting& section) {
  check_keys(section, profile_keys());
  for (const char* key : {"rows", "test_rows"}) {
    if (const Setting* rows = section.find(key)) rows->integer(least_rows);
  }
}

Setting with_profile_campaign(Setting file) {
  const Setting* section = file.find("pull_request");
  const Setting* given = section != nullptr ? section->find("mutation") : nullptr;
  Setting campaign =
      given != nullptr ? *given : parse_yaml(std::string(usual_campaign), "--pull-request");
  campaign.name = "mutation";
  if (const Setting* gates = section != nullptr ? section->find("gates") : nullptr) {
    // Adding an entry to the file may move the section.
    const Setting copy = *gates;
    Setting& all = entry_of(file, "gates");
    all.entries();
    for (const Setting& added : copy.entries()) {
      if (!added.is_null()) entry_of(all, added.name) = added;
    }
  }
  entry_of(file, "mutation") = campaign;
  return file;
}

void open_for_pull_request(Context& context, Purpose purpose) {
  context.open(with_profile_campaign(context.project_file()), purpose);
  context.cheapen([&](Project& project) { return cheapen(project, context); });
}

}  // namespace deepassay::mutation
