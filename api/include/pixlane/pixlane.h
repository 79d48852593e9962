/* The C API, in C99: see docs/c-api.md. Its binary interface only ever grows.
 *
 * A function that can fail returns a status, and then leaves its outputs as they were. A struct starts with its own
 * size, and a member that is zero has its default: `pixlane_view view = {.size = sizeof view, ...}`. Text is UTF-8.
 * No function keeps a pointer that it is given, unless it says so. Any thread may use any handle, and several at once.
 * Destroying a null handle does nothing. */
#ifndef PIXLANE_PIXLANE_H
#define PIXLANE_PIXLANE_H

#include <stddef.h>
#include <stdint.h>

#define PIXLANE_API __attribute__((visibility("default")))

/* C lets an enum hold any int, and C++ has to be told so. */
#ifdef __cplusplus
#define PIXLANE_ENUM(name) enum name : unsigned
extern "C" {
#else
#define PIXLANE_ENUM(name) enum name
#endif

/* ---- Errors and the machine ---- */

PIXLANE_ENUM(pixlane_status){
    PIXLANE_OK = 0,
    PIXLANE_ERROR_ARGUMENT = 1, /* Null, out of range, of the wrong kind, or without its size. */
    PIXLANE_ERROR_PIPELINE = 2, /* The text does not parse, or does not suit its inputs or values. */
    PIXLANE_ERROR_IMAGE = 3,    /* A view is malformed, or not the one that is expected. */
    PIXLANE_ERROR_BACKEND = 4,  /* A backend is unavailable, or failed. */
    PIXLANE_ERROR_FILE = 5,     /* A file or its bytes cannot be read or written. */
    PIXLANE_ERROR_MEMORY = 6,
    PIXLANE_ERROR_OTHER = 7,
};
typedef enum pixlane_status pixlane_status;

/* Why this thread's latest call that returns a status failed; empty if it did not. It lasts until the next such call.
 */
PIXLANE_API const char* pixlane_message(void);

/* Such as "0.2.0". */
PIXLANE_API const char* pixlane_version(void);

/* The text in these two lasts as long as the process. */
typedef struct pixlane_machine {
  size_t size;
  const char* cpu_name;
  int32_t threads;
  int32_t gpus;
  const char* cuda_problem;  /* Why no GPU is usable; empty if one is. */
  const char* nvrtc_problem; /* Why a GPU would run prebuilt kernels only; else empty. */
} pixlane_machine;

typedef struct pixlane_gpu {
  size_t size;
  const char* name;
  int32_t compute_capability; /* 90 for 9.0. */
  int32_t multiprocessors;
  uint64_t memory_bytes;
  const char* problem; /* Why this build cannot use it; empty if it can. */
} pixlane_gpu;

/* These start the CUDA driver, if there is one. A machine without a GPU is no error. */
PIXLANE_API pixlane_status pixlane_describe_machine(pixlane_machine* machine);
PIXLANE_API pixlane_status pixlane_describe_gpu(int32_t index, pixlane_gpu* gpu);

/* ---- Images ---- */

PIXLANE_ENUM(pixlane_memory){PIXLANE_PAGEABLE = 0, PIXLANE_PINNED = 1, PIXLANE_DEVICE = 2};
typedef enum pixlane_memory pixlane_memory;

typedef struct pixlane_plane {
  void* data;             /* The top left pixel. */
  ptrdiff_t row_stride;   /* Bytes to the pixel below; may be negative. */
  ptrdiff_t pixel_stride; /* Bytes to the pixel on the right; may be negative. */
} pixlane_plane;

/* An image file or its bytes, which a run decodes. */
typedef struct pixlane_source pixlane_source;

/* Memory, seen as an image or a stack of them. It owns nothing. It has one of `data`, `planes` and `source`. */
typedef struct pixlane_view {
  size_t size;
  const char* name; /* In a run: which further input or result it is. Null for the main input, or a lone result. */
  int32_t width;
  int32_t height;
  const char* format;   /* Such as "gray8", "bgr8", "rgb32fp" or "nv12". */
  void* data;           /* Pixels in one block, in which the planes follow one another. */
  ptrdiff_t row_stride; /* Of `data`, in bytes; 0 means that rows have no padding. */
  pixlane_plane planes[4];
  const pixlane_source* source; /* Only for main inputs, which then need no other member. */
  size_t count;                 /* Of a stack: how many images. 0 means one. */
  ptrdiff_t step;               /* Of a stack: bytes from one to the next; 0 means that there is no gap. */
  pixlane_memory memory;
  int32_t device; /* The GPU that holds device memory. */
} pixlane_view;

/* The bytes in one image of this size and format, without padding. */
PIXLANE_API pixlane_status pixlane_view_bytes(const pixlane_view* view, size_t* bytes);

/* `tensor` points to a `DLTensor`, such as the `dl_tensor` of a managed one, and stays its owner's. `axes` has a letter
 * for each dimension, from n, h, w and c; null means "hw" or "hwc". `format` tells the colours, such as "bgr8"; null
 * means gray, gray with alpha, RGB or RGBA, by the channels. The strides decide the layout. */
PIXLANE_API pixlane_status pixlane_view_from_dlpack(const void* tensor, const char* axes, const char* format,
                                                    pixlane_view* view);

/* Copies one image to another of its size, colours and sample type, in any layouts and kinds of memory. */
PIXLANE_API pixlane_status pixlane_copy(const pixlane_view* from, const pixlane_view* to);

/* Images whose memory is the library's. */
typedef struct pixlane_images pixlane_images;

/* Allocates one image with the size, format and kind of memory of `like`. Its pixels are unset. */
PIXLANE_API pixlane_status pixlane_images_create(const pixlane_view* like, pixlane_images** images);
/* Sees image `index` of the result `name`, which is null where there are no names. It has `data`, without padding. */
PIXLANE_API pixlane_status pixlane_images_view(const pixlane_images* images, const char* name, size_t index,
                                               pixlane_view* view);
PIXLANE_API void pixlane_images_destroy(pixlane_images* images);

/* ---- Pipelines ---- */

typedef struct pixlane_pipeline pixlane_pipeline;

PIXLANE_API pixlane_status pixlane_pipeline_create(const char* text, pixlane_pipeline** pipeline);
PIXLANE_API void pixlane_pipeline_destroy(pixlane_pipeline* pipeline);

/* What it points to lasts as long as the pipeline. */
typedef struct pixlane_pipeline_info {
  size_t size;
  const char* text;          /* It parses to the same pipeline. */
  const char* const* inputs; /* The further inputs that it reads. */
  size_t input_count;
  const char* const* variables; /* Without their $. */
  size_t variable_count;
  const char* const* results; /* Those that output(...) lists; none if there is a lone result. */
  size_t result_count;
} pixlane_pipeline_info;

PIXLANE_API pixlane_status pixlane_pipeline_describe(const pixlane_pipeline* pipeline, pixlane_pipeline_info* info);

/* ---- Running ---- */

/* It owns threads and GPU resources. */
typedef struct pixlane_engine pixlane_engine;

typedef struct pixlane_engine_options {
  size_t size;
  const char* backend;      /* "auto" (the default), "cpu", "cuda", "hybrid" or "reference". */
  int32_t device;           /* The GPU to use. */
  int32_t threads;          /* 0 means one for each processor. */
  uint64_t gpu_memory;      /* The most bytes to take for its work there; 0 means what is free. */
  uint64_t expected_images; /* In all, if you know: it tells "auto" whether starting CUDA will pay. */
  /* Told, on any thread, what the engine works round, such as a GPU that failed. The engine and its plans keep both. */
  void (*notify)(const char* notice, void* context);
  void* context;
} pixlane_engine_options;

/* Options may be null, here and everywhere. */
PIXLANE_API pixlane_status pixlane_engine_create(const pixlane_engine_options* options, pixlane_engine** engine);
PIXLANE_API void pixlane_engine_destroy(pixlane_engine* engine);

/* The value of a variable: a number, a list of `columns` numbers, or a matrix of `rows` such lists. */
typedef struct pixlane_value {
  size_t size;
  const char* name; /* Without its $. */
  const double* numbers;
  size_t columns;
  size_t rows;
  size_t images; /* 0 if it serves the whole call; else `numbers` holds one value for each of this many images. */
} pixlane_value;

/* Transfers overlap compute, so the parts can add up to more than the total. */
typedef struct pixlane_timings {
  size_t size;
  const char* backend; /* The one that ran. */
  double decode_ms;
  double upload_ms;
  double compute_ms;
  double download_ms;
  double total_ms;
} pixlane_timings;

typedef struct pixlane_run_options {
  size_t size;
  const pixlane_value* values;
  size_t value_count;
  /* A `cudaStream_t`. The run takes its place in that stream's order and, if every image is in device or pinned memory,
   * may return before it ends. With null, the results are ready on return; the default stream is `cudaStreamLegacy`. */
  void* stream;
  pixlane_timings* timings; /* Filled in if given; the run then always waits for its results. */
  int32_t
      shrink_on_load; /* Whether a JPEG may be decoded at a smaller size before a first resize. Bytes then differ. */
  /* Whether the results of sources go straight to the outputs. That spares a copy through host memory, but a damaged
   * file then fails the run after some of them may have been written. */
  int32_t direct_outputs;
} pixlane_run_options;

/* Runs a pipeline on the main inputs, which may have any sizes and formats. A further input is one image for all of
 * them, or one for each. Each result has one output for each main input, or none: it is then allocated, in the kind of
 * memory of its input, and given in `results`, which may be null where there is no such result. */
PIXLANE_API pixlane_status pixlane_run(const pixlane_engine* engine, const pixlane_pipeline* pipeline,
                                       const pixlane_view* inputs, size_t input_count, const pixlane_view* outputs,
                                       size_t output_count, const pixlane_run_options* options,
                                       pixlane_images** results);

/* Checks such a run, and sets the name, size and format of its outputs: each result of the first image, then of the
 * next. It clears their other members. `output_count` must be their number. The names last as long as the pipeline. */
PIXLANE_API pixlane_status pixlane_describe_outputs(const pixlane_engine* engine, const pixlane_pipeline* pipeline,
                                                    const pixlane_view* inputs, size_t input_count,
                                                    pixlane_view* outputs, size_t output_count,
                                                    const pixlane_run_options* options);

/* A pipeline checked, compiled and given its memory for one size and format of each input. It may outlive its engine
 * and its pipeline. Calls on one plan take turns. */
typedef struct pixlane_plan pixlane_plan;

/* Only the name, size and format of the inputs are read. One of them is the main one. */
PIXLANE_API pixlane_status pixlane_plan_create(const pixlane_engine* engine, const pixlane_pipeline* pipeline,
                                               const pixlane_view* inputs, size_t input_count, pixlane_plan** plan);
PIXLANE_API void pixlane_plan_destroy(pixlane_plan* plan);

/* As `pixlane_run`, but not for sources. */
PIXLANE_API pixlane_status pixlane_plan_run(pixlane_plan* plan, const pixlane_view* inputs, size_t input_count,
                                            const pixlane_view* outputs, size_t output_count,
                                            const pixlane_run_options* options, pixlane_images** results);

/* The 3x3 matrix, row after row, from positions in the input to those in a result, under the options' values. */
PIXLANE_API pixlane_status pixlane_plan_transform(const pixlane_plan* plan, const char* result,
                                                  const pixlane_run_options* options, double* matrix);

/* ---- Tables ---- */

/* A copy of a result of histogram, statistics, measure or regions. What it gives lasts as long as it does. */
typedef struct pixlane_table pixlane_table;

PIXLANE_API pixlane_status pixlane_table_create(const pixlane_view* result, pixlane_table** table);
PIXLANE_API void pixlane_table_destroy(pixlane_table* table);

PIXLANE_API pixlane_status pixlane_table_size(const pixlane_table* table, size_t* rows, size_t* columns);
/* A column's name, such as "red" or "area", and its cell in each row. */
PIXLANE_API pixlane_status pixlane_table_column(const pixlane_table* table, size_t column, const char** name,
                                                const double** cells);
/* A bin's number, a statistic such as "mean", or an object's label. */
PIXLANE_API pixlane_status pixlane_table_row_name(const pixlane_table* table, size_t row, const char** name);

/* ---- Files and their bytes. These are in libpixlane_io. ---- */

typedef struct pixlane_read_options {
  size_t size;
  uint64_t max_pixels;        /* The most in an image; 0 keeps the library's limits. */
  int32_t ignore_orientation; /* Whether to leave the pixels as they are stored, whatever EXIF says. */
  int32_t to_srgb;            /* Whether colours are converted, by the file's ICC profile or its gamma. */
} pixlane_read_options;

/* An image of one page. Nothing is read until a run asks, so the bytes must outlive the source. */
PIXLANE_API pixlane_status pixlane_source_from_bytes(const void* bytes, size_t count,
                                                     const pixlane_read_options* options, pixlane_source** source);
PIXLANE_API pixlane_status pixlane_source_from_file(const char* path, const pixlane_read_options* options,
                                                    pixlane_source** source);
PIXLANE_API void pixlane_source_destroy(pixlane_source* source);

typedef struct pixlane_write_options {
  size_t size;
  const char* compression; /* As the command's --compression. */
  int32_t quality;         /* From 1 to 100; 0 means 90. */
  int32_t threads;         /* 0 means one for each processor. */
} pixlane_write_options;

/* Writes the format that the extension names, which for a table is .csv or .json. The file is replaced whole or not at
 * all. */
PIXLANE_API pixlane_status pixlane_write(const char* path, const pixlane_view* image,
                                         const pixlane_write_options* options);
/* The bytes of such a file, for an extension such as "jpg". Give them to `pixlane_free`. */
PIXLANE_API pixlane_status pixlane_encode(const pixlane_view* image, const char* extension,
                                          const pixlane_write_options* options, void** bytes, size_t* count);
PIXLANE_API void pixlane_free(void* bytes);

#ifdef __cplusplus
}
#endif
#undef PIXLANE_ENUM

#endif
