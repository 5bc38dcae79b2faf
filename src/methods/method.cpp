#include "methods/method.hpp"

namespace deepassay {

Options Command::flags() const {
  Options all = on_cluster == OnCluster::never ? options : options + runner_options();
  std::erase_if(all, [](const Option& option) { return option.flag.empty(); });
  return all;
}

}  // namespace deepassay
