// The prebuilt kernel for any short run of point operations: it interprets them, so they make one pass through memory.
#include <cstring>
#include <cuda/mdspan>
#include <map>
#include <utility>

#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

constexpr int threads = 128;
constexpr int pixels_a_thread = 4;  // Enough to make decoding an instruction a small share of the work.
constexpr int most_slots = 24;      // They fill the 48 KB of shared memory that any GPU gives a block.
constexpr int most_instructions = most_slots;

struct Instruction {
  alignas(8) unsigned char parameters[sizeof(ops::ColorMatrix)];
  u8 operation;  // Its index in `core::PointOperation`.
  SampleType type;
  u8 inputs[core::max_arity];
  u8 outputs[core::max_arity];
};

struct Transfer {
  Channel channel;
  int slot;
  core::View view;
};

struct Script {
  Rect rect;
  int slots, loads, instructions, stores;
  bool is_one_row;  // Its blocks lie down the grid, as those of the short rows in the same batch do.
  Transfer load[most_slots];
  Instruction instruction[most_instructions];
  Transfer store[most_slots];
};

using Slots =
    cuda::shared_memory_mdspan<float, cuda::std::extents<int, cuda::std::dynamic_extent, pixels_a_thread, threads>>;

template <class Operation>
__device__ void execute(const Instruction& instruction, Slots slots) {
  const auto& operation = *reinterpret_cast<const Operation*>(instruction.parameters);
  with_type(instruction.type, [&]<class T>(T) {
#pragma unroll 1
    for (int k = 0; k < pixels_a_thread; ++k) {
      std::conditional_t<ops::is_same<Operation, ops::Cast>, float, T> in[Operation::inputs];
      T out[Operation::outputs];
      for (int i = 0; i < Operation::inputs; ++i) in[i] = slots(instruction.inputs[i], k, threadIdx.x);
      operation(in, out);
      for (int i = 0; i < Operation::outputs; ++i) slots(instruction.outputs[i], k, threadIdx.x) = out[i];
    }
  });
}

template <std::size_t... Index>
__device__ void dispatch(const Instruction& instruction, Slots slots, std::index_sequence<Index...>) {
  ((instruction.operation == Index
        ? execute<std::variant_alternative_t<Index, core::PointOperation>>(instruction, slots)
        : void()),
   ...);
}

// Shared memory serves as registers that can be indexed. A thread touches only its own, so there is no barrier.
PIXLANE_KERNEL interpret(const Script& script) {
  extern __shared__ float memory[];
  const Slots slots(memory, script.slots);
  const int first =
      script.rect.x + (script.is_one_row ? blockIdx.y : blockIdx.x) * threads * pixels_a_thread + threadIdx.x;
  const int right = script.rect.right();
  if (first >= right) return;
  for (int y = script.is_one_row ? 0 : script.rect.y + blockIdx.y; y < script.rect.bottom(); y += gridDim.y) {
    for (int i = 0; i < script.loads; ++i) {
      const Transfer& load = script.load[i];
      with_type(load.channel.type, [&]<class T>(T) {
        T samples[pixels_a_thread];
        for (int k = 0; k < pixels_a_thread; ++k)
          samples[k] =
              read<T>(address(load.channel, load.view.column(min(first + k * threads, right - 1)), load.view.row(y)));
        for (int k = 0; k < pixels_a_thread; ++k) slots(load.slot, k, threadIdx.x) = samples[k];
      });
    }
    for (int i = 0; i < script.instructions; ++i) {
      dispatch(script.instruction[i], slots, std::make_index_sequence<std::variant_size_v<core::PointOperation>>());
    }
    for (int i = 0; i < script.stores; ++i) {
      const Transfer& store = script.store[i];
      with_type(store.channel.type, [&]<class T>(T) {
        for (int k = 0; k < pixels_a_thread && first + k * threads < right; ++k) {
          write(address(store.channel, first + k * threads, y), static_cast<T>(slots(store.slot, k, threadIdx.x)));
        }
      });
    }
  }
}

