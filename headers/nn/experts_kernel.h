#pragma once

// Mixtures of experts: which rows of the experts' inputs the tokens take, and the way back. A
// choice is one of a token's k experts. Results are the same in every run.

#include "headers/context.h"

namespace nvgpu {

// In what order choices queue for an expert, and which of them get a row.
struct Queueing {
  int64_t experts, capacity;
  // All first choices then come before any second one. Otherwise tokens come in their order.
  bool by_rank;
  // Whether the end of a queue that is too long is kept, and not its start.
  bool keeps_last = false;
  // The experts that are here. The others' choices get no row.
  int64_t first_expert = 0, end_expert = experts;
};

struct Queues {
  // int64 [tokens, k]: each choice's place among those that its expert keeps, or -1.
  View places;
  // int64 [experts + 1]: the running total of the choices that each was given.
  View starts;
};

namespace ops {

// The k largest of probabilities + bias. `weights` are the probabilities alone.
void choose_experts(Context& ctx, const View& probabilities, const OptionalView& bias,
                    const View& weights, const View& ids);

// `ids` is [tokens, k], where -1 means no choice.
Queues queue_up(Context& ctx, const View& ids, const Queueing& how);

// int64 [tokens, k]: first_rows[id] + place, or -1. A row past the next expert's first is reported.
View rows_of_choices(Context& ctx, const View& ids, const View& places, const View& first_rows,
                     const View& end_rows);

// int64 [count]: the choice that each row has, as token * k + rank, or -1.
View choices_of_rows(Context& ctx, const View& rows, int64_t count);

// x[i] / divisor where x[i] >= 0, and `otherwise` elsewhere.
void quotients_or(Context& ctx, const View& x, int64_t divisor, int64_t otherwise, const View& out);
// `values` where rows >= 0, and `otherwise` elsewhere.
void where_placed(Context& ctx, const View& rows, const View& values, double otherwise,
                  const View& out);

// int64: `rows` where |weights| > least, and -1 elsewhere. A row outside [0, count) is reported.
View rows_with_weight(Context& ctx, const View& rows, const View& weights, double least,
                      int64_t count);

// out[token] = the sum over its choices of weight * x[row]. A row of -1 adds nothing.
void combine(Context& ctx, const View& x, const View& rows, const OptionalView& weights,
             const View& out);
void combine_grad(Context& ctx, const View& dout, const View& rows, const OptionalView& weights,
                  const View& dx);
void combine_weights_grad(Context& ctx, const View& x, const View& rows, const View& dout,
                          const View& dweights);

// The loss that balances the experts' load: factor * sum(mean probability * share of the choices).
struct Balance {
  double factor, least_tokens;
  // Stands for the count of tokens if there is no mask.
  double tokens;
  OptionalView token_mask, dispatched_mask;
};
void balance_loss(Context& ctx, const View& probabilities, const View& counts, const Balance& how,
                  const View& loss, const View& tokens, const View& shares);
void balance_loss_grad(Context& ctx, const View& tokens, const View& shares, const View& dloss,
                       double factor, const View& dprobabilities);

// Counts each of [low, low + out.size). Other values are left out.
void count_values(Context& ctx, const View& x, int64_t low, const View& out);

// For ERNIE's two modalities, whose experts take turns in runs of `per_modality`.
void interleave_experts(Context& ctx, const View& ids, int64_t per_modality, int64_t group_size,
                        int64_t modality, const View& out);

// Each expert's number, split into its rank and its place there, once for each of its tokens.
void label_tokens(Context& ctx, const View& counts, int64_t experts_per_rank, const View& ranks,
                  const View& local_ids);

}  // namespace ops
}  // namespace nvgpu
