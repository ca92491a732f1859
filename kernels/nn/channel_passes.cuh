#pragma once

// The two passes over the data that batch, instance and group norm make in each direction: sums
// per channel, and then a linear function per channel.

#include <algorithm>

#include "headers/nn/channel_order.h"
#include "kernels/device/group.cuh"
#include "kernels/nn/moments.cuh"
#include "kernels/nn/normalization.cuh"
#include "kernels/primitives/map.cuh"

namespace nvgpu::channel_passes {

// Dense, aligned memory as [samples, rows, channels, run]. Sums are over `rows` and `run`.
// Channels-last data has a run of 1.
struct ChannelLayout {
  int64_t samples, rows, channels, run;

  static ChannelLayout of(const Dims& shape, ChannelOrder order, bool per_sample) {
    const int64_t positions = shape.range(2, shape.size()).product();
    const int64_t samples = per_sample ? shape[0] : 1, rows = per_sample ? 1 : shape[0];
    if (order == ChannelOrder::kLast) return {samples, rows * positions, shape[1], 1};
    return {samples, rows, shape[1], positions};
  }
};

// Moments or GradientSums, as [sample][channel][part].
template <class Sum>
struct PartialSums {
  const Sum* data = nullptr;
  int64_t parts = 0;
};

// The rows of a dense [kCoefficients, samples * channels] table in the compute type.
enum Coefficient { kCentre, kSlope, kOffset, kGradientSlope, kCoefficients };

// Loads that each thread has in flight, per input. Memory needs about 40 kB per multiprocessor.
constexpr int kLoadsAhead = 4;

// As many blocks as stay resident with up to 80 registers a thread, so that sums take one wave.
constexpr int kBlocksPerMultiprocessor = 3;

// Channels rarely divide evenly among the multiprocessors, and several waves hide that.
constexpr int kWavesOfRuns = 4;

// A tile's rows are long enough for whole DRAM bursts, and no longer, since each block leaves
// one partial sum per column.
constexpr int kTileRowBytes = 256;

// Enough rows per thread to pay for loading the coefficients, and few enough to even out the tail.
constexpr int kAppliedRowsPerThread = 2 * kLoadsAhead;

template <class T, bool kGradient>
struct Inputs {
  using A = Compute<T>;
  using Result = std::conditional_t<kGradient, GradientSums<A>, Moments<A>>;

  const T* x;
  const T* dy = nullptr;
  // For the gradient's sums: one for each `group_size` channels of each sample.
  const A* mean = nullptr;
  int64_t group_size = 1;

  template <int N>
  struct Packs {
    Pack<T, N> x, dy;
  };

  template <int N>
  struct Loaded {
    WordsOf<Pack<T, N>> x, dy;

    __device__ Packs<N> wait() const {
      Packs<N> packs;
      packs.x = unpack<T, N>(x);
      if constexpr (kGradient) packs.dy = unpack<T, N>(dy);
      return packs;
    }
  };

  template <int N>
  __device__ Loaded<N> load(int64_t offset) const {
    Loaded<N> loaded;
    loaded.x = load_words<N>(x + offset);
    if constexpr (kGradient) loaded.dy = load_words<N>(dy + offset);
    return loaded;
  }

  // One thread's sums for one channel.
  struct Sums {
    A centre = 0, first = 0, second = 0;

    template <int N>
    __device__ void add(const Packs<N>& packs, int lane) {
      const A distance = widen(packs.x[lane]) - centre;
      const A term = kGradient ? widen(packs.dy[lane]) : distance;
      first += term;
      second += term * distance;
    }
    __device__ Result result(int64_t count) const {
      if constexpr (kGradient) {
        return {first, second};
      } else {
        return Result::around(centre, count, first, second);
      }
    }
  };

  // `channel` counts on through the samples, and `offset` is that of one of its elements.
  __device__ Sums start(int64_t channel, int64_t offset) const {
    if constexpr (kGradient) {
      return {mean[group_size == 1 ? channel : channel / group_size]};
    } else {
      return {widen(x[offset])};
    }
  }
};

// Calls use(load(i).wait(), i) for each i below `count`, with several loads issued before any is
// used.
template <class Load, class Use>
__device__ void with_loads_ahead(int64_t count, Load load, Use use) {
#pragma unroll 1
  for (int64_t i = 0; i < count; i += kLoadsAhead) {
    decltype(load(i)) loaded[kLoadsAhead];
#pragma unroll
    for (int k = 0; k < kLoadsAhead; ++k) {
      if (i + k < count) loaded[k] = load(i + k);
    }
#pragma unroll
    for (int k = 0; k < kLoadsAhead; ++k) {
      if (i + k < count) use(loaded[k].wait(), i + k);
    }
  }
}

// How blocks cover channels-last data. A block is `width` packs wide, and `parts` of them take
// turns down the rows.
struct Tiling {
  ChannelLayout layout;
  int lanes, width;
  uint32_t tiles, parts;