class PointKernel final : public Kernel {
 public:
  PointKernel(const core::Program& program, const core::Group& group) : stores_(ChannelPlace::of_stores(group)) {
    std::map<core::PlaneId, u8> slot_of;
    for (const auto& entry : group.reach) slot_of[entry.first] = static_cast<u8>(script_.slots++);
    std::map<core::PlaneId, u8> unmade = slot_of;
    for (const core::Node& node : group.nodes) {
      Instruction& instruction = script_.instruction[script_.instructions++];
      instruction.operation = static_cast<u8>(node.point()->operation.index());
      instruction.type = program.planes[node.outputs[0]].type;
      for (std::size_t i = 0; i < node.inputs.size(); ++i) instruction.inputs[i] = slot_of.at(node.inputs[i]);
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        instruction.outputs[i] = slot_of.at(node.outputs[i]);
        unmade.erase(node.outputs[i]);
      }
    }
    for (const auto& [plane, slot] : unmade) {
      loads_.push_back(ChannelPlace::of_input(program, group, plane));
      script_.load[script_.loads++].slot = slot;
    }
    for (const ChannelPlace& place : stores_) script_.store[script_.stores++].slot = slot_of.at(place.plane);
  }

  void launch(const Launch& launch) const override {
    Script script = script_;
    script.rect = launch.rect;
    for (int i = 0; i < script.instructions; ++i)
      set_parameters(script.instruction[i], *launch.group.nodes[i].point(), launch);
    for (int i = 0; i < script.loads; ++i) {
      script.load[i].channel = loads_[i].loaded(launch);
      script.load[i].view = launch.program.planes[loads_[i].plane].view.value_or(core::View{});
    }
    for (int i = 0; i < script.stores; ++i) script.store[i].channel = stores_[i].stored(launch);
    join_short_rows(script);
    dim3 grid = grid_for(script.rect.width, script.rect.height, threads * pixels_a_thread);
    if (script.is_one_row) std::swap(grid.x, grid.y);
    launch_on<threads, interpret>(launch.launcher, {grid, script.slots * pixels_a_thread * threads * sizeof(float)},
                                  script);
  }

 private:
  static void set_parameters(Instruction& instruction, const core::Point& point, const Launch& launch) {
    const auto copy = [&](const auto& held) {
      static_assert(sizeof held <= sizeof instruction.parameters);
      std::memcpy(instruction.parameters, &held, sizeof held);
    };
    point.table ? copy(ops::Lookup{launch.constant(std::span(*point.table))}) : std::visit(copy, point.operation);
  }

  // They would leave most of a block idle. Without padding, they are one long row.
  static void join_short_rows(Script& script) {
    const Rect rect = script.rect;
    const std::array both{std::span(script.load, script.loads), std::span(script.store, script.stores)};
    const auto is_continuous = [&](const Transfer& one) {
      return !one.view.enlarges() && one.channel.row_stride == one.channel.pixel_stride * rect.width;
    };
    constexpr int block = threads * pixels_a_thread;
    if (rect.width >= block || i64{rect.width} * rect.height > most_grid_rows * block ||
        !std::ranges::all_of(both[0], is_continuous) || !std::ranges::all_of(both[1], is_continuous))
      return;
    for (const std::span<Transfer> transfers : both) {
      for (Transfer& one : transfers)
        one.channel.origin += rect.y * one.channel.row_stride + rect.x * one.channel.pixel_stride;
    }
    script.rect = {0, 0, rect.width * rect.height, 1};
    script.is_one_row = true;
  }

  Script script_{};
  std::vector<ChannelPlace> loads_;
  std::vector<ChannelPlace> stores_;
};

}  // namespace

bool fits_interpreter(std::span<const core::Node> nodes) {
  // The group that stores the output may also have to pass on each of its channels.
  return std::ranges::all_of(nodes, &core::Node::point) && core::reach_of(nodes).size() + max_channels <= most_slots;
}

std::unique_ptr<Kernel> make_point_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<PointKernel>(program, group);
}

std::string built_architectures() {
  const std::string asked = PIXLANE_ARCHITECTURES;
  if (asked.find_first_of("123456789") == 0) return asked;
  // For `native` nvcc makes machine code alone. For `all` and `all-major` it adds the PTX of the newest.
  std::string list;
  for (const int architecture : {__CUDA_ARCH_LIST__}) list += std::to_string(architecture / 10) + "-real ";
  return asked == "native" ? list : list + std::to_string(std::max({__CUDA_ARCH_LIST__}) / 10) + "-virtual";
}

}  // namespace pixlane::gpu
