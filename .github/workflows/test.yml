# On each system: the README's first run, the pinned results, and the tests with PyTorch.
name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: python launch.py run
      - run: python launch.py run baselines/ci.toml --out reports/ci --quiet
      - run: python launch.py check reports/ci --against baselines/ci.json
      # The runners have no GPU, and PyPI's build for Linux would bring 4 GB of CUDA.
      - name: Install PyTorch's CPU build
        shell: bash
        run: |
          scripts=$([ "$RUNNER_OS" = Windows ] && echo Scripts || echo bin)
          .venv/$scripts/python -m pip install torch --index-url https://download.pytorch.org/whl/cpu
      - run: python launch.py setup hf neural
      - run: python launch.py test
