# DeepAtash (Zohdinasab, Riccio and Tonella, ISSTA 2023): its six configurations, its comparison with
# DeepHyperion, and its fine-tuning. docs/research/studies.md says how to run it.
# It needs mnist/ and imdb/ under --data, from `deepassay data fetch`, and the language resources
# that docs/reference/generation.md names.
title: Focused test generation

sizes:
  reduced:
    differences: >-
      This size searches once and for 2 s (reviews: 4 s), where the paper searches ten times for an hour.
      For the reviews it takes one pair of features, and cells at half the paper's indices, since its 500
      seeds do not reach the paper's so soon. It fine-tunes on the failures of the GA,
      which finds them sooner. The digits' model is a LeNet-5 on 20,000 images;
      that of the reviews is narrower, and reads the last 200 words of 6,000.
    digit_budget: 2s
    review_budget: 4s
    tuned_on: input/ga
    searches: [0]
    repeats: 1
    digit_changes:
      data.train: {path: ., take: 20000}
      training: {epochs: 4, batch_size: 64, optimizer: adam}
      model.layers:
        - conv2d: {filters: 6, kernel_size: 5, activation: relu}
        - max_pool2d: 2
        - conv2d: {filters: 16, kernel_size: 5, activation: relu}
        - max_pool2d: 2
        - flatten
        - dense: {units: 120, activation: relu}
        - dense: {units: 10, activation: softmax}
    review_changes:
      data.train.take: 6000
      data.test: {path: test.csv, take: 1000}
      preprocess.0.tokenize.length: 200
      model.layers.0.embedding.output_dim: 16
      model.layers.1.conv1d.filters: 32
      training.epochs: 5
    review_pairs:
      Neg-Pos halved: {features: "negative,positive", cells: {dark: {cell: "5,4"}, grey: {cell: "7,3"}, white: {cell: "5,3"}}}
  published:
    differences: >-
      This size has the published subjects, targets, budget and repeats, and takes over 1,400 hours of
      searching.
    digit_budget: 1h
    review_budget: 1h
    tuned_on: latent/nsga2
    searches: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    repeats: 10
    digit_changes:
    review_changes:
    review_pairs:
      Neg-Pos: {features: "negative,positive", cells: {dark: {cell: "11,8"}, grey: {cell: "14,6"}, white: {cell: "11,6"}}}
      Neg-Verb: {features: "negative,verbs", cells: {dark: {cell: "4,12"}, grey: {cell: "9,6"}, white: {cell: "11,6"}}}
      Pos-Verb: {features: "positive,verbs", cells: {dark: {cell: "1,7"}, grey: {cell: "8,12"}, white: {cell: "11,13"}}}

let:
  subjects:
    digits:
      files: mnist
      budget: $digit_budget
      changes: $digit_changes
      tuning: [--epochs, 6, --learning-rate, 0.001]
      pairs:
        Mov-Lum: {features: "moves,luminosity", cells: {dark: {cell: "6,0"}, grey: {cell: "21,9"}, white: {cell: "11,3"}}}
        Mov-Or: {features: "moves,orientation", cells: {dark: {cell: "7,5"}, grey: {cell: "16,11"}, white: {cell: "17,10"}}}
        Or-Lum: {features: "orientation,luminosity", cells: {dark: {cell: "4,1"}, grey: {cell: "19,4"}, white: {cell: "10,2"}}}
    reviews:
      files: imdb
      budget: $review_budget
      changes:
        - data.train.path: train.csv
          data.test: test.csv
          generation.bounds: {negative: [0, 131], positive: [0, 86], verbs: [0, 440]}
          generation.edges: deepatash
        - $review_changes
      tuning: [--epochs, 5, --learning-rate, 0.0001]
      pairs: $review_pairs
  # The model is trained once, so that seeds vary the searches alone.
  trained: {model: $runs/models/$subject/model.json}
  generate: [generate, --features, $features, --target, $cell, --budget, $budget, --guards, paper, --seed, $search_seed]
  found: $runs/configurations/$subject/$pair

