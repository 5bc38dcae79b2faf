#include "engine/kernels/matrix_product.hpp"

#include <algorithm>
#include <array>

#include "core/platform.hpp"
#include "engine/kernels/prefetcher.hpp"

namespace deepassay::engine {
namespace {

/// A panel is as many columns of the right factor as two vectors hold, with the bias as a last row.
struct Panels {
  float* values;
  std::size_t depth;
  std::size_t width;
  /// If this is set, the matrix is read where it lies, with this distance between its rows.
  const float* unpacked = nullptr;
  std::size_t row_step = 0;
};

/// 320 rows of an AVX2 panel are 20 KB and stay in the L1 cache; 120 rows of the left factor at
/// that depth are 150 KB and stay in the L2 cache.
constexpr std::size_t block_depth = 320;
constexpr std::size_t block_rows = 120;

/// Returns where part `index` starts when `count` is split into `parts` nearly equal parts.
std::size_t part_start(std::size_t count, std::size_t parts, std::size_t index) {
  return count * index / parts;
}

std::size_t parts_of(std::size_t count, std::size_t most) { return (count + most - 1) / most; }

/// This is declared outside Kernel, where GCC 12 would treat the type as a plain float.
template <std::size_t Lanes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops a dependent vector_size from an alias.
  typedef float Type __attribute__((vector_size(Lanes * sizeof(float))));
};

/// A packed panel's step is a constant, which leaves one more register for the rows' addresses.
template <std::size_t Lanes, bool Packed = true>
struct Kernel {
  using Vector = VectorOf<Lanes>::Type;
  static constexpr std::size_t panel_width = 2 * Lanes;

  /// These arguments are shared by all tiles of one panel and one range of depth.
  struct PanelBlock {
    const float* left;
    std::span<const std::size_t> columns;
    const float* panel;
    std::size_t panel_step;
    /// The bias is null when the product is added to the target.
    const float* bias;
    float* target;
    /// The number of the panel's columns that lie inside the matrix.
    std::size_t width;
  };

  template <std::size_t Rows, std::size_t Vectors>
  struct TileSums {
    Vector of[Rows][Vectors];  // NOLINT(modernize-avoid-c-arrays): templates drop vector_size.
  };

  template <std::size_t Rows, std::size_t Vectors>
  static void write(const PanelBlock& block, const TileSums<Rows, Vectors>& sums,
                    const std::size_t* rows) {
    Vector place;
    for (std::size_t lane = 0; lane < Lanes; ++lane) place[lane] = static_cast<float>(lane);
    const auto exists = place < static_cast<float>(block.width - ((Vectors - 1) * Lanes));
#pragma GCC unroll 12
    for (std::size_t row = 0; row < Rows; ++row) {
      float* target = block.target + rows[row];
      const float* base = block.bias != nullptr ? block.bias : target;
#pragma GCC unroll 2
      for (std::size_t v = 0; v < Vectors; ++v) {
        Vector value;
        load(value, base + (v * Lanes));
        const Vector sum = exists ? sums.of[row][v] : Vector{};
        value += v + 1 < Vectors ? sums.of[row][v] : sum;
        store(target + (v * Lanes), value);
      }
    }
  }

  template <std::size_t Rows, std::size_t Vectors>
  static void tile(const PanelBlock& block, std::span<const std::size_t> left_rows,
                   const std::size_t* target_rows) {
    if constexpr (Rows > 1) {
      if (left_rows.size() < Rows) {
        tile<Rows - 1, Vectors>(block, left_rows, target_rows);
        return;
      }
    }
    std::array<const float*, Rows> starts{};
    TileSums<Rows, Vectors> sums;
#pragma GCC unroll 12
    for (std::size_t row = 0; row < Rows; ++row) {
      starts[row] = block.left + left_rows[row];
      sums.of[row][0] = Vector{};
      sums.of[row][Vectors - 1] = Vector{};
    }
    const float* panel = block.panel;
    for (const std::size_t column : block.columns) {
      Vector first;
      Vector last;
      load(first, panel);
      load(last, panel + ((Vectors - 1) * Lanes));
      panel += Packed ? panel_width : block.panel_step;
#pragma GCC unroll 12
      for (std::size_t row = 0; row < Rows; ++row) {
        const float factor = starts[row][column];
        sums.of[row][0] += first * factor;
        if constexpr (Vectors == 2) sums.of[row][1] += last * factor;
      }
    }
    write(block, sums, target_rows);
  }

