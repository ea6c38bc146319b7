name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # A test installs from this checkout, which must not be shallow.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run
      # The runner is an ordinary user, for whom these are skipped.
      - run: sudo .venv/bin/pytest tests/package -k root
