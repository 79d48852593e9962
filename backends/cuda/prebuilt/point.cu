// The prebuilt kernel for a run of point operations: it interprets them, so they make one pass through memory.
#include "backends/cuda/prebuilt/point_script.cuh"

namespace pixlane::gpu {
namespace script {
namespace {

// Shared memory serves as registers that can be indexed. A slot holds the bits of a thread's samples of one plane, in
// fours.
class Slot {
 public:
  static constexpr int fours = pixels_a_thread / 4;

  Slot() = default;
  // Neighbouring slots of one thread lie in different banks.
  __device__ explicit Slot(u32 index, u32 thread = threadIdx.x) {
    extern __shared__ uint4 memory[];
    own_ = memory + index * fours * threads + (thread ^ 2 * index % 8);
  }

  __device__ void get(int four, u32* bits) const {
    const uint4 held = own_[four * threads];
    bits[0] = held.x, bits[1] = held.y, bits[2] = held.z, bits[3] = held.w;
  }
  __device__ void put(int four, const u32* bits) const { own_[four * threads] = {bits[0], bits[1], bits[2], bits[3]}; }
  __device__ void put_one(int index, u32 bits) const {
    reinterpret_cast<u32*>(own_ + index / 4 * threads)[index % 4] = bits;
  }

 private:
  uint4* own_;
};

template <class Operation, class From, class To>
__device__ __forceinline__ void apply(Instruction instruction, const Instruction* words) {
  const auto operation = *reinterpret_cast<const Operation*>(words + 1);
  Slot inputs[Operation::inputs];
  Slot outputs[Operation::outputs];
  u32 bits[Operation::inputs][4];
  for (int i = 0; i < Operation::inputs; ++i) {
    const u32 input = instruction[Instruction::input + i];
    inputs[i] = Slot(input);
    if (input < Instruction::constant) continue;
    for (u32& each : bits[i]) each = reinterpret_cast<const u32*>(words)[input - Instruction::constant];
  }
  for (int i = 0; i < Operation::outputs; ++i) outputs[i] = Slot(instruction[Instruction::output + i]);
  // For the simplest, the loop would cost as much as the operation.
  constexpr bool is_simple =
      ops::is_same<Operation, ops::Cast> || std::is_base_of_v<ops::OnFloats<Operation::inputs>, Operation> ||
      (ops::is_float<To> && std::is_empty_v<Operation> && std::is_base_of_v<ops::Binary, Operation>);
#pragma unroll(is_simple&& Operation::outputs == 1 ? Slot::fours : 1)
  for (int four = 0; four < Slot::fours; ++four) {
    u32 results[Operation::outputs][4];
    for (int i = 0; i < Operation::inputs; ++i) {
      if (instruction[Instruction::input + i] < Instruction::constant) inputs[i].get(four, bits[i]);
    }
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      From in[Operation::inputs];
      To out[Operation::outputs];
      for (int i = 0; i < Operation::inputs; ++i) in[i] = from_bits<From>(bits[i][k]);
      operation(in, out);
      for (int i = 0; i < Operation::outputs; ++i) results[i][k] = to_bits(out[i]);
    }
    for (int i = 0; i < Operation::outputs; ++i) outputs[i].put(four, results[i]);
  }
}

// Finds the operation among those from `First` up to `End`, by halves.
template <int First, int End>
__device__ __forceinline__ void execute(Instruction instruction, const Instruction* words) {
  using Operation = std::variant_alternative_t<First, core::PointOperation>;
  if constexpr (constexpr int middle = (First + End) / 2; middle > First) {
    instruction[Instruction::code] < middle* sample_types ? execute<First, middle>(instruction, words)
                                                          : execute<middle, End>(instruction, words);
  } else if constexpr (ops::is_on_floats<Operation>) {
    apply<Operation, float, float>(instruction, words);
  } else {
    with_type(static_cast<SampleType>(instruction[Instruction::code] % sample_types), [&]<class To>(To) {
      if constexpr (ops::is_same<Operation, ops::Cast>) {
        with_type(static_cast<SampleType>(instruction[Instruction::source_type]),
                  [&]<class From>(From) { apply<Operation, From, To>(instruction, words); });
      } else {
        apply<Operation, To, To>(instruction, words);
      }
    });
  }
}

// Lanes take the samples of interleaved channels in the order of memory, and so reach into one another's slots. This
// calls `use(slot, x, count, channel)` on each of a lane's shares of the span that starts at `left`.
template <class Use>
__device__ __forceinline__ void each_share(Instruction instruction, int left, int right, const Use& use) {
  const u32 channels = instruction[Instruction::channels];
  __syncwarp();
#pragma unroll 1
  for (u32 sample = threadIdx.x; sample < channels * threads; sample += threads) {
    const u32 pixel = channels == 3 ? sample / 3 : sample >> channels / 2;
    const u32 channel = sample - pixel * channels;
    const int x = left + static_cast<int>(pixel);
    use(Slot(instruction[Instruction::slots + channel], pixel), x, (right - x + threads - 1) / threads, channel);
  }
  __syncwarp();
}

// For a span whose neighbours reach past the image's side.
__device__ __forceinline__ void load_singly(const Transfer& transfer, int width, Slot slot, int x, int row, int count,
                                            u32 channel) {
  const Lines& lines = transfer.channel;
#pragma unroll 1
  for (int i = 0; i < min(count, pixels_a_thread); ++i) {
    const int column = ops::source_index(x + i * threads + transfer.right, width, transfer.border);
    const std::byte* const sample = address(lines, column, row) + channel * lines.bytes;
    slot.put_one(i, column < 0 ? transfer.constant
                               : (lines.bytes == 1 ? read<u8>(sample)
                                                   : (lines.bytes == 2 ? read<ops::u16>(sample) : read<u32>(sample))));
  }
}

__device__ __forceinline__ void load(Instruction instruction, const Transfer& transfer, core::Size size, int left,
                                     int right, int y) {
  bool is_at_side = false;
  if (transfer.kind == Transfer::Kind::neighbours) {
    y = ops::source_index(y + transfer.down, size.height, transfer.border);
    is_at_side = y >= 0 && (left + transfer.right < 0 || min(left + span, right) + transfer.right > size.width);
  }
  each_share(instruction, left, right, [&](Slot slot, int x, int count, u32 channel) {
    u32 bits[pixels_a_thread];
    if (transfer.kind == Transfer::Kind::constant || y < 0) {
      for (u32& each : bits) each = transfer.constant;
    } else {
      const Transfer::Chroma view = transfer.chroma;
      SampleLine line = SampleLine::along(transfer.channel, (x + transfer.right + view.phase_x) >> view.shift_x,
                                          (y + view.phase_y) >> view.shift_y, threads >> view.shift_x);
      line.move(channel * transfer.channel.bytes);
      line.load(bits, is_at_side ? 0 : count);
    }
    for (int four = 0; four < Slot::fours; ++four) slot.put(four, bits + 4 * four);
    if (is_at_side) load_singly(transfer, size.width, slot, x, y, count, channel);
  });
}

__device__ __forceinline__ void store(Instruction instruction, const Lines& first, int left, int right, int y) {
  each_share(instruction, left, right, [&](Slot slot, int x, int count, u32 channel) {
    u32 bits[pixels_a_thread];
    for (int four = 0; four < Slot::fours; ++four) slot.get(four, bits + 4 * four);
    SampleLine line = SampleLine::along(first, x, y, threads);
    line.move(channel * first.bytes);
    line.store(std::move(bits), count);
  });
}

PIXLANE_KERNEL interpret(const Script& script) {
  u32 column = blockIdx.x * script.turns % script.columns;
  int y = script.rect.y + blockIdx.x * script.turns / script.columns;
#pragma unroll 1
  for (u32 turn = 0; turn < script.turns && y < script.rect.bottom(); ++turn) {
    const int left = script.rect.x + column * span;
#pragma unroll 1
    for (int word = 0; word < script.words;) {
      const Instruction* const words = script.code + word;
      const Instruction instruction = *words;
      word += static_cast<int>(instruction[Instruction::length]);
      if (instruction[Instruction::code] == Instruction::load) {
        load(instruction, *reinterpret_cast<const Transfer*>(words + 1), script.size, left, script.rect.right(), y);
      } else if (instruction[Instruction::code] == Instruction::store) {
        store(instruction, *reinterpret_cast<const Lines*>(words + 1), left, script.rect.right(), y);
      } else {
        execute<0, std::variant_size_v<core::PointOperation>>(instruction, words);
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

std::string built_architectures() {
  const std::string asked = PIXLANE_ARCHITECTURES;
  if (asked.find_first_of("123456789") == 0) return asked;
  // For `native` nvcc makes machine code alone. For `all` and `all-major` it adds the PTX of the newest.
  std::string list;
  for (const int architecture : {__CUDA_ARCH_LIST__}) list += std::to_string(architecture / 10) + "-real ";
  return asked == "native" ? list : list + std::to_string(std::max({__CUDA_ARCH_LIST__}) / 10) + "-virtual";
}

}  // namespace pixlane::gpu
