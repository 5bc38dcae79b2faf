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

/// Threads that work in rounds, and get ahead on the next round while the last tasks of one finish.
class Crew {
 public:
  struct Task {
    /// Tasks of one name do the same work. Within a list, names differ.
    std::string name;
    std::function<void()> work;
  };

  explicit Crew(int size) : size_(static_cast<std::size_t>(size)) {}
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  /// Returns when the `needed` tasks are done, and calls `tick` while it waits. After an exception
  /// no new one starts, and it is thrown here once those in flight have ended.
  ///
  /// Threads without a needed task take `spare` ones, whose exceptions are ignored. Those go on
  /// after this call. A later call lets one finish if it lists its name, before a needed task of
  /// that name starts, and otherwise interrupts it.
  void run(
      std::vector<Task> needed, std::vector<Task> spare, const std::function<void()>& tick = [] {});

  /// Interrupts the spare tasks, and waits for them.
  void rest();

 private:
  struct Head {
    std::stop_source stop;
    std::optional<Task> follower;
  };

  void serve();
  void do_needed(const Task& task, std::unique_lock<std::mutex>& lock);
  void do_spare(const Task& task, std::unique_lock<std::mutex>& lock);
  void assign(std::vector<Task> needed, std::vector<Task> spare);

  std::size_t size_;
  std::mutex mutex_;
  std::condition_variable work_waits_;
  std::condition_variable work_ended_;
  std::deque<Task> needed_;
  std::deque<Task> spare_;
  /// The spare tasks in flight.
  std::map<std::string, Head> ahead_;
  std::size_t unfinished_ = 0;
  std::exception_ptr failure_;
  bool is_closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace deepassay