  template <std::size_t Vectors>
  static void tiles(const PanelBlock& block, std::span<const std::size_t> left_rows,
                    const std::size_t* target_rows) {
    // A tile has as many rows as can keep their sums and their addresses in registers.
    constexpr std::size_t paired_rows = Lanes == 16 ? 8 : 6;
    constexpr std::size_t most = Vectors == 1 ? 10 : paired_rows;
    for (std::size_t first = 0; first < left_rows.size();) {
      const std::size_t left = left_rows.size() - first;
      // The last rows are split evenly, as a tile of one or two would stall on its own sums.
      const std::size_t count = left > most && left < 2 * most ? left / 2 : std::min(left, most);
      tile<most, Vectors>(block, left_rows.subspan(first, count), target_rows + first);
      prefetcher.advance(count * Vectors * block.columns.size());
      first += count;
    }
  }

  static void multiply(const Panels& right, const LeftFactor& left, const ProductTarget& target) {
    const std::size_t step = Packed ? panel_width : right.row_step;
    const std::size_t slabs = parts_of(right.depth, block_depth);
    for (std::size_t slab = 0; slab < slabs; ++slab) {
      const std::size_t from = part_start(right.depth, slabs, slab);
      const auto columns =
          left.columns.subspan(from, part_start(right.depth, slabs, slab + 1) - from);
      for (std::size_t row = 0; row < left.rows.size(); row += block_rows) {
        const auto rows = left.rows.subspan(row, std::min(block_rows, left.rows.size() - row));
        // The last panel goes first, so that what it writes past its columns is overwritten.
        for (std::size_t index = parts_of(right.width, panel_width); index-- > 0;) {
          const float* panel = Packed ? right.values + (index * (right.depth + 1) * panel_width)
                                      : right.unpacked + (index * panel_width);
          const PanelBlock block{
              left.values,
              columns,
              panel + (from * step),
              step,
              target.adds || slab > 0 ? nullptr : panel + (right.depth * panel_width),
              target.values + (index * panel_width),
              std::min(panel_width, right.width - (index * panel_width))};
          if (block.width > Lanes) {
            tiles<2>(block, rows, &target.rows[row]);
          } else {
            tiles<1>(block, rows, &target.rows[row]);
          }
        }
      }
    }
  }

  /// Packs a few rows at a time, so each cache line is read once whichever axis is contiguous.
  static void pack(const Panels& right, const MatrixView& matrix) {
    // Sixteen floats fill one 64-byte cache line.
    constexpr std::size_t band = 16;
    for (std::size_t top = 0; top < matrix.rows; top += band) {
      for (std::size_t first = 0; first < matrix.columns; first += panel_width) {
        const std::size_t width = std::min(panel_width, matrix.columns - first);
        for (std::size_t row = top; row < std::min(top + band, matrix.rows); ++row) {
          pack_row(matrix, (row * matrix.row_step) + (first * matrix.column_step), width,
                   right.values + (first * (right.depth + 1)) + (row * panel_width));
        }
      }
    }
  }

