#include <algorithm>

#include "api/boundary.hpp"
#include "response/estimate.hpp"
#include "tree/explainer.hpp"

using namespace pyshap;

struct pyshap_explainer {
  mutable TreeExplainer tree;  // only its caches change, under their own locks
};

namespace {

constexpr size_t kDefaultMemoryBudget = 256'000'000;
constexpr double kDefaultTolerance = 0.005;

ResponseJob read_response_job(const Game& game, const pyshap_response_options& given, size_t rows) {
  require(game.is_marginal(),
          "A response is explained against background rows. Give the explainer a background.");
  require_link(game.forest);
  require(given.response >= PYSHAP_RESPONSE_LINK && given.response <= PYSHAP_RESPONSE_SQUARED_LOSS,
          "options.response is not a pyshap_response.");
  require(given.method >= PYSHAP_METHOD_AUTO && given.method <= PYSHAP_METHOD_RESCALE,
          "options.method is not a pyshap_method.");
  require(given.tolerance >= 0, "options.tolerance must not be negative or NaN.");
  const double tolerance = given.tolerance > 0 ? given.tolerance : kDefaultTolerance;
  const Response response(game.forest, static_cast<pyshap_response>(given.response));
  require(given.labels || !response.needs_labels() || rows == 0, "A loss needs options.labels.");
  const ResponseJob job{response, given.labels, given.method == PYSHAP_METHOD_EXACT ? 0 : tolerance,
                        given.seed};
  for (size_t row = 0; row < rows; ++row) job.for_row(row);  // a bad label fails before the work
  return job;
}

}  // namespace

pyshap_status pyshap_explainer_create(const pyshap_forest* forest,
                                      const pyshap_explainer_options* options,
                                      const pyshap_run_options* run, pyshap_explainer** explainer) {
  return guard([&] {
    not_null(explainer, "explainer") = nullptr;
    std::shared_ptr<const Forest> model = not_null(forest, "forest").forest;
    const pyshap_explainer_options given = read_options(options, "options");
    require(given.engine >= PYSHAP_ENGINE_AUTO && given.engine <= PYSHAP_ENGINE_WALK,
            "options.engine is not a pyshap_engine.");
    require(given.background || !given.background_weights,
            "options.background_weights needs options.background.");
    Matrix background{};
    if (given.background)
      background = read_matrix(given.background, model->n_columns, "background");
    GameOptions game{given.players, given.n_players, given.background ? &background : nullptr,
                     given.background_weights, choose_instruction_set(given.instruction_set)};
    Run call(read_options(run, "run"));
    if (given.background && given.background_is_cover != 0) {
      model = Game(model, game, call).covered_by_background(call);
      game.background = nullptr;
    }
    *explainer = new pyshap_explainer{
        {model, game, static_cast<pyshap_engine>(given.engine),
         given.memory_budget > 0 ? given.memory_budget : kDefaultMemoryBudget, call}};
  });
}

void pyshap_explainer_free(pyshap_explainer* explainer) { delete explainer; }

pyshap_status pyshap_explainer_expected(const pyshap_explainer* explainer, double* out,
                                        size_t out_length) {
  return guard([&] {
    const std::vector<double>& expected = not_null(explainer, "explainer").tree.game.expected;
    check_output(out, out_length, {expected.size()});
    std::ranges::copy(expected, out);
  });
}

pyshap_status pyshap_explainer_pairs_share(const pyshap_explainer* explainer,
                                           const pyshap_run_options* run, double* share) {
  return guard([&] {
    Run call(read_options(run, "run"));
    not_null(share, "share") = long_path_share(not_null(explainer, "explainer").tree.game, call);
  });
}

pyshap_status pyshap_explain(const pyshap_explainer* explainer, const pyshap_matrix* x,
                             const pyshap_explain_options* options, double* out, size_t out_length,
                             const pyshap_run_options* run) {
  return guard([&] {
    TreeExplainer& tree = not_null(explainer, "explainer").tree;
    const Game& game = tree.game;
    const Matrix rows = read_matrix(x, game.forest.n_columns, "x");
    const pyshap_explain_options given = read_options(options, "options");
    require(given.quantity >= PYSHAP_VALUES && given.quantity <= PYSHAP_SAABAS,
            "options.quantity is not a pyshap_quantity.");
    const size_t partners = given.quantity == PYSHAP_INTERACTIONS ? game.n_players : 1;
    check_output(out, out_length, {rows.rows, game.n_players, partners, game.forest.n_outputs});
    Run call(read_options(run, "run"));
    tree.explain(rows, static_cast<pyshap_quantity>(given.quantity), given.skip_check == 0, out,
                 call);
  });
}

pyshap_status pyshap_response_expected(const pyshap_explainer* explainer,
                                       const pyshap_response_options* options, size_t rows,
                                       double* out, size_t out_length) {
  return guard([&] {
    const Game& game = not_null(explainer, "explainer").tree.game;
    const ResponseJob job = read_response_job(game, read_options(options, "options"), rows);
    const size_t n_outputs = job.response.n_outputs();
    check_output(out, out_length, {rows, n_outputs});
    for (size_t row = 0; row < rows; ++row)
      job.for_row(row).expected(game.background, out + row * n_outputs);
  });
}

pyshap_status pyshap_explain_response(const pyshap_explainer* explainer, const pyshap_matrix* x,
                                      const pyshap_response_options* options, double* values,
                                      double* errors, size_t length, uint8_t* converged,
                                      const pyshap_run_options* run) {
  return guard([&] {
    TreeExplainer& tree = not_null(explainer, "explainer").tree;
    const Matrix rows = read_matrix(x, tree.game.forest.n_columns, "x");
    const pyshap_response_options given = read_options(options, "options");
    const ResponseJob job = read_response_job(tree.game, given, rows.rows);
    check_output(values, length, {rows.rows, tree.game.n_players, job.response.n_outputs()});
    Run call(read_options(run, "run"));
    if (given.method != PYSHAP_METHOD_RESCALE) {
      return estimate_responses(tree.game, job, rows, values, errors, converged, call);
    }
    rescale_margins(tree.game, tree.weighted_pairs, job, rows, values, call);
    if (errors) std::fill_n(errors, length, 0);
    if (converged) std::fill_n(converged, rows.rows, 1);
  });
}
