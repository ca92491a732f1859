from __future__ import annotations

from dataclasses import dataclass

from paddle_nvgpu.compiler.source import Source


@dataclass
class Options:
    device: int
    end: int
    parameter_names: frozenset


@dataclass
class Compiled:
    obstacle_to_replay: str


def compile_program(program, options):
    return Compiled(Source(program, options.parameter_names).obstacle_to_replay())
