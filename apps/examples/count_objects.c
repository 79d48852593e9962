// From C: one plan, run on a frame with two thresholds, and the table of the objects that each leaves.
//   cc -std=c99 count_objects.c $(pkg-config --cflags --libs pixlane)
#include <pixlane/pixlane.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { width = 640, height = 480 };

static void check(pixlane_status status) {
  if (status == PIXLANE_OK) return;
  fprintf(stderr, "error: %s\n", pixlane_message());
  exit(1);
}

static void print_areas(const pixlane_view* result) {
  pixlane_table* table = NULL;
  size_t rows = 0;
  size_t columns = 0;
  check(pixlane_table_create(result, &table));
  check(pixlane_table_size(table, &rows, &columns));
  for (size_t column = 0; column < columns; ++column) {
    const char* name = NULL;
    const double* cells = NULL;
    check(pixlane_table_column(table, column, &name, &cells));
    if (strcmp(name, "area") != 0) continue;
    for (size_t row = 0; row < rows; ++row) printf(" %g", cells[row]);
  }
  pixlane_table_destroy(table);
}

int main(void) {
  // Three squares, each larger and brighter than the last.
  static unsigned char pixels[height][width];
  for (int square = 1; square <= 3; ++square) {
    for (int y = 0; y < 10 * square; ++y) memset(&pixels[100 * square + y][50], 80 * square, 10 * (size_t)square);
  }
  const pixlane_view frame = {
      .size = sizeof frame, .width = width, .height = height, .format = "gray8", .data = pixels};

  pixlane_engine* engine = NULL;
  pixlane_pipeline* pipeline = NULL;
  pixlane_plan* plan = NULL;
  check(pixlane_engine_create(NULL, &engine));
  check(pixlane_pipeline_create("threshold($level) | label | regions", &pipeline));
  check(pixlane_plan_create(engine, pipeline, &frame, 1, &plan));
  pixlane_pipeline_destroy(pipeline);
  pixlane_engine_destroy(engine);

  const double levels[] = {50, 200};
  for (int i = 0; i < 2; ++i) {
    const pixlane_value level = {.size = sizeof level, .name = "level", .numbers = &levels[i]};
    const pixlane_run_options options = {.size = sizeof options, .values = &level, .value_count = 1};
    pixlane_images* results = NULL;
    pixlane_view result = {.size = sizeof result};
    check(pixlane_plan_run(plan, &frame, 1, NULL, 0, &options, &results));
    check(pixlane_images_view(results, NULL, 0, &result));
    printf("areas above %g:", levels[i]);
    print_areas(&result);
    printf("\n");
    pixlane_images_destroy(results);
  }
  pixlane_plan_destroy(plan);
  return 0;
}
