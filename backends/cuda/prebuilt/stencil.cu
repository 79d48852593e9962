// The prebuilt stencil kernels. They take any window, and so also serve those that outgrow a fused kernel.
//
// Separable filters make two passes: along the rows into working memory, then down its columns.
#include <cuda/std/mdspan>
#include <stdexcept>

#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

constexpr int threads = 128;

// An image that goes on past its edges.
struct Extended {
  Channel channel;
  core::Size size;
  Border border;
  float fill;

  __device__ float operator()(int x, int y) const {
    const int column = ops::source_index(x, size.width, border);
    const int row = ops::source_index(y, size.height, border);
    return column < 0 || row < 0 ? fill : read_any(channel, column, row);
  }
};

struct Work {
  Extended input;
  Channel output;
  Rect rect;
  core::Size window;

  // The rows that the first pass computes.
  __host__ __device__ int rows() const { return rect.height + window.height - 1; }
  __device__ int top() const { return rect.y - window.height / 2; }
  __device__ int left() const { return rect.x - window.width / 2; }
};

template <class Value>
using Plane2d = cuda::std::mdspan<Value, cuda::std::dextents<i64, 2>>;

__device__ int column_of_thread() { return blockIdx.x * threads + threadIdx.x; }

// Weighted sums

// Each thread makes this many neighbouring sums, and so loads each sample once instead of four times.
constexpr int sums = 4;

// `sample` is asked for nothing past `last`, the last sample that a wanted sum needs.
template <class Sample>
__device__ void weigh(const float* weights, int taps, int last, const Sample& sample, float (&sum)[sums]) {
  float window[sums];
  for (int k = 0; k < sums; ++k) sum[k] = -0.0F;
  for (int k = 1; k < sums; ++k) window[k] = sample(min(k - 1, last));
  for (int tap = 0; tap < taps; ++tap) {
    for (int k = 1; k < sums; ++k) window[k - 1] = window[k];
    window[sums - 1] = sample(min(tap + sums - 1, last));
    const float weight = __ldg(weights + tap);
    for (int k = 0; k < sums; ++k) sum[k] = ops::multiply_add(weight, window[k], sum[k]);
  }
}

PIXLANE_KERNEL weigh_rows(const Work& work, const float* weights, Plane2d<float> rows) {
  const int x = column_of_thread() * sums;
  const int wanted = min(sums, work.rect.width - x);
  for (int y = blockIdx.y; y < work.rows() && wanted > 0; y += gridDim.y) {
    float sum[sums];
    weigh(
        weights, work.window.width, wanted + work.window.width - 2,
        [&](int i) { return work.input(work.left() + x + i, work.top() + y); }, sum);
    for (int k = 0; k < sums; ++k) {
      if (k < wanted) rows(y, x + k) = sum[k];
    }
  }
}

PIXLANE_KERNEL weigh_columns(const Work& work, const float* weights, Plane2d<float> rows) {
  const int x = column_of_thread();
  for (int y = blockIdx.y * sums; y < work.rect.height && x < work.rect.width; y += gridDim.y * sums) {
    const int wanted = min(sums, work.rect.height - y);
    float sum[sums];
    weigh(weights, work.window.height, wanted + work.window.height - 2, [&](int i) { return rows(y + i, x); }, sum);
    for (int k = 0; k < sums; ++k) {
      if (k < wanted) write_any(work.output, work.rect.x + x, work.rect.y + y + k, sum[k]);
    }
  }
}

// Sums, minima and maxima, at a cost that does not depend on the window

struct FloatMean {
  using Value = float;
  float scale;

  __device__ Value begin(float sample) const { return sample; }
  __device__ Value combine(Value a, Value b) const { return a + b; }
  __device__ float end(Value sum) const { return sum * scale; }
};

template <class Total>
struct IntegerMean {
  using Value = Total;
  u32 area;
  int lowest;

  __device__ Value begin(float sample) const { return static_cast<int>(sample) - lowest; }
  __device__ Value combine(Value a, Value b) const { return a + b; }
  __device__ float end(Value sum) const { return static_cast<int>((sum + area / 2) / area) + lowest; }
};

