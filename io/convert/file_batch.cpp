// A batch of files. Each thread takes one through decoding, computing and encoding, so these overlap.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>

#include "io/convert/conversion.hpp"
#include "io/convert/destination.hpp"
#include "io/parallel.hpp"
#include "pixlane/convert.hpp"
#include "pixlane/projection.hpp"
#include "pixlane/stop.hpp"
#include "support/printable.hpp"
#include "support/resources.hpp"

namespace pixlane {
namespace {

using converting::Batch;

BatchOptions checked(BatchOptions options) {
  if (options.page && (*options.page < 0 || *options.page == INT32_MAX))
    throw Error(fmt::format("page is {}; pages count from 0", *options.page));
  if (options.page && !options.pages.empty()) throw Error("give page or pages, not both");
  for (const PageSpan& span : options.pages) {
    const int last = span.last.value_or(span.first);
    if (span.first < 0 || last < span.first || last == INT32_MAX || span.step < 1)
      throw Error(fmt::format("pages from {} to {} in steps of {}: pages count from 0 and run forward", span.first,
                              last, span.step));
  }
  if (options.files_at_once < 0)
    throw Error(
        fmt::format("files_at_once is {}; give 0 for one a processor, or a number from 1", options.files_at_once));
  return options;
}

// A mistake that every input would meet is reported once.
void check_output_formats(const std::deque<converting::OutputNames>& all, const WriteOptions& writing) {
  for (const converting::OutputNames& names : all) {
    const std::string name = names.name({"{stem}.{ext}"});
    if (writing.format.empty() && (name == standard_stream || name.ends_with("{ext}"))) continue;
    const ImageWriter unused(name, all.size() > 1 ? converting::suited_to(name, writing) : writing);
  }
}

// Each thread of a codec holds some megabytes, so a small cap leaves room for few.
BatchOptions with_codec_threads(BatchOptions options, const Engine& engine, std::size_t files_at_once) {
  constexpr std::uint64_t bytes_for_a_thread = std::uint64_t{64} << 20;
  std::uint64_t most = engine.options().threads > 0 ? engine.options().threads / std::max<std::size_t>(files_at_once, 1)
                                                    : codecs::thread_count(0);
  if (options.memory > 0) most = std::min(most, options.memory / bytes_for_a_thread);
  for (int* threads : {&options.reading.threads, &options.writing.threads}) {
    if (*threads == 0) *threads = static_cast<int>(std::max<std::uint64_t>(most, 1));
  }
  return options;
}

bool is_done(const Batch& batch, const InputFile& input) {
  return batch.options.skip_existing && std::ranges::all_of(batch.names, [&](const converting::OutputNames& names) {
           return !names.one_for_each_page() && !names.gathers() && converting::is_written(names.name(input));
         });
}

// Of one input, or of all that make a stack. Among several, an error says whose it is. One about a file does so
// already.
FileResult result_of(const Batch& batch, std::span<const InputFile> inputs, bool alone, core::LargeBuffer& buffer) {
  const InputFile& input = inputs[0];
  FileResult result{input.path, batch.names[0].name(input)};
  const auto fail = [&](const char* cause, bool names_file) {
    result.error = alone || names_file ? cause : fmt::format("{}: {}", core::printable(input.path), cause);
  };
  try {
    result.skipped = is_done(batch, input) || !(projects(batch.pipeline) ? convert_stacks(batch, inputs, buffer)
                                                                         : convert_pages(batch, input, buffer));
  } catch (const Stopped&) {
    throw;
  } catch (const FileError& error) {
    fail(error.what(), true);
  } catch (const std::bad_alloc&) {
    fail("out of memory", false);
  } catch (const std::exception& error) {
    fail(error.what(), false);
  }
  return result;
}

std::vector<FileResult> convert_all(const Batch& batch, const std::vector<InputFile>& inputs) {
  const std::size_t together = batch.options.stack ? std::max<std::size_t>(inputs.size(), 1) : 1;
  std::vector<FileResult> results(inputs.size() / together);
  std::atomic<std::size_t> next = 0;
  const auto work = [&, stop = StopScope::flag()] {
    const StopScope scope(stop);
    core::LargeBuffer buffer;
    for (std::size_t index = next++; index < results.size(); index = next++) {
      throw_if_stopped();
      results[index] = result_of(batch, std::span(inputs).subspan(index, together), results.size() == 1, buffer);
      if (batch.options.finished) batch.options.finished(results[index]);
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < batch.threads) helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
  batch.gathered.write();
  return results;
}

}  // namespace

struct FileBatch::State {
  State(std::vector<InputFile> files, const std::vector<NamedOutput>& outputs, BatchOptions given)
      : options(checked(std::move(given))), inputs(std::move(files)) {
    if (outputs.empty()) throw Error("a batch of files needs an output");
    for (const NamedOutput& each : outputs) {
      results.push_back(each.result);
      names.emplace_back(each, options);
      if (options.skip_existing) names.back().drop_earlier_results(inputs);
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      names[i].reserve(inputs);
      for (std::size_t earlier = 0; earlier < i; ++earlier) names[i].refuse_clashes_with(names[earlier]);
    }
  }

