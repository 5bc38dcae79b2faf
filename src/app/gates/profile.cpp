#include "app/gates/profile.hpp"

#include "app/gates/backbone.hpp"
#include "app/gates/gates.hpp"
#include "data/derived_sets.hpp"
#include "formats/yaml.hpp"
#include "project/overrides.hpp"

namespace deepassay::gating {
namespace {

constexpr std::int64_t usual_rows = 2000;
constexpr std::int64_t least_rows = 10;

/// None of these touches the inputs or a layer, so they mean the same on a backbone's features.
constexpr std::string_view usual_campaign =
    "{instances: 10, operators: [change_label, delete_training_data, unbalance_train_data, "
    "change_learning_rate, change_epochs]}";

void sample_set(Subject& subject, std::size_t set, std::int64_t most, Names& notes) {
  NamedSet& named = subject.sets[set];
  const std::size_t rows = named.data->rows();
  if (std::cmp_less_equal(rows, most)) return;
  // By content, so that neither another seed nor a few more rows draw another sample.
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

}  // namespace

void check_profile_keys(const Setting& section) {
  section.allow_only({"rows", "test_rows", "mutation", "gates"});
  for (const char* key : {"rows", "test_rows"}) {
    if (const Setting* rows = section.find(key)) rows->integer(least_rows);
  }
  if (const Setting* gates = section.find("gates")) read_gates(*gates, {});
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

Names cheapen(Project& project, Store& store, const engine::Device& device, int workers) {
  Subject& subject = project.subject;
  if (subject.program) return {"A program reads its own data, so they are not sampled."};
  const Setting section = project.section("pull_request");
  const Setting* rows = section.find("rows");
  Names notes;
  sample_set(subject, Subject::train_index,
             rows != nullptr ? rows->integer(least_rows) : usual_rows, notes);
  if (const Setting* test_rows = section.find("test_rows"))
    sample_set(subject, Subject::test_index, test_rows->integer(least_rows), notes);
  if (std::optional<std::string> note = replace_backbone(subject, store, device, workers))
    notes.push_back(std::move(*note));
  return notes;
}

}  // namespace deepassay::gating
