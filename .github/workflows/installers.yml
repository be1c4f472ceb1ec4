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
          # The package asks for the library versions it was built with, so an older system than the runner's.
          # The check mounts /proc in a Debian root of its own, which takes privilege.
          - system: linux
            runner: ubuntu-latest
            container: '{"image": "python:3.11-bookworm", "options": "--privileged"}'
          - { system: windows, runner: windows-latest }
          - { system: macos, runner: macos-latest }
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.runner }}
    container: ${{ fromJSON(matrix.container || 'null') }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        if: matrix.system != 'linux'
        with:
          python-version: "3.11"
      - uses: astral-sh/setup-uv@v7

      - name: Install the Linux tools and Qt's libraries
        if: matrix.system == 'linux'
        run: |
          apt-get update
          xargs apt-get install --yes --no-install-recommends <packaging/debian-packages.txt
          # The checkout belongs to the runner's user, and the build reads its last commit.
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install NSIS
        if: matrix.system == 'windows'
        run: choco install nsis --yes --no-progress

      - name: Build
        run: uv run --no-project packaging/build_${{ matrix.system }}.py
      - name: Install, search and remove
        run: uv run --no-project packaging/check_${{ matrix.system }}.py
      - name: Install the wheel, and search
        if: matrix.system == 'linux'
        run: uv run --no-project packaging/check_wheel.py

      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.system }}
          path: |
            dist/
            build/screenshots/
          compression-level: 0