// Flipping every bit of a key reverses the order, so one kernel finds both extremes.
struct Extreme {
  using Value = int;
  int flip;

  __device__ Value begin(float sample) const { return ops::rank_key(sample) ^ flip; }
  __device__ Value combine(Value a, Value b) const { return max(a, b); }
  __device__ float end(Value key) const { return ops::from_rank_key<float>(key ^ flip); }
};

// One thread makes the windows that start in one block, in the order of `ops::block_phase`. Window i, of `count`,
// starts at `sample(i)`, and the block at `block`. Each suffix waits in `suffix(i)` for its prefix.
template <class Fold, class Sample, class Suffix, class Emit>
__device__ void fold_block(const Fold& fold, int block, int size, int count, const Sample& sample, const Suffix& suffix,
                           const Emit& emit) {
  const int begin = max(block, 0);
  const int end = min(block + size, count);
  if (begin >= end) return;
  auto value = sample(block + size - 1);
  for (int i = block + size - 1; i >= begin; --i) {
    if (i < block + size - 1) value = fold.combine(value, sample(i));
    if (i < end) suffix(i) = value;
  }
  if (block >= 0) emit(block, value);
  for (int i = block + 1; i < end; ++i) {
    value = i == block + 1 ? sample(i + size - 1) : fold.combine(value, sample(i + size - 1));
    if (i >= begin) emit(i, fold.combine(suffix(i), value));
  }
}

template <class Fold, class Value = typename Fold::Value>
PIXLANE_KERNEL fold_rows(const Work& work, Fold fold, Plane2d<Value> rows) {
  const int size = work.window.width;
  const int index = column_of_thread();
  if (index > work.rect.width / size + 1) return;
  for (int y = blockIdx.y; y < work.rows(); y += gridDim.y) {
    fold_block(
        fold, index * size - ops::block_phase(work.left(), size), size, work.rect.width,
        [&](int i) { return fold.begin(work.input(work.left() + i, work.top() + y)); },
        [&](int i) -> Value& { return rows(y, i); }, [&](int i, Value value) { rows(y, i) = value; });
  }
}

// The same for a segment of a row in shared memory. Threads a window apart scatter their accesses, which is slow
// in global memory and free here: the window is odd, so they fall in different banks.
constexpr int segment = 2048;
constexpr int widest_staged_window = 1025;

template <class Fold, class Value = typename Fold::Value>
PIXLANE_KERNEL fold_staged_rows(const Work& work, Fold fold, Plane2d<Value> rows) {
  __shared__ Value samples[segment + widest_staged_window];
  __shared__ Value results[segment];
  const int size = work.window.width;
  const int first = blockIdx.x * segment;
  const int count = min(segment, work.rect.width - first);
  const int phase = ops::block_phase(work.left() + first, size);
  for (int y = blockIdx.y; y < work.rows(); y += gridDim.y) {
    for (int i = threadIdx.x; i < count + size - 1; i += threads)
      samples[i] = fold.begin(work.input(work.left() + first + i, work.top() + y));
    __syncthreads();
    for (int block = static_cast<int>(threadIdx.x) * size - phase; block < count; block += threads * size) {
      fold_block(
          fold, block, size, count, [&](int i) { return samples[i]; }, [&](int i) -> Value& { return results[i]; },
          [&](int i, Value value) { results[i] = value; });
    }
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += threads) rows(y, first + i) = results[i];
  }
}

template <class Fold, class Value = typename Fold::Value>
PIXLANE_KERNEL fold_columns(const Work& work, Fold fold, Plane2d<Value> rows, Plane2d<Value> suffixes) {
  const int size = work.window.height;
  const int x = column_of_thread();
  for (int index = blockIdx.y; index <= work.rect.height / size + 1 && x < work.rect.width; index += gridDim.y) {
    fold_block(
        fold, index * size - ops::block_phase(work.top(), size), size, work.rect.height,
        [&](int i) { return rows(i, x); }, [&](int i) -> Value& { return suffixes(i, x); },
        [&](int i, Value value) { write_any(work.output, work.rect.x + x, work.rect.y + i, fold.end(value)); });
  }
}

// Windows that do not separate: one thread a pixel

struct DenseSum {
  const float* weights;

