// The prebuilt kernel for a run of point operations: it interprets them, so they make one pass through memory.
#include "backends/cuda/prebuilt/point_script.cuh"

namespace pixlane::gpu {
namespace script {
namespace {

// Shared memory serves as registers that can be indexed. A slot holds the bits of a thread's samples of one plane, in
// fours.
class Slot {
 public:
  // Neighbouring slots of one thread lie in different banks.
  __device__ explicit Slot(u32 index, u32 thread = threadIdx.x) {
    extern __shared__ uint4 memory[];
    own_ = memory + index * (span / 4) + (thread ^ 2 * index % 8);
  }

  template <int N>
  __device__ __forceinline__ void get(u32 (&bits)[N], int first = 0) const {
#pragma unroll
    for (int k = 0; k < N; k += 4) {
      const uint4 four = own_[(first + k) * (threads / 4)];
      bits[k] = four.x, bits[k + 1] = four.y, bits[k + 2] = four.z, bits[k + 3] = four.w;
    }
  }

  template <int N>
  __device__ __forceinline__ void put(const u32 (&bits)[N], int first = 0) const {
#pragma unroll
    for (int k = 0; k < N; k += 4) own_[(first + k) * (threads / 4)] = {bits[k], bits[k + 1], bits[k + 2], bits[k + 3]};
  }

