"""The GPT-2 example, on a small model with random weights."""

import contextlib
import io
import json
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import paddle
import pytest
from safetensors.numpy import save_file

from examples import gpt2
from tests.support.attention import attention
from tests.support.device import DeviceCase

WIDTH, HEADS, LAYERS, VOCABULARY, POSITIONS = 16, 2, 2, 60, 24
CONFIG = {
    **{"model_type": "gpt2", "activation_function": "gelu_new", "layer_norm_epsilon": 1e-5},
    **{"n_embd": WIDTH, "n_head": HEADS, "n_layer": LAYERS, "n_positions": POSITIONS},
    **{"vocab_size": VOCABULARY, "bos_token_id": None, "eos_token_id": None},
}
PROMPT = [3, 14, 15, 9, 26, 5]


def random_weights(rng):
    weights = {"wte.weight": (VOCABULARY, WIDTH), "wpe.weight": (POSITIONS, WIDTH)}
    layers = {"ln_1": (WIDTH,), "attn.c_attn": (WIDTH, 3 * WIDTH), "attn.c_proj": (WIDTH, WIDTH)}
    layers |= {"ln_2": (WIDTH,), "mlp.c_fc": (WIDTH, 4 * WIDTH), "mlp.c_proj": (4 * WIDTH, WIDTH)}
    named = {f"h.{i}.{name}": shape for i in range(LAYERS) for name, shape in layers.items()}
    for name, shape in (named | {"ln_f": (WIDTH,)}).items():
        weights |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    return {
        name: rng.normal(scale=0.02 if "bias" in name else 0.7, size=shape).astype("float32")
        for name, shape in weights.items()
    }


def next_token(weights, tokens):
    """By the definition, with no cache."""

    def linear(name, x):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = weights["wte.weight"][tokens].astype(float) + weights["wpe.weight"][: len(tokens)]
    for block in (f"h.{i}" for i in range(LAYERS)):
        qkv = linear(f"{block}.attn.c_attn", norm(f"{block}.ln_1", x))
        q, k, v = (each.reshape(1, len(x), HEADS, -1) for each in np.split(qkv, 3, axis=1))
        x = x + linear(f"{block}.attn.c_proj", attention(q, k, v, causal=True).reshape(x.shape))
        h = linear(f"{block}.mlp.c_fc", norm(f"{block}.ln_2", x))
        h = h / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3)))
        x = x + linear(f"{block}.mlp.c_proj", h)
    return int(np.argmax(weights["wte.weight"] @ norm("ln_f", x[-1])))


class TestGpt2(DeviceCase):
    def setUp(self):
        super().setUp()
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        self.folder, self.weights = Path(temporary.name), random_weights(np.random.default_rng(0))
        (self.folder / "config.json").write_text(json.dumps(CONFIG))
        save_file(self.weights, self.folder / "model.safetensors", {"format": "pt"})
        self.model = gpt2.load_model(self.folder)

    def greedy(self, count):
        text = list(PROMPT)
        for _ in range(count):
            text.append(next_token(self.weights, text))
        return text[len(PROMPT) :]

    def test_greedy_tokens(self):
        want = self.greedy(POSITIONS - len(PROMPT))
        self.assertGreater(len(set(want)), 5)
        for graph in (False, True):
            self.assertEqual(gpt2.generate(self.model, PROMPT, len(want), graph=graph), want)
        self.assertEqual(gpt2.generate(self.model, PROMPT, 1), want[:1])

    def test_they_are_those_of_transformers(self):
        torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
        theirs = transformers.GPT2LMHeadModel.from_pretrained(self.folder).eval()
        text = theirs.generate(torch.tensor([PROMPT]), max_new_tokens=16, do_sample=False)
        self.assertEqual(PROMPT + gpt2.generate(self.model, PROMPT, 16), text[0].tolist())

    def test_sampling_is_the_same_in_a_graph(self):
        texts = []
        for seed, graph in [(1, False), (1, True), (2, True)]:
            paddle.seed(seed)
            texts.append(gpt2.generate(self.model, PROMPT, 8, 2.0, graph))
        self.assertEqual(texts[0], texts[1])
        self.assertNotEqual(texts[1], texts[2])

    def test_bad_lengths(self):
        for prompt, count in [([], 3), (PROMPT, 0), (PROMPT, POSITIONS)]:
            with self.assertRaisesRegex(ValueError, f"at most {POSITIONS}"):
                gpt2.generate(self.model, prompt, count)

    def test_a_variant_with_other_maths_is_refused(self):
        variant = CONFIG | {"scale_attn_by_inverse_layer_idx": True}
        (self.folder / "config.json").write_text(json.dumps(variant))
        with self.assertRaisesRegex(ValueError, "scale_attn_by_inverse_layer_idx=True"):
            gpt2.load_model(self.folder)

    def test_the_command(self):
        from tokenizers import Tokenizer, models, pre_tokenizers

        tokenizer = Tokenizer(models.WordLevel({f"w{i}": i for i in range(VOCABULARY)}, "w0"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        tokenizer.save(str(self.folder / "tokenizer.json"))
        text = [f"w{token}" for token in PROMPT + self.greedy(4)]
        command = ["gpt2.py", " ".join(text[:-4]), f"--model={self.folder}", "--tokens=4"]
        with mock.patch("sys.argv", command), contextlib.redirect_stdout(io.StringIO()) as output:
            gpt2.main()
        self.assertEqual(output.getvalue().split("\n")[0], " ".join(text))
