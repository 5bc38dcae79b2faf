#include "project/program/python_worker.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/process/tool.hpp"
#include "embedded/extension_worker.hpp"
#include "formats/bytes.hpp"

namespace deepassay {

PipedPython::Pipe::Pipe(const Path& path) {
  if (mkfifo(path.c_str(), 0600) == 0)
    descriptor_ = open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
  if (descriptor_ < 0) throw RunError("{}: no pipe can be made there; set TMPDIR", path.string());
}

void PipedPython::Pipe::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

PipedPython::PipedPython(const Path& folder, std::function<std::string()> run)
    : requests_(folder / "requests"), answers_(folder / "answers") {
  std::packaged_task<std::string(std::stop_token)> keep(
      [run = std::move(run)](std::stop_token stop) {
        const Interruptible scope(std::move(stop));
        return run();
      });
  ending_ = keep.get_future();
  keeper_ = std::jthread(std::move(keep));
}

// Closing the pipe makes Python exit by itself, which is quicker than killing it.
PipedPython::~PipedPython() { requests_.close(); }

bool PipedPython::is_alive() const {
  return ending_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

void PipedPython::wait_for(const Pipe& pipe, short event) const {
  pollfd watched{pipe.descriptor(), event};
  while (poll(&watched, 1, 100) <= 0) {
    throw_if_interrupted();
    if (is_alive()) continue;
    const std::string& reason = ending_.get();
    throw ExtensionError(fmt::format("Python ended ({})", reason.empty() ? "by exit" : reason));
  }
}

void PipedPython::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = write(requests_.descriptor(), bytes.data(), bytes.size());
    if (count > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else {
      wait_for(requests_, POLLOUT);
    }
  }
}

std::string PipedPython::receive(std::size_t size) const {
  if (size > max_data_bytes)
    throw ExtensionError("it returned more than the limit of " + format_bytes(max_data_bytes));
  std::string bytes(size, '\0');
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = read(answers_.descriptor(), &bytes[done], size - done);
    if (count > 0) {
      done += static_cast<std::size_t>(count);
    } else {
      wait_for(answers_, POLLIN);
    }
  }
  return bytes;
}

Message PipedPython::ask(const Message& request) const {
  Json fields = request.fields;
  fields["arrays"] = Json::array();
  for (const Array& array : request.arrays)
    fields["arrays"].push_back(Json::array({dtype_code(array.dtype()), array.shape()}));
  const std::string text = to_text(fields);
  std::uint64_t length = text.size();
  send(std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + text);
  for (const Array& array : request.arrays) send(array.bytes());

  std::memcpy(&length, receive(sizeof(length)).data(), sizeof(length));
  Message answer{Json::parse(receive(length))};
  for (const Json& listed : answer.fields.at("arrays")) {
    const DType dtype = dtype_from_code(listed.at(0).get<std::string>()).value_or(DType::f32);
    const auto shape = listed.at(1).get<Shape>();
    answer.arrays.push_back(
        Array::from_bytes(dtype, shape, receive(element_count(shape) * size_of(dtype))));
  }
  return answer;
}

PythonWorker::PythonWorker(const Path& python, const Path& folder,
                           std::function<void(const std::string&)> announce)
    : announce_(std::move(announce)),
      process_(scratch_.path(), [python, folder, own = scratch_.path()] {
        write_atomically(own / "worker.py", embedded::extension_worker);
        return run_process({.words = {python, own / "worker.py", own / "requests", own / "answers"},
                            .folder = folder,
                            .environment = repeatable_environment(),
                            .log = own / "log"})
            .reason;
      }) {}

Message PythonWorker::ask(const Message& request) const {
  try {
    return process_.ask(request);
  } catch (const ExtensionError&) {
    const std::string words = last_line(read_file(scratch_.path() / "log", max_data_bytes));
    if (!is_alive() && !words.empty()) announce_("Python said: " + printable(words.substr(0, 300)));
    throw;
  }
}

}  // namespace deepassay
