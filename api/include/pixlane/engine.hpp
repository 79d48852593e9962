// Running pipelines: the choice of backend, one-off runs and prepared plans.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/batch.hpp"
#include "pixlane/image.hpp"
#include "pixlane/pipeline.hpp"
#include "pixlane/profile.hpp"
#include "pixlane/sources.hpp"

struct CUstream_st;  // NOLINT(readability-identifier-naming): what a cudaStream_t points to.

namespace PIXLANE_PUBLIC pixlane {

namespace engine {
class PIXLANE_PRIVATE Context;
}

enum class Backend : std::uint8_t {
  automatic,  ///< Whichever finishes first, starting CUDA included; the GPU for images in device memory.
  cpu,
  cuda,
  reference,  ///< Plain scalar loops, for checking the others.
  hybrid,     ///< The CPU and the GPU share the bands of host images; images in device memory stay on the GPU.
};

/// Where a CUDA kernel takes its pixels and weights from. Every variant gives the same result.
enum class Variant : std::uint8_t { automatic, global, readonly, constant, shared, texture, warp };

std::string_view to_string(Backend backend);
std::string_view to_string(Variant variant);
/// The reverse of `to_string`; these throw `Error` with the names that there are.
Backend parse_backend(std::string_view name);
Variant parse_variant(std::string_view name);

/// When the CUDA backend compiles kernels for the pipeline at hand.
enum class Compile : std::uint8_t {
  automatic,  ///< `prepare` waits for them; `Engine::run` uses prebuilt kernels while they compile in the background.
  never,      ///< Prebuilt kernels only.
  cached,     ///< As `never`, but with the kernels that the disk cache already holds.
};

struct EngineOptions {
  Backend backend = Backend::automatic;
  int device = 0;      ///< The GPU to use.
  int threads = 0;     ///< CPU threads; 0 means one for each processor that this process may use.
  std::string simd{};  ///< One of `Devices::simd_targets`; empty means the best.
  bool fusion = true;  ///< False gives each stage its own pass through memory.
  Variant variant = Variant::automatic;
  Compile compile = Compile::automatic;
  /// The most GPU memory that the engine takes for its work, in bytes; 0 means what is free. Larger images go through
  /// in bands. Your own device images and CUDA's context do not count.
  std::size_t gpu_memory = 0;
  /// How many images the engine will be given in all, if you know: it tells `Backend::automatic` whether starting CUDA
  /// will pay. Without it, CUDA starts once the time lost by doing without equals the time that starting takes.
  std::size_t expected_images = 0;
  std::optional<Profile> profile{};  ///< Replaces the one at `Profile::user_path`, whatever machine it describes.
  /// Told, on any thread, each of `Engine::notices` as it arises.
  std::function<void(std::string_view notice)> notify{};
};

/// Where the time of one run went. Transfers overlap compute, so the parts can add up to more than the total.
struct Timings {
  Backend backend = Backend::automatic;  ///< The one that ran.
  double upload_ms = 0;
  double compute_ms = 0;
  double download_ms = 0;
  double total_ms = 0;
  double decode_ms = 0;  ///< Of `Sources`. On the GPU it includes the upload of their bytes.
};

/// A further input. Its name and memory must outlive the call.
struct NamedImage {
  std::string_view name;
  ImageView image;
};

struct RunOptions {
  /// A `cudaStream_t`. The run takes its place in that stream's order and, if every image is in device or pinned
  /// memory, may return before it ends. Without a stream the result is ready on return.
  /// A CUDA graph can capture a `Plan` that has run once on such device images; the plan must outlive the graph.
  /// The graph keeps the values that it was captured with.
  std::optional<CUstream_st*> stream{};
  std::vector<NamedImage> with{};
  /// Filled in if given; the run then always waits for its result.
  Timings* timings = nullptr;
  /// Every variable needs a value, here for the whole call or in `each`.
  Values values{};
  /// Values and further inputs that differ from image to image.
  std::vector<Each> each{};
  /// Whether each result takes the layout of its output, whatever the pipeline says.
  bool any_layout = false;
  /// Whether a JPEG among `Sources` is decoded at a smaller size where a first `resize` or `letterbox` still has a
  /// factor of two left. The results keep their sizes, but not their bytes.
  bool shrink_on_load = false;
  /// How many threads make calls with `Sources` side by side. They share the CPU's cores, so the GPU gains them less.
  int callers = 1;
};

/// The results of a pipeline that ends in `output`, by name.
using Results = std::map<std::string, Image, std::less<>>;

/// Tables of objects that a run had no output for, by their results' names, with one for each image. A lone result has
/// an empty name. Each is in host memory, and converts to a `Table`.
using Tables = std::map<std::string, std::vector<Image>, std::less<>>;

/// A pipeline checked, compiled and given its memory for one size and format of input.
/// After its first run on `cpu` or `cuda`, runs there on images laid out the same way, with the same values, allocate
/// nothing. With variables, it is checked and compiled when it first gets values.
/// It runs one call at a time. Its copies run side by side, and it may outlive its engine.
class Plan {
 public:
  Plan(const Plan& other);
  Plan& operator=(const Plan& other);
  Plan(Plan&& other) noexcept;
  Plan& operator=(Plan&& other) noexcept;
  ~Plan();

