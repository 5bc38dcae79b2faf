#pragma once

#include <functional>
#include <future>
#include <thread>

#include "core/array.hpp"
#include "core/json.hpp"
#include "core/process/process.hpp"
#include "core/process/temporary_folder.hpp"

namespace deepassay {

/// The user's code failed. In a training it crashes that instance alone; elsewhere the exit status
/// is 3.
class ExtensionError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Message {
  Json fields = Json::object();
  std::vector<Array> arrays;
};

/// A Python process that answers messages, for one thread at a time.
class PipedPython {
 public:
  /// Makes the pipes "requests" and "answers" in `folder`, or throws RunError. `run` runs the
  /// process to its end on a thread of its own, and returns why it ended.
  PipedPython(const Path& folder, std::function<std::string()> run);
  ~PipedPython();
  PipedPython(const PipedPython&) = delete;
  PipedPython& operator=(const PipedPython&) = delete;

  bool is_alive() const;
  /// Throws Interrupted, or ExtensionError if Python exits. The process is unusable after either.
  Message ask(const Message& request) const;

 private:
  /// A named pipe that is open for both reading and writing, so that opening it never waits.
  class Pipe {
   public:
    explicit Pipe(const Path& path);
    ~Pipe() { close(); }
    Pipe(const Pipe&) = delete;
    Pipe& operator=(const Pipe&) = delete;

    int descriptor() const { return descriptor_; }
    void close();

   private:
    int descriptor_ = -1;
  };

  void wait_for(const Pipe& pipe, short event) const;
  void send(std::string_view bytes) const;
  std::string receive(std::size_t size) const;

  Pipe requests_;
  Pipe answers_;
  std::shared_future<std::string> ending_;
  std::jthread keeper_;
};

/// A running extension_worker.py, for one thread at a time.
class PythonWorker {
 public:
  /// `announce` gets Python's last line of output if it exits. Throws RunError if the worker's
  /// pipes or script cannot be created.
  PythonWorker(const Path& python, const Path& folder,
               std::function<void(const std::string&)> announce);

  bool is_alive() const { return process_.is_alive(); }
  /// Throws as PipedPython::ask() does.
  Message ask(const Message& request) const;

 private:
  std::function<void(const std::string&)> announce_;
  TemporaryFolder scratch_;
  PipedPython process_;
};

}  // namespace deepassay
