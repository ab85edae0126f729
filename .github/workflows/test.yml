name: Test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 5 1 * *"

permissions:
  contents: read

jobs:
  nox:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", sessions: lint tests-3.11 }
          - { python: "3.11", sessions: lowest }
          - { python: "3.13", sessions: tests-3.13 examples }
          - { python: "3.13", sessions: docs install tutorials }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install "nox[uv]"
      - run: nox -s ${{ matrix.sessions }}