  // With just the results that are wanted, in the order of their names.
  [[nodiscard]] Pipeline wanted_of(const Pipeline& pipeline) const {
    if (results.size() > 1) return pipeline.keeping(results);
    if (!results[0].empty()) return pipeline.only(results[0]);
    if (pipeline.results().empty()) return pipeline;
    throw PipelineError("the pipeline's results have names, so each output needs one");
  }

  BatchOptions options;
  std::vector<std::string> results;
  std::deque<converting::OutputNames> names;
  std::vector<InputFile> inputs;
};

FileBatch::FileBatch(std::vector<InputFile> inputs, const std::string& output, BatchOptions options)
    : FileBatch(std::move(inputs), std::vector{NamedOutput{{}, output}}, std::move(options)) {}
FileBatch::FileBatch(std::vector<InputFile> inputs, const std::vector<NamedOutput>& outputs, BatchOptions options)
    : state_(std::make_unique<State>(std::move(inputs), outputs, std::move(options))) {}
FileBatch::FileBatch(FileBatch&& other) noexcept = default;
FileBatch& FileBatch::operator=(FileBatch&& other) noexcept = default;
FileBatch::~FileBatch() = default;

const std::vector<InputFile>& FileBatch::inputs() const { return state_->inputs; }

std::string FileBatch::output_of(const InputFile& input) const { return state_->names[0].name(input); }

std::vector<FileResult> FileBatch::convert(const Engine& engine, const Pipeline& pipeline) const {
  const BatchOptions& given = state_->options;
  check_output_formats(state_->names, given.writing);
  const std::size_t wanted = given.files_at_once > 0 ? given.files_at_once : core::available_processors();
  const std::size_t at_once = given.stack ? 1 : std::min(wanted, inputs().size());
  const BatchOptions options = with_codec_threads(given, engine, at_once);
  std::vector<std::string> names;
  std::vector<NamedSpec> specs;
  for (const NamedImage& further : options.with)
    specs.push_back({names.emplace_back(further.name), further.image.spec()});
  std::shared_ptr<converting::MemoryBudget> budget = converting::MemoryBudget::of_process();
  if (options.memory > 0 && options.memory < budget->available())
    budget = std::make_shared<converting::MemoryBudget>(options.memory);
  const Pipeline needed = state_->wanted_of(pipeline.bound_to(names).with_values({}));
  if (options.stack && !projects(needed))
    throw PipelineError("a stack of files needs a stage that folds it, such as project(max)");
  converting::GatheredTables gathered;
  return convert_all({options, state_->names, engine, needed, std::move(specs), *budget, gathered, at_once}, inputs());
}

std::vector<FileResult> io::convert_files(const Engine& engine, const Pipeline& pipeline,
                                          const std::vector<std::string>& paths, const std::string& output,
                                          const BatchOptions& options) {
  FoundFiles found = find_files(paths, {.any_content = options.raw.has_value(), .notice = options.notice});
  std::vector<FileResult> results = FileBatch(std::move(found.files), output, options).convert(engine, pipeline);
  for (std::string& failure : found.failures) results.push_back({{}, {}, std::move(failure)});
  return results;
}

}  // namespace pixlane
