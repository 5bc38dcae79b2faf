#include "engine/kernels/recurrent_cells.hpp"

#include "core/platform.hpp"
#include "engine/kernels/vectors.hpp"

namespace deepassay::engine {
namespace {

void apply_sigmoid(float* values, std::size_t count) {
  for (std::size_t i = 0; i < count; i += lanes)
    store(values + i, sigmoid_of(vector_at(values + i)));
}

}  // namespace

// Short loops let the processor overlap the long chains of their vectors.
DEEPASSAY_VECTORIZED
void lstm_forward(const CellStep& step) {
  const auto [units, gates, before, after] = step;
  apply_sigmoid(gates, 2 * units);
  apply_sigmoid(gates + (3 * units), units);
  for (std::size_t i = 0; i < units; i += lanes) {
    const Floats candidate = tanh_of(vector_at(gates + (2 * units) + i));
    store(gates + (2 * units) + i, candidate);
    store(after + units + i, (vector_at(gates + units + i) * vector_at(before + units + i)) +
                                 (vector_at(gates + i) * candidate));
  }
  for (std::size_t i = 0; i < units; i += lanes)
    store(after + i, vector_at(gates + (3 * units) + i) * tanh_of(vector_at(after + units + i)));
}

DEEPASSAY_VECTORIZED
void lstm_backward(const CellStep& step, float* gradient) {
  const auto [units, gates, before, after] = step;
  for (std::size_t i = 0; i < units; i += lanes) {
    const Floats output = vector_at(gates + (3 * units) + i);
    const Floats squashed = tanh_of(vector_at(after + units + i));
    const Floats passed = vector_at(gradient + i) * output;
    store(gates + (3 * units) + i, passed * squashed * (1.0F - output));
    add_to(gradient + units + i, passed * (1.0F - (squashed * squashed)));
    store(gradient + i, Floats{});
  }
  for (std::size_t i = 0; i < units; i += lanes) {
    const Floats input = vector_at(gates + i);
    const Floats forget = vector_at(gates + units + i);
    const Floats candidate = vector_at(gates + (2 * units) + i);
    const Floats cell = vector_at(gradient + units + i);
    store(gates + i, cell * input * candidate * (1.0F - input));
    store(gates + units + i, cell * forget * vector_at(before + units + i) * (1.0F - forget));
    store(gates + (2 * units) + i, cell * input * (1.0F - (candidate * candidate)));
    store(gradient + units + i, cell * forget);
  }
}

DEEPASSAY_VECTORIZED
void gru_forward(const CellStep& step) {
  const auto [units, gates, before, after] = step;
  apply_sigmoid(gates + units, 2 * units);
  for (std::size_t i = 0; i < units; i += lanes) {
    const Floats candidate = tanh_of(vector_at(gates + i) + (vector_at(gates + (2 * units) + i) *
                                                             vector_at(gates + (3 * units) + i)));
    store(gates + i, candidate);
    store(after + i,
          candidate + (vector_at(gates + units + i) * (vector_at(before + i) - candidate)));
  }
}

DEEPASSAY_VECTORIZED
void gru_backward(const CellStep& step, float* gradient) {
  const auto [units, gates, before, after] = step;
  for (std::size_t i = 0; i < units; i += lanes) {
    const Floats candidate = vector_at(gates + i);
    const Floats update = vector_at(gates + units + i);
    const Floats reset = vector_at(gates + (2 * units) + i);
    const Floats replaced = vector_at(gradient + i) * (1.0F - update);
    const Floats sum = replaced * (1.0F - (candidate * candidate));
    store(gates + i, sum);
    store(gates + units + i, replaced * update * (vector_at(before + i) - candidate));
    store(gates + (2 * units) + i,
          sum * reset * vector_at(gates + (3 * units) + i) * (1.0F - reset));
    store(gates + (3 * units) + i, sum * reset);
    store(gradient + i, vector_at(gradient + i) * update);
  }
}

}  // namespace deepassay::engine