  __device__ float operator()(const Work& work, int left, int top) const {
    float sum = 0;
    const float* next = weights;
    for (int j = 0; j < work.window.height; ++j) {
      for (int i = 0; i < work.window.width; ++i) {
        const float weight = __ldg(next++);
        if (weight != 0) sum = ops::multiply_add(weight, work.input(left + i, top + j), sum);
      }
    }
    return sum;
  }
};

struct ShapedExtreme {
  const int* half_widths;
  Extreme fold;

  __device__ float operator()(const Work& work, int left, int top) const {
    const int centre = left + work.window.width / 2;
    int best = INT_MIN;
    for (int j = 0; j < work.window.height; ++j) {
      const int reach = __ldg(half_widths + j);
      for (int x = centre - reach; x <= centre + reach; ++x)
        best = fold.combine(best, fold.begin(work.input(x, top + j)));
    }
    return fold.end(best);
  }
};

struct Copy {
  __device__ float operator()(const Work& work, int left, int top) const { return work.input(left, top); }
};

template <class Pixel>
PIXLANE_KERNEL each_pixel(const Work& work, Pixel pixel) {
  const int x = column_of_thread();
  for (int y = blockIdx.y; y < work.rect.height && x < work.rect.width; y += gridDim.y) {
    write_any(work.output, work.rect.x + x, work.rect.y + y, pixel(work, work.left() + x, work.top() + y));
  }
}

class StencilKernel final : public Kernel {
 public:
  StencilKernel(const core::Program& program, const core::Group& group)
      : type_(program.planes[group.nodes[0].inputs[0]].type) {
    const core::Node& node = group.nodes[0];
    for (const ChannelPlace& store : ChannelPlace::of_stores(group)) {
      // The output may also have channels that only pass through this group.
      const std::size_t index = std::ranges::find(node.outputs, store.plane) - node.outputs.begin();
      const bool filtered = index < node.outputs.size();
      channels_.push_back({ChannelPlace::of_input(program, group, filtered ? node.inputs[index] : store.plane), store,
                           filtered, index});
    }
  }

  std::size_t scratch_bytes(const Piece& piece) const override {
    const core::Stencil& stencil = *piece.group.nodes[0].stencil();
    const Rect& rect = piece.rect;
    if (!stencil.separates()) return 0;
    const std::size_t rows = rect.height * (stencil.weight_bytes() == 0 ? 2 : 1) + stencil.window.height - 1;
    const bool wide = std::holds_alternative<core::Box>(stencil.filter) && !core::has_narrow_sum(stencil.window, type_);
    return rows * rect.width * (wide ? sizeof(u64) : sizeof(u32));
  }

  void launch(const Launch& launch) const override {
    const core::Stencil& stencil = *launch.group.nodes[0].stencil();
    const Tables tables = launch.memo.once([&] {
      return std::visit([&](const auto& filter) { return send_tables(filter, stencil, launch.launcher); },
                        stencil.filter);
    });
    for (const Route& route : channels_) {
      const Work work{{route.from.loaded(launch), launch.group.size, stencil.border,
                       route.filtered ? stencil.fills[route.index] : 0},
                      route.to.stored(launch),
                      launch.rect,
                      route.filtered ? stencil.window : core::Size{1, 1}};
      if (route.filtered) {
        std::visit([&](const auto& filter) { run(filter, work, tables, launch); }, stencil.filter);
      } else {
        run_pixels(Copy{}, work, launch);
      }
    }
  }

 private:
  struct Route {
    ChannelPlace from;
    ChannelPlace to;
    bool filtered;
    std::size_t index;  // Among the node's planes.
  };

  // Two for a separable filter, one for a window that is not, none for a fold.
  struct Tables {
    const float* weights[2];
    const int* half_widths;
  };

  template <class T>
  static const T* send(const std::vector<T>& values, Launcher& launcher) {
    return reinterpret_cast<const T*>(launcher.upload(std::as_bytes(std::span(values))));
  }

