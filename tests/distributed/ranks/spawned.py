import paddle
import paddle.distributed as dist


def work():
    dist.init_parallel_env()
    x = paddle.full([], dist.get_rank() + 1.0)
    dist.all_reduce(x)
    print(f"{x.place} {x.item()}\n", end="", flush=True)


if __name__ == "__main__":
    dist.spawn(work, nprocs=2)
