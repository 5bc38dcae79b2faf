#pragma once

#include "methods/mutation/operator.hpp"

namespace deepassay::mutation {

std::vector<Operator> data_operators();
std::vector<Operator> hyperparameter_operators();
std::vector<Operator> activation_operators();
std::vector<Operator> regularisation_operators();
std::vector<Operator> weight_operators();
std::vector<Operator> training_operators();
std::vector<Operator> fine_tuning_operators();
std::vector<Operator> trained_network_operators();
std::vector<Operator> trained_recurrent_operators();

}  // namespace deepassay::mutation
