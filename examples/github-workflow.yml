# Copy this to .github/workflows/deepassay.yml. It expects deepassay.yaml at the top of the
# repository, and deepassay itself as a submodule in tools/deepassay.
name: deepassay
on:
  pull_request:
  # A pull request can read the caches of its base branch.
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  test-the-tests:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {submodules: true}
      - name: Cache the compiler, its libraries and its objects
        uses: actions/cache@v4
        with:
          path: ~/.cache/deepassay
          key: deepassay-tools-${{ hashFiles('tools/deepassay/env/*.yml', 'tools/deepassay/src/**') }}
          restore-keys: deepassay-tools-
      - run: make -C tools/deepassay build
      - name: Restore the newest store
        uses: actions/cache/restore@v4
        with:
          path: .deepassay
          key: deepassay-store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: deepassay-store-
      - run: tools/deepassay/build/bin/deepassay run --pull-request --budget 20m
      - name: Save the store, so that a rerun goes on after a spent budget
        if: always()
        uses: actions/cache/save@v4
        with:
          path: .deepassay
          key: deepassay-store-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always() && hashFiles('deepassay-out/summary.md') != ''
        run: cat deepassay-out/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: deepassay-report, path: deepassay-out}
