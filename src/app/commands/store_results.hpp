#pragma once

#include <ranges>

#include "methods/result.hpp"

namespace deepassay::app {

inline std::string count_entries(std::size_t count) { return count_of(count, "entry", "entries"); }

struct StoreResult : Result {
  Path store;

  void declare_fields(Fields& fields) override { fields("store", store, "The store's folder"); }
};

struct StoreSize {
  std::size_t entries = 0;
  std::size_t bytes = 0;

  void declare(Fields& fields) {
    fields("entries", entries, "How many files there are");
    fields("bytes", bytes, "Their size");
  }
  void add(std::size_t files, std::size_t size) {
    entries += files;
    bytes += size;
  }
  std::string words() const {
    return format_bytes(static_cast<double>(bytes)) + " in " + count_entries(entries);
  }
};

struct StoredSubject {
  std::optional<std::string> id;
  std::size_t instances = 0;
  std::size_t with_weights = 0;
  std::size_t bytes = 0;
  std::string last_written;
  Names cpus;

  void declare(Fields& fields) {
    fields("id", id, "Tells apart different data, models and training");
    fields("instances", instances, "How many the store holds");
    fields("with_weights", with_weights, "How many of those have their weights");
    fields("bytes", bytes, "The size of their entries");
    fields("last_written", last_written, "The day, as in 2025-01-31");
    fields("cpus", cpus, "The types of CPU that trained them");
  }
};

struct StoreListResult : StoreResult {
  StoreSize total;
  std::vector<StoredSubject> subjects;
  StoreSize other;

  std::string kind() const override { return "store_list"; }
  void declare_fields(Fields& fields) override {
    StoreResult::declare_fields(fields);
    total.declare(fields);
    fields("subjects", subjects, "The instances, by what they are of");
    fields("other", other, "The entries that belong to no instance");
  }
  report::Document document() const override {
    report::Table table({"Subject", "Instances", "With weights", "Size", "Last written", "CPU"},
                        "<>>><<");
    for (const StoredSubject& one : subjects) {
      table.add({one.id.value_or("unknown"), std::to_string(one.instances),
                 std::to_string(one.with_weights), format_bytes(static_cast<double>(one.bytes)),
                 one.last_written, join_words(one.cpus)});
    }
    report::Document document;
    document.say(store.string() + ": " + total.words());
    if (!subjects.empty()) document.add(table);
    if (other.entries > 0)
      document.say("Trials, helper models, features and decoded files: " + other.words());
    return document;
  }
};

struct StoreCheckResult : StoreResult {
  std::size_t entries = 0;
  Names damaged;

  std::string kind() const override { return "store_check"; }
  void declare_fields(Fields& fields) override {
    StoreResult::declare_fields(fields);
    fields("entries", entries, "How many were checked");
    fields("damaged", damaged, "The names of those that cannot be read");
  }
  report::Document document() const override {
    /// The names are cut off here so that a badly damaged store does not flood the terminal.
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
};

struct StorePruningResult : StoreResult {
  std::size_t entries_removed = 0;
  std::size_t bytes_freed = 0;
  bool dry_run = false;

  std::string kind() const override { return "store_pruning"; }
  void declare_fields(Fields& fields) override {
    StoreResult::declare_fields(fields);
    fields("entries_removed", entries_removed, "How many were removed");
    fields("bytes_freed", bytes_freed, "Their size");
    fields("dry_run", dry_run, "Whether they were only counted");
  }
  report::Document document() const override {
    return report::Document().say(fmt::format("{} {} ({}).", dry_run ? "Would remove" : "Removed",
                                              count_entries(entries_removed),
                                              format_bytes(static_cast<double>(bytes_freed))));
  }
};

struct StoreMergeResult : StoreResult {
  std::size_t entries_copied = 0;
  std::size_t entries_present = 0;
  Names damaged;

  std::string kind() const override { return "store_merge"; }
  void declare_fields(Fields& fields) override {
    StoreResult::declare_fields(fields);
    fields("entries_copied", entries_copied, "How many were copied into it");
    fields("entries_present", entries_present, "How many it had already");
    fields("damaged", damaged, "The paths of the damaged entries that were left out");
  }
  report::Document document() const override {
    return report::Document().say(fmt::format("Copied {} into {}, which had {} already.",
                                              count_entries(entries_copied), store.string(),
                                              entries_present));
  }
};

}  // namespace deepassay::app
