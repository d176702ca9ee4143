#include "error.hpp"
#include "predict.hpp"
#include "response/estimate.hpp"

namespace pyshap {
namespace {

class Stretch final : public PairWeights {
 public:
  Stretch(const Game& game, const ResponseJob& job, const Matrix& x, Run& run)
      : background_(game.background), job_(job), margins_(x.rows) {
    predict(game.forest, x, false, margins_.data(), run);
  }

  void fill(size_t row, size_t first_partner, size_t count, double* weights) const override {
    const Response response = job_.for_row(row);
    double own = 0;
    response(&margins_[row], &own);
    for (size_t i = 0; i < count; ++i) {
      const double margin = background_.margins[first_partner + i];
      double other = 0;
      response(&margin, &other);
      const double slope = margins_[row] == margin ? 1 : (own - other) / (margins_[row] - margin);
      weights[i] = background_.weights[first_partner + i] * slope;
    }
  }

 private:
  const Background& background_;
  const ResponseJob& job_;
  std::vector<double> margins_;
};

}  // namespace

void rescale_margins(const Game& game, Program& weighted_pairs, const ResponseJob& job,
                     const Matrix& x, double* values, Run& run) {
  require(game.forest.n_outputs == 1,
          "The rescale method is defined for models with one margin. Use the default method.");
  if (x.rows == 0) return;
  const Stretch stretch(game, job, x, run);
  weighted_pairs.run({x, values, game.n_players, &stretch}, run);
}

}  // namespace pyshap
