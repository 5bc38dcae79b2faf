#include "training/trials/observation.hpp"

#include <cmath>
#include <numeric>

#include "training/trials/table.hpp"

namespace deepassay {
namespace {

constexpr std::string_view weight_prefix = "weight/";

template <class T>
Array flat(const std::vector<T>& values) {
  return {{std::ssize(values)}, values};
}

Array flat(const StepSeries& curve) {
  std::vector<double> values;
  for (const auto& [step, value] : curve) values.insert(values.end(), {step, value});
  return flat(values);
}

StepSeries series_of(const Array& array) {
  const std::vector<double> values = doubles_of(array);
  StepSeries curve;
  for (std::size_t i = 0; i + 1 < values.size(); i += 2) curve[values[i]] = values[i + 1];
  return curve;
}

void put(Entry& entry, const std::string& name, const Outcomes& outcomes) {
  entry.arrays[name + "/losses"] = flat(outcomes.losses);
  entry.arrays[name + "/classes"] = flat(outcomes.classes);
  entry.arrays[name + "/outputs"] = flat(outcomes.outputs);
  if (!outcomes.pixel_counts.empty())
    entry.arrays[name + "/pixel_counts"] = flat(outcomes.pixel_counts);
  entry.facts["finite"][name] = outcomes.finite;
}

Outcomes outcomes_in(const Entry& entry, const std::string& name) {
  Outcomes outcomes{.losses = entry.arrays.at(name + "/losses").to_floats(),
                    .outputs = entry.arrays.at(name + "/outputs").to_floats(),
                    .finite = entry.facts.at("finite").at(name)};
  for (const float label : entry.arrays.at(name + "/classes").to_floats())
    outcomes.classes.push_back(static_cast<std::uint16_t>(label));
  if (const auto counts = entry.arrays.find(name + "/pixel_counts"); counts != entry.arrays.end()) {
    for (const float count : counts->second.to_floats())
      outcomes.pixel_counts.push_back(static_cast<std::uint32_t>(count));
  }
  return outcomes;
}

}  // namespace

void InputMoments::declare(Fields& fields) {
  fields("variance", variance, "The mean of the elements' variances");
  fields("mean_square", mean_square, "The mean of all squared values");
}

void InspectedParameter::declare(Fields& fields) {
  fields("name", name, "The framework's name for it");
  fields("size", size, "How many weights it has");
  fields("is_trained", is_trained, "Whether the optimiser may change it");
  fields("pulls", coefficients, "The penalty's gradient as a multiple of the weights");
  fields("cosine", cosine, "Between that gradient and the weights");
  fields("decay", decay, "The optimiser's weight decay");
  fields("learns", learns, "Whether the data gave it a gradient");
  fields("idle_channels", idle_channels, "A kernel's input channels that got no gradient");
}

void Inspection::declare(Fields& fields) {
  fields("parameters", parameters, "All of the model's parameters");
  fields.added("other_values", other_values, "How many other values the model holds");
  fields.if_present("blocks", block_gains, "Each module's gain without its parameters");
}

void Observation::declare(Fields& fields) {
  fields.added("moments", moments, "By the name of the set");
  fields.if_present("inspection", inspection, "What a trial that inspects measured");
}

double Observation::test_loss() const {
  if (divergence || !test.finite || test.losses.empty()) return NAN;
  return std::accumulate(test.losses.begin(), test.losses.end(), 0.0) /
         static_cast<double>(test.losses.size());
}

Entry Observation::entry() const {
  Entry entry{{{"divergence", divergence ? Json(*divergence) : Json()},
               {"fingerprint", fingerprint},
               {"is_coarse", is_coarse},
               {"epochs", epochs},
               {"cpu", cpu},
               {"facts", write_json(*this)},
               {"queries", Json::array()}},
              {{"rates", flat(learning_rates)},
               {"training_loss", flat(training_loss)},
               {"held_out_loss", flat(held_out_loss)},
               {"targets", flat(targets)}}};
  put(entry, "test", test);
  for (const auto& [name, answer] : answers) {
    entry.facts["queries"].push_back(name);
    put(entry, name, answer.outcomes);
    if (!answer.decisions.empty()) entry.arrays[name + "/decisions"] = answer.decisions;
  }
  for (const auto& [name, array] : weights) entry.arrays[std::string(weight_prefix) + name] = array;
  return entry;
}

Observation Observation::of(const Entry& entry) {
  const Json& facts = entry.facts;
  auto seen = read_json<Observation>(facts.at("facts"));
  seen.fingerprint = facts.at("fingerprint");
  seen.is_coarse = facts.at("is_coarse");
  seen.cpu = facts.value("cpu", "");
  seen.epochs = facts.at("epochs");
  seen.learning_rates = series_of(entry.arrays.at("rates"));
  seen.training_loss = series_of(entry.arrays.at("training_loss"));
  seen.held_out_loss = series_of(entry.arrays.at("held_out_loss"));
  seen.targets = entry.arrays.at("targets").to_floats();
  seen.test = outcomes_in(entry, "test");
  if (!facts.at("divergence").is_null())
    seen.divergence = facts.at("divergence").get<std::string>();
  for (const std::string& name : facts.at("queries").get<Names>()) {
    const auto decisions = entry.arrays.find(name + "/decisions");
    seen.answers[name] = {outcomes_in(entry, name),
                          decisions == entry.arrays.end() ? Array() : decisions->second};
  }
  for (const auto& [name, array] : entry.arrays) {
    if (name.starts_with(weight_prefix)) seen.weights[name.substr(weight_prefix.size())] = array;
  }
  return seen;
}

}  // namespace deepassay
