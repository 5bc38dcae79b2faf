#include "app/commands/store_results.hpp"

#include <ranges>

namespace deepassay::app {
namespace {

std::string count_entries(std::size_t count) { return count_of(count, "entry", "entries"); }

std::string size_words(const StoreSize& size) {
  return format_bytes(static_cast<double>(size.bytes)) + " in " + count_entries(size.entries);
}

}  // namespace

void StoreResult::declare_fields(Fields& fields) { fields("store", store, "The store's folder"); }

void StoreSize::declare(Fields& fields) {
  fields("entries", entries, "How many files there are");
  fields("bytes", bytes, "Their size");
}

void StoredSubject::declare(Fields& fields) {
  fields("id", id, "Tells apart different data, models and training");
  fields("instances", instances, "How many the store holds");
  fields("with_weights", with_weights, "How many of those have their weights");
  fields("bytes", bytes, "The size of their entries");
  fields("last_written", last_written, "The day, as in 2025-01-31");
  fields("cpus", cpus, "The types of CPU that trained them");
}

void StoreListResult::declare_fields(Fields& fields) {
  StoreResult::declare_fields(fields);
  total.declare(fields);
  fields("subjects", subjects, "The instances, by what they are of");
  fields("other", other, "The entries that belong to no instance");
}

report::Document StoreListResult::document() const {
  report::Table table({"Subject", "Instances", "With weights", "Size", "Last written", "CPU"},
                      "<>>><<");
  for (const StoredSubject& one : subjects) {
    table.add({one.id.value_or("unknown"), std::to_string(one.instances),
               std::to_string(one.with_weights), format_bytes(static_cast<double>(one.bytes)),
               one.last_written, join_words(one.cpus)});
  }
  report::Document document;
  document.say(store.string() + ": " + size_words(total));
  if (!subjects.empty()) document.add(table);
  if (other.entries > 0) document.say("Trials, helper models and features: " + size_words(other));
  return document;
}

void StoreCheckResult::declare_fields(Fields& fields) {
  StoreResult::declare_fields(fields);
  fields("entries", entries, "How many were checked");
  fields("damaged", damaged, "The names of those that cannot be read");
}

report::Document StoreCheckResult::document() const {
  constexpr std::size_t most_named = 20;
  report::Document document;
  for (const std::string& name : damaged | std::views::take(most_named))
    document.say("damaged: " + name);
  if (damaged.empty())
    return document.say(fmt::format("Checked {}; none is damaged.", count_entries(entries)));
  return document.say(
      fmt::format("Checked {}; {} damaged. A command that needs one computes it again, and "
                  "'deepassay store prune' removes them.",
                  count_entries(entries), damaged.size()));
}

void StorePruningResult::declare_fields(Fields& fields) {
  StoreResult::declare_fields(fields);
  fields("entries_removed", entries_removed, "How many were removed");
  fields("bytes_freed", bytes_freed, "Their size");
  fields("dry_run", dry_run, "Whether they were only counted");
}

report::Document StorePruningResult::document() const {
  return report::Document().say(fmt::format("{} {} ({}).", dry_run ? "Would remove" : "Removed",
                                            count_entries(entries_removed),
                                            format_bytes(static_cast<double>(bytes_freed))));
}

void StoreMergeResult::declare_fields(Fields& fields) {
  StoreResult::declare_fields(fields);
  fields("entries_copied", entries_copied, "How many were copied into it");
  fields("entries_present", entries_present, "How many it had already");
  fields("damaged", damaged, "The paths of the damaged entries that were left out");
}

report::Document StoreMergeResult::document() const {
  return report::Document().say(fmt::format("Copied {} into {}, which had {} already.",
                                            count_entries(entries_copied), store.string(),
                                            entries_present));
}

}  // namespace deepassay::app