  [[nodiscard]] const ImageSpec& input_spec() const;
  /// Throws `PipelineError` if there are variables or several results.
  [[nodiscard]] const ImageSpec& output_spec() const;
  /// As in `Pipeline`. One of several results needs its name.
  [[nodiscard]] ImageSpec output_spec(const Values& values, std::string_view result = {}) const;
  [[nodiscard]] Transform transform(const Values& values = {}, std::string_view result = {}) const;

  /// `output` must not overlap an input.
  void run(const ImageView& input, const ImageView& output, const RunOptions& options = {});
  /// Several images of the plan's size. On the GPU, one's transfers overlap another's compute.
  void run(std::span<const ImageView> inputs, std::span<const ImageView> outputs, const RunOptions& options = {});
  /// As in `Engine`.
  void run_batch(const Images& inputs, const Images& outputs, const RunOptions& options = {});
  Tables run_into(const Images& inputs, const std::vector<NamedImages>& outputs, const RunOptions& options = {});
  /// Computes only `region` of the result, into an `output` of the region's size.
  void run(const ImageView& input, const Rect& region, const ImageView& output, const RunOptions& options = {});

  /// The rectangle of the main input, or of a further one, that `region` of the result depends on. It is never empty.
  /// This and the next two are for a plan without variables, and with one result.
  [[nodiscard]] Rect input_region(const Rect& region, std::string_view input = "input") const;
  /// As `run` on a region, for images that are nowhere whole: `part` and each further input hold only their
  /// `input_region`.
  void run_part(const ImageView& part, const Rect& region, const ImageView& output, const RunOptions& options = {});
  /// The first stage for which a region can depend on the whole image, such as `equalize`; empty if there is none.
  [[nodiscard]] std::string whole_image_stage() const;

  /// About how many bytes of the host's memory it holds just now. That grows at its first run.
  [[nodiscard]] std::size_t memory_held() const;

 private:
  friend class Engine;
  class PIXLANE_PRIVATE State;
  explicit Plan(std::unique_ptr<State> state);
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

struct ExplainOptions;
struct Explanation;

/// Owns threads and GPU resources, and serves many threads at once. Its copies share them.
/// It starts CUDA only when something needs it.
class Engine {
 public:
  /// Throws `BackendError` with the reason if `Backend::cuda` or `hybrid` is asked for and no GPU is usable.
  explicit Engine(const EngineOptions& options = {});

  /// The result is in the same kind of memory as the input.
  [[nodiscard]] Image run(const Pipeline& pipeline, const ImageView& input, const RunOptions& options = {}) const;
  void run(const Pipeline& pipeline, const ImageView& input, const ImageView& output,
           const RunOptions& options = {}) const;

