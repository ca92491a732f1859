name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      matrix:
        cuda: ["12", "13"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: mamba-org/setup-micromamba@v2
      - run: make dist DIST_OPTIONS="--cuda ${{ matrix.cuda }}"
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.cuda }}
          path: dist/*.whl

  check:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        cuda: ["12", "13"]
        python: ["3.10", "3.11", "3.12", "3.13"]
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          name: wheels-${{ matrix.cuda }}
      - run: pip install ./*-cp"${VERSION/./}"-*.whl
        env:
          VERSION: ${{ matrix.python }}
      - run: NVGPU_EMULATE=1 paddle-nvgpu doctor

  publish:
    needs: check
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag ./*.whl
        env:
          GH_TOKEN: ${{ github.token }}
