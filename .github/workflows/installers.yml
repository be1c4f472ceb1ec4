name: Installers

on:
  workflow_dispatch:
  push:
    tags: ["v*"]
  pull_request:
    paths: ["packaging/**", "uv.lock", ".github/workflows/installers.yml"]

permissions:
  contents: read

jobs:
  installer:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest system that Qt's wheel supports, so that the package runs on every later one.
          - { system: linux, runner: ubuntu-22.04, privilege: 'sudo env "PATH=$PATH"' }
          - { system: windows, runner: windows-latest, privilege: "" }
          - { system: macos, runner: macos-latest, privilege: "" }
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: astral-sh/setup-uv@v7

      - name: Install the Linux tools and Qt's libraries
        if: matrix.system == 'linux'
        run: |
          sudo apt-get update
          xargs sudo apt-get install --yes --no-install-recommends <packaging/debian-packages.txt
      - name: Install NSIS
        if: matrix.system == 'windows'
        run: choco install nsis --yes --no-progress

      - name: Build
        run: uv run --no-project packaging/build_${{ matrix.system }}.py
      - name: Install, search and remove
        run: ${{ matrix.privilege }} uv run --no-project packaging/check_${{ matrix.system }}.py

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.system }}
          path: |
            dist/
            build/screenshots/
          compression-level: 0
