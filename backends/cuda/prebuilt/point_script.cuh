// The script that the prebuilt point kernel interprets: what its host side writes, and its device side reads.
#pragma once

#include "backends/cuda/prebuilt/sample_lines.cuh"

namespace pixlane::gpu::script {

constexpr int threads = kernels::warp_size;
// Enough to make decoding an instruction a small share of the work.
constexpr int pixels_a_thread = 16;
constexpr int span = threads * pixels_a_thread;
constexpr int most_slots = 24;  // They fill the 48 KB of shared memory that any GPU gives a block.
constexpr int sample_types = 4;
static_assert(static_cast<int>(SampleType::f32) == sample_types - 1);

/// Loads the channels of a port into slots, stores them, or applies an operation. It is one word, so that one access
/// fetches it. The words after it hold its `Transfer`, its `Lines`, or its operation and then its constant inputs.
class Instruction {
 public:
  /// The code of an operation is its index in `core::PointOperation` times `sample_types`, plus its result's type.
  static constexpr int load = std::variant_size_v<core::PointOperation> * sample_types;
  static constexpr int store = load + 1;
  static_assert(store <= 0xFF);
  /// An input from here on is no slot. It counts 32-bit halves from the instruction to a constant.
  static constexpr int constant = 128;
  enum Field {
    code,
    length,  ///< In words, with those that follow.
    input,
    output = input + core::max_arity,
    source_type = input + 1,  ///< A cast has this in place of a second input.
    channels = input,         ///< A load or a store has these, and then the slot of each.
    slots,
  };

  void set(int field, std::size_t value) { bytes_ |= u64{value} << 8 * field; }
  [[nodiscard]] __device__ u32 operator[](int field) const { return static_cast<u8>(bytes_ >> 8 * field); }

 private:
  u64 bytes_ = 0;
};

struct Transfer {
  enum class Kind : u8 { plain, constant, chroma, neighbours };
  /// As `core::View`.
  struct Chroma {
    u8 shift_x, shift_y, phase_x, phase_y;
  };

  Lines channel;
  u32 constant;  ///< Or the border of neighbours, which then load a channel at a time.
  Chroma chroma;
  int right, down;
  Kind kind;
  Border border;
};

/// Rows are cut into spans, and a block takes a few of those in turn.
struct Script {
  static constexpr int most_words = 500;

  Rect rect;
  core::Size size;
  u32 columns, turns;
  int words;
  Instruction code[most_words];
};
static_assert(sizeof(Script) <= 4096, "a kernel's arguments are limited");

void start(const Script& script, i64 blocks, int slots, Launcher& launcher);

}  // namespace pixlane::gpu::script
