name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true
defaults:
  run:
    shell: bash
jobs:
  # Every check and test, on the oldest Node that busload supports. The tests install servers with apt-get, make
  # network namespaces and mount small disks, so they run as root in a privileged container.
  all:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: node:20-bookworm
      options: --privileged --init --shm-size=4g
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # scripts/test-servers.js gets MongoDB and py-spy with it.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  # What a user does on a laptop. The other tests need Linux's /proc, signals or servers.
  laptop:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: [20, 22, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          # npm clones this checkout.
          fetch-depth: 0
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ matrix.node }}
      - name: Run a small demo in a fresh clone
        run: npm start -- --burst 2 --duration 5s --allow-saturation
      - name: Test the built command, and what it reads of this system
        run: npx vitest run tests/integration/smoke.test.ts tests/unit/systems.test.ts
      - name: Install it in an empty folder, as the README says
        run: |
          clone=$(node -p 'url.pathToFileURL(process.cwd()).href')
          grep -E '^npm (pack|install)' README.md | sed "s|file:///path/to/the/clone|$clone|" > "$RUNNER_TEMP/install.sh"
          mkdir "$RUNNER_TEMP/study"
          cd "$RUNNER_TEMP/study"
          bash -e ../install.sh
          npx busload doctor --no-light
