# Put scripts/svm_tables.py beside it, and run that once with --write.
program: {script: svm_tables.py, args: [--kernel, rbf]}
metamorphic:
  files: {train: train.csv, test: test.csv}
