# Builds and tests the wheel and the conda package. For a tag, it attaches them to a draft release.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: make wheel
      - name: The tag names the version
        if: github.ref_type == 'tag'
        run: ls build/wheel/deepassay-"${GITHUB_REF_NAME#v}"-*.whl
      # This also tests the conda package, in a new environment.
      - run: make package
      - run: mkdir dist && cp build/wheel/*.whl build/channel/*/deepassay-*.conda dist
      - uses: actions/upload-artifact@v4
        with: {name: packages, path: dist}

  # A fresh machine has none of the build's libraries. This one has the oldest glibc that we support.
  test-wheel:
    needs: build
    runs-on: ubuntu-22.04
    strategy:
      matrix:
        python: ["3.10", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: packages, path: dist}
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python }}"}
      - run: pip install torch scikit-learn
      - run: scripts/test-wheel.sh dist/*.whl

  draft:
    if: github.ref_type == 'tag'
    needs: test-wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {name: packages, path: dist}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
