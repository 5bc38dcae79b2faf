// Prints the seconds that one training step of a project takes: step_time PROJECT SECONDS
#include <iostream>
#include <string>

#include "edit/variant.hpp"
#include "subject/project.hpp"

int main(int argc, char** argv) {
  using namespace deepassay;
  try {
    if (argc != 3) throw InputError("usage: step_time PROJECT SECONDS");
    const Subject subject = load_project(argv[1]).subject;
    const engine::Training training = Variant::of(subject, {}).training(subject, Stream(0));
    std::cout << engine::time_step(training, {}, std::stod(argv[2])) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}
