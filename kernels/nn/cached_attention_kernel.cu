#include "headers/nn/attention_spans_kernel.h"
#include "headers/nn/cached_attention_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/nn/attention/paths.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/scratch_output.h"
#include "kernels/primitives/sparse_rows.h"

namespace nvgpu {
namespace {

// Where a token's key and value go. A negative page means nowhere.
struct Slot {
  int page, position;
};

struct Heads {
  View q, k, v;  // [tokens, heads, width]

  Heads(const View& qkv, int64_t key_heads) {
    const int64_t heads = qkv.shape[1] - 2 * key_heads;
    require(key_heads > 0 && heads > 0 && heads % key_heads == 0, "the ", qkv.shape[1],
            " heads of qkv do not fit a cache with ", key_heads);
    require(qkv.shape[2] * size_of(qkv.dtype) % kPackBytes == 0,
            "a cached head must be a multiple of ", kPackBytes, " bytes, but has width ",
            qkv.shape[2]);
    q = qkv.slice(1, 0, heads), k = qkv.slice(1, heads, key_heads),
    v = qkv.slice(1, heads + key_heads, key_heads);
  }
};

// Strides count packs.
struct Append {
  const Slot* slots;
  const uint4* fresh[2];
  uint4* cached[2];
  int64_t token_stride, strides[2][4];  // of page, position, head and pack
  int heads, packs;

  __device__ void operator()(int64_t i) const {
    const int pack = i % packs, head = i / packs % heads, side = i / packs / heads % 2;
    const int64_t token = i / packs / heads / 2;
    const auto [page, position] = slots[token];
    if (page < 0) return;
    const int64_t* const steps = strides[side];
    cached[side][page * steps[0] + position * steps[1] + head * steps[2] + pack * steps[3]] =
        fresh[side][token * token_stride + head * packs + pack];
  }
};

void append(Context& ctx, const Heads& fresh, const Slot* slots, const Attention& problem) {
  require(problem.k.dtype == fresh.k.dtype && problem.v.dtype == fresh.k.dtype,
          "the cache has dtype ", problem.k.dtype, ", but qkv has ", fresh.k.dtype);
  for (const View* each : {&fresh.k, &problem.k, &problem.v}) {
    require(each->is_aligned_to(kPackBytes), "qkv and the cache must be aligned to ", kPackBytes,
            " bytes");
  }
  const int64_t lanes = kPackBytes / size_of(fresh.k.dtype);
  const Dims &k = problem.k.strides, &v = problem.v.strides;
  for_range(ctx, 2 * fresh.k.numel() / lanes,
            Append{slots,
                   {fresh.k.as<uint4>(), fresh.v.as<uint4>()},
                   {problem.k.as<uint4>(), problem.v.as<uint4>()},
                   fresh.k.strides[0] / lanes,
                   {{k[0] / lanes, k[1] / lanes, k[2] / lanes, problem.cache->pack_stride / lanes},
                    {v[0] / lanes, v[1] / lanes, v[2] / lanes, 1}},
                   static_cast<int>(fresh.k.shape[1]),
                   static_cast<int>(fresh.k.shape[2] / lanes)});
}

// A mask that is shorter than the cache bounds the keys.
void add_mask(const OptionalView& mask, Attention& problem) {
  if (!mask) return;
  require(mask->rank() == 4 && mask->shape[0] >= problem.batch(),
          "the mask must be [batch, heads, 1, keys], but is ", mask->shape);
  problem.cache->most_keys = std::min(problem.cache->most_keys, mask->shape[3]);
  problem.mask = mask->slice(0, 0, problem.batch())
                     .slice(3, 0, problem.keys())
                     .broadcast_to(problem.scores_shape());
}

constexpr const char* kNoRoom = "a sequence outgrows its cache or its mask, at position";

struct PlaceInFlatCache {
  const int* lengths;
  int room;
  Slot* slots;
  int* counts;
  ValueCheck fits;

  __device__ void operator()(int64_t batch) const {
    const int length = lengths[batch];
    const bool goes_on = length >= 0 && fits(length < room, length);
    slots[batch] = {goes_on ? static_cast<int>(batch) : -1, length};
    counts[batch] = goes_on ? length + 1 : 0;
  }
};

// One thread stands for a token, for a sequence, and for an entry of the table of pages.
struct PlaceInPages {
  const int *prompts, *cached, *offsets, *pages;
  int tokens, batch, pages_each, page_count, page_length, room;
  Slot* slots;
  int64_t *positions, *decoded_as, *token_of;
  int *counts, *safe_pages;
  ValueCheck fits, is_page, is_single;

