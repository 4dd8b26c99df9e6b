# The README's two commands on each system, and the pinned results.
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
      - run: python launch.py test
