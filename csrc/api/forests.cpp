#include <algorithm>

#include "api/boundary.hpp"
#include "predict.hpp"
#include "saving/files.hpp"

using namespace pyshap;

pyshap_status pyshap_forest_create(const pyshap_forest_arrays* arrays, pyshap_forest** forest) {
  return guard([&] {
    not_null(forest, "forest") = nullptr;
    const pyshap_forest_arrays checked = read_options(&not_null(arrays, "arrays"), "arrays");
    *forest = new pyshap_forest{std::make_shared<const Forest>(checked)};
  });
}

void pyshap_forest_free(pyshap_forest* forest) { delete forest; }

size_t pyshap_forest_columns(const pyshap_forest* forest) {
  return forest ? forest->forest->n_columns : 0;
}

size_t pyshap_forest_outputs(const pyshap_forest* forest) {
  return forest ? forest->forest->n_outputs : 0;
}

size_t pyshap_forest_depth(const pyshap_forest* forest) {
  return forest ? forest->forest->depth : 0;
}

pyshap_status pyshap_forest_predict(const pyshap_forest* forest, const pyshap_matrix* x,
                                    int apply_link, double* out, size_t out_length,
                                    const pyshap_run_options* run) {
  return guard([&] {
    const Forest& model = *not_null(forest, "forest").forest;
    const Matrix rows = read_matrix(x, model.n_columns, "x");
    check_output(out, out_length, {rows.rows, model.n_outputs});
    if (apply_link != 0) require_link(model);
    Run call(read_options(run, "run"));
    predict(model, rows, apply_link != 0, out, call);
  });
}

pyshap_status pyshap_forest_save(const pyshap_forest* forest, const char* path) {
  return guard([&] {
    replace_file(&not_null(path, "path"), serialize(*not_null(forest, "forest").forest));
  });
}

pyshap_status pyshap_forest_load(const char* path, pyshap_forest** forest) {
  return guard([&] {
    not_null(forest, "forest") = nullptr;
    *forest = new pyshap_forest{deserialize(read_saved_forest(&not_null(path, "path")))};
  });
}

pyshap_status pyshap_forest_serialize(const pyshap_forest* forest, void* buffer, size_t capacity,
                                      size_t* length) {
  return guard([&] {
    not_null(length, "length") = 0;
    const Bytes bytes = serialize(*not_null(forest, "forest").forest);
    *length = bytes.size();
    if (buffer == nullptr) return;
    require(capacity >= bytes.size(), "The buffer holds ", capacity,
            " bytes, but the forest needs ", bytes.size(), ".");
    std::ranges::copy(bytes, static_cast<unsigned char*>(buffer));
  });
}

pyshap_status pyshap_forest_deserialize(const void* data, size_t length, pyshap_forest** forest) {
  return guard([&] {
    not_null(forest, "forest") = nullptr;
    const unsigned char* bytes = &not_null(static_cast<const unsigned char*>(data), "data");
    *forest = new pyshap_forest{deserialize({bytes, length})};
  });
}
