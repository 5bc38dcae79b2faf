#pragma once

#include "methods/result.hpp"

namespace deepassay::app {

struct StoreResult : Result {
  Path store;

  void declare_fields(Fields& fields) override;
};

struct StoreSize {
  std::size_t entries = 0;
  std::size_t bytes = 0;

  void declare(Fields& fields);
};

struct StoredSubject {
  std::optional<std::string> id;
  std::size_t instances = 0;
  std::size_t with_weights = 0;
  std::size_t bytes = 0;
  std::string last_written;
  Names cpus;

  void declare(Fields& fields);
};

struct StoreListResult : StoreResult {
  StoreSize total;
  std::vector<StoredSubject> subjects;
  StoreSize other;

  std::string kind() const override { return "store_list"; }
  void declare_fields(Fields& fields) override;
  report::Document document() const override;
};

struct StoreCheckResult : StoreResult {
  std::size_t entries = 0;
  Names damaged;

  std::string kind() const override { return "store_check"; }
  void declare_fields(Fields& fields) override;
  report::Document document() const override;
};

struct StorePruningResult : StoreResult {
  std::size_t entries_removed = 0;
  std::size_t bytes_freed = 0;
  bool dry_run = false;

  std::string kind() const override { return "store_pruning"; }
  void declare_fields(Fields& fields) override;
  report::Document document() const override;
};

struct StoreMergeResult : StoreResult {
  std::size_t entries_copied = 0;
  std::size_t entries_present = 0;
  Names damaged;

  std::string kind() const override { return "store_merge"; }
  void declare_fields(Fields& fields) override;
  report::Document document() const override;
};

}  // namespace deepassay::app