  Tiling(const ChannelLayout& layout, int lanes, int element_size)
      : layout(layout),
        lanes(lanes),
        width(
            power_of_two_covering(layout.channels / lanes, kTileRowBytes / (lanes * element_size))),
        tiles(ceil_div(layout.channels / lanes, width)),
        parts(1) {}

  __host__ __device__ int height() const { return kBlockSize / width; }
  int64_t blocks() const { return layout.samples * tiles * parts; }
  int64_t parts_giving_each_thread(int rows) const {
    return ceil_div(layout.rows, height() * rows);
  }
};

// One thread's column of packs: `count` of them, `step` elements apart.
struct Column {
  int64_t sample, left, channel, offset, step, count;
  uint32_t part;

  __device__ explicit Column(const Tiling& tiling) {
    const ChannelLayout& layout = tiling.layout;
    part = blockIdx.x / tiling.tiles % tiling.parts;
    sample = blockIdx.x / tiling.tiles / tiling.parts;
    left = int64_t{blockIdx.x % tiling.tiles} * tiling.width * tiling.lanes;
    channel = left + threadIdx.x % tiling.width * tiling.lanes;
    const int64_t row = int64_t{part} * tiling.height() + threadIdx.x / tiling.width;
    const int64_t rows_apart = int64_t{tiling.parts} * tiling.height();
    offset = (sample * layout.rows + row) * layout.channels + channel;
    step = rows_apart * layout.channels;
    count = channel < layout.channels ? ceil_div(layout.rows - row, rows_apart) : 0;
  }
};

// Goes from the last row to the first. The end of what the previous op wrote is still in L2, and
// the start will be there for the second pass.
template <int N, class In>
__global__ void __launch_bounds__(kBlockSize, kBlocksPerMultiprocessor)
    sum_columns_kernel(Tiling tiling, In in, typename In::Result* partials) {
  using Result = typename In::Result;
  const Column column(tiling);
  const int64_t first_channel = column.sample * tiling.layout.channels;
  const int64_t last = column.offset + (column.count - 1) * column.step;
  typename In::Sums sums[N];
  if (column.count > 0) {
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      sums[lane] = in.start(first_channel + column.channel + lane, last + lane);
    }
  }
  with_loads_ahead(
      column.count, [&](int64_t i) { return in.template load<N>(last - i * column.step); },
      [&](const auto& packs, int64_t) {
#pragma unroll
        for (int lane = 0; lane < N; ++lane) sums[lane].add(packs, lane);
      });

  Result* const results = dynamic_shared<Result>();
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    results[threadIdx.x * N + lane] = sums[lane].result(column.count);
  }
  __syncthreads();
  const int tile_channels = tiling.width * N, own = threadIdx.x;
  if (own >= tile_channels || column.left + own >= tiling.layout.channels) return;
  Result total;
#pragma unroll 1
  for (int i = own; i < kBlockSize * N; i += tile_channels) total = total + results[i];
  partials[(first_channel + column.left + own) * tiling.parts + column.part] = total;
}

// For channels-first data: `parts` groups of `width` threads take turns along one channel's packs.
template <int N, class In>
__global__ void __launch_bounds__(kBlockSize)
    sum_runs_kernel(ChannelLayout layout, int width, int64_t parts, In in,
                    typename In::Result* partials) {
  const GroupPlace place = group_place(width);
  const int64_t channel = place.group / parts, packs = layout.run / N, step = parts * width;
  const int64_t first = place.group % parts * width + place.lane;
  const bool active = channel < layout.samples * layout.channels;
  const int64_t count = active ? ceil_div(layout.rows * packs - first, step) : 0;

  // Channels-first data has several samples or several rows, never both.
  const int64_t row_size = layout.channels * layout.run;
  int64_t row_start = first / packs * row_size + channel * layout.run, pack = first % packs;
  const int64_t row_step = step / packs * row_size, pack_step = step % packs;
  typename In::Sums sums;
  if (count > 0) sums = in.start(channel, row_start + pack * N);
  with_loads_ahead(
      count,
      [&](int64_t) {
        const auto loaded = in.template load<N>(row_start + pack * N);
        row_start += row_step, pack += pack_step;
        if (pack >= packs) row_start += row_size, pack -= packs;
        return loaded;
      },
      [&](const auto& loaded, int64_t) {
#pragma unroll
        for (int lane = 0; lane < N; ++lane) sums.add(loaded, lane);
      });
  const auto total = group_reduce(sums.result(count * N), width, Plus{});
  if (active && place.lane == 0) partials[place.group] = total;
}

