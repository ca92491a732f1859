"""Looks at Paddle before and after the fixes and the alias are applied, and prints what differs.

It runs with NVGPU_COMPAT=0. The calls that it tries are those that the examples in each target's
docstring make, so a new fix is covered with no edit here.
"""

import collections
import contextlib
import copy
import gc
import inspect
import io
import json
import pickle
import re
import sys
import types
import warnings
from inspect import Parameter

import numpy as np
import paddle
from paddle.utils import decorator_utils
from paddle_nvgpu import _alias, _backend, _compat, _patching

PACKAGES = (_compat.fixes(), _alias.fixes())
PATCHES = [patch for fixes in PACKAGES for fix in fixes.in_order() for patch in fix.patches]
# Their examples need nothing but small tensors.
COMPUTING = ("paddle.tensor.", "paddle.nn.functional.", "paddle.compat", "paddle.fft")
# They reach fixes whose targets have no example.
FURTHER_EXAMPLES = ("linalg.eig", "linalg.qr", "unstack")

complaints = collections.defaultdict(list)


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except Exception:
        return None


def members():
    """Every function and class of Paddle, under each of its names."""
    owners = {name: each for name, each in sys.modules.items() if name.split(".")[0] == "paddle"}
    for path in {patch.target.rpartition(".")[0] for patch in PATCHES} | {"paddle.pir.Value"}:
        owners[path] = _patching.find(path)
    return {
        f"{path}.{name}": getattr(owner, name)
        for path, owner in owners.items()
        for name, value in list(vars(owner).items())
        if inspect.isroutine(value) or issubclass(type(value), type)
    }


def survives_pickling(value):
    return attempt(lambda: pickle.loads(pickle.dumps(value))) is value


def looks(function):
    names = ("__name__", "__qualname__", "__module__", "__doc__")
    return {name: getattr(function, name, None) for name in names} | {
        "signature": attempt(inspect.signature, function),
        "argspec": attempt(inspect.getfullargspec, function),
    }


def compare_members(before, pickled):
    after = members()
    after |= {name: _patching.find(name) for name in before.keys() - after.keys()}  # by __getattr__
    meant_alone = {patch.target for patch in PATCHES if not patch.everywhere}
    replaced = {
        id(old)
        for name, old in before.items()
        if after[name] is not old and name not in meant_alone
    }
    alone = {id(before[name]) for name in meant_alone if name in before}
    changed = replaced | alone
    for name, old in before.items():
        if id(old) not in changed:
            continue
        new = after[name]
        if new is old and id(old) in replaced - alone and inspect.isfunction(old):
            complaints["aliases"].append(name)
        if name in pickled and not (survives_pickling(new) and copy.deepcopy(new) is new):
            complaints["pickling"].append(name)
        is_stand_in = new is not old and name not in meant_alone and hasattr(new, "__wrapped__")
        if is_stand_in and inspect.unwrap(new) is inspect.unwrap(old):
            was, now = looks(old), looks(new)
            if now["argspec"] == looks(inspect.unwrap(old))["argspec"]:  # which tells more
                del was["argspec"]
            complaints["looks"] += [f"{name}: {k}" for k in was if was[k] and was[k] != now[k]]


def words_in(value):
    if isinstance(value, dict | list | tuple):
        parts = value.items() if isinstance(value, dict) else value
        return set().union(*map(words_in, parts))
    if isinstance(value, decorator_utils.DecoratorBase):
        return words_in(getattr(value, "alias_mapping", None))
    return {value} if isinstance(value, str) else set()


def second_names(function):
    """Paddle's decorators let a parameter have two, such as `axis` and `dim`."""
    if not hasattr(function, "__wrapped__") or not inspect.isfunction(function):
        return set()
    is_paddles = function.__code__.co_filename == decorator_utils.__file__
    found = words_in([cell.cell_contents for cell in function.__closure__]) if is_paddles else set()
    return found | second_names(function.__wrapped__)


def compare_parameters(patch):
    """Callers may give any argument by name."""
    path, _, name = patch.target.rpartition(".")
    original = attempt(_patching.find, patch.target)
    if not inspect.isfunction(original) or re.match("_[a-z]", name):
        return
    made = patch.make(original)
    if getattr(made, "__wrapped__", None) is not original:
        return
    is_around = made.__code__ is _patching.wrapping(id, id).__code__
    if is_around:
        function = inspect.getclosurevars(made).nonlocals["function"]
    else:  # as it was written, without the looks of the original
        function = types.FunctionType(made.__code__, {}, None, made.__defaults__, made.__closure__)
    is_method = isinstance(_patching.find(path), type)
    ours = list(inspect.signature(function).parameters.values())[is_around + is_method :]
    theirs = list(inspect.signature(original).parameters.values())[is_method:]
    named = {each.name: each.default for each in ours if each.kind is each.POSITIONAL_OR_KEYWORD}
    wanted = {each.name: each.default for each in theirs if "VAR" not in each.kind.name}
    fits = all(
        our_name == name and default in (Parameter.empty, named[name])
        for our_name, (name, default) in zip(named, wanted.items(), strict=False)
    )
    takes_all = wanted.keys() <= {each.name for each in ours} or Parameter.VAR_KEYWORD in {
        each.kind for each in ours
    }
    seconds = second_names(original)
    known = second_names(function) | words_in(function.__code__.co_consts) | wanted.keys()
    if not (fits and takes_all) or (seconds & named.keys() and seconds - known):
        complaints["parameters"].append(f"{patch.target}{inspect.signature(original)}")


