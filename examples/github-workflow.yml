# Copy this to .github/workflows/deepassay.yml. It expects deepassay.yaml at the top of the
# repository, and the repository variable DEEPASSAY_WHEEL: a URL of the wheel from `make wheel`, such
# as that of a release's file, or its path in the repository. The file must keep its name.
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
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      # Replace this with whatever installs your own training's libraries and fetches its data.
      - run: pip install -r requirements.txt
      - run: pip install "$DEEPASSAY_WHEEL"
        env:
          DEEPASSAY_WHEEL: ${{ vars.DEEPASSAY_WHEEL }}
      # For a project that names a training script, add this step. It fails if the script has a bug.
      # - run: deepassay diagnose
      - name: Restore the newest store
        uses: actions/cache/restore@v4
        with:
          path: .deepassay
          key: deepassay-store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: deepassay-store-
      - run: deepassay run --pull-request --budget 20m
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
