// Prints the seconds that one training step of a project takes: step_time PROJECT SECONDS DEVICE
#include <iostream>
#include <string>

#include "edit/variant.hpp"
#include "subject/project.hpp"

int main(int argc, char** argv) {
  using namespace deepassay;
  try {
    if (argc != 4) throw InputError("usage: step_time PROJECT SECONDS DEVICE");
    const engine::Device device = engine::Device::parse(argv[3]);
    const Subject subject = load_project(argv[1]).subject;
    const engine::Training training = Variant::of(subject, {}).training(subject, Stream(0));
    std::cout << engine::time_step(training, device, std::stod(argv[2])) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}
