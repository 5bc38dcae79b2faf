#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

namespace deepassay {

/// A thread pool that works in rounds. Threads that fall idle near the end of a round start
/// speculative work, which the next round is expected to need.
class ThreadPool {
 public:
  struct WorkItem {
    /// Items with the same name do the same work. Within a list, names differ.
    std::string name;
    std::function<void()> work;
  };

  explicit ThreadPool(int size) : size_(static_cast<std::size_t>(size)) {}
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Returns when the `needed` tasks are done, and calls `tick` while it waits. After an exception
  /// no new one starts, and it is thrown here once those in flight have ended.
  ///
  /// Threads without a needed task take `speculative` ones, whose exceptions are ignored. Those go
  /// on after this call. A later call lets one finish if it lists its name, before a needed task of
  /// that name starts, and otherwise interrupts it.
  void run(
      std::vector<WorkItem> needed, std::vector<WorkItem> speculative,
      const std::function<void()>& tick = [] {});

  /// Interrupts the speculative tasks, and waits for them.
  void cancel_speculative();

 private:
  struct Speculation {
    std::stop_source stop;
    /// The needed item of the same name, which runs when the speculative one ends.
    std::optional<WorkItem> follower;
  };

  void serve();
  void do_needed(const WorkItem& task, std::unique_lock<std::mutex>& lock);
  void do_speculative(const WorkItem& task, std::unique_lock<std::mutex>& lock);
  void assign(std::vector<WorkItem> needed, std::vector<WorkItem> speculative);

  std::size_t size_;
  std::mutex mutex_;
  std::condition_variable work_waits_;
  std::condition_variable work_ended_;
  std::deque<WorkItem> needed_;
  std::deque<WorkItem> speculative_;
  /// The speculative tasks in flight.
  std::map<std::string, Speculation> in_flight_;
  std::size_t unfinished_ = 0;
  std::exception_ptr failure_;
  bool is_closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace deepassay