  static Tables send_tables(const core::Separable& filter, const core::Stencil&, Launcher& launcher) {
    return {{send(filter.across, launcher), send(filter.down, launcher)}, nullptr};
  }
  static Tables send_tables(const core::Dense& filter, const core::Stencil&, Launcher& launcher) {
    return {{send(filter.weights, launcher)}, nullptr};
  }
  static Tables send_tables(const core::Box&, const core::Stencil&, Launcher&) { return {}; }
  static Tables send_tables(const core::Median&, const core::Stencil&, Launcher&) { return {}; }
  static Tables send_tables(const core::Extremum& filter, const core::Stencil& stencil, Launcher& launcher) {
    if (filter.separates()) return {};
    std::vector<int> half_widths;
    for (int dy = -stencil.radius_y(); dy <= stencil.radius_y(); ++dy)
      half_widths.push_back(ops::half_width(filter.shape, stencil.radius_x(), stencil.radius_y(), dy));
    return {{}, send(half_widths, launcher)};
  }

  void run(const core::Separable&, const Work& work, const Tables& tables, const Launch& launch) const {
    const Rect& rect = work.rect;
    const Plane2d<float> rows(reinterpret_cast<float*>(launch.scratch), work.rows(), rect.width);
    launch_on<threads, weigh_rows>(launch.launcher, grid_for(rect.width, work.rows(), threads * sums), work,
                                   tables.weights[0], rows);
    launch_on<threads, weigh_columns>(launch.launcher,
                                      grid_for(rect.width, core::divide_up(rect.height, sums), threads), work,
                                      tables.weights[1], rows);
  }

  void run(const core::Median&, const Work&, const Tables&, const Launch&) const {
    throw std::logic_error("a median has a kernel to itself");
  }

  void run(const core::Dense&, const Work& work, const Tables& tables, const Launch& launch) const {
    run_pixels(DenseSum{tables.weights[0]}, work, launch);
  }

  void run(const core::Box&, const Work& work, const Tables&, const Launch& launch) const {
    const u32 area = work.window.width * work.window.height;
    const int lowest = type_ == SampleType::i16 ? ops::lowest<ops::i16> : 0;
    if (type_ == SampleType::f32) {
      run_folds(FloatMean{ops::box_scale(work.window.width, work.window.height)}, work, launch);
    } else if (core::has_narrow_sum(work.window, type_)) {
      run_folds(IntegerMean<u32>{area, lowest}, work, launch);
    } else {
      run_folds(IntegerMean<u64>{area, lowest}, work, launch);
    }
  }

  void run(const core::Extremum& filter, const Work& work, const Tables& tables, const Launch& launch) const {
    const Extreme fold{filter.greatest ? 0 : -1};
    if (filter.shape == Shape::rect) {
      run_folds(fold, work, launch);
    } else {
      run_pixels(ShapedExtreme{tables.half_widths, fold}, work, launch);
    }
  }

  template <class Fold>
  static void run_folds(const Fold& fold, const Work& work, const Launch& launch) {
    using Value = typename Fold::Value;
    const Rect& rect = work.rect;
    const Plane2d<Value> rows(reinterpret_cast<Value*>(launch.scratch), work.rows(), rect.width);
    const Plane2d<Value> suffixes(rows.data_handle() + rows.size(), rect.height, rect.width);
    if (work.window.width <= widest_staged_window) {
      launch_on<threads, fold_staged_rows<Fold>>(launch.launcher, grid_for(rect.width, work.rows(), segment), work,
                                                 fold, rows);
    } else {
      launch_on<threads, fold_rows<Fold>>(
          launch.launcher, grid_for(rect.width / work.window.width + 2, work.rows(), threads), work, fold, rows);
    }
    launch_on<threads, fold_columns<Fold>>(launch.launcher,
                                           grid_for(rect.width, rect.height / work.window.height + 2, threads), work,
                                           fold, rows, suffixes);
  }

  template <class Pixel>
  static void run_pixels(const Pixel& pixel, const Work& work, const Launch& launch) {
    launch_on<threads, each_pixel<Pixel>>(launch.launcher, grid_for(work.rect.width, work.rect.height, threads), work,
                                          pixel);
  }

  SampleType type_;
  std::vector<Route> channels_;
};

}  // namespace

std::unique_ptr<Kernel> make_stencil_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<StencilKernel>(program, group);
}

}  // namespace pixlane::gpu