template <int N, class T, bool kGradient>
PartialSums<typename Inputs<T, kGradient>::Result> sum_in_packs(Context& ctx,
                                                                const ChannelLayout& layout,
                                                                const Inputs<T, kGradient>& in) {
  using In = Inputs<T, kGradient>;
  using Result = typename In::Result;
  const int64_t channels = layout.samples * layout.channels;
  const int64_t resident_blocks = int64_t{ctx.sm_count} * kBlocksPerMultiprocessor;
  if (layout.run == 1) {
    Tiling tiling(layout, N, sizeof(T));
    tiling.parts = std::clamp<int64_t>(resident_blocks / tiling.blocks(), 1,
                                       tiling.parts_giving_each_thread(kLoadsAhead));
    Result* const partials = ctx.scratch_array<Result>(channels * tiling.parts);
    launch(ctx, sum_columns_kernel<N, In>,
           {tiling.blocks(), kBlockSize, kBlockSize * N * sizeof(Result)}, tiling, in, partials);
    return {partials, tiling.parts};
  }
  const int64_t turns = ceil_div(layout.rows * layout.run / N, kLoadsAhead);
  const int width = power_of_two_covering(turns, kBlockSize);
  const int64_t parts =
      std::min(ceil_div(kWavesOfRuns * resident_blocks, channels), ceil_div(turns, width));
  Result* const partials = ctx.scratch_array<Result>(channels * parts);
  launch(ctx, sum_runs_kernel<N, In>, {ceil_div(channels * parts, kBlockSize / width)}, layout,
         width, parts, in, partials);
  return {partials, parts};
}

// float64 is for checking gradients, and is not worth the compile time of packs.
template <class T>
constexpr int kTunedLanes = sizeof(T) == sizeof(double) ? 1 : kLanesOf<T>;

template <class T, bool kGradient>
auto sum(Context& ctx, const ChannelLayout& layout, const Inputs<T, kGradient>& in) {
  constexpr int N = kTunedLanes<T>;
  const bool packed = (layout.run == 1 ? layout.channels : layout.run) % N == 0;
  return packed ? sum_in_packs<N>(ctx, layout, in) : sum_in_packs<1>(ctx, layout, in);
}

struct Linear {
  template <class A>
  __device__ A operator()(A x, A centre, A slope, A offset) const {
    return (x - centre) * slope + offset;
  }
  template <class A>
  __device__ A operator()(A x, A centre, A slope, A offset, A dy, A gradient_slope) const {
    return dy * gradient_slope + (*this)(x, centre, slope, offset);
  }
};

// for_each would load the coefficients again for every pack, six times the bytes of the data.
template <int N, class T, bool kGradient>
__global__ void __launch_bounds__(kBlockSize)
    apply_to_columns_kernel(Tiling tiling, Inputs<T, kGradient> in, const Compute<T>* table,
                            T* out) {
  const Column column(tiling);
  if (column.count == 0) return;
  const int64_t channels = tiling.layout.channels;
  const auto coefficients = [&](Coefficient row) {
    return load_pack<N>(table + (row * tiling.layout.samples + column.sample) * channels +
                        column.channel);
  };
  const auto centre = coefficients(kCentre), slope = coefficients(kSlope);
  const auto offset = coefficients(kOffset);
  const auto gradient_slope = kGradient ? coefficients(kGradientSlope) : slope;
  with_loads_ahead(
      column.count, [&](int64_t i) { return in.template load<N>(column.offset + i * column.step); },
      [&](const auto& packs, int64_t i) {
        Pack<T, N> result;
#pragma unroll
        for (int lane = 0; lane < N; ++lane) {
          auto value = Linear{}(widen(packs.x[lane]), centre[lane], slope[lane], offset[lane]);
          if constexpr (kGradient) value += widen(packs.dy[lane]) * gradient_slope[lane];
          result[lane] = convert<T>(value);
        }
        store_pack(out + column.offset + i * column.step, result);
      });
}

// out = (x - centre) * slope + offset, plus dy * gradient slope if there is a dy.
template <class T, bool kGradient>
void apply(Context& ctx, const ChannelLayout& layout, const View& table,
           const Inputs<T, kGradient>& in, T* out) {
  using A = Compute<T>;
  constexpr int N = kTunedLanes<T>;
  if constexpr (N > 1) {
    if (layout.run == 1 && layout.channels % N == 0) {
      Tiling tiling(layout, N, sizeof(T));
      tiling.parts = tiling.parts_giving_each_thread(kAppliedRowsPerThread);
      return launch(ctx, apply_to_columns_kernel<N, T, kGradient>, {tiling.blocks()}, tiling, in,
                    table.as<A>(), out);
    }
  }
  const Dims shape{layout.samples, layout.rows, layout.channels, layout.run};
  const auto data = [&](const T* start) {
    return View::dense(const_cast<T*>(start), kDType<T>, shape);
  };
  const auto row = [&](Coefficient which) {
    return table.select(0, which).reshape({layout.samples, 1, layout.channels, 1});
  };
  if constexpr (kGradient) {
    map_as<T, T, A, A, A, T, A>(ctx, Linear{}, data(out), data(in.x), row(kCentre), row(kSlope),
                                row(kOffset), data(in.dy), row(kGradientSlope));
  } else {
    map_as<T, T, A, A, A>(ctx, Linear{}, data(out), data(in.x), row(kCentre), row(kSlope),
                          row(kOffset));
  }
}

}  // namespace nvgpu::channel_passes
