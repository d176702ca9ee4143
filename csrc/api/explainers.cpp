#include <algorithm>

#include "api/boundary.hpp"
#include "tree/explainer.hpp"

using namespace pyshap;

struct pyshap_explainer {
  mutable TreeExplainer tree;  // only its caches change, under their own locks
};

namespace {

constexpr size_t kDefaultMemoryBudget = 256'000'000;

}  // namespace

pyshap_status pyshap_explainer_create(const pyshap_forest* forest,
                                      const pyshap_explainer_options* options,
                                      const pyshap_run_options* run, pyshap_explainer** explainer) {
  return guard([&] {
    not_null(explainer, "explainer") = nullptr;
    const std::shared_ptr<const Forest>& model = not_null(forest, "forest").forest;
    const pyshap_explainer_options given = read_options(options, "options");
    require(given.engine >= PYSHAP_ENGINE_AUTO && given.engine <= PYSHAP_ENGINE_WALK,
            "options.engine is not a pyshap_engine.");
    require(given.background || !given.background_weights,
            "options.background_weights needs options.background.");
    Matrix background{};
    if (given.background)
      background = read_matrix(given.background, model->n_columns, "background");
    const GameOptions game{given.players, given.n_players, given.background ? &background : nullptr,
                           given.background_weights, choose_instruction_set(given.instruction_set)};
    Run call(read_options(run, "run"));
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
    not_null(share, "share") = not_null(explainer, "explainer").tree.pairs_share(call);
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
