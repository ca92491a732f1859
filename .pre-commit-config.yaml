# The tools come from .venv, so that their versions are the ones that pyproject.toml pins.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: .venv/bin/python -m mypy
        language: system
        types: [python]
        pass_filenames: false
      - id: clang-format
        name: clang-format
        entry: .venv/bin/clang-format -i
        language: system
        files: \.(h|cc|cu|cuh)$
      - id: sources
        name: source lists
        entry: env PYTHONPATH=python .venv/bin/python -m paddle_nvgpu sources check
        language: system
        files: (\.(h|cc|cu|cuh|cmake)|CMakeLists\.txt)$
        pass_filenames: false