notes:
  - $differences
  - >-
    Our searches correct the published code's defects: the archive holds only failures, and no copies.
    The latent space of digits has 16 dimensions for 2, and the tracer and the tagger are our own.
  - >-
    DeepHyperion (map-elites) gets as many evaluations as DeepAtash made, not as much time. Diversity is
    shared between those two alone, so the six configurations have none.
  - >-
    Fine-tuning holds out whole seeds, where the paper's halves share them, and has a control that trains
    as long without the failures.

parts:
  models:
    vary: {subject: $subjects}
    project: ../deepatash_$subject.yaml
    folder: $data/$files
    set: $changes
    command: [train, --save, model.json]
  configurations:
    vary:
      subject: $subjects
      pair: $pairs
      shade: $cells
      space: [input, latent, explanation]
      search: [ga, nsga2]
      search_seed: $searches
    project: ../deepatash_$subject.yaml
    folder: $data/$files
    set: [$changes, $trained]
    command: [$generate, --space, $space, --search, $search]
    measure: {TC: close, TT: on_target}
  rivals:
    vary: {subject: $subjects, pair: $pairs, shade: $cells, search_seed: $searches}
    project: ../deepatash_$subject.yaml
    folder: $data/$files
    set: [$changes, $trained]
    command: [$generate, --space, latent, --search, "nsga2,map-elites"]
    measure:
      TC: targets.0.searches[search].close
      TT: targets.0.searches[search].on_target
      TCD: targets.0.searches[search].close_diversity
      TTD: targets.0.searches[search].on_target_diversity
  tuning:
    vary: {subject: $subjects, pair: $pairs, search_seed: $searches}
    repeats: $repeats
    project: ../deepatash_$subject.yaml
    folder: $data/$files
    set: [$changes, $trained]
    command:
      - repair
      - $tuning
      - --rounds=0
      - --share=0.000001  # So each failure is added once, and as it is, as in the paper.
      - --vary=false
      - --failures=$found/dark/$tuned_on/$search_seed/generation/failures.npz
      - --failures=$found/grey/$tuned_on/$search_seed/generation/failures.npz
      - --failures=$found/white/$tuned_on/$search_seed/generation/failures.npz
    measure:
      test:
        - {path: before.test_accuracy, model: before}
        - {path: repaired.test_accuracy, model: repaired}
        - {path: control.test_accuracy, model: control}
      held_out:
        - {path: repaired.held_out_accuracy, model: repaired}
        - {path: control.held_out_accuracy, model: control}

tables:
  configurations:
    title: Failures near (TC) and on (TT) the target, by configuration
    where: {part: configurations}
    rows: [space, search]
    columns: [measure, subject]
    decimals: 1
    published:
      - [space, search, TC digits, TT digits, TC reviews, TT reviews]
      - [input, ga, 34.7, 17.4, 16.7, 13.1]
      - [input, nsga2, 29.3, 6.9, 19.6, 13.7]
      - [latent, ga, 33.6, 17.2, 15.8, 11.9]
      - [latent, nsga2, 41.0, 16.0, 26.8, 19.5]
      - [explanation, ga, 18.2, 3.0, 15.2, 10.7]
      - [explanation, nsga2, 22.6, 2.7, 18.2, 10.8]
  rivals:
    title: DeepAtash (nsga2) and DeepHyperion (map-elites)
    where: {part: rivals}
    rows: [subject, search]
    decimals: 2
    published:
      - [subject, search, TC, TT, TCD, TTD]
      - [digits, nsga2, 40.99, 15.96, 0.85, 0.55]
      - [digits, map-elites, 16.97, 1.37, 0.36, 0.10]
      - [reviews, nsga2, 26.79, 19.48, 0.86, 0.70]
      - [reviews, map-elites, 5.83, 1.69, 0.10, 0.06]
  targets:
    title: The same for each target
    where: {part: rivals, measure: [TC, TT]}
    rows: [pair, shade]
    columns: [measure, search]
    decimals: 1
    published:
      - [pair, shade, TC nsga2, TT nsga2, TC map-elites, TT map-elites]
      - [Mov-Lum, dark, 50.5, 46.8, 18.3, 2.3]
      - [Mov-Lum, grey, 53.4, 28.4, 22.7, 3.7]
      - [Mov-Lum, white, 29.6, 10.4, 11.9, 0]
      - [Mov-Or, dark, 55.3, 1.2, 37.6, 2.4]
      - [Mov-Or, grey, 20.5, 4.7, 24.7, 1.1]
      - [Mov-Or, white, 25.1, 1.7, 20.7, 0]
      - [Or-Lum, dark, 64.3, 15.6, 13.8, 2.7]
      - [Or-Lum, grey, 19.2, 6.8, 2.2, 0.1]
      - [Or-Lum, white, 51.0, 28.0, 0.8, 0]
      - [Neg-Pos, dark, 40.3, 33.4, 8.2, 1.6]
      - [Neg-Pos, grey, 10.8, 8.3, 10.2, 1.0]
      - [Neg-Pos, white, 38.9, 29.2, 0.2, 0]
      - [Neg-Verb, dark, 27.1, 14.6, 10.8, 4.5]
      - [Neg-Verb, grey, 15.7, 13.1, 7.7, 1.8]
      - [Neg-Verb, white, 13.0, 3.6, 0.3, 0]
      - [Pos-Verb, dark, 37.6, 37.6, 12.0, 5.2]
      - [Pos-Verb, grey, 32.0, 32.0, 2.4, 1.1]
      - [Pos-Verb, white, 25.7, 3.5, 0.7, 0]
  tuning:
    title: Accuracy on the test set and on held-out failures, with fine-tuning
    where: {part: tuning}
    rows: pair
    columns: [measure, model]
    decimals: 4
    published:
      - [pair, test before, test repaired, held_out repaired]
      - [Mov-Lum, 0.9911, 0.9923, 0.9992]
      - [Mov-Or, 0.9911, 0.9924, 0.9965]
      - [Or-Lum, 0.9911, 0.9923, 0.9902]
      - [Neg-Pos, 0.8819, 0.8958, 0.9836]
      - [Neg-Verb, 0.8819, 0.8956, 0.9947]
      - [Pos-Verb, 0.8819, 0.8956, 0.9735]

