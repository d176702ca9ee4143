/* Saved forests: round trips, the file of version 1, and every kind of damage. */
#include "support.h"

enum { ROWS = 50, LENGTH = ROWS * COLUMNS * MAX_OUTPUTS, CAPACITY = 1 << 16 };

static pyshap_matrix x;

/* Writes the values and then the responses, and frees the forest. */
static void results(pyshap_forest* forest, double* out) {
  const size_t margins = ROWS * pyshap_forest_outputs(forest);
  pyshap_explainer* explainer = new_explainer(forest, NULL);
  memset(out, 0, 2 * LENGTH * sizeof(double));
  OK(pyshap_explain(explainer, &x, NULL, out, margins * COLUMNS, NULL));
  OK(pyshap_forest_predict(forest, &x, 1, out + LENGTH, margins, NULL));
  pyshap_explainer_free(explainer);
  pyshap_forest_free(forest);
}

static void test_round_trip(pyshap_forest_arrays arrays) {
  static unsigned char bytes[CAPACITY + 1], again[CAPACITY];
  static double wanted[2 * LENGTH], found[2 * LENGTH];
  arrays.link_scale = 0.7;
  arrays.code_flags = PYSHAP_CODES_ABOVE_MINUS_ONE;
  pyshap_forest *forest = new_forest(&arrays), *from_file, *from_memory;
  size_t needed, length;
  OK(pyshap_forest_serialize(forest, NULL, 0, &needed));
  REFUSED(pyshap_forest_serialize(forest, bytes, needed - 1, &length), "buffer");
  CHECK(length == needed && needed <= CAPACITY);
  OK(pyshap_forest_serialize(forest, bytes + 1, needed, &length));
  OK(pyshap_forest_deserialize(bytes + 1, length, &from_memory));
  OK(pyshap_forest_save(forest, "saving.psf"));
  OK(pyshap_forest_load("saving.psf", &from_file));
  OK(pyshap_forest_serialize(from_file, again, CAPACITY, &length));
  CHECK(length == needed && memcmp(again, bytes + 1, length) == 0);
  results(forest, wanted);
  results(from_file, found);
  CHECK(all_close(found, wanted, 2 * LENGTH, 0));
  results(from_memory, found);
  CHECK(all_close(found, wanted, 2 * LENGTH, 0));
}

/* test_saved_forests.py describes the file. */
static void test_version_1_still_loads(void) {
  pyshap_forest* forest;
  OK(pyshap_forest_load(SAMPLE_FILE, &forest));
  const pyshap_matrix rows = matrix((double[]){0.5, 33, 0.5, 2, 1, 33, -9, NAN}, 4, 2);
  double out[8];
  OK(pyshap_forest_predict(forest, &rows, 0, out, 8, NULL));
  CHECK(all_close(out, (double[]){11, 28, 12, 28, 14, 28, 14, 28}, 8, 0));
  pyshap_forest_free(forest);
}

static void mend_checksum(unsigned char* bytes, size_t length) {
  uint32_t sum = ~0U;
  for (size_t i = 0; i + 4 < length; ++i) {
    sum ^= bytes[i];
    for (int bit = 0; bit < 8; ++bit) sum = sum & 1 ? sum >> 1 ^ 0xedb88320 : sum >> 1;
  }
  for (int i = 0; i < 4; ++i) bytes[length - 4 + i] = (unsigned char)(~sum >> 8 * i);
}

static void test_damage(const pyshap_forest* forest) {
  static unsigned char good[CAPACITY];
  size_t length;
  pyshap_forest* loaded;
  OK(pyshap_forest_serialize(forest, good, CAPACITY, &length));
  FAILS(pyshap_forest_deserialize(good, length + 1, &loaded), PYSHAP_INVALID_MODEL, "goes on");
  unsigned char* bytes = malloc(length); /* of just this length, for the address sanitizer */
  for (size_t at = 0; at < length; ++at) {
    memcpy(bytes + length - at, good, at);
    CHECK(pyshap_forest_deserialize(bytes + length - at, at, &loaded) == PYSHAP_INVALID_MODEL);
    for (int bit = 0; bit < 8; ++bit) {
      memcpy(bytes, good, length);
      bytes[at] ^= (unsigned char)(1 << bit);
      CHECK(pyshap_forest_deserialize(bytes, length, &loaded) == PYSHAP_INVALID_MODEL && !loaded);
      /* Behind a right checksum, the change gives either another forest or a status. */
      mend_checksum(bytes, length);
      const pyshap_status status = pyshap_forest_deserialize(bytes, length, &loaded);
      CHECK(status == PYSHAP_INVALID_MODEL || status == PYSHAP_OK);
      if (pyshap_forest_columns(loaded) == COLUMNS) {
        double margins[ROWS];
        OK(pyshap_forest_predict(loaded, &x, 0, margins, ROWS, NULL));
      }
      CHECK(at < length - 4 || status == PYSHAP_OK);
      pyshap_forest_free(loaded);
    }
  }
  free(bytes);
  good[8] = 2;
  FAILS(pyshap_forest_deserialize(good, length, &loaded), PYSHAP_INVALID_MODEL, "Upgrade");
}

static void test_paths_and_null_pointers(const pyshap_forest* forest) {
  pyshap_forest* loaded;
  size_t length;
  FAILS(pyshap_forest_load("nowhere.psf", &loaded), PYSHAP_FILE_ERROR, "nowhere.psf");
  FAILS(pyshap_forest_load(".", &loaded), PYSHAP_FILE_ERROR, "directory");
  FAILS(pyshap_forest_load(__FILE__, &loaded), PYSHAP_INVALID_MODEL, "no saved forest");
  FAILS(pyshap_forest_save(forest, "nowhere/saving.psf"), PYSHAP_FILE_ERROR, "nowhere/saving.psf");
  FAILS(pyshap_forest_save(forest, "."), PYSHAP_FILE_ERROR, "directory");
  FAILS(pyshap_forest_save(forest, ""), PYSHAP_FILE_ERROR, "Cannot write");
  REFUSED(pyshap_forest_load(NULL, &loaded), "null");
  REFUSED(pyshap_forest_load("saving.psf", NULL), "null");
  REFUSED(pyshap_forest_save(NULL, "saving.psf"), "null");
  REFUSED(pyshap_forest_save(forest, NULL), "null");
  REFUSED(pyshap_forest_serialize(NULL, NULL, 0, &length), "null");
  REFUSED(pyshap_forest_serialize(forest, NULL, 0, NULL), "null");
  REFUSED(pyshap_forest_deserialize(NULL, 100, &loaded), "null");
  REFUSED(pyshap_forest_deserialize("", 0, NULL), "null");
}

int main(void) {
  double* rows = random_rows(ROWS);
  x = matrix(rows, ROWS, COLUMNS);
  test_round_trip(random_arrays(0, 0, 1, 1));
  test_round_trip(random_arrays(20, 6, 1, 1));
  test_round_trip(random_arrays(9, 5, 3, 2));
  test_version_1_still_loads();
  const pyshap_forest_arrays arrays = random_arrays(3, 3, 1, 1);
  pyshap_forest* forest = new_forest(&arrays);
  test_damage(forest);
  test_paths_and_null_pointers(forest);
  pyshap_forest_free(forest);
  free(rows);
  return 0;
}
