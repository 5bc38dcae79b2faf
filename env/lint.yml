# The formatters and linters of `make lint`.
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22.1
  - clang=22.1
  - ruff=0.16
  - mypy=2.3
  - numpy=2
  - shellcheck=0.11