  __device__ bool is_decoding(int sequence) const {
    const int first = offsets[sequence], count = offsets[sequence + 1] - first;
    return cached[sequence] > 0 && count > 0 && is_single(count == 1, count) && first >= 0 &&
           first < tokens && fits(cached[sequence] < room, cached[sequence]);
  }

  __device__ void place(int token) const {
    const int sequence = count_leading(batch, [&](int64_t i) { return offsets[i + 1] <= token; });
    const bool is_later = sequence < batch && is_decoding(sequence);
    const bool is_prompt = sequence < batch && token >= offsets[sequence] &&
                           token - offsets[sequence] < prompts[sequence];
    const int position = is_later ? cached[sequence] : is_prompt ? token - offsets[sequence] : 0;
    const bool is_kept =
        (is_later || is_prompt) && fits(position / page_length < pages_each, position);
    const int page = is_kept ? pages[int64_t{sequence} * pages_each + position / page_length] : -1;
    slots[token] = {is_kept && is_page(page >= 0 && page < page_count, page) ? page : -1,
                    position % page_length};
    positions[token] = position;
    decoded_as[token] = is_later ? sequence : -1;
  }

  __device__ void operator()(int64_t i) const {
    if (i < tokens) place(i);
    if (i < batch) {
      counts[i] = is_decoding(i) ? cached[i] + 1 : 0;
      token_of[i] = counts[i] > 0 ? offsets[i] : -1;
    }
    if (i < int64_t{batch} * pages_each) {
      const int sequence = i / pages_each, page = pages[i];
      const bool is_read =
          is_decoding(sequence) && i % pages_each * page_length <= cached[sequence];
      safe_pages[i] = is_read && is_page(page >= 0 && page < page_count, page) ? page : 0;
    }
  }
};

struct TakeIfDecoded {
  static constexpr int kLanes = 1;
  int64_t stride;
  template <class T>
  __device__ void operator()(T* out, const T* in_first_row, int64_t sequence) const {
    if (sequence >= 0) *out = in_first_row[sequence * stride];
  }
};

const int* lengths_in(Context& ctx, const View& view, int64_t count) {
  require(view.numel() >= count, "expected ", count, " lengths, but one tensor has shape ",
          view.shape);
  return densified(ctx, converted(ctx, view, DType::kInt32)).as<int>();
}

}  // namespace

void ops::attend_to_cache(Context& ctx, const View& qkv, const FlatCache& cache,
                          const OptionalView& mask, const View& out) {
  const Dims& shape = cache.keys_and_values.shape;
  const int64_t batch = qkv.shape[0], room = shape[3], lanes = kPackBytes / size_of(qkv.dtype);
  require(shape[1] >= batch, "the cache of shape ", shape, " has no room for a batch of ", batch);
  const Heads heads(qkv, shape[2]);
  const auto side = [&](int which) {
    return cache.keys_and_values.select(0, which).slice(0, 0, batch).transpose(1, 2);
  };
  Attention problem;
  problem.q = heads.q.unsqueeze(1), problem.k = side(0), problem.v = side(1);
  problem.k.strides[1] = lanes;
  problem.cache = KeyCache{std::nullopt, room * lanes, room};
  problem.key_counts = ctx.scratch(DType::kInt32, {batch});
  add_mask(mask, problem);
  Slot* const slots = ctx.scratch_array<Slot>(batch);
  for_range(ctx, batch,
            PlaceInFlatCache{lengths_in(ctx, cache.lengths, batch),
                             static_cast<int>(problem.keys()),
                             slots,
                             problem.key_counts->as<int>(),
                             {ctx, kNoRoom}});
  append(ctx, heads, slots, problem);
  attention(ctx, problem, out.reshape(problem.q.shape), ScratchOutput(ctx));
}

void ops::attend_to_pages(Context& ctx, const View& qkv, const PagedCache& cache,
                          const std::optional<Rotation>& rotation, const OptionalView& mask,
                          const View& out) {
  const int64_t tokens = qkv.shape[0], batch = cache.offsets.numel() - 1,
                page_length = cache.keys.shape[2];
  require(cache.keys.shape == cache.values.shape && cache.keys.shape[0] > 0 && page_length > 0 &&
              (page_length & (page_length - 1)) == 0,
          "both caches must be [pages, heads, a power of two, width], but are ", cache.keys.shape,
          " and ", cache.values.shape);
  require(cache.pages.rank() == 2 && cache.pages.shape[0] >= batch && batch >= 0,
          "block_tables of shape ", cache.pages.shape, " does not fit ", batch, " sequences");
  const Heads heads(qkv, cache.keys.shape[1]);
  if (tokens == 0) return;
  const int64_t pages_each = cache.pages.shape[1], row = heads.q.numel() / tokens;
  const View safe_pages = ctx.scratch(DType::kInt32, {batch, pages_each});
  Attention later;
  later.q = ctx.scratch(qkv.dtype, {batch, 1, heads.q.shape[1], qkv.shape[2]});
  later.k = cache.keys.transpose(1, 2), later.v = cache.values.transpose(1, 2);
  later.cache = KeyCache{safe_pages, kPackBytes / size_of(qkv.dtype), pages_each * page_length};
  later.key_counts = ctx.scratch(DType::kInt32, {batch});
  add_mask(mask, later);

  Slot* const slots = ctx.scratch_array<Slot>(tokens);
  const View positions = ctx.scratch(DType::kInt64, {1, tokens}),
             decoded_as = ctx.scratch(DType::kInt64, {tokens, 1});
  const View token_of = ctx.scratch(DType::kInt64, {batch});
  const int* const prompts = lengths_in(ctx, cache.prompt_lengths, batch);
  for_range(
      ctx, std::max(std::max(tokens, batch), safe_pages.numel()),
      PlaceInPages{prompts,
                   lengths_in(ctx, cache.cached_lengths, batch),
                   lengths_in(ctx, cache.offsets, batch + 1),
                   lengths_in(ctx, cache.pages, 0),
                   static_cast<int>(tokens),
                   static_cast<int>(batch),
                   static_cast<int>(pages_each),
                   static_cast<int>(cache.keys.shape[0]),
                   static_cast<int>(page_length),
                   static_cast<int>(later.keys()),
                   slots,
                   positions.as<int64_t>(),
                   decoded_as.as<int64_t>(),
                   token_of.as<int64_t>(),
                   later.key_counts->as<int>(),
                   safe_pages.as<int>(),
                   {ctx, kNoRoom},
                   {ctx, "block_tables names a page that the cache lacks:", ErrorKind::kOutOfRange},
                   {ctx, "a sequence that is being decoded must bring one token, but brings"}});
  if (rotation) {
    const View turned = qkv.slice(1, 0, qkv.shape[1] - heads.v.shape[1]).unsqueeze(0);
    rotate(ctx, turned, {rotation->cos, rotation->sin, positions, rotation->pairs_neighbours},
           turned);
  }
  append(ctx, heads, slots, later);

  if (cache.may_have_prompts) {
    Attention problem;
    problem.q = heads.q.unsqueeze(0), problem.k = heads.k.unsqueeze(0),
    problem.v = heads.v.unsqueeze(0);
    const Lengths lengths{cache.offsets,
                          View::dense(const_cast<int*>(prompts), DType::kInt32, {batch})};
    keep_packed(ctx, lengths, lengths, {-1, 0}, problem);
    attention(ctx, problem, out.reshape(problem.q.shape), ScratchOutput(ctx));
  }
  if (!cache.may_have_later_tokens) return cache.may_have_prompts ? void() : fill(ctx, 0, out);
  const View decoded = ctx.scratch(qkv.dtype, {batch, row});
  take_rows(ctx, heads.q.reshape({tokens, row}), token_of, later.q.reshape(decoded.shape));
  attention(ctx, later, decoded.reshape(later.q.shape), ScratchOutput(ctx));
  if (!cache.may_have_prompts)
    return take_rows(ctx, decoded, decoded_as, out.reshape({tokens, row}));
  const View bytes = as_bits(out.reshape({tokens, row}));
  dispatch<Types<int16_t, int32_t>>(bytes.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, TakeIfDecoded{row}, address<T>(bytes),
             address<T>(as_bits(decoded).slice(0, 0, 1)), read<int64_t>(decoded_as));
  });
}

}  // namespace nvgpu
