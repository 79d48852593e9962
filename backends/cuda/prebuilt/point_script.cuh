// The script that the prebuilt point kernel interprets: what its host side writes, and its device side reads.
#pragma once

#include <tuple>

#include "backends/cuda/prebuilt/sample_lines.cuh"

namespace pixlane::gpu::script {

constexpr int threads = kernels::warp_size;
// Enough to make decoding an instruction a small share of the work.
constexpr int pixels_a_thread = 16;
constexpr int span = threads * pixels_a_thread;
constexpr int most_slots = 24;  // They fill the 48 KB of shared memory that any GPU gives a block.
constexpr int sample_types = 4;
static_assert(static_cast<int>(SampleType::f32) == sample_types - 1);

template <class Its, class In = float, class Out = float>
struct Quick {
  using Operation = Its;
  using From = In;
  using To = Out;
};

/// These cost less than a trip through shared memory, so they hand their results on in registers.
using QuickOperations =
    std::tuple<Quick<ops::Cast, u8>, Quick<ops::Cast, float, u8>, Quick<ops::Cast, ops::u16>,
               Quick<ops::Cast, float, ops::u16>, Quick<ops::Cast, ops::i16>, Quick<ops::Cast, float, ops::i16>,
               Quick<ops::Floor>, Quick<ops::Round>, Quick<ops::Add>, Quick<ops::Subtract>, Quick<ops::Product>,
               Quick<ops::AbsoluteDifference>, Quick<ops::Minimum>, Quick<ops::Maximum>, Quick<ops::Greater>,
               Quick<ops::AtLeast>, Quick<ops::Equal>, Quick<ops::Unequal>>;
constexpr int quick_unary = 8;  ///< They come first.

/// Among those; -1 for any other.
template <class Operation, class From, class To>
constexpr int quick_index = []<class... All>(std::tuple<All...>) {
  int index = 0;
  return (... || (++index, std::is_same_v<All, Quick<Operation, From, To>>)) ? index - 1 : -1;
}(QuickOperations{});
template <class Operation, class From, class To>
constexpr bool is_quick = quick_index<Operation, From, To> >= 0;

/// Loads the channels of a port into slots, stores them, or applies an operation. It is one word, so that one access
/// fetches it. The words after it hold its `Transfer`, its `Lines`, or its operation and then its constant inputs.
class alignas(u64) Instruction {
 public:
  /// The code of an operation is its index in `core::PointOperation` times `sample_types`, plus its result's type.
  static constexpr int load = std::variant_size_v<core::PointOperation> * sample_types;
  static constexpr int store = load + 1;
  /// That of a quick one is this plus its `quick_index`.
  static constexpr int in_registers = store + 1;
  static_assert(in_registers + std::tuple_size_v<QuickOperations> <= 0x100);
  /// In place of a slot: the registers in which a quick operation leaves its result, and a load its only channel.
  static constexpr int latest = most_slots;
  /// An input from here on is no slot. It counts 32-bit halves from the instruction to a constant.
  static constexpr int constant = latest + 1;
  enum Field {
    code,
    length,  ///< In words, with those that follow.
    input,
    output = input + core::max_arity,
    source_type = input + 1,  ///< A cast has this in place of a second input.
    channels = input,         ///< A load or a store has these, and then the slot of each.
    slots,
  };

  void set(int field, std::size_t value) { halves_[field / 4] |= static_cast<u32>(value) << field % 4 * 8; }
  [[nodiscard]] __device__ u32 operator[](int field) const {
    return __byte_perm(field < 4 ? halves_[0] : halves_[1], 0, 0x4440 + field % 4);
  }

 private:
  u32 halves_[2]{};
};

struct Transfer {
  enum class Kind : u8 { plain, neighbours, constant, chroma };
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