comparisons:
  against_deephyperion:
    title: DeepAtash against DeepHyperion
    where: {part: rivals}
    between: search
    for_each: subject
  between_searches:
    title: The two searches, in all spaces
    where: {part: configurations}
    between: search
    for_each: subject
    paired_by: [pair, shade, space, search_seed]

# These are our detailed results, from one run of the reduced size on two cores of an EPYC with
# AVX-512. Published figures are in brackets. docs/measurements.md has the conclusions.
#
# The data were all of MNIST, and 12,000 training and 4,000 test reviews. Cells are the mean TC /
# TT. NSGA-II must place every input in its space, which with explanations, or for texts, takes most
# or all of the budget.
#
#     Space, search       Digits                     Reviews
#     input, ga           74.0 / 56.1 (34.7 / 17.4)  42.0 / 17.3 (16.7 / 13.1)
#     input, nsga2        25.3 / 7.7 (29.3 / 6.9)    8.3 / 0 (19.6 / 13.7)
#     latent, ga          74.0 / 49.7 (33.6 / 17.2)  42.0 / 17.3 (15.8 / 11.9)
#     latent, nsga2       32.2 / 7.0 (41.0 / 16.0)   1.0 / 0 (26.8 / 19.5)
#     explanation, ga     74.0 / 44.9 (18.2 / 3.0)   42.0 / 17.3 (15.2 / 10.7)
#     explanation, nsga2  0 / 0 (22.6 / 2.7)         4.3 / 0 (18.2 / 10.8)
#     DeepHyperion        1.2 / 0 (17.0 / 1.4)       0 / 0 (5.8 / 1.7)
#
# On digits, DeepAtash's TC beats DeepHyperion's with A12 = 0.80, and its TCD is 0.65 against 0.02
# (0.85 against 0.36).
#
# In fine-tuning, the control gains as much on the test set as the repair. The GA's failures come
# from few seeds.
#
#     Pair     Test set before  After          Held-out failures  The same for the control
#     Mov-Lum  0.981 (0.991)    0.987 (0.992)  0.36 (0.999)       0.20
#     Mov-Or   0.981 (0.991)    0.987 (0.992)  0.99 (0.997)       0.97
#     Or-Lum   0.981 (0.991)    0.987 (0.992)  0.49 (0.990)       0.40
#     Neg-Pos  0.845 (0.882)    0.847 (0.896)  0 (0.984)          0