def calls_in_examples(target):
    function = _patching.find(target)
    source = "\n".join(re.findall(r"^ *(?:>>>|\.\.\.) (.*)", function.__doc__, re.MULTILINE))
    if "REQUIRES" in function.__doc__ or "static" in source:
        return []
    calls = []

    def note(original, *args, **kwargs):
        calls.append(copy.deepcopy((args, kwargs)))
        return original(*args, **kwargs)

    patcher = _patching.Patcher()
    with contextlib.suppress(StopIteration), patcher.all_or_nothing():
        patcher.apply(_patching.Patch(target, lambda original: _patching.wrapping(note, original)))
        attempt(exec, source, {"paddle": paddle})
        raise StopIteration
    return calls[:3]


def tensors_in(value):
    return [each for each in paddle.utils.flatten(value) if isinstance(each, paddle.Tensor)]


def run(target, call, device, passes):
    """The results, and the gradients after that many backward passes."""

    def moved(value):
        if not isinstance(value, paddle.Tensor):
            return value
        tensor = paddle.to_tensor(value.numpy(), place=device)
        return tensor.requires_grad_(passes > 0 and tensor.is_floating_point())

    paddle.set_device(device)
    paddle.seed(1)
    args, kwargs = paddle.utils.map_structure(moved, call)
    results = tensors_in(_patching.find(target)(*args, **kwargs))
    if passes:
        loss = sum(each.abs().sum() for each in results if not each.stop_gradient)
        for _ in range(passes):
            loss.backward(retain_graph=True)
        results = [each.grad for each in tensors_in((args, kwargs)) if each.grad is not None]
    return [(str(each.place), str(each.dtype), each.numpy()) for each in results]


def on_the_cpu(calls):
    return [pickle.dumps([attempt(run, *call, "cpu", n) for n in (0, 1)]) for call in calls]


def check_backward_passes(target, call):
    once = run(target, call, _backend.DEVICE, 1)
    gc.collect()
    held = paddle.device.memory_allocated()
    twice = run(target, call, _backend.DEVICE, 2)
    pairs = zip(once, twice, strict=True)
    if not all(np.allclose(2 * a[2], b[2], 1e-2, 1e-5, equal_nan=True) for a, b in pairs):
        complaints["backward"].append(target)
    if paddle.device.memory_allocated() > held:
        complaints["lifetimes"].append(target)


def main():
    paddle.set_flags({"FLAGS_enable_api_kernel_fallback": True})
    paddle.set_device("cpu")
    functions = {patch.target: attempt(_patching.find, patch.target) for patch in PATCHES}
    targets = [
        target
        for target, function in functions.items()
        if str(getattr(function, "__module__", "")).startswith(COMPUTING) and function.__doc__
    ]
    targets += [f"paddle.{name}" for name in FURTHER_EXAMPLES]
    calls = [(target, call) for target in targets for call in calls_in_examples(target)]
    unfixed = on_the_cpu(calls)
    for patch in PATCHES:
        compare_parameters(patch)
    before = members()
    by_identity = {id(value): value for value in before.values()}
    picklable = {key for key, value in by_identity.items() if survives_pickling(value)}

    for fixes in PACKAGES:
        fixes.apply()

    compare_members(before, {name for name, value in before.items() if id(value) in picklable})
    for (target, _), old, new in zip(calls, unfixed, on_the_cpu(calls), strict=True):
        complaints["cpu"] += [target] * (old != new and "empty" not in target)
    gc.freeze()
    gc.disable()  # a tensor that only the collector frees holds the device's memory too long
    differentiable = [call for call in calls if attempt(run, *call, "cpu", 1)]
    for call in differentiable:
        try:
            check_backward_passes(*call)
        except Exception as error:
            complaints["backward"].append(f"{call[0]}: {error}")
    return {"calls": len(calls), "differentiable": len(differentiable), **complaints}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(io.StringIO()):
        found = main()
    print(json.dumps(found))