 private:
  uint4* own_;
};

// A thread's samples of one plane, in registers.
using Held = u32[pixels_a_thread];

// Calls `use.operator()<I>()` for the `I` from `First` up to `End` that equals `index`, which it finds by halves.
template <int First, int End, class Use>
__device__ __forceinline__ void with_index(u32 index, const Use& use) {
  if constexpr (constexpr int middle = (First + End) / 2; middle > First) {
    index < middle ? with_index<First, middle>(index, use) : with_index<middle, End>(index, use);
  } else {
    use.template operator()<First>();
  }
}

template <int N>
__device__ __forceinline__ void fill(u32 (&bits)[N], u32 input, const Instruction* words) {
  for (u32& each : bits) each = reinterpret_cast<const u32*>(words)[input - Instruction::constant];
}

// All of these share the code that finds their inputs: a formula's loop must fit the cache of instructions.
__device__ __forceinline__ void apply_in_registers(Instruction instruction, const Instruction* words, Held& latest) {
  const auto fetch = [&](Held& bits, u32 input) {
    if (input == Instruction::latest) {
      // The compiler would make plain copies on every path, at the cost of an operation.
      for (int k = 0; k < pixels_a_thread; ++k) asm volatile("mov.b32 %0, %1;" : "=r"(bits[k]) : "r"(latest[k]));
    } else if (input > Instruction::latest) {
      fill(bits, input, words);
    } else {
      Slot(input).get(bits);
    }
  };
  const u32 first = instruction[Instruction::input];
  const u32 second = instruction[Instruction::input + 1];
  const u32 index = instruction[Instruction::code] - Instruction::in_registers;
  Held other;
  const auto run = [&]<int Index>() {
    using Quick = std::tuple_element_t<Index, QuickOperations>;
    using From = typename Quick::From;
#pragma unroll
    for (int k = 0; k < pixels_a_thread; ++k) {
      const From in[] = {from_bits<From>(latest[k]), from_bits<From>(Index < quick_unary ? latest[k] : other[k])};
      typename Quick::To out;
      typename Quick::Operation{}(in, &out);
      latest[k] = to_bits(out);
    }
  };
  if (index < quick_unary) {
    if (first != Instruction::latest) fetch(latest, first);
    with_index<0, quick_unary>(index, run);
  } else {
    fetch(other, second);
    if (first != Instruction::latest) fetch(latest, first);
    with_index<quick_unary, std::tuple_size_v<QuickOperations>>(index, run);
  }
  if (instruction[Instruction::output] != Instruction::latest) Slot(instruction[Instruction::output]).put(latest);
}

template <class Operation, class From, class To>
__device__ __forceinline__ void apply(Instruction instruction, const Instruction* words) {
  const auto operation = *reinterpret_cast<const Operation*>(words + 1);
  u32 bits[Operation::inputs][4]{};
  for (int i = 0; i < Operation::inputs; ++i) {
    if (const u32 input = instruction[Instruction::input + i]; input >= Instruction::constant)
      fill(bits[i], input, words);
  }
  // Only a choice is so short that the loop would double it.
#pragma unroll(ops::is_same<Operation, ops::Select> ? 4 : 1)
  for (int first = 0; first < pixels_a_thread; first += 4) {
    u32 results[Operation::outputs][4];
    for (int i = 0; i < Operation::inputs; ++i) {
      if (const u32 input = instruction[Instruction::input + i]; input < Instruction::constant)
        Slot(input).get(bits[i], first);
    }
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      From in[Operation::inputs];
      To out[Operation::outputs];
      for (int i = 0; i < Operation::inputs; ++i) in[i] = from_bits<From>(bits[i][k]);
      operation(in, out);
      for (int i = 0; i < Operation::outputs; ++i) results[i][k] = to_bits(out[i]);
    }
    for (int i = 0; i < Operation::outputs; ++i) Slot(instruction[Instruction::output + i]).put(results[i], first);
  }
}

__device__ __forceinline__ void apply_in_slots(Instruction instruction, const Instruction* words) {
  const u32 code = instruction[Instruction::code];
  with_index<0, std::variant_size_v<core::PointOperation>>(code / sample_types, [&]<int Index>() {
    using Operation = std::variant_alternative_t<Index, core::PointOperation>;
    const auto make = [&]<class To>(To) {
      if constexpr (ops::is_same<Operation, ops::Cast>) {
        with_type(static_cast<SampleType>(instruction[Instruction::source_type]), [&]<class From>(From) {
          if constexpr (!is_quick<Operation, From, To>) apply<Operation, From, To>(instruction, words);
        });
      } else if constexpr (!is_quick<Operation, To, To>) {
        apply<Operation, To, To>(instruction, words);
      }
    };
    if constexpr (ops::is_on_floats<Operation>) {
      make(float{});
    } else {
      with_type(static_cast<SampleType>(code % sample_types), make);
    }
  });
}

// Lanes take the samples of interleaved channels in the order of memory, and so reach into one another's slots. This
// calls `use(slot, thread, x, count, channel)` on each of a lane's shares of the span that starts at `left`.
template <class Use>
__device__ __forceinline__ void each_share(Instruction instruction, int left, int right, const Use& use) {
  const u32 channels = instruction[Instruction::channels];
  __syncwarp();
#pragma unroll 1
  for (u32 sample = threadIdx.x; sample < channels * threads; sample += threads) {
    const u32 pixel = channels == 3 ? sample / 3 : sample >> channels / 2;
    const u32 channel = sample - pixel * channels;
    const int x = left + static_cast<int>(pixel);
    use(instruction[Instruction::slots + channel], pixel, x, (right - x + threads - 1) / threads, channel);
  }
  __syncwarp();
}

// For a span whose neighbours reach past the image's side.
__device__ __forceinline__ void load_at_side(Held& latest, const Transfer& transfer, int width, int x, int row,
                                             int count, u32 channel) {
  const Lines& lines = transfer.channel;
#pragma unroll 1
  for (int first = 0; first < pixels_a_thread; first += 4) {
    u32 bits[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int column = ops::source_index(x + (first + k) * threads + transfer.right, width, transfer.border);
      const std::byte* const sample = address(lines, column, row) + channel * lines.bytes;
      bits[k] =
          column < 0 || first + k >= count
              ? transfer.constant
              : (lines.bytes == 1 ? read<u8>(sample) : (lines.bytes == 2 ? read<ops::u16>(sample) : read<u32>(sample)));
    }
    // A loop that is not unrolled cannot index registers, so it moves them all down.
#pragma unroll
    for (int k = 0; k < pixels_a_thread; ++k)
      latest[k] = k + 4 < pixels_a_thread ? latest[(k + 4) % pixels_a_thread] : bits[k % 4];
  }
}

__device__ __forceinline__ void load(Instruction instruction, const Transfer& transfer, core::Size size, int left,
                                     int right, int y, Held& latest) {
  bool is_at_side = false;
  if (transfer.kind == Transfer::Kind::neighbours) {
    y = ops::source_index(y + transfer.down, size.height, transfer.border);
    is_at_side = left + transfer.right < 0 || min(left + span, right) + transfer.right > size.width;
  }
  // Most loads need none of the arithmetic below.
  if (instruction[Instruction::channels] == 1 && transfer.kind <= Transfer::Kind::neighbours && !is_at_side && y >= 0 &&
      left + span <= right) {
    SampleLine::along(transfer.channel, left + transfer.right + threadIdx.x, y, threads)
        .with_known_step([&](const SampleLine& line) { line.load(latest, pixels_a_thread); });
    if (instruction[Instruction::slots] != Instruction::latest) Slot(instruction[Instruction::slots]).put(latest);
    return;
  }
  each_share(instruction, left, right, [&](u32 slot, u32 thread, int x, int count, u32 channel) {
    if (transfer.kind == Transfer::Kind::constant || y < 0) {
      for (u32& each : latest) each = transfer.constant;
    } else if (is_at_side) {
      load_at_side(latest, transfer, size.width, x, y, count, channel);
    } else {
      const Transfer::Chroma view = transfer.chroma;
      SampleLine line = SampleLine::along(transfer.channel, (x + transfer.right + view.phase_x) >> view.shift_x,
                                          (y + view.phase_y) >> view.shift_y, threads >> view.shift_x);
      line.move(channel * transfer.channel.bytes);
      line.load(latest, count);
    }
    if (slot != Instruction::latest) Slot(slot, thread).put(latest);
  });
}

__device__ __forceinline__ void store(Instruction instruction, const Lines& first, int left, int right, int y,
                                      Held& latest) {
  each_share(instruction, left, right, [&](u32 slot, u32 thread, int x, int count, u32 channel) {
    if (slot != Instruction::latest) Slot(slot, thread).get(latest);
    SampleLine line = SampleLine::along(first, x, y, threads);
    line.move(channel * first.bytes);
    if (count < pixels_a_thread) return line.store(std::move(latest), count);
    line.with_known_step([&](const SampleLine& whole) { whole.store(std::move(latest), pixels_a_thread); });
  });
}

PIXLANE_KERNEL interpret(const Script& script) {
  u32 column = blockIdx.x * script.turns % script.columns;
  int y = script.rect.y + blockIdx.x * script.turns / script.columns;
  Held latest{};
#pragma unroll 1
  for (u32 turn = 0; turn < script.turns && y < script.rect.bottom(); ++turn) {
    const int left = script.rect.x + column * span;
#pragma unroll 1
    for (int word = 0; word < script.words;) {
      const Instruction* const words = script.code + word;
      const Instruction instruction = *words;
      word += static_cast<int>(instruction[Instruction::length]);
      if (instruction[Instruction::code] >= Instruction::in_registers) {
        apply_in_registers(instruction, words, latest);
      } else if (instruction[Instruction::code] == Instruction::load) {
        load(instruction, *reinterpret_cast<const Transfer*>(words + 1), script.size, left, script.rect.right(), y,
             latest);
      } else if (instruction[Instruction::code] == Instruction::store) {
        store(instruction, *reinterpret_cast<const Lines*>(words + 1), left, script.rect.right(), y, latest);
      } else {
        apply_in_slots(instruction, words);
        for (u32& each : latest) each = 0;  // Which frees their registers meanwhile.
      }
    }
    if (++column == script.columns) column = 0, ++y;
  }
}

}  // namespace

void start(const Script& script, i64 blocks, int slots, Launcher& launcher) {
  launch_on<threads, interpret>(launcher, {grid_for(blocks, 1, 1), slots * span * sizeof(u32)}, script);
}

}  // namespace script

}  // namespace pixlane::gpu