  /// Lanes past the last column may get any value, because they are never used.
  static void pack_row(const MatrixView& matrix, std::size_t start, std::size_t width, float* to) {
    const float* from = matrix.values.data() + start;
    if (matrix.column_step == 1 && start + panel_width <= matrix.values.size()) {
      Vector values;
      for (std::size_t v = 0; v < 2; ++v) {
        load(values, from + (v * Lanes));
        store(to + (v * Lanes), values);
      }
      return;
    }
    for (std::size_t i = 0; i < width; ++i) to[i] = from[i * matrix.column_step];
  }
};

/// This holds the kernel's entry points for one instruction set.
struct Compiled {
  std::size_t panel_width;
  void (*pack)(const Panels&, const MatrixView&);
  void (*multiply)(const Panels&, const LeftFactor&, const ProductTarget&);
  void (*multiply_unpacked)(const Panels&, const LeftFactor&, const ProductTarget&);
};

using PortableKernel = Kernel<4>;
using Avx2Kernel = Kernel<8>;
using Avx512Kernel = Kernel<16>;

DEEPASSAY_FOR_AVX2 void pack_avx2(const Panels& right, const MatrixView& matrix) {
  Avx2Kernel::pack(right, matrix);
}

template <bool Packed>
DEEPASSAY_FOR_AVX2 void multiply_avx2(const Panels& right, const LeftFactor& left,
                                      const ProductTarget& target) {
  Kernel<8, Packed>::multiply(right, left, target);
}

DEEPASSAY_FOR_AVX512 void pack_avx512(const Panels& right, const MatrixView& matrix) {
  Avx512Kernel::pack(right, matrix);
}

template <bool Packed>
DEEPASSAY_FOR_AVX512 void multiply_avx512(const Panels& right, const LeftFactor& left,
                                          const ProductTarget& target) {
  Kernel<16, Packed>::multiply(right, left, target);
}

Compiled compiled_for(VectorSet vectors, std::size_t width) {
  if (vectors == VectorSet::portable)
    return {PortableKernel::panel_width, PortableKernel::pack, PortableKernel::multiply,
            Kernel<4, false>::multiply};
  // Up to eight columns fit one AVX2 vector, so wider vectors would only add unused lanes.
  if (vectors == VectorSet::avx2 || width <= 8)
    return {Avx2Kernel::panel_width, pack_avx2, multiply_avx2<true>, multiply_avx2<false>};
  return {Avx512Kernel::panel_width, pack_avx512, multiply_avx512<true>, multiply_avx512<false>};
}

}  // namespace

const std::vector<VectorSet>& usable_vector_sets() {
  static const std::vector<VectorSet> sets = [] {
    std::vector<VectorSet> found{VectorSet::portable};
    if (widest_vector_bits() >= 256) found.push_back(VectorSet::avx2);
    if (widest_vector_bits() >= 512) found.push_back(VectorSet::avx512);
    return found;
  }();
  return sets;
}

VectorSet fastest_vector_set() {
#ifdef __x86_64__
  // Zen 4 splits 512-bit operations in two, so AVX2 is faster there. Both round alike.
  if (__builtin_cpu_is("amdfam19h")) return std::min(usable_vector_sets().back(), VectorSet::avx2);
#endif
  return usable_vector_sets().back();
}

Offsets evenly(std::size_t count, std::size_t step) {
  Offsets offsets(count);
  for (std::size_t i = 0; i < count; ++i) offsets[i] = i * step;
  return offsets;
}

void RightFactor::pack(const MatrixView& matrix, std::span<const float> bias) {
  depth_ = matrix.rows;
  width_ = matrix.columns;
  const Compiled compiled = compiled_for(vectors_, width_);
  const std::size_t panel_width = compiled.panel_width;
  const std::span<float> panels =
      panels_.sized(parts_of(width_, panel_width) * panel_width * (depth_ + 1));
  compiled.pack({panels.data(), depth_, width_}, matrix);
  for (std::size_t first = 0; first < width_; first += panel_width) {
    float* row = &panels[(first * (depth_ + 1)) + (depth_ * panel_width)];
    std::fill_n(row, panel_width, 0.0F);
    if (!bias.empty()) std::copy_n(&bias[first], std::min(panel_width, width_ - first), row);
  }
}

void RightFactor::multiply(const LeftFactor& left, const ProductTarget& target) const {
  compiled_for(vectors_, width_).multiply({panels_.values().data(), depth_, width_}, left, target);
}

void RightFactor::add_product(const LeftFactor& left, const MatrixView& matrix, float* sums,
                              std::span<const std::size_t> rows) {
  // Rows that lie far apart, or share few sets of the cache, are better packed.
  if (matrix.column_step != 1 || matrix.row_step > 300 || matrix.row_step % 128 == 0) {
    pack(matrix);
    multiply(left, {sums, rows, true});
    return;
  }
  compiled_for(vectors_, matrix.columns)
      .multiply_unpacked(
          {nullptr, matrix.rows, matrix.columns, matrix.values.data(), matrix.row_step}, left,
          {sums, rows, true});
}

DEEPASSAY_VECTORIZED
void add_column_sums(std::span<const float> matrix, std::span<float> sums) {
  for (std::size_t first = 0; first < sums.size(); first += lanes) {
    Floats sum{};
    Floats values;
    for (std::size_t at = first; at < matrix.size(); at += sums.size()) {
      load(values, &matrix[at]);
      sum += values;
    }
    for (std::size_t i = 0; i < std::min(lanes, sums.size() - first); ++i)
      sums[first + i] += sum[i];
  }
}

}  // namespace deepassay::engine