  /// Many images, of any sizes and formats. All are checked before any runs. They share the CPU's cores, and on the GPU
  /// small ones share their launches and transfers. For a pipeline that `projects`, they are one stack with one result.
  [[nodiscard]] std::vector<Image> run(const Pipeline& pipeline, std::span<const ImageView> inputs,
                                       const RunOptions& options = {}) const;
  void run(const Pipeline& pipeline, std::span<const ImageView> inputs, std::span<const ImageView> outputs,
           const RunOptions& options = {}) const;

  /// The same, where either side can be a stack.
  void run_batch(const Pipeline& pipeline, const Images& inputs, const Images& outputs,
                 const RunOptions& options = {}) const;

  /// These two are for a pipeline that ends in `output`. Each result needs its place: see `Pipeline::keeping`.
  /// Only a table of objects may lack one, since its size depends on the image. `run_into` then waits for it, and
  /// returns it. If it has more rows than usual, the pipeline runs again.
  [[nodiscard]] Results results(const Pipeline& pipeline, const ImageView& input, const RunOptions& options = {}) const;
  Tables run_into(const Pipeline& pipeline, const Images& inputs, const std::vector<NamedImages>& outputs,
                  const RunOptions& options = {}) const;

  /// Checks a call, and gives the size and format of each image's result. If there are several, those of one image
  /// follow one another.
  [[nodiscard]] std::vector<ImageSpec> output_specs(const Pipeline& pipeline, const Images& inputs,
                                                    const RunOptions& options = {}) const;
  /// Throws what `run_into` would for a mistake, and runs nothing. The output of a lone result has an empty name.
  void check(const Pipeline& pipeline, const Images& inputs, const std::vector<NamedImages>& outputs,
             const RunOptions& options = {}) const;

  /// As above, for images that have yet to be decoded. Only what the pipeline reads is made into pixels, on the GPU if
  /// the run is there and the file suits it. Results that the engine allocates are pageable. Where a file is decoded
  /// changes neither its pixels nor its errors, but damage to one shows only when others' results may be written.
  [[nodiscard]] std::vector<Image> run(const Pipeline& pipeline, const Sources& inputs,
                                       const RunOptions& options = {}) const;
  void run_batch(const Pipeline& pipeline, const Sources& inputs, const Images& outputs,
                 const RunOptions& options = {}) const;
  Tables run_into(const Pipeline& pipeline, const Sources& inputs, const std::vector<NamedImages>& outputs,
                  const RunOptions& options = {}) const;
  [[nodiscard]] std::vector<ImageSpec> output_specs(const Pipeline& pipeline, const Sources& inputs,
                                                    const RunOptions& options = {}) const;
  /// Reads their headers, on all threads.
  [[nodiscard]] std::vector<SourceInfo> info(const Sources& inputs) const;

  [[nodiscard]] Plan prepare(const Pipeline& pipeline, const ImageSpec& input,
                             const std::vector<NamedSpec>& with = {}) const;

  /// The bytes of host memory that a run can take beside its inputs and result. Finding that out takes none of it.
  [[nodiscard]] std::size_t working_memory(const Pipeline& pipeline, const ImageSpec& input,
                                           const std::vector<NamedSpec>& with = {}) const;

  /// Runs nothing. It asks the driver whether there is a GPU, but does not start CUDA. See pixlane/explain.hpp.
  [[nodiscard]] Explanation explain(const Pipeline& pipeline, const ImageSpec& input) const;
  [[nodiscard]] Explanation explain(const Pipeline& pipeline, const ImageSpec& input,
                                    const ExplainOptions& options) const;

  [[nodiscard]] const EngineOptions& options() const;
  /// The latest things that it worked round, oldest first: a profile that it ignored, or a GPU that failed.
  [[nodiscard]] std::vector<std::string> notices() const;

 private:
  friend class Passes;
  class PIXLANE_PRIVATE State;
  [[nodiscard]] PIXLANE_PRIVATE std::shared_ptr<engine::Context> context() const;

  std::shared_ptr<State> state_;
};

}  // namespace PIXLANE_PUBLIC pixlane
